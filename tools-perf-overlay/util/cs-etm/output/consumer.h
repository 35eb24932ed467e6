/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What takes one trace unit's decoded trace: ranges with their time and thread,
 * the notes between them, and the gaps. It need not make samples. One that only
 * counts can take whole batches at once, and never ask for a time.
 */
#ifndef __PERF_CS_ETM_CONSUMER_H
#define __PERF_CS_ETM_CONSUMER_H

#include <linux/kernel.h>

#include "../time/dates.h"
#include "gap.h"

/**
 * struct cs_etm_ranges - ranges of a batch that have no note between them
 * @batch: has them
 * @dates: gives the time of any position in @batch
 * @first: the index of the first that has not finished
 * @end: the index after the last
 * @done: the position that has been reached
 */
struct cs_etm_ranges {
	const struct cs_etm_batch *batch;
	const struct cs_etm_dates *dates;
	u32 first;
	u32 end;
	u32 done;
};

/**
 * struct cs_etm_consumer - the callbacks that return an int return 0 or an error
 * @place: who is running. The player keeps it up to date.
 * @begin: the trace of another AUX record begins
 * @run: the instructions of @ranges from where they stand up to position @until have run
 * @due: the next position in @ranges that makes output whose order in time matters, or
 *	 UINT64_MAX. Up to there, the unit may fall behind the other units and the sideband.
 * @note: an exception, a count of cycles, or the start or end of a transaction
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

#endif /* __PERF_CS_ETM_CONSUMER_H */
