// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <inttypes.h>
#include <linux/err.h>
#include <linux/kernel.h>
#include <linux/perf_event.h>
#include <linux/zalloc.h>
#include <stdlib.h>

#include "../base/hash.h"
#include "deformat.h"
#include "join.h"
#include "util/debug.h"

/* perf pads a window to this, and counts the padding in its size. */
#define WINDOW_ALIGN	8

struct window {
	struct cs_etm_blob *blob;
	u64 start;
	u64 end;
	u64 number;
};

/**
 * struct buffer - what is left of one AUX buffer's windows
 * @windows: disjoint, in order, and all ending after @cursor
 * @cursor: everything before this has been dealt with
 * @end: where the latest window ends
 * @frame: some offset at which a frame would start
 * @origin: the latest record's, or failing that the windows' CPU and thread
 * @format: CS_ETM_FRAGMENT_RAW, CS_ETM_FRAGMENT_FORMAT_UNKNOWN or 0
 * @cut: bytes just before @cursor were never seen
 */
struct buffer {
	struct cs_etm_fifo windows;
	u64 cursor;
	u64 end;
	u64 frame;
	struct cs_etm_origin origin;
	u16 format;
	bool cut;
};

/* A record, less the bytes that have been dealt with. */
struct open_record {
	struct cs_etm_origin origin;
	u64 start;
	u64 size;
	u32 flags;
	u8 into_frame;
};

/* Offsets count bytes for ever, and may roll over. */
static bool before(u64 a, u64 b)
{
	return (s64)(a - b) < 0;
}

static u64 earlier(u64 a, u64 b)
{
	return before(a, b) ? a : b;
}

static u64 joiner__widen(const struct cs_etm_joiner *joiner, const struct buffer *buffer,
			 u64 offset)
{
	return joiner->narrow ? buffer->end + (s32)(offset - buffer->end) : offset;
}

int cs_etm_joiner__init(struct cs_etm_joiner *joiner, const struct cs_etm_topology *topology,
			bool snapshot, bool narrow)
{
	*joiner = (struct cs_etm_joiner){
		.topology = topology,
		.buffers = cs_etm_hash__new(),
		.snapshot = snapshot,
		.narrow = narrow,
	};
	cs_etm_fifo__init(&joiner->records, sizeof(struct open_record));
	return joiner->buffers ? 0 : -ENOMEM;
}

void cs_etm_joiner__exit(struct cs_etm_joiner *joiner)
{
	struct hashmap_entry *entry;
	size_t bucket;

	if (!joiner->buffers)
		return;

	hashmap__for_each_entry(joiner->buffers, entry, bucket) {
		struct buffer *buffer = entry->pvalue;

		for (size_t i = 0; i < buffer->windows.nr; i++) {
			struct window *window = cs_etm_fifo__at(&buffer->windows, i);

			cs_etm_blob__put(window->blob);
		}
		cs_etm_fifo__exit(&buffer->windows);
		free(buffer);
	}
	hashmap__free(joiner->buffers);
	joiner->buffers = NULL;
	cs_etm_fifo__exit(&joiner->records);
}

static struct buffer *joiner__buffer(const struct cs_etm_joiner *joiner, struct perf_cpu cpu,
				     pid_t tid)
{
	if (!joiner->topology->has_buffers)
		return NULL;
	return cs_etm_hash__find(joiner->buffers,
				 cs_etm_topology__buffer(joiner->topology, cpu, tid).key);
}

static struct buffer *joiner__new_buffer(struct cs_etm_joiner *joiner, struct perf_cpu cpu,
					 pid_t tid, u64 offset)
{
	struct buffer *buffer = zalloc(sizeof(*buffer));

	if (!buffer)
		return NULL;

	cs_etm_fifo__init(&buffer->windows, sizeof(struct window));
	buffer->cursor = offset;
	buffer->end = offset;
	buffer->frame = joiner->snapshot ? 0 : offset;
	buffer->origin = (struct cs_etm_origin){ .cpu = cpu, .tid = tid };
	buffer->format = CS_ETM_FRAGMENT_FORMAT_UNKNOWN;
	buffer->cut = joiner->snapshot && offset;
	if (cs_etm_hash__add(joiner->buffers,
			     cs_etm_topology__buffer(joiner->topology, cpu, tid).key, buffer)) {
		free(buffer);
		return NULL;
	}
	return buffer;
}

