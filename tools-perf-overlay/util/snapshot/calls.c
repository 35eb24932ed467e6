// SPDX-License-Identifier: GPL-2.0
#include "calls.h"

#include <errno.h>
#include <stdlib.h>

#include <linux/compiler.h>
#include <linux/kernel.h>
#include <linux/zalloc.h>

#include "exits.h"
#include "landing.h"
#include "util/debug.h"
#include "util/hashmap.h"
#include "util/rlimit.h"
#include "util/time-utils.h"
#include "watch.h"

/* A call's landing is watched once it has used up this fraction of its time. */
#define PATIENCE	4
/* Each takes two descriptors and a ring, and an idle thread keeps that of its last call. */
#define MAX_LANDINGS	1024

/**
 * struct call - an entry that has not been seen to return.
 * @entry: the latest at this place on the stack, but with the thread that was last seen in it
 * @first_time: that of the earliest. If a kernel function jumps back to its own start,
 *              all its entries return at once.
 * @again: the next entry is this call's too
 * @jumped: it has left the function's own code
 * @due: when to watch its landing, by rdclock(). 0 until we have looked at it.
 * @tried: we have done that, or failed to
 * @landing: NULL unless it is watched
 * @is_covered: @landing was there before any step that is still to be read
 */
struct call {
	struct snapshot_step entry;
	u64 first_time;
	bool again;
	bool jumped;
	u64 due;
	bool tried;
	struct snapshot_landing *landing;
	bool is_covered;
};

struct snapshot_calls {
	struct hashmap open;
	enum snapshot_return how;
	u64 slower;
	enum rlimit_action nofile;
	bool warned;
};

static size_t step__hash(long key, void *ctx __maybe_unused)
{
	const struct snapshot_step *step = (const struct snapshot_step *)key;

	return step->sp + step->goroutine + step->pid;
}

static bool step__equal(long key1, long key2, void *ctx __maybe_unused)
{
	const struct snapshot_step *a = (const struct snapshot_step *)key1;
	const struct snapshot_step *b = (const struct snapshot_step *)key2;

	return a->pid == b->pid && a->goroutine == b->goroutine && a->sp == b->sp;
}

struct snapshot_calls *snapshot_calls__new(enum snapshot_return how, u64 slower)
{
	struct snapshot_calls *calls = zalloc(sizeof(*calls));

