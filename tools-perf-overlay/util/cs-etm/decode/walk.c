// SPDX-License-Identifier: GPL-2.0
#include <linux/build_bug.h>
#include <linux/kernel.h>
#include <linux/zalloc.h>
#include <stdlib.h>
#include <string.h>

#include "walk.h"

struct cs_etm_walker {
	struct cs_etm_block_cache *cache;
	struct cs_etm_view *view;
	bool wfx;
	/*
	 * The targets of indirect branches, in a table. Returns have too many
	 * to predict from the branch, and this way the lookup need not wait for
	 * the atoms before it to be followed.
	 */
	struct cs_etm_shortcut *shortcuts;
	u32 shortcut_mask;
	struct cs_etm_block *blocks;
	/* NULL unless the fast path is to count. */
	struct cs_etm_edges *edges;
	/* Where the fast path last stopped, which is most often where it next starts. */
	struct cs_etm_block *stop;
	u64 stop_pc;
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
		walker->edges = cs_etm_block_cache__edges(cache);
	}
	return walker;
}

void cs_etm_walker__delete(struct cs_etm_walker *walker)
{
	free(walker);
}

/*
 * The shortcut for a branch to @pc from a block whose base is at @from. Most
 * branches stay in their image, so the distance between the two is the same in
 * every process, wherever it maps the image.
 */
static struct cs_etm_shortcut *walker__shortcut(const struct cs_etm_walker *walker, u64 from,
						u64 pc)
{
	u64 key = pc - from;

	/* The higher bits spread out functions, whose addresses are aligned. */
	return &walker->shortcuts[(key >> 2 ^ key >> 15 ^ key >> 20) & walker->shortcut_mask];
}

/* The block at @pc, or NULL if there is no image there. This may empty the cache. */
static struct cs_etm_block *walker__find(struct cs_etm_walker *walker, u64 pc)
{
	const struct cs_etm_image *image = cs_etm_view__image(walker->view, pc);

	if (!image)
		return NULL;
	return cs_etm_block_cache__get(walker->cache, walker->view->code, image, pc, walker->wfx);
}

/* Link @block, whose base is at @base, to the block that comes after it. */
static noinline struct cs_etm_block *walker__link(struct cs_etm_walker *walker, u64 base,
						  struct cs_etm_block *block, bool taken)
{
	const struct cs_etm_image *image = cs_etm_view__image(walker->view, base + block->offset);

	if (!image)
		return NULL;
	return cs_etm_block_cache__link(walker->cache, walker->view->code, image, block, taken);
}

/*
 * Find the block at @pc and make a shortcut to it, if it has a waypoint. A branch
 * may leave the traced code, so this looks for no new image, which could complain
 * of a missing file. Nor does it ever empty the cache.
 */
static noinline struct cs_etm_block *walker__add_shortcut(struct cs_etm_walker *walker, u64 from,
							  u64 pc)
{
	const struct cs_etm_image *image = cs_etm_view__known_image(walker->view, pc);
	struct cs_etm_block *block;

	/* The return stack can hold the link of a T32 call, which is odd. */
	if (!image || pc % 4 || cs_etm_block_cache__is_full(walker->cache))
		return NULL;
	block = cs_etm_block_cache__get(walker->cache, walker->view->code, image, pc, walker->wfx);
	if (!cs_etm_block_cache__has_waypoint(walker->cache, block))
		return NULL;

	walker->shortcut_mask = cs_etm_block_cache__nr_shortcuts(walker->cache) - 1;
	*walker__shortcut(walker, from, pc) = (struct cs_etm_shortcut){
		.offset = pc - image->start,
		.image_id = image->id,
		.index = block - walker->blocks,
	};
	return block;
}

/*
 * The block at @pc, or NULL if walker__add_shortcut() cannot find it. *@base is
 * that of the block that branches there. It becomes the new block's, or else @pc.
 */
