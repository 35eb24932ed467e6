/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_SAMPLE_CALLS_H
#define __PERF_SAMPLE_CALLS_H

#include <linux/types.h>
#include <stdbool.h>

struct call_branch;
struct machine;
struct perf_sample;

/**
 * struct call_total - some calls of one function, each of which has begun and ended
 * @addr: any address in the function
 * @from: where they were all made, or zero
 * @calls: how many were seen from start to end
 * @cut: how many were not
 * @total: the time for which the thread was in any of them
 * @self: the part of that in which it was in no other function
 * @longest: the time of the longest
 * @longest_start: when that began, or zero if that is the time of the sample
 * @longest_is_cut: its start was not seen
 */
struct call_total {
	u64 addr;
	u64 from;
	u32 calls;
	u32 cut;
	u64 total;
	u64 self;
	u64 longest;
	u64 longest_start;
	bool longest_is_cut;
};

/**
 * struct sample_calls - the calls that a thread is in after a branch, as its decoder sees them
 * @id: tells this sample from all others, and is never zero
 * @follows: the @id of the thread's sample before this one. It is zero if the
 *           calls of that time were forgotten, so that their end was not seen.
 * @depth: how many calls there are
 * @kept: how many of them, from the outermost, it has been in since @follows.
 *        Any others of that time have ended, by a return or by being unwound.
 * @insns: how many instructions the thread has been seen to run, or zero if they are not counted
 * @maps: stays the same for as long as perf's maps do. Zero says nothing.
 * @caller: gives an address in the function that made call @index, the outermost being 0
 * @stack: the decoder's own, for @caller
 * @totals: for a struct branch_sink, the calls since @follows that had no samples
 * @nr_totals: how many those are
 * @steps: or else the branches themselves. Each call among them goes one deeper, each return
 *         goes back to its call, and the rest of this struct is as if there had been none.
 * @nr_steps: how many those are
 */
struct sample_calls {
	u64 id;
	u64 follows;
	u32 depth;
	u32 kept;
	u64 insns;
	u64 maps;
	u64 (*caller)(const struct sample_calls *calls, u32 index);
	const void *stack;
	const struct call_total *totals;
	u32 nr_totals;
	const struct call_branch *steps;
	u32 nr_steps;
};

/**
 * struct branch_sink - lets a decoder hand its branch samples straight to a tool
 * @add: takes a sample of the host, in place of the tool's callback. It has no
 *       record, and only its event, thread, CPU, time, addresses, flags and calls.
 * @in_order: the samples must come just when they would have without the sink
 * @takes_totals: calls that begin and end between two samples may be given as totals
 * @takes_steps: the branches of such calls, and any jumps among them, may be given as steps
 *
 * Otherwise they are in order with those of their own thread, and with the records
 * that change threads and maps, but with nothing else.
 */
struct branch_sink {
	int (*add)(struct branch_sink *sink, struct perf_sample *sample, struct machine *machine);
	bool in_order;
	bool takes_totals;
	bool takes_steps;
};

#endif /* __PERF_SAMPLE_CALLS_H */
