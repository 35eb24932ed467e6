// SPDX-License-Identifier: GPL-2.0
#include <errno.h>

#include "../decode/a64.h"
#include "callstack.h"
#include "exception.h"
#include "flow.h"
#include "util/auxtrace.h"
#include "util/event.h"

#define FLAGS_CALL	(PERF_IP_FLAG_BRANCH | PERF_IP_FLAG_CALL)
#define FLAGS_RETURN	(PERF_IP_FLAG_BRANCH | PERF_IP_FLAG_RETURN)
#define FLAGS_SYSCALL	(FLAGS_CALL | PERF_IP_FLAG_SYSCALLRET)
#define FLAGS_SYSRET	(FLAGS_RETURN | PERF_IP_FLAG_SYSCALLRET)
#define FLAGS_INT	(FLAGS_CALL | PERF_IP_FLAG_INTERRUPT)
#define FLAGS_IRET	(FLAGS_RETURN | PERF_IP_FLAG_INTERRUPT)
#define FLAGS_HW_INT	(FLAGS_INT | PERF_IP_FLAG_ASYNC)

#define STEP_CALLS	(BIT(CS_ETM_BRANCH_CALL) | BIT(CS_ETM_BRANCH_RETURN) | \
			 BIT(CS_ETM_BRANCH_ERET))

void cs_etm_flow__init(struct cs_etm_flow *flow, struct cs_etm_sampler *sampler,
		       struct cs_etm_losses *losses, int unit)
{
	const struct cs_etm_synth *synth = sampler->synth;

	*flow = (struct cs_etm_flow){
		.sampler = sampler,
		.memory = sampler->memory,
		.losses = losses,
		.unit = unit,
	};
	if (synth->callstacks || cs_etm_synth__wants(synth, CS_ETM_SYNTH_BRANCHES))
		flow->stepped = STEP_CALLS;
	if (cs_etm_synth__wants(synth, CS_ETM_SYNTH_BRANCHES) &&
	    synth->branch_filter & PERF_IP_FLAG_BRANCH)
		flow->stepped |= BIT(CS_ETM_BRANCH_JUMP);
}

int cs_etm_flow__reschedule(struct cs_etm_flow *flow)
{
	const struct cs_etm_memory *memory = flow->memory;

	flow->place.el = flow->context.el;
	flow->place.task = cs_etm_tasks__resolve(memory->tasks, memory->config, &flow->context,
						 memory->tid);
	return flow->place.task ? 0 : -ENOMEM;
}

int cs_etm_flow__begin(struct cs_etm_flow *flow, u64 extent, int cpu, bool cut)
{
	flow->context = (struct cs_etm_context){ .el = CS_ETM_EL_UNKNOWN };
	flow->place.cpu = cpu;
	flow->extent = extent;
	flow->tx_flag = 0;
	/* What a snapshot leaves out is no error, but any thread may have run in it. */
	flow->lost = cut ? CS_ETM_LOSS_NO_SYNC : 0;
	flow->unseen = false;
	if (cut)
		cs_etm_flow__blink(flow);
	return cs_etm_flow__reschedule(flow);
}

static enum cs_etm_insn_set range__set(const struct cs_etm_range *range)
{
	return range->flags >> CS_ETM_RANGE_SET_SHIFT;
}

static bool flow__is_svc(struct cs_etm_flow *flow, const struct cs_etm_place *place, u64 ip,
			 enum cs_etm_insn_set set)
{
	u32 opcode;

