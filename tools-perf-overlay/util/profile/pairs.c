// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>

#include "pairs.h"
#include "util/array.h"
#include "util/util.h"

void profile_pairs__add(struct profile_pairs *list, u64 from, u64 to, u64 count)
{
	if (realloc_array_as_needed(list->pairs, list->max, list->nr, NULL))
		list->error = -ENOMEM;
	else
		list->pairs[list->nr++] = (struct profile_pair){ from, to, count };
}

void profile_pairs__add_insns(struct profile_pairs *list, const struct profile_binary *binary)
{
	for (size_t i = 0; i < binary->nr_blocks; i++) {
		const struct profile_block *block = &binary->blocks[i];

		for (u64 addr = block->start.addr; addr <= block->last; addr += block->step)
			profile_pairs__add(list, addr, 0, block->count);
	}
}

static u64 pair__key(const void *pair)
{
	return ((const struct profile_pair *)pair)->from;
}

static int pair__compare(const void *left, const void *right)
{
	const struct profile_pair *a = left, *b = right;

	return profile__order(a->from, b->from) ?: profile__order(a->to, b->to);
}

int profile_pairs__sort(struct profile_pairs *list)
{
	struct profile_pair *pairs = list->pairs;
	size_t nr = 1;

	if (!list->nr)
		return list->error;

	array__sort(pairs, list->nr, sizeof(*pairs), pair__key, pair__compare);
	for (size_t i = 1; i < list->nr; i++) {
		if (pair__compare(&pairs[nr - 1], &pairs[i]))
			pairs[nr++] = pairs[i];
		else
			pairs[nr - 1].count += pairs[i].count;
	}
	list->nr = nr;
	return list->error;
}

size_t profile_pairs__seek(const struct profile_pairs *list, u64 addr)
{
	return array__seek(list->pairs, list->nr, from, addr);
}

u64 profile_pairs__count(const struct profile_pairs *list, u64 from, u64 to)
{
	const struct profile_pair key = { .from = from, .to = to }, *pair = NULL;

	if (list->nr)
		pair = bsearch(&key, list->pairs, list->nr, sizeof(key), pair__compare);
	return pair ? pair->count : 0;
}
