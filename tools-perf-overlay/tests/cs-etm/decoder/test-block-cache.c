// SPDX-License-Identifier: GPL-2.0
#include "expect.h"
#include "fake-code.h"
#include "opcodes.h"
#include "util/cs-etm/decode/block-cache.h"

static const u32 program[] = {
	/* 1000 */ A64_NOP, A64_B_NE(8), A64_B(0x1000),
	/* 100c */ A64_WFI, A64_RET,
	/* 1014 */ A64_NOP, A64_UDF,
	/* 101c */ A64_B(4), A64_NOP,
};

static struct cs_etm_block_cache *cache;
static struct fake_code fake;

static struct fake_map *set_up(const u32 *words, size_t nr_words)
{
	cache = cs_etm_block_cache__new();
	fake_code__init(&fake);
	return fake_code__map(&fake, 0x1000, words, nr_words);
}

static struct cs_etm_block *get(const struct fake_map *map, u64 addr)
{
	return cs_etm_block_cache__get(cache, &fake.code, &map->image, addr, false);
}

static struct cs_etm_block *follow(const struct fake_map *map, u64 addr, bool taken)
{
	return cs_etm_block_cache__link(cache, &fake.code, &map->image, get(map, addr), taken);
}

EXPECT_CASE(blocks)
{
	struct fake_map *map = set_up(program, ARRAY_SIZE(program));
	struct cs_etm_block *block = get(map, 0x1000);

	EXPECT_EQ(cs_etm_block__size(block), 8);
	EXPECT_EQ(block->end[false].flags, CS_ETM_RANGE_CONDITIONAL);
	EXPECT_EQ(block->end[true].flags, CS_ETM_RANGE_TAKEN | CS_ETM_RANGE_CONDITIONAL);
	EXPECT_EQ(cs_etm_block_cache__target(cache, block), 0xc);
	EXPECT(get(map, 0x1000) == block);
	EXPECT(get(fake_code__map_again(&fake, map, 0x5000), 0x5000) == block);
	EXPECT_EQ(fake.nr_reads, 1);

	/* These stop at UDF, and at the end of the image. */
	EXPECT_EQ(cs_etm_block__size(get(map, 0x1014)), 4);
	EXPECT(!cs_etm_block_cache__has_waypoint(cache, get(map, 0x1014)));
	EXPECT_EQ(cs_etm_block__size(get(map, 0x1020)), 4);
	EXPECT(!cs_etm_block_cache__has_waypoint(cache, get(map, 0x1020)));
	cs_etm_block_cache__delete(cache);
}

EXPECT_CASE(links)
{
	struct fake_map *map = set_up(program, ARRAY_SIZE(program));

	EXPECT(follow(map, 0x1000, false) == get(map, 0x1008));
	EXPECT(follow(map, 0x1000, true) == get(map, 0x100c));
	EXPECT(get(map, 0x1000)->next[true] == get(map, 0x100c));
	/* Out of the image, impossible, indirect, and to a block with no waypoint. */
	EXPECT(!follow(map, 0x1008, true));
	EXPECT(!follow(map, 0x1008, false));
	EXPECT(!follow(map, 0x100c, true));
	EXPECT(!follow(map, 0x101c, true));
	cs_etm_block_cache__delete(cache);
}

EXPECT_CASE(keys)
{
	struct fake_map *map = set_up(program, ARRAY_SIZE(program));
	struct fake_map *other = fake_code__map(&fake, 0x1000, program + 2, 3);
	struct cs_etm_block *newest = get(map, 0x1000), *wfx;

	EXPECT_EQ(cs_etm_block__size(get(map, 0x1000)), 8);
	EXPECT_EQ(cs_etm_block__size(get(other, 0x1000)), 4);
	/* One CPU may trace WFI and another not. */
	EXPECT_EQ(cs_etm_block__size(get(map, 0x100c)), 8);
	wfx = cs_etm_block_cache__get(cache, &fake.code, &map->image, 0x100c, true);
	EXPECT_EQ(cs_etm_block__size(wfx), 4);

	/* So many images that some must share a bucket. They hold nothing to read. */
	for (struct cs_etm_image image = { 0, 0, 3 }; image.id < 10000; image.id++) {
		struct cs_etm_block *block = cs_etm_block_cache__get(cache, NULL, &image, 0, false);

		EXPECT(block > newest);
		newest = block;
	}
	cs_etm_block_cache__delete(cache);
}

EXPECT_CASE(large)
{
	static const u32 branch = A64_B(4), nop = A64_NOP;
	struct fake_map *map = set_up(&branch, 1), *nops = fake_code__map(&fake, 0, &nop, 1);
	unsigned int nr_reads, nr_linked = 0;
	u64 addr = 0x1000;

	nops->image.end = ~0ULL;
	EXPECT_EQ(cs_etm_block__size(get(nops, 0)), CS_ETM_RANGE_MAX_SIZE);

	/* Linking stops when the cache is full, and the next new block makes it grow. */
	map->image.end = ~0ULL;
	while (follow(map, addr, true))
		addr += 4;
	EXPECT(cs_etm_block_cache__is_full(cache));
	EXPECT(follow(map, addr + 4, true) == get(map, addr + 8));
	EXPECT_EQ(cs_etm_block_cache__generation(cache), 0);

	nr_reads = fake.nr_reads;
	for (u64 at = 0x1000; at < addr; at += 4)
		nr_linked += get(map, at)->next[true] == get(map, at + 4);
	EXPECT_EQ(nr_linked, CS_ETM_BLOCK_CACHE_BLOCKS - 3);
	EXPECT_EQ(fake.nr_reads, nr_reads);
	cs_etm_block_cache__delete(cache);
}

EXPECT_CASE(gone)
{
	struct fake_map *map = set_up(program, ARRAY_SIZE(program));

	/* Images come and go, twice over. */
	for (u32 round = 1; round <= 2; round++) {
		EXPECT(follow(map, 0x1000, true));
		fake_code__fill_cache(cache, 1000 * round);
		get(map, 0x1000 + 0x10 * round);
		EXPECT_EQ(cs_etm_block_cache__generation(cache), round);
		EXPECT(!get(map, 0x1000)->next[true]);
	}

	/* The last of them all come back, so they are one large program after all. */
	fake_code__fill_cache(cache, 2000);
	get(map, 0x1008);
	EXPECT_EQ(cs_etm_block_cache__generation(cache), 2);
	EXPECT(!cs_etm_block_cache__is_full(cache));
	cs_etm_block_cache__delete(cache);
}

static struct test_case tests__cs_etm_block_cache[] = {
	TEST_CASE("Blocks are read once, wherever they are mapped", blocks),
	TEST_CASE("Links", links),
	TEST_CASE("Different code at one address", keys),
	TEST_CASE("The cache grows for a large program", large),
	TEST_CASE("It does not grow for code that has gone", gone),
	{ .name = NULL, }
};

struct test_suite suite__cs_etm_block_cache = {
	.desc = "cs-etm block cache",
	.test_cases = tests__cs_etm_block_cache,
};