static __always_inline struct cs_etm_block *walker__target(struct cs_etm_walker *walker,
							   const struct cs_etm_space *space,
							   u64 pc, u64 *base)
{
	const struct cs_etm_shortcut *shortcut = walker__shortcut(walker, *base, pc);
	struct cs_etm_block *block;

	if (likely(cs_etm_space__has(space, shortcut->image_id, pc - shortcut->offset))) {
		/* As a real branch, this does not make the next lookup wait for this one. */
		if (unlikely(*base != pc - (u32)shortcut->offset)) {
			*base = pc - (u32)shortcut->offset;
			OPTIMIZER_HIDE_VAR(*base);
		}
		return &walker->blocks[shortcut->index];
	}

	block = walker__add_shortcut(walker, *base, pc);
	*base = block ? pc - block->offset : pc;
	return block;
}

void cs_etm_walker__next(struct cs_etm_walker *walker, u64 pc, struct cs_etm_run *run)
{
	const struct cs_etm_block *block;

	*run = (struct cs_etm_run){ .start = pc };
	do {
		u64 base = 0;

		pc = cs_etm_run__end(run);
		block = walker__target(walker, walker->view->space, pc, &base) ?:
			walker__find(walker, pc);
		if (!block || !cs_etm_block__size(block))
			return;
		run->size += cs_etm_block__size(block);
		run->insns += block->insns;
		if (run->size > CS_ETM_RUN_MAX_SIZE) {
			cs_etm_run__cut(run, walker->view, CS_ETM_RUN_MAX_SIZE, run->insns);
			return;
		}
	} while (!cs_etm_block_cache__has_waypoint(walker->cache, block));

	run->has_waypoint = true;
	run->branch = block->end[0].branch;
	run->flags = block->end[0].flags;
	run->has_target = run->branch != CS_ETM_BRANCH_NONE &&
			  !(run->flags & CS_ETM_RANGE_INDIRECT);
	run->target = pc - block->offset + cs_etm_block_cache__target(walker->cache, block);
}

/* What the inner loop works on, apart from the rest so that it can live in registers. */
struct loop {
	struct cs_etm_walker *walker;
	const struct cs_etm_space *space;
	struct cs_etm_return_stack *returns;
	/* The next block to run, or NULL after a branch to code that was not found. */
	struct cs_etm_block *block;
	/* The address of the base of @block. With no @block, this is the branch's target. */
	u64 base;
	struct cs_etm_range *out;
	u32 insns;
	unsigned long atoms;
	/* With @counts, the last range is counted at @count once another has followed it. */
	bool counts;
	u64 (*links)[2];
	u64 *count;
};

static __always_inline size_t loop__index(const struct loop *loop, const struct cs_etm_block *block)
{
	return block - loop->walker->blocks;
}

/* Write the range of the current block, and use up its atom. */
static __always_inline void loop__emit(struct loop *loop)
{
	const struct cs_etm_block_end *end = &loop->block->end[loop->atoms & 1];
	struct cs_etm_range *out = loop->out;
	u64 start = loop->base + loop->block->offset;

	BUILD_BUG_ON(offsetof(struct cs_etm_range, size) + sizeof(*end) != sizeof(*out));
	loop->insns += loop->block->insns;
	out->start = start;
	out->insns = loop->insns;
	memcpy((u8 *)out + offsetof(struct cs_etm_range, size), end, sizeof(*end));
	if (loop->returns && end->branch == CS_ETM_BRANCH_CALL)
		cs_etm_return_stack__push(loop->returns, start + end->size);
	if (loop->counts) {
		++*loop->count;
		loop->count = &loop->links[loop__index(loop, loop->block)][loop->atoms & 1];
	}
	loop->atoms >>= 1;
	loop->out++;
	/* Hide the pointer's past from the compiler, which would keep two copies of it. */
	OPTIMIZER_HIDE_VAR(loop->out);
}

/* The same for a block that ends in an indirect branch to @target. Returns the block there. */
static __always_inline struct cs_etm_block *loop__emit_indirect(struct loop *loop, u64 target)
{
	struct cs_etm_block *next;

	loop__emit(loop);
	next = walker__target(loop->walker, loop->space, target, &loop->base);
	if (loop->counts && next)
		loop->count = cs_etm_edges__jump(loop->walker->edges,
						 loop__index(loop, loop->block),
						 loop__index(loop, next));
	return next;
}

