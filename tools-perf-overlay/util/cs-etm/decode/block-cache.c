// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <linux/bitmap.h>
#include <linux/hash.h>
#include <linux/kernel.h>
#include <linux/unaligned.h>
#include <linux/zalloc.h>

#include "../base/a64.h"
#include "../base/huge.h"
#include "block-cache.h"

#define FIRST_BITS	12
/* A collision costs a mispredicted branch, so the table is kept sparse while that is cheap. */
#define SPARSE_SLOTS	(256U << 10)

static bool edges__resize(struct cs_etm_edges *edges, unsigned int bits)
{
	struct cs_etm_jump *old = edges->jumps, *jumps = cs_etm_huge__table(sizeof(*old) << bits);
	size_t nr_old = edges->nr_slots;

	if (!jumps)
		return false;
	edges->jumps = jumps;
	edges->nr_slots = (size_t)1 << bits;
	edges->shift = 64 - bits;

	for (size_t i = 0; i < nr_old; i++) {
		if (old[i].blocks)
			*cs_etm_edges__slot(edges, old[i].blocks) = old[i];
	}
	cs_etm_huge__free_table(old, nr_old * sizeof(*old));
	return true;
}

struct cs_etm_edges *cs_etm_edges__new(size_t size)
{
	struct cs_etm_edges *edges = zalloc(sizeof(*edges));

	if (!edges)
		return NULL;
	edges->size = CS_ETM_LINKS_SKEW + size;
	edges->links = cs_etm_huge__reserve(edges->size, /*start_small=*/false);
	if (edges->links && edges__resize(edges, FIRST_BITS))
		return edges;

	cs_etm_edges__delete(edges);
	return NULL;
}

void cs_etm_edges__delete(struct cs_etm_edges *edges)
{
	if (!edges)
		return;
	cs_etm_huge__release(edges->links, edges->size);
	cs_etm_huge__free_table(edges->jumps, edges->nr_slots * sizeof(*edges->jumps));
	free(edges);
}

void cs_etm_edges__clear(struct cs_etm_edges *edges, size_t size)
{
	memset(cs_etm_edges__links(edges, 0), 0, size);
	memset(edges->jumps, 0, edges->nr_slots * sizeof(*edges->jumps));
	edges->nr_jumps = 0;
}

bool cs_etm_edges__add_jump(struct cs_etm_edges *edges, u32 from, u32 to)
{
	u64 blocks = cs_etm_jump__blocks(from, to);

	if (cs_etm_edges__slot(edges, blocks)->blocks)
		return true;
	if (edges->nr_jumps >= edges->nr_slots / (edges->nr_slots < SPARSE_SLOTS ? 8 : 2) &&
	    !edges__resize(edges, 64 - edges->shift + 1))
		return false;

	cs_etm_edges__slot(edges, blocks)->blocks = blocks;
	edges->nr_jumps++;
	return true;
}

/* This is 4M blocks, in about 230 MiB, or a quarter of that in a 32-bit perf. */
#define MAX_BLOCKS		(CS_ETM_BLOCK_CACHE_BLOCKS * (BITS_PER_LONG == 64 ? 16 : 4))
/* The index starts small, so that more of it stays in the processor's cache. */
#define MIN_BUCKETS		BIT(15)
#define BUCKETS_PER_SHORTCUT	4
/* Images whose IDs differ by a multiple of this are taken for one when the cache is full. */
#define NR_IMAGE_BITS		BIT(16)
/* Most blocks are shorter than this. */
#define READ_SIZE		64

/* What the walker's inner loop has no use for, kept out of its cache lines. */
struct block_info {
	u32 image_id;
	/* The upper half of the block's offset in its image. */
	u32 high;
	/* The distance from the waypoint to its target. */
	s32 distance;
	/* The next block in the bucket. */
	u32 chain : 30;
	u32 wfx : 1;
	u32 has_waypoint : 1;
};

/**
 * struct cs_etm_block_cache - arrays that are reserved whole, and used from their start
 * @blocks: block 0 is never used, so that index 0 can end a chain
 * @infos: one for each block
 * @buckets: the first block of each chain
 * @shortcuts: for trace units that do not trace WFI and WFE, and for those that do
 * @nr_buckets: how many are in use, which is a power of two
 * @last: the index of the newest block
 * @limit: the cache is full when it has this many blocks
 * @reserved: how many blocks the arrays have room for
 * @generation: how often the cache has been emptied
 * @edges: the walkers' counts, or NULL
 * @sink: takes those
 * @live_images: a bit for each image whose code seems to be still running
 */
