// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>

#include "../base/a64.h"
#include "player.h"
#include "costs.h"
#include "counter.h"
#include "tally.h"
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

	if (!last.size)
		return 0;

	if (!target || !(last.flags & CS_ETM_RANGE_TAKEN) ||
	    place->task != counter->last_place.task) {
		place = &counter->last_place;
		target = counter__implied_target(counter);
	}
	counter->last.size = 0;
	return cs_etm_tally__add(counter->ranges, counter->last_location,
				 counter__locate(counter, place, target),
				 cs_etm_range__shape(&last), 1);
}

/* Count the ranges of @batch from @first up to @end, of which the last has to wait. */
static int counter__count(struct cs_etm_counter *counter, const struct cs_etm_batch *batch,
			  u32 first, u32 end)
{
	counter->last = batch->ranges[end - 1];
	counter->last_place = counter->consumer.place;
	return cs_etm_count_ranges(counter->ranges, counter->memory, &counter->last_place,
				   &batch->ranges[first], &batch->ranges[end - 1],
				   &counter->last_location);
}

/* The flow, if there is one, knowing who is running. */
static struct cs_etm_consumer *counter__flow(const struct cs_etm_counter *counter)
{
	if (!counter->flow)
		return NULL;
	counter->flow->consumer.place = counter->consumer.place;
	return &counter->flow->consumer;
}

static int counter__gap(struct cs_etm_consumer *consumer, enum cs_etm_gap reason, u64 target,
			u64 time)
{
	struct cs_etm_counter *counter = consumer__counter(consumer);
	struct cs_etm_consumer *flow = counter__flow(counter);

	return counter__resolve(counter, target) ?:
	       flow ? flow->gap(flow, reason, target, time) : 0;
}

/* Execution has reached the range @first, and those up to @end have finished. */
static int counter__take(struct cs_etm_counter *counter, const struct cs_etm_ranges *ranges,
			 u32 first, u32 end)
{
	const struct cs_etm_task *task = counter->consumer.place.task;
	struct cs_etm_consumer *flow = counter__flow(counter);
	struct intlist *pids = counter->opts->profile->pids;
	const struct cs_etm_batch *batch = ranges->batch;
	const struct cs_etm_ranges whole = {
		.batch = batch,
		.dates = ranges->dates,
		.first = first,
		.end = max(end, first + 1),
		.done = cs_etm_batch__insns(batch, first),
		.date = ranges->date,
	};
	bool wanted = !pids || intlist__has_entry(pids, thread__pid(task->thread));
	int err = counter__resolve(counter, batch->ranges[first].start);
	u32 until = cs_etm_batch__insns(batch, end);

	if (!err && wanted && counter->tree)
		err = cs_etm_call_tree__run(counter->tree, counter->flow, &whole, until,
					    counter->chains);
	else if (!err && flow)
		err = flow->run(flow, &whole, until);
	if (err || end == first || !wanted)
		return err;
	return counter__count(counter, batch, first, end);
}

static int counter__run(struct cs_etm_consumer *consumer, const struct cs_etm_ranges *ranges,
			u32 until)
{
	struct cs_etm_counter *counter = consumer__counter(consumer);
	const struct itrace_synth_opts *opts = counter->opts;
	const struct cs_etm_range *all = ranges->batch->ranges;
	/* A range is counted when it has finished. */
	u32 end = until == all[ranges->end - 1].insns ? ranges->end :
							 cs_etm_ranges__find(ranges, until + 1);
	int err = 0;

	if (!opts->range_num)
		return counter__take(counter, ranges, ranges->first, end);

	/* A range is within the times if its end is. */
	for (u32 i = ranges->first; !err && i < end; i++) {
		u64 time = cs_etm_dates__finished(ranges->dates, all[i].insns);

		if (perf_time__ranges_skip_sample(opts->ptime_range, opts->range_num, time))
			err = counter__gap(consumer, CS_ETM_GAP_LEFT_OUT, all[i].start, 0);
		else
			err = counter__take(counter, ranges, i, i + 1);
	}
	return err;
}

