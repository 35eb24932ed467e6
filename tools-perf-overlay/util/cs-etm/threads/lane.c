// SPDX-License-Identifier: GPL-2.0
#include <linux/kernel.h>
#include <linux/zalloc.h>
#include <stdlib.h>
#include <string.h>

#include "../decode/scan.h"
#include "lane.h"

/* A job should be long beside its first piece, and its ranges should fit in the CPU's cache. */
#define MIN_JOB_SIZE		(4U << 10)
#define MAX_JOB_SIZE		(32U << 10)
#define GOOD_JOB_RANGES		(64U << 10)
#define JOBS_PER_LOOKAHEAD	8
/* Pieces smaller than this take longer to check than to decode. */
#define MIN_MEAN_PIECE		64

static bool lane__find(struct cs_etm_code *code, const struct cs_etm_context *context, u64 addr,
		       struct cs_etm_image *image)
{
	struct cs_etm_lane *lane = container_of(code, struct cs_etm_lane, code);

	if (!lane->real_code->find(lane->real_code, context, addr, image))
		return false;
	cs_etm_pool__learn(lane->pool, context, image);
	return true;
}

static size_t lane__read(struct cs_etm_code *code, const struct cs_etm_image *image, u64 addr,
			 u8 *buf, size_t len)
{
	struct cs_etm_lane *lane = container_of(code, struct cs_etm_lane, code);

	return lane->real_code->read(lane->real_code, image, addr, buf, len);
}

void cs_etm_lane__init(struct cs_etm_lane *lane, struct cs_etm_pool *pool,
		       const struct cs_etm_config *config, struct cs_etm_code *code)
{
	*lane = (struct cs_etm_lane){
		.code = { .find = lane__find, .read = lane__read },
		.real_code = code,
		.config = config,
		.pool = pool,
		.job_size = MAX_JOB_SIZE / 2,
	};
	cs_etm_fifo__init(&lane->jobs, sizeof(struct cs_etm_job *));
}

static u64 job__end(const struct cs_etm_job *job)
{
	return job->position + job->size;
}

static bool job__add(struct cs_etm_job *job, const u8 *data, struct cs_etm_job_piece piece)
{
	if (job->nr_pieces == CS_ETM_JOB_MAX_PIECES ||
	    piece.size > CS_ETM_JOB_MAX_BYTES - job->size)
		return false;
	memcpy(job->bytes + job->size, data, piece.size);
	job->size += piece.size;
	job->pieces[job->nr_pieces++] = piece;
	return true;
}

void cs_etm_lane__flush(struct cs_etm_lane *lane)
{
	struct cs_etm_job *job = lane->open;

	lane->open = NULL;
	if (!job || job->nr_pieces < 2 || job->size < MIN_MEAN_PIECE * job->nr_pieces ||
	    cs_etm_fifo__push(&lane->jobs, &job)) {
		free(job);
		return;
	}
	if (lane->jobs.nr == 1)
		cs_etm_pool__count_stream(lane->pool, 1);
	cs_etm_pool__submit(lane->pool, job);
}

/* The piece that has the sync point ends one job, and the rest of it from there starts the next. */
static void lane__open(struct cs_etm_lane *lane, u64 position, const u8 *sync, u32 size)
{
	struct cs_etm_job *job = malloc(sizeof(*job));

	cs_etm_lane__flush(lane);
	if (!job)
		return;

	job->config = lane->config;
	job->code = lane->real_code;
	job->position = position;
	job->size = 0;
	job->nr_pieces = 0;
	job__add(job, sync, (struct cs_etm_job_piece){ .size = size });
	lane->open = job;
}

void cs_etm_lane__expect(struct cs_etm_lane *lane, u64 position, const u8 *data,
			 struct cs_etm_job_piece piece, size_t lookahead)
{
	struct cs_etm_job *job = lane->open;
	const u8 *sync;

	if (job && (job__end(job) != position || !job__add(job, data, piece)))
		cs_etm_lane__flush(lane);
	else if (job && job->nr_pieces < CS_ETM_JOB_MAX_PIECES / 2 &&
		 job->size < min_t(size_t, lane->job_size, lookahead / JOBS_PER_LOOKAHEAD))
		return;

