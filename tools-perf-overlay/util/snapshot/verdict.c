// SPDX-License-Identifier: GPL-2.0
#include "verdict.h"

#include <stdlib.h>
#include <string.h>

#include <linux/bitfield.h>
#include <linux/coresight-pmu.h>
#include <linux/kernel.h>
#include <linux/time64.h>

#include "util/auxtrace.h"
#include "util/tsc.h"

/* Decoding starts at a sync point, and there is one about this often. */
#define SYNC_PERIOD	4096
#define FRAME_SIZE	16
/* Two CPUs that stop within this time can each leave a shared sink to the other. */
#define STOP_NS		NSEC_PER_MSEC

/**
 * struct point - a moment of one buffer's trace.
 * @buffer: that of the CPU or thread that ran
 * @time: when
 * @cpu: where
 * @paused: the tracer was paused then
 * @is_last: and wrote no more until its next stop
 * @late: as in struct snapshot_case
 * @sampled: likewise
 */
struct point {
	const struct snapshot_buffer *buffer;
	u64 time;
	int cpu;
	bool paused;
	bool is_last;
	bool late;
	bool sampled;
};

/* A shared sink's trace goes to the buffer of whichever CPU is the last to stop. */
struct holder {
	const struct snapshot_buffer *buffer;
	const struct snapshot_write *write;
};

/* Zero if the kernel does not say. */
static u32 sink_of(const struct snapshot_judge *judge, int cpu)
{
	return FIELD_GET(CS_AUX_HW_ID_SINK_ID_MASK, snapshot_journal__hw_id(&judge->journal, cpu));
}

static bool shares_sink(const struct snapshot_judge *judge, const struct snapshot_write *write,
			int cpu)
{
	return write->shared && sink_of(judge, write->cpu) == sink_of(judge, cpu);
}

static const struct snapshot_turn *turn_at(const struct snapshot_buffer *buffer, u64 time)
{
	size_t nr = snapshot_buffer__turns_until(buffer, time);

	return nr ? &buffer->turns[nr - 1] : NULL;
}

/* The time of the first turn of @kind after @time. */
static u64 next_turn(const struct snapshot_buffer *buffer, u64 time, enum snapshot_turn_kind kind)
{
	for (size_t i = snapshot_buffer__turns_until(buffer, time); i < buffer->nr_turns; i++) {
		/* If the next thread needs no start, the tracer has not stopped. */
		bool runs_on = kind == SNAPSHOT_TURN_OUT && i + 1 < buffer->nr_turns &&
			       buffer->turns[i + 1].kind == SNAPSHOT_TURN_IN;

		if (buffer->turns[i].kind == kind && !runs_on)
			return buffer->turns[i].time;
	}
	return UINT64_MAX;
}

/* The first write at or after @point that has its CPU's trace, or else the last before it. */
static struct holder find_write(const struct snapshot_judge *judge, const struct point *point,
				bool after)
{
	struct holder found = {};

	for (int i = 0; i < judge->journal.nr_buffers; i++) {
		const struct snapshot_buffer *buffer = &judge->journal.buffers[i];
		size_t index = snapshot_buffer__writes_before(buffer, point->time) - !after;
		const struct snapshot_write *write;

		if (index >= buffer->nr_writes)
			continue;
		write = &buffer->writes[index];
		if (buffer != point->buffer && !shares_sink(judge, write, point->cpu))
			continue;
		if (!found.write ||
		    (after ? write->time < found.write->time : write->time > found.write->time))
			found = (struct holder){ buffer, write };
	}
	return found;
}

static struct holder find_holder(const struct snapshot_judge *judge, struct point *point)
{
	const struct snapshot_turn *turn = turn_at(point->buffer, point->time);
	struct holder holder = find_write(judge, point, /*after=*/false);

	/* A pause empties a sink that nobody else is using, just before the hit gets its time. */
	if (point->paused && turn && holder.buffer == point->buffer && holder.write->shared &&
	    holder.write->time > turn->time) {
		point->is_last = true;
		return holder;
	}

	holder = find_write(judge, point, /*after=*/true);
	if (holder.write && holder.write->shared && !judge->whole_cpu &&
	    next_turn(point->buffer, point->time, SNAPSHOT_TURN_START) < holder.write->time)
		point->is_last = false;
	return holder;
}