static int counter__note(struct cs_etm_consumer *consumer, const struct cs_etm_note *note, u64 time)
{
	struct cs_etm_counter *counter = consumer__counter(consumer);
	struct cs_etm_consumer *flow = counter__flow(counter);
	int err = 0;

	if (note->type == CS_ETM_NOTE_TX_FAIL)
		err = counter__resolve(counter, 0);
	/* The code goes on where the exception returns to. Its handler is no branch's target. */
	if (note->type == CS_ETM_NOTE_EXCEPTION)
		err = counter__resolve(counter, note->has_address ? note->value : 0);
	return err ?: flow ? flow->note(flow, note, time) : 0;
}

static u64 counter__due(const struct cs_etm_consumer *consumer __maybe_unused,
			const struct cs_etm_ranges *ranges __maybe_unused)
{
	return UINT64_MAX;
}

static void counter__begin(struct cs_etm_consumer *consumer)
{
	struct cs_etm_consumer *flow = counter__flow(consumer__counter(consumer));

	if (flow)
		flow->begin(flow);
}

void cs_etm_counter__init(struct cs_etm_counter *counter, struct cs_etm_memory *memory,
			  const struct itrace_synth_opts *opts, struct cs_etm_tally *ranges)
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
	};
}

void cs_etm_counter__add_costs(struct cs_etm_counter *counter, struct cs_etm_flow *flow,
			       struct cs_etm_costs *costs)
{
	counter->flow = flow;
	flow->samples_branches = true;
	flow->sampler.costs = costs;
}

void cs_etm_counter__add_chains(struct cs_etm_counter *counter, struct cs_etm_flow *flow,
				struct cs_etm_call_tree *tree, struct cs_etm_tally *chains)
{
	counter->flow = flow;
	counter->tree = tree;
	counter->chains = chains;
}

int cs_etm_counter__finish(struct cs_etm_counter *counter)
{
	return counter__resolve(counter, 0);
}

/* @starts has the start of each image, by its ID. The first stands for those with none. */
struct export {
	struct trace_profile *profile;
	struct cs_etm_images *images;
	struct profile_addr *starts;
};

static struct profile_addr export__addr(const struct export *export, u64 location)
{
	struct profile_addr at = export->starts[cs_etm_location__image(location)];

	if (at.binary)
		at.addr += cs_etm_location__offset(location);
	return at;
}

static bool a64__is_conditional(u32 insn)
{
	struct cs_etm_waypoint waypoint;

	return cs_etm_a64__classify(insn, /*wfx=*/false, &waypoint) &&
	       waypoint.flags & CS_ETM_RANGE_CONDITIONAL;
}

static enum profile_exit range__exit(const struct cs_etm_range *range, u64 target)
{
	if (target == CS_ETM_LOCATION_UNKNOWN)
		return PROFILE_EXIT_UNKNOWN;
	if (!(range->flags & CS_ETM_RANGE_TAKEN))
		return PROFILE_EXIT_FALL;
	if (range->branch == CS_ETM_BRANCH_JUMP)
		return PROFILE_EXIT_JUMP;
	if (range->branch == CS_ETM_BRANCH_CALL)
		return PROFILE_EXIT_CALL;
	return range->branch == CS_ETM_BRANCH_RETURN ? PROFILE_EXIT_RETURN : PROFILE_EXIT_UNKNOWN;
}

/* T32 instructions differ in length, so all but the last of @block become blocks of their own. */
static int export__split_t32(const struct export *export, u64 location, struct profile_block *block)
{
	const struct cs_etm_image *image =
		&cs_etm_images__source(export->images, cs_etm_location__image(location))->image;
	u64 addr = image->start + cs_etm_location__offset(location);
	int err = 0;

	while (!err && block->start.addr < block->last) {
		struct profile_block one = { .exit = PROFILE_EXIT_FALL, .count = block->count };
		u8 bytes[2] = { 0 };

		cs_etm_images__read(export->images, image, addr, bytes, sizeof(bytes));
		one.step = t32_insn_size(bytes[0] | bytes[1] << 8);
		one.start = block->start;
		one.last = block->start.addr;
		addr += one.step;
		block->start.addr = min(block->start.addr + one.step, block->last);
		one.target = block->start;
		err = trace_profile__add_block(export->profile, &one);
	}
	return err;
}

