/* SPDX-License-Identifier: GPL-2.0 */
/* Explain the slow calls of a function in an instruction trace, by comparing them with the rest. */
#ifndef __PERF_CALL_EXPLAIN_H
#define __PERF_CALL_EXPLAIN_H

#include <stdbool.h>
#include <stdio.h>

struct call_explain;
struct machine;
struct perf_sample;
union perf_event;

/* With no @name, the functions are those of the recording's triggers. */
struct call_explain *call_explain__new(const char *name, bool show_inlined);
void call_explain__delete(struct call_explain *explain);

/* These return 0 or -ENOMEM. It takes all branches, exceptions, triggers and sched_waking. */
int call_explain__add(struct call_explain *explain, struct perf_sample *sample,
		      struct machine *machine);
int call_explain__switch(struct call_explain *explain, const union perf_event *event,
			 const struct perf_sample *sample, struct machine *machine);

/* The calls that are still open are cut. Returns 0 or a negative error, which it reports. */
int call_explain__fprintf(struct call_explain *explain, FILE *fp);

#endif /* __PERF_CALL_EXPLAIN_H */
