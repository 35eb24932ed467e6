// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <linux/kernel.h>

#include "debug.h"
#include "session.h"
#include "trace-verdict.h"

#define MAX_TEXT	512

static const char * const omissions[NR_TRACE_OMISSIONS] = {
	[TRACE_OMISSION_SNAPSHOTS]	= "Only snapshots were saved.",
	[TRACE_OMISSION_STROBING]	= "Strobing traced only short bursts.",
	[TRACE_OMISSION_FILTER]		= "Only the code in an address filter was traced.",
	[TRACE_OMISSION_PAUSES]		= "Tracing was started late, or could be paused.",
	[TRACE_OMISSION_GUEST]		= "The code of a guest was not decoded.",
	[TRACE_OMISSION_CLASSIC_BPF]	= "The code of seccomp or socket filters was not decoded.",
	[TRACE_OMISSION_CUT]		= "The recording is cut short, so its end is lost.",
};

/* Write a sentence for each cause, with a space before it. False if there is none. */
static bool verdict__causes(const struct trace_verdict *verdict, char *text, size_t size)
{
	size_t len = 0;

	if (session_done())
		len += scnprintf(text, size, " perf was interrupted before the end of the trace.");
	for (int i = 0; i < NR_TRACE_OMISSIONS; i++) {
		if (verdict->omits[i])
			len += scnprintf(text + len, size - len, " %s", omissions[i]);
	}
	if (verdict->nr_losses)
		len += scnprintf(text + len, size - len,
				 " Trace was lost or not decoded in %" PRIu64 " place%s.",
				 verdict->nr_losses, verdict->nr_losses > 1 ? "s" : "");
	return len;
}

/* If anything is missing, write what and how much, and return true. */
static bool verdict__explain(const struct trace_verdict *verdict, char *text, size_t size)
{
	double percent = 100.0 * verdict->missing_time / (verdict->run_time ?: 1);
	bool unmeasured = verdict->unmeasured || session_done();
	char amount[32], causes[MAX_TEXT];

	if (!verdict__causes(verdict, causes, sizeof(causes)))
		return false;

	if (percent < 1)
		scnprintf(amount, sizeof(amount), unmeasured ? "An unknown part" : "Less than 1%%");
	else if (percent > 99)
		scnprintf(amount, sizeof(amount), "More than 99%%");
	else
		scnprintf(amount, sizeof(amount), "%s %.0f%%", unmeasured ? "At least" : "About",
			  percent);
	scnprintf(text, size, "Incomplete: %s of the running time is missing.%s", amount, causes);
	return true;
}

void trace_verdict__fprintf(const struct trace_verdict *verdict, const char *before,
			    const char *after, FILE *fp)
{
	char text[MAX_TEXT] = "Complete: No trace was lost or left out.";

	if (verdict__explain(verdict, text, sizeof(text)) || verdict->given)
		fprintf(fp, "%s%s%s", before, text, after);
}

void trace_verdict__warn(const struct trace_verdict *verdict)
{
	char text[MAX_TEXT];

	if (verdict->given && verdict__explain(verdict, text, sizeof(text)))
		ui__warning("%s\n", text);
}
