// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <linux/zalloc.h>

#include "supply.h"
#include "util/session.h"
#include "util/util.h"

/*
 * A round has about so many whole segments for each thread, so that all end at much the
 * same time.
 */
#define ROUND_SEGMENTS	32

static bool supply__is_timeless(const struct cs_etm_supply *supply)
{
	return supply->shared->clock.mode == CS_ETM_CLOCK_NONE;
}

static size_t segment__weight(const struct cs_etm_segment *segment)
{
	return sizeof(*segment) + segment->size;
}

static int supply__wake(struct cs_etm_supply *supply, int index)
{
	struct cs_etm_stream *stream = &supply->streams[index];

	if (stream->state != CS_ETM_STREAM_DRY || list_empty(&stream->segments))
		return 0;
	cs_etm_stream__await(stream);
	supply->reordered = true;
	return auxtrace_heap__add(&supply->heap, index, stream->time);
}

/* Make segments of what the feed of a stream has. With @hurry, make at least one if it has any. */
static int supply__plan(struct cs_etm_supply *supply, int index, bool hurry)
{
	struct cs_etm_stream *stream = &supply->streams[index];
	bool timeless = supply__is_timeless(supply);
	struct cs_etm_segment *segment;
	int ret;

	while ((ret = cs_etm_planner__next(&stream->planner, hurry, &segment)) > 0) {
		segment->start = segment->stamps.time;
		segment->rank = timeless ? supply->nr_planned++ : segment->start;
		list_add_tail(&segment->node, &stream->segments);
		supply->held += segment__weight(segment);
		supply->intake->demux.outlets[index].held += segment__weight(segment);
		if (timeless && cs_etm_fifo__push(&supply->order, &index))
			return -ENOMEM;
		hurry &= timeless;
	}
	return ret ?: timeless ? 0 : supply__wake(supply, index);
}

static int supply__pull(struct cs_etm_supply *supply, struct cs_etm_port *port)
{
	bool timeless = supply__is_timeless(supply);
	int index, err = cs_etm_demux__pull(&supply->intake->demux, port, timeless);

	while (!err && (index = cs_etm_demux__next_fresh(&supply->intake->demux)) >= 0) {
		/* Only the order in the sink says whose trace comes first. */
		if (timeless && index != supply->latest)
			err = supply__plan(supply, supply->latest, /*hurry=*/true);
		supply->latest = index;
		err = err ?: supply__plan(supply, index, /*hurry=*/false);
	}
	return err;
}

/* The first unit from index @from on that has had its latest bytes from @port, or -1. */
static int supply__next_unit(const struct cs_etm_supply *supply, const struct cs_etm_port *port,
			     int from)
{
	const struct cs_etm_demux *demux = &supply->intake->demux;
	const struct cs_etm_unit *raw = port->sink->raw_unit;
	int end = raw ? raw->index + 1 : demux->topology->nr_units;

	for (int i = raw ? max(from, raw->index) : from; i < end; i++) {
		if (demux->outlets[i].port == port)
			return i;
	}
	return -1;
}

static bool supply__has_ready(const struct cs_etm_supply *supply, const struct cs_etm_port *port)
{
	for (int i = 0; (i = supply__next_unit(supply, port, i)) >= 0; i++) {
		if (supply->streams[i].state != CS_ETM_STREAM_DRY)
			return true;
	}
	return false;
}

static int supply__hurry(struct cs_etm_supply *supply, const struct cs_etm_port *port)
{
	int err = 0;

	for (int i = 0; !err && (i = supply__next_unit(supply, port, i)) >= 0; i++) {
		if (supply->streams[i].state == CS_ETM_STREAM_DRY)
			err = supply__plan(supply, i, /*hurry=*/true);
	}
	return err;
}

/*
 * Read from @port until its one stream knows its next time. A shared sink is read
 * as far as memory allows, since any of its units may have earlier trace further on.
 */
static int supply__fill_from(struct cs_etm_supply *supply, struct cs_etm_port *port)
{
	const struct cs_etm_demux *demux = &supply->intake->demux;
	int err = 0;

	if (!port)
		return 0;
	while (!err && port->fragments.nr && !session_done()) {
		if (supply__has_ready(supply, port) &&
		    (port->sink->raw_unit || cs_etm_demux__full(demux, port)))
			break;
		err = supply__pull(supply, port);
	}
	/* The last AUX record of a file that was cut short is never closed. */
	if (!err && (port->fragments.nr || supply->intake->ended))
		err = supply__hurry(supply, port);
	return err;
}

