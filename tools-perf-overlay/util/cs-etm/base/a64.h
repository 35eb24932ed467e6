/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Picks out the waypoints of A64 code: the instructions that a trace unit gives
 * an atom for. The ETMv4 and ETE specifications call them P0 instructions.
 */
#ifndef __PERF_CS_ETM_A64_H
#define __PERF_CS_ETM_A64_H

#include "batch.h"
#include "util/arm-insn.h"

#define CS_ETM_A64_INSN_SIZE	A64_INSN_SIZE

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
	return a64_is_branch_or_system(insn);
}

/* UDF never completes, so no trace runs through it. Zero-filled pages are all UDF. */
static inline bool cs_etm_a64__is_udf(u32 insn)
{
	return a64_is_udf(insn);
}

static inline bool cs_etm_a64__is_hvc(u32 insn)
{
	return (insn & 0xffe0001f) == 0xd4000002;
}

/*
 * Whether an ERET that follows @insn is the one in KVM's __guest_enter(). No other has
 * "ldp x29, x30, [x29, #N]" before it, since every other return leaves a stack frame.
 */
static inline bool cs_etm_a64__enters_guest(u32 insn)
{
	return (insn & 0xffc07fff) == 0xa9407bbd;
}

/* False if @insn is no waypoint. @wfx: whether WFI, WFE and their like are. */
static inline bool cs_etm_a64__classify(u32 insn, bool wfx, struct cs_etm_waypoint *waypoint)
{
	static const u8 branches[] = {
		[A64_BRANCH_NONE]	= CS_ETM_BRANCH_NONE,
		[A64_BRANCH_JUMP]	= CS_ETM_BRANCH_JUMP,
		[A64_BRANCH_CALL]	= CS_ETM_BRANCH_CALL,
		[A64_BRANCH_RETURN]	= CS_ETM_BRANCH_RETURN,
		[A64_BRANCH_ERET]	= CS_ETM_BRANCH_ERET,
	};
	const struct a64_form *form = a64_form__find(insn);

	if (!form || (form->traits & A64_IS_WAIT && !wfx))
		return false;
	waypoint->offset = a64_form__offset(form, insn) * A64_INSN_SIZE;
	waypoint->branch = branches[form->branch];
	waypoint->flags = (form->traits & A64_IS_CONDITIONAL ? CS_ETM_RANGE_CONDITIONAL : 0) |
			  (form->traits & A64_IS_INDIRECT ? CS_ETM_RANGE_INDIRECT : 0);
	return true;
}

/* False if @insn, at @addr, is not a direct branch. */
static inline bool cs_etm_a64__direct_target(u32 insn, u64 addr, u64 *target)
{
	const struct a64_form *form = a64_form__find(insn);

	if (!form || !form->offset_bits)
		return false;
	*target = addr + (s64)a64_form__offset(form, insn) * A64_INSN_SIZE;
	return true;
}

/* For decoders that predate @insn: an Armv8.3 opcode that is traced in the same way. */
static inline u32 cs_etm_a64__backport(u32 insn)
{
	const u32 b_eq = 0x54000000, ret = 0xd65f03c0, eret = 0xd69f03e0;
	const struct a64_form *form = a64_form__find(insn);

	if (!form || !(form->traits & A64_IS_NEW))
		return insn;
	if (form->offset_bits)
		return b_eq | (a64_form__offset(form, insn) & GENMASK(18, 0)) << 5;
	return form->branch == A64_BRANCH_RETURN ? ret : eret;
}

#endif /* __PERF_CS_ETM_A64_H */
