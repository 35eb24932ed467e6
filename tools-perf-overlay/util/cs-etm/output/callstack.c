// SPDX-License-Identifier: GPL-2.0
#include "callstack.h"
#include "util/event.h"
#include "util/thread-stack.h"

/* The kernel restarts a system call by returning to its SVC. */
#define SVC_SIZE	4

static int callstack__event(const struct cs_etm_event *event, u32 flags)
{
	const struct cs_etm_task *task = event->place.task;

	return thread_stack__event(task->thread, event->place.cpu, flags, event->ip, event->target,
				   event->size, task->trace_nr, /*callstack=*/true,
				   /*br_stack_sz=*/0, /*mispred_all=*/false);
}

int cs_etm_callstack__follow(const struct cs_etm_event *event)
{
	if (!(event->flags & (PERF_IP_FLAG_CALL | PERF_IP_FLAG_RETURN)))
		return 0;

	/* Trace may resume in the callee, so its frame must not be marked for removal. */
	return callstack__event(event, event->flags & ~PERF_IP_FLAG_TRACE_END);
}

/* Whether all that the thread did since @then was left out on purpose, and unwound. */
static bool pause__is_harmless(const struct cs_etm_pause *then, const struct cs_etm_pause *now,
			       const struct cs_etm_event *event)
{
	if (then->losses != now->losses)
		return false;

	/* The kernel turns trace off and on at different places in the scheduler. */
	if (cs_etm_place__cpumode(&event->place, event->target) != PERF_RECORD_MISC_USER)
		return true;

	/* An address filter. After an exception, it would be a signal or an exec. */
	return then->extent == now->extent && !then->by_exception;
}

int cs_etm_callstack__resume(const struct cs_etm_event *event, const struct cs_etm_pause *now)
{
	struct cs_etm_task *task = event->place.task;
	const struct cs_etm_pause *then = &task->pause;
	int cpu = event->place.cpu;
	size_t depth;
	int err;

	if (event->target == then->ip ||
	    (then->by_exception && event->target + SVC_SIZE == then->ip))
		return 0;

	/* This pops the stack if the trace begins at one of its return addresses. */
	depth = thread_stack__depth(task->thread, cpu);
	err = callstack__event(event, event->flags);
	if (thread_stack__depth(task->thread, cpu) == depth &&
	    !pause__is_harmless(then, now, event))
		cs_etm_task__drop_stack(task, cpu);
	return err;
}