	/* A piece that wants its timestamps has no sync point. */
	sync = piece.wants_timestamps ? NULL : cs_etm_scan__find_sync(data, piece.size);
	if (sync)
		lane__open(lane, position + (sync - data), sync, piece.size - (sync - data));
}

static struct cs_etm_job *lane__first_job(const struct cs_etm_lane *lane)
{
	struct cs_etm_job **job = cs_etm_fifo__first(&lane->jobs);

	return job ? *job : NULL;
}

static void lane__fit_job_size(struct cs_etm_lane *lane, const struct cs_etm_job *job)
{
	const struct cs_etm_results *results = job->results;
	u64 size;

	if (!results || results->nr_calls < 3 || !results->nr_ranges)
		return;
	size = results->calls[results->nr_calls - 1].position - job->position;
	size = size * GOOD_JOB_RANGES / results->nr_ranges;
	lane->job_size = max_t(u32, min_t(u64, size, MAX_JOB_SIZE), MIN_JOB_SIZE);
}

/* The first call of the first job that is not before @position, or NULL. The rest are rejected. */
static struct cs_etm_call *lane__seek(struct cs_etm_lane *lane, struct cs_etm_job *job,
				      u64 position)
{
	if (!lane->collected) {
		cs_etm_pool__collect(lane->pool, job);
		lane__fit_job_size(lane, job);
		lane->collected = true;
		lane->next_call = 0;
	}

	for (; job->results && lane->next_call < job->results->nr_calls; lane->next_call++) {
		struct cs_etm_call *call = &job->results->calls[lane->next_call];

		if (call->position >= position)
			return call;
		cs_etm_pool__reject(lane->pool, job, call);
	}
	return NULL;
}

/* The next call that is not before @position, or NULL if its job is not due. */
static struct cs_etm_call *lane__next_call(struct cs_etm_lane *lane, u64 position)
{
	struct cs_etm_job *job;

	while ((job = lane__first_job(lane)) && position >= job->position + job->pieces[0].size) {
		struct cs_etm_call *call = lane__seek(lane, job, position);

		if (call)
			return call;

		cs_etm_pool__release(lane->pool, job);
		cs_etm_fifo__pop(&lane->jobs);
		lane->collected = false;
		if (!lane->jobs.nr)
			cs_etm_pool__count_stream(lane->pool, -1);
	}
	return NULL;
}

/*
 * The answers are checked last and in order. So the engine asks only what it
 * would have come to ask anyway, and any warning of a missing file is the same.
 */
static bool call__suits(const struct cs_etm_call *call, struct cs_etm_engine *engine)
{
	struct cs_etm_checkpoint now;
	bool suits = call->usable && cs_etm_engine__save(engine, &now) &&
		     cs_etm_checkpoint__equal(&now, &call[-1].after);

	for (u32 i = 0; suits && i < call->nr_answers; i++)
		suits = cs_etm_engine__confirms(engine, &call->answers[i]);
	return suits;
}

size_t cs_etm_lane__decode(struct cs_etm_lane *lane, struct cs_etm_engine *engine, u64 position,
			   size_t len, struct cs_etm_batch *batch)
{
	struct cs_etm_batch empty = *batch;
	struct cs_etm_call *call;

	cs_etm_pool__serve(lane->pool);
	call = lane__next_call(lane, position);
	if (!call || call->position != position || call->len != len || batch->nr_ranges ||
	    batch->nr_notes || call->batch.wants_timestamps != batch->wants_timestamps ||
	    !call__suits(call, engine))
		return 0;

	*batch = call->batch;
	call->batch = empty;
	cs_etm_engine__restore(engine, &call->after);
	lane->next_call++;
	lane->bytes_used += call->used;
	return call->used;
}

void cs_etm_lane__clear(struct cs_etm_lane *lane)
{
	zfree(&lane->open);
	lane__next_call(lane, UINT64_MAX);
	cs_etm_fifo__exit(&lane->jobs);
}
