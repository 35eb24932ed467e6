// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <linux/bitops.h>
#include <linux/zalloc.h>
#include <stdlib.h>

#include "input/probe.h"
#include "merge.h"
#include "options.h"
#include "perf.h"
#include "ui/progress.h"
#include "util/debug.h"
#include "util/sample.h"
#include "util/session.h"

/*
 * The longer that decoding waits, the surer it is that no earlier trace is
 * still to come. These bound what may wait: events and descriptions of fragments,
 * and a pipe's trace. Each unit adds to both.
 */
#define MAX_HELD		(12 << 20)
#define MAX_HELD_PER_UNIT	(256 << 10)
#define MAX_COPIED		(8 << 20)
#define MAX_COPIED_PER_UNIT	(4 << 20)

/* A short or cut fragment may have no timestamp to judge by. */
#define MAX_PROBES		64

int cs_etm_merge__init(struct cs_etm_merge *merge, struct cs_etm_shared *shared,
		       struct cs_etm_topology *topology, struct cs_etm_joiner *joiner,
		       const struct cs_etm_store *store, bool streaming)
{
	const unsigned long *cpus = shared->opts->cpu_bitmap;

	*merge = (struct cs_etm_merge){
		.shared = shared,
		.joiner = joiner,
		.store = store,
		.streaming = streaming,
		.probes = MAX_PROBES,
	};
	if (cs_etm_demux__init(&merge->demux, topology) ||
	    cs_etm_horizon__init(&merge->horizon, topology))
		return -ENOMEM;

	merge->streams = calloc(topology->nr_units, sizeof(*merge->streams));
	if (!merge->streams)
		return -ENOMEM;

	for (int i = 0; i < topology->nr_units; i++) {
		struct cs_etm_outlet *outlet = &merge->demux.outlets[i];
		int cpu = topology->units[i].config->cpu;

		cs_etm_stream__init(&merge->streams[i], shared, &topology->units[i], &outlet->feed);
		outlet->unwanted = cpus && (cpu >= MAX_NR_CPUS || !test_bit(cpu, cpus));
	}
	return 0;
}

void cs_etm_merge__exit(struct cs_etm_merge *merge)
{
	for (int i = 0; merge->streams && i < merge->demux.topology->nr_units; i++)
		cs_etm_stream__exit(&merge->streams[i]);
	zfree(&merge->streams);
	auxtrace_heap__free(&merge->heap);
	cs_etm_horizon__exit(&merge->horizon);
	cs_etm_demux__exit(&merge->demux);
}

static int merge__wake(struct cs_etm_merge *merge, int index, bool hurry)
{
	struct cs_etm_stream *stream = &merge->streams[index];
	int err;

	if (stream->state != CS_ETM_STREAM_DRY)
		return 0;
	err = cs_etm_stream__prepare(stream, hurry);
	if (err || stream->state == CS_ETM_STREAM_DRY)
		return err;
	merge->knows_oldest = false;
	return auxtrace_heap__add(&merge->heap, index, stream->time);
}

static int merge__pull(struct cs_etm_merge *merge, struct cs_etm_port *port)
{
	int index, err = cs_etm_demux__pull(&merge->demux, port, !merge->shared->clock.ordered);

	while (!err && (index = cs_etm_demux__next_fresh(&merge->demux)) >= 0)
		err = merge__wake(merge, index, /*hurry=*/false);
	return err;
}

/* How the streams that a port serves are doing. */
struct appetite {
	bool some_dry;
	bool some_ready;
};

static struct appetite merge__appetite(const struct cs_etm_merge *merge,
				       const struct cs_etm_port *port)
{
	const struct cs_etm_topology *topology = merge->demux.topology;
	const struct cs_etm_unit *raw = port->sink->raw_unit;
	int end = raw ? raw->index + 1 : topology->nr_units;
	struct appetite appetite = { false, false };

	for (int i = raw ? raw->index : 0; i < end; i++) {
		const struct cs_etm_outlet *outlet = &merge->demux.outlets[i];

		if (outlet->unwanted ||
		    (outlet->port != port &&
		     !cs_etm_topology__feeds(topology, &topology->units[i], port->sink)))
			continue;
		if (merge->streams[i].state == CS_ETM_STREAM_DRY)
			appetite.some_dry = true;
		else if (outlet->port == port)
			appetite.some_ready = true;
	}
	return appetite;
}

