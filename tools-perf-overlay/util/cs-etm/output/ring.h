/* SPDX-License-Identifier: GPL-2.0 */
/* The latest taken branches of an unbroken run of trace, for branch stacks. */
#ifndef __PERF_CS_ETM_RING_H
#define __PERF_CS_ETM_RING_H

#include "../base/batch.h"

struct branch_entry;
struct branch_stack;

/**
 * struct cs_etm_ring - a ring of branches. All zeros is one that keeps none.
 * @entries: the newest is at @newest, and older ones follow
 * @size: its length
 * @newest: an index into it
 * @nr: how many are valid
 * @cycles: counted since the newest
 * @backlog: later branches, still in the form of ranges. Copying those is far
 *	     cheaper than picking out the taken ones, and most are never wanted.
 * @nr_backlog: how many ranges that has
 */
struct cs_etm_ring {
	struct branch_entry *entries;
	u32 size;
	u32 newest;
	u32 nr;
	u64 cycles;
	struct cs_etm_range *backlog;
	u32 nr_backlog;
};

/* 0 or -ENOMEM. */
int cs_etm_ring__init(struct cs_etm_ring *ring, u32 size);
void cs_etm_ring__exit(struct cs_etm_ring *ring);

static inline void cs_etm_ring__clear(struct cs_etm_ring *ring)
{
	ring->nr = 0;
	ring->nr_backlog = 0;
	ring->cycles = 0;
}

/* @flags are PERF_IP_FLAG_*. */
void cs_etm_ring__add(struct cs_etm_ring *ring, u64 from, u64 to, u32 flags);

/* Add the branches that end @nr ranges, each of which has a successor. */
void cs_etm_ring__add_ranges(struct cs_etm_ring *ring, const struct cs_etm_range *ranges, u32 nr,
			     u32 flags);

/* Copy up to @max branches, newest first, leaving out the newest @skip. */
void cs_etm_ring__copy(struct cs_etm_ring *ring, u32 skip, u32 max, struct branch_stack *stack);

/*
 * Another event's sample is written well after the instruction at @ip ran.
 * Returns how many branches have been taken since, in the kernel.
 */
u32 cs_etm_ring__since(struct cs_etm_ring *ring, u64 ip, u64 kernel_start);

#endif /* __PERF_CS_ETM_RING_H */
