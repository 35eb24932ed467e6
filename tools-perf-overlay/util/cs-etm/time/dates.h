/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The time of every instruction in a batch.
 *
 * A position is a count of the batch's instructions. The time is known at a few
 * positions, and passes evenly between them.
 */
#ifndef __PERF_CS_ETM_DATES_H
#define __PERF_CS_ETM_DATES_H

#include "../base/batch.h"
#include "clock.h"
#include "piece.h"

struct cs_etm_date {
	u64 time;
	u32 position;
};

/**
 * struct cs_etm_dates - all zeros at first
 * @known: in order, from position zero to the end of the batch. A position can have several.
 * @nr_known: how many there are, at least two
 * @max_known: the room in @known
 * @of_notes: the time of each note, if @has_note_times
 * @max_notes: the room in @of_notes
 * @has_note_times: otherwise a note has the time of its position
 */
struct cs_etm_dates {
	struct cs_etm_date *known;
	size_t nr_known;
	size_t max_known;
	u64 *of_notes;
	size_t max_notes;
	bool has_note_times;
};

void cs_etm_dates__exit(struct cs_etm_dates *dates);

/* These three return 0 or -ENOMEM. */

/* Date @batch, which is what @piece decoded to. This takes out the timestamps that it uses. */
int cs_etm_dates__set(struct cs_etm_dates *dates, const struct cs_etm_piece *piece,
		      struct cs_etm_batch *batch, const struct cs_etm_clock *clock);

/* The instructions after @position did not start before @time. */
int cs_etm_dates__not_before(struct cs_etm_dates *dates, u32 position, u64 time);

/* The instructions up to @position had finished by @time, or by the first date if that is later. */
int cs_etm_dates__not_after(struct cs_etm_dates *dates, u32 position, u64 time);

/* When the last instruction before @position finished. */
u64 cs_etm_dates__finished(const struct cs_etm_dates *dates, u32 position);

/* When the first instruction after @position started. That is later if the CPU stood still. */
u64 cs_etm_dates__started(const struct cs_etm_dates *dates, u32 position);

/* The last position that had finished by @time, or else zero. */
u32 cs_etm_dates__position(const struct cs_etm_dates *dates, u64 time);

static inline u64 cs_etm_dates__end(const struct cs_etm_dates *dates)
{
	return dates->known[dates->nr_known - 1].time;
}

/* The time of the note at @index in @batch. */
static inline u64 cs_etm_dates__of_note(const struct cs_etm_dates *dates,
					const struct cs_etm_batch *batch, u32 index)
{
	if (dates->has_note_times)
		return dates->of_notes[index];
	return cs_etm_dates__finished(dates,
				      cs_etm_batch__insns(batch, batch->notes[index].position));
}

/* The point that is @part / @whole of the way from @start to @end. */
static inline u64 cs_etm_interpolate(u64 start, u64 end, u64 part, u64 whole)
{
	double share;

	if (part >= whole)
		return end;
	/* Multiplying first keeps round figures exact. */
	share = (double)(end - start) * part / whole;
	return share < (double)(end - start) ? start + (u64)share : end;
}

#endif /* __PERF_CS_ETM_DATES_H */
