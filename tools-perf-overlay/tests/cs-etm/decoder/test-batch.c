// SPDX-License-Identifier: GPL-2.0
#include <errno.h>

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
	/* The most instructions that a range can have. */
	struct cs_etm_range range = { .insns = CS_ETM_RANGE_MAX_SIZE / 2 };
	struct cs_etm_batch batch = {};
	int err;

	do {
		err = cs_etm_batch__add_range(&batch, range);
	} while (!err);
	EXPECT_EQ(err, -E2BIG);
	EXPECT_EQ(batch.nr_ranges, CS_ETM_BATCH_MAX_RANGES);
	EXPECT_EQ(cs_etm_batch__insns(&batch, batch.nr_ranges), (u64)batch.nr_ranges * range.insns);
	cs_etm_batch__exit(&batch);
}

static struct test_case tests__cs_etm_batch[] = {
	TEST_CASE("Notes keep their place among ranges", order),
	TEST_CASE("The count of instructions cannot wrap", limit),
	{ .name = NULL, }
};

struct test_suite suite__cs_etm_batch = {
	.desc = "cs-etm batches",
	.test_cases = tests__cs_etm_batch,
};
