/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The calls that one thread has open, which are added to their rows as they end.
 *
 * A function that is entered by a jump has the depth of the one that jumped, and
 * both end together. A function is there only once at each depth, so code that
 * jumps back and forth does not make the stack grow.
 */
#ifndef __PERF_CALL_SUMMARY_STACK_H
#define __PERF_CALL_SUMMARY_STACK_H

#include "table.h"

/**
 * struct call_usage - one thread's use of one function
 * @row: the function
 * @open: how many of its calls are on the stack
 * @stretch: the stretch of trace that @total is for
 * @total: what has been added to the total of @row in that
 */
struct call_usage {
	struct call_row *row;
	u32 open;
	u64 stretch;
	u64 total;
};

/* A function, and the addresses that it has in the thread if those are known. */
struct call_code {
	struct call_usage *usage;
	u64 start;
	u64 end;
};

enum call_entry {
	CALL_ENTRY_SEEN,
	CALL_ENTRY_UNSEEN,
	/* The function is returned to, so it has been open for the whole stretch. */
	CALL_ENTRY_OUTER,
};

struct call_frame {
	struct call_code code;
	u64 time;
	u32 depth;
	enum call_entry entry;
	bool counted;
};

/**
 * struct call_stack - one thread's
 * @frames: the outermost first
 * @nr: how many there are
 * @room: how many there can be
 * @usages: struct call_usage, by the key of its row
 * @tid: the thread
 * @time: the present
 * @stretch: counts the stretches of trace in which the stack was followed
 * @stretch_time: when the latest began
 */
struct call_stack {
	struct call_frame *frames;
	size_t nr;
	size_t room;
	struct hashmap usages;
	int tid;
	u64 time;
	u64 stretch;
	u64 stretch_time;
};

void call_stack__init(struct call_stack *stack, int tid);
void call_stack__exit(struct call_stack *stack);

static inline struct call_frame *call_stack__top(const struct call_stack *stack)
{
	return stack->nr ? &stack->frames[stack->nr - 1] : NULL;
}

/* The innermost function has run until @time. */
void call_stack__advance(struct call_stack *stack, u64 time);
/* The calls at @depth and deeper have ended. */
void call_stack__return(struct call_stack *stack, u32 depth);
/* All the calls are lost from sight, and another stretch begins at @time. */
void call_stack__cut(struct call_stack *stack, u64 time);

/*
 * Execution has come to @addr in @code, at @depth, which is no less than that of
 * the innermost call. @entry is for the call that this begins, if it does.
 * Returns 0 or -ENOMEM.
 */
int call_stack__enter(struct call_stack *stack, const struct call_code *code, u64 addr, u32 depth,
		      enum call_entry entry);

#endif /* __PERF_CALL_SUMMARY_STACK_H */
