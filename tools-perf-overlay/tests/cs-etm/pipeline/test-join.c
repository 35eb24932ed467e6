// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <linux/perf_event.h>

#include "tests/cs-etm/decoder/expect.h"
#include "tests/cs-etm/pipeline/fixture.h"
#include "util/cs-etm/input/join.h"

#define RAW		PERF_AUX_FLAG_CORESIGHT_FORMAT_RAW
#define OVERWRITE	PERF_AUX_FLAG_OVERWRITE
#define END		(CS_ETM_JOIN_NO_BUFFER | CS_ETM_JOIN_NO_RECORDS)

static struct fixture f;
static struct cs_etm_joiner joiner;

static bool start(bool snapshot, bool narrow)
{
	return EXPECT(!fixture__init(&f) && !cs_etm_topology__add_area(&f.topology, CPU(2)) &&
		      !cs_etm_joiner__init(&joiner, &f.topology, &f.spill, snapshot, narrow));
}

static void finish(void)
{
	cs_etm_joiner__exit(&joiner);
	fixture__exit(&f);
}

static void record(int cpu, u64 offset, u64 size, u64 flags)
{
	struct cs_etm_record aux = { { .cpu = CPU(cpu) }, offset, size, flags };

	EXPECT(!cs_etm_joiner__add_record(&joiner, &aux));
}

static void buffer(int cpu, u64 offset, u64 size)
{
	static const u8 zeros[0x200];

	EXPECT(!cs_etm_joiner__add_buffer(&joiner, CPU(cpu), -1, offset,
					  fixture__bytes(&f, zeros, size)));
}

/* Each fragment as CPU:OFFSET+SIZE, and a letter for each flag. */
static const char *drain(unsigned int assume)
{
	static char text[256];
	struct cs_etm_fragment fragment;
	size_t len = 0;

	text[0] = 0;
	while (cs_etm_joiner__next(&joiner, assume, &fragment)) {
		len += scnprintf(text + len, sizeof(text) - len, "%s%d:%" PRIx64 "+%" PRIx64,
				 len ? " " : "", fragment.origin.cpu.cpu, fragment.offset,
				 fragment.bytes.size);
		for (int bit = 0; bit < 10; bit++) {
			if (fragment.flags & BIT(bit))
				len += scnprintf(text + len, sizeof(text) - len, "%c",
						 "RUNCTM>WLD"[bit]);
		}
		cs_etm_bytes__put(&fragment.bytes);
	}
	return text;
}

EXPECT_CASE(order)
{
	if (!start(false, false))
		return;
	record(5, 0, 0x13, RAW);
	record(2, 0, 0x20, PERF_AUX_FLAG_TRUNCATED);
	buffer(2, 0, 0x20);
	EXPECT_TEXT(drain(0), "");
	buffer(5, 0, 0x18);
	EXPECT_TEXT(drain(0), "5:0+13R 2:0+20CLD");
	/* This starts in the last buffer's padding. */
	buffer(5, 0x13, 0x10);
	record(5, 0x13, 0x10, RAW | PERF_AUX_FLAG_TRUNCATED);
	EXPECT_TEXT(drain(END), "5:13+10RT");
	finish();
}

EXPECT_CASE(lost)
{
	if (!start(false, false))
		return;
	buffer(2, 0, 0x40);
	buffer(2, 0x80, 0x40);
	buffer(5, 0, 0x10);
	record(2, 0x20, 0x20, 0);
	record(2, 0x40, 0x40, 0);
	record(2, 0x80, 0x10, 0);
	EXPECT_TEXT(drain(0), "2:0+20N 2:20+20 2:40+40M 2:80+10C");
	/* This one was only late. */
	record(2, 0x80, 0x8, 0);
	EXPECT_TEXT(drain(END), "2:90+30N 5:0+10UN");
	finish();
}

EXPECT_CASE(snapshots)
{
	if (!start(true, false))
		return;
	record(2, 0x100, 0x100, OVERWRITE);
	record(2, 0x200, 0x100, OVERWRITE);
	buffer(2, 0x180, 0x80);
	EXPECT_TEXT(drain(0), "2:180+80C");
	record(2, 0x240, 0x40, OVERWRITE);
	buffer(2, 0x1c0, 0x80);
	buffer(2, 0x1c0, 0x80);
	record(2, 0x300, 0xc0, OVERWRITE);
	EXPECT_TEXT(drain(0), "2:200+40");
	EXPECT_TEXT(drain(END), "");
	finish();
}

EXPECT_CASE(rollover)
{
	if (!start(true, false))
		return;
	record(2, 0x100, 0x200, OVERWRITE);
	buffer(2, -0x100ULL, 0x200);
	EXPECT_TEXT(drain(END), "2:ffffffffffffff00+200C");
	finish();

	/* A 32-bit kernel extends the sign of the head, but not of a record's offset. */
	if (!start(false, true))
		return;
	buffer(2, 0x7fffff00, 0x100);
	buffer(2, 0xffffffff80000000, 0x100);
	record(2, 0x7fffff00, 0x180, 0);
	record(2, 0x80000080, 0x80, 0);
	EXPECT_TEXT(drain(END), "2:7fffff00+100> 2:80000000+80 2:80000080+80");
	finish();
}

static struct test_case tests__cs_etm_joiner[] = {
	TEST_CASE("Records keep their order, whichever comes first", order),
	TEST_CASE("Lost records and lost buffers", lost),
	TEST_CASE("Snapshots cut records, and may overlap", snapshots),
	TEST_CASE("Offsets roll over at 64 or 32 bits", rollover),
	{ .name = NULL, }
};

struct test_suite suite__cs_etm_joiner = {
	.desc = "cs-etm AUX joiner",
	.test_cases = tests__cs_etm_joiner,
};