	if (calls) {
		hashmap__init(&calls->open, step__hash, step__equal, NULL);
		calls->how = how;
		calls->slower = slower;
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

static struct call *find_call(struct snapshot_calls *calls, struct snapshot_step key, u64 popped)
{
	struct call *call;

	key.sp -= popped;
	return hashmap__find(&calls->open, &key, &call) ? call : NULL;
}

static struct call *add_call(struct snapshot_calls *calls, const struct snapshot_step *step)
{
	struct call *call = malloc(sizeof(*call)), *old_value;
	struct snapshot_step *old_key;

	if (!call)
		return NULL;

	*call = (struct call){ .entry = *step, .first_time = step->time };
	if (hashmap__set(&calls->open, &call->entry, call, &old_key, &old_value))
		zfree(&call);
	return call;
}

static void forget_call(struct snapshot_calls *calls, struct call *call)
{
	struct snapshot_step *key;
	struct call *value;

	hashmap__delete(&calls->open, &call->entry, &key, &value);
	snapshot_landing__delete(call->landing);
	free(call);
}

static int kernel_step(struct snapshot_calls *calls, const struct snapshot_step *step,
		       struct snapshot_step *entry)
{
	struct call *call;

	if (step->roles & SNAPSHOT_ENTRY) {
		call = find_call(calls, *step, 0) ?: add_call(calls, step);
		if (call)
			call->entry = *step;
		return call ? 0 : -ENOMEM;
	}

	if (calls->how == SNAPSHOT_RETURN_POPPED)
		call = find_call(calls, *step, sizeof(u64)) ?: find_call(calls, *step, sizeof(u32));
	else
		call = find_call(calls, *step, 0);
	if (!call)
		return 0;

	*entry = call->entry;
	if (entry->time == call->first_time)
		forget_call(calls, call);
	else
		call->entry.time = call->first_time;
	return step->time - entry->time > calls->slower;
}

int snapshot_calls__step(struct snapshot_calls *calls, const struct snapshot_step *step,
			 struct snapshot_step *entry)
{
	struct call *call;
	bool is_slow;

	if (calls->how != SNAPSHOT_RETURN_EXITS)
		return kernel_step(calls, step, entry);

	call = find_call(calls, *step, 0);
	if (step->roles & SNAPSHOT_ENTRY && !(call && call->again)) {
		if (call)
			forget_call(calls, call);
		call = add_call(calls, step);
		if (!call)
			return -ENOMEM;
	}
	if (!call)
		return 0;

	*entry = call->entry;
	is_slow = step->time - entry->time > calls->slower;
	call->again = step->roles & SNAPSHOT_AGAIN;

	/* A landing is watched in one thread. */
	if (call->entry.tid != step->tid) {
		call->entry.tid = step->tid;
		call->is_covered = false;
		call->tried = false;
	}

	if (step->roles & SNAPSHOT_LANDING) {
		/* The caller is running, so the call is over. But it may have been for long. */
		is_slow &= step->ip == call->entry.lr && step->state == call->entry.state;
	} else if (step->roles & SNAPSHOT_JUMP) {
		call->jumped = true;
		call->tried &= !!call->landing;
		/* A call that is slow already must fire, even if its return would be missed. */
		if (!is_slow || (call->is_covered && snapshot_landing__is_on(call->landing)))
			return 0;
	} else if (!(step->roles & SNAPSHOT_RETURN)) {
		return 0;
	}
	forget_call(calls, call);
	return is_slow;
}

static void unwatch(struct call *call)
{
	snapshot_landing__delete(call->landing);
	call->landing = NULL;
	call->is_covered = false;
}

/*
 * Drop a landing of thread @tid, or of any if that is 0, unless there are fewer
 * than @limit. The oldest call is the likeliest to be over.
 */
static bool make_room(struct snapshot_calls *calls, u32 tid, size_t limit)
{
	struct hashmap_entry *entry;
	struct call *oldest = NULL;
	size_t bucket, nr = 0;

	hashmap__for_each_entry(&calls->open, entry, bucket) {
		struct call *call = entry->pvalue;

		if (!call->landing || (tid && call->entry.tid != tid))
			continue;
		nr++;
		if (!oldest || call->entry.time < oldest->entry.time)
			oldest = call;
	}
	if (nr >= limit)
		unwatch(oldest);
	return nr >= limit;
}

static void watch_landing(struct snapshot_calls *calls, struct call *call,
			  struct snapshot_watch *watch, struct evsel *entry)
{
	unwatch(call);
	call->tried = true;

	/* perf's own files must not be the first to find the limit. */
	if (calls->nofile == NO_CHANGE)
		rlimit__increase_nofile(&calls->nofile);
	make_room(calls, 0, MAX_LANDINGS);

	/* A thread has few breakpoints. */
	do {
		call->landing = snapshot_landing__new(watch, entry, call->entry.tid,
						      call->entry.lr);
	} while (!call->landing && errno == ENOSPC && make_room(calls, call->entry.tid, 1));

	if (!call->landing && errno != ESRCH && !calls->warned) {
		pr_warning("Cannot put a breakpoint where a call returns: %m\n"
			   "If no probe sees it return, it is timed up to its tail call, or not at all.\n");
		calls->warned = true;
	}
}

u64 snapshot_calls__watch(struct snapshot_calls *calls, struct snapshot_watch *watch,
			  struct evsel *entry)
{
	u64 now = rdclock(), wait = UINT64_MAX;
	struct hashmap_entry *pos;
	size_t bucket;

	hashmap__for_each_entry(&calls->open, pos, bucket) {
		struct call *call = pos->pvalue;

		call->due = call->due ?: now + calls->slower / PATIENCE;
		if (call->tried) {
			call->is_covered = call->landing;
		} else if (call->jumped || call->due <= now) {
			watch_landing(calls, call, watch, entry);
			/* Read what it did meanwhile at once, to tell that from later steps. */
			wait = 1;
		} else {
			wait = min(wait, call->due - now);
		}
	}
	return wait;
}

void snapshot_calls__forget_thread(struct snapshot_calls *calls, u32 tid)
{
	struct hashmap_entry *entry, *next;
	size_t bucket;

	hashmap__for_each_entry_safe(&calls->open, entry, next, bucket) {
		struct call *call = entry->pvalue;

		/* Go's main thread lives as long as any goroutine. */
		if ((call->entry.goroutine ? call->entry.pid : call->entry.tid) == tid)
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
