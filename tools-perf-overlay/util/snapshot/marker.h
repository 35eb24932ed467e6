/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Each hit of a trigger is a sample in perf.data, of a dummy event called
 * snapshot-call:FUNC, snapshot-slower:FUNC or snapshot-event:EVENT. A slow call's
 * is at its return, and its period is the call's length in nanoseconds.
 *
 * The sample has the registers of a function's arguments, as they were at its entry.
 * A dummy event has no format, so a tracepoint's fields are in a second sample, which
 * is of that tracepoint and has the same time.
 */
#ifndef __PERF_SNAPSHOT_MARKER_H
#define __PERF_SNAPSHOT_MARKER_H

#include <stdbool.h>

#include "util/synthetic-events.h"

struct evlist;
struct evsel;
struct perf_sample;
struct record_opts;
struct snapshot_regs;

/*
 * Returns NULL if memory is short. A function of the kernel has its arguments in the
 * registers of the interrupt. Any other trigger keeps those of user code.
 */
struct evsel *snapshot_marker__add(struct evlist *evlist, const struct record_opts *opts,
				   const char *kind, const char *name, bool in_kernel);
/* Also keep what the event @trigger has to say: its fields, or else its address. */
int snapshot_marker__add_fields(struct evsel *marker, struct evsel *trigger);

/* Once both are configured, make @trigger sample what @marker needs. */
void snapshot_marker__before_open(struct evsel *marker, struct evsel *trigger);
void snapshot_marker__after_open(struct evsel *marker);

void snapshot_marker__save_regs(struct evsel *marker, struct perf_sample *hit,
				struct snapshot_regs *regs);
int snapshot_marker__synthesize(struct evsel *marker, const struct perf_sample *hit,
				struct snapshot_regs *regs, const struct perf_tool *tool,
				perf_event__handler_t process);

bool evsel__is_snapshot_marker(struct evsel *evsel);

#endif /* __PERF_SNAPSHOT_MARKER_H */
