// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <linux/zalloc.h>
#include <stdlib.h>
#include <string.h>

#include "../base/batch.h"
#include "synth.h"
#include "util/auxtrace.h"
#include "util/branch.h"
#include "util/call-stack.h"
#include "util/callchain.h"
#include "util/debug.h"
#include "util/env.h"
#include "util/evlist.h"
#include "util/evsel.h"
#include "util/int-hash.h"
#include "util/sample-calls.h"
#include "util/sample.h"
#include "util/session.h"
#include "util/synthetic-events.h"

void cs_etm_synth__set_period(struct cs_etm_synth *synth)
{
	const struct itrace_synth_opts *opts = synth->opts;
	bool in_time = opts->period && opts->period_type != PERF_ITRACE_PERIOD_INSTRUCTIONS;

	synth->period_insns = 0;
	synth->period_time = 0;
	if (!opts->instructions && !opts->cycles)
		return;

	if (in_time && synth->clock->mode >= CS_ETM_CLOCK_PERF) {
		synth->period_time = opts->period_type == PERF_ITRACE_PERIOD_TICKS ?
				     cs_etm_clock__ticks_to_ns(synth->clock, opts->period) ?: 1 :
				     opts->period;
		return;
	}
	synth->period_insns = opts->period ?: 1;
	if (in_time)
		pr_warning_once("CS ETM: the trace has no usable timestamps, so the period counts instructions\n");
}

static struct perf_event_attr synth__common_attr(const struct cs_etm_synth *synth,
						 const struct perf_event_attr *traced)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_HARDWARE,
		.sample_period = 1,
		.sample_type = (traced->sample_type & PERF_SAMPLE_MASK) | PERF_SAMPLE_IP |
			       PERF_SAMPLE_TID | PERF_SAMPLE_PERIOD,
		.read_format = traced->read_format,
		.exclude_user = traced->exclude_user,
		.exclude_kernel = traced->exclude_kernel,
		.exclude_hv = traced->exclude_hv,
		.exclude_host = traced->exclude_host,
		.exclude_guest = traced->exclude_guest,
		.sample_id_all = traced->sample_id_all,
	};

	/* In a file, a sample with no time would overtake the MMAP that it needs. */
	if (synth->clock->mode != CS_ETM_CLOCK_NONE)
		attr.sample_type |= PERF_SAMPLE_TIME;
	else if (!synth->opts->inject)
		attr.sample_type &= ~(u64)PERF_SAMPLE_TIME;
	return attr;
}

/*
 * Whether perf record left guests out unasked. Scripts match names such as "branches:u",
 * so that must not add an H. No perf without the time of day ever did so.
 */
static bool evsel__excludes_guests_unasked(const struct evsel *traced, const struct perf_env *env)
{
	const char *modifiers = traced->name ? strrchr(traced->name, '/') : NULL;

	return env->clock.enabled && modifiers && !strchr(modifiers, 'H');
}

static int synth__add_event(struct cs_etm_synth *synth, enum cs_etm_synth_kind kind,
			    struct evsel *traced, u64 id)
{
	struct perf_event_attr attr = synth__common_attr(synth, &traced->core.attr);
	const struct itrace_synth_opts *opts = synth->opts;
	const char *name = NULL;
	struct evsel *evsel;
	int err;

	switch (kind) {
	case CS_ETM_SYNTH_BRANCHES:
		attr.config = PERF_COUNT_HW_BRANCH_INSTRUCTIONS;
		attr.sample_type |= PERF_SAMPLE_ADDR;
		break;
	case CS_ETM_SYNTH_INSTRUCTIONS:
	case CS_ETM_SYNTH_CYCLES:
		attr.config = kind == CS_ETM_SYNTH_CYCLES ? PERF_COUNT_HW_CPU_CYCLES :
							    PERF_COUNT_HW_INSTRUCTIONS;
		attr.sample_period = opts->period ?: 1;
		break;
	case CS_ETM_SYNTH_TRANSACTIONS:
		attr.config = PERF_COUNT_HW_INSTRUCTIONS;
		name = "transactions";
		break;
	case CS_ETM_SYNTH_EXCEPTIONS:
		attr.type = PERF_TYPE_SYNTH;
		attr.config = PERF_SYNTH_CS_ETM_EXCEPTION;
		attr.sample_type |= PERF_SAMPLE_RAW;
		name = "evt";
		break;
	case CS_ETM_NR_SYNTH_KINDS:
	default:
		return -EINVAL;
	}

	if (kind != CS_ETM_SYNTH_BRANCHES && opts->callchain)
		attr.sample_type |= PERF_SAMPLE_CALLCHAIN;
	if (kind != CS_ETM_SYNTH_BRANCHES && opts->last_branch) {
		attr.sample_type |= PERF_SAMPLE_BRANCH_STACK;
		/* struct branch_stack has room for an index, so the record has too. */
		attr.branch_sample_type = PERF_SAMPLE_BRANCH_HW_INDEX;
	}

	err = perf_session__deliver_synth_attr_event(synth->session, &attr, id);
	if (err)
		return err;
	synth->events[kind] = (struct cs_etm_synth_event){
		.id = id,
		.sample_type = attr.sample_type,
		.branch_sample_type = attr.branch_sample_type,
	};

