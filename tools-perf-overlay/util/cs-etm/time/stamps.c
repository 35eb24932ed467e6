// SPDX-License-Identifier: GPL-2.0
#include <linux/kernel.h>

#include "../decode/scan.h"
#include "../input/probe.h"
#include "stamps.h"
#include "util/debug.h"

u64 cs_etm_stamps__time(struct cs_etm_stamps *stamps, const struct cs_etm_feed_record *record,
			u64 timestamp)
{
	u64 time, written = record->origin.time;

	if (!timestamp) {
		if (!stamps->plausible)
			pr_warning_once("CS ETM: some timestamps are zero, and are ignored\n");
		stamps->zeros |= !stamps->plausible;
		return 0;
	}

	time = cs_etm_clock__time(stamps->clock, timestamp);
	if (stamps->clock->mode >= CS_ETM_CLOCK_PERF && written) {
		/* Time never goes back, so this would hold up all the rest. */
		if (stamps->plausible && time > written + CS_ETM_MAX_SKEW)
			return 0;
		stamps->plausible |= time <= written;
	}
	return max(time, stamps->time);
}

u64 cs_etm_stamps__at_sync(struct cs_etm_stamps *stamps, const struct cs_etm_feed *feed,
			   size_t offset, size_t len, size_t *sync)
{
	const struct cs_etm_feed_record *record = cs_etm_feed__record(feed);
	const u8 *data = cs_etm_scan__find_sync(cs_etm_feed__data(feed) + offset, len);
	struct cs_etm_scanner scanner;
	struct cs_etm_step step;

	if (!data)
		return 0;

	*sync = data - cs_etm_feed__data(feed);
	len = min_t(u64, (record->size - *sync), CS_ETM_PROBE_SIZE);
	cs_etm_scanner__init(&scanner, stamps->config);
	do {
		cs_etm_scanner__step(&scanner, data, len, UINT32_MAX, &step);
		data += step.size;
		len -= step.size;
	} while (step.end != CS_ETM_STEP_TIMESTAMP && step.end != CS_ETM_STEP_DRY);

	if (step.end == CS_ETM_STEP_DRY)
		return 0;
	return cs_etm_stamps__time(stamps, record, step.timestamp);
}
