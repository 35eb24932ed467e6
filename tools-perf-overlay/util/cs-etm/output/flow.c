// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <linux/kernel.h>

#include "../base/a64.h"
#include "flow.h"
#include "util/arm-insn.h"
#include "util/auxtrace.h"
#include "util/cs-etm.h"
#include "util/event.h"
#include "util/machine.h"
#include "util/sample-calls.h"

#define NR_NAMED	16

static const struct cs_etm_exception v3_exceptions[NR_NAMED] = {
	[CS_ETMV3_EXC_DEBUG_HALT]	= { "Debug halt", CS_ETM_EXCEPTION_ASYNC },
	[CS_ETMV3_EXC_SMC]		= { "SMC", CS_ETM_EXCEPTION_CALL },
	[CS_ETMV3_EXC_HYP]		= { "Hyp entry", CS_ETM_EXCEPTION_FAULT },
	[CS_ETMV3_EXC_ASYNC_DATA_ABORT]	= { "System error", CS_ETM_EXCEPTION_ASYNC },
	[CS_ETMV3_EXC_JAZELLE_THUMBEE]	= { "Jazelle", CS_ETM_EXCEPTION_FAULT },
	[CS_ETMV3_EXC_PE_RESET]		= { "Reset", CS_ETM_EXCEPTION_ASYNC },
	[CS_ETMV3_EXC_UNDEFINED_INSTR]	= { "Trap", CS_ETM_EXCEPTION_FAULT },
	[CS_ETMV3_EXC_SVC]		= { "SVC", CS_ETM_EXCEPTION_CALL },
	[CS_ETMV3_EXC_PREFETCH_ABORT]	= { "Instruction fault", CS_ETM_EXCEPTION_FAULT },
	[CS_ETMV3_EXC_DATA_FAULT]	= { "Data fault", CS_ETM_EXCEPTION_FAULT },
	[CS_ETMV3_EXC_IRQ]		= { "IRQ", CS_ETM_EXCEPTION_ASYNC },
	[CS_ETMV3_EXC_FIQ]		= { "FIQ", CS_ETM_EXCEPTION_ASYNC },
};

static const struct cs_etm_exception v4_exceptions[NR_NAMED] = {
	[CS_ETMV4_EXC_RESET]		= { "Reset", CS_ETM_EXCEPTION_ASYNC },
	[CS_ETMV4_EXC_DEBUG_HALT]	= { "Debug halt", CS_ETM_EXCEPTION_ASYNC },
	[CS_ETMV4_EXC_CALL]		= { "Call", CS_ETM_EXCEPTION_CALL },
	[CS_ETMV4_EXC_TRAP]		= { "Trap", CS_ETM_EXCEPTION_FAULT },
	[CS_ETMV4_EXC_SYSTEM_ERROR]	= { "System error", CS_ETM_EXCEPTION_ASYNC },
	/* BRK, a breakpoint and a watchpoint return to the instruction at fault (R_SFYMW). */
	[CS_ETMV4_EXC_INST_DEBUG]	= { "Instruction debug", CS_ETM_EXCEPTION_FAULT },
	[CS_ETMV4_EXC_DATA_DEBUG]	= { "Data debug", CS_ETM_EXCEPTION_FAULT },
	[CS_ETMV4_EXC_ALIGNMENT]	= { "Alignment", CS_ETM_EXCEPTION_FAULT },
	[CS_ETMV4_EXC_INST_FAULT]	= { "Instruction fault", CS_ETM_EXCEPTION_FAULT },
	[CS_ETMV4_EXC_DATA_FAULT]	= { "Data fault", CS_ETM_EXCEPTION_FAULT },
	[CS_ETMV4_EXC_IRQ]		= { "IRQ", CS_ETM_EXCEPTION_ASYNC },
	[CS_ETMV4_EXC_FIQ]		= { "FIQ", CS_ETM_EXCEPTION_ASYNC },
};

const struct cs_etm_exception *cs_etm_exception__find(const struct cs_etm_config *config,
						      u16 number)
{
	static const struct cs_etm_exception other = { "Other", CS_ETM_EXCEPTION_FAULT };
	const struct cs_etm_exception *table = cs_etm_config__is_v4(config) ? v4_exceptions :
									      v3_exceptions;

	return number < NR_NAMED && table[number].name ? &table[number] : &other;
}

