// SPDX-License-Identifier: GPL-2.0
#include <linux/kernel.h>

#include "../decode/scan.h"
#include "deformat.h"
#include "probe.h"

/* A few sync periods. */
#define PROBE_SIZE	(16 << 10)
#define IGNORE_PACKET	0x70

static size_t probe__size(const struct cs_etm_fragment *fragment)
{
	return min_t(u64, fragment->size, PROBE_SIZE);
}

/* Gather the bytes of the first source in @frames. Returns how many. */
static size_t first_source(const u8 *frames, size_t len, u8 *out)
{
	struct cs_etm_trace_id first = { 0 };
	struct cs_etm_deformat deformat;
	size_t size = 0;

	cs_etm_deformat__init(&deformat);
	deformat.frames = frames;
	deformat.end = frames + round_down(len, CS_ETM_FRAME_SIZE);
	while (!cs_etm_deformat__done(&deformat)) {
		struct cs_etm_trace_id id = { deformat.id };
		size_t got = cs_etm_deformat__run(&deformat, out + size);

		if (got && !first.id && cs_etm_trace_id__is_source(id))
			first = id;
		if (first.id && id.id == first.id)
			size += got;
	}
	return size;
}

/*
 * The formatter takes every odd byte at an even place for a trace ID, and
 * valid IDs come with data. In raw trace, most such bytes are atoms, which make
 * reserved IDs, and the sync packet comes before any ID at all.
 */
static bool looks_formatted(const u8 *data, size_t len)
{
	size_t valid = 0, reserved = 0;

	if (len < CS_ETM_FRAME_SIZE || cs_etm_scan__find_sync(data, CS_ETM_FRAME_SIZE) == data)
		return false;

	for (size_t i = 0; i < len; i += 2) {
		/* 0xff is part of a barrier. */
		if (!(data[i] & 1) || data[i] == 0xff)
			continue;
		if (data[i] >> 1 < CS_ETM_NR_TRACE_IDS)
			valid++;
		else
			reserved++;
	}
	return valid > 16 * reserved;
}

/* TRBE fills the space between its records with Ignore packets, and perf adds zeros. */
static int probe__drop_padding(struct cs_etm_fragment *fragment)
{
	u8 data[PROBE_SIZE];

	for (u64 done = 0; done < fragment->size; done += sizeof(data)) {
		size_t len = min_t(u64, (fragment->size - done), sizeof(data));
		int err = cs_etm_blob__read(fragment->blob, fragment->position + done, data, len);

		if (err)
			return err;
		for (size_t i = 0; i < len; i++) {
			if (data[i] && data[i] != IGNORE_PACKET)
				return 0;
		}
	}
	fragment->size = 0;
	return 0;
}

int cs_etm_probe__format(struct cs_etm_fragment *fragment)
{
	u64 skew = min_t(u64, fragment->skew, fragment->size);

	if (!fragment->blob)
		return 0;

	if (fragment->flags & CS_ETM_FRAGMENT_FORMAT_UNKNOWN) {
		size_t len = probe__size(fragment) - skew;
		u8 data[PROBE_SIZE];
		int err = cs_etm_blob__read(fragment->blob, fragment->position + skew, data, len);

		if (err)
			return err;
		fragment->flags &= ~CS_ETM_FRAGMENT_FORMAT_UNKNOWN;
		if (!looks_formatted(data, len))
			fragment->flags |= CS_ETM_FRAGMENT_RAW;
	}

	/* The rest of a frame that spans two windows is still of use. */
	if (!(fragment->flags & CS_ETM_FRAGMENT_RAW) &&
	    fragment->flags & (CS_ETM_FRAGMENT_CUT | CS_ETM_FRAGMENT_NO_RECORD)) {
		fragment->position += skew;
		fragment->offset += skew;
		fragment->size -= skew;
	}
	fragment->skew = 0;
	return fragment->flags & CS_ETM_FRAGMENT_NO_RECORD ? probe__drop_padding(fragment) : 0;
}

int cs_etm_probe__timestamps(const struct cs_etm_fragment *fragment, const struct cs_etm_config *config)
{
	enum cs_etm_timestamps found = CS_ETM_TIMESTAMPS_NONE;
	u8 input[PROBE_SIZE], unpacked[PROBE_SIZE + CS_ETM_FRAME_SIZE];
	size_t len = probe__size(fragment);
	struct cs_etm_scanner scanner;
	const u8 *data = input;
	struct cs_etm_step step;
	int err;

	if (!fragment->blob || !cs_etm_config__is_v4(config))
		return found;

	err = cs_etm_blob__read(fragment->blob, fragment->position, input, len);
	if (err)
		return err;
	if (!(fragment->flags & CS_ETM_FRAGMENT_RAW)) {
		len = first_source(input, len, unpacked);
		data = unpacked;
	}

	cs_etm_scanner__init(&scanner, config);
	do {
		cs_etm_scanner__step(&scanner, data, len, UINT32_MAX, &step);
		data += step.size;
		len -= step.size;
		if (step.end != CS_ETM_STEP_TIMESTAMP)
			continue;
		if (step.timestamp)
			return CS_ETM_TIMESTAMPS_REAL;
		found = CS_ETM_TIMESTAMPS_ZERO;
	} while (step.end != CS_ETM_STEP_DRY);
	return found;
}
