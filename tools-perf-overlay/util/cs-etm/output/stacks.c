// SPDX-License-Identifier: GPL-2.0
#include <errno.h>

#include "player.h"
#include "stacks.h"
#include "util/branch.h"
#include "util/callchain.h"
#include "util/event.h"
#include "util/int-hash.h"
#include "util/sample-calls.h"
#include "util/sample.h"
#include "util/thread-stack.h"

/**
 * struct cs_etm_thread_stacks - what goes with a thread from CPU to CPU
 * @calls: its call stack
 * @unit: the one that it last ran on, or NULL
 * @awaited: the one that it was put on, until it shows in that one's trace
 * @next: where it was about to go when its trace last stopped, or zero
 * @epoch: the epoch at that time
 * @record: the AUX record of @unit that it stopped in
 * @by_exception: it stopped as it took an exception
 * @in_kernel: it stopped in the kernel
 * @sampled: another event has taken a sample of it since
 * @trace_nr: tells perf's own stack, which scripts may keep, that calls were lost
 */
struct cs_etm_thread_stacks {
	struct cs_etm_calls calls;
	struct cs_etm_unit_stacks *unit;
	const struct cs_etm_unit_stacks *awaited;
	u64 next;
	u64 epoch;
	u64 record;
	bool by_exception;
	bool in_kernel;
	bool sampled;
	u64 trace_nr;
};

int cs_etm_stacks__init(struct cs_etm_stacks *stacks, bool follow_calls, u32 nr_branches,
			enum cs_etm_duty duty, const bool *per_thread)
{
	*stacks = (struct cs_etm_stacks){
		.threads = int_hash__new(),
		.owners = int_hash__new(),
		.functions = follow_calls ? cs_etm_functions__new() : NULL,
		.nr_branches = nr_branches,
		.duty = duty,
		.per_thread = per_thread,
	};
	return stacks->threads && stacks->owners && (stacks->functions || !follow_calls) ?
	       0 : -ENOMEM;
}

static void thread_stacks__delete(void *value)
{
	struct cs_etm_thread_stacks *thread = value;

	cs_etm_calls__exit(&thread->calls);
	free(thread);
}

void cs_etm_stacks__exit(struct cs_etm_stacks *stacks)
{
	int_hash__delete(&stacks->threads, thread_stacks__delete);
	hashmap__free(stacks->owners);
	stacks->owners = NULL;
	zfree(&stacks->functions);
}

int cs_etm_unit_stacks__init(struct cs_etm_unit_stacks *unit, struct cs_etm_stacks *stacks,
			     struct cs_etm_memory *memory)
{
	*unit = (struct cs_etm_unit_stacks){ .shared = stacks, .memory = memory };
	return cs_etm_ring__init(&unit->ring, stacks->nr_branches);
}

void cs_etm_unit_stacks__exit(struct cs_etm_unit_stacks *unit)
{
	cs_etm_ring__exit(&unit->ring);
}

static struct cs_etm_thread_stacks *stacks__find(const struct cs_etm_stacks *stacks,
						 const struct cs_etm_task *task)
{
	return int_hash__find(stacks->threads, (long)task);
}

static struct cs_etm_thread_stacks *stacks__findnew(struct cs_etm_stacks *stacks,
						    const struct cs_etm_task *task)
{
	return int_hash__findnew(stacks->threads, (long)task,
				 sizeof(struct cs_etm_thread_stacks));
}

void cs_etm_stacks__gap(struct cs_etm_stacks *stacks, struct cs_etm_task *task, int cpu,
			enum cs_etm_gap reason)
{
	struct cs_etm_thread_stacks *thread = stacks__find(stacks, task);
	enum cs_etm_drop drop = cs_etm_gap__effects[reason].drop;

	if (!thread || drop == CS_ETM_DROP_NONE)
		return;

	if (drop == CS_ETM_DROP_USER)
		cs_etm_calls__clear_user(&thread->calls);
	else
		cs_etm_calls__clear(&thread->calls);
	if (thread->unit && thread->unit->thread == thread && !thread->unit->running)
		cs_etm_ring__clear(&thread->unit->ring);

	/* The first call gives perf's stack a number, and the second flushes it. */
	thread_stack__set_trace_nr(task->thread, cpu, ++thread->trace_nr);
	thread_stack__set_trace_nr(task->thread, cpu, ++thread->trace_nr);
}

