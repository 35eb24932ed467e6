// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <linux/time64.h>

#include "../input/deformat.h"
#include "dating.h"
#include "util/debug.h"
#include "util/time-utils.h"

/* These keep a batch small enough to stay in the processor's cache. */
#define TIMELESS_SIZE	1024
#define MAX_WAYPOINTS	8192
#define MAX_STEP_SIZE	(16 << 10)
#define JOINED_SIZE	1024
/* Small, because such a piece is decoded before its time is known. */
#define UNSCANNED_SIZE	128

/* How far to look for a timestamp: many sync periods, each of which has one. */
#define MAX_LOOKAHEAD	(64 << 10)
#define MAX_STEPS	1024

/* A timestamp that is this long after its own AUX record has been damaged. */
#define MAX_SKEW	(100 * NSEC_PER_MSEC)
#define MAX_UNCHECKED_LEAP	(50 * NSEC_PER_USEC)

void cs_etm_dater__init(struct cs_etm_dater *dater, const struct cs_etm_config *config,
			    const struct cs_etm_clock *clock,
			    const struct cs_etm_sideband *sideband)
{
	*dater = (struct cs_etm_dater){
		.config = config,
		.clock = clock,
		.sideband = sideband,
		.nr_wanted = -1,
		.pid = CS_ETM_ANY_PROCESS,
	};
	cs_etm_scanner__init(&dater->scanner, config);
	cs_etm_fifo__init(&dater->steps, sizeof(struct cs_etm_step));
	cs_etm_fifo__init(&dater->pieces, sizeof(struct cs_etm_piece));
}

void cs_etm_dater__exit(struct cs_etm_dater *dater)
{
	cs_etm_fifo__exit(&dater->steps);
	cs_etm_fifo__exit(&dater->pieces);
}

void cs_etm_dater__want(struct cs_etm_dater *dater,
			    const struct perf_time_interval *wanted, int nr_wanted)
{
	dater->wanted = wanted;
	dater->nr_wanted = nr_wanted;
}

/* What comes next does not follow on from what came before. */
static void dater__restart(struct cs_etm_dater *dater)
{
	cs_etm_scanner__init(&dater->scanner, dater->config);
	dater->stamped = false;
	dater->anchored = false;
	dater->dense = false;
	dater->zeros = false;
	dater->near = false;
}

/* The trace time that @timestamp stands for, or zero if it is of no use. */
static u64 dater__time(struct cs_etm_dater *dater, const struct cs_etm_extent *extent,
			   u64 timestamp)
{
	u64 time, recorded = extent->origin.time;

	if (!timestamp) {
		if (!dater->plausible)
			pr_warning_once("CS ETM: some timestamps are zero, and are ignored\n");
		dater->zeros |= !dater->plausible;
		return 0;
	}

	time = cs_etm_clock__time(dater->clock, timestamp);
	if (dater->clock->synced && recorded) {
		/* Time never goes back, so this would hold up all the rest. */
		if (dater->plausible && time > recorded + MAX_SKEW)
			return 0;
		dater->plausible |= time <= recorded;
	}
	return max(time, dater->time);
}

static const struct cs_etm_step *dater__step(const struct cs_etm_dater *dater, size_t i)
{
	return cs_etm_fifo__at(&dater->steps, i);
}

static struct cs_etm_piece *dater__piece(const struct cs_etm_dater *dater, size_t i)
{
	return cs_etm_fifo__at(&dater->pieces, i);
}

/* With @same_context, only the maps of the code that is running now are of interest. */
static u64 dater__last_change(const struct cs_etm_dater *dater, u64 after, u64 until,
				  bool same_context)
{
	if (!dater->clock->in_step)
		return 0;
	return cs_etm_sideband__last_change(dater->sideband, after, until,
					    same_context ? dater->pid : CS_ETM_ANY_PROCESS);
}

/*
 * Make pieces of steps [@from, @to), sharing out the time between @start and
 * @end by cycles if they were counted, and otherwise by waypoints.
 */