#define FLAGS_CALL	(PERF_IP_FLAG_BRANCH | PERF_IP_FLAG_CALL)
#define FLAGS_RETURN	(PERF_IP_FLAG_BRANCH | PERF_IP_FLAG_RETURN)
#define FLAGS_SYSCALL	(FLAGS_CALL | PERF_IP_FLAG_SYSCALLRET)
#define FLAGS_SYSRET	(FLAGS_RETURN | PERF_IP_FLAG_SYSCALLRET)
#define FLAGS_INT	(FLAGS_CALL | PERF_IP_FLAG_INTERRUPT)
#define FLAGS_IRET	(FLAGS_RETURN | PERF_IP_FLAG_INTERRUPT)
#define FLAGS_VMENTRY	(FLAGS_CALL | PERF_IP_FLAG_VMENTRY)
#define FLAGS_HW_INT	(FLAGS_INT | PERF_IP_FLAG_ASYNC)

static struct cs_etm_flow *consumer__flow(const struct cs_etm_consumer *consumer)
{
	return container_of(consumer, struct cs_etm_flow, consumer);
}

static enum cs_etm_insn_set range__set(const struct cs_etm_range *range)
{
	return range->flags >> CS_ETM_RANGE_SET_SHIFT;
}

static bool flow__is_svc(struct cs_etm_flow *flow, const struct cs_etm_place *place, u64 ip,
			 enum cs_etm_insn_set set)
{
	u32 opcode;

	if (!cs_etm_memory__opcode(flow->stacks.memory, place, ip, &opcode))
		return false;
	if (set == CS_ETM_A64)
		return (opcode & 0xffe0001f) == 0xd4000001;
	if (set == CS_ETM_T32)
		return (opcode & 0xff00) == 0xdf00;
	/* With the condition 0b1111 it is another instruction. */
	return (opcode >> 24 & 0xf) == 0xf && opcode >> 28 != 0xf;
}

static u32 range__flags(const struct cs_etm_range *range)
{
	static const u32 flags[] = {
		[CS_ETM_BRANCH_NONE]	= 0,
		[CS_ETM_BRANCH_JUMP]	= PERF_IP_FLAG_BRANCH,
		[CS_ETM_BRANCH_CALL]	= FLAGS_CALL,
		[CS_ETM_BRANCH_RETURN]	= FLAGS_RETURN,
		[CS_ETM_BRANCH_ERET]	= FLAGS_IRET,
	};

	/* perf has no name for a conditional call or return. */
	if (range->branch == CS_ETM_BRANCH_JUMP && range->flags & CS_ETM_RANGE_CONDITIONAL)
		return PERF_IP_FLAG_BRANCH | PERF_IP_FLAG_CONDITIONAL;
	return flags[range->branch];
}

static void task__forget_exception(struct cs_etm_task *task)
{
	task->in_syscall = false;
	task->interrupted = false;
}

/* The trace does not say what an exception return returns from. */
static bool flow__returns_from_syscall(struct cs_etm_flow *flow, u64 target,
				       enum cs_etm_insn_set set)
{
	const struct cs_etm_place *place = &flow->consumer.place;
	const struct cs_etm_task *task = place->task;

	if (place->el && place->el != CS_ETM_EL_UNKNOWN)
		return false;
	/* A system call may return to itself, to a signal handler or to a new program. */
	if (task->in_syscall || task->interrupted)
		return task->in_syscall;
	return flow__is_svc(flow, place, target - (set == CS_ETM_T32 ? 2 : 4), set);
}

static bool flow__enters_guest(struct cs_etm_flow *flow, const struct cs_etm_event *eret)
{
	u32 opcode;

	return eret->place.el == 2 &&
	       cs_etm_memory__opcode(flow->stacks.memory, &eret->place, eret->ip - 4, &opcode) &&
	       cs_etm_a64__enters_guest(opcode);
}

