/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Hands one trace unit's dated batches to a consumer, pausing at any time that
 * it is told to. It follows the context, and turns losses into gaps and errors.
 */
#ifndef __PERF_CS_ETM_PLAYER_H
#define __PERF_CS_ETM_PLAYER_H

#include "../target/memory.h"
#include "consumer.h"

/**
 * struct cs_etm_player - how much of one trace unit's batch has been handed on
 * @consumer: takes the trace
 * @memory: is moved to the version of the code that is being played
 * @tasks: the threads
 * @losses: takes the errors
 * @ranges: where it stands in the batch
 * @note: the index of the next note there
 * @context: the latest in the trace
 * @last_ip: the last instruction of this AUX record that has run, or zero
 * @gap: the reason for the present gap, or CS_ETM_GAP_OFF if code has run since the last
 */
struct cs_etm_player {
	struct cs_etm_consumer *consumer;
	struct cs_etm_memory *memory;
	struct cs_etm_tasks *tasks;
	struct cs_etm_losses *losses;
	struct cs_etm_ranges ranges;
	u32 note;
	struct cs_etm_context context;
	u64 last_ip;
	enum cs_etm_gap gap;
};

/* Start on a batch, which must stay as it is until it has been played. */
void cs_etm_player__load(struct cs_etm_player *player, const struct cs_etm_batch *batch,
			 const struct cs_etm_dates *dates);

/* The rest fail with -ENOMEM, or with an error from the consumer. */

/* The trace of another AUX record begins. @cpu is -1 if that is not known. */
int cs_etm_player__begin(struct cs_etm_player *player, int cpu);

/* The schedule may have another answer for the present context. */
int cs_etm_player__reschedule(struct cs_etm_player *player);

/*
 * Play up to and including the trace time @limit. Returns 1 at the end of the
 * batch, or else 0, having set @time to when the consumer is next due.
 */
int cs_etm_player__play(struct cs_etm_player *player, u64 limit, u64 *time);

/* Trace stops for @reason. @value is the size of a loss in bytes, or where execution was going. */
int cs_etm_player__gap(struct cs_etm_player *player, enum cs_etm_gap reason, u64 value, u64 time);

#endif /* __PERF_CS_ETM_PLAYER_H */