/* Follow an atom that has no address after it. Returns false if the fast path must stop. */
static __always_inline bool loop__atom(struct loop *loop)
{
	struct cs_etm_block *block = loop->block, *next = block->next[loop->atoms & 1];
	u64 target;

	if (likely(next)) {
		loop__emit(loop);
		loop->block = next;
		return true;
	}

	if (!cs_etm_block__is_indirect(block)) {
		next = walker__link(loop->walker, loop->base, block, loop->atoms & 1);
		if (!next)
			return false;
		loop__emit(loop);
	} else {
		if (!loop->returns || block->end[0].branch == CS_ETM_BRANCH_CALL ||
		    !(loop->atoms & 1) || !cs_etm_return_stack__pop(loop->returns, &target))
			return false;
		next = loop__emit_indirect(loop, target);
	}
	loop->block = next;
	return next;
}

/* Follow an atom that has @address after it. Returns false if they contradict the code. */
static __always_inline bool loop__jump(struct loop *loop, u64 address)
{
	struct cs_etm_block *block = loop->block, *next;

	if (likely(cs_etm_block__is_indirect(block))) {
		if (!(loop->atoms & 1))
			return false;
		next = loop__emit_indirect(loop, address);
	} else {
		/* With branch broadcast, direct branches have an address too. */
		next = block->next[loop->atoms & 1] ?:
		       walker__link(loop->walker, loop->base, block, loop->atoms & 1);
		if (!next || loop->base + next->offset != address)
			return false;
		loop__emit(loop);
	}
	loop->block = next;
	return true;
}

/*
 * Follow atoms and addresses from @data, and return where that stopped. The
 * branches here that a CPU cannot predict depend on the trace alone, not on the
 * blocks. So it can recover from them while it is still following links.
 */
static __always_inline const u8 *loop__run(struct loop *loop, struct cs_etm_parser *parser,
					   const u8 *data, const u8 *end,
					   const struct cs_etm_range *full)
{
	for (;;) {
		u64 address;
		size_t size;

		/* Only the last atom of a packet can have an address after it. */
		while (loop->atoms >= CS_ETM_NO_ATOMS << 2) {
			if (!loop__atom(loop))
				return data;
		}

		/* A full batch must end at the same byte as it does on the slow path. */
		if (unlikely(loop->out >= full || data == end))
			break;

		if (*data >= CS_ETM_HEADER_ATOMS) {
			if (!loop__atom(loop))
				return data;
		} else {
			size = cs_etm_parser__peek_address(parser, data, end - data, &address);
			if (unlikely(!size))
				break;
			if (!loop__jump(loop, address))
				return data;
			cs_etm_parser__remember(parser, address);
			data += size;
			if (!loop->block || data == end || *data < CS_ETM_HEADER_ATOMS)
				return data;
		}

		loop->atoms = cs_etm_packet__atoms[*data++];
	}

	if (!cs_etm_block__is_indirect(loop->block))
		loop__atom(loop);
	return data;
}

/* The atoms of another packet are followed only if @batch has no more ranges than this. */
static u32 batch__last_start(const struct cs_etm_batch *batch)
{
	return min(batch->max_ranges - CS_ETM_PACKET_MAX_ATOMS, CS_ETM_BATCH_FULL_RANGES - 1);
}

/* Take a timestamp, and any atoms after it. Returns false if the fast path must stop. */
static __always_inline bool cursor__timestamp(struct cs_etm_cursor *cursor)
{
	struct cs_etm_batch *batch = cursor->batch;
	size_t size;

	/* The timestamp that fills a batch is left to the slow path too. */
	if (batch->nr_ranges > batch__last_start(batch) ||
	    (batch->wants_timestamps &&
	     batch->nr_notes + 1 >= min(batch->max_notes, CS_ETM_BATCH_FULL_NOTES)))
		return false;
	size = cs_etm_parser__take_timestamp(cursor->parser, cursor->data,
					     cursor->end - cursor->data);
	if (!size)
		return false;

	cursor->data += size;
	if (batch->wants_timestamps)
		batch->notes[batch->nr_notes++] = (struct cs_etm_note){
			.type	  = CS_ETM_NOTE_TIMESTAMP,
			.position = batch->nr_ranges,
			.value	  = cursor->parser->timestamp,
		};

	if (cursor->data == cursor->end || *cursor->data < CS_ETM_HEADER_ATOMS)
		return false;
	cursor->atoms = cs_etm_packet__atoms[*cursor->data++];
	return true;
}

