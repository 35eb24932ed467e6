/* SPDX-License-Identifier: GPL-2.0 */
/* perf data convert's way from a trace to the files of a profile. */
#ifndef __PERF_PROFILE_CONVERT_H
#define __PERF_PROFILE_CONVERT_H

#include <stdbool.h>

struct perf_data_convert_opts;

enum profile_format {
	PROFILE_FORMAT_LLVM,
	PROFILE_FORMAT_BOLT,
	PROFILE_FORMAT_AUTOFDO,
	PROFILE_FORMAT_CALLGRIND,
	PROFILE_FORMAT_LCOV,
	PROFILE_NR_FORMATS,
};

/* The user's options, each of which may be zero. @paths has the output file of each format. */
struct profile_request {
	const char *paths[PROFILE_NR_FORMATS];
	const char *dso;
	const char *pids;
	const char *cpus;
	const char *vmlinux;
	unsigned int nr_threads;
};

/* How many output files there are. */
int profile_request__nr_outputs(const struct profile_request *request);

/* Returns 0, or an error whose cause has been printed. */
int profile_request__convert(const struct profile_request *request, const char *input,
			     const struct perf_data_convert_opts *opts);

#endif /* __PERF_PROFILE_CONVERT_H */
