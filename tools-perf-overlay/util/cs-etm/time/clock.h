/* SPDX-License-Identifier: GPL-2.0 */
/* What the trace's timestamps are good for, and the time of each instruction. */
#ifndef __PERF_CS_ETM_CLOCK_H
#define __PERF_CS_ETM_CLOCK_H

#include <linux/kernel.h>

#include "../base/metadata.h"
#include "util/tsc.h"

/**
 * struct cs_etm_clock - the recording's policy on time
 * @conversion: from the kernel's counter to perf's time
 * @ordered: there are timestamps, which put the units' trace in order
 * @synced: they also convert to perf's time, so they date the samples
 * @in_step: the sideband has times too, so the two can be interleaved
 * @now: the time of the latest sideband event, for samples if not @synced
 *
 * Each of the three implies the one before. Unless @in_step, the AUX records
 * say where trace stands in the sideband.
 */
struct cs_etm_clock {
	struct perf_tsc_conversion conversion;
	bool ordered;
	bool synced;
	bool in_step;
	u64 now;
};

/**
 * struct cs_etm_clock_options - what else decides the policy
 * @timeless: --itrace=Z
 * @trusted: --itrace=T
 * @timed_sideband: MMAP and COMM records have times
 */
struct cs_etm_clock_options {
	bool timeless;
	bool trusted;
	bool timed_sideband;
};

void cs_etm_clock__init(struct cs_etm_clock *clock, const struct cs_etm_metadata *metadata,
			const struct perf_record_time_conv *conv,
			struct cs_etm_clock_options options);

/* The timestamps have turned out to be useless. */
void cs_etm_clock__go_timeless(struct cs_etm_clock *clock);

/* A timestamp as "trace time": perf's time if @clock->synced, otherwise unchanged. */
u64 cs_etm_clock__time(const struct cs_etm_clock *clock, u64 timestamp);

u64 cs_etm_clock__ticks_to_ns(const struct cs_etm_clock *clock, u64 ticks);

static inline u64 cs_etm_clock__sample_time(const struct cs_etm_clock *clock, u64 time)
{
	return clock->synced ? time : clock->now;
}

/* The part @part / @whole of the way from @start to @end. */
static inline u64 cs_etm_clock__between(u64 start, u64 end, u64 part, u64 whole)
{
	double share;

	if (part >= whole)
		return end;
	/* Multiplying first keeps round figures exact. */
	share = (double)(end - start) * part / whole;
	return share < (double)(end - start) ? start + (u64)share : end;
}

/*
 * A stretch of a batch in which time passes evenly. A position is a count of
 * the batch's instructions, and its time is when the last of those finished.
 */
struct cs_etm_line {
	u32 from;
	u32 to;
	u64 start;
	u64 end;
};

static inline u64 cs_etm_line__time(const struct cs_etm_line *line, u32 position)
{
	if (line->start == line->end || position <= line->from)
		return line->start;
	return cs_etm_clock__between(line->start, line->end, position - line->from,
				     line->to - line->from);
}

/* The last position whose time is at most @time, or else the first position. */
u32 cs_etm_line__position(const struct cs_etm_line *line, u64 time);

#endif /* __PERF_CS_ETM_CLOCK_H */
