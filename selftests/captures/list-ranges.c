// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: list-ranges auto|opencsd FEED_SIZE DIR BUFFER
 * Decodes one buffer of a capture, and prints a line for each range and note.
 */
#include <err.h>
#include <inttypes.h>
#include <linux/kernel.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "capture.h"
#include "util/cs-etm/decode/engine.h"
#include "util/cs-etm/input/deformat.h"

static const char * const set_names[] = { "A64", "A32", "T32" };
static const char * const branch_names[] = { "none", "jump", "call", "return", "eret" };
static const char * const note_names[] = {
	[CS_ETM_NOTE_CONTEXT]	 = "context",
	[CS_ETM_NOTE_TRACE_ON]	 = "trace-on",
	[CS_ETM_NOTE_EXCEPTION]	 = "exception",
	[CS_ETM_NOTE_CYCLES]	 = "cycles",
	[CS_ETM_NOTE_TIMESTAMP]	 = "timestamp",
	[CS_ETM_NOTE_TX_START]	 = "tx-start",
	[CS_ETM_NOTE_TX_COMMIT]	 = "tx-commit",
	[CS_ETM_NOTE_TX_FAIL]	 = "tx-fail",
	[CS_ETM_NOTE_OVERFLOW]	 = "overflow",
	[CS_ETM_NOTE_BAD_PACKET] = "bad-packet",
	[CS_ETM_NOTE_SKIPPED]	 = "skipped",
	[CS_ETM_NOTE_NO_CODE]	 = "no-code",
};

struct stream {
	struct cs_etm_engine *engine;
	struct cs_etm_batch batch;
	size_t feed_size;
	u8 id;
};

static void stream__print_range(const struct stream *stream, u32 i)
{
	const struct cs_etm_range *range = &stream->batch.ranges[i];

	printf("%x range %" PRIx64 " %" PRIx64 " %u %s %s %s %#x\n", stream->id, range->start,
	       range->start + range->size, range->insns - cs_etm_batch__insns(&stream->batch, i),
	       set_names[range->flags >> CS_ETM_RANGE_SET_SHIFT],
	       range->flags & CS_ETM_RANGE_TAKEN ? "taken" : "-", branch_names[range->branch],
	       range->flags);
}

/* Returns how many bytes were used. */
static size_t stream__decode(struct stream *stream, const u8 *data, size_t len, bool last)
{
	struct cs_etm_batch *batch = &stream->batch;
	ssize_t used;
	u32 i = 0;

	cs_etm_batch__clear(batch);
	used = cs_etm_engine__decode(stream->engine, data, len, last, batch);
	if (used < 0)
		exit(EXIT_FAILURE);

	for (u32 n = 0; n < batch->nr_notes; n++) {
		const struct cs_etm_note *note = &batch->notes[n];

		while (i < note->position)
			stream__print_range(stream, i++);
		printf("%x %s %" PRIx64 " %u %x %x %x\n", stream->id, note_names[note->type],
		       note->value, note->number, note->context.el, note->context.context_id,
		       note->context.vmid);
	}
	while (i < batch->nr_ranges)
		stream__print_range(stream, i++);
	return used;
}

static void stream__feed(struct stream *stream, const u8 *data, size_t len)
{
	for (size_t at = 0; at < len;)
		at += stream__decode(stream, data + at, min(len - at, stream->feed_size), false);
}

static void stream__feed_frames(struct stream *stream, const u8 *frames, size_t len)
{
	struct cs_etm_deformat deformat;
	u8 *bytes = malloc(len + 1);

	if (!bytes)
		err(EXIT_FAILURE, NULL);
	cs_etm_deformat__init(&deformat);
	deformat.frames = frames;
	deformat.end = frames + len - len % CS_ETM_FRAME_SIZE;

	while (!cs_etm_deformat__done(&deformat)) {
		bool ours = deformat.id == stream->id;
		size_t size = cs_etm_deformat__run(&deformat, bytes);

		if (ours)
			stream__feed(stream, bytes, size);
		if (deformat.barrier)
			stream__decode(stream, NULL, 0, true);
	}
	free(bytes);
}

int main(int argc, char **argv)
{
	struct cs_etm_block_cache *cache = cs_etm_block_cache__new();
	static struct capture capture;
	enum cs_etm_backend backend;

	if (argc != 5 || atoi(argv[2]) <= 0)
		errx(EXIT_FAILURE, "usage: list-ranges auto|opencsd FEED_SIZE DIR BUFFER");
	if (!cache)
		err(EXIT_FAILURE, NULL);
	backend = strcmp(argv[1], "opencsd") ? CS_ETM_BACKEND_AUTO : CS_ETM_BACKEND_OPENCSD;
	capture__load(&capture, argv[3], argv[4]);

	for (int i = 0; i < capture.nr_sources; i++) {
		struct capture_source *source = &capture.sources[i];
		struct stream stream = {
			.engine	   = cs_etm_engine__new(&source->config, backend, cache,
							&source->code),
			.feed_size = atoi(argv[2]),
			.id	   = source->config.traceidr & 0x7f,
		};

		if (!stream.engine)
			return EXIT_FAILURE;
		if (capture.formatted)
			stream__feed_frames(&stream, capture.trace, capture.size);
		else
			stream__feed(&stream, capture.trace, capture.size);
		stream__decode(&stream, NULL, 0, true);
		cs_etm_batch__exit(&stream.batch);
		cs_etm_engine__delete(stream.engine);
	}
	cs_etm_block_cache__delete(cache);
	return EXIT_SUCCESS;
}
