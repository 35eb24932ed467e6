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

/* @return_pops: the return address is on the stack at entry, as on x86. */
struct snapshot_calls *snapshot_calls__new(bool return_pops);
void snapshot_calls__delete(struct snapshot_calls *calls);

int snapshot_calls__enter(struct snapshot_calls *calls, u32 tid, u64 sp, u64 ip, u64 time);
/* Returns whether the entry was seen, and if so gives its @ip and @time. */
bool snapshot_calls__leave(struct snapshot_calls *calls, u32 tid, u64 sp, u64 *ip, u64 *time);

void snapshot_calls__forget_thread(struct snapshot_calls *calls, u32 tid);
/* After a gap in the samples, a return could be matched with an older call's entry. */
void snapshot_calls__forget_all(struct snapshot_calls *calls);

#endif /* __PERF_SNAPSHOT_CALLS_H */
