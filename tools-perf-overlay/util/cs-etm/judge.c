// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <linux/string.h>
#include <linux/zalloc.h>
#include <stdlib.h>

#include "judge.h"
#include "util/auxtrace.h"
#include "util/data.h"
#include "util/env.h"
#include "util/evlist.h"
#include "util/evsel.h"
#include "util/sample.h"
#include "util/session.h"
#include "util/time-utils.h"
#include "util/trace-verdict.h"

#define STROBE_PRESET_MASK	0xf

/* Strobing is off for so many times as long as it is on, by the kernel's default and presets. */
static const u16 strobe_periods[] = { 10000, 2, 4, 8, 16, 64, 128, 512, 1024, 4096 };

/* A CPU ran traced threads from @start to @end, and for the time @before until then. */
struct stint {
	u64 start;
	u64 end;
	u64 before;
};

bool cs_etm_session__recorded_with(struct perf_session *session, const char *option)
{
	const struct perf_env *env = perf_session__env(session);
	const char **argv = env->cmdline_argv;

	for (int i = 0; argv && i < env->nr_cmdline && strcmp(argv[i], "--"); i++) {
		if (strstarts(argv[i], option))
			return true;
	}
	return false;
}

int cs_etm_judge__init(struct cs_etm_judge *judge, const struct cs_etm_sampling *sampling,
		       const struct cs_etm_unseen *unseen, const struct evsel *traced)
{
	int nr_units = sampling->shared->topology->nr_units;

	*judge = (struct cs_etm_judge){ .sampling = sampling, .unseen = unseen, .traced = traced };
	if (!sampling->shared->opts->verdict)
		return 0;

	judge->busy = calloc(nr_units, sizeof(*judge->busy));
	for (int i = 0; judge->busy && i < nr_units; i++)
		cs_etm_fifo__init(&judge->busy[i], sizeof(struct stint));
	return judge->busy ? 0 : -ENOMEM;
}

void cs_etm_judge__exit(struct cs_etm_judge *judge)
{
	for (int i = 0; judge->busy && i < judge->sampling->shared->topology->nr_units; i++)
		cs_etm_fifo__exit(&judge->busy[i]);
	zfree(&judge->busy);
}

int cs_etm_judge__observe(struct cs_etm_judge *judge, const union perf_event *event,
			  const struct perf_sample *sample, const struct cs_etm_unit *unit)
{
	struct stint *last, next = { .start = sample->time, .end = UINT64_MAX };
	u32 type = event->header.type;
	bool running;

	/* The only samples of a dummy event are those that mark a trigger. */
	if (type == PERF_RECORD_SAMPLE) {
		struct evlist *evlist = judge->sampling->shared->sideband.session->evlist;
		struct evsel *evsel = evlist__id2evsel(evlist, sample->id);

		judge->triggered |= evsel && evsel__is_dummy_event(evsel);
	}
	if (!judge->busy || !unit || sample->time == UINT64_MAX)
		return 0;

	last = cs_etm_fifo__last(&judge->busy[unit->index]);
	running = last && last->end == UINT64_MAX;
	if (!cs_etm_event__starts_thread(event)) {
		if (running && (type == PERF_RECORD_SWITCH || type == PERF_RECORD_SWITCH_CPU_WIDE ||
				type == PERF_RECORD_EXIT))
			last->end = max(last->start, sample->time);
		return 0;
	}

	/* The idle task does not count. */
	if (running || !sample->tid || (last && sample->time < last->end))
		return 0;
	next.before = last ? last->before + (last->end - last->start) : 0;
	return cs_etm_fifo__push(&judge->busy[unit->index], &next);
}

/* How long the CPU had been busy by @time. */
static u64 busy__until(const struct cs_etm_fifo *busy, u64 time)
{
	const struct stint *found = NULL;

	for (size_t low = 0, high = busy->nr; low < high;) {
		size_t middle = low + (high - low) / 2;
		const struct stint *stint = cs_etm_fifo__at(busy, middle);

		if (stint->start <= time) {
			found = stint;
			low = middle + 1;
		} else {
			high = middle;
		}
	}
	return found ? found->before + (min(time, found->end) - found->start) : 0;
}

/* How long the CPU of the unit @index was busy within both @span and --time. */
static u64 judge__busy_time(const struct cs_etm_judge *judge, int index, struct cs_etm_blind span)
{
	const struct cs_etm_shared *shared = judge->sampling->shared;
	const struct itrace_synth_opts *opts = shared->opts;
	const struct cs_etm_fifo *busy = &judge->busy[index];
	const struct perf_time_interval all = { 0 };
	u64 sum = 0;

	for (int i = 0; i < (opts->range_num ?: 1); i++) {
		const struct perf_time_interval *range = opts->range_num ? &opts->ptime_range[i] :
									   &all;
		u64 start = max(span.start, range->start);
		u64 end = min(span.end, range->end ?: UINT64_MAX);

		end = min(end, shared->sideband.latest);
		if (start < end)
			sum += busy__until(busy, end) - busy__until(busy, start);
	}
	return sum;
}

