// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <string.h>

#include "../encoder.h"
#include "expect.h"
#include "util/cs-etm/input/deformat.h"

#define NR_IDS		4
#define MAX_BYTES	8192

#define FSYNC		LIST(0xff, 0xff, 0xff, 0x7f)
#define ID(id)		((id) << 1 | 1)

struct buffer {
	u8 bytes[MAX_BYTES];
	size_t len;
};

/* Each run that is not empty as "ID:bytes", and each barrier. */
static const char *unpack(const u8 *frames, size_t len)
{
	struct cs_etm_deformat deformat;
	static char text[512];
	char *next = text;
	u8 out[64];

	cs_etm_deformat__init(&deformat);
	deformat.frames = frames;
	deformat.end = frames + len;
	while (!cs_etm_deformat__done(&deformat)) {
		u8 id = deformat.id;
		size_t size = cs_etm_deformat__run(&deformat, out);

		if (size)
			next += sprintf(next, " %x:", id);
		for (size_t i = 0; i < size; i++)
			next += sprintf(next, "%02x", out[i]);
		if (deformat.barrier)
			next += sprintf(next, " barrier");
	}
	return text + 1;
}

EXPECT_CASE(frames)
{
	/* Flags give back bit 0. An ID in slot 14 is for the next frame. */
	EXPECT_TEXT(unpack(BYTES(2, 3, ID(1), 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, ID(2), 0x44,
				 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 0x81)),
		    "ff:0203 1:05070708090a0b0c0d0f0f 2:010102030405060708090a0b0c0d0f");
	/* A flag delays an ID by one byte, and the same ID again changes nothing. */
	EXPECT_TEXT(unpack(BYTES(ID(1), 1, ID(2), 3, ID(2), 5, ID(2), 7, ID(3), 9, ID(0), 0, 0, 0,
				 0, 0x0a)),
		    "1:0103 2:0507 3:09 0:00000000");
	EXPECT_TEXT(unpack(BYTES(ID(1), 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 0,
				 FSYNC, FSYNC, FSYNC, FSYNC,
				 2, 3, ID(1), 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 0)),
		    "1:0102030405060708090a0b0c0d0e barrier ff:0203 1:05060708090a0b0c0d0e0f10");
}

static void buffer__write(void *arg, const u8 *bytes, size_t len)
{
	struct buffer *buffer = arg;

	memcpy(buffer->bytes + buffer->len, bytes, len);
	buffer->len += len;
}

EXPECT_CASE(round_trip)
{
	for (u64 round = 0; round < 100; round++) {
		struct buffer sent[NR_IDS] = {}, got[NR_IDS] = {}, frames = {};
		struct cs_etm_deformat deformat;
		struct etm_formatter formatter;
		u64 seed = round;

		etm_formatter__init(&formatter, (struct etm_sink){ buffer__write, &frames });
		for (int i = 0; i < 50; i++) {
			u8 id = 1 + expect__random(&seed, NR_IDS - 1), bytes[100];
			size_t len = expect__random(&seed, 1 + round);

			for (size_t at = 0; at < len; at++)
				bytes[at] = expect__random(&seed, 256);
			buffer__write(&sent[id], bytes, len);
			etm_formatter__write(&formatter, id, bytes, len);
		}
		etm_formatter__flush(&formatter);

		/* The input comes a few frames at a time. */
		cs_etm_deformat__init(&deformat);
		deformat.frames = frames.bytes;
		while (deformat.frames < frames.bytes + frames.len) {
			size_t more = CS_ETM_FRAME_SIZE * (1 + expect__random(&seed, 4));

			deformat.end = deformat.frames + more;
			if (deformat.end > frames.bytes + frames.len)
				deformat.end = frames.bytes + frames.len;
			while (!cs_etm_deformat__done(&deformat)) {
				struct buffer *to = &got[deformat.id < NR_IDS ? deformat.id : 0];

				to->len += cs_etm_deformat__run(&deformat, to->bytes + to->len);
			}
		}
		for (int id = 1; id < NR_IDS; id++) {
			EXPECT_EQ(got[id].len, sent[id].len);
			EXPECT(!memcmp(got[id].bytes, sent[id].bytes, sent[id].len));
		}
	}
}

static struct test_case tests__cs_etm_deformat[] = {
	TEST_CASE("IDs, flags and barriers", frames),
	TEST_CASE("Random streams come back whole", round_trip),
	{ .name = NULL, }
};

struct test_suite suite__cs_etm_deformat = {
	.desc = "cs-etm frame unpacker",
	.test_cases = tests__cs_etm_deformat,
};
