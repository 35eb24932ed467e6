// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <linux/bitops.h>
#include <linux/zalloc.h>
#include <stdlib.h>

#include "options.h"
#include "perf.h"
#include "pipeline.h"
#include "target/moved-text.h"
#include "util/data.h"
#include "util/debug.h"
#include "util/evlist.h"
#include "util/evsel.h"
#include "util/sample.h"
#include "util/session.h"
#include "util/symbol_conf.h"
#include "util/tool.h"

static bool session__has_timed_sideband(struct perf_session *session)
{
	struct evsel *evsel;

	evlist__for_each_entry(session->evlist, evsel) {
		const struct perf_event_attr *attr = &evsel->core.attr;

		/* Timestamps convert only to perf's own clock. */
		if (attr->use_clockid)
			return false;
		if (attr->sample_id_all && attr->sample_type & PERF_SAMPLE_TIME)
			continue;
		if (attr->mmap || attr->mmap2 || attr->comm ||
		    evlist__nr_entries(session->evlist) == 1)
			return false;
	}
	return session->tool->ordered_events;
}

static void pipeline__set_clock(struct cs_etm_pipeline *pipeline, const struct cs_etm_input *input,
				const struct evsel *traced)
{
	struct cs_etm_clock *clock = &pipeline->shared.clock;

	cs_etm_clock__init(clock, &input->metadata, &input->session->time_conv,
			   (struct cs_etm_clock_options){
				.timeless = pipeline->opts.timeless_decoding,
				.trusted = pipeline->opts.use_timestamp,
				.timed_sideband = session__has_timed_sideband(input->session),
				.host_kernel = traced && !traced->core.attr.exclude_kernel,
			   });
	if (clock->mode == CS_ETM_CLOCK_FOREIGN && !dump_trace)
		pr_warning("CS ETM: the timestamps are not known to be in the kernel's time, so samples take the time of the next AUX record. If they are, add 'T' to --itrace.\n");
}

static int pipeline__release(struct cs_etm_merge *merge)
{
	struct cs_etm_pipeline *pipeline = container_of(merge, struct cs_etm_pipeline, merge);
	struct cs_etm_shared *shared = &pipeline->shared;
	const union perf_event *event = shared->sideband.next;
	int err;

	err = cs_etm_sampling__before(&pipeline->sampling, event, shared->sideband.next_time) ?:
	      cs_etm_counting__before(&pipeline->counting, event, shared->sideband.next_time);
	if (err)
		return err;

	shared->clock.now = shared->sideband.next_time;
	err = cs_etm_sideband__deliver(&shared->sideband);
	cs_etm_history__deliver(&shared->history, event);
	return err ?: cs_etm_tasks__delivered(&shared->tasks, event) ?:
	       cs_etm_sampling__delivered(&pipeline->sampling, event) ?:
	       cs_etm_sideband__pop(&shared->sideband);
}

/* perf record does not ask for the CPU in its tracking event, but opens that once on each. */
static struct perf_cpu pipeline__record_cpu(const struct cs_etm_pipeline *pipeline,
					    struct perf_cpu cpu, u64 id)
{
	const struct perf_sample_id *sid;

	if (cpu.cpu >= 0)
		return cpu;

	/* With no ID index, the CPU and the thread are both left as zero. */
	sid = evlist__id2sid(pipeline->shared.sideband.session->evlist, id);
	return sid && sid->tid ? sid->cpu : cpu;
}

int cs_etm_pipeline__released(struct cs_etm_pipeline *pipeline, const union perf_event *event,
			      struct perf_sample *sample)
{
	struct cs_etm_shared *shared = &pipeline->shared;
	struct perf_cpu cpu = pipeline__record_cpu(pipeline, cs_etm_topology__cpu(sample->cpu),
						   sample->id);
	const struct cs_etm_unit *unit = cs_etm_topology__unit(shared->topology, cpu);

	cs_etm_log__event(shared->log, event, shared->clock.now);
	return cs_etm_unseen__observe(&pipeline->unseen, event, sample, cpu) ?:
	       cs_etm_judge__observe(&pipeline->judge, event, sample, unit) ?:
	       cs_etm_sampling__observe(&pipeline->sampling, event, sample, unit,
					cs_etm_event__starts_thread(event));
}

