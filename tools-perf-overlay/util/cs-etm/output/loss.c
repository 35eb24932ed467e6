// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <linux/kernel.h>

#include "loss.h"
#include "util/auxtrace.h"
#include "util/debug.h"
#include "util/session.h"
#include "util/thread.h"
#include "util/time-utils.h"

static const struct {
	const char *message;
	const char *cause;
	unsigned int flag;
} kinds[CS_ETM_NR_LOSSES] = {
	[CS_ETM_LOSS_OVERFLOW] = {
		"Overflow", "the trace unit made trace faster than it could send it",
		AUXTRACE_ERR_FLG_OVERFLOW,
	},
	[CS_ETM_LOSS_DATA] = {
		"Lost trace data", "a buffer filled up: try a larger one, with -m ,PAGES",
		AUXTRACE_ERR_FLG_DATA_LOST,
	},
	[CS_ETM_LOSS_BAD_PACKET] = {
		"Bad packet", "the trace is damaged, or the code has changed", 0,
	},
	[CS_ETM_LOSS_NO_SYNC] = {
		"Trace skipped while searching for sync", "decoding can only start at a sync point",
		AUXTRACE_ERR_FLG_DATA_LOST,
	},
	[CS_ETM_LOSS_NO_CODE] = {
		"Failed to read code", "no map or no file for the address", 0,
	},
	[CS_ETM_LOSS_NO_SOURCE] = {
		"Trace from an unknown source", "no HW_ID record or metadata gives its trace ID", 0,
	},
	[CS_ETM_LOSS_WRAPPED] = {
		"Trace lost where the buffer wrapped",
		"a TRBE stops at the end of its buffer until the kernel restarts it: a larger one, with -m ,PAGES, wraps less often",
		AUXTRACE_ERR_FLG_DATA_LOST,
	},
};

int cs_etm_losses__report(struct cs_etm_losses *losses, enum cs_etm_loss kind, u64 bytes,
			  const struct cs_etm_place *place, u64 ip, u64 time)
{
	const struct itrace_synth_opts *opts = losses->opts;
	char message[MAX_AUXTRACE_ERROR_MSG];
	union perf_event event;

	time = cs_etm_clock__sample_time(losses->clock, time);
	if (opts->range_num &&
	    perf_time__ranges_skip_sample(opts->ptime_range, opts->range_num, time))
		return 0;

	losses->counts[kind]++;
	losses->bytes[kind] += bytes;
	if (opts->error_minus_flags & kinds[kind].flag)
		return 0;

	scnprintf(message, sizeof(message), bytes ? "%s (%" PRIu64 " bytes)" : "%s",
		  kinds[kind].message, bytes);
	cs_etm_log__printf(losses->log, "error: CPU %d, ip %#" PRIx64 ": %s\n", place->cpu, ip,
			   message);
	cs_etm_log__error(losses->log);
	if (!opts->errors)
		return 0;

	auxtrace_synth_error(&event.auxtrace_error, PERF_AUXTRACE_ERROR_ITRACE, kind, place->cpu,
			     thread__pid(place->task->thread), thread__tid(place->task->thread), ip,
			     message, time);
	return perf_session__deliver_synth_event(losses->session, &event, NULL);
}

void cs_etm_losses__summarize(const struct cs_etm_losses *losses)
{
	char text[2048];
	size_t len = 0;

	if (losses->late)
		ui__warning("CS ETM: %" PRIu64 " pieces of trace came too late to be in order.\n%s",
			    losses->late,
			    "Their samples may have the wrong symbols. Record to a file instead.\n");
	if (losses->opts->errors)
		return;

	for (int kind = CS_ETM_LOSS_OVERFLOW; kind < CS_ETM_NR_LOSSES; kind++) {
		if (!losses->counts[kind])
			continue;
		len += scnprintf(text + len, sizeof(text) - len, "  %" PRIu64 " x %s",
				 losses->counts[kind], kinds[kind].message);
		if (losses->bytes[kind])
			len += scnprintf(text + len, sizeof(text) - len, ", %" PRIu64 " bytes",
					 losses->bytes[kind]);
		len += scnprintf(text + len, sizeof(text) - len, " (%s)\n", kinds[kind].cause);
	}
	if (len)
		ui__warning("CS ETM: some trace could not be decoded. %s\n%s",
			    "Add 'e' to --itrace to see where.", text);
}
