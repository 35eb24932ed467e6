/* SPDX-License-Identifier: GPL-2.0 */
/* Puts the decoder together, and decides when the trace so far can be decoded. */
#ifndef __PERF_CS_ETM_PIPELINE_H
#define __PERF_CS_ETM_PIPELINE_H

#include "counting.h"
#include "input/horizon.h"
#include "judge.h"
#include "run/merge.h"
#include "sampling.h"
#include "unseen.h"
#include "sideband.h"

/* What the pipeline is to work on. All of it must outlive the pipeline. */
struct cs_etm_input {
	struct perf_session *session;
	struct cs_etm_metadata metadata;
	struct cs_etm_topology topology;
	struct cs_etm_spill spill;
	struct cs_etm_store store;
	/* The kernel was a 32-bit one. */
	bool narrow;
};

/**
 * struct cs_etm_pipeline - the whole decoder
 * @opts: what the user asked for, as far as this recording can give it
 * @shared: the parts that all streams use
 * @vetter: is the first to see each record
 * @intake: has the trace that waits
 * @unseen: finds the threads that ran while the trace was off
 * @horizon: tells how far a pipe can be decoded
 * @merge: puts the trace and the other records in order
 * @sampling: makes the samples
 * @counting: counts instead, if the tool can do with that
 * @judge: says whether the trace is complete
 * @is_pipe: the input may go on for ever, so there is no waiting for its end
 * @started: decoding has begun
 * @stopped: no more can be decoded
 */
struct cs_etm_pipeline {
	struct itrace_synth_opts opts;
	struct cs_etm_shared shared;
	struct cs_etm_vetter vetter;
	struct cs_etm_intake intake;
	struct cs_etm_unseen unseen;
	struct cs_etm_horizon horizon;
	struct cs_etm_merge merge;
	struct cs_etm_sampling sampling;
	struct cs_etm_counting counting;
	struct cs_etm_judge judge;
	bool is_pipe;
	bool started;
	bool stopped;
};

/* These return 0 or an error, whose cause has been printed unless it is -ENOMEM. */

/* @pipeline must be all zeros, and needs its exit call even if this fails. */
int cs_etm_pipeline__init(struct cs_etm_pipeline *pipeline, struct cs_etm_input *input);

/* Hold a record back until the trace of its time has been decoded. */
int cs_etm_pipeline__add_event(struct cs_etm_pipeline *pipeline,
			       const struct cs_etm_arrival *arrival);

/* The session is about to deliver a record that was held. */
int cs_etm_pipeline__released(struct cs_etm_pipeline *pipeline, const union perf_event *event,
			      struct perf_sample *sample);

/* This takes over the reference to @bytes. */
int cs_etm_pipeline__add_buffer(struct cs_etm_pipeline *pipeline, struct perf_cpu cpu, pid_t tid,
				u64 offset, struct cs_etm_bytes bytes);

/* Decode what is left, and tell the user of anything that went wrong. */
int cs_etm_pipeline__finish(struct cs_etm_pipeline *pipeline);

/* The input has failed. Deliver what came before, unless that is done or cannot be. */
void cs_etm_pipeline__salvage(struct cs_etm_pipeline *pipeline);

void cs_etm_pipeline__exit(struct cs_etm_pipeline *pipeline);

#endif /* __PERF_CS_ETM_PIPELINE_H */
