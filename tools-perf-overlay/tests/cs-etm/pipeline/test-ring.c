// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "tests/cs-etm/decoder/expect.h"
#include "util/branch.h"
#include "util/cs-etm/output/ring.h"

#define NR_RANGES	4000
#define DEPTH		16

/* The stack must be the last taken branches of the first @nr ranges. */
static void expect_stack(const struct branch_stack *stack, const struct cs_etm_range *ranges,
			 u32 nr)
{
	u32 depth = 0;

	while (nr-- && depth < DEPTH) {
		if (!(ranges[nr].flags & CS_ETM_RANGE_TAKEN))
			continue;
		EXPECT_EQ(stack->entries[depth].from, ranges[nr].start + 4);
		EXPECT_EQ(stack->entries[depth++].to, ranges[nr + 1].start);
	}
	EXPECT_EQ(stack->nr, depth);
}

EXPECT_CASE(pieces)
{
	struct branch_stack *stack = calloc(1, sizeof(*stack) + DEPTH * sizeof(stack->entries[0]));
	static struct cs_etm_range ranges[NR_RANGES + 1];
	struct cs_etm_ring ring;
	u64 seed = 1;

	if (!EXPECT(!cs_etm_ring__init(&ring, DEPTH) && stack)) {
		free(stack);
		return;
	}
	for (u32 i = 0; i <= NR_RANGES; i++) {
		ranges[i] = (struct cs_etm_range){ .start = 0x1000 + 16 * i, .size = 8 };
		ranges[i].flags = expect__random(&seed, 3) ? 0 : CS_ETM_RANGE_TAKEN;
	}

	for (u32 longest = 1; longest < NR_RANGES; longest *= 3) {
		cs_etm_ring__clear(&ring);
		for (u32 done = 0, nr; done < NR_RANGES; done += nr) {
			nr = 1 + expect__random(&seed, min(longest, NR_RANGES - done));
			if (nr == 1 && ranges[done].flags)
				cs_etm_ring__add(&ring, ranges[done].start + 4,
						 ranges[done + 1].start, 0);
			else
				cs_etm_ring__add_ranges(&ring, ranges + done, nr, 0);
			if (done + nr == NR_RANGES || (longest > 9 && !expect__random(&seed, 4))) {
				cs_etm_ring__copy(&ring, 0, DEPTH, stack);
				expect_stack(stack, ranges, done + nr);
			}
		}
	}
	cs_etm_ring__exit(&ring);
	free(stack);
}

EXPECT_CASE(since)
{
	struct cs_etm_ring ring;

	if (!EXPECT(!cs_etm_ring__init(&ring, DEPTH)))
		return;
	cs_etm_ring__add(&ring, 0x100, 0x200, 0);
	cs_etm_ring__add(&ring, 0x210, 0x8000, 0);
	cs_etm_ring__add(&ring, 0x8020, 0x9000, 0);
	cs_etm_ring__add(&ring, 0x9020, 0xa000, 0);
	EXPECT_EQ(cs_etm_ring__since(&ring, 0x210, 0x8000), 3);
	EXPECT_EQ(cs_etm_ring__since(&ring, 0x8010, 0x8000), 2);
	cs_etm_ring__exit(&ring);
}

static struct test_case tests__cs_etm_ring[] = {
	TEST_CASE("The same however the branches are added", pieces),
	TEST_CASE("Leaves out the branches since another event", since),
	{ .name = NULL, }
};

struct test_suite suite__cs_etm_ring = {
	.desc = "cs-etm branch ring",
	.test_cases = tests__cs_etm_ring,
};
