/* SPDX-License-Identifier: GPL-2.0 */
/* perf data convert's way from a trace to the files of a profile. */
#ifndef __PERF_PROFILE_CONVERT_H
#define __PERF_PROFILE_CONVERT_H

#include <stdbool.h>
#include <stddef.h>

struct option;
struct perf_data_convert_opts;

#define PROFILE_NR_FORMATS	7

/* The arguments of an option that may be repeated. */
struct profile_names {
	const char **names;
	size_t nr;
	size_t max;
};

/* The user's options, each of which may be zero. @paths has the output of each format. */
struct profile_request {
	const char *paths[PROFILE_NR_FORMATS];
	struct profile_names inputs;
	struct profile_names dsos;
	const char *pids;
	const char *cpus;
	const char *vmlinux;
	unsigned int nr_threads;
};

/* Returns 0 or -ENOMEM. */
int profile_names__add(struct profile_names *list, const char *name);
/* The same as the callback of an option. */
int profile_names__parse(const struct option *opt, const char *name, int unset);

/* Fill the first PROFILE_NR_FORMATS of @options with those that set the paths of @request. */
void profile_request__options(struct profile_request *request, struct option *options);

/* How many output files there are. */
int profile_request__nr_outputs(const struct profile_request *request);

/* Returns 0, or an error whose cause has been printed. */
int profile_request__convert(struct profile_request *request,
			     const struct perf_data_convert_opts *opts);

#endif /* __PERF_PROFILE_CONVERT_H */
