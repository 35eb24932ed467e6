// SPDX-License-Identifier: GPL-2.0
/*
 * For llvm-profgen --perfscript, which makes a context-sensitive profile from samples that
 * have a call chain and a branch stack. Each sample here has a count, and two branches:
 *
 *   the newer   from the end of a block, to somewhere that adds nothing to the profile
 *   the older   the branch that led to that block
 *
 * So each block and each branch is counted once, under the calls that it really had.
 */
#include <inttypes.h>

#include "formats.h"
#include "util/util.h"

/* An address that is outside any binary. */
#define OUTSIDE	1
/* llvm-profgen assumes this page size, whatever the machine has. */
#define LLVM_PAGE_MASK	4095ULL

/* Where the call of @frame returns to, or zero if that is not in the binary. */
static u64 output__return_address(const struct profile_output *out, size_t frame)
{
	u64 call = frame ? profile_output__vaddr(out, out->profile->frames[frame].at) : 0;

	return call ? call + 4 : 0;
}

static void output__sample(const struct profile_output *out, const struct profile_visit *visit)
{
	const struct profile_frame *frames = out->profile->frames;
	u64 start = profile_output__vaddr(out, visit->start), last = start + visit->size - 4;
	u64 from = profile_output__vaddr(out, frames[visit->from].at), to = 0, addr;
	size_t frame = frames[visit->from].caller;

	if (!start)
		return;

	/* The chain is the one after the newer branch. Its leaf is not used. */
	fprintf(out->file, "%" PRIu64 "\n\t%x\n", visit->count, OUTSIDE);
	if (visit->exit == PROFILE_EXIT_CALL)
		fprintf(out->file, "\t%" PRIx64 "\n", last + 4);
	if (visit->exit == PROFILE_EXIT_RETURN)
		to = output__return_address(out, frame);
	if (to)
		frame = frames[frame].caller;
	for (; (addr = output__return_address(out, frame)); frame = frames[frame].caller)
		fprintf(out->file, "\t%" PRIx64 "\n", addr);

	fprintf(out->file,
		" 0x%" PRIx64 "/0x%" PRIx64 "/P/-/-/0 0x%" PRIx64 "/0x%" PRIx64 "/P/-/-/0\n", last,
		to ?: OUTSIDE, from ?: OUTSIDE, start);
}

int profile_output__llvm_context(const struct profile_output *out)
{
	const struct profile_segment *text = out->layout->segments;
	u64 skew = text->vaddr & LLVM_PAGE_MASK;

	/* The binary is said to be where it was linked. */
	fprintf(out->file,
		"PERF_RECORD_MMAP2 1/1: [0x%" PRIx64 "(0x%" PRIx64 ") @ 0x%" PRIx64
		" 00:00 0 0]: r-xp ", text->vaddr - skew, text->size + skew, text->addr - skew);
	profile__put_name(out->file, out->binary->name);

	for (size_t i = 0; i < out->profile->nr_visits; i++)
		output__sample(out, &out->profile->visits[i]);
	return 0;
}
