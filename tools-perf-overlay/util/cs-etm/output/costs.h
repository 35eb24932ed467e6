/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A fold over the call events. It counts the calls from each site to each target,
 * and the instructions that the thread runs until they end. An exception is a
 * call, if its handler is traced. A call of a function that is already on the stack
 * costs nothing, since the outer call pays for it.
 */
#ifndef __PERF_CS_ETM_COSTS_H
#define __PERF_CS_ETM_COSTS_H

#include "stacks.h"
#include "tally.h"
#include "util/call-stack.h"

struct intlist;

/* The shapes in the tally, whose keys are the locations of a call and of its target. */
enum cs_etm_cost {
	CS_ETM_COST_CALLS,
	CS_ETM_COST_INSNS,
	CS_ETM_COST_CYCLES,
	/* These were counted at an instruction, and have no target. */
	CS_ETM_COST_OWN_CYCLES,
};

/**
 * struct cs_etm_folder - one thread's calls, with the means to find their functions
 * @stack: the calls
 * @place: has the thread. A call's two ends can be at different exception levels.
 * @memory: has its code
 * @functions: finds the functions in that
 * @found: the one that was looked for last
 */
struct cs_etm_folder {
	struct call_stack stack;
	struct cs_etm_place place;
	struct cs_etm_memory *memory;
	struct cs_etm_functions *functions;
	struct call_function found;
};

/* The part of a fold that finds functions, for the @stack of a struct cs_etm_folder. */
const struct call_function *cs_etm_folder__find(struct call_stack *stack, u64 addr);

/*
 * What a frame's priv holds. The site is zero if the call has no cost. Those that have one
 * make a list, which starts at the frame that CS_ETM_PRIV_PAYER counts to.
 */
enum { CS_ETM_PRIV_SITE, CS_ETM_PRIV_TARGET, CS_ETM_PRIV_PAYER };

/* Whether a call of function @id, among the first @nr frames, pays for what runs. */
static inline bool cs_etm_folder__is_paid(const struct cs_etm_folder *folder, size_t nr, u64 id)
{
	const struct call_frame *frames = folder->stack.frames;

	while (nr && (nr = frames[nr - 1].priv[CS_ETM_PRIV_PAYER])) {
		if (frames[--nr].function.id == id)
			return true;
	}
	return false;
}

/* @frame has been entered from @site, which is zero if the call is not counted. */
static inline void cs_etm_folder__enter(struct cs_etm_folder *folder, struct call_frame *frame,
					u64 site, u64 target, bool again)
{
	size_t nr = folder->stack.nr - 1;

	/* The call that first made the frame pays for all that runs in it. */
	if (!again) {
		frame->priv[CS_ETM_PRIV_SITE] =
			cs_etm_folder__is_paid(folder, nr, frame->function.id) ? 0 : site;
		frame->priv[CS_ETM_PRIV_TARGET] = target;
	}
	frame->priv[CS_ETM_PRIV_PAYER] = frame->priv[CS_ETM_PRIV_SITE] ? nr + 1 :
					 nr ? frame[-1].priv[CS_ETM_PRIV_PAYER] : 0;
}

static inline struct cs_etm_function cs_etm_folder__function(const struct cs_etm_folder *folder,
							     u64 addr)
{
	return cs_etm_functions__find(folder->functions, folder->memory, &folder->place, addr);
}

/* The code that is known to belong to the innermost call. There may be none, in a stub. */
static inline struct cs_etm_extent cs_etm_folder__extent(const struct cs_etm_folder *folder)
{
	const struct call_function *function;

	if (!folder->stack.nr)
		return (struct cs_etm_extent){ .size = 0 };
	function = &folder->stack.frames[folder->stack.nr - 1].function;
	return (struct cs_etm_extent){ function->start, function->end - function->start };
}

/**
 * struct cs_etm_costs
 * @tally: the result
 * @threads: the calls that have not ended, by task
 * @latest: the one of those that ran last
 * @pids: the processes to count, or NULL for all
 * @nr_branches: how many there have been
 */
struct cs_etm_costs {
	struct cs_etm_tally tally;
	struct hashmap *threads;
	struct cs_etm_thread_costs *latest;
	struct intlist *pids;
	u64 nr_branches;
};

/* All that return an int return 0 or -ENOMEM. */

int cs_etm_costs__init(struct cs_etm_costs *costs, struct intlist *pids);
void cs_etm_costs__exit(struct cs_etm_costs *costs);

/*
 * The thread that @unit is running has taken the branch @event, which @unit has followed.
 * If that is the end of a digest, @totals has its calls, by site and target.
 */
int cs_etm_costs__branch(struct cs_etm_costs *costs, struct cs_etm_unit_stacks *unit,
			 const struct cs_etm_event *event, const struct call_total *totals,
			 u32 nr_totals);

/* So many @cycles have been counted at the instruction of @event. */
int cs_etm_costs__cycles(struct cs_etm_costs *costs, struct cs_etm_unit_stacks *unit,
			 const struct cs_etm_event *event, u64 cycles);

/* End the calls that are still under way. */
int cs_etm_costs__finish(struct cs_etm_costs *costs);

#endif /* __PERF_CS_ETM_COSTS_H */
