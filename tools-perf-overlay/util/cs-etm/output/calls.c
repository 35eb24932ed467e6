// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <string.h>
#include <linux/kernel.h>
#include <linux/zalloc.h>

#include "../base/a64.h"
#include "calls.h"
#include "util/int-hash.h"
#include "util/thread.h"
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
		stack->index = int_hash__new();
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

#define A64_MOV_X8_RT_SIGRETURN	0xd2801168
#define A64_MOV_X30		0xaa0003fe
#define A64_RM_MASK		0x001f0000
#define A64_RET			0xd65f03c0
#define A64_SVC_0		0xd4000001
/* The kernel wants a signature before an abort handler of rseq. All libraries use this one. */
#define A64_RSEQ_SIG		0xd428bc00

#define MAX_END_INSNS		3
#define MAX_ARGUMENT_INSNS	8
#define MAX_CONTEXTS		64
/* No call chain is longer. */
#define MAX_CONTEXT_DEPTH	1024U

/* @nr contexts will go on at @resume. @callers are the innermost frames that they all have. */
struct cs_etm_parked {
	u64 resume;
	u64 nr;
	struct cs_etm_frames callers;
};

void cs_etm_calls__clear(struct cs_etm_calls *calls)
{
	cs_etm_frames__forget(&calls->stack);
	cs_etm_frames__forget(&calls->goroutine);
	calls->left_user = 0;
	calls->knows_contexts = false;
}

static void calls__drop_contexts(struct cs_etm_calls *calls)
{
	while (calls->nr_contexts)
		cs_etm_frames__exit(&calls->contexts[--calls->nr_contexts].callers);
	hashmap__free(calls->left_in);
	calls->left_in = NULL;
}

void cs_etm_calls__clear_user(struct cs_etm_calls *calls)
{
	struct cs_etm_frames *stack = &calls->stack;
	u32 depth = stack->depth, user = depth;

	while (user && stack->frames[user - 1].kernel)
		user--;
	cs_etm_calls__clear(calls);
	calls__drop_contexts(calls);
	/* A stack can be copied onto itself, and needs no memory for that. */
	cs_etm_frames__copy(stack, stack, user, depth);
}

void cs_etm_calls__exit(struct cs_etm_calls *calls)
{
	calls__drop_contexts(calls);
	cs_etm_frames__exit(&calls->stack);
	cs_etm_frames__exit(&calls->goroutine);
	zfree(&calls->contexts);
}

static struct cs_etm_function caller__function(const struct cs_etm_caller *caller, u64 addr)
{
	/* The stack can have frames of user code under those of the kernel. */
	struct cs_etm_place place = { .task = caller->place->task, .el = CS_ETM_EL_UNKNOWN };

	return cs_etm_functions__find(caller->functions, caller->memory, &place, addr);
}

/* The start of the frame's function or, if that is not known, its exact address. */
static u64 frame__key(const struct cs_etm_frame *frame, void *caller)
{
	/* A call that never returns can be the last instruction of its function. */
	u64 within = frame->resume - (frame->type == CS_ETM_FRAME_CALL ? 2 : 0);

	return caller__function(caller, within).start ?: frame->resume;
}

static enum cs_etm_sp_use caller__sp_use(const struct cs_etm_caller *caller, u64 ip)
{
	return cs_etm_functions__sp_use(caller->functions, caller->memory, caller->place, ip);
}

/* The depth of the innermost frame in the function of @target, zero if none, or -ENOMEM. */
static int caller__find_frame(const struct cs_etm_caller *caller, u64 target)
{
	u64 start = caller__function(caller, target).start;

	/* That would enter the function anew. */
	if (start == target)
		return 0;
	return cs_etm_frames__find(&caller->calls->stack, start ?: target, frame__key,
				   (void *)caller);
}

/* Go back to that frame. Returns 1, 0 if there is none, or -ENOMEM. */
static int caller__unwind(const struct cs_etm_caller *caller, u64 target)
{
	int depth = caller__find_frame(caller, target);

	if (depth <= 0)
		return depth;
	cs_etm_frames__unwind(&caller->calls->stack, depth - 1);
	return 1;
}

int cs_etm_caller__start(const struct cs_etm_caller *caller, u64 target)
{
	if (caller__function(caller, target).role != CS_ETM_ROLE_ENTRY ||
	    caller->calls->stack.depth)
		return 0;

	calls__drop_contexts(caller->calls);
	caller->calls->knows_contexts = true;
	return hashmap_insert(caller->owners, thread__pid(caller->place->task->thread),
			      (long)caller->calls, HASHMAP_SET, NULL, NULL);
}

