/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The rules by which a thread's branches change its call stack. Call chains and
 * the depth that --call-trace shows both come from here.
 *
 * Most returns go to the innermost call. For the rest, the trace does not show
 * the stack pointer, so these go by which function the target is in, and by what
 * the code before the branch does with that pointer. Where that does not settle
 * it, callers are forgotten rather than guessed.
 *
 * A "leap" is a jump or a return of user code that may leave more than one call.
 * It unwinds the stack, as longjmp() does, or switches to another. A "context"
 * is a stack that a switch has put aside.
 */
#ifndef __PERF_CS_ETM_CALLS_H
#define __PERF_CS_ETM_CALLS_H

#include <stdbool.h>
#include <stddef.h>
#include <linux/types.h>

#include "../target/function.h"

struct hashmap;

/* A call stack, with a quick way to find the frame that a jump goes back to. */

/* A deeper stack forgets its outer half. This is twice what fits in the usual 8 MiB. */
#define CS_ETM_MAX_DEPTH	0x100000

enum cs_etm_frame_type {
	CS_ETM_FRAME_CALL,
	/* An exception interrupted the code, or the code made a system call. */
	CS_ETM_FRAME_EXCEPTION,
	/* A signal handler interrupted the code. */
	CS_ETM_FRAME_SIGNAL,
	/* That handler has returned, and the thread is on its way to sigreturn. */
	CS_ETM_FRAME_SIGRETURN,
	/* The code called a switch of stacks, whose return will show which context goes on. */
	CS_ETM_FRAME_SWITCH,
};

/**
 * struct cs_etm_frame - some code that waits for other code to finish
 * @resume: the address at which it will go on
 * @key: what it is filed under in the index, if it is there
 * @node: for a struct cs_etm_call_tree: the chain that ends with this frame, or zero
 * @shadowed: the depth of the next frame out that has the same @key, or zero
 * @type: an enum cs_etm_frame_type
 * @kernel: the code that waits is the kernel's
 */
struct cs_etm_frame {
	u64 resume;
	u64 key;
	u64 node;
	u32 shadowed;
	u8 type;
	bool kernel;
};

/**
 * struct cs_etm_frames - all zeros is an empty stack
 * @frames: the outermost first
 * @room: how many that can hold
 * @depth: how many it does
 * @doubted: so many of the outermost are in doubt, until a return goes to one. Chains
 *           leave those out, but for the user frames under a kernel frame that is in doubt.
 * @indexed: how many of them are in @index. That is filled only when it is needed.
 * @index: the depth of the innermost frame, by key
 * @sample: the latest sample to describe the stack, or zero if frames were forgotten since
 * @kept: the least @depth since that sample
 * @on_top: a switch began the outermost function, which may return to the context that it went to
 */
struct cs_etm_frames {
	struct cs_etm_frame *frames;
	size_t room;
	u32 depth;
	u32 doubted;
	u32 indexed;
	struct hashmap *index;
	u64 sample;
	u32 kept;
	bool on_top;
};

void cs_etm_frames__exit(struct cs_etm_frames *stack);

/* Make room for one more frame. Returns 0 or -ENOMEM. */
int cs_etm_frames__grow(struct cs_etm_frames *stack);
/* Take the frames beyond @depth out of the index. */
void cs_etm_frames__unindex(struct cs_etm_frames *stack, u32 depth);

/* Make @stack the frames of @other from depth @from up to @to. Returns 0 or -ENOMEM. */
int cs_etm_frames__copy(struct cs_etm_frames *stack, const struct cs_etm_frames *other, u32 from,
			u32 to);

/* The depth of the innermost frame for which @key_of gives @key, zero if none, or -ENOMEM. */
int cs_etm_frames__find(struct cs_etm_frames *stack, u64 key,
			u64 (*key_of)(const struct cs_etm_frame *frame, void *arg), void *arg);

/* Returns 0 or -ENOMEM. */
static inline int cs_etm_frames__push(struct cs_etm_frames *stack, u64 resume,
				      enum cs_etm_frame_type type, bool kernel)
{
	int err = stack->depth < stack->room ? 0 : cs_etm_frames__grow(stack);

	if (!err)
		stack->frames[stack->depth++] =
			(struct cs_etm_frame){ .resume = resume, .type = type, .kernel = kernel };
	return err;
}

