/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Each hit of a trigger is a sample in perf.data, of a dummy event called
 * snapshot-call:FUNC, snapshot-slower:FUNC or snapshot-event:EVENT. A slow call's
 * is at its return, and its period is the call's length in nanoseconds.
 */
#ifndef __PERF_SNAPSHOT_MARKER_H
#define __PERF_SNAPSHOT_MARKER_H

#include <stdbool.h>

#include "util/synthetic-events.h"

struct evlist;
struct evsel;
struct perf_sample;

struct evsel *snapshot_marker__add(struct evlist *evlist, const char *kind, const char *name);
/* Undo what evlist__config() has added for the events that really sample. */
void snapshot_marker__config(struct evsel *marker);
int snapshot_marker__synthesize(struct evsel *marker, const struct perf_sample *hit,
				const struct perf_tool *tool, perf_event__handler_t process);

bool evsel__is_snapshot_marker(struct evsel *evsel);

#endif /* __PERF_SNAPSHOT_MARKER_H */
