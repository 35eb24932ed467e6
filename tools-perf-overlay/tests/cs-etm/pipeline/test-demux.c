// SPDX-License-Identifier: GPL-2.0
#include "tests/cs-etm/decoder/expect.h"
#include "tests/cs-etm/pipeline/fixture.h"
#include "util/cs-etm/input/demux.h"

static void queue_and_pull(struct cs_etm_demux *demux, struct cs_etm_bytes bytes, u16 flags)
{
	struct cs_etm_fragment fragment = { .origin.cpu = CPU(2), .bytes = bytes, .flags = flags };

	if (!EXPECT(!cs_etm_demux__queue(demux, &fragment)))
		return;
	while (demux->latest_port->fragments.nr &&
	       EXPECT(!cs_etm_demux__pull(demux, demux->latest_port, true)))
		;
}

static void expect_record(struct cs_etm_feed *feed, const char *text, u64 stray)
{
	const struct cs_etm_feed_record *record = cs_etm_feed__record(feed);

	if (!EXPECT(record && record->closed && record->size == strlen(text)))
		return;
	EXPECT(!memcmp(cs_etm_feed__data(feed), text, record->size));
	EXPECT_EQ(record->stray, stray);
	cs_etm_feed__consume(feed, record->size);
	cs_etm_fifo__pop(&feed->records);
}

EXPECT_CASE(frames)
{
	struct etm_formatter formatter;
	struct cs_etm_demux demux;
	struct fixture f;
	struct tape tape;

	if (!EXPECT(!fixture__init(&f) && !cs_etm_demux__init(&demux, &f.topology, &f.spill)))
		return;
	etm_formatter__init(&formatter, tape__sink(&tape));
	etm_formatter__write(&formatter, 0x14, (const u8 *)"first of two, ", 14);
	etm_formatter__write(&formatter, 0x1a, (const u8 *)"all of five", 11);
	etm_formatter__write(&formatter, 0x33, (const u8 *)"nobody", 6);
	etm_formatter__write(&formatter, 0x14, (const u8 *)"and the rest", 12);
	etm_formatter__flush(&formatter);

	queue_and_pull(&demux, fixture__bytes(&f, tape.bytes, 21), CS_ETM_FRAGMENT_CONTINUES);
	queue_and_pull(&demux, fixture__bytes(&f, tape.bytes + 21, tape.len - 21), 0);
	expect_record(&demux.outlets[0].feed, "first of two, and the rest", 6);
	expect_record(&demux.outlets[1].feed, "all of five", 0);
	EXPECT(!cs_etm_feed__record(&demux.outlets[2].feed));

	queue_and_pull(&demux, fixture__bytes(&f, "raw", 3), CS_ETM_FRAGMENT_RAW);
	expect_record(&demux.outlets[0].feed, "raw", 0);

	cs_etm_demux__exit(&demux);
	fixture__exit(&f);
}

static struct test_case tests__cs_etm_demux[] = {
	TEST_CASE("Each unit gets its own bytes, even from a frame in two fragments", frames),
	{ .name = NULL, }
};

struct test_suite suite__cs_etm_demux = {
	.desc = "cs-etm demultiplexer",
	.test_cases = tests__cs_etm_demux,
};
