// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <string.h>

#include "track.h"
#include "util/dso-source.h"
#include "util/dso.h"
#include "util/event.h"
#include "util/hashmap.h"
#include "util/map.h"
#include "util/sample.h"
#include "util/symbol.h"
#include "util/thread.h"
#include "util/util.h"

/* Each CPU's idle task and guest have tid 0, so they get tracks above the largest tid. */
#define IDLE_TRACK_BASE		0x40000000
#define GUEST_TRACK_BASE	0x40010000

struct outer_slice {
	const struct json_label *label;
	u64 end;
};

struct state_change {
	u64 time;
	enum track_state state;
};

/* A frame's priv has its enum frame_state, and the start of its slice. */
enum { FRAME_STATE, FRAME_START };

enum frame_state {
	FRAME_DRAWN,
	/* It turned out to have been running since the segment began. */
	FRAME_OUTER,
	/* Its slice was ended by a jump to another function, which may yet jump back. */
	FRAME_JUMPED,
	/* Its slice was ended when the thread left the CPU. */
	FRAME_HIDDEN,
};

static const struct json_label gap = JSON_LABEL("[gap]");
static const struct json_label off_cpu = JSON_LABEL("[off CPU]");
static const struct json_label not_traced = JSON_LABEL("[not traced]");
static const struct json_label in_syscall = JSON_LABEL("[syscall]");
static const struct json_label in_interrupt = JSON_LABEL("[interrupt]");
static const struct json_label in_exception = JSON_LABEL("[exception]");
static const struct json_label in_state[] = {
	[TRACK_BLOCKED]		= JSON_LABEL("[blocked]"),
	[TRACK_PREEMPTED]	= JSON_LABEL("[preempted]"),
	[TRACK_RUNNABLE]	= JSON_LABEL("[runnable]"),
};

static struct tracks *track__tracks(const struct track *track)
{
	return container_of(track->caller.callers, struct tracks, callers);
}

static struct track *call_stack__track(struct call_stack *stack)
{
	return container_of(stack, struct track, caller.stack);
}

/* NULL if memory is short. */
static const struct json_label *tracks__label(struct tracks *tracks, struct call_row *row)
{
	const char *name = "[unknown]", *suffix = "", *file = NULL;
	struct dso_source *source = NULL;
	int line = 0;

	if (row->priv)
		return row->priv;

	if (row->map)
		name = row->sym ? row->sym->name : dso__name(map__dso(row->map));
	if (row->sym && symbol__inlined(row->sym))
		suffix = " (inlined)";
	else if (row->sym)
		source = callers__source(&tracks->callers, row->map);
	if (source)
		file = dso_source__line(source, map__rip_2objdump(row->map, row->sym->start),
					&line);

	row->priv = json_label__new(name, suffix, line ? file : NULL, line);
	return row->priv;
}

/* The time for an edge at @time. Many branches can share a timestamp, so they go 1 ns apart. */
static u64 track__edge(struct track *track, u64 time)
{
	track->time = max(time, track->time + 1);
	return track->time;
}

static bool track__shows(const struct track *track, u64 start, u64 end)
{
	return end - start >= track__tracks(track)->min_duration &&
	       (track->graphed || !symbol_conf.graph_function);
}

/* End a slice that is no function's. */
static void track__end_slice(struct track *track, const struct json_label *label, u64 start,
			     u64 end)
{
	end = track__edge(track, end);
	if (track__shows(track, start, end))
		json__slice(&track->json, label, start, end);
}

static void track__begin_frame(struct track *track, struct call_frame *frame)
{
	frame->priv[FRAME_STATE] = FRAME_DRAWN;
	frame->priv[FRAME_START] = track__edge(track, track->caller.stack.now.time);
}

static int track__end_frame(struct track *track, const struct call_frame *frame)
{
	struct call_row *row = call_frame__usage(frame)->row;
	u64 state = frame->priv[FRAME_STATE], start = frame->priv[FRAME_START], end;
	const struct json_label *label;

	if (state != FRAME_DRAWN && state != FRAME_OUTER)
		return 0;

	end = track__edge(track, track->caller.stack.now.time);
	if (row->filtered || !track__shows(track, start, end))
		return 0;

	label = tracks__label(track__tracks(track), row);
	if (!label)
		return -ENOMEM;

	if (state == FRAME_DRAWN) {
		json__slice(&track->json, label, start, end);
		return 0;
	}

	if (realloc_array_as_needed(track->outers, track->max_outers, track->nr_outers, NULL))
		return -ENOMEM;
	track->outers[track->nr_outers++] = (struct outer_slice){ label, end };
	return 0;
}

/* End the slices from @last out to @first, though their calls go on. */
static int track__suspend(struct track *track, const struct call_frame *first,
			  struct call_frame *last, enum frame_state state)
{
	int err = 0;

	for (struct call_frame *frame = last + 1; !err && frame-- > first;) {
		err = track__end_frame(track, frame);
		frame->priv[FRAME_STATE] = state;
	}
	return err;
}

