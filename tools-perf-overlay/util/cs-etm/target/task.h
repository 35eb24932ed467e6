/* SPDX-License-Identifier: GPL-2.0 */
/* Which thread a piece of trace belongs to, and what goes with it from CPU to CPU. */
#ifndef __PERF_CS_ETM_TASK_H
#define __PERF_CS_ETM_TASK_H

#include <sys/types.h>

#include "../base/batch.h"
#include "../base/config.h"

struct hashmap;
struct machine;
struct machines;
struct thread;
union perf_event;

/*
 * Progress towards the next periodic sample. One of cycles waits for the next
 * count. @undated stands in for the time into the period, while that is unknown.
 */
struct cs_etm_period {
	u64 insns;
	u64 undated;
	u64 cycles;
	u64 next_time;
	bool cycles_due;
};

/**
 * struct cs_etm_pause - how a thread's trace last stopped
 * @ip: where it was about to go, or zero
 * @losses: cs_etm_losses::total at the time
 * @extent: which run of bytes it was in, or zero if that ended
 * @by_exception: it entered a handler that is not traced
 */
struct cs_etm_pause {
	u64 ip;
	u64 losses;
	u64 extent;
	bool by_exception;
};

/**
 * struct cs_etm_task - a thread, or one CPU's idle thread
 * @machine: the host, or the guest
 * @thread: holds a reference
 * @trace_nr: changes whenever its call stack must be thrown away
 * @pause: how its trace last stopped
 * @interrupted_at: the user address at which it last took an exception, unless
 *		    that was a system call
 * @period: used if the recording is per thread
 * @unit: the index of the trace unit that it last ran on, or -1
 * @awaited: that of the unit it was scheduled on, until it shows in its trace, or -1
 */
struct cs_etm_task {
	struct machine *machine;
	struct thread *thread;
	u64 trace_nr;
	struct cs_etm_pause pause;
	u64 interrupted_at;
	struct cs_etm_period period;
	int unit;
	int awaited;
};

/* Who ran some code, and where. @cpu is -1 if that is not known. */
struct cs_etm_place {
	struct cs_etm_task *task;
	int cpu;
	u8 el;
};

/* Tasks live as long as the table does. */
struct cs_etm_tasks {
	struct machines *machines;
	struct hashmap *by_tid;
	struct hashmap *idle;
	struct hashmap *guests;
};

/* 0 or -ENOMEM. */
int cs_etm_tasks__init(struct cs_etm_tasks *tasks, struct machines *machines);
void cs_etm_tasks__exit(struct cs_etm_tasks *tasks);

/* The unit is set to trace the ID of the running thread. */
bool cs_etm_config__traces_tid(const struct cs_etm_config *config);

/*
 * The task that runs in @context on the unit that @config describes. It is @tid
 * if the context does not say. NULL if memory is short.
 */
struct cs_etm_task *cs_etm_tasks__resolve(struct cs_etm_tasks *tasks,
					  const struct cs_etm_config *config,
					  const struct cs_etm_context *context, pid_t tid);

/* A host thread that has been seen in the trace, or NULL. */
struct cs_etm_task *cs_etm_tasks__find(const struct cs_etm_tasks *tasks, pid_t tid, int cpu);

/* Learn from a sideband event that perf has just processed. 0 or -ENOMEM. */
int cs_etm_tasks__observe(struct cs_etm_tasks *tasks, const union perf_event *event);

/* Forget the calls that @task is in. @cpu tells the idle threads apart. */
void cs_etm_task__drop_stack(struct cs_etm_task *task, int cpu);

/* The lowest address that can be the kernel's. */
u64 cs_etm_machine__kernel_start(struct machine *machine);

/* The PERF_RECORD_MISC_* mode of the code at @addr. */
u8 cs_etm_place__cpumode(const struct cs_etm_place *place, u64 addr);

#endif /* __PERF_CS_ETM_TASK_H */