/* The thread switches stacks. Returns whether it has every context that its process has. */
static bool caller__claim_contexts(const struct cs_etm_caller *caller)
{
	long pid = thread__pid(caller->place->task->thread);

	if (int_hash__find(caller->owners, pid) == caller->calls)
		return caller->calls->knows_contexts;
	hashmap_delete(caller->owners, pid, NULL, NULL);
	return false;
}

/* The stack is put aside, and there is no telling where it will go on. */
static void caller__abandon(const struct cs_etm_caller *caller)
{
	caller__claim_contexts(caller);
	cs_etm_calls__clear(caller->calls);
}

/* Go's scheduler takes over. */
static void caller__schedule(const struct cs_etm_caller *caller)
{
	struct cs_etm_calls *calls = caller->calls;
	struct cs_etm_frames goroutine = calls->stack;

	calls->stack = calls->goroutine;
	calls->goroutine = (struct cs_etm_frames){ .depth = 0 };
	caller__abandon(caller);
	calls->goroutine = goroutine;
}

/* The role of what the code calls just before @ip. The trace of that call may be in a digest. */
static enum cs_etm_role caller__role_called_before(const struct cs_etm_caller *caller, u64 ip)
{
	const struct a64_form *form = NULL;
	u32 opcode = 0;

	for (int i = 0; i < MAX_ARGUMENT_INSNS && !form; i++) {
		ip -= A64_INSN_SIZE;
		if (cs_etm_memory__opcode(caller->memory, caller->place, ip, &opcode))
			form = a64_form__find(opcode);
	}
	if (!form || form->branch != A64_BRANCH_CALL || form->traits & A64_IS_INDIRECT)
		return CS_ETM_ROLE_NONE;
	return caller__function(caller, ip + a64_form__offset(form, opcode) * A64_INSN_SIZE).role;
}

/* The call at @ip runs a goroutine. One that is locked to the thread is the one that left. */
static int caller__execute(const struct cs_etm_caller *caller, u64 ip)
{
	struct cs_etm_frames *goroutine = &caller->calls->goroutine;
	int err = 0;

	if (goroutine->depth && caller__role_called_before(caller, ip) == CS_ETM_ROLE_AWAITS_LOCKED)
		err = cs_etm_frames__copy(&caller->calls->stack, goroutine, 0, goroutine->depth);
	cs_etm_frames__forget(goroutine);
	return err;
}

int cs_etm_caller__call(const struct cs_etm_caller *caller, u64 ip, u64 next, u64 target)
{
	bool kernel = cs_etm_place__in_kernel(caller->place, ip);
	enum cs_etm_role role;
	int err;

	/* A call of the next instruction is only a way to read the program counter. */
	if (target == next)
		return 0;

	role = kernel ? CS_ETM_ROLE_NONE : caller__function(caller, target).role;
	if (role == CS_ETM_ROLE_SCHEDULES) {
		caller__schedule(caller);
		return 0;
	}
	err = role == CS_ETM_ROLE_GOES_BACK ? caller__execute(caller, ip) : 0;
	return err ?: cs_etm_frames__push(&caller->calls->stack, next, CS_ETM_FRAME_CALL, kernel);
}

static struct cs_etm_parked *calls__context(const struct cs_etm_calls *calls, u64 resume)
{
	for (size_t i = 0; i < calls->nr_contexts; i++) {
		if (calls->contexts[i].resume == resume)
			return &calls->contexts[i];
	}
	return NULL;
}

/* Keep only the innermost callers of @context that the first @depth frames of @stack have too. */
static int context__merge(struct cs_etm_parked *context, const struct cs_etm_frames *stack,
			  u32 depth)
{
	const struct cs_etm_frames *callers = &context->callers;
	u32 common = min(depth, context->nr ? callers->depth : MAX_CONTEXT_DEPTH);

	for (u32 i = 1; context->nr && i <= common; i++) {
		if (callers->frames[callers->depth - i].resume != stack->frames[depth - i].resume)
			common = i - 1;
	}
	context->nr++;
	return cs_etm_frames__copy(&context->callers, stack, depth - common, depth);
}

