// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "../input/probe.h"
#include "plan.h"
#include "util/auxtrace.h"
#include "util/debug.h"
#include "util/time-utils.h"

/* How far to look for a seam or a timestamp: many sync periods. */
#define REACH		(64 << 10)
/* A seam is no further than this from its sync point. */
#define SEAM_REACH	512
/* It takes so many bytes after a sync point to find its seam and to check its time. */
#define MARGIN		(SEAM_REACH + CS_ETM_CHECK_REACH + CS_ETM_PROBE_SIZE)

/**
 * struct cut - where a segment ends
 * @end: its size
 * @sync: the offset of the sync point before @end if that is a seam, or else zero
 * @scanner: stands at @end
 * @stamps: as they are at @end
 * @exact: a timestamp gives the time at @end
 * @skips: it is no seam, but --time needs nothing up to the next sync point
 */
struct cut {
	size_t end;
	size_t sync;
	struct cs_etm_scanner scanner;
	struct cs_etm_stamps stamps;
	bool exact;
	bool skips;
};

void cs_etm_planner__init(struct cs_etm_planner *planner, const struct cs_etm_shared *shared,
			  const struct cs_etm_unit *unit, struct cs_etm_feed *feed,
			  struct cs_etm_spill *spill)
{
	*planner = (struct cs_etm_planner){
		.shared = shared,
		.unit = unit,
		.feed = feed,
		.stamps.clock = &shared->clock,
	};
	cs_etm_schedule__init(&planner->schedule, spill);
	cs_etm_scanner__init(&planner->scanner, unit->config);
}

void cs_etm_planner__exit(struct cs_etm_planner *planner)
{
	cs_etm_schedule__exit(&planner->schedule);
}

/* ETMv3 and PTM give up their time only once their code has been read. */
static bool planner__can_scan(const struct cs_etm_planner *planner)
{
	return planner->shared->clock.mode != CS_ETM_CLOCK_NONE &&
	       cs_etm_config__is_v4(planner->unit->config);
}

/* The last timestamp before @end. With none, the cut is after the last whole packet. */
static struct cut planner__scan_to(const struct cs_etm_planner *planner, size_t end)
{
	struct cut last = {
		.end = planner->seam, .scanner = planner->scanner, .stamps = planner->stamps,
	}, at = last;

	for (;;) {
		struct cs_etm_interval next = cs_etm_stamps__scan(&at.stamps, &at.scanner,
								  cs_etm_feed__data(planner->feed),
								  at.end, end);

		at.end = next.end;
		if (!next.time)
			return last.exact ? last : at;
		at.stamps.time = next.time;
		at.stamps.stamped = true;
		at.exact = true;
		last = at;
	}
}

/*
 * A segment must not start in a guest that its first context does not show. A guest's own
 * time keeps it from that. On other clocks, this goes by the contexts at the sync points.
 */
static bool planner__may_hide_guest(struct cs_etm_planner *planner,
				    const struct cs_etm_context *context)
{
	const struct cs_etm_versions any = { UINT32_MAX, UINT32_MAX };
	const struct cs_etm_shared *shared = planner->shared;

	if (shared->clock.mode >= CS_ETM_CLOCK_PERF)
		return false;
	if (cs_etm_config__kernel_at_el2(planner->unit->config)) {
		planner->has_guests |= context->el == 1;
		return planner->has_guests && !context->el;
	}
	return shared->clock.host_kernel && context->has_context_id &&
	       (!context->context_id ||
		!cs_etm_history__thread(&shared->history, context->context_id, any));
}

