/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Tell perf record when a call or an event asks for a snapshot.
 *
 * Every function takes NULL for "no triggers". They are called in this order.
 */
#ifndef __PERF_SNAPSHOT_TRIGGER_H
#define __PERF_SNAPSHOT_TRIGGER_H

#include <stdbool.h>

#include "util/synthetic-events.h"

struct auxtrace_record;
struct evsel;
struct record_opts;
struct snapshot_opts;
struct snapshot_triggers;

/*
 * Takes over the events of @snapshot_opts. @itr must have set its options, and
 * @process writes the markers. Prints why it fails.
 */
struct snapshot_triggers *snapshot_triggers__new(struct snapshot_opts *snapshot_opts,
						 const struct record_opts *opts,
						 struct auxtrace_record *itr, const char *command,
						 const struct perf_tool *tool,
						 perf_event__handler_t process);

/* Between these two the triggers' own events are in the evlist, to be opened with it. */
void snapshot_triggers__before_open(struct snapshot_triggers *triggers);
bool snapshot_triggers__own(struct snapshot_triggers *triggers, const struct evsel *evsel);
int snapshot_triggers__after_open(struct snapshot_triggers *triggers);

/* Call this before each read of the ring buffers. Returns 1 if a snapshot is due. */
int snapshot_triggers__poll(struct snapshot_triggers *triggers, bool snapshot_started);
/* Call this after every snapshot, before the tracer is enabled again. */
int snapshot_triggers__saved(struct snapshot_triggers *triggers, bool is_last);

void snapshot_triggers__delete(struct snapshot_triggers *triggers);

#endif /* __PERF_SNAPSHOT_TRIGGER_H */
