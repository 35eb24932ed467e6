// SPDX-License-Identifier: GPL-2.0
#include "tests/cs-etm/decoder/expect.h"
#include "tests/cs-etm/pipeline/fixture.h"
#include "util/cs-etm/input/demux.h"

static void queue_and_pull(struct cs_etm_demux *demux, struct cs_etm_blob *blob, u64 from, u64 to,
			   u16 flags)
{
	struct cs_etm_fragment fragment = {
		.origin.cpu = CPU(2),
		.blob = cs_etm_blob__get(blob),
		.position = from,
		.size = to - from,
		.flags = flags,
	};
	struct cs_etm_port *port = cs_etm_demux__queue(demux, &fragment);

	while (EXPECT(port) && port->fragments.nr && EXPECT(!cs_etm_demux__pull(demux, port, true)))
		;
}

static void expect_extent(struct cs_etm_feed *feed, const char *text, u64 stray)
{
	const struct cs_etm_extent *extent = cs_etm_feed__extent(feed);

	if (!EXPECT(extent && extent->closed && extent->size == strlen(text)))
		return;
	EXPECT(!memcmp(cs_etm_feed__data(feed), text, extent->size));
	EXPECT_EQ(extent->stray, stray);
	cs_etm_feed__consume(feed, extent->size);
	cs_etm_fifo__pop(&feed->extents);
}

EXPECT_CASE(frames)
{
	struct etm_formatter formatter;
	struct cs_etm_demux demux;
	struct cs_etm_blob blob;
	struct fixture f;
	struct tape tape;

	if (!EXPECT(!fixture__init(&f) && !cs_etm_demux__init(&demux, &f.topology)))
		return;
	etm_formatter__init(&formatter, tape__sink(&tape));
	etm_formatter__write(&formatter, 0x14, (const u8 *)"first of two, ", 14);
	etm_formatter__write(&formatter, 0x1a, (const u8 *)"all of five", 11);
	etm_formatter__write(&formatter, 0x33, (const u8 *)"nobody", 6);
	etm_formatter__write(&formatter, 0x14, (const u8 *)"and the rest", 12);
	etm_formatter__flush(&formatter);
	blob = (struct cs_etm_blob){ .memory = tape.bytes, .size = tape.len, .refs = 1 };

	queue_and_pull(&demux, &blob, 0, 21, CS_ETM_FRAGMENT_CONTINUES);
	queue_and_pull(&demux, &blob, 21, tape.len, 0);
	expect_extent(&demux.outlets[0].feed, "first of two, and the rest", 6);
	expect_extent(&demux.outlets[1].feed, "all of five", 0);
	EXPECT(!cs_etm_feed__extent(&demux.outlets[2].feed));

	memcpy(tape.bytes, "raw", 3);
	queue_and_pull(&demux, &blob, 0, 3, CS_ETM_FRAGMENT_RAW);
	expect_extent(&demux.outlets[0].feed, "raw", 0);

	EXPECT_EQ(blob.refs, 1);
	cs_etm_demux__exit(&demux);
	cs_etm_topology__exit(&f.topology);
}

static struct test_case tests__cs_etm_demux[] = {
	TEST_CASE("Each unit gets its own bytes, even from a frame in two fragments", frames),
	{ .name = NULL, }
};

struct test_suite suite__cs_etm_demux = {
	.desc = "cs-etm demultiplexer",
	.test_cases = tests__cs_etm_demux,
};
