// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <linux/zalloc.h>
#include <stdlib.h>

#include "call-tree.h"
#include "util/util.h"

#define SPOT_BITS	13
/* The most calls that one turn of a recursion is expected to have. */
#define MAX_CYCLE	64

/* Under @chain, the code at @addr is in @node, and so is the rest of @extent. */
struct cs_etm_spot {
	u64 addr;
	u64 stamp;
	struct cs_etm_extent extent;
	u32 chain;
	u32 node;
};

/* One call of cs_etm_call_tree__run(). @from is the instruction before the next range, or zero. */
struct walk {
	struct cs_etm_call_tree *tree;
	struct cs_etm_tally *tally;
	struct cs_etm_memory *memory;
	struct cs_etm_place place;
	u64 from;
};

int cs_etm_call_tree__clear(struct cs_etm_call_tree *tree)
{
	tree->cleared += tree->nr_nodes;
	tree->nr_nodes = 1;
	tree->stamp++;
	cs_etm_tally__exit(&tree->index);
	return cs_etm_tally__init(&tree->index);
}

int cs_etm_call_tree__init(struct cs_etm_call_tree *tree, struct cs_etm_tree_options options)
{
	*tree = (struct cs_etm_call_tree){
		.options = options,
		.nodes = zalloc(sizeof(*tree->nodes)),
		.max_nodes = 1,
		.functions = cs_etm_functions__new(),
		.spots = calloc(1 << SPOT_BITS, sizeof(*tree->spots)),
	};
	return tree->nodes && tree->functions && tree->spots ? cs_etm_call_tree__clear(tree) :
							       -ENOMEM;
}

void cs_etm_call_tree__exit(struct cs_etm_call_tree *tree)
{
	cs_etm_tally__exit(&tree->index);
	zfree(&tree->nodes);
	zfree(&tree->functions);
	zfree(&tree->spots);
	zfree(&tree->callers);
}

/* If @chain and then @addr end in the same calls twice, the node at the end of the first time. */
static u32 nodes__find_cycle(const struct cs_etm_node *nodes, u32 chain, u64 addr)
{
	for (u32 end = chain, size = 1; end && size <= MAX_CYCLE; end = nodes[end].parent, size++) {
		u32 first = nodes[end].parent, second = chain;

		if (nodes[end].addr != addr)
			continue;
		while (second != end && first && nodes[first].addr == nodes[second].addr) {
			first = nodes[first].parent;
			second = nodes[second].parent;
		}
		if (second == end)
			return end;
	}
	return 0;
}

static bool nodes__have(const struct cs_etm_node *nodes, u32 chain, u64 addr)
{
	while (chain && nodes[chain].addr != addr)
		chain = nodes[chain].parent;
	return chain;
}

/* Those that return an s64 return a node or -ENOMEM. */

static s64 tree__child(struct cs_etm_call_tree *tree, u32 chain, u64 addr, bool is_frame)
{
	u32 node = cs_etm_tally__slot(&tree->index, addr, chain, is_frame)->count, depth;

	if (node)
		return node;

	depth = tree->nodes[chain].depth;
	if (is_frame && depth >= tree->options.whole_depth)
		node = nodes__find_cycle(tree->nodes, chain, addr);
	if (!node) {
		if (tree->nr_nodes == UINT32_MAX ||
		    realloc_array_as_needed(tree->nodes, tree->max_nodes, tree->nr_nodes, NULL))
			return -ENOMEM;
		node = tree->nr_nodes++;
		tree->nodes[node] = (struct cs_etm_node){
			.addr = addr,
			.parent = chain,
			.depth = depth + 1,
			.recurs = nodes__have(tree->nodes, chain, addr),
		};
	}
	return cs_etm_tally__insert(&tree->index, addr, chain, is_frame, node) ?: (s64)node;
}

s64 cs_etm_call_tree__add_frame(struct cs_etm_call_tree *tree, u32 chain, u64 addr)
{
	return tree__child(tree, chain, addr, true);
}

/* What the tree has for @addr. */
static u64 walk__key(const struct walk *walk, u64 addr)
{
	struct cs_etm_locator locator = { .size = 0 };

	if (!walk->tree->options.located)
		return addr;
	return cs_etm_locator__find(&locator, walk->memory, &walk->place, addr);
}

