// SPDX-License-Identifier: GPL-2.0
#include <linux/bitops.h>
#include <linux/kernel.h>

#include "a64.h"

#define B_EQ		0x54000000
#define RET		0xd65f03c0
#define ERET		0xd69f03e0
#define HINT		0xd503201f
#define HINT_MASK	0xfffff01f
#define WFE		0xd503205f
#define WFI		0xd503207f

/* The instruction is a waypoint only if the trace unit traces WFI and WFE. */
#define IS_WFX		BIT(0)
/* The instruction is from an architecture later than Armv8.3. */
#define IS_NEW		BIT(1)

struct form {
	u8 branch;
	u8 flags;
	/* Where a direct branch has its offset, which counts instructions. */
	u8 offset_shift;
	u8 offset_bits;
};

struct encoding {
	u32 mask;
	u32 value;
	struct form form;
	u8 traits;
};

#define DIRECT(kind)		{ CS_ETM_BRANCH_##kind, 0, 0, 26 }
#define CONDITIONAL(bits)	{ CS_ETM_BRANCH_JUMP, CS_ETM_RANGE_CONDITIONAL, 5, bits }
#define INDIRECT(kind)		{ CS_ETM_BRANCH_##kind, CS_ETM_RANGE_INDIRECT, 0, 0 }
#define NO_BRANCH		{ CS_ETM_BRANCH_NONE, 0, 0, 0 }

/* The commonest come first, and the first match counts. */
static const struct encoding encodings[] = {
	{ 0xff000010, 0x54000000, CONDITIONAL(19), 0 },		/* B.cond */
	{ 0xfc000000, 0x94000000, DIRECT(CALL), 0 },		/* BL */
	{ 0x7e000000, 0x34000000, CONDITIONAL(19), 0 },		/* CBZ, CBNZ */
	{ 0xfc000000, 0x14000000, DIRECT(JUMP), 0 },		/* B */
	{ 0xfffffc1f, 0xd65f0000, INDIRECT(RETURN), 0 },	/* RET */
	{ 0x7e000000, 0x36000000, CONDITIONAL(14), 0 },		/* TBZ, TBNZ */
	{ 0xfffffc1f, 0xd61f0000, INDIRECT(JUMP), 0 },		/* BR */
	{ 0xfffffc1f, 0xd63f0000, INDIRECT(CALL), 0 },		/* BLR */
	{ 0xfffffbff, 0xd65f0bff, INDIRECT(RETURN), 0 },	/* RETAA, RETAB */
	{ 0xfffff800, 0xd71f0800, INDIRECT(JUMP), 0 },		/* BRAA, BRAB */
	{ 0xfffff81f, 0xd61f081f, INDIRECT(JUMP), 0 },		/* BRAAZ, BRABZ */
	{ 0xfffff800, 0xd73f0800, INDIRECT(CALL), 0 },		/* BLRAA, BLRAB */
	{ 0xfffff81f, 0xd63f081f, INDIRECT(CALL), 0 },		/* BLRAAZ, BLRABZ */
	{ 0xffffffff, 0xd69f03e0, INDIRECT(ERET), 0 },		/* ERET */
	{ 0xfffffbff, 0xd69f0bff, INDIRECT(ERET), 0 },		/* ERETAA, ERETAB */
	{ 0xfffff0ff, 0xd50330df, NO_BRANCH, 0 },		/* ISB */
	{ 0xffffffe0, 0xd5233060, NO_BRANCH, 0 },		/* TSTART */
	{ 0xffffffdf, 0xd503205f, NO_BRANCH, IS_WFX },		/* WFE, WFI */
	{ 0xffffffc0, 0xd5031000, NO_BRANCH, IS_WFX },		/* WFET, WFIT */
	{ 0xff000010, 0x54000010, CONDITIONAL(19), IS_NEW },	/* BC.cond */
	{ 0x7f00c000, 0x74000000, CONDITIONAL(9), IS_NEW },	/* CB<cc>, register */
	{ 0x7f004000, 0x75000000, CONDITIONAL(9), IS_NEW },	/* CB<cc>, immediate */
	{ 0xff008000, 0x74008000, CONDITIONAL(9), IS_NEW },	/* CBB<cc>, CBH<cc> */
	{ 0xffc0001f, 0x5500001f, INDIRECT(RETURN), IS_NEW },	/* RETAASPPC, RETABSPPC */
	{ 0xfffffbe0, 0xd65f0be0, INDIRECT(RETURN), IS_NEW },	/* RETAASPPCR, RETABSPPCR */
	{ 0xfffffbff, 0xd6ff03e0, INDIRECT(ERET), IS_NEW },	/* TEXIT */
};

/* NOP, BTI, PACIASP and the like are common, and would be tried against the whole table. */
static bool is_plain_hint(u32 insn)
{
	return (insn & HINT_MASK) == HINT && insn != WFE && insn != WFI;
}

static const struct encoding *find_encoding(u32 insn)
{
	if (!cs_etm_a64__may_be_waypoint(insn) || is_plain_hint(insn))
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(encodings); i++) {
		if ((insn & encodings[i].mask) == encodings[i].value)
			return &encodings[i];
	}
	return NULL;
}

/* The distance from a direct branch to its target, in instructions. */
static s32 encoding__offset(const struct encoding *encoding, u32 insn)
{
	if (!encoding->form.offset_bits)
		return 0;
	return sign_extend64(insn >> encoding->form.offset_shift, encoding->form.offset_bits - 1);
}

bool cs_etm_a64__classify(u32 insn, bool wfx, struct cs_etm_waypoint *waypoint)
{
	const struct encoding *encoding = find_encoding(insn);

	if (!encoding || ((encoding->traits & IS_WFX) && !wfx))
		return false;
	waypoint->offset = encoding__offset(encoding, insn) * CS_ETM_A64_INSN_SIZE;
	waypoint->branch = encoding->form.branch;
	waypoint->flags = encoding->form.flags;
	return true;
}

bool cs_etm_a64__direct_target(u32 insn, u64 addr, u64 *target)
{
	const struct encoding *encoding = find_encoding(insn);

	if (!encoding || !encoding->form.offset_bits)
		return false;
	*target = addr + (s64)encoding__offset(encoding, insn) * CS_ETM_A64_INSN_SIZE;
	return true;
}

u32 cs_etm_a64__backport(u32 insn)
{
	const struct encoding *encoding = find_encoding(insn);

	if (!encoding || !(encoding->traits & IS_NEW))
		return insn;
	if (encoding->form.offset_bits)
		return B_EQ | (encoding__offset(encoding, insn) & GENMASK(18, 0)) << 5;
	return encoding->form.branch == CS_ETM_BRANCH_RETURN ? RET : ERET;
}