/* Put @stack aside, as a context that will go on where its innermost call returns to. */
static int calls__save(struct cs_etm_calls *calls, const struct cs_etm_frames *stack)
{
	const struct cs_etm_frame *top = cs_etm_frames__top(stack);
	struct cs_etm_parked *context = top ? calls__context(calls, top->resume) : NULL;

	if (top && !context && calls->nr_contexts < MAX_CONTEXTS) {
		if (realloc_array_as_needed(calls->contexts, calls->max_contexts,
					    calls->nr_contexts, NULL))
			return -ENOMEM;
		context = &calls->contexts[calls->nr_contexts++];
		*context = (struct cs_etm_parked){ .resume = top->resume };
	}
	calls->knows_contexts &= !!context;
	return context ? context__merge(context, stack, stack->depth - 1) : 0;
}

/* The stack is empty, and becomes that of a context that waits at @target, if there is one. */
static int caller__take_up(const struct cs_etm_caller *caller, u64 target)
{
	struct cs_etm_parked *context = calls__context(caller->calls, target);
	/* One that was not seen may wait at the same address, under other callers. */
	bool known = caller__claim_contexts(caller);

	if (!context || !context->nr)
		return 0;
	context->nr--;
	return cs_etm_frames__copy(&caller->calls->stack, &context->callers, 0,
				   known ? context->callers.depth : 0);
}

/* The present context is put aside, and another goes on at @target. */
static int caller__switch(const struct cs_etm_caller *caller, u64 target)
{
	struct cs_etm_calls *calls = caller->calls;
	struct cs_etm_frames old = calls->stack;
	int err;

	calls->stack = (struct cs_etm_frames){ .depth = 0 };
	err = caller__take_up(caller, target) ?: calls__save(calls, &old);
	cs_etm_frames__exit(&old);
	return err;
}

/* Any function on the stack may have called setjmp(), so that a later longjmp() can come back. */
static int caller__note_functions(const struct cs_etm_caller *caller, u64 running)
{
	struct cs_etm_calls *calls = caller->calls;
	const struct cs_etm_frames *stack = &calls->stack;

	calls->left_in = calls->left_in ?: int_hash__new();
	if (!calls->left_in)
		return -ENOMEM;

	for (u32 i = 0; i <= stack->depth; i++) {
		u64 key = i ? frame__key(&stack->frames[i - 1], (void *)caller) : running;

		if (hashmap_insert(calls->left_in, index_key(key), 0, HASHMAP_SET, NULL, NULL))
			return -ENOMEM;
	}
	return 0;
}

static u8 caller__branch_at(const struct cs_etm_caller *caller, u64 addr)
{
	const struct a64_form *form = NULL;
	u32 opcode;

	if (cs_etm_memory__opcode(caller->memory, caller->place, addr, &opcode))
		form = a64_form__find(opcode);
	return form ? form->branch : A64_BRANCH_NONE;
}

/* In glibc, every context that swapcontext() saves goes on within it, just before a return. */
static bool caller__is_end_of_switch(const struct cs_etm_caller *caller, u64 target)
{
	u8 branch = A64_BRANCH_NONE;

	if (caller__function(caller, target).start == target ||
	    caller__branch_at(caller, target - A64_INSN_SIZE) == A64_BRANCH_CALL)
		return false;
	for (int i = 0; i < MAX_END_INSNS && !branch; i++)
		branch = caller__branch_at(caller, target + i * A64_INSN_SIZE);
	return branch == A64_BRANCH_RETURN;
}

/*
 * Some versions of swapcontext() call setcontext(), and keep their return address in a
 * register meanwhile. It is their caller that waits.
 */
static void caller__pop_switch(const struct cs_etm_caller *caller)
{
	const struct cs_etm_frame *top = cs_etm_frames__top(&caller->calls->stack);
	u32 opcode;

	if (top && cs_etm_memory__opcode(caller->memory, caller->place, top->resume, &opcode) &&
	    (opcode & ~A64_RM_MASK) == A64_MOV_X30)
		cs_etm_frames__pop(&caller->calls->stack);
}

/* The stack has been switched, and the next return will show to which. */
static int caller__await_return(const struct cs_etm_caller *caller)
{
	struct cs_etm_frames *stack = &caller->calls->stack;
	struct cs_etm_frame *top = cs_etm_frames__top(stack);

	if (!top) {
		caller__abandon(caller);
		return cs_etm_frames__push(stack, 0, CS_ETM_FRAME_SWITCH, /*kernel=*/false);
	}
	top->type = CS_ETM_FRAME_SWITCH;
	stack->doubted = stack->depth;
	return 0;
}

