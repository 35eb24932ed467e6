/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How often each piece of code ran, as a trace shows it. A decoder adds counts
 * in any order and in any number of parts. They come out summed and sorted.
 *
 * Addresses are those that perf's symbols have, as map__map_ip() gives them. So
 * the counts of all the processes that run a file add up, wherever it is mapped.
 * So do those of several recordings, in which a binary is known by its build ID.
 */
#ifndef __PERF_PROFILE_H
#define __PERF_PROFILE_H

#include <linux/types.h>
#include <stdbool.h>
#include <stddef.h>

struct build_id;
struct dso;
struct hashmap;
struct intlist;
struct machine;
struct map;
struct strlist;

/**
 * struct profile_binary - a program, a library, the kernel or a module
 * @map: one of its maps
 * @machine: the host or a guest, in the first recording that had it
 * @dso: has its build ID. It is that of @map, unless a kcore stands in for a module.
 * @key: what all its maps have in common
 * @names: all the paths under which it ran
 * @name: the first of those
 * @origin: for a kernel or a module, an address that is the same place after any boot
 * @is_kernel: it is the kernel proper
 * @is_module: it is a kernel module
 * @chosen: for the tool to set: it is wanted
 * @is_conditional: if set, all its instructions are 32 bits long, and this
 *		    picks out the conditional branches
 * @insns: how many instructions ran in it
 * @blocks: its share of the sorted blocks
 * @nr_blocks: how many those are
 * @rank: its place in the order of names
 */
struct profile_binary {
	struct map *map;
	struct machine *machine;
	struct dso *dso;
	char *key;
	struct strlist *names;
	const char *name;
	u64 origin;
	bool is_kernel;
	bool is_module;
	bool chosen;
	bool (*is_conditional)(u32 insn);
	u64 insns;
	const struct profile_block *blocks;
	size_t nr_blocks;
	size_t rank;
};

/* @binary is NULL for code that could not be read. */
struct profile_addr {
	struct profile_binary *binary;
	u64 addr;
};

/* How execution left a block. */
enum profile_exit {
	/* By an exception return, or in a way that the trace does not show. */
	PROFILE_EXIT_UNKNOWN,
	/* It went on with the next instruction. */
	PROFILE_EXIT_FALL,
	PROFILE_EXIT_JUMP,
	PROFILE_EXIT_CALL,
	PROFILE_EXIT_RETURN,
};

/**
 * struct profile_block - instructions that ran one after another. Blocks may overlap.
 * @start: the first
 * @last: the address of the last, which alone can be a branch
 * @target: what ran next, unless @exit is unknown
 * @count: how often all this happened
 * @step: the length of each instruction
 * @exit: an enum profile_exit
 * @conditional: the last is a conditional branch
 */
struct profile_block {
	struct profile_addr start;
	u64 last;
	struct profile_addr target;
	u64 count;
	u8 step;
	u8 exit;
	bool conditional;
};

struct profile_cost {
	u64 insns;
	u64 cycles;
};

/*
 * @site called @target @count times, and @cost was spent before those calls ended. In a
 * recursion, only the outermost call of a function has a cost. If @target has no binary,
 * this is no call, and has the cycles that were counted at @site.
 */
struct profile_call {
	struct profile_addr site;
	struct profile_addr target;
	u64 count;
	struct profile_cost cost;
};

/* What the frames of a profile are. */
enum profile_stacks {
	PROFILE_STACKS_NONE,
	/* Each is a function, and has the instructions that ran with it as the innermost. */
	PROFILE_STACKS_OF_FUNCTIONS,
	/* Each is a call instruction, unless a visit comes from it. */
	PROFILE_STACKS_OF_CALLS,
};

/* The innermost frame of a stack. @caller is the index of the one before it, or zero. */
struct profile_frame {
	struct profile_addr at;
	size_t caller;
	u64 insns;
};

