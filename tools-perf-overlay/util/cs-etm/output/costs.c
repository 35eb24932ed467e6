// SPDX-License-Identifier: GPL-2.0
#include <errno.h>

#include "../base/hash.h"
#include "consumer.h"
#include "costs.h"
#include "location.h"
#include "util/util.h"

/**
 * struct open_call - one that has not ended
 * @site: its location
 * @target: that of the callee
 * @began: the thread's count of instructions at the time
 * @jumper: for a tail call, the start of the function that made it. Otherwise zero.
 * @depth: it lasts while the call stack is at least this deep
 */
struct open_call {
	u64 site;
	u64 target;
	u64 began;
	u64 jumper;
	u32 depth;
};

/**
 * struct thread_costs - what is known of one thread
 * @calls: its call stack
 * @open: its calls, the outermost first
 * @nr_open: how many those are
 * @max_open: the room in @open
 * @insns: how many instructions it has run
 * @last: the location of the last of them
 * @next: the address at which it was to go on, or zero
 * @excepted: it has taken an exception, whose handler may be what runs next
 */
struct thread_costs {
	struct cs_etm_calls calls;
	struct open_call *open;
	size_t nr_open;
	size_t max_open;
	u64 insns;
	u64 last;
	u64 next;
	bool excepted;
};

int cs_etm_costs__init(struct cs_etm_costs *costs)
{
	costs->threads = cs_etm_hash__new();
	costs->functions = cs_etm_functions__new();
	return costs->threads && costs->functions ? cs_etm_tally__init(&costs->tally) : -ENOMEM;
}

static void thread_costs__delete(void *value)
{
	struct thread_costs *thread = value;

	cs_etm_calls__exit(&thread->calls);
	free(thread->open);
	free(thread);
}

void cs_etm_costs__exit(struct cs_etm_costs *costs)
{
	cs_etm_hash__delete(&costs->threads, thread_costs__delete);
	zfree(&costs->functions);
	cs_etm_tally__exit(&costs->tally);
}

static struct thread_costs *costs__thread(struct cs_etm_costs *costs,
					  const struct cs_etm_place *place)
{
	return cs_etm_hash__findnew(costs->threads, (long)place->task, sizeof(struct thread_costs));
}

static int costs__open(struct cs_etm_costs *costs, struct thread_costs *thread, u64 target,
		       u64 jumper)
{
	if (!cs_etm_location__image(thread->last) || !cs_etm_location__image(target))
		return 0;
	if (realloc_array_as_needed(thread->open, thread->max_open, thread->nr_open, NULL))
		return -ENOMEM;

	thread->open[thread->nr_open++] = (struct open_call){
		.site = thread->last,
		.target = target,
		.began = thread->insns,
		.jumper = jumper,
		.depth = thread->calls.stack.depth,
	};
	return cs_etm_tally__add(&costs->tally, thread->last, target, CS_ETM_COST_CALLS, 1);
}

/* End all but the outermost @keep calls. */
static int costs__close(struct cs_etm_costs *costs, struct thread_costs *thread, size_t keep)
{
	int err = 0;

	while (!err && thread->nr_open > keep) {
		const struct open_call *call = &thread->open[--thread->nr_open];

		err = cs_etm_tally__add(&costs->tally, call->site, call->target, CS_ETM_COST_INSNS,
					thread->insns - call->began);
	}
	return err;
}

/* End the calls whose frames have left the call stack. */
static int costs__settle(struct cs_etm_costs *costs, struct thread_costs *thread)
{
	size_t keep = thread->nr_open;

	while (keep && thread->open[keep - 1].depth > thread->calls.stack.depth)
		keep--;
	return costs__close(costs, thread, keep);
}

/*
 * A jump to the start of another function is a tail call. A jump back into a
 * function that made one ends it, as when the cold part of a function is done.
 */
static int costs__jump(struct cs_etm_costs *costs, struct thread_costs *thread,
		       const struct cs_etm_caller *caller, u64 ip, struct cs_etm_spot target)
{
	u64 to = cs_etm_functions__find(costs->functions, caller->memory, caller->place,
					target.addr).start;
	u64 from;

	/* Most jumps stay within their function. */
	if (!to || (to < target.addr && to <= ip && ip <= target.addr))
		return 0;

	for (size_t i = thread->nr_open; i--;) {
		const struct open_call *call = &thread->open[i];

		if (!call->jumper || call->depth != thread->calls.stack.depth)
			break;
		if (call->jumper != to)
			continue;
		/* Functions that jump to one another for ever must not use ever more memory. */
		if (to == target.addr &&
		    cs_etm_tally__add(&costs->tally, thread->last, target.location,
				      CS_ETM_COST_CALLS, 1))
			return -ENOMEM;
		return costs__close(costs, thread, i);
	}

	if (to != target.addr)
		return 0;
	from = cs_etm_functions__find(costs->functions, caller->memory, caller->place, ip).start;
	return from == to ? 0 : costs__open(costs, thread, target.location, from ?: ip);
}

