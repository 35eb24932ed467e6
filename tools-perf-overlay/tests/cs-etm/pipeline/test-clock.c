// SPDX-License-Identifier: GPL-2.0
#include "tests/cs-etm/decoder/expect.h"
#include "tests/cs-etm/pipeline/fixture.h"
#include "util/cs-etm/time/clock.h"

/* The policy as a number: 0 timeless, 1 ordered, 2 synced, 3 in step. */
static int policy(const struct fixture *f, bool timeless, bool trusted, bool timed_sideband)
{
	struct perf_record_time_conv conv = { .time_mult = 20, .time_shift = 1, .time_zero = 7 };
	struct cs_etm_clock clock;

	cs_etm_clock__init(&clock, &f->metadata, &conv,
			   (struct cs_etm_clock_options){ timeless, trusted, timed_sideband });
	EXPECT_EQ(cs_etm_clock__time(&clock, 100), clock.synced ? 1007 : 100);
	return clock.ordered + clock.synced + clock.in_step;
}

EXPECT_CASE(policies)
{
	struct fixture f;

	if (!EXPECT(!fixture__init(&f)))
		return;
	EXPECT_EQ(policy(&f, false, false, true), 3);
	EXPECT_EQ(policy(&f, false, false, false), 2);
	EXPECT_EQ(policy(&f, true, false, true), 0);
	f.configs[1].ts_source = 0;
	EXPECT_EQ(policy(&f, false, false, true), 1);
	EXPECT_EQ(policy(&f, false, true, true), 3);
	f.configs[2].trcconfigr = 0;
	EXPECT_EQ(policy(&f, false, true, true), 0);
	cs_etm_topology__exit(&f.topology);
}

EXPECT_CASE(inverse)
{
	u64 seed = 1;

	for (int i = 0; i < 2000; i++) {
		struct cs_etm_line line = { .from = expect__random(&seed, 99),
					    .start = 1ULL << 60 };
		u64 span = (u64)expect__random(&seed, 1000) << (i % 40), time;
		u32 position;

		line.to = line.from + 1 + expect__random(&seed, 3000);
		line.end = line.start + span;
		time = line.start + span / 1000 * expect__random(&seed, 1000) + span % 7;
		position = cs_etm_line__position(&line, time);

		EXPECT_EQ(cs_etm_line__time(&line, line.to), line.end);
		EXPECT(cs_etm_line__time(&line, position) <= time);
		EXPECT(position == line.to || cs_etm_line__time(&line, position + 1) > time);
	}
}

static struct test_case tests__cs_etm_clock[] = {
	TEST_CASE("The policy follows the recording and the options", policies),
	TEST_CASE("Position is the inverse of time", inverse),
	{ .name = NULL, }
};

struct test_suite suite__cs_etm_clock = {
	.desc = "cs-etm clock",
	.test_cases = tests__cs_etm_clock,
};