/* Read from @port until each of its streams knows its next time, within reason. */
static int merge__refill(struct cs_etm_merge *merge, struct cs_etm_port *port)
{
	int err = 0;

	while (!err && port->fragments.nr && !session_done()) {
		struct appetite appetite = merge__appetite(merge, port);

		if (appetite.some_ready && !appetite.some_dry)
			break;
		if (appetite.some_ready && cs_etm_demux__full(&merge->demux, port)) {
			for (int i = 0; !err && i < merge->demux.topology->nr_units; i++) {
				if (merge->demux.outlets[i].port == port)
					err = merge__wake(merge, i, /*hurry=*/true);
			}
			break;
		}
		err = merge__pull(merge, port);
	}
	return err;
}

/* Some hardware claims to have timestamps, but its counter is not running. */
static int merge__probe(struct cs_etm_merge *merge, const struct cs_etm_fragment *fragment)
{
	struct cs_etm_shared *shared = merge->shared;
	const struct cs_etm_unit *writer;
	int found;

	if (!merge->probes || !shared->clock.ordered || !fragment->blob || !fragment->size)
		return 0;

	writer = cs_etm_topology__writer(shared->topology, fragment->origin.cpu);
	found = cs_etm_probe__timestamps(fragment, writer->config);
	merge->probes = found == CS_ETM_TIMESTAMPS_NONE ? merge->probes - 1 : 0;
	if (found != CS_ETM_TIMESTAMPS_ZERO)
		return min(found, 0);

	pr_warning("CS ETM: all timestamps are zero, so decoding is timeless, as with --itrace=Z\n");
	cs_etm_clock__go_timeless(&shared->clock);
	cs_etm_synth__set_period(&shared->synth);
	if (cs_etm_options__add_stacks(shared->opts))
		pr_warning("CS ETM: --itrace=L and G need timestamps, so their stacks will be empty\n");
	return 0;
}

/* Queue the next fragment. Returns 1, 0 if there is none yet, or an error. */
static int merge__take_fragment(struct cs_etm_merge *merge, unsigned int assume)
{
	struct cs_etm_fragment fragment;
	int err;

	while (!cs_etm_joiner__next(merge->joiner, assume | merge->ended, &fragment)) {
		if (!merge->ended || !cs_etm_joiner__waiting(merge->joiner))
			return 0;
	}

	err = cs_etm_probe__format(&fragment) ?: merge__probe(merge, &fragment);
	if (err || (fragment.flags & CS_ETM_FRAGMENT_NO_RECORD && !fragment.size)) {
		merge->shared->losses.total += !!(fragment.flags & CS_ETM_FRAGMENT_CUT);
		cs_etm_blob__put(fragment.blob);
		return err ?: 1;
	}
	merge->port = cs_etm_demux__queue(&merge->demux, &fragment);
	if (!merge->port)
		return -ENOMEM;
	return (merge->shared->clock.ordered ? merge__refill(merge, merge->port) : 0) ?: 1;
}

/* With timestamps, every fragment has to be known before the earliest can be found. */
static int merge__take_fragments(struct cs_etm_merge *merge)
{
	int ret = 1;

	while (ret > 0 && merge->shared->clock.ordered)
		ret = merge__take_fragment(merge, 0);
	return min(ret, 0);
}

static int merge__release(struct cs_etm_merge *merge)
{
	struct cs_etm_shared *shared = merge->shared;
	const struct cs_etm_held *held = cs_etm_sideband__next(&shared->sideband);
	int err;

	shared->clock.now = held->time;
	/* A FORK replaces the thread that had that ID, so look for it only afterwards. */
	err = cs_etm_sideband__deliver(&shared->sideband) ?:
	      cs_etm_tasks__observe(&shared->tasks, held->event);
	if (cs_etm_sideband__changes_code(held->event))
		cs_etm_images__invalidate(&shared->images, held->event);
	cs_etm_sideband__pop(&shared->sideband);
	return err;
}

