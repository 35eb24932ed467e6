// SPDX-License-Identifier: GPL-2.0
#include <linux/perf_event.h>

#include "tests/cs-etm/decoder/expect.h"
#include "tests/cs-etm/pipeline/fixture.h"
#include "util/cs-etm/input/horizon.h"

static void record(struct cs_etm_horizon *horizon, int cpu, u64 time, u64 flags)
{
	struct cs_etm_record aux = {
		.origin = { .time = time, .cpu = CPU(cpu) },
		.flags = PERF_AUX_FLAG_CORESIGHT_FORMAT_RAW | flags,
	};

	cs_etm_horizon__record(horizon, &aux);
}

EXPECT_CASE(waits)
{
	struct cs_etm_horizon horizon;
	struct fixture f;

	if (!EXPECT(!fixture__init(&f) && !cs_etm_horizon__init(&horizon, &f.topology)))
		return;
	EXPECT_EQ(cs_etm_horizon__time(&horizon, 99), 0);
	cs_etm_horizon__start(&horizon, CPU(2), 10);
	record(&horizon, 2, 20, 0);
	/* This may be a kernel that does not announce every start. */
	EXPECT_EQ(cs_etm_horizon__time(&horizon, 99), 20);

	cs_etm_horizon__start(&horizon, CPU(5), 25);
	cs_etm_horizon__start(&horizon, CPU(2), 30);
	record(&horizon, 2, 40, 0);
	EXPECT_EQ(cs_etm_horizon__time(&horizon, 99), 25);
	record(&horizon, 5, 50, PERF_AUX_FLAG_COLLISION);
	EXPECT_EQ(cs_etm_horizon__time(&horizon, 99), 50);
	record(&horizon, 5, 60, 0);
	EXPECT_EQ(cs_etm_horizon__time(&horizon, 99), 99);

	/* Nothing announced this, so CPU 50 might be running too. */
	record(&horizon, 5, 70, 0);
	EXPECT_EQ(cs_etm_horizon__time(&horizon, 99), 0);
	cs_etm_horizon__exit(&horizon);
	fixture__exit(&f);
}

static struct test_case tests__cs_etm_horizon[] = {
	TEST_CASE("Waits for each unit that may be running", waits),
	{ .name = NULL, }
};

struct test_suite suite__cs_etm_horizon = {
	.desc = "cs-etm horizon of a pipe",
	.test_cases = tests__cs_etm_horizon,
};