	if (!cs_etm_memory__opcode(flow->memory, place, ip, &opcode))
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

/* The trace does not say what an exception return returns from. */
static bool flow__returns_from_syscall(struct cs_etm_flow *flow, u64 target,
				       enum cs_etm_insn_set set)
{
	if ((flow->place.el && flow->place.el != CS_ETM_EL_UNKNOWN) ||
	    target == flow->place.task->interrupted_at)
		return false;
	return flow__is_svc(flow, &flow->place, target - (set == CS_ETM_T32 ? 2 : 4), set);
}

static void flow__aim_edge(struct cs_etm_flow *flow, u64 target, enum cs_etm_insn_set set)
{
	flow->edge.target = target;
	if (flow->edge.flags == FLAGS_IRET && target &&
	    flow__returns_from_syscall(flow, target, set))
		flow->edge.flags = FLAGS_SYSRET;
}

static int flow__emit(struct cs_etm_flow *flow, const struct cs_etm_event *event)
{
	int err = flow->sampler->synth->callstacks ? cs_etm_callstack__follow(event) : 0;

	return err ?: cs_etm_sampler__branch(flow->sampler, event);
}

/* A direct branch shows its target even if the trace never gets there. */
static u64 flow__direct_target(struct cs_etm_flow *flow)
{
	const struct cs_etm_event *edge = &flow->edge;
	u64 target;
	u32 opcode;

	if (range__set(&flow->last_range) == CS_ETM_A64 &&
	    cs_etm_memory__opcode(flow->memory, &edge->place, edge->ip, &opcode) &&
	    cs_etm_a64__direct_target(opcode, edge->ip, &target))
		return target;
	return 0;
}

int cs_etm_flow__stop(struct cs_etm_flow *flow, u64 target, u64 time)
{
	struct cs_etm_event *edge = &flow->edge;
	struct cs_etm_pause pause = {
		.ip = flow->next_ip,
		.losses = flow->losses->total,
		.extent = flow->extent,
		.by_exception = flow->state == CS_ETM_FLOW_EXCEPTED,
	};
	int err = 0;

	if (flow->state == CS_ETM_FLOW_STOPPED)
		return 0;

	if (flow->state == CS_ETM_FLOW_RUNNING) {
		*edge = flow->last;
		edge->flags = PERF_IP_FLAG_BRANCH | flow->tx_flag;
		edge->target = 0;
	} else if (flow->state == CS_ETM_FLOW_BRANCHED) {
		flow__aim_edge(flow, target ?: flow__direct_target(flow),
			       range__set(&flow->last_range));
		pause.ip = edge->target;
	} else {
		edge->target = 0;
		/* Nobody saw a handler being called. */
		if (edge->flags & PERF_IP_FLAG_ASYNC)
			edge->flags &= ~(PERF_IP_FLAG_CALL | PERF_IP_FLAG_INTERRUPT);
	}
	edge->flags |= PERF_IP_FLAG_TRACE_END;
	edge->time = time;
	edge->place.task->pause = pause;
	flow->state = CS_ETM_FLOW_STOPPED;

	flow->last.time = time;
	if (flow->last.size)
		err = cs_etm_sampler__stop(flow->sampler, &flow->last);
	return err ?: flow__emit(flow, edge);
}

static int flow__start(struct cs_etm_flow *flow, u64 addr, u64 time)
{
	const struct cs_etm_pause now = { .losses = flow->losses->total, .extent = flow->extent };
	const struct cs_etm_event event = {
		.place = flow->place,
		.target = addr,
		.time = time,
		.flags = PERF_IP_FLAG_BRANCH | PERF_IP_FLAG_TRACE_BEGIN | flow->tx_flag,
	};
	int err = 0;

	/* Threads tend to wait at one address, so coming back to it then proves nothing. */
	if (flow->unseen || flow->place.task->pause.losses < flow->blind)
		cs_etm_task__drop_stack(flow->place.task, flow->place.cpu);
	if (flow->sampler->synth->callstacks)
		err = cs_etm_callstack__resume(&event, &now);

	flow->last = (struct cs_etm_event){ .place = flow->place, .ip = addr };
	flow->lost = 0;
	flow->unseen = false;
	cs_etm_sampler__restart(flow->sampler, flow->place.task, time);
	return err ?: cs_etm_sampler__branch(flow->sampler, &event);
}

/* Execution is at @addr: that finishes the event that was kept back, or begins the trace. */
static int flow__arrive(struct cs_etm_flow *flow, u64 addr, enum cs_etm_insn_set set, u64 time)
{
	struct cs_etm_event *edge = &flow->edge;
	int err = 0;

	if (flow->state == CS_ETM_FLOW_BRANCHED || flow->state == CS_ETM_FLOW_EXCEPTED) {
		flow__aim_edge(flow, addr, set);
		edge->time = time;
		err = flow__emit(flow, edge);
	} else {
		/* No branch leads here, so something in between is missing. */
		if (flow->state == CS_ETM_FLOW_RUNNING && addr != flow->next_ip)
			err = cs_etm_flow__stop(flow, 0, time);
		if (!err && flow->state == CS_ETM_FLOW_STOPPED)
			err = flow__start(flow, addr, time);
	}

	if (flow->sampler->task != flow->place.task)
		cs_etm_sampler__restart(flow->sampler, flow->place.task, time);
	flow->place.task->unit = flow->unit;
	if (flow->place.task->awaited == flow->unit)
		flow->place.task->awaited = -1;
	flow->state = CS_ETM_FLOW_RUNNING;
	flow->next_ip = addr;
	return err;
}

static struct cs_etm_event flow__last_of(const struct cs_etm_flow *flow,
					 const struct cs_etm_range *range)
{
	return (struct cs_etm_event){
		.place = flow->place,
		.ip = cs_etm_range__last_ip(range),
		.flags = range__flags(range) | flow->tx_flag,
		.size = cs_etm_range__last_size(range),
	};
}

/* All of @range has run. */
static void flow__leave(struct cs_etm_flow *flow, const struct cs_etm_range *range)
{
	flow->last = flow__last_of(flow, range);
	flow->last_range = *range;
	flow->next_ip = range->start + range->size;
	if (range->flags & CS_ETM_RANGE_TAKEN) {
		flow->edge = flow->last;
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

		/* The first halfword of a 32-bit instruction is 0xe800 or more. */
		cs_etm_memory__opcode(flow->memory, &flow->place, event->ip, &opcode);
		event->size = (opcode & 0xffff) >= 0xe800 ? 4 : 2;
		if (!index--)
			return;
	}
}

/* Sample the instruction that has just run. */
static int flow__sample(struct cs_etm_flow *flow, const struct cs_etm_batch *batch, u64 time)
{
	const struct cs_etm_range *range = &batch->ranges[flow->range];
	struct cs_etm_event event = flow__last_of(flow, range);

	if (flow->done != range->insns) {
		event.flags = flow->tx_flag;
		flow__locate(flow, range, flow->done - cs_etm_batch__insns(batch, flow->range) - 1,
			     &event);
	} else if (!range->branch &&
		   flow__is_svc(flow, &flow->place, event.ip, range__set(range))) {
		event.flags |= FLAGS_SYSCALL;
	}
	event.time = time;
	return cs_etm_sampler__instruction(flow->sampler, &event);
}

/* Pass over the ranges that end before @position and make no sample. */
static void flow__skip(struct cs_etm_flow *flow, const struct cs_etm_batch *batch, u32 nr_ranges,
		       u32 position)
{
	const struct cs_etm_range *ranges = batch->ranges;
	u32 to = flow->range;

	if (flow->stepped) {
		while (ranges[to].insns < position && !(ranges[to].flags & CS_ETM_RANGE_TAKEN &&
							flow->stepped & BIT(ranges[to].branch)))
			to++;
	} else if (ranges[to].insns < position) {
		/* A range has at least one instruction, which bounds the search. */
		u32 nr = min(nr_ranges - to, position - flow->done);

		for (; nr > 1; nr -= nr / 2)
			to += ranges[to + nr / 2 - 1].insns < position ? nr / 2 : 0;
	}
	if (to == flow->range)
		return;

	cs_etm_ring__add_ranges(&flow->sampler->ring, &ranges[flow->range], to - flow->range,
				flow->tx_flag);
	flow->range = to;
}

int cs_etm_flow__run(struct cs_etm_flow *flow, const struct cs_etm_batch *batch, u32 nr_ranges,
		     const struct cs_etm_line *line, u32 until)
{
	bool entering = flow->done == cs_etm_batch__insns(batch, flow->range);
	int err = 0;

	while (!err && flow->range < nr_ranges) {
		const struct cs_etm_range *range = &batch->ranges[flow->range];
		u32 position;
		u64 due;

		if (entering)
			err = flow__arrive(flow, range->start, range__set(range),
					   cs_etm_line__time(line, flow->done));
		if (err || flow->done >= until)
			break;

		due = cs_etm_sampler__due(flow->sampler, line, flow->done);
		position = min_t(u64, due, until);
		flow__skip(flow, batch, nr_ranges, position);
		range = &batch->ranges[flow->range];
		position = min(position, range->insns);

		cs_etm_sampler__count_insns(flow->sampler, line, position - flow->done);
		flow->done = position;
		if (position == due)
			err = flow__sample(flow, batch, cs_etm_line__time(line, position));

		entering = position == range->insns;
		if (entering) {
			flow__leave(flow, range);
			flow->range++;
		}
	}
	return err;
}

u64 cs_etm_flow__due(const struct cs_etm_flow *flow, const struct cs_etm_batch *batch,
		     const struct cs_etm_line *line)
{
	u64 due = cs_etm_sampler__due(flow->sampler, line, flow->done);

	if (cs_etm_synth__wants(flow->sampler->synth, CS_ETM_SYNTH_BRANCHES))
		return min_t(u64, due, batch->ranges[flow->range].insns);
	return due;
}

static int flow__exception(struct cs_etm_flow *flow, const struct cs_etm_note *note, u64 time)
{
	const struct cs_etm_exception *type = cs_etm_exception__find(flow->memory->config,
								     note->number);
	enum cs_etm_insn_set set = range__set(&flow->last_range);
	struct cs_etm_event *edge = &flow->edge;
	int err = 0;

	/* With no return address, there is no telling where a branch before it went. */
	if (note->has_address)
		err = flow__arrive(flow, note->value, set, time);
	else if (flow->state != CS_ETM_FLOW_RUNNING)
		err = cs_etm_flow__stop(flow, 0, time);
	if (err || flow->state == CS_ETM_FLOW_STOPPED)
		return err;

	*edge = (struct cs_etm_event){
		.place = flow->place,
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
		if (flow__is_svc(flow, &edge->place, edge->ip, set))
			edge->flags = FLAGS_SYSCALL;
	}
	if (!edge->place.el)
		edge->place.task->interrupted_at = edge->size ? 0 : edge->ip;
	edge->flags |= flow->tx_flag;

	if (type->class == CS_ETM_EXCEPTION_CALL)
		return 0;
	return cs_etm_sampler__exception(flow->sampler, edge, note->number, type->name);
}

static int flow__transaction(struct cs_etm_flow *flow, enum cs_etm_note_type type, u64 time)
{
	struct cs_etm_event event = flow->last;
	int err;

	flow->tx_flag = type == CS_ETM_NOTE_TX_START ? PERF_IP_FLAG_IN_TX : 0;
	/* A transaction may also have been under way when the trace began. */
	if (flow->state == CS_ETM_FLOW_STOPPED || !flow->last.size)
		return 0;

	event.time = time;
	event.flags = type == CS_ETM_NOTE_TX_FAIL ? PERF_IP_FLAG_BRANCH | PERF_IP_FLAG_TX_ABORT :
						    flow->tx_flag;
	err = cs_etm_sampler__transaction(flow->sampler, &event);
	if (err || type != CS_ETM_NOTE_TX_FAIL)
		return err;

	/* Where a branch or an exception was going is no longer of any account. */
	flow->edge = event;
	flow->state = CS_ETM_FLOW_EXCEPTED;
	return 0;
}

static int flow__report(struct cs_etm_flow *flow, enum cs_etm_loss kind, u64 bytes, u64 ip,
			u64 time)
{
	flow->lost = kind;
	return cs_etm_losses__report(flow->losses, kind, bytes, &flow->place, ip,
				     cs_etm_clock__sample_time(flow->sampler->synth->clock, time));
}

int cs_etm_flow__lose(struct cs_etm_flow *flow, enum cs_etm_loss kind, u64 bytes, u64 time)
{
	int err = cs_etm_flow__stop(flow, 0, time);

	/* Even if it resumes at the same address, it may have been anywhere in between. */
	if (flow->last.place.task && kind != CS_ETM_LOSS_NO_SOURCE)
		cs_etm_task__drop_stack(flow->last.place.task, flow->last.place.cpu);
	flow->last = (struct cs_etm_event){ .ip = flow->last.ip };
	cs_etm_flow__blink(flow);
	return err ?: flow__report(flow, kind, bytes, flow->last.ip, time);
}

static int flow__skipped(struct cs_etm_flow *flow, u64 bytes, u64 time)
{
	/* The search for sync is part of the loss that led to it. */
	if (flow->lost == CS_ETM_LOSS_BAD_PACKET || flow->lost == CS_ETM_LOSS_OVERFLOW)
		flow->losses->bytes[flow->lost] += bytes;
	else if (flow->lost != CS_ETM_LOSS_NO_SYNC)
		return cs_etm_flow__lose(flow, CS_ETM_LOSS_NO_SYNC, bytes, time);
	return 0;
}

int cs_etm_flow__note(struct cs_etm_flow *flow, const struct cs_etm_note *note, u64 time)
{
	switch (note->type) {
	case CS_ETM_NOTE_CONTEXT:
		flow->context = note->context;
		return cs_etm_flow__reschedule(flow);
	case CS_ETM_NOTE_TRACE_ON:
		return cs_etm_flow__stop(flow, note->value, time);
	case CS_ETM_NOTE_EXCEPTION:
		/* In unreadable code, it would only add a begin and an end with nothing between. */
		if (flow->lost == CS_ETM_LOSS_NO_CODE)
			return 0;
		return flow__exception(flow, note, time);
	case CS_ETM_NOTE_CYCLES:
		flow->last.time = time;
		return cs_etm_sampler__cycles(flow->sampler, &flow->last,
					      note->spans_gap ? 0 : note->value);
	case CS_ETM_NOTE_TX_START:
	case CS_ETM_NOTE_TX_COMMIT:
	case CS_ETM_NOTE_TX_FAIL:
		return flow__transaction(flow, note->type, time);
	case CS_ETM_NOTE_OVERFLOW:
		return cs_etm_flow__lose(flow, CS_ETM_LOSS_OVERFLOW, 0, time);
	case CS_ETM_NOTE_BAD_PACKET:
		return cs_etm_flow__lose(flow, CS_ETM_LOSS_BAD_PACKET, 0, time);
	case CS_ETM_NOTE_SKIPPED:
		return flow__skipped(flow, note->value, time);
	case CS_ETM_NOTE_NO_CODE:
		/* One error for the gap, however many addresses come up in it. */
		if (flow->lost == CS_ETM_LOSS_NO_CODE)
			return 0;
		return cs_etm_flow__stop(flow, note->value, time) ?:
		       flow__report(flow, CS_ETM_LOSS_NO_CODE, 0, note->value, time);
	case CS_ETM_NOTE_TIMESTAMP:
	default:
		return 0;
	}
}