/* The event that was kept back went to @target, which is zero if that is not known. */
static int flow__resolve(struct cs_etm_flow *flow, u64 target, enum cs_etm_insn_set set, u64 time)
{
	struct cs_etm_event *edge = &flow->edge;
	u64 weight = flow->edge_weight;

	edge->target = target;
	edge->time = time;
	if (edge->flags == FLAGS_IRET && target && flow__returns_from_syscall(flow, target, set))
		edge->flags = FLAGS_SYSRET;
	/* That returns from nothing: the guest's exit comes back into the same calls. */
	if (edge->flags == FLAGS_IRET && flow__enters_guest(flow, edge)) {
		edge->flags = FLAGS_VMENTRY;
		edge->branch = CS_ETM_BRANCH_NONE;
	}

	flow->edge_weight = 0;
	return weight ? cs_etm_sampler__instruction(&flow->sampler, edge, weight) : 0;
}

/* A direct branch shows its target even if the trace never gets there. */
static u64 flow__direct_target(struct cs_etm_flow *flow)
{
	const struct cs_etm_event *edge = &flow->edge;
	u64 target;

	if (flow->last_set == CS_ETM_A64 &&
	    cs_etm_memory__direct_target(flow->stacks.memory, &edge->place, edge->ip, &target))
		return target;
	return 0;
}

/* Trace stops on its way to @target, which is zero if that is not known. */
static int flow__stop(struct cs_etm_flow *flow, u64 target, u64 time)
{
	enum cs_etm_flow_state state = flow->state;
	struct cs_etm_event *edge = &flow->edge;
	u64 next = flow->next_ip;
	int err = 0;

	if (state == CS_ETM_FLOW_STOPPED)
		return 0;

	if (state == CS_ETM_FLOW_RUNNING) {
		*edge = flow->last;
		edge->flags = PERF_IP_FLAG_BRANCH | flow->tx_flag;
		edge->branch = CS_ETM_BRANCH_NONE;
	} else if (state == CS_ETM_FLOW_BRANCHED) {
		next = target ?: flow__direct_target(flow);
		err = flow__resolve(flow, next, flow->last_set, time);
		flow->last.target = next;
	} else if (edge->flags & PERF_IP_FLAG_INTERRUPT && !edge->size) {
		/* Nobody saw a handler being called, whether for an interrupt or for a fault. */
		edge->flags &= ~(PERF_IP_FLAG_CALL | PERF_IP_FLAG_INTERRUPT);
		edge->flags |= PERF_IP_FLAG_ASYNC;
	}
	edge->flags |= PERF_IP_FLAG_TRACE_END;
	edge->time = time;
	flow->state = CS_ETM_FLOW_STOPPED;

	flow->last.time = time;
	if (!err && flow->last.size)
		err = cs_etm_sampler__stop(&flow->sampler, &flow->last);
	err = err ?: cs_etm_unit_stacks__branch(&flow->stacks, edge, NULL);
	cs_etm_unit_stacks__end(&flow->stacks, next, state == CS_ETM_FLOW_EXCEPTED);
	return err ?: cs_etm_sampler__branch(&flow->sampler, edge);
}

static int flow__start(struct cs_etm_flow *flow, u64 addr, u64 time)
{
	const struct cs_etm_place *place = &flow->consumer.place;
	const struct cs_etm_event event = {
		.place = *place,
		.target = addr,
		.time = time,
		.flags = PERF_IP_FLAG_BRANCH | PERF_IP_FLAG_TRACE_BEGIN | flow->tx_flag,
	};

	flow->last = (struct cs_etm_event){ .place = *place, .ip = addr };
	return cs_etm_unit_stacks__begin(&flow->stacks, place, addr) ?:
	       cs_etm_sampler__restart(&flow->sampler, place->task, time) ?:
	       cs_etm_sampler__branch(&flow->sampler, &event);
}