/* Whether the sync point at @cut->sync has a seam. If so, this fills in the rest of @cut. */
static bool planner__find_seam(struct cs_etm_planner *planner, struct cut *cut)
{
	const u8 *data = cs_etm_feed__data(planner->feed);
	size_t size = cs_etm_feed__record(planner->feed)->size;
	struct cs_etm_seam seam;
	u64 time;

	cs_etm_scanner__init(&cut->scanner, planner->unit->config);
	cut->scanner.seen_marker = planner->stamps.has_markers;
	cut->stamps = planner->stamps;
	cut->exact = planner__can_scan(planner);
	if (!cs_etm_scanner__seam(&cut->scanner, data + cut->sync,
				  min_t(size_t, (size - cut->sync - 1), SEAM_REACH), cut->exact,
				  &seam) ||
	    planner__may_hide_guest(planner, &cut->scanner.context))
		return false;

	cut->end = cut->sync + seam.size;
	if (!cut->exact)
		return true;

	time = cs_etm_stamps__time(&cut->stamps, seam.timestamp);
	if (time <= cut->stamps.time ||
	    cs_etm_stamps__refute(&cut->stamps, planner->unit->config, time, data + cut->end,
				  size - cut->end))
		return false;
	cut->stamps.time = time;
	cut->stamps.uncounted = seam.uncounted;
	cut->stamps.stamped = true;
	cut->stamps.unbroken = seam.unbroken;
	return true;
}

/* The first seam whose sync point is between offsets @from and @to. With none, its end is zero. */
static struct cut planner__first_seam(struct cs_etm_planner *planner, size_t from, size_t to)
{
	const struct cs_etm_config *config = planner->unit->config;
	const u8 *data = cs_etm_feed__data(planner->feed), *sync;
	struct cut cut = { .skips = false };

	/* A unit that speculates can take back elements from before a sync point. */
	while (cs_etm_config__is_v4(config) && !config->trcidr8 && from < to &&
	       (sync = cs_etm_scan__find_sync(data + from, to - from))) {
		cut.sync = sync - data;
		if (planner__find_seam(planner, &cut))
			return cut;
		from = cut.sync + 1;
	}
	return (struct cut){ .scanner = planner->scanner, .stamps = planner->stamps };
}

/* Trace with no timestamp is dated by its AUX record, if that is its own and anything happened. */
static bool record__dates_trace(const struct cs_etm_feed_record *record, bool ran)
{
	u16 losses = CS_ETM_FRAGMENT_DROPPED | CS_ETM_FRAGMENT_TRUNCATED | CS_ETM_FRAGMENT_LAPPED;

	return (ran || record->lost || record->flags & losses) &&
	       !(record->flags & CS_ETM_FRAGMENT_NO_RECORD);
}

/* Find the first timestamp of the AUX record, before @to. It dates all the code before it. */
static struct cs_etm_interval planner__find_start(struct cs_etm_planner *planner, size_t to)
{
	const struct cs_etm_feed_record *record = cs_etm_feed__record(planner->feed);
	struct cs_etm_scanner scanner = planner->scanner;
	struct cs_etm_stamps *stamps = &planner->stamps;
	u64 started = planner->schedule.started;
	struct cs_etm_interval first;

	/* A guest's time shows only against some earlier time of the host's. */
	if (!stamps->time && started > CS_ETM_MAX_SKEW && started < stamps->written &&
	    stamps->clock->mode == CS_ETM_CLOCK_SIDEBAND &&
	    !(record->flags & CS_ETM_FRAGMENT_NO_RECORD))
		stamps->time = started - CS_ETM_MAX_SKEW;

	first = cs_etm_stamps__scan(stamps, &scanner, cs_etm_feed__data(planner->feed),
				    planner->seam, to);
	if (first.time && first.time + CS_ETM_MAX_SKEW == started)
		first.time = started;
	first.ran_after |= first.ran_before || first.ran_between;
	stamps->has_markers |= scanner.seen_marker;
	planner->scanner.context = scanner.context;
	if (stamps->zeros)
		pr_warning_once("CS ETM: some timestamps are zero, and are ignored\n");

	if (first.time)
		stamps->time = first.time;
	else if (((record->closed && to == record->size) || stamps->zeros) &&
		 stamps->clock->mode >= CS_ETM_CLOCK_PERF &&
		 record__dates_trace(record, first.ran_after))
		stamps->time = max(stamps->time, stamps->written);
	return first;
}

