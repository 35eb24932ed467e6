// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "batch-text.h"
#include "expect.h"
#include "fake-code.h"
#include "opcodes.h"
#include "packets.h"
#include "util/cs-etm/decode/opencsd.h"

#define V3_SYNC			LIST(0, 0, 0, 0, 0, 0x80)
/* I-sync packets that say tracing was turned on, or resumes after an overflow. */
#define ETMV3_ON(addr, id)	LIST(0x08, LE32(id), 0x21, LE32(addr))
#define PTM_ON(addr, id)	LIST(0x08, LE32(addr), 0x21, LE32(id))
#define PTM_OVERFLOW(addr, id)	LIST(0x08, LE32(addr), 0x41, LE32(id))
#define PTM_TAKEN		0x84
#define PTM_NOT_TAKEN		0x86
#define PTM_CONTEXT_ID(id)	LIST(0x6e, LE32(id))

/* With 32-bit context IDs. */
static const struct cs_etm_config etmv3 = {
	.protocol = CS_ETM_PROTOCOL_ETMV3, .etmcr = 0xc000, .etmidr = 0x410cf250,
};

static const struct cs_etm_config ptm = {
	.protocol = CS_ETM_PROTOCOL_PTM, .etmcr = 0xc000, .etmidr = 0x411cf312,
};

static const struct cs_etm_config ete = { ETE_UNIT };

static const u32 program[] = {
	/* 1000 */ A32_NOP, A32_BNE(-4),
	/* 1008 */ A32_BLX(8),
	/* 100c */ A32_SUBS_PC_LR,
	/* 1010 */ T32_NOP_W, T32(T32_NOP, T32_BX_LR),
};

static struct cs_etm_view view;
static struct fake_code fake;

static void set_up(void)
{
	static const u32 other[] = { A32_BX_LR };

	fake_code__init(&fake);
	fake_code__map(&fake, 0x1000, program, ARRAY_SIZE(program));
	fake_code__map(&fake, 0x1000, other, ARRAY_SIZE(other))->context_id = 2;
	cs_etm_view__init(&view, &fake.code);
}

static struct cs_etm_run next(struct cs_etm_ocsd_walker *walker, u64 pc, bool aarch32)
{
	struct cs_etm_run run = {};

	EXPECT(!cs_etm_ocsd_walker__next(walker, pc ? &pc : NULL, aarch32, true, &run));
	return run;
}

EXPECT_OPENCSD_CASE(walker)
{
	static const u32 a64[] = { A64_NOP, A64_CBGT(-4), A64_RETAASPPC }, zero;
	struct cs_etm_ocsd_walker *walker;
	struct cs_etm_run run;

	set_up();
	walker = cs_etm_ocsd_walker__new(&ete, &view);
	EXPECT_EQ(next(walker, 0x1008, true).branch, CS_ETM_BRANCH_CALL);
	/* The last instruction is the last halfword of the image. */
	run = next(walker, 0, true);
	EXPECT_EQ(run.start, 0x1010);
	EXPECT_EQ(run.insns, 3);
	EXPECT_EQ(run.branch, CS_ETM_BRANCH_RETURN);
	EXPECT_EQ(run.flags, CS_ETM_T32 << CS_ETM_RANGE_SET_SHIFT | CS_ETM_RANGE_NARROW |
			     CS_ETM_RANGE_INDIRECT);
	EXPECT_EQ(next(walker, 0x100c, true).branch, CS_ETM_BRANCH_ERET);

	/* New code at an address that the library has cached, with branches it may not know. */
	EXPECT_EQ(next(walker, 0x1000, false).has_waypoint, false);
	fake_code__map(&fake, 0x1000, a64, ARRAY_SIZE(a64));
	cs_etm_view__forget(&view);
	run = next(walker, 0x1000, false);
	EXPECT_EQ(run.size, 8);
	EXPECT_EQ(run.flags, CS_ETM_RANGE_CONDITIONAL);
	EXPECT_EQ(run.target, 0x1000);
	EXPECT_EQ(next(walker, 0x1008, false).branch, CS_ETM_BRANCH_RETURN);

	fake_code__map(&fake, 0x100000, &zero, 1)->image.end = ~0ULL;
	run = next(walker, 0x100000, true);
	EXPECT(!run.has_waypoint && !run.size && run.start == 0x100000);
	cs_etm_ocsd_walker__delete(walker);
}

