/* SPDX-License-Identifier: GPL-2.0 */
/* The debug information of a binary, for its coverage and for the layout of a module. */
#ifndef __PERF_PROFILE_SOURCE_H
#define __PERF_PROFILE_SOURCE_H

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
#endif

#endif /* __PERF_PROFILE_SOURCE_H */
