// SPDX-License-Identifier: GPL-2.0
#include <linux/hash.h>
#include <linux/kernel.h>
#include <linux/unaligned.h>
#include <stdlib.h>
#include <string.h>

#include "a64.h"
#include "block-cache.h"
#include "../base/huge.h"

/* The index starts smaller, so that more of it stays in the processor's cache. */
#define MIN_BUCKETS	BIT(15)
#define MAX_BUCKETS	(CS_ETM_BLOCK_CACHE_BLOCKS / 2)
/* Enough for most blocks. */
#define READ_SIZE	64

/* What the walker's inner loop has no use for, kept out of its cache lines. */
struct block_label {
	u32 image_id;
	/* From the waypoint to its target. */
	s32 offset;
	/* The next block in the bucket. */
	u32 chain : 30;
	u32 wfx : 1;
	u32 has_waypoint : 1;
};

/* Block 0 is never used, so that index 0 can end a chain. */
struct cs_etm_block_cache {
	u32 nr_buckets;
	u32 last;
	u64 generation;
	void *allocation;
	u32 buckets[MAX_BUCKETS];
	struct cs_etm_shortcut shortcuts[2][CS_ETM_NR_SHORTCUTS];
	/* No block may straddle cache lines. */
	struct cs_etm_block blocks[CS_ETM_BLOCK_CACHE_BLOCKS] __aligned(64);
	struct block_label labels[CS_ETM_BLOCK_CACHE_BLOCKS];
};

struct cs_etm_block_cache *cs_etm_block_cache__new(void)
{
	struct cs_etm_block_cache *cache;
	void *allocation;

	cache = cs_etm_huge__alloc(sizeof(*cache), &allocation);
	if (!cache)
		return NULL;
	cache->allocation = allocation;
	cache->nr_buckets = MIN_BUCKETS;
	return cache;
}

void cs_etm_block_cache__delete(struct cs_etm_block_cache *cache)
{
	if (cache)
		free(cache->allocation);
}

struct cs_etm_shortcut *cs_etm_block_cache__shortcuts(struct cs_etm_block_cache *cache, bool wfx)
{
	return cache->shortcuts[wfx];
}

struct cs_etm_block *cs_etm_block_cache__blocks(struct cs_etm_block_cache *cache)
{
	return cache->blocks;
}

u64 cs_etm_block_cache__generation(const struct cs_etm_block_cache *cache)
{
	return cache->generation;
}

static bool cache__is_full(const struct cs_etm_block_cache *cache)
{
	return cache->last == CS_ETM_BLOCK_CACHE_BLOCKS - 1;
}

/* Extend the block over @len bytes of code. False if it ends within them. */
static bool block__extend(struct cs_etm_block *block, struct block_label *label, const u8 *code,
			  size_t len)
{
	struct cs_etm_range *range = &block->range;
	struct cs_etm_waypoint waypoint;

	for (size_t at = 0; at < len; at += CS_ETM_A64_INSN_SIZE) {
		u32 insn = get_unaligned_le32(code + at);

		if (cs_etm_a64__is_udf(insn)) {
			range->size += at;
			return false;
		}
		if (cs_etm_a64__may_be_waypoint(insn) &&
		    cs_etm_a64__classify(insn, label->wfx, &waypoint)) {
			bool is_branch = waypoint.branch != CS_ETM_BRANCH_NONE;

			range->size += at + CS_ETM_A64_INSN_SIZE;
			range->branch = waypoint.branch;
			range->flags = waypoint.flags | (is_branch ? CS_ETM_RANGE_TAKEN : 0);
			label->offset = is_branch ? waypoint.offset : CS_ETM_A64_INSN_SIZE;
			label->has_waypoint = true;
			return false;
		}
	}
	range->size += len;
	return true;
}

static void block__read(struct cs_etm_block *block, struct block_label *label,
			struct cs_etm_code *code, const struct cs_etm_image *image)
{
	struct cs_etm_range *range = &block->range;
	size_t limit = min_t(u64, image->end - range->start, CS_ETM_RANGE_MAX_SIZE);
	u8 buf[READ_SIZE];