void cs_etm_unit_stacks__gap(struct cs_etm_unit_stacks *unit, enum cs_etm_gap reason)
{
	unit->restarted |= reason == CS_ETM_GAP_RESTART;
	/* After the end of its AUX record, the thread may have gone on elsewhere. */
	if (unit->in_record)
		cs_etm_stacks__gap(unit->shared, unit->place.task, unit->place.cpu, reason);
	if (!cs_etm_gap__effects[reason].hides_cpu)
		return;

	cs_etm_ring__clear(&unit->ring);
	unit->hidden = true;
	unit->hidden_at = ++unit->shared->epoch;
	if (unit->in_record && cs_etm_gap__effects[reason].drop == CS_ETM_DROP_NONE)
		unit->thread->awaited = unit;
	unit->in_record = false;
}

void cs_etm_unit_stacks__begin_record(struct cs_etm_unit_stacks *unit)
{
	unit->hidden = false;
	unit->in_record = false;
	unit->record++;
}

static struct cs_etm_caller unit__caller(struct cs_etm_unit_stacks *unit)
{
	return (struct cs_etm_caller){
		&unit->thread->calls, &unit->place, unit->memory, unit->shared->functions,
		unit->shared->owners
	};
}

/* The thread of @place takes the CPU. */
static int unit__enter(struct cs_etm_unit_stacks *unit, const struct cs_etm_place *place)
{
	struct cs_etm_thread_stacks *thread = unit->thread;

	if (!thread || unit->place.task != place->task)
		thread = stacks__findnew(unit->shared, place->task);
	if (!thread)
		return -ENOMEM;

	/* Threads tend to wait at one address, so coming back to it then proves nothing. */
	if (thread->epoch < unit->hidden_at || unit->hidden || place->task->ran_unseen)
		cs_etm_stacks__gap(unit->shared, place->task, place->cpu, CS_ETM_GAP_UNSEEN);
	place->task->ran_unseen = false;
	if (thread->awaited == unit)
		thread->awaited = NULL;

	cs_etm_ring__clear(&unit->ring);
	unit->thread = thread;
	unit->place = *place;
	unit->running = true;
	unit->in_record = true;
	unit->restarted = false;
	unit->hidden = false;
	return 0;
}

/* Whether the thread can have come to @addr by way of code that should have been traced. */
static bool thread__may_have_run(const struct cs_etm_thread_stacks *thread,
				 const struct cs_etm_stacks *stacks,
				 const struct cs_etm_place *place, u64 addr, bool restarted)
{
	bool resumes = thread->by_exception ? cs_etm_resumes_at(thread->next, addr) :
					      thread->next == addr;

	/* It can stop and start again in one loop, under other callers. */
	if (stacks->duty == CS_ETM_DUTY_STROBED)
		return !resumes || !place->task->in_syscall;
	if (stacks->duty == CS_ETM_DUTY_PAUSED && restarted)
		return true;

	/* With KPTI, trace stops at every exception from user code, until the handler. */
	resumes |= thread->calls.left_user && cs_etm_place__in_kernel(place, addr);
	if (resumes && (stacks->timed || *stacks->per_thread))
		return false;
	return thread->epoch != stacks->epoch;
}

int cs_etm_unit_stacks__begin(struct cs_etm_unit_stacks *unit, const struct cs_etm_place *place,
			      u64 addr)
{
	const struct cs_etm_stacks *stacks = unit->shared;
	struct cs_etm_thread_stacks *thread;
	struct cs_etm_caller caller;
	bool same_record, restarted = unit->restarted;
	int err = unit__enter(unit, place);

	if (err)
		return err;

	thread = unit->thread;
	same_record = thread->unit == unit && thread->record == unit->record;
	thread->unit = unit;
	if (!stacks->functions)
		return 0;

	caller = unit__caller(unit);
	if (unit->memory->guessed || thread__may_have_run(thread, stacks, place, addr, restarted)) {
		cs_etm_stacks__gap(unit->shared, place->task, place->cpu, CS_ETM_GAP_UNSEEN);
		return cs_etm_caller__start(&caller, addr);
	}
	if (thread->next == addr && !thread->calls.left_user)
		return 0;

	/* An address filter stops and starts the trace within one record. */
	return cs_etm_caller__resume(&caller, addr, same_record && !(restarted && place->el)) ?:
	       cs_etm_caller__start(&caller, addr);
}

