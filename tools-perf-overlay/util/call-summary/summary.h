/* SPDX-License-Identifier: GPL-2.0 */
/* Count and time the calls of each function, from the branches of an instruction trace. */
#ifndef __PERF_CALL_SUMMARY_H
#define __PERF_CALL_SUMMARY_H

#include <stdbool.h>
#include <stdio.h>

struct call_summary;
struct machine;
struct perf_sample;

/* To @show_inlined functions it needs every branch, even a jump within a function. */
struct call_summary *call_summary__new(bool show_inlined);
void call_summary__delete(struct call_summary *summary);

/* Samples other than branches are ignored. Returns 0 or -ENOMEM. */
int call_summary__add(struct call_summary *summary, struct perf_sample *sample,
		      struct machine *machine);

/* The calls that are still open are cut. Returns 0 or a negative error, which it reports. */
int call_summary__fprintf(struct call_summary *summary, FILE *fp);

#endif /* __PERF_CALL_SUMMARY_H */
