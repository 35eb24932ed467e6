// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <inttypes.h>

#include "stream.h"
#include "util/auxtrace.h"
#include "util/debug.h"
#include "util/session.h"
#include "util/thread.h"

void cs_etm_stream__init(struct cs_etm_stream *stream, struct cs_etm_shared *shared,
			 const struct cs_etm_unit *unit, struct cs_etm_feed *feed)
{
	*stream = (struct cs_etm_stream){
		.shared = shared,
		.unit = unit,
		.feed = feed,
		.scheduled = -1,
	};
	cs_etm_dater__init(&stream->dater, unit->config, &shared->clock, &shared->sideband);
	if (shared->opts->range_num)
		cs_etm_dater__want(&stream->dater, shared->opts->ptime_range,
				       shared->opts->range_num);
	cs_etm_memory__init(&stream->memory, &shared->images, &shared->tasks, unit->config);
}

void cs_etm_stream__exit(struct cs_etm_stream *stream)
{
	if (stream->engine)
		cs_etm_engine__delete(stream->engine);
	cs_etm_batch__exit(&stream->batch);
	cs_etm_sampler__exit(&stream->sampler);
	cs_etm_dater__exit(&stream->dater);
}

static int stream__open(struct cs_etm_stream *stream)
{
	struct cs_etm_shared *shared = stream->shared;
	int err = cs_etm_sampler__init(&stream->sampler, &shared->synth, &stream->memory,
				       shared->topology->per_thread);

	if (err)
		return err;

	cs_etm_flow__init(&stream->flow, &stream->sampler, &shared->losses, stream->unit->index);
	stream->engine = cs_etm_engine__new(stream->unit->config, shared->backend, shared->blocks,
					    &stream->memory.code);
	return stream->engine ? 0 : -EINVAL;
}

/* Its sink may stay on across a switch, and the sideband tells of each. */
static bool stream__spans_switches(const struct cs_etm_stream *stream)
{
	return !stream->shared->topology->per_thread &&
	       (stream->cpu_wide || (stream->switches && !stream->unit->raw_sink));
}

static void stream__schedule(struct cs_etm_stream *stream, pid_t tid)
{
	/* It takes an ID, a time or the end of a record to place a switch in the trace. */
	if (stream->uncollected && tid != stream->scheduled && stream__spans_switches(stream) &&
	    !stream->shared->clock.in_step && !cs_etm_config__traces_tid(stream->unit->config))
		pr_warning_once("CS ETM: with no context IDs and no usable timestamps, code may be given to the wrong thread, or fail to decode. Record with 'contextid'.\n");
	stream->scheduled = tid;
	stream->uncollected = true;
}

void cs_etm_stream__observe(struct cs_etm_stream *stream, const union perf_event *event, pid_t tid)
{
	bool out = event->header.misc & PERF_RECORD_MISC_SWITCH_OUT;

	switch (event->header.type) {
	case PERF_RECORD_SWITCH_CPU_WIDE:
		stream->cpu_wide = true;
		stream__schedule(stream, out ? (pid_t)event->context_switch.next_prev_tid : tid);
		break;
	case PERF_RECORD_SWITCH:
		stream->switches = true;
		if (!out)
			stream__schedule(stream, tid);
		break;
	case PERF_RECORD_ITRACE_START:
		stream->switches |= stream->scheduled != -1;
		stream__schedule(stream, event->itrace_start.tid);
		break;
	case PERF_RECORD_AUX:
		stream->uncollected = false;
		break;
	default:
		break;
	}
}

/* The best guess at the thread, for trace that has no context IDs. */
static pid_t stream__default_tid(const struct cs_etm_stream *stream,
				 const struct cs_etm_origin *origin)
{
	const struct cs_etm_shared *shared = stream->shared;

	if (shared->topology->per_thread || stream->scheduled == -1)
		return origin->tid;
	if (origin->cpu.cpu != stream->unit->config->cpu)
		return stream->scheduled;

	/*
	 * A record is written by whoever is running when the trace is collected.
	 * That is who made it, unless the sink stayed on across a switch.
	 */
	if (shared->clock.in_step && stream__spans_switches(stream))
		return stream->scheduled;
	return origin->tid;
}

