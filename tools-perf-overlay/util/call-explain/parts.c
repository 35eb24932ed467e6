// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <linux/err.h>
#include <linux/kernel.h>
#include <linux/zalloc.h>
#include <stdlib.h>

#include "parts.h"
#include "util/hashmap.h"
#include "util/util.h"

static size_t hash_key(long pointer, void *ctx __maybe_unused)
{
	const struct call_key *key = (const struct call_key *)pointer;
	size_t hash = (uintptr_t)key->parent * 8191 + (uintptr_t)key->row + key->kind;

	return ((hash * 8191 + key->start) * 8191 + key->end) * 8191 + key->target;
}

static bool keys_are_equal(long a, long b, void *ctx __maybe_unused)
{
	return call_key__equal((const struct call_key *)a, (const struct call_key *)b);
}

static struct call_part *call_parts__add(struct call_parts *parts, const struct call_key *key)
{
	struct call_part *part = zalloc(sizeof(*part)), *outer;

	if (!part)
		return NULL;

	part->key = *key;
	if (realloc_array_as_needed(parts->all, parts->max, parts->nr, NULL) ||
	    hashmap_insert(parts->by_key, (long)&part->key, (long)part, HASHMAP_ADD, NULL, NULL)) {
		free(part);
		return NULL;
	}
	part->id = parts->nr;
	part->quickest = UINT64_MAX;
	parts->all[parts->nr++] = part;
	if (key->parent) {
		part->sibling = key->parent->children;
		key->parent->children = part;
	}

	if (key->kind != CALL_PART_FUNCTION)
		return part;

	/* The search for a recursion stops at an exception, and at the root. */
	for (outer = key->parent; outer && outer->key.row; outer = outer->key.parent) {
		if (outer->key.row == key->row)
			part->outer = outer;
	}
	return part;
}

int call_parts__init(struct call_parts *parts)
{
	static const struct call_key root;

	parts->by_key = hashmap__new(hash_key, keys_are_equal, NULL);
	if (IS_ERR(parts->by_key) || !call_parts__add(parts, &root))
		return -ENOMEM;
	return 0;
}

void call_parts__exit(struct call_parts *parts)
{
	hashmap__free(parts->by_key);
	while (parts->nr)
		free(parts->all[--parts->nr]);
	zfree(&parts->all);
}

struct call_part *call_parts__look_up(struct call_parts *parts, struct call_key key,
				      struct call_part *before)
{
	struct call_part *part;

	if (!hashmap__find(parts->by_key, &key, &part))
		part = call_parts__add(parts, &key);
	before->next[1] = before->next[0];
	before->next[0] = part;
	return part;
}

void call_costs__exit(struct call_costs *costs)
{
	zfree(&costs->all);
	zfree(&costs->slots);
}

/* A slot is in use only if its cost points back to it, so slots need never be cleared. */
struct call_cost *call_costs__find(const struct call_costs *costs, const struct call_part *part,
				   u32 *slot)
{
	for (*slot = hash_bits(part->id, costs->bits);; ++*slot) {
		u32 index;

		*slot &= (1U << costs->bits) - 1;
		index = costs->slots[*slot];
		if (index >= costs->nr || costs->all[index].slot != *slot)
			return NULL;
		if (costs->all[index].part == part)
			return &costs->all[index];
	}
}

static int call_costs__grow(struct call_costs *costs)
{
	u32 nr = costs->nr, bits = costs->bits ? costs->bits + 1 : 6;
	struct call_cost *all = realloc(costs->all, sizeof(*all) << (bits - 1));
	u32 *slots = all ? calloc(1U << bits, sizeof(*slots)) : NULL;

	costs->all = all ?: costs->all;
	if (!slots)
		return -ENOMEM;

	free(costs->slots);
	costs->slots = slots;
	costs->bits = bits;
	for (costs->nr = 0; costs->nr < nr; costs->nr++) {
		u32 slot;

		call_costs__find(costs, all[costs->nr].part, &slot);
		all[costs->nr].slot = slot;
		slots[slot] = costs->nr;
	}
	return 0;
}

struct call_cost *call_costs__look_up(struct call_costs *costs, struct call_part *part)
{
	struct call_cost *cost;
	u32 slot;

	if (!part || (costs->nr == (1U << costs->bits) / 2 && call_costs__grow(costs)))
		return NULL;

	cost = call_costs__find(costs, part, &slot);
	if (!cost) {
		costs->slots[slot] = costs->nr;
		cost = &costs->all[costs->nr++];
		*cost = (struct call_cost){ .part = part, .slot = slot };
	}
	part->cost = cost - costs->all;
	return cost;
}
