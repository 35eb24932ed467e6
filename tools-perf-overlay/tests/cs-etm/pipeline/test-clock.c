// SPDX-License-Identifier: GPL-2.0
#include <linux/time64.h>

#include "tests/cs-etm/decoder/expect.h"
#include "tests/cs-etm/pipeline/fixture.h"
#include "util/cs-etm/time/suspend.h"

static int mode(const struct fixture *f, bool timeless, bool trusted, bool timed_sideband)
{
	struct perf_record_time_conv conv = { .time_mult = 20, .time_shift = 1, .time_zero = 7 };
	struct cs_etm_clock clock;

	cs_etm_clock__init(&clock, &f->metadata, &conv,
			   (struct cs_etm_clock_options){ timeless, trusted, timed_sideband, 0 });
	EXPECT_EQ(cs_etm_clock__time(&clock, 100), clock.mode >= CS_ETM_CLOCK_PERF ? 1007 : 100);
	return clock.mode;
}

EXPECT_CASE(modes)
{
	struct fixture f;

	if (!EXPECT(!fixture__init(&f)))
		return;
	EXPECT_EQ(mode(&f, false, false, true), CS_ETM_CLOCK_SIDEBAND);
	EXPECT_EQ(mode(&f, false, false, false), CS_ETM_CLOCK_PERF);
	EXPECT_EQ(mode(&f, true, false, true), CS_ETM_CLOCK_NONE);
	f.configs[1].ts_source = 0;
	EXPECT_EQ(mode(&f, false, false, true), CS_ETM_CLOCK_FOREIGN);
	EXPECT_EQ(mode(&f, false, true, true), CS_ETM_CLOCK_SIDEBAND);
	f.configs[2].trcconfigr = 0;
	EXPECT_EQ(mode(&f, false, true, true), CS_ETM_CLOCK_NONE);
	fixture__exit(&f);
}

/*
 * Each three of @ms are an AUX record: two timestamps, and the time at which it
 * was written. Returns what the timestamp @asked then stands for.
 */
static u64 corrected(const u8 *ms, size_t nr, u64 asked)
{
	struct cs_etm_clock clock = { .mode = CS_ETM_CLOCK_SIDEBAND };
	struct cs_etm_suspend_finder finder = { .clock = &clock };
	struct etm_encoder encoder;
	struct tape tape;
	struct fixture f;
	u64 time;

	EXPECT(!fixture__init(&f));
	cs_etm_fifo__init(&clock.suspends, sizeof(struct cs_etm_suspend));
	for (size_t i = 0; i < nr; i += 3) {
		struct cs_etm_fragment fragment = {
			.origin.time = ms[i + 2] * NSEC_PER_MSEC,
			.flags = CS_ETM_FRAGMENT_RAW,
		};

		tape__start_trace(&tape, &encoder);
		etm_encoder__timestamp(&encoder, ms[i] * NSEC_PER_MSEC);
		etm_encoder__timestamp(&encoder, ms[i + 1] * NSEC_PER_MSEC);
		fragment.bytes = fixture__bytes(&f, tape.bytes, tape.len);
		EXPECT(!cs_etm_suspend_finder__check(&finder, &fragment, f.configs));
	}
	EXPECT(!cs_etm_suspend_finder__finish(&finder));

	time = cs_etm_clock__time(&clock, asked * NSEC_PER_MSEC);
	cs_etm_clock__exit(&clock);
	fixture__exit(&f);
	return time / NSEC_PER_MSEC;
}

EXPECT_CASE(suspends)
{
	static const u8 twice[] = { 1, 2, 2,  3, 54, 4,  55, 56, 6,  157, 158, 8,  159, 160, 10 };

	EXPECT_EQ(corrected(twice, sizeof(twice), 3), 3);
	EXPECT_EQ(corrected(twice, sizeof(twice), 54), 4);
	EXPECT_EQ(corrected(twice, sizeof(twice), 157), 7);
	/* One witness will do if nothing comes after it. */
	EXPECT_EQ(corrected(twice, 6, 54), 4);
	/* The trace after the second record shows that its timestamp was damaged. */
	EXPECT_EQ(corrected(BYTES(1, 2, 2,  3, 54, 4,  5, 60, 60), 60), 60);
}

static struct test_case tests__cs_etm_clock[] = {
	TEST_CASE("The mode follows the recording and the options", modes),
	TEST_CASE("A suspend is taken off the timestamps, but damage is not", suspends),
	{ .name = NULL, }
};

struct test_suite suite__cs_etm_clock = {
	.desc = "cs-etm clock",
	.test_cases = tests__cs_etm_clock,
};