/* The function that @frame is inlined into, or else @frame itself. */
static struct call_frame *call_frame__host(struct call_frame *frame)
{
	while (frame->inlined)
		frame--;
	return frame;
}

/* The function of @frame is running. If it had jumped away, it gets a new slice. */
static void track__run(struct track *track, struct call_frame *frame)
{
	if (frame->priv[FRAME_STATE] != FRAME_JUMPED)
		return;
	for (struct call_frame *pos = call_frame__host(frame); pos <= frame; pos++)
		track__begin_frame(track, pos);
}

static int track__enter(struct call_stack *stack, struct call_frame *frame,
			struct call_site site __maybe_unused)
{
	struct call_frame *outer = stack->nr > 1 ? frame - 1 : NULL;
	struct track *track = call_stack__track(stack);
	int err = 0;

	/* A tail call is drawn beside the function that made it, and not under it. */
	if (outer && outer->depth == frame->depth && !frame->inlined)
		err = track__suspend(track, call_frame__host(outer), outer, FRAME_JUMPED);
	else if (outer)
		track__run(track, outer);

	if (!track->graphed && call_frame__usage(frame)->row->graphed)
		track->graphed = stack->nr;

	if (frame->entry == CALL_ENTRY_OUTER) {
		frame->priv[FRAME_STATE] = FRAME_OUTER;
		frame->priv[FRAME_START] = track->start_time;
	} else {
		track__begin_frame(track, frame);
	}
	return err;
}

static int track__leave(struct call_stack *stack, const struct call_frame *frame,
			bool cut __maybe_unused)
{
	struct track *track = call_stack__track(stack);
	int err = track__end_frame(track, frame);

	if (track->graphed == stack->nr)
		track->graphed = 0;
	return err;
}

int track__end_segment(struct track *track, u64 time)
{
	int err = call_stack__cut(&track->caller.stack, (struct call_clock){ .time = time });

	while (track->nr_outers) {
		const struct outer_slice *outer = &track->outers[--track->nr_outers];

		json__slice(&track->json, outer->label, track->start_time, outer->end);
	}
	return err;
}

int track__set_state(struct track *track, u64 time, enum track_state state)
{
	size_t first = track->first_change;

	if (first > track->nr_changes / 2) {
		track->nr_changes -= first;
		track->first_change = 0;
		memmove(track->changes, track->changes + first,
			track->nr_changes * sizeof(*track->changes));
	}
	if (realloc_array_as_needed(track->changes, track->max_changes, track->nr_changes, NULL))
		return -ENOMEM;

	track->changes[track->nr_changes++] = (struct state_change){ time, state };
	track->state = state;
	return 0;
}

/* The thread was in the states from @first up to @last, and on a CPU again at @back. */
static void track__draw_states(struct track *track, const struct state_change *first,
			       const struct state_change *last, u64 back)
{
	for (const struct state_change *change = first; change <= last; change++)
		track__end_slice(track, &in_state[change->state], track__edge(track, change->time),
				 change < last ? change[1].time : back);
}

/*
 * Draw what the switch records say of the time until @end. With @is_off_cpu, the slice that
 * is being drawn says that much already.
 */
static void track__wait(struct track *track, u64 end, bool is_off_cpu)
{
	const struct state_change *changes = track->changes;
	size_t nr = track->first_change, next;

	while (nr < track->nr_changes && changes[nr].time < end)
		nr++;

	for (size_t i = track->first_change; i < nr; i = next + 1) {
		u64 start, back;

		for (next = i; next < nr && changes[next].state != TRACK_RUNNING;)
			next++;
		back = next < nr ? changes[next].time : end;
		if (next == i || back <= track->time)
			continue;

		start = track__edge(track, changes[i].time);
		track__draw_states(track, &changes[i], &changes[next - 1], back);
		if (!is_off_cpu)
			track__end_slice(track, &off_cpu, start, back);
	}
	track->first_change = nr;
}

static const struct json_label *stop_reason(u32 flags)
{
	if (flags & PERF_IP_FLAG_ASYNC)
		return &in_interrupt;
	if (flags & PERF_IP_FLAG_RETURN)
		return &not_traced;
	if (flags & PERF_IP_FLAG_SYSCALLRET)
		return &in_syscall;
	if (flags & PERF_IP_FLAG_INTERRUPT)
		return &in_exception;
	return &not_traced;
}

/* Nothing was traced until @time, and the stack still holds. */
static int track__pause(struct track *track, u64 time)
{
	const struct call_stack *stack = &track->caller.stack;
	const struct json_label *label = stop_reason(stack->last.flags);
	struct call_frame *frames = stack->frames;
	size_t nr = stack->nr;
	int err = 0;
	u64 start;

	/*
	 * The scheduler calls perf, which calls the tracer's driver, and there the trace
	 * stops. The wait is no part of those calls, so end them.
	 */
	while (nr && strcmp(call_frame__usage(&frames[nr - 1])->row->name, "__schedule"))
		nr--;
	if (nr)
		err = track__suspend(track, &frames[nr], &frames[stack->nr - 1], FRAME_HIDDEN);
	if (nr || !(stack->last.flags & PERF_IP_FLAG_TRACE_END))
		label = &off_cpu;

	start = track__edge(track, stack->now.time);
	track__wait(track, time, label == &off_cpu);
	track__end_slice(track, label, start, time);
	return err;
}

