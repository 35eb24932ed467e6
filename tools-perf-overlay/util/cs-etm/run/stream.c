// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>

#include "../target/image.h"
#include "stream.h"

void cs_etm_stream__init(struct cs_etm_stream *stream, struct cs_etm_shared *shared,
			 const struct cs_etm_unit *unit, struct cs_etm_consumer *consumer)
{
	stream->shared = shared;
	stream->player = (struct cs_etm_player){
		.consumer = consumer,
		.memory = &stream->memory,
		.tasks = &shared->tasks,
		.losses = &shared->losses,
	};
	cs_etm_fifo__init(&stream->player.blind, sizeof(struct cs_etm_blind));
	INIT_LIST_HEAD(&stream->segments);
	cs_etm_memory__init(&stream->memory, &shared->images, unit->config);
}

static void segment__take_over(struct cs_etm_segment *segment, struct cs_etm_segment *previous)
{
	struct cs_etm_stamps *stamps = &segment->stamps;

	segment->worker = previous->worker;
	segment->engine = previous->engine;
	previous->engine = NULL;

	stamps->time = max(stamps->time, previous->stamps.time);
	stamps->uncounted = previous->stamps.uncounted;
	stamps->stamped = previous->stamps.stamped;
	stamps->unbroken = previous->stamps.unbroken;
	stamps->ceiling = stamps->ceiling ? max(stamps->ceiling, stamps->time) : 0;
}

void cs_etm_stream__await(struct cs_etm_stream *stream)
{
	struct cs_etm_segment *segment = cs_etm_stream__segment(stream);

	if (stream->previous) {
		segment__take_over(segment, stream->previous);
		cs_etm_segment__delete(stream->previous);
		stream->previous = NULL;
	}
	stream->state = CS_ETM_STREAM_WAITING;
	/* Decoding moves the segment's own time on to the end of the batch. */
	if (!segment->decoded) {
		segment->undated &= !segment->stamps.stamped;
		segment->start = segment->stamps.time;
	}
	stream->time = max(stream->time, segment->start);
}

/* Raw trace does not say where it comes from, so in a thread's AUX area only its record can. */
static int stream__cpu(const struct cs_etm_stream *stream, const struct cs_etm_feed_record *record)
{
	if (!stream->planner.unit->raw_sink)
		return stream->memory.config->cpu;
	if (stream->shared->topology->per_thread && record->flags & CS_ETM_FRAGMENT_NO_RECORD)
		return -1;
	return record->origin.cpu.cpu;
}

static int stream__begin_record(struct cs_etm_stream *stream,
				const struct cs_etm_feed_record *record)
{
	int err = cs_etm_player__begin(&stream->player, stream__cpu(stream, record));

	stream->in_record = true;
	stream->late = false;
	stream->shared->losses.overwritten |= record->flags & CS_ETM_FRAGMENT_CUT;
	if (!err && record->flags & CS_ETM_FRAGMENT_LAPPED)
		err = cs_etm_player__gap(&stream->player, CS_ETM_GAP_DATA, 0, stream->time);
	else if (!err && record->flags & (CS_ETM_FRAGMENT_CUT | CS_ETM_FRAGMENT_NO_RECORD))
		err = cs_etm_player__gap(&stream->player, CS_ETM_GAP_LEFT_OUT, 0, stream->time);
	return err;
}

static int stream__end_record(struct cs_etm_stream *stream, const struct cs_etm_feed_record *record)
{
	struct cs_etm_player *player = &stream->player;
	int err = 0;

	/* A TRBE that finds no room after a wrap tells of the same loss again. */
	if (record->lost ||
	    (record->flags & CS_ETM_FRAGMENT_TRUNCATED && player->gap != CS_ETM_GAP_WRAPPED))
		err = cs_etm_player__gap(player, CS_ETM_GAP_DATA, record->lost, stream->time);
	else if (record->flags & CS_ETM_FRAGMENT_WRAPPED)
		err = cs_etm_player__gap(player, CS_ETM_GAP_WRAPPED, 0, stream->time);
	else if (record->flags & CS_ETM_FRAGMENT_DROPPED)
		err = cs_etm_player__gap(player, CS_ETM_GAP_DROPPED, 0, stream->time);
	else if (record->flags & CS_ETM_FRAGMENT_DISABLED)
		err = cs_etm_player__gap(player, CS_ETM_GAP_DISABLED, 0, stream->time);
	if (!err && record->stray)
		err = cs_etm_player__gap(player, CS_ETM_GAP_NO_SOURCE, record->stray, stream->time);

	stream->in_record = false;
	stream->passed = record->origin.sequence;
	return err;
}

