/* SPDX-License-Identifier: GPL-2.0 */
/* Finds where a slow call differs from the quick ones. */
#ifndef __PERF_CALL_EXPLAIN_COMPARE_H
#define __PERF_CALL_EXPLAIN_COMPARE_H

#include "subject.h"

/* The cost of a part. That of a function includes all the parts in it. */
struct call_sum {
	u64 count;
	u64 insns;
	s64 time;
};

/**
 * struct call_pair - what two calls spent on one part
 * @slow: the one that is explained
 * @typical: the one that it is compared with
 * @left_at: for a run that no quick call had, the run in which the path left theirs
 * @strayed: for that run, the time of all those that have it as @left_at
 */
struct call_pair {
	struct call_sum slow;
	struct call_sum typical;
	const struct call_part *left_at;
	s64 strayed;
};

/**
 * struct call_comparison - set @parts and @limit, and zero the rest
 * @parts: the tree
 * @limit: a whole call is quick if it took no longer
 * @pairs: by the id of a part
 * @kinds: the totals for each kind of part. That for functions has only their own time.
 * @most: for each kind, the part with the most extra time
 */
struct call_comparison {
	const struct call_parts *parts;
	u64 limit;
	struct call_pair *pairs;
	struct call_pair kinds[CALL_NR_PART_KINDS];
	const struct call_part *most[CALL_NR_PART_KINDS];
};

/*
 * The slow call is made of these @nr @records. @typical may be NULL. Returns 0 or -ENOMEM.
 * Free @comparison->pairs afterwards.
 */
int call_comparison__make(struct call_comparison *comparison,
			  const struct call_record *const *records, size_t nr,
			  const struct call_record *typical);

static inline s64 call_pair__extra(const struct call_pair *pair)
{
	return pair->slow.time - pair->typical.time;
}

/**
 * struct call_finding - a branch that matters
 * @run: the run that has it, or NULL if there is no such branch
 * @offset: where it is in the function. It was taken if that is the end of @run.
 * @time: how much extra time it accounts for
 * @rounds: for a loop, how often each of the two calls went round
 */
struct call_finding {
	const struct call_part *run;
	u64 offset;
	s64 time;
	struct call_pair rounds;
};

/* Of the branches at which the slow call left the paths of all quick calls, the costliest. */
struct call_finding call_comparison__departure(const struct call_comparison *comparison);
/* Of the loops that went round far more often in each call of their function, the costliest. */
struct call_finding call_comparison__loop(const struct call_comparison *comparison);

#endif /* __PERF_CALL_EXPLAIN_COMPARE_H */
