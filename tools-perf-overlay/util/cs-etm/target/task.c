// SPDX-License-Identifier: GPL-2.0
#include <errno.h>

#include "task.h"
#include "util/event.h"
#include "util/int-hash.h"
#include "util/machine.h"
#include "util/thread.h"
#include "util/util.h"

int cs_etm_tasks__init(struct cs_etm_tasks *tasks, struct machines *machines,
		       const struct cs_etm_history *history)
{
	*tasks = (struct cs_etm_tasks){
		.machines = machines,
		.history = history,
		.by_tid = int_hash__new(),
		.idle = int_hash__new(),
		.guests = int_hash__new(),
	};
	return tasks->by_tid && tasks->idle && tasks->guests ? 0 : -ENOMEM;
}

static void task__delete(void *value)
{
	struct cs_etm_task *task = value;

	thread__put(task->thread);
	free(task);
}

void cs_etm_tasks__exit(struct cs_etm_tasks *tasks)
{
	int_hash__delete(&tasks->by_tid, task__delete);
	int_hash__delete(&tasks->idle, task__delete);
	int_hash__delete(&tasks->guests, task__delete);
}

bool cs_etm_runner__is_left_out(struct cs_etm_runner runner, u8 el)
{
	return runner.guest && (!perf_guest || !el);
}

struct machine *cs_etm_runner__machine(struct cs_etm_runner runner, struct machines *machines)
{
	return runner.guest ? machines__find_guest(machines, DEFAULT_GUEST_KERNEL_ID) :
			      &machines->host;
}

/* The trace gives only the thread's ID, and perf needs that of its process too. */
static struct thread *tasks__thread(const struct cs_etm_tasks *tasks, struct machine *machine,
				    pid_t tid)
{
	const struct cs_etm_versions now = { tasks->history->delivered, tasks->history->delivered };
	const struct cs_etm_thread *known = cs_etm_history__thread(tasks->history, tid, now);

	if (!tid)
		return machine__idle_thread(machine);
	return machine__findnew_thread(machine, known ? known->process->pid : -1, tid);
}

struct cs_etm_task *cs_etm_tasks__findnew(struct cs_etm_tasks *tasks, struct cs_etm_runner runner,
					  int cpu)
{
	struct cs_etm_task *task;

	if (runner.guest)
		task = int_hash__findnew(tasks->guests, runner.tid > 0 ? runner.tid : ~cpu,
					 sizeof(*task));
	else if (runner.tid <= 0)
		task = int_hash__findnew(tasks->idle, runner.tid ? ~cpu : cpu, sizeof(*task));
	else
		task = int_hash__findnew(tasks->by_tid, runner.tid, sizeof(*task));
	if (!task || task->thread)
		return task;

	task->runner = runner;
	task->machine = cs_etm_runner__machine(runner, tasks->machines);
	if (task->machine)
		task->thread = tasks__thread(tasks, task->machine, runner.guest ? 0 : runner.tid);
	return task->thread ? task : NULL;
}

struct cs_etm_task *cs_etm_tasks__find(const struct cs_etm_tasks *tasks, pid_t tid, int cpu)
{
	return tid ? int_hash__find(tasks->by_tid, tid) : int_hash__find(tasks->idle, cpu);
}

int cs_etm_tasks__delivered(struct cs_etm_tasks *tasks, const union perf_event *event)
{
	struct cs_etm_task *task = NULL;
	struct thread *thread;

	if (event->header.type == PERF_RECORD_FORK)
		task = int_hash__find(tasks->by_tid, (pid_t)event->fork.tid);
	if (!task)
		return 0;

	thread = machine__findnew_thread(task->machine, -1, event->fork.tid);
	if (!thread)
		return -ENOMEM;
	thread__put(task->thread);
	*task = (struct cs_etm_task){
		.runner = task->runner, .machine = task->machine, .thread = thread,
	};
	return 0;
}

u64 cs_etm_machine__kernel_start(struct machine *machine)
{
	/* perf gives the start of the kernel's text, but on arm64 the modules are below that. */
	return min_t(u64, machine__kernel_start(machine), 1ULL << 63);
}

u8 cs_etm_place__cpumode(const struct cs_etm_place *place, u64 addr)
{
	bool kernel = cs_etm_place__in_kernel(place, addr);

	if (machine__is_host(place->task->machine))
		return kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
	return kernel ? PERF_RECORD_MISC_GUEST_KERNEL : PERF_RECORD_MISC_GUEST_USER;
}
