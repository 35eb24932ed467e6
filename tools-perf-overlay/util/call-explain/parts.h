/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What calls are made of, and what one call spent on each of those parts.
 *
 * The parts form one tree, which all the calls share, so two calls are compared part by
 * part. It grows with the code that has run, but not with how often that ran.
 */
#ifndef __PERF_CALL_EXPLAIN_PARTS_H
#define __PERF_CALL_EXPLAIN_PARTS_H

#include <linux/types.h>
#include <stdbool.h>
#include <stddef.h>

struct call_row;
struct hashmap;

enum call_part_kind {
	/* A function, as called by its parent. A recursion goes back to the part further out. */
	CALL_PART_FUNCTION,
	/* Instructions of the parent that ran one after another. */
	CALL_PART_RUN,
	/*
	 * The rest are times in which the thread was in the parent, but did not run its code.
	 * If an exception's handler is traced, that is a function within such a part.
	 */
	CALL_PART_BLOCKED,
	CALL_PART_PREEMPTED,
	CALL_PART_SYSCALL,
	CALL_PART_FAULT,
	CALL_PART_INTERRUPT,
	CALL_PART_BREAKPOINT,
	CALL_PART_EXCEPTION,
	CALL_PART_UNTRACED,
	CALL_NR_PART_KINDS,
};

/**
 * struct call_key - tells a part from all others
 * @parent: the part that it is in, or NULL for the root
 * @row: the function, or the one that the branch at the end of a run led to
 * @kind: what it is
 * @start: the offset of a run's first instruction in its function
 * @end: that of its last
 * @target: that of its branch's target in @row
 *
 * A run has no @row if it ends with a return or an exception, as those are not its choice.
 */
struct call_key {
	struct call_part *parent;
	const struct call_row *row;
	enum call_part_kind kind;
	u64 start;
	u64 end;
	u64 target;
};

static inline bool call_key__equal(const struct call_key *a, const struct call_key *b)
{
	return a->end == b->end && a->target == b->target && a->row == b->row &&
	       a->start == b->start && a->parent == b->parent && a->kind == b->kind;
}

/**
 * struct call_part - a node of the tree
 * @key: which it is
 * @id: its index in struct call_parts, which is greater than its parent's
 * @cost: a cache of the index of its cost, in whichever call had it last
 * @next: a cache of the parts that were asked for after this one
 * @quickest: the time of the shortest whole call that had it
 * @children: the first part in it
 * @sibling: the next in its parent
 * @outer: for a recursion, the part to use in its place
 */
struct call_part {
	struct call_key key;
	u32 id;
	u32 cost;
	struct call_part *next[2];
	u64 quickest;
	struct call_part *children;
	struct call_part *sibling;
	struct call_part *outer;
};

/* The tree. Its root stands for callers that are not known. */
struct call_parts {
	struct hashmap *by_key;
	struct call_part **all;
	size_t nr;
	size_t max;
};

/* Returns 0 or -ENOMEM. */
int call_parts__init(struct call_parts *parts);
void call_parts__exit(struct call_parts *parts);

struct call_part *call_parts__look_up(struct call_parts *parts, struct call_key key,
				      struct call_part *before);

/* @before is any part that tends to be followed by this one. Returns NULL if memory is short. */
static inline struct call_part *call_parts__findnew(struct call_parts *parts,
						    const struct call_key *key,
						    struct call_part *before)
{
	for (int i = 0; i < 2; i++) {
		if (before->next[i] && call_key__equal(&before->next[i]->key, key))
			return before->next[i];
	}
	return call_parts__look_up(parts, *key, before);
}

/**
 * struct call_cost - what one call spent on one part
 * @part: which
 * @count: how often
 * @insns: the instructions of a function itself
 * @time: its own time too. A run's includes what it called, but no time of being preempted.
 * @before: for a run, the index of the one that first led to it in its function, or zero
 * @open: how many calls of a function are on the stack
 * @slot: its place in the index
 */
struct call_cost {
	struct call_part *part;
	u64 count;
	u64 insns;
	s64 time;
	u32 before;
	u32 open;
	u32 slot;
};

/**
 * struct call_costs - those of one call, in the order of their first use. All zeros is none.
 * @all: the costs
 * @nr: how many there are. To set it to zero empties the index too.
 * @slots: an index of @all by part, with twice its room
 * @bits: the log2 of the size of @slots
 */
struct call_costs {
	struct call_cost *all;
	u32 nr;
	u32 *slots;
	u32 bits;
};

void call_costs__exit(struct call_costs *costs);

/* The cost of @part, or NULL. *@slot is where it is or would be. There must be some costs. */
struct call_cost *call_costs__find(const struct call_costs *costs, const struct call_part *part,
				   u32 *slot);
struct call_cost *call_costs__look_up(struct call_costs *costs, struct call_part *part);

/* The result lasts until the next call. Returns NULL if @part is, or if memory is short. */
static inline struct call_cost *call_costs__findnew(struct call_costs *costs,
						    struct call_part *part)
{
	if (part && part->cost < costs->nr && costs->all[part->cost].part == part)
		return &costs->all[part->cost];
	return call_costs__look_up(costs, part);
}

#endif /* __PERF_CALL_EXPLAIN_PARTS_H */
