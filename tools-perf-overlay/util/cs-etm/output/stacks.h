/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The owner of the call stacks and the branch stacks. Nothing else changes
 * them. It is told of every branch and every gap, and decides what survives.
 */
#ifndef __PERF_CS_ETM_STACKS_H
#define __PERF_CS_ETM_STACKS_H

#include "../target/task.h"
#include "calls.h"
#include "gap.h"
#include "ring.h"

struct ip_callchain;
struct perf_sample;
struct sample_calls;

/* What the flow hands to the sampler and the stacks. No later event changes it. */

/**
 * struct cs_etm_event - an instruction, a branch or an exception
 * @place: who ran it
 * @ip: its address, or zero where trace begins
 * @target: where execution went, or zero if that was not traced
 * @time: in trace time
 * @insns_ahead: it comes so many instructions after the last that the task has counted
 * @flags: PERF_IP_FLAG_*
 * @size: of the instruction at @ip, or zero if that did not run
 * @branch: the enum cs_etm_branch of that instruction, which is none for an exception
 * @indirect: it takes its target from a register
 */
struct cs_etm_event {
	struct cs_etm_place place;
	u64 ip;
	u64 target;
	u64 time;
	u32 insns_ahead;
	u32 flags;
	u8 size;
	u8 branch;
	bool indirect;
};

struct cs_etm_thread_stacks;

enum cs_etm_duty {
	CS_ETM_DUTY_FULL,
	/* Another event pauses the trace, from its interrupt. */
	CS_ETM_DUTY_PAUSED,
	/* The trace unit's own counters stop and start the trace, at any instruction. */
	CS_ETM_DUTY_STROBED,
};

/**
 * struct cs_etm_stacks - what all trace units share
 * @threads: what is kept for each thread, by its task
 * @owners: as in struct cs_etm_caller
 * @functions: NULL if calls need not be followed
 * @nr_branches: the size of each unit's ring
 * @duty: whether trace is also off for part of the time
 * @timed: the records show when a thread is on a CPU whose trace is missing
 * @per_thread: each thread has its own buffer, so that its losses are its own
 * @epoch: goes up at every gap in which a thread may have run unseen
 */
struct cs_etm_stacks {
	struct hashmap *threads;
	struct hashmap *owners;
	struct cs_etm_functions *functions;
	u32 nr_branches;
	enum cs_etm_duty duty;
	bool timed;
	const bool *per_thread;
	u64 epoch;
};

/**
 * struct cs_etm_unit_stacks - the stacks of the thread that one trace unit is running
 * @shared: the rest
 * @memory: has the code
 * @ring: the latest branches of @place
 * @place: who is running, or last was
 * @thread: what is kept for that thread, or NULL before the first
 * @running: trace is on
 * @in_record: that thread has run in the present AUX record
 * @restarted: the trace unit has been turned off and on since it last traced
 * @hidden: what the CPU runs now is missing from the trace
 * @hidden_at: the epoch at which that last began
 * @record: counts the AUX records
 */
struct cs_etm_unit_stacks {
	struct cs_etm_stacks *shared;
	struct cs_etm_memory *memory;
	struct cs_etm_ring ring;
	struct cs_etm_place place;
	struct cs_etm_thread_stacks *thread;
	bool running;
	bool in_record;
	bool restarted;
	bool hidden;
	u64 hidden_at;
	u64 record;
};

/* Those that return an int return 0 or -ENOMEM. */

int cs_etm_stacks__init(struct cs_etm_stacks *stacks, bool follow_calls, u32 nr_branches,
			enum cs_etm_duty duty, const bool *per_thread);
void cs_etm_stacks__exit(struct cs_etm_stacks *stacks);

int cs_etm_unit_stacks__init(struct cs_etm_unit_stacks *unit, struct cs_etm_stacks *stacks,
			     struct cs_etm_memory *memory);
void cs_etm_unit_stacks__exit(struct cs_etm_unit_stacks *unit);

/* What the trace shows. */

