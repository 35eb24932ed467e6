/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Counts the calls between functions, and the instructions that the thread runs
 * until each call ends. That is when its frame leaves the call stack, by the
 * rules that call chains follow. An exception is a call, if its handler is traced.
 */
#ifndef __PERF_CS_ETM_COSTS_H
#define __PERF_CS_ETM_COSTS_H

#include "calls.h"
#include "gap.h"
#include "tally.h"

/* The shapes in the tally, whose keys are the locations of a call and of its target. */
enum cs_etm_cost {
	CS_ETM_COST_CALLS,
	CS_ETM_COST_INSNS,
};

/* @threads has the calls that have not ended, by task. */
struct cs_etm_costs {
	struct cs_etm_tally tally;
	struct hashmap *threads;
	struct cs_etm_functions *functions;
};

/* Some code, by its address in the thread that runs it and by its location. */
struct cs_etm_spot {
	u64 addr;
	u64 location;
};

/* All that return an int return 0 or -ENOMEM. */

int cs_etm_costs__init(struct cs_etm_costs *costs);
void cs_etm_costs__exit(struct cs_etm_costs *costs);

/* The thread of @place has run @range, which is at @location and has @insns instructions. */
int cs_etm_costs__run(struct cs_etm_costs *costs, struct cs_etm_memory *memory,
		      const struct cs_etm_place *place, const struct cs_etm_range *range,
		      u64 location, u32 insns);

/* The range that it ran last has led to @target. That is at address zero if it is not known. */
int cs_etm_costs__leave(struct cs_etm_costs *costs, struct cs_etm_memory *memory,
			const struct cs_etm_place *place, const struct cs_etm_range *range,
			struct cs_etm_spot target);

/* It takes an exception, which will return to @addr. */
int cs_etm_costs__exception(struct cs_etm_costs *costs, const struct cs_etm_place *place, u64 addr);

/* Its trace stops for @reason. */
int cs_etm_costs__gap(struct cs_etm_costs *costs, const struct cs_etm_place *place,
		      enum cs_etm_gap reason);

/* End the calls that are still under way. */
int cs_etm_costs__finish(struct cs_etm_costs *costs);

#endif /* __PERF_CS_ETM_COSTS_H */
