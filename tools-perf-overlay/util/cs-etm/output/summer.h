/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A consumer that stands in front of the flow, for tools that only add samples
 * up. It counts all the instructions, and the branches from one range to the
 * next. The flow passes over those, and samples only the few branches at the
 * end of a run of ranges: exceptions, and the beginning and end of trace.
 */
#ifndef __PERF_CS_ETM_SUMMER_H
#define __PERF_CS_ETM_SUMMER_H

#include "flow.h"
#include "sums.h"

/* One trace unit's. @flow is the flow's consumer, and @period is that of its cycle samples. */
struct cs_etm_summer {
	struct cs_etm_consumer consumer;
	struct cs_etm_consumer *flow;
	struct cs_etm_sampler *sampler;
	struct cs_etm_sums *sums;
	u64 period;
};

/* @flow must be set up, and its sampler must have no period. */
void cs_etm_summer__init(struct cs_etm_summer *summer, struct cs_etm_flow *flow,
			 struct cs_etm_sums *sums, u64 period);

#endif /* __PERF_CS_ETM_SUMMER_H */
