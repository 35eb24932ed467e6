/* SPDX-License-Identifier: GPL-2.0 */
/* Adds the synthesized events to the session, and delivers their samples. */
#ifndef __PERF_CS_ETM_SYNTH_H
#define __PERF_CS_ETM_SYNTH_H

#include "../time/clock.h"

struct branch_stack;
struct cs_etm_place;
struct cs_etm_sums;
struct evsel;
struct hashmap;
struct ip_callchain;
struct itrace_synth_opts;
struct perf_sample;
struct perf_session;

enum cs_etm_synth_kind {
	CS_ETM_SYNTH_BRANCHES,
	CS_ETM_SYNTH_INSTRUCTIONS,
	CS_ETM_SYNTH_CYCLES,
	CS_ETM_SYNTH_TRANSACTIONS,
	CS_ETM_SYNTH_EXCEPTIONS,
	CS_ETM_NR_SYNTH_KINDS,
};

/* @id is zero for a kind of sample that is not wanted. */
struct cs_etm_synth_event {
	u64 id;
	u64 sample_type;
	u64 branch_sample_type;
};

/**
 * struct cs_etm_synth - what all units' samples have in common
 * @session: gets them
 * @opts: say which
 * @clock: dates them
 * @events: by enum cs_etm_synth_kind
 * @period_insns: instructions between periodic samples, or zero
 * @period_time: or else the time between them, or zero if there are none
 * @branch_filter: a branch needs one of these flags to be sampled
 * @periods: the struct cs_etm_period of each task that has its own
 * @nr_samples: made so far, counting those that --itrace=s skips
 * @nr_records: how many other records perf has been given
 * @direct: the sample that goes to the tool's sink for each branch, or NULL if it has none
 * @any_order: that sink needs no order among threads
 * @steps: room for the branches of a balanced run, if that sink takes them, or else NULL
 * @add_up: if set, takes the samples of a whole period of instructions, to deliver them later
 * @sums: for @add_up
 * @buffer: room to build a sample's record
 * @branch_stack: room for its branch stack
 * @callchain: room for its call chain
 */
struct cs_etm_synth {
	struct perf_session *session;
	const struct itrace_synth_opts *opts;
	const struct cs_etm_clock *clock;
	struct cs_etm_synth_event events[CS_ETM_NR_SYNTH_KINDS];
	u64 period_insns;
	u64 period_time;
	u32 branch_filter;
	struct hashmap *periods;
	u64 nr_samples;
	u64 nr_records;
	struct perf_sample *direct;
	bool any_order;
	struct call_branch *steps;
	int (*add_up)(struct cs_etm_sums *sums, const struct cs_etm_place *place,
		      const struct perf_sample *sample);
	struct cs_etm_sums *sums;
	union perf_event *buffer;
	struct branch_stack *branch_stack;
	struct ip_callchain *callchain;
};

/* @traced is the cs_etm event, or NULL if the recording has none. Returns 0 or an error. */
int cs_etm_synth__init(struct cs_etm_synth *synth, struct perf_session *session,
		       const struct itrace_synth_opts *opts, const struct cs_etm_clock *clock,
		       struct evsel *traced);
void cs_etm_synth__exit(struct cs_etm_synth *synth);

/* Work out the period, once the clock's mode is settled. */
void cs_etm_synth__set_period(struct cs_etm_synth *synth);

static inline bool cs_etm_synth__wants(const struct cs_etm_synth *synth,
				       enum cs_etm_synth_kind kind)
{
	return synth->events[kind].id;
}

/* Returns what the tool does. */
int cs_etm_synth__deliver(struct cs_etm_synth *synth, enum cs_etm_synth_kind kind,
			  struct perf_sample *sample);

#endif /* __PERF_CS_ETM_SYNTH_H */
