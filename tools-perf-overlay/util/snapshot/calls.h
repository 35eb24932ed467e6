/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Find the slow calls of a function, from the hits of its probes.
 *
 * A call is known by its place on its stack. Counting entries and returns would
 * not do: there is no return for a call that throws or is left by longjmp(), and
 * no entry for one that had already begun. Nor would its thread, which can change.
 */
#ifndef __PERF_SNAPSHOT_CALLS_H
#define __PERF_SNAPSHOT_CALLS_H

#include <stdbool.h>

#include <linux/bitops.h>
#include <linux/types.h>

struct evsel;
struct snapshot_calls;
struct snapshot_watch;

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

/* The registers that a hit keeps, in the order of their numbers. */
struct snapshot_regs {
	u64 abi;
	u64 values[BITS_PER_TYPE(u64)];
};

/**
 * struct snapshot_step - a hit of a probe
 * @roles: of enum snapshot_role
 * @pid: its process
 * @tid: its thread
 * @goroutine: its goroutine, or 0
 * @sp: the stack pointer at the entry. A goroutine's is counted from the top of its stack.
 * @ip: where
 * @time: when
 * @lr: with landings, the return address
 * @state: with landings, the caller's state
 * @regs: at an entry, the registers of its arguments
 */
struct snapshot_step {
	u32 roles;
	u32 pid;
	u32 tid;
	u64 goroutine;
	u64 sp;
	u64 ip;
	u64 time;
	u64 lr;
	u64 state;
	struct snapshot_regs regs;
};

/* A call is slow if it lasts for more than @slower nanoseconds. */
struct snapshot_calls *snapshot_calls__new(enum snapshot_return how, u64 slower);
void snapshot_calls__delete(struct snapshot_calls *calls);

/* Returns 1 if @step ends a slow call, and then gives its @entry. */
int snapshot_calls__step(struct snapshot_calls *calls, const struct snapshot_step *step,
			 struct snapshot_step *entry);

/*
 * If the function can return unseen, call this after each read of @watch. It watches
 * the landings of calls that have jumped away, or are on their way to being slow.
 * Returns after how many nanoseconds it should be called again, or UINT64_MAX.
 */
u64 snapshot_calls__watch(struct snapshot_calls *calls, struct snapshot_watch *watch,
			  struct evsel *entry);

void snapshot_calls__forget_thread(struct snapshot_calls *calls, u32 tid);
/* After a gap in the samples, a return could be matched with an older call's entry. */
void snapshot_calls__forget_all(struct snapshot_calls *calls);

#endif /* __PERF_SNAPSHOT_CALLS_H */
