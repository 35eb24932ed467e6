/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Gives a time to every instruction of a batch, once it has been decoded.
 *
 * A timestamp dates the code before it. Where trace runs unbroken from one to the
 * next, the time between them is shared out: by cycles if they were counted, and
 * otherwise by instructions. Nothing tells how long a gap lasted, so time stands
 * still on both sides of it:
 *
 *   trace   TS 100 | 4 insns | TS 140 | 2 insns | gap | 3 insns | TS 900
 *   time           110 .. 140         140 140         900 900 900
 *
 * A position is a count of the batch's instructions. The dates of this example
 * are, as position:time, 0:100 4:140 6:140 6:900 9:900.
 */
#ifndef __PERF_CS_ETM_DATES_H
#define __PERF_CS_ETM_DATES_H

#include <linux/time64.h>

#include "../decode/scan.h"
#include "../target/memory.h"
#include "clock.h"

/* A timestamp that is this long after its own AUX record has been damaged. */
#define CS_ETM_MAX_SKEW		(100 * NSEC_PER_MSEC)
/* A smaller step from one timestamp to the next does little harm if it is wrong. */
#define CS_ETM_LEAP		(50 * NSEC_PER_USEC)
/* A timestamp is checked against a sync point up to this many bytes after it. */
#define CS_ETM_CHECK_REACH	(16 << 10)

/**
 * struct cs_etm_stamps - what the timestamps so far have shown of one trace unit
 * @clock: converts them
 * @time: how far its trace has been dated
 * @written: the time of the AUX record, or zero if that is not known
 * @ceiling: the time of a good timestamp that is still to come, or zero
 * @offset: makes a guest's timestamps go on from the host's last, or is zero
 * @uncounted: the cycles before the last timestamp that the next cycle count includes
 * @stamped: there has been one in this AUX record
 * @unbroken: there has been no gap since
 * @has_markers: the trace has shown a timestamp marker
 * @plausible: some timestamp has come before its AUX record, as they all should
 * @zeros: there has been a timestamp of zero, and no plausible one before it
 */
struct cs_etm_stamps {
	const struct cs_etm_clock *clock;
	u64 time;
	u64 written;
	u64 ceiling;
	u64 offset;
	u32 uncounted;
	bool stamped;
	bool unbroken;
	bool has_markers;
	bool plausible;
	bool zeros;
};

/**
 * struct cs_etm_interval - the trace up to the next good timestamp, by its offsets in bytes
 * @stopped: the end of the first gap, or zero if there is none
 * @resumed: the end of the last gap, or zero
 * @switched: the end of the last change of context that has code after it, or zero
 * @end: the end of the timestamp, or else of the last whole packet
 * @time: that of the timestamp, or zero if the bytes ran out first
 * @ran_before: there is code before the first gap
 * @ran_between: there is code between two gaps
 * @ran_after: there is code after the last gap, or with no gap at all
 */
struct cs_etm_interval {
	size_t stopped;
	size_t resumed;
	size_t switched;
	size_t end;
	u64 time;
	bool ran_before;
	bool ran_between;
	bool ran_after;
};

/* The time that @timestamp stands for, or zero if it is damaged. It is not before @stamps->time. */
u64 cs_etm_stamps__time(struct cs_etm_stamps *stamps, u64 timestamp);

/*
 * The same for the next timestamp in the trace, which may be in a guest's time.
 *
 * From KVM's vcpu_load() to its vcpu_put(), all timestamps are less CNTVOFF_EL2, those of
 * the host's kernel too (D3.3). No record has that offset. So the first of them is put at
 * the time of the host's last, and the rest keep their distances from it.
 */
u64 cs_etm_stamps__next(struct cs_etm_stamps *stamps, u64 timestamp);

/* Whether the next sync point in the @len bytes at @data shows that @time is too late. */
bool cs_etm_stamps__refute(struct cs_etm_stamps *stamps, const struct cs_etm_config *config,
			   u64 time, const u8 *data, size_t len);