int cs_etm_unit_stacks__move(struct cs_etm_unit_stacks *unit, const struct cs_etm_place *place)
{
	int err;

	if (unit->place.task == place->task) {
		unit->place.el = place->el;
		return 0;
	}

	cs_etm_unit_stacks__end(unit, 0, /*by_exception=*/false);
	err = unit__enter(unit, place);
	if (err)
		return err;

	unit->thread->unit = unit;
	/* A child starts in the kernel, under the system call of its parent. */
	return place->el ? cs_etm_calls__enter_kernel(&unit->thread->calls) : 0;
}

void cs_etm_unit_stacks__end(struct cs_etm_unit_stacks *unit, u64 next, bool by_exception)
{
	struct cs_etm_thread_stacks *thread = unit->thread;

	thread->next = next;
	thread->epoch = unit->shared->epoch;
	thread->record = unit->record;
	thread->by_exception = by_exception;
	thread->in_kernel = cs_etm_place__in_kernel(&unit->place, next);
	thread->sampled = false;
	if (by_exception && !thread->in_kernel && unit->shared->functions)
		thread->calls.left_user = next;
	unit->running = false;
}

/* A branch that goes to @target, with no change of context. */
static __always_inline int caller__branch(const struct cs_etm_caller *caller, u8 branch, u64 ip,
					  u64 next, u64 target)
{
	switch (branch) {
	case CS_ETM_BRANCH_CALL:
		return cs_etm_caller__call(caller, ip, next, target);
	case CS_ETM_BRANCH_RETURN:
		return cs_etm_caller__return(caller, ip, target);
	case CS_ETM_BRANCH_ERET:
		return cs_etm_caller__exception_return(caller, target);
	default:
		return cs_etm_caller__jump(caller, ip, target);
	}
}

int cs_etm_unit_stacks__ranges(struct cs_etm_unit_stacks *unit, const struct cs_etm_batch *batch,
			       u32 from, u32 to, u32 flags)
{
	const struct cs_etm_balanced *run, *last = batch->balanced + batch->nr_balanced;
	const struct cs_etm_caller caller = unit__caller(unit);
	int err = 0;

	cs_etm_ring__add_ranges(&unit->ring, batch->ranges + from, to - from, flags);
	if (!caller.functions)
		return 0;

	for (run = cs_etm_batch__balanced_from(batch, from); !err && from < to; run++) {
		bool skips = run < last && run->end <= to;
		const struct cs_etm_range *range, *end = batch->ranges + (skips ? run->first : to);

		for (range = batch->ranges + from; !err && range < end; range++) {
			if (cs_etm_range__moves_stack(range))
				err = caller__branch(&caller, range->branch,
						     cs_etm_range__last_ip(range),
						     cs_etm_range__end(range), range[1].start);
		}
		from = skips ? run->end : to;
	}
	return err;
}

/* The target may be in code that is left out, so only what is certain is done. */
static int unit__last_branch(struct cs_etm_unit_stacks *unit, const struct cs_etm_event *event)
{
	const struct cs_etm_caller caller = unit__caller(unit);
	const struct cs_etm_frame *top = cs_etm_frames__top(&caller.calls->stack);

	if (event->branch == CS_ETM_BRANCH_ERET)
		cs_etm_calls__leave_kernel(caller.calls);
	else if (event->branch == CS_ETM_BRANCH_CALL && event->target)
		return caller__branch(&caller, event->branch, event->ip, event->ip + event->size,
				      event->target);
	else if (event->branch == CS_ETM_BRANCH_RETURN && top &&
		 (top->resume == event->target || top->type == CS_ETM_FRAME_SIGNAL))
		return cs_etm_caller__return(&caller, event->ip, event->target);
	return 0;
}

