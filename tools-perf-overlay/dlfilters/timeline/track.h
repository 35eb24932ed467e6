/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The slices of one thread.
 *
 * Its trace is a series of segments, within which its stack is known. A segment
 * can start deep in that stack, and the outer functions only show when they are
 * returned to. So its slices are kept, and written when it ends.
 */
#ifndef __PERF_TIMELINE_TRACK_H
#define __PERF_TIMELINE_TRACK_H

#include <linux/types.h>
#include <stdbool.h>
#include <stddef.h>

/* What a slice stands for. There is one for each function. @source may be NULL. */
struct label {
	const char *name;
	const char *source;
};

enum frame_state {
	FRAME_DRAWN,
	/* It turned out to have been running since the segment began. */
	FRAME_OUTER,
	/* Its slice was ended when the thread left the CPU. */
	FRAME_HIDDEN,
};

/* A function on the stack. @call_ip and @exception are for when the depth is guessed. */
struct frame {
	const struct label *label;
	enum frame_state state;
	__u64 call_ip;
	bool exception;
};

struct branch {
	__u64 time;
	__u32 flags;
	__u64 ip;
	__u64 addr;
	const struct label *from;
	const struct label *to;
};

struct array {
	void *items;
	size_t nr;
	size_t capacity;
};

/**
 * struct track - one thread
 * @next: the next to have appeared
 * @id: its tid, unless it is an idle task
 * @pid: its process
 * @cpu: where it last ran
 * @comm: its latest name
 * @min_duration: shorter slices are left out
 * @time: of its latest edge
 * @start_time: of the segment
 * @stack: struct frame, outermost first
 * @edges: the starts and ends of the segment's slices
 * @outer: the labels of the functions that the segment began in, innermost first
 * @switches: the times at which it left the CPU and came back, in turn, since it last ran
 * @stop: the last branch before trace stopped
 * @sample: the id in its latest struct perf_dlfilter_calls
 * @stopped: trace has stopped, at @stop
 * @displaced: trace has gone on with another thread
 * @damaged: there has been a decode error since its last branch
 * @out_of_memory: something could not be kept
 */
struct track {
	struct track *next;
	int id;
	int pid;
	int cpu;
	char *comm;
	__u64 min_duration;
	__u64 time;
	__u64 start_time;
	struct array stack;
	struct array edges;
	struct array outer;
	struct array switches;
	struct branch stop;
	__u64 sample;
	bool stopped;
	bool displaced;
	bool damaged;
	bool out_of_memory;
};

void track__exit(struct track *track);

/* What follows happens at @time. */
void track__advance(struct track *track, __u64 time);

static inline struct frame *track__frame(const struct track *track, size_t index)
{
	return (struct frame *)track->stack.items + index;
}

void track__push(struct track *track, struct frame frame);
/* Add a function that turns out to have called all that the segment holds. */
void track__push_outer(struct track *track, const struct label *label);
/* End all but the outermost @nr frames. */
void track__pop_to(struct track *track, size_t nr);
/* Execution is in @label. If no call led there, a tail call or a PLT stub did. */
void track__run(struct track *track, const struct label *label);
void track__end_segment(struct track *track);

/* A context switch takes the thread off the CPU, or puts it back. */
void track__switch(struct track *track, __u64 time, bool out);
/* Nothing was traced until @time, and the stack still holds. */
void track__pause(struct track *track, __u64 time);
/* The same, but the stack is no longer known. */
void track__gap(struct track *track, __u64 time);

/* Whether trace that begins at @addr goes on from where it stopped. */
bool track__resumes_at(const struct track *track, __u64 addr);

/* No architecture returns further than this from the start of its call. */
#define MAX_INSN_LEN	15

static inline bool resumes_after(__u64 ip, __u64 addr)
{
	return ip && addr - ip <= MAX_INSN_LEN;
}

#endif /* __PERF_TIMELINE_TRACK_H */