/* A sink that is left stopped gives the same bytes again, in place of the new ones. */
static bool is_stale(const struct snapshot_judge *judge, const struct point *point,
		     struct holder holder)
{
	const struct point at_write = { holder.buffer, holder.write->time, .cpu = point->cpu };
	struct holder last = find_write(judge, &at_write, /*after=*/false);
	u8 bytes[2][256];
	size_t len = min_t(u64, sizeof(bytes[0]), holder.write->size);

	if (!last.write || last.write->size != holder.write->size ||
	    last.write->round != holder.write->round ||
	    (last.buffer == holder.buffer && last.buffer == point->buffer))
		return false;

	return !snapshot_buffer__read(last.buffer, last.write->end - len, bytes[0], len) ||
	       !snapshot_buffer__read(holder.buffer, holder.write->end - len, bytes[1], len) ||
	       !memcmp(bytes[0], bytes[1], len);
}

/* Whether every CPU left the sink at some time from @point to @until, and none emptied it. */
static bool is_dropped(const struct snapshot_judge *judge, struct point point, u64 until)
{
	while (point.time < until) {
		u64 busy = point.time, stop = 0, start = UINT64_MAX;
		struct holder next;

		for (int i = 0; i < judge->journal.nr_buffers; i++) {
			const struct snapshot_buffer *buffer = &judge->journal.buffers[i];
			const struct snapshot_turn *turn = turn_at(buffer, point.time);

			if (buffer->cpu >= 0 &&
			    sink_of(judge, buffer->cpu) != sink_of(judge, point.cpu))
				continue;
			if (turn && turn->kind != SNAPSHOT_TURN_OUT)
				busy = max(busy, next_turn(buffer, point.time, SNAPSHOT_TURN_OUT));
			else if (turn && turn->time < point.time)
				stop = max(stop, turn->time);
			start = min(start, next_turn(buffer, point.time, SNAPSHOT_TURN_START));
		}
		if (busy > point.time) {
			point.time = busy;
			continue;
		}

		/* With no other stop near it, the next CPU must have started in time. */
		next = find_write(judge, &point, /*after=*/true);
		if (start < until && next.write && next.write->time > start && stop &&
		    point.time - stop < max_t(u64, STOP_NS, start - point.time))
			return true;
		point.time = start;
	}
	return false;
}

static enum snapshot_fate shared_fate(const struct snapshot_judge *judge, const struct point *point,
				      struct holder holder)
{
	struct point after = { holder.buffer, holder.write->time + 1, .cpu = point->cpu };
	struct holder next;

	for (int i = 0; i < judge->journal.nr_buffers; i++) {
		if (point->time <= judge->journal.buffers[i].horizon)
			return SNAPSHOT_FATE_UNKNOWN;
	}
	if (is_stale(judge, point, holder))
		return SNAPSHOT_FATE_RACED;
	/* With the sink still in use, nothing shows when perf stopped this CPU's tracer. */
	if (point->late && !point->paused &&
	    (holder.buffer != point->buffer ||
	     next_turn(point->buffer, point->time, SNAPSHOT_TURN_START) < holder.write->time))
		return SNAPSHOT_FATE_UNKNOWN;
	if (holder.buffer == point->buffer)
		return SNAPSHOT_FATE_KEPT;
	if (!sink_of(judge, point->cpu) || !judge->switches)
		return SNAPSHOT_FATE_UNKNOWN;
	if (!judge->whole_cpu &&
	    next_turn(point->buffer, point->time - 1, SNAPSHOT_TURN_OUT) < holder.write->time)
		return SNAPSHOT_FATE_KEPT;

	/* Either perf stopped this CPU, or it started while another was emptying the sink. */
	next = find_write(judge, &after, /*after=*/true);
	if (next.write && next.write->round == holder.write->round)
		return SNAPSHOT_FATE_RACED;
	return SNAPSHOT_FATE_KEPT;
}

