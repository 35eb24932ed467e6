/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A segment is some of one trace unit's bytes, with all that it takes to decode
 * and date them on any thread.
 *
 * A sync point resets the address history, the timestamp and the return stack. A
 * seam is the first place after one where address, context and time are all known
 * again. One segment ends there. The next decodes from the sync point too, but
 * throws away what comes before the seam, so each range has exactly one owner:
 *
 *   one segment    ... ----------------------|
 *   trace          ... atoms  sync  address  TS  atoms ...
 *   the next                  |- thrown away |------------ ...
 *
 * Where there is no seam, a segment takes over the engine of the one before.
 */
#ifndef __PERF_CS_ETM_SEGMENT_H
#define __PERF_CS_ETM_SEGMENT_H

#include <linux/list.h>

#include "../decode/engine.h"
#include "../input/demux.h"
#include "../output/digest.h"
#include "../sideband.h"
#include "../time/dates.h"

/* The parts of the pipeline that all trace units use. */
struct cs_etm_shared {
	const struct itrace_synth_opts *opts;
	struct cs_etm_topology *topology;
	struct cs_etm_clock clock;
	struct cs_etm_sideband sideband;
	struct cs_etm_history history;
	struct cs_etm_tasks tasks;
	struct cs_etm_images images;
	struct cs_etm_losses losses;
	struct cs_etm_log *log;
	enum cs_etm_backend backend;
	/* A segment ends at the first seam after about this many bytes. */
	size_t segment_size;
	/* With CS_ETM_DIGEST_COUNTS the walkers count too, and nothing is dated. */
	enum cs_etm_digest_kind digest;
	/* No consumer needs an exception whose handler is not traced, and which changes nothing. */
	bool hides_exceptions;
};

/* A batch that is only counted stays small, so larger segments leave less for the main thread. */
static inline size_t cs_etm_shared__segment_size(const struct cs_etm_shared *shared)
{
	return shared->segment_size * (shared->digest == CS_ETM_DIGEST_COUNTS ? 4 : 1);
}

/**
 * struct cs_etm_worker - what one thread decodes with
 * @shared: the rest of the pipeline. Its images have a lock, and all else is only read.
 * @blocks: the cache of its engines
 * @engines: by trace unit. An entry is NULL until it is needed, and while a segment has it.
 * @memory: gives them the code
 * @counter: takes the counts from @blocks
 * @ranges: has them
 * @digester: NULL if no digests are made
 */
struct cs_etm_worker {
	struct cs_etm_shared *shared;
	struct cs_etm_block_cache *blocks;
	struct cs_etm_engine **engines;
	struct cs_etm_memory memory;
	struct cs_etm_edge_sink counter;
	struct cs_etm_tally ranges;
	struct cs_etm_digester *digester;
};

/**
 * struct cs_etm_decoded - what a segment decodes to. The memory is used again and again.
 * @next: in the list of those that are spare
 * @batch: the ranges and notes
 * @dates: their times
 * @context: that in which the batch starts, if its exception level is known
 * @moments: the struct cs_etm_moment that the notes refer to, of which there is at least one
 * @binaries: pointers to the struct cs_etm_binary that were used and have a warning
 * @size: how many bytes of trace made all that
 */
struct cs_etm_decoded {
	struct cs_etm_decoded *next;
	struct cs_etm_batch batch;
	struct cs_etm_dates dates;
	struct cs_etm_context context;
	struct cs_etm_fifo moments;
	struct cs_etm_fifo binaries;
	size_t size;
};

/**
 * struct cs_etm_segment - trace that can be decoded by itself
 * @node: in its stream
 * @unit: made the trace
 * @record: the AUX record that it is from. How that ends is known only if it is @last.
 * @rank: it is needed before the segments of higher rank
 * @start: the trace time at which the next batch starts
 * @stamps: as they are at @done
 * @latest: it had all run by this time. That is exact if @stamps has a ceiling.
 * @turns: the struct cs_etm_turn of its CPU from its start on, of which there is at least one
 * @follows: it starts at no seam, and needs the engine of the segment before
 * @followed: the next one does that
 * @last: it ends the AUX record
 * @skipped: it is not to be decoded
 * @undated: its AUX record has had no timestamp, so it may be much later than its time
 * @loose: it has code and no timestamp at all
 * @foreign_ids: its context IDs are from another PID namespace than the records
 * @finished: all of it has been decoded
 * @worker: the one that @engine belongs to
 * @engine: stands at @done, or is NULL
 * @decoded: what has been decoded and not yet played, or NULL
 * @error: from decoding that
 * @done: how many of the bytes have been decoded. It starts at the seam.
 * @size: how many there are
 * @bytes: the trace
 */
struct cs_etm_segment {
	struct list_head node;
	const struct cs_etm_unit *unit;
	struct cs_etm_feed_record record;
	u64 rank;
	u64 start;
	struct cs_etm_stamps stamps;
	u64 latest;
	struct cs_etm_fifo turns;
	bool follows;
	bool followed;
	bool last;
	bool skipped;
	bool undated;
	bool loose;
	bool foreign_ids;
	bool finished;
	struct cs_etm_worker *worker;
	struct cs_etm_engine *engine;
	struct cs_etm_decoded *decoded;
	int error;
	size_t done;
	size_t size;
	u8 bytes[];
};

/*
 * Whether @segment can be decoded now, on any thread, and give just what it would
 * when it is due. That is not so while perf has yet to process a record that it needs.
 */
bool cs_etm_segment__is_ready(const struct cs_etm_segment *segment,
			      const struct cs_etm_shared *shared);

/*
 * Decode into @segment->decoded, and set @segment->error. This stops early where
 * the batch is full, or where the rest needs records that perf has not processed.
 * The rest is decoded with the same worker, so no other thread may be running then.
 */
void cs_etm_segment__decode(struct cs_etm_segment *segment, struct cs_etm_worker *worker);

/* Give the engine of @segment, if it has one, back to its worker. */
void cs_etm_segment__put_engine(struct cs_etm_segment *segment);
void cs_etm_segment__delete(struct cs_etm_segment *segment);

#endif /* __PERF_CS_ETM_SEGMENT_H */
