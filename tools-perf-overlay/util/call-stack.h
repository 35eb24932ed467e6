/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Turns one thread's branches into call events: a function is entered, and it is
 * left or cut. Whatever counts, times or draws calls is a fold over these events.
 *
 * A function that is entered by a jump has the depth of the one that jumped, and
 * both end together. A function is there only once at each depth, so code that
 * jumps back and forth does not make the stack grow.
 *
 * A stub of the PLT has no events: its caller calls what it leads to. If that is
 * the dynamic linker, the caller calls that, and then the function that it binds.
 *
 * If asked, an inlined function has events too, at the depth of the function that it is in.
 * The compiler can mix its code with its caller's, and each stretch of it is then a call.
 */
#ifndef __PERF_CALL_STACK_H
#define __PERF_CALL_STACK_H

#include <errno.h>
#include <linux/kernel.h>
#include <linux/types.h>
#include <stdbool.h>
#include <stddef.h>

#include "branch.h"
#include "event.h"
#include "sample-calls.h"
#include "thread-stack.h"

struct call_stack;
struct thread;

/* How far a thread has got. A fold can leave out the one that it has no use for. */
struct call_clock {
	u64 time;
	u64 insns;
};

/* @ip, @addr and @flags are as in a sample. */
struct call_branch {
	u64 ip;
	u64 addr;
	u32 flags;
	struct call_clock clock;
};

enum call_stub {
	CALL_STUB_NONE,
	CALL_STUB_JUMPS,
	/* The head of the PLT, which leads to the dynamic linker. */
	CALL_STUB_BINDS,
};

/* What the symbol that perf calls @name is. */
enum call_stub call_stub__of(const char *name);

/**
 * struct call_function - a function, at its addresses in the thread
 * @id: the fold's own, which tells it from other functions
 * @entry: where a call enters it
 * @start: its code from here on is known to be in one piece
 * @end: up to here
 * @stub: whether it only passes a call on
 */
struct call_function {
	u64 id;
	u64 entry;
	u64 start;
	u64 end;
	enum call_stub stub;
};

enum call_entry {
	CALL_ENTRY_SEEN,
	CALL_ENTRY_UNSEEN,
	/* The function is returned to, so it has been open since the last cut. */
	CALL_ENTRY_OUTER,
};

/**
 * struct call_frame - a call that has not ended
 * @function: what was called
 * @began: when, or as early as is known
 * @depth: how many callers it has that did not get there by a jump
 * @entry: what was seen of its start
 * @inlined: the function was inlined into that of the frame before
 * @walked: the functions that were inlined into it have been looked for
 * @binds_for: if it is lazy binding, the call that waits for it, and otherwise zero
 * @priv: for the fold
 */
struct call_frame {
	struct call_function function;
	struct call_clock began;
	u32 depth;
	enum call_entry entry;
	bool inlined;
	bool walked;
	u64 binds_for;
	u64 priv[3];
};

/**
 * struct call_site - what led into a function
 * @from: the call, jump or interrupted instruction, or zero if none was seen
 * @to: where it led
 * @again: it takes over the frame, and the priv, of a call that has just been left. So it is
 *         when a chain of tail calls comes round, or a signal handler returns to its trampoline.
 */
struct call_site {
	u64 from;
	u64 to;
	bool again;
};

/**
 * struct call_fold - takes the events. The @frame of each is the innermost.
 * @find: the function at @addr, or NULL if memory is short. It need last only until the next call.
 * @enter: a call has begun. Returns 0 or an error.
 * @leave: it has ended or, if @cut, is lost from sight. Returns 0 or an error.
 */
struct call_fold {
	const struct call_function *(*find)(struct call_stack *stack, u64 addr);
	int (*enter)(struct call_stack *stack, struct call_frame *frame, struct call_site site);
	int (*leave)(struct call_stack *stack, const struct call_frame *frame, bool cut);
};

/**
 * struct call_inlines - the functions that were inlined at some address
 * @functions: the outermost first. The @entry of each only tells it from its other copies.
 * @nr: how many those are
 * @end: they are the same up to this address
 */
struct call_inlines {
	const struct call_function *functions;
	size_t nr;
	u64 end;
};

/**
 * struct call_stack - one thread's. Set @fold and any @find_inlines, and zero the rest.
 * @fold: gets the events
 * @find_inlines: fills in @inlines for @addr, and returns 0 or an error. With it, no
 *                jump may be left out.
 * @frames: the outermost first
 * @nr: how many there are
 * @room: how many there can be
 * @now: the time of the event that @fold is being given
 * @nr_cuts: how often the calls have been lost from sight
 * @cut_at: when that last was
 * @last: the latest branch, but for its clock
 * @last_id: its id in struct sample_calls
 * @depth: the depth after it
 * @via: the latest stub, with the call or jump that led to it and the depth after that
 */
struct call_stack {
	const struct call_fold *fold;
	int (*find_inlines)(struct call_stack *stack, u64 addr, struct call_inlines *inlines);
	struct call_frame *frames;
	size_t nr;
	size_t room;
	struct call_clock now;
	u64 nr_cuts;
	struct call_clock cut_at;
	struct call_branch last;
	u64 last_id;
	u32 depth;
	struct {
		struct call_function function;
		u64 from;
		u32 depth;
	} via;
};

