// SPDX-License-Identifier: GPL-2.0
/*
 * Write the calls and returns of an instruction trace as Chrome trace events:
 *
 *   perf script --itrace=be --dlfilter dlfilter-timeline.so > timeline.json
 *
 * This file takes perf's samples, and passes each to the track of its thread.
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <ctype.h>
#include <errno.h>
#include <search.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <perf/perf_dlfilter.h>

#include "timeline/guess.h"
#include "timeline/json.h"
#include "timeline/track.h"

/* Each CPU's idle task has tid 0, so they get tracks above the largest tid. */
#define IDLE_TRACK_BASE	0x40000000
#define NR_CPUS		65536

struct perf_dlfilter_fns perf_dlfilter_fns;

/* Functions of one name are told apart by their files and their places in them. */
struct function {
	struct label label;
	const char *dso;
	__u64 start;
};

static struct {
	void *functions;
	void *tracks_by_id;
	struct track *tracks;
	struct track **tracks_end;
	struct track *on_cpu[NR_CPUS];
	__u64 min_duration;
	bool seen_branch;
	bool seen_return;
	bool out_of_memory;
} timeline;

static int compare_functions(const void *left, const void *right)
{
	const struct function *a = left, *b = right;

	if (a->start != b->start)
		return a->start < b->start ? -1 : 1;
	return strcmp(a->label.name, b->label.name) ?: strcmp(a->dso, b->dso);
}

static void function__delete(void *item)
{
	struct function *function = item;

	free((char *)function->label.name);
	free((char *)function->label.source);
	free((char *)function->dso);
	free(function);
}

static char *source_line(void *ctx, __u64 addr)
{
	const char *file = NULL;
	char *source;
	__u32 line;

	if (perf_dlfilter_fns.address_srcline)
		file = perf_dlfilter_fns.address_srcline(ctx, addr, &line);
	return file && line && asprintf(&source, "%s:%u", file, line) >= 0 ? source : NULL;
}

/* The label of the function at @addr, which @al describes. perf's strings last for one sample. */
static const struct label *label__findnew(void *ctx, const struct perf_dlfilter_al *al, __u64 addr)
{
	static const struct label unknown = { .name = "[unknown]" };
	struct function key, *function, **node;

	if (!al || !al->dso)
		return &unknown;

	key = (struct function){ { al->sym ?: al->dso, NULL }, al->dso, al->sym_start };
	node = tfind(&key, &timeline.functions, compare_functions);
	if (node)
		return &(*node)->label;

	function = malloc(sizeof(*function));
	if (function) {
		*function = (struct function){
			.label.name = strdup(key.label.name),
			.label.source = al->sym ? source_line(ctx, addr - al->symoff) : NULL,
			.dso = strdup(key.dso),
			.start = key.start,
		};
		if (function->label.name && function->dso &&
		    tsearch(function, &timeline.functions, compare_functions))
			return &function->label;
		function__delete(function);
	}
	timeline.out_of_memory = true;
	return &unknown;
}

static const struct label *caller_label(void *ctx, __u32 index)
{
	struct perf_dlfilter_al al = { .size = sizeof(al) };
	__u64 addr = perf_dlfilter_fns.caller(ctx, index);
	bool found = !perf_dlfilter_fns.resolve_address(ctx, addr, &al);
	const struct label *label = label__findnew(ctx, found ? &al : NULL, addr);

	perf_dlfilter_fns.al_cleanup(ctx, &al);
	return label;
}

static int compare_tracks(const void *a, const void *b)
{
	int id_a = ((const struct track *)a)->id, id_b = ((const struct track *)b)->id;

	return (id_a > id_b) - (id_a < id_b);
}

static struct track *track__findnew(int pid, int tid, int cpu)
{
	int id = tid > 0 ? tid : IDLE_TRACK_BASE + (__u16)cpu;
	struct track *track = timeline.on_cpu[(__u16)cpu], key, **node;

	if (track && track->id == id)
		return track;

	key = (struct track){ .id = id, .pid = pid, .min_duration = timeline.min_duration };
	node = tfind(&key, &timeline.tracks_by_id, compare_tracks);
	if (node)
		return *node;

	track = malloc(sizeof(*track));
	if (!track)
		return NULL;

	*track = key;
	if (!tsearch(track, &timeline.tracks_by_id, compare_tracks)) {
		free(track);
		return NULL;
	}
	*timeline.tracks_end = track;
	timeline.tracks_end = &track->next;
	return track;
}

static void track__delete(void *track)
{
	track__exit(track);
	free(track);
}

