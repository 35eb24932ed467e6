/* SPDX-License-Identifier: GPL-2.0 */
/* Chooses the calls of a subject that are to be explained, and puts each into words. */
#ifndef __PERF_CALL_EXPLAIN_PRINT_H
#define __PERF_CALL_EXPLAIN_PRINT_H

#include <stdio.h>

#include "subject.h"

struct callers;

/**
 * struct call_printer - what all the subjects share
 * @callers: has the source lines
 * @parts: what the calls are made of
 * @fp: the output
 * @has_switches: context switches were recorded
 * @has_wakings: so was sched:sched_waking
 * @nr_subjects: how many have been printed
 */
struct call_printer {
	struct callers *callers;
	const struct call_parts *parts;
	FILE *fp;
	bool has_switches;
	bool has_wakings;
	int nr_subjects;
};

/* This prints nothing if @subject has no calls. Returns 0 or -ENOMEM. */
int call_printer__subject(struct call_printer *printer, struct call_subject *subject);

#endif /* __PERF_CALL_EXPLAIN_PRINT_H */
