// SPDX-License-Identifier: GPL-2.0
#include <linux/kernel.h>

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

u64 cs_etm_stamps__after(struct cs_etm_stamps *stamps, const struct cs_etm_feed *feed,
			 size_t *offset, struct cs_etm_scanner *scanner)
{
	const struct cs_etm_feed_record *record = cs_etm_feed__record(feed);
	size_t end = min_t(u64, record->size, *offset + CS_ETM_PROBE_SIZE);
	struct cs_etm_step step;

	cs_etm_scanner__init(scanner, stamps->config);
	do {
		cs_etm_scanner__step(scanner, cs_etm_feed__data(feed) + *offset, end - *offset,
				     UINT32_MAX, &step);
		*offset += step.size;
	} while (step.end != CS_ETM_STEP_TIMESTAMP && step.end != CS_ETM_STEP_DRY);

	if (step.end == CS_ETM_STEP_DRY)
		return 0;
	return cs_etm_stamps__time(stamps, record, step.timestamp);
}

u64 cs_etm_stamps__at_sync(struct cs_etm_stamps *stamps, const struct cs_etm_feed *feed,
			   size_t offset, size_t len, size_t *sync)
{
	const u8 *data = cs_etm_scan__find_sync(cs_etm_feed__data(feed) + offset, len);
	struct cs_etm_scanner scanner;

	if (!data)
		return 0;

	*sync = data - cs_etm_feed__data(feed);
	offset = *sync;
	return cs_etm_stamps__after(stamps, feed, &offset, &scanner);
}
