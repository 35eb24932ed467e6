// SPDX-License-Identifier: GPL-2.0
#include <linux/kernel.h>
#include <linux/time64.h>

#include "../input/deformat.h"
#include "../input/probe.h"
#include "dates.h"
#include "suspend.h"
#include "util/debug.h"

/* No suspend is shorter. A smaller excess can only make a known one more exact. */
#define MIN_SUSPEND	(100 * NSEC_PER_USEC)
/* Two timestamps that are this close bear each other out. */
#define NEAR		NSEC_PER_MSEC
/* Where AUX records come faster than that, only a small share of the trace is read twice. */
#define ALWAYS_PROBED	(128 << 10)
#define PROBED_ONE_IN	128
#define READ_CHARGE	256
/* The last sync point is nearly always this near to the end, and otherwise within a whole probe. */
#define SHORT_TAIL	4200
#define LONG_TAIL	(CS_ETM_PROBE_SIZE - CS_ETM_FRAME_SIZE)

/* One pass over a fragment. It gathers the leaps only if it reads the @whole of it. */
struct pass {
	struct cs_etm_clock *clock;
	struct cs_etm_evidence evidence;
	bool whole;
};

/* How long @timestamp comes after @time, or zero. */
static u64 clock__excess(const struct cs_etm_clock *clock, u64 timestamp, u64 time)
{
	return timestamp ? max(cs_etm_clock__time(clock, timestamp), time) - time : 0;
}

/* The part of @leap that no known suspend explains. */
static u64 clock__unexplained(const struct cs_etm_clock *clock, struct cs_etm_leap leap)
{
	const struct cs_etm_suspend *known = cs_etm_clock__suspend_in(clock, leap);
	u64 length;

	if (!leap.from || leap.to <= leap.from)
		return 0;
	length = cs_etm_clock__ticks_to_ns(clock, leap.to - leap.from);
	return length - min(length, known ? known->length : 0);
}

static u64 evidence__excess(const struct cs_etm_evidence *evidence,
			    const struct cs_etm_clock *clock)
{
	return clock__excess(clock, evidence->last, evidence->written);
}

/* The larger excess is the nearer to the truth, unless it is damaged. */
static u64 excess__agreed(u64 a, u64 b)
{
	return max(a, b) - min(a, b) < NEAR ? max(a, b) : min(a, b);
}

static void pass__add(void *arg, u64 timestamp, bool after_sync)
{
	struct pass *pass = arg;
	struct cs_etm_evidence *evidence = &pass->evidence;
	struct cs_etm_leap leap = { evidence->last, timestamp }, *shortest = evidence->leaps;

	if (!timestamp)
		return;

	cs_etm_clock__awake_at(pass->clock, timestamp);
	evidence->first = evidence->first ?: timestamp;
	if (after_sync)
		evidence->before_sync = evidence->last;
	evidence->last = timestamp;
	if (!pass->whole || clock__unexplained(pass->clock, leap) < MIN_SUSPEND)
		return;

	for (int i = 1; i < CS_ETM_MAX_LEAPS; i++) {
		if (clock__unexplained(pass->clock, evidence->leaps[i]) <
		    clock__unexplained(pass->clock, *shortest))
			shortest = &evidence->leaps[i];
	}
	if (clock__unexplained(pass->clock, leap) > clock__unexplained(pass->clock, *shortest))
		*shortest = leap;
}

/* The leap that explains @excess: a known suspend's, one after the sound trace, or the longest. */
static struct cs_etm_leap finder__choose(const struct cs_etm_suspend_finder *finder,
					 const struct cs_etm_evidence *evidence, u64 excess)
{
	const struct cs_etm_clock *clock = finder->clock;
	const struct cs_etm_suspend *last = cs_etm_fifo__last(&clock->suspends);
	struct cs_etm_leap longest = { 0, 0 }, recent = { 0, 0 };
	struct cs_etm_leap before = { finder->sound, evidence->first };

	/* A CPU that was idle before its record was written makes a suspend seem shorter. */
	if (last && !finder->confirmed && clock__unexplained(clock, last->within) >= excess)
		return last->within;

	for (int i = 0; i <= CS_ETM_MAX_LEAPS; i++) {
		struct cs_etm_leap leap = i < CS_ETM_MAX_LEAPS ? evidence->leaps[i] : before;

		if (clock__unexplained(clock, leap) >= excess &&
		    cs_etm_clock__suspend_in(clock, leap))
			return leap;
		if (clock__unexplained(clock, leap) > clock__unexplained(clock, longest))
			longest = leap;

		leap.from = leap.from ? max(leap.from, finder->sound) : 0;
		if (clock__unexplained(clock, leap) > clock__unexplained(clock, recent))
			recent = leap;
	}
	if (clock__unexplained(clock, recent) >= excess)
		return recent;
	if (finder->sound || last || clock__unexplained(clock, longest) >= excess / 2)
		return longest;

	/* No trace from before the suspend has been seen yet. Guess that it has just ended. */
	before.from = before.to - cs_etm_interpolate(0, before.to - 1, 2 * excess,
						     cs_etm_clock__ticks_to_ns(clock, before.to));
	return before;
}

/* Put @excess down to suspends in the leaps of @evidence. */
static int finder__correct(struct cs_etm_suspend_finder *finder,
			   const struct cs_etm_evidence *evidence, u64 excess)
{
	struct cs_etm_clock *clock = finder->clock;
	int err = 0;

	for (int i = 0; !err && excess >= MIN_SUSPEND && i <= CS_ETM_MAX_LEAPS; i++) {
		struct cs_etm_leap leap = finder__choose(finder, evidence, excess);
		u64 length = min(excess, clock__unexplained(clock, leap));

		if (length < MIN_SUSPEND)
			break;
		err = cs_etm_clock__add_suspend(clock, leap, length);
		finder->confirmed = false;
		finder->resumed = evidence->written;
		excess -= length;
	}
	if (!err && excess)
		err = cs_etm_clock__add_suspend(clock, (struct cs_etm_leap){ 0, 0 }, excess);

	if (evidence__excess(evidence, clock) < MIN_SUSPEND)
		finder->sound = max(finder->sound, evidence->last);
	return err;
}