/* Execution is at @addr: that finishes the event that was kept back, or begins the trace. */
static int flow__arrive(struct cs_etm_flow *flow, u64 addr, enum cs_etm_insn_set set, u64 time)
{
	const struct cs_etm_place *place = &flow->consumer.place;
	int err = 0;

	/* Both addresses of a sample are looked up in one machine. */
	if (flow->state != CS_ETM_FLOW_STOPPED &&
	    flow->last.place.task->machine != place->task->machine) {
		err = flow__stop(flow, 0, time);
		if (err)
			return err;
	}

	if (flow->state == CS_ETM_FLOW_BRANCHED || flow->state == CS_ETM_FLOW_EXCEPTED) {
		if (flow->state == CS_ETM_FLOW_BRANCHED)
			flow->last.target = addr;
		err = flow__resolve(flow, addr, set, time) ?:
		      cs_etm_unit_stacks__branch(&flow->stacks, &flow->edge, place) ?:
		      cs_etm_sampler__branch(&flow->sampler, &flow->edge);
	} else {
		/* No branch leads here, so something in between is missing. */
		if (flow->state == CS_ETM_FLOW_RUNNING && addr != flow->next_ip)
			err = flow__stop(flow, 0, time);
		if (!err && flow->state == CS_ETM_FLOW_STOPPED)
			err = flow__start(flow, addr, time);
	}
	flow->state = CS_ETM_FLOW_RUNNING;
	flow->next_ip = addr;
	if (!place->el)
		task__forget_exception(place->task);

	if (!err && flow->sampler.task != place->task)
		err = cs_etm_sampler__restart(&flow->sampler, place->task, time);
	return err ?: cs_etm_unit_stacks__move(&flow->stacks, place);
}

/* This fills @event in place, because to copy one that has just been written stalls the CPU. */
static inline void flow__last_of(const struct cs_etm_flow *flow, const struct cs_etm_range *range,
				 struct cs_etm_event *event)
{
	event->place = flow->consumer.place;
	event->ip = cs_etm_range__last_ip(range);
	event->target = 0;
	event->time = 0;
	event->insns_ahead = 0;
	event->flags = range__flags(range) | flow->tx_flag;
	event->size = cs_etm_range__last_size(range);
	event->branch = range->branch;
	event->indirect = range->flags & CS_ETM_RANGE_INDIRECT;
}

/* All of @range has run. */
static void flow__leave(struct cs_etm_flow *flow, const struct cs_etm_range *range)
{
	flow__last_of(flow, range, &flow->last);
	flow->last_set = range__set(range);
	flow->next_ip = range->start + range->size;
	if (range->flags & CS_ETM_RANGE_TAKEN) {
		flow__last_of(flow, range, &flow->edge);
		flow->state = CS_ETM_FLOW_BRANCHED;
	}
}

/* Find the instruction that @index others come before in @range. */
static void flow__locate(struct cs_etm_flow *flow, const struct cs_etm_range *range, u32 index,
			 struct cs_etm_event *event)
{
	event->size = 4;
	if (range__set(range) != CS_ETM_T32) {
		event->ip = range->start + 4 * index;
		return;
	}

	for (event->ip = range->start;; event->ip += event->size) {
		u32 opcode = 0;

		cs_etm_memory__opcode(flow->stacks.memory, &event->place, event->ip, &opcode);
		event->size = t32_insn_size(opcode);
		if (!index--)
			return;
	}
}

/* Sample the instruction that has just run. That of a taken branch waits for its target. */
static int flow__sample(struct cs_etm_flow *flow, const struct cs_etm_ranges *at)
{
	const struct cs_etm_range *range = &at->batch->ranges[at->first];
	struct cs_etm_event event;
	u64 weight;

	flow__last_of(flow, range, &event);
	event.time = cs_etm_dates__finished(at->dates, at->done);
	weight = cs_etm_sampler__end_period(&flow->sampler, event.time);

	if (at->done != range->insns) {
		event.flags = flow->tx_flag;
		flow__locate(flow, range, at->done - cs_etm_batch__insns(at->batch, at->first) - 1,
			     &event);
	} else if (range->flags & CS_ETM_RANGE_TAKEN) {
		flow->edge_weight = weight;
		return 0;
	} else if (!range->branch &&
		   flow__is_svc(flow, &event.place, event.ip, range__set(range))) {
		event.flags |= FLAGS_SYSCALL;
	}
	return cs_etm_sampler__instruction(&flow->sampler, &event, weight);
}

static void flow__pass_quiet(struct cs_etm_flow *flow, const struct cs_etm_range *from,
			     const struct cs_etm_range *to)
{
	if (flow->stacks.shared->nr_branches && from != to)
		cs_etm_ring__add_ranges(&flow->stacks.ring, from, to - from, flow->tx_flag);
}