static int merge__run_stream(struct cs_etm_merge *merge, u64 limit)
{
	int index = merge->heap.heap_array[0].queue_nr;
	struct cs_etm_stream *stream = &merge->streams[index];
	struct cs_etm_outlet *outlet = &merge->demux.outlets[index];
	int err;

	auxtrace_heap__pop(&merge->heap);
	if (merge->heap.heap_cnt)
		limit = min(limit, merge->heap.heap_array[0].ordinal);

	err = cs_etm_stream__run(stream, limit);
	if (err)
		return err;
	merge->knows_oldest &= stream->in_extent && stream->state != CS_ETM_STREAM_DRY;
	if (stream->state != CS_ETM_STREAM_DRY)
		return auxtrace_heap__add(&merge->heap, index, stream->time);

	/* It is past the last of the times asked for. */
	outlet->unwanted |= !stream->dater.nr_wanted;
	if (!merge->shared->clock.ordered)
		return 0;

	/* A unit can move to another sink, which leaves this one without a reader. */
	for (int i = 0; !err && i < merge->demux.nr_ports; i++) {
		struct cs_etm_port *port = merge->demux.ports[i];

		if (port && port->fragments.nr && (port == outlet->port || !merge->heap.heap_cnt))
			err = merge__refill(merge, port);
	}
	return err;
}

/* The last trace time that comes before @held. A sample must see the trace of its own time. */
static u64 held__limit(const struct cs_etm_held *held)
{
	return held->time - (held->event->header.type != PERF_RECORD_SAMPLE);
}

static const struct cs_etm_origin *merge__origin(const struct cs_etm_merge *merge,
						 const struct auxtrace_heap_item *item)
{
	return &cs_etm_feed__extent(merge->streams[item->queue_nr].feed)->origin;
}

/* The stream whose record came first. Records that have no time are in no true order. */
static const struct auxtrace_heap_item *merge__find_oldest(const struct cs_etm_merge *merge)
{
	const struct auxtrace_heap_item *items = merge->heap.heap_array, *oldest = items;

	for (unsigned int i = 1; i < merge->heap.heap_cnt; i++) {
		const struct cs_etm_origin *origin = merge__origin(merge, &items[i]);

		if (origin->time && origin->sequence < merge__origin(merge, oldest)->sequence)
			oldest = &items[i];
	}
	return oldest;
}

/*
 * Trace and sideband are on different clocks. But the earliest trace ran before
 * every record whose trace is still to be decoded, so it needs no sideband from
 * after the oldest of those, and that one's trace must not see any.
 */
static int merge__step_by_records(struct cs_etm_merge *merge)
{
	const struct cs_etm_sideband *sideband = &merge->shared->sideband;
	const struct auxtrace_heap_item *first = merge->heap.heap_array;
	int index = first->queue_nr;
	const struct cs_etm_stream *stream = &merge->streams[index];
	u64 behind;

	if (!merge->knows_oldest) {
		const struct auxtrace_heap_item *oldest = merge__find_oldest(merge);

		merge->oldest = merge__origin(merge, oldest)->sequence;
		merge->knows_oldest = merge__origin(merge, oldest)->time;
	}

	if (cs_etm_sideband__next(sideband) && sideband->sequence <= merge->oldest)
		return merge__release(merge);
	if (merge__origin(merge, first)->sequence <= merge->oldest ||
	    (!stream->piece.undated && stream->passed <= merge->oldest))
		return merge__run_stream(merge, UINT64_MAX);

	/* Its time is unknown, or the other's is damaged. Only the records can tell. */
	behind = merge__find_oldest(merge)->ordinal + 1;
	if (!behind)
		return merge__run_stream(merge, UINT64_MAX);
	auxtrace_heap__pop(&merge->heap);
	return auxtrace_heap__add(&merge->heap, index, behind);
}

