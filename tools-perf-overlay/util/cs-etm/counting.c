// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <linux/zalloc.h>
#include <stdlib.h>

#include "counting.h"
#include "options.h"
#include "output/counter.h"
#include "util/auxtrace.h"
#include "util/callchain.h"
#include "util/debug.h"
#include "util/event.h"
#include "util/profile/profile.h"
#include "util/symbol_conf.h"

/* Up to this depth, a call graph shows each level of a recursion. */
#define WHOLE_DEPTH	128

static int counting__start_counters(struct cs_etm_counting *counting)
{
	struct cs_etm_stream *streams = counting->sampling->supply->streams;
	struct cs_etm_shared *shared = counting->sampling->shared;
	struct cs_etm_costs *costs = shared->opts->profile->wants_calls ? &counting->costs : NULL;
	enum profile_stacks stacks = shared->opts->profile->wants_stacks;
	const struct cs_etm_tree_options options = {
		.chains = true,
		.functions = stacks == PROFILE_STACKS_OF_FUNCTIONS,
		.located = true,
		.whole_depth = stacks == PROFILE_STACKS_OF_FUNCTIONS ? WHOLE_DEPTH : 0,
	};

	if (shared->opts->range_num && shared->clock.mode < CS_ETM_CLOCK_PERF) {
		pr_err("CS ETM: --time needs timestamps in the kernel's time, and this trace has none\n");
		return -EINVAL;
	}

	counting->counters = calloc(shared->topology->nr_units, sizeof(*counting->counters));
	if (!counting->counters || cs_etm_tally__init(&counting->ranges) ||
	    (costs && cs_etm_costs__init(costs, shared->opts->profile->pids)))
		return -ENOMEM;
	if (stacks && (cs_etm_call_tree__init(&counting->tree, options) ||
		       cs_etm_tally__init(&counting->chains)))
		return -ENOMEM;

	for (int i = 0; i < shared->topology->nr_units; i++) {
		cs_etm_counter__init(&counting->counters[i], &streams[i].memory, shared->opts,
				     &counting->ranges);
		if (costs)
			cs_etm_counter__add_costs(&counting->counters[i],
						  &counting->sampling->flows[i], costs);
		if (stacks)
			cs_etm_counter__add_chains(&counting->counters[i],
						   &counting->sampling->flows[i], &counting->tree,
						   &counting->chains);
		streams[i].player.consumer = &counting->counters[i].consumer;
	}

	/* A walker does not know a range's calls, process or time. */
	if (shared->opts->profile->pids || shared->opts->range_num)
		shared->digest = CS_ETM_DIGEST_NONE;
	else if (stacks)
		shared->digest = CS_ETM_DIGEST_CHAINS;
	else
		shared->digest = costs ? CS_ETM_DIGEST_COSTS : CS_ETM_DIGEST_COUNTS;
	return 0;
}

/* Branch stacks and times belong to single samples, and so does a period that the user chose. */
static bool synth__can_sum(const struct cs_etm_synth *synth)
{
	const struct itrace_synth_opts *opts = synth->opts;

	if ((opts->callchain && !opts->instructions) || opts->last_branch ||
	    opts->thread_stack || cs_etm_options__add_stacks(opts) ||
	    (opts->cycles && opts->set) || opts->calls || opts->returns ||
	    opts->initial_skip || opts->range_num)
		return false;
	return opts->instructions ? !opts->set || synth->period_insns == 1 : opts->branches;
}

static int counting__start_summers(struct cs_etm_counting *counting)
{
	struct cs_etm_sampling *sampling = counting->sampling;
	int nr_units = sampling->shared->topology->nr_units;
	const struct itrace_synth_opts *opts = sampling->shared->opts;
	u64 period = sampling->synth.period_insns;
	const struct cs_etm_tree_options options = {
		.chains = opts->callchain,
		.functions = opts->sum_functions && (opts->callchain || !opts->annotates),
		.addresses = opts->annotates,
		.whole_depth = callchain_param.mode == CHAIN_NONE ? 0 : WHOLE_DEPTH,
	};

	/* What was inlined at the start of a function does not stand for the rest of it. */
	if (options.chains && options.functions)
		symbol_conf.inline_name = false;
	if (cs_etm_sums__init(&counting->sums, &sampling->synth, options))
		return -ENOMEM;
	counting->summers = calloc(nr_units, sizeof(*counting->summers));
	if (!counting->summers)
		return -ENOMEM;

	sampling->synth.period_insns = 0;
	for (int i = 0; i < nr_units; i++) {
		cs_etm_summer__init(&counting->summers[i], &sampling->flows[i], &counting->sums,
				    period);
		sampling->supply->streams[i].player.consumer = &counting->summers[i].consumer;
	}
	return 0;
}

