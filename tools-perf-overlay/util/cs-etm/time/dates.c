// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <linux/kernel.h>
#include <linux/zalloc.h>
#include <string.h>

#include "dates.h"
#include "util/util.h"

void cs_etm_dates__exit(struct cs_etm_dates *dates)
{
	zfree(&dates->known);
	zfree(&dates->of_notes);
}

/* The caller has made room. */
static void dates__append(struct cs_etm_dates *dates, u32 position, u64 time)
{
	dates->known[dates->nr_known++] = (struct cs_etm_date){ time, position };
}

static int dates__insert(struct cs_etm_dates *dates, size_t index, u32 position, u64 time)
{
	if (realloc_array_as_needed(dates->known, dates->max_known, dates->nr_known, NULL))
		return -ENOMEM;
	memmove(dates->known + index + 1, dates->known + index,
		(dates->nr_known++ - index) * sizeof(*dates->known));
	dates->known[index] = (struct cs_etm_date){ time, position };
	return 0;
}

static void dates__add_timestamps(struct cs_etm_dates *dates, const struct cs_etm_piece *piece,
				  struct cs_etm_batch *batch, const struct cs_etm_clock *clock)
{
	u64 time = piece->start;
	u32 kept = 0;

	for (u32 i = 0; i < batch->nr_notes; i++) {
		const struct cs_etm_note *note = &batch->notes[i];

		if (note->type != CS_ETM_NOTE_TIMESTAMP) {
			dates->of_notes[kept] = time;
			batch->notes[kept++] = *note;
			continue;
		}
		/* Damage that only the code shows can make the engine see other packets. */
		time = min(max(cs_etm_clock__time(clock, note->value), time), piece->end);
		dates__append(dates, cs_etm_batch__insns(batch, note->position), time);
	}
	batch->nr_notes = kept;

	/* There is code after the last timestamp if sync was lost. Time stands still there. */
	dates__append(dates, cs_etm_batch__insns(batch, batch->nr_ranges), time);
	for (u32 i = 0; i < kept; i++) {
		u32 position = cs_etm_batch__insns(batch, batch->notes[i].position);

		time = cs_etm_dates__finished(dates, position);
		dates->of_notes[i] = max(dates->of_notes[i], time);
	}
}

static void dates__add_cycles(struct cs_etm_dates *dates, const struct cs_etm_piece *piece,
			      const struct cs_etm_batch *batch)
{
	s64 cycles = -(s64)piece->lead;

	for (u32 i = 0; i < batch->nr_notes; i++) {
		const struct cs_etm_note *note = &batch->notes[i];
		u32 position = cs_etm_batch__insns(batch, note->position);

		if (note->type != CS_ETM_NOTE_CYCLES || !position ||
		    note->position == batch->nr_ranges)
			continue;

		cycles += note->value;
		if (dates->known[dates->nr_known - 1].position == position)
			dates->nr_known--;
		dates__append(dates, position,
			      cs_etm_interpolate(piece->start, piece->end, max_t(s64, cycles, 0),
						 piece->cycles));
	}
}

int cs_etm_dates__set(struct cs_etm_dates *dates, const struct cs_etm_piece *piece,
		      struct cs_etm_batch *batch, const struct cs_etm_clock *clock)
{
	size_t nr_notes = batch->nr_notes;

	if (realloc_array_as_needed(dates->known, dates->max_known, nr_notes + 1, NULL) ||
	    realloc_array_as_needed(dates->of_notes, dates->max_notes, nr_notes, NULL))
		return -ENOMEM;

	dates->nr_known = 0;
	dates->has_note_times = piece->joined;
	dates__append(dates, 0, piece->start);
	if (piece->joined) {
		dates__add_timestamps(dates, piece, batch, clock);
		return 0;
	}

	if (piece->cycles)
		dates__add_cycles(dates, piece, batch);
	dates__append(dates, cs_etm_batch__insns(batch, batch->nr_ranges), piece->end);
	return 0;
}

/* How many known dates come before @position. */
static size_t dates__count_before(const struct cs_etm_dates *dates, u64 position)
{
	const struct cs_etm_date *date = dates->known;

	/* This is asked for each sample, so it has no branch that could be mispredicted. */
	for (size_t nr = dates->nr_known; nr > 1; nr -= nr / 2)
		date += date[nr / 2].position < position ? nr / 2 : 0;
	return date - dates->known + (date->position < position);
}

/* @position lies between @date and the next one. */
static u64 date__interpolate(const struct cs_etm_date *date, u32 position)
{
	if (date[0].time == date[1].time || position == date[0].position)
		return date[0].time;
	return cs_etm_interpolate(date[0].time, date[1].time, position - date[0].position,
				  date[1].position - date[0].position);
}

u64 cs_etm_dates__finished(const struct cs_etm_dates *dates, u32 position)
{
	size_t before = dates__count_before(dates, position);

	return before ? date__interpolate(&dates->known[before - 1], position) :
			dates->known[0].time;
}

u64 cs_etm_dates__started(const struct cs_etm_dates *dates, u32 position)
{
	size_t reached = dates__count_before(dates, position + 1ULL);

	if (reached == dates->nr_known)
		return cs_etm_dates__end(dates);
	return date__interpolate(&dates->known[reached - 1], position);
}

u32 cs_etm_dates__position(const struct cs_etm_dates *dates, u64 time)
{
	const struct cs_etm_date *date = dates->known;
	size_t nr = dates->nr_known;
	u32 position;

	if (time < date->time)
		return 0;
	if (time >= cs_etm_dates__end(dates))
		return date[nr - 1].position;

	for (; nr > 1; nr -= nr / 2)
		date += date[nr / 2].time <= time ? nr / 2 : 0;

	/* Rounding may leave the estimate a little to either side. */
	position = cs_etm_interpolate(date[0].position, date[1].position, time - date[0].time + 1,
				      date[1].time - date[0].time);
	while (position > date[0].position && date__interpolate(date, position) > time)
		position--;
	while (position < date[1].position && date__interpolate(date, position + 1) <= time)
		position++;
	return position;
}

int cs_etm_dates__not_before(struct cs_etm_dates *dates, u32 position, u64 time)
{
	size_t index = dates__count_before(dates, position + 1ULL);
	u64 started = cs_etm_dates__started(dates, position);

	if (started >= time)
		return 0;

	for (size_t i = index; i < dates->nr_known; i++)
		dates->known[i].time = max(dates->known[i].time, time);
	return dates__insert(dates, index, position, time) ?:
	       dates__insert(dates, index, position, started);
}

int cs_etm_dates__not_after(struct cs_etm_dates *dates, u32 position, u64 time)
{
	size_t index = dates__count_before(dates, position);

	time = max(time, dates->known[0].time);
	if (cs_etm_dates__finished(dates, position) <= time)
		return 0;

	for (size_t i = 0; i < index; i++)
		dates->known[i].time = min(dates->known[i].time, time);
	return dates__insert(dates, index, position, time);
}
