// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <linux/string.h>
#include <string.h>

#include "costs.h"
#include "sampler.h"
#include "util/auxtrace.h"
#include "util/branch.h"
#include "util/event.h"
#include "util/int-hash.h"
#include "util/machine.h"
#include "util/sample-calls.h"
#include "util/sample.h"
#include "util/thread.h"

void cs_etm_sampler__init(struct cs_etm_sampler *sampler, struct cs_etm_synth *synth,
			  struct cs_etm_unit_stacks *stacks, const bool *per_thread)
{
	*sampler = (struct cs_etm_sampler){
		.synth = synth,
		.stacks = stacks,
		.weight = &sampler->own,
		.timer = &sampler->own,
		.per_thread = per_thread,
	};
}

int cs_etm_sampler__restart(struct cs_etm_sampler *sampler, struct cs_etm_task *task, u64 time)
{
	u64 interval = sampler->synth->period_time;

	/* A period in time can end in one thread after another has done nearly all the work. */
	if (task != sampler->task && (*sampler->per_thread || interval)) {
		struct cs_etm_period *period = int_hash__findnew(sampler->synth->periods,
								 (long)task, sizeof(*period));

		if (!period)
			return -ENOMEM;
		sampler->weight = period;
		if (*sampler->per_thread)
			sampler->timer = period;
	}
	sampler->task = task;
	sampler->restarted = time;
	if (!interval)
		return 0;

	sampler->timer->undated = time % interval;
	/* Otherwise, whatever runs first after a sleep would stand for all that ran before it. */
	if (sampler->timer->next_time < time)
		sampler->timer->next_time = time + (interval - time % interval) % interval;
	return 0;
}

/* Cycles are only known here and there, so IPC is given up to the latest such place. */
static void sampler__fill_ipc(struct cs_etm_sampler *sampler, enum cs_etm_synth_kind kind,
			      struct perf_sample *sample)
{
	struct cs_etm_counts *reported = &sampler->reported[kind];

	if (sampler->counted.cycles == reported->cycles)
		return;
	sample->cyc_cnt = sampler->counted.cycles - reported->cycles;
	sample->insn_cnt = sampler->counted.insns - reported->insns;
	*reported = sampler->counted;
}

static inline void sampler__locate(const struct cs_etm_sampler *sampler,
				   const struct cs_etm_event *event, struct perf_sample *sample)
{
	struct thread *thread = event->place.task->thread;

	sample->ip = event->ip;
	sample->pid = thread__pid(thread);
	sample->tid = thread__tid(thread);
	sample->cpu = event->place.cpu;
	sample->time = cs_etm_clock__sample_time(sampler->synth->clock, event->time);
	sample->addr = event->target;
	sample->period = 1;
	sample->flags = event->flags;
	sample->cpumode = cs_etm_place__cpumode(&event->place, event->ip ?: event->target);
}

static void sampler__fill(struct cs_etm_sampler *sampler, enum cs_etm_synth_kind kind,
			  const struct cs_etm_event *event, struct perf_sample *sample)
{
	u32 opcode;

	perf_sample__init(sample, /*all=*/true);
	sampler__locate(sampler, event, sample);
	sampler__fill_ipc(sampler, kind, sample);

	/* A tool that only follows calls has no use for the instruction. */
	if (event->size && !sampler->synth->opts->skip_local_jumps &&
	    cs_etm_memory__opcode(sampler->stacks->memory, &event->place, event->ip, &opcode)) {
		sample->insn_len = event->size;
		for (int i = 0; i < event->size; i++)
			sample->insn[i] = opcode >> 8 * i;
	}
}

static void sampler__fill_with_stacks(struct cs_etm_sampler *sampler, enum cs_etm_synth_kind kind,
				      const struct cs_etm_event *event, struct perf_sample *sample)
{
	struct cs_etm_synth *synth = sampler->synth;

	sampler__fill(sampler, kind, event, sample);
	if (synth->opts->last_branch) {
		cs_etm_ring__copy(&sampler->stacks->ring, 0, synth->opts->last_branch_sz,
				  synth->branch_stack);
		sample->branch_stack = synth->branch_stack;
	}
	if (synth->opts->callchain) {
		cs_etm_unit_stacks__chain(sampler->stacks, event->ip, synth->callchain,
					  synth->opts->callchain_sz + 1);
		sample->callchain = synth->callchain;
	}
}

