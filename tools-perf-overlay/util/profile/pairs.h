/* SPDX-License-Identifier: GPL-2.0 */
/* A list of counts by two addresses, which is what the formats are made of. */
#ifndef __PERF_PROFILE_PAIRS_H
#define __PERF_PROFILE_PAIRS_H

#include "profile.h"

struct profile_pair {
	u64 from;
	u64 to;
	u64 count;
};

/* All zeros is an empty list. Free @pairs with free(). @error is -ENOMEM once an addition fails. */
struct profile_pairs {
	struct profile_pair *pairs;
	size_t nr;
	size_t max;
	int error;
};

/* The pair after @pair, or the first if that is NULL. NULL after the last. */
static inline const struct profile_pair *profile_pairs__next(const struct profile_pairs *list,
							     const struct profile_pair *pair)
{
	size_t next = pair ? pair - list->pairs + 1 : 0;

	return next < list->nr ? &list->pairs[next] : NULL;
}

void profile_pairs__add(struct profile_pairs *list, u64 from, u64 to, u64 count);

/* Add each instruction that ran in @binary, from its address to zero. */
void profile_pairs__add_insns(struct profile_pairs *list, const struct profile_binary *binary);

/* Sort the pairs, and sum equal ones. Returns @list->error. */
int profile_pairs__sort(struct profile_pairs *list);

/* The index of the first pair of a sorted list that is from @addr or later. */
size_t profile_pairs__seek(const struct profile_pairs *list, u64 addr);

/* The count of a pair in a sorted list, or zero. */
u64 profile_pairs__count(const struct profile_pairs *list, u64 from, u64 to);

#endif /* __PERF_PROFILE_PAIRS_H */
