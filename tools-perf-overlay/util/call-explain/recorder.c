// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <linux/string.h>
#include <stdlib.h>
#include <string.h>

#include "recorder.h"
#include "util/event.h"
#include "util/util.h"

/* A frame's priv has the indexes of two costs: its function's, and its latest run's or zero. */
enum { FRAME_FUNCTION, FRAME_RUN };

void call_recorder__exit(struct call_recorder *recorder)
{
	call_costs__exit(&recorder->record.costs);
	free(recorder->waits);
}

static struct call_cost *recorder__cost(struct call_recorder *recorder,
					const struct call_frame *frame, int which)
{
	return &recorder->record.costs.all[frame->priv[which]];
}

/* @before is as for call_parts__findnew(), or NULL. */
static inline struct call_cost *recorder__findnew(struct call_recorder *recorder,
						  struct call_key key, struct call_part *before)
{
	struct call_part *part = call_parts__findnew(recorder->parts, &key, before ?: key.parent);

	return call_costs__findnew(&recorder->record.costs, part ? part->outer ?: part : NULL);
}

/* The part that @frame had last: a run, or else its function. */
static struct call_part *recorder__latest(struct call_recorder *recorder,
					  const struct call_frame *frame)
{
	return recorder__cost(recorder, frame,
			      frame->priv[FRAME_RUN] ? FRAME_RUN : FRAME_FUNCTION)->part;
}

static void recorder__start(struct call_recorder *recorder)
{
	struct call_stack *stack = &recorder->caller.stack;
	struct call_record *record = &recorder->record;

	recorder->recording = true;
	recorder->base = stack->nr - 1;
	record->span.start = stack->now.time;
	record->probed = 0;
	record->recursed = 0;
	record->costs.nr = 0;
	memset(record->longest_waits, 0, sizeof(record->longest_waits));
}

/* The frame at @index, if that is part of the record, has been the innermost until now. */
static void recorder__charge(struct call_recorder *recorder, size_t index)
{
	struct call_stack *stack = &recorder->caller.stack;
	const struct call_clock now = { stack->now.time, stack->now.insns };

	if (recorder->recording && index >= recorder->base && index < stack->nr) {
		struct call_cost *cost = recorder__cost(recorder, &stack->frames[index],
							FRAME_FUNCTION);

		cost->time += now.time - recorder->charged.time;
		cost->insns += now.insns - recorder->charged.insns;
	}
	recorder->charged = now;
}

/* The run that called @frame pays for it: with a @sign of -1 at its start, and 1 at its end. */
static void recorder__charge_run(struct call_recorder *recorder, const struct call_frame *frame,
				 int sign)
{
	const struct call_stack *stack = &recorder->caller.stack;
	const struct call_frame *base = stack->frames + recorder->base;

	if (frame->inlined || frame == base)
		return;
	do
		frame--;
	while (frame > base && frame->inlined);

	if (frame->priv[FRAME_RUN])
		recorder__cost(recorder, frame, FRAME_RUN)->time +=
			sign * (s64)(stack->now.time - recorder->preempted);
}

/* All that has been recorded turns out to have been called by @row. */
static int recorder__add_caller(struct call_recorder *recorder, const struct call_row *row)
{
	struct call_part *root = recorder->parts->all[0];
	struct call_costs *costs = &recorder->record.costs;
	struct call_costs old = *costs;
	struct call_cost *cost;

	*costs = (struct call_costs){ .nr = 0 };
	cost = recorder__findnew(recorder, (struct call_key){ .parent = root, .row = row }, NULL);

	/* There are no runs, so the @before of an old cost is free to hold its new index. */
	for (u32 i = 0; cost && i < old.nr; i++) {
		struct call_key key = old.all[i].part->key;
		u32 slot, parent = 0;

		if (key.parent != root)
			parent = call_costs__find(&old, key.parent, &slot)->before;
		key.parent = costs->all[parent].part;
		cost = recorder__findnew(recorder, key, NULL);
		if (!cost)
			break;
		cost->count += old.all[i].count;
		cost->insns += old.all[i].insns;
		cost->time += old.all[i].time;
		old.all[i].before = cost - costs->all;
	}
	call_costs__exit(&old);
	return cost ? 0 : -ENOMEM;
}

