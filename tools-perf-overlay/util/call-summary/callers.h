/* SPDX-License-Identifier: GPL-2.0 */
/* Gives each thread of a recording a call stack, whose functions are the rows of one table. */
#ifndef __PERF_CALL_SUMMARY_CALLERS_H
#define __PERF_CALL_SUMMARY_CALLERS_H

#include <linux/kernel.h>

#include "table.h"
#include "util/call-stack.h"

struct call_lookup;
struct dso_source;
struct machine;
struct perf_sample;

/**
 * struct call_usage - one thread's use of one function, which is the id of its call_function
 * @row: the function
 * @open: for the summary, how many of its calls are on the stack
 * @nr_cuts: how often the thread's calls had been cut when @total last grew
 * @total: the time that this thread has added to the total of @row since that cut
 */
struct call_usage {
	struct call_row *row;
	u32 open;
	u64 nr_cuts;
	u64 total;
};

/**
 * struct caller - one thread. A fold can make it the first member of a larger struct.
 * @stack: its open calls
 * @callers: has it
 * @usages: struct call_usage, by the key of its row
 * @thread: perf's own, which may change if the ID is used again
 * @tid: that ID
 * @guest: it is all that a guest ran on one CPU
 * @charged: its time up to here has been added to the self time of some function
 */
struct caller {
	struct call_stack stack;
	struct callers *callers;
	struct hashmap *usages;
	struct thread *thread;
	int tid;
	bool guest;
	u64 charged;
};

/**
 * struct callers - all the threads
 * @fold: gets their events
 * @caller_size: of the struct that each is in
 * @show_inlined: inlined functions have events too
 * @table: the functions
 * @threads: struct caller, by thread
 * @latest: the caller of the last sample
 * @sample: the sample that is being added
 * @machine: its machine
 * @branch: its branch
 * @calls: the calls after that
 * @guessed: room for those, if the decoder gives none
 * @maps: the version of the maps, from @calls
 * @lookups: a cache, by address
 * @sources: the struct dso_source of each dso that has been asked for, or NULL
 * @inlines: those at the address that was asked for last
 * @max_inlines: the room in @inlines
 * @traced: there has been a branch
 * @timed: and it had a time
 */
struct callers {
	struct call_fold fold;
	size_t caller_size;
	bool show_inlined;
	struct hashmap *table;
	struct hashmap *threads;
	struct caller *latest;
	const struct perf_sample *sample;
	struct machine *machine;
	struct call_branch branch;
	const struct sample_calls *calls;
	struct sample_calls guessed;
	u64 maps;
	struct call_lookup *lookups;
	struct hashmap *sources;
	struct call_function *inlines;
	size_t max_inlines;
	bool traced;
	bool timed;
};

/* First set the fold's @enter and @leave, @caller_size and @show_inlined. Returns 0 or -ENOMEM. */
int callers__init(struct callers *callers);
void callers__exit(struct callers *callers);

/* The thread of @sample, which becomes the @latest. NULL if memory is short. */
struct caller *callers__findnew(struct callers *callers, const struct perf_sample *sample,
				struct machine *machine);

/*
 * Returns 1 if @sample is a branch of a thread that is not filtered out. @latest, @branch
 * and @calls are then set for call_stack__branch(). Otherwise it returns 0 or -ENOMEM.
 */
int callers__take(struct callers *callers, struct perf_sample *sample, struct machine *machine);

const char *caller__comm(const struct caller *caller);

/* The debug information of @map, or NULL. */
struct dso_source *callers__source(struct callers *callers, struct map *map);

/* The trace has ended, so cut the calls that are open. Returns 0 or an error of the fold's. */
int callers__finish(struct callers *callers);

static inline struct caller *call_stack__caller(struct call_stack *stack)
{
	return container_of(stack, struct caller, stack);
}

static inline struct call_usage *call_function__usage(const struct call_function *function)
{
	return (struct call_usage *)(uintptr_t)function->id;
}

static inline struct call_usage *call_frame__usage(const struct call_frame *frame)
{
	return call_function__usage(&frame->function);
}

#endif /* __PERF_CALL_SUMMARY_CALLERS_H */
