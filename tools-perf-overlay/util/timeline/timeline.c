// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <linux/ctype.h>
#include <linux/zalloc.h>
#include <stdlib.h>
#include <string.h>

#include "events.h"
#include "timeline.h"
#include "track.h"
#include "util/debug.h"
#include "util/event.h"
#include "util/evsel.h"
#include "util/hashmap.h"
#include "util/sample.h"
#include "util/thread.h"

/**
 * struct call_timeline - all that is kept
 * @tracks: the threads
 * @seen_return: some branch has been a return
 * @on_cpu: the thread that was last traced on each CPU
 */
struct call_timeline {
	struct tracks tracks;
	bool seen_return;
	struct track *on_cpu[UINT16_MAX + 1];
};

static int report(int err)
{
	if (err)
		pr_err("Not enough memory for the timeline.\n");
	return err;
}

static bool parse_duration(const char *text, u64 *duration)
{
	static const char * const units[] = { "ns", "us", "ms", "s" };
	char *unit;
	double value = strtod(text, &unit);

	for (size_t i = 0; i < ARRAY_SIZE(units); i++, value *= 1000) {
		if (isdigit(*text) && !strcmp(unit, units[i]) && value < 1e18) {
			*duration = value + 0.5;
			return true;
		}
	}
	return false;
}

static void call_timeline__delete(struct call_timeline *timeline)
{
	tracks__exit(&timeline->tracks);
	free(timeline);
}

struct call_timeline *call_timeline__new(const char *min_duration, bool show_inlined)
{
	struct call_timeline *timeline;
	u64 duration;

	if (!parse_duration(min_duration, &duration)) {
		pr_err("'%s' is not min-duration=TIME, in ns, us, ms or s.\n", min_duration);
		return NULL;
	}

	timeline = zalloc(sizeof(*timeline));
	if (timeline) {
		timeline->tracks.min_duration = duration;
		timeline->tracks.callers.show_inlined = show_inlined;
		if (!tracks__init(&timeline->tracks)) {
			json__start();
			return timeline;
		}
		call_timeline__delete(timeline);
	}
	report(-ENOMEM);
	return NULL;
}

/* Trace can run on across a context switch, even to a thread that is filtered out. */
static void timeline__put_on_cpu(struct call_timeline *timeline, struct track *track, int cpu)
{
	struct track **last = &timeline->on_cpu[(u16)cpu];

	if (*last && *last != track && (*last)->cpu == cpu)
		(*last)->displaced = true;
	if (track->caller.stack.nr && track->cpu != cpu)
		track->displaced = true;
	track->cpu = cpu;
	*last = track;
}

int call_timeline__add(struct call_timeline *timeline, struct perf_sample *sample,
		       struct machine *machine)
{
	struct callers *callers = &timeline->tracks.callers;
	struct track *track;
	int ret;

	if (!(sample->flags & PERF_IP_FLAG_BRANCH) || !is_bts_event(&sample->evsel->core.attr))
		return report(tracks__draw_sample(&timeline->tracks, sample, machine));

	ret = callers__take(callers, sample, machine);
	if (ret < 0)
		return report(ret);

	track = tracks__latest(&timeline->tracks, sample->cpu);
	if ((int)sample->cpu >= 0)
		timeline__put_on_cpu(timeline, track, sample->cpu);
	if (!ret)
		return 0;

	track->shown = true;
	timeline->seen_return |= sample->flags & PERF_IP_FLAG_RETURN;
	return report(track__branch(track, &callers->branch, callers->calls));
}

int call_timeline__switch(struct call_timeline *timeline, const union perf_event *event,
			  const struct perf_sample *sample, struct machine *machine)
{
	struct track *track = tracks__findnew(&timeline->tracks, machine, sample->pid, sample->tid,
					      sample->cpu);
	enum track_state state = TRACK_RUNNING;

	if (!track)
		return report(-ENOMEM);
	if (thread__is_filtered(track->caller.thread))
		return 0;

	if (event->header.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT)
		state = TRACK_PREEMPTED;
	else if (event->header.misc & PERF_RECORD_MISC_SWITCH_OUT)
		state = TRACK_BLOCKED;
	track->waker = NULL;
	return report(track__set_state(track, sample->time, state));
}

int call_timeline__error(struct call_timeline *timeline, const union perf_event *event,
			 struct machine *machine)
{
	return report(tracks__draw_error(&timeline->tracks, &event->auxtrace_error, machine));
}

static int track__finish(struct track *track)
{
	struct thread *thread = track->caller.thread;

	if (!track->shown)
		return 0;

	json__name(&track->json, "thread_name", caller__comm(&track->caller));
	if (thread__tid(thread) > 0 && thread__tid(thread) == thread__pid(thread))
		json__name(&track->json, "process_name", thread__comm_str(thread));
	return track__end_segment(track, 0);
}

int call_timeline__finish(struct call_timeline *timeline)
{
	struct hashmap_entry *entry;
	int err = 0, write_err;
	size_t bucket;

	if (!timeline)
		return 0;

	hashmap__for_each_entry(timeline->tracks.callers.threads, entry, bucket)
		err = err ?: report(track__finish(entry->pvalue));

	write_err = json__finish();
	if (write_err) {
		errno = -write_err;
		pr_err("Failed to write the timeline: %m\n");
	} else if (!timeline->seen_return) {
		pr_warning("The timeline has no %s: it needs an instruction trace, and --itrace=be.\n",
			   timeline->tracks.callers.traced ? "returns" : "branches");
	}

	call_timeline__delete(timeline);
	return err ?: write_err;
}
