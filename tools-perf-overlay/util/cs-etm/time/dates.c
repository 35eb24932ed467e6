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

/**
 * struct dater - the way through a batch's notes
 * @dates: the result
 * @stamps: as they are at the last timestamp
 * @batch: what is dated
 * @first: the first note since then
 * @resumed: the one after the last gap since then, or NULL
 * @cycles: the sum of the cycle counts since then
 * @witness: the first timestamp after the next sync point, or the end of the notes
 */
struct dater {
	struct cs_etm_dates *dates;
	struct cs_etm_stamps *stamps;
	struct cs_etm_batch *batch;
	struct cs_etm_note *first;
	struct cs_etm_note *resumed;
	u64 cycles;
	const struct cs_etm_note *witness;
};

static struct cs_etm_note *batch__end_of_notes(const struct cs_etm_batch *batch)
{
	return batch->notes + batch->nr_notes;
}

static u32 dater__position(const struct dater *dater, const struct cs_etm_note *note)
{
	const struct cs_etm_batch *batch = dater->batch;

	return cs_etm_batch__insns(batch, note < batch__end_of_notes(batch) ? note->position :
									      batch->nr_ranges);
}

/* Date the cycle counts before the timestamp @stamp, which has @time and @uncounted. */
static void dater__share_by_cycles(struct dater *dater, const struct cs_etm_note *stamp, u64 time,
				   u32 uncounted)
{
	struct cs_etm_dates *dates = dater->dates;
	u32 start = dates->known[dates->nr_known - 1].position, end = dater__position(dater, stamp);
	s64 done = -(s64)dater->stamps->uncounted, all = done + dater->cycles + uncounted;

	for (const struct cs_etm_note *note = dater->first; all > 0 && note < stamp; note++) {
		u32 position = dater__position(dater, note);

		if (note->type != CS_ETM_NOTE_CYCLES || position == start || position == end)
			continue;
		done += note->value;
		if (dates->known[dates->nr_known - 1].position == position)
			dates->nr_known--;
		dates__append(dates, position,
			      cs_etm_interpolate(dater->stamps->time, time, max_t(s64, done, 0),
						 all));
	}
}

/* All that comes before @stamp, which may be the end of the notes, had run by @time. */
static void dater__reach(struct dater *dater, struct cs_etm_note *stamp, u64 time, u32 uncounted)
{
	struct cs_etm_stamps *stamps = dater->stamps;
	struct cs_etm_dates *dates = dater->dates;
	struct cs_etm_note *resumed = stamp;

	if (!stamps->stamped) {
		dates->known[0].time = time;
		resumed = dater->first;
	} else if (dater->resumed || !stamps->unbroken) {
		u32 position = dater->resumed ? dater__position(dater, dater->resumed - 1) :
						dates->known[dates->nr_known - 1].position;

		resumed = dater->resumed ?: dater->first;
		dates__append(dates, position, stamps->time);
		dates__append(dates, position, time);
	} else if (dater->cycles) {
		dater__share_by_cycles(dater, stamp, time, uncounted);
	}
	dates__append(dates, dater__position(dater, stamp), time);

	for (; dater->first < stamp; dater->first++)
		dater->first->time = dater->first < resumed ? stamps->time : time;
	dater->resumed = NULL;
	dater->cycles = 0;
	stamps->time = time;
	stamps->uncounted = uncounted;
	stamps->stamped = true;
	stamps->unbroken = true;
}

/* The time of @stamp, or zero if it is damaged: see cs_etm_stamps__refute(). */
static u64 dater__believe(struct dater *dater, const struct cs_etm_note *stamp)
{
	const struct cs_etm_note *end = batch__end_of_notes(dater->batch);
	u64 later, time = cs_etm_stamps__next(dater->stamps, stamp->value);
	bool synced = false;

	if (!time || time - dater->stamps->time < CS_ETM_LEAP)
		return time;

	if (dater->witness <= stamp) {
		for (dater->witness = stamp + 1; dater->witness < end; dater->witness++) {
			synced |= dater->witness->type == CS_ETM_NOTE_SYNC;
			if (synced && dater->witness->type == CS_ETM_NOTE_TIMESTAMP)
				break;
		}
	}
	if (dater->witness == end)
		return time;
	later = cs_etm_stamps__time(dater->stamps, dater->witness->value);
	return later > dater->stamps->time && later < time ? 0 : time;
}