/* Bring the track up to the time of @branch. Its stack is left empty if that no longer holds. */
static void track__catch_up(struct track *track, const struct branch *branch,
			    const struct perf_dlfilter_calls *calls)
{
	bool begins = branch->flags & PERF_DLFILTER_FLAG_TRACE_BEGIN;
	bool paused = begins || track->stopped || track->displaced;
	bool follows = calls->follows && calls->follows == track->sample;

	/* With no calls on either side, only the address can tie the two together. */
	if (begins && track->stack.nr == 1 && !calls->depth)
		follows = follows && track__resumes_at(track, branch->addr);

	if (follows && paused) {
		track__pause(track, branch->time);
	} else if (follows) {
		track__advance(track, branch->time);
	} else if (paused || calls->follows) {
		track__gap(track, branch->time);
	} else {
		/* Nothing was missed, but the thread has changed stacks. */
		track__advance(track, branch->time);
		track__end_segment(track);
	}
	track->sample = calls->id;
}

/* Do to the track's stack what the decoder did to its own, which lacks the running function. */
static void track__follow(struct track *track, const struct branch *branch,
			  const struct perf_dlfilter_calls *calls, void *ctx)
{
	const struct perf_dlfilter_al *to = perf_dlfilter_fns.resolve_addr(ctx);
	bool returns = branch->flags & PERF_DLFILTER_FLAG_RETURN;
	bool to_start = to && !(to->sym ? to->symoff : to->addr);
	const struct label *running = branch->addr ? branch->to : branch->from;
	size_t before;

	track__catch_up(track, branch, calls);
	before = track->stack.nr;
	if (!before)
		track->start_time = track->time;
	else if (branch->ip && calls->kept + returns + 1 >= before)
		track__run(track, branch->from);
	track__pop_to(track, calls->kept + 1);

	if (before && branch->addr && calls->depth == calls->kept) {
		/* The function has returned, though not to a call that was seen. */
		bool stray = returns && before == calls->depth + 1;

		if (!calls->depth && !to_start &&
		    (stray || (before > 1 && track__frame(track, 0)->label != branch->to)))
			track__push_outer(track, branch->to);
		else if (stray)
			track__pop_to(track, calls->depth);
	}

	for (__u32 i = track->stack.nr; i < calls->depth; i++)
		track__push(track, (struct frame){ .label = caller_label(ctx, i) });
	if (track->stack.nr <= calls->depth)
		track__push(track, (struct frame){ .label = running });
	else if (branch->addr)
		track__run(track, branch->to);
}

static int fail_no_memory(void)
{
	fputs("dlfilter-timeline: out of memory, use --time or --dlarg min-duration\n", stderr);
	return -ENOMEM;
}

static bool sample__is_branch(const struct perf_dlfilter_sample *sample)
{
	return sample->addr_correlates_sym && sample->flags & PERF_DLFILTER_FLAG_BRANCH;
}

/* perf record names these events, for example "snapshot-call:main". */
static bool sample__is_trigger(const struct perf_dlfilter_sample *sample)
{
	return sample->event && !strncmp(sample->event, "snapshot-", strlen("snapshot-")) &&
	       strchr(sample->event, ':');
}

static void track__trigger(const struct track *track, const struct perf_dlfilter_sample *sample)
{
	json__open_event(track->pid, track->id, PHASE_INSTANT, sample->time, sample->event);
	printf(",\"s\":\"t\",\"cat\":\"trigger\",\"args\":{\"cpu\":%d", sample->cpu);
	if (sample->period > 1)
		printf(",\"call_ns\":%llu", (unsigned long long)sample->period);
	fputs("}}", stdout);
}

static void track__sample(struct track *track, const struct perf_dlfilter_sample *sample, void *ctx)
{
	const struct perf_dlfilter_calls *calls =
		perf_dlfilter_fns.calls ? perf_dlfilter_fns.calls(ctx) : NULL;
	const struct branch branch = {
		.time = sample->time,
		.flags = sample->flags,
		.ip = sample->ip,
		.addr = sample->addr,
		.from = label__findnew(ctx, perf_dlfilter_fns.resolve_ip(ctx), sample->ip),
		.to = label__findnew(ctx, perf_dlfilter_fns.resolve_addr(ctx), sample->addr),
	};

	timeline.seen_branch = true;
	timeline.seen_return |= branch.flags & PERF_DLFILTER_FLAG_RETURN;
	if (calls)
		track__follow(track, &branch, calls, ctx);
	else
		track__guess(track, &branch);

	if (branch.flags & PERF_DLFILTER_FLAG_TRACE_END) {
		track->stopped = true;
		track->stop = branch;
	}
}

/* Trace can run on across a context switch, even to a thread that is filtered out. */
int filter_event_early(void *data, const struct perf_dlfilter_sample *sample, void *ctx)
{
	struct track *track, **last = &timeline.on_cpu[(__u16)sample->cpu];

	if (!sample__is_branch(sample) || sample->cpu < 0)
		return 0;

	track = track__findnew(sample->pid, sample->tid, sample->cpu);
	if (!track)
		return fail_no_memory();

	if (*last && *last != track && (*last)->cpu == sample->cpu)
		(*last)->displaced = true;
	if (track->stack.nr && track->cpu != sample->cpu)
		track->displaced = true;
	track->cpu = sample->cpu;
	*last = track;
	return 0;
}

