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
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "formats.h"
#include "util/dso-source.h"
#include "util/dso.h"
#include "util/map.h"

/* An address that is outside any binary. */
#define OUTSIDE	1
/* llvm-profgen assumes this page size, whatever the machine has. */
#define LLVM_PAGE_MASK	4095ULL

/*
 * By frame, where its call returns to, or zero if a chain has to end there. llvm-profgen drops
 * all that ran under a call with no line, such as the one in _start of a static program.
 */
static u64 *output__return_addresses(const struct profile_output *out)
{
	u64 *returns = calloc(out->profile->nr_frames + 1, sizeof(*returns));
	struct map *map = out->binary->map;
	struct dso_source *source = NULL;

	if (!map__load(map) && !dso__kernel(map__dso(map)))
		source = dso_source__new(map__dso(map));
	for (size_t i = 1; returns && i <= out->profile->nr_frames; i++) {
		u64 call = profile_output__vaddr(out, out->profile->frames[i].at);
		int line;

		if (call && (!source || dso_source__line(source, call, &line)))
			returns[i] = call + 4;
	}
	dso_source__delete(source);
	return returns;
}

static void output__sample(const struct profile_output *out, const u64 *returns,
			   const struct profile_visit *visit)
{
	const struct profile_frame *frames = out->profile->frames;
	u64 start = profile_output__vaddr(out, visit->start), last = start + visit->size - 4;
	u64 from = profile_output__vaddr(out, frames[visit->from].at), to = 0;
	size_t frame = frames[visit->from].caller;

	if (!start)
		return;

	/* The chain is the one after the newer branch. Its leaf is not used. */
	fprintf(out->file, "%" PRIu64 "\n\t%x\n", visit->count, OUTSIDE);
	if (visit->exit == PROFILE_EXIT_CALL)
		fprintf(out->file, "\t%" PRIx64 "\n", last + 4);
	if (visit->exit == PROFILE_EXIT_RETURN)
		to = returns[frame];
	if (to)
		frame = frames[frame].caller;
	for (; returns[frame]; frame = frames[frame].caller)
		fprintf(out->file, "\t%" PRIx64 "\n", returns[frame]);

	fprintf(out->file,
		" 0x%" PRIx64 "/0x%" PRIx64 "/P/-/-/0 0x%" PRIx64 "/0x%" PRIx64 "/P/-/-/0\n", last,
		to ?: OUTSIDE, from ?: OUTSIDE, start);
}

int profile_output__llvm_context(const struct profile_output *out)
{
	const struct profile_segment *text = out->layout->segments;
	u64 skew = text->vaddr & LLVM_PAGE_MASK;
	u64 *returns = output__return_addresses(out);

	if (!returns)
		return -ENOMEM;

	/* The binary is said to be where it was linked. */
	fprintf(out->file,
		"PERF_RECORD_MMAP2 1/1: [0x%" PRIx64 "(0x%" PRIx64 ") @ 0x%" PRIx64
		" 00:00 0 0]: r-xp ", text->vaddr - skew, text->size + skew, text->addr - skew);
	profile__put_name(out->file, out->binary->name);

	for (size_t i = 0; i < out->profile->nr_visits; i++)
		output__sample(out, returns, &out->profile->visits[i]);
	free(returns);
	return 0;
}
