/* SPDX-License-Identifier: GPL-2.0 */
/* Turns one unit's events into samples: periods, filters, stacks and cycles. */
#ifndef __PERF_CS_ETM_SAMPLER_H
#define __PERF_CS_ETM_SAMPLER_H

#include "event.h"
#include "../target/image.h"
#include "ring.h"
#include "synth.h"

/* Running totals, to be subtracted. */
struct cs_etm_counts {
	u64 insns;
	u64 cycles;
};

/**
 * struct cs_etm_sampler - one unit's
 * @synth: delivers the samples
 * @memory: gives their opcodes
 * @task: the one that is running, or last was
 * @ring: its latest branches
 * @period: @own_period, or the task's
 * @own_period: for a recording that is per CPU
 * @per_thread: this one is not
 * @restarted: the time at which @task took over
 * @insns: how many have run
 * @counted: the totals at the latest cycle count
 * @reported: what @counted was at the latest sample, by kind
 */
struct cs_etm_sampler {
	struct cs_etm_synth *synth;
	struct cs_etm_memory *memory;
	struct cs_etm_task *task;
	struct cs_etm_ring ring;
	struct cs_etm_period *period;
	struct cs_etm_period own_period;
	bool per_thread;
	u64 restarted;
	u64 insns;
	struct cs_etm_counts counted;
	struct cs_etm_counts reported[CS_ETM_NR_SYNTH_KINDS];
};

/* 0 or -ENOMEM. */
int cs_etm_sampler__init(struct cs_etm_sampler *sampler, struct cs_etm_synth *synth,
			 struct cs_etm_memory *memory, bool per_thread);
void cs_etm_sampler__exit(struct cs_etm_sampler *sampler);

/* From @time on it is @task that runs, and it does not follow on from the last branch. */
void cs_etm_sampler__restart(struct cs_etm_sampler *sampler, struct cs_etm_task *task, u64 time);

/* Time stands still from a gap to the next timestamp, however much runs. */
static inline bool cs_etm_sampler__is_undated(const struct cs_etm_sampler *sampler,
					      const struct cs_etm_line *line)
{
	return line->end == sampler->restarted;
}

static inline void cs_etm_sampler__count_insns(struct cs_etm_sampler *sampler,
					       const struct cs_etm_line *line, u32 insns)
{
	sampler->insns += insns;
	sampler->period->insns += insns;
	if (cs_etm_sampler__is_undated(sampler, line))
		sampler->period->undated += insns;
}

/* With a period in instructions. That can shrink, if the timestamps prove to be useless. */
static inline u64 cs_etm_sampler__insns_left(const struct cs_etm_sampler *sampler)
{
	u64 period = sampler->synth->period_insns, insns = sampler->period->insns;

	return insns < period ? period - insns : 1;
}

/* The position after @done of the next instruction to sample. It may be beyond @line. */
static inline u64 cs_etm_sampler__due(const struct cs_etm_sampler *sampler,
				      const struct cs_etm_line *line, u32 done)
{
	const struct cs_etm_period *period = sampler->period;
	const struct cs_etm_synth *synth = sampler->synth;
	u32 before = done;

	if (synth->period_insns)
		return done + min_t(u64, cs_etm_sampler__insns_left(sampler), UINT32_MAX);
	if (!synth->period_time)
		return UINT64_MAX;
	if (period->next_time)
		before = max(done, cs_etm_line__position(line, period->next_time - 1));
	/* There, an instruction counts as a nanosecond. */
	if (cs_etm_sampler__is_undated(sampler, line))
		before = done + min_t(u64, before - done, synth->period_time - period->undated - 1);
	return before + 1ULL;
}

/* Whether @insns more can run, until @time, with none of them sampled. */
static inline bool cs_etm_sampler__is_idle(const struct cs_etm_sampler *sampler, u32 insns,
					   u64 time)
{
	const struct cs_etm_synth *synth = sampler->synth;

	if (synth->period_insns)
		return insns < cs_etm_sampler__insns_left(sampler);
	return !synth->period_time || time < sampler->period->next_time;
}

/* The rest return 0, or an error from the tool that takes the samples. */

/* The instruction that was due has run, and has been counted. */
int cs_etm_sampler__instruction(struct cs_etm_sampler *sampler, const struct cs_etm_event *event);

/* @cycles more had passed by the end of @event, which has no size if trace has only begun. */
int cs_etm_sampler__cycles(struct cs_etm_sampler *sampler, const struct cs_etm_event *event,
			   u64 cycles);

/* Trace stops, and @event was the last instruction. */
int cs_etm_sampler__stop(struct cs_etm_sampler *sampler, const struct cs_etm_event *event);

int cs_etm_sampler__branch(struct cs_etm_sampler *sampler, const struct cs_etm_event *event);
int cs_etm_sampler__transaction(struct cs_etm_sampler *sampler, const struct cs_etm_event *event);
int cs_etm_sampler__exception(struct cs_etm_sampler *sampler, const struct cs_etm_event *event,
			      u16 number, const char *name);

/* Give another event's sample the stacks that --itrace=L and G ask for. */
void cs_etm_sampler__add_stacks(struct cs_etm_sampler *sampler, struct cs_etm_synth *synth,
				const struct cs_etm_task *task, bool in_kernel,
				struct perf_sample *sample);

#endif /* __PERF_CS_ETM_SAMPLER_H */
