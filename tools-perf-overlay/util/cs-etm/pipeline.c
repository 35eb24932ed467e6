// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <inttypes.h>

#include "decode/block-cache.h"
#include "options.h"
#include "pipeline.h"
#include "util/data.h"
#include "util/debug.h"
#include "util/evlist.h"
#include "util/evsel.h"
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

static void pipeline__set_clock(struct cs_etm_pipeline *pipeline, const struct cs_etm_input *input)
{
	struct cs_etm_clock *clock = &pipeline->shared.clock;

	cs_etm_clock__init(clock, &input->metadata, &input->session->time_conv,
			   (struct cs_etm_clock_options){
				.timeless = pipeline->opts.timeless_decoding,
				.trusted = pipeline->opts.use_timestamp,
				.timed_sideband = session__has_timed_sideband(input->session),
			   });
	if (clock->ordered && !clock->synced && !dump_trace)
		pr_warning("CS ETM: the timestamps are not known to be in the kernel's time, so samples take the time of the next AUX record. If they are, add 'T' to --itrace.\n");
}

int cs_etm_pipeline__init(struct cs_etm_pipeline *pipeline, struct cs_etm_input *input)
{
	struct cs_etm_shared *shared = &pipeline->shared;
	struct itrace_synth_opts *opts = &pipeline->opts;
	struct perf_session *session = input->session;
	struct evsel *traced = perf_session__find_first_evtype(session, input->metadata.pmu_type);
	int err;

	cs_etm_options__init(opts, session->itrace_synth_opts);
	pipeline__set_clock(pipeline, input);
	cs_etm_options__restrict(opts, &input->metadata, &shared->clock);

	/* The kernel goes on running a thread after its EXIT record. */
	symbol_conf.keep_exited_threads = true;

	shared->opts = opts;
	shared->topology = &input->topology;
	cs_etm_sideband__init(&shared->sideband, session);
	err = cs_etm_options__backend(&shared->backend) ?: cs_etm_log__open(&shared->log, opts);
	if (err)
		return err;

	shared->losses =
		(struct cs_etm_losses){ .session = session, .opts = opts, .log = shared->log };
	shared->blocks = cs_etm_block_cache__new();
	if (!shared->blocks)
		return -ENOMEM;

	return cs_etm_joiner__init(&pipeline->joiner, &input->topology, input->metadata.snapshot,
				   input->narrow) ?:
	       cs_etm_tasks__init(&shared->tasks, &session->machines) ?:
	       cs_etm_images__init(&shared->images) ?:
	       cs_etm_synth__init(&shared->synth, session, opts, &shared->clock, traced) ?:
	       cs_etm_merge__init(&pipeline->merge, shared, &input->topology, &pipeline->joiner,
				  &input->store, perf_data__is_pipe(session->data));
}

void cs_etm_pipeline__exit(struct cs_etm_pipeline *pipeline)
{
	struct cs_etm_shared *shared = &pipeline->shared;

	cs_etm_merge__exit(&pipeline->merge);
	cs_etm_synth__exit(&shared->synth);
	cs_etm_images__exit(&shared->images);
	cs_etm_tasks__exit(&shared->tasks);
	cs_etm_joiner__exit(&pipeline->joiner);
	if (shared->blocks)
		cs_etm_block_cache__delete(shared->blocks);
	cs_etm_log__close(shared->log);
	cs_etm_sideband__exit(&shared->sideband);
}

static int pipeline__advance(struct cs_etm_pipeline *pipeline, bool new_trace)
{
	int err = cs_etm_merge__advance(&pipeline->merge, new_trace);

	pipeline->stopped |= !!err;
	return err;
}

