// SPDX-License-Identifier: GPL-2.0
#include "tests/cs-etm/decoder/expect.h"
#include "tests/cs-etm/pipeline/fixture.h"
#include "util/auxtrace.h"
#include "util/cs-etm/options.h"

static struct itrace_synth_opts served(const struct fixture *f, const char *letters, bool in_step)
{
	struct itrace_synth_opts given = { .set = false }, opts;
	struct cs_etm_clock clock = { .mode = in_step ? CS_ETM_CLOCK_SIDEBAND : CS_ETM_CLOCK_PERF };

	if (letters)
		EXPECT(!itrace_do_parse_synth_opts(&given, letters, 0));
	cs_etm_options__init(&opts, &given);
	cs_etm_options__restrict(&opts, &f->metadata, &clock);
	return opts;
}

EXPECT_CASE(letters)
{
	struct fixture f;

	if (!EXPECT(!fixture__init(&f)))
		return;
	EXPECT(served(&f, NULL, true).instructions);
	EXPECT(!served(&f, NULL, true).errors && served(&f, "e", true).errors);
	EXPECT(!served(&f, NULL, true).transactions && served(&f, "x", true).transactions);
	EXPECT(!served(&f, "L", false).add_last_branch && served(&f, "L", true).add_last_branch);
	EXPECT(!served(&f, "bw", true).ptwrites);
	EXPECT(!served(&f, "y", true).cycles);
	EXPECT_EQ(served(&f, NULL, true).period_type, PERF_ITRACE_PERIOD_INSTRUCTIONS);
	EXPECT_EQ(served(&f, "ig", true).period_type, PERF_ITRACE_PERIOD_INSTRUCTIONS);
	EXPECT_EQ(served(&f, "i100us", true).period_type, PERF_ITRACE_PERIOD_NANOSECS);
	f.configs[0].trcconfigr |= TRCCONFIGR_CCI;
	EXPECT(served(&f, "y", true).cycles);
	fixture__exit(&f);
}

static struct test_case tests__cs_etm_options[] = {
	TEST_CASE("Only what the recording can give is left on", letters),
	{ .name = NULL, }
};

struct test_suite suite__cs_etm_options = {
	.desc = "cs-etm options",
	.test_cases = tests__cs_etm_options,
};
