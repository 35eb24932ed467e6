/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the kernel says only once, and each file of --switch-output needs before
 * its trace can be decoded: the trace IDs, and the tasks that the target started.
 */
#ifndef __PERF_SNAPSHOT_CARRY_H
#define __PERF_SNAPSHOT_CARRY_H

#include "util/synthetic-events.h"

struct evlist;
struct record_opts;
struct snapshot_carry;

struct snapshot_carry *snapshot_carry__new(struct evlist *evlist, const struct record_opts *opts);
void snapshot_carry__delete(struct snapshot_carry *carry);

/* Call this before each read of the ring buffers. */
int snapshot_carry__collect(struct snapshot_carry *carry);
/* Call this at the start of each new file. */
int snapshot_carry__synthesize(struct snapshot_carry *carry, const struct perf_tool *tool,
			       perf_event__handler_t process, struct machine *machine);

#endif /* __PERF_SNAPSHOT_CARRY_H */
