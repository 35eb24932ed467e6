// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <linux/kernel.h>
#include <linux/time64.h>

#include "unseen.h"
#include "util/auxtrace.h"
#include "util/event.h"
#include "util/evlist.h"
#include "util/evsel.h"
#include "util/int-hash.h"
#include "util/sample.h"

/* The kernel also stops and starts the trace to reschedule events, with no thread running. */
#define RESCHEDULE_NS	(5 * NSEC_PER_USEC)
/* No context switch takes this long. */
#define SWITCH_NS	NSEC_PER_MSEC

/**
 * struct area - a CPU, or a thread that has its own AUX area
 * @sink: where its trace last went, if that is shared
 * @started: the time of its last ITRACE_START
 * @stopped: when the trace stopped after that, or zero
 * @entered: when @tid was put on the CPU
 * @left_at: when @left was taken off the CPU
 * @tid: the thread that is running, or zero
 * @left: the last thread to leave the CPU since @started, or zero
 * @entered_off: the trace was off at @entered, and has not started since
 */
struct area {
	const struct cs_etm_sink *sink;
	u64 started;
	u64 stopped;
	u64 entered;
	u64 left_at;
	pid_t tid;
	pid_t left;
	bool entered_off;
};

int cs_etm_unseen__init(struct cs_etm_unseen *unseen, const struct cs_etm_topology *topology,
			struct cs_etm_tasks *tasks, struct evlist *evlist, bool snapshot)
{
	struct evsel *evsel;

	*unseen = (struct cs_etm_unseen){
		.topology = topology,
		.tasks = tasks,
		.areas = int_hash__new(),
		.drains = int_hash__new(),
		.snapshot_ends = int_hash__new(),
		.snapshot = snapshot,
	};
	evlist__for_each_entry(evlist, evsel)
		unseen->switches |= evsel->core.attr.context_switch;
	return unseen->areas && unseen->drains && unseen->snapshot_ends ? 0 : -ENOMEM;
}

void cs_etm_unseen__exit(struct cs_etm_unseen *unseen)
{
	int_hash__delete(&unseen->areas, free);
	int_hash__delete(&unseen->drains, free);
	int_hash__delete(&unseen->snapshot_ends, free);
}

int cs_etm_unseen__add_buffer(struct cs_etm_unseen *unseen, u64 offset)
{
	if (!unseen->snapshot || unseen->switches)
		return 0;
	return int_hash__add(unseen->snapshot_ends, offset, NULL) == -ENOMEM ? -ENOMEM : 0;
}

/* With no switch records, any thread may have run after the last record of a snapshot. */
static void unseen__mark_all(struct cs_etm_unseen *unseen, const struct perf_record_aux *aux)
{
	struct hashmap_entry *entry;
	bool is_last = false;
	size_t bucket;

	for (int padding = 0; padding < PERF_AUXTRACE_RECORD_ALIGNMENT; padding++)
		is_last |= hashmap_find(unseen->snapshot_ends, aux->aux_offset + padding, NULL);
	if (!is_last)
		return;

	hashmap__for_each_entry(unseen->tasks->by_tid, entry, bucket)
		((struct cs_etm_task *)entry->pvalue)->ran_unseen = true;
}

static void unseen__mark(struct cs_etm_unseen *unseen, pid_t tid)
{
	struct cs_etm_task *task = tid ? cs_etm_tasks__find(unseen->tasks, tid, -1) : NULL;

	unseen->found |= !!tid;
	if (task)
		task->ran_unseen = true;
}

/*
 * When the trace stopped, or zero if it is on. With a shared sink only the last CPU to
 * stop writes an AUX record, so that record counts for all the others.
 */
static u64 unseen__stopped(const struct cs_etm_unseen *unseen, const struct area *area)
{
	const u64 *drain = area->sink ? int_hash__find(unseen->drains, area->sink->index) : NULL;

	return area->stopped ?: drain && *drain > area->started ? *drain : 0;
}