/* Raw trace does not say where it comes from, so for a thread's buffer only its record can. */
static int stream__cpu(const struct cs_etm_stream *stream, const struct cs_etm_extent *extent)
{
	if (!stream->unit->raw_sink)
		return stream->unit->config->cpu;
	if (stream->shared->topology->per_thread && extent->flags & CS_ETM_FRAGMENT_NO_RECORD)
		return -1;
	return extent->origin.cpu.cpu;
}

/* Whose maps the code that is running depends on. */
static pid_t stream__pid(const struct cs_etm_stream *stream)
{
	const struct cs_etm_place *place = &stream->flow.place;

	if (!stream->in_extent || place->el == CS_ETM_EL_UNKNOWN)
		return CS_ETM_ANY_PROCESS;
	/* A process that is not known is -1, which is any. */
	return place->el ? CS_ETM_NO_PROCESS : thread__pid(place->task->thread);
}

int cs_etm_stream__prepare(struct cs_etm_stream *stream, bool hurry)
{
	int ret;

	stream->dater.pid = stream__pid(stream);
	ret = cs_etm_dater__next(&stream->dater, stream->feed, hurry, &stream->piece);
	if (ret <= 0)
		return ret;
	stream->state = CS_ETM_STREAM_DATED;
	stream->time = stream->piece.start;
	return 0;
}

/* Damage that only the code shows can make the engine see other packets than the scanner did. */
static u64 stream__note_time(const struct cs_etm_stream *stream, const struct cs_etm_note *note)
{
	u64 time = cs_etm_clock__time(&stream->shared->clock, note->value);

	return min(max(time, stream->line.end), stream->piece.end);
}

/* Carry the line on to the next timestamp, or to a later one if no time before that is needed. */
static void stream__aim_at_timestamp(struct cs_etm_stream *stream)
{
	const struct cs_etm_batch *batch = &stream->batch;
	struct cs_etm_line *line = &stream->line;
	u32 i = stream->note;

	line->from = line->to;
	line->start = line->end;
	while (i < batch->nr_notes && batch->notes[i].type != CS_ETM_NOTE_TIMESTAMP)
		i++;
	/* If there is none, the engine has lost sync. As before any gap, time stands still. */
	if (i == batch->nr_notes) {
		line->to = cs_etm_batch__insns(batch, batch->nr_ranges);
		return;
	}

	line->to = cs_etm_batch__insns(batch, batch->notes[i].position);
	line->end = stream__note_time(stream, &batch->notes[i]);
	if (i != stream->note || line->to == line->from)
		return;

	while (++i < batch->nr_notes && batch->notes[i].type == CS_ETM_NOTE_TIMESTAMP) {
		u32 to = cs_etm_batch__insns(batch, batch->notes[i].position);
		u64 end = stream__note_time(stream, &batch->notes[i]);

		if (!cs_etm_flow__can_coast(&stream->flow, to, end))
			break;
		line->to = to;
		line->end = end;
		stream->note = i;
	}
}

/* Carry the line on from where it ends to the next cycle count, or the end of the batch. */
static void stream__aim(struct cs_etm_stream *stream)
{
	const struct cs_etm_piece *piece = &stream->piece;
	const struct cs_etm_batch *batch = &stream->batch;
	struct cs_etm_line *line = &stream->line;
	u32 position = batch->nr_ranges;

	line->from = line->to;
	line->start = line->end;
	line->end = piece->end;

	for (u32 i = stream->note; piece->cycles && i < batch->nr_notes; i++) {
		const struct cs_etm_note *note = &batch->notes[i];

		if (note->position > position)
			break;
		if (note->type != CS_ETM_NOTE_CYCLES || note->position <= stream->flow.range)
			continue;
		position = note->position;
		stream->cycles += note->value;
	}
	line->to = cs_etm_batch__insns(batch, position);
	if (position < batch->nr_ranges)
		line->end = cs_etm_clock__between(piece->start, piece->end,
						  max_t(s64, stream->cycles, 0), piece->cycles);
}