struct cs_etm_block_cache {
	struct cs_etm_block *blocks;
	struct block_info *infos;
	u32 *buckets;
	struct cs_etm_shortcut *shortcuts[2];
	u32 nr_buckets;
	u32 last;
	u32 limit;
	u32 reserved;
	u64 generation;
	struct cs_etm_edges *edges;
	struct cs_etm_edge_sink *sink;
	DECLARE_BITMAP(live_images, NR_IMAGE_BITS);
};

static size_t shortcuts_size(u32 nr_buckets)
{
	return nr_buckets / BUCKETS_PER_SHORTCUT * sizeof(struct cs_etm_shortcut);
}

static void cache__release(struct cs_etm_block_cache *cache)
{
	cs_etm_huge__release(cache->blocks, cache->reserved * sizeof(*cache->blocks));
	cs_etm_huge__release(cache->infos, cache->reserved * sizeof(*cache->infos));
	cs_etm_huge__release(cache->buckets, cache->reserved * sizeof(*cache->buckets));
	cs_etm_huge__release(cache->shortcuts[0], shortcuts_size(cache->reserved));
	cs_etm_huge__release(cache->shortcuts[1], shortcuts_size(cache->reserved));
}

static bool cache__reserve(struct cs_etm_block_cache *cache, u32 nr)
{
	cache->reserved = nr;
	/* Even a small program is followed faster if its blocks are on a huge page. */
	cache->blocks = cs_etm_huge__reserve(nr * sizeof(*cache->blocks), /*start_small=*/false);
	cache->infos = cs_etm_huge__reserve(nr * sizeof(*cache->infos), /*start_small=*/true);
	cache->buckets = cs_etm_huge__reserve(nr * sizeof(*cache->buckets), /*start_small=*/true);
	cache->shortcuts[0] = cs_etm_huge__reserve(shortcuts_size(nr), /*start_small=*/true);
	cache->shortcuts[1] = cs_etm_huge__reserve(shortcuts_size(nr), /*start_small=*/true);
	if (cache->blocks && cache->infos && cache->buckets && cache->shortcuts[0] &&
	    cache->shortcuts[1])
		return true;

	cache__release(cache);
	return false;
}

struct cs_etm_block_cache *cs_etm_block_cache__new(void)
{
	struct cs_etm_block_cache *cache = zalloc(sizeof(*cache));

	if (!cache)
		return NULL;
	cache->nr_buckets = MIN_BUCKETS;
	cache->limit = CS_ETM_BLOCK_CACHE_BLOCKS;
	/* Where address space is limited, make do with a cache that cannot grow. */
	if (!cache__reserve(cache, MAX_BLOCKS) && !cache__reserve(cache, cache->limit))
		zfree(&cache);
	return cache;
}

void cs_etm_block_cache__delete(struct cs_etm_block_cache *cache)
{
	if (!cache)
		return;
	cs_etm_edges__delete(cache->edges);
	cache__release(cache);
	free(cache);
}

struct cs_etm_shortcut *cs_etm_block_cache__shortcuts(struct cs_etm_block_cache *cache, bool wfx)
{
	return cache->shortcuts[wfx];
}

u32 cs_etm_block_cache__nr_shortcuts(const struct cs_etm_block_cache *cache)
{
	return cache->nr_buckets / BUCKETS_PER_SHORTCUT;
}

struct cs_etm_block *cs_etm_block_cache__blocks(struct cs_etm_block_cache *cache)
{
	return cache->blocks;
}

u64 cs_etm_block_cache__generation(const struct cs_etm_block_cache *cache)
{
	return cache->generation;
}

bool cs_etm_block_cache__is_full(const struct cs_etm_block_cache *cache)
{
	return cache->last == cache->limit - 1;
}

/* Extend the block over @len bytes of code. Returns false if it ends within them. */
static bool block__extend(struct cs_etm_block *block, struct block_info *info, const u8 *code,
			  size_t len)
{
	struct cs_etm_block_end *end = &block->end[0];
	struct cs_etm_waypoint waypoint;

	for (size_t at = 0; at < len; at += CS_ETM_A64_INSN_SIZE) {
		u32 insn = get_unaligned_le32(code + at);

		if (cs_etm_a64__is_udf(insn)) {
			end->size += at;
			return false;
		}
		if (cs_etm_a64__may_be_waypoint(insn) &&
		    cs_etm_a64__classify(insn, info->wfx, &waypoint)) {
			bool is_branch = waypoint.branch != CS_ETM_BRANCH_NONE;

			end->size += at + CS_ETM_A64_INSN_SIZE;
			end->branch = waypoint.branch;
			end->flags = waypoint.flags;
			info->distance = is_branch ? waypoint.offset : CS_ETM_A64_INSN_SIZE;
			info->has_waypoint = true;
			return false;
		}
	}
	end->size += len;
	return true;
}

