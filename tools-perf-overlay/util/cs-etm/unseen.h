/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Finds the threads that ran while the trace was off, as it is when perf record
 * copies a snapshot. The trace cannot show that: it may well go on at the same
 * address, in another call.
 */
#ifndef __PERF_CS_ETM_UNSEEN_H
#define __PERF_CS_ETM_UNSEEN_H

#include "input/topology.h"
#include "target/task.h"

struct evlist;
struct perf_sample;

/**
 * struct cs_etm_unseen - what the records have said of the trace being on
 * @topology: names the AUX areas and the sinks
 * @tasks: are marked if they ran unseen
 * @areas: by struct cs_etm_area_key
 * @drains: when each shared sink was last emptied, by its index
 * @snapshot_ends: the offsets at which snapshots end, if there are no @switches
 * @snapshot: the recording is of snapshots
 * @switches: it has context switch records
 * @restarts: its kernel writes ITRACE_START each time that trace starts
 * @found: some thread has run unseen
 */
struct cs_etm_unseen {
	const struct cs_etm_topology *topology;
	struct cs_etm_tasks *tasks;
	struct hashmap *areas;
	struct hashmap *drains;
	struct hashmap *snapshot_ends;
	bool snapshot;
	bool switches;
	bool restarts;
	bool found;
};

/* These return 0 or -ENOMEM. */

int cs_etm_unseen__init(struct cs_etm_unseen *unseen, const struct cs_etm_topology *topology,
			struct cs_etm_tasks *tasks, struct evlist *evlist, bool snapshot);

/* A buffer has been read that ends at @offset of its AUX area. */
int cs_etm_unseen__add_buffer(struct cs_etm_unseen *unseen, u64 offset);

/* @event was written on @cpu, and the trace before it has been decoded. */
int cs_etm_unseen__observe(struct cs_etm_unseen *unseen, const union perf_event *event,
			   const struct perf_sample *sample, struct perf_cpu cpu);

void cs_etm_unseen__exit(struct cs_etm_unseen *unseen);

#endif /* __PERF_CS_ETM_UNSEEN_H */
