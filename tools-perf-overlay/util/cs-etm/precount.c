// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <linux/zalloc.h>
#include <stdlib.h>

#include "output/location.h"
#include "precount.h"

struct cs_etm_share {
	struct cs_etm_tally tally;
	int error;
};

/* The engine has asked about all the code that it followed. */
static noinline u64 call__relocate(const struct cs_etm_call *call,
				   const struct cs_etm_context *context,
				   struct cs_etm_locator *locator, u64 addr)
{
	for (u32 i = 0; i < call->nr_answers; i++) {
		const struct cs_etm_answer *answer = &call->answers[i];

		if (cs_etm_image__contains(&answer->image, addr) &&
		    cs_etm_context__equal(&answer->context, context))
			return cs_etm_locator__enter(locator, &answer->image, addr);
	}
	return CS_ETM_LOCATION_UNREADABLE;
}

static inline u64 call__locate(const struct cs_etm_call *call, const struct cs_etm_context *context,
			       struct cs_etm_locator *locator, u64 addr)
{
	if (unlikely(addr - locator->start >= locator->size))
		return call__relocate(call, context, locator, addr);
	return addr + locator->bias;
}

/* Count all but the last of the ranges from @first up to @end. */
static int call__count_ranges(const struct cs_etm_call *call, const struct cs_etm_context *context,
			      u32 first, u32 end, struct cs_etm_tally *tally)
{
	const struct cs_etm_range *range = &call->batch.ranges[first];
	const struct cs_etm_range *last = &call->batch.ranges[end - 1];
	struct cs_etm_locator locator = { .size = 0 };
	u64 location = call__locate(call, context, &locator, range->start);

	for (; range < last; range++) {
		u64 next = call__locate(call, context, &locator, range[1].start);
		int err = cs_etm_tally__add(tally, location, next, cs_etm_range__shape(range), 1);

		if (unlikely(err))
			return err;
		location = next;
	}
	return 0;
}

static void share__count(struct cs_etm_share *share, const struct cs_etm_call *call)
{
	const struct cs_etm_context *context = cs_etm_call__context(call);
	const struct cs_etm_batch *batch = &call->batch;
	u32 first = 0;

	for (u32 i = 0; !share->error && i <= batch->nr_notes; i++) {
		const struct cs_etm_note *note = i < batch->nr_notes ? &batch->notes[i] : NULL;
		u32 end = note ? note->position : batch->nr_ranges;

		/* These are taken out when the batch is dated, so the counter never sees them. */
		if (note && note->type == CS_ETM_NOTE_TIMESTAMP)
			continue;
		if (first < end)
			share->error = call__count_ranges(call, context, first, end, &share->tally);
		first = end;
		if (note && note->type == CS_ETM_NOTE_CONTEXT)
			context = &note->context;
	}
}

static bool precount__count(struct cs_etm_precounter *precounter, int index,
			    struct cs_etm_call *call)
{
	struct cs_etm_precount *precount = container_of(precounter, struct cs_etm_precount,
							precounter);

	share__count(&precount->shares[index], call);
	call->batch.precounted = true;
	return !precount->shares[index].error;
}

static void precount__retract(struct cs_etm_precounter *precounter, const struct cs_etm_call *call)
{
	struct cs_etm_precount *precount = container_of(precounter, struct cs_etm_precount,
							precounter);

	share__count(&precount->shares[precount->nr_threads], call);
}

int cs_etm_precount__init(struct cs_etm_precount *precount, int nr_threads)
{
	int err = 0;

	*precount = (struct cs_etm_precount){
		.precounter = { .count = precount__count, .retract = precount__retract },
		.shares = calloc(nr_threads + 1, sizeof(*precount->shares)),
		.nr_threads = nr_threads,
	};
	if (!precount->shares)
		return -ENOMEM;
	for (int i = 0; !err && i <= nr_threads; i++)
		err = cs_etm_tally__init(&precount->shares[i].tally);
	return err;
}

/*
 * Add @share to @total. A tally cannot hold a count of zero, so each is first cut
 * down by as much as was @retracted and has not yet been @paid.
 */
static int share__settle(const struct cs_etm_share *share, const struct cs_etm_tally *retracted,
			 struct cs_etm_tally *paid, struct cs_etm_tally *total)
{
	int err = share->error ?: cs_etm_tally__match(total, &share->tally);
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
	const struct cs_etm_share *retracted = &precount->shares[precount->nr_threads];
	struct cs_etm_tally paid;
	int err = cs_etm_tally__init(&paid) ?: retracted->error ?:
		  cs_etm_tally__match(&paid, &retracted->tally);

	for (int i = 0; !err && i < precount->nr_threads; i++) {
		err = share__settle(&precount->shares[i], &retracted->tally, &paid, total);
		cs_etm_tally__exit(&precount->shares[i].tally);
	}
	cs_etm_tally__exit(&paid);
	return err;
}

void cs_etm_precount__exit(struct cs_etm_precount *precount)
{
	for (int i = 0; precount->shares && i <= precount->nr_threads; i++)
		cs_etm_tally__exit(&precount->shares[i].tally);
	zfree(&precount->shares);
}