/*
 * Find the next timestamp without reading any code, for when the time has to be
 * known first. @scanner is at offset @from in @data, and goes no further than @to.
 */
struct cs_etm_interval cs_etm_stamps__scan(struct cs_etm_stamps *stamps,
					   struct cs_etm_scanner *scanner, const u8 *data,
					   size_t from, size_t to);

struct cs_etm_date {
	u64 time;
	u32 position;
};

/**
 * struct cs_etm_dates - the times in one batch. It is all zeros at first.
 * @known: in order, from position zero to the end of the batch. A position can have several.
 * @nr_known: how many there are, at least two
 * @max_known: the room in @known
 */
struct cs_etm_dates {
	struct cs_etm_date *known;
	size_t nr_known;
	size_t max_known;
};

void cs_etm_dates__exit(struct cs_etm_dates *dates);

/*
 * Date @batch and its notes, take its timestamps out, and move @stamps on to its
 * end. @end is the time there, if that is known, or zero. Returns 0 or -ENOMEM.
 */
int cs_etm_dates__set(struct cs_etm_dates *dates, struct cs_etm_stamps *stamps,
		      struct cs_etm_batch *batch, u64 end);

/*
 * Times between two timestamps are estimates. But code cannot have run before it
 * was mapped or its thread was made, nor after it was replaced, and a sample with
 * such a time would get the wrong symbol. This keeps each range of @batch within
 * the life of its own mapping. The batch starts in @context, and its notes refer to
 * @moments, through which @memory is moved. Returns 0 or -ENOMEM.
 */
int cs_etm_dates__bound(struct cs_etm_dates *dates, const struct cs_etm_batch *batch,
			const struct cs_etm_fifo *moments, struct cs_etm_memory *memory,
			struct cs_etm_context context);

/* The instructions after @position did not start before @time. Returns 0 or -ENOMEM. */
int cs_etm_dates__not_before(struct cs_etm_dates *dates, u32 position, u64 time);
/* Those up to @position had finished by @time, or by the first date if that is later. */
int cs_etm_dates__not_after(struct cs_etm_dates *dates, u32 position, u64 time);
/* The dates are final. Until this, each note of @batch has only the earliest time that it may. */
void cs_etm_dates__finish(const struct cs_etm_dates *dates, struct cs_etm_batch *batch);
/* Nothing in @batch is earlier than @time. */
void cs_etm_dates__delay(struct cs_etm_dates *dates, struct cs_etm_batch *batch, u64 time);

/* When the last instruction before @position finished. */
u64 cs_etm_dates__finished(const struct cs_etm_dates *dates, u32 position);
/* When the first instruction after @position started. That is later if the CPU stood still. */
u64 cs_etm_dates__started(const struct cs_etm_dates *dates, u32 position);
/* The last position that had finished by @time, or else zero. */
u32 cs_etm_dates__position(const struct cs_etm_dates *dates, u64 time);
/* The position up to which time stands still at @time, or else zero. */
u32 cs_etm_dates__still_until(const struct cs_etm_dates *dates, u64 time);

static inline u64 cs_etm_dates__end(const struct cs_etm_dates *dates)
{
	return dates->known[dates->nr_known - 1].time;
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

/* @position lies between @date and the next one. */
static inline u64 cs_etm_date__interpolate(const struct cs_etm_date *date, u32 position)
{
	if (date[0].time == date[1].time || position == date[0].position)
		return date[0].time;
	return cs_etm_interpolate(date[0].time, date[1].time, position - date[0].position,
				  date[1].position - date[0].position);
}

/* cs_etm_dates__started() for positions that never go back. *@index is zero at first. */
static inline u64 cs_etm_dates__started_next(const struct cs_etm_dates *dates, u32 position,
					     size_t *index)
{
	const struct cs_etm_date *date = dates->known + *index;
	const struct cs_etm_date *last = dates->known + dates->nr_known - 1;

	while (date < last && date[1].position <= position)
		date++;
	*index = date - dates->known;
	return date < last ? cs_etm_date__interpolate(date, position) : last->time;
}

#endif /* __PERF_CS_ETM_DATES_H */
