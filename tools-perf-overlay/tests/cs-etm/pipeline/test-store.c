// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <unistd.h>

#include "tests/cs-etm/decoder/expect.h"
#include "util/cs-etm/input/store.h"
#include "util/data.h"

#define LIMIT	(64 << 10)
#define LARGE	(1024 << 10)

static void expect_marks(struct cs_etm_store *store, struct perf_data *data, u64 asked, u64 size,
			 const char *ending)
{
	struct cs_etm_bytes bytes;
	char text[4] = "";

	if (!EXPECT(!cs_etm_store__add(store, data, asked, &bytes)) || !EXPECT_EQ(bytes.size, size))
		return;
	EXPECT(store->spool.spill->in_memory <= 2 * LIMIT);
	EXPECT(!size || !cs_etm_bytes__read(&bytes, size - 3, text, 3));
	EXPECT_TEXT(text, ending);
	cs_etm_bytes__put(&bytes);
}

EXPECT_CASE(sources)
{
	struct perf_data data = { .is_pipe = true };
	struct cs_etm_spill spill;
	struct cs_etm_store store;
	FILE *file = tmpfile();

	if (!EXPECT(file))
		return;
	cs_etm_spill__init(&spill, LIMIT);
	cs_etm_store__init(&store, &spill);
	data.file.fd = fileno(file);
	EXPECT_EQ(pwrite(data.file.fd, "one", 3, 5), 3);
	EXPECT_EQ(pwrite(data.file.fd, "two", 3, 8 + LARGE - 3), 3);

	expect_marks(&store, &data, 8, 8, "one");
	expect_marks(&store, &data, 2 * LARGE, LARGE, "two");
	expect_marks(&store, &data, 8, 0, "");

	data.is_pipe = false;
	EXPECT_EQ(lseek(data.file.fd, 8, SEEK_SET), 8);
	expect_marks(&store, &data, 1ULL << 40, LARGE, "two");

	cs_etm_store__exit(&store);
	cs_etm_spill__exit(&spill);
	fclose(file);
}

static struct test_case tests__cs_etm_store[] = {
	TEST_CASE("Files, pipes, and input that ends early", sources),
	{ .name = NULL, }
};

struct test_suite suite__cs_etm_store = {
	.desc = "cs-etm store",
	.test_cases = tests__cs_etm_store,
};
