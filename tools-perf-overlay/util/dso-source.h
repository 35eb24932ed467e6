/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The source lines and inlined functions of one file, for a tool that asks about every
 * instruction. util/srcline.c searches a whole compilation unit for each address, and
 * finds nothing in clang's output unless it was built with -gdwarf-aranges.
 */
#ifndef __PERF_DSO_SOURCE_H
#define __PERF_DSO_SOURCE_H

#include <linux/compiler.h>
#include <linux/types.h>
#include <stddef.h>

struct dso;
struct dso_source;
struct symbol;

/**
 * struct inlined_call - one place where a function was inlined
 * @outer: the inlined call that it is part of, or NULL
 * @sym: has only the function's name. All calls of one name share it.
 * @level: how many calls it is part of
 */
struct inlined_call {
	const struct inlined_call *outer;
	struct symbol *sym;
	u32 level;
};

#ifdef HAVE_LIBDW_SUPPORT
/* @dso has been loaded. Returns NULL if it has no debug information, or memory is short. */
struct dso_source *dso_source__new(struct dso *dso);
void dso_source__delete(struct dso_source *source);

/* Addresses are as from map__rip_2objdump(), and the results last as long as @source. */

/* The innermost inlined call at @addr, or NULL. The answer is the same up to *@end. */
const struct inlined_call *dso_source__inlined(struct dso_source *source, u64 addr, u64 *end);

/* The source file of @addr, or NULL. If *@line is zero, it may be only that of the unit. */
const char *dso_source__line(struct dso_source *source, u64 addr, int *line);

/* The source file in which @call is made, and the one that has its function. Either may be NULL. */
const char *inlined_call__site(const struct inlined_call *call, int *line);
const char *inlined_call__declared(const struct inlined_call *call, int *line);

/* What the names of the files of the code at @addr may be relative to, or NULL. */
const char *dso_source__directory(struct dso_source *source, u64 addr);
#else
static inline struct dso_source *dso_source__new(struct dso *dso __maybe_unused)
{
	return NULL;
}

static inline void dso_source__delete(struct dso_source *source __maybe_unused)
{
}

static inline const struct inlined_call *
dso_source__inlined(struct dso_source *source __maybe_unused, u64 addr __maybe_unused,
		    u64 *end __maybe_unused)
{
	return NULL;
}

static inline const char *dso_source__line(struct dso_source *source __maybe_unused,
					   u64 addr __maybe_unused, int *line __maybe_unused)
{
	return NULL;
}

static inline const char *inlined_call__site(const struct inlined_call *call __maybe_unused,
					     int *line __maybe_unused)
{
	return NULL;
}

static inline const char *inlined_call__declared(const struct inlined_call *call __maybe_unused,
						 int *line __maybe_unused)
{
	return NULL;
}

static inline const char *dso_source__directory(struct dso_source *source __maybe_unused,
						u64 addr __maybe_unused)
{
	return NULL;
}
#endif

#endif /* __PERF_DSO_SOURCE_H */
