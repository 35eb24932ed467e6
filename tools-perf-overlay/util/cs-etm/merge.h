/* SPDX-License-Identifier: GPL-2.0 */
/* The one loop that runs all the streams and releases the sideband, in order. */
#ifndef __PERF_CS_ETM_MERGE_H
#define __PERF_CS_ETM_MERGE_H

#include "input/demux.h"
#include "input/horizon.h"
#include "stream.h"
#include "util/auxtrace.h"

/**
 * struct cs_etm_merge - the loop's state
 * @shared: the pipeline
 * @fragments: its input
 * @store: holds the bytes of that
 * @demux: between the fragments and the streams
 * @horizon: used only for a pipe
 * @streams: by unit
 * @heap: the indexes of those that are not dry, by time
 * @oldest: the lowest sequence number among their records, if @knows_oldest
 * @knows_oldest: no stream has come to another record since that was found
 * @port: without timestamps, the one port that is being read
 * @streaming: the input is a pipe, so there is no waiting for its end
 * @probes: how many more fragments to check for timestamps that are all zero
 * @ended: zero until the input has ended, then the CS_ETM_JOIN_* that follow from that
 */
struct cs_etm_merge {
	struct cs_etm_shared *shared;
	struct cs_etm_joiner *joiner;
	const struct cs_etm_store *store;
	struct cs_etm_demux demux;
	struct cs_etm_horizon horizon;
	struct cs_etm_stream *streams;
	struct auxtrace_heap heap;
	u64 oldest;
	bool knows_oldest;
	struct cs_etm_port *port;
	bool streaming;
	int probes;
	unsigned int ended;
};

/* The rest return 0 or an error, whose cause has been printed unless it is -ENOMEM. */

int cs_etm_merge__init(struct cs_etm_merge *merge, struct cs_etm_shared *shared,
		       struct cs_etm_topology *topology, struct cs_etm_joiner *joiner,
		       const struct cs_etm_store *store, bool streaming);
void cs_etm_merge__exit(struct cs_etm_merge *merge);

/* Do what the input so far allows. @new_trace: a record or a window has been added. */
int cs_etm_merge__advance(struct cs_etm_merge *merge, bool new_trace);

/*
 * There is no more input. Unless it is @complete, trace that has no record is
 * left alone, since the maps that it needs may be missing too.
 */
int cs_etm_merge__finish(struct cs_etm_merge *merge, bool complete);

/* The session is about to deliver an event that has been released. */
int cs_etm_merge__released(struct cs_etm_merge *merge, const union perf_event *event,
			   struct perf_sample *sample);

#endif /* __PERF_CS_ETM_MERGE_H */