/* A timestamp dates the last marker before it (R_MCSGX), unless trace was lost since. Move it. */
static void dater__move_to_markers(struct dater *dater)
{
	struct cs_etm_note *marker = NULL, *end = batch__end_of_notes(dater->batch);

	for (struct cs_etm_note *note = dater->first; note < end; note++) {
		if (note->type == CS_ETM_NOTE_MARKER) {
			dater->stamps->has_markers = true;
			marker = note;
		} else if (note->type == CS_ETM_NOTE_OVERFLOW ||
			   note->type == CS_ETM_NOTE_BAD_PACKET) {
			marker = NULL;
		} else if (note->type == CS_ETM_NOTE_TIMESTAMP && dater->stamps->has_markers) {
			note->type = CS_ETM_NOTE_MARKER;
			if (!marker)
				continue;
			marker->type = CS_ETM_NOTE_TIMESTAMP;
			marker->value = note->value;
			marker->uncounted = note->uncounted;
			marker = NULL;
		}
	}
}

static void batch__drop_timestamps(struct cs_etm_batch *batch)
{
	u32 kept = 0;

	for (u32 i = 0; i < batch->nr_notes; i++) {
		if (batch->notes[i].type < CS_ETM_NOTE_TIMESTAMP)
			batch->notes[kept++] = batch->notes[i];
	}
	batch->nr_notes = kept;
}

int cs_etm_dates__set(struct cs_etm_dates *dates, struct cs_etm_stamps *stamps,
		      struct cs_etm_batch *batch, u64 end)
{
	struct cs_etm_note *note = batch->notes, *last = batch__end_of_notes(batch);
	struct dater dater = { dates, stamps, batch, .first = note, .witness = note };

	if (realloc_array_as_needed(dates->known, dates->max_known,
				    3 * (size_t)batch->nr_notes + 4, NULL))
		return -ENOMEM;
	dates->nr_known = 0;
	dates__append(dates, 0, stamps->time);

	dater__move_to_markers(&dater);
	for (; batch->wants_timestamps && note < last; note++) {
		u64 time = note->type == CS_ETM_NOTE_TIMESTAMP ? dater__believe(&dater, note) : 0;

		if (time)
			dater__reach(&dater, note, time, note->uncounted);
		else if (note->type == CS_ETM_NOTE_CYCLES)
			dater.cycles += note->value;
		else if (note->type == CS_ETM_NOTE_TRACE_ON || note->type == CS_ETM_NOTE_OVERFLOW ||
			 note->type == CS_ETM_NOTE_BAD_PACKET)
			dater.resumed = note + 1;
	}

	if (end > stamps->time)
		dater__reach(&dater, last, end, 0);
	/* Time stands still after the last timestamp. */
	stamps->unbroken &= !dater.resumed;
	for (; dater.first < last; dater.first++)
		dater.first->time = stamps->time;
	dates__append(dates, dater__position(&dater, last), stamps->time);
	batch__drop_timestamps(batch);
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

u64 cs_etm_dates__finished(const struct cs_etm_dates *dates, u32 position)
{
	size_t before = dates__count_before(dates, position);

	return before ? cs_etm_date__interpolate(&dates->known[before - 1], position) :
			dates->known[0].time;
}

u64 cs_etm_dates__started(const struct cs_etm_dates *dates, u32 position)
{
	size_t index = dates__count_before(dates, position + 1ULL) - 1;

	return cs_etm_dates__started_next(dates, position, &index);
}

/* The last date that is not after @time, or else the first. */
static const struct cs_etm_date *dates__at(const struct cs_etm_dates *dates, u64 time)
{
	const struct cs_etm_date *date = dates->known;

	for (size_t nr = dates->nr_known; nr > 1; nr -= nr / 2)
		date += date[nr / 2].time <= time ? nr / 2 : 0;
	return date;
}

u32 cs_etm_dates__still_until(const struct cs_etm_dates *dates, u64 time)
{
	const struct cs_etm_date *date = dates__at(dates, time);

	return date->time == time ? date->position : 0;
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

	date = dates__at(dates, time);

	/* Rounding may leave the estimate a little to either side. */
	position = cs_etm_interpolate(date[0].position, date[1].position, time - date[0].time + 1,
				      date[1].time - date[0].time);
	while (position > date[0].position && cs_etm_date__interpolate(date, position) > time)
		position--;
	while (position < date[1].position && cs_etm_date__interpolate(date, position + 1) <= time)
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

void cs_etm_dates__finish(const struct cs_etm_dates *dates, struct cs_etm_batch *batch)
{
	const struct cs_etm_date *date = dates->known;

	for (struct cs_etm_note *note = batch->notes; note < batch__end_of_notes(batch); note++) {
		u32 position = cs_etm_batch__insns(batch, note->position);

		while (date[1].position < position)
			date++;
		note->time = max(note->time, cs_etm_date__interpolate(date, position));
	}
}

void cs_etm_dates__delay(struct cs_etm_dates *dates, struct cs_etm_batch *batch, u64 time)
{
	for (size_t i = 0; i < dates->nr_known && dates->known[i].time < time; i++)
		dates->known[i].time = time;
	for (u32 i = 0; i < batch->nr_notes && batch->notes[i].time < time; i++)
		batch->notes[i].time = time;
}
