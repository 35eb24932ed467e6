/* SPDX-License-Identifier: GPL-2.0 */
/* What the trace's timestamps are good for, and how they convert to perf's time. */
#ifndef __PERF_CS_ETM_CLOCK_H
#define __PERF_CS_ETM_CLOCK_H

#include "../base/fifo.h"
#include "../base/metadata.h"
#include "util/tsc.h"

/* Each mode can do all that those before it can. */
enum cs_etm_clock_mode {
	/* There are no timestamps. Trace is decoded where its AUX record stands. */
	CS_ETM_CLOCK_NONE,
	/* They are from some other counter, and put only the CPUs' trace in order. */
	CS_ETM_CLOCK_FOREIGN,
	/* They convert to perf's time, so they date the samples. */
	CS_ETM_CLOCK_PERF,
	/* The other records have that time too, so the trace is decoded in among them. */
	CS_ETM_CLOCK_SIDEBAND,
};

/* There is no timestamp between these two. */
struct cs_etm_leap {
	u64 from;
	u64 to;
};

/* For @length nanoseconds @within a leap, the counter ran on and perf's clock did not. */
struct cs_etm_suspend {
	struct cs_etm_leap within;
	u64 length;
};

/**
 * struct cs_etm_clock - the recording's clock
 * @mode: it does not change once it is @settled, and no trace is decoded before that
 * @settled: the trace has been checked for timestamps that are all zero
 * @nr_checked: how many fragments that has taken so far
 * @host_kernel: as in the options
 * @conversion: from the kernel's counter to perf's time. A timestamp is never short of bits.
 * @suspends: the struct cs_etm_suspend found so far, in order
 * @now: the time of the latest record, which samples take if timestamps cannot date them
 */
struct cs_etm_clock {
	enum cs_etm_clock_mode mode;
	bool settled;
	unsigned int nr_checked;
	bool host_kernel;
	struct perf_tsc_conversion conversion;
	struct cs_etm_fifo suspends;
	u64 now;
};

/**
 * struct cs_etm_clock_options - what the clock depends on, besides the metadata
 * @timeless: --itrace=Z
 * @trusted: --itrace=T
 * @timed_sideband: MMAP and COMM records have times
 * @host_kernel: the host's kernel is traced, part of which runs in a guest's time
 */
struct cs_etm_clock_options {
	bool timeless;
	bool trusted;
	bool timed_sideband;
	bool host_kernel;
};

struct cs_etm_fragment;

void cs_etm_clock__init(struct cs_etm_clock *clock, const struct cs_etm_metadata *metadata,
			const struct perf_record_time_conv *conv,
			struct cs_etm_clock_options options);
void cs_etm_clock__exit(struct cs_etm_clock *clock);

/*
 * Some hardware claims to have timestamps, but its counter is not running. Look
 * for that in the next @fragment, or settle with NULL if there are no more.
 * Returns 0, or an error having said why.
 */
int cs_etm_clock__settle(struct cs_etm_clock *clock, const struct cs_etm_fragment *fragment,
			 const struct cs_etm_config *config);

/* The known suspend that lies in @leap, or NULL. */
struct cs_etm_suspend *cs_etm_clock__suspend_in(const struct cs_etm_clock *clock,
						struct cs_etm_leap leap);

/*
 * There were @length more nanoseconds of suspend in @leap. If that is all zeros,
 * they are added to the last suspend. Returns 0 or -ENOMEM.
 */
int cs_etm_clock__add_suspend(struct cs_etm_clock *clock, struct cs_etm_leap leap, u64 length);

/* Some CPU traced at @timestamp, which may show that a suspend was shorter than it seemed. */
void cs_etm_clock__awake_at(struct cs_etm_clock *clock, u64 timestamp);

/* A timestamp as trace time, which is perf's time from CS_ETM_CLOCK_PERF on. */
u64 cs_etm_clock__time(const struct cs_etm_clock *clock, u64 timestamp);

u64 cs_etm_clock__ticks_to_ns(const struct cs_etm_clock *clock, u64 ticks);

static inline u64 cs_etm_clock__sample_time(const struct cs_etm_clock *clock, u64 time)
{
	return clock->mode >= CS_ETM_CLOCK_PERF ? time : clock->now;
}

#endif /* __PERF_CS_ETM_CLOCK_H */