/* Whether a longjmp() to the function of the frame at @depth may be for another coroutine. */
static bool caller__may_hop(const struct cs_etm_caller *caller, u64 ip, u32 depth)
{
	const struct cs_etm_calls *calls = caller->calls;
	const struct cs_etm_frame *frame = &calls->stack.frames[depth - 1];
	u64 callee = depth < calls->stack.depth ? frame[1].resume - 2 : ip;

	if (calls->left_in && hashmap_find(calls->left_in, index_key(frame->key), NULL))
		return true;
	/* Others may have been put aside unseen. To stay on its stack, a goto would have done. */
	return !calls->knows_contexts &&
	       caller__function(caller, callee).role == CS_ETM_ROLE_LONGJMP;
}

/*
 * Whether a leap at @ip that loads SP is a switch, though its @target is in the function of the
 * frame at @depth. longjmp() goes to a call that has returned, and mostly stays on one stack.
 */
static bool caller__leaves_stack(const struct cs_etm_caller *caller, u64 ip, u32 depth, u64 target)
{
	const struct cs_etm_frames *stack = &caller->calls->stack;
	const struct cs_etm_frame *top = cs_etm_frames__top(stack);

	if (caller__function(caller, top->resume - 2).role == CS_ETM_ROLE_GOES_BACK)
		return false;
	for (const struct cs_etm_frame *frame = top; frame >= stack->frames + depth; frame--) {
		if (frame->type == CS_ETM_FRAME_CALL &&
		    caller__sp_use(caller, frame->resume - A64_INSN_SIZE))
			return true;
	}
	return top->resume == target || caller__may_hop(caller, ip, depth);
}

/* User code at @ip goes to @target by a jump or, if it @returns, by a return. */
static int caller__leap(const struct cs_etm_caller *caller, u64 ip, u64 target, bool returns)
{
	const struct cs_etm_parked *context = calls__context(caller->calls, target);
	struct cs_etm_function from = caller__function(caller, ip);
	u64 start = caller__function(caller, target).start;
	struct cs_etm_frames *stack = &caller->calls->stack;
	enum cs_etm_sp_use sp = caller__sp_use(caller, ip);
	bool on_top = stack->on_top;
	int depth, err;

	/* Whatever else this leap does, the stack may no longer end where it began. */
	stack->on_top = false;
	if (!sp && !stack->depth)
		return on_top && returns ? caller__take_up(caller, target) : 0;
	if (sp == CS_ETM_SP_LOADED)
		caller__pop_switch(caller);
	if (sp && caller__is_end_of_switch(caller, target))
		return caller__await_return(caller);

	/* A switch that was inlined leaves its context at no call. */
	if (sp == CS_ETM_SP_SWAPPED && start && start == from.start)
		caller->calls->knows_contexts = false;
	if (sp == CS_ETM_SP_SWAPPED || (context && context->nr)) {
		err = caller__switch(caller, target);
		stack->on_top = start == target;
		return err;
	}

	/* The function that ran the cleanup is over, even if its caller is the same function. */
	if (from.role == CS_ETM_ROLE_RESUMES_THROW && stack->depth)
		cs_etm_frames__pop(stack);

	depth = caller__find_frame(caller, target);
	if (depth < 0)
		return depth;
	if (depth ? sp && caller__leaves_stack(caller, ip, depth, target) :
		    sp || (returns && start)) {
		err = start == target ? 0 : caller__note_functions(caller, from.start);
		return err ?: caller__switch(caller, target);
	}

	/* If the function has no frame, its call came before all those that are known. */
	if (depth || (start && start != target))
		cs_etm_frames__unwind(stack, depth - !!depth);
	return 0;
}

bool cs_etm_caller__is_plain_jump(const struct cs_etm_caller *caller, u64 ip, u64 target)
{
	struct cs_etm_function from;
	enum cs_etm_sp_use sp;
	u64 to;

	if (cs_etm_place__in_kernel(caller->place, ip))
		return true;
	from = cs_etm_functions__find(caller->functions, caller->memory, caller->place, ip);
	to = cs_etm_functions__find(caller->functions, caller->memory, caller->place, target).start;
	sp = caller__sp_use(caller, ip);

	/* Within one function, it is a jump table or a computed goto. Else it is a tail call. */
	if (to && to == from.start)
		return sp != CS_ETM_SP_SWAPPED;
	return to == target && !sp && from.role != CS_ETM_ROLE_RESUMES_THROW;
}

int cs_etm_caller__jump(const struct cs_etm_caller *caller, u64 ip, u64 target)
{
	if (cs_etm_caller__is_plain_jump(caller, ip, target))
		return 0;
	return caller__leap(caller, ip, target, /*returns=*/false);
}