int filter_event(void *data, const struct perf_dlfilter_sample *sample, void *ctx)
{
	const struct perf_dlfilter_al *al;
	struct track *track;

	if (!sample__is_branch(sample) && !sample__is_trigger(sample))
		return 1;

	track = track__findnew(sample->pid, sample->tid, sample->cpu);
	if (!track)
		return fail_no_memory();

	al = perf_dlfilter_fns.resolve_ip(ctx);
	if (al && al->comm && (!track->comm || strcmp(track->comm, al->comm))) {
		free(track->comm);
		track->comm = strdup(al->comm);
	}

	if (sample__is_branch(sample))
		track__sample(track, sample, ctx);
	else
		track__trigger(track, sample);

	return timeline.out_of_memory || track->out_of_memory ? fail_no_memory() : 1;
}

int filter_trace_error(void *data, const struct perf_dlfilter_trace_error *error, void *ctx)
{
	struct track *track = track__findnew(error->pid, error->tid, error->cpu);

	if (!track)
		return fail_no_memory();

	json__open_event(track->pid, track->id, PHASE_INSTANT, error->time ?: track->time,
			 error->msg);
	printf(",\"s\":\"t\",\"cat\":\"error\",\"args\":{\"cpu\":%d,\"ip\":\"%#llx\"}}",
	       error->cpu, (unsigned long long)error->ip);
	track->damaged = track->stack.nr;
	return 1;
}

int context_switch(void *data, const struct perf_dlfilter_switch *event, void *ctx)
{
	struct track *track = track__findnew(event->pid, event->tid, event->cpu);

	if (track)
		track__switch(track, event->time, event->out);
	return !track || track->out_of_memory ? fail_no_memory() : 0;
}

static bool parse_duration(const char *text, __u64 *duration)
{
	static const char * const units[] = { "ns", "us", "ms", "s" };
	char *unit;
	double value = strtod(text, &unit);

	for (size_t i = 0; i < sizeof(units) / sizeof(*units); i++, value *= 1000) {
		if (isdigit((unsigned char)*text) && !strcmp(unit, units[i]) && value < 1e18) {
			*duration = value + 0.5;
			return true;
		}
	}
	return false;
}

int start(void **data, void *ctx)
{
	static const char option[] = "min-duration=";
	int argc;
	char **argv = perf_dlfilter_fns.args(ctx, &argc);

	for (int i = 0; i < argc; i++) {
		if (strncmp(argv[i], option, strlen(option)) ||
		    !parse_duration(argv[i] + strlen(option), &timeline.min_duration)) {
			fprintf(stderr,
				"dlfilter-timeline: '%s' is not min-duration=TIME, in ns, us, ms or s\n",
				argv[i]);
			return -EINVAL;
		}
	}

	if (perf_dlfilter_fns.follow_calls)
		perf_dlfilter_fns.follow_calls(ctx);
	timeline.tracks_end = &timeline.tracks;
	json__start();
	return 0;
}

static void track__write_comm(const struct track *track, const char *kind)
{
	json__open_event(track->pid, track->id, PHASE_METADATA, 0, kind);
	json__arg("name", track->comm);
	putchar('}');
}

int stop(void *data, void *ctx)
{
	/* perf calls this even if it fails before start(). */
	if (!timeline.tracks_end)
		return 0;

	for (struct track *track = timeline.tracks; track; track = track->next) {
		track->time++;
		track__end_segment(track);
		timeline.out_of_memory |= track->out_of_memory;
		if (track->comm)
			track__write_comm(track, "thread_name");
		if (track->comm && track->id == track->pid)
			track__write_comm(track, "process_name");
	}
	json__finish();

	if (!timeline.seen_return)
		fprintf(stderr, "dlfilter-timeline: no %s in the samples, use --itrace=be\n",
			timeline.seen_branch ? "returns" : "branches");

	tdestroy(timeline.tracks_by_id, track__delete);
	tdestroy(timeline.functions, function__delete);
	return timeline.out_of_memory ? fail_no_memory() : 0;
}

const char *filter_description(const char **long_description)
{
	*long_description = "Use with --itrace=be, and open the output in Perfetto's UI.\n"
			    "Each thread is a track, and each call a slice. Time that was\n"
			    "not traced is a slice with its name in brackets. Decode errors\n"
			    "and the triggers of snapshots are instant events.\n"
			    "--dlarg min-duration=TIME leaves out slices shorter than TIME.";
	return "Write calls and returns in the Chrome trace format";
}
