/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Decides which thread a CPU is running. Nothing else does.
 *
 * The header cannot be trusted to say whether there are context IDs: the kernel
 * leaves them out in a PID namespace, and may do so for one thread and not for
 * the next. So this goes by the trace where that has an ID that the recording
 * knows, and otherwise by the context switch records and the AUX record.
 */
#ifndef __PERF_CS_ETM_SCHEDULE_H
#define __PERF_CS_ETM_SCHEDULE_H

#include "../base/batch.h"
#include "../base/config.h"
#include "history.h"

/* A thread of the host, where @tid is -1 if it is not known, or the default guest. */
struct cs_etm_runner {
	pid_t tid;
	bool guest;
};

/**
 * struct cs_etm_writer - what an AUX record says about the thread in its trace
 * @tid: the thread that was running when the record was written
 * @owns_area: the AUX area is that thread's own
 * @same_cpu: it was written on the CPU that made the trace, and not on one that shares the sink
 * @timed: the trace is decoded between the switch records of its time
 * @loose: but this part has no timestamp next to it
 */
struct cs_etm_writer {
	pid_t tid;
	bool owns_area;
	bool same_cpu;
	bool timed;
	bool loose;
};

/**
 * struct cs_etm_schedule - what is known of the threads on one CPU
 * @config: that of its trace unit
 * @history: knows the recording's threads
 * @scheduled: the thread that the records last put on the CPU, or -1
 * @busy: the last such thread that was not the idle one, or -1
 * @assumed: the thread for trace that does not name one
 * @switches: the records tell of each switch to a traced thread
 * @cpu_wide: they tell of each switch to any thread
 * @collected: the CPU has written an AUX record since @busy was set
 * @mixed: several threads have run since the CPU's last AUX record
 * @was_mixed: several threads ran before that record
 * @timed: @assumed is known to have been running at the time of the trace
 * @ambiguous: @assumed is only one of several threads that the trace may be from
 * @loose: as for the writer
 * @exposed: the latest trace was such, and was given to @assumed
 * @guessed: the last answer was such a one
 * @foreign_ids: the context IDs are from another PID namespace than the records
 */
struct cs_etm_schedule {
	const struct cs_etm_config *config;
	const struct cs_etm_history *history;
	pid_t scheduled;
	pid_t busy;
	pid_t assumed;
	bool switches;
	bool cpu_wide;
	bool collected;
	bool mixed;
	bool was_mixed;
	bool timed;
	bool ambiguous;
	bool loose;
	bool exposed;
	bool guessed;
	bool foreign_ids;
};

void cs_etm_schedule__init(struct cs_etm_schedule *schedule, const struct cs_etm_config *config,
			   const struct cs_etm_history *history);

/* Learn from a record that thread @tid wrote on this CPU. True if it says that a thread starts. */
bool cs_etm_schedule__observe(struct cs_etm_schedule *schedule, const union perf_event *event,
			      pid_t tid);

/* More of @writer's trace is about to be decoded. True if the answers below may now differ. */
bool cs_etm_schedule__update(struct cs_etm_schedule *schedule, const struct cs_etm_writer *writer);

/* Who runs in @context. */
struct cs_etm_runner cs_etm_schedule__runner(struct cs_etm_schedule *schedule,
					     const struct cs_etm_context *context);

#endif /* __PERF_CS_ETM_SCHEDULE_H */
