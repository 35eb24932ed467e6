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
#include "../base/spool.h"
#include "history.h"

/* A thread of the host, where @tid is -1 if it is not known, or the @guest that it runs. */
struct cs_etm_runner {
	pid_t tid;
	bool guest;
};

/**
 * struct cs_etm_writer - what an AUX record says about the thread in its trace
 * @tid: the thread that was running when the record was written
 * @owns_area: the AUX area is that thread's own
 * @same_cpu: it was written on the CPU that made the trace, and not on one that shares the sink
 * @timed: the trace has the time of the switch records
 */
struct cs_etm_writer {
	pid_t tid;
	bool owns_area;
	bool same_cpu;
	bool timed;
};

/**
 * struct cs_etm_turn - what the records say of one CPU from some time on
 * @time: that time
 * @tid: the thread for trace that does not name one
 * @timed: that is known to have been running at the time of the trace
 * @cpu_wide: the records tell of each switch to any thread, traced or not
 * @mixed: several threads have run since the CPU's last AUX record, and time tells them apart
 * @ambiguous: several have, and nothing tells them apart
 */
struct cs_etm_turn {
	u64 time;
	pid_t tid;
	bool timed;
	bool cpu_wide;
	bool mixed;
	bool ambiguous;
};

/**
 * struct cs_etm_schedule - the threads of one CPU, all through the recording
 * @switches: the records that have been read, and not yet been taken
 * @started: the time of the first ITRACE_START, UINT64_MAX if an AUX record came before, or 0
 * @scheduled: the thread that those before them last put on the CPU, or -1
 * @busy: the last such thread that was not the idle one, or -1
 * @complete: the records tell of each switch to a traced thread
 * @cpu_wide: they tell of each switch to any thread
 * @collected: the CPU has written an AUX record since @busy was set
 * @mixed: several threads have run since the CPU's last AUX record
 * @was_mixed: several threads ran before that record
 */
struct cs_etm_schedule {
	struct cs_etm_queue switches;
	u64 started;
	pid_t scheduled;
	pid_t busy;
	bool complete;
	bool cpu_wide;
	bool collected;
	bool mixed;
	bool was_mixed;
};

/* The times from @start to @end, as far as the first @nr_records tell of them. */
struct cs_etm_schedule_span {
	u64 start;
	u64 end;
	u64 nr_records;
};

void cs_etm_schedule__init(struct cs_etm_schedule *schedule, struct cs_etm_spill *spill);
void cs_etm_schedule__exit(struct cs_etm_schedule *schedule);

/* Learn from a record that thread @tid wrote on this CPU. Fails as cs_etm_queue__push() does. */
int cs_etm_schedule__add(struct cs_etm_schedule *schedule, const union perf_event *event, pid_t tid,
			 u64 time, u64 sequence);

/*
 * Append to @turns the one at the start of @span, and each that begins within it. No
 * earlier time can be asked for after that. Returns 0 or -ENOMEM.
 */
int cs_etm_schedule__take(struct cs_etm_schedule *schedule, const struct cs_etm_writer *writer,
			  struct cs_etm_schedule_span span, struct cs_etm_fifo *turns);

/* Whether @event says that the thread which wrote it starts on its CPU. */
bool cs_etm_event__starts_thread(const union perf_event *event);

/* Whether they are the same but for their times. */
bool cs_etm_turn__equal(const struct cs_etm_turn *a, const struct cs_etm_turn *b);

/* The thread that @context names by itself, where the ID is -1 if it names none. */
struct cs_etm_runner cs_etm_context__runner(const struct cs_etm_context *context,
					    const struct cs_etm_config *config);

/* Whether @context names a thread that the records of @turn would know of, and do not. */
bool cs_etm_turn__lacks(const struct cs_etm_turn *turn, const struct cs_etm_history *history,
			const struct cs_etm_config *config, const struct cs_etm_context *context);

#endif /* __PERF_CS_ETM_SCHEDULE_H */