/* Where two windows overlap, the earlier one may hold padding. */
static void buffer__make_way(struct buffer *buffer, u64 start)
{
	struct window *last;

	while ((last = cs_etm_fifo__last(&buffer->windows)) && before(start, last->end)) {
		if (before(last->start, start) && before(buffer->cursor, start)) {
			last->end = start;
			break;
		}
		cs_etm_blob__put(last->blob);
		cs_etm_fifo__drop_last(&buffer->windows);
	}
}

int cs_etm_joiner__add_window(struct cs_etm_joiner *joiner, struct perf_cpu cpu, pid_t tid,
			      u64 offset, struct cs_etm_blob *blob)
{
	struct buffer *buffer = joiner__buffer(joiner, cpu, tid) ?:
				joiner__new_buffer(joiner, cpu, tid, offset);
	struct window window = { .blob = blob, .number = joiner->nr_windows++ };
	int err = -ENOMEM;

	if (!buffer)
		goto put;

	window.start = joiner__widen(joiner, buffer, offset);
	/* Only snapshots repeat bytes. Anything else that goes back has no real offsets. */
	if (!joiner->snapshot && before(window.start + WINDOW_ALIGN - 1, buffer->end))
		window.start = buffer->end;
	window.end = window.start + blob->size;

	err = 0;
	if (!blob->size || !before(buffer->cursor, window.end) ||
	    before(window.end + WINDOW_ALIGN - 1, buffer->end))
		goto put;

	buffer__make_way(buffer, window.start);
	err = cs_etm_fifo__push(&buffer->windows, &window);
	if (err)
		goto put;
	buffer->end = window.end;
	return 0;
put:
	cs_etm_blob__put(blob);
	return err;
}

int cs_etm_joiner__add_record(struct cs_etm_joiner *joiner, const struct cs_etm_record *record)
{
	struct open_record open = {
		.origin = record->origin,
		.start = record->offset,
		/* Larger than this, and before() could not tell its ends apart. */
		.size = min_t(u64, record->size, 1ULL << 62),
		.flags = record->flags,
	};

	/* In a buffer that is overwritten, the kernel gives the end of the data. */
	if (record->flags & PERF_AUX_FLAG_OVERWRITE) {
		open.start -= open.size;
		joiner->snapshot = true;
	}
	return cs_etm_fifo__push(&joiner->records, &open);
}

const struct cs_etm_origin *cs_etm_joiner__waiting(const struct cs_etm_joiner *joiner)
{
	const struct open_record *record = cs_etm_fifo__first(&joiner->records);

	return record ? &record->origin : NULL;
}

/* The first window, with the cursor moved up to it, or NULL. */
static struct window *buffer__window(struct buffer *buffer)
{
	struct window *window = cs_etm_fifo__first(&buffer->windows);

	if (window && before(buffer->cursor, window->start)) {
		buffer->cursor = window->start;
		buffer->cut = true;
	}
	return window;
}

/* Make a fragment of the first window from the cursor up to @limit. */
static void buffer__take(struct buffer *buffer, u64 limit, struct cs_etm_fragment *fragment)
{
	struct window *window = cs_etm_fifo__first(&buffer->windows);
	u64 end = earlier(limit, window->end);

	*fragment = (struct cs_etm_fragment){
		.origin = buffer->origin,
		.blob = cs_etm_blob__get(window->blob),
		.position = buffer->cursor - window->start,
		.size = end - buffer->cursor,
		.offset = buffer->cursor,
		.flags = buffer->format | (buffer->cut ? CS_ETM_FRAGMENT_CUT : 0),
		.skew = (buffer->frame - buffer->cursor) % CS_ETM_FRAME_SIZE,
	};
	buffer->cursor = end;
	buffer->cut = false;
	if (end == window->end) {
		cs_etm_blob__put(window->blob);
		cs_etm_fifo__pop(&buffer->windows);
	}
}

/* False if the bytes up to @limit are too few to be anything but padding. */
static bool buffer__take_unclaimed(struct buffer *buffer, u64 limit, struct cs_etm_fragment *fragment)
{
	buffer__take(buffer, limit, fragment);
	fragment->flags |= CS_ETM_FRAGMENT_NO_RECORD;
	if (fragment->size >= WINDOW_ALIGN)
		return true;

	buffer->cut = fragment->flags & CS_ETM_FRAGMENT_CUT;
	cs_etm_blob__put(fragment->blob);
	return false;
}