/* A call chain costs a tool far more than it does us, and many samples have the same one. */
static int counting__start_adding_up(struct cs_etm_counting *counting)
{
	const struct cs_etm_tree_options options = { .chains = true, .whole_depth = UINT32_MAX };
	struct cs_etm_synth *synth = &counting->sampling->synth;
	const struct itrace_synth_opts *opts = synth->opts;

	if (!opts->callchain || !synth->period_insns || synth->period_insns != opts->period ||
	    opts->last_branch || opts->initial_skip || opts->range_num)
		return 0;

	synth->add_up = cs_etm_sums__add_sample;
	synth->sums = &counting->sums;
	return cs_etm_sums__init(&counting->sums, synth, options);
}

int cs_etm_counting__start(struct cs_etm_counting *counting, struct cs_etm_sampling *sampling)
{
	const struct itrace_synth_opts *opts = sampling->shared->opts;

	counting->sampling = sampling;
	if (opts->profile)
		return counting__start_counters(counting);

	/* Sums have no time, so --time needs a sample of each instruction to count them all. */
	if (opts->only_sums && !opts->set && opts->range_num)
		sampling->synth.period_insns = 1;
	if (!opts->only_sums)
		return 0;
	return synth__can_sum(&sampling->synth) ? counting__start_summers(counting) :
						  counting__start_adding_up(counting);
}

int cs_etm_counting__before(struct cs_etm_counting *counting, const union perf_event *event,
			    u64 time)
{
	const struct cs_etm_task *task;
	pid_t pid = 0, tid = 0;
	int err;

	if (!counting->sums.synth)
		return 0;

	switch (event->header.type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		pid = event->mmap.pid ?: -1U;
		break;
	case PERF_RECORD_COMM:
		pid = event->header.misc & PERF_RECORD_MISC_COMM_EXEC ? event->comm.pid : 0;
		tid = event->comm.tid;
		break;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		tid = event->fork.tid;
		break;
	case PERF_RECORD_NAMESPACES:
		tid = event->namespaces.tid;
		break;
	case PERF_RECORD_KSYMBOL:
	case PERF_RECORD_BPF_EVENT:
		pid = -1;
		break;
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		if (symbol_conf.enable_latency)
			return cs_etm_sampling__catch_up(counting->sampling, time);
		return 0;
	default:
		return 0;
	}

	err = cs_etm_sampling__catch_up(counting->sampling, time);
	/* Each CPU has an idle thread of its own. */
	if (err || pid == -1 || (!pid && tid <= 0))
		return err ?: cs_etm_sums__flush_all(&counting->sums);
	task = cs_etm_tasks__find(&counting->sampling->shared->tasks, tid, -1);
	return cs_etm_sums__flush(&counting->sums, pid, task);
}

static int counting__export(struct cs_etm_counting *counting, u64 bytes)
{
	struct cs_etm_shared *shared = counting->sampling->shared;
	struct trace_profile *profile = shared->opts->profile;
	int err = 0;

	profile->trace_bytes += bytes;
	profile->is_as_traced = cs_etm_dso__is_as_traced;
	for (int i = 0; !err && i < shared->topology->nr_units; i++)
		err = cs_etm_counter__finish(&counting->counters[i]);
	err = err ?: cs_etm_pool__add_counts(counting->sampling->supply->pool, &counting->ranges);
	if (!err && profile->wants_calls)
		err = cs_etm_costs__finish(&counting->costs);
	return err ?: cs_etm_export(profile, &shared->images, &counting->ranges,
				    &counting->costs.tally, &counting->tree, &counting->chains);
}

int cs_etm_counting__finish(struct cs_etm_counting *counting, u64 bytes)
{
	if (counting->sums.synth)
		return cs_etm_sums__flush_all(&counting->sums);
	return counting->counters ? counting__export(counting, bytes) : 0;
}

void cs_etm_counting__exit(struct cs_etm_counting *counting)
{
	zfree(&counting->counters);
	cs_etm_tally__exit(&counting->ranges);
	cs_etm_costs__exit(&counting->costs);
	cs_etm_call_tree__exit(&counting->tree);
	cs_etm_tally__exit(&counting->chains);
	zfree(&counting->summers);
	cs_etm_sums__exit(&counting->sums);
}
