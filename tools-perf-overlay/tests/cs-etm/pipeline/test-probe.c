// SPDX-License-Identifier: GPL-2.0
#include "tests/cs-etm/decoder/expect.h"
#include "tests/cs-etm/pipeline/fixture.h"
#include "util/cs-etm/input/probe.h"

enum kind { NONE, ZERO, REAL };

static void classify(void *kind, u64 timestamp, bool after_sync)
{
	EXPECT(after_sync && (!timestamp || timestamp == 1234));
	*(enum kind *)kind = timestamp ? REAL : ZERO;
}

static void expect_probe(struct fixture *f, struct tape *tape, u16 format, enum kind kind)
{
	struct cs_etm_fragment fragment = {
		.bytes = fixture__bytes(f, tape->bytes, tape->len),
		.flags = CS_ETM_FRAGMENT_FORMAT_UNKNOWN,
	};
	enum kind found = NONE;

	EXPECT(!cs_etm_probe__format(&fragment));
	EXPECT_EQ(fragment.flags, format);
	EXPECT(!cs_etm_probe__timestamps(&fragment, f->configs, 0, classify, &found));
	EXPECT_EQ(found, kind);
}

EXPECT_CASE(kinds)
{
	struct etm_formatter formatter;
	struct etm_encoder encoder;
	struct tape raw, frames;
	struct fixture f;

	if (!EXPECT(!fixture__init(&f)))
		return;
	for (int kind = NONE; kind <= REAL; kind++) {
		tape__start_trace(&raw, &encoder);
		for (int i = 0; i < 200; i++)
			etm_encoder__atom(&encoder, i % 3);
		if (kind != NONE)
			etm_encoder__timestamp(&encoder, kind == REAL ? 1234 : 0);
		etm_encoder__flush(&encoder);
		expect_probe(&f, &raw, CS_ETM_FRAGMENT_RAW, kind);

		etm_formatter__init(&formatter, tape__sink(&frames));
		etm_formatter__write(&formatter, 0x14, raw.bytes, raw.len);
		etm_formatter__flush(&formatter);
		expect_probe(&f, &frames, 0, kind);
	}
	fixture__exit(&f);
}

static struct test_case tests__cs_etm_probe[] = {
	TEST_CASE("Raw or formatted, with no, zero or real timestamps", kinds),
	{ .name = NULL, }
};

struct test_suite suite__cs_etm_probe = {
	.desc = "cs-etm format probe",
	.test_cases = tests__cs_etm_probe,
};
