// SPDX-License-Identifier: GPL-2.0
#include "summer.h"

static struct cs_etm_summer *consumer__summer(const struct cs_etm_consumer *consumer)
{
	return container_of(consumer, struct cs_etm_summer, consumer);
}

static struct cs_etm_consumer *consumer__behind(const struct cs_etm_consumer *consumer)
{
	struct cs_etm_consumer *flow = consumer__summer(consumer)->flow;

	flow->place = consumer->place;
	return flow;
}

static int summer__count(struct cs_etm_summer *summer, const struct cs_etm_ranges *ranges,
			 u32 until)
{
	const struct cs_etm_range *range = &ranges->batch->ranges[ranges->first], *last;
	struct cs_etm_tally *tally;
	int err;

	if (until < range->insns)
		return 0;

	last = &ranges->batch->ranges[cs_etm_ranges__find(ranges, until)];
	err = cs_etm_sums__tally(summer->sums, &summer->consumer.place, &tally);
	for (; !err && range < last; range++)
		err = cs_etm_tally__add(tally, range->start, range[1].start,
					cs_etm_range__shape(range), 1);

	/* The flow follows the range that it stops in, and samples the branch that ends it. */
	if (!err && last->insns == until)
		err = cs_etm_tally__add(tally, last->start, 0, cs_etm_range__shape(last), 1);
	return err;
}

static int summer__run(struct cs_etm_consumer *consumer, const struct cs_etm_ranges *ranges,
		       u32 until)
{
	struct cs_etm_summer *summer = consumer__summer(consumer);
	struct cs_etm_consumer *flow = consumer__behind(consumer);
	struct cs_etm_period *weight;
	int err = flow->run(flow, ranges, until);

	/* The flow has no period of its own, but cycles are still sampled once in each. */
	weight = summer->sampler->weight;
	if (weight && weight->insns >= summer->period) {
		weight->insns = 0;
		weight->cycles_due = true;
	}
	return err ?: summer__count(summer, ranges, until);
}

static u64 summer__due(const struct cs_etm_consumer *consumer, const struct cs_etm_ranges *ranges)
{
	struct cs_etm_consumer *flow = consumer__behind(consumer);

	return flow->due(flow, ranges);
}

static int summer__note(struct cs_etm_consumer *consumer, const struct cs_etm_note *note, u64 time)
{
	struct cs_etm_consumer *flow = consumer__behind(consumer);

	return flow->note(flow, note, time);
}

static int summer__gap(struct cs_etm_consumer *consumer, enum cs_etm_gap reason, u64 target,
		       u64 time)
{
	struct cs_etm_consumer *flow = consumer__behind(consumer);

	return flow->gap(flow, reason, target, time);
}

static void summer__begin(struct cs_etm_consumer *consumer)
{
	struct cs_etm_consumer *flow = consumer__behind(consumer);

	flow->begin(flow);
}

void cs_etm_summer__init(struct cs_etm_summer *summer, struct cs_etm_flow *flow,
			 struct cs_etm_sums *sums, u64 period)
{
	flow->samples_branches = false;
	*summer = (struct cs_etm_summer){
		.consumer = {
			.begin = summer__begin,
			.run = summer__run,
			.due = summer__due,
			.note = summer__note,
			.gap = summer__gap,
		},
		.flow = &flow->consumer,
		.sampler = &flow->sampler,
		.sums = sums,
		.period = period,
	};
}
