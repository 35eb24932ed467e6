/* SPDX-License-Identifier: GPL-2.0 */
/* Checks that report a failure and carry on, so that a test has one way out. */
#ifndef PERF_TESTS_CS_ETM_EXPECT_H
#define PERF_TESTS_CS_ETM_EXPECT_H

#include <linux/kernel.h>
#include <linux/types.h>

#include "tests/tests.h"

#define EXPECT(cond)		expect__equal(__FILE__, __LINE__, #cond, !!(cond), true)
#define EXPECT_EQ(got, want)	expect__equal(__FILE__, __LINE__, #got, got, want)
#define EXPECT_TEXT(got, want)	expect__text(__FILE__, __LINE__, got, want)

/* Define a test case from a function that makes such checks. It is skipped unless @can_run. */
#define EXPECT_CASE_IF(name, can_run)							\
	static void check_##name(void);							\
	static int test__##name(struct test_suite *t __maybe_unused, int i __maybe_unused)	\
	{										\
		return (can_run) ? expect__run(check_##name) : TEST_SKIP;		\
	}										\
	static void check_##name(void)

#define EXPECT_CASE(name)	EXPECT_CASE_IF(name, true)

/* Define and list a test case that needs the library. Include decode/opencsd.h for these. */
#define EXPECT_OPENCSD_CASE(name)	EXPECT_CASE_IF(name, CS_ETM_HAS_OPENCSD)
#define OPENCSD_CASE(desc, name)	TEST_CASE_REASON(desc, name, "built without OpenCSD")

/* For macros that stand for several initializers or arguments. */
#define LIST(items...)		items
/* A pointer to some bytes, and their number. */
#define BYTES(bytes...)		LIST((const u8[]){ bytes }, sizeof((const u8[]){ bytes }))

bool expect__equal(const char *file, int line, const char *what, u64 got, u64 want);
bool expect__text(const char *file, int line, const char *got, const char *want);
int expect__run(void (*check)(void));

/* Divert stdout, and turn -v off, until the second call, which returns what was written. */
void expect__capture_stdout(void);
const char *expect__captured(void);

/* The same numbers, each less than @limit, on every run and every host. */
u32 expect__random(u64 *seed, u32 limit);

#endif /* PERF_TESTS_CS_ETM_EXPECT_H */