/* Look at @len of the holder's bytes, from @before_end on. @span is in perf's time. */
static bool read_span(const struct snapshot_judge *judge, struct holder holder, int cpu,
		      u64 before_end, size_t len, struct auxtrace_span *span)
{
	u64 hw_id = snapshot_journal__hw_id(&judge->journal, cpu);
	int id = holder.write->shared ? (int)FIELD_GET(CS_AUX_HW_ID_TRACE_ID_MASK, hw_id) : -1;
	struct perf_tsc_conversion conversion;
	u64 since = span->since;
	bool ok, timed;
	u8 *data;

	if (!judge->itr->snapshot_span || !id)
		return false;

	timed = !perf_read_tsc_conversion(holder.buffer->mm->userpg, &conversion);
	span->since = timed && since ? perf_time_to_tsc(since, &conversion) : 0;
	data = malloc(len);
	ok = data &&
	     snapshot_buffer__read(holder.buffer, holder.write->end - before_end, data, len) &&
	     !judge->itr->snapshot_span(judge->itr, cpu, id, data, len, span);
	free(data);
	span->since = since;
	if (!ok || !timed) {
		*span = (struct auxtrace_span){ .since = since, .decodes = span->decodes };
		return ok;
	}
	span->synced = span->synced ? tsc_to_perf_time(span->synced, &conversion) : 0;
	span->first = span->first ? tsc_to_perf_time(span->first, &conversion) : 0;
	span->last = span->last ? tsc_to_perf_time(span->last, &conversion) : 0;
	return true;
}

/* Whether the holder's trace goes on to @point, though its sink then stopped to wrap. */
static bool reaches(const struct snapshot_judge *judge, const struct point *point,
		    struct holder holder)
{
	u64 len = min_t(u64, holder.write->kept, 4 * SYNC_PERIOD);
	struct auxtrace_span span = {};

	return read_span(judge, holder, point->cpu, len, len, &span) && span.last > point->time;
}

static u64 usable_bytes(const struct snapshot_write *write)
{
	return write->shared ? round_down(write->kept, FRAME_SIZE) : write->kept;
}

/* Look at the holder's first bytes. In a shared sink, one CPU's trace can be a long way in. */
static bool read_start(const struct snapshot_judge *judge, struct holder holder, int cpu,
		       struct auxtrace_span *span)
{
	u64 kept = usable_bytes(holder.write);

	for (u64 len = 4 * SYNC_PERIOD;; len *= 4) {
		if (!read_span(judge, holder, cpu, kept, min(len, kept), span))
			return false;
		if (len >= kept || span->first || (span->decodes && !span->last))
			return true;
	}
}

/* The holder does not begin with a sync point. Does decoding begin before @point? */
static enum snapshot_fate sync_fate(const struct snapshot_judge *judge, const struct point *point,
				    struct holder holder)
{
	const struct snapshot_write *write = holder.write;
	enum snapshot_fate doubt = write->whole ? SNAPSHOT_FATE_WRAPPED : SNAPSHOT_FATE_UNKNOWN;
	enum snapshot_fate lost = write->whole ? SNAPSHOT_FATE_WRAPPED : SNAPSHOT_FATE_OVERWRITTEN;
	struct auxtrace_span span = {};

	if (!read_start(judge, holder, point->cpu, &span)) {
		u64 enough = min_t(u64, SYNC_PERIOD, judge->snapshot_size / 2);

		return point->is_last && usable_bytes(write) >= enough &&
		       holder.buffer == point->buffer ? SNAPSHOT_FATE_KEPT : doubt;
	}

	if (!span.decodes)
		return lost;
	if (point->is_last || (span.first && span.first <= point->time))
		return SNAPSHOT_FATE_KEPT;
	return span.synced > point->time ? lost : doubt;
}

/* For a snapshot, perf stops each thread's tracer in turn, and then starts each in turn. */
static bool was_stopped(const struct snapshot_judge *judge, const struct point *point,
			struct holder holder)
{
	const struct snapshot_buffer *buffer = point->buffer;
	const struct snapshot_turn *turn = turn_at(buffer, point->time);
	size_t nr_before = snapshot_buffer__writes_before(buffer, point->time);

	if (!turn || turn->round != holder.write->round)
		return true;
	if (!holder.write->shared)
		return next_turn(buffer, point->time, SNAPSHOT_TURN_START) < holder.write->time;
	if (!point->paused && nr_before && buffer->writes[nr_before - 1].time > turn->time)
		return true;

	/* The triggers' events keep the tracer from running on from one thread to the next. */
	return !judge->whole_cpu && turn->kind == SNAPSHOT_TURN_IN && turn > buffer->turns &&
	       turn[-1].kind != SNAPSHOT_TURN_START;
}

