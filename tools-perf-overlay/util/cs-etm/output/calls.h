/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The rules by which a thread's branches change its call stack. Call chains and
 * the depth that --call-trace shows both come from here.
 *
 * Most returns go to the innermost call. For the rest, the trace does not show
 * the stack pointer, so these go by which function the target is in. Where that
 * does not settle it, callers are forgotten rather than guessed.
 */
#ifndef __PERF_CS_ETM_CALLS_H
#define __PERF_CS_ETM_CALLS_H

#include "../target/function.h"
#include "frames.h"

/**
 * struct cs_etm_calls - the calls that one thread is in. All zeros is none.
 * @stack: its call stack
 * @left_user: the user address that the kernel will return to, if no frame has that, or zero
 * @contexts: the stacks that swapcontext() has put aside
 * @nr_contexts: how many those are
 * @max_contexts: the room in @contexts
 */
struct cs_etm_calls {
	struct cs_etm_frames stack;
	u64 left_user;
	struct cs_etm_ucontext *contexts;
	size_t nr_contexts;
	size_t max_contexts;
};

/**
 * struct cs_etm_caller - a thread's calls, with the means to look at its code
 * @calls: the thread's
 * @place: where it is running
 * @memory: has its code
 * @functions: finds the functions in that
 */
struct cs_etm_caller {
	struct cs_etm_calls *calls;
	const struct cs_etm_place *place;
	struct cs_etm_memory *memory;
	struct cs_etm_functions *functions;
};

/* Forget all the calls, or only those of user code. */
void cs_etm_calls__clear(struct cs_etm_calls *calls);
void cs_etm_calls__clear_user(struct cs_etm_calls *calls);
void cs_etm_calls__exit(struct cs_etm_calls *calls);

/* The thread takes an exception return to a target that is not traced. */
void cs_etm_calls__leave_kernel(struct cs_etm_calls *calls);

/* The rest return 0 or -ENOMEM. */

/* The thread is found in the kernel, though the exception that led there was not followed. */
int cs_etm_calls__enter_kernel(struct cs_etm_calls *calls);

/* A new process starts in the user calls that @parent was in. */
int cs_etm_calls__inherit(struct cs_etm_calls *calls, const struct cs_etm_calls *parent);

/* A return at @ip whose @target is not that of the innermost call. */
int cs_etm_caller__stray_return(const struct cs_etm_caller *caller, u64 ip, u64 target);

/* An indirect branch at @ip that is neither a call nor a return. */
int cs_etm_caller__jump(const struct cs_etm_caller *caller, u64 ip, u64 target);

/* An exception return has led to @target, which @caller's place is that of. */
int cs_etm_caller__exception_return(const struct cs_etm_caller *caller, u64 target);

/*
 * Trace begins again at @target, and the thread cannot have run unseen since it
 * stopped, except in code that is left out on purpose. If it may have been
 * @filtered out, the calls stay even if nothing shows that @target belongs with them.
 */
int cs_etm_caller__resume(const struct cs_etm_caller *caller, u64 target, bool filtered);

/* Whether a thread that left user code at @left goes on with it if it comes back at @target. */
static inline bool cs_etm_resumes_at(u64 left, u64 target)
{
	/* The kernel goes back an instruction to restart a system call, and on to emulate one. */
	return left && target + 4 - left <= 8;
}

static inline int cs_etm_caller__return(const struct cs_etm_caller *caller, u64 ip, u64 target)
{
	struct cs_etm_frames *stack = &caller->calls->stack;
	const struct cs_etm_frame *top = cs_etm_frames__top(stack);

	if (top && (top->resume != target || top->type != CS_ETM_FRAME_CALL))
		return cs_etm_caller__stray_return(caller, ip, target);
	if (top)
		cs_etm_frames__pop(stack);
	return 0;
}

#endif /* __PERF_CS_ETM_CALLS_H */