/* Let the flow know where the next piece comes from. */
static int stream__locate(struct cs_etm_stream *stream)
{
	const struct cs_etm_extent *extent = cs_etm_feed__extent(stream->feed);
	struct cs_etm_shared *shared = stream->shared;
	bool moved = cs_etm_memory__refresh(&stream->memory,
					   stream__default_tid(stream, &extent->origin));

	if (moved)
		cs_etm_engine__forget_images(stream->engine);
	if (stream->in_extent)
		return moved ? cs_etm_flow__reschedule(&stream->flow) : 0;

	stream->in_extent = true;
	stream->late = false;
	return cs_etm_flow__begin(&stream->flow, ++shared->nr_extents, stream__cpu(stream, extent),
				  extent->flags & (CS_ETM_FRAGMENT_CUT | CS_ETM_FRAGMENT_NO_RECORD));
}

/* A piece is dated as a whole, so all of it goes into one batch. */
static int stream__fill(struct cs_etm_stream *stream, size_t len, bool last)
{
	const u8 *data = cs_etm_feed__data(stream->feed);
	ssize_t used;

	cs_etm_batch__clear(&stream->batch);
	do {
		used = cs_etm_engine__decode(stream->engine, data, len, last, &stream->batch);
		if (used < 0)
			return used;
		data += used;
		len -= used;
	} while (len);
	return 0;
}

static int stream__decode(struct cs_etm_stream *stream)
{
	const struct cs_etm_clock *clock = &stream->shared->clock;
	struct cs_etm_piece *piece = &stream->piece;
	struct cs_etm_log *log = stream->shared->log;
	int err = stream->engine ? 0 : stream__open(stream);

	stream->batch.wants_timestamps = piece->joined;
	err = err ?: stream__locate(stream);
	err = err ?: stream__fill(stream, piece->skipped ? 0 : piece->size,
				  piece->last || piece->skipped);
	if (err)
		return err;

	cs_etm_feed__consume(stream->feed, piece->size);
	cs_etm_dater__redate(&stream->dater, piece, &stream->batch);
	if (clock->in_step && piece->start < clock->now && stream->batch.nr_ranges &&
	    !stream->late) {
		stream->late = true;
		stream->shared->losses.late++;
	}
	if (log) {
		cs_etm_log__printf(log,
				   "CPU %d: %" PRIu64 " bytes%s, time %" PRIu64 " to %" PRIu64 "\n",
				   stream->unit->config->cpu, piece->size,
				   piece->skipped ? " passed over" : "", piece->start,
				   piece->end);
		cs_etm_log__batch(log, &stream->batch);
	}

	stream->state = CS_ETM_STREAM_DECODED;
	stream->time = piece->start;
	stream->flow.range = 0;
	stream->flow.done = 0;
	stream->note = 0;
	stream->cycles = -(s64)piece->lead;
	stream->line = (struct cs_etm_line){ .end = piece->start };
	if (piece->joined)
		stream__aim_at_timestamp(stream);
	else
		stream__aim(stream);
	return 0;
}

