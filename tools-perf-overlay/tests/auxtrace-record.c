// SPDX-License-Identifier: GPL-2.0
/*
 * Check the limits that perf record sets for every tracer, with a made-up one.
 */
#include <errno.h>
#include <stdlib.h>

#include <linux/kernel.h>

#include "tests.h"
#include "util/auxtrace.h"
#include "util/debug.h"
#include "util/event.h"
#include "util/evlist.h"
#include "util/record.h"
#include "util/session.h"
#include "util/synthetic-events.h"

static size_t info_size, written_size;

/* As every tracer does it. */
static int parse_size(struct auxtrace_record *itr __maybe_unused, struct record_opts *opts,
		      const char *str)
{
	char *end;

	opts->auxtrace_snapshot_size = strtoull(str, &end, 0);
	return *end ? -1 : 0;
}

static int test__size(struct test_suite *test __maybe_unused, int subtest __maybe_unused)
{
	static const struct {
		const char *str;
		size_t size;
	} good[] = {
		{ "", 0 }, { "e", 0 }, { "4096", 4096 }, { "0x1B", 27 }, { "10B", 10 },
		{ "64K", 65536 }, { "64k", 65536 }, { "e1M", 1048576 }, { "2G", 2147483648U },
	};
	static const char * const bad[] = {
		"M", "1X", "1MB", "1.5M", "-1", "1Me", "17179869184G", "99999999999999999999",
	};
	struct auxtrace_record itr = { .parse_snapshot_options = parse_size };

	for (size_t i = 0; i < ARRAY_SIZE(good); i++) {
		struct record_opts opts = { .auxtrace_snapshot_size = 1 };

		pr_debug("-S%s\n", good[i].str);
		TEST_ASSERT_VAL("refused",
				!auxtrace_parse_snapshot_options(&itr, &opts, good[i].str));
		TEST_ASSERT_VAL("wrong size", opts.auxtrace_snapshot_size == good[i].size);
		TEST_ASSERT_VAL("wrong e", opts.auxtrace_snapshot_on_exit == (*good[i].str == 'e'));
	}
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		struct record_opts opts = {};

		pr_debug("-S%s\n", bad[i]);
		TEST_ASSERT_EQUAL("not explained",
				  auxtrace_parse_snapshot_options(&itr, &opts, bad[i]), -EINVAL);
	}
	return TEST_OK;
}

static size_t get_info_size(struct auxtrace_record *itr __maybe_unused,
			    struct evlist *evlist __maybe_unused)
{
	return info_size;
}

static int fill_info(struct auxtrace_record *itr __maybe_unused,
		     struct perf_session *session __maybe_unused,
		     struct perf_record_auxtrace_info *info __maybe_unused,
		     size_t size __maybe_unused)
{
	return 0;
}

static int write_info(const struct perf_tool *tool __maybe_unused, union perf_event *event,
		      struct perf_sample *sample __maybe_unused,
		      struct machine *machine __maybe_unused)
{
	written_size = event->header.size;
	return 0;
}

static int synthesize_info(size_t size)
{
	struct auxtrace_record itr = { .info_priv_size = get_info_size, .info_fill = fill_info };
	struct perf_session session = { .evlist = evlist__new() };
	int err;

	if (!session.evlist)
		return -ENOMEM;

	info_size = size;
	written_size = 0;
	err = perf_event__synthesize_auxtrace_info(&itr, NULL, &session, write_info);
	evlist__put(session.evlist);
	return err;
}

static int test__info(struct test_suite *test __maybe_unused, int subtest __maybe_unused)
{
	TEST_ASSERT_EQUAL("refused the largest record", synthesize_info(65512), 0);
	TEST_ASSERT_VAL("wrong size", written_size == 65528);
	TEST_ASSERT_EQUAL("let the size wrap", synthesize_info(65520), -E2BIG);
	TEST_ASSERT_VAL("wrote it anyway", !written_size);
	return TEST_OK;
}

static struct test_case tests__auxtrace_record[] = {
	TEST_CASE("The size of -S", size),
	TEST_CASE("The size of AUXTRACE_INFO", info),
	{ .name = NULL, }
};

struct test_suite suite__auxtrace_record = {
	.desc = "AUX snapshot and tracer limits",
	.test_cases = tests__auxtrace_record,
};
