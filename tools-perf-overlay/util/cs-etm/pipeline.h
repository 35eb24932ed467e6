/* SPDX-License-Identifier: GPL-2.0 */
/* Puts the stages together, from the joiner to the samples. */
#ifndef __PERF_CS_ETM_PIPELINE_H
#define __PERF_CS_ETM_PIPELINE_H

#include "merge.h"

/* @bytes counts the trace in all windows. Once it is @stopped, no more can be decoded. */
struct cs_etm_pipeline {
	struct itrace_synth_opts opts;
	struct cs_etm_joiner joiner;
	struct cs_etm_shared shared;
	struct cs_etm_merge merge;
	u64 bytes;
	bool stopped;
};

/* What the pipeline is to work on. All of it must outlive the pipeline. */
struct cs_etm_input {
	struct perf_session *session;
	struct cs_etm_metadata metadata;
	struct cs_etm_topology topology;
	struct cs_etm_store store;
	/* The kernel was a 32-bit one. */
	bool narrow;
};

/* These return 0 or an error, whose cause has been printed unless it is -ENOMEM. */

/* @pipeline must be all zeros, and needs its exit call even if this fails. */
int cs_etm_pipeline__init(struct cs_etm_pipeline *pipeline, struct cs_etm_input *input);

/* Hold @event back. @record is what it says, if it is a PERF_RECORD_AUX. */
int cs_etm_pipeline__add_event(struct cs_etm_pipeline *pipeline, union perf_event *event,
			       const struct cs_etm_origin *origin,
			       const struct cs_etm_record *record);

/* Takes over the reference to @blob. */
int cs_etm_pipeline__add_window(struct cs_etm_pipeline *pipeline, struct perf_cpu cpu, pid_t tid,
				u64 offset, struct cs_etm_blob *blob);

/* Decode what is left, and tell the user of anything that went wrong. */
int cs_etm_pipeline__finish(struct cs_etm_pipeline *pipeline);

/* The input has failed: deliver what came before, unless that is done or cannot be. */
void cs_etm_pipeline__salvage(struct cs_etm_pipeline *pipeline);

void cs_etm_pipeline__exit(struct cs_etm_pipeline *pipeline);

#endif /* __PERF_CS_ETM_PIPELINE_H */