/* @evidence seems too late. Correct the clock as far as a second timestamp bears that out. */
static int finder__weigh(struct cs_etm_suspend_finder *finder,
			 const struct cs_etm_evidence *evidence)
{
	struct cs_etm_evidence *pending = &finder->pending;
	struct cs_etm_clock *clock = finder->clock;
	u64 witness = evidence__excess(pending, clock);
	int err = 0;

	if (witness)
		err = finder__correct(finder, pending,
				      excess__agreed(witness, evidence__excess(evidence, clock)));
	cs_etm_clock__awake_at(clock, evidence->first);
	cs_etm_clock__awake_at(clock, evidence->last);

	witness = clock__excess(clock, evidence->before_sync, evidence->written);
	if (!err && witness)
		err = finder__correct(finder, evidence,
				      excess__agreed(witness, evidence__excess(evidence, clock)));
	cs_etm_clock__awake_at(clock, pending->first);
	cs_etm_clock__awake_at(clock, pending->last);

	*pending = *evidence;
	if (evidence__excess(evidence, clock))
		return err;
	pending->last = 0;
	finder->sound = max(finder->sound, evidence->last);
	return err;
}

/* Trace that ran after the last suspend had ended cannot have a timestamp from before its end. */
static void finder__reconsider(struct cs_etm_suspend_finder *finder,
			       const struct cs_etm_evidence *evidence)
{
	struct cs_etm_clock *clock = finder->clock;
	const struct cs_etm_suspend *last = cs_etm_fifo__last(&clock->suspends);
	u64 time = cs_etm_clock__time(clock, evidence->last);

	if (last && evidence->last < last->within.to && time > finder->resumed &&
	    time <= evidence->written) {
		pr_debug("CS ETM: that was no suspend, but a guest whose time is ahead\n");
		clock->suspends.nr--;
	}
}

static bool finder__wants(const struct cs_etm_suspend_finder *finder, u64 written)
{
	return finder->alert ||
	       finder->probed < ALWAYS_PROBED + finder->seen / PROBED_ONE_IN ||
	       written > cs_etm_clock__time(finder->clock, finder->sound) + NEAR;
}

static int finder__read_tail(struct cs_etm_suspend_finder *finder,
			     const struct cs_etm_fragment *fragment,
			     const struct cs_etm_config *config, u64 len, struct pass *pass)
{
	len = min(len, fragment->bytes.size);
	finder->probed += len + READ_CHARGE;
	*pass = (struct pass){ finder->clock, { .written = fragment->origin.time }, false };
	return cs_etm_probe__timestamps(fragment, config, fragment->bytes.size - len, pass__add,
					pass);
}

int cs_etm_suspend_finder__check(struct cs_etm_suspend_finder *finder,
				 const struct cs_etm_fragment *fragment,
				 const struct cs_etm_config *config)
{
	u64 written = fragment->origin.time, size = fragment->bytes.size, excess;
	struct pass all = { finder->clock, { .written = written }, .whole = true };
	const struct cs_etm_clock *clock = finder->clock;
	struct pass tail;
	int err;

	finder->seen += size;
	if (clock->mode < CS_ETM_CLOCK_PERF || !written ||
	    fragment->flags & CS_ETM_FRAGMENT_NO_RECORD || !finder__wants(finder, written))
		return 0;

	err = finder__read_tail(finder, fragment, config, SHORT_TAIL, &tail);
	if (!err && size > SHORT_TAIL &&
	    (!tail.evidence.last || evidence__excess(&tail.evidence, clock)))
		err = finder__read_tail(finder, fragment, config, LONG_TAIL, &tail);
	if (err || !tail.evidence.last)
		return err;

	finder__reconsider(finder, &tail.evidence);
	excess = evidence__excess(&tail.evidence, clock);
	finder->confirmed |= excess < MIN_SUSPEND &&
			     clock__excess(clock, tail.evidence.last, written - MIN_SUSPEND);
	finder->alert = excess >= (clock->suspends.nr ? 1 : MIN_SUSPEND);
	if (!finder->alert) {
		finder->sound = max(finder->sound, tail.evidence.last);
		/* This ran after the pending evidence was written, and is on time. */
		if (cs_etm_clock__time(clock, tail.evidence.last) > finder->pending.written)
			finder->pending.last = 0;
		return 0;
	}
	if (excess < MIN_SUSPEND)
		return finder__weigh(finder, &tail.evidence);

	for (u64 offset = 0; !err && offset < size; offset += CS_ETM_PROBE_SIZE)
		err = cs_etm_probe__timestamps(fragment, config, offset, pass__add, &all);
	/* The last read may have been too short to have a sync point. */
	if (all.evidence.last != tail.evidence.last)
		pass__add(&all, tail.evidence.last, /*after_sync=*/false);
	all.evidence.before_sync = tail.evidence.before_sync;
	return err ?: finder__weigh(finder, &all.evidence);
}

int cs_etm_suspend_finder__finish(struct cs_etm_suspend_finder *finder)
{
	u64 excess = evidence__excess(&finder->pending, finder->clock);

	/* Even if it is only damage, a correction after all the sound trace does no harm. */
	if (excess < MIN_SUSPEND ||
	    finder__choose(finder, &finder->pending, excess).from < (finder->sound ?: 1))
		return 0;
	return finder__correct(finder, &finder->pending, excess);
}
