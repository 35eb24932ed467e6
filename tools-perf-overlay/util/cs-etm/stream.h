/* SPDX-License-Identifier: GPL-2.0 */
/* Takes one unit's feed through the stages, pausing at any time that it is told to. */
#ifndef __PERF_CS_ETM_STREAM_H
#define __PERF_CS_ETM_STREAM_H

#include "decode/engine.h"
#include "output/flow.h"
#include "time/dating.h"

/* The parts of the pipeline that all streams use. */
struct cs_etm_shared {
	const struct itrace_synth_opts *opts;
	const struct cs_etm_topology *topology;
	struct cs_etm_clock clock;
	struct cs_etm_sideband sideband;
	struct cs_etm_tasks tasks;
	struct cs_etm_images images;
	struct cs_etm_synth synth;
	struct cs_etm_losses losses;
	struct cs_etm_log *log;
	struct cs_etm_block_cache *blocks;
	enum cs_etm_backend backend;
	u64 nr_extents;
};

enum cs_etm_stream_state {
	/* It needs more bytes. */
	CS_ETM_STREAM_DRY,
	/* @piece is dated, but its code must not be read before that time. */
	CS_ETM_STREAM_DATED,
	/* @batch is being played. */
	CS_ETM_STREAM_DECODED,
};

/**
 * struct cs_etm_stream - one unit's
 * @shared: the rest of the pipeline
 * @unit: the unit
 * @feed: its bytes
 * @dater: a stage
 * @engine: a stage, made when there is first something to decode
 * @memory: a stage
 * @flow: a stage
 * @sampler: a stage
 * @state: see above
 * @time: unless dry, the trace time of the next thing that it has to say
 * @piece: the current one
 * @batch: what that decoded to
 * @note: the index of the next note in it
 * @line: the time, from here to the next cycle count or timestamp
 * @cycles: from the start of @piece to the end of @line
 * @passed: the sequence number of the last finished extent's record
 * @in_extent: some of the feed's first extent has been decoded
 * @late: and was older than the sideband that had been released
 * @scheduled: the thread that the sideband last put on this CPU, or -1
 * @switches: the sideband keeps that up to date for the traced threads
 * @cpu_wide: and for all others
 * @uncollected: this CPU has written no AUX record since @scheduled was set
 */
struct cs_etm_stream {
	struct cs_etm_shared *shared;
	const struct cs_etm_unit *unit;
	struct cs_etm_feed *feed;
	struct cs_etm_dater dater;
	struct cs_etm_engine *engine;
	struct cs_etm_memory memory;
	struct cs_etm_flow flow;
	struct cs_etm_sampler sampler;
	enum cs_etm_stream_state state;
	u64 time;
	struct cs_etm_piece piece;
	struct cs_etm_batch batch;
	u32 note;
	struct cs_etm_line line;
	s64 cycles;
	u64 passed;
	bool in_extent;
	bool late;
	pid_t scheduled;
	bool switches;
	bool cpu_wide;
	bool uncollected;
};

void cs_etm_stream__init(struct cs_etm_stream *stream, struct cs_etm_shared *shared,
			 const struct cs_etm_unit *unit, struct cs_etm_feed *feed);
void cs_etm_stream__exit(struct cs_etm_stream *stream);

/* Date the next piece of a dry stream, if its feed allows. 0 or -ENOMEM. */
int cs_etm_stream__prepare(struct cs_etm_stream *stream, bool hurry);

/*
 * Make the samples up to and including the trace time @limit. Stops sooner if
 * the stream runs dry or comes to a new extent. Returns 0 or an error.
 */
int cs_etm_stream__run(struct cs_etm_stream *stream, u64 limit);

/*
 * Between samples a stream lags behind. Bring its stacks up to @time, which
 * must be before @stream->time.
 */
int cs_etm_stream__catch_up(struct cs_etm_stream *stream, u64 time);

/* Whether what the unit is running now is known to be missing from the trace. */
bool cs_etm_stream__is_blind(const struct cs_etm_stream *stream);

/* Learn from a sideband event of this CPU which thread is running. */
void cs_etm_stream__observe(struct cs_etm_stream *stream, const union perf_event *event, pid_t tid);

#endif /* __PERF_CS_ETM_STREAM_H */
