/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One stream's use of the pool. It makes jobs of the pieces that are to come, and
 * stands in front of the stream's engine when they are due.
 *
 * A job's call is used only if the engine is about to make that very call: from
 * the same state, on the same bytes, with the same answers about the maps. In any
 * other case the engine does the work. So a job can save time, but cannot change
 * the result, whatever the damage to the trace and whichever thread runs it.
 */
#ifndef __PERF_CS_ETM_LANE_H
#define __PERF_CS_ETM_LANE_H

#include "../base/fifo.h"
#include "pool.h"

/**
 * struct cs_etm_lane - all but its jobs belongs to the main thread
 * @code: the callbacks for the stream's engine, from which the pool learns
 * @real_code: those that they pass the calls on to
 * @config: that of the trace unit
 * @pool: runs the jobs
 * @open: the job that is being made, or NULL
 * @jobs: pointers to those that were submitted, in order
 * @collected: the first of them has been taken back from the pool
 * @next_call: the first of its calls that has been neither used nor rejected
 * @job_size: how many bytes make a job with a good number of ranges
 * @bytes_used: how many the engine has been spared
 */
struct cs_etm_lane {
	struct cs_etm_code code;
	struct cs_etm_code *real_code;
	const struct cs_etm_config *config;
	struct cs_etm_pool *pool;
	struct cs_etm_job *open;
	struct cs_etm_fifo jobs;
	bool collected;
	u32 next_call;
	u32 job_size;
	u64 bytes_used;
};

void cs_etm_lane__init(struct cs_etm_lane *lane, struct cs_etm_pool *pool,
		       const struct cs_etm_config *config, struct cs_etm_code *code);

/*
 * The stream expects to decode @piece, which is at @data and at @position in the
 * stream. Such pieces are known about @lookahead bytes before they are due.
 */
void cs_etm_lane__expect(struct cs_etm_lane *lane, u64 position, const u8 *data,
			 struct cs_etm_job_piece piece, size_t lookahead);

/* No piece follows on from the last that was expected. */
void cs_etm_lane__flush(struct cs_etm_lane *lane);

/*
 * Stand in for a call of @engine on the @len bytes from @position, which are not
 * its last. Returns how many were used, or 0 if the caller has to make the call.
 */
size_t cs_etm_lane__decode(struct cs_etm_lane *lane, struct cs_etm_engine *engine, u64 position,
			   size_t len, struct cs_etm_batch *batch);

/* Give up all the jobs, and the lane's memory. It can still be used. */
void cs_etm_lane__clear(struct cs_etm_lane *lane);

#endif /* __PERF_CS_ETM_LANE_H */
