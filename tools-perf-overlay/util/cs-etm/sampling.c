// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <linux/zalloc.h>
#include <stdlib.h>

#include "options.h"
#include "sampling.h"
#include "util/branch.h"
#include "util/debug.h"
#include "util/evlist.h"
#include "util/evsel.h"
#include "util/profile/profile.h"
#include "util/sample.h"
#include "util/session.h"
#include "util/time-utils.h"

/* The kernel takes many branches between another event and the writing of its sample. */
#define LATE_BRANCHES	1024

static enum cs_etm_duty session__duty(struct perf_session *session, const struct evsel *traced)
{
	struct evsel *evsel;

	/* The upper half of config2 names a configuration, such as the strobe for AutoFDO. */
	if (traced && traced->core.attr.config2 >> 32)
		return CS_ETM_DUTY_STROBED;

	evlist__for_each_entry(session->evlist, evsel) {
		if (evsel->core.attr.aux_pause || evsel->core.attr.aux_start_paused)
			return CS_ETM_DUTY_PAUSED;
	}
	return CS_ETM_DUTY_FULL;
}

int cs_etm_sampling__init(struct cs_etm_sampling *sampling, struct cs_etm_shared *shared,
			  const struct cs_etm_supply *supply, struct evsel *traced)
{
	struct perf_session *session = shared->sideband.session;
	const struct itrace_synth_opts *opts = shared->opts;
	u32 branches = opts->last_branch ? opts->last_branch_sz : 0;

	if (opts->add_last_branch)
		branches = opts->last_branch_sz + LATE_BRANCHES;

	if (opts->profile)
		opts->profile->accepted = true;

	sampling->shared = shared;
	sampling->supply = supply;
	sampling->flows = calloc(shared->topology->nr_units, sizeof(*sampling->flows));
	if (!sampling->flows)
		return -ENOMEM;

	return cs_etm_stacks__init(&sampling->stacks,
				   opts->thread_stack || opts->callchain || opts->add_callchain,
				   branches, session__duty(session, traced),
				   &shared->topology->per_thread) ?:
	       cs_etm_synth__init(&sampling->synth, session, opts, &shared->clock, traced);
}

static enum cs_etm_digest_kind sampling__digest(const struct cs_etm_sampling *sampling)
{
	const struct cs_etm_synth *synth = &sampling->synth;
	const struct itrace_synth_opts *opts = synth->opts;

	if (!sampling->stacks.functions)
		return CS_ETM_DIGEST_NONE;
	if (!cs_etm_synth__wants(synth, CS_ETM_SYNTH_BRANCHES))
		return CS_ETM_DIGEST_CHAINS;

	/* Any other sample could fall within a digest, and so could a step of a foreign clock. */
	if (!synth->direct || opts->instructions || opts->cycles || opts->last_branch ||
	    cs_etm_options__add_stacks(opts) || synth->clock->mode == CS_ETM_CLOCK_FOREIGN)
		return CS_ETM_DIGEST_NONE;
	if (opts->branch_sink->takes_totals)
		return CS_ETM_DIGEST_TOTALS;
	return synth->steps ? CS_ETM_DIGEST_CHAINS : CS_ETM_DIGEST_NONE;
}

/*
 * Only a unit that is always on, and is in order with the records, is sure to have missed
 * nothing.
 */
static bool sampling__can_hide_exceptions(const struct cs_etm_sampling *sampling)
{
	const struct cs_etm_synth *synth = &sampling->synth;
	const struct itrace_synth_opts *opts = synth->opts;

	return sampling->shared->digest && !synth->steps && sampling->stacks.timed &&
	       sampling->stacks.duty == CS_ETM_DUTY_FULL && !synth->period_time && !opts->cycles &&
	       !opts->last_branch && !opts->log && !cs_etm_options__add_stacks(opts) &&
	       !cs_etm_synth__wants(synth, CS_ETM_SYNTH_EXCEPTIONS);
}

int cs_etm_sampling__start(struct cs_etm_sampling *sampling)
{
	struct cs_etm_shared *shared = sampling->shared;
	int err = 0;

	cs_etm_synth__set_period(&sampling->synth);
	shared->digest = sampling__digest(sampling);
	sampling->stacks.timed = shared->clock.mode == CS_ETM_CLOCK_SIDEBAND;
	shared->hides_exceptions = sampling__can_hide_exceptions(sampling);
	if (cs_etm_options__add_stacks(shared->opts) && shared->clock.mode == CS_ETM_CLOCK_NONE)
		pr_warning("CS ETM: --itrace=L and G need timestamps, so their stacks will be empty\n");

	for (int i = 0; !err && i < shared->topology->nr_units; i++)
		err = cs_etm_flow__init(&sampling->flows[i], &sampling->synth, &sampling->stacks,
					&sampling->supply->streams[i].memory,
					&shared->topology->per_thread);
	return err;
}

