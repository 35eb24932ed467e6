/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Write the calls of an instruction trace, and the recording's other events, to the
 * standard output in the Chrome trace format.
 */
#ifndef __PERF_CALL_TIMELINE_H
#define __PERF_CALL_TIMELINE_H

#include <stdbool.h>

struct call_timeline;
struct machine;
struct perf_sample;
union perf_event;

/* Slices shorter than @min_duration, such as "10us", are left out. Prints why it fails. */
struct call_timeline *call_timeline__new(const char *min_duration, bool show_inlined);

/* These return 0 or -ENOMEM, which they report. */
int call_timeline__add(struct call_timeline *timeline, struct perf_sample *sample,
		       struct machine *machine);
int call_timeline__switch(struct call_timeline *timeline, const union perf_event *event,
			  const struct perf_sample *sample, struct machine *machine);
int call_timeline__error(struct call_timeline *timeline, const union perf_event *event,
			 struct machine *machine);

/* End the output and free @timeline, which may be NULL. Returns 0 or an error that it reports. */
int call_timeline__finish(struct call_timeline *timeline);

#endif /* __PERF_CALL_TIMELINE_H */