static int planner__add_turns(struct cs_etm_planner *planner, struct cs_etm_segment *segment)
{
	const struct cs_etm_shared *shared = planner->shared;
	const struct cs_etm_origin *origin = &segment->record.origin;
	bool has_record = origin->time && !(segment->record.flags & CS_ETM_FRAGMENT_NO_RECORD);
	const struct cs_etm_writer writer = {
		.tid = origin->tid,
		.owns_area = shared->topology->per_thread,
		.same_cpu = origin->cpu.cpu == planner->unit->config->cpu,
		.timed = shared->clock.mode == CS_ETM_CLOCK_SIDEBAND,
	};
	struct cs_etm_schedule_span span = { UINT64_MAX, UINT64_MAX, origin->sequence + 1 };
	const struct cs_etm_turn *turn;
	int err;

	if (writer.timed) {
		span.start = segment->stamps.time;
		span.end = segment->stamps.ceiling || segment->last ? segment->latest : span.start;
		span.nr_records = has_record ? origin->sequence : UINT64_MAX;
	}
	err = cs_etm_schedule__take(&planner->schedule, &writer, span, &segment->turns);

	turn = cs_etm_fifo__first(&segment->turns);
	planner->foreign_ids |= turn && turn->timed &&
				cs_etm_turn__lacks(turn, &shared->history, planner->unit->config,
						   &planner->scanner.context);
	segment->foreign_ids = planner->foreign_ids;
	return err;
}

/* Whether --time asks for any time from @start to @end. */
static bool planner__wants_times(const struct cs_etm_planner *planner, u64 start, u64 end)
{
	const struct itrace_synth_opts *opts = planner->shared->opts;

	for (int i = 0; i < opts->range_num; i++) {
		const struct perf_time_interval *range = &opts->ptime_range[i];

		if (range->start <= end && start <= (range->end ?: start))
			return true;
	}
	return !opts->range_num || planner->shared->clock.mode < CS_ETM_CLOCK_PERF ||
	       !planner__can_scan(planner);
}

bool cs_etm_planner__is_past_times(const struct cs_etm_planner *planner, u64 time)
{
	return !planner__wants_times(planner, time, UINT64_MAX);
}

/* If --time needs none of this, leave a sync point for the next segment to start afresh at. */
static struct cut planner__cut_without_seam(const struct cs_etm_planner *planner, size_t to)
{
	struct cut early, cut = planner__scan_to(planner, to);
	size_t middle = cut.end - min_t(size_t, (cut.end - planner->seam), REACH / 4);

	if (!cut.exact || middle == planner->seam ||
	    planner__wants_times(planner, planner->stamps.time,
				 max(planner->held, cut.stamps.time)) ||
	    !cs_etm_scan__find_sync(cs_etm_feed__data(planner->feed) + middle, REACH / 8))
		return cut;

	early = planner__scan_to(planner, middle);
	early.skips = true;
	return early.exact ? early : cut;
}

/* Set the time by which all of @segment had run, and whether --time leaves it out. */
static void planner__bound(struct cs_etm_planner *planner, struct cs_etm_segment *segment,
			   struct cut *cut)
{
	const struct cs_etm_stamps *stamps = &segment->stamps;
	bool unsure = stamps->written < stamps->time ||
		      segment->record.flags & CS_ETM_FRAGMENT_NO_RECORD;

	/* Damage can put a last timestamp after its record, and so within the times asked for. */
	if (planner->shared->opts->range_num)
		unsure |= !stamps->plausible ||
			  planner__wants_times(planner, stamps->time,
					       stamps->written + CS_ETM_MAX_SKEW);
	if (segment->last && unsure && planner__can_scan(planner))
		cut->stamps.time = planner__scan_to(planner, cut->end).stamps.time;

