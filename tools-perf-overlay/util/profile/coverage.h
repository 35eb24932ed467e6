/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Which lines, functions and branches of a binary's source ran. Its symbols and
 * line table list all that there are, so those that never ran are there too.
 */
#ifndef __PERF_PROFILE_COVERAGE_H
#define __PERF_PROFILE_COVERAGE_H

#include "formats.h"
#include "source.h"

/* In the order in which those of one line are sorted. */
enum coverage_kind {
	COVERAGE_LINE,
	COVERAGE_FUNCTION,
	COVERAGE_BRANCH,
};

/**
 * struct coverage_item - something that can be covered
 * @path: its source file. Equal paths are the same pointer.
 * @name: that of a function
 * @addr: that of a branch
 * @count: how often it ran or, for a branch, was not taken
 * @taken: how often a branch was taken
 * @line: its line. That of a function has an item too, but that of a branch may not.
 * @kind: what it is
 * @heads: @line runs whenever the function does
 * @unsure: some copy of it may have run, though that is not in @count
 */
struct coverage_item {
	const char *path;
	const char *name;
	u64 addr;
	u64 count;
	u64 taken;
	int line;
	enum coverage_kind kind;
	bool heads;
	bool unsure;
};

/* All zeros is an empty list. Free @items with free(). */
struct coverage_list {
	struct coverage_item *items;
	size_t nr;
	size_t max;
};

/* Fill @list, sorted by path, line and kind. Its strings are @source's. Returns 0 or -ENOMEM. */
int coverage_list__read(struct coverage_list *list, const struct profile_output *out,
			struct profile_source *source);

#endif /* __PERF_PROFILE_COVERAGE_H */