	while (range->size < limit) {
		size_t len = code->read(code, image, range->start + range->size, buf,
					min(limit - range->size, sizeof(buf)));

		len -= len % CS_ETM_A64_INSN_SIZE;
		if (!len || !block__extend(block, label, buf, len))
			break;
	}
	range->insns = range->size / CS_ETM_A64_INSN_SIZE;
}

static u32 *cache__bucket(struct cs_etm_block_cache *cache, u32 image_id, u64 addr)
{
	/* The code of one page gets neighbouring buckets, and so few cache lines. */
	u32 base = hash_64(image_id ^ addr >> 12 << 24, 32);

	return &cache->buckets[(base + addr / 16) & (cache->nr_buckets - 1)];
}

static void cache__file(struct cs_etm_block_cache *cache, u32 i)
{
	u32 *bucket = cache__bucket(cache, cache->labels[i].image_id, cache->blocks[i].range.start);

	cache->labels[i].chain = *bucket;
	*bucket = i;
}

static void cache__reindex(struct cs_etm_block_cache *cache)
{
	cache->nr_buckets = MAX_BUCKETS;
	memset(cache->buckets, 0, sizeof(cache->buckets));
	for (u32 i = 1; i <= cache->last; i++)
		cache__file(cache, i);
}

struct cs_etm_block *cs_etm_block_cache__get(struct cs_etm_block_cache *cache,
					     struct cs_etm_code *code,
					     const struct cs_etm_image *image, u64 addr, bool wfx)
{
	u32 i;

	for (i = *cache__bucket(cache, image->id, addr); i; i = cache->labels[i].chain) {
		if (cache->blocks[i].range.start == addr &&
		    cache->labels[i].image_id == image->id && cache->labels[i].wfx == wfx)
			return &cache->blocks[i];
	}

	if (cache__is_full(cache)) {
		cache->last = 0;
		cache->generation++;
		memset(cache->shortcuts, 0, sizeof(cache->shortcuts));
		cache__reindex(cache);
	} else if (cache->last > cache->nr_buckets && cache->nr_buckets < MAX_BUCKETS) {
		cache__reindex(cache);
	}

	i = ++cache->last;
	cache->blocks[i] = (struct cs_etm_block){ .range.start = addr };
	cache->labels[i] = (struct block_label){ .image_id = image->id, .wfx = wfx };
	cache__file(cache, i);
	block__read(&cache->blocks[i], &cache->labels[i], code, image);
	return &cache->blocks[i];
}

static const struct block_label *cache__label(const struct cs_etm_block_cache *cache,
					      const struct cs_etm_block *block)
{
	return &cache->labels[block - cache->blocks];
}

bool cs_etm_block_cache__has_waypoint(const struct cs_etm_block_cache *cache,
				      const struct cs_etm_block *block)
{
	return cache__label(cache, block)->has_waypoint;
}

u64 cs_etm_block_cache__target(const struct cs_etm_block_cache *cache,
			       const struct cs_etm_block *block)
{
	return block->range.start + block->range.size - CS_ETM_A64_INSN_SIZE +
	       cache__label(cache, block)->offset;
}

struct cs_etm_block *cs_etm_block_cache__link(struct cs_etm_block_cache *cache,
					      struct cs_etm_code *code,
					      const struct cs_etm_image *image,
					      struct cs_etm_block *block, bool taken)
{
	const struct cs_etm_range *range = &block->range;
	u64 addr = taken ? cs_etm_block_cache__target(cache, block) : range->start + range->size;
	struct cs_etm_block *next;

	if (range->flags & CS_ETM_RANGE_INDIRECT)
		return NULL;
	if (!taken && !(range->flags & CS_ETM_RANGE_CONDITIONAL))
		return NULL;
	if (addr < image->start || addr >= image->end || cache__is_full(cache))
		return NULL;

	next = cs_etm_block_cache__get(cache, code, image, addr, cache__label(cache, block)->wfx);
	if (cs_etm_block_cache__has_waypoint(cache, next))
		block->next[taken] = next;
	return block->next[taken];
}