/* Do the next thing, if it is before @horizon. Returns 1, 0 if there is none, or an error. */
static int merge__step(struct cs_etm_merge *merge, u64 horizon)
{
	const struct cs_etm_held *held = cs_etm_sideband__next(&merge->shared->sideband);
	const struct cs_etm_stream *stream;
	u64 limit = held ? min(horizon, held__limit(held)) : horizon;

	if (!merge->heap.heap_cnt)
		return held && held->time <= horizon ? merge__release(merge) ?: 1 : 0;

	if (!merge->shared->clock.in_step)
		return merge__step_by_records(merge) ?: 1;

	stream = &merge->streams[merge->heap.heap_array[0].queue_nr];
	if (held && (!held->time || held__limit(held) < stream->time))
		return held->time <= horizon ? merge__release(merge) ?: 1 : 0;
	return stream->time <= horizon ? merge__run_stream(merge, limit) ?: 1 : 0;
}

/* Others have fragments only if those were queued before the timestamps proved to be zero. */
static struct cs_etm_port *merge__busy_port(const struct cs_etm_merge *merge)
{
	struct cs_etm_port *port = merge->port;

	for (int i = 0; merge->demux.nr_fragments > merge->port->fragments.nr; i++) {
		port = merge->demux.ports[i];
		if (port && port != merge->port && port->fragments.nr)
			break;
	}
	return port;
}

/*
 * Without timestamps, fragments are decoded one at a time as they come. Unless
 * @pressed, the sideband does not pass a record that waits for its window.
 */
static int merge__step_timeless(struct cs_etm_merge *merge, bool pressed)
{
	const struct cs_etm_origin *waiting;
	int ret;

	if (!merge->heap.heap_cnt) {
		if (merge->demux.nr_fragments)
			return merge__pull(merge, merge__busy_port(merge)) ?: 1;
		ret = merge__take_fragment(merge, 0);
		if (ret)
			return ret;

		waiting = cs_etm_joiner__waiting(merge->joiner);
		if (waiting && !pressed && merge->shared->sideband.sequence > waiting->sequence)
			return 0;
	}
	return merge__step(merge, UINT64_MAX);
}

static int merge__force(struct cs_etm_merge *merge)
{
	return merge->shared->clock.ordered ? merge__step(merge, UINT64_MAX) :
					      merge__step_timeless(merge, /*pressed=*/true);
}

/* Decode ahead of time, or give up on a record, for as long as too much is waiting. */
static int merge__relieve(struct cs_etm_merge *merge)
{
	u64 nr_units = merge->demux.topology->nr_units;
	u64 max_held = MAX_HELD + nr_units * MAX_HELD_PER_UNIT;
	u64 max_copied = MAX_COPIED + nr_units * MAX_COPIED_PER_UNIT;
	int ret = 1;

	while (ret > 0 && !session_done()) {
		u64 records = cs_etm_fifo__bytes(&merge->joiner->records);
		u64 held = cs_etm_sideband__bytes(&merge->shared->sideband) + records +
			   merge->demux.nr_fragments * sizeof(struct cs_etm_fragment);

		if (records > max_held / 2 &&
		    (merge->shared->clock.ordered || !merge->demux.nr_fragments))
			ret = min(merge__take_fragment(merge, CS_ETM_JOIN_NO_WINDOW), 0) ?: 1;
		else if (held > max_held || records > max_held / 2 ||
			 (merge->store->copied > max_copied && merge->demux.nr_fragments))
			ret = merge__force(merge);
		else
			break;
	}
	return min(ret, 0);
}