int call_recorder__enter(struct call_recorder *recorder, struct call_frame *frame,
			 struct call_subject *subject)
{
	struct call_stack *stack = &recorder->caller.stack;
	struct call_key key = { .row = call_frame__usage(frame)->row };
	struct call_part *before = NULL;
	struct call_cost *cost;
	bool encloses;

	if (recorder->nr_cuts != stack->nr_cuts) {
		recorder->nr_cuts = stack->nr_cuts;
		recorder__start(recorder);
	}
	recorder__charge(recorder, stack->nr - 2);

	encloses = recorder->recording && frame->entry == CALL_ENTRY_OUTER;
	if (encloses && recorder__add_caller(recorder, key.row))
		return -ENOMEM;

	if (subject && !recorder->subject) {
		if (!encloses)
			recorder__start(recorder);
		recorder->subject = subject;
		recorder->record.began_seen = frame->entry == CALL_ENTRY_SEEN;
	} else if (subject && subject != recorder->subject) {
		subject->within = recorder->subject->row;
	} else if (subject && !recorder->record.recursed) {
		recorder->record.recursed = stack->now.time;
	}
	if (!recorder->recording)
		return 0;

	key.parent = recorder->parts->all[0];
	if (stack->nr - 1 > recorder->base) {
		key.parent = recorder__cost(recorder, frame - 1, FRAME_FUNCTION)->part;
		if (recorder->handling && !frame->inlined)
			key.parent = recorder->handling;
		before = recorder__latest(recorder, frame - 1);
	}
	cost = recorder__findnew(recorder, key, before);
	if (!cost)
		return -ENOMEM;

	frame->priv[FRAME_FUNCTION] = cost - recorder->record.costs.all;
	frame->priv[FRAME_RUN] = 0;
	cost->count++;
	if (!cost->open++)
		recorder__charge_run(recorder, frame, -1);
	return 0;
}

static void recorder__close(struct call_recorder *recorder, const struct call_frame *frame)
{
	if (!--recorder__cost(recorder, frame, FRAME_FUNCTION)->open)
		recorder__charge_run(recorder, frame, 1);
}

/* The call ends here, or is @cut. */
static int recorder__finish(struct call_recorder *recorder, bool cut)
{
	struct call_stack *stack = &recorder->caller.stack;
	struct call_subject *subject = recorder->subject;
	struct call_record *record = &recorder->record;
	const struct call_frame *top = &stack->frames[stack->nr - 1];

	recorder__charge(recorder, stack->nr - 1);
	for (size_t nr = stack->nr; nr > recorder->base; nr--)
		recorder__close(recorder, &stack->frames[nr - 1]);

	record->cut_in = cut ? recorder__cost(recorder, top, FRAME_FUNCTION)->part : NULL;
	record->span.end = stack->now.time;
	record->span.tid = recorder->caller.tid;
	record->span.cut = cut || !record->began_seen;
	strlcpy(record->comm, caller__comm(&recorder->caller), sizeof(record->comm));
	recorder->recording = false;
	recorder->subject = NULL;
	return call_subject__add(subject, record);
}

int call_recorder__leave(struct call_stack *stack, const struct call_frame *frame, bool cut)
{
	struct call_recorder *recorder = caller__recorder(call_stack__caller(stack));

	if (!recorder->recording)
		return 0;
	if (recorder->subject && (cut || stack->nr - 1 == recorder->base))
		return recorder__finish(recorder, cut);

	recorder__charge(recorder, stack->nr - 1);
	recorder__close(recorder, frame);
	return 0;
}

int call_recorder__trigger(struct call_recorder *recorder, const struct call_subject *subject,
			   const struct call_span *span)
{
	u64 now = recorder->caller.stack.now.time;

	/*
	 * The thread is at the probe on its return, and may stay there while perf takes the
	 * snapshot. Unless the call is an inner one, or was not seen lately, it is over.
	 */
	if (recorder->subject != subject || recorder->record.costs.all[0].open > 1 ||
	    call_record__has_inner(&recorder->record, span) ||
	    !call_span__is_ending(span, recorder->caller.tid, now))
		return 0;
	return recorder__finish(recorder, /*cut=*/false);
}

struct call_wait *call_recorder__wait(struct call_recorder *recorder)
{
	struct call_wait *wait = recorder->nr_waits ? &recorder->waits[recorder->nr_waits - 1] :
						      NULL;

	return wait && !wait->end ? wait : NULL;
}