static int pipeline__run(struct cs_etm_pipeline *pipeline, u64 horizon)
{
	int err = pipeline->started ? 0 : cs_etm_sampling__start(&pipeline->sampling);

	if (!err && !pipeline->started)
		err = cs_etm_counting__start(&pipeline->counting, &pipeline->sampling);
	pipeline->started = true;
	return err ?: cs_etm_merge__run(&pipeline->merge, horizon, pipeline->intake.ended);
}

/* Do what the input so far allows. With @new_trace, an AUX record or a buffer has been added. */
static int pipeline__advance(struct cs_etm_pipeline *pipeline, bool new_trace)
{
	const struct cs_etm_shared *shared = &pipeline->shared;
	struct cs_etm_intake *intake = &pipeline->intake;
	int err = new_trace ? cs_etm_intake__collect(intake) : 0;

	if (err || !shared->clock.settled || intake->ended)
		return err;
	if (shared->clock.mode == CS_ETM_CLOCK_NONE)
		return pipeline__run(pipeline, UINT64_MAX);

	/* The earliest trace of a file may be at its very end, so that is read first. */
	if (!new_trace || !pipeline->is_pipe || cs_etm_joiner__waiting(&intake->joiner) ||
	    intake->suspends.pending.last)
		return 0;
	return pipeline__run(pipeline, cs_etm_horizon__time(&pipeline->horizon,
							    shared->sideband.latest));
}

/* The races in shared sinks and the schedules both go by the CPU that wrote each record. */
static int pipeline__watch_cpus(struct cs_etm_pipeline *pipeline,
				const struct cs_etm_arrival *arrival)
{
	const struct cs_etm_sideband *sideband = &pipeline->shared.sideband;
	struct cs_etm_stream *streams = pipeline->merge.supply.streams;
	struct cs_etm_origin origin = arrival->origin;
	const struct cs_etm_unit *unit;
	struct evsel *evsel = NULL;
	int err = 0;

	if (arrival->event->header.type == PERF_RECORD_SAMPLE)
		evsel = evlist__id2evsel(sideband->session->evlist, arrival->id);
	origin.cpu = pipeline__record_cpu(pipeline, origin.cpu, arrival->id);
	origin.sequence = sideband->nr_added;

	unit = cs_etm_topology__unit(pipeline->shared.topology, origin.cpu);
	if (unit && !pipeline->intake.demux.outlets[unit->index].unwanted)
		err = cs_etm_schedule__add(&streams[unit->index].planner.schedule, arrival->event,
					   origin.tid, pipeline->vetter.latest, origin.sequence);
	return err ?: cs_etm_races__observe(&pipeline->intake.races, arrival->event,
					    evsel ? &evsel->core.attr : NULL, &origin,
					    arrival->pid);
}

static int pipeline__accept(struct cs_etm_vetter *vetter, const struct cs_etm_arrival *arrival)
{
	struct cs_etm_pipeline *pipeline = container_of(vetter, struct cs_etm_pipeline, vetter);
	struct cs_etm_shared *shared = &pipeline->shared;
	const struct cs_etm_origin *origin = &arrival->origin;
	union perf_event *event = arrival->event, *restored = NULL;
	u32 type = event->header.type;
	int err = pipeline__watch_cpus(pipeline, arrival);

	if (!err && type == PERF_RECORD_AUX) {
		struct cs_etm_record record = cs_etm_record__from(&event->aux, *origin);

		record.origin.sequence = shared->sideband.nr_added;
		err = cs_etm_joiner__add_record(&pipeline->intake.joiner, &record);
		if (pipeline->is_pipe)
			cs_etm_horizon__record(&pipeline->horizon, &record);
	} else if (type == PERF_RECORD_ITRACE_START) {
		cs_etm_horizon__start(&pipeline->horizon, origin->cpu, origin->time);
	}

	/* The records that perf makes up have no true thread, but these are always the kernel's. */
	if (!err && (type == PERF_RECORD_AUX || type == PERF_RECORD_SWITCH ||
		     type == PERF_RECORD_SWITCH_CPU_WIDE))
		err = cs_etm_history__add_thread(&shared->history, arrival->pid, origin->tid);

	err = err ?: cs_etm_moved_text__restore(&shared->images, event, origin->time, &restored);
	err = err ?: cs_etm_history__add(&shared->history, restored ?: event, vetter->latest) ?:
	      cs_etm_sideband__hold(&shared->sideband, restored ?: event, vetter->latest);
	free(restored);
	return err ?: pipeline__advance(pipeline, type == PERF_RECORD_AUX);
}

