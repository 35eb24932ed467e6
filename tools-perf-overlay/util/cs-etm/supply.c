// SPDX-License-Identifier: GPL-2.0
#include "supply.h"
#include "util/session.h"

static bool supply__is_timeless(const struct cs_etm_supply *supply)
{
	return supply->intake->clock->mode == CS_ETM_CLOCK_NONE;
}

static int supply__wake(struct cs_etm_supply *supply, int index, bool hurry)
{
	struct cs_etm_stream *stream = &supply->streams[index];
	int err;

	if (stream->state != CS_ETM_STREAM_DRY)
		return 0;
	err = cs_etm_stream__prepare(stream, hurry);
	if (err || stream->state == CS_ETM_STREAM_DRY)
		return err;
	supply->reordered = true;
	return auxtrace_heap__add(&supply->heap, index, stream->time);
}

static int supply__wake_fresh(struct cs_etm_supply *supply)
{
	int index, err = 0;

	while (!err && (index = cs_etm_demux__next_fresh(&supply->intake->demux)) >= 0)
		err = supply__wake(supply, index, /*hurry=*/false);
	return err;
}

static int supply__pull(struct cs_etm_supply *supply, struct cs_etm_port *port)
{
	return cs_etm_demux__pull(&supply->intake->demux, port, supply__is_timeless(supply)) ?:
	       supply__wake_fresh(supply);
}

/* Read more of the AUX record that @stream is in, so that it can look ahead. */
static int supply__top_up(struct cs_etm_supply *supply, struct cs_etm_stream *stream)
{
	struct cs_etm_demux *demux = &supply->intake->demux;
	const struct cs_etm_port *port = demux->outlets[stream->unit->index].port;
	bool timeless = supply__is_timeless(supply);
	int err = 0;

	stream->topped_up = stream->position;
	while (!err && port->fragments.nr && cs_etm_stream__has_room(stream) &&
	       !cs_etm_demux__full(demux, port)) {
		size_t before = cs_etm_feed__bytes(stream->feed);

		err = cs_etm_demux__pull_more(demux, stream->unit, timeless) ?:
		      supply__wake_fresh(supply);
		/* Only the order in the sink says that another unit's trace comes first. */
		if (timeless && cs_etm_feed__bytes(stream->feed) == before)
			break;
	}
	return err;
}

/* Find whether any of the streams that @port serves are dry, and whether any are not. */
static void supply__survey(const struct cs_etm_supply *supply, const struct cs_etm_port *port,
			   bool *some_dry, bool *some_ready)
{
	const struct cs_etm_demux *demux = &supply->intake->demux;
	const struct cs_etm_topology *topology = demux->topology;
	const struct cs_etm_unit *raw = port->sink->raw_unit;
	int end = raw ? raw->index + 1 : topology->nr_units;

	for (int i = raw ? raw->index : 0; i < end; i++) {
		const struct cs_etm_outlet *outlet = &demux->outlets[i];

		if (outlet->unwanted ||
		    (outlet->port != port &&
		     !cs_etm_topology__feeds(topology, &topology->units[i], port->sink)))
			continue;
		if (supply->streams[i].state == CS_ETM_STREAM_DRY)
			*some_dry = true;
		else if (outlet->port == port)
			*some_ready = true;
	}
}

/* Read from @port until each of its streams knows its next time, or the feeds are full. */
static int supply__fill_from(struct cs_etm_supply *supply, struct cs_etm_port *port)
{
	const struct cs_etm_demux *demux = &supply->intake->demux;
	int err = 0;

	while (!err && port && port->fragments.nr && !session_done()) {
		bool some_dry = false, some_ready = false;

		supply__survey(supply, port, &some_dry, &some_ready);
		if (some_ready && !some_dry)
			break;
		if (some_ready && cs_etm_demux__full(demux, port)) {
			for (int i = 0; !err && i < demux->topology->nr_units; i++) {
				if (demux->outlets[i].port == port)
					err = supply__wake(supply, i, /*hurry=*/true);
			}
			break;
		}
		err = supply__pull(supply, port);
	}
	return err;
}

static int supply__fill_in_turn(struct cs_etm_supply *supply)
{
	struct cs_etm_intake *intake = supply->intake;
	int err = 0;

	while (!err && !supply->heap.heap_cnt && !session_done()) {
		struct cs_etm_port *port = intake->demux.latest_port;

		if (port && port->fragments.nr)
			err = supply__pull(supply, port);
		else if (intake->fragments.nr)
			err = cs_etm_intake__pass_on(intake);
		else
			break;
	}
	return err;
}

int cs_etm_supply__fill(struct cs_etm_supply *supply)
{
	const struct cs_etm_demux *demux = &supply->intake->demux;
	int err = 0;

	if (supply__is_timeless(supply))
		return supply__fill_in_turn(supply);

	for (size_t i = 0; !err && i < demux->nr_ports; i++)
		err = supply__fill_from(supply, demux->ports[i]);
	return err;
}

int cs_etm_supply__run_first(struct cs_etm_supply *supply, u64 limit)
{
	int index = supply->heap.heap_array[0].queue_nr;
	struct cs_etm_outlet *outlet = &supply->intake->demux.outlets[index];
	struct cs_etm_stream *stream = &supply->streams[index];
	int err;

	/* This can wake other streams, so which is the earliest has to be decided again. */
	if (cs_etm_stream__wants_top_up(stream))
		return supply__top_up(supply, stream);

	auxtrace_heap__pop(&supply->heap);
	if (supply->heap.heap_cnt)
		limit = min(limit, supply->heap.heap_array[0].ordinal);

	err = cs_etm_stream__run(stream, limit);
	if (err)
		return err;
	supply->reordered |= !stream->in_record || stream->state == CS_ETM_STREAM_DRY;
	if (stream->state != CS_ETM_STREAM_DRY)
		return auxtrace_heap__add(&supply->heap, index, stream->time);

	outlet->unwanted |= cs_etm_selection__is_over(&stream->dater.selection);
	if (!supply__is_timeless(supply))
		err = supply__fill_from(supply, outlet->port);
	/* A unit can move to another sink, which leaves the one before without a reader. */
	return err || supply->heap.heap_cnt ? err : cs_etm_supply__fill(supply);
}
