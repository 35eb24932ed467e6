/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Whether a trace shows all that ran. A count that is made from a trace is exact
 * only if it does, so every tool that prints such counts gives this verdict too.
 */
#ifndef __PERF_TRACE_VERDICT_H
#define __PERF_TRACE_VERDICT_H

#include <linux/types.h>
#include <stdbool.h>
#include <stdio.h>

/* The ways in which code can run unseen, though no trace is lost. */
enum trace_omission {
	TRACE_OMISSION_SNAPSHOTS,
	TRACE_OMISSION_STROBING,
	TRACE_OMISSION_FILTER,
	TRACE_OMISSION_PAUSES,
	TRACE_OMISSION_GUEST,
	TRACE_OMISSION_CLASSIC_BPF,
	TRACE_OMISSION_CUT,
	NR_TRACE_OMISSIONS,
};

/**
 * struct trace_verdict - all zeros at first. A decoder adds each recording to it.
 * @given: a decoder has done so
 * @omits: by enum trace_omission
 * @nr_losses: how often trace was lost, or could not be decoded
 * @run_time: how long the traced threads were on a CPU
 * @missing_time: how much of that the trace does not show
 * @unmeasured: more is missing than that, and nothing tells how much
 */
struct trace_verdict {
	bool given;
	bool omits[NR_TRACE_OMISSIONS];
	u64 nr_losses;
	u64 run_time;
	u64 missing_time;
	bool unmeasured;
};

/* Print the verdict between @before and @after. With no verdict, this prints nothing. */
void trace_verdict__fprintf(const struct trace_verdict *verdict, const char *before,
			    const char *after, FILE *fp);

/* For a tool that has no heading to put it in: warn unless the trace is complete. */
void trace_verdict__warn(const struct trace_verdict *verdict);

#endif /* __PERF_TRACE_VERDICT_H */
