// SPDX-License-Identifier: GPL-2.0
/* Decides which timestamps can be believed, and finds them in trace that is not yet decoded. */
#include "../input/probe.h"
#include "dates.h"

u64 cs_etm_stamps__time(struct cs_etm_stamps *stamps, u64 timestamp)
{
	u64 time = cs_etm_clock__time(stamps->clock, timestamp);

	stamps->zeros |= !timestamp && !stamps->plausible;
	if (!timestamp || (stamps->ceiling && time > stamps->ceiling))
		return 0;

	if (stamps->clock->mode >= CS_ETM_CLOCK_PERF && stamps->written) {
		/* Time never goes back, so this would hold up all the rest. */
		if (stamps->plausible && time > stamps->written + CS_ETM_MAX_SKEW)
			return 0;
		stamps->plausible |= time <= stamps->written;
	}
	return max(time, stamps->time);
}

u64 cs_etm_stamps__next(struct cs_etm_stamps *stamps, u64 timestamp)
{
	const struct cs_etm_clock *clock = stamps->clock;
	u64 since, time = cs_etm_stamps__time(stamps, timestamp);

	if (time > stamps->time || !clock->host_kernel || clock->mode < CS_ETM_CLOCK_PERF ||
	    !timestamp ||
	    (time && cs_etm_clock__time(clock, timestamp) + CS_ETM_MAX_SKEW >= stamps->time)) {
		stamps->offset = 0;
		return time;
	}

	since = cs_etm_clock__ticks_to_ns(clock, timestamp);
	if (stamps->offset && since + stamps->offset >= stamps->time &&
	    since + stamps->offset <= (stamps->ceiling ?: stamps->written))
		return since + stamps->offset;
	stamps->offset = stamps->time - since;
	return time;
}

/* Most timestamps give only their low bits, so damage lasts until a sync point gives them all. */
bool cs_etm_stamps__refute(struct cs_etm_stamps *stamps, const struct cs_etm_config *config,
			   u64 time, const u8 *data, size_t len)
{
	struct cs_etm_scanner scanner;
	struct cs_etm_step step;
	const u8 *at, *end;
	u64 later;

	if (time - stamps->time < CS_ETM_LEAP)
		return false;
	at = cs_etm_scan__find_sync(data, min_t(size_t, len, CS_ETM_CHECK_REACH));
	if (!at)
		return false;

	end = at + min_t(size_t, (data + len - at), CS_ETM_PROBE_SIZE);
	cs_etm_scanner__init(&scanner, config);
	do {
		cs_etm_scanner__step(&scanner, at, end - at, &step);
		at += step.size;
	} while (step.end != CS_ETM_STEP_TIMESTAMP && step.end != CS_ETM_STEP_DRY);

	later = step.end == CS_ETM_STEP_DRY ? 0 : cs_etm_stamps__time(stamps, step.timestamp);
	return later > stamps->time && later < time;
}

struct cs_etm_interval cs_etm_stamps__scan(struct cs_etm_stamps *stamps,
					   struct cs_etm_scanner *scanner, const u8 *data,
					   size_t from, size_t to)
{
	struct cs_etm_interval found = { .end = from };
	struct cs_etm_step step;
	size_t context = 0;

	do {
		cs_etm_scanner__step(scanner, data + found.end, to - found.end, &step);
		found.end += step.size;
		if (step.waypoints) {
			found.ran_after = true;
			found.switched = context;
		}

		if (step.end == CS_ETM_STEP_CONTEXT) {
			context = found.end;
		} else if (step.end == CS_ETM_STEP_GAP) {
			found.ran_before |= found.ran_after && !found.stopped;
			found.ran_between |= found.ran_after && found.stopped;
			found.ran_after = false;
			found.stopped = found.stopped ?: found.end;
			found.resumed = found.end;
		} else if (step.end == CS_ETM_STEP_TIMESTAMP) {
			found.time = cs_etm_stamps__next(stamps, step.timestamp);
			if (found.time && cs_etm_stamps__refute(stamps, scanner->config, found.time,
								data + found.end, to - found.end))
				found.time = 0;
		}
	} while (!found.time && step.end != CS_ETM_STEP_DRY);
	return found;
}
