/* SPDX-License-Identifier: GPL-2.0 */
/* Reads from the sinks for the streams that have run dry, and keeps the others in order of time. */
#ifndef __PERF_CS_ETM_SUPPLY_H
#define __PERF_CS_ETM_SUPPLY_H

#include "intake.h"
#include "stream.h"
#include "util/auxtrace.h"

/**
 * struct cs_etm_supply - the streams, and where their trace comes from
 * @intake: has the trace
 * @streams: by trace unit
 * @heap: the indexes of those that are not dry, by time
 * @reordered: some stream has come to another AUX record. The user clears this.
 */
struct cs_etm_supply {
	struct cs_etm_intake *intake;
	struct cs_etm_stream *streams;
	struct auxtrace_heap heap;
	bool reordered;
};

/* These return 0 or an error, whose cause has been printed unless it is -ENOMEM. */

/*
 * With timestamps, read until every stream that has trace knows its next time.
 * Without, read until some stream is ready, in the order of the AUX records.
 */
int cs_etm_supply__fill(struct cs_etm_supply *supply);

/* Run the earliest stream up to @limit, or until another is due. */
int cs_etm_supply__run_first(struct cs_etm_supply *supply, u64 limit);

#endif /* __PERF_CS_ETM_SUPPLY_H */