void cs_etm_sampling__exit(struct cs_etm_sampling *sampling)
{
	for (int i = 0; sampling->flows && i < sampling->shared->topology->nr_units; i++)
		cs_etm_flow__exit(&sampling->flows[i]);
	zfree(&sampling->flows);
	cs_etm_synth__exit(&sampling->synth);
	cs_etm_stacks__exit(&sampling->stacks);
}

int cs_etm_sampling__catch_up(const struct cs_etm_sampling *sampling, u64 time)
{
	int err = 0;

	if (!time || sampling->shared->clock.mode != CS_ETM_CLOCK_SIDEBAND)
		return 0;
	for (int i = 0; !err && i < sampling->shared->topology->nr_units; i++)
		err = cs_etm_stream__catch_up(&sampling->supply->streams[i], time - 1);
	return err;
}

int cs_etm_sampling__before(const struct cs_etm_sampling *sampling, const union perf_event *event,
			    u64 time)
{
	u32 type = event->header.type;

	/* These are the common records, and they change no thread or map. */
	if (!sampling->synth.any_order || type == PERF_RECORD_SAMPLE || type == PERF_RECORD_AUX ||
	    type == PERF_RECORD_SWITCH || type == PERF_RECORD_SWITCH_CPU_WIDE)
		return 0;
	return cs_etm_sampling__catch_up(sampling, time);
}

/* Find the task of @tid, with its stacks brought up to now. It is NULL if that cannot be done. */
static int sampling__find_task(struct cs_etm_sampling *sampling, pid_t tid, int cpu,
			       struct cs_etm_task **task)
{
	const struct cs_etm_shared *shared = sampling->shared;
	struct cs_etm_unit_stacks *unit;
	ptrdiff_t index;

	*task = shared->clock.mode < CS_ETM_CLOCK_SIDEBAND ? NULL :
		cs_etm_tasks__find(&shared->tasks, tid, cpu);
	unit = cs_etm_stacks__unit(&sampling->stacks, *task);
	if (!unit)
		return 0;

	index = container_of(unit, struct cs_etm_flow, stacks) - sampling->flows;
	return cs_etm_stream__catch_up(&sampling->supply->streams[index], shared->clock.now);
}

static int sampling__add_stacks(struct cs_etm_sampling *sampling, struct perf_sample *sample)
{
	const struct itrace_synth_opts *opts = sampling->shared->opts;
	struct branch_stack *branches = NULL;
	struct ip_callchain *chain = NULL;
	struct cs_etm_task *task;
	int err = sampling__find_task(sampling, sample->tid, sample->cpu, &task);

	if (opts->add_callchain && !sample->callchain) {
		chain = sampling->synth.callchain;
		sample->callchain = chain;
	}
	if (opts->add_last_branch && !sample->branch_stack) {
		branches = sampling->synth.branch_stack;
		sample->branch_stack = branches;
		sample->no_hw_idx = false;
	}
	cs_etm_stacks__sample(&sampling->stacks, task, sample, chain, opts->callchain_sz + 1,
			      branches, opts->last_branch_sz);
	return err;
}

/* A thread that has run where its trace is not decoded may come back in other calls. */
static int sampling__track(struct cs_etm_sampling *sampling, int index,
			   const struct perf_sample *sample, bool starts_thread)
{
	const struct cs_etm_shared *shared = sampling->shared;
	const struct cs_etm_stream *stream = &sampling->supply->streams[index];
	int cpu = stream->memory.config->cpu;
	struct cs_etm_task *task = cs_etm_tasks__find(&shared->tasks, sample->tid, cpu);
	struct cs_etm_unit_stacks *unit = &sampling->flows[index].stacks;

	if (!task)
		return 0;
	if (starts_thread)
		return cs_etm_unit_stacks__scheduled(unit, task);

	if (sampling->supply->intake->demux.outlets[index].unwanted)
		cs_etm_stacks__gap(&sampling->stacks, task, cpu, CS_ETM_GAP_UNSEEN);
	else if (shared->clock.mode == CS_ETM_CLOCK_SIDEBAND)
		cs_etm_unit_stacks__sighted(unit, task, cpu, cs_etm_stream__is_before_hole(stream));
	return 0;
}

int cs_etm_sampling__observe(struct cs_etm_sampling *sampling, const union perf_event *event,
			     struct perf_sample *sample, const struct cs_etm_unit *unit,
			     bool starts_thread)
{
	bool adds_stacks = cs_etm_options__add_stacks(sampling->shared->opts);
	int err = 0;

	if (unit && (adds_stacks || sampling->stacks.functions))
		err = sampling__track(sampling, unit->index, sample, starts_thread);
	if (!err && adds_stacks && event->header.type == PERF_RECORD_SAMPLE)
		err = sampling__add_stacks(sampling, sample);
	return err;
}

