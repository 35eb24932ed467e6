/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Gives the verdict on whether the trace is complete. Nothing records how much
 * trace was lost, so the measure is time: the switch records show when each CPU
 * ran a traced thread, and the timestamps show when its trace was blind.
 */
#ifndef __PERF_CS_ETM_JUDGE_H
#define __PERF_CS_ETM_JUDGE_H

#include "sampling.h"
#include "unseen.h"

/**
 * struct cs_etm_judge - all zeros at first
 * @sampling: leads to the rest of the pipeline
 * @unseen: knows of the threads that ran while a snapshot was copied
 * @traced: the event that made the trace, or NULL
 * @triggered: a trigger has fired, which pauses the trace
 * @busy: by trace unit, the times for which its CPU ran a traced thread. It is NULL if
 *	  the tool wants no verdict.
 */
struct cs_etm_judge {
	const struct cs_etm_sampling *sampling;
	const struct cs_etm_unseen *unseen;
	const struct evsel *traced;
	bool triggered;
	struct cs_etm_fifo *busy;
};

/* Whether perf record was given an option that starts with @option. */
bool cs_etm_session__recorded_with(struct perf_session *session, const char *option);

/* These two return 0 or -ENOMEM. */
int cs_etm_judge__init(struct cs_etm_judge *judge, const struct cs_etm_sampling *sampling,
		       const struct cs_etm_unseen *unseen, const struct evsel *traced);
/* @event was written on the CPU of @unit, which may be NULL. */
int cs_etm_judge__observe(struct cs_etm_judge *judge, const union perf_event *event,
			  const struct perf_sample *sample, const struct cs_etm_unit *unit);

/* All the trace has been played. Add this recording to the tool's verdict. */
void cs_etm_judge__finish(const struct cs_etm_judge *judge);

void cs_etm_judge__exit(struct cs_etm_judge *judge);

#endif /* __PERF_CS_ETM_JUDGE_H */
