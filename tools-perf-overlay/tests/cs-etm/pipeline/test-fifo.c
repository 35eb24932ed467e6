// SPDX-License-Identifier: GPL-2.0
#include "tests/cs-etm/decoder/expect.h"
#include "util/cs-etm/base/fifo.h"

EXPECT_CASE(order)
{
	u32 pushed = 0, popped = 0;
	struct cs_etm_fifo fifo;
	u64 seed = 1;

	cs_etm_fifo__init(&fifo, sizeof(pushed));
	EXPECT(!cs_etm_fifo__first(&fifo));
	for (int i = 0; i < 5000; i++) {
		if (!fifo.nr || expect__random(&seed, 5) < 3) {
			EXPECT_EQ(cs_etm_fifo__push(&fifo, &pushed), 0);
			EXPECT_EQ(*(u32 *)cs_etm_fifo__last(&fifo), pushed++);
		} else {
			EXPECT_EQ(*(u32 *)cs_etm_fifo__first(&fifo), popped++);
			cs_etm_fifo__pop(&fifo);
		}
	}
	EXPECT_EQ(fifo.nr, pushed - popped);
	cs_etm_fifo__exit(&fifo);
}

static struct test_case tests__cs_etm_fifo[] = {
	TEST_CASE("Keeps its order as it wraps and grows", order),
	{ .name = NULL, }
};

struct test_suite suite__cs_etm_fifo = {
	.desc = "cs-etm queue",
	.test_cases = tests__cs_etm_fifo,
};