static enum snapshot_fate point_fate(const struct snapshot_judge *judge, struct point point)
{
	struct holder holder = find_holder(judge, &point);
	const struct snapshot_write *write = holder.write;
	enum snapshot_fate fate = SNAPSHOT_FATE_KEPT;

	if (point.time <= point.buffer->horizon)
		return SNAPSHOT_FATE_UNKNOWN;
	if (!write)
		return point.sampled ? SNAPSHOT_FATE_KEPT : SNAPSHOT_FATE_UNTRACED;
	if (judge->coresight && was_stopped(judge, &point, holder))
		return SNAPSHOT_FATE_UNTRACED;
	if (write->gone)
		return SNAPSHOT_FATE_OVERWRITTEN;

	if (write->shared)
		fate = shared_fate(judge, &point, holder);
	if (!fate && (!write->whole || (judge->coresight && !write->shared && write->continues)))
		fate = sync_fate(judge, &point, holder);
	if (!fate && write->wrapped && !reaches(judge, &point, holder))
		fate = SNAPSHOT_FATE_WRAPPED;
	if (!fate && write->shared && judge->switches && !judge->whole_cpu &&
	    is_dropped(judge, point, write->time))
		fate = SNAPSHOT_FATE_RACED;
	if (!fate && judge->file_each && write->round + 1 != judge->journal.round)
		fate = SNAPSHOT_FATE_OTHER_FILE;
	return fate;
}

/* Whether the tracer was off when the thread last ran before @turn, which is one of @buffer's. */
static bool ran_untraced(const struct snapshot_judge *judge, const struct snapshot_buffer *buffer,
			 const struct snapshot_turn *turn)
{
	struct point last = {};

	if (turn->kind == SNAPSHOT_TURN_START && turn > buffer->turns &&
	    turn[-1].tid == turn->tid && turn[-1].kind == SNAPSHOT_TURN_IN)
		return turn[-1].round != turn->round;

	for (int i = 0; i < judge->journal.nr_buffers; i++) {
		buffer = &judge->journal.buffers[i];
		for (size_t nr = snapshot_buffer__turns_until(buffer, turn->time); nr--;) {
			const struct snapshot_turn *out = &buffer->turns[nr];

			if (out->time <= last.time)
				break;
			if (out->tid == turn->tid && out->kind == SNAPSHOT_TURN_OUT)
				last = (struct point){ buffer, out->time - 1, .cpu = out->cpu };
		}
	}
	return last.buffer && point_fate(judge, last) == SNAPSHOT_FATE_UNTRACED;
}

/*
 * A hit gets its time in the kernel, after the trap. If the tracer started in
 * between, it was on at that time but has none of the code that led there.
 */
static enum snapshot_fate hit_fate(const struct snapshot_judge *judge, struct point point)
{
	const struct snapshot_turn *turn = turn_at(point.buffer, point.time);
	enum snapshot_fate fate = point_fate(judge, point);
	struct auxtrace_span span = {};

	if (fate || !judge->coresight || point.sampled || !ran_untraced(judge, point.buffer, turn))
		return fate;

	span.since = turn->time;
	if (read_start(judge, find_holder(judge, &point), point.cpu, &span) &&
	    (!span.decodes || span.first > point.time))
		return SNAPSHOT_FATE_UNTRACED;
	return SNAPSHOT_FATE_KEPT;
}

/* Where the thread was running at the start of its call. If no record says, it has not moved. */
static enum snapshot_fate start_fate(const struct snapshot_judge *judge, struct point point,
				     u32 tid)
{
	const struct snapshot_turn *latest = NULL;
	bool forgotten = false;

	for (int i = 0; i < judge->journal.nr_buffers; i++) {
		const struct snapshot_buffer *buffer = &judge->journal.buffers[i];
		const struct snapshot_turn *turn = turn_at(buffer, point.time);

		forgotten |= point.time <= buffer->horizon;
		if (!turn || turn->tid != tid || turn->kind == SNAPSHOT_TURN_OUT ||
		    (latest && latest->time > turn->time))
			continue;
		latest = turn;
		point.buffer = buffer;
		point.cpu = turn->cpu;
	}
	return forgotten && !latest ? SNAPSHOT_FATE_UNKNOWN : hit_fate(judge, point);
}

