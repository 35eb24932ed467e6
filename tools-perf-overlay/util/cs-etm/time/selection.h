/* SPDX-License-Identifier: GPL-2.0 */
/* Passes over the trace that --time leaves out, as far as sync points allow. */
#ifndef __PERF_CS_ETM_SELECTION_H
#define __PERF_CS_ETM_SELECTION_H

#include "piece.h"
#include "stamps.h"

struct perf_time_interval;

/* How far to look for a timestamp: many sync periods, each of which has one. */
#define CS_ETM_MAX_LOOKAHEAD	(64 << 10)

/**
 * struct cs_etm_selection - one trace unit's way through the times asked for
 * @ranges: those that have not passed, in order, or NULL if all times are wanted
 * @nr_ranges: how many those are
 * @near: this AUX record has no more to skip before the first of them
 */
struct cs_etm_selection {
	const struct perf_time_interval *ranges;
	int nr_ranges;
	bool near;
};

enum cs_etm_skip {
	CS_ETM_SKIP_NOTHING,
	CS_ETM_SKIP_PIECE,
	CS_ETM_SKIP_NEEDS_BYTES,
};

/* Make a @piece of what can be skipped at the front of @feed. With @hurry, do not wait for more. */
enum cs_etm_skip cs_etm_selection__skip(struct cs_etm_selection *selection,
					struct cs_etm_stamps *stamps,
					const struct cs_etm_feed *feed, bool hurry,
					struct cs_etm_piece *piece);

/* When the present range ends, or UINT64_MAX. */
u64 cs_etm_selection__end(const struct cs_etm_selection *selection);

/* All the times that were asked for have passed. */
static inline bool cs_etm_selection__is_over(const struct cs_etm_selection *selection)
{
	return selection->ranges && !selection->nr_ranges;
}

#endif /* __PERF_CS_ETM_SELECTION_H */