	evsel = evlist__id2evsel_strict(synth->session->evlist, id);
	if (evsel && evsel__excludes_guests_unasked(traced, perf_session__env(synth->session)))
		evsel->core.attr.exclude_guest = 0;
	if (evsel && name) {
		free(evsel->name);
		evsel->name = strdup(name);
	}
	return 0;
}

static int synth__add_events(struct cs_etm_synth *synth, struct evsel *traced)
{
	const struct itrace_synth_opts *opts = synth->opts;
	const bool wanted[CS_ETM_NR_SYNTH_KINDS] = {
		[CS_ETM_SYNTH_BRANCHES]		= opts->branches,
		[CS_ETM_SYNTH_INSTRUCTIONS]	= opts->instructions,
		[CS_ETM_SYNTH_CYCLES]		= opts->cycles,
		[CS_ETM_SYNTH_TRANSACTIONS]	= opts->transactions,
		[CS_ETM_SYNTH_EXCEPTIONS]	= opts->intr_events,
	};
	u64 id = auxtrace_synth_id_range_start(traced);
	struct evsel *evsel;
	int err = 0;

	evlist__for_each_entry(synth->session->evlist, evsel) {
		u64 added = (opts->add_callchain ? PERF_SAMPLE_CALLCHAIN : 0) |
			    (opts->add_last_branch ? PERF_SAMPLE_BRANCH_STACK : 0);

		evsel->synth_sample_type |= added & ~evsel->core.attr.sample_type;
	}

	for (int kind = 0; kind < CS_ETM_NR_SYNTH_KINDS && !err; kind++) {
		if (wanted[kind])
			err = synth__add_event(synth, kind, traced, id++);
	}
	return err;
}

static int synth__add_sink(struct cs_etm_synth *synth)
{
	u64 id = synth->events[CS_ETM_SYNTH_BRANCHES].id;
	struct evsel *evsel = id ? evlist__id2evsel_strict(synth->session->evlist, id) : NULL;

	/* Which samples --itrace=s skips depends on their order. */
	if (!evsel || !synth->opts->branch_sink || synth->opts->initial_skip)
		return 0;

	synth->direct = malloc(sizeof(*synth->direct));
	if (!synth->direct)
		return -ENOMEM;
	perf_sample__init(synth->direct, /*all=*/true);
	synth->direct->evsel = evsel;
	synth->any_order = !synth->opts->branch_sink->in_order;
	if (!synth->opts->branch_sink->takes_steps)
		return 0;

	synth->steps = calloc(CS_ETM_MAX_BALANCED, sizeof(*synth->steps));
	return synth->steps ? 0 : -ENOMEM;
}

int cs_etm_synth__init(struct cs_etm_synth *synth, struct perf_session *session,
		       const struct itrace_synth_opts *opts, const struct cs_etm_clock *clock,
		       struct evsel *traced)
{
	*synth = (struct cs_etm_synth){
		.session = session,
		.opts = opts,
		.clock = clock,
		.branch_filter = ~0U,
		.periods = int_hash__new(),
		.buffer = malloc(PERF_SAMPLE_MAX_SIZE),
		.branch_stack = zalloc(sizeof(struct branch_stack) +
				       (opts->last_branch_sz + 1) * sizeof(struct branch_entry)),
		/* The chain starts with a context marker. */
		.callchain = zalloc(sizeof(struct ip_callchain) +
				    (opts->callchain_sz + 1) * sizeof(u64)),
	};
	if (!synth->periods || !synth->buffer || !synth->branch_stack || !synth->callchain)
		return -ENOMEM;

	if (opts->calls || opts->returns)
		synth->branch_filter = PERF_IP_FLAG_TRACE_BEGIN | PERF_IP_FLAG_TRACE_END |
				       (opts->calls ? PERF_IP_FLAG_CALL : 0) |
				       (opts->returns ? PERF_IP_FLAG_RETURN : 0);
	return traced ? synth__add_events(synth, traced) ?: synth__add_sink(synth) : 0;
}

void cs_etm_synth__exit(struct cs_etm_synth *synth)
{
	int_hash__delete(&synth->periods, free);
	zfree(&synth->direct);
	zfree(&synth->steps);
	zfree(&synth->buffer);
	zfree(&synth->branch_stack);
	zfree(&synth->callchain);
}

int cs_etm_synth__deliver(struct cs_etm_synth *synth, enum cs_etm_synth_kind kind,
			  struct perf_sample *sample)
{
	const struct cs_etm_synth_event *event = &synth->events[kind];
	union perf_event *record = synth->buffer;
	int err = 0;

	if (synth->nr_samples++ < synth->opts->initial_skip)
		return 0;

	sample->id = event->id;
	sample->stream_id = event->id;
	record->header = (struct perf_event_header){
		.type = PERF_RECORD_SAMPLE,
		.misc = sample->cpumode,
		.size = sizeof(record->header),
	};

	/* The limits on --itrace's stack sizes keep this within the buffer. */
	if (synth->opts->inject) {
		record->header.size = perf_event__sample_event_size(sample, event->sample_type, 0,
								    event->branch_sample_type);
		err = perf_event__synthesize_sample(record, event->sample_type, 0,
						    event->branch_sample_type, sample);
	}
	err = err ?: perf_session__deliver_synth_event(synth->session, record, sample);
	perf_sample__exit(sample);
	if (err)
		pr_err("CS ETM: failed to deliver a sample: error %d\n", err);
	return err;
}