static u64 block__image_offset(const struct cs_etm_block *block, const struct block_info *info)
{
	return (u64)info->high << 32 | block->offset;
}

static void block__read(struct cs_etm_block *block, struct block_info *info,
			struct cs_etm_code *code, const struct cs_etm_image *image)
{
	struct cs_etm_block_end *end = &block->end[0];
	u64 addr = image->start + block__image_offset(block, info);
	size_t limit = min_t(u64, image->end - addr, CS_ETM_RANGE_MAX_SIZE);
	u8 buf[READ_SIZE];

	while (end->size < limit) {
		size_t len = code->read(code, image, addr + end->size, buf,
					min(limit - end->size, sizeof(buf)));

		len -= len % CS_ETM_A64_INSN_SIZE;
		if (!len || !block__extend(block, info, buf, len))
			break;
	}

	block->insns = end->size / CS_ETM_A64_INSN_SIZE;
	block->end[1] = *end;
	if (end->branch != CS_ETM_BRANCH_NONE)
		block->end[1].flags |= CS_ETM_RANGE_TAKEN;
}

static u32 *cache__bucket(struct cs_etm_block_cache *cache, u32 image_id, u64 offset)
{
	/* The code of one page gets neighbouring buckets, and so few cache lines. */
	u32 base = hash_64(image_id ^ offset >> 12 << 24, 32);

	return &cache->buckets[(base + offset / 16) & (cache->nr_buckets - 1)];
}

static void cache__index(struct cs_etm_block_cache *cache, u32 i)
{
	struct block_info *info = &cache->infos[i];
	u32 *bucket = cache__bucket(cache, info->image_id,
				    block__image_offset(&cache->blocks[i], info));

	info->chain = *bucket;
	*bucket = i;
}

static void cache__grow_index(struct cs_etm_block_cache *cache)
{
	memset(cache->buckets, 0, cache->nr_buckets * sizeof(*cache->buckets));
	cache->nr_buckets *= 2;
	for (u32 i = 1; i <= cache->last; i++)
		cache__index(cache, i);
}

/* Take the images of the blocks from index @first on for live. */
static void cache__mark_live(struct cs_etm_block_cache *cache, u32 first)
{
	for (u32 i = first; i <= cache->last; i++)
		__set_bit(cache->infos[i].image_id % NR_IMAGE_BITS, cache->live_images);
}

/*
 * Code that was patched or unmapped leaves its blocks behind, so a full cache
 * does not always mean a large program. An image counts as live if it is among
 * the last to have gained blocks, or has come back since the cache was emptied.
 */
static bool cache__is_mostly_live(struct cs_etm_block_cache *cache)
{
	u32 nr_live = 0;

	cache__mark_live(cache, cache->last - cache->last / 8);
	for (u32 i = 1; i <= cache->last; i++)
		nr_live += test_bit(cache->infos[i].image_id % NR_IMAGE_BITS, cache->live_images);
	return nr_live > cache->last / 2;
}

int cs_etm_block_cache__count(struct cs_etm_block_cache *cache, struct cs_etm_edge_sink *sink)
{
	cache->sink = sink;
	cache->edges = cs_etm_edges__new(cache->reserved * sizeof(*cache->blocks));
	return cache->edges ? 0 : -ENOMEM;
}

struct cs_etm_edges *cs_etm_block_cache__edges(struct cs_etm_block_cache *cache)
{
	return cache->edges;
}

static void cache__harvest_edge(struct cs_etm_block_cache *cache, u32 from, bool taken, u32 to,
				u64 count)
{
	const struct cs_etm_block *blocks = cache->blocks;
	const struct block_info *infos = cache->infos;
	const struct cs_etm_edge edge = {
		.from = { infos[from].image_id, block__image_offset(&blocks[from], &infos[from]) },
		.to = { infos[to].image_id, block__image_offset(&blocks[to], &infos[to]) },
		.end = blocks[from].end[taken],
		.count = count,
	};

	cache->sink->error = cache->sink->error ?: cache->sink->add(cache->sink, &edge);
}

