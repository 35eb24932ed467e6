/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Ranges and notes to finished events. This is the only place that sets sample
 * flags, and it sets them as Intel PT does.
 *
 * A range says that a branch was taken, but only what follows says where to, or
 * that trace stopped. So one event is kept back until then.
 */
#ifndef __PERF_CS_ETM_FLOW_H
#define __PERF_CS_ETM_FLOW_H

#include "loss.h"
#include "sampler.h"

/* What the flow was doing when it last stood still. */
enum cs_etm_flow_state {
	/* Nothing is being traced. */
	CS_ETM_FLOW_STOPPED,
	/* Execution carries on at @next_ip. */
	CS_ETM_FLOW_RUNNING,
	/* @edge is a taken branch, and waits for its target. */
	CS_ETM_FLOW_BRANCHED,
	/* @edge is an exception, which will return to @next_ip. */
	CS_ETM_FLOW_EXCEPTED,
};

/**
 * struct cs_etm_flow - one unit's
 * @sampler: takes the events
 * @memory: has the code and the threads
 * @losses: takes the errors
 * @unit: the unit's index
 * @stepped: the enum cs_etm_branch values that cannot be passed over in bulk
 * @context: the latest in the trace
 * @place: what that comes to
 * @extent: tells this run of bytes from all others
 * @state: see above
 * @edge: likewise
 * @next_ip: likewise
 * @last: the latest instruction. Its size is zero if none ran since trace began.
 * @last_range: the range that it ended
 * @tx_flag: PERF_IP_FLAG_IN_TX during a transaction
 * @lost: the latest loss, if no code has run since
 * @blind: cs_etm_losses::total when this unit last ran without being seen
 * @unseen: and its trace has not resumed since
 * @range: the index of the next range in the batch
 * @done: the position in the batch
 */
struct cs_etm_flow {
	struct cs_etm_sampler *sampler;
	struct cs_etm_memory *memory;
	struct cs_etm_losses *losses;
	int unit;
	unsigned int stepped;
	struct cs_etm_context context;
	struct cs_etm_place place;
	u64 extent;
	enum cs_etm_flow_state state;
	struct cs_etm_event edge;
	u64 next_ip;
	struct cs_etm_event last;
	struct cs_etm_range last_range;
	u32 tx_flag;
	enum cs_etm_loss lost;
	u64 blind;
	bool unseen;
	u32 range;
	u32 done;
};

void cs_etm_flow__init(struct cs_etm_flow *flow, struct cs_etm_sampler *sampler,
		       struct cs_etm_losses *losses, int unit);

/* Trace is missing here, so any thread may have run unseen. */
static inline void cs_etm_flow__blink(struct cs_etm_flow *flow)
{
	flow->blind = ++flow->losses->total;
	flow->unseen = true;
}

/* Whether it can run to @position, at @time, with no need to know the time on the way. */
static inline bool cs_etm_flow__can_coast(const struct cs_etm_flow *flow, u32 position, u64 time)
{
	/* Another thread may be at another point in its period. */
	return !flow->stepped && flow->sampler->task == flow->place.task &&
	       cs_etm_sampler__is_idle(flow->sampler, position - flow->done, time);
}

/* The rest return 0, -ENOMEM, or an error from the tool that takes the samples. */

/* A new run of bytes starts on @cpu. If it is @cut, it may have to search for sync. */
int cs_etm_flow__begin(struct cs_etm_flow *flow, u64 extent, int cpu, bool cut);

/* The thread that @flow->memory takes to be running has changed. */
int cs_etm_flow__reschedule(struct cs_etm_flow *flow);

/*
 * Go on through @batch as far as position @until, which is within its first
 * @nr_ranges ranges. No note comes before the end of those.
 */
int cs_etm_flow__run(struct cs_etm_flow *flow, const struct cs_etm_batch *batch, u32 nr_ranges,
		     const struct cs_etm_line *line, u32 until);

/* The next position at which that may make a sample. */
u64 cs_etm_flow__due(const struct cs_etm_flow *flow, const struct cs_etm_batch *batch,
		     const struct cs_etm_line *line);

int cs_etm_flow__note(struct cs_etm_flow *flow, const struct cs_etm_note *note, u64 time);

/* Trace stops on its way to @target, which is zero if that is not known. */
int cs_etm_flow__stop(struct cs_etm_flow *flow, u64 target, u64 time);

/* Trace stops, and @bytes of it, if that is known, are lost. */
int cs_etm_flow__lose(struct cs_etm_flow *flow, enum cs_etm_loss kind, u64 bytes, u64 time);

#endif /* __PERF_CS_ETM_FLOW_H */
