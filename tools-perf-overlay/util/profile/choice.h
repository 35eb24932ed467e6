/* SPDX-License-Identifier: GPL-2.0 */
/* Which binary of a sorted profile the user means. */
#ifndef __PERF_PROFILE_CHOICE_H
#define __PERF_PROFILE_CHOICE_H

#include "profile.h"

/*
 * The binary that has @name as its path, base name or build ID, or with a NULL
 * @name the only one that ran. Otherwise this says what is wrong and gives NULL.
 */
const struct profile_binary *trace_profile__choose(const struct trace_profile *profile,
						   const char *name);

/* List the binaries that ran on the standard error, the busiest first. */
void trace_profile__list(const struct trace_profile *profile);

#endif /* __PERF_PROFILE_CHOICE_H */
