// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <linux/kernel.h>
#include <string.h>

#include "../base/hash.h"
#include "frames.h"
#include "util/util.h"

void cs_etm_frames__exit(struct cs_etm_frames *stack)
{
	free(stack->frames);
	hashmap__free(stack->index);
	*stack = (struct cs_etm_frames){ .depth = 0 };
}

/* A long has only 32 bits on some hosts. */
static long index_key(u64 key)
{
	return sizeof(long) < sizeof(key) ? (long)(key ^ key >> 32) : (long)key;
}

void cs_etm_frames__unindex(struct cs_etm_frames *stack, u32 depth)
{
	while (stack->indexed > depth) {
		const struct cs_etm_frame *frame = &stack->frames[--stack->indexed];
		long key = index_key(frame->key);

		if (frame->shadowed)
			hashmap_insert(stack->index, key, frame->shadowed, HASHMAP_UPDATE, NULL,
				       NULL);
		else
			hashmap_delete(stack->index, key, NULL, NULL);
	}
}

int cs_etm_frames__grow(struct cs_etm_frames *stack)
{
	if (stack->depth < CS_ETM_MAX_DEPTH) {
		if (realloc_array_as_needed(stack->frames, stack->room, (size_t)stack->depth, NULL))
			return -ENOMEM;
		stack->room = min_t(size_t, stack->room, CS_ETM_MAX_DEPTH);
		return 0;
	}

	cs_etm_frames__forget(stack);
	stack->depth = CS_ETM_MAX_DEPTH / 2;
	memcpy(stack->frames, stack->frames + stack->depth, stack->depth * sizeof(*stack->frames));
	return 0;
}

int cs_etm_frames__copy(struct cs_etm_frames *stack, const struct cs_etm_frames *other, u32 from,
			u32 to)
{
	int err = 0;

	cs_etm_frames__forget(stack);
	for (u32 i = from; i < to && !err; i++) {
		const struct cs_etm_frame *frame = &other->frames[i];

		err = cs_etm_frames__push(stack, frame->resume, frame->type, frame->kernel);
	}
	return err;
}

int cs_etm_frames__find(struct cs_etm_frames *stack, u64 key,
			u64 (*key_of)(const struct cs_etm_frame *frame, void *arg), void *arg)
{
	long depth;

	if (!stack->depth)
		return 0;
	if (!stack->index)
		stack->index = cs_etm_hash__new();
	if (!stack->index)
		return -ENOMEM;

	for (; stack->indexed < stack->depth; stack->indexed++) {
		struct cs_etm_frame *frame = &stack->frames[stack->indexed];

		frame->key = key_of(frame, arg);
		if (hashmap_insert(stack->index, index_key(frame->key), stack->indexed + 1,
				   HASHMAP_SET, NULL, &depth))
			return -ENOMEM;
		frame->shadowed = depth;
	}

	if (!hashmap__find(stack->index, index_key(key), &depth))
		return 0;
	while (depth && stack->frames[depth - 1].key != key)
		depth = stack->frames[depth - 1].shadowed;
	return depth;
}
