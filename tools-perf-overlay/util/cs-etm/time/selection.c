// SPDX-License-Identifier: GPL-2.0
#include <linux/kernel.h>

#include "../input/deformat.h"
#include "selection.h"
#include "util/time-utils.h"

u64 cs_etm_selection__end(const struct cs_etm_selection *selection)
{
	return selection->nr_ranges && selection->ranges->end ? selection->ranges->end : UINT64_MAX;
}

/* The offset of the last sync point that is known to come before @time, or zero. */
static size_t feed__seek(const struct cs_etm_feed *feed, struct cs_etm_stamps *stamps, u64 time,
			 bool *overshot)
{
	size_t size = cs_etm_feed__record(feed)->size, best = 0, low = 1, high = size, sync;

	while (low < high) {
		size_t middle = low + (high - low) / 2;
		size_t len = min_t(size_t, high + CS_ETM_FRAME_SIZE, size) - middle;
		u64 found = cs_etm_stamps__at_sync(stamps, feed, middle, len, &sync);

		if (found && found < time) {
			best = sync;
			low = best + 1;
		} else {
			*overshot |= !!found;
			high = middle;
		}
	}
	return best;
}

enum cs_etm_skip cs_etm_selection__skip(struct cs_etm_selection *selection,
					struct cs_etm_stamps *stamps,
					const struct cs_etm_feed *feed, bool hurry,
					struct cs_etm_piece *piece)
{
	const struct cs_etm_feed_record *record = cs_etm_feed__record(feed);
	u64 written = record->origin.time, size = record->size;
	bool overshot = false, whole;

	if (!selection->ranges || stamps->clock->mode < CS_ETM_CLOCK_PERF)
		return CS_ETM_SKIP_NOTHING;

	while (cs_etm_selection__end(selection) < stamps->time) {
		selection->ranges++;
		selection->nr_ranges--;
		selection->near = false;
	}
	if (selection->nr_ranges && (selection->near || stamps->time >= selection->ranges->start))
		return CS_ETM_SKIP_NOTHING;

	whole = !selection->nr_ranges ||
		(written && written + CS_ETM_MAX_SKEW < selection->ranges->start);
	if (!whole)
		size = feed__seek(feed, stamps, selection->ranges->start, &overshot);
	if (!size && !(whole && record->closed)) {
		if (whole ||
		    (!overshot && !record->closed && !hurry && record->size < CS_ETM_MAX_LOOKAHEAD))
			return CS_ETM_SKIP_NEEDS_BYTES;
		selection->near = overshot || record->closed;
		return CS_ETM_SKIP_NOTHING;
	}

	*piece = (struct cs_etm_piece){
		.size = size,
		.start = stamps->time,
		.end = stamps->time,
		.last = whole && record->closed,
		.skipped = true,
	};
	return CS_ETM_SKIP_PIECE;
}
