// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <inttypes.h>
#include <linux/kernel.h>
#include <string.h>

#include "../input/probe.h"
#include "clock.h"
#include "util/cs-etm.h"
#include "util/debug.h"

#define TS_SOURCE_VIRTUAL	1
/* A short or cut fragment may have no timestamp to judge by. */
#define MAX_CHECKED		64
/* More are taken for parts of the last, so that converting a timestamp stays quick. */
#define MAX_SUSPENDS		256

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
	cs_etm_fifo__init(&clock->suspends, sizeof(struct cs_etm_suspend));
	if (conv->time_shift < 64) {
		clock->conversion.time_shift = conv->time_shift;
		clock->conversion.time_mult = conv->time_mult;
		clock->conversion.time_zero = conv->time_zero;
	}
	clock->host_kernel = options.host_kernel;

	for (int i = 0; i < metadata->nr_configs; i++) {
		const struct cs_etm_config *config = &metadata->configs[i];

		stamped &= config__has_timestamps(config);
		virtual &= config->ts_source == TS_SOURCE_VIRTUAL;
		scannable &= cs_etm_config__is_v4(config);
	}

	if (!stamped || options.timeless)
		clock->mode = CS_ETM_CLOCK_NONE;
	else if (!virtual && !options.trusted)
		clock->mode = CS_ETM_CLOCK_FOREIGN;
	/* ETMv3 and PTM give up their time only once their code has been read. */
	else if (!options.timed_sideband || !scannable)
		clock->mode = CS_ETM_CLOCK_PERF;
	else
		clock->mode = CS_ETM_CLOCK_SIDEBAND;
	clock->settled = clock->mode == CS_ETM_CLOCK_NONE;
}

void cs_etm_clock__exit(struct cs_etm_clock *clock)
{
	cs_etm_fifo__exit(&clock->suspends);
}

struct timestamps {
	bool zero;
	bool real;
};

static void timestamps__add(void *arg, u64 timestamp, bool after_sync __maybe_unused)
{
	struct timestamps *found = arg;

	found->zero |= !timestamp;
	found->real |= !!timestamp;
}

int cs_etm_clock__settle(struct cs_etm_clock *clock, const struct cs_etm_fragment *fragment,
			 const struct cs_etm_config *config)
{
	struct timestamps found = { false, false };
	int err;

	if (clock->settled || !fragment) {
		clock->settled = true;
		return 0;
	}

	err = cs_etm_probe__timestamps(fragment, config, 0, timestamps__add, &found);
	if (err)
		return err;

	clock->settled = found.real || found.zero || ++clock->nr_checked == MAX_CHECKED ||
			 !cs_etm_config__is_v4(config);
	if (found.real || !found.zero)
		return 0;

	pr_warning("CS ETM: all timestamps are zero, so decoding is timeless, as with --itrace=Z\n");
	clock->mode = CS_ETM_CLOCK_NONE;
	return 0;
}

static struct cs_etm_suspend *clock__suspend(const struct cs_etm_clock *clock, size_t i)
{
	return cs_etm_fifo__at(&clock->suspends, i);
}

/* Other CPUs may have traced until just before the suspend, or from just after it. */
static u64 suspend__middle(const struct cs_etm_suspend *suspend)
{
	return suspend->within.from + (suspend->within.to - suspend->within.from) / 2;
}

struct cs_etm_suspend *cs_etm_clock__suspend_in(const struct cs_etm_clock *clock,
						struct cs_etm_leap leap)
{
	for (size_t i = 0; i < clock->suspends.nr; i++) {
		u64 middle = suspend__middle(clock__suspend(clock, i));

		if (leap.from < middle && middle <= leap.to)
			return clock__suspend(clock, i);
	}
	return NULL;
}

int cs_etm_clock__add_suspend(struct cs_etm_clock *clock, struct cs_etm_leap leap, u64 length)
{
	struct cs_etm_suspend *known = cs_etm_clock__suspend_in(clock, leap);
	const struct cs_etm_suspend suspend = { leap, length };
	size_t i = clock->suspends.nr;

	pr_debug("CS ETM: a suspend of %" PRIu64 " ns between %" PRIu64 " and %" PRIu64 "\n",
		 length, leap.from, leap.to);
	if (!known && (!leap.to || i == MAX_SUSPENDS))
		known = cs_etm_fifo__last(&clock->suspends);
	if (known) {
		known->length += length;
		return 0;
	}

	if (cs_etm_fifo__push(&clock->suspends, &suspend))
		return -ENOMEM;
	for (; i && clock__suspend(clock, i - 1)->within.from > leap.from; i--)
		*clock__suspend(clock, i) = *clock__suspend(clock, i - 1);
	*clock__suspend(clock, i) = suspend;
	return 0;
}

void cs_etm_clock__awake_at(struct cs_etm_clock *clock, u64 timestamp)
{
	for (size_t i = 0; i < clock->suspends.nr; i++) {
		struct cs_etm_suspend *suspend = clock__suspend(clock, i);
		struct cs_etm_leap *within = &suspend->within;
		u64 longest;

		if (timestamp <= within->from || timestamp >= within->to)
			continue;
		if (timestamp < suspend__middle(suspend) ||
		    cs_etm_clock__ticks_to_ns(clock, within->to - timestamp) >= suspend->length)
			within->from = timestamp;
		else
			within->to = timestamp;

		/* What does not fit any more must belong to the next. */
		longest = cs_etm_clock__ticks_to_ns(clock, within->to - within->from);
		if (suspend->length > longest && i + 1 < clock->suspends.nr)
			clock__suspend(clock, i + 1)->length += suspend->length - longest;
		suspend->length = min(suspend->length, longest);
	}
}

/* How far the counter is ahead of perf's clock at @timestamp. */
static u64 clock__ahead(const struct cs_etm_clock *clock, u64 timestamp)
{
	u64 ahead = 0;

	for (size_t i = 0; i < clock->suspends.nr; i++) {
		if (suspend__middle(clock__suspend(clock, i)) <= timestamp)
			ahead += clock__suspend(clock, i)->length;
	}
	return ahead;
}

u64 cs_etm_clock__time(const struct cs_etm_clock *clock, u64 timestamp)
{
	u64 time = timestamp;

	if (clock->mode < CS_ETM_CLOCK_PERF)
		return timestamp;
	/* Despite its prototype, this does not change the conversion. */
	if (clock->conversion.time_mult)
		time = tsc_to_perf_time(time, (struct perf_tsc_conversion *)&clock->conversion);
	/* A guest's counter can be less than the host's was when it booted. */
	if ((s64)time < 0 && (s64)timestamp >= 0)
		return 1;
	return time - min(time, clock__ahead(clock, timestamp));
}

u64 cs_etm_clock__ticks_to_ns(const struct cs_etm_clock *clock, u64 ticks)
{
	struct perf_tsc_conversion scale = {
		.time_shift = clock->conversion.time_shift,
		.time_mult = clock->conversion.time_mult,
	};

	return scale.time_mult ? tsc_to_perf_time(ticks, &scale) : ticks;
}
