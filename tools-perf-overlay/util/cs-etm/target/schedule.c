// SPDX-License-Identifier: GPL-2.0

#include "schedule.h"
#include "util/cs-etm.h"
#include "util/debug.h"
#include "util/event.h"
#include "util/util.h"

void cs_etm_schedule__init(struct cs_etm_schedule *schedule, const struct cs_etm_config *config,
			   const struct cs_etm_history *history)
{
	*schedule = (struct cs_etm_schedule){
		.config = config,
		.history = history,
		.scheduled = -1,
		.busy = -1,
		.assumed = -1,
		.collected = true,
	};
}

static void warn_of_loose_trace(void)
{
	pr_warning_once("CS ETM: some trace has no context ID and no timestamp near it, so it may be given to the wrong thread. Record from inside the PID namespace, or with --per-thread.\n");
}

static void schedule__switch(struct cs_etm_schedule *schedule, pid_t tid)
{
	schedule->scheduled = tid;
	if (!tid)
		return;

	if (schedule->exposed && tid != schedule->busy)
		warn_of_loose_trace();
	schedule->mixed |= !schedule->collected && tid != schedule->busy;
	schedule->collected = false;
	schedule->busy = tid;
}

bool cs_etm_schedule__observe(struct cs_etm_schedule *schedule, const union perf_event *event,
			      pid_t tid)
{
	bool out = event->header.misc & PERF_RECORD_MISC_SWITCH_OUT;

	switch (event->header.type) {
	case PERF_RECORD_SWITCH_CPU_WIDE:
		schedule->switches = true;
		schedule->cpu_wide = true;
		schedule__switch(schedule, out ? (pid_t)event->context_switch.next_prev_tid : tid);
		return !out;
	case PERF_RECORD_SWITCH:
		schedule->switches = true;
		if (!out)
			schedule__switch(schedule, tid);
		return !out;
	case PERF_RECORD_ITRACE_START:
		/* Some kernels write this record only the first time that trace starts. */
		schedule->switches |= schedule->scheduled != -1;
		schedule__switch(schedule, event->itrace_start.tid);
		return true;
	case PERF_RECORD_AUX_OUTPUT_HW_ID:
		return true;
	case PERF_RECORD_AUX:
		schedule->was_mixed = schedule->mixed;
		schedule->mixed = false;
		schedule->exposed = false;
		/* Trace of the whole CPU goes on with the same thread. */
		schedule->collected = !schedule->cpu_wide || !schedule->scheduled;
		return false;
	default:
		return false;
	}
}

static pid_t schedule__assume(const struct cs_etm_schedule *schedule,
			      const struct cs_etm_writer *writer)
{
	if (writer->owns_area || schedule->scheduled == -1)
		return writer->tid;
	if (schedule->timed)
		return schedule->scheduled;

	/* Such a record is written by whoever happens to run when the sink is emptied. */
	if ((schedule->cpu_wide || !writer->same_cpu) && schedule->busy != -1)
		return schedule->busy;
	return writer->same_cpu ? writer->tid : schedule->scheduled;
}

bool cs_etm_schedule__update(struct cs_etm_schedule *schedule, const struct cs_etm_writer *writer)
{
	pid_t before = schedule->assumed;
	bool was_loose = schedule->loose;

	schedule->timed = writer->timed && schedule->switches;
	schedule->ambiguous = !writer->timed && !writer->owns_area &&
			      (schedule->mixed || schedule->was_mixed);
	schedule->loose = writer->timed && writer->loose && !writer->owns_area;
	schedule->exposed &= schedule->loose;
	schedule->assumed = schedule__assume(schedule, writer);
	return schedule->assumed != before || (schedule->loose && !was_loose);
}

/* A kernel at EL2 keeps the thread's ID in CONTEXTIDR_EL2, which is traced as the VMID. */
static bool config__kernel_at_el2(const struct cs_etm_config *config)
{
	return config->trcconfigr & (TRCCONFIGR_VMID | TRCCONFIGR_VMIDOPT);
}

/* EL1 is a guest under a host at EL2. Without IDs to show that, the user has to ask for guests. */
static bool context__in_guest(const struct cs_etm_context *context,
			      const struct cs_etm_config *config)
{
	return context->el == 1 && (config__kernel_at_el2(config) ||
				    (perf_guest && !(config->trcconfigr & TRCCONFIGR_CID)));
}

/* The thread ID in @context, or -1. */
static pid_t context__tid(const struct cs_etm_context *context, const struct cs_etm_config *config)
{
	pid_t tid = context->has_context_id ? (pid_t)context->context_id : -1;

	if (config__kernel_at_el2(config))
		tid = context->has_vmid ? (pid_t)context->vmid : -1;

	/* The idle thread has no user code, so this kernel does not set the register. */
	return tid > 0 || (!tid && context->el) ? tid : -1;
}

/* Switch records for the whole CPU name every thread that runs, by the same IDs as the rest. */
static void schedule__check_id(struct cs_etm_schedule *schedule, pid_t tid)
{
	const struct cs_etm_versions any = { UINT32_MAX, UINT32_MAX };

	if (tid <= 0 || !schedule->cpu_wide || cs_etm_history__thread(schedule->history, tid, any))
		return;

	if (schedule->timed)
		schedule->foreign_ids = true;
	else
		pr_warning_once("CS ETM: no record names thread %d, which is in the trace. Either records were lost, or perf record ran in a PID namespace and the trace has the host's IDs. Record from outside the namespace.\n",
				tid);
}

struct cs_etm_runner cs_etm_schedule__runner(struct cs_etm_schedule *schedule,
					     const struct cs_etm_context *context)
{
	pid_t tid = context__tid(context, schedule->config);

	schedule->guessed = false;
	if (context__in_guest(context, schedule->config))
		return (struct cs_etm_runner){ .guest = true };

	schedule__check_id(schedule, tid);
	if (tid != -1 && !schedule->foreign_ids)
		return (struct cs_etm_runner){ .tid = tid };

	/* Another thread may have come before it in this record, or may yet come. */
	schedule->exposed |= schedule->loose;
	if (schedule->loose && schedule->mixed)
		warn_of_loose_trace();

	schedule->guessed = schedule->ambiguous && context->el != CS_ETM_EL_UNKNOWN;
	if (schedule->guessed)
		pr_warning_once("CS ETM: with no context IDs and no timestamps in the kernel's time, code may be given to the wrong thread, or fail to decode. Record with 'contextid' from outside any PID namespace, or with --per-thread.\n");
	return (struct cs_etm_runner){ .tid = schedule->assumed };
}
