// SPDX-License-Identifier: GPL-2.0
#include "resources.h"

#define EVENT_IS_PAIR	0x80
#define EVENT_NUMBER	0x1f

/* The first two selectors are fixed. Of the others, only those for counters do anything. */
static bool is_selected(const __u64 *trc, unsigned int number)
{
	uint64_t control = trc[TRCRSCTLR(number)];

	if (number <= EVENT_ALWAYS)
		return number == EVENT_ALWAYS;
	if ((control & TRCRSCTLR_GROUP) != TRCRSCTLR_GROUP_COUNTERS)
		return false;

	for (int i = 0; i < NR_COUNTERS; i++) {
		if ((control >> i & 1) && !trc[TRCCNTVR(i)])
			return true;
	}
	return false;
}

bool resources__event(const __u64 *trc, uint8_t selector)
{
	unsigned int number = selector & EVENT_NUMBER;

	if (selector & EVENT_IS_PAIR)
		return is_selected(trc, 2 * number) && is_selected(trc, 2 * number + 1);
	return is_selected(trc, number);
}

void resources__tick(__u64 *trc)
{
	uint64_t next[NR_COUNTERS];

	for (int i = 0; i < NR_COUNTERS; i++) {
		uint64_t control = trc[TRCCNTCTLR(i)], value = trc[TRCCNTVR(i)];
		bool counts = resources__event(trc, control);

		if (resources__event(trc, control >> TRCCNTCTLR_RLDEVENT_SHIFT) ||
		    (counts && !value && (control & TRCCNTCTLR_RLDSELF)))
			next[i] = trc[TRCCNTRLDVR(i)];
		else
			next[i] = value - (counts && value);
	}
	for (int i = 0; i < NR_COUNTERS; i++)
		trc[TRCCNTVR(i)] = next[i];
}
