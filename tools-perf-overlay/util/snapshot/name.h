/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Compare the name that a user gave with a function's.
 */
#ifndef __PERF_SNAPSHOT_NAME_H
#define __PERF_SNAPSHOT_NAME_H

#include <limits.h>

#define SNAPSHOT_NAME_FAR INT_MAX

/*
 * Returns 0 if @wanted is @name, with or without its C++ parameter list. Else
 * returns how unlike they are, or SNAPSHOT_NAME_FAR if @name is no suggestion.
 */
int snapshot_name__distance(const char *wanted, const char *name);

/* Returns a new string: @symbol as its source spells it, without any version. */
char *snapshot_name__demangle(const char *symbol);

#endif /* __PERF_SNAPSHOT_NAME_H */
