/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Joins the kernel's PERF_RECORD_AUX ("records"), which say what a stretch of
 * an AUX buffer is, to perf's PERF_RECORD_AUXTRACE ("windows"), which hold the
 * bytes. Either may come first, and either may never come.
 *
 * Fragments come out in the order of their records. No byte is in two fragments, and
 * every byte of every window, padding aside, is in one.
 */
#ifndef __PERF_CS_ETM_JOIN_H
#define __PERF_CS_ETM_JOIN_H

#include <linux/bits.h>

#include "../base/fifo.h"
#include "store.h"
#include "topology.h"

struct hashmap;

/* When, where and by whom a record was written. @time is zero if not known. */
struct cs_etm_origin {
	u64 time;
	/* How many events came before the record. */
	u64 sequence;
	pid_t tid;
	struct perf_cpu cpu;
};

/* @offset, @size and @flags are as in PERF_RECORD_AUX. */
struct cs_etm_record {
	struct cs_etm_origin origin;
	u64 offset;
	u64 size;
	u64 flags;
};

/* Raw trace, not frames. */
#define CS_ETM_FRAGMENT_RAW		BIT(0)
/* No record has said whether the buffer's trace is raw. */
#define CS_ETM_FRAGMENT_FORMAT_UNKNOWN	BIT(1)
/* It has no record, so its origin is borrowed from a neighbour. */
#define CS_ETM_FRAGMENT_NO_RECORD		BIT(2)
/* What came just before it is gone, so it may start in mid-packet. */
#define CS_ETM_FRAGMENT_CUT		BIT(3)
/* The kernel says that it lost trace here. */
#define CS_ETM_FRAGMENT_TRUNCATED		BIT(4)
/* No window has these bytes, though one should: there is no blob. */
#define CS_ETM_FRAGMENT_MISSING		BIT(5)
/* The next fragment carries on with the same record. */
#define CS_ETM_FRAGMENT_CONTINUES		BIT(6)
/* The sink stopped at the end of its buffer, and may have missed some trace before restarting. */
#define CS_ETM_FRAGMENT_WRAPPED		BIT(7)

/**
 * struct cs_etm_fragment - the part of one record that is in one window
 * @origin: the record's
 * @blob: a reference to the window's bytes, for the receiver to put
 * @position: where the fragment starts in @blob
 * @size: its length
 * @offset: where it starts in the AUX buffer's byte count
 * @flags: CS_ETM_FRAGMENT_*
 * @skew: the bytes before the first whole frame, if the trace is formatted
 */
struct cs_etm_fragment {
	struct cs_etm_origin origin;
	struct cs_etm_blob *blob;
	u64 position;
	u64 size;
	u64 offset;
	u16 flags;
	u8 skew;
};

/**
 * struct cs_etm_joiner - the joiner
 * @topology: names the buffers
 * @records: those not yet joined, oldest first
 * @buffers: by struct cs_etm_buffer_key
 * @nr_windows: how many have been added
 * @snapshot: windows may overlap, and records may have been overwritten
 * @narrow: the kernel's offsets wrap at 32 bits
 */
struct cs_etm_joiner {
	const struct cs_etm_topology *topology;
	struct cs_etm_fifo records;
	struct hashmap *buffers;
	u64 nr_windows;
	bool snapshot;
	bool narrow;
};

/* The oldest record's window will not come. */
#define CS_ETM_JOIN_NO_WINDOW	BIT(0)
/* No more records will come. */
#define CS_ETM_JOIN_NO_RECORDS	BIT(1)

/* These three return 0 or -ENOMEM. */
int cs_etm_joiner__init(struct cs_etm_joiner *joiner, const struct cs_etm_topology *topology,
			bool snapshot, bool narrow);
int cs_etm_joiner__add_record(struct cs_etm_joiner *joiner, const struct cs_etm_record *record);
/* The topology must know of the buffer. Takes over the reference to @blob. */
int cs_etm_joiner__add_window(struct cs_etm_joiner *joiner, struct perf_cpu cpu, pid_t tid,
			      u64 offset, struct cs_etm_blob *blob);

/* The next fragment, if there is one yet. @assume is any of CS_ETM_JOIN_*. */
bool cs_etm_joiner__next(struct cs_etm_joiner *joiner, unsigned int assume,
			 struct cs_etm_fragment *fragment);

/* The oldest record that waits for a window, or NULL. */
const struct cs_etm_origin *cs_etm_joiner__waiting(const struct cs_etm_joiner *joiner);

void cs_etm_joiner__exit(struct cs_etm_joiner *joiner);

#endif /* __PERF_CS_ETM_JOIN_H */
