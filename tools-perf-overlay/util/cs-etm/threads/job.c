// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <linux/kernel.h>
#include <stdlib.h>

#include "job.h"

/* A call that asks more than this is most likely in code that is not known yet. */
#define MAX_CALL_ANSWERS	64
/* So many earlier answers are searched before the runner is asked. */
#define RECENT_ANSWERS		8U

/* @call is the one under way. It is @spoilt if it was refused an answer. */
struct job_run {
	struct cs_etm_code code;
	struct cs_etm_job_runner *runner;
	struct cs_etm_results *results;
	struct cs_etm_engine *engine;
	struct cs_etm_call *call;
	bool spoilt;
};

static bool results__recall(const struct cs_etm_results *results, struct cs_etm_answer *answer)
{
	for (u32 back = 1; back <= min(results->nr_answers, RECENT_ANSWERS); back++) {
		const struct cs_etm_answer *old = &results->answers[results->nr_answers - back];

		if (cs_etm_image__contains(&old->image, answer->addr) &&
		    cs_etm_context__equal(&old->context, &answer->context)) {
			answer->image = old->image;
			return true;
		}
	}
	return false;
}

/* The atlas can change at any time, but a call must see only one image at each address. */
static bool call__contradicts(const struct cs_etm_call *call, const struct cs_etm_answer *answer)
{
	const struct cs_etm_image *image = &answer->image;

	for (u32 i = 0; i < call->nr_answers; i++) {
		const struct cs_etm_image *old = &call->answers[i].image;
		bool overlaps = old->id ? old->start < image->end && image->start < old->end :
					  cs_etm_image__contains(image, call->answers[i].addr);

		if (overlaps && (old->id != image->id || old->start != image->start) &&
		    cs_etm_context__equal(&call->answers[i].context, &answer->context))
			return true;
	}
	return false;
}

const struct cs_etm_image *cs_etm_call__image(const struct cs_etm_call *call,
					      const struct cs_etm_context *context, u64 addr)
{
	for (u32 i = 0; i < call->nr_answers; i++) {
		const struct cs_etm_answer *answer = &call->answers[i];

		if (cs_etm_image__contains(&answer->image, addr) &&
		    cs_etm_context__equal(&answer->context, context))
			return &answer->image;
	}
	return NULL;
}

static bool run__find(struct cs_etm_code *code, const struct cs_etm_context *context, u64 addr,
		      struct cs_etm_image *image)
{
	struct job_run *run = container_of(code, struct job_run, code);
	struct cs_etm_answer answer = { .context = *context, .addr = addr };
	const struct cs_etm_image *known = cs_etm_call__image(run->call, context, addr);
	struct cs_etm_results *results = run->results;

	if (known) {
		*image = *known;
		return true;
	}

	run->spoilt |= run->call->nr_answers == MAX_CALL_ANSWERS ||
		       results->nr_answers == CS_ETM_JOB_MAX_ANSWERS;
	if (!run->spoilt && !results__recall(results, &answer))
		run->runner->guess(run->runner, &answer);
	run->spoilt |= call__contradicts(run->call, &answer);
	if (run->spoilt)
		return false;

	results->answers[results->nr_answers++] = answer;
	run->call->nr_answers++;
	*image = answer.image;
	return image->id;
}

static size_t run__read(struct cs_etm_code *code, const struct cs_etm_image *image, u64 addr,
			u8 *buf, size_t len)
{
	struct job_run *run = container_of(code, struct job_run, code);

	return run->runner->read(run->runner, image, addr, buf, len);
}

/* Decode from @offset in @job, up to the end of its piece. Returns how much, or 0 to stop. */
static u32 run__call(struct job_run *run, const struct cs_etm_job *job, u32 offset,
		     struct cs_etm_job_piece rest)
{
	struct cs_etm_results *results = run->results;
	struct cs_etm_call *call = &results->calls[results->nr_calls];
	ssize_t used;
	bool good;

	if (results->nr_calls == CS_ETM_JOB_MAX_CALLS ||
	    results->nr_ranges >= CS_ETM_JOB_MAX_RANGES)
		return 0;

	run->call = call;
	call->position = job->position + offset;
	call->len = rest.size;
	call->answers = &results->answers[results->nr_answers];
	call->nr_answers = 0;
	cs_etm_batch__clear(&call->batch);
	call->batch.wants_timestamps = rest.wants_timestamps;
	/* The first call is never used, so nothing in it is to be counted. */
	call->batch.wants_all_ranges = !offset;

	/* Each call asks afresh, so that its own answers are all that it depends on. */
	cs_etm_engine__forget_images(run->engine);
	used = cs_etm_engine__decode(run->engine, job->bytes + offset, rest.size, /*last=*/false,
				     &call->batch);
	call->starved = !run->runner->called(run->runner) || used == -ENOMEM;
	good = !call->starved && used > 0 && !run->spoilt &&
	       cs_etm_engine__save(run->engine, &call->after);

	call->used = used < 0 ? rest.size : (u32)used;
	call->usable = good && offset;
	results->nr_ranges += call->batch.nr_ranges;
	results->nr_calls++;
	return good ? used : 0;
}

static void run__pieces(struct job_run *run, const struct cs_etm_job *job)
{
	u32 offset = 0, used;

	for (u32 i = 0; i < job->nr_pieces; i++) {
		for (struct cs_etm_job_piece rest = job->pieces[i]; rest.size; rest.size -= used) {
			used = run__call(run, job, offset, rest);
			if (!used)
				return;
			offset += used;
		}
	}
}

static void results__free_batches(struct cs_etm_results *results)
{
	for (u32 i = 0; i < CS_ETM_JOB_MAX_CALLS; i++)
		cs_etm_batch__exit(&results->calls[i].batch);
}

/* Batches never shrink, so in time each would be as large as the largest. */
static void results__clear(struct cs_etm_results *results)
{
	size_t room = 0;

	for (u32 i = 0; i < CS_ETM_JOB_MAX_CALLS && results->calls[i].len; i++)
		room += results->calls[i].batch.max_ranges + 2 * results->calls[i].batch.max_notes;
	if (room > 2 * CS_ETM_JOB_MAX_RANGES)
		results__free_batches(results);

	results->nr_calls = 0;
	results->nr_answers = 0;
	results->nr_ranges = 0;
}

void cs_etm_job__run(struct cs_etm_job *job, struct cs_etm_job_runner *runner)
{
	struct job_run run = {
		.code = { .find = run__find, .read = run__read },
		.runner = runner,
		.results = job->results,
	};

	results__clear(job->results);
	run.engine = cs_etm_engine__new(job->config, CS_ETM_BACKEND_SILENT, runner->blocks,
					&run.code);
	if (run.engine)
		run__pieces(&run, job);
	cs_etm_engine__delete(run.engine);
}

void cs_etm_results__delete(struct cs_etm_results *results)
{
	results__free_batches(results);
	free(results);
}
