/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The calls of one function that is to be explained. The trace is read once, so it is not
 * yet known which calls will matter. This keeps the longest, and one of each length.
 */
#ifndef __PERF_CALL_EXPLAIN_SUBJECT_H
#define __PERF_CALL_EXPLAIN_SUBJECT_H

#include <linux/list.h>

#include "parts.h"
#include "util/call-summary/table.h"

#define CALL_COMM_SIZE		16
/* A length is known by its four most significant bits. */
#define CALL_NR_LENGTHS		(64 * 8)

/**
 * struct call_place - where a thread is, in two functions. All zeros is nowhere.
 * @function: the innermost in user code, or else the one by which its library was entered
 * @caller: the one that called it, or NULL
 * @settled: no further caller matters
 * @entered: the outermost function so far of the library of @function
 */
struct call_place {
	const struct call_row *function;
	const struct call_row *caller;
	bool settled;
	const struct call_row *entered;
};

/* Give it the functions of a stack, from the innermost on. */
void call_place__add(struct call_place *place, const struct call_row *row);

/**
 * struct call_other - the thread that ended a wait, or that took the CPU
 * @known: there is one
 * @interrupt: it was an interrupt, and so no thread's doing
 * @tid: its ID
 * @comm: its name
 * @time: when
 * @place: where it was, if it is traced
 */
struct call_other {
	bool known;
	bool interrupt;
	int tid;
	char comm[CALL_COMM_SIZE];
	u64 time;
	struct call_place place;
};

/* A time off the CPU. @end is zero until it is over. */
struct call_wait {
	u64 start;
	u64 end;
	bool preempted;
	struct call_other other;
};

/**
 * struct call_record - one call, or a part of one if its @span is cut
 * @span: its thread and time
 * @comm: that thread's name
 * @began_seen: its start is in the trace
 * @probed: when it came back from its first probe, or zero
 * @recursed: when its function was first called again within it, or zero
 * @cut_in: the function that it was last seen in, or NULL if its end is in the trace
 * @longest_waits: when it was blocked, and when it was preempted
 * @costs: what it did. A record that has been kept has no index of these.
 */
struct call_record {
	struct call_span span;
	char comm[CALL_COMM_SIZE];
	bool began_seen;
	u64 probed;
	u64 recursed;
	const struct call_part *cut_in;
	struct call_wait longest_waits[2];
	struct call_costs costs;
};

/* Whether @call, which is a part of @record, was made within another of the same function. */
static inline bool call_record__has_inner(const struct call_record *record,
					  const struct call_span *call)
{
	return record->recursed && record->recursed <= call->start;
}

/**
 * struct call_trigger - a hit of --snapshot-slower
 * @span: the call, as perf record timed it
 * @arguments: text, or NULL
 * @recursion: when it is printed, the record that has it if that is of a recursion
 */
struct call_trigger {
	struct call_span span;
	char *arguments;
	const struct call_record *recursion;
};

/* Whether thread @tid at @time is about at the end of @call, or past it. */
bool call_span__is_ending(const struct call_span *call, int tid, u64 time);

/* The longest records so far. Once it is full, a record must be longer than @least to be kept. */
struct call_ranking {
	struct call_record **all;
	size_t nr;
	size_t max;
	u64 least;
};

/**
 * struct call_subject - all zeros but for @row at first
 * @node: for a list of these
 * @row: the function
 * @within: another subject that has called it, so that the call was not recorded, or NULL
 * @lengths: of its whole calls
 * @nr_lengths: how many those are
 * @max_lengths: the room in @lengths
 * @longest: the whole calls, and the parts
 * @examples: the first whole call of each length, or NULL
 * @triggers: its slow calls, as perf record timed them
 * @nr_triggers: how many those are
 * @max_triggers: the room in @triggers
 */
struct call_subject {
	struct list_head node;
	const struct call_row *row;
	const struct call_row *within;
	u64 *lengths;
	size_t nr_lengths;
	size_t max_lengths;
	struct call_ranking longest[2];
	struct call_record *examples[CALL_NR_LENGTHS];
	struct call_trigger *triggers;
	size_t nr_triggers;
	size_t max_triggers;
};

void call_subject__delete(struct call_subject *subject);

/* These return 0 or -ENOMEM. */
int call_subject__add_length(struct call_subject *subject, u64 length);
/* This copies what it needs of @record. */
int call_subject__add(struct call_subject *subject, const struct call_record *record);
/* This takes over the @arguments of @trigger. */
int call_subject__add_trigger(struct call_subject *subject, struct call_trigger trigger);

/*
 * Put the whole call of @trigger in @found, or else its parts in order, and return how many
 * those are. @found has room for all the parts that are kept, and one more.
 */
size_t call_subject__find(const struct call_subject *subject, const struct call_trigger *trigger,
			  const struct call_record **found);

/* A whole call that took within an eighth of @length, or NULL. */
const struct call_record *call_subject__example(const struct call_subject *subject, u64 length);

#endif /* __PERF_CALL_EXPLAIN_SUBJECT_H */
