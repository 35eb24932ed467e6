// SPDX-License-Identifier: GPL-2.0
#include "carry.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>

#include <linux/zalloc.h>
#include <perf/threadmap.h>

#include "peek.h"
#include "util/event.h"
#include "util/intlist.h"
#include "util/machine.h"
#include "util/record.h"
#include "util/strbuf.h"
#include "util/thread_map.h"

/**
 * struct snapshot_carry
 * @evlist: the events being recorded
 * @opts: the recording's options
 * @peek: our place in their ring buffers
 * @hw_ids: each PERF_RECORD_AUX_OUTPUT_HW_ID so far, one after the other
 * @tasks: the threads that have been started. A process's leader has priv set.
 */
struct snapshot_carry {
	struct evlist *evlist;
	const struct record_opts *opts;
	struct snapshot_peek peek;
	struct strbuf hw_ids;
	struct intlist *tasks;
};

struct snapshot_carry *snapshot_carry__new(struct evlist *evlist, const struct record_opts *opts)
{
	struct snapshot_carry *carry = zalloc(sizeof(*carry));

	if (!carry)
		return NULL;

	carry->evlist = evlist;
	carry->opts = opts;
	strbuf_init(&carry->hw_ids, 0);
	carry->tasks = intlist__new(NULL);
	if (!carry->tasks)
		zfree(&carry);
	return carry;
}

void snapshot_carry__delete(struct snapshot_carry *carry)
{
	if (!carry)
		return;

	snapshot_peek__exit(&carry->peek);
	strbuf_release(&carry->hw_ids);
	intlist__delete(carry->tasks);
	free(carry);
}

static int collect(union perf_event *event, void *data)
{
	struct snapshot_carry *carry = data;
	struct int_node *task;

	if (event->header.type == PERF_RECORD_AUX_OUTPUT_HW_ID)
		return strbuf_add(&carry->hw_ids, event, event->header.size);

	/* When whole CPUs are traced, each file describes every task anyway. */
	if (target__has_cpu(&carry->opts->target))
		return 0;

	if (event->header.type == PERF_RECORD_FORK) {
		task = intlist__findnew(carry->tasks, event->fork.tid);
		if (!task)
			return -ENOMEM;
		task->priv = event->fork.tid == event->fork.pid ? task : NULL;
	} else if (event->header.type == PERF_RECORD_EXIT) {
		task = intlist__find(carry->tasks, event->fork.tid);
		if (task)
			intlist__remove(carry->tasks, task);
	}
	return 0;
}

int snapshot_carry__collect(struct snapshot_carry *carry)
{
	int ret = carry ? snapshot_peek__read(&carry->peek, carry->evlist, collect, carry) : 0;

	return ret < 0 ? ret : 0;
}

/* A task can exit at any moment, so failing to describe one is not an error. */
static int synthesize_task(struct snapshot_carry *carry, struct int_node *task,
			   const struct perf_tool *tool, perf_event__handler_t process,
			   struct machine *machine)
{
	struct perf_thread_map *threads;
	union perf_event *comm;

	if (!task->priv) {
		comm = malloc(sizeof(comm->comm) + machine->id_hdr_size);
		if (!comm)
			return -ENOMEM;
		perf_event__synthesize_comm(tool, comm, task->i, process, machine);
		free(comm);
		return 0;
	}

	threads = thread_map__new_by_tid(task->i);
	if (!threads)
		return -ENOMEM;
	perf_event__synthesize_thread_map(tool, threads, process, machine,
					  carry->opts->synth & PERF_SYNTH_MMAP,
					  carry->opts->record_data_mmap);
	perf_thread_map__put(threads);
	return 0;
}

int snapshot_carry__synthesize(struct snapshot_carry *carry, const struct perf_tool *tool,
			       perf_event__handler_t process, struct machine *machine)
{
	struct int_node *task, *next;
	union perf_event *event;
	int err;

	if (!carry)
		return 0;

	err = snapshot_carry__collect(carry);
	for (size_t pos = 0; !err && pos < carry->hw_ids.len; pos += event->header.size) {
		event = (void *)carry->hw_ids.buf + pos;
		err = process(tool, event, NULL, machine);
	}
	if (err || !(carry->opts->synth & PERF_SYNTH_TASK))
		return err;

	intlist__for_each_entry_safe(task, next, carry->tasks) {
		/* Its EXIT may have been read, from another CPU, before its FORK. */
		if (kill(task->i, 0) && errno == ESRCH)
			intlist__remove(carry->tasks, task);
		else
			err = synthesize_task(carry, task, tool, process, machine);
		if (err)
			break;
	}
	return err;
}
