/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The threads that run jobs. They touch nothing of perf's: when one needs code
 * that is not in the atlas, it waits for the main thread to read it. All the
 * functions here are for the main thread, which runs jobs too rather than wait.
 */
#ifndef __PERF_CS_ETM_POOL_H
#define __PERF_CS_ETM_POOL_H

#include "job.h"

/**
 * struct cs_etm_precounter - wants the threads' walkers to count, and is called on the main one
 * @sink: where the counts of the thread of that @index are to go
 * @retract: @call of @job may have been counted, but will not be used
 */
struct cs_etm_precounter {
	struct cs_etm_edge_sink *(*sink)(struct cs_etm_precounter *precounter, int index);
	void (*retract)(struct cs_etm_precounter *precounter, const struct cs_etm_job *job,
			const struct cs_etm_call *call);
};

struct cs_etm_pool;

/*
 * A pool of up to @nr_threads, the main one among them, whose cache is @blocks.
 * The others are started as they are needed. Returns NULL if memory is short.
 */
struct cs_etm_pool *cs_etm_pool__new(int nr_threads, struct cs_etm_block_cache *blocks);
/* Every job must have been released. */
void cs_etm_pool__delete(struct cs_etm_pool *pool);

/* Set this before the first job is submitted, or not at all. */
void cs_etm_pool__set_precounter(struct cs_etm_pool *pool, struct cs_etm_precounter *precounter);
/* As cs_etm_block_cache__harvest(), for the other threads. Every job must have been released. */
void cs_etm_pool__harvest(struct cs_etm_pool *pool);

/* @image was found in @context, so that is worth a guess from now on. */
void cs_etm_pool__learn(struct cs_etm_pool *pool, const struct cs_etm_context *context,
			const struct cs_etm_image *image);

/* Read any code that a thread is waiting for. This is quick if there is none. */
void cs_etm_pool__serve(struct cs_etm_pool *pool);

/* One more stream has jobs, or with a @change of -1, one fewer. */
void cs_etm_pool__count_stream(struct cs_etm_pool *pool, int change);

void cs_etm_pool__submit(struct cs_etm_pool *pool, struct cs_etm_job *job);

/* Take @job back. If a thread has begun it, wait for its results. Otherwise it will have none. */
void cs_etm_pool__collect(struct cs_etm_pool *pool, struct cs_etm_job *job);

/* @call, of a @job that was collected, will not be used. */
void cs_etm_pool__reject(struct cs_etm_pool *pool, const struct cs_etm_job *job,
			 const struct cs_etm_call *call);

/* Free @job, which was collected. Each of its calls has been used or rejected. */
void cs_etm_pool__release(struct cs_etm_pool *pool, struct cs_etm_job *job);

#endif /* __PERF_CS_ETM_POOL_H */
