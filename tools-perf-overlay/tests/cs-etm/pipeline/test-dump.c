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

static int add_buffer(struct cs_etm_dump *dump, struct fixture *f)
{
	return cs_etm_topology__add_area(dump->topology, CPU(5)) ?:
	       cs_etm_dump__add_buffer(dump, CPU(5), 1, 0, fixture__bytes(f, trace, sizeof(trace)));
}

/* @order has r for each record and b for the buffer. Gives # for each heading, and the atoms. */
static const char *dumped(const char *order)
{
	struct cs_etm_dump dump;
	static char atoms[16];
	const char *text;
	struct fixture f;
	u64 offset = 0;
	size_t len = 0;

	if (fixture__init(&f) || cs_etm_dump__init(&dump, &f.topology, &f.spill, false, false))
		return "no memory";

	expect__capture_stdout();
	for (; *order; order++) {
		EXPECT(!(*order == 'b' ? add_buffer(&dump, &f) : add_record(&dump, offset)));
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
	fixture__exit(&f);
	return atoms;
}

EXPECT_OPENCSD_CASE(orders)
{
	EXPECT_TEXT(dumped("rrb"), "#EE#NN");
	EXPECT_TEXT(dumped("rbr"), "#EE#NN");
	EXPECT_TEXT(dumped("brr"), "#EE#NN");
}

EXPECT_OPENCSD_CASE(missing)
{
	EXPECT_TEXT(dumped("rb"), "#EE#NN");
	EXPECT_TEXT(dumped("rrrb"), "#EE#NN");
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
