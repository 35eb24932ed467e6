/* SPDX-License-Identifier: GPL-2.0 */
/* The formats in which a sorted profile can be written. */
#ifndef __PERF_PROFILE_FORMATS_H
#define __PERF_PROFILE_FORMATS_H

#include <stdio.h>

#include "layout.h"
#include "pairs.h"

/* @layout is that of @binary. A format that needs none takes a NULL @binary for all the chosen. */
struct profile_output {
	const struct trace_profile *profile;
	const struct profile_binary *binary;
	const struct profile_layout *layout;
	FILE *file;
};

/* These return 0 or an error, whose cause has been printed unless it is -ENOMEM. */
int profile_output__llvm(const struct profile_output *out);
int profile_output__llvm_context(const struct profile_output *out);
int profile_output__autofdo(const struct profile_output *out);
int profile_output__bolt(const struct profile_output *out);
int profile_output__callgrind(const struct profile_output *out);
int profile_output__folded(const struct profile_output *out);
int profile_output__lcov(const struct profile_output *out);

static inline bool profile_output__has(const struct profile_output *out,
				       const struct profile_binary *binary)
{
	return out->binary ? binary == out->binary : binary->chosen;
}

/* How many instructions ran in the binaries that are being written. */
static inline u64 profile_output__insns(const struct profile_output *out)
{
	struct profile_binary * const *binaries = out->profile->binaries;
	u64 insns = 0;

	for (size_t i = 0; i < out->profile->nr_binaries; i++)
		insns += profile_output__has(out, binaries[i]) ? binaries[i]->insns : 0;
	return insns;
}

/* Where @addr was linked, or zero if it is not in the binary that is being written. */
static inline u64 profile_output__vaddr(const struct profile_output *out, struct profile_addr addr)
{
	u64 vaddr;

	if (addr.binary != out->binary || !profile_layout__to_vaddr(out->layout, addr.addr, &vaddr))
		return 0;
	return vaddr;
}

/* The same for the last instruction of @block. */
static inline u64 profile_output__last_vaddr(const struct profile_output *out,
					     const struct profile_block *block)
{
	return profile_output__vaddr(out,
				     (struct profile_addr){ block->start.binary, block->last });
}

/* A control character would break a line, so it becomes \xNN. */
static inline void profile__put_text(FILE *file, const char *text)
{
	for (; *text; text++) {
		if ((u8)*text < ' ')
			fprintf(file, "\\x%02x", *text);
		else
			putc_unlocked(*text, file);
	}
}

/* Write @name and end the line. */
static inline void profile__put_name(FILE *file, const char *name)
{
	profile__put_text(file, name);
	fputc('\n', file);
}

#endif /* __PERF_PROFILE_FORMATS_H */