static int dater__share(struct cs_etm_dater *dater, size_t from, size_t to,
			    u64 start, u64 end)
{
	u64 change = 0, cycles = 0, waypoints = 0, done = 0, in_piece = 0;
	struct cs_etm_piece piece = { .start = start };
	size_t settled = from, context = from;
	bool counted = false;

	for (size_t i = from; i < to; i++) {
		const struct cs_etm_step *step = dater__step(dater, i);

		counted |= step->cycles != 0;
		cycles += cs_etm_step__elapsed(step);
		waypoints += step->waypoints;
		/* A context with no code after it, as at a sync point, changes nothing. */
		if (step->waypoints)
			settled = context;
		if (step->end == CS_ETM_STEP_CONTEXT)
			context = i + 1;
	}
	if (!counted)
		cycles = 0;
	if (start != end)
		change = dater__last_change(dater, start, end, settled == from);

	/*
	 * If the maps change in this time, the code after the last change of
	 * context may need the new ones, and the code before it the old.
	 */
	if (settled == from)
		piece.start = max(start, change);

	for (size_t i = from; i < to; i++) {
		const struct cs_etm_step *step = dater__step(dater, i);

		if (!piece.size)
			piece.lead = step->lead;
		piece.size += step->size;
		piece.cycles += cycles ? cs_etm_step__elapsed(step) : 0;
		piece.stops = step->end == CS_ETM_STEP_GAP;
		in_piece += step->waypoints;
		done += cycles ? cs_etm_step__elapsed(step) : step->waypoints;
		if (i + 1 < to && !piece.stops && in_piece < MAX_WAYPOINTS &&
		    !(change && step->end == CS_ETM_STEP_CONTEXT))
			continue;

		piece.end = cs_etm_clock__between(start, end, done, cycles ?: waypoints);
		if (i + 1 >= settled)
			piece.end = max(piece.end, change);
		if (cs_etm_fifo__push(&dater->pieces, &piece))
			return -ENOMEM;
		piece = (struct cs_etm_piece){ .start = piece.end };
		in_piece = 0;
	}
	return 0;
}

/* An extent with no timestamp is dated by its record, if that is its own and anything ran. */
static bool dater__takes_record_time(const struct cs_etm_dater *dater,
					 const struct cs_etm_extent *extent)
{
	bool eventful = extent->lost || extent->flags & CS_ETM_FRAGMENT_TRUNCATED;

	for (size_t i = 0; i < dater->steps.nr; i++)
		eventful |= dater__step(dater, i)->waypoints != 0;
	return eventful && dater->clock->synced && !(extent->flags & CS_ETM_FRAGMENT_NO_RECORD);
}

/* Make pieces of all the steps. @stamp is the time after them, or zero. */
static int dater__date(struct cs_etm_dater *dater, const struct cs_etm_extent *extent,
			   u64 stamp, bool last)
{
	size_t nr = dater->steps.nr, stopped = 0, resumed = nr;
	u64 time = dater->time, later, cycles = 0;
	int err;

	if (!dater->stamped && stamp)
		time = stamp;
	else if (!dater->stamped && (last || dater->zeros) &&
		 dater__takes_record_time(dater, extent))
		time = max(time, extent->origin.time);

	while (resumed && dater__step(dater, resumed - 1)->end != CS_ETM_STEP_GAP)
		resumed--;
	while (stopped < resumed && dater__step(dater, stopped++)->end != CS_ETM_STEP_GAP)
		;

	/*
	 * Code between two gaps could have run at any time up to the next
	 * timestamp. A gap may hide a call to mmap(), so give it the newest maps.
	 */
	later = time;
	if (resumed && (stamp || last))
		later = dater__last_change(dater, time, stamp ?: extent->origin.time,
					       false) ?: time;
	dater->anchored &= !resumed;
	dater->time = stamp ?: later;

	err = dater__share(dater, 0, stopped, time, time) ?:
	      dater__share(dater, stopped, resumed, later, later) ?:
	      dater__share(dater, resumed, nr, dater->anchored ? time : dater->time,
			       dater->time);
	if (err)
		return err;

	for (size_t i = 0; i < nr; i++)
		cycles += dater__step(dater, i)->cycles;
	for (size_t i = 0; !dater->stamped && !stamp && i < dater->pieces.nr; i++)
		dater__piece(dater, i)->undated = true;
	dater->dense = stamp && !cycles && dater->scanned < JOINED_SIZE / 2;

	cs_etm_fifo__clear(&dater->steps);
	dater->scanned = 0;
	dater->stamped |= !!stamp;
	dater->anchored |= !!stamp;
	if (last) {
		dater__piece(dater, dater->pieces.nr - 1)->last = true;
		dater__restart(dater);
	}
	return 0;
}

/* The time of the first timestamp after the sync point at @sync, or zero. */
static u64 dater__peek(struct cs_etm_dater *dater, const struct cs_etm_extent *extent,
			   const u8 *sync, const u8 *end)
{
	size_t len = min_t(size_t, (end - sync), MAX_STEP_SIZE);
	struct cs_etm_scanner scanner;
	struct cs_etm_step step;

	cs_etm_scanner__init(&scanner, dater->config);
	do {
		cs_etm_scanner__step(&scanner, sync, len, MAX_WAYPOINTS, &step);
		sync += step.size;
		len -= step.size;
	} while (step.end != CS_ETM_STEP_TIMESTAMP && step.end != CS_ETM_STEP_DRY);

	return step.end == CS_ETM_STEP_DRY ? 0 : dater__time(dater, extent, step.timestamp);
}

