/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Time the calls of a function, from probes on its entry and its return.
 *
 * A call is known by its thread and its stack pointer. Counting entries and
 * returns would not do: the kernel reports no return for a call that is nested
 * too deeply or left by longjmp(), and no entry for one that had already begun.
 */
#ifndef __PERF_SNAPSHOT_CALLS_H
#define __PERF_SNAPSHOT_CALLS_H

#include <stdbool.h>

#include <linux/types.h>

struct snapshot_calls;

/**
 * enum snapshot_return - how returns are seen
 * @SNAPSHOT_RETURN_PROBE: by a return probe, once for each entry
 * @SNAPSHOT_RETURN_POPPED: likewise, but the return address has left the stack, as on x86
 * @SNAPSHOT_RETURN_EXITS: by probes on the function's exits, once for each call
 */
enum snapshot_return {
	SNAPSHOT_RETURN_PROBE,
	SNAPSHOT_RETURN_POPPED,
	SNAPSHOT_RETURN_EXITS,
};

struct snapshot_calls *snapshot_calls__new(enum snapshot_return how);
void snapshot_calls__delete(struct snapshot_calls *calls);

int snapshot_calls__enter(struct snapshot_calls *calls, u32 tid, u64 sp, u64 ip, u64 time);
/* Returns whether the entry was seen, and if so gives its @ip and @time. */
bool snapshot_calls__leave(struct snapshot_calls *calls, u32 tid, u64 sp, u64 *ip, u64 *time);

void snapshot_calls__forget_thread(struct snapshot_calls *calls, u32 tid);
/* After a gap in the samples, a return could be matched with an older call's entry. */
void snapshot_calls__forget_all(struct snapshot_calls *calls);

#endif /* __PERF_SNAPSHOT_CALLS_H */