static struct cs_etm_extent walk__function(const struct walk *walk, u64 addr)
{
	return cs_etm_functions__find(walk->tree->functions, walk->memory, &walk->place, addr).part;
}

/* Under @chain, some code waits to go on at @resume. */
static s64 walk__push(const struct walk *walk, u32 chain, u64 resume, bool is_call)
{
	const struct cs_etm_tree_options *options = &walk->tree->options;

	if (options->functions) {
		/* A call that never returns can be the last instruction of its function. */
		struct cs_etm_extent part = walk__function(walk, resume - (is_call ? 2 : 0));

		resume = part.size ? part.start : resume;
	} else if (options->located) {
		if (!is_call)
			return 0;
		resume -= 4;
	}
	return resume ? tree__child(walk->tree, chain, walk__key(walk, resume), true) : chain;
}

/* The node of the callers of the code at @ip. */
static s64 walk__callers(const struct walk *walk, struct cs_etm_calls *calls, u64 ip)
{
	struct cs_etm_frames *stack = &calls->stack;
	u32 depth = stack->doubted ? 0 : stack->depth;
	u64 cleared = walk->tree->cleared;
	struct walk outer = *walk;
	s64 chain;

	/* The stack can have frames of user code under those of the kernel. */
	outer.place.el = CS_ETM_EL_UNKNOWN;
	while (depth && stack->frames[depth - 1].node <= cleared)
		depth--;
	chain = depth ? stack->frames[depth - 1].node - cleared : 0;

	for (; chain >= 0 && depth < stack->depth; depth++) {
		struct cs_etm_frame *frame = &stack->frames[depth];

		if (!cs_etm_frames__is_sure(stack, depth))
			continue;
		chain = walk__push(&outer, chain, frame->resume, frame->type == CS_ETM_FRAME_CALL);
		if (!stack->doubted && chain > 0)
			frame->node = cleared + chain;
	}
	if (chain >= 0 && cs_etm_calls__user_waits(calls, depth) &&
	    cs_etm_place__in_kernel(&walk->place, ip))
		chain = walk__push(&outer, chain, calls->left_user, /*is_call=*/false);
	return chain;
}

/* Code that has no name has no extent, and has a node only if it is located. */
static noinline bool walk__fill(const struct walk *walk, struct cs_etm_spot *spot, u32 chain,
				u64 addr)
{
	struct cs_etm_call_tree *tree = walk->tree;
	struct cs_etm_extent part = walk__function(walk, addr);
	s64 node = 0;

	if (part.size || tree->options.located)
		node = tree__child(tree, chain, walk__key(walk, part.size ? part.start : addr),
				   true);
	*spot = (struct cs_etm_spot){ addr, tree->stamp, part, chain, node };
	return node >= 0;
}

/* NULL if memory is short. */
static inline const struct cs_etm_spot *walk__spot(const struct walk *walk, u32 chain, u64 addr)
{
	struct cs_etm_call_tree *tree = walk->tree;
	u64 hash = (addr + ((u64)chain << 24)) * 0x9e3779b97f4a7c15ULL;
	struct cs_etm_spot *spot = &tree->spots[hash >> (64 - SPOT_BITS)];

	if (likely(spot->addr == addr && spot->chain == chain && spot->stamp == tree->stamp))
		return spot;
	return walk__fill(walk, spot, chain, addr) ? spot : NULL;
}

static inline void tree__count(struct cs_etm_call_tree *tree, u32 number, u32 insns, u32 branches)
{
	struct cs_etm_node *node = &tree->nodes[number];

	if (unlikely(!node->insns) && insns) {
		node->next = tree->counted;
		tree->counted = number;
	}
	node->insns += insns;
	node->branches += branches;
}