int cs_etm_pipeline__add_event(struct cs_etm_pipeline *pipeline, union perf_event *event,
			       const struct cs_etm_origin *origin,
			       const struct cs_etm_record *record)
{
	struct cs_etm_sideband *sideband = &pipeline->shared.sideband;
	struct cs_etm_merge *merge = &pipeline->merge;
	int err = 0;

	if (record) {
		struct cs_etm_record placed = *record;

		placed.origin.sequence = sideband->sequence + sideband->events.nr;
		err = cs_etm_joiner__add_record(&pipeline->joiner, &placed);
		if (merge->streaming)
			cs_etm_horizon__record(&merge->horizon, record);
	} else if (event->header.type == PERF_RECORD_ITRACE_START) {
		cs_etm_horizon__start(&merge->horizon, origin->cpu, origin->time);
	}
	return err ?: cs_etm_sideband__hold(sideband, event, origin->time) ?:
	       pipeline__advance(pipeline, record);
}

int cs_etm_pipeline__add_window(struct cs_etm_pipeline *pipeline, struct perf_cpu cpu, pid_t tid,
				u64 offset, struct cs_etm_blob *blob)
{
	pipeline->bytes += blob->size;
	return cs_etm_joiner__add_window(&pipeline->joiner, cpu, tid, offset, blob) ?:
	       pipeline__advance(pipeline, /*new_trace=*/true);
}

static const char *pipeline__why_empty(const struct cs_etm_pipeline *pipeline)
{
	const struct itrace_synth_opts *opts = &pipeline->opts;
	const struct cs_etm_shared *shared = &pipeline->shared;
	const u64 *losses = shared->losses.counts;
	u64 insns = 0;

	for (int i = 0; i < shared->topology->nr_units; i++)
		insns += pipeline->merge.streams[i].sampler.insns;

	if (!pipeline->bytes)
		return pipeline->joiner.snapshot ?
		       "no snapshot was taken: send SIGUSR2 to perf record, or use -Se" :
		       "the recording holds no trace";
	if (shared->synth.nr_samples)
		return "--itrace=s skips them all";
	if (insns && opts->instructions)
		return "the trace is shorter than the period: try --itrace=i100i";
	if (insns)
		return "the trace has no events of the kinds that --itrace asks for";
	if (losses[CS_ETM_LOSS_NO_CODE])
		return "none of the traced code could be read";
	if (losses[CS_ETM_LOSS_NO_SOURCE])
		return "no HW_ID record or metadata gives the trace IDs that are in the trace";
	if (losses[CS_ETM_LOSS_BAD_PACKET])
		return "the trace is damaged, or is not of this code";
	if (opts->cpu_bitmap || opts->range_num)
		return "there is no trace for the --cpu or --time that was given";
	return "no instruction follows a sync point: check the buffer size and the filters";
}

int cs_etm_pipeline__finish(struct cs_etm_pipeline *pipeline)
{
	const struct cs_etm_synth *synth = &pipeline->shared.synth;
	const struct itrace_synth_opts *opts = &pipeline->opts;
	int err = cs_etm_merge__finish(&pipeline->merge, /*complete=*/true);
	bool wanted = false;

	pipeline->stopped = true;
	if (err || session_done())
		return err;

	for (int kind = 0; kind < CS_ETM_NR_SYNTH_KINDS; kind++)
		wanted |= cs_etm_synth__wants(synth, kind);

	cs_etm_losses__summarize(&pipeline->shared.losses);
	if (wanted && synth->nr_samples <= opts->initial_skip)
		ui__warning("CS ETM: no samples: %s\n", pipeline__why_empty(pipeline));
	if (!wanted && !opts->errors && !opts->log && !cs_etm_options__add_stacks(opts))
		ui__warning("CS ETM: no samples: --itrace names no kind: add 'i' or 'b'\n");
	return 0;
}

void cs_etm_pipeline__salvage(struct cs_etm_pipeline *pipeline)
{
	if (!pipeline->stopped && !cs_etm_merge__finish(&pipeline->merge, /*complete=*/false))
		cs_etm_losses__summarize(&pipeline->shared.losses);
	pipeline->stopped = true;
}