/* The same, but the stack is no longer known. */
static int track__gap(struct track *track, u64 time)
{
	u64 start = track->caller.stack.now.time;
	int err = track__end_segment(track, 0);

	start = track__edge(track, start);
	track__wait(track, time, /*is_off_cpu=*/false);
	json__slice(&track->json, &gap, start, track__edge(track, time));
	return err;
}

static int track__follow(struct track *track, const struct call_branch *branch,
			 const struct sample_calls *calls)
{
	struct call_stack *stack = &track->caller.stack;
	bool goes_on = call_stack__goes_on(stack, branch, calls);
	bool missed = branch->flags & PERF_IP_FLAG_TRACE_BEGIN || track->displaced ||
		      stack->last.flags & PERF_IP_FLAG_TRACE_END || (!goes_on && calls->follows);
	u64 time = branch->clock.time;
	int err = 0;

	track->displaced = false;
	if (missed && stack->last_id)
		err = goes_on ? track__pause(track, time) : track__gap(track, time);

	/* If nothing was missed, the thread has changed stacks. */
	if (!goes_on) {
		err = err ?: track__end_segment(track, time);
		track->start_time = track__edge(track, time);
	}

	err = err ?: call_stack__branch(stack, branch, calls);
	if (!err && stack->nr)
		track__run(track, &stack->frames[stack->nr - 1]);
	return err;
}

/* Nearly every step is a plain call or return, or a jump within the function. */
static int track__step(struct track *track, const struct call_branch *step)
{
	struct call_stack *stack = &track->caller.stack;
	const struct call_frame *top = call_stack__top(stack);
	struct sample_calls calls;
	int ret;

	if (!top || stack->find_inlines || track->displaced ||
	    !call_frame__runs(top, step->ip, stack->depth))
		ret = 1;
	else if (step->flags & PERF_IP_FLAG_CALL)
		ret = call_stack__try_call(stack, stack->fold, step->ip, step->addr, step->clock);
	else if (step->flags & PERF_IP_FLAG_RETURN)
		ret = call_stack__try_return(stack, stack->fold, step->ip, step->addr, step->clock);
	else
		ret = !call_frame__runs(top, step->addr, stack->depth);
	if (ret <= 0)
		return ret;

	calls = call_stack__calls_after(stack, step);
	return track__follow(track, step, &calls);
}

int track__branch(struct track *track, const struct call_branch *branch,
		  const struct sample_calls *calls)
{
	int err = 0;

	if (calls->follows != track->caller.stack.last_id)
		return track__follow(track, branch, calls);

	for (u32 i = 0; !err && i < calls->nr_steps; i++) {
		struct call_branch step = calls->steps[i];

		/* A step has its record's time even where samples have none. */
		step.clock.time = min(step.clock.time, branch->clock.time);
		err = track__step(track, &step);
	}
	return err ?: track__follow(track, branch, calls);
}

struct track *tracks__latest(struct tracks *tracks, int cpu)
{
	struct caller *caller = tracks->callers.latest;
	struct track *track = container_of(caller, struct track, caller);
	int base = caller->guest ? GUEST_TRACK_BASE : IDLE_TRACK_BASE;

	if (!track->json.len)
		json_track__init(&track->json, thread__pid(caller->thread),
				 caller->tid > 0 ? caller->tid : base + (u16)cpu);
	return track;
}

struct track *tracks__findnew(struct tracks *tracks, struct machine *machine, int pid, int tid,
			      int cpu)
{
	const struct perf_sample sample = { .pid = pid, .tid = tid, .cpu = cpu };

	return callers__findnew(&tracks->callers, &sample, machine) ? tracks__latest(tracks, cpu) :
								      NULL;
}

int tracks__init(struct tracks *tracks)
{
	tracks->callers.fold.enter = track__enter;
	tracks->callers.fold.leave = track__leave;
	tracks->callers.caller_size = sizeof(struct track);
	return callers__init(&tracks->callers);
}

void tracks__exit(struct tracks *tracks)
{
	struct hashmap_entry *entry;
	size_t bucket;

	if (tracks->callers.threads) {
		hashmap__for_each_entry(tracks->callers.threads, entry, bucket) {
			struct track *track = entry->pvalue;

			free(track->outers);
			free(track->changes);
		}
	}
	if (tracks->callers.table) {
		hashmap__for_each_entry(tracks->callers.table, entry, bucket)
			json_label__delete(((struct call_row *)entry->pvalue)->priv);
	}
	callers__exit(&tracks->callers);
}