void cs_etm_block_cache__harvest(struct cs_etm_block_cache *cache)
{
	struct cs_etm_edges *edges = cache->edges;

	if (!edges)
		return;

	for (u32 i = 1; i <= cache->last; i++) {
		const u64 *counts = cs_etm_edges__links(edges, i * sizeof(*cache->blocks));

		for (int taken = 0; taken < 2; taken++) {
			if (counts[taken])
				cache__harvest_edge(cache, i, taken,
						    cache->blocks[i].next[taken] - cache->blocks,
						    counts[taken]);
		}
	}
	for (size_t i = 0; i < edges->nr_slots; i++) {
		const struct cs_etm_jump *jump = &edges->jumps[i];

		if (jump->count)
			cache__harvest_edge(cache, jump->blocks >> 32, /*taken=*/true,
					    (u32)jump->blocks, jump->count);
	}
	cs_etm_edges__clear(edges, (cache->last + 1) * sizeof(*cache->blocks));
}

static void cache__empty(struct cs_etm_block_cache *cache)
{
	cs_etm_block_cache__harvest(cache);
	bitmap_zero(cache->live_images, NR_IMAGE_BITS);
	cache__mark_live(cache, 1);

	cache->last = 0;
	cache->generation++;
	memset(cache->buckets, 0, cache->nr_buckets * sizeof(*cache->buckets));
	memset(cache->shortcuts[0], 0, shortcuts_size(cache->nr_buckets));
	memset(cache->shortcuts[1], 0, shortcuts_size(cache->nr_buckets));
}

static void cache__make_room(struct cs_etm_block_cache *cache)
{
	if (cs_etm_block_cache__is_full(cache)) {
		if (cache->limit < cache->reserved && cache__is_mostly_live(cache))
			cache->limit *= 2;
		else
			cache__empty(cache);
	}
	if (cache->last == cache->nr_buckets)
		cache__grow_index(cache);
}

struct cs_etm_block *cs_etm_block_cache__get(struct cs_etm_block_cache *cache,
					     struct cs_etm_code *code,
					     const struct cs_etm_image *image, u64 addr, bool wfx)
{
	u64 offset = addr - image->start;
	u32 i;

	for (i = *cache__bucket(cache, image->id, offset); i; i = cache->infos[i].chain) {
		if (block__image_offset(&cache->blocks[i], &cache->infos[i]) == offset &&
		    cache->infos[i].image_id == image->id && cache->infos[i].wfx == wfx)
			return &cache->blocks[i];
	}

	cache__make_room(cache);
	i = ++cache->last;
	cache->blocks[i] = (struct cs_etm_block){ .offset = offset };
	cache->infos[i] = (struct block_info){
		.image_id = image->id, .high = offset >> 32, .wfx = wfx,
	};
	cache__index(cache, i);
	block__read(&cache->blocks[i], &cache->infos[i], code, image);
	return &cache->blocks[i];
}

static const struct block_info *cache__info(const struct cs_etm_block_cache *cache,
					    const struct cs_etm_block *block)
{
	return &cache->infos[block - cache->blocks];
}

bool cs_etm_block_cache__has_waypoint(const struct cs_etm_block_cache *cache,
				      const struct cs_etm_block *block)
{
	return cache__info(cache, block)->has_waypoint;
}

u64 cs_etm_block_cache__target(const struct cs_etm_block_cache *cache,
			       const struct cs_etm_block *block)
{
	return (u64)block->offset + cs_etm_block__size(block) - CS_ETM_A64_INSN_SIZE +
	       cache__info(cache, block)->distance;
}

struct cs_etm_block *cs_etm_block_cache__link(struct cs_etm_block_cache *cache,
					      struct cs_etm_code *code,
					      const struct cs_etm_image *image,
					      struct cs_etm_block *block, bool taken)
{
	const struct cs_etm_block_end *end = &block->end[0];
	const struct block_info *info = cache__info(cache, block);
	u64 offset = taken ? cs_etm_block_cache__target(cache, block) :
			     (u64)block->offset + end->size;
	struct cs_etm_block *next;

	if (end->flags & CS_ETM_RANGE_INDIRECT)
		return NULL;
	if (!taken && !(end->flags & CS_ETM_RANGE_CONDITIONAL))
		return NULL;
	if (offset >> 32)
		return NULL;

	offset |= (u64)info->high << 32;
	if (offset >= image->end - image->start || cs_etm_block_cache__is_full(cache))
		return NULL;

	next = cs_etm_block_cache__get(cache, code, image, image->start + offset, info->wfx);
	if (cs_etm_block_cache__has_waypoint(cache, next))
		block->next[taken] = next;
	return block->next[taken];
}
