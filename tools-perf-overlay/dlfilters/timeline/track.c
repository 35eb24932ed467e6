// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <perf/perf_dlfilter.h>

#include "json.h"
#include "track.h"

/* The start or end of a slice. Some viewers need the name at both. */
struct edge {
	__u64 time;
	const struct label *label;
	enum phase phase;
};

static const struct label gap = { .name = "[gap]" };
static const struct label off_cpu = { .name = "[off CPU]" };
static const struct label not_traced = { .name = "[not traced]" };
static const struct label in_syscall = { .name = "[syscall]" };
static const struct label in_interrupt = { .name = "[interrupt]" };
static const struct label in_exception = { .name = "[exception]" };

static void track__append(struct track *track, struct array *array, const void *item, size_t size)
{
	if (array->nr == array->capacity) {
		size_t capacity = array->capacity ? 2 * array->capacity : 16;
		void *items = realloc(array->items, capacity * size);

		if (!items) {
			track->out_of_memory = true;
			return;
		}
		array->items = items;
		array->capacity = capacity;
	}
	memcpy((char *)array->items + array->nr++ * size, item, size);
}

void track__exit(struct track *track)
{
	free(track->comm);
	free(track->stack.items);
	free(track->edges.items);
	free(track->outer.items);
	free(track->switches.items);
}

/* Many branches can share a timestamp. Keep them 1 ns apart, or they could not be seen. */
void track__advance(struct track *track, __u64 time)
{
	track->time = time > track->time && time != (__u64)-1 ? time : track->time + 1;
}

static void track__add_edge(struct track *track, enum phase phase, const struct label *label)
{
	struct edge edge = { track->time, label, phase };

	track__append(track, &track->edges, &edge, sizeof(edge));
}

/* If a slice is too short, so were all within it, and its start is the latest edge. */
static void track__end_slice(struct track *track, const struct label *label)
{
	const struct edge *edges = track->edges.items;
	size_t nr = track->edges.nr;

	if (nr && edges[nr - 1].phase == PHASE_BEGIN &&
	    track->time - edges[nr - 1].time < track->min_duration)
		track->edges.nr--;
	else
		track__add_edge(track, PHASE_END, label);
}

static void track__end_frame(struct track *track, struct frame *frame)
{
	if (frame->state == FRAME_OUTER && track->outer.nr &&
	    track->time - track->start_time < track->min_duration)
		track->outer.nr--;
	else if (frame->state != FRAME_HIDDEN)
		track__end_slice(track, frame->label);
	frame->state = FRAME_HIDDEN;
}

void track__push(struct track *track, struct frame frame)
{
	track__append(track, &track->stack, &frame, sizeof(frame));
	track__add_edge(track, PHASE_BEGIN, frame.label);
}

void track__push_outer(struct track *track, const struct label *label)
{
	struct frame frame = { .label = label, .state = FRAME_OUTER };

	track__pop_to(track, 0);
	track__append(track, &track->outer, &label, sizeof(label));
	track__append(track, &track->stack, &frame, sizeof(frame));
}

void track__pop_to(struct track *track, size_t nr)
{
	while (track->stack.nr > nr)
		track__end_frame(track, track__frame(track, --track->stack.nr));
}

void track__run(struct track *track, const struct label *label)
{
	struct frame *top;

	if (!track->stack.nr) {
		track->start_time = track->time;
		track__push_outer(track, label);
		return;
	}

	top = track__frame(track, track->stack.nr - 1);
	if (top->label != label) {
		track__end_frame(track, top);
		track__add_edge(track, PHASE_BEGIN, label);
		top->label = label;
		top->state = FRAME_DRAWN;
	}
}

static void track__write(const struct track *track, enum phase phase, __u64 time,
			 const struct label *label)
{
	json__open_event(track->pid, track->id, phase, time, label->name);
	if (phase == PHASE_BEGIN && label->source)
		json__arg("source", label->source);
	putchar('}');
}

void track__end_segment(struct track *track)
{
	const struct label **outer = track->outer.items;
	const struct edge *edges;

	track__pop_to(track, 0);

	for (; track->outer.nr; track->outer.nr--)
		track__write(track, PHASE_BEGIN, track->start_time, outer[track->outer.nr - 1]);

	edges = track->edges.items;
	for (size_t i = 0; i < track->edges.nr; i++)
		track__write(track, edges[i].phase, edges[i].time, edges[i].label);
	track->edges.nr = 0;
}

void track__switch(struct track *track, __u64 time, bool out)
{
	if (out && !track->stopped && !track->displaced)
		track->switches.nr = 0;
	/* A record can be lost, so make sure that they take turns. */
	if (track->stack.nr && out != track->switches.nr % 2)
		track__append(track, &track->switches, &time, sizeof(time));
}

/* Go on to @end, and draw what the switch records say of the time until then. */
static void track__wait(struct track *track, __u64 end)
{
	const __u64 *times = track->switches.items;

	for (size_t i = 0; i < track->switches.nr && times[i] < end; i += 2) {
		__u64 back = i + 1 < track->switches.nr && times[i + 1] < end ? times[i + 1] : end;

		if (back <= track->time || back == (__u64)-1)
			continue;
		track__advance(track, times[i]);
		track__add_edge(track, PHASE_BEGIN, &off_cpu);
		track__advance(track, back);
		track__end_slice(track, &off_cpu);
	}
	track__advance(track, end);
}

static const struct label *stop_reason(__u32 flags)
{
	if (flags & PERF_DLFILTER_FLAG_ASYNC)
		return &in_interrupt;
	if (flags & PERF_DLFILTER_FLAG_RETURN)
		return &not_traced;
	if (flags & PERF_DLFILTER_FLAG_SYSCALLRET)
		return &in_syscall;
	if (flags & PERF_DLFILTER_FLAG_INTERRUPT)
		return &in_exception;
	return &not_traced;
}

/*
 * The scheduler calls perf, which calls the tracer's driver, and there the trace
 * stops. The wait is no part of those calls, so end them. Returns false if the
 * thread is not in the scheduler.
 */
static bool track__back_to_scheduler(struct track *track)
{
	size_t nr = track->stack.nr;

	while (nr && strcmp(track__frame(track, nr - 1)->label->name, "__schedule"))
		nr--;
	for (size_t i = track->stack.nr; nr && i > nr; i--)
		track__end_frame(track, track__frame(track, i - 1));
	return nr;
}

static void track__restart(struct track *track)
{
	track->switches.nr = 0;
	track->stopped = false;
	track->displaced = false;
	track->damaged = false;
}

void track__pause(struct track *track, __u64 time)
{
	const struct label *label = stop_reason(track->stop.flags);

	if (track__back_to_scheduler(track) || !track->stopped) {
		label = &off_cpu;
		track->switches.nr = 0;
	}
	track__add_edge(track, PHASE_BEGIN, label);
	track__wait(track, time);
	track__end_slice(track, label);
	track__restart(track);
}

void track__gap(struct track *track, __u64 time)
{
	if (track->stack.nr) {
		track__end_segment(track);
		track__write(track, PHASE_BEGIN, track->time, &gap);
		track__wait(track, time);
		track__end_segment(track);
		track__write(track, PHASE_END, track->time, &gap);
	} else {
		track__advance(track, time);
	}
	track__restart(track);
}

bool track__resumes_at(const struct track *track, __u64 addr)
{
	return track->stopped && (track->stop.addr == addr || resumes_after(track->stop.ip, addr));
}