/* With no timestamps, read in the order of the AUX records until the segments weigh @wanted. */
static int supply__read_in_turn(struct cs_etm_supply *supply, size_t wanted)
{
	struct cs_etm_intake *intake = supply->intake;
	int err = 0;

	while (!err && supply->held < wanted && !session_done()) {
		struct cs_etm_port *port = intake->demux.latest_port;

		if (port && port->fragments.nr)
			err = supply__pull(supply, port);
		else if (intake->fragments.nr)
			err = cs_etm_intake__pass_on(intake);
		else
			return intake->ended ? supply__plan(supply, supply->latest, true) : 0;
	}
	return err;
}

int cs_etm_supply__fill(struct cs_etm_supply *supply)
{
	const struct cs_etm_demux *demux = &supply->intake->demux;
	int err = 0;

	if (!supply__is_timeless(supply)) {
		for (size_t i = 0; !err && i < demux->nr_ports; i++)
			err = supply__fill_from(supply, demux->ports[i]);
		return err;
	}

	err = supply__read_in_turn(supply, 1);
	if (err || supply->heap.heap_cnt || !supply->order.nr)
		return err;
	err = supply__wake(supply, *(int *)cs_etm_fifo__first(&supply->order));
	cs_etm_fifo__pop(&supply->order);
	return err;
}

/**
 * struct round - the choice of the segments that will be needed next
 * @heap: the indexes of the streams that have more, by rank
 * @seen: by stream, the last that has been looked at, or the head of its list
 * @chosen: those that are to be decoded
 * @nr_chosen: how many those are
 * @max_chosen: the room in @chosen
 * @bytes: the size of their trace
 */
struct round {
	struct auxtrace_heap heap;
	struct list_head **seen;
	struct cs_etm_segment **chosen;
	size_t nr_chosen;
	size_t max_chosen;
	size_t bytes;
};

static int round__choose(struct round *round, struct cs_etm_segment *segment)
{
	if (realloc_array_as_needed(round->chosen, round->max_chosen, round->nr_chosen, NULL))
		return -ENOMEM;
	round->chosen[round->nr_chosen++] = segment;
	round->bytes += segment->size;
	return 0;
}

/* Put the next segment of a stream in the heap. A sink of its own can be read further for that. */
static int round__queue(struct round *round, struct cs_etm_supply *supply, int index)
{
	struct cs_etm_port *port = supply->intake->demux.outlets[index].port;
	struct list_head *segments = &supply->streams[index].segments, *seen = round->seen[index];
	int err = 0;

	while (!err && seen->next == segments && !supply__is_timeless(supply) && port &&
	       port->sink->raw_unit && port->fragments.nr)
		err = supply__pull(supply, port);
	if (err || seen->next == segments)
		return err;
	return auxtrace_heap__add(&round->heap, index,
				  list_entry(seen->next, struct cs_etm_segment, node)->rank);
}

/* A pipe may yet bring records that would change how a later segment is decoded. */
static bool supply__can_decode(const struct cs_etm_supply *supply,
			       const struct cs_etm_segment *segment)
{
	u64 time = supply->shared->clock.mode == CS_ETM_CLOCK_SIDEBAND ?
		   segment->start : segment->record.origin.time ?: UINT64_MAX;

	return !segment->decoded && time <= supply->horizon &&
	       cs_etm_segment__is_ready(segment, supply->shared);
}

static int round__start(struct round *round, struct cs_etm_supply *supply)
{
	int err = 0;

	round->seen = calloc(supply->shared->topology->nr_units, sizeof(*round->seen));
	if (!round->seen)
		return -ENOMEM;
	for (int i = 0; !err && i < supply->shared->topology->nr_units; i++) {
		struct cs_etm_stream *stream = &supply->streams[i];

		round->seen[i] = stream->state == CS_ETM_STREAM_PLAYING ? stream->segments.next :
									  &stream->segments;
		if (!list_empty(&stream->segments))
			err = round__queue(round, supply, i);
	}
	return err;
}

/* Go through the segments that are needed next, until they weigh @wanted. */
static int round__advance(struct round *round, struct cs_etm_supply *supply, size_t wanted,
			  bool choose)
{
	int err = 0;

	for (size_t weight = 0; !err && weight < wanted && round->heap.heap_cnt;) {
		int index = round->heap.heap_array[0].queue_nr;
		struct cs_etm_segment *segment;

		auxtrace_heap__pop(&round->heap);
		round->seen[index] = round->seen[index]->next;
		segment = list_entry(round->seen[index], struct cs_etm_segment, node);
		weight += segment__weight(segment);
		if (choose && segment != round->chosen[0] && supply__can_decode(supply, segment))
			err = round__choose(round, segment);
		err = err ?: round__queue(round, supply, index);
	}
	return err;
}

