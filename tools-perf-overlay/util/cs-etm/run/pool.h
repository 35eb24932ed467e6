/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The threads that decode segments. They work in rounds, in which the main thread
 * joins. So none of them ever runs while perf processes a record or a sample, and
 * one lock among themselves is all that they need to use perf's maps and files.
 */
#ifndef __PERF_CS_ETM_POOL_H
#define __PERF_CS_ETM_POOL_H

#include "segment.h"

struct cs_etm_pool;

/*
 * A pool of up to @max_threads, the main one among them. Unless the user has @chosen that
 * number, a short trace gets fewer. Returns NULL if memory is short.
 */
struct cs_etm_pool *cs_etm_pool__new(struct cs_etm_shared *shared, int max_threads, bool chosen);
/* All segments must have been deleted. */
void cs_etm_pool__delete(struct cs_etm_pool *pool);

/* How many threads to use for a recording with so many @bytes of trace. */
int cs_etm_pool__nr_threads(const struct cs_etm_pool *pool, u64 bytes);

/*
 * Begin a round of @nr @segments on @nr_threads. If there are several, all must be ready.
 * The first is always decoded, but later ones are left out once the others take too much
 * memory. Until the round is finished, the main thread may do no more than plan segments.
 */
void cs_etm_pool__begin(struct cs_etm_pool *pool, struct cs_etm_segment **segments, size_t nr,
			int nr_threads);
/* Join in, and wait for the end. Returns 0 or -ENOMEM: any other error is left in its segment. */
int cs_etm_pool__finish(struct cs_etm_pool *pool);

/* What @segment has decoded to is no longer needed. */
void cs_etm_pool__recycle(struct cs_etm_pool *pool, struct cs_etm_segment *segment);

/* Add what all the threads have counted to @ranges. Returns 0 or -ENOMEM. */
int cs_etm_pool__add_counts(struct cs_etm_pool *pool, struct cs_etm_tally *ranges);

#endif /* __PERF_CS_ETM_POOL_H */
