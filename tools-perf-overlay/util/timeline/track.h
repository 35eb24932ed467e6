/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Draws the call events of one thread as slices. Each is written when it ends, and a
 * viewer nests them by their times. So no two of their edges have the same time.
 *
 * The trace is a series of segments, within which the stack is known. A segment can
 * start deep in that stack, and the outer functions only show when they are returned to.
 * Their slices all start with the segment, so they wait, to be written outermost first.
 */
#ifndef __PERF_TIMELINE_TRACK_H
#define __PERF_TIMELINE_TRACK_H

#include "json.h"
#include "util/call-summary/callers.h"

enum track_state {
	TRACK_UNKNOWN,
	TRACK_RUNNING,
	TRACK_BLOCKED,
	TRACK_PREEMPTED,
	/* It was blocked and has been woken, but is not yet on a CPU. */
	TRACK_RUNNABLE,
};

/**
 * struct tracks - all the threads
 * @callers: has a struct track for each. The priv of a function's row is its struct json_label.
 * @min_duration: shorter slices are left out
 */
struct tracks {
	struct callers callers;
	u64 min_duration;
};

/**
 * struct track - one thread
 * @caller: its calls
 * @json: its IDs in the output
 * @time: of its latest edge
 * @start_time: of the segment
 * @outers: the slices of the functions that the segment began in, innermost first
 * @nr_outers: how many there are
 * @max_outers: how many there can be
 * @changes: of its state. They can come long before its trace of that time.
 * @first_change: those before this one have been drawn
 * @nr_changes: how many there are
 * @max_changes: how many there can be
 * @state: after the last of those
 * @waker: the thread that has woken it since its last context switch, or NULL
 * @graphed: the size of the stack when it entered a function of --graph-function, or zero
 * @cpu: where it last ran
 * @displaced: trace has gone on with another thread
 * @shown: it has had a branch or an instant, so its name is wanted
 */
struct track {
	struct caller caller;
	struct json_track json;
	u64 time;
	u64 start_time;
	struct outer_slice *outers;
	size_t nr_outers;
	size_t max_outers;
	struct state_change *changes;
	size_t first_change;
	size_t nr_changes;
	size_t max_changes;
	enum track_state state;
	const struct track *waker;
	size_t graphed;
	int cpu;
	bool displaced;
	bool shown;
};

/* Those that return an int return 0 or -ENOMEM. */
int tracks__init(struct tracks *tracks);
void tracks__exit(struct tracks *tracks);

/* The track of a thread, which is a CPU's idle task if @tid is zero. NULL if memory is short. */
struct track *tracks__findnew(struct tracks *tracks, struct machine *machine, int pid, int tid,
			      int cpu);
/* The track of the branch that callers__take() has just taken. */
struct track *tracks__latest(struct tracks *tracks, int cpu);

/* Draw any time that went untraced before @branch, and then what it does to the calls. */
int track__branch(struct track *track, const struct call_branch *branch,
		  const struct sample_calls *calls);
int track__set_state(struct track *track, u64 time, enum track_state state);
/* End every slice, at @time if that is later than the last branch. */
int track__end_segment(struct track *track, u64 time);

#endif /* __PERF_TIMELINE_TRACK_H */
