/* SPDX-License-Identifier: GPL-2.0 */
/* Draws what is not a call: the samples of other events, who woke whom, and decode errors. */
#ifndef __PERF_TIMELINE_EVENTS_H
#define __PERF_TIMELINE_EVENTS_H

struct machine;
struct perf_record_auxtrace_error;
struct perf_sample;
struct tracks;

/* These return 0 or -ENOMEM. */
int tracks__draw_sample(struct tracks *tracks, struct perf_sample *sample, struct machine *machine);
int tracks__draw_error(struct tracks *tracks, const struct perf_record_auxtrace_error *error,
		       struct machine *machine);

#endif /* __PERF_TIMELINE_EVENTS_H */
