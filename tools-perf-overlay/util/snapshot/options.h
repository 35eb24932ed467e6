/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The options with which perf record takes snapshots by itself.
 */
#ifndef __PERF_SNAPSHOT_OPTIONS_H
#define __PERF_SNAPSHOT_OPTIONS_H

#include <stdbool.h>
#include <stddef.h>

#include <linux/types.h>

struct evlist;
struct evsel;
struct option;

/**
 * struct snapshot_opts
 * @evlistp: the events being recorded. Set this before parsing.
 * @call: FUNC[@FILE], or NULL
 * @slower: the longest call that does not fire, in nanoseconds, or 0
 * @max: the most snapshots to take, or 0
 * @events: those of --snapshot-event
 * @nr_events: how many
 * @allocated: the room in @events
 */
struct snapshot_opts {
	struct evlist **evlistp;
	const char *call;
	u64 slower;
	unsigned long max;
	struct evsel **events;
	size_t nr_events;
	size_t allocated;
};

int snapshot_opts__parse_call(const struct option *opt, const char *str, int unset);
int snapshot_opts__parse_slower(const struct option *opt, const char *str, int unset);
int snapshot_opts__parse_event(const struct option *opt, const char *str, int unset);
int snapshot_opts__parse_max(const struct option *opt, const char *str, int unset);

/* Check the options against each other, and take their events out of the evlist. */
int snapshot_opts__finish(struct snapshot_opts *opts);
void snapshot_opts__exit(struct snapshot_opts *opts);

static inline bool snapshot_opts__has_trigger(const struct snapshot_opts *opts)
{
	return opts->call || opts->nr_events;
}

#endif /* __PERF_SNAPSHOT_OPTIONS_H */