static int sampler__periodic(struct cs_etm_sampler *sampler, enum cs_etm_synth_kind kind,
			     const struct cs_etm_event *event, u64 weight)
{
	struct cs_etm_synth *synth = sampler->synth;
	struct perf_sample sample;

	if (!weight || !cs_etm_synth__wants(synth, kind))
		return 0;

	sampler__fill_with_stacks(sampler, kind, event, &sample);
	sample.period = weight;
	if (synth->add_up && kind == CS_ETM_SYNTH_INSTRUCTIONS && weight == synth->period_insns)
		return synth->add_up(synth->sums, &event->place, &sample);
	return cs_etm_synth__deliver(synth, kind, &sample);
}

u64 cs_etm_sampler__end_period(struct cs_etm_sampler *sampler, u64 time)
{
	u64 interval = sampler->synth->period_time, weight = sampler->weight->insns;

	if (interval)
		sampler->timer->next_time = time - time % interval + interval;
	sampler->timer->undated = 0;
	sampler->weight->insns = 0;
	sampler->weight->cycles_due = true;
	return weight;
}

int cs_etm_sampler__instruction(struct cs_etm_sampler *sampler, const struct cs_etm_event *event,
				u64 weight)
{
	return sampler__periodic(sampler, CS_ETM_SYNTH_INSTRUCTIONS, event, weight);
}

int cs_etm_sampler__cycles(struct cs_etm_sampler *sampler, const struct cs_etm_event *event,
			   u64 cycles)
{
	struct cs_etm_period *period = sampler->weight;

	if (sampler->costs && event->size)
		return cs_etm_costs__cycles(sampler->costs, sampler->stacks, event, cycles);

	sampler->counted.insns = sampler->insns;
	sampler->counted.cycles += cycles;
	period->cycles += cycles;
	if (!period->cycles_due || !event->size)
		return 0;

	cycles = period->cycles;
	period->cycles = 0;
	period->cycles_due = false;
	return sampler__periodic(sampler, CS_ETM_SYNTH_CYCLES, event, cycles);
}

int cs_etm_sampler__stop(struct cs_etm_sampler *sampler, const struct cs_etm_event *event)
{
	const struct cs_etm_synth *synth = sampler->synth;

	/* Otherwise, trace that is shorter than the period would add nothing to a profile. */
	if (!synth->opts->last_branch || !synth->period_insns || !sampler->weight->insns)
		return 0;
	return cs_etm_sampler__instruction(sampler, event,
					   cs_etm_sampler__end_period(sampler, event->time));
}

struct cs_etm_extent cs_etm_sampler__unsampled(const struct cs_etm_sampler *sampler,
					       const struct cs_etm_place *place, u64 addr)
{
	struct cs_etm_functions *functions = sampler->stacks->shared->functions;

	if (!(sampler->synth->branch_filter & PERF_IP_FLAG_BRANCH))
		return (struct cs_etm_extent){ .size = UINT64_MAX };
	if (!sampler->synth->opts->skip_local_jumps || !functions)
		return (struct cs_etm_extent){ .size = 0 };
	return cs_etm_functions__find(functions, sampler->stacks->memory, place, addr).part;
}

static void sampler__describe(struct cs_etm_sampler *sampler, const struct cs_etm_event *event,
			      u64 id, struct sample_calls *calls)
{
	cs_etm_unit_stacks__describe(sampler->stacks, id, calls);
	calls->insns = event->place.task->insns + event->insns_ahead;
}