/*
 * Sample the branches of the ranges that end before @position. Their targets are
 * at hand, so nothing is kept back. This stops at an exception return.
 */
static int flow__pass_branches(struct cs_etm_flow *flow, struct cs_etm_ranges *at, u32 position)
{
	const struct cs_etm_range *from = &at->batch->ranges[at->first], *range = from;
	const struct cs_etm_place *place = &flow->consumer.place;
	int err = 0;

	while (!err && range->insns < position) {
		struct cs_etm_extent unsampled =
			cs_etm_sampler__unsampled(&flow->sampler, place, range->start);
		struct cs_etm_event event;

		while (range->insns < position && cs_etm_range__is_quiet(range, unsampled))
			range++;
		if (range->insns >= position || range->branch == CS_ETM_BRANCH_ERET)
			break;

		flow__last_of(flow, range, &event);
		event.target = range[1].start;
		event.time = cs_etm_dates__started_next(at->dates, range->insns, &at->date);
		event.insns_ahead = range->insns - at->done;
		flow__pass_quiet(flow, from, range);
		err = cs_etm_unit_stacks__branch(&flow->stacks, &event, place) ?:
		      cs_etm_sampler__branch(&flow->sampler, &event);
		from = ++range;
	}
	at->first = range - at->batch->ranges;
	flow__pass_quiet(flow, from, range);
	return err;
}

/* Give a sink all the branches up to range @end in one sample. They leave the stack alone. */
static int flow__pass_steps(struct cs_etm_flow *flow, struct cs_etm_ranges *at, u32 end)
{
	const struct cs_etm_range *ranges = at->batch->ranges, *range = NULL;
	struct cs_etm_synth *synth = flow->sampler.synth;
	u64 insns = flow->consumer.place.task->insns - at->done, time = 0;
	u32 taken[CS_ETM_MAX_BALANCED], nr = 0;
	struct cs_etm_event event;

	/* The CPU could not predict which are taken, so do not branch on that. */
	for (; at->first < end; at->first++) {
		taken[nr] = at->first;
		nr += ranges[at->first].flags & CS_ETM_RANGE_TAKEN;
	}

	for (u32 i = 0; i < nr; i++) {
		struct call_branch *step = &synth->steps[i];

		range = &ranges[taken[i]];
		time = cs_etm_dates__started_next(at->dates, range->insns, &at->date);
		step->ip = cs_etm_range__last_ip(range);
		step->addr = range[1].start;
		step->flags = range__flags(range);
		step->clock.time = cs_etm_clock__sample_time(synth->clock, time);
		step->clock.insns = insns + range->insns;
		/* A call of the next instruction is only a way to read the program counter. */
		if (step->addr == cs_etm_range__end(range))
			step->flags &= ~PERF_IP_FLAG_CALL;
	}
	if (!range)
		return 0;

	flow__last_of(flow, range, &event);
	event.target = range[1].start;
	event.time = time;
	event.insns_ahead = range->insns - at->done;
	return cs_etm_sampler__steps(&flow->sampler, &event, nr - 1);
}

/* As flow__pass_branches(), but a balanced run makes only one sample. */
static int flow__pass_runs(struct cs_etm_flow *flow, struct cs_etm_ranges *at, u32 position)
{
	const struct cs_etm_batch *batch = at->batch;
	const struct cs_etm_balanced *run = cs_etm_batch__balanced_from(batch, at->first);
	int err = 0;

	for (; !err && run < batch->balanced + batch->nr_balanced; run++) {
		if (batch->ranges[run->end - 1].insns >= position)
			break;
		err = flow__pass_branches(flow, at, batch->ranges[run->first].insns);
		if (err || at->first < run->first)
			return err;
		if (cs_etm_unit_stacks__follows(&flow->stacks))
			err = flow__pass_steps(flow, at, run->end);
	}
	return err ?: flow__pass_branches(flow, at, position);
}

/* Pass over the ranges that end before @position. */
static int flow__skip(struct cs_etm_flow *flow, struct cs_etm_ranges *at, u32 position)
{
	const struct cs_etm_range *ranges = at->batch->ranges;
	u32 from = at->first;

	if (ranges[from].insns >= position)
		return 0;
	if (flow->sampler.synth->steps && machine__is_host(flow->consumer.place.task->machine))
		return flow__pass_runs(flow, at, position);
	if (flow->samples_branches)
		return flow__pass_branches(flow, at, position);

	at->first = cs_etm_ranges__find(at, position);
	return cs_etm_unit_stacks__ranges(&flow->stacks, at->batch, from, at->first, flow->tx_flag);
}

