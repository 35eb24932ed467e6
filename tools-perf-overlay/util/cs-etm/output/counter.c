// SPDX-License-Identifier: GPL-2.0
#include "counter.h"
#include "util/auxtrace.h"
#include "util/intlist.h"
#include "util/profile/profile.h"
#include "util/thread.h"
#include "util/time-utils.h"

static struct cs_etm_counter *consumer__counter(struct cs_etm_consumer *consumer)
{
	return container_of(consumer, struct cs_etm_counter, consumer);
}

static u64 counter__locate(struct cs_etm_counter *counter, const struct cs_etm_place *place,
			   u64 addr)
{
	struct cs_etm_locator locator = { .size = 0 };

	return addr ? cs_etm_locator__find(&locator, counter->memory, place, addr) :
		      CS_ETM_LOCATION_UNKNOWN;
}

/* The code shows where the last range led, unless it took an indirect branch. */
static u64 counter__implied_target(struct cs_etm_counter *counter)
{
	const struct cs_etm_range *last = &counter->last;
	u64 target, ip = cs_etm_range__last_ip(last);

	if (!(last->flags & CS_ETM_RANGE_TAKEN))
		return last->start + last->size;
	if (cs_etm_range__is_in(last, CS_ETM_A64) &&
	    cs_etm_memory__direct_target(counter->memory, &counter->last_place, ip, &target))
		return target;
	return 0;
}

/* Count the range that waits. It went to @target, which is zero if the trace does not say. */
static int counter__resolve(struct cs_etm_counter *counter, u64 target)
{
	const struct cs_etm_place *place = &counter->consumer.place;
	struct cs_etm_range last = counter->last;
	struct cs_etm_spot next = { .addr = target };
	int err;

	if (!last.size)
		return 0;

	if (!target || !(last.flags & CS_ETM_RANGE_TAKEN) ||
	    place->task != counter->last_place.task) {
		place = &counter->last_place;
		next.addr = counter__implied_target(counter);
	}
	next.location = counter__locate(counter, place, next.addr);
	counter->last.size = 0;

	err = cs_etm_tally__add(counter->ranges, counter->last_location, next.location,
				cs_etm_range__shape(&last), 1);
	if (err || !counter->costs || !(last.flags & CS_ETM_RANGE_TAKEN))
		return err;
	return cs_etm_costs__leave(counter->costs, counter->memory, place, &last, next);
}

/* Count the ranges of @batch from @first up to @end, of which the last has to wait. */
static int counter__count(struct cs_etm_counter *counter, const struct cs_etm_batch *batch,
			  u32 first, u32 end)
{
	const struct cs_etm_range *range = &batch->ranges[first], *last = &batch->ranges[end - 1];
	const struct cs_etm_place *place = &counter->consumer.place;
	struct cs_etm_memory *memory = counter->memory;
	struct cs_etm_tally *tally = counter->ranges;
	struct cs_etm_locator locator = { .size = 0 };
	u64 location = cs_etm_locator__find(&locator, memory, place, range->start);

	for (; range < last; range++) {
		u64 next = cs_etm_locator__find(&locator, memory, place, range[1].start);
		int err = cs_etm_range__is_counted(range) ? 0 :
			  cs_etm_tally__add(tally, location, next, cs_etm_range__shape(range), 1);

		if (unlikely(err))
			return err;
		location = next;
	}

	counter->last = *last;
	counter->last_location = location;
	counter->last_place = *place;
	return 0;
}

static int counter__gap(struct cs_etm_consumer *consumer, enum cs_etm_gap reason, u64 target,
			u64 time __maybe_unused)
{
	struct cs_etm_counter *counter = consumer__counter(consumer);
	int err = counter__resolve(counter, target);

	return err || !counter->costs ? err :
	       cs_etm_costs__gap(counter->costs, &consumer->place, reason);
}

static bool counter__skips_time(const struct cs_etm_counter *counter, u64 time)
{
	return perf_time__ranges_skip_sample(counter->opts->ptime_range, counter->opts->range_num,
					     time);
}

/* The slow way, for calls and for --time. A range is within the times if its end is. */
static int counter__count_one(struct cs_etm_counter *counter, const struct cs_etm_ranges *ranges,
			      u32 index)
{
	const struct cs_etm_range *range = &ranges->batch->ranges[index];
	int err;

	if (counter->opts->range_num &&
	    counter__skips_time(counter, cs_etm_dates__finished(ranges->dates, range->insns)))
		return counter__gap(&counter->consumer, CS_ETM_GAP_LEFT_OUT, range->start, 0);

	err = counter__resolve(counter, range->start) ?:
	      counter__count(counter, ranges->batch, index, index + 1);
	if (err || !counter->costs)
		return err;
	return cs_etm_costs__run(counter->costs, counter->memory, &counter->consumer.place, range,
				 counter->last_location,
				 range->insns - cs_etm_batch__insns(ranges->batch, index));
}

static int counter__run(struct cs_etm_consumer *consumer, const struct cs_etm_ranges *ranges,
			u32 until)
{
	struct cs_etm_counter *counter = consumer__counter(consumer);
	const struct cs_etm_range *all = ranges->batch->ranges;
	struct intlist *pids = counter->opts->profile->pids;
	int err = counter__resolve(counter, all[ranges->first].start);
	/* A range is counted when it has finished. */
	u32 end = until == all[ranges->end - 1].insns ? ranges->end :
							 cs_etm_ranges__find(ranges, until + 1);

	if (err || end == ranges->first ||
	    (pids && !intlist__has_entry(pids, thread__pid(consumer->place.task->thread))))
		return err;
	if (!counter->costs && !counter->opts->range_num)
		return counter__count(counter, ranges->batch, ranges->first, end);

	for (u32 i = ranges->first; !err && i < end; i++)
		err = counter__count_one(counter, ranges, i);
	return err;
}

static int counter__note(struct cs_etm_consumer *consumer, const struct cs_etm_note *note,
			 u64 time __maybe_unused)
{
	struct cs_etm_counter *counter = consumer__counter(consumer);
	int err;

	if (note->type == CS_ETM_NOTE_TX_FAIL)
		return counter__resolve(counter, 0);
	if (note->type != CS_ETM_NOTE_EXCEPTION)
		return 0;

	/* The code goes on where the exception returns to. Its handler is no branch's target. */
	err = counter__resolve(counter, note->has_address ? note->value : 0);
	if (err || !counter->costs || !note->has_address)
		return err;
	return cs_etm_costs__exception(counter->costs, &consumer->place, note->value);
}

static u64 counter__due(const struct cs_etm_consumer *consumer __maybe_unused,
			const struct cs_etm_ranges *ranges __maybe_unused)
{
	return UINT64_MAX;
}

static void counter__begin(struct cs_etm_consumer *consumer __maybe_unused)
{
}

void cs_etm_counter__init(struct cs_etm_counter *counter, struct cs_etm_memory *memory,
			  const struct itrace_synth_opts *opts, struct cs_etm_tally *ranges,
			  struct cs_etm_costs *costs)
{
	*counter = (struct cs_etm_counter){
		.consumer = {
			.begin = counter__begin,
			.run = counter__run,
			.due = counter__due,
			.note = counter__note,
			.gap = counter__gap,
		},
		.memory = memory,
		.opts = opts,
		.ranges = ranges,
		.costs = costs,
	};
}

int cs_etm_counter__finish(struct cs_etm_counter *counter)
{
	return counter__resolve(counter, 0);
}
