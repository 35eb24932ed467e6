// SPDX-License-Identifier: GPL-2.0
#include <linux/string.h>

#include "tests/cs-etm/decoder/expect.h"
#include "tests/cs-etm/decoder/packets.h"
#include "tests/cs-etm/pipeline/fixture.h"
#include "util/cs-etm/decode/opencsd.h"
#include "util/cs-etm/dump.h"
#include "util/event.h"

static const u8 trace[] = { SYNC, TAKEN, TAKEN, SYNC, NOT_TAKEN, NOT_TAKEN };

static int add_record(struct cs_etm_dump *dump, u64 offset)
{
	return cs_etm_dump__add_record(dump, &(struct cs_etm_record){
		.origin.cpu = CPU(5),
		.offset = offset,
		.size = sizeof(trace) / 2,
		.flags = PERF_AUX_FLAG_CORESIGHT_FORMAT_RAW,
	});
}

static int add_window(struct cs_etm_dump *dump, struct cs_etm_store *store)
{
	struct cs_etm_blob *blob = cs_etm_store__alloc(store, sizeof(trace));

	if (!blob || cs_etm_topology__add_buffer(dump->topology, CPU(5)))
		return -1;
	memcpy(blob->memory, trace, sizeof(trace));
	return cs_etm_dump__add_window(dump, CPU(5), 1, 0, blob);
}

/* @order has r for each record and w for the window. Gives # for each heading, and the atoms. */
static const char *dumped(const char *order)
{
	struct cs_etm_store store = { .spill = NULL };
	struct cs_etm_dump dump;
	static char atoms[16];
	const char *text;
	struct fixture f;
	u64 offset = 0;
	size_t len = 0;

	if (fixture__init(&f) || cs_etm_dump__init(&dump, &f.topology, false, false))
		return "no memory";

	expect__capture_stdout();
	for (; *order; order++) {
		EXPECT(!(*order == 'w' ? add_window(&dump, &store) : add_record(&dump, offset)));
		offset += *order == 'r' ? sizeof(trace) / 2 : 0;
	}
	EXPECT(!cs_etm_dump__finish(&dump));

	for (text = expect__captured(); *text && len < sizeof(atoms) - 1; text++) {
		if (strstarts(text, "CoreSight ETE Trace data: size 0x10 bytes"))
			atoms[len++] = '#';
		else if (strstarts(text, "Atom format 1.; "))
			atoms[len++] = text[strlen("Atom format 1.; ")];
	}
	atoms[len] = '\0';

	cs_etm_dump__exit(&dump);
	cs_etm_topology__exit(&f.topology);
	EXPECT_EQ(store.copied, 0);
	return atoms;
}

EXPECT_OPENCSD_CASE(orders)
{
	EXPECT_TEXT(dumped("rrw"), "#EE#NN");
	EXPECT_TEXT(dumped("rwr"), "#EE#NN");
	EXPECT_TEXT(dumped("wrr"), "#EE#NN");
}

EXPECT_OPENCSD_CASE(missing)
{
	EXPECT_TEXT(dumped("rw"), "#EE#NN");
	EXPECT_TEXT(dumped("rrrw"), "#EE#NN");
}

static struct test_case tests__cs_etm_dump[] = {
	OPENCSD_CASE("Each record once, whether it or its bytes come first", orders),
	OPENCSD_CASE("Bytes with no record, and a record with no bytes", missing),
	{ .name = NULL, }
};

struct test_suite suite__cs_etm_dump = {
	.desc = "cs-etm dump",
	.test_cases = tests__cs_etm_dump,
};
