// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <linux/kernel.h>

#include "gap.h"
#include "util/auxtrace.h"
#include "util/debug.h"
#include "util/session.h"
#include "util/thread.h"
#include "util/time-utils.h"

#define UNSAVED_CAUSE \
	"this file does not have it: it was cut short, or --switch-output put it in another"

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
		"Lost trace data",
		"a buffer filled up: try a larger one, with perf record -m ,PAGES",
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
		"a TRBE stops at the end of its buffer until the kernel restarts it: a larger one, with perf record -m ,PAGES, wraps less often",
		AUXTRACE_ERR_FLG_DATA_LOST,
	},
	[CS_ETM_LOSS_DROPPED] = {
		"Trace dropped by the shared sink's driver",
		"the kernel loses any trace that the sink has when a CPU stops just as another starts or stops: keep the program on one CPU, or use a TRBE",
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
	losses->unsaved += kind == CS_ETM_LOSS_DATA && bytes;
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

static size_t summary_line(char *text, size_t size, enum cs_etm_loss kind, u64 count, u64 bytes,
			   const char *cause)
{
	char amount[32] = "";

	if (!count)
		return 0;
	if (bytes)
		scnprintf(amount, sizeof(amount), ", %" PRIu64 " bytes", bytes);
	return scnprintf(text, size, "  %" PRIu64 " x %s%s (%s)\n", count, kinds[kind].message,
			 amount, cause);
}

void cs_etm_losses__summarize(const struct cs_etm_losses *losses, int unplaced_cpu)
{
	char text[2048];
	size_t len = 0;

	if (unplaced_cpu >= 0 && (losses->late || losses->counts[CS_ETM_LOSS_NO_SOURCE]))
		ui__warning("CS ETM: CPU %d's HW_ID record was lost, so its sink is unknown.\n%s",
			    unplaced_cpu,
			    "Samples are out of order or missing. Record with a larger -m PAGES.\n");
	else if (losses->late)
		ui__warning("CS ETM: %" PRIu64 " pieces of trace came too late to be in order.\n%s",
			    losses->late,
			    "Their samples may have the wrong symbols. Record to a file instead.\n");
	if (losses->opts->errors)
		return;

	for (int kind = CS_ETM_LOSS_OVERFLOW; kind < CS_ETM_NR_LOSSES; kind++) {
		u64 count = losses->counts[kind], bytes = losses->bytes[kind];

		/* The kernel does not know how much a full buffer loses. */
		if (kind == CS_ETM_LOSS_DATA) {
			len += summary_line(text + len, sizeof(text) - len, kind, losses->unsaved,
					    bytes, UNSAVED_CAUSE);
			count -= losses->unsaved;
			bytes = 0;
		}
		len += summary_line(text + len, sizeof(text) - len, kind, count, bytes,
				    kinds[kind].cause);
	}
	if (len)
		ui__warning("CS ETM: some trace could not be decoded. %s\n%s",
			    "'perf script --itrace=e' shows where.", text);
}

const struct cs_etm_gap_effects cs_etm_gap__effects[CS_ETM_NR_GAPS] = {
	/* The last three columns are hides_cpu, in_code and excuses_search. */
	[CS_ETM_GAP_OFF]	= { 0,                      CS_ETM_DROP_NONE, 0, 0, 0 },
	[CS_ETM_GAP_RESTART]	= { 0,                      CS_ETM_DROP_NONE, 0, 0, 0 },
	[CS_ETM_GAP_TRAMPOLINE]	= { 0,                      CS_ETM_DROP_NONE, 0, 1, 0 },
	[CS_ETM_GAP_FILTER]	= { 0,                      CS_ETM_DROP_NONE, 0, 1, 0 },
	[CS_ETM_GAP_GUEST]	= { 0,                      CS_ETM_DROP_NONE, 0, 1, 0 },
	[CS_ETM_GAP_LEFT_OUT]	= { 0,                      CS_ETM_DROP_NONE, 1, 0, 1 },
	[CS_ETM_GAP_DISABLED]	= { 0,                      CS_ETM_DROP_ALL,  1, 0, 0 },
	[CS_ETM_GAP_UNSEEN]	= { 0,                      CS_ETM_DROP_ALL,  0, 0, 0 },
	[CS_ETM_GAP_EXEC]	= { 0,                      CS_ETM_DROP_USER, 0, 0, 0 },
	[CS_ETM_GAP_REPLACED]	= { 0,                      CS_ETM_DROP_ALL,  0, 0, 0 },
	[CS_ETM_GAP_OVERFLOW]	= { CS_ETM_LOSS_OVERFLOW,   CS_ETM_DROP_ALL,  1, 0, 1 },
	[CS_ETM_GAP_DATA]	= { CS_ETM_LOSS_DATA,       CS_ETM_DROP_ALL,  1, 0, 1 },
	[CS_ETM_GAP_BAD_PACKET]	= { CS_ETM_LOSS_BAD_PACKET, CS_ETM_DROP_ALL,  1, 0, 1 },
	[CS_ETM_GAP_NO_SYNC]	= { CS_ETM_LOSS_NO_SYNC,    CS_ETM_DROP_ALL,  1, 0, 1 },
	[CS_ETM_GAP_NO_CODE]	= { CS_ETM_LOSS_NO_CODE,    CS_ETM_DROP_NONE, 0, 1, 0 },
	[CS_ETM_GAP_NO_SOURCE]	= { CS_ETM_LOSS_NO_SOURCE,  CS_ETM_DROP_NONE, 1, 0, 0 },
	[CS_ETM_GAP_WRAPPED]	= { CS_ETM_LOSS_WRAPPED,    CS_ETM_DROP_ALL,  1, 0, 1 },
	[CS_ETM_GAP_DROPPED]	= { CS_ETM_LOSS_DROPPED,    CS_ETM_DROP_ALL,  1, 0, 0 },
};
