// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <linux/zalloc.h>
#include <stdlib.h>

#include "output/location.h"
#include "precount.h"

struct cs_etm_share {
	struct cs_etm_edge_sink sink;
	struct cs_etm_tally tally;
};

static int share__add(struct cs_etm_edge_sink *sink, const struct cs_etm_edge *edge)
{
	const struct cs_etm_range range = {
		.size = edge->end.size, .branch = edge->end.branch, .flags = edge->end.flags,
	};

	return cs_etm_tally__add(&container_of(sink, struct cs_etm_share, sink)->tally,
				 cs_etm_location__make(edge->from.image_id, edge->from.offset),
				 cs_etm_location__make(edge->to.image_id, edge->to.offset),
				 cs_etm_range__shape(&range), edge->count);
}

/* The walker has asked about all the code that it followed, and no two answers overlap. */
static u64 call__locate(const struct cs_etm_call *call, const struct cs_etm_context *context,
			u64 addr)
{
	for (u32 i = 0; i < call->nr_answers; i++) {
		const struct cs_etm_image *image = &call->answers[i].image;

		if (cs_etm_image__contains(image, addr) &&
		    cs_etm_context__equal(&call->answers[i].context, context))
			return cs_etm_location__make(image->id, addr - image->start);
	}
	return CS_ETM_LOCATION_UNREADABLE;
}

static int call__count_span(const struct cs_etm_call *call, const struct cs_etm_context *context,
			    struct cs_etm_span span, struct cs_etm_tally *tally)
{
	const struct cs_etm_range *ranges = call->batch.ranges;
	u64 from = call__locate(call, context, ranges[span.first].start);
	int err = 0;

	for (u32 i = span.first; !err && i < span.end; i++) {
		u64 to = call__locate(call, context, ranges[i + 1].start);

		err = cs_etm_tally__add(tally, from, to, cs_etm_range__shape(&ranges[i]), 1);
		from = to;
	}
	return err;
}

static struct cs_etm_share *precount__retracted(const struct cs_etm_precount *precount)
{
	return &precount->shares[precount->shared->nr_threads];
}

static void precount__retract(struct cs_etm_precounter *precounter, const struct cs_etm_call *call)
{
	struct cs_etm_share *share =
		precount__retracted(container_of(precounter, struct cs_etm_precount, precounter));
	const struct cs_etm_context *context = &call->context;
	const struct cs_etm_batch *batch = &call->batch;

	for (u32 i = 0, note = 0; !share->sink.error && i < batch->nr_counted; i++) {
		struct cs_etm_span span = batch->counted[i];

		while (note < batch->nr_notes && batch->notes[note].position <= span.first) {
			if (batch->notes[note].type == CS_ETM_NOTE_CONTEXT)
				context = &batch->notes[note].context;
			note++;
		}
		share->sink.error = call__count_span(call, context, span, &share->tally);
	}
}

static struct cs_etm_edge_sink *precount__sink(struct cs_etm_precounter *precounter, int index)
{
	return &container_of(precounter, struct cs_etm_precount, precounter)->shares[index].sink;
}

int cs_etm_precount__init(struct cs_etm_precount *precount, struct cs_etm_shared *shared)
{
	int err = 0;

	*precount = (struct cs_etm_precount){
		.precounter = { .sink = precount__sink, .retract = precount__retract },
		.shared = shared,
		.shares = calloc(shared->nr_threads + 1, sizeof(*precount->shares)),
	};
	if (!precount->shares)
		return -ENOMEM;
	for (int i = 0; !err && i <= shared->nr_threads; i++) {
		precount->shares[i].sink.add = share__add;
		err = cs_etm_tally__init(&precount->shares[i].tally);
	}

	if (shared->pool)
		cs_etm_pool__set_precounter(shared->pool, &precount->precounter);
	return err ?: cs_etm_block_cache__count(shared->blocks, &precount->shares->sink);
}

/*
 * Add @share to @total. A tally cannot hold a count of zero, so each is first cut
 * down by as much as was @retracted and has not yet been @paid.
 */
static int share__settle(const struct cs_etm_share *share, const struct cs_etm_tally *retracted,
			 struct cs_etm_tally *paid, struct cs_etm_tally *total)
{
	int err = share->sink.error ?: cs_etm_tally__match(total, &share->tally);
	const struct cs_etm_count *slot = NULL;

	while (!err && (slot = cs_etm_tally__next(&share->tally, slot))) {
		u64 owed = cs_etm_tally__count(retracted, slot) - cs_etm_tally__count(paid, slot);
		u64 cut = min(slot->count, owed);

		err = cs_etm_tally__add(paid, slot->from, slot->to, slot->shape, cut) ?:
		      cs_etm_tally__add(total, slot->from, slot->to, slot->shape,
					slot->count - cut);
	}
	return err;
}

int cs_etm_precount__finish(struct cs_etm_precount *precount, struct cs_etm_tally *total)
{
	const struct cs_etm_share *retracted = precount__retracted(precount);
	struct cs_etm_tally paid;
	int err = cs_etm_tally__init(&paid) ?: retracted->sink.error ?:
		  cs_etm_tally__match(&paid, &retracted->tally);

	cs_etm_block_cache__harvest(precount->shared->blocks);
	if (precount->shared->pool)
		cs_etm_pool__harvest(precount->shared->pool);

	for (struct cs_etm_share *share = precount->shares; !err && share < retracted; share++) {
		err = share__settle(share, &retracted->tally, &paid, total);
		cs_etm_tally__exit(&share->tally);
	}
	cs_etm_tally__exit(&paid);
	return err;
}

void cs_etm_precount__exit(struct cs_etm_precount *precount)
{
	for (int i = 0; precount->shares && i <= precount->shared->nr_threads; i++)
		cs_etm_tally__exit(&precount->shares[i].tally);
	zfree(&precount->shares);
}