int cs_etm_caller__stray_return(const struct cs_etm_caller *caller, u64 ip, u64 target)
{
	struct cs_etm_frames *stack = &caller->calls->stack;
	struct cs_etm_frame *top = cs_etm_frames__top(stack);
	u64 start = caller__function(caller, target).start, from;
	int ret;

	if (!top || !cs_etm_caller__is_plain_return(caller, ip))
		return caller__leap(caller, ip, target, /*returns=*/true);
	if (top->type == CS_ETM_FRAME_SWITCH)
		return caller__switch(caller, target);

	/* A signal handler returns to a trampoline, which is in no function or starts one. */
	if (top->type == CS_ETM_FRAME_SIGNAL && (!start || start == target)) {
		top->type = CS_ETM_FRAME_SIGRETURN;
		return 0;
	}

	if (!cs_etm_place__in_kernel(caller->place, ip))
		return caller__leap(caller, ip, target, /*returns=*/true);

	/*
	 * The return address was replaced. ftrace and kretprobes go on to the true one
	 * from there, but a new thread has a new stack.
	 */
	if (start == target && top->type == CS_ETM_FRAME_CALL) {
		if (caller__sp_use(caller, ip))
			cs_etm_frames__pop(stack);
		return 0;
	}

	/* The kernel turns trace on deep in the scheduler, and returns from calls never seen. */
	ret = caller__unwind(caller, target);
	if (ret)
		return min(ret, 0);

	/* Against Spectre, its entry code calls a label of its own, and then leaves by a return. */
	from = caller__function(caller, ip).start;
	if (from && top->type == CS_ETM_FRAME_CALL && frame__key(top, (void *)caller) == from)
		cs_etm_frames__pop(stack);
	return 0;
}

/* The depth of the innermost frame that is not a call in the kernel. */
static u32 frames__exception_depth(const struct cs_etm_frames *stack)
{
	u32 depth = stack->depth;

	while (depth && stack->frames[depth - 1].kernel &&
	       stack->frames[depth - 1].type == CS_ETM_FRAME_CALL)
		depth--;
	return depth;
}

/* Pop the calls of the innermost exception's handler, and then the exception. */
void cs_etm_calls__leave_kernel(struct cs_etm_calls *calls)
{
	const struct cs_etm_frame *top;

	cs_etm_frames__unwind(&calls->stack, frames__exception_depth(&calls->stack));
	top = cs_etm_frames__top(&calls->stack);
	if (!top || top->type != CS_ETM_FRAME_EXCEPTION)
		return;
	if (!top->kernel)
		calls->left_user = top->resume;
	cs_etm_frames__pop(&calls->stack);
}

int cs_etm_calls__enter_kernel(struct cs_etm_calls *calls)
{
	u64 left = calls->left_user;

	calls->left_user = 0;
	return left ? cs_etm_frames__push(&calls->stack, left, CS_ETM_FRAME_EXCEPTION, false) : 0;
}

static void calls__return_to_user(struct cs_etm_calls *calls)
{
	const struct cs_etm_frame *top;

	while ((top = cs_etm_frames__top(&calls->stack)) &&
	       (top->kernel || top->type == CS_ETM_FRAME_EXCEPTION))
		cs_etm_calls__leave_kernel(calls);
}

int cs_etm_calls__inherit(struct cs_etm_calls *calls, const struct cs_etm_calls *parent)
{
	int err = cs_etm_frames__copy(&calls->stack, &parent->stack, 0, parent->stack.depth);

	calls->left_user = parent->left_user;
	calls__return_to_user(calls);
	return err;
}

/* Whether the system call before @addr is rt_sigreturn, as the trampoline in the vDSO makes it. */
static bool caller__made_sigreturn(const struct cs_etm_caller *caller, u64 addr)
{
	u32 mov, svc;

	return cs_etm_memory__opcode(caller->memory, caller->place, addr - 8, &mov) &&
	       cs_etm_memory__opcode(caller->memory, caller->place, addr - 4, &svc) &&
	       mov == A64_MOV_X8_RT_SIGRETURN && svc == A64_SVC_0;
}

/* With a probe on a return instruction, the kernel does the return itself. */
static bool caller__return_was_emulated(const struct cs_etm_caller *caller, u64 left, u64 target)
{
	const struct cs_etm_frame *top = cs_etm_frames__top(&caller->calls->stack);
	u32 opcode;

	return left && top && top->type == CS_ETM_FRAME_CALL && top->resume == target &&
	       cs_etm_memory__opcode(caller->memory, caller->place, left, &opcode) &&
	       opcode == A64_RET;
}