/* Whether the running thread has been without trace for long enough to do anything. */
static bool unseen__has_run(const struct cs_etm_unseen *unseen, const struct area *area, u64 time)
{
	u64 stopped = unseen__stopped(unseen, area);

	if (stopped == UINT64_MAX)
		return unseen->snapshot && !area->entered_off;
	return stopped && time > max(stopped, area->entered) + RESCHEDULE_NS;
}

static int unseen__stop(struct cs_etm_unseen *unseen, struct area *area,
			const struct perf_record_aux *aux, u64 time)
{
	u64 *drain;

	/* A TRBE goes on after it has wrapped. */
	if (aux->flags & PERF_AUX_FLAG_COLLISION)
		return 0;

	area->stopped = time;
	if (aux->flags & PERF_AUX_FLAG_CORESIGHT_FORMAT_RAW || !area->sink || time == UINT64_MAX)
		return 0;

	drain = int_hash__findnew(unseen->drains, area->sink->index, sizeof(*drain));
	if (drain)
		*drain = time;
	return drain ? 0 : -ENOMEM;
}

static void unseen__start(struct cs_etm_unseen *unseen, struct area *area, pid_t tid, u64 time,
			  struct perf_cpu cpu)
{
	const struct cs_etm_unit *unit = cs_etm_topology__unit(unseen->topology, cpu);
	bool was_running = unseen->switches && area->started && area->tid == tid;

	/* Trace that stops before it has written anything leaves no AUX record. */
	if (was_running && unseen->snapshot && !unseen__stopped(unseen, area))
		area->stopped = area->started;

	/* The trace of a CPU that has no metadata is not decoded either. */
	if ((was_running && (unseen->snapshot || !area->entered_off) &&
	     unseen__has_run(unseen, area, time)) || (cpu.cpu >= 0 && !unit))
		unseen__mark(unseen, tid);

	unseen->restarts |= !!area->started;
	*area = (struct area){
		.sink = unit && !unit->raw_sink ? unit->sink : NULL,
		.started = time,
		.tid = tid,
	};
}

static void unseen__switch(struct cs_etm_unseen *unseen, struct area *area,
			   const union perf_event *event, pid_t tid, u64 time)
{
	bool per_task = event->header.type == PERF_RECORD_SWITCH;

	if (!(event->header.misc & PERF_RECORD_MISC_SWITCH_OUT)) {
		/*
		 * The trace can stay on across a switch only if one thread directly
		 * follows another. Otherwise it has stopped, though no AUX record says so.
		 */
		if (per_task && area->left && !area->stopped &&
		    (area->left == tid || time > area->left_at + SWITCH_NS))
			area->stopped = time;
		area->tid = tid;
		area->entered = time;
		area->entered_off = unseen__stopped(unseen, area);
		return;
	}

	/*
	 * Only while a snapshot is copied is the trace off with switch records still being
	 * written.
	 */
	if (unseen->snapshot && (area->entered_off ? unseen->restarts || !per_task :
						     unseen__has_run(unseen, area, time)))
		unseen__mark(unseen, tid);
	area->tid = 0;
	area->left = tid;
	area->left_at = time;
}

int cs_etm_unseen__observe(struct cs_etm_unseen *unseen, const union perf_event *event,
			   const struct perf_sample *sample, struct perf_cpu cpu)
{
	u32 type = event->header.type;
	struct area *area;

	if (type != PERF_RECORD_AUX && type != PERF_RECORD_ITRACE_START &&
	    type != PERF_RECORD_SWITCH && type != PERF_RECORD_SWITCH_CPU_WIDE)
		return 0;

	area = int_hash__findnew(unseen->areas,
				 cs_etm_topology__area(unseen->topology, cpu, sample->tid).key,
				    sizeof(*area));
	if (!area)
		return -ENOMEM;

	if (type == PERF_RECORD_AUX && unseen->switches)
		return unseen__stop(unseen, area, &event->aux, sample->time);

	if (type == PERF_RECORD_AUX)
		unseen__mark_all(unseen, &event->aux);
	else if (type == PERF_RECORD_ITRACE_START)
		unseen__start(unseen, area, sample->tid, sample->time, cpu);
	else
		unseen__switch(unseen, area, event, sample->tid, sample->time);
	return 0;
}
