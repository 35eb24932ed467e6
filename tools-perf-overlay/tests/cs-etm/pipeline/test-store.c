// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "tests/cs-etm/decoder/expect.h"
#include "util/cs-etm/input/store.h"
#include "util/data.h"

/* More than is ever kept in memory. */
#define LARGE	(17 << 20)

static void expect_marks(struct cs_etm_store *store, struct perf_data *data, u64 asked, u64 size,
			 const char *ending)
{
	struct cs_etm_blob *blob;
	char text[4] = "";

	if (!EXPECT(!cs_etm_store__add(store, data, asked, &blob)))
		return;
	EXPECT_EQ(blob->size, size);
	EXPECT(store->in_memory < LARGE);
	EXPECT(!cs_etm_blob__read(blob, size - 3, text, 3));
	EXPECT_TEXT(text, ending);
	cs_etm_blob__put(blob);
	EXPECT_EQ(store->copied, 0);
}

EXPECT_CASE(sources)
{
	struct cs_etm_store store = { .spill = NULL };
	struct perf_data data = { .is_pipe = true };
	struct cs_etm_blob *blob;
	FILE *file = tmpfile();

	if (!EXPECT(file))
		return;
	data.file.fd = fileno(file);
	EXPECT_EQ(pwrite(data.file.fd, "one", 3, 5), 3);
	EXPECT_EQ(pwrite(data.file.fd, "two", 3, 8 + LARGE - 3), 3);

	expect_marks(&store, &data, 8, 8, "one");
	expect_marks(&store, &data, LARGE, LARGE, "two");
	EXPECT_EQ(cs_etm_store__add(&store, &data, 8, &blob), -EPIPE);

	data.is_pipe = false;
	EXPECT_EQ(lseek(data.file.fd, 8, SEEK_SET), 8);
	expect_marks(&store, &data, 1ULL << 40, LARGE, "two");

	cs_etm_store__exit(&store);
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
