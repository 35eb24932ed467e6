// SPDX-License-Identifier: GPL-2.0
#include <linux/kernel.h>
#include <linux/zalloc.h>
#include <stdlib.h>

#include "walk.h"

struct cs_etm_walker {
	struct cs_etm_block_cache *cache;
	struct cs_etm_view *view;
	bool wfx;
	/*
	 * The targets of indirect branches, by address. Returns have too many
	 * to predict from the branch, and this way the lookup need not wait for
	 * the atoms before it to be followed.
	 */
	struct cs_etm_shortcut *shortcuts;
	struct cs_etm_block *blocks;
	/* Where the last sprint stopped, which is most often where the next one starts. */
	struct cs_etm_block *stop;
	u64 stop_tag;
	u64 stop_generation;
};

struct cs_etm_walker *cs_etm_walker__new(const struct cs_etm_config *config,
					 struct cs_etm_block_cache *cache,
					 struct cs_etm_view *view)
{
	struct cs_etm_walker *walker = zalloc(sizeof(*walker));

	if (walker) {
		walker->cache = cache;
		walker->view = view;
		walker->wfx = cs_etm_config__traces_wfx(config);
		walker->shortcuts = cs_etm_block_cache__shortcuts(cache, walker->wfx);
		walker->blocks = cs_etm_block_cache__blocks(cache);
	}
	return walker;
}

void cs_etm_walker__delete(struct cs_etm_walker *walker)
{
	free(walker);
}

static struct cs_etm_shortcut *walker__shortcut(const struct cs_etm_walker *walker, u64 pc)
{
	return &walker->shortcuts[(pc >> 2 ^ pc >> 15) % CS_ETM_NR_SHORTCUTS];
}

/* The block at @pc, if there is a shortcut to it. */
static __always_inline struct cs_etm_block *walker__recall(const struct cs_etm_walker *walker,
							   const struct cs_etm_space *space, u64 pc)
{
	const struct cs_etm_shortcut *shortcut = walker__shortcut(walker, pc);

	if (likely(shortcut->addr == pc && cs_etm_space__has(space, shortcut->image_id)))
		return &walker->blocks[shortcut->index];
	return NULL;
}

/* NULL if there is no image at @pc. */
static struct cs_etm_block *walker__find(struct cs_etm_walker *walker, u64 pc)
{
	const struct cs_etm_image *image = cs_etm_view__image(walker->view, pc);
	struct cs_etm_block *block;

	if (!image)
		return NULL;
	block = cs_etm_block_cache__get(walker->cache, walker->view->code, image, pc, walker->wfx);
	if (cs_etm_block_cache__has_waypoint(walker->cache, block))
		*walker__shortcut(walker, pc) = (struct cs_etm_shortcut){
			.addr = pc, .image_id = image->id, .index = block - walker->blocks,
		};
	return block;
}

void cs_etm_walker__next(struct cs_etm_walker *walker, u64 pc, struct cs_etm_run *run)
{
	const struct cs_etm_block *block;

	*run = (struct cs_etm_run){ .start = pc };
	do {
		pc = cs_etm_run__end(run);
		block = walker__recall(walker, walker->view->space, pc) ?: walker__find(walker, pc);
		if (!block || !block->range.size)
			return;
		run->size += block->range.size;
		run->insns += block->range.insns;
		if (run->size > CS_ETM_RUN_MAX_SIZE) {
			cs_etm_run__cut(run, walker->view, CS_ETM_RUN_MAX_SIZE, run->insns);
			return;
		}
	} while (!cs_etm_block_cache__has_waypoint(walker->cache, block));

	run->has_waypoint = true;
	run->branch = block->range.branch;
	run->flags = block->range.flags & ~CS_ETM_RANGE_TAKEN;
	run->has_target = run->branch != CS_ETM_BRANCH_NONE &&
			  !(run->flags & CS_ETM_RANGE_INDIRECT);
	run->target = cs_etm_block_cache__target(walker->cache, block);
}

