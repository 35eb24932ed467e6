/* SPDX-License-Identifier: GPL-2.0 */
/* The threads that have been seen in the trace, as perf knows them. */
#ifndef __PERF_CS_ETM_TASK_H
#define __PERF_CS_ETM_TASK_H

#include "schedule.h"

struct machine;
struct machines;
struct thread;

/**
 * struct cs_etm_task - a thread, or one CPU's idle thread, or one CPU of a guest
 * @runner: its name in the trace
 * @machine: the host, or the guest
 * @thread: holds a reference
 * @insns: how many instructions it has been seen to run
 * @in_syscall: it was seen to leave user code by a system call, and has not come back
 * @interrupted: it was seen to leave by any other exception, and has not come back
 * @ran_unseen: it has run since its trace stopped, so its calls are to be dropped
 */
struct cs_etm_task {
	struct cs_etm_runner runner;
	struct machine *machine;
	struct thread *thread;
	u64 insns;
	bool in_syscall;
	bool interrupted;
	bool ran_unseen;
};

/* Who ran some code, and where. @cpu is -1 if that is not known. */
struct cs_etm_place {
	struct cs_etm_task *task;
	int cpu;
	u8 el;
};

/**
 * struct cs_etm_tasks - all the tasks. Each lives as long as this does.
 * @machines: have their threads
 * @history: tells which process a thread is in
 * @by_tid: the host's threads
 * @idle: the idle threads by CPU, and the unknown ones by its complement
 * @guests: by the host's thread, or if that is not known by the CPU's complement
 */
struct cs_etm_tasks {
	struct machines *machines;
	const struct cs_etm_history *history;
	struct hashmap *by_tid;
	struct hashmap *idle;
	struct hashmap *guests;
};

/* Returns 0 or -ENOMEM. */
int cs_etm_tasks__init(struct cs_etm_tasks *tasks, struct machines *machines,
		       const struct cs_etm_history *history);
void cs_etm_tasks__exit(struct cs_etm_tasks *tasks);

/* The task of @runner on the trace unit of @cpu. NULL if memory is short. */
struct cs_etm_task *cs_etm_tasks__findnew(struct cs_etm_tasks *tasks, struct cs_etm_runner runner,
					  int cpu);

/* A thread of the host that has been seen in the trace, or NULL. */
struct cs_etm_task *cs_etm_tasks__find(const struct cs_etm_tasks *tasks, pid_t tid, int cpu);

/* perf has processed @event, which may have replaced a thread. Returns 0 or -ENOMEM. */
int cs_etm_tasks__delivered(struct cs_etm_tasks *tasks, const union perf_event *event);

/* Whether the code of @runner at @el is not to be read. No record has a guest's user maps. */
bool cs_etm_runner__is_left_out(struct cs_etm_runner runner, u8 el);

/* The machine that @runner is on. NULL if memory is short. */
struct machine *cs_etm_runner__machine(struct cs_etm_runner runner, struct machines *machines);

/* The lowest address that can be the kernel's. */
u64 cs_etm_machine__kernel_start(struct machine *machine);

/* Whether the code at @addr, which runs at @el, is the kernel's. */
static inline bool cs_etm_machine__in_kernel(struct machine *machine, u8 el, u64 addr)
{
	if (el == CS_ETM_EL_UNKNOWN)
		return addr >= cs_etm_machine__kernel_start(machine);
	return el || (s64)addr < 0;
}

static inline bool cs_etm_place__in_kernel(const struct cs_etm_place *place, u64 addr)
{
	return cs_etm_machine__in_kernel(place->task->machine, place->el, addr);
}

/* The PERF_RECORD_MISC_* mode of the code at @addr. */
u8 cs_etm_place__cpumode(const struct cs_etm_place *place, u64 addr);

#endif /* __PERF_CS_ETM_TASK_H */