int call_recorder__switch_out(struct call_recorder *recorder, u64 time, bool preempted)
{
	/* The record that ended the last wait has been lost, so nothing is known of that. */
	if (call_recorder__wait(recorder))
		recorder->nr_waits--;
	if (!recorder->recording)
		recorder->nr_waits = 0;

	if (realloc_array_as_needed(recorder->waits, recorder->max_waits, recorder->nr_waits, NULL))
		return -ENOMEM;
	recorder->waits[recorder->nr_waits++] =
		(struct call_wait){ .start = time, .preempted = preempted };
	return 0;
}

/* So much @time of the innermost function was not its own. Returns NULL if memory is short. */
static struct call_part *recorder__set_apart(struct call_recorder *recorder,
					     enum call_part_kind kind, u64 count, u64 time)
{
	const struct call_stack *stack = &recorder->caller.stack;
	const struct call_frame *frame = &stack->frames[stack->nr - 1];
	struct call_cost *cost = recorder__cost(recorder, frame, FRAME_FUNCTION);

	cost->time -= time;

	/* In the kernel, a wait would otherwise be deep in the code that stops the trace. */
	for (; kind <= CALL_PART_PREEMPTED && frame > stack->frames + recorder->base; frame--) {
		if (!strcmp(call_frame__usage(frame)->row->name, "__schedule"))
			cost = recorder__cost(recorder, frame, FRAME_FUNCTION);
	}
	cost = recorder__findnew(recorder, (struct call_key){ .parent = cost->part, .kind = kind },
				 NULL);
	if (!cost)
		return NULL;
	cost->count += count;
	cost->time += time;
	return cost->part;
}

/*
 * The trace goes from time @from to @to, and the records have got at least as far.
 * Returns how much of that the thread was off its CPU, or -ENOMEM.
 */
static s64 recorder__pass_waits(struct call_recorder *recorder, u64 from, u64 to)
{
	size_t kept = 0;
	u64 total = 0;

	for (size_t i = 0; i < recorder->nr_waits; i++) {
		const struct call_wait *wait = &recorder->waits[i];
		struct call_wait *longest = &recorder->record.longest_waits[wait->preempted];
		u64 start = max(wait->start, from), end = min(wait->end ?: to, to);

		if (start < end) {
			if (!recorder__set_apart(recorder, wait->preempted ? CALL_PART_PREEMPTED :
						 CALL_PART_BLOCKED, start == wait->start,
						 end - start))
				return -ENOMEM;
			total += end - start;
			recorder->preempted += wait->preempted ? end - start : 0;
			if (end - start > longest->end - longest->start)
				*longest = (struct call_wait){ start, end, false, wait->other };
		}
		if (!wait->end || wait->end > to)
			recorder->waits[kept++] = *wait;
	}
	recorder->nr_waits = kept;
	return total;
}

/* @frame, which is the innermost but for inlined ones, has run up to @branch in so much @time. */
static inline int recorder__add_run(struct call_recorder *recorder, struct call_frame *frame,
				    const struct call_branch *branch, u64 time)
{
	const u32 not_chosen = PERF_IP_FLAG_RETURN | PERF_IP_FLAG_ASYNC | PERF_IP_FLAG_INTERRUPT |
			       PERF_IP_FLAG_SYSCALLRET | PERF_IP_FLAG_TRACE_END;
	const struct call_function *function = &frame->function, *target = function;
	struct call_stack *stack = &recorder->caller.stack;
	struct call_costs *costs = &recorder->record.costs;
	struct call_key key = { .kind = CALL_PART_RUN };
	u64 start = stack->last.addr;
	struct call_part *latest;
	struct call_cost *cost;

	/* The time of a gap or of a stub goes to the run before it. */
	if (start < function->entry || start > branch->ip ||
	    (function->end && branch->ip >= function->end)) {
		if (frame->priv[FRAME_RUN])
			recorder__cost(recorder, frame, FRAME_RUN)->time += time;
		return 0;
	}

	key.parent = recorder__cost(recorder, frame, FRAME_FUNCTION)->part;
	key.start = start - function->entry;
	key.end = branch->ip - function->entry;
	if (!(branch->flags & not_chosen)) {
		if (branch->addr < function->start || branch->addr >= function->end)
			target = stack->fold->find(stack, branch->addr);
		if (!target)
			return -ENOMEM;
		key.row = call_function__usage(target)->row;
		key.target = branch->addr - target->entry;
	}

	latest = recorder__latest(recorder, frame);
	cost = call_costs__findnew(costs, call_parts__findnew(recorder->parts, &key, latest));
	if (!cost)
		return -ENOMEM;
	if (!cost->count++)
		cost->before = frame->priv[FRAME_RUN];
	cost->time += time;
	frame->priv[FRAME_RUN] = cost - costs->all;
	return 0;
}

