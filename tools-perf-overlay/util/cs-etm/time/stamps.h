/* SPDX-License-Identifier: GPL-2.0 */
/* Decides which of one trace unit's timestamps can be believed. */
#ifndef __PERF_CS_ETM_STAMPS_H
#define __PERF_CS_ETM_STAMPS_H

#include <linux/time64.h>

#include "../decode/scan.h"
#include "../input/feed.h"
#include "clock.h"

/* A timestamp that is this long after its own AUX record has been damaged. */
#define CS_ETM_MAX_SKEW		(100 * NSEC_PER_MSEC)

/**
 * struct cs_etm_stamps - what one trace unit's timestamps have shown so far
 * @config: its registers
 * @clock: converts its timestamps
 * @time: how far its trace has been dated
 * @zeros: there has been a timestamp of zero in this AUX record
 * @plausible: some timestamp has come before its AUX record, as they all should
 */
struct cs_etm_stamps {
	const struct cs_etm_config *config;
	const struct cs_etm_clock *clock;
	u64 time;
	bool zeros;
	bool plausible;
};

/* The trace time that @timestamp stands for, or zero if it is of no use. Time never goes back. */
u64 cs_etm_stamps__time(struct cs_etm_stamps *stamps, const struct cs_etm_feed_record *record,
			u64 timestamp);

/*
 * The time of the first timestamp after the sync point at *@offset in the first
 * record of @feed, or zero. *@offset and @scanner are left after that timestamp.
 */
u64 cs_etm_stamps__after(struct cs_etm_stamps *stamps, const struct cs_etm_feed *feed,
			 size_t *offset, struct cs_etm_scanner *scanner);

/*
 * The time of the first timestamp after the first sync point in the @len bytes
 * at @offset in the first record of @feed, or zero. @sync is set to its offset.
 */
u64 cs_etm_stamps__at_sync(struct cs_etm_stamps *stamps, const struct cs_etm_feed *feed,
			   size_t offset, size_t len, size_t *sync);

#endif /* __PERF_CS_ETM_STAMPS_H */
