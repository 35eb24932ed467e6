/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Spares the main thread most of the calls in a batch.
 *
 * Only that thread knows which calls were open when a segment began. But most calls
 * return soon after, to where they were made, and so leave the stack as they found
 * it, whatever was on it. The thread that decodes a batch finds the runs of ranges
 * that have only such calls. They are balanced, as brackets are:
 *
 *   ranges     ) . ( . ( ) . ) ( ) . ( . ( ) .
 *   balanced     ------------------- - -------    "(" is a call, and ")" a return
 *
 * A call chain needs nothing of a balanced run, and --call-explain takes it as one sample.
 * For callgrind and --call-summary, the calls are folded here, and a digest of one range
 * and one note takes the run's place.
 * Other profiles need no calls, so one digest takes all up to a loss or another thread.
 */
#ifndef __PERF_CS_ETM_DIGEST_H
#define __PERF_CS_ETM_DIGEST_H

#include "../time/dates.h"
#include "costs.h"

enum cs_etm_digest_kind {
	CS_ETM_DIGEST_NONE,
	/* Count nearly all the ranges, and follow no calls. */
	CS_ETM_DIGEST_COUNTS,
	/* List the runs in the batch. */
	CS_ETM_DIGEST_CHAINS,
	/* Count their ranges, and give the batch the instructions of each call site in each. */
	CS_ETM_DIGEST_COSTS,
	/* Give the batch a struct call_total for each function in each. */
	CS_ETM_DIGEST_TOTALS,
};

struct cs_etm_digester;

/*
 * Each thread has a digester, which counts in its @ranges. With @timed, trace
 * time is the time of samples. Returns NULL if memory is short.
 */
struct cs_etm_digester *cs_etm_digester__new(enum cs_etm_digest_kind kind, bool timed,
					     struct cs_etm_tally *ranges);
void cs_etm_digester__delete(struct cs_etm_digester *digester);

/* @batch is about to be filled. It may be given other memory, which is still in the cache. */
void cs_etm_digester__swap(struct cs_etm_digester *digester, struct cs_etm_batch *batch);

/* The arguments are as for cs_etm_dates__bound(). Returns 0 or -ENOMEM. */
int cs_etm_digester__run(struct cs_etm_digester *digester, struct cs_etm_batch *batch,
			 const struct cs_etm_dates *dates, const struct cs_etm_fifo *moments,
			 struct cs_etm_memory *memory, struct cs_etm_context context);

#endif /* __PERF_CS_ETM_DIGEST_H */
