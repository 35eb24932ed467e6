// SPDX-License-Identifier: GPL-2.0
#include "tests/cs-etm/decoder/expect.h"
#include "util/auxtrace.h"
#include "util/cs-etm/output/log.h"
#include "util/event.h"

/* The log of two events and a batch, an error, and one more line. */
static const char *logged(const char *letters, unsigned int on_error_size)
{
	static const union perf_event comm = { .header.type = PERF_RECORD_COMM };
	static const union perf_event sample = { .header.type = PERF_RECORD_SAMPLE };
	struct cs_etm_range range = { 0x100, 2, 8, CS_ETM_BRANCH_JUMP, CS_ETM_RANGE_CONDITIONAL };
	struct cs_etm_note note = { .type = CS_ETM_NOTE_OVERFLOW, .position = 1 };
	const struct cs_etm_batch batch = { &range, &note, 1, 1, .reached = 0 };
	struct itrace_synth_opts opts = { .set = false };
	struct cs_etm_log *log;

	if (!EXPECT(!itrace_do_parse_synth_opts(&opts, letters, 0)))
		return "";
	opts.log_on_error_size = on_error_size;
	if (!EXPECT(!cs_etm_log__open(&log, &opts)))
		return "";

	expect__capture_stdout();
	cs_etm_log__event(log, &comm, 5);
	cs_etm_log__event(log, &sample, 6);
	cs_etm_log__batch(log, &batch);
	cs_etm_log__error(log);
	cs_etm_log__printf(log, "after\n");
	cs_etm_log__close(log);
	return expect__captured();
}

#define BATCH	"  range 0x100-0x108, 2 instructions, jump not taken\n  overflow\n"

EXPECT_CASE(events)
{
	EXPECT_TEXT(logged("b", 0), "");
	EXPECT_TEXT(logged("d+o", 0), "event COMM, time 5\n" BATCH "after\n");
	EXPECT_TEXT(logged("d+o-a", 0), BATCH "after\n");
	EXPECT_TEXT(logged("d+o+a", 0),
		    "event COMM, time 5\nevent SAMPLE, time 6\n" BATCH "after\n");
}

EXPECT_CASE(on_error)
{
	EXPECT_TEXT(logged("d+o+e", 1000), "event COMM, time 5\n" BATCH);
	EXPECT_TEXT(logged("d+o+e", 30), "  overflow\n");
}

static struct test_case tests__cs_etm_log[] = {
	TEST_CASE("Has the events that are asked for", events),
	TEST_CASE("Keeps whole lines for an error", on_error),
	{ .name = NULL, }
};

struct test_suite suite__cs_etm_log = {
	.desc = "cs-etm debug log",
	.test_cases = tests__cs_etm_log,
};