/* Warnings wait until here, so that their order does not depend on the threads. */
static void stream__report(struct cs_etm_stream *stream, const struct cs_etm_decoded *decoded)
{
	struct cs_etm_shared *shared = stream->shared;

	for (size_t i = 0; i < decoded->binaries.nr; i++) {
		struct cs_etm_binary **binary = cs_etm_fifo__at(&decoded->binaries, i);

		cs_etm_binary__warn(*binary);
	}

	if (shared->clock.mode == CS_ETM_CLOCK_SIDEBAND && stream->time < shared->clock.now &&
	    decoded->batch.nr_ranges && !stream->late) {
		stream->late = true;
		shared->losses.late++;
	}
	cs_etm_log__printf(shared->log, "CPU %d: %zu bytes, time %" PRIu64 " to %" PRIu64 "\n",
			   stream->memory.config->cpu, decoded->size, stream->time,
			   cs_etm_dates__end(&decoded->dates));
	cs_etm_log__batch(shared->log, &decoded->batch);
}

int cs_etm_stream__load(struct cs_etm_stream *stream)
{
	struct cs_etm_segment *segment = cs_etm_stream__segment(stream);
	struct cs_etm_decoded *decoded = segment->decoded;
	const struct cs_etm_turn *turn = cs_etm_fifo__first(&segment->turns);
	const struct cs_etm_moment start = { .turn = *turn };
	int err = segment->error;

	stream->state = CS_ETM_STREAM_PLAYING;
	stream->player.undated = stream->shared->digest == CS_ETM_DIGEST_COUNTS;
	stream->memory.foreign_ids = segment->foreign_ids;
	if (!err && !stream->in_record) {
		cs_etm_memory__seek(&stream->memory,
				    decoded ? cs_etm_fifo__first(&decoded->moments) : &start);
		err = stream__begin_record(stream, &segment->record);
	}
	if (err)
		return err;

	if (segment->skipped) {
		segment->finished = true;
		cs_etm_log__printf(stream->shared->log, "CPU %d: %zu bytes passed over\n",
				   stream->memory.config->cpu, segment->size - segment->done);
		return 0;
	}
	/* The note of this went to the segment before, which may have been skipped. */
	if (decoded->context.el != CS_ETM_EL_UNKNOWN)
		stream->player.context = decoded->context;
	cs_etm_dates__delay(&decoded->dates, &decoded->batch, stream->time);
	stream__report(stream, decoded);
	cs_etm_player__load(&stream->player, &decoded->batch, &decoded->dates, &decoded->moments);
	return 0;
}

int cs_etm_stream__play(struct cs_etm_stream *stream, u64 limit)
{
	const struct cs_etm_decoded *decoded = cs_etm_stream__segment(stream)->decoded;
	int ret = decoded ? cs_etm_player__play(&stream->player, limit, &stream->time) : 1;

	if (ret <= 0 || !decoded)
		return ret;
	stream->time = cs_etm_dates__end(&decoded->dates);
	return stream->time <= limit;
}

int cs_etm_stream__end_segment(struct cs_etm_stream *stream)
{
	struct cs_etm_segment *segment = cs_etm_stream__segment(stream);
	u64 time = stream->player.undated ? segment->latest : stream->time;
	int err = 0;

	if (segment->skipped || segment->last)
		err = cs_etm_player__gap(&stream->player,
					 segment->skipped ? CS_ETM_GAP_LEFT_OUT : CS_ETM_GAP_OFF,
					 stream->player.reached, time);
	if (!err && segment->last)
		err = stream__end_record(stream, &segment->record);

	stream->player.reached = segment->skipped || segment->last ? 0 : stream->player.reached;
	stream->state = CS_ETM_STREAM_DRY;
	list_del(&segment->node);
	if (segment->followed && !segment->skipped)
		stream->previous = segment;
	else
		cs_etm_segment__delete(segment);
	return err;
}

int cs_etm_stream__catch_up(struct cs_etm_stream *stream, u64 time)
{
	if (stream->state != CS_ETM_STREAM_PLAYING || time >= stream->time)
		return 0;
	return min(cs_etm_stream__play(stream, time), 0);
}

bool cs_etm_stream__is_before_hole(const struct cs_etm_stream *stream)
{
	const struct cs_etm_segment *segment = cs_etm_stream__segment(stream);
	const struct cs_etm_feed_record *next = segment ? &segment->record :
						cs_etm_feed__record(stream->planner.feed);

	return !stream->in_record && next && next->flags & CS_ETM_FRAGMENT_CUT;
}
