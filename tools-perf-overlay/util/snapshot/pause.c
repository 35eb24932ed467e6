// SPDX-License-Identifier: GPL-2.0
#include "pause.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include <api/fs/fs.h>
#include <linux/err.h>
#include <linux/kernel.h>
#include <linux/time64.h>
#include <linux/zalloc.h>
#include <perf/cpumap.h>

#include "perf-sys.h"
#include "util/cloexec.h"
#include "util/event.h"
#include "util/evlist.h"
#include "util/evsel.h"
#include "util/intlist.h"
#include "util/util.h"

/* A running thread resumes within this time. Others on its CPU pay for the timer. */
#define RESUME_PERIOD_NS	(250 * NSEC_PER_USEC)
/* How long to go on resuming after samples were lost. */
#define UNSURE_NS		NSEC_PER_SEC

/**
 * struct paused_cpu
 * @threads: those that are paused here
 * @unsure_until: others may be too, until a resuming event fires after this time
 * @resuming: the resuming events are enabled
 */
struct paused_cpu {
	struct intlist *threads;
	u64 unsure_until;
	bool resuming;
};

/**
 * struct snapshot_pause
 * @timer: resumes a thread that was running or preempted
 * @wakeup: resumes one that slept, before it is back in user code. May be NULL.
 * @per_task: each thread has its own copy of the tracer
 * @cpus: by index in the tracer's CPU map
 * @nr_cpus: how many are allocated
 */
struct snapshot_pause {
	struct evsel *timer;
	struct evsel *wakeup;
	bool per_task;
	struct paused_cpu *cpus;
	size_t nr_cpus;
};

static int open_on_self(struct perf_event_attr attr, int group)
{
	attr.size = sizeof(attr);
	attr.disabled = 1;
	attr.exclude_kernel = 1;
	attr.exclude_user = 0;
	return sys_perf_event_open(&attr, 0, -1, group, perf_event_open_cloexec_flag());
}

bool snapshot_pause__is_possible(struct evsel *tracer, struct evsel *trigger)
{
	struct perf_event_attr attr = trigger->core.attr;
	int leader, member;

	if (!evsel__is_group_leader(tracer))
		return false;

	/* Any software event gives the same answer, and a tracepoint is slow to close. */
	if (attr.type == PERF_TYPE_TRACEPOINT)
		attr = (struct perf_event_attr){
			.type = PERF_TYPE_SOFTWARE,
			.config = PERF_COUNT_SW_DUMMY,
		};
	attr.aux_pause = 1;

	leader = open_on_self(tracer->core.attr, -1);
	if (leader < 0)
		return false;

	member = open_on_self(attr, leader);
	if (member >= 0)
		close(member);
	close(leader);
	return member >= 0;
}

static struct evsel *new_timer(bool in_kernel)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.size = sizeof(attr),
		.sample_period = RESUME_PERIOD_NS,
		.exclude_kernel = !in_kernel,
	};
	int rate;

	/* If the timer were throttled, the kernel would stop the tracer with it. */
	if (!sysctl__read_int("kernel/perf_event_max_sample_rate", &rate) && rate > 0)
		attr.sample_period = max_t(u64, attr.sample_period, 2ULL * NSEC_PER_SEC / rate);
	return evsel__new(&attr);
}

static void add_resumer(struct evlist *evlist, struct evsel *evsel)
{
	evsel->core.attr.aux_resume = 1;
	evlist__add(evlist, evsel);
}

struct snapshot_pause *snapshot_pause__new(struct evlist *evlist, bool per_task)
{
	struct snapshot_pause *pause = zalloc(sizeof(*pause));
	bool in_kernel = perf_event_paranoid_check(1);
	struct evsel *wakeup;

	if (!pause)
		return NULL;

	pause->per_task = per_task;
	pause->timer = new_timer(in_kernel);
	if (!pause->timer) {
		free(pause);
		return NULL;
	}
	add_resumer(evlist, pause->timer);