int cs_etm_unit_stacks__branch(struct cs_etm_unit_stacks *unit, const struct cs_etm_event *event,
			       const struct cs_etm_place *to)
{
	struct cs_etm_caller caller;
	int err = 0;

	if (to)
		cs_etm_ring__add(&unit->ring, event->ip, event->target, event->flags);
	if (!unit->shared->functions)
		return 0;
	if (!to)
		return unit__last_branch(unit, event);

	if (event->branch == CS_ETM_BRANCH_NONE && event->flags & PERF_IP_FLAG_CALL)
		return cs_etm_frames__push(&unit->thread->calls.stack, event->ip + event->size,
					   CS_ETM_FRAME_EXCEPTION,
					   cs_etm_place__in_kernel(&event->place, event->ip));

	/* An exception return belongs to the thread that it goes to. */
	if (event->branch == CS_ETM_BRANCH_ERET)
		err = cs_etm_unit_stacks__move(unit, to);
	if (err || !event->branch || (event->branch == CS_ETM_BRANCH_JUMP && !event->indirect))
		return err;

	caller = unit__caller(unit);
	return caller__branch(&caller, event->branch, event->ip, event->ip + event->size,
			      event->target);
}

int cs_etm_unit_stacks__scheduled(struct cs_etm_unit_stacks *unit, struct cs_etm_task *task)
{
	struct cs_etm_thread_stacks *thread = stacks__findnew(unit->shared, task);

	if (!thread)
		return -ENOMEM;
	/* The trace can show the thread before the record is written. */
	if (unit->thread != thread || !unit->running)
		thread->awaited = unit;
	return 0;
}

void cs_etm_unit_stacks__sighted(struct cs_etm_unit_stacks *unit, struct cs_etm_task *task, int cpu,
				 bool before_hole)
{
	const struct cs_etm_thread_stacks *thread = stacks__find(unit->shared, task);

	if (thread && thread->awaited == unit && (before_hole || unit->hidden))
		cs_etm_stacks__gap(unit->shared, task, cpu, CS_ETM_GAP_UNSEEN);
}

int cs_etm_stacks__fork(struct cs_etm_stacks *stacks, struct cs_etm_task *child,
			const struct cs_etm_task *parent)
{
	const struct cs_etm_thread_stacks *from = stacks__find(stacks, parent);
	struct cs_etm_thread_stacks *thread;
	int err;

	if (!from || !stacks->functions)
		return 0;
	thread = stacks__findnew(stacks, child);
	if (!thread)
		return -ENOMEM;

	err = cs_etm_calls__inherit(&thread->calls, &from->calls);
	thread->next = thread->calls.left_user;
	thread->by_exception = true;
	thread->in_kernel = false;
	thread->epoch = stacks->epoch;
	/* Unless the parent was seen to enter the kernel, its calls are from some other time. */
	if (!thread->next)
		cs_etm_calls__clear(&thread->calls);
	return err;
}

struct cs_etm_unit_stacks *cs_etm_stacks__unit(const struct cs_etm_stacks *stacks,
					       const struct cs_etm_task *task)
{
	const struct cs_etm_thread_stacks *thread = stacks__find(stacks, task);

	return thread ? thread->unit : NULL;
}

struct cs_etm_calls *cs_etm_unit_stacks__calls(const struct cs_etm_unit_stacks *unit)
{
	return &unit->thread->calls;
}

static u64 sample_calls__caller(const struct sample_calls *calls, u32 index)
{
	const struct cs_etm_frame *frame = (const struct cs_etm_frame *)calls->stack + index;

	return frame->resume - (frame->type == CS_ETM_FRAME_CALL ? 2 : 0);
}

bool cs_etm_unit_stacks__follows(const struct cs_etm_unit_stacks *unit)
{
	return unit->thread->calls.stack.sample;
}

void cs_etm_unit_stacks__describe(struct cs_etm_unit_stacks *unit, u64 id,
				  struct sample_calls *calls)
{
	struct cs_etm_frames *stack = &unit->thread->calls.stack;

	*calls = (struct sample_calls){
		.id = id,
		.follows = stack->sample,
		.depth = stack->depth,
		.kept = stack->kept,
		.caller = sample_calls__caller,
		.stack = stack->frames,
	};
	stack->sample = id;
	stack->kept = stack->depth;
}

bool cs_etm_chain__add(struct ip_callchain *chain, size_t size, u64 *context, u64 ip, bool kernel)
{
	u64 wanted = kernel ? PERF_CONTEXT_KERNEL : PERF_CONTEXT_USER;

	if (chain->nr + 1 + (*context != wanted) > size)
		return false;
	if (*context != wanted)
		chain->ips[chain->nr++] = wanted;
	chain->ips[chain->nr++] = ip;
	*context = wanted;
	return true;
}