static noinline struct cs_etm_block *walker__link(struct cs_etm_walker *walker,
						  struct cs_etm_block *block, bool taken)
{
	const struct cs_etm_image *image = cs_etm_view__image(walker->view, block->range.start);

	if (!image)
		return NULL;
	return cs_etm_block_cache__link(walker->cache, walker->view->code, image, block, taken);
}

/* What the inner loop works on, apart from the rest so that it can live in registers. */
struct stride {
	struct cs_etm_walker *walker;
	const struct cs_etm_space *space;
	struct cs_etm_return_stack *returns;
	/* NULL after a branch to @pc, if there is no shortcut to it. */
	struct cs_etm_block *block;
	u64 pc;
	struct cs_etm_range *out;
	u32 insns;
	unsigned long atoms;
};

static __always_inline void stride__advance(struct stride *stride, struct cs_etm_block *next)
{
	const struct cs_etm_range *range = &stride->block->range;
	struct cs_etm_range *out = stride->out++;

	stride->insns += range->insns;
	*out = *range;
	out->insns = stride->insns;
	out->flags = range->flags & (stride->atoms | ~CS_ETM_RANGE_TAKEN);
	if (stride->returns && range->branch == CS_ETM_BRANCH_CALL)
		cs_etm_return_stack__push(stride->returns, range->start + range->size);
	stride->atoms >>= 1;
	stride->block = next;
}

/* Follow an atom that another comes after. False if the sprint ends, before it or after. */
static __always_inline bool stride__atom(struct stride *stride)
{
	struct cs_etm_block *block = stride->block, *next = block->next[stride->atoms & 1];

	if (likely(next)) {
		stride__advance(stride, next);
		return true;
	}

	if (!(block->range.flags & CS_ETM_RANGE_INDIRECT)) {
		next = walker__link(stride->walker, block, stride->atoms & 1);
		if (!next)
			return false;
	} else {
		if (!stride->returns || block->range.branch == CS_ETM_BRANCH_CALL ||
		    !(stride->atoms & 1) || !cs_etm_return_stack__pop(stride->returns, &stride->pc))
			return false;
		next = walker__recall(stride->walker, stride->space, stride->pc);
	}
	stride__advance(stride, next);
	return next;
}

/* Follow an atom that @address comes after. False if the two do not agree with the code. */
static __always_inline bool stride__jump(struct stride *stride, u64 address)
{
	struct cs_etm_block *block = stride->block, *next;

	if (likely(block->range.flags & CS_ETM_RANGE_INDIRECT)) {
		if (!(stride->atoms & 1))
			return false;
		next = walker__recall(stride->walker, stride->space, address);
	} else {
		/* With branch broadcast, direct branches have an address too. */
		next = block->next[stride->atoms & 1] ?:
		       walker__link(stride->walker, block, stride->atoms & 1);
		if (!next || next->range.start != address)
			return false;
	}
	stride->pc = address;
	stride__advance(stride, next);
	return true;
}

/*
 * The branches here that a CPU cannot predict depend on the trace alone, not on
 * the blocks. So it can recover from them while it is still following links.
 */
static __always_inline const u8 *stride__run(struct stride *stride, struct cs_etm_parser *parser,
					     const u8 *data, const u8 *end,
					     const struct cs_etm_range *full)
{
	for (;;) {
		u64 address;
		size_t size;

		while (stride->atoms >= CS_ETM_NO_ATOMS << 2) {
			if (!stride__atom(stride))
				return data;
		}

		if (data != end && *data >= CS_ETM_HEADER_ATOMS) {
			if (!stride__atom(stride))
				return data;
		} else {
			size = cs_etm_parser__peek_address(parser, data, end - data, &address);
			if (unlikely(!size)) {
				if (!(stride->block->range.flags & CS_ETM_RANGE_INDIRECT))
					stride__atom(stride);
				return data;
			}
			if (!stride__jump(stride, address))
				return data;
			cs_etm_parser__remember(parser, address);
			data += size;
			if (!stride->block || data == end || *data < CS_ETM_HEADER_ATOMS)
				return data;
		}

		if (unlikely(stride->out > full))
			return data;
		stride->atoms = cs_etm_packet__atoms[*data++];
	}
}