	/* A CPU's timer runs all the time, but a thread's stops while it sleeps. */
	if (per_task && in_kernel) {
		wakeup = evsel__newtp("raw_syscalls", "sys_exit");
		if (!IS_ERR(wakeup)) {
			pause->wakeup = wakeup;
			add_resumer(evlist, wakeup);
		}
	}
	return pause;
}

void snapshot_pause__delete(struct snapshot_pause *pause)
{
	if (!pause)
		return;

	for (size_t i = 0; i < pause->nr_cpus; i++)
		intlist__delete(pause->cpus[i].threads);
	free(pause->cpus);
	free(pause);
}

static struct paused_cpu *findnew_cpu(struct snapshot_pause *pause, int cpu_idx)
{
	struct paused_cpu *cpu;

	if (realloc_array_as_needed(pause->cpus, pause->nr_cpus, (size_t)cpu_idx, NULL))
		return NULL;

	cpu = &pause->cpus[cpu_idx];
	if (!cpu->threads)
		cpu->threads = intlist__new(NULL);
	return cpu->threads ? cpu : NULL;
}

static struct int_node *find_thread(const struct snapshot_pause *pause, size_t cpu_idx, u32 tid)
{
	if (cpu_idx >= pause->nr_cpus || !pause->cpus[cpu_idx].threads)
		return NULL;
	return intlist__find(pause->cpus[cpu_idx].threads, pause->per_task ? tid : 0);
}

static void remove_thread(struct snapshot_pause *pause, size_t cpu_idx, u32 tid)
{
	struct int_node *thread = find_thread(pause, cpu_idx, tid);

	if (thread)
		intlist__remove(pause->cpus[cpu_idx].threads, thread);
}

bool snapshot_pause__holds(const struct snapshot_pause *pause, int cpu_idx, u32 tid)
{
	return find_thread(pause, cpu_idx, tid);
}

int snapshot_pause__paused(struct snapshot_pause *pause, int cpu_idx, u32 tid)
{
	struct paused_cpu *cpu = findnew_cpu(pause, cpu_idx);

	return cpu && intlist__findnew(cpu->threads, pause->per_task ? tid : 0) ? 0 : -ENOMEM;
}

void snapshot_pause__resumed(struct snapshot_pause *pause, int cpu_idx, u32 tid, u64 time)
{
	remove_thread(pause, cpu_idx, tid);
	if ((size_t)cpu_idx < pause->nr_cpus && time > pause->cpus[cpu_idx].unsure_until)
		pause->cpus[cpu_idx].unsure_until = 0;
}

void snapshot_pause__exited(struct snapshot_pause *pause, u32 tid)
{
	for (size_t i = 0; pause->per_task && i < pause->nr_cpus; i++)
		remove_thread(pause, i, tid);
}

int snapshot_pause__lost(struct snapshot_pause *pause, int cpu_idx, u64 time)
{
	struct paused_cpu *cpu = findnew_cpu(pause, cpu_idx);

	if (!cpu)
		return -ENOMEM;

	/* Resuming can itself fill the ring, and must not keep itself going that way. */
	if (!cpu->unsure_until)
		cpu->unsure_until = time + UNSURE_NS;
	return 0;
}

static int set_enabled(struct evsel *evsel, int cpu_idx, bool enabled)
{
	if (!evsel)
		return 0;
	return enabled ? evsel__enable_cpu(evsel, cpu_idx) : evsel__disable_cpu(evsel, cpu_idx);
}

int snapshot_pause__update(struct snapshot_pause *pause, bool keep_paused)
{
	for (size_t i = 0; i < pause->nr_cpus; i++) {
		struct paused_cpu *cpu = &pause->cpus[i];
		bool resume = !keep_paused && cpu->threads &&
			      (cpu->unsure_until || !intlist__empty(cpu->threads));
		int err;

		if (resume == cpu->resuming)
			continue;

		err = set_enabled(pause->timer, i, resume) ?: set_enabled(pause->wakeup, i, resume);
		if (err)
			return err;
		cpu->resuming = resume;
	}
	return 0;
}
