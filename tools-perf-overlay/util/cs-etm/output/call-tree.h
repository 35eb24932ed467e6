/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Counts what runs by its call chain. Chains share their callers, so they make a tree:
 *
 *   root -- main -+- parse -- read       a node is a chain, and has what ran
 *                 '- print -- write      while exactly that was on the stack
 *
 * The chains are those of --itrace=g. Each frame of a call stack remembers its node,
 * so finding a chain takes no longer than the calls that have changed it.
 *
 * A recursion can make a new chain with each call. So beyond some depth, calls that
 * repeat those just before them are left out: a, b, a, b becomes a, b. The chain still
 * has every function that is on the stack, and each of them did call the next.
 */
#ifndef __PERF_CS_ETM_CALL_TREE_H
#define __PERF_CS_ETM_CALL_TREE_H

#include "flow.h"
#include "tally.h"

/* In place of a node: the range is also counted under its function. */
#define CS_ETM_COUNTED_AGAIN	UINT64_MAX

/**
 * struct cs_etm_tree_options - how much is told apart
 * @chains: follow the calls. Otherwise no node has a caller, and branches are counted too.
 * @functions: a node is a function, or its cold part. Otherwise it is where a call returns to.
 * @addresses: with @functions, count each range again by itself
 * @located: nodes and ranges have locations, and not addresses. Without @functions, they
 *           are for a compiler: a node is a call instruction, and no chain spans an
 *           exception. The last node before a range is the branch that led to it.
 * @whole_depth: the depth up to which a recursion is kept whole
 */
struct cs_etm_tree_options {
	bool chains;
	bool functions;
	bool addresses;
	bool located;
	u32 whole_depth;
};

/**
 * struct cs_etm_node - the last frame of a chain
 * @addr: its address or location
 * @insns: what has run in it, and is not yet in a tally
 * @branches: how many of those were taken branches
 * @parent: the rest of the chain. The root is zero, and is no frame.
 * @depth: how many frames the chain has
 * @next: the next node that has @insns
 * @recurs: the rest of the chain has @addr too
 */
struct cs_etm_node {
	u64 addr;
	u64 insns;
	u64 branches;
	u32 parent;
	u32 depth;
	u32 next;
	bool recurs;
};

/**
 * struct cs_etm_call_tree - the chains of all threads
 * @options: for the owner to set
 * @nodes: by number. A parent comes before its children.
 * @nr_nodes: how many there are
 * @max_nodes: the room in @nodes
 * @index: the number of each, by its address and its parent
 * @cleared: how many nodes there have been before these. Frames add this to their number.
 * @counted: the first node that has instructions
 * @functions: finds the functions
 * @spots: a cache of what is known of an address under a chain
 * @stamp: marks the @spots that are good for the present thread and maps
 * @task: that thread
 * @versions: those maps
 * @callers: room for the calls within a balanced run
 * @max_callers: how much
 */
struct cs_etm_call_tree {
	struct cs_etm_tree_options options;
	struct cs_etm_node *nodes;
	size_t nr_nodes;
	size_t max_nodes;
	struct cs_etm_tally index;
	u64 cleared;
	u32 counted;
	struct cs_etm_functions *functions;
	struct cs_etm_spot *spots;
	u64 stamp;
	const struct cs_etm_task *task;
	struct cs_etm_versions versions;
	u32 *callers;
	size_t max_callers;
};

/* All that return an int return 0, -ENOMEM or an error of the flow's. */

int cs_etm_call_tree__init(struct cs_etm_call_tree *tree, struct cs_etm_tree_options options);
void cs_etm_call_tree__exit(struct cs_etm_call_tree *tree);

/* Start again with only the root. No tally may have the number of a node. */
int cs_etm_call_tree__clear(struct cs_etm_call_tree *tree);

/* The node of a frame at @addr under the node @chain, or -ENOMEM. */
s64 cs_etm_call_tree__add_frame(struct cs_etm_call_tree *tree, u32 chain, u64 addr);

/*
 * Run @flow up to position @until of @ranges, and add the ranges that finish to @tally:
 *
 *   from        to                            shape
 *   a node      an enum cs_etm_synth_kind     zero          what ran in its function
 *   a range     the node of its callers       the range's   with @chains
 *   a range     the next range, or zero       the range's   without
 *
 * The flow samples the branch that ends the last range, so that is not counted.
 */
int cs_etm_call_tree__run(struct cs_etm_call_tree *tree, struct cs_etm_flow *flow,
			  const struct cs_etm_ranges *ranges, u32 until,
			  struct cs_etm_tally *tally);

#endif /* __PERF_CS_ETM_CALL_TREE_H */
