/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Holds the recording's other events back until the trace has caught up.
 *
 * Trace reaches the file long after it ran: when its buffer is half full, or at
 * the next snapshot. By then the process may have called exec or exited. A file
 * could be searched ahead for its trace, but a pipe cannot, so it is the events
 * that wait.
 */
#ifndef __PERF_CS_ETM_SIDEBAND_H
#define __PERF_CS_ETM_SIDEBAND_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/fifo.h"

struct perf_session;
union perf_event;

/* @time never goes back: an event without one takes its predecessor's. */
struct cs_etm_held {
	union perf_event *event;
	u64 time;
};

/**
 * struct cs_etm_sideband - the held events
 * @session: gets them in the end
 * @mapped: the session's mapping of the whole file, whose events need no copy
 * @mapped_size: its length, or zero if there is none
 * @mapped_offset: where in the file it starts
 * @events: of struct cs_etm_held, oldest first
 * @changes: the time and process of those that change what code is where
 * @sequence: how many events have been released
 * @latest: the time of the newest
 * @copied: bytes of events that had to be copied
 * @releasing: the event that the session is delivering comes from here
 */
struct cs_etm_sideband {
	struct perf_session *session;
	uintptr_t mapped;
	u64 mapped_size;
	u64 mapped_offset;
	struct cs_etm_fifo events;
	struct cs_etm_fifo changes;
	u64 sequence;
	u64 latest;
	size_t copied;
	bool releasing;
};

void cs_etm_sideband__init(struct cs_etm_sideband *sideband, struct perf_session *session);
void cs_etm_sideband__exit(struct cs_etm_sideband *sideband);

/* @time is zero if the event has none. 0 or -ENOMEM. */
int cs_etm_sideband__hold(struct cs_etm_sideband *sideband, union perf_event *event, u64 time);

/* Hand the oldest event back to the session. Returns what delivering it does. */
int cs_etm_sideband__deliver(struct cs_etm_sideband *sideband);
/* And then forget it. */
void cs_etm_sideband__pop(struct cs_etm_sideband *sideband);

/* Whose code is of interest, if not one process's. The kernel's always is. */
#define CS_ETM_ANY_PROCESS	-1
#define CS_ETM_NO_PROCESS	-2

/* The time of the last held change of @pid's code in (@after, @until], or zero. */
u64 cs_etm_sideband__last_change(const struct cs_etm_sideband *sideband, u64 after, u64 until,
				 pid_t pid);

bool cs_etm_sideband__changes_code(const union perf_event *event);

static inline const struct cs_etm_held *
cs_etm_sideband__next(const struct cs_etm_sideband *sideband)
{
	return cs_etm_fifo__first(&sideband->events);
}

static inline size_t cs_etm_sideband__bytes(const struct cs_etm_sideband *sideband)
{
	return cs_etm_fifo__bytes(&sideband->events) + sideband->copied;
}

#endif /* __PERF_CS_ETM_SIDEBAND_H */