/* How long the unit @index ran traced threads unseen. */
static u64 judge__blind_time(const struct cs_etm_judge *judge, int index)
{
	const struct cs_etm_player *player = &judge->sampling->supply->streams[index].player;
	struct cs_etm_blind rest = { player->sight.last_seen, UINT64_MAX };
	u64 sum = player->sight.is_blind || judge->unseen->snapshot ?
		  judge__busy_time(judge, index, rest) : 0;

	for (size_t i = 0; i < player->blind.nr; i++)
		sum += judge__busy_time(judge, index,
					*(struct cs_etm_blind *)cs_etm_fifo__at(&player->blind, i));
	return sum;
}

/* Snapshots have everything if none is cut, and no thread ran during one or after the last. */
static bool judge__snapshots_have_all(const struct cs_etm_judge *judge)
{
	const struct cs_etm_shared *shared = judge->sampling->shared;
	const struct cs_etm_stream *streams = judge->sampling->supply->streams;
	u64 last_start = 0, last_seen = 0;

	for (int i = 0; i < shared->topology->nr_units; i++) {
		const struct stint *last = cs_etm_fifo__last(&judge->busy[i]);

		last_start = max(last_start, last ? last->start : 0);
		last_seen = max(last_seen, streams[i].player.sight.last_seen);
	}
	return !shared->losses.overwritten && !judge->unseen->found && !judge->triggered &&
	       last_start <= last_seen;
}

/* Whether there are losses that no time is known for, because the trace is only counted. */
static bool shared__has_undated_losses(const struct cs_etm_shared *shared)
{
	const u64 *counts = shared->losses.counts;

	return shared->digest == CS_ETM_DIGEST_COUNTS &&
	       (counts[CS_ETM_LOSS_OVERFLOW] || counts[CS_ETM_LOSS_BAD_PACKET] ||
		counts[CS_ETM_LOSS_NO_SYNC] || counts[CS_ETM_LOSS_NO_CODE]);
}

void cs_etm_judge__finish(const struct cs_etm_judge *judge)
{
	const struct cs_etm_sampling *sampling = judge->sampling;
	const struct cs_etm_shared *shared = sampling->shared;
	struct perf_session *session = shared->sideband.session;
	struct trace_verdict *verdict = shared->opts->verdict;
	bool timed = shared->clock.mode == CS_ETM_CLOCK_SIDEBAND && judge->unseen->switches &&
		     !shared->topology->per_thread;
	bool snapshot = judge->unseen->snapshot;
	/* Only the command line tells of the events being disabled. */
	const bool omits[NR_TRACE_OMISSIONS] = {
		[TRACE_OMISSION_SNAPSHOTS] = verdict && snapshot &&
					     !(timed && judge__snapshots_have_all(judge)),
		[TRACE_OMISSION_STROBING] = sampling->stacks.duty == CS_ETM_DUTY_STROBED,
		[TRACE_OMISSION_FILTER] = cs_etm_session__recorded_with(session, "--filter") ||
					  (shared->losses.filtered &&
					   sampling->stacks.duty == CS_ETM_DUTY_FULL),
		[TRACE_OMISSION_PAUSES] = sampling->stacks.duty == CS_ETM_DUTY_PAUSED ||
					  cs_etm_session__recorded_with(session, "-D") ||
					  cs_etm_session__recorded_with(session, "--delay") ||
					  (!snapshot &&
					   cs_etm_session__recorded_with(session, "--control")),
		[TRACE_OMISSION_GUEST] = shared->losses.skipped_guest,
		[TRACE_OMISSION_CLASSIC_BPF] = shared->losses.skipped_bpf,
		[TRACE_OMISSION_CUT] = session->data->cut,
	};
	u64 run = 0, missing = 0, nr_losses = 0;

	if (!verdict)
		return;

	for (int kind = 0; kind < CS_ETM_NR_LOSSES; kind++)
		nr_losses += shared->losses.counts[kind];
	for (int i = 0; judge->unseen->switches && i < shared->topology->nr_units; i++) {
		if (sampling->supply->intake->demux.outlets[i].unwanted)
			continue;
		run += judge__busy_time(judge, i, (struct cs_etm_blind){ 0, UINT64_MAX });
		missing += timed ? judge__blind_time(judge, i) : 0;
	}
	if (omits[TRACE_OMISSION_STROBING]) {
		u64 preset = judge->traced->core.attr.config & STROBE_PRESET_MASK;

		preset = preset < ARRAY_SIZE(strobe_periods) ? preset : 0;
		missing = run - (run - missing) / (strobe_periods[preset] + 1);
	}

	verdict->given = true;
	verdict->nr_losses += nr_losses;
	verdict->run_time += run;
	verdict->missing_time += missing;
	verdict->unmeasured |= omits[TRACE_OMISSION_FILTER] || omits[TRACE_OMISSION_PAUSES] ||
			       omits[TRACE_OMISSION_GUEST] || omits[TRACE_OMISSION_CLASSIC_BPF] ||
			       omits[TRACE_OMISSION_CUT] || shared__has_undated_losses(shared) ||
			       (!run && omits[TRACE_OMISSION_STROBING]) ||
			       (!timed && (nr_losses || snapshot));
	for (int i = 0; i < NR_TRACE_OMISSIONS; i++)
		verdict->omits[i] |= omits[i];
}
