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

/* An indirect branch between the blocks of two indexes. @blocks is zero in a free slot. */
struct cs_etm_jump {
	u64 blocks;
	u64 count;
};

/**
 * struct cs_etm_edges - the counts for one cache
 * @links: by the index of a block, for not taken and for taken
 * @max_blocks: the room in @links
 * @jumps: a hash table with open addressing
 * @nr_slots: its size, which is a power of two
 * @nr_jumps: the slots that are in use
 * @shift: takes a hash to its slot
 * @spare: a count that nobody reads
 * @error: -ENOMEM if some counts were lost
 */
struct cs_etm_edges {
	u64 (*links)[2];
	u32 max_blocks;
	struct cs_etm_jump *jumps;
	size_t nr_slots;
	size_t nr_jumps;
	unsigned int shift;
	u64 spare;
	int error;
};

/* Memory is touched only as blocks are counted. Returns NULL if it is short. */
struct cs_etm_edges *cs_etm_edges__new(u32 max_blocks);
void cs_etm_edges__delete(struct cs_etm_edges *edges);

/* Forget all the jumps, and the links of the first @nr_blocks. */
void cs_etm_edges__clear(struct cs_etm_edges *edges, u32 nr_blocks);

/* The slow way of cs_etm_edges__jump(), for one that the table does not have. */
u64 *cs_etm_edges__add_jump(struct cs_etm_edges *edges, u64 blocks);

/* The slot that has @blocks, or else the free one where they belong. */
static inline struct cs_etm_jump *cs_etm_edges__slot(const struct cs_etm_edges *edges, u64 blocks)
{
	size_t index = blocks * 0x9e3779b97f4a7c15ULL >> edges->shift;

	while (unlikely(edges->jumps[index].blocks != blocks) && edges->jumps[index].blocks)
		index = (index + 1) & (edges->nr_slots - 1);
	return &edges->jumps[index];
}

/* The count of the indirect branch from block @from to block @to. It lasts until the next call. */
static inline u64 *cs_etm_edges__jump(struct cs_etm_edges *edges, u32 from, u32 to)
{
	u64 blocks = (u64)from << 32 | to;
	struct cs_etm_jump *jump = cs_etm_edges__slot(edges, blocks);

	return likely(jump->blocks) ? &jump->count : cs_etm_edges__add_jump(edges, blocks);
}

#endif /* __PERF_CS_ETM_EDGES_H */
