/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Picks out the waypoints of A64 code: the instructions that a trace unit gives
 * an atom for. The ETMv4 and ETE specifications call them P0 instructions.
 */
#ifndef __PERF_CS_ETM_A64_H
#define __PERF_CS_ETM_A64_H

#include "batch.h"

#define CS_ETM_A64_INSN_SIZE	4

/**
 * struct cs_etm_waypoint - an instruction that takes an atom
 * @offset: from a direct branch to its target, in bytes
 * @branch: an enum cs_etm_branch
 * @flags: CS_ETM_RANGE_CONDITIONAL and CS_ETM_RANGE_INDIRECT
 */
struct cs_etm_waypoint {
	s32 offset;
	u8 branch;
	u8 flags;
};

/* Every waypoint is in the group of branch and system instructions. */
static inline bool cs_etm_a64__may_be_waypoint(u32 insn)
{
	return (insn & 0x1c000000) == 0x14000000;
}

/* UDF never completes, so no trace runs through it. Zero-filled pages are all UDF. */
static inline bool cs_etm_a64__is_udf(u32 insn)
{
	return !(insn >> 16);
}

/* False if @insn is no waypoint. @wfx: whether WFI, WFE and their like are. */
bool cs_etm_a64__classify(u32 insn, bool wfx, struct cs_etm_waypoint *waypoint);

/* False if @insn, at @addr, is not a direct branch. */
bool cs_etm_a64__direct_target(u32 insn, u64 addr, u64 *target);

/* For decoders that predate @insn: an Armv8.3 opcode that is traced in the same way. */
u32 cs_etm_a64__backport(u32 insn);

#endif /* __PERF_CS_ETM_A64_H */
