/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the binaries that the user means by --dso. */
#ifndef __PERF_PROFILE_CHOICE_H
#define __PERF_PROFILE_CHOICE_H

#include "convert.h"
#include "profile.h"

/*
 * Mark the binaries that have one of @names as a path, base name or build ID, or that have the
 * build ID of a file of that name. With no names, mark all that ran. Unless @ambiguous, each
 * name must mean one binary. Returns how many are marked, or 0 having said what is wrong.
 */
size_t trace_profile__choose(struct trace_profile *profile, const struct profile_names *names,
			     bool ambiguous);

/* List the binaries that ran on the standard error, the busiest first. */
void trace_profile__list(const struct trace_profile *profile);

#endif /* __PERF_PROFILE_CHOICE_H */