	segment->latest = cut->exact ? cut->stamps.time : max(cut->stamps.time, stamps->written);
	planner->held = max(planner->held, cut->stamps.time);
	if (segment->followed)
		segment->skipped = cut->skips ||
				   cs_etm_planner__is_past_times(planner, stamps->time);
	else
		segment->skipped = !planner__wants_times(planner, stamps->time,
							 max(planner->held, segment->latest));
}

/* Raw trace of a CPU that has no metadata comes to some other unit, which may not be like it. */
static bool planner__is_stray(const struct cs_etm_planner *planner, struct perf_cpu cpu)
{
	return planner->unit->raw_sink && cpu.cpu >= 0 &&
	       !cs_etm_topology__unit(planner->shared->topology, cpu);
}

static void planner__move_on(struct cs_etm_planner *planner, const struct cut *cut, bool last)
{
	cs_etm_feed__consume(planner->feed, cut->sync ?: cut->end);
	planner->seam = cut->sync ? cut->end - cut->sync : 0;
	planner->follows = !cut->sync && !last;
	planner->scanner = cut->scanner;
	planner->stamps = cut->stamps;
	planner->stamps.has_markers |= cut->scanner.seen_marker;
	if (!last)
		return;

	cs_etm_fifo__pop(&planner->feed->records);
	cs_etm_scanner__init(&planner->scanner, planner->unit->config);
	planner->stamps = (struct cs_etm_stamps){
		.clock = cut->stamps.clock,
		.time = cut->stamps.time,
		.plausible = cut->stamps.plausible,
	};
}

int cs_etm_planner__next(struct cs_etm_planner *planner, bool hurry, struct cs_etm_segment **next)
{
	struct cs_etm_feed_record *record = cs_etm_feed__record(planner->feed);
	size_t from = planner->seam + cs_etm_shared__segment_size(planner->shared);
	size_t to, usable;
	struct cs_etm_interval first = { .end = 0 };
	struct cs_etm_segment *segment;
	struct cut cut;
	bool last;

	if (!record || (!record->closed && !hurry && record->size <= from + MARGIN))
		return 0;

	usable = record->closed || hurry ? record->size : record->size - MARGIN;
	to = min(from + REACH, usable);
	planner->stamps.written = record->origin.time;
	if (planner__can_scan(planner) && !planner->stamps.stamped)
		first = planner__find_start(planner, to);
	cut = planner__first_seam(planner, max(from, first.end), to);
	if (!cut.end && to < from + REACH && usable < record->size)
		return 0;
	if (!cut.end && planner__can_scan(planner) && !(record->closed && to == record->size))
		cut = planner__cut_without_seam(planner, to);
	else if (!cut.end)
		cut.end = to;
	last = record->closed && !cut.sync && cut.end == record->size;
	if (cut.end <= planner->seam && !last)
		return 0;

	segment = malloc(sizeof(*segment) + cut.end);
	if (!segment)
		return -ENOMEM;
	*segment = (struct cs_etm_segment){
		.unit = planner->unit,
		.record = *record,
		.stamps = planner->stamps,
		.follows = planner->follows,
		.followed = !cut.sync && !last,
		.last = last,
		.undated = !planner->stamps.stamped && !first.time,
		.loose = !first.time && first.ran_after && last,
		.done = planner->seam,
		.size = cut.end,
	};
	segment->stamps.ceiling = cut.exact ? cut.stamps.time : 0;
	cs_etm_fifo__init(&segment->turns, sizeof(struct cs_etm_turn));
	planner__bound(planner, segment, &cut);
	if (planner__is_stray(planner, record->origin.cpu)) {
		record->stray += cut.end - planner->seam;
		segment->record.stray = record->stray;
		segment->skipped = true;
	}
	if (!segment->skipped)
		memcpy(segment->bytes, cs_etm_feed__data(planner->feed), cut.end);

	if (planner__add_turns(planner, segment)) {
		cs_etm_segment__delete(segment);
		return -ENOMEM;
	}
	planner__move_on(planner, &cut, last);
	*next = segment;
	return 1;
}