/*
 * One damaged timestamp would hold the time still, and bring in later maps,
 * until the real time caught up. So check a leap against the next sync point.
 */
static bool dater__refutes(struct cs_etm_dater *dater, const struct cs_etm_feed *feed,
			       u64 stamp)
{
	const struct cs_etm_extent *extent = cs_etm_feed__extent(feed);
	const u8 *next = cs_etm_feed__data(feed) + dater->scanned, *sync;
	size_t left = extent->size - dater->scanned;
	u64 later;

	if (stamp - dater->time < MAX_UNCHECKED_LEAP &&
	    !dater__last_change(dater, dater->time, stamp, true))
		return false;

	sync = cs_etm_scan__find_sync(next, min_t(size_t, left, MAX_STEP_SIZE));
	later = sync ? dater__peek(dater, extent, sync, next + left) : 0;
	return later > dater->time && later < stamp;
}

/* Scan up to the next timestamp, and date what comes before it. */
static int dater__scan(struct cs_etm_dater *dater, const struct cs_etm_feed *feed,
			   bool hurry)
{
	const struct cs_etm_extent *extent = cs_etm_feed__extent(feed);

	while (dater->scanned < MAX_LOOKAHEAD && dater->steps.nr < MAX_STEPS) {
		size_t left = extent->size - dater->scanned;
		size_t len = min_t(size_t, left, MAX_STEP_SIZE);
		struct cs_etm_step step;
		bool dry, last;
		u64 stamp = 0;

		cs_etm_scanner__step(&dater->scanner,
				     cs_etm_feed__data(feed) + dater->scanned, len,
				     MAX_WAYPOINTS, &step);
		dry = step.end == CS_ETM_STEP_DRY && len == left;
		last = extent->closed && (dry || step.size == left);
		/* No packet is that long, so nothing is gained by waiting for its end. */
		if (last || (!step.size && !dry))
			step.size = len;

		if (step.size || last) {
			if (cs_etm_fifo__push(&dater->steps, &step))
				return -ENOMEM;
			dater->scanned += step.size;
		}
		if (step.end == CS_ETM_STEP_TIMESTAMP)
			stamp = dater__time(dater, extent, step.timestamp);
		if (stamp && dater__refutes(dater, feed, stamp))
			stamp = 0;
		if (stamp || last)
			return dater__date(dater, extent, stamp, last);
		if (dry && !hurry)
			return 0;
		if (dry)
			break;
	}
	return dater->steps.nr ? dater__date(dater, extent, 0, false) : 0;
}

/* Make one piece of the stretches that need nothing but their timestamps. False if none do. */
static bool dater__join(struct cs_etm_dater *dater, const struct cs_etm_feed *feed,
			    struct cs_etm_piece *piece)
{
	const struct cs_etm_held *held = cs_etm_sideband__next(dater->sideband);
	const struct cs_etm_extent *extent = cs_etm_feed__extent(feed);
	u64 limit = held && dater->clock->in_step ? held->time : UINT64_MAX;
	const u8 *data = cs_etm_feed__data(feed);
	size_t len, size;

	/* A unit that speculates may give a timestamp before the code that it dates is settled. */
	if (!dater->dense || dater->steps.nr || dater->config->trcidr8 || !extent->size)
		return false;

	if (dater->nr_wanted > 0 && dater->wanted->end)
		limit = min(limit, dater->wanted->end);

	/* The last byte is left, since the piece that has it must end the extent. */
	len = min_t(u64, extent->size - 1, JOINED_SIZE);
	*piece = (struct cs_etm_piece){ .start = dater->time, .joined = true };
	for (;; piece->size += size) {
		struct cs_etm_scanner ahead = dater->scanner;
		u64 time = 0;

		size = cs_etm_scanner__stretch(&ahead, data + piece->size, len - piece->size);
		if (size)
			time = dater__time(dater, extent, ahead.parser.timestamp);
		if (!time || time >= limit || time - dater->time >= MAX_UNCHECKED_LEAP)
			break;
		dater->scanner = ahead;
		dater->time = time;
	}
	piece->end = dater->time;
	return piece->size;
}

