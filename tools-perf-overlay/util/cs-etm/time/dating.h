/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Cuts a feed into pieces and dates them, before any of their code is read.
 *
 * A timestamp dates the code before it. Where trace runs unbroken from one to
 * the next, that time is shared out. Nothing tells how long a gap lasted, so
 * code between a gap and a timestamp takes the time of that timestamp.
 *
 * Timestamps can be a few dozen bytes apart. While nothing else happens, in the
 * trace or the sideband, many such stretches are joined into one piece.
 */
#ifndef __PERF_CS_ETM_DATING_H
#define __PERF_CS_ETM_DATING_H

#include "../base/batch.h"
#include "../decode/scan.h"
#include "../input/feed.h"
#include "../sideband.h"
#include "clock.h"

struct perf_time_interval;

/**
 * struct cs_etm_piece - bytes to be decoded into one batch
 * @size: how many, from the front of the feed
 * @start: the trace time before its first instruction
 * @end: and after its last
 * @cycles: how many it took, or zero if it has no count of them
 * @lead: the cycles in its first count that passed before it
 * @stops: there is a gap after it
 * @last: it is the last of its extent
 * @skipped: it is outside the times asked for, and is not to be decoded
 * @undated: its extent has had no timestamp, so it may be much later than @start
 * @joined: it is many stretches with no sync point, each ending in a good timestamp
 */
struct cs_etm_piece {
	u64 size;
	u64 start;
	u64 end;
	u64 cycles;
	u32 lead;
	bool stops;
	bool last;
	bool skipped;
	bool undated;
	bool joined;
};

/**
 * struct cs_etm_dater - one unit's place in time
 * @config: the unit's
 * @clock: the policy
 * @sideband: tells when the maps change
 * @wanted: the times asked for, in order, less those that have passed
 * @nr_wanted: how many those are, or -1 for all times
 * @scanner: stands at the end of @steps
 * @steps: scanned but not yet dated
 * @scanned: their size in bytes
 * @pieces: dated but not yet taken
 * @time: where the latest piece ends
 * @pid: whose code the unit is running, or CS_ETM_*_PROCESS. The caller sets it.
 * @stamped: there has been a timestamp in this extent
 * @anchored: and no gap since
 * @dense: and it came soon after the one before, with no cycle count between
 * @zeros: there has been a timestamp of zero in this extent
 * @plausible: a timestamp has come before its AUX record, as it should
 * @near: this extent has no more to skip before @wanted
 */
struct cs_etm_dater {
	const struct cs_etm_config *config;
	const struct cs_etm_clock *clock;
	const struct cs_etm_sideband *sideband;
	const struct perf_time_interval *wanted;
	int nr_wanted;
	struct cs_etm_scanner scanner;
	struct cs_etm_fifo steps;
	size_t scanned;
	struct cs_etm_fifo pieces;
	u64 time;
	pid_t pid;
	bool stamped;
	bool anchored;
	bool dense;
	bool zeros;
	bool plausible;
	bool near;
};

void cs_etm_dater__init(struct cs_etm_dater *dater, const struct cs_etm_config *config,
			    const struct cs_etm_clock *clock,
			    const struct cs_etm_sideband *sideband);
void cs_etm_dater__exit(struct cs_etm_dater *dater);

/* Pass over trace outside these times, as far as sync points allow. */
void cs_etm_dater__want(struct cs_etm_dater *dater,
			    const struct perf_time_interval *wanted, int nr_wanted);

/*
 * The next piece of @feed, from which the last must have been consumed. With
 * @hurry, do not wait for a timestamp that is not in the feed yet.
 *
 * Returns 1, 0 if more bytes are needed, or -ENOMEM.
 */
int cs_etm_dater__next(struct cs_etm_dater *dater, const struct cs_etm_feed *feed,
			   bool hurry, struct cs_etm_piece *piece);

/* ETMv3 and PTM cannot be scanned: date @piece from what it decoded to. */
void cs_etm_dater__redate(struct cs_etm_dater *dater, struct cs_etm_piece *piece,
			      const struct cs_etm_batch *batch);

#endif /* __PERF_CS_ETM_DATING_H */
