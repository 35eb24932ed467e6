/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The source lines of a binary. get_srcline() is too slow for every instruction,
 * and finds none in clang's output unless it was built with -gdwarf-aranges.
 */
#ifndef __PERF_PROFILE_SOURCE_H
#define __PERF_PROFILE_SOURCE_H

#include <linux/compiler.h>

#include "profile.h"

struct profile_source;

#ifdef HAVE_LIBDW_SUPPORT
#include <elfutils/libdwfl.h>

/*
 * Read the debug information of @binary, or of the file @image unless that is NULL. If
 * there is none for its build ID, the result has no units. It is NULL if memory is short.
 */
struct profile_source *profile_source__new(const struct profile_binary *binary,
					   const char *image);
void profile_source__delete(struct profile_source *source);

/* The file, or NULL. Its symbols' addresses are *@bias more than those in its units. */
Dwfl_Module *profile_source__module(const struct profile_source *source, Dwarf_Addr *bias);

/* The compilation unit at @index, or NULL after the last. */
Dwarf_Die *profile_source__unit(const struct profile_source *source, size_t index);

/* The whole path of @unit's @file, or NULL if memory is short. Equal paths are one pointer. */
const char *profile_source__path(struct profile_source *source, Dwarf_Die *unit, const char *file);

/* That path for the code that was linked at @vaddr, or NULL. *@line is zero if it is not known. */
const char *profile_source__find(struct profile_source *source, u64 vaddr, int *line);
#else
static inline struct profile_source *
profile_source__new(const struct profile_binary *binary __maybe_unused,
		    const char *image __maybe_unused)
{
	return NULL;
}

static inline void profile_source__delete(struct profile_source *source __maybe_unused)
{
}

static inline const char *profile_source__find(struct profile_source *source __maybe_unused,
					       u64 vaddr __maybe_unused, int *line __maybe_unused)
{
	return NULL;
}
#endif

#endif /* __PERF_PROFILE_SOURCE_H */
