// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "clock.h"
#include "util/cs-etm.h"

#define TS_SOURCE_VIRTUAL	1

static bool config__has_timestamps(const struct cs_etm_config *config)
{
	return cs_etm_config__is_v4(config) ? config->trcconfigr & TRCCONFIGR_TS :
					      config->etmcr & ETMCR_TIMESTAMP_EN;
}

void cs_etm_clock__init(struct cs_etm_clock *clock, const struct cs_etm_metadata *metadata,
			const struct perf_record_time_conv *conv,
			struct cs_etm_clock_options options)
{
	bool stamped = true, virtual = conv->time_mult, scannable = true;

	memset(clock, 0, sizeof(*clock));
	if (conv->time_shift < 64) {
		clock->conversion.time_shift = conv->time_shift;
		clock->conversion.time_mult = conv->time_mult;
		clock->conversion.time_zero = conv->time_zero;
	}
	if (event_contains(*conv, cap_user_time_short)) {
		clock->conversion.time_cycles = conv->time_cycles;
		clock->conversion.time_mask = conv->time_mask;
		clock->conversion.cap_user_time_short = conv->cap_user_time_short;
	}

	for (int i = 0; i < metadata->nr_configs; i++) {
		const struct cs_etm_config *config = &metadata->configs[i];

		stamped &= config__has_timestamps(config);
		virtual &= config->ts_source == TS_SOURCE_VIRTUAL;
		scannable &= cs_etm_config__is_v4(config);
	}
	clock->ordered = stamped && !options.timeless;
	clock->synced = clock->ordered && (virtual || options.trusted);
	/* Older protocols give up their time only once their code has been read. */
	clock->in_step = clock->synced && options.timed_sideband && scannable;
}

void cs_etm_clock__go_timeless(struct cs_etm_clock *clock)
{
	clock->ordered = false;
	clock->synced = false;
	clock->in_step = false;
}

u64 cs_etm_clock__time(const struct cs_etm_clock *clock, u64 timestamp)
{
	if (!clock->synced || !clock->conversion.time_mult)
		return timestamp;
	/* That changes nothing in the conversion. */
	return tsc_to_perf_time(timestamp, (struct perf_tsc_conversion *)&clock->conversion);
}

u64 cs_etm_clock__ticks_to_ns(const struct cs_etm_clock *clock, u64 ticks)
{
	struct perf_tsc_conversion scale = {
		.time_shift = clock->conversion.time_shift,
		.time_mult = clock->conversion.time_mult,
	};

	return scale.time_mult ? tsc_to_perf_time(ticks, &scale) : ticks;
}

u32 cs_etm_line__position(const struct cs_etm_line *line, u64 time)
{
	u32 position;

	if (time >= line->end)
		return line->to;
	if (time < line->start)
		return line->from;

	/* Rounding may leave the estimate a little to either side. */
	position = cs_etm_clock__between(line->from, line->to, time - line->start + 1,
					 line->end - line->start);
	while (position > line->from && cs_etm_line__time(line, position) > time)
		position--;
	while (position < line->to && cs_etm_line__time(line, position + 1) <= time)
		position++;
	return position;
}