int cs_etm_merge__advance(struct cs_etm_merge *merge, bool new_trace)
{
	struct cs_etm_shared *shared = merge->shared;
	int ret = new_trace ? merge__take_fragments(merge) : 0;

	if (ret)
		return ret;

	if (!shared->clock.ordered) {
		do {
			ret = merge__step_timeless(merge, /*pressed=*/false);
		} while (ret > 0 && !session_done());
	} else if (new_trace && merge->streaming && shared->clock.in_step &&
		   !cs_etm_joiner__waiting(merge->joiner)) {
		u64 horizon = cs_etm_horizon__time(&merge->horizon, shared->sideband.latest);

		do {
			ret = merge__step(merge, horizon);
		} while (ret > 0 && !session_done());
	}
	return ret < 0 ? ret : merge__relieve(merge);
}

int cs_etm_merge__finish(struct cs_etm_merge *merge, bool complete)
{
	const struct cs_etm_demux *demux = &merge->demux;
	struct ui_progress progress;
	u64 shown;
	int ret;

	merge->ended = CS_ETM_JOIN_NO_WINDOW | (complete ? CS_ETM_JOIN_NO_RECORDS : 0);
	ret = merge__take_fragments(merge);
	if (ret)
		return ret;

	shown = demux->bytes_read;
	ui_progress__init_size(&progress, demux->bytes_queued - shown + 1,
			       "Decoding CoreSight trace...");
	do {
		ret = merge__force(merge);
		if (shown != demux->bytes_read && progress.curr < progress.total)
			ui_progress__update(&progress, demux->bytes_read - shown);
		shown = demux->bytes_read;
	} while (ret > 0 && !session_done());
	ui_progress__finish();
	return min(ret, 0);
}

static int merge__add_stacks(struct cs_etm_merge *merge, struct perf_sample *sample)
{
	struct cs_etm_shared *shared = merge->shared;
	const struct cs_etm_task *task = !shared->clock.in_step ? NULL :
		cs_etm_tasks__find(&shared->tasks, sample->tid, sample->cpu);
	struct cs_etm_stream *stream = task && task->unit >= 0 ? &merge->streams[task->unit] : NULL;
	int err = stream ? cs_etm_stream__catch_up(stream, sample->time) : 0;
	bool in_kernel = stream && stream->sampler.task == task && stream->flow.place.el;

	cs_etm_sampler__add_stacks(stream ? &stream->sampler : NULL, &shared->synth, task,
				   in_kernel, sample);
	return err;
}

static bool event__schedules(const union perf_event *event)
{
	u32 type = event->header.type;

	if (type == PERF_RECORD_SWITCH || type == PERF_RECORD_SWITCH_CPU_WIDE)
		return !(event->header.misc & PERF_RECORD_MISC_SWITCH_OUT);
	return type == PERF_RECORD_ITRACE_START || type == PERF_RECORD_AUX_OUTPUT_HW_ID;
}

/* A thread that has run where its trace is not decoded may come back in other calls. */
static void merge__check_seen(struct cs_etm_merge *merge, int index, const union perf_event *event,
			      const struct perf_sample *sample)
{
	struct cs_etm_shared *shared = merge->shared;
	struct cs_etm_task *task = cs_etm_tasks__find(&shared->tasks, sample->tid, sample->cpu);

	if (!task)
		return;

	if (event__schedules(event))
		task->awaited = index;
	else if (merge->demux.outlets[index].unwanted ||
		 (task->awaited == index && shared->clock.in_step &&
		  cs_etm_stream__is_blind(&merge->streams[index])))
		cs_etm_task__drop_stack(task, sample->cpu);
}

int cs_etm_merge__released(struct cs_etm_merge *merge, const union perf_event *event,
			   struct perf_sample *sample)
{
	struct cs_etm_shared *shared = merge->shared;
	const struct cs_etm_unit *unit = cs_etm_topology__unit(shared->topology,
							       cs_etm_topology__cpu(sample->cpu));

	cs_etm_log__event(shared->log, event, shared->clock.now);
	if (unit)
		cs_etm_stream__observe(&merge->streams[unit->index], event, sample->tid);
	if (unit && shared->synth.callstacks)
		merge__check_seen(merge, unit->index, event, sample);

	if (event->header.type == PERF_RECORD_SAMPLE && cs_etm_options__add_stacks(shared->opts))
		return merge__add_stacks(merge, sample);
	return 0;
}
