/* SPDX-License-Identifier: GPL-2.0 */
/* What is known of some trace before its code is read. */
#ifndef __PERF_CS_ETM_PIECE_H
#define __PERF_CS_ETM_PIECE_H

#include <linux/types.h>
#include <stdbool.h>

/**
 * struct cs_etm_piece - some bytes from the front of a feed, with their time
 * @size: how many
 * @start: the trace time before its first instruction
 * @end: the trace time after its last
 * @latest: the last time at which it may really have run, since those two are estimates
 * @early: its first so many bytes ran under the maps of @start, and the rest under those of @latest
 * @cycles: how many it took, or zero if it has no count of them
 * @timestamp: if it is @joined, the value of the last timestamp before it
 * @lead: the cycles in its first count that passed before it
 * @stops: there is a gap after it
 * @last: it is the last of its AUX record
 * @skipped: it is outside the times asked for, and is not to be decoded
 * @undated: its AUX record has had no timestamp, so it may be much later than @start
 * @loose: gaps part it from the timestamps on both sides, so a switch may lie on either
 * @joined: it has many timestamps, all of them good, and no sync point
 */
struct cs_etm_piece {
	u64 size;
	u64 start;
	u64 end;
	u64 latest;
	u64 early;
	u64 cycles;
	u64 timestamp;
	u32 lead;
	bool stops;
	bool last;
	bool skipped;
	bool undated;
	bool loose;
	bool joined;
};

#endif /* __PERF_CS_ETM_PIECE_H */
