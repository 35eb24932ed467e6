// SPDX-License-Identifier: GPL-2.0
#include <errno.h>

#include "../base/huge.h"
#include "tally.h"

#define FIRST_BITS	6
/* A collision costs a mispredicted branch, so a table is kept sparse while that is cheap. */
#define SPARSE_SLOTS	262144

static int tally__alloc(struct cs_etm_tally *tally, unsigned int bits)
{
	struct cs_etm_count *slots = cs_etm_huge__table(sizeof(*slots) << bits);

	*tally = (struct cs_etm_tally){
		.slots = slots,
		.nr_slots = slots ? (size_t)1 << bits : 0,
		.shift = 64 - bits,
	};
	return slots ? 0 : -ENOMEM;
}

int cs_etm_tally__init(struct cs_etm_tally *tally)
{
	return tally__alloc(tally, FIRST_BITS);
}

void cs_etm_tally__exit(struct cs_etm_tally *tally)
{
	cs_etm_huge__free_table(tally->slots, tally->nr_slots * sizeof(*tally->slots));
	tally->slots = NULL;
	tally->nr_slots = 0;
	tally->nr = 0;
}

static int tally__grow(struct cs_etm_tally *tally)
{
	const struct cs_etm_count *slot = NULL;
	struct cs_etm_tally larger;

	if (tally__alloc(&larger, 64 - tally->shift + 1))
		return -ENOMEM;

	while ((slot = cs_etm_tally__next(tally, slot)))
		*cs_etm_tally__slot(&larger, slot->from, slot->to, slot->shape) = *slot;
	larger.nr = tally->nr;
	cs_etm_tally__exit(tally);
	*tally = larger;
	return 0;
}

int cs_etm_tally__merge(struct cs_etm_tally *tally, struct cs_etm_tally *other)
{
	const struct cs_etm_tally first = *tally;
	const struct cs_etm_count *slot = NULL;
	int err = 0;

	/* In a smaller table, keys that come in the order of the other would pile up. */
	if (tally->nr_slots < other->nr_slots) {
		*tally = *other;
		*other = first;
	}
	while (!err && (slot = cs_etm_tally__next(other, slot)))
		err = cs_etm_tally__add(tally, slot->from, slot->to, slot->shape, slot->count);
	cs_etm_tally__exit(other);
	return err;
}

int cs_etm_tally__insert(struct cs_etm_tally *tally, u64 from, u64 to, u32 shape, u64 count)
{
	if (!count)
		return 0;
	if (tally->nr >= tally->nr_slots / (tally->nr_slots < SPARSE_SLOTS ? 4 : 2) &&
	    tally__grow(tally))
		return -ENOMEM;

	*cs_etm_tally__slot(tally, from, to, shape) =
		(struct cs_etm_count){ from, to, count, shape };
	tally->nr++;
	return 0;
}