static int export__range(const struct export *export, const struct cs_etm_count *slot)
{
	const struct cs_etm_range range = cs_etm_count__range(slot);
	struct profile_block block = {
		.start = export__addr(export, slot->from),
		.target = export__addr(export, slot->to),
		.count = slot->count,
		.step = cs_etm_range__last_size(&range),
		.exit = range__exit(&range, slot->to),
		.conditional = range.flags & CS_ETM_RANGE_CONDITIONAL,
	};
	int err = 0;

	if (!block.start.binary) {
		export->profile->nr_losses += slot->count;
		return 0;
	}

	block.last = block.start.addr + range.size - block.step;
	if (cs_etm_range__is_in(&range, CS_ETM_A64))
		block.start.binary->is_conditional = a64__is_conditional;
	else if (cs_etm_range__is_in(&range, CS_ETM_T32))
		err = export__split_t32(export, slot->from, &block);
	return err ?: trace_profile__add_block(export->profile, &block);
}

static int export__call(const struct export *export, const struct cs_etm_count *slot)
{
	const struct profile_call call = {
		.site = export__addr(export, slot->from),
		.target = export__addr(export, slot->to),
		.count = slot->shape == CS_ETM_COST_CALLS ? slot->count : 0,
		.cost.insns = slot->shape == CS_ETM_COST_INSNS ? slot->count : 0,
		.cost.cycles = slot->shape >= CS_ETM_COST_CYCLES ? slot->count : 0,
	};

	return call.site.binary ? trace_profile__add_call(export->profile, &call) : 0;
}

static int export__tree(const struct export *export, const struct cs_etm_call_tree *tree,
			const struct cs_etm_tally *chains)
{
	struct trace_profile *profile = export->profile;
	const struct cs_etm_count *slot = NULL;
	size_t before = profile->nr_frames;
	int err = 0;

	for (size_t i = 1; !err && i < tree->nr_nodes; i++) {
		const struct cs_etm_node *node = &tree->nodes[i];

		err = trace_profile__add_frame(profile, export__addr(export, node->addr),
					       node->parent ? before + node->parent : 0);
	}

	while (!err && (slot = cs_etm_tally__next(chains, slot))) {
		const struct cs_etm_range range = cs_etm_count__range(slot);

		if (!slot->shape)
			profile->frames[before + slot->from].insns += slot->count;
		else if (cs_etm_range__is_in(&range, CS_ETM_A64))
			err = trace_profile__add_visit(profile, &(struct profile_visit){
				.start = export__addr(export, slot->from),
				.from = before + slot->to,
				.count = slot->count,
				.size = range.size,
				.exit = range__exit(&range, CS_ETM_LOCATION_UNREADABLE),
			});
	}
	return err;
}

int cs_etm_export(struct trace_profile *profile, struct cs_etm_images *images,
		  const struct cs_etm_tally *ranges, const struct cs_etm_tally *calls,
		  const struct cs_etm_call_tree *tree, const struct cs_etm_tally *chains)
{
	const struct cs_etm_count *slot = NULL;
	const struct export export = {
		.profile = profile,
		.images = images,
		.starts = calloc(images->sources.nr + 1, sizeof(*export.starts)),
	};
	int err = export.starts ? 0 : -ENOMEM;

	for (u32 id = 1; !err && id <= images->sources.nr; id++) {
		const struct cs_etm_source *source = cs_etm_images__source(images, id);

		export.starts[id] = trace_profile__locate(profile, source->machine, source->map,
							  source->file_offset);
		if (!export.starts[id].binary)
			err = -ENOMEM;
	}

	while ((slot = cs_etm_tally__next(ranges, slot)))
		err = err ?: export__range(&export, slot);
	while ((slot = cs_etm_tally__next(calls, slot)))
		err = err ?: export__call(&export, slot);
	err = err ?: export__tree(&export, tree, chains);
	free(export.starts);
	return err;
}
