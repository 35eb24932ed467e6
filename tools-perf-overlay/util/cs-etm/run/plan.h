/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Cuts one trace unit's feed into segments, and finds the time and the thread at
 * the start of each. This is done on the main thread, so where there are seams it
 * looks at few of the bytes. The cuts never depend on the number of threads.
 */
#ifndef __PERF_CS_ETM_PLAN_H
#define __PERF_CS_ETM_PLAN_H

#include "segment.h"

/**
 * struct cs_etm_planner - where the next segment starts
 * @shared: the rest of the pipeline
 * @unit: the trace unit
 * @feed: has its bytes, from the last sync point on if that made a seam
 * @schedule: has the switches of its CPU that no segment has been given
 * @seam: where in @feed the segment starts
 * @scanner: stands there
 * @stamps: as they are there
 * @held: the latest time that any trace so far may be given
 * @follows: that is no seam, nor the start of an AUX record
 * @foreign_ids: a context ID was from another PID namespace than the records
 * @has_guests: a sync point has been in a guest's kernel
 */
struct cs_etm_planner {
	const struct cs_etm_shared *shared;
	const struct cs_etm_unit *unit;
	struct cs_etm_feed *feed;
	struct cs_etm_schedule schedule;
	size_t seam;
	struct cs_etm_scanner scanner;
	struct cs_etm_stamps stamps;
	u64 held;
	bool follows;
	bool foreign_ids;
	bool has_guests;
};

void cs_etm_planner__init(struct cs_etm_planner *planner, const struct cs_etm_shared *shared,
			  const struct cs_etm_unit *unit, struct cs_etm_feed *feed,
			  struct cs_etm_spill *spill);
void cs_etm_planner__exit(struct cs_etm_planner *planner);

/*
 * Take the next segment out of the feed. With @hurry, do not wait for the bytes
 * that would show the best place to end it. Returns 1, 0 if more bytes are needed,
 * or -ENOMEM.
 */
int cs_etm_planner__next(struct cs_etm_planner *planner, bool hurry,
			 struct cs_etm_segment **segment);

/* Whether all the times that --time asks for are before @time. */
bool cs_etm_planner__is_past_times(const struct cs_etm_planner *planner, u64 time);

#endif /* __PERF_CS_ETM_PLAN_H */