/* @range has @insns, and may run on from one function into the next. */
static int walk__split(const struct walk *walk, u32 chain, const struct cs_etm_range *range,
		       u32 insns)
{
	for (u64 addr = range->start; insns;) {
		const struct cs_etm_spot *spot = walk__spot(walk, chain, addr);
		u32 part = insns;

		if (!spot)
			return -ENOMEM;
		if (spot->extent.size && !cs_etm_range__is_in(range, CS_ETM_T32))
			part = min_t(u64, insns,
				     (spot->extent.start + spot->extent.size - addr + 3) / 4);
		tree__count(walk->tree, spot->node, part, 0);
		addr += 4 * part;
		insns -= part;
	}
	return 0;
}

/* Count a range of @insns by itself. It led to @target, which is zero for the last. */
static int walk__range(struct walk *walk, u32 chain, const struct cs_etm_range *range, u32 insns,
		       u64 target)
{
	const struct cs_etm_tree_options *options = &walk->tree->options;
	u32 shape = cs_etm_range__shape(range);
	s64 node;

	if (!options->located)
		return cs_etm_tally__add(walk->tally, range->start,
					 options->chains ? chain : target, shape, 1);
	if (options->functions)
		return walk__split(walk, chain, range, insns);

	node = tree__child(walk->tree, chain, walk->from ? walk__key(walk, walk->from) : 0, false);
	walk->from = cs_etm_range__last_ip(range);
	if (node < 0)
		return node;
	return cs_etm_tally__add(walk->tally, walk__key(walk, range->start), node, shape, 1);
}

static inline bool extent__has_range(struct cs_etm_extent extent, const struct cs_etm_range *range)
{
	return cs_etm_extent__has_both(extent, range->start, cs_etm_range__end(range) - 1);
}

static inline bool range__calls(const struct cs_etm_range *range)
{
	/* A call of the next instruction is only a way to read the program counter. */
	return range->branch == CS_ETM_BRANCH_CALL && range[1].start != cs_etm_range__end(range);
}

/* Count the ranges from @first up to @end. The calls of those before @last are balanced. */
static int walk__count(struct walk *walk, u32 chain, const struct cs_etm_batch *batch, u32 first,
		       u32 last, u32 end)
{
	const struct cs_etm_range *range = batch->ranges + first, *stop = batch->ranges + last;
	struct cs_etm_call_tree *tree = walk->tree;
	const struct cs_etm_tree_options options = tree->options;
	u8 last_plain = options.chains ? CS_ETM_BRANCH_JUMP : CS_ETM_BRANCH_ERET;
	u32 done = cs_etm_batch__insns(batch, first), depth = 0;
	int err = 0;

	if (options.chains && realloc_array_as_needed(tree->callers, tree->max_callers,
						      (size_t)(last - first), NULL))
		return -ENOMEM;

	for (; !err && range < batch->ranges + end; done = range++->insns) {
		const struct cs_etm_spot *spot = NULL;
		s64 callers = 0;

		if (options.functions) {
			spot = walk__spot(walk, chain, range->start);
			if (!spot)
				return -ENOMEM;
		}
		if (spot && extent__has_range(spot->extent, range)) {
			const struct cs_etm_range *from = range;
			u32 branches = 0;

			/* Most of the time goes here, to the branches within one function. */
			for (; range < stop; range++) {
				branches += !!(range->flags & CS_ETM_RANGE_TAKEN);
				if (range + 1 == batch->ranges + end ||
				    !extent__has_range(spot->extent, range + 1) ||
				    range->branch > last_plain)
					break;
			}
			tree__count(tree, spot->node, range->insns - done,
				    options.chains ? 0 : branches);
			callers = spot->node;
			for (; options.addresses && !err && from <= range; from++)
				err = cs_etm_tally__add(walk->tally, from->start,
							CS_ETM_COUNTED_AGAIN,
							cs_etm_range__shape(from), 1);
		} else {
			err = walk__range(walk, chain, range, range->insns - done,
					  range < stop ? range[1].start : 0);
		}

		if (!options.chains || range == stop || !(range->flags & CS_ETM_RANGE_TAKEN))
			continue;
		if (range->branch == CS_ETM_BRANCH_RETURN) {
			chain = tree->callers[--depth];
		} else if (range__calls(range)) {
			if (!callers)
				callers = walk__push(walk, chain, cs_etm_range__end(range), true);
			if (callers < 0)
				return callers;
			tree->callers[depth++] = chain;
			chain = callers;
		}
	}
	return err;
}