static int sampling__fork(struct cs_etm_sampling *sampling, const struct perf_record_fork *fork)
{
	struct cs_etm_tasks *tasks = &sampling->shared->tasks;
	struct cs_etm_task *parent, *child;
	int err;

	child = fork->tid ? cs_etm_tasks__find(tasks, fork->tid, -1) : NULL;
	if (child)
		cs_etm_stacks__gap(&sampling->stacks, child, -1, CS_ETM_GAP_REPLACED);

	/* A new thread has a stack of its own, but a new process has a copy of its parent's. */
	if (fork->pid != fork->tid || (pid_t)fork->tid <= 0 || !sampling->stacks.functions)
		return 0;
	err = sampling__find_task(sampling, fork->ptid, -1, &parent);
	if (err || !parent || parent == child)
		return err;

	child = cs_etm_tasks__findnew(tasks, (struct cs_etm_runner){ .tid = fork->tid }, -1);
	return child ? cs_etm_stacks__fork(&sampling->stacks, child, parent) : -ENOMEM;
}

int cs_etm_sampling__delivered(struct cs_etm_sampling *sampling, const union perf_event *event)
{
	struct cs_etm_task *task;
	int err;

	sampling->synth.nr_records++;
	if (event->header.type == PERF_RECORD_FORK)
		return sampling__fork(sampling, &event->fork);
	if (event->header.type != PERF_RECORD_COMM ||
	    !(event->header.misc & PERF_RECORD_MISC_COMM_EXEC))
		return 0;

	err = sampling__find_task(sampling, event->comm.tid, -1, &task);
	task = cs_etm_tasks__find(&sampling->shared->tasks, event->comm.tid, -1);
	if (task)
		cs_etm_stacks__gap(&sampling->stacks, task, -1, CS_ETM_GAP_EXEC);
	return err;
}

static u64 sampling__insns(const struct cs_etm_sampling *sampling)
{
	u64 insns = 0;

	for (int i = 0; i < sampling->shared->topology->nr_units; i++)
		insns += sampling->flows[i].sampler.insns;
	return insns;
}

static const char *sampling__why_none(const struct cs_etm_sampling *sampling)
{
	const struct cs_etm_shared *shared = sampling->shared;
	const struct itrace_synth_opts *opts = shared->opts;
	const u64 *losses = shared->losses.counts;
	/* A profile follows calls in code that it does not count, and has no --itrace to blame. */
	u64 insns = opts->profile ? 0 : sampling__insns(sampling);

	if (sampling->synth.nr_samples)
		return "--itrace=s skips them all";
	if (insns && opts->instructions && !sampling->synth.period_insns)
		return "no multiple of the period falls while the trace is on: try --itrace=i100i";
	if (insns && opts->instructions && insns >= sampling->synth.period_insns)
		return shared->topology->per_thread ?
		       "each thread's trace is shorter than the period: try --itrace=i100i" :
		       "each CPU's trace is shorter than the period: try --itrace=i100i";
	if (insns && opts->instructions)
		return "the trace is shorter than the period: try --itrace=i100i";
	if (insns)
		return "the trace has no events of the kinds that --itrace asks for";
	if (opts->profile && opts->profile->pids)
		return "no trace of the --pid that was given could be decoded";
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

/* The period is all that kept the recording from giving any sample. */
static bool sampling__period_is_too_long(const struct cs_etm_sampling *sampling)
{
	const struct cs_etm_shared *shared = sampling->shared;
	const struct itrace_synth_opts *opts = shared->opts;

	return opts->instructions && !opts->errors && !opts->range_num && !opts->cpu_bitmap &&
	       sampling__insns(sampling) && !sampling->synth.nr_samples &&
	       !evlist__stats(shared->sideband.session->evlist)->nr_events[PERF_RECORD_SAMPLE];
}

/* Whether --time is given, and asks for any time within the recording. */
static bool shared__has_window(const struct cs_etm_shared *shared)
{
	const struct perf_time_interval *ranges = shared->opts->ptime_range;
	int nr = shared->opts->range_num;

	return nr && ranges->start <= shared->sideband.latest &&
	       (ranges[nr - 1].end ?: UINT64_MAX) >= shared->sideband.earliest;
}

int cs_etm_sampling__explain(const struct cs_etm_sampling *sampling, const char *no_trace)
{
	const struct itrace_synth_opts *opts = sampling->shared->opts;
	bool wanted = false;

	if (opts->profile) {
		opts->profile->why_empty = no_trace ?: sampling__why_none(sampling);
		return 0;
	}

	for (int kind = 0; kind < CS_ETM_NR_SYNTH_KINDS; kind++)
		wanted |= cs_etm_synth__wants(&sampling->synth, kind);

	/* A quiet part of a recording is no fault, and parallel-perf.py fails at any warning. */
	if (!no_trace && shared__has_window(sampling->shared) &&
	    (!sampling__insns(sampling) || sampling->synth.period_time))
		return 0;
	if (wanted && sampling->synth.nr_samples <= opts->initial_skip)
		ui__warning("CS ETM: no samples: %s\n", no_trace ?: sampling__why_none(sampling));
	if (!wanted && !opts->errors && !opts->log && !cs_etm_options__add_stacks(opts))
		ui__warning("CS ETM: no samples: --itrace names no kind: add 'i' or 'b'\n");
	return sampling__period_is_too_long(sampling) ? -ENODATA : 0;
}