/* The trace of another AUX record begins. */
void cs_etm_unit_stacks__begin_record(struct cs_etm_unit_stacks *unit);
/* Trace begins at @addr. */
int cs_etm_unit_stacks__begin(struct cs_etm_unit_stacks *unit, const struct cs_etm_place *place,
			      u64 addr);
/* Trace goes on at @place, which may be another thread's. */
int cs_etm_unit_stacks__move(struct cs_etm_unit_stacks *unit, const struct cs_etm_place *place);
/* A branch or an exception has led to @to. For one that ends the trace, that is NULL. */
int cs_etm_unit_stacks__branch(struct cs_etm_unit_stacks *unit, const struct cs_etm_event *event,
			       const struct cs_etm_place *to);
/* The branches that end the ranges of @batch from @from up to @to. @flags are PERF_IP_FLAG_*. */
int cs_etm_unit_stacks__ranges(struct cs_etm_unit_stacks *unit, const struct cs_etm_batch *batch,
			       u32 from, u32 to, u32 flags);
/* Trace stops, and @next would have run next if it is not zero. */
void cs_etm_unit_stacks__end(struct cs_etm_unit_stacks *unit, u64 next, bool by_exception);
/* Trace is missing for @reason. */
void cs_etm_unit_stacks__gap(struct cs_etm_unit_stacks *unit, enum cs_etm_gap reason);

static inline void cs_etm_unit_stacks__cycles(struct cs_etm_unit_stacks *unit, u64 cycles)
{
	unit->ring.cycles += cycles;
}

/* What the sideband shows. */

/* @task has been put on the CPU of @unit. */
int cs_etm_unit_stacks__scheduled(struct cs_etm_unit_stacks *unit, struct cs_etm_task *task);
/* @task has written a record on that CPU. With @before_hole, the CPU's next trace is cut. */
void cs_etm_unit_stacks__sighted(struct cs_etm_unit_stacks *unit, struct cs_etm_task *task, int cpu,
				 bool before_hole);
/* @task has had a gap for @reason, on whichever CPU. */
void cs_etm_stacks__gap(struct cs_etm_stacks *stacks, struct cs_etm_task *task, int cpu,
			enum cs_etm_gap reason);
/* @child is a new process, and so has the calls of @parent. */
int cs_etm_stacks__fork(struct cs_etm_stacks *stacks, struct cs_etm_task *child,
			const struct cs_etm_task *parent);

/* What samples are given. */

/* The unit that @task last ran on, or NULL. */
struct cs_etm_unit_stacks *cs_etm_stacks__unit(const struct cs_etm_stacks *stacks,
					       const struct cs_etm_task *task);
/* The calls of the running thread. */
struct cs_etm_calls *cs_etm_unit_stacks__calls(const struct cs_etm_unit_stacks *unit);
/* Whether the next description of the running thread will follow on from the last. */
bool cs_etm_unit_stacks__follows(const struct cs_etm_unit_stacks *unit);
/* Fill in the @calls of the running thread for sample @id, and follow on from that. */
void cs_etm_unit_stacks__describe(struct cs_etm_unit_stacks *unit, u64 id,
				  struct sample_calls *calls);
/* Append @ip to a @chain that may have @size entries, and is in *@context. False if it is full. */
bool cs_etm_chain__add(struct ip_callchain *chain, size_t size, u64 *context, u64 ip, bool kernel);
/* Write the chain of the running thread at @ip, in up to @size entries. */
void cs_etm_unit_stacks__chain(const struct cs_etm_unit_stacks *unit, u64 ip,
			       struct ip_callchain *chain, size_t size);
/*
 * Another event has taken @sample in @task, which may be NULL, and the trace has
 * been followed up to then. Fill in whichever of @chain and @branches is given.
 */
void cs_etm_stacks__sample(struct cs_etm_stacks *stacks, struct cs_etm_task *task,
			   const struct perf_sample *sample, struct ip_callchain *chain,
			   size_t chain_size, struct branch_stack *branches, u32 max_branches);

#endif /* __PERF_CS_ETM_STACKS_H */
