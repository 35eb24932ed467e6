/* SPDX-License-Identifier: GPL-2.0 */
/* What perf knows of Arm's opcodes, on any host: the branches of A64, and the lengths of T32. */
#ifndef __PERF_ARM_INSN_H
#define __PERF_ARM_INSN_H

#include <linux/bits.h>
#include <linux/types.h>
#include <stdbool.h>

#define A64_INSN_SIZE	4
#define A64_NOP		0xd503201f

enum a64_branch {
	/* It goes on to the next instruction, but a trace unit shows it like a branch. */
	A64_BRANCH_NONE,
	A64_BRANCH_JUMP,
	A64_BRANCH_CALL,
	A64_BRANCH_RETURN,
	A64_BRANCH_ERET,
};

#define A64_IS_CONDITIONAL	BIT(0)
/* It takes its target from a register. */
#define A64_IS_INDIRECT		BIT(1)
/* It authenticates that target. */
#define A64_IS_AUTH		BIT(2)
/* It is WFI, WFE or one of their like, which only some trace units show. */
#define A64_IS_WAIT		BIT(3)
/* It is from an architecture later than Armv8.3. */
#define A64_IS_NEW		BIT(4)

/**
 * struct a64_form - how an instruction changes the flow of control
 * @branch: an enum a64_branch
 * @offset_shift: the lowest bit of a direct branch's offset
 * @offset_bits: the width of that offset, or zero if there is none
 * @traits: A64_IS_*
 */
struct a64_form {
	u8 branch;
	u8 offset_shift;
	u8 offset_bits;
	u8 traits;
};

/* A quick test, which is true of every instruction that a64_form__find() knows. */
static inline bool a64_is_branch_or_system(u32 insn)
{
	return (insn & 0x1c000000) == 0x14000000;
}

static inline bool a64_is_udf(u32 insn)
{
	return !(insn >> 16);
}

/* NULL unless @insn is a branch, or another instruction that a trace unit gives an atom for. */
const struct a64_form *a64_form__find(u32 insn);
/* The distance from @insn to its target, in instructions. Zero unless it is a direct branch. */
s32 a64_form__offset(const struct a64_form *form, u32 insn);

/* The length in bytes of the T32 instruction whose first halfword is @first. */
static inline u32 t32_insn_size(u16 first)
{
	return first >= 0xe800 ? 4 : 2;
}

#endif /* __PERF_ARM_INSN_H */
