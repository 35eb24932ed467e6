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

/* @site called @target @count times, and @insns instructions ran before those calls ended. */
struct profile_call {
	struct profile_addr site;
	struct profile_addr target;
	u64 count;
	u64 insns;
};

/**
 * struct trace_profile - all zeros is an empty one
 * @pids: for the tool to set: the processes to count, or NULL for all
 * @wants_calls: for the tool to set: fill @calls too, which is slower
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
 */
struct trace_profile {
	struct intlist *pids;
	bool wants_calls;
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
};

/*
 * The place in the profile of @addr, as map__map_ip() gives it for @map. Its binary is NULL
 * if memory is short. If that is a new one, @machine must last as long as @profile.
 */
struct profile_addr trace_profile__locate(struct trace_profile *profile, struct machine *machine,
					  struct map *map, u64 addr);

/* NULL if it has none. */
const struct build_id *profile_binary__build_id(const struct profile_binary *binary);

/* These two return 0 or -ENOMEM. */
int trace_profile__add_block(struct trace_profile *profile, const struct profile_block *block);
int trace_profile__add_call(struct trace_profile *profile, const struct profile_call *call);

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
