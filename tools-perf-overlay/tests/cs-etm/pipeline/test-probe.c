// SPDX-License-Identifier: GPL-2.0
#include "tests/cs-etm/decoder/expect.h"
#include "tests/cs-etm/pipeline/fixture.h"
#include "util/cs-etm/input/probe.h"

static void expect_probe(const struct cs_etm_config *config, struct tape *tape, u16 format,
			 enum cs_etm_timestamps timestamps)
{
	struct cs_etm_blob blob = { .memory = tape->bytes, .size = tape->len };
	struct cs_etm_fragment fragment = {
		.blob = &blob,
		.size = tape->len,
		.flags = CS_ETM_FRAGMENT_FORMAT_UNKNOWN,
	};

	EXPECT(!cs_etm_probe__format(&fragment));
	EXPECT_EQ(fragment.flags, format);
	EXPECT_EQ(cs_etm_probe__timestamps(&fragment, config), timestamps);
}

EXPECT_CASE(kinds)
{
	struct etm_formatter formatter;
	struct etm_encoder encoder;
	struct tape raw, frames;
	struct fixture f;

	if (!EXPECT(!fixture__init(&f)))
		return;
	for (int kind = CS_ETM_TIMESTAMPS_NONE; kind <= CS_ETM_TIMESTAMPS_REAL; kind++) {
		tape__start_trace(&raw, &encoder);
		for (int i = 0; i < 200; i++)
			etm_encoder__atom(&encoder, i % 3);
		if (kind != CS_ETM_TIMESTAMPS_NONE)
			etm_encoder__timestamp(&encoder, kind == CS_ETM_TIMESTAMPS_REAL ? 1234 : 0);
		etm_encoder__flush(&encoder);
		expect_probe(f.configs, &raw, CS_ETM_FRAGMENT_RAW, kind);

		etm_formatter__init(&formatter, tape__sink(&frames));
		etm_formatter__write(&formatter, 0x14, raw.bytes, raw.len);
		etm_formatter__flush(&formatter);
		expect_probe(f.configs, &frames, 0, kind);
	}
	cs_etm_topology__exit(&f.topology);
}

static struct test_case tests__cs_etm_probe[] = {
	TEST_CASE("Raw or formatted, with no, zero or real timestamps", kinds),
	{ .name = NULL, }
};

struct test_suite suite__cs_etm_probe = {
	.desc = "cs-etm format probe",
	.test_cases = tests__cs_etm_probe,
};
