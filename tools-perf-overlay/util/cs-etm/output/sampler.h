/* SPDX-License-Identifier: GPL-2.0 */
/* Turns one trace unit's events into samples: periods, filters and cycles. */
#ifndef __PERF_CS_ETM_SAMPLER_H
#define __PERF_CS_ETM_SAMPLER_H

#include <linux/kernel.h>

#include "../time/dates.h"
#include "stacks.h"
#include "synth.h"

/* Running totals, to be subtracted. */
struct cs_etm_counts {
	u64 insns;
	u64 cycles;
};

/**
 * struct cs_etm_period - progress towards the next periodic sample
 * @insns: instructions since the last, which is the weight of the next
 * @cycles: cycles since the last sample of cycles
 * @cycles_due: the period has ended, and that sample waits for the next count of cycles
 * @next_time: with a period in time, when the next is due
 * @undated: the instructions that stand in for the time into the period, while that is not known
 */
struct cs_etm_period {
	u64 insns;
	u64 cycles;
	bool cycles_due;
	u64 next_time;
	u64 undated;
};

/**
 * struct cs_etm_sampler - how far one trace unit is from its next samples
 * @synth: delivers the samples
 * @stacks: gives their stacks, and has the code for their opcodes
 * @costs: takes the branches in place of samples, or is NULL
 * @task: the one that is running, or last was
 * @weight: the period that counts instructions and cycles: @own, or the task's
 * @timer: the period that keeps the time: @own, or the task's
 * @own: the period of the CPU
 * @per_thread: each task has a whole period of its own. The first buffer of trace settles that.
 * @restarted: the time at which @task took over
 * @insns: how many have run
 * @counted: the totals at the latest cycle count
 * @reported: what @counted was at the latest sample, by kind
 */
struct cs_etm_sampler {
	struct cs_etm_synth *synth;
	struct cs_etm_unit_stacks *stacks;
	struct cs_etm_costs *costs;
	struct cs_etm_task *task;
	struct cs_etm_period *weight;
	struct cs_etm_period *timer;
	struct cs_etm_period own;
	const bool *per_thread;
	u64 restarted;
	u64 insns;
	struct cs_etm_counts counted;
	struct cs_etm_counts reported[CS_ETM_NR_SYNTH_KINDS];
};

void cs_etm_sampler__init(struct cs_etm_sampler *sampler, struct cs_etm_synth *synth,
			  struct cs_etm_unit_stacks *stacks, const bool *per_thread);

/* From @time on it is @task that runs, after a gap or a switch. Returns 0 or -ENOMEM. */
int cs_etm_sampler__restart(struct cs_etm_sampler *sampler, struct cs_etm_task *task, u64 time);

/* Time stands still from a gap to the next timestamp, however much runs. That ends here. */
static inline u32 cs_etm_sampler__undated_until(const struct cs_etm_sampler *sampler,
						const struct cs_etm_dates *dates)
{
	if (!sampler->synth->period_time)
		return 0;
	return cs_etm_dates__still_until(dates, sampler->restarted);
}

/* The instructions from position @from up to @to have run. */
static inline void cs_etm_sampler__count_insns(struct cs_etm_sampler *sampler,
					       const struct cs_etm_dates *dates, u32 from, u32 to)
{
	u32 undated = min(to, cs_etm_sampler__undated_until(sampler, dates));

	sampler->insns += to - from;
	sampler->task->insns += to - from;
	sampler->weight->insns += to - from;
	if (undated > from)
		sampler->timer->undated += undated - from;
}

/* The position after @done of the next instruction to sample. It may be beyond the batch. */
static inline u64 cs_etm_sampler__due(const struct cs_etm_sampler *sampler,
				      const struct cs_etm_dates *dates, u32 done)
{
	const struct cs_etm_period *timer = sampler->timer;
	const struct cs_etm_synth *synth = sampler->synth;
	u64 period = synth->period_insns, counted = sampler->weight->insns;
	u32 before = done;

	/* A thread of a per-thread recording can seem to be on two CPUs at once, and overshoot. */
	if (period)
		return done + (counted < period ? min_t(u64, period - counted, UINT32_MAX) : 1);
	if (!synth->period_time)
		return UINT64_MAX;
	if (timer->next_time)
		before = max(done, cs_etm_dates__position(dates, timer->next_time - 1));
	/* Where time stands still, an instruction counts as a nanosecond. */
	if (done + (synth->period_time - timer->undated) <=
	    cs_etm_sampler__undated_until(sampler, dates))
		before = min_t(u64, before, done + (synth->period_time - timer->undated) - 1);
	return before + 1ULL;
}

/* The instruction that was due has run at @time, and has been counted. Returns its weight. */
u64 cs_etm_sampler__end_period(struct cs_etm_sampler *sampler, u64 time);

/* The rest return 0, or an error from the tool that takes the samples. */

int cs_etm_sampler__instruction(struct cs_etm_sampler *sampler, const struct cs_etm_event *event,
				u64 weight);

/* @cycles more had passed by the end of @event, which has no size if trace has only begun. */
int cs_etm_sampler__cycles(struct cs_etm_sampler *sampler, const struct cs_etm_event *event,
			   u64 cycles);

/* Trace stops, and @event was the last instruction. */
int cs_etm_sampler__stop(struct cs_etm_sampler *sampler, const struct cs_etm_event *event);

int cs_etm_sampler__branch(struct cs_etm_sampler *sampler, const struct cs_etm_event *event);
/* @event is the end of a digest, whose calls have these @totals. */
int cs_etm_sampler__digest(struct cs_etm_sampler *sampler, const struct cs_etm_event *event,
			   const struct call_total *totals, u32 nr_totals);
/* @event is the last branch of a balanced run, and the synth has the others as its steps. */
int cs_etm_sampler__steps(struct cs_etm_sampler *sampler, const struct cs_etm_event *event,
			  u32 nr_steps);
int cs_etm_sampler__transaction(struct cs_etm_sampler *sampler, const struct cs_etm_event *event);
int cs_etm_sampler__exception(struct cs_etm_sampler *sampler, const struct cs_etm_event *event,
			      u16 number, const char *name);

/* Some code around @addr, within which a jump makes no sample. */
struct cs_etm_extent cs_etm_sampler__unsampled(const struct cs_etm_sampler *sampler,
					       const struct cs_etm_place *place, u64 addr);

#endif /* __PERF_CS_ETM_SAMPLER_H */