/* The kernel has sent the thread to @target in user code. It had left that at @left. */
static int caller__enter_user(const struct cs_etm_caller *caller, u64 left, u64 target)
{
	struct cs_etm_frames *stack = &caller->calls->stack;
	const struct cs_etm_frame *top = cs_etm_frames__top(stack);
	struct cs_etm_function function;
	bool to_start;
	u32 before;
	int ret;

	if (left == target)
		return 0;
	if (caller__return_was_emulated(caller, left, target)) {
		cs_etm_frames__pop(stack);
		return 0;
	}
	if (top && top->type == CS_ETM_FRAME_SIGRETURN) {
		left = top->resume;
		cs_etm_frames__pop(stack);
	} else if (left && caller__made_sigreturn(caller, left)) {
		left = 0;
	}

	function = caller__function(caller, target);
	to_start = function.start == target;
	if (left == target || (cs_etm_resumes_at(left, target) && (!to_start || target < left)))
		return 0;

	/* Without time in the trace, the record of an exec is delivered before the call is seen. */
	if (function.role == CS_ETM_ROLE_ENTRY) {
		cs_etm_calls__clear(caller->calls);
		return cs_etm_caller__start(caller, target);
	}
	/* The abort handler of a restartable sequence is jumped to, and nothing waits for it. */
	if (to_start && cs_etm_memory__opcode(caller->memory, caller->place, target - 4, &before) &&
	    before == A64_RSEQ_SIG)
		return 0;
	if (left && to_start)
		return cs_etm_frames__push(stack, left, CS_ETM_FRAME_SIGNAL, /*kernel=*/false);

	/* A signal handler or a debugger has changed the address, or a probe has put it back. */
	if (left && function.start && function.start == caller__function(caller, left).start)
		return 0;
	ret = caller__unwind(caller, target);
	if (!ret)
		cs_etm_frames__forget(stack);
	return min(ret, 0);
}

static int caller__return_to_user(const struct cs_etm_caller *caller, u64 target)
{
	struct cs_etm_calls *calls = caller->calls;
	u64 left;

	calls__return_to_user(calls);
	left = calls->left_user;
	calls->left_user = 0;
	return caller__enter_user(caller, left, target);
}

int cs_etm_caller__exception_return(const struct cs_etm_caller *caller, u64 target)
{
	struct cs_etm_frames *stack = &caller->calls->stack;
	const struct cs_etm_frame *top;
	bool diverted;
	u32 depth;

	if (!cs_etm_place__in_kernel(caller->place, target))
		return caller__return_to_user(caller, target);

	/* If the exception was not seen, nothing tells which calls were its handler's. */
	depth = frames__exception_depth(stack);
	diverted = depth && stack->frames[depth - 1].resume != target;
	cs_etm_frames__unwind(stack, depth - (depth && stack->frames[depth - 1].kernel));

	/* A kretprobe's trampoline traps, and the handler finishes the return. */
	top = cs_etm_frames__top(stack);
	if (diverted && top && top->type == CS_ETM_FRAME_CALL && top->resume == target)
		cs_etm_frames__pop(stack);
	return 0;
}

int cs_etm_caller__resume(const struct cs_etm_caller *caller, u64 target, bool filtered)
{
	struct cs_etm_calls *calls = caller->calls;
	const struct cs_etm_frame *top = cs_etm_frames__top(&calls->stack);
	bool in_kernel = cs_etm_place__in_kernel(caller->place, target);
	u64 left = calls->left_user;
	int ret;

	if (!in_kernel && (left || (top && (top->kernel || top->type == CS_ETM_FRAME_EXCEPTION))))
		return caller__return_to_user(caller, target);

	/* With KPTI, the first instructions of the handler are at an address that has no map. */
	if (left)
		return cs_etm_calls__enter_kernel(calls);

	if (top && top->resume == target) {
		cs_etm_frames__pop(&calls->stack);
		return 0;
	}
	/* The scheduler turns trace on from other calls than those that turned it off. */
	if (top && top->kernel && in_kernel && !filtered)
		calls->stack.doubted = calls->stack.depth;
	if (in_kernel)
		return 0;

	ret = caller__unwind(caller, target);
	if (!ret && !filtered)
		cs_etm_frames__forget(&calls->stack);
	return min(ret, 0);
}
