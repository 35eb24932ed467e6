// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <linux/sizes.h>

#include "options.h"
#include "util/auxtrace.h"
#include "util/callchain.h"
#include "util/config.h"
#include "util/cs-etm.h"
#include "util/debug.h"
#include "util/profile/profile.h"
#include "util/symbol_conf.h"

/* The main thread could not keep even this many busy. */
#define MAX_THREADS	256

/* No --itrace, or one with no letters, turns all of these on. */
static bool opts__are_default(const struct itrace_synth_opts *opts)
{
	return opts->ptwrites && opts->pwr_events && opts->other_events && opts->flc && opts->llc &&
	       opts->tlb && opts->mem && opts->remote_access;
}

/* perf script's --call-trace and --call-ret-trace add "wp" of their own accord. */
static bool opts__are_call_trace(const struct itrace_synth_opts *opts)
{
	return opts->calls && opts->errors && opts->ptwrites && opts->pwr_events;
}

void cs_etm_options__init(struct itrace_synth_opts *opts, const struct itrace_synth_opts *given)
{
	*opts = *given;
	if (!given->set) {
		itrace_synth_opts__set_default(opts, given->default_no_sample);
		/* Programs read this output, and do not expect error lines. */
		opts->errors = false;
	}

	/* A default in time would give an idle loop the weight of the work between its turns. */
	if (opts->default_period)
		opts->period_type = PERF_ITRACE_PERIOD_INSTRUCTIONS;

	/*
	 * Branch samples have no call chain, so beside exact counts they would only add a table
	 * that has no callers. Without those counts, they may be all that a short trace gives.
	 */
	if (opts->wants_callers && opts->instructions && !opts->callchain && !opts->last_branch &&
	    !opts->add_callchain) {
		opts->callchain = true;
		opts->callchain_sz = PERF_MAX_STACK_DEPTH;
		opts->branches &= given->set || !opts->only_sums;
	}

	if ((opts->callchain || opts->add_callchain) && !symbol_conf.use_callchain &&
	    callchain_param.mode != CHAIN_NONE) {
		symbol_conf.use_callchain = !callchain_register_param(&callchain_param);
		opts->callchain &= symbol_conf.use_callchain;
		opts->add_callchain &= symbol_conf.use_callchain;
	}
}

static void refuse(bool *option, char letter, const char *why, bool implied)
{
	if (*option && !implied)
		pr_warning("CS ETM: --itrace=%c is not supported: %s\n", letter, why);
	*option = false;
}

static void options__restrict_by_trace(struct itrace_synth_opts *opts,
				       const struct cs_etm_metadata *metadata, bool implied)
{
	bool ete = false, cycles = false;

	for (int i = 0; i < metadata->nr_configs; i++) {
		const struct cs_etm_config *config = &metadata->configs[i];

		ete |= config->protocol == CS_ETM_PROTOCOL_ETE;
		cycles |= config->trcconfigr & TRCCONFIGR_CCI || config->etmcr & ETMCR_CYC_ACC;
	}
	if (!cycles) {
		refuse(&opts->cycles, 'y', "record with cs_etm/cycacc/ to count cycles", implied);
		refuse(&opts->approx_ipc, 'A', "record with cs_etm/cycacc/ to count cycles",
		       implied);
	}
	/* Nobody expects these two events of CoreSight unless they ask. */
	if (!ete || implied)
		refuse(&opts->transactions, 'x', "only ETE traces transactions", implied);
	opts->intr_events &= !implied;
}

void cs_etm_options__restrict(struct itrace_synth_opts *opts,
			      const struct cs_etm_metadata *metadata,
			      const struct cs_etm_clock *clock)
{
	static const char no_events[] = "CoreSight does not trace such events";
	static const char no_time[] = "it needs timestamps in the kernel's time";
	bool implied = opts__are_default(opts), alias = implied || opts__are_call_trace(opts);
	bool quick = opts->quick;

	refuse(&opts->ptwrites, 'w', no_events, alias);
	refuse(&opts->pwr_events, 'p', no_events, alias);
	refuse(&opts->other_events, 'o', no_events, implied);
	refuse(&opts->flc, 'f', no_events, implied);
	refuse(&opts->llc, 'm', no_events, implied);
	refuse(&opts->tlb, 't', no_events, implied);
	refuse(&opts->remote_access, 'a', no_events, implied);
	refuse(&opts->mem, 'M', no_events, implied);
	refuse(&quick, 'q', "all the trace is decoded", implied);
	opts->quick = 0;

	options__restrict_by_trace(opts, metadata, implied);
	if (opts->inject)
		refuse(&opts->add_callchain, 'G', "perf inject cannot add call chains", implied);
	if (clock->mode < CS_ETM_CLOCK_SIDEBAND) {
		refuse(&opts->add_last_branch, 'L', no_time, implied);
		refuse(&opts->add_callchain, 'G', no_time, implied);
	}
}

bool cs_etm_options__add_stacks(const struct itrace_synth_opts *opts)
{
	return opts->add_last_branch || opts->add_callchain;
}

int cs_etm_options__backend(enum cs_etm_backend *backend)
{
	static const char * const names[] = {
		[CS_ETM_BACKEND_AUTO]		= "auto",
		[CS_ETM_BACKEND_NATIVE]		= "native",
		[CS_ETM_BACKEND_OPENCSD]	= "opencsd",
	};
	const char *name = perf_config_get("cs-etm.decoder") ?: names[CS_ETM_BACKEND_AUTO];

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (!strcmp(name, names[i])) {
			*backend = i;
			return 0;
		}
	}
	pr_err("CS ETM: cs-etm.decoder is '%s' in perf config, but must be auto, native or opencsd\n",
	       name);
	return -EINVAL;
}

static long nr_allowed_cpus(void)
{
	cpu_set_t cpus;

	/* This fails if the machine has more CPUs than the set can hold. */
	if (sched_getaffinity(0, sizeof(cpus), &cpus))
		return sysconf(_SC_NPROCESSORS_ONLN);
	return CPU_COUNT(&cpus);
}

int cs_etm_options__threads(const struct itrace_synth_opts *opts, int *nr_threads, bool *chosen)
{
	const char *text = perf_config_get("cs-etm.threads") ?: "0";
	char *end;
	long nr = strtol(text, &end, 10);

	if (end == text || *end || nr < 0) {
		pr_err("CS ETM: cs-etm.threads is '%s' in perf config, but must be a number, or 0 for one on each CPU\n",
		       text);
		return -EINVAL;
	}
	if (opts->profile && opts->profile->nr_threads)
		nr = min_t(u32, opts->profile->nr_threads, MAX_THREADS);

	*chosen = nr;
	*nr_threads = min_t(long, nr ?: nr_allowed_cpus(), MAX_THREADS);
	return 0;
}

int cs_etm_options__segment_size(size_t *size)
{
	const char *text = perf_config_get("cs-etm.segment-size") ?: "16384";
	char *end;
	long nr = strtol(text, &end, 10);

	if (end == text || *end || nr < 1 || nr > SZ_1M) {
		pr_err("CS ETM: cs-etm.segment-size is '%s' in perf config, but must be from 1 to %d bytes\n",
		       text, SZ_1M);
		return -EINVAL;
	}
	*size = nr;
	return 0;
}