static const char *decode_v3(const struct cs_etm_config *config, const u8 *data, size_t len)
{
	struct cs_etm_batch batch = {};
	struct cs_etm_ocsd_v3 *v3;
	const char *text;

	set_up();
	v3 = cs_etm_ocsd_v3__new(config, &view);
	for (size_t at = 0; at < len; at += 3)
		EXPECT(cs_etm_ocsd_v3__decode(v3, data + at, min_t(size_t, len - at, 3),
					      at + 3 >= len, &batch) > 0);
	text = batch_text(&batch);
	cs_etm_batch__exit(&batch);
	cs_etm_ocsd_v3__delete(v3);
	return text;
}

EXPECT_OPENCSD_CASE(etmv3)
{
	/* One instruction executes and one does not, and then two do. */
	EXPECT_TEXT(decode_v3(&etmv3, BYTES(0x55, V3_SYNC, ETMV3_ON(0x1000, 1), 0xc4, 0x88)),
		    "skipped 1, on, el? id=1, 1000-1004 a32, 1004-1008 no jump a32, 1008-100c call a32, 1010-1014 t32*1");
	/* Data trace is a fatal error to the library. */
	EXPECT_TEXT(decode_v3(&etmv3, BYTES(V3_SYNC, ETMV3_ON(0x1000, 1), 0x62, 0x84, V3_SYNC,
					    ETMV3_ON(0x1004, 1), 0x84)),
		    "on, el? id=1, bad, skipped 1, on, el? id=1, 1004-1008 jump a32");
}

EXPECT_OPENCSD_CASE(ptm)
{
	EXPECT_TEXT(decode_v3(&ptm, BYTES(V3_SYNC, PTM_ON(0x1000, 1), PTM_TAKEN, PTM_CONTEXT_ID(2),
					  PTM_TAKEN, PTM_OVERFLOW(0x2000, 2), PTM_TAKEN)),
		    "on, el? id=1, 1000-1008 jump a32, el? id=2, 1000-1004 return a32, overflow, on, el? id=2, no-code 2000");
	/* A call that is not taken. */
	EXPECT_TEXT(decode_v3(&ptm, BYTES(V3_SYNC, PTM_ON(0x1008, 1), PTM_NOT_TAKEN, PTM_TAKEN,
					  V3_SYNC, PTM_ON(0x100c, 1), PTM_TAKEN)),
		    "on, el? id=1, bad, skipped 1, on, el? id=1, 100c-1010 eret a32");
}

static const char *list(bool formatted, const u8 *data, size_t len)
{
	const struct cs_etm_config *config = &ete;
	struct cs_etm_lister *lister;
	const u8 id = 0x10;

	lister = cs_etm_lister__new(&config, &id, 1, formatted);
	if (!EXPECT(lister))
		return "";
	expect__capture_stdout();
	cs_etm_lister__print(lister, "\t", 100, data, len);
	cs_etm_lister__delete(lister);
	return expect__captured();
}

EXPECT_OPENCSD_CASE(lister)
{
	const char *text = list(false, BYTES(ALIGN_SYNC, RESERVED, 0xfd, 0xfd, 0xfe));

	EXPECT(strstr(text, "\tIdx:100; ID:10"));
	EXPECT(strstr(text, "I_RESERVED"));
	EXPECT(strstr(text, "I_ATOM_F3 : Atom format 3.; ENE\n\tIdx:114; ID:10"));
	EXPECT(strstr(text, "I_ATOM_F3 : Atom format 3.; NEE\n"));
	EXPECT(!strstr(text, "RESET"));

	/* A lone frame sync is a fatal error to the library. */
	text = list(true, BYTES(0xff, 0xff, 0xff, 0x7f, LE32(0), LE32(0), LE32(0),
				0x21, ALIGN_SYNC, TAKEN, 0x70, 0));
	EXPECT(strstr(text, "I_ATOM_F1"));
}

static struct test_case tests__cs_etm_opencsd[] = {
	OPENCSD_CASE("Following ETMv4 code", walker),
	OPENCSD_CASE("ETMv3", etmv3),
	OPENCSD_CASE("PTM", ptm),
	OPENCSD_CASE("Listing packets", lister),
	{ .name = NULL, }
};

struct test_suite suite__cs_etm_opencsd = {
	.desc = "cs-etm OpenCSD wrappers",
	.test_cases = tests__cs_etm_opencsd,
};
