// SPDX-License-Identifier: GPL-2.0
/*
 * The ranges and branches from which llvm-profgen, create_gcov and
 * create_llvm_prof make a compiler's profile. They differ only in the base of
 * the addresses, and in a list of single addresses that llvm-profgen lacks.
 */
#include <stdlib.h>

#include "formats.h"
#include "util/print-hex.h"

/* llvm-profgen assumes this page size, whatever the machine has. */
#define LLVM_PAGE_SIZE	4096ULL
/* Its own address for all code outside the binary. */
#define LLVM_OUTSIDE	1

static void pairs__print(const struct profile_pairs *list, const char *between, FILE *file)
{
	const struct profile_pair *pair = NULL;

	fprintf(file, "%zu\n", list->nr);
	while ((pair = profile_pairs__next(list, pair))) {
		print_hex(file, "", pair->from);
		print_hex(file, between, pair->to);
		print_decimal(file, ":", pair->count);
		putc_unlocked('\n', file);
	}
}

/* A call from another binary counts as an entry to the function, and comes from @outside. */
static int output__write(const struct profile_output *out, u64 base, u64 outside,
			 const char *middle)
{
	struct profile_pairs ranges = { .nr = 0 }, branches = { .nr = 0 };
	int err;

	for (size_t i = 0; i < out->profile->nr_blocks; i++) {
		const struct profile_block *block = &out->profile->blocks[i];
		u64 start = profile_output__vaddr(out, block->start);
		u64 target = profile_output__vaddr(out, block->target);
		u64 last = profile_output__last_vaddr(out, block);

		if (start && last)
			profile_pairs__add(&ranges, start - base, last - base, block->count);
		if (target && profile_block__branches(block))
			profile_pairs__add(&branches, (last ?: outside) - base, target - base,
					   block->count);
	}

	err = profile_pairs__sort(&ranges) ?: profile_pairs__sort(&branches);
	pairs__print(&ranges, "-", out->file);
	fputs(middle, out->file);
	pairs__print(&branches, "->", out->file);
	free(ranges.pairs);
	free(branches.pairs);
	return err;
}

int profile_output__llvm(const struct profile_output *out)
{
	u64 origin = out->layout->origin;

	return output__write(out, origin + (out->layout->text_vaddr & ~(LLVM_PAGE_SIZE - 1)),
			     origin ? origin - 1 : LLVM_OUTSIDE, "");
}

int profile_output__autofdo(const struct profile_output *out)
{
	u64 base = out->layout->origin + out->layout->first_vaddr;

	/* The byte before the first segment is in no function. */
	return output__write(out, base, base - 1, "0\n");
}
