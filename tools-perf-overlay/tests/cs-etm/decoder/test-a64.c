// SPDX-License-Identifier: GPL-2.0
#include "expect.h"
#include "opcodes.h"
#include "util/cs-etm/base/a64.h"

#define JCC		LIST(CS_ETM_BRANCH_JUMP, CS_ETM_RANGE_CONDITIONAL)
#define INDIRECT(kind)	LIST(CS_ETM_BRANCH_##kind, CS_ETM_RANGE_INDIRECT)

static const struct {
	u32 insn;
	struct cs_etm_waypoint waypoint;
	/* What an older decoder is given in its place, if anything. */
	u32 stand_in;
} waypoints[] = {
	{ A64_B(-0x8000000),	{ -0x8000000, CS_ETM_BRANCH_JUMP, 0 }, 0 },
	{ A64_BL(0x7fffffc),	{ 0x7fffffc, CS_ETM_BRANCH_CALL, 0 }, 0 },
	{ A64_B_NE(-0x100000),	{ -0x100000, JCC }, 0 },
	{ A64_CBZ(0xffffc),	{ 0xffffc, JCC }, 0 },
	{ A64_TBZ(-0x8000),	{ -0x8000, JCC }, 0 },
	{ A64_BC_NE(8),		{ 8, JCC }, 0x54000040 },
	{ A64_CBGT(-0x400),	{ -0x400, JCC }, 0x54ffe000 },
	{ 0x75011fe0,		{ 0x3fc, JCC }, 0x54001fe0 },		/* CBGT, immediate */
	{ 0x7401c020,		{ 4, JCC }, 0x54000020 },		/* CBHGT */
	{ A64_BR,		{ 0, INDIRECT(JUMP) }, 0 },
	{ 0xd61f0a1f,		{ 0, INDIRECT(JUMP) }, 0 },		/* BRAAZ */
	{ A64_BLR,		{ 0, INDIRECT(CALL) }, 0 },
	{ A64_BLRAA,		{ 0, INDIRECT(CALL) }, 0 },
	{ A64_RET,		{ 0, INDIRECT(RETURN) }, 0 },
	{ A64_RETAA,		{ 0, INDIRECT(RETURN) }, 0 },
	{ A64_RETAASPPC,	{ 0, INDIRECT(RETURN) }, A64_RET },
	{ 0xd65f0fe1,		{ 0, INDIRECT(RETURN) }, A64_RET },	/* RETABSPPCR */
	{ A64_ERET,		{ 0, INDIRECT(ERET) }, 0 },
	{ 0xd69f0fff,		{ 0, INDIRECT(ERET) }, 0 },		/* ERETAB */
	{ A64_ISB,		{ 0, CS_ETM_BRANCH_NONE, 0 }, 0 },
	{ 0xd5233061,		{ 0, CS_ETM_BRANCH_NONE, 0 }, 0 },	/* TSTART */
};

EXPECT_CASE(waypoints)
{
	for (size_t i = 0; i < ARRAY_SIZE(waypoints); i++) {
		const struct cs_etm_waypoint *want = &waypoints[i].waypoint;
		struct cs_etm_waypoint got = {};
		u32 insn = waypoints[i].insn;
		u64 target = 0;

		EXPECT(cs_etm_a64__classify(insn, false, &got));
		EXPECT_EQ(got.offset, want->offset);
		EXPECT_EQ(got.branch, want->branch);
		EXPECT_EQ(got.flags, want->flags);
		EXPECT_EQ(cs_etm_a64__direct_target(insn, 1ULL << 40, &target), !!want->offset);
		EXPECT_EQ(target, want->offset ? (1ULL << 40) + want->offset : 0);
		EXPECT_EQ(cs_etm_a64__backport(insn), waypoints[i].stand_in ?: insn);
	}
}

EXPECT_CASE(others)
{
	/* NOP, SVC, DSB SY, SB, PACIASP, BTI C, ADD */
	static const u32 others[] = {
		A64_NOP, 0xd4000001, 0xd5033f9f, 0xd50330ff, 0xd503233f, 0xd503245f, 0x91000400,
	};
	struct cs_etm_waypoint got;

	for (size_t i = 0; i < ARRAY_SIZE(others); i++) {
		EXPECT(!cs_etm_a64__classify(others[i], true, &got));
		EXPECT(!cs_etm_a64__is_udf(others[i]));
	}
	EXPECT(cs_etm_a64__classify(A64_WFI, true, &got));
	EXPECT(!cs_etm_a64__classify(A64_WFI, false, &got));
	EXPECT(cs_etm_a64__is_udf(0xffff));
}

static struct test_case tests__cs_etm_a64[] = {
	TEST_CASE("Waypoints", waypoints),
	TEST_CASE("Other instructions", others),
	{ .name = NULL, }
};

struct test_suite suite__cs_etm_a64 = {
	.desc = "cs-etm A64 classifier",
	.test_cases = tests__cs_etm_a64,
};
