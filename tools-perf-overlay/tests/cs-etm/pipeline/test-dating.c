// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>

#include "tests/cs-etm/decoder/expect.h"
#include "tests/cs-etm/pipeline/fixture.h"
#include "util/cs-etm/time/dating.h"
#include "util/session.h"
#include "util/time-utils.h"

/* Each piece as START-END, with j if joined, s if it stops, l if last, x if skipped. */
static const char *pieces(const struct tape *tape, u64 mmap_time, u64 wanted_from)
{
	const struct cs_etm_clock clock = { .ordered = true, .synced = true, .in_step = true };
	static union perf_event mmap = { .header = { PERF_RECORD_MMAP, 0, 16 } };
	struct perf_time_interval wanted = { .start = wanted_from };
	static struct perf_session session;
	const struct cs_etm_origin origin = { .time = 0 };
	struct cs_etm_dater dater;
	struct cs_etm_sideband sideband;
	struct cs_etm_piece piece;
	struct cs_etm_feed feed;
	static char text[256];
	struct fixture f;
	size_t len = 0;

	cs_etm_feed__init(&feed);
	cs_etm_sideband__init(&sideband, &session);
	if (fixture__init(&f) || !cs_etm_feed__open(&feed, &origin, 0) ||
	    !cs_etm_feed__reserve(&feed, tape->len) ||
	    cs_etm_sideband__hold(&sideband, &mmap, mmap_time))
		return "no memory";
	memcpy(feed.data, tape->bytes, tape->len);
	cs_etm_feed__commit(&feed, tape->len);
	cs_etm_feed__extent(&feed)->closed = true;

	cs_etm_dater__init(&dater, f.configs, &clock, &sideband);
	if (wanted_from)
		cs_etm_dater__want(&dater, &wanted, 1);
	while (EXPECT_EQ(cs_etm_dater__next(&dater, &feed, false, &piece), 1)) {
		len += scnprintf(text + len, sizeof(text) - len, "%" PRIu64 "-%" PRIu64 "%s%s%s%s",
				 piece.start, piece.end, piece.joined ? "j" : "",
				 piece.stops ? "s" : "",
				 piece.skipped ? "x" : "", piece.last ? "l" : " ");
		cs_etm_feed__consume(&feed, piece.size);
		if (piece.last)
			break;
	}
	EXPECT_EQ(cs_etm_feed__extent(&feed)->size, 0);

	cs_etm_dater__exit(&dater);
	cs_etm_sideband__exit(&sideband);
	cs_etm_feed__exit(&feed);
	cs_etm_topology__exit(&f.topology);
	return text;
}

static void run_until(struct etm_encoder *encoder, u64 timestamp)
{
	etm_encoder__atom(encoder, true);
	etm_encoder__timestamp(encoder, timestamp);
}

EXPECT_CASE(gaps)
{
	struct etm_encoder encoder;
	struct tape tape;

	tape__start_trace(&tape, &encoder);
	run_until(&encoder, 100);
	run_until(&encoder, 200);
	etm_encoder__atom(&encoder, true);
	etm_encoder__trace_on(&encoder, 0x2000, &encoder.context);
	run_until(&encoder, 900);
	run_until(&encoder, 800);
	EXPECT_TEXT(pieces(&tape, 1, 0), "100-100s 100-100 100-200 200-200s 900-900 900-900l");
}

EXPECT_CASE(maps)
{
	struct etm_encoder encoder;
	struct tape tape;

	tape__start_trace(&tape, &encoder);
	run_until(&encoder, 100);
	etm_encoder__atom(&encoder, true);
	etm_encoder__context(&encoder, &(struct etm_context){ .context_id = 2 });
	run_until(&encoder, 200);
	EXPECT_TEXT(pieces(&tape, 1, 0), "100-100s 100-100 100-200l");
	EXPECT_TEXT(pieces(&tape, 190, 0), "100-100s 100-100 100-190 190-200l");
}

EXPECT_CASE(join)
{
	struct etm_encoder encoder;
	struct tape tape;

	tape__start_trace(&tape, &encoder);
	for (u64 time = 100; time <= 900; time += 100)
		run_until(&encoder, time);
	EXPECT_TEXT(pieces(&tape, 999, 0), "100-100s 100-100 100-800j 800-900l");
	/* This sideband is never released, so nothing after it is joined either. */
	EXPECT_TEXT(pieces(&tape, 650, 0), "100-100s 100-100 100-600j 650-700 700-800 800-900l");
}

EXPECT_CASE(skip)
{
	struct etm_encoder encoder;
	struct tape tape;

	tape__start_trace(&tape, &encoder);
	for (u64 time = 100; time <= 900; time += 100) {
		etm_encoder__sync(&encoder);
		etm_encoder__locate(&encoder, 0x1000, &(struct etm_context){ .context_id = 1 });
		run_until(&encoder, time);
	}
	EXPECT_TEXT(pieces(&tape, 1, 750), "0-0x 700-700 700-800 800-900l");
}

static struct test_case tests__cs_etm_piece[] = {
	TEST_CASE("Time is shared out, but not across a gap, and never goes back", gaps),
	TEST_CASE("New maps go with the code after a change of context", maps),
	TEST_CASE("Stretches are joined, but not across sideband", join),
	TEST_CASE("Skips to the last sync point before the time asked for", skip),
	{ .name = NULL, }
};

struct test_suite suite__cs_etm_dating = {
	.desc = "cs-etm dating of pieces",
	.test_cases = tests__cs_etm_piece,
};
