/* SPDX-License-Identifier: GPL-2.0 */
/* Puts consumers that count in the place of those that sample, if the tool can do with counts. */
#ifndef __PERF_CS_ETM_COUNTING_H
#define __PERF_CS_ETM_COUNTING_H

#include "output/counter.h"
#include "output/sums.h"
#include "sampling.h"

/**
 * struct cs_etm_counting - all zeros at first
 * @sampling: has the consumers that sample, and leads to the rest of the pipeline
 * @counters: by trace unit, if the tool wants a profile
 * @ranges: what they have counted
 * @costs: the calls that they have seen
 * @tree: the call chains that they have seen
 * @chains: what they have counted by those
 * @summers: by trace unit, if the tool only adds samples up
 * @sums: what they have counted, or else the samples that wait to be added up
 */
struct cs_etm_counting {
	struct cs_etm_sampling *sampling;
	struct cs_etm_counter *counters;
	struct cs_etm_tally ranges;
	struct cs_etm_costs costs;
	struct cs_etm_call_tree tree;
	struct cs_etm_tally chains;
	struct cs_etm_summer *summers;
	struct cs_etm_sums sums;
};

/* These return 0 or an error, whose cause has been printed unless it is -ENOMEM. */

/* @sampling has started, and no trace has been played. */
int cs_etm_counting__start(struct cs_etm_counting *counting, struct cs_etm_sampling *sampling);

/* perf is about to process @event, which is of @time. */
int cs_etm_counting__before(struct cs_etm_counting *counting, const union perf_event *event,
			    u64 time);

/* All the trace has been played, and it had so many @bytes. Hand the counts to the tool. */
int cs_etm_counting__finish(struct cs_etm_counting *counting, u64 bytes);

void cs_etm_counting__exit(struct cs_etm_counting *counting);

#endif /* __PERF_CS_ETM_COUNTING_H */
