// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <linux/zalloc.h>
#include <stdlib.h>

#include "output/location.h"
#include "precount.h"

/* The main thread's counts go straight to the total, and each other's to its @own. */
struct cs_etm_share {
	struct cs_etm_edge_sink sink;
	struct cs_etm_tally *tally;
	struct cs_etm_tally own;
};

/* A call that is made again, with the answers that it had. */
struct replay {
	struct cs_etm_code code;
	const struct cs_etm_job *job;
	const struct cs_etm_call *call;
};

static int share__add(struct cs_etm_edge_sink *sink, const struct cs_etm_edge *edge)
{
	const struct cs_etm_range range = {
		.size = edge->end.size, .branch = edge->end.branch, .flags = edge->end.flags,
	};

	return cs_etm_tally__add(container_of(sink, struct cs_etm_share, sink)->tally,
				 cs_etm_location__make(edge->from.image_id, edge->from.offset),
				 cs_etm_location__make(edge->to.image_id, edge->to.offset),
				 cs_etm_range__shape(&range), edge->count);
}

static bool replay__find(struct cs_etm_code *code, const struct cs_etm_context *context, u64 addr,
			 struct cs_etm_image *image)
{
	const struct cs_etm_image *told =
		cs_etm_call__image(container_of(code, struct replay, code)->call, context, addr);

	if (told)
		*image = *told;
	return told;
}

static size_t replay__read(struct cs_etm_code *code, const struct cs_etm_image *image, u64 addr,
			   u8 *buf, size_t len)
{
	struct cs_etm_code *real = container_of(code, struct replay, code)->job->code;

	return real->read(real, image, addr, buf, len);
}

/* Make @call again, to find all of its ranges. */
static int call__replay(const struct cs_etm_call *call, const struct cs_etm_job *job,
			struct cs_etm_block_cache *blocks, struct cs_etm_batch *batch)
{
	struct replay replay = { { .find = replay__find, .read = replay__read }, job, call };
	const u8 *data = job->bytes + (call->position - job->position);
	struct cs_etm_engine *engine;
	ssize_t ret = 0;

	engine = cs_etm_engine__new(job->config, CS_ETM_BACKEND_SILENT, blocks, &replay.code);
	if (!engine)
		return -ENOMEM;

	cs_etm_engine__restore(engine, &call[-1].after);
	batch->wants_all_ranges = true;
	/* A batch that is full still grows, by a packet at a time. */
	for (u32 done = 0; ret >= 0 && done < call->used; done += ret)
		ret = cs_etm_engine__decode(engine, data + done, call->used - done, /*last=*/false,
					    batch);
	cs_etm_engine__delete(engine);
	/* The call itself ended at any other error too. */
	return ret == -ENOMEM ? -ENOMEM : 0;
}

static u64 call__locate(const struct cs_etm_call *call, const struct cs_etm_context *context,
			u64 addr)
{
	const struct cs_etm_image *image = cs_etm_call__image(call, context, addr);

	return image ? cs_etm_location__make(image->id, addr - image->start) :
		       CS_ETM_LOCATION_UNREADABLE;
}

/* Count each range that @batch has written out for @call, but for the last. */
static int call__count(const struct cs_etm_call *call, const struct cs_etm_batch *batch,
		       struct cs_etm_tally *tally)
{
	const struct cs_etm_context *context = &call[-1].after.follower.context;
	const struct cs_etm_range *ranges = batch->ranges;
	u64 from = 0;
	int err = 0;

	for (u32 i = 0, note = 0; !err && i < batch->nr_ranges; i++) {
		u64 to;

		for (; note < batch->nr_notes && batch->notes[note].position <= i; note++) {
			if (batch->notes[note].type == CS_ETM_NOTE_CONTEXT)
				context = &batch->notes[note].context;
		}
		to = call__locate(call, context, ranges[i].start);
		if (i && !cs_etm_range__is_counted(&ranges[i - 1]))
			err = cs_etm_tally__add(tally, from, to,
						cs_etm_range__shape(&ranges[i - 1]), 1);
		from = to;
	}
	return err;
}

static bool batch__has_counted(const struct cs_etm_batch *batch)
{
	for (u32 i = 0; i < batch->nr_ranges; i++) {
		if (cs_etm_range__is_counted(&batch->ranges[i]))
			return true;
	}
	return false;
}

/* What a call counted is all of its ranges, less those that it wrote out. */
static void precount__retract(struct cs_etm_precounter *precounter, const struct cs_etm_job *job,
			      const struct cs_etm_call *call)
{
	struct cs_etm_precount *precount =
		container_of(precounter, struct cs_etm_precount, precounter);
	struct cs_etm_batch all = { .ranges = NULL };

	if (precount->error || !batch__has_counted(&call->batch))
		return;

	precount->error = call->starved ? -ENOMEM :
			  call__replay(call, job, precount->shared->blocks, &all) ?:
			  call__count(call, &all, &precount->retracted) ?:
			  call__count(call, &call->batch, precount->shares->tally);
	cs_etm_batch__exit(&all);
}

static struct cs_etm_edge_sink *precount__sink(struct cs_etm_precounter *precounter, int index)
{
	return &container_of(precounter, struct cs_etm_precount, precounter)->shares[index].sink;
}

int cs_etm_precount__init(struct cs_etm_precount *precount, struct cs_etm_shared *shared,
			  struct cs_etm_tally *total)
{
	int err;

	*precount = (struct cs_etm_precount){
		.precounter = { .sink = precount__sink, .retract = precount__retract },
		.shared = shared,
		.shares = calloc(shared->nr_threads, sizeof(*precount->shares)),
	};
	err = precount->shares ? cs_etm_tally__init(&precount->retracted) : -ENOMEM;
	for (int i = 0; !err && i < shared->nr_threads; i++) {
		struct cs_etm_share *share = &precount->shares[i];

		share->sink.add = share__add;
		share->tally = i ? &share->own : total;
		err = cs_etm_tally__init(&share->own);
	}

	if (shared->pool)
		cs_etm_pool__set_precounter(shared->pool, &precount->precounter);
	return err ?: cs_etm_block_cache__count(shared->blocks, &precount->shares->sink);
}

int cs_etm_precount__finish(struct cs_etm_precount *precount)
{
	struct cs_etm_tally *total = precount->shares->tally;
	int err = precount->error;

	cs_etm_block_cache__harvest(precount->shared->blocks);
	if (precount->shared->pool)
		cs_etm_pool__harvest(precount->shared->pool);

	for (int i = 0; !err && i < precount->shared->nr_threads; i++) {
		struct cs_etm_share *share = &precount->shares[i];

		err = share->sink.error ?: cs_etm_tally__merge(total, &share->own);
		cs_etm_tally__exit(&share->own);
	}
	if (!err)
		cs_etm_tally__subtract(total, &precount->retracted);
	return err;
}

void cs_etm_precount__exit(struct cs_etm_precount *precount)
{
	for (int i = 0; precount->shares && i < precount->shared->nr_threads; i++)
		cs_etm_tally__exit(&precount->shares[i].own);
	cs_etm_tally__exit(&precount->retracted);
	zfree(&precount->shares);
}
