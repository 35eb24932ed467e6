/* SPDX-License-Identifier: GPL-2.0 */
/* Counts recordings into one profile, one after another. */
#ifndef __PERF_PROFILE_RECORDINGS_H
#define __PERF_PROFILE_RECORDINGS_H

#include "profile.h"
#include "util/trace-verdict.h"

struct perf_data_convert_opts;
struct profile_recording;
struct profile_request;

/**
 * struct profile_recordings - all zeros at first
 * @profile: their sum. The tool may say what it wants in it before they are counted.
 * @verdict: on all of them
 * @kept: the recordings whose maps the binaries refer to
 */
struct profile_recordings {
	struct trace_profile profile;
	struct trace_verdict verdict;
	struct profile_recording *kept;
};

/* Count and sort. Returns 0, or an error whose cause has been printed unless it is -ENOMEM. */
int profile_recordings__count(struct profile_recordings *all,
			      const struct profile_request *request,
			      const struct perf_data_convert_opts *opts);

void profile_recordings__exit(struct profile_recordings *all);

#endif /* __PERF_PROFILE_RECORDINGS_H */
