/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A consumer that makes no samples. It counts each range once, under its
 * location and that of whatever ran next. That gives the count of every
 * instruction and of every branch, taken or not.
 */
#ifndef __PERF_CS_ETM_COUNTER_H
#define __PERF_CS_ETM_COUNTER_H

#include "../target/image.h"
#include "call-tree.h"
#include "costs.h"
#include "flow.h"
#include "tally.h"

struct itrace_synth_opts;
struct trace_profile;

/**
 * struct cs_etm_counter - one trace unit's
 * @consumer: its callbacks
 * @memory: has the code
 * @opts: say which processes and times are wanted
 * @ranges: takes the counts, and may be shared with other units
 * @flow: follows the calls in the ranges that are counted, or is NULL
 * @tree: has the call chains of those ranges, or is NULL
 * @chains: takes the counts by those chains
 * @last: the range that waits to learn what comes next, unless its size is zero
 * @last_location: where that is
 * @last_place: who ran it
 */
struct cs_etm_counter {
	struct cs_etm_consumer consumer;
	struct cs_etm_memory *memory;
	const struct itrace_synth_opts *opts;
	struct cs_etm_tally *ranges;
	struct cs_etm_flow *flow;
	struct cs_etm_call_tree *tree;
	struct cs_etm_tally *chains;
	struct cs_etm_range last;
	u64 last_location;
	struct cs_etm_place last_place;
};

void cs_etm_counter__init(struct cs_etm_counter *counter, struct cs_etm_memory *memory,
			  const struct itrace_synth_opts *opts, struct cs_etm_tally *ranges);

/* Count calls too, by means of @flow. */
void cs_etm_counter__add_costs(struct cs_etm_counter *counter, struct cs_etm_flow *flow,
			       struct cs_etm_costs *costs);

/* Count by call chain too, by means of @flow. */
void cs_etm_counter__add_chains(struct cs_etm_counter *counter, struct cs_etm_flow *flow,
				struct cs_etm_call_tree *tree, struct cs_etm_tally *chains);

/* There is no more trace. Returns 0 or -ENOMEM. */
int cs_etm_counter__finish(struct cs_etm_counter *counter);

/*
 * Add counts by location to a profile, which knows binaries and their addresses. @calls is
 * from the costs. It, @tree and @chains may be all zeros. Returns 0 or -ENOMEM.
 */
int cs_etm_export(struct trace_profile *profile, struct cs_etm_images *images,
		  const struct cs_etm_tally *ranges, const struct cs_etm_tally *calls,
		  const struct cs_etm_call_tree *tree, const struct cs_etm_tally *chains);

#endif /* __PERF_CS_ETM_COUNTER_H */