/* Account for what happened between the last branch and @branch. */
static int recorder__advance(struct call_recorder *recorder, const struct call_branch *branch)
{
	struct call_stack *stack = &recorder->caller.stack;
	struct call_frame *frame = call_stack__top(stack);
	u64 from = stack->now.time, time = max(branch->clock.time, from) - from;
	u64 preempted = recorder->preempted;
	s64 waited = recorder->nr_waits ? recorder__pass_waits(recorder, from, from + time) : 0;

	if (waited < 0)
		return waited;

	if (branch->flags & PERF_IP_FLAG_TRACE_BEGIN) {
		if (recorder->gap == CALL_PART_BREAKPOINT && !recorder->record.probed)
			recorder->record.probed = from + time;
		if (!recorder__set_apart(recorder, recorder->gap, 1, time - waited))
			return -ENOMEM;
	} else if (recorder->exception && !(branch->flags & PERF_IP_FLAG_TRACE_END)) {
		recorder->handling = recorder__set_apart(recorder, recorder->exception, 1, 0);
		if (!recorder->handling)
			return -ENOMEM;
	}

	/* A subject that was inlined has no code of its own. */
	if (!recorder->subject || frame < stack->frames + recorder->base)
		return 0;
	return recorder__add_run(recorder, frame, branch, time - (recorder->preempted - preempted));
}

static int recorder__branch(struct call_recorder *recorder, const struct call_branch *branch,
			    const struct sample_calls *calls)
{
	struct call_stack *stack = &recorder->caller.stack;
	int err = 0;

	if (branch->flags & PERF_IP_FLAG_SYSCALLRET && branch->flags & PERF_IP_FLAG_CALL)
		recorder->exception = CALL_PART_SYSCALL;
	if (recorder->recording && stack->nr && call_stack__goes_on(stack, branch, calls))
		err = recorder__advance(recorder, branch);
	err = err ?: call_stack__branch(stack, branch, calls);

	recorder->gap = recorder->exception ?: CALL_PART_UNTRACED;
	recorder->exception = 0;
	recorder->handling = NULL;
	return err;
}

/* As recorder__branch(), but this is where the time goes, so it takes shortcuts. */
static inline int recorder__step(struct call_recorder *recorder, const struct call_branch *step)
{
	struct call_stack *stack = &recorder->caller.stack;
	struct call_frame *frame = stack->nr ? &stack->frames[stack->nr - 1] : NULL;
	struct sample_calls calls;
	int err = 0;

	if (!frame || stack->find_inlines || (recorder->recording && recorder->nr_waits) ||
	    !call_frame__runs(frame, step->ip, stack->depth)) {
		calls = call_stack__calls_after(stack, step);
		return recorder__branch(recorder, step, &calls);
	}

	if (recorder->subject)
		err = recorder__add_run(recorder, frame, step,
					max(step->clock.time, stack->now.time) - stack->now.time);
	if (err)
		return err;

	err = 1;
	if (step->flags & PERF_IP_FLAG_CALL) {
		err = call_stack__try_call(stack, stack->fold, step->ip, step->addr, step->clock);
	} else if (step->flags & PERF_IP_FLAG_RETURN) {
		err = call_stack__try_return(stack, stack->fold, step->ip, step->addr, step->clock);
	} else if (call_frame__runs(frame, step->addr, stack->depth)) {
		call_stack__advance(stack, step->clock);
		err = 0;
	}
	if (err <= 0) {
		stack->last.addr = step->addr;
		return err;
	}
	calls = call_stack__calls_after(stack, step);
	return call_stack__branch(stack, step, &calls);
}

int call_recorder__branch(struct call_recorder *recorder, const struct call_branch *branch,
			  const struct sample_calls *calls)
{
	int err = 0;

	if (calls->follows == recorder->caller.stack.last_id) {
		for (u32 i = 0; !err && i < calls->nr_steps; i++)
			err = recorder__step(recorder, &calls->steps[i]);
	}
	return err ?: recorder__branch(recorder, branch, calls);
}
