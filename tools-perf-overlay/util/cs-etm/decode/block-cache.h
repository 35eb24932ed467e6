/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A64 code, read and classified once. Blocks are filed under their image's ID,
 * which changes when the code does, and link only to blocks of the same image.
 * So nothing here can go stale, and all streams can share one cache.
 */
#ifndef __PERF_CS_ETM_BLOCK_CACHE_H
#define __PERF_CS_ETM_BLOCK_CACHE_H

#include "../base/code.h"

/* With its indexes, a full cache takes 12 MiB. */
#define CS_ETM_BLOCK_CACHE_BLOCKS	(256 * 1024)

/**
 * struct cs_etm_block - the instructions from some address up to a waypoint
 * @range: ready to copy. Its @insns counts this block alone, and a branch is
 *	   marked as taken.
 * @next: the blocks that follow if the waypoint is not taken, and if it is.
 *	  NULL until cs_etm_block_cache__link() has been able to say.
 */
struct cs_etm_block {
	struct cs_etm_range range;
	struct cs_etm_block *next[2];
};

#define CS_ETM_NR_SHORTCUTS	8192

/* A block with a waypoint, by its address, its image and its index. An unused one is all zeros. */
struct cs_etm_shortcut {
	u64 addr;
	u32 image_id;
	u32 index;
};

struct cs_etm_block_cache;

/* Memory is touched only as blocks are added. */
struct cs_etm_block_cache *cs_etm_block_cache__new(void);
void cs_etm_block_cache__delete(struct cs_etm_block_cache *cache);

/*
 * The block at @addr, which @image contains. A full cache is emptied first,
 * and that ends the life of every other block.
 */
struct cs_etm_block *cs_etm_block_cache__get(struct cs_etm_block_cache *cache,
					     struct cs_etm_code *code,
					     const struct cs_etm_image *image, u64 addr, bool wfx);

/*
 * A table of CS_ETM_NR_SHORTCUTS for all the walkers that agree on @wfx, to use
 * as they see fit. It is emptied along with the cache.
 */
struct cs_etm_shortcut *cs_etm_block_cache__shortcuts(struct cs_etm_block_cache *cache, bool wfx);

/* The array that holds all the blocks. */
struct cs_etm_block *cs_etm_block_cache__blocks(struct cs_etm_block_cache *cache);

/* How often the cache has been emptied. */
u64 cs_etm_block_cache__generation(const struct cs_etm_block_cache *cache);

/*
 * False if @block stops short of a waypoint: at the end of its image, at
 * CS_ETM_RANGE_MAX_SIZE, or at code that cannot be read. It may then be empty.
 */
bool cs_etm_block_cache__has_waypoint(const struct cs_etm_block_cache *cache,
				      const struct cs_etm_block *block);

/* Where @block leads if its waypoint is taken and is not an indirect branch. */
u64 cs_etm_block_cache__target(const struct cs_etm_block_cache *cache,
			       const struct cs_etm_block *block);

/*
 * Fill in and return @block->next[@taken], if the code alone tells which block
 * that is, and it is in the same @image and has a waypoint. Never empties the cache.
 */
struct cs_etm_block *cs_etm_block_cache__link(struct cs_etm_block_cache *cache,
					      struct cs_etm_code *code,
					      const struct cs_etm_image *image,
					      struct cs_etm_block *block, bool taken);

#endif /* __PERF_CS_ETM_BLOCK_CACHE_H */