/* Decode @segment, which is due. If there are other threads, decode those that follow it too. */
static int supply__decode(struct cs_etm_supply *supply, struct cs_etm_segment *segment)
{
	int err, nr_threads = cs_etm_pool__nr_threads(supply->pool, supply->bytes);
	size_t wanted = (sizeof(*segment) + cs_etm_shared__segment_size(supply->shared)) *
			ROUND_SEGMENTS * nr_threads;
	bool timeless = supply__is_timeless(supply);
	struct round round = { .seen = NULL };

	if (nr_threads == 1 || !cs_etm_segment__is_ready(segment, supply->shared)) {
		cs_etm_pool__begin(supply->pool, &segment, 1, 1);
		return cs_etm_pool__finish(supply->pool);
	}

	err = timeless ? supply__read_in_turn(supply, wanted) : 0;
	err = err ?: round__choose(&round, segment) ?: round__start(&round, supply) ?:
	      round__advance(&round, supply, wanted, /*choose=*/true);
	if (!err) {
		/* A pipe's rounds can be too short to be worth waking a thread for. */
		size_t useful = min(round.nr_chosen,
				    1 + round.bytes / supply->shared->segment_size / 2);

		nr_threads = min_t(size_t, nr_threads, useful);
		cs_etm_pool__begin(supply->pool, round.chosen, round.nr_chosen, nr_threads);
		/* The other threads need not wait while the next round is read and planned. */
		err = timeless ? supply__read_in_turn(supply, 2 * wanted) :
				 round__advance(&round, supply, wanted, /*choose=*/false);
		err = cs_etm_pool__finish(supply->pool) ?: err;
	}

	auxtrace_heap__free(&round.heap);
	free(round.chosen);
	free(round.seen);
	return err;
}

static int supply__end_segment(struct cs_etm_supply *supply, int index)
{
	struct cs_etm_outlet *outlet = &supply->intake->demux.outlets[index];
	struct cs_etm_stream *stream = &supply->streams[index];
	struct cs_etm_segment *segment = cs_etm_stream__segment(stream);
	int err;

	supply->held -= segment__weight(segment);
	outlet->held -= segment__weight(segment);
	outlet->unwanted |= cs_etm_planner__is_past_times(&stream->planner, segment->start);
	supply->reordered = true;
	err = cs_etm_stream__end_segment(stream);

	if (!err && !supply__is_timeless(supply))
		err = supply__wake(supply, index) ?: supply__fill_from(supply, outlet->port);
	/* A unit can move to another sink, which leaves the one before without a reader. */
	return err || supply->heap.heap_cnt ? err : cs_etm_supply__fill(supply);
}

int cs_etm_supply__run_first(struct cs_etm_supply *supply, u64 limit)
{
	int index = supply->heap.heap_array[0].queue_nr, ret = 0;
	struct cs_etm_stream *stream = &supply->streams[index];
	struct cs_etm_segment *segment = cs_etm_stream__segment(stream);

	auxtrace_heap__pop(&supply->heap);
	if (supply->heap.heap_cnt)
		limit = min(limit, supply->heap.heap_array[0].ordinal);

	if (stream->state == CS_ETM_STREAM_WAITING) {
		if (!segment->decoded && !segment->skipped)
			ret = supply__decode(supply, segment);
		ret = ret ?: cs_etm_stream__load(stream);
	}
	ret = ret ?: cs_etm_stream__play(stream, limit);
	if (ret < 0)
		return ret;

	if (ret) {
		cs_etm_pool__recycle(supply->pool, segment);
		if (segment->finished)
			return supply__end_segment(supply, index);
		cs_etm_stream__await(stream);
	}
	return auxtrace_heap__add(&supply->heap, index, stream->time);
}

void cs_etm_supply__exit(struct cs_etm_supply *supply)
{
	for (int i = 0; supply->streams && i < supply->shared->topology->nr_units; i++) {
		struct cs_etm_stream *stream = &supply->streams[i];
		struct cs_etm_segment *segment, *next;

		/* The pipeline may have failed before it came to the streams. */
		if (!stream->shared)
			break;
		list_for_each_entry_safe(segment, next, &stream->segments, node) {
			cs_etm_pool__recycle(supply->pool, segment);
			cs_etm_segment__delete(segment);
		}
		if (stream->previous)
			cs_etm_segment__delete(stream->previous);
		cs_etm_planner__exit(&stream->planner);
		cs_etm_fifo__exit(&stream->player.blind);
	}
	cs_etm_pool__delete(supply->pool);
	zfree(&supply->streams);
	cs_etm_fifo__exit(&supply->order);
	auxtrace_heap__free(&supply->heap);
}