static struct cs_etm_caller costs__caller(struct cs_etm_costs *costs, struct thread_costs *thread,
					  struct cs_etm_memory *memory,
					  const struct cs_etm_place *place)
{
	return (struct cs_etm_caller){ &thread->calls, place, memory, costs->functions };
}

int cs_etm_costs__run(struct cs_etm_costs *costs, struct cs_etm_memory *memory,
		      const struct cs_etm_place *place, const struct cs_etm_range *range,
		      u64 location, u32 insns)
{
	struct thread_costs *thread = costs__thread(costs, place);
	struct cs_etm_caller caller;
	int err = 0;

	if (!thread)
		return -ENOMEM;

	if (range->start != thread->next) {
		bool in_kernel = cs_etm_place__in_kernel(place, range->start);

		caller = costs__caller(costs, thread, memory, place);
		if (thread->excepted && in_kernel)
			err = costs__open(costs, thread, location, 0);
		else
			err = cs_etm_caller__resume(&caller, range->start, /*keep=*/in_kernel) ?:
			      costs__settle(costs, thread);
	}
	thread->excepted = false;
	thread->insns += insns;
	thread->last = location + range->size - cs_etm_range__last_size(range);
	thread->next = range->start + range->size;
	return err;
}

int cs_etm_costs__leave(struct cs_etm_costs *costs, struct cs_etm_memory *memory,
			const struct cs_etm_place *place, const struct cs_etm_range *range,
			struct cs_etm_spot target)
{
	struct thread_costs *thread = costs__thread(costs, place);
	u64 ip = cs_etm_range__last_ip(range);
	struct cs_etm_caller caller;
	int err = 0;

	if (!thread)
		return -ENOMEM;

	caller = costs__caller(costs, thread, memory, place);
	thread->next = target.addr;
	if (range->branch == CS_ETM_BRANCH_CALL)
		return cs_etm_frames__push(&thread->calls.stack, range->start + range->size,
					   CS_ETM_FRAME_CALL, cs_etm_place__in_kernel(place, ip)) ?:
		       costs__settle(costs, thread) ?:
		       costs__open(costs, thread, target.location, 0);

	if (range->branch == CS_ETM_BRANCH_ERET && !target.addr)
		cs_etm_calls__leave_kernel(&thread->calls);
	else if (!target.addr)
		return 0;
	else if (range->branch == CS_ETM_BRANCH_ERET)
		err = cs_etm_caller__exception_return(&caller, target.addr);
	else if (range->branch == CS_ETM_BRANCH_RETURN && !thread->calls.stack.depth)
		/* The call is older than the trace, and the tail calls since end with it. */
		err = costs__close(costs, thread, 0);
	else if (range->branch == CS_ETM_BRANCH_RETURN)
		err = cs_etm_caller__return(&caller, ip, target.addr);
	else if (range->flags & CS_ETM_RANGE_INDIRECT)
		err = cs_etm_caller__jump(&caller, ip, target.addr);

	err = err ?: costs__settle(costs, thread);
	if (!err && range->branch == CS_ETM_BRANCH_JUMP)
		err = costs__jump(costs, thread, &caller, ip, target);
	return err;
}

int cs_etm_costs__exception(struct cs_etm_costs *costs, const struct cs_etm_place *place, u64 addr)
{
	struct thread_costs *thread = costs__thread(costs, place);

	if (!thread)
		return -ENOMEM;
	/* Until it runs again, nothing says that its calls are still those that it had. */
	if (thread->next != addr)
		return 0;

	thread->next = 0;
	thread->excepted = true;
	return cs_etm_frames__push(&thread->calls.stack, addr, CS_ETM_FRAME_EXCEPTION,
				   cs_etm_place__in_kernel(place, addr));
}

int cs_etm_costs__gap(struct cs_etm_costs *costs, const struct cs_etm_place *place,
		      enum cs_etm_gap reason)
{
	struct thread_costs *thread = cs_etm_hash__find(costs->threads, (long)place->task);

	if (!thread)
		return 0;
	if (reason != CS_ETM_GAP_TRAMPOLINE)
		thread->excepted = false;
	if (cs_etm_gap__effects[reason].drop != CS_ETM_DROP_ALL && reason != CS_ETM_GAP_LEFT_OUT)
		return 0;

	cs_etm_calls__clear(&thread->calls);
	return costs__close(costs, thread, 0);
}

int cs_etm_costs__finish(struct cs_etm_costs *costs)
{
	struct hashmap_entry *entry;
	size_t bucket;
	int err = 0;

	hashmap__for_each_entry(costs->threads, entry, bucket)
		err = err ?: costs__close(costs, entry->pvalue, 0);
	return err;
}
