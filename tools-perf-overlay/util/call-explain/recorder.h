/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Records one thread's call of a subject, part by part. In a recursion, that is the
 * outermost call.
 *
 * After a cut, the thread may be in such a call already, and only a return will show it.
 * So until it next enters a subject, its functions are recorded too, but not their runs.
 */
#ifndef __PERF_CALL_EXPLAIN_RECORDER_H
#define __PERF_CALL_EXPLAIN_RECORDER_H

#include "subject.h"
#include "util/call-summary/callers.h"

/**
 * struct call_recorder - all zeros but for @caller and @parts at first
 * @caller: the thread
 * @parts: has what the costs refer to
 * @recording: @record is being made
 * @subject: what it is a call of, or NULL if that is not known
 * @record: the call so far
 * @base: the index of its frame
 * @nr_cuts: how often the stack had been cut at the last event
 * @charged: the time and the instructions up to here have been added to some function
 * @preempted: the time for which it has been preempted
 * @exception: the kind of the one that its next branch takes, or zero
 * @handling: the part for that, while its handler is about to be entered, or NULL
 * @gap: the reason why its trace last stopped
 * @waits: its times off the CPU that its trace has not passed yet
 * @nr_waits: how many those are
 * @max_waits: the room in @waits
 */
struct call_recorder {
	struct caller caller;
	struct call_parts *parts;
	bool recording;
	struct call_subject *subject;
	struct call_record record;
	size_t base;
	u64 nr_cuts;
	struct call_clock charged;
	u64 preempted;
	enum call_part_kind exception;
	struct call_part *handling;
	enum call_part_kind gap;
	struct call_wait *waits;
	size_t nr_waits;
	size_t max_waits;
};

static inline struct call_recorder *caller__recorder(struct caller *caller)
{
	return caller ? container_of(caller, struct call_recorder, caller) : NULL;
}

void call_recorder__exit(struct call_recorder *recorder);

/* The wait that the thread is in, or NULL. */
struct call_wait *call_recorder__wait(struct call_recorder *recorder);

/* These return 0 or -ENOMEM. */

/* The call events. @subject is that of the function that is entered, or NULL. */
int call_recorder__enter(struct call_recorder *recorder, struct call_frame *frame,
			 struct call_subject *subject);
int call_recorder__leave(struct call_stack *stack, const struct call_frame *frame, bool cut);

/* As call_stack__branch(), but this takes the steps in @calls too. No jump may be left out. */
int call_recorder__branch(struct call_recorder *recorder, const struct call_branch *branch,
			  const struct sample_calls *calls);

/* The thread leaves its CPU at @time. */
int call_recorder__switch_out(struct call_recorder *recorder, u64 time, bool preempted);

/* perf record has timed a call of @subject in this thread, which has just ended. */
int call_recorder__trigger(struct call_recorder *recorder, const struct call_subject *subject,
			   const struct call_span *span);

#endif /* __PERF_CALL_EXPLAIN_RECORDER_H */
