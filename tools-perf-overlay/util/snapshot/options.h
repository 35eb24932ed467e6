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
 * @calls: each FUNC[@FILE] of --snapshot-call
 * @nr_calls: how many
 * @calls_allocated: the room in @calls
 * @slower: the longest call that does not fire, in nanoseconds, or 0
 * @after: how long the tracer runs before a trigger can fire, in nanoseconds
 * @max: the most snapshots to take, or 0
 * @events: those of --snapshot-event
 * @nr_events: how many
 * @allocated: the room in @events
 */
struct snapshot_opts {
	struct evlist **evlistp;
	const char **calls;
	size_t nr_calls;
	size_t calls_allocated;
	u64 slower;
	u64 after;
	unsigned long max;
	struct evsel **events;
	size_t nr_events;
	size_t allocated;
};

int snapshot_opts__parse_call(const struct option *opt, const char *str, int unset);
/* The value of this option is a u64, which gets nanoseconds. */
int snapshot_opts__parse_time(const struct option *opt, const char *str, int unset);
int snapshot_opts__parse_event(const struct option *opt, const char *str, int unset);
int snapshot_opts__parse_max(const struct option *opt, const char *str, int unset);

/* Check the options against each other, and take their events out of the evlist. */
int snapshot_opts__finish(struct snapshot_opts *opts);
void snapshot_opts__exit(struct snapshot_opts *opts);

static inline bool snapshot_opts__has_trigger(const struct snapshot_opts *opts)
{
	return opts->nr_calls || opts->nr_events;
}

#endif /* __PERF_SNAPSHOT_OPTIONS_H */