/* Keep only the outermost @depth frames. */
static inline void cs_etm_frames__unwind(struct cs_etm_frames *stack, u32 depth)
{
	if (stack->indexed > depth)
		cs_etm_frames__unindex(stack, depth);
	if (stack->doubted > depth)
		stack->doubted = 0;
	if (stack->kept > depth)
		stack->kept = depth;
	stack->depth = depth;
}

/* Drop all the frames, though their calls may not be over. */
static inline void cs_etm_frames__forget(struct cs_etm_frames *stack)
{
	cs_etm_frames__unwind(stack, 0);
	stack->sample = 0;
	stack->on_top = false;
}

static inline void cs_etm_frames__pop(struct cs_etm_frames *stack)
{
	cs_etm_frames__unwind(stack, stack->depth - 1);
}

/* The innermost frame, or NULL. */
static inline struct cs_etm_frame *cs_etm_frames__top(const struct cs_etm_frames *stack)
{
	return stack->depth ? &stack->frames[stack->depth - 1] : NULL;
}

/* Whether a call chain may have the frame at @index. */
static inline bool cs_etm_frames__is_sure(const struct cs_etm_frames *stack, u32 index)
{
	return index >= stack->doubted ||
	       (stack->frames[stack->doubted - 1].kernel && !stack->frames[index].kernel);
}

/**
 * struct cs_etm_calls - the calls that one thread is in. All zeros is none.
 * @stack: its call stack
 * @goroutine: what that was when Go's scheduler last took over
 * @left_user: the user address that the kernel will return to, if no frame has that, or zero
 * @contexts: the stacks that have been put aside
 * @nr_contexts: how many those are
 * @max_contexts: the room in @contexts
 * @left_in: the set of functions that were under way on a stack that longjmp() may have put aside
 * @knows_contexts: it has put none aside but those, ever since its program started
 */
struct cs_etm_calls {
	struct cs_etm_frames stack;
	struct cs_etm_frames goroutine;
	u64 left_user;
	struct cs_etm_parked *contexts;
	size_t nr_contexts;
	size_t max_contexts;
	struct hashmap *left_in;
	bool knows_contexts;
};

/* Whether @left_user is the caller of kernel code that has @depth frames under it. */
static inline bool cs_etm_calls__user_waits(const struct cs_etm_calls *calls, u32 depth)
{
	return calls->left_user && !(depth && calls->stack.frames[depth - 1].kernel);
}

/**
 * struct cs_etm_caller - a thread's calls, with the means to look at its code
 * @calls: the thread's
 * @place: where it is running
 * @memory: has its code
 * @functions: finds the functions in that
 * @owners: by process, the calls of its first thread, until another switches stacks
 */
struct cs_etm_caller {
	struct cs_etm_calls *calls;
	const struct cs_etm_place *place;
	struct cs_etm_memory *memory;
	struct cs_etm_functions *functions;
	struct hashmap *owners;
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

/* The thread is found at @target, which may be the start of a program. */
int cs_etm_caller__start(const struct cs_etm_caller *caller, u64 target);

/* A call at @ip, which is to return to @next. */
int cs_etm_caller__call(const struct cs_etm_caller *caller, u64 ip, u64 next, u64 target);

/*
 * Whether the return at @ip stays on its stack, if it goes to the innermost call. The
 * host's kernel switches stacks along with the thread, but no ID tells a guest's apart.
 */
static inline bool cs_etm_caller__is_plain_return(const struct cs_etm_caller *caller, u64 ip)
{
	return (cs_etm_place__in_kernel(caller->place, ip) && !caller->place->task->runner.guest) ||
	       cs_etm_functions__sp_use(caller->functions, caller->memory, caller->place, ip) !=
	       CS_ETM_SP_SWAPPED;
}

/* A return at @ip that is not plain, or whose @target is not that of the innermost call. */
int cs_etm_caller__stray_return(const struct cs_etm_caller *caller, u64 ip, u64 target);

/* Whether such a branch as the next is sure to leave the stack alone, whatever is on it. */
bool cs_etm_caller__is_plain_jump(const struct cs_etm_caller *caller, u64 ip, u64 target);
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

	if ((top ? top->resume != target || top->type != CS_ETM_FRAME_CALL : stack->on_top) ||
	    !cs_etm_caller__is_plain_return(caller, ip))
		return cs_etm_caller__stray_return(caller, ip, target);
	if (top)
		cs_etm_frames__pop(stack);
	return 0;
}

#endif /* __PERF_CS_ETM_CALLS_H */