/* The atoms of another packet are followed only if @batch has no more ranges than this. */
static u32 batch__last_start(const struct cs_etm_batch *batch)
{
	return min(batch->max_ranges - CS_ETM_PACKET_MAX_ATOMS, CS_ETM_BATCH_FULL_RANGES - 1);
}

/* Take a timestamp, and the atoms after it if there are any. False if the sprint ends here. */
static __always_inline bool sprint__timestamp(struct cs_etm_sprint *sprint)
{
	struct cs_etm_batch *batch = sprint->batch;
	size_t size;

	if (batch->wants_timestamps &&
	    batch->nr_notes >= min(batch->max_notes, CS_ETM_BATCH_FULL_NOTES))
		return false;
	size = cs_etm_parser__take_timestamp(sprint->parser, sprint->data,
					     sprint->end - sprint->data);
	if (!size)
		return false;

	sprint->data += size;
	if (batch->wants_timestamps)
		batch->notes[batch->nr_notes++] = (struct cs_etm_note){
			.type	  = CS_ETM_NOTE_TIMESTAMP,
			.position = batch->nr_ranges,
			.value	  = sprint->parser->timestamp,
		};

	if (sprint->data == sprint->end || *sprint->data < CS_ETM_HEADER_ATOMS ||
	    batch->nr_ranges > batch__last_start(batch))
		return false;
	sprint->atoms = cs_etm_packet__atoms[*sprint->data++];
	return true;
}

/* Inlined twice, so that trace with no return stack pays nothing for one. */
static __always_inline void walker__sprint(struct cs_etm_walker *walker,
					   struct cs_etm_sprint *sprint, struct cs_etm_block *block,
					   struct cs_etm_return_stack *returns)
{
	struct cs_etm_batch *batch = sprint->batch;
	struct stride stride = {
		.walker	 = walker,
		.space	 = walker->view->space,
		.returns = returns,
		.block	 = block,
		.out	 = batch->ranges + batch->nr_ranges,
		.insns	 = cs_etm_batch__insns(batch, batch->nr_ranges),
	};
	const struct cs_etm_range *full = batch->ranges + batch__last_start(batch);

	do {
		stride.atoms = sprint->atoms;
		sprint->data = stride__run(&stride, sprint->parser, sprint->data, sprint->end,
					   full);
		sprint->atoms = stride.atoms;
		batch->nr_ranges = stride.out - batch->ranges;
	} while (stride.atoms == CS_ETM_NO_ATOMS && stride.block && sprint__timestamp(sprint));

	sprint->pc = stride.block ? stride.block->range.start : stride.pc;
	walker->stop = stride.block;
}

/* The block at @pc, if it has a waypoint. */
static struct cs_etm_block *walker__start(struct cs_etm_walker *walker, u64 pc)
{
	const struct cs_etm_space *space = walker->view->space;
	struct cs_etm_block *block;

	/* Any stream may have emptied the cache since. */
	if (walker->stop && walker->stop_tag == space->tag &&
	    walker->stop_generation == cs_etm_block_cache__generation(walker->cache) &&
	    walker->stop->range.start == pc)
		return walker->stop;

	block = walker__recall(walker, space, pc);
	if (!block) {
		block = walker__find(walker, pc);
		if (block && !cs_etm_block_cache__has_waypoint(walker->cache, block))
			block = NULL;
	}
	walker->stop = block;
	walker->stop_tag = space->tag;
	walker->stop_generation = cs_etm_block_cache__generation(walker->cache);
	return block;
}

void cs_etm_walker__sprint(struct cs_etm_walker *walker, struct cs_etm_sprint *sprint)
{
	struct cs_etm_block *block = walker__start(walker, sprint->pc);

	if (!block || cs_etm_batch__reserve(sprint->batch, CS_ETM_PACKET_MAX_ATOMS))
		return;

	if (sprint->returns)
		walker__sprint(walker, sprint, block, sprint->returns);
	else
		walker__sprint(walker, sprint, block, NULL);
}