/* The chain is @ip, the user code that waits if @ip is the kernel's, and @depth frames. */
static void calls__chain(const struct cs_etm_calls *calls, u32 depth, u64 ip, bool kernel,
			 struct ip_callchain *chain, size_t size)
{
	u64 context = 0;
	bool room;

	chain->nr = 0;
	room = cs_etm_chain__add(chain, size, &context, ip, kernel);
	if (kernel && cs_etm_calls__user_waits(calls, depth))
		room = cs_etm_chain__add(chain, size, &context, calls->left_user, /*kernel=*/false);
	while (room && depth--) {
		const struct cs_etm_frame *frame = &calls->stack.frames[depth];

		if (cs_etm_frames__is_sure(&calls->stack, depth))
			room = cs_etm_chain__add(chain, size, &context, frame->resume,
						 frame->kernel);
	}
}

void cs_etm_unit_stacks__chain(const struct cs_etm_unit_stacks *unit, u64 ip,
			       struct ip_callchain *chain, size_t size)
{
	const struct cs_etm_calls *calls = &unit->thread->calls;

	calls__chain(calls, calls->stack.depth, ip, cs_etm_place__in_kernel(&unit->place, ip),
		     chain, size);
}

/* How many frames there were at @ip, before the kernel made the calls that write its sample. */
static u32 frames__depth_at(const struct cs_etm_frames *stack, u64 ip, bool kernel)
{
	u32 depth = stack->depth;

	for (; depth; depth--) {
		const struct cs_etm_frame *frame = &stack->frames[depth - 1];

		if (frame->resume == ip && (frame->kernel || frame->type == CS_ETM_FRAME_EXCEPTION))
			return depth - 1;
		if (!frame->kernel)
			return depth - (!kernel && frame->type == CS_ETM_FRAME_EXCEPTION);
	}
	return depth;
}

/* Whether the thread must have run since its trace stopped, to be at @ip. */
static bool thread__ran_unseen(const struct cs_etm_thread_stacks *thread,
			       const struct cs_etm_stacks *stacks, u64 ip, bool kernel)
{
	/* The sample that pauses the trace is written a moment after it has done so. */
	if (stacks->duty != CS_ETM_DUTY_FULL && thread->sampled)
		return true;
	if (thread->by_exception && !thread->in_kernel)
		return !kernel && !cs_etm_resumes_at(thread->next, ip);
	if (stacks->duty == CS_ETM_DUTY_FULL)
		return false;

	for (u32 i = 0; i < thread->calls.stack.depth; i++) {
		if (thread->calls.stack.frames[i].resume == ip)
			return false;
	}
	return ip != thread->next;
}

void cs_etm_stacks__sample(struct cs_etm_stacks *stacks, struct cs_etm_task *task,
			   const struct perf_sample *sample, struct ip_callchain *chain,
			   size_t chain_size, struct branch_stack *branches, u32 max_branches)
{
	static const struct cs_etm_calls no_calls;
	struct cs_etm_thread_stacks *thread = stacks__find(stacks, task);
	struct cs_etm_unit_stacks *unit = thread ? thread->unit : NULL;
	const struct cs_etm_calls *calls = thread ? &thread->calls : &no_calls;
	bool kernel = sample->cpumode != PERF_RECORD_MISC_USER;
	bool has_ring = unit && unit->thread == thread;

	if (thread && !(has_ring && unit->running)) {
		if (thread__ran_unseen(thread, stacks, sample->ip, kernel))
			cs_etm_stacks__gap(stacks, task, sample->cpu, CS_ETM_GAP_UNSEEN);
		thread->sampled = true;
		/* User code that a filter leaves out has branches of its own. */
		if (!kernel && !thread->in_kernel && !thread->by_exception &&
		    sample->ip != thread->next)
			has_ring = false;
	}

	if (chain)
		calls__chain(calls, frames__depth_at(&calls->stack, sample->ip, kernel), sample->ip,
			     kernel, chain, chain_size);
	if (branches && has_ring)
		cs_etm_ring__copy(&unit->ring,
				  cs_etm_ring__since(&unit->ring, sample->ip,
						     cs_etm_machine__kernel_start(task->machine)),
				  max_branches, branches);
	else if (branches)
		branches->nr = 0;
}
