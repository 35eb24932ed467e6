/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Hands one trace unit's dated batches to a consumer, pausing at any time that
 * it is told to. It follows the context, and turns losses into gaps and errors.
 */
#ifndef __PERF_CS_ETM_PLAYER_H
#define __PERF_CS_ETM_PLAYER_H

#include <linux/kernel.h>

#include "../target/function.h"
#include "../target/memory.h"
#include "../time/dates.h"
#include "gap.h"

/*
 * What takes one trace unit's decoded trace: ranges with their time and thread,
 * the notes between them, and the gaps. It need not make samples. One that only
 * counts can take whole batches at once, and never ask for a time.
 */

/**
 * struct cs_etm_ranges - ranges of a batch that have no note between them
 * @batch: has them
 * @dates: gives the time of any position in @batch
 * @first: the index of the first that has not finished
 * @end: the index after the last
 * @done: the position that has been reached
 * @date: the index in @dates of one that is not after @done
 */
struct cs_etm_ranges {
	const struct cs_etm_batch *batch;
	const struct cs_etm_dates *dates;
	u32 first;
	u32 end;
	u32 done;
	size_t date;
};

/**
 * struct cs_etm_consumer - the callbacks that return an int return 0 or an error
 * @place: who is running. The player keeps it up to date.
 * @begin: the trace of another AUX record begins
 * @run: the instructions of @ranges from where they stand up to position @until have run
 * @due: the next position in @ranges that makes output whose order in time matters, or
 *	 UINT64_MAX. Up to there, the unit may fall behind the other units and the sideband.
 * @note: an exception, a count of cycles, a digest, or the start or end of a transaction
 * @gap: trace stops, or stays stopped, on its way to @target, which is zero if that is not known
 */
struct cs_etm_consumer {
	struct cs_etm_place place;
	void (*begin)(struct cs_etm_consumer *consumer);
	int (*run)(struct cs_etm_consumer *consumer, const struct cs_etm_ranges *ranges, u32 until);
	u64 (*due)(const struct cs_etm_consumer *consumer, const struct cs_etm_ranges *ranges);
	int (*note)(struct cs_etm_consumer *consumer, const struct cs_etm_note *note, u64 time);
	int (*gap)(struct cs_etm_consumer *consumer, enum cs_etm_gap reason, u64 target, u64 time);
};

/* The index of the range that has the instruction before @position, which is after @done. */
static inline u32 cs_etm_ranges__find(const struct cs_etm_ranges *ranges, u32 position)
{
	const struct cs_etm_range *all = ranges->batch->ranges;
	/* A range has at least one instruction, which bounds the search. */
	u32 index = ranges->first, nr = min(ranges->end - index, position - ranges->done);

	for (; nr > 1; nr -= nr / 2)
		index += all[index + nr / 2 - 1].insns < position ? nr / 2 : 0;
	return index;
}

static inline u32 cs_etm_range__last_size(const struct cs_etm_range *range)
{
	return range->flags & CS_ETM_RANGE_NARROW ? 2 : 4;
}

static inline u64 cs_etm_range__last_ip(const struct cs_etm_range *range)
{
	return range->start + range->size - cs_etm_range__last_size(range);
}

static inline u64 cs_etm_range__end(const struct cs_etm_range *range)
{
	return range->start + range->size;
}

/* Whether the branch that ends @range may change the call stack. */
static inline bool cs_etm_range__moves_stack(const struct cs_etm_range *range)
{
	bool taken = range->flags & CS_ETM_RANGE_TAKEN;
	bool indirect = range->flags & CS_ETM_RANGE_INDIRECT;

	return taken & (indirect | (range->branch != CS_ETM_BRANCH_JUMP));
}

/* Whether the branch that ends @range is for the branch stack alone. It has a successor. */
static inline bool cs_etm_range__is_quiet(const struct cs_etm_range *range,
					  struct cs_etm_extent unsampled)
{
	bool untaken = !(range->flags & CS_ETM_RANGE_TAKEN);
	bool direct = !(range->flags & CS_ETM_RANGE_INDIRECT);
	bool jump = range->branch == CS_ETM_BRANCH_JUMP;
	bool local = cs_etm_extent__has_both(unsampled, cs_etm_range__last_ip(range),
					     range[1].start);

	/* The CPU could not predict any of these, so do not branch on them. */
	return untaken | (direct & jump & local);
}

/* From @start to @end, the trace did not show what ran. */
struct cs_etm_blind {
	u64 start;
	u64 end;
};

/**
 * struct cs_etm_sight - how far a unit's trace has shown all that ran
 * @last_seen: the time of the first gap after the last code
 * @has_run: code has run since the last gap
 * @is_blind: code may have been missed since @last_seen
 */
struct cs_etm_sight {
	u64 last_seen;
	bool has_run;
	bool is_blind;
};

/**
 * struct cs_etm_player - how much of one trace unit's batch has been handed on
 * @consumer: takes the trace
 * @memory: is moved to the version of the code that is being played
 * @tasks: the threads
 * @losses: takes the errors
 * @ranges: where it stands in the batch
 * @moments: those that its notes refer to
 * @reached: where execution is at the end of the batch, or zero
 * @note: the index of the next note there
 * @context: the latest in the trace
 * @last_ip: the last instruction of this AUX record that has run, or zero
 * @gap: the reason for the present gap, or CS_ETM_GAP_OFF if code has run since the last
 * @cycles_span_gap: the trace has been off since the last count of cycles
 * @in_user: user code has run, with no exception or gap since
 * @undated: the trace is only counted, so a batch has no times but that of its start
 * @sight: whether the trace shows what is running
 * @blind: the spans in which it did not, if the tool wants a verdict
 */
struct cs_etm_player {
	struct cs_etm_consumer *consumer;
	struct cs_etm_memory *memory;
	struct cs_etm_tasks *tasks;
	struct cs_etm_losses *losses;
	struct cs_etm_ranges ranges;
	const struct cs_etm_fifo *moments;
	u64 reached;
	u32 note;
	struct cs_etm_context context;
	u64 last_ip;
	enum cs_etm_gap gap;
	bool cycles_span_gap;
	bool in_user;
	bool undated;
	struct cs_etm_sight sight;
	struct cs_etm_fifo blind;
};

/* Start on a batch, which must stay as it is until it has been played. */
void cs_etm_player__load(struct cs_etm_player *player, const struct cs_etm_batch *batch,
			 const struct cs_etm_dates *dates, const struct cs_etm_fifo *moments);

/* The rest fail with -ENOMEM, or with an error from the consumer. */

/* The trace of another AUX record begins. @cpu is -1 if that is not known. */
int cs_etm_player__begin(struct cs_etm_player *player, int cpu);

/*
 * Play up to and including the trace time @limit. Returns 1 at the end of the
 * batch, or else 0, having set @time to when the consumer is next due.
 */
int cs_etm_player__play(struct cs_etm_player *player, u64 limit, u64 *time);

/* Trace stops for @reason. @value is the size of a loss in bytes, or where execution was going. */
int cs_etm_player__gap(struct cs_etm_player *player, enum cs_etm_gap reason, u64 value, u64 time);

#endif /* __PERF_CS_ETM_PLAYER_H */