int cs_etm_pipeline__add_event(struct cs_etm_pipeline *pipeline,
			       const struct cs_etm_arrival *arrival)
{
	int err = cs_etm_vetter__add(&pipeline->vetter, arrival);

	pipeline->stopped |= !!err;
	return err;
}

int cs_etm_pipeline__add_buffer(struct cs_etm_pipeline *pipeline, struct perf_cpu cpu, pid_t tid,
				u64 offset, struct cs_etm_bytes bytes)
{
	int err = cs_etm_joiner__add_buffer(&pipeline->intake.joiner, cpu, tid, offset, bytes) ?:
		  cs_etm_unseen__add_buffer(&pipeline->unseen, offset + bytes.size) ?:
		  pipeline__advance(pipeline, /*new_trace=*/true);

	pipeline->merge.supply.bytes += bytes.size;
	pipeline->stopped |= !!err;
	return err;
}

/* Unless the input is @complete, trace that has no AUX record is left: it may lack its maps too. */
static int pipeline__drain(struct cs_etm_pipeline *pipeline, bool complete)
{
	struct cs_etm_intake *intake = &pipeline->intake;
	int err = cs_etm_vetter__finish(&pipeline->vetter);
	const struct cs_etm_unit *unplaced;

	pipeline->stopped = true;
	intake->cut = pipeline->shared.sideband.session->data->cut;
	intake->ended = CS_ETM_JOIN_NO_BUFFER | (complete ? CS_ETM_JOIN_NO_RECORDS : 0);
	err = err ?: cs_etm_intake__collect(intake) ?: pipeline__run(pipeline, UINT64_MAX);
	err = err ?: cs_etm_counting__finish(&pipeline->counting, pipeline->merge.supply.bytes);
	cs_etm_judge__finish(&pipeline->judge);
	/* perf would call these collisions, but the summary says what they are. */
	evlist__stats(pipeline->shared.sideband.session->evlist)->total_aux_collision = 0;
	unplaced = intake->demux.topology->unplaced;
	if (!err && !session_done())
		cs_etm_losses__summarize(&pipeline->shared.losses,
					 unplaced ? unplaced->config->cpu : -1);
	if (!err && pipeline->shared.losses.counts[CS_ETM_LOSS_NO_SOURCE])
		cs_etm_topology__warn_of_ids(intake->demux.topology);
	return err;
}

int cs_etm_pipeline__finish(struct cs_etm_pipeline *pipeline)
{
	int err = pipeline__drain(pipeline, /*complete=*/true);
	const char *no_trace = NULL;

	if (!pipeline->merge.supply.bytes)
		no_trace = pipeline->intake.joiner.snapshot ?
			   "no snapshot was taken: send SIGUSR2 to perf record, or use -Se" :
			   "the recording holds no trace";
	if (!err && !session_done())
		err = cs_etm_sampling__explain(&pipeline->sampling, no_trace);
	return err;
}

void cs_etm_pipeline__salvage(struct cs_etm_pipeline *pipeline)
{
	if (!pipeline->stopped && !pipeline->intake.demux.spill->error)
		pipeline__drain(pipeline, /*complete=*/false);
}

static void pipeline__init_races(struct cs_etm_pipeline *pipeline, const struct evsel *traced)
{
	struct cs_etm_races *races = &pipeline->intake.races;

	races->starts_paused = traced && traced->core.attr.aux_start_paused;
	races->sparse = races->starts_paused ||
			pipeline->sampling.stacks.duty == CS_ETM_DUTY_STROBED;

	/* Only the command line tells of an address filter. */
	races->sparse |= cs_etm_session__recorded_with(pipeline->shared.sideband.session,
						       "--filter");
}

static void pipeline__init_streams(struct cs_etm_pipeline *pipeline, struct cs_etm_spill *spill)
{
	const struct cs_etm_topology *topology = pipeline->shared.topology;
	const unsigned long *cpus = pipeline->opts.cpu_bitmap;

	for (int i = 0; i < topology->nr_units; i++) {
		struct cs_etm_outlet *outlet = &pipeline->intake.demux.outlets[i];
		struct cs_etm_stream *stream = &pipeline->merge.supply.streams[i];
		const struct cs_etm_unit *unit = &topology->units[i];
		int cpu = unit->config->cpu;

		cs_etm_stream__init(stream, &pipeline->shared, unit,
				    &pipeline->sampling.flows[i].consumer);
		cs_etm_planner__init(&stream->planner, &pipeline->shared, unit, &outlet->feed,
				     spill);
		outlet->unwanted = cpus && (cpu >= MAX_NR_CPUS || !test_bit(cpu, cpus));
	}
}

