/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How often the walker went from one block of a cache to another. Most of these
 * edges are links, whose counts are found from the block with no lookup at all.
 */
#ifndef __PERF_CS_ETM_EDGES_H
#define __PERF_CS_ETM_EDGES_H

#include <linux/compiler.h>
#include <linux/types.h>
#include <stdbool.h>
#include <stddef.h>

/* With this, the CPU does not take a store to a count for one to the block itself. */
#define CS_ETM_LINKS_SKEW	2048

/* An indirect branch between the blocks of two indexes. @blocks is zero in a free slot. */
struct cs_etm_jump {
	u64 blocks;
	u64 count;
};

/**
 * struct cs_etm_edges - the counts for one cache
 * @links: laid out like the blocks, so that each is as far as any other from its counts
 * @size: that of @links in bytes
 * @jumps: a hash table with open addressing
 * @nr_slots: its size, which is a power of two
 * @nr_jumps: the slots that are in use
 * @shift: takes a hash to its slot
 */
struct cs_etm_edges {
	u8 *links;
	size_t size;
	struct cs_etm_jump *jumps;
	size_t nr_slots;
	size_t nr_jumps;
	unsigned int shift;
};

/* This is for @size bytes of blocks, but touches memory only as they are counted. May be NULL. */
struct cs_etm_edges *cs_etm_edges__new(size_t size);
void cs_etm_edges__delete(struct cs_etm_edges *edges);

/* Forget all the jumps, and the links of the first @size bytes of blocks. */
void cs_etm_edges__clear(struct cs_etm_edges *edges, size_t size);

/* Make sure of a slot for the jump from block @from to block @to. False if memory is short. */
bool cs_etm_edges__add_jump(struct cs_etm_edges *edges, u32 from, u32 to);

/* The counts for not taken and for taken, of the block that is @offset bytes into the cache. */
static inline u64 *cs_etm_edges__links(const struct cs_etm_edges *edges, size_t offset)
{
	return (u64 *)(edges->links + CS_ETM_LINKS_SKEW + offset);
}

static inline u64 cs_etm_jump__blocks(u32 from, u32 to)
{
	return (u64)from << 32 | to;
}

/* The slot that has @blocks, or else the free one where they belong. */
static inline struct cs_etm_jump *cs_etm_edges__slot(const struct cs_etm_edges *edges, u64 blocks)
{
	size_t index = blocks * 0x9e3779b97f4a7c15ULL >> edges->shift;

	while (unlikely(edges->jumps[index].blocks != blocks) && edges->jumps[index].blocks)
		index = (index + 1) & (edges->nr_slots - 1);
	return &edges->jumps[index];
}

#endif /* __PERF_CS_ETM_EDGES_H */