/* The first range from @index on that may leave the stack changed, or else @last. */
static u32 batch__next_move(const struct cs_etm_batch *batch, const struct cs_etm_balanced **run,
			    u32 index, u32 last)
{
	const struct cs_etm_balanced *end = batch->balanced + batch->nr_balanced;

	while (index < last) {
		while (*run < end && (*run)->first < index)
			++*run;
		if (*run < end && (*run)->first == index && (*run)->end <= last)
			index = (*run)->end;
		else if (!cs_etm_range__moves_stack(&batch->ranges[index]))
			index++;
		else
			break;
	}
	return index;
}

/* The instruction that @flow's thread ran just before the one at @addr, or zero. */
static u64 flow__before(const struct cs_etm_flow *flow, u64 addr)
{
	const struct cs_etm_event *last = &flow->last;
	bool runs = flow->state == CS_ETM_FLOW_RUNNING || flow->state == CS_ETM_FLOW_BRANCHED;

	if (!last->size || last->place.task != flow->consumer.place.task)
		return 0;
	return runs || last->target == addr ? last->ip : 0;
}

/* The flow keeps the last branch back, so after each piece it has the stack that began it. */
static int walk__pieces(struct walk *walk, struct cs_etm_flow *flow, struct cs_etm_ranges at,
			u32 last, u32 until)
{
	const struct cs_etm_balanced *run = cs_etm_batch__balanced_from(at.batch, at.first);
	const struct cs_etm_range *all = at.batch->ranges;
	bool chains = walk->tree->options.chains;
	int err = 0;

	for (; !err && at.first <= last; at.done = all[at.end - 1].insns, at.first = at.end) {
		u32 move = chains ? batch__next_move(at.batch, &run, at.first, last) : last;
		s64 chain = 0;

		at.end = move + 1;
		/* Otherwise the flow would search the same dates again for each piece. */
		cs_etm_dates__started_next(at.dates, at.done, &at.date);
		walk->from = flow__before(flow, all[at.first].start);
		err = flow->consumer.run(&flow->consumer, &at, min(until, all[move].insns));
		if (!err && chains)
			chain = walk__callers(walk, cs_etm_unit_stacks__calls(&flow->stacks),
					      all[at.first].start);
		err = err ?: min_t(s64, chain, 0) ?:
		      walk__count(walk, chain, at.batch, at.first, move,
				  at.end - (until < all[move].insns));
	}
	return err;
}

int cs_etm_call_tree__run(struct cs_etm_call_tree *tree, struct cs_etm_flow *flow,
			  const struct cs_etm_ranges *ranges, u32 until, struct cs_etm_tally *tally)
{
	struct walk walk = { tree, tally, flow->stacks.memory, flow->consumer.place, 0 };
	struct cs_etm_versions versions = walk.memory->moment.versions;
	int err = 0;

	if (tree->task != walk.place.task || tree->versions.at != versions.at ||
	    tree->versions.latest != versions.latest)
		tree->stamp++;
	tree->task = walk.place.task;
	tree->versions = versions;

	if (until > ranges->done)
		err = walk__pieces(&walk, flow, *ranges, cs_etm_ranges__find(ranges, until), until);
	/* A range may have been entered, though none of it has run. */
	if (!err &&
	    (until <= ranges->done || until < cs_etm_batch__insns(ranges->batch, ranges->end))) {
		struct cs_etm_ranges rest = *ranges;

		if (until > ranges->done) {
			rest.first = cs_etm_ranges__find(ranges, until + 1);
			rest.done = until;
		}
		err = flow->consumer.run(&flow->consumer, &rest, until);
	}

	for (; !err && tree->counted; tree->counted = tree->nodes[tree->counted].next) {
		struct cs_etm_node *node = &tree->nodes[tree->counted];

		err = cs_etm_tally__add(tally, tree->counted, CS_ETM_SYNTH_INSTRUCTIONS, 0,
					node->insns);
		if (!err && node->branches)
			err = cs_etm_tally__add(tally, tree->counted, CS_ETM_SYNTH_BRANCHES, 0,
						node->branches);
		node->insns = 0;
		node->branches = 0;
	}
	return err;
}
