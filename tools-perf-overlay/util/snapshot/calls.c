// SPDX-License-Identifier: GPL-2.0
#include "calls.h"

#include <errno.h>
#include <stdlib.h>

#include <linux/compiler.h>
#include <linux/zalloc.h>

#include "util/hashmap.h"

/**
 * struct call - an entry that has not returned.
 * @tid: its thread
 * @sp: the stack pointer at entry
 * @ip: the function's address
 * @time: the latest entry with this stack pointer
 * @first_time: the earliest. If a function jumps back to its own start, all its
 *              entries return at once. If the earlier ones were left by
 *              longjmp(), only the latest returns, and this goes unused.
 */
struct call {
	u32 tid;
	u64 sp;
	u64 ip;
	u64 time;
	u64 first_time;
};

struct snapshot_calls {
	struct hashmap open;
	enum snapshot_return how;
};

static size_t call__hash(long key, void *ctx __maybe_unused)
{
	const struct call *call = (const struct call *)key;

	return call->sp + call->tid;
}

static bool call__equal(long key1, long key2, void *ctx __maybe_unused)
{
	const struct call *a = (const struct call *)key1, *b = (const struct call *)key2;

	return a->tid == b->tid && a->sp == b->sp;
}

struct snapshot_calls *snapshot_calls__new(enum snapshot_return how)
{
	struct snapshot_calls *calls = zalloc(sizeof(*calls));

	if (calls) {
		hashmap__init(&calls->open, call__hash, call__equal, NULL);
		calls->how = how;
	}
	return calls;
}

void snapshot_calls__delete(struct snapshot_calls *calls)
{
	if (!calls)
		return;

	snapshot_calls__forget_all(calls);
	hashmap__clear(&calls->open);
	free(calls);
}

static struct call *find_call(struct snapshot_calls *calls, u32 tid, u64 sp)
{
	struct call key = { .tid = tid, .sp = sp }, *call;

	return hashmap__find(&calls->open, &key, &call) ? call : NULL;
}

static void forget_call(struct snapshot_calls *calls, struct call *call)
{
	struct call *key, *value;

	hashmap__delete(&calls->open, call, &key, &value);
	free(call);
}

int snapshot_calls__enter(struct snapshot_calls *calls, u32 tid, u64 sp, u64 ip, u64 time)
{
	struct call *call = find_call(calls, tid, sp), *old_key, *old_value;

	if (!call) {
		call = malloc(sizeof(*call));
		if (!call)
			return -ENOMEM;

		*call = (struct call){ .tid = tid, .sp = sp, .first_time = time };
		if (hashmap__set(&calls->open, call, call, &old_key, &old_value)) {
			free(call);
			return -ENOMEM;
		}
	}
	call->ip = ip;
	call->time = time;
	return 0;
}

bool snapshot_calls__leave(struct snapshot_calls *calls, u32 tid, u64 sp, u64 *ip, u64 *time)
{
	struct call *call;

	if (calls->how == SNAPSHOT_RETURN_POPPED)
		call = find_call(calls, tid, sp - sizeof(u64)) ?:
		       find_call(calls, tid, sp - sizeof(u32));
	else
		call = find_call(calls, tid, sp);
	if (!call)
		return false;

	*ip = call->ip;
	*time = call->time;
	if (call->time == call->first_time || calls->how == SNAPSHOT_RETURN_EXITS)
		forget_call(calls, call);
	else
		call->time = call->first_time;
	return true;
}

void snapshot_calls__forget_thread(struct snapshot_calls *calls, u32 tid)
{
	struct hashmap_entry *entry, *next;
	size_t bucket;

	hashmap__for_each_entry_safe(&calls->open, entry, next, bucket) {
		struct call *call = entry->pvalue;

		if (call->tid == tid)
			forget_call(calls, call);
	}
}

void snapshot_calls__forget_all(struct snapshot_calls *calls)
{
	struct hashmap_entry *entry, *next;
	size_t bucket;

	hashmap__for_each_entry_safe(&calls->open, entry, next, bucket)
		forget_call(calls, entry->pvalue);
}
