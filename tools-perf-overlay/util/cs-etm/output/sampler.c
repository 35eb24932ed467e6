// SPDX-License-Identifier: GPL-2.0
#include <linux/string.h>
#include <string.h>

#include "sampler.h"
#include "util/auxtrace.h"
#include "util/branch.h"
#include "util/callchain.h"
#include "util/machine.h"
#include "util/sample.h"
#include "util/session.h"
#include "util/thread-stack.h"
#include "util/thread.h"

/* The kernel takes many branches between another event and the writing of its sample. */
#define LATE_BRANCHES	1024

int cs_etm_sampler__init(struct cs_etm_sampler *sampler, struct cs_etm_synth *synth,
			 struct cs_etm_memory *memory, bool per_thread)
{
	const struct itrace_synth_opts *opts = synth->opts;
	u32 branches = opts->last_branch ? opts->last_branch_sz : 0;

	if (opts->add_last_branch)
		branches = opts->last_branch_sz + LATE_BRANCHES;

	*sampler = (struct cs_etm_sampler){
		.synth = synth,
		.memory = memory,
		.period = &sampler->own_period,
		.per_thread = per_thread,
	};
	return cs_etm_ring__init(&sampler->ring, branches);
}

void cs_etm_sampler__exit(struct cs_etm_sampler *sampler)
{
	cs_etm_ring__exit(&sampler->ring);
}

