// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>

#include "tests/cs-etm/decoder/expect.h"
#include "tests/cs-etm/pipeline/fixture.h"
#include "util/cs-etm/time/dates.h"
#include "util/cs-etm/time/dating.h"
#include "util/time-utils.h"

/*
 * Each piece as START-END, with j if joined, s if it stops, l if last, x if
 * skipped, and / if the maps change within it.
 */
static const char *pieces(const struct tape *tape, u64 next_record, u64 wanted_from)
{
	const struct cs_etm_clock clock = { .mode = CS_ETM_CLOCK_SIDEBAND };
	struct perf_time_interval wanted = { .start = wanted_from };
	const struct cs_etm_origin origin = { .time = 0 };
	struct cs_etm_dater dater;
	struct cs_etm_piece piece;
	struct cs_etm_feed feed;
	static char text[256];
	struct fixture f;
	size_t len = 0;

	cs_etm_feed__init(&feed);
	if (fixture__init(&f) || !cs_etm_feed__open(&feed, &origin, 0) ||
	    !cs_etm_feed__reserve(&feed, tape->len))
		return "no memory";
	memcpy(feed.data, tape->bytes, tape->len);
	cs_etm_feed__commit(&feed, tape->len);
	cs_etm_feed__record(&feed)->closed = true;

	cs_etm_dater__init(&dater, f.configs, &clock);
	dater.next_record = next_record;
	if (wanted_from)
		dater.selection = (struct cs_etm_selection){ &wanted, 1, false };
	while (EXPECT_EQ(cs_etm_dater__next(&dater, &feed, false, &piece), 1)) {
		len += scnprintf(text + len, sizeof(text) - len,
				 "%" PRIu64 "-%" PRIu64 "%s%s%s%s%s", piece.start, piece.end,
				 piece.early && piece.early < piece.size ? "/" : "",
				 piece.joined ? "j" : "", piece.stops ? "s" : "",
				 piece.skipped ? "x" : "", piece.last ? "l" : " ");
		cs_etm_feed__consume(&feed, piece.size);
		if (piece.last)
			break;
	}
	EXPECT_EQ(cs_etm_feed__record(&feed)->size, 0);

	cs_etm_dater__exit(&dater);
	cs_etm_feed__exit(&feed);
	fixture__exit(&f);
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
	EXPECT_TEXT(pieces(&tape, 1, 0), "100-100s 100-100/ 100-200 200-200s 900-900/ 900-900l");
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
	EXPECT_TEXT(pieces(&tape, 1, 0), "100-100s 100-100/ 100-200/l");
}

EXPECT_CASE(join)
{
	struct etm_encoder encoder;
	struct tape tape;

	tape__start_trace(&tape, &encoder);
	for (u64 time = 100; time <= 900; time += 100)
		run_until(&encoder, time);
	EXPECT_TEXT(pieces(&tape, 999, 0), "100-100s 100-100/ 100-800j 800-900l");
	/* This sideband is never released, so nothing after it is joined either. */
	EXPECT_TEXT(pieces(&tape, 650, 0), "100-100s 100-100/ 100-600j 600-700 700-800 800-900l");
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
	EXPECT_TEXT(pieces(&tape, 1, 750), "0-0x 700-700/ 700-800/ 800-900/l");
}

EXPECT_CASE(inverse)
{
	u64 seed = 1;

	for (int i = 0; i < 2000; i++) {
		u64 span = (u64)expect__random(&seed, 1000) << (i % 40), time;
		struct cs_etm_range range = { .insns = 1 + expect__random(&seed, 3000) };
		struct cs_etm_batch batch = { .ranges = &range, .nr_ranges = 1 };
		struct cs_etm_piece piece = { .start = 1ULL << 60, .end = (1ULL << 60) + span };
		struct cs_etm_dates dates = { .nr_known = 0 };
		u32 position = expect__random(&seed, range.insns);

		if (!EXPECT(!cs_etm_dates__set(&dates, &piece, &batch, NULL)))
			return;
		EXPECT_EQ(cs_etm_dates__finished(&dates, range.insns), piece.end);

		time = piece.start + span / 1000 * expect__random(&seed, 1000);
		if (i % 3 == 1) {
			EXPECT(!cs_etm_dates__not_before(&dates, position, time));
			EXPECT(cs_etm_dates__started(&dates, position) >= time);
		} else if (i % 3 == 2) {
			EXPECT(!cs_etm_dates__not_after(&dates, position, time));
			EXPECT(cs_etm_dates__finished(&dates, position) <= time);
		}

		time = piece.start + span / 1000 * expect__random(&seed, 1000) + span % 7;
		position = cs_etm_dates__position(&dates, time);
		EXPECT(cs_etm_dates__finished(&dates, position) <= time);
		EXPECT(position == range.insns ||
		       cs_etm_dates__finished(&dates, position + 1) > time);
		cs_etm_dates__exit(&dates);
	}
}

static struct test_case tests__cs_etm_dating[] = {
	TEST_CASE("Time is shared out, but not across a gap, and never goes back", gaps),
	TEST_CASE("New maps go with the code after a change of context", maps),
	TEST_CASE("Intervals are joined, but not across sideband", join),
	TEST_CASE("Skips to the last sync point before the time asked for", skip),
	TEST_CASE("Position is the inverse of time, with bounds too", inverse),
	{ .name = NULL, }
};

struct test_suite suite__cs_etm_dating = {
	.desc = "cs-etm dating of pieces",
	.test_cases = tests__cs_etm_dating,
};