/* Account for the first @size bytes of the oldest record. Returns any flags for its end. */
static u16 joiner__consume(struct cs_etm_joiner *joiner, u64 size)
{
	struct open_record *record = cs_etm_fifo__first(&joiner->records);

	record->start += size;
	record->size -= size;
	record->into_frame = (record->into_frame + size) % CS_ETM_FRAME_SIZE;
	if (record->size)
		return 0;

	cs_etm_fifo__pop(&joiner->records);
	if (record->flags & (PERF_AUX_FLAG_TRUNCATED | PERF_AUX_FLAG_PARTIAL))
		return CS_ETM_FRAGMENT_TRUNCATED;
	return record->flags & PERF_AUX_FLAG_COLLISION ? CS_ETM_FRAGMENT_WRAPPED : 0;
}

/* No window has the oldest record's first @size bytes. True if that is worth a fragment. */
static bool joiner__skip(struct cs_etm_joiner *joiner, u64 size, struct cs_etm_fragment *fragment)
{
	struct open_record *record = cs_etm_fifo__first(&joiner->records);

	*fragment = (struct cs_etm_fragment){
		.origin = record->origin,
		.offset = record->start,
		.size = size,
		.flags = CS_ETM_FRAGMENT_MISSING,
	};
	if (record->flags & PERF_AUX_FLAG_CORESIGHT_FORMAT_RAW)
		fragment->flags |= CS_ETM_FRAGMENT_RAW;
	fragment->flags |= joiner__consume(joiner, size);

	if (!size)
		return fragment->flags & CS_ETM_FRAGMENT_TRUNCATED;
	if (joiner->snapshot)
		pr_debug2("CS ETM: %#" PRIx64 " bytes at %#" PRIx64 " are in no snapshot\n",
			  size, fragment->offset);
	return !joiner->snapshot;
}

/* One step towards joining the oldest record. True if it made a fragment. */
static bool joiner__join(struct cs_etm_joiner *joiner, struct buffer *buffer,
			 struct cs_etm_fragment *fragment)
{
	struct open_record *record = cs_etm_fifo__first(&joiner->records);
	const struct window *next;

	if (!buffer || !record->size || !buffer__window(buffer))
		return joiner__skip(joiner, record->size, fragment);

	buffer->origin = record->origin;
	buffer->frame = record->start - record->into_frame;
	buffer->format = record->flags & PERF_AUX_FLAG_CORESIGHT_FORMAT_RAW ? CS_ETM_FRAGMENT_RAW : 0;

	if (before(buffer->cursor, record->start))
		return buffer__take_unclaimed(buffer, record->start, fragment);

	if (buffer->cursor != record->start) {
		buffer->cut = true;
		return joiner__skip(joiner, min(record->size, buffer->cursor - record->start),
				    fragment);
	}

	buffer__take(buffer, record->start + record->size, fragment);
	next = cs_etm_fifo__first(&buffer->windows);
	if (fragment->size < record->size && next && !before(buffer->cursor, next->start))
		fragment->flags |= CS_ETM_FRAGMENT_CONTINUES;
	fragment->flags |= joiner__consume(joiner, fragment->size);
	return true;
}

/* The buffer with the oldest window, or NULL. */
static struct buffer *joiner__oldest(const struct cs_etm_joiner *joiner)
{
	struct buffer *oldest = NULL;
	struct hashmap_entry *entry;
	u64 number = UINT64_MAX;
	size_t bucket;

	hashmap__for_each_entry(joiner->buffers, entry, bucket) {
		struct buffer *buffer = entry->pvalue;
		const struct window *window = cs_etm_fifo__first(&buffer->windows);

		if (window && window->number < number) {
			number = window->number;
			oldest = buffer;
		}
	}
	return oldest;
}

bool cs_etm_joiner__next(struct cs_etm_joiner *joiner, unsigned int assume,
			 struct cs_etm_fragment *fragment)
{
	size_t nr_records = joiner->records.nr;
	struct open_record *record;
	struct buffer *buffer;

	while ((record = cs_etm_fifo__first(&joiner->records))) {
		bool give_up = assume & CS_ETM_JOIN_NO_WINDOW && joiner->records.nr == nr_records;

		buffer = joiner__buffer(joiner, record->origin.cpu, record->origin.tid);
		if (buffer)
			record->start = joiner__widen(joiner, buffer, record->start);
		if (record->size && !give_up &&
		    (!buffer || before(buffer->end, record->start + record->size)))
			return false;
		if (joiner__join(joiner, buffer, fragment))
			return true;
	}

	while (assume & CS_ETM_JOIN_NO_RECORDS && (buffer = joiner__oldest(joiner))) {
		const struct window *window = buffer__window(buffer);

		/* The latest record came before these bytes, so it does not date them. */
		buffer->origin.time = 0;
		buffer->origin.sequence = UINT64_MAX;
		if (buffer__take_unclaimed(buffer, window->end, fragment))
			return true;
	}
	return false;
}
