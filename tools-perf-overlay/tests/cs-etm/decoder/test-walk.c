// SPDX-License-Identifier: GPL-2.0
#include "batch-text.h"
#include "expect.h"
#include "fake-code.h"
#include "opcodes.h"
#include "packets.h"
#include "util/cs-etm/decode/walk.h"

static const struct cs_etm_config ete = { ETE_UNIT };

static const u32 program[] = {
	/* 1000 */ A64_NOP, A64_B_NE(-4),
	/* 1008 */ A64_BL(8),
	/* 100c */ A64_B(-12),
	/* 1010 */ A64_NOP, A64_RET,
};

static struct cs_etm_block_cache *cache;
static struct cs_etm_walker *walker;
static struct cs_etm_view view;
static struct fake_code fake;
static struct cs_etm_cursor cursor;

static void set_up(void)
{
	fake_code__init(&fake);
	fake_code__map(&fake, 0x1000, program, ARRAY_SIZE(program));
	cs_etm_view__init(&view, &fake.code);
	cache = cs_etm_block_cache__new();
	walker = cs_etm_walker__new(&ete, cache, &view);
}

static void tear_down(void)
{
	cs_etm_walker__delete(walker);
	cs_etm_block_cache__delete(cache);
}

/* Take the fast path from 0x1000. The first byte is an atom packet. */
static const char *fast_path(bool use_returns, const u8 *data, size_t len)
{
	struct cs_etm_return_stack returns = {};
	struct cs_etm_batch batch = {};
	struct cs_etm_parser parser;
	const char *text;

	cs_etm_parser__init(&parser, &ete);
	cursor = (struct cs_etm_cursor){
		.pc	 = 0x1000,
		.atoms	 = cs_etm_packet__atoms[data[0]],
		.data	 = data + 1,
		.end	 = data + len,
		.parser	 = &parser,
		.returns = use_returns ? &returns : NULL,
		.batch	 = &batch,
	};
	cs_etm_walker__fast_path(walker, &cursor);
	text = batch_text(&batch);
	cs_etm_batch__exit(&batch);
	return text;
}

EXPECT_CASE(fast)
{
	static const char round[] =
		"1000-1008 no jump, 1008-100c call, 1010-1018 return, 100c-1010 jump";

	set_up();
	/* The fast path never looks for a new image at the target of an indirect branch. */
	EXPECT_TEXT(fast_path(false, BYTES(0xfe, ADDRESS(0x200c), TAKEN)),
		    "1000-1008 no jump, 1008-100c call");
	EXPECT_EQ(cursor.pc, 0x1010);
	EXPECT_EQ(cursor.end - cursor.data, 6);
	EXPECT_EQ(fake.nr_finds, 1);

	EXPECT_TEXT(fast_path(false, BYTES(0xfe, ADDRESS(0x100c), TAKEN)), round);
	EXPECT_TEXT(fast_path(true, BYTES(0xdc)), round);
	EXPECT_TEXT(fast_path(true, BYTES(0xfe, TAKEN)), round);
	/* Branch broadcast. */
	EXPECT_TEXT(fast_path(false, BYTES(0xda, ADDRESS(0x1010), TAKEN, SHORT(0xc), TAKEN)),
		    round);
	EXPECT_EQ(cursor.pc, 0x1000);
	tear_down();
}

EXPECT_CASE(stops)
{
	set_up();
	/* A call that is not taken. */
	EXPECT_TEXT(fast_path(false, BYTES(0xf9)), "1000-1008 jump, 1000-1008 no jump");
	EXPECT_EQ(cursor.pc, 0x1008);
	EXPECT_EQ(cursor.atoms, CS_ETM_NO_ATOMS << 1);
	/* A return with no address. */
	EXPECT_TEXT(fast_path(false, BYTES(0xdc)), "1000-1008 no jump, 1008-100c call");
	EXPECT_EQ(cs_etm_atoms__count(cursor.atoms), 2);
	/* An address that contradicts the branch. */
	EXPECT_TEXT(fast_path(false, BYTES(0xdb, ADDRESS(0x1008), TAKEN)), "1000-1008 jump");
	EXPECT_EQ(cs_etm_atoms__count(cursor.atoms), 1);
	EXPECT_EQ(cursor.end - cursor.data, 6);
	tear_down();
}

EXPECT_CASE(runs)
{
	static const u32 nop = A64_NOP;
	struct cs_etm_run run;

	set_up();
	fake_code__map(&fake, 0xff8, &nop, 1)->image.end = 0x1000;
	fake_code__map(&fake, 1ULL << 32, &nop, 1)->image.end = ~0ULL;

	cs_etm_walker__next(walker, 0xff8, &run);
	EXPECT(run.has_waypoint && run.has_target);
	EXPECT_EQ(run.insns, 4);
	EXPECT_EQ(run.target, 0x1000);

	cs_etm_walker__next(walker, 0x2000, &run);
	EXPECT(!run.has_waypoint && !run.size);

	cs_etm_walker__next(walker, 1ULL << 32, &run);
	EXPECT(!run.has_waypoint);
	EXPECT_EQ(run.size, CS_ETM_RUN_MAX_SIZE);
	tear_down();
}

/* Another walker empties the cache, and a block of its own takes the place of ours. */
EXPECT_CASE(emptied)
{
	static const u32 ret = A64_RET;
	struct fake_map *other;
	struct cs_etm_run run;

	set_up();
	other = fake_code__map(&fake, 0, &ret, 1);
	other->image.end = ~0ULL;
	other->context_id = 1;

	cs_etm_walker__next(walker, 0x1000, &run);
	fake_code__fill_cache(cache, 100);
	cs_etm_block_cache__get(cache, &fake.code, &other->image, 0, true);
	EXPECT_EQ(cs_etm_block_cache__generation(cache), 1);
	EXPECT_TEXT(fast_path(false, BYTES(TAKEN)), "1000-1008 jump");
	tear_down();
}

static struct test_case tests__cs_etm_walk[] = {
	TEST_CASE("The fast path", fast),
	TEST_CASE("Where the fast path stops", stops),
	TEST_CASE("Runs", runs),
	TEST_CASE("A cache that another walker empties", emptied),
	{ .name = NULL, }
};

struct test_suite suite__cs_etm_walk = {
	.desc = "cs-etm native walker",
	.test_cases = tests__cs_etm_walk,
};
