// SPDX-License-Identifier: GPL-2.0
/* Each thread's real call stack, and all that can change it besides a call and a return. */
#include <inttypes.h>
#include <string.h>
#include <linux/kernel.h>

#include "sim.h"

/* The log of a deep recursion must not grow with the square of its depth. */
#define MAX_LOGGED_CALLERS 100

void sim_thread__push(struct sim_thread *thread, struct sim_frame frame)
{
	*sim_append(thread->stack.frames, thread->stack.depth) = frame;
	thread->stack_logged = false;
}

static void cut_stack(struct sim_thread *thread, size_t depth)
{
	thread->stack.depth = depth;
	thread->unseen_depth = min(thread->unseen_depth, depth);
	thread->stack_logged = false;
}

static struct sim_frame pop(struct sim_thread *thread)
{
	cut_stack(thread, thread->stack.depth - 1);
	return thread->stack.frames[thread->stack.depth];
}

static struct sim_frame *top_if(const struct sim_stack *stack, enum sim_frame_kind kind)
{
	struct sim_frame *top = stack->depth ? &stack->frames[stack->depth - 1] : NULL;

	return top && top->kind == kind ? top : NULL;
}

struct sim_place sim_thread__return(struct sim *sim, struct sim_thread *thread)
{
	struct sim_frame *signal = top_if(&thread->stack, SIM_FRAME_SIGNAL);

	if (signal) {
		signal->kind = SIM_FRAME_SIGRETURN;
		return sim__find_place(sim, thread, "__kernel_rt_sigreturn");
	}
	if (!top_if(&thread->stack, SIM_FRAME_CALL))
		sim_fail("thread %d returns, but made no call", thread->tid);
	return pop(thread).resume;
}

const char *sim_thread__exception_return(struct sim_thread *thread)
{
	size_t unseen_depth = thread->unseen_depth;
	struct sim_frame frame;
	bool either;

	do {
		if (!thread->stack.depth)
			sim_fail("thread %d returns from an exception, but took none", thread->tid);
		frame = pop(thread);
	} while (frame.kind == SIM_FRAME_CALL);
	/* A sigreturn ends a system call, and also whatever the signal came by. */
	either = thread->stack.depth < unseen_depth || thread->detour.sigreturn;
	thread->pc = thread->fixup.prog ? thread->fixup : frame.resume;
	thread->fixup.prog = NULL;
	sim_thread__take_detour(thread);
	if (either)
		return "eret";
	return frame.kind == SIM_FRAME_SYSCALL ? "sysret" : "iret";
}

void sim_thread__system_call(struct sim_thread *thread)
{
	thread->detour.sigreturn = top_if(&thread->stack, SIM_FRAME_SIGRETURN);
}

void sim_thread__take_detour(struct sim_thread *thread)
{
	struct sim_detour detour = thread->detour;

	if (!sim_thread__in_user(thread))
		return;
	if (detour.entry.prog) {
		thread->pc = detour.entry;
		thread->nr_parked = 0;
		cut_stack(thread, 0);
	}
	if (detour.sigreturn)
		thread->pc = pop(thread).resume;
	if (detour.restart) {
		if (!thread->pc.index || sim_place__insn(&thread->pc)[-1].kind != SIM_SVC)
			sim_fail("thread %d is not returning from a system call", thread->tid);
		thread->pc.index--;
	}
	thread->pc.index += detour.skip;
	if (detour.handler.prog) {
		sim_thread__push(thread, (struct sim_frame){ thread->pc, SIM_FRAME_SIGNAL });
		thread->pc = detour.handler;
	}
	thread->detour = (struct sim_detour){ .skip = false };
}

static bool in_one_function(const struct sim_place *a, const struct sim_place *b)
{
	return a->prog == b->prog && a->base == b->base &&
	       sim_program__function(a->prog, a->index) == sim_program__function(b->prog, b->index);
}

static void unwind(struct sim_thread *thread, const struct sim_place *target)
{
	for (size_t i = thread->stack.depth; i--;) {
		if (in_one_function(&thread->stack.frames[i].resume, target)) {
			thread->may_hop |= i < thread->unseen_depth || thread->ran_unseen;
			cut_stack(thread, i);
			return;
		}
	}
}

/* Take the stack that was left at @target off the list, or else make an empty one. */
static struct sim_stack unpark(struct sim_thread *thread, const struct sim_place *target)
{
	for (size_t i = 0; i < thread->nr_parked; i++) {
		struct sim_stack stack = thread->parked[i];

		if (sim_place__addr(&stack.frames[--stack.depth].resume) != sim_place__addr(target))
			continue;
		memmove(&thread->parked[i], &thread->parked[i + 1],
			(--thread->nr_parked - i) * sizeof(stack));
		return stack;
	}
	return (struct sim_stack){ .depth = 0 };
}

void sim_thread__leap(struct sim_thread *thread, const struct sim_place *target, enum sim_leap how)
{
	struct sim_stack old = thread->stack;

	if (how == SIM_LEAP_UNWIND) {
		unwind(thread, target);
		thread->ran_unseen |= thread->may_hop;
		return;
	}
	thread->may_hop |= how == SIM_LEAP_SET;
	if (!top_if(&old, SIM_FRAME_CALL))
		sim_fail("thread %d changes stacks, but made no call", thread->tid);
	thread->stack = unpark(thread, target);
	if (how == SIM_LEAP_SWAP)
		*sim_append(thread->parked, thread->nr_parked) = old;
	/* Several stacks may have been left at one address, and trace does not say which runs. */
	thread->ran_unseen = true;
}

void sim__doubt_stacks(struct sim *sim)
{
	for (size_t i = 0; i < sim->nr_threads; i++)
		sim->threads[i]->ran_unseen = true;
}

void sim_thread__log_stack(struct sim_thread *thread, FILE *log)
{
	const struct sim_stack *stack = &thread->stack;
	size_t count = min_t(size_t, stack->depth, MAX_LOGGED_CALLERS);

	if (thread->ran_unseen)
		thread->unseen_depth = stack->depth;
	else if (thread->stack_logged)
		return;
	thread->ran_unseen = false;
	thread->stack_logged = true;

	fprintf(log, "%d %" PRIu64 " %zu", thread->tid, thread->nr_logged,
		min(count, stack->depth - thread->unseen_depth));
	for (size_t i = 1; i <= count; i++)
		fprintf(log, " %" PRIx64, sim_place__addr(&stack->frames[stack->depth - i].resume));
	fputc('\n', log);
}
