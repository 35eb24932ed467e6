// SPDX-License-Identifier: GPL-2.0
#include "expect.h"
#include "util/cs-etm/base/batch.h"

EXPECT_CASE(order)
{
	struct cs_etm_range range = { .insns = 3, .size = 12 };
	struct cs_etm_batch batch = {};

	for (u32 i = 0; i < 1000; i++) {
		range.start = i;
		EXPECT(!cs_etm_batch__note(&batch, CS_ETM_NOTE_CYCLES, i));
		EXPECT(!cs_etm_batch__add_range(&batch, range));
	}
	for (u32 i = 0; i < 1000; i++) {
		EXPECT_EQ(cs_etm_batch__insns(&batch, i), 3 * i);
		EXPECT_EQ(batch.ranges[i].start, i);
		EXPECT_EQ(batch.notes[i].position, i);
		EXPECT_EQ(batch.notes[i].value, i);
	}
	cs_etm_batch__exit(&batch);
	EXPECT(!batch.ranges && !batch.nr_ranges && !batch.max_notes);
}

EXPECT_CASE(limit)
{
	struct cs_etm_range range = { .insns = 1 };
	struct cs_etm_batch batch = {};

	while (!cs_etm_batch__is_full(&batch) && EXPECT(!cs_etm_batch__add_range(&batch, range)))
		;
	EXPECT_EQ(batch.nr_ranges, CS_ETM_BATCH_FULL_RANGES);
	EXPECT(!cs_etm_batch__add_range(&batch, range));

	cs_etm_batch__clear(&batch);
	while (!cs_etm_batch__is_full(&batch) &&
	       EXPECT(!cs_etm_batch__note(&batch, CS_ETM_NOTE_CYCLES, 1)))
		;
	EXPECT_EQ(batch.nr_notes, CS_ETM_BATCH_FULL_NOTES);
	cs_etm_batch__exit(&batch);
}

static struct test_case tests__cs_etm_batch[] = {
	TEST_CASE("Notes keep their place among ranges", order),
	TEST_CASE("Ranges or notes fill a batch", limit),
	{ .name = NULL, }
};

struct test_suite suite__cs_etm_batch = {
	.desc = "cs-etm batches",
	.test_cases = tests__cs_etm_batch,
};
