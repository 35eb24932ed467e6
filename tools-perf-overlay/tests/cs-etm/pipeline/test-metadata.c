// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>

#include "tests/cs-etm/decoder/expect.h"
#include "util/cs-etm.h"
#include "util/cs-etm/base/metadata.h"

#define WORDS(words...)	((const u64[]){ words })
#define READ(metadata, words...) \
	cs_etm_metadata__read(metadata, WORDS(words), sizeof(WORDS(words)) / sizeof(u64), NULL)
#define V3		__perf_cs_etmv3_magic
#define V4		__perf_cs_etmv4_magic
#define ETE		__perf_cs_ete_magic

EXPECT_CASE(version_0)
{
	struct cs_etm_metadata metadata;

	if (!EXPECT(!READ(&metadata, 0, 8ULL << 32 | 2, 1,
			  V3, 3, 1, 2, 0x34, 0x411cf312,
			  V4, 7, 1, 2, 3, 4, 5, 6, 0xcc)))
		return;
	EXPECT(metadata.snapshot && metadata.pmu_type == 8 && metadata.nr_configs == 2);
	EXPECT_EQ(metadata.configs[0].protocol, CS_ETM_PROTOCOL_PTM);
	EXPECT_EQ(metadata.configs[0].etmccer, 0x34);
	EXPECT_EQ(metadata.configs[1].cpu, 7);
	EXPECT_EQ(metadata.configs[1].trcauthstatus, 0xcc);
	cs_etm_metadata__exit(&metadata);
}

EXPECT_CASE(counts)
{
	struct cs_etm_metadata metadata;

	if (!EXPECT(!READ(&metadata, 2, 2, 0,
			  ETE, 0, 10, 1, 2, 3, 4, 5, 6, 7, 8, 1, 99,
			  V4, 1, 2, 0x40, 0x12)))
		return;
	EXPECT(metadata.configs[0].trcdevarch == 8 && metadata.configs[0].ts_source == 1);
	EXPECT(metadata.configs[1].traceidr == 0x12 && !metadata.configs[1].trcidr0);
	cs_etm_metadata__exit(&metadata);
}

EXPECT_CASE(bad)
{
	struct cs_etm_metadata metadata;

	EXPECT_EQ(READ(&metadata, 2, 1), -EINVAL);
	EXPECT_EQ(READ(&metadata, 3, 1, 0, V4, 0, 0), -EINVAL);
	EXPECT_EQ(READ(&metadata, 2, 0, 0), -EINVAL);
	EXPECT_EQ(READ(&metadata, 2, 2, 0, V4, 0, 0), -EINVAL);
	EXPECT_EQ(READ(&metadata, 2, 1, 0, 0x1234, 0, 0), -EINVAL);
	EXPECT_EQ(READ(&metadata, 2, 1, 0, V4, 0, ~0ULL, 1), -EINVAL);
	EXPECT_EQ(READ(&metadata, 2, 1, 0, V4, 1ULL << 32, 0), -EINVAL);
	EXPECT_EQ(READ(&metadata, 2, 1, 0, V4, 0, 0, 7), -EINVAL);
	EXPECT_EQ(READ(&metadata, 2, 2, 0, V4, 4, 0, V4, 4, 0), -EINVAL);
	EXPECT_EQ(READ(&metadata, 0, 1, 0, ETE, 0), -EINVAL);
}

static struct test_case tests__cs_etm_metadata[] = {
	TEST_CASE("Version 0 keeps its last registers", version_0),
	TEST_CASE("Fewer and more parameters than are known", counts),
	TEST_CASE("Bad fields are refused", bad),
	{ .name = NULL, }
};

struct test_suite suite__cs_etm_metadata = {
	.desc = "cs-etm metadata",
	.test_cases = tests__cs_etm_metadata,
};
