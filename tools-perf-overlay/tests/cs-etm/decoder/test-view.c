// SPDX-License-Identifier: GPL-2.0
#include "batch-text.h"
#include "expect.h"
#include "fake-code.h"
#include "opcodes.h"
#include "util/cs-etm/decode/run.h"

static const u32 nop = A64_NOP;

static u64 enter(struct cs_etm_view *view, u32 context_id)
{
	struct cs_etm_context context = { .context_id = context_id, .has_context_id = true };

	cs_etm_view__enter(view, &context);
	return view->space->tag;
}

EXPECT_CASE(contexts)
{
	struct cs_etm_view view;
	struct fake_code fake;
	u64 tag;

	fake_code__init(&fake);
	fake_code__map(&fake, 0x1000, &nop, 1)->context_id = 1;
	fake_code__map(&fake, 0x1000, &nop, 1)->context_id = 2;
	cs_etm_view__init(&view, &fake.code);

	tag = enter(&view, 1);
	EXPECT_EQ(cs_etm_view__image(&view, 0x1000)->id, 1);
	EXPECT(enter(&view, 2) != tag);
	EXPECT_EQ(cs_etm_view__image(&view, 0x1000)->id, 2);
	EXPECT_EQ(enter(&view, 1), tag);
	EXPECT_EQ(cs_etm_view__image(&view, 0x1000)->id, 1);
	EXPECT_EQ(fake.nr_finds, 2);

	/* A context that is not the current one is forgotten too. */
	fake_code__map(&fake, 0x1000, &nop, 1)->context_id = 2;
	cs_etm_view__forget(&view);
	EXPECT(view.space->tag != tag);
	EXPECT_EQ(cs_etm_view__image(&view, 0x1000)->id, 1);
	enter(&view, 2);
	EXPECT_EQ(cs_etm_view__image(&view, 0x1000)->id, 3);

	for (u32 id = 3; id < 3 * CS_ETM_VIEW_SPACES; id++) {
		enter(&view, id);
		EXPECT(!cs_etm_view__image(&view, 0x1000));
	}
}

EXPECT_CASE(images)
{
	struct cs_etm_view view;
	struct fake_code fake;
	u8 buf[8];

	fake_code__init(&fake);
	for (u64 i = 0; i < FAKE_CODE_MAPS; i++)
		fake_code__map(&fake, 4 * i, &nop, 1);
	cs_etm_view__init(&view, &fake.code);

	for (u64 i = 0; i < 2 * FAKE_CODE_MAPS; i++)
		EXPECT_EQ(cs_etm_view__image(&view, 4 * (i % FAKE_CODE_MAPS))->id,
			  1 + i % FAKE_CODE_MAPS);
	EXPECT_EQ(cs_etm_view__read(&view, 2, buf, sizeof(buf)), 2);
	EXPECT_EQ(buf[1], A64_NOP >> 24);
	EXPECT_EQ(cs_etm_view__read(&view, 0x1000, buf, sizeof(buf)), 0);
}

EXPECT_CASE(runs)
{
	/* A wide instruction lies across each multiple of four. */
	static const u32 t32 = T32(0x8000, 0xf3af);
	struct cs_etm_run run = {
		.start	= 0,
		.size	= 0x8006,
		.insns	= 0x2002,
		.branch	= CS_ETM_BRANCH_RETURN,
		.flags	= CS_ETM_T32 << CS_ETM_RANGE_SET_SHIFT | CS_ETM_RANGE_TAKEN,
	};
	struct cs_etm_batch batch = {};
	struct cs_etm_view view;
	struct fake_code fake;

	fake_code__init(&fake);
	fake_code__map(&fake, 0, &t32, 1)->image.end = 0x10000;
	cs_etm_view__init(&view, &fake.code);

	EXPECT(!cs_etm_run__emit(&run, &view, &batch));
	cs_etm_run__cut(&run, &view, 100, 2);
	EXPECT(!cs_etm_run__emit(&run, &view, &batch));
	cs_etm_run__cut(&run, &view, 4, 100);
	EXPECT(run.flags & CS_ETM_RANGE_NARROW);
	EXPECT(!cs_etm_run__emit(&run, &view, &batch));
	EXPECT_TEXT(batch_text(&batch),
		    "0-7ffe t32*8192, 7ffe-8006 return t32*2, 0-6 t32*2, 0-2 t32*1");
	cs_etm_batch__exit(&batch);
}

static struct test_case tests__cs_etm_view[] = {
	TEST_CASE("Each context has its own images", contexts),
	TEST_CASE("Many images", images),
	TEST_CASE("Cutting and splitting runs", runs),
	{ .name = NULL, }
};

struct test_suite suite__cs_etm_view = {
	.desc = "cs-etm view of the code",
	.test_cases = tests__cs_etm_view,
};
