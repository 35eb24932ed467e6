// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <linux/kernel.h>
#include <stdlib.h>

#include "decode/scan.h"
#include "input/deformat.h"
#include "span.h"
#include "util/auxtrace.h"

/* A single waypoint could be just a probe's exception, without the call that led to it. */
#define MIN_WAYPOINTS	2

static void span__scan(struct auxtrace_span *span, const struct cs_etm_config *config,
		       const u8 *data, size_t len)
{
	struct cs_etm_scanner scanner;
	struct cs_etm_step step;
	u64 waypoints = 0;

	*span = (struct auxtrace_span){ .since = span->since };
	cs_etm_scanner__init(&scanner, config);
	do {
		cs_etm_scanner__step(&scanner, data, len, &step);
		data += step.size;
		len -= step.size;
		waypoints += step.waypoints;
		span->decodes = waypoints >= MIN_WAYPOINTS;
		if (step.end != CS_ETM_STEP_TIMESTAMP || config->ts_source != 1)
			continue;

		span->last = step.timestamp;
		if (span->last < span->since) {
			waypoints = 0;
			continue;
		}
		span->synced = span->synced ?: span->last;
		if (span->decodes && !span->first)
			span->first = span->last;
	} while (step.end != CS_ETM_STEP_DRY);
}

int cs_etm_span__find(const struct cs_etm_config *config, int trace_id, const u8 *data, size_t len,
		      struct auxtrace_span *span)
{
	u8 *bytes;

	if (!cs_etm_config__is_v4(config))
		return -EOPNOTSUPP;
	if (trace_id < 0) {
		span__scan(span, config, data, len);
		return 0;
	}

	bytes = malloc(len + CS_ETM_FRAME_SIZE);
	if (!bytes)
		return -ENOMEM;

	span__scan(span, config, bytes, cs_etm_deformat__gather(data, len, trace_id, bytes));
	free(bytes);
	return 0;
}