/**
 * struct profile_visit - a block of 32-bit instructions, as it ran under some calls
 * @start: its first instruction
 * @from: the index of a frame that has the instruction before that, and those calls as callers
 * @count: how often this happened
 * @size: the block's, in bytes
 * @exit: an enum profile_exit
 */
struct profile_visit {
	struct profile_addr start;
	size_t from;
	u64 count;
	u16 size;
	u8 exit;
};

/**
 * struct trace_profile - all zeros is an empty one
 * @pids: for the tool to set: the processes to count, or NULL for all
 * @wants_calls: for the tool to set: fill @calls too, which is slower
 * @wants_stacks: for the tool to set: fill @frames and @visits too
 * @nr_threads: how many may count, or 0 to leave that to the decoder
 * @accepted: the decoder is one that counts
 * @why_empty: what the decoder blames if it counted nothing
 * @trace_bytes: the size of the trace
 * @nr_losses: how many blocks ran in code that is in no binary
 * @is_as_traced: the decoder's test that a file has not changed since it read the code
 * @insns: how many instructions were counted
 * @binaries: in which they ran
 * @nr_binaries: how many those are
 * @max_binaries: the room in @binaries
 * @by_key: the same binaries
 * @blocks: the counts
 * @nr_blocks: how many those are
 * @max_blocks: the room in @blocks
 * @calls: between functions. A jump to the start of another one is a call too.
 * @nr_calls: how many those are
 * @max_calls: the room in @calls
 * @frames: the call stacks, from index 1 on. Equal ones are not summed.
 * @nr_frames: the index of the last
 * @max_frames: the room in @frames
 * @visits: with PROFILE_STACKS_OF_CALLS, what ran under them
 * @nr_visits: how many those are
 * @max_visits: the room in @visits
 */
struct trace_profile {
	struct intlist *pids;
	bool wants_calls;
	enum profile_stacks wants_stacks;
	unsigned int nr_threads;
	bool accepted;
	const char *why_empty;
	u64 trace_bytes;
	u64 nr_losses;
	bool (*is_as_traced)(struct dso *dso, struct machine *machine);
	u64 insns;
	struct profile_binary **binaries;
	size_t nr_binaries;
	size_t max_binaries;
	struct hashmap *by_key;
	struct profile_block *blocks;
	size_t nr_blocks;
	size_t max_blocks;
	struct profile_call *calls;
	size_t nr_calls;
	size_t max_calls;
	struct profile_frame *frames;
	size_t nr_frames;
	size_t max_frames;
	struct profile_visit *visits;
	size_t nr_visits;
	size_t max_visits;
};

/*
 * The place in the profile of @addr, as map__map_ip() gives it for @map. Its binary is NULL
 * if memory is short. If that is a new one, @machine must last as long as @profile.
 */
struct profile_addr trace_profile__locate(struct trace_profile *profile, struct machine *machine,
					  struct map *map, u64 addr);

/* NULL if it has none. */
const struct build_id *profile_binary__build_id(const struct profile_binary *binary);

/* These return 0 or -ENOMEM. */
int trace_profile__add_block(struct trace_profile *profile, const struct profile_block *block);
int trace_profile__add_call(struct trace_profile *profile, const struct profile_call *call);
int trace_profile__add_frame(struct trace_profile *profile, struct profile_addr at, size_t caller);
int trace_profile__add_visit(struct trace_profile *profile, const struct profile_visit *visit);

/* Sort the binaries by name, the blocks by start and the calls by site, and sum equal ones. */
void trace_profile__sort(struct trace_profile *profile);

void trace_profile__exit(struct trace_profile *profile);

static inline bool profile_block__branches(const struct profile_block *block)
{
	return block->exit > PROFILE_EXIT_FALL;
}

/* For qsort(): -1, 0 or 1. */
static inline int profile__order(u64 a, u64 b)
{
	return (a > b) - (a < b);
}

#endif /* __PERF_PROFILE_H */