static int sampler__hand_over(struct cs_etm_sampler *sampler, const struct cs_etm_event *event,
			      const struct call_total *totals, u32 nr_totals, u32 nr_steps)
{
	struct cs_etm_synth *synth = sampler->synth;
	struct branch_sink *sink = synth->opts->branch_sink;
	struct sample_calls calls;

	sampler__locate(sampler, event, synth->direct);
	synth->nr_samples++;
	if (synth->opts->thread_stack) {
		sampler__describe(sampler, event, synth->nr_samples, &calls);
		calls.maps = synth->nr_records + 1;
		calls.totals = totals;
		calls.nr_totals = nr_totals;
		calls.steps = synth->steps;
		calls.nr_steps = nr_steps;
		synth->direct->calls = &calls;
	}
	return sink->add(sink, synth->direct, event->place.task->machine);
}

int cs_etm_sampler__digest(struct cs_etm_sampler *sampler, const struct cs_etm_event *event,
			   const struct call_total *totals, u32 nr_totals)
{
	if (sampler->costs)
		return cs_etm_costs__branch(sampler->costs, sampler->stacks, event, totals,
					    nr_totals);
	return sampler__hand_over(sampler, event, totals, nr_totals, 0);
}

int cs_etm_sampler__steps(struct cs_etm_sampler *sampler, const struct cs_etm_event *event,
			  u32 nr_steps)
{
	return sampler__hand_over(sampler, event, NULL, 0, nr_steps);
}

int cs_etm_sampler__branch(struct cs_etm_sampler *sampler, const struct cs_etm_event *event)
{
	struct cs_etm_synth *synth = sampler->synth;
	struct sample_calls calls;
	struct perf_sample sample;

	if (sampler->costs)
		return cs_etm_costs__branch(sampler->costs, sampler->stacks, event, NULL, 0);
	if (!cs_etm_synth__wants(synth, CS_ETM_SYNTH_BRANCHES) ||
	    !(event->flags & synth->branch_filter))
		return 0;
	if (event->branch == CS_ETM_BRANCH_JUMP && !(event->flags & PERF_IP_FLAG_TRACE_END) &&
	    cs_etm_extent__has_both(cs_etm_sampler__unsampled(sampler, &event->place, event->ip),
				    event->ip, event->target))
		return 0;
	if (synth->direct && machine__is_host(event->place.task->machine))
		return sampler__hand_over(sampler, event, NULL, 0, 0);

	sampler__fill(sampler, CS_ETM_SYNTH_BRANCHES, event, &sample);
	if (synth->opts->thread_stack) {
		sampler__describe(sampler, event, synth->nr_samples + 1, &calls);
		sample.calls = &calls;
	}

	/* In branch mode, perf report needs a stack in every sample. */
	if (synth->opts->last_branch) {
		sample.branch_stack = synth->branch_stack;
		sample.branch_stack->nr = 1;
		sample.branch_stack->hw_idx = -1ULL;
		sample.branch_stack->entries[0] = (struct branch_entry){
			.from = event->ip,
			.to = event->target,
		};
	}
	return cs_etm_synth__deliver(synth, CS_ETM_SYNTH_BRANCHES, &sample);
}

int cs_etm_sampler__transaction(struct cs_etm_sampler *sampler, const struct cs_etm_event *event)
{
	struct perf_sample sample;

	if (!cs_etm_synth__wants(sampler->synth, CS_ETM_SYNTH_TRANSACTIONS))
		return 0;

	sampler__fill_with_stacks(sampler, CS_ETM_SYNTH_TRANSACTIONS, event, &sample);
	return cs_etm_synth__deliver(sampler->synth, CS_ETM_SYNTH_TRANSACTIONS, &sample);
}

int cs_etm_sampler__exception(struct cs_etm_sampler *sampler, const struct cs_etm_event *event,
			      u16 number, const char *name)
{
	struct perf_synth_cs_etm_exception raw = { .number = number };
	struct perf_sample sample;

	if (!cs_etm_synth__wants(sampler->synth, CS_ETM_SYNTH_EXCEPTIONS))
		return 0;

	strlcpy(raw.name, name, sizeof(raw.name));
	sampler__fill_with_stacks(sampler, CS_ETM_SYNTH_EXCEPTIONS, event, &sample);
	sample.raw_size = perf_synth__raw_size(raw);
	sample.raw_data = perf_synth__raw_data(&raw);
	return cs_etm_synth__deliver(sampler->synth, CS_ETM_SYNTH_EXCEPTIONS, &sample);
}