/* The innermost frame that is not inlined, or NULL. */
static inline struct call_frame *call_stack__top(const struct call_stack *stack)
{
	size_t nr = stack->nr;

	while (nr && stack->frames[nr - 1].inlined)
		nr--;
	return nr ? &stack->frames[nr - 1] : NULL;
}

void call_stack__exit(struct call_stack *stack);

/* For a decoder that gives no struct sample_calls, make one from the @depth after @branch. */
struct sample_calls call_stack__calls_at_depth(const struct call_stack *stack,
					       const struct call_branch *branch, u32 depth);

/* The same, with the depth of perf's thread stack. */
static inline struct sample_calls call_stack__guess_calls(const struct call_stack *stack,
							  const struct call_branch *branch,
							  struct thread *thread, int cpu)
{
	return call_stack__calls_at_depth(stack, branch, thread_stack__depth(thread, cpu));
}

/* The calls after @branch, which is a jump, or else a call or the return from the latest. */
static inline struct sample_calls call_stack__calls_after(const struct call_stack *stack,
							  const struct call_branch *branch)
{
	u32 kept = stack->depth - !!(branch->flags & PERF_IP_FLAG_RETURN);

	return (struct sample_calls){
		.id = stack->last_id,
		.follows = stack->last_id,
		.depth = kept + !!(branch->flags & PERF_IP_FLAG_CALL),
		.kept = kept,
	};
}

/* False if call_stack__branch() will begin by cutting all the calls. */
bool call_stack__goes_on(const struct call_stack *stack, const struct call_branch *branch,
			 const struct sample_calls *calls);

/* These return 0, -ENOMEM or an error of the fold's. */

/* The thread has taken @branch, and is then in @calls. Jumps within a function may be left out. */
int call_stack__branch(struct call_stack *stack, const struct call_branch *branch,
		       const struct sample_calls *calls);
/* It has run until @clock, and nothing more will be seen of the calls that it is in. */
int call_stack__cut(struct call_stack *stack, struct call_clock clock);

/* The rest is here so that a loop over many branches can have its @fold inlined. */

int call_stack__grow(struct call_stack *stack);

/* Estimated times can step back a little, as when the thread moves to another CPU. */
static inline void call_stack__advance(struct call_stack *stack, struct call_clock clock)
{
	stack->now.time = max(stack->now.time, clock.time);
	stack->now.insns = max(stack->now.insns, clock.insns);
}

static inline bool call_frame__runs(const struct call_frame *frame, u64 addr, u32 depth)
{
	return frame->depth == depth && addr >= frame->function.start && addr < frame->function.end;
}

static __always_inline int call_stack__push(struct call_stack *stack, const struct call_fold *fold,
					    const struct call_function *function,
					    struct call_site site, u32 depth, enum call_entry entry,
					    bool inlined)
{
	/* To copy the whole of a struct that has just been written would stall the CPU. */
	u64 time = entry == CALL_ENTRY_OUTER ? stack->cut_at.time : stack->now.time;
	u64 insns = entry == CALL_ENTRY_OUTER ? stack->cut_at.insns : stack->now.insns;
	struct call_frame *frame;

	if (stack->nr == stack->room && call_stack__grow(stack))
		return -ENOMEM;

	frame = &stack->frames[stack->nr++];
	frame->function = *function;
	frame->began = (struct call_clock){ time, insns };
	frame->depth = depth;
	frame->entry = entry;
	frame->inlined = inlined;
	frame->walked = false;
	frame->binds_for = 0;
	return fold->enter(stack, frame, site);
}

/*
 * Shortcuts through call_stack__branch() for a plain call or return at @ip, which follows on
 * from the last branch. They return 1, having done nothing, if there is more to it. They
 * leave @last as it is, and cannot be used with @find_inlines.
 */
static __always_inline int call_stack__try_call(struct call_stack *stack,
						const struct call_fold *fold, u64 ip, u64 addr,
						struct call_clock clock)
{
	const struct call_function *function;

	if (!addr || !stack->nr ||
	    !call_frame__runs(&stack->frames[stack->nr - 1], ip, stack->depth))
		return 1;
	function = fold->find(stack, addr);
	if (!function || function->stub)
		return 1;

	call_stack__advance(stack, clock);
	return call_stack__push(stack, fold, function, (struct call_site){ ip, addr, false },
				++stack->depth, CALL_ENTRY_SEEN, /*inlined=*/false);
}

static __always_inline int call_stack__try_return(struct call_stack *stack,
						  const struct call_fold *fold, u64 ip, u64 addr,
						  struct call_clock clock)
{
	const struct call_frame *top = stack->nr > 1 ? &stack->frames[stack->nr - 1] : NULL;
	int err;

	if (!top || !call_frame__runs(top, ip, stack->depth) ||
	    !call_frame__runs(top - 1, addr, stack->depth - 1))
		return 1;

	call_stack__advance(stack, clock);
	err = fold->leave(stack, top, /*cut=*/false);
	stack->nr--;
	stack->depth--;
	return err;
}

#endif /* __PERF_CALL_STACK_H */
