/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Counts that wait to become samples. One sample stands for all the times that a
 * thread ran an instruction or took a branch, or for all that it ran in a function if
 * the tool looks no closer. perf resolves it when it is delivered, so that must be
 * before the thread's maps or name change.
 */
#ifndef __PERF_CS_ETM_SUMS_H
#define __PERF_CS_ETM_SUMS_H

#include <linux/list.h>

#include "../target/task.h"
#include "call-tree.h"
#include "synth.h"

/**
 * struct cs_etm_sums - those of all trace units
 * @synth: delivers the samples
 * @tree: has the functions and the call chains that the counts refer to
 * @by_task: finds the counts of a thread
 * @by_pid: finds a list of those of a process
 * @threads: all of them, in the order in which they were first counted
 * @latest: the tally that was last added to, or NULL
 * @other_slots: the size of all the other tallies
 * @chain: room for a sample's call chain
 * @max_chain: how much
 */
struct cs_etm_sums {
	struct cs_etm_synth *synth;
	struct cs_etm_call_tree tree;
	struct hashmap *by_task;
	struct hashmap *by_pid;
	struct list_head threads;
	struct cs_etm_tally *latest;
	size_t other_slots;
	u64 *chain;
	size_t max_chain;
};

/* All that return an int return 0, -ENOMEM, or an error from the tool that takes the samples. */

int cs_etm_sums__init(struct cs_etm_sums *sums, struct cs_etm_synth *synth,
		      struct cs_etm_tree_options options);
void cs_etm_sums__exit(struct cs_etm_sums *sums);

/* For a synth's add_up: add @sample to those with the same address and call chain. */
int cs_etm_sums__add_sample(struct cs_etm_sums *sums, const struct cs_etm_place *place,
			    const struct perf_sample *sample);

/* Deliver the samples of @task, which may be NULL, and of process @pid unless that is zero. */
int cs_etm_sums__flush(struct cs_etm_sums *sums, pid_t pid, const struct cs_etm_task *task);
int cs_etm_sums__flush_all(struct cs_etm_sums *sums);

/*
 * A consumer that stands in front of the flow, for tools that only add samples
 * up. It counts all the instructions, and the branches from one range to the
 * next. The flow passes over those, and samples only the few branches at the
 * end of a run of ranges: exceptions, and the beginning and end of trace.
 */

/* One trace unit's. @period is that of the cycle samples of @flow. */
struct cs_etm_summer {
	struct cs_etm_consumer consumer;
	struct cs_etm_flow *flow;
	struct cs_etm_sums *sums;
	u64 period;
};

/* @flow must be set up, and its sampler must have no period. */
void cs_etm_summer__init(struct cs_etm_summer *summer, struct cs_etm_flow *flow,
			 struct cs_etm_sums *sums, u64 period);

#endif /* __PERF_CS_ETM_SUMS_H */