/* This is inlined for each case, so that none pays for a return stack or counts that it lacks. */
static __always_inline void walker__fast_path(struct cs_etm_walker *walker,
					      struct cs_etm_cursor *cursor,
					      struct cs_etm_block *block,
					      struct cs_etm_return_stack *returns, bool counts)
{
	struct cs_etm_batch *batch = cursor->batch;
	u32 first = batch->nr_ranges;
	struct loop loop = {
		.walker	 = walker,
		.space	 = walker->view->space,
		.returns = returns,
		.block	 = block,
		.base	 = cursor->pc - block->offset,
		.out	 = batch->ranges + batch->nr_ranges,
		.insns	 = cs_etm_batch__insns(batch, batch->nr_ranges),
		.counts	 = counts,
		.links	 = counts ? walker->edges->links : NULL,
		.count	 = counts ? &walker->edges->spare : NULL,
	};
	const struct cs_etm_range *full = batch->ranges + batch__last_start(batch);

	do {
		loop.atoms = cursor->atoms;
		cursor->data = loop__run(&loop, cursor->parser, cursor->data, cursor->end, full);
		cursor->atoms = loop.atoms;
		batch->nr_ranges = loop.out - batch->ranges;
	} while (loop.atoms == CS_ETM_NO_ATOMS && loop.block && cursor__timestamp(cursor));

	if (counts && batch->nr_ranges > first + 1)
		batch->counted[batch->nr_counted++] =
			(struct cs_etm_span){ first, batch->nr_ranges - 1 };

	cursor->pc = loop.base + (loop.block ? loop.block->offset : 0);
	walker->stop = loop.block;
	walker->stop_pc = cursor->pc;
}

/* The block at @pc, if it has a waypoint. */
static struct cs_etm_block *walker__start(struct cs_etm_walker *walker, u64 pc)
{
	const struct cs_etm_space *space = walker->view->space;
	struct cs_etm_block *block;
	u64 base = 0;

	/* The walker of another trace unit may have emptied the cache since. */
	if (walker->stop && walker->stop_pc == pc && walker->stop_tag == space->tag &&
	    walker->stop_generation == cs_etm_block_cache__generation(walker->cache))
		return walker->stop;

	block = walker__target(walker, space, pc, &base);
	if (!block) {
		block = walker__find(walker, pc);
		if (block && !cs_etm_block_cache__has_waypoint(walker->cache, block))
			block = NULL;
	}
	walker->stop = block;
	walker->stop_pc = pc;
	walker->stop_tag = space->tag;
	walker->stop_generation = cs_etm_block_cache__generation(walker->cache);
	return block;
}

void cs_etm_walker__fast_path(struct cs_etm_walker *walker, struct cs_etm_cursor *cursor)
{
	struct cs_etm_block *block = walker__start(walker, cursor->pc);

	if (!block || cs_etm_batch__reserve(cursor->batch, CS_ETM_PACKET_MAX_ATOMS))
		return;

	if (!walker->edges && cursor->returns)
		walker__fast_path(walker, cursor, block, cursor->returns, /*counts=*/false);
	else if (!walker->edges)
		walker__fast_path(walker, cursor, block, NULL, /*counts=*/false);
	else if (cs_etm_batch__reserve_span(cursor->batch))
		return;
	else if (cursor->returns)
		walker__fast_path(walker, cursor, block, cursor->returns, /*counts=*/true);
	else
		walker__fast_path(walker, cursor, block, NULL, /*counts=*/true);
}