/* Play the batch up to @limit. Returns 1 at its end, 0 having set the time, or an error. */
static int stream__play(struct cs_etm_stream *stream, u64 limit)
{
	const struct cs_etm_batch *batch = &stream->batch;
	const struct cs_etm_line *line = &stream->line;
	struct cs_etm_flow *flow = &stream->flow;
	int err;

	if (limit < cs_etm_line__time(line, flow->done))
		return 0;

	for (;;) {
		const struct cs_etm_note *note = NULL;
		u32 nr_ranges = batch->nr_ranges, stop;

		if (stream->note < batch->nr_notes) {
			note = &batch->notes[stream->note];
			nr_ranges = note->position;
		}
		stop = cs_etm_batch__insns(batch, nr_ranges);

		if (flow->range < nr_ranges) {
			if (flow->done == line->to)
				stream__aim(stream);
			err = cs_etm_flow__run(flow, batch, nr_ranges, line,
					       min(stop, cs_etm_line__position(line, limit)));
			if (err)
				return err;
		}
		if (flow->range < nr_ranges) {
			stop = min_t(u64, stop, cs_etm_flow__due(flow, batch, line));
			stream->time = cs_etm_line__time(line, stop);
			return 0;
		}
		if (!note)
			break;

		if (stream->piece.joined && note->type == CS_ETM_NOTE_TIMESTAMP) {
			stream->time = line->end;
			if (stream->time > limit)
				return 0;
			stream->note++;
			stream__aim_at_timestamp(stream);
			continue;
		}
		stream->note++;
		err = cs_etm_flow__note(flow, note, cs_etm_line__time(line, stop));
		if (err)
			return err;
	}
	stream->time = stream->piece.end;
	return stream->time <= limit;
}

static int stream__end_extent(struct cs_etm_stream *stream)
{
	const struct cs_etm_extent *extent = cs_etm_feed__extent(stream->feed);
	int err = 0;

	if (extent->lost || extent->flags & CS_ETM_FRAGMENT_TRUNCATED)
		err = cs_etm_flow__lose(&stream->flow, CS_ETM_LOSS_DATA, extent->lost,
					stream->time);
	if (!err && extent->stray)
		err = cs_etm_flow__lose(&stream->flow, CS_ETM_LOSS_NO_SOURCE, extent->stray,
					stream->time);

	if (extent->flags & CS_ETM_FRAGMENT_WRAPPED)
		stream->shared->losses.total++;

	/* The thread may go on elsewhere, and must not then be blamed for losses here. */
	stream->flow.last = (struct cs_etm_event){ .ip = 0 };
	stream->in_extent = false;
	stream->passed = extent->origin.sequence;
	cs_etm_fifo__pop(&stream->feed->extents);
	return err;
}

static int stream__end_piece(struct cs_etm_stream *stream)
{
	const struct cs_etm_piece *piece = &stream->piece;
	int err = 0;

	if (piece->stops || piece->last || piece->skipped)
		err = cs_etm_flow__stop(&stream->flow, stream->batch.reached, stream->time);
	if (piece->skipped)
		cs_etm_flow__blink(&stream->flow);
	if (piece->skipped && stream->flow.last.place.task)
		stream->flow.last.place.task->awaited = stream->unit->index;
	if (!err && piece->last)
		err = stream__end_extent(stream);

	stream->state = CS_ETM_STREAM_DRY;
	return err ?: cs_etm_stream__prepare(stream, /*hurry=*/false);
}

int cs_etm_stream__run(struct cs_etm_stream *stream, u64 limit)
{
	do {
		int ret = 0;

		if (stream->time > limit)
			break;
		if (stream->state == CS_ETM_STREAM_DATED)
			ret = stream__decode(stream);
		ret = ret ?: stream__play(stream, limit);
		if (ret <= 0)
			return ret;
		ret = stream__end_piece(stream);
		if (ret)
			return ret;
	} while (stream->state != CS_ETM_STREAM_DRY && stream->in_extent && !session_done());
	return 0;
}

bool cs_etm_stream__is_blind(const struct cs_etm_stream *stream)
{
	const struct cs_etm_extent *next = cs_etm_feed__extent(stream->feed);

	return stream->flow.unseen ||
	       (!stream->in_extent && next && next->flags & CS_ETM_FRAGMENT_CUT);
}

int cs_etm_stream__catch_up(struct cs_etm_stream *stream, u64 time)
{
	if (stream->state != CS_ETM_STREAM_DECODED || time >= stream->time)
		return 0;
	return min(stream__play(stream, time), 0);
}
