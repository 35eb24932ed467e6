// SPDX-License-Identifier: GPL-2.0
/* The frame unpacker, against a plain reading of the format. */
#include "fuzz.h"
#include "util/cs-etm/input/deformat.h"

#define BARRIER	0xffff

/* Each byte with its ID above it, and each barrier. Returns how many. */
static size_t unpack_plainly(const u8 *frame, size_t len, u16 *out)
{
	u8 id = CS_ETM_NO_TRACE_ID;
	u16 *next = out;

	for (; len; len -= CS_ETM_FRAME_SIZE, frame += CS_ETM_FRAME_SIZE) {
		if (!memcmp(frame, "\xff\xff\xff\x7f", 4) && !memcmp(frame, frame + 4, 12)) {
			*next++ = BARRIER;
			id = CS_ETM_NO_TRACE_ID;
			continue;
		}
		for (int i = 0; i < 15; i += 2) {
			bool flag = (frame[15] >> (i / 2)) & 1;
			u8 before = id;

			if (frame[i] & 1)
				id = frame[i] >> 1;
			else
				*next++ = id << 8 | frame[i] | flag;
			if (i < 14)
				*next++ = (flag ? before : id) << 8 | frame[i + 1];
		}
	}
	return next - out;
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t len)
{
	u16 *want = calloc(len + 1, sizeof(*want));
	struct cs_etm_deformat deformat;
	size_t nr, at = 0;

	len -= len % CS_ETM_FRAME_SIZE;
	nr = unpack_plainly(data, len, want);

	cs_etm_deformat__init(&deformat);
	deformat.frames = data;
	deformat.end = data + len;
	while (!cs_etm_deformat__done(&deformat)) {
		u8 *out = malloc(deformat.end - deformat.frames), id = deformat.id;
		size_t size = cs_etm_deformat__run(&deformat, out);

		for (size_t i = 0; i < size; i++)
			REQUIRE(want[at++] == (id << 8 | out[i]));
		if (deformat.barrier)
			REQUIRE(want[at++] == BARRIER);
		free(out);
	}
	REQUIRE(at == nr);
	free(want);
	return 0;
}