/* How far in the last sync point is that is known to come before @time, or zero. */
static size_t dater__seek(struct cs_etm_dater *dater, const struct cs_etm_feed *feed,
			      u64 time, bool *overshot)
{
	const struct cs_etm_extent *extent = cs_etm_feed__extent(feed);
	const u8 *data = cs_etm_feed__data(feed), *end = data + extent->size;
	size_t best = 0, low = 1, high = extent->size;

	*overshot = false;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		size_t len = min_t(size_t, high + CS_ETM_FRAME_SIZE, extent->size) - middle;
		const u8 *sync = cs_etm_scan__find_sync(data + middle, len);
		u64 found = sync ? dater__peek(dater, extent, sync, end) : 0;

		if (found && found < time) {
			best = sync - data;
			low = best + 1;
		} else {
			*overshot |= !!found;
			high = middle;
		}
	}
	return best;
}

enum skip { SKIP_NOTHING, SKIP_PIECE, SKIP_NEEDS_BYTES };

static enum skip dater__skip(struct cs_etm_dater *dater, const struct cs_etm_feed *feed,
				 bool hurry, struct cs_etm_piece *piece)
{
	const struct cs_etm_extent *extent = cs_etm_feed__extent(feed);
	u64 recorded = extent->origin.time, size = extent->size;
	bool overshot = false, whole;

	while (dater->nr_wanted && dater->wanted->end &&
	       dater->wanted->end < dater->time) {
		dater->wanted++;
		dater->nr_wanted--;
		dater->near = false;
	}
	if (dater->nr_wanted &&
	    (dater->near || dater->time >= dater->wanted->start))
		return SKIP_NOTHING;

	whole = !dater->nr_wanted ||
		(recorded && recorded + MAX_SKEW < dater->wanted->start);
	if (!whole)
		size = dater__seek(dater, feed, dater->wanted->start, &overshot);
	if (!size && !(whole && extent->closed)) {
		if (whole ||
		    (!overshot && !extent->closed && !hurry && extent->size < MAX_LOOKAHEAD))
			return SKIP_NEEDS_BYTES;
		dater->near = overshot || extent->closed;
		return SKIP_NOTHING;
	}

	*piece = (struct cs_etm_piece){
		.size = size,
		.start = dater->time,
		.end = dater->time,
		.last = whole && extent->closed,
		.skipped = true,
	};
	dater__restart(dater);
	return SKIP_PIECE;
}

static int dater__slice(struct cs_etm_dater *dater, const struct cs_etm_extent *extent,
			    u64 size, struct cs_etm_piece *piece)
{
	*piece = (struct cs_etm_piece){
		.size = min(size, extent->size),
		.start = dater->time,
		.end = dater->time,
		.last = extent->closed && extent->size <= size,
		.undated = !dater->stamped,
	};
	return piece->size || piece->last;
}

int cs_etm_dater__next(struct cs_etm_dater *dater, const struct cs_etm_feed *feed,
			   bool hurry, struct cs_etm_piece *piece)
{
	const struct cs_etm_extent *extent = cs_etm_feed__extent(feed);

	if (!extent)
		return 0;
	if (!dater->clock->ordered)
		return dater__slice(dater, extent, TIMELESS_SIZE, piece);
	if (!cs_etm_config__is_v4(dater->config))
		return dater__slice(dater, extent, UNSCANNED_SIZE, piece);

	if (!dater->pieces.nr) {
		enum skip skip = SKIP_NOTHING;
		int err;

		if (dater->nr_wanted >= 0 && dater->clock->synced && !dater->steps.nr)
			skip = dater__skip(dater, feed, hurry, piece);
		if (skip != SKIP_NOTHING)
			return skip == SKIP_PIECE;
		if (dater__join(dater, feed, piece))
			return 1;

		err = dater__scan(dater, feed, hurry);
		if (err || !dater->pieces.nr)
			return err;
	}
	*piece = *dater__piece(dater, 0);
	cs_etm_fifo__pop(&dater->pieces);
	return 1;
}

void cs_etm_dater__redate(struct cs_etm_dater *dater, struct cs_etm_piece *piece,
			      const struct cs_etm_batch *batch)
{
	if (!dater->clock->ordered || cs_etm_config__is_v4(dater->config))
		return;

	for (u32 i = 0; i < batch->nr_notes; i++) {
		const struct cs_etm_note *note = &batch->notes[i];

		if (note->type != CS_ETM_NOTE_TIMESTAMP || !note->value)
			continue;
		dater->time = max(dater->time,
				      cs_etm_clock__time(dater->clock, note->value));
		if (!dater->stamped)
			piece->start = dater->time;
		dater->stamped = true;
	}
	piece->end = dater->time;
	dater->stamped &= !piece->last;
}