void cs_etm_sampler__restart(struct cs_etm_sampler *sampler, struct cs_etm_task *task, u64 time)
{
	u64 interval = sampler->synth->period_time;

	sampler->task = task;
	sampler->restarted = time;
	if (sampler->per_thread)
		sampler->period = &task->period;
	cs_etm_ring__clear(&sampler->ring);
	if (!interval)
		return;

	sampler->period->undated = time % interval;
	/* Or whatever runs first after a sleep would stand for all that ran before it. */
	if (sampler->period->next_time < time)
		sampler->period->next_time = time + (interval - time % interval) % interval;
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

static void sampler__fill(struct cs_etm_sampler *sampler, enum cs_etm_synth_kind kind,
			  const struct cs_etm_event *event, struct perf_sample *sample)
{
	struct thread *thread = event->place.task->thread;
	u32 opcode;

	perf_sample__init(sample, /*all=*/true);
	sample->ip = event->ip;
	sample->pid = thread__pid(thread);
	sample->tid = thread__tid(thread);
	sample->cpu = event->place.cpu;
	sample->time = cs_etm_clock__sample_time(sampler->synth->clock, event->time);
	sample->period = 1;
	sample->flags = event->flags;
	sample->cpumode = cs_etm_place__cpumode(&event->place, event->ip ?: event->target);
	sampler__fill_ipc(sampler, kind, sample);

	if (event->size &&
	    cs_etm_memory__opcode(sampler->memory, &event->place, event->ip, &opcode)) {
		sample->insn_len = event->size;
		for (int i = 0; i < event->size; i++)
			sample->insn[i] = opcode >> 8 * i;
	}
}

static void sampler__fill_with_stacks(struct cs_etm_sampler *sampler, enum cs_etm_synth_kind kind,
				      const struct cs_etm_event *event, struct perf_sample *sample)
{
	const struct cs_etm_task *task = event->place.task;
	struct cs_etm_synth *synth = sampler->synth;

	sampler__fill(sampler, kind, event, sample);
	if (synth->opts->last_branch) {
		cs_etm_ring__copy(&sampler->ring, 0, synth->opts->last_branch_sz,
				  synth->branch_stack);
		sample->branch_stack = synth->branch_stack;
	}
	if (synth->opts->callchain) {
		thread_stack__sample(task->thread, event->place.cpu, synth->callchain,
				     synth->opts->callchain_sz + 1, event->ip,
				     cs_etm_machine__kernel_start(task->machine));
		sample->callchain = synth->callchain;
	}
}

static int sampler__periodic(struct cs_etm_sampler *sampler, enum cs_etm_synth_kind kind,
			     const struct cs_etm_event *event, u64 *count)
{
	struct perf_sample sample;
	u64 period = *count;

	*count = 0;
	if (!period || !cs_etm_synth__wants(sampler->synth, kind))
		return 0;

	sampler__fill_with_stacks(sampler, kind, event, &sample);
	sample.period = period;
	return cs_etm_synth__deliver(sampler->synth, kind, &sample);
}

int cs_etm_sampler__instruction(struct cs_etm_sampler *sampler, const struct cs_etm_event *event)
{
	struct cs_etm_period *period = sampler->period;
	u64 interval = sampler->synth->period_time;

	if (interval)
		period->next_time = event->time - event->time % interval + interval;

	period->undated = 0;
	period->cycles_due = true;
	return sampler__periodic(sampler, CS_ETM_SYNTH_INSTRUCTIONS, event, &period->insns);
}

int cs_etm_sampler__cycles(struct cs_etm_sampler *sampler, const struct cs_etm_event *event,
			   u64 cycles)
{
	struct cs_etm_period *period = sampler->period;

	sampler->counted.insns = sampler->insns;
	sampler->counted.cycles += cycles;
	sampler->ring.cycles += cycles;
	period->cycles += cycles;
	if (!period->cycles_due || !event->size)
		return 0;

	period->cycles_due = false;
	return sampler__periodic(sampler, CS_ETM_SYNTH_CYCLES, event, &period->cycles);
}

int cs_etm_sampler__stop(struct cs_etm_sampler *sampler, const struct cs_etm_event *event)
{
	const struct cs_etm_synth *synth = sampler->synth;

	/* Or a run of trace that is shorter than the period would add nothing to a profile. */
	if (synth->opts->last_branch && synth->period_insns && sampler->period->insns)
		return cs_etm_sampler__instruction(sampler, event);
	return 0;
}

int cs_etm_sampler__branch(struct cs_etm_sampler *sampler, const struct cs_etm_event *event)
{
	struct cs_etm_synth *synth = sampler->synth;
	struct perf_sample sample;

	if (!(event->flags & (PERF_IP_FLAG_TRACE_BEGIN | PERF_IP_FLAG_TRACE_END)))
		cs_etm_ring__add(&sampler->ring, event->ip, event->target, event->flags);

	if (!cs_etm_synth__wants(synth, CS_ETM_SYNTH_BRANCHES) ||
	    !(event->flags & synth->branch_filter))
		return 0;

	sampler__fill(sampler, CS_ETM_SYNTH_BRANCHES, event, &sample);
	sample.addr = event->target;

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

void cs_etm_sampler__add_stacks(struct cs_etm_sampler *sampler, struct cs_etm_synth *synth,
				const struct cs_etm_task *task, bool in_kernel,
				struct perf_sample *sample)
{
	u64 kernel_start = cs_etm_machine__kernel_start(&synth->session->machines.host);
	const struct itrace_synth_opts *opts = synth->opts;
	struct thread *thread = task ? task->thread : NULL;

	if (opts->add_last_branch && !sample->branch_stack) {
		sample->branch_stack = synth->branch_stack;
		sample->no_hw_idx = false;
		sample->branch_stack->nr = 0;
		if (sampler && sampler->task == task)
			cs_etm_ring__copy(&sampler->ring,
					  cs_etm_ring__since(&sampler->ring, sample->ip,
							     kernel_start),
					  opts->last_branch_sz, sample->branch_stack);
	}
	if (opts->add_callchain && !sample->callchain) {
		sample->callchain = synth->callchain;
		/* In the kernel, the stack also has the calls that are writing the sample. */
		(in_kernel ? thread_stack__sample_late : thread_stack__sample)
			(thread, sample->cpu, sample->callchain, opts->callchain_sz + 1, sample->ip,
			 kernel_start);
	}
}
