// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <linux/zalloc.h>
#include <stdlib.h>

#include "../base/hash.h"
#include "task.h"
#include "util/cs-etm.h"
#include "util/machine.h"
#include "util/thread-stack.h"
#include "util/thread.h"
#include "util/util.h"

int cs_etm_tasks__init(struct cs_etm_tasks *tasks, struct machines *machines)
{
	tasks->machines = machines;
	tasks->by_tid = cs_etm_hash__new();
	tasks->idle = cs_etm_hash__new();
	tasks->guests = cs_etm_hash__new();
	return tasks->by_tid && tasks->idle && tasks->guests ? 0 : -ENOMEM;
}

static void table__delete(struct hashmap **table)
{
	struct hashmap_entry *entry;
	size_t bucket;

	if (!*table)
		return;

	hashmap__for_each_entry((*table), entry, bucket) {
		struct cs_etm_task *task = entry->pvalue;

		thread__put(task->thread);
		free(task);
	}
	hashmap__free(*table);
	*table = NULL;
}

void cs_etm_tasks__exit(struct cs_etm_tasks *tasks)
{
	table__delete(&tasks->by_tid);
	table__delete(&tasks->idle);
	table__delete(&tasks->guests);
}

static struct cs_etm_task *table__findnew(struct hashmap *table, long key, struct machine *machine,
					  pid_t tid)
{
	struct cs_etm_task *task = cs_etm_hash__find(table, key);

	if (task || !machine)
		return task;

	task = zalloc(sizeof(*task));
	if (!task)
		return NULL;

	task->machine = machine;
	task->thread = tid ? machine__findnew_thread(machine, -1, tid) :
			     machine__idle_thread(machine);
	task->trace_nr = 1;
	task->unit = -1;
	task->awaited = -1;
	if (task->thread && !cs_etm_hash__add(table, key, task))
		return task;

	thread__put(task->thread);
	free(task);
	return NULL;
}

/* A kernel at EL2 keeps the thread's ID in CONTEXTIDR_EL2, which is traced as the VMID. */
static bool config__tid_in_vmid(const struct cs_etm_config *config)
{
	return config->trcconfigr & (TRCCONFIGR_VMID | TRCCONFIGR_VMIDOPT);
}

static bool config__tid_in_context_id(const struct cs_etm_config *config)
{
	return config->trcconfigr & TRCCONFIGR_CID || config->etmcr & ETMCR_CTXTID;
}

bool cs_etm_config__traces_tid(const struct cs_etm_config *config)
{
	return config__tid_in_vmid(config) || config__tid_in_context_id(config);
}

/* EL1 is a guest under a host at EL2. Without IDs to show that, the user has to ask for guests. */
static bool in_guest(const struct cs_etm_config *config, const struct cs_etm_context *context)
{
	return context->el == 1 &&
	       (config__tid_in_vmid(config) || (perf_guest && !config__tid_in_context_id(config)));
}

struct cs_etm_task *cs_etm_tasks__resolve(struct cs_etm_tasks *tasks,
					  const struct cs_etm_config *config,
					  const struct cs_etm_context *context, pid_t tid)
{
	struct machine *host = &tasks->machines->host;
	pid_t traced = -1;

	if (in_guest(config, context)) {
		struct machine *guest = machines__find_guest(tasks->machines,
							     DEFAULT_GUEST_KERNEL_ID);

		return table__findnew(tasks->guests, config->cpu, guest, 0);
	}

	if (config__tid_in_vmid(config))
		traced = context->has_vmid ? (pid_t)context->vmid : -1;
	else if (config__tid_in_context_id(config) && context->has_context_id)
		traced = context->context_id;

	/* The idle thread has no user code: this kernel does not set the register. */
	if (traced > 0 || (!traced && context->el))
		tid = traced;

	if (tid <= 0)
		return table__findnew(tasks->idle, tid ? -config->cpu - 1 : config->cpu, host, tid);
	return table__findnew(tasks->by_tid, tid, host, tid);
}

struct cs_etm_task *cs_etm_tasks__find(const struct cs_etm_tasks *tasks, pid_t tid, int cpu)
{
	return tid ? cs_etm_hash__find(tasks->by_tid, tid) : cs_etm_hash__find(tasks->idle, cpu);
}

/* The trace gives only the thread's ID. These records tell perf its process. */
static int tasks__introduce(struct cs_etm_tasks *tasks, pid_t pid, pid_t tid)
{
	struct thread *thread = machine__findnew_thread(&tasks->machines->host, pid, tid);

	thread__put(thread);
	return thread ? 0 : -ENOMEM;
}

/* After an exec, or if its ID has been reused, a thread starts afresh. */
static int tasks__renew(struct cs_etm_tasks *tasks, pid_t tid)
{
	struct cs_etm_task *task = cs_etm_hash__find(tasks->by_tid, tid);
	struct thread *thread;

	if (!task)
		return 0;

	thread = machine__findnew_thread(task->machine, -1, tid);
	if (!thread)
		return -ENOMEM;
	thread__put(task->thread);
	task->thread = thread;
	task->interrupted_at = 0;
	cs_etm_task__drop_stack(task, -1);
	return 0;
}

int cs_etm_tasks__observe(struct cs_etm_tasks *tasks, const union perf_event *event)
{
	switch (event->header.type) {
	case PERF_RECORD_ITRACE_START:
		return tasks__introduce(tasks, event->itrace_start.pid, event->itrace_start.tid);
	case PERF_RECORD_SWITCH_CPU_WIDE:
		if (!(event->header.misc & PERF_RECORD_MISC_SWITCH_OUT))
			return 0;
		return tasks__introduce(tasks, event->context_switch.next_prev_pid,
					event->context_switch.next_prev_tid);
	case PERF_RECORD_FORK:
		return tasks__renew(tasks, event->fork.tid);
	case PERF_RECORD_COMM:
		if (!(event->header.misc & PERF_RECORD_MISC_COMM_EXEC))
			return 0;
		return tasks__renew(tasks, event->comm.tid);
	default:
		return 0;
	}
}

void cs_etm_task__drop_stack(struct cs_etm_task *task, int cpu)
{
	thread_stack__set_trace_nr(task->thread, cpu, task->trace_nr);
	thread_stack__set_trace_nr(task->thread, cpu, ++task->trace_nr);
}

u64 cs_etm_machine__kernel_start(struct machine *machine)
{
	/* perf gives the start of the kernel's text, but on arm64 the modules are below that. */
	return min_t(u64, machine__kernel_start(machine), 1ULL << 63);
}

u8 cs_etm_place__cpumode(const struct cs_etm_place *place, u64 addr)
{
	struct machine *machine = place->task->machine;
	bool kernel = place->el || (s64)addr < 0;

	if (place->el == CS_ETM_EL_UNKNOWN)
		kernel = addr >= cs_etm_machine__kernel_start(machine);

	if (machine__is_host(machine))
		return kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
	return kernel ? PERF_RECORD_MISC_GUEST_KERNEL : PERF_RECORD_MISC_GUEST_USER;
}