int cs_etm_pipeline__init(struct cs_etm_pipeline *pipeline, struct cs_etm_input *input)
{
	struct cs_etm_supply *supply = &pipeline->merge.supply;
	struct cs_etm_shared *shared = &pipeline->shared;
	struct itrace_synth_opts *opts = &pipeline->opts;
	struct perf_session *session = input->session;
	struct evsel *traced = perf_session__find_first_evtype(session, input->metadata.pmu_type);
	int nr_threads, err;
	bool chosen;

	cs_etm_options__init(opts, session->itrace_synth_opts);
	pipeline__set_clock(pipeline, input, traced);
	cs_etm_options__restrict(opts, &input->metadata, &shared->clock);

	/* The kernel goes on running a thread after its EXIT record. */
	symbol_conf.keep_exited_threads = true;

	pipeline->is_pipe = perf_data__is_pipe(session->data);
	cs_etm_vetter__init(&pipeline->vetter, pipeline__accept);
	shared->opts = opts;
	shared->topology = &input->topology;
	err = cs_etm_options__backend(&shared->backend) ?:
	      cs_etm_options__threads(opts, &nr_threads, &chosen) ?:
	      cs_etm_options__segment_size(&shared->segment_size) ?:
	      cs_etm_log__open(&shared->log, opts);
	if (err)
		return err;

	shared->losses = (struct cs_etm_losses){
		.session = session, .opts = opts, .clock = &shared->clock, .log = shared->log,
	};
	pipeline->merge.shared = shared;
	pipeline->merge.release = pipeline__release;
	supply->shared = shared;
	supply->intake = &pipeline->intake;
	cs_etm_fifo__init(&supply->order, sizeof(int));
	supply->streams = calloc(input->topology.nr_units, sizeof(*supply->streams));
	supply->pool = cs_etm_pool__new(shared, nr_threads, chosen);
	if (!supply->streams || !supply->pool)
		return -ENOMEM;

	err = cs_etm_sideband__init(&shared->sideband, session, &input->spill) ?:
	      cs_etm_history__init(&shared->history) ?:
	      cs_etm_tasks__init(&shared->tasks, &session->machines, &shared->history) ?:
	      cs_etm_images__init(&shared->images, &session->machines, &shared->history) ?:
	      cs_etm_horizon__init(&pipeline->horizon, &input->topology) ?:
	      cs_etm_unseen__init(&pipeline->unseen, &input->topology, &shared->tasks,
				  session->evlist, input->metadata.snapshot) ?:
	      cs_etm_intake__init(&pipeline->intake, &input->topology, &input->spill,
				  &shared->clock, input->metadata.snapshot, input->narrow) ?:
	      cs_etm_sampling__init(&pipeline->sampling, shared, supply, traced) ?:
	      cs_etm_judge__init(&pipeline->judge, &pipeline->sampling, &pipeline->unseen, traced);
	if (err)
		return err;

	pipeline->horizon.pauses = pipeline->sampling.stacks.duty == CS_ETM_DUTY_PAUSED;
	pipeline__init_races(pipeline, traced);
	pipeline__init_streams(pipeline, &input->spill);
	return 0;
}

void cs_etm_pipeline__exit(struct cs_etm_pipeline *pipeline)
{
	struct cs_etm_shared *shared = &pipeline->shared;

	cs_etm_supply__exit(&pipeline->merge.supply);
	cs_etm_judge__exit(&pipeline->judge);
	cs_etm_counting__exit(&pipeline->counting);
	cs_etm_sampling__exit(&pipeline->sampling);
	cs_etm_intake__exit(&pipeline->intake);
	cs_etm_horizon__exit(&pipeline->horizon);
	cs_etm_unseen__exit(&pipeline->unseen);
	cs_etm_images__exit(&shared->images);
	cs_etm_tasks__exit(&shared->tasks);
	cs_etm_history__exit(&shared->history);
	cs_etm_sideband__exit(&shared->sideband);
	cs_etm_log__close(shared->log);
	cs_etm_vetter__exit(&pipeline->vetter);
	cs_etm_clock__exit(&shared->clock);
}
