/* SPDX-License-Identifier: GPL-2.0 */
/* Takes one trace unit's feed to its consumer, a piece at a time: date, decode and play. */
#ifndef __PERF_CS_ETM_STREAM_H
#define __PERF_CS_ETM_STREAM_H

#include "decode/engine.h"
#include "output/player.h"
#include "sideband.h"
#include "threads/lane.h"
#include "time/dating.h"

/* The parts of the pipeline that all streams use. */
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
	struct cs_etm_block_cache *blocks;
	enum cs_etm_backend backend;
	/* The pool is NULL if only one thread is to be used. */
	struct cs_etm_pool *pool;
	int nr_threads;
	/* Nothing needs the times within a piece. */
	bool coarse_times;
	/* How many streams are in the middle of an AUX record. */
	int nr_in_record;
};

enum cs_etm_stream_state {
	/* It needs more bytes. */
	CS_ETM_STREAM_DRY,
	/* It has a piece that is dated, and waits for its turn. */
	CS_ETM_STREAM_DATED,
	/* It has a batch that is being played. */
	CS_ETM_STREAM_DECODED,
};

/**
 * struct cs_etm_stream - one trace unit's trace on its way through the decoder
 * @shared: the rest of the pipeline
 * @unit: the trace unit
 * @feed: has its bytes
 * @dater: cuts them into pieces
 * @engine: decodes those. It is made when there is first something to decode.
 * @lane: has the pieces decoded ahead of time, if there is a pool
 * @generation: that of @memory when @engine last forgot its images
 * @schedule: says which thread is running
 * @memory: has the code
 * @player: hands the batches to the consumer
 * @state: how far the present piece has come
 * @time: unless the stream is dry, the trace time of the next thing that it has to say
 * @piece: what is left of the present piece. That has a size only if it filled a batch.
 * @batch: the part of it that has been decoded
 * @dates: the times in @batch
 * @position: how many bytes it has decoded
 * @topped_up: what that was when its feed was last topped up
 * @passed: the sequence number of the last AUX record that it finished
 * @in_record: some of the feed's first AUX record has been decoded
 * @late: some of that was older than the sideband that had been released
 */
struct cs_etm_stream {
	struct cs_etm_shared *shared;
	const struct cs_etm_unit *unit;
	struct cs_etm_feed *feed;
	struct cs_etm_dater dater;
	struct cs_etm_engine *engine;
	struct cs_etm_lane lane;
	u64 generation;
	struct cs_etm_schedule schedule;
	struct cs_etm_memory memory;
	struct cs_etm_player player;
	enum cs_etm_stream_state state;
	u64 time;
	struct cs_etm_piece piece;
	struct cs_etm_batch batch;
	struct cs_etm_dates dates;
	u64 position;
	u64 topped_up;
	u64 passed;
	bool in_record;
	bool late;
};

void cs_etm_stream__init(struct cs_etm_stream *stream, struct cs_etm_shared *shared,
			 const struct cs_etm_unit *unit, struct cs_etm_feed *feed,
			 struct cs_etm_consumer *consumer);
void cs_etm_stream__exit(struct cs_etm_stream *stream);

/* Date the next piece of a dry stream, if its feed allows. Returns 0 or -ENOMEM. */
int cs_etm_stream__prepare(struct cs_etm_stream *stream, bool hurry);

/* Whether a stream that is not dry could look further ahead, if its feed had more. */
bool cs_etm_stream__has_room(const struct cs_etm_stream *stream);
/* The same, but only now and then. */
bool cs_etm_stream__wants_top_up(const struct cs_etm_stream *stream);

/*
 * Play the trace up to and including the trace time @limit. This stops sooner if
 * the stream runs dry, wants a top-up or comes to another AUX record. Returns 0
 * or an error.
 */
int cs_etm_stream__run(struct cs_etm_stream *stream, u64 limit);

/* A stream falls behind while its consumer is not due. Bring it up to @time. */
int cs_etm_stream__catch_up(struct cs_etm_stream *stream, u64 time);

/* Whether the next trace of this stream is known to start after a hole. */
bool cs_etm_stream__is_before_hole(const struct cs_etm_stream *stream);

#endif /* __PERF_CS_ETM_STREAM_H */
