/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Some pieces of trace, from a sync point on, that any thread can decode before
 * they are due. It makes the calls of an engine that the stream is expected to
 * make, and writes down all that went into each and all that came out.
 */
#ifndef __PERF_CS_ETM_JOB_H
#define __PERF_CS_ETM_JOB_H

#include <linux/list.h>

#include "../decode/engine.h"

#define CS_ETM_JOB_MAX_BYTES	(96 << 10)
#define CS_ETM_JOB_MAX_PIECES	256
/* A piece takes more than one call if it fills a batch. */
#define CS_ETM_JOB_MAX_CALLS	(CS_ETM_JOB_MAX_PIECES + 32)
#define CS_ETM_JOB_MAX_ANSWERS	4096
/* A job stops once it has this many ranges, which is 4 MiB. */
#define CS_ETM_JOB_MAX_RANGES	(256 << 10)

/**
 * struct cs_etm_call - a call of cs_etm_engine__decode() with an empty batch
 * @position: where its bytes start in the stream
 * @len: how many it was given
 * @used: how many it took, or all if the engine gave an error
 * @usable: it went well, and the call before has the state that it found
 * @starved: memory was short, so the same call might not give the same again
 * @answers: all that it was told of the maps
 * @nr_answers: how many those are
 * @batch: what it gave
 * @after: the state that it left
 */
struct cs_etm_call {
	u64 position;
	u32 len;
	u32 used;
	bool usable;
	bool starved;
	const struct cs_etm_answer *answers;
	u32 nr_answers;
	struct cs_etm_batch batch;
	struct cs_etm_checkpoint after;
};

/**
 * struct cs_etm_results - what a job has written down. The memory is used again and again.
 * @next: in the list of those that are spare
 * @nr_calls: how many were made. The first serves only to reach a state.
 * @nr_answers: how many they were given
 * @nr_ranges: how many they gave
 * @calls: in order
 * @answers: in order
 */
struct cs_etm_results {
	struct cs_etm_results *next;
	u32 nr_calls;
	u32 nr_answers;
	u32 nr_ranges;
	struct cs_etm_call calls[CS_ETM_JOB_MAX_CALLS];
	struct cs_etm_answer answers[CS_ETM_JOB_MAX_ANSWERS];
};

struct cs_etm_job_piece {
	u32 size;
	bool wants_timestamps;
};

enum cs_etm_job_state {
	CS_ETM_JOB_QUEUED,
	CS_ETM_JOB_RUNNING,
	CS_ETM_JOB_OVER,
};

/**
 * struct cs_etm_job - while it is running, all but @state belongs to the thread that runs it
 * @node: in the pool's queue
 * @state: how far it has come
 * @results: NULL unless it has been run
 * @config: that of the trace unit
 * @code: reads the code, on the main thread alone
 * @position: where its bytes start in the stream
 * @size: how many it has
 * @nr_pieces: how many those are cut into
 * @pieces: in order
 * @bytes: a copy of the trace
 */
struct cs_etm_job {
	struct list_head node;
	enum cs_etm_job_state state;
	struct cs_etm_results *results;
	const struct cs_etm_config *config;
	struct cs_etm_code *code;
	u64 position;
	u32 size;
	u32 nr_pieces;
	struct cs_etm_job_piece pieces[CS_ETM_JOB_MAX_PIECES];
	u8 bytes[CS_ETM_JOB_MAX_BYTES];
};

/**
 * struct cs_etm_job_runner - what a thread provides for a job
 * @blocks: its cache
 * @guess: as cs_etm_atlas__guess()
 * @read: as cs_etm_code::read
 * @called: a call has been made. Returns false if the code that it read may be wrong.
 */
struct cs_etm_job_runner {
	struct cs_etm_block_cache *blocks;
	void (*guess)(struct cs_etm_job_runner *runner, struct cs_etm_answer *answer);
	size_t (*read)(struct cs_etm_job_runner *runner, const struct cs_etm_image *image, u64 addr,
		       u8 *buf, size_t len);
	bool (*called)(struct cs_etm_job_runner *runner);
};

/* The image that @call was told of at @addr, or NULL. It was told of no other there. */
const struct cs_etm_image *cs_etm_call__image(const struct cs_etm_call *call,
					      const struct cs_etm_context *context, u64 addr);

/* Fill @job->results. This cannot fail: at any trouble it stops, and leaves the rest undone. */
void cs_etm_job__run(struct cs_etm_job *job, struct cs_etm_job_runner *runner);

void cs_etm_results__delete(struct cs_etm_results *results);

#endif /* __PERF_CS_ETM_JOB_H */