/* The decoder cuts a call at any hole in the trace of a CPU that the thread then runs on. */
static enum snapshot_fate hole_fate(const struct snapshot_judge *judge, const struct point *end,
				    u64 start)
{
	const struct point at_start = { end->buffer, start, .cpu = end->cpu };

	for (int i = 0; i < judge->journal.nr_buffers; i++) {
		const struct snapshot_buffer *buffer = &judge->journal.buffers[i];
		size_t index = snapshot_buffer__writes_before(buffer, start);
		size_t last = snapshot_buffer__writes_before(buffer, end->time);

		for (size_t first = index; index <= last && index < buffer->nr_writes; index++) {
			const struct snapshot_write *write = &buffer->writes[index];

			if (buffer != end->buffer && !shares_sink(judge, write, end->cpu))
				continue;
			if (index < last && write->wrapped)
				return SNAPSHOT_FATE_WRAPPED;
			if (write->whole || (index == first && write->shared))
				continue;
			if (index > first || write->gone ||
			    sync_fate(judge, &at_start, (struct holder){ buffer, write }))
				return SNAPSHOT_FATE_OVERWRITTEN;
		}
	}
	return SNAPSHOT_FATE_KEPT;
}

/* Look at the end of each spell that the thread had on @buffer's CPU during the call. */
static enum snapshot_fate middle_fate(const struct snapshot_judge *judge,
				      const struct snapshot_buffer *buffer,
				      const struct snapshot_hit *hit)
{
	size_t first = snapshot_buffer__turns_until(buffer, hit->start) ?: 1;
	size_t end = snapshot_buffer__turns_until(buffer, hit->time);
	struct point point = { .buffer = buffer };

	if (hit->start <= buffer->horizon)
		return SNAPSHOT_FATE_UNKNOWN;

	for (size_t i = first; i < end; i++) {
		const struct snapshot_turn *turn = &buffer->turns[i - 1];
		enum snapshot_fate fate;

		if (turn->tid != hit->tid || turn->kind == SNAPSHOT_TURN_OUT ||
		    turn[1].kind == SNAPSHOT_TURN_IN)
			continue;

		point.time = turn[1].time - 1;
		point.cpu = turn->cpu;
		fate = point_fate(judge, point);
		if (fate)
			return fate;
	}
	return point.time ? hole_fate(judge, &point, hit->start) : SNAPSHOT_FATE_KEPT;
}

static const struct snapshot_buffer *buffer_of(const struct snapshot_journal *journal,
					       const struct snapshot_hit *hit)
{
	for (int i = 0; i < journal->nr_buffers; i++) {
		const struct snapshot_buffer *buffer = &journal->buffers[i];

		if (buffer->cpu < 0 ? buffer->tid == hit->tid : buffer->cpu == (int)hit->cpu)
			return buffer;
	}
	return NULL;
}

struct snapshot_verdict snapshot_judge__verdict(const struct snapshot_judge *judge,
						const struct snapshot_case *hit_case)
{
	const struct snapshot_hit *hit = &hit_case->hit;
	const struct point trigger = {
		.buffer = buffer_of(&judge->journal, hit),
		.time = hit->time,
		.cpu = hit->cpu,
		.paused = hit->paused,
		.is_last = hit->paused && !hit_case->resumed,
		.late = hit_case->late,
		.sampled = hit_case->sampled,
	};
	const struct point start = {
		trigger.buffer, hit->start, hit->cpu, .sampled = hit_case->sampled
	};
	enum snapshot_fate fate = trigger.buffer ? hit_fate(judge, trigger) :
						   SNAPSHOT_FATE_UNTRACED;

	if (fate || hit->start == hit->time)
		return (struct snapshot_verdict){ SNAPSHOT_PART_TRIGGER, fate };

	fate = start_fate(judge, start, hit->tid);
	if (fate || !judge->coresight)
		return (struct snapshot_verdict){ SNAPSHOT_PART_START, fate };

	fate = hole_fate(judge, &trigger, hit->start);
	for (int i = 0; !fate && judge->switches && i < judge->journal.nr_buffers; i++)
		fate = middle_fate(judge, &judge->journal.buffers[i], hit);
	return (struct snapshot_verdict){ SNAPSHOT_PART_MIDDLE, fate };
}