static int flow__run(struct cs_etm_consumer *consumer, const struct cs_etm_ranges *ranges,
		     u32 until)
{
	bool entering = ranges->done == cs_etm_batch__insns(ranges->batch, ranges->first);
	struct cs_etm_flow *flow = consumer__flow(consumer);
	struct cs_etm_ranges at = *ranges;
	int err = 0;

	flow->batch = at.batch;
	while (!err && at.first < at.end) {
		const struct cs_etm_range *range = &at.batch->ranges[at.first];
		u32 position;
		u64 due;

		if (entering)
			err = flow__arrive(flow, range->start, range__set(range),
					   cs_etm_dates__started_next(at.dates, at.done, &at.date));
		if (err || at.done >= until)
			break;

		due = cs_etm_sampler__due(&flow->sampler, at.dates, at.done);
		position = min_t(u64, due, until);
		err = flow__skip(flow, &at, position);
		range = &at.batch->ranges[at.first];
		position = min(position, range->insns);

		cs_etm_sampler__count_insns(&flow->sampler, at.dates, at.done, position);
		at.done = position;
		if (!err && position == due)
			err = flow__sample(flow, &at);

		entering = position == range->insns;
		if (entering) {
			flow__leave(flow, range);
			at.first++;
		}
	}
	return err;
}

static u64 flow__due(const struct cs_etm_consumer *consumer, const struct cs_etm_ranges *ranges)
{
	const struct cs_etm_flow *flow = consumer__flow(consumer);
	const struct cs_etm_synth *synth = flow->sampler.synth;
	u64 due = cs_etm_sampler__due(&flow->sampler, ranges->dates, ranges->done);

	/* Only on this clock can a unit that falls behind catch up. */
	if (!flow->samples_branches ||
	    (synth->any_order && synth->clock->mode == CS_ETM_CLOCK_SIDEBAND))
		return due;
	return min_t(u64, due, ranges->batch->ranges[ranges->first].insns);
}

static int flow__exception(struct cs_etm_flow *flow, const struct cs_etm_note *note, u64 time)
{
	const struct cs_etm_config *config = flow->stacks.memory->config;
	const struct cs_etm_exception *type = cs_etm_exception__find(config, note->number);
	struct cs_etm_event *edge = &flow->edge;
	int err = 0;

	/* With no return address, there is no telling where a branch before it went. */
	if (note->has_address)
		err = flow__arrive(flow, note->value, flow->last_set, time);
	else if (flow->state != CS_ETM_FLOW_RUNNING)
		err = flow__stop(flow, 0, time);
	if (err || flow->state == CS_ETM_FLOW_STOPPED)
		return err;

	*edge = (struct cs_etm_event){
		.place = flow->consumer.place,
		.ip = flow->next_ip,
		.time = time,
		.flags = type->class == CS_ETM_EXCEPTION_ASYNC ? FLAGS_HW_INT : FLAGS_INT,
	};
	flow->state = CS_ETM_FLOW_EXCEPTED;

	if (type->class == CS_ETM_EXCEPTION_CALL && flow->last.size &&
	    flow->last.ip + flow->last.size == flow->next_ip) {
		edge->place = flow->last.place;
		edge->ip = flow->last.ip;
		edge->size = flow->last.size;
		if (flow__is_svc(flow, &edge->place, edge->ip, flow->last_set))
			edge->flags = FLAGS_SYSCALL;
	}
	if (!edge->place.el) {
		edge->place.task->in_syscall = edge->flags == FLAGS_SYSCALL;
		edge->place.task->interrupted = edge->flags != FLAGS_SYSCALL;
	}
	edge->flags |= flow->tx_flag;

	if (type->class == CS_ETM_EXCEPTION_CALL)
		return 0;
	return cs_etm_sampler__exception(&flow->sampler, edge, note->number, type->name);
}

