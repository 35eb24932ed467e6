// SPDX-License-Identifier: GPL-2.0
/*
 * Find which part of an AUX buffer belongs in a snapshot.
 */
#include "auxtrace-snapshot.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include <linux/kernel.h>
#include <linux/zalloc.h>

#include "auxtrace.h"
#include "debug.h"

/* The kernel hands out zeroed pages, so data near the end shows that the tracer has got there. */
static bool tail_has_data(const unsigned char *data, size_t len, size_t tail)
{
	const u64 *end = (const u64 *)data + len / sizeof(u64);
	const u64 *word = end - min(len, tail) / sizeof(u64);

	for (; word < end; word++) {
		if (*word)
			return true;
	}
	return false;
}

static bool *auxtrace_wrap_latches__findnew(struct auxtrace_wrap_latches *latches, size_t idx)
{
	if (idx >= latches->nr) {
		size_t nr = max(idx + 1, 2 * latches->nr);
		bool *wrapped = realloc(latches->wrapped, nr * sizeof(*wrapped));

		if (!wrapped)
			return NULL;

		memset(wrapped + latches->nr, 0, (nr - latches->nr) * sizeof(*wrapped));
		latches->wrapped = wrapped;
		latches->nr = nr;
	}
	return &latches->wrapped[idx];
}

void auxtrace_wrap_latches__exit(struct auxtrace_wrap_latches *latches)
{
	zfree(&latches->wrapped);
	latches->nr = 0;
}

static void debug_range(const struct auxtrace_mmap *mm, bool wrapped, u64 head, u64 old)
{
	pr_debug3("AUX snapshot: idx %d %s, taking %#" PRIx64 " to %#" PRIx64 "\n",
		  mm->idx, wrapped ? "wrapped" : "not wrapped", old, head);
}

void auxtrace_record__snapshot_fixup(const struct auxtrace_mmap *mm, bool wrapped,
				     u64 *head, u64 *old)
{
	/* An earlier fix-up may have left the previous head a lap ahead. */
	*old = wrapped ? *head : *old % mm->len;

	/* The reader wants a head that is not behind the start. */
	if (wrapped || *head < *old)
		*head += mm->len;

	debug_range(mm, wrapped, *head, *old);
}

int auxtrace_record__default_find_snapshot(struct auxtrace_record *itr, int idx,
					   struct auxtrace_mmap *mm, unsigned char *data,
					   u64 *head, u64 *old)
{
	bool *wrapped;

	if (idx < 0 || min(mm->len, itr->snapshot_search_bytes) < sizeof(u64)) {
		pr_err("AUX snapshot: cannot search buffer %d of %#zx bytes\n", idx, mm->len);
		return -EINVAL;
	}

	wrapped = auxtrace_wrap_latches__findnew(&itr->wrap_latches, idx);
	if (!wrapped) {
		pr_err("AUX snapshot: no memory to track buffer %d\n", idx);
		return -ENOMEM;
	}

	/* Latched, because a later lap can put zeros back in the tail. */
	if (!*wrapped)
		*wrapped = tail_has_data(data, mm->len, itr->snapshot_search_bytes);

	auxtrace_record__snapshot_fixup(mm, *wrapped, head, old);
	return 0;
}

/*
 * PERF_RECORD_AUX records locate their trace by the same running count, so the
 * head has to stay as it is for a decoder to match them with the snapshot.
 */
int auxtrace_record__monotonic_find_snapshot(struct auxtrace_record *itr __maybe_unused,
					     int idx __maybe_unused, struct auxtrace_mmap *mm,
					     unsigned char *data __maybe_unused, u64 *head,
					     u64 *old)
{
	bool wrapped = *head - *old > mm->len;

	if (wrapped)
		*old = *head - mm->len;

	debug_range(mm, wrapped, *head, *old);
	return 0;
}
