// SPDX-License-Identifier: GPL-2.0
/* The pre-aggregated profile that perf2bolt reads with --pa. Zero is outside the binary. */
#include <stdlib.h>

#include "formats.h"
#include "util/print-hex.h"

#define CALL_SIZE	4

enum record {
	/* A branch was taken. */
	RECORD_BRANCH,
	/* Execution went straight from one address to the other. */
	RECORD_FALL,
	NR_RECORDS,
};

static void lists__add(struct profile_pairs *lists, const struct profile_output *out,
		       const struct profile_block *block)
{
	u64 start = profile_output__vaddr(out, block->start);
	u64 target = profile_output__vaddr(out, block->target);
	u64 last = profile_output__last_vaddr(out, block);

	/*
	 * BOLT counts only the edges inside a range, so the range must reach past a branch
	 * that was not taken.
	 */
	if (start && last)
		profile_pairs__add(&lists[RECORD_FALL], start,
				   block->exit == PROFILE_EXIT_FALL && target ? target : last,
				   block->count);
	if ((last || target) && profile_block__branches(block))
		profile_pairs__add(&lists[RECORD_BRANCH], last, target, block->count);

	/*
	 * A return completes the edge from a call to what follows it. The record 'f' is meant
	 * for that, but BOLT drops its edge when it maps a binary that it has rewritten back
	 * to the original.
	 */
	if (target && block->exit == PROFILE_EXIT_RETURN)
		profile_pairs__add(&lists[RECORD_FALL], target - CALL_SIZE, target, block->count);
}

static void pair__print(const struct profile_pair *pair, enum record record, u64 origin, FILE *file)
{
	bool is_branch = record == RECORD_BRANCH;

	print_hex(file, is_branch ? "B " : "F ", pair->from ? pair->from - origin : 0);
	print_hex(file, " ", pair->to ? pair->to - origin : 0);
	print_decimal(file, " ", pair->count);
	/* A branch also has a count of mispredictions, which trace does not show. */
	fputs(is_branch ? " 0\n" : "\n", file);
}

int profile_output__bolt(const struct profile_output *out)
{
	const struct profile_pair *pair = NULL;
	struct profile_pairs lists[NR_RECORDS] = { { .nr = 0 } };
	int err = 0;

	for (size_t i = 0; i < out->profile->nr_blocks; i++)
		lists__add(lists, out, &out->profile->blocks[i]);

	for (int i = 0; i < NR_RECORDS; i++) {
		err = err ?: profile_pairs__sort(&lists[i]);
		while ((pair = profile_pairs__next(&lists[i], pair)))
			pair__print(pair, i, out->layout->origin, out->file);
		free(lists[i].pairs);
	}
	return err;
}