static int flow__transaction(struct cs_etm_flow *flow, enum cs_etm_note_type type, u64 time)
{
	struct cs_etm_event event = flow->last;
	int err = 0;

	flow->tx_flag = type == CS_ETM_NOTE_TX_START ? PERF_IP_FLAG_IN_TX : 0;
	/* A transaction may also have been under way when the trace began. */
	if (flow->state == CS_ETM_FLOW_STOPPED || !flow->last.size)
		return 0;

	/* Where a branch or an exception was going is no longer of any account. */
	if (type == CS_ETM_NOTE_TX_FAIL)
		err = flow__resolve(flow, 0, flow->last_set, time);

	event.time = time;
	event.target = 0;
	event.branch = CS_ETM_BRANCH_NONE;
	event.flags = type == CS_ETM_NOTE_TX_FAIL ? PERF_IP_FLAG_BRANCH | PERF_IP_FLAG_TX_ABORT :
						    flow->tx_flag;
	err = err ?: cs_etm_sampler__transaction(&flow->sampler, &event);
	if (type == CS_ETM_NOTE_TX_FAIL) {
		flow->edge = event;
		flow->state = CS_ETM_FLOW_EXCEPTED;
	}
	return err;
}

/* To whatever follows calls, a digest is a jump within a function. */
static int flow__digest(struct cs_etm_flow *flow, const struct cs_etm_note *note, u64 time)
{
	const struct cs_etm_event event = {
		.place = flow->consumer.place,
		.ip = note->value,
		.target = note->value,
		.time = time,
		.flags = PERF_IP_FLAG_BRANCH,
	};

	flow->next_ip = note->value;
	return cs_etm_sampler__digest(&flow->sampler, &event,
				      flow->batch->totals + note->totals.first, note->totals.nr);
}

static int flow__note(struct cs_etm_consumer *consumer, const struct cs_etm_note *note, u64 time)
{
	struct cs_etm_flow *flow = consumer__flow(consumer);
	u64 cycles = note->spans_gap ? 0 : note->value;

	if (note->type == CS_ETM_NOTE_EXCEPTION)
		return flow__exception(flow, note, time);
	if (note->type == CS_ETM_NOTE_DIGEST)
		return flow__digest(flow, note, time);
	if (note->type != CS_ETM_NOTE_CYCLES)
		return flow__transaction(flow, note->type, time);

	flow->last.time = time;
	cs_etm_unit_stacks__cycles(&flow->stacks, cycles);
	return cs_etm_sampler__cycles(&flow->sampler, &flow->last, cycles);
}

static int flow__gap(struct cs_etm_consumer *consumer, enum cs_etm_gap reason, u64 target, u64 time)
{
	struct cs_etm_flow *flow = consumer__flow(consumer);
	int err = flow__stop(flow, target, time);

	/* Cycles that are counted after a loss are not the last instruction's. */
	if (cs_etm_gap__effects[reason].hides_cpu)
		flow->last.size = 0;
	if (cs_etm_gap__effects[reason].drop == CS_ETM_DROP_ALL)
		task__forget_exception(consumer->place.task);
	cs_etm_unit_stacks__gap(&flow->stacks, reason);
	return err;
}

static void flow__begin(struct cs_etm_consumer *consumer)
{
	struct cs_etm_flow *flow = consumer__flow(consumer);

	flow->tx_flag = 0;
	flow->last.size = 0;
	cs_etm_unit_stacks__begin_record(&flow->stacks);
}

int cs_etm_flow__init(struct cs_etm_flow *flow, struct cs_etm_synth *synth,
		      struct cs_etm_stacks *stacks, struct cs_etm_memory *memory,
		      const bool *per_thread)
{
	*flow = (struct cs_etm_flow){
		.consumer = {
			.begin = flow__begin,
			.run = flow__run,
			.due = flow__due,
			.note = flow__note,
			.gap = flow__gap,
		},
		.samples_branches = cs_etm_synth__wants(synth, CS_ETM_SYNTH_BRANCHES),
	};
	cs_etm_sampler__init(&flow->sampler, synth, &flow->stacks, per_thread);
	return cs_etm_unit_stacks__init(&flow->stacks, stacks, memory);
}

void cs_etm_flow__exit(struct cs_etm_flow *flow)
{
	cs_etm_unit_stacks__exit(&flow->stacks);
}
