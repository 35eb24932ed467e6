/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Finds the times at which the machine was suspended, and corrects the clock.
 *
 * The counter runs on during a suspend, but perf's clock stands still, and no
 * record says so. What shows it is trace that seems to have run after its own
 * AUX record was written. That excess is nearly the length of the suspend, which
 * lies where the timestamps leap by as much. A damaged timestamp looks the same,
 * so it takes two that are independent.
 */
#ifndef __PERF_CS_ETM_SUSPEND_H
#define __PERF_CS_ETM_SUSPEND_H

#include "../input/join.h"
#include "clock.h"

/* So many suspends can be told apart within one AUX record. */
#define CS_ETM_MAX_LEAPS	4

/**
 * struct cs_etm_evidence - the timestamps of a fragment that seems too late
 * @written: the time of its AUX record
 * @first: the first of them
 * @last: the last, or zero if there is no evidence
 * @before_sync: the last before its last sync point, which cannot share damage with @last
 * @leaps: the longest steps from one to the next, in no order
 */
struct cs_etm_evidence {
	u64 written;
	u64 first;
	u64 last;
	u64 before_sync;
	struct cs_etm_leap leaps[CS_ETM_MAX_LEAPS];
};

/**
 * struct cs_etm_suspend_finder - all zeros but for @clock at first
 * @clock: gets the corrections
 * @sound: the latest timestamp that is not too late
 * @resumed: the last suspend was over by this time
 * @pending: evidence that waits for more
 * @confirmed: two AUX records have agreed on the length of the last suspend
 * @alert: the last fragment that was looked at was too late
 * @seen: the size of all the fragments so far
 * @probed: how much has been read of them, with a charge for each read
 */
struct cs_etm_suspend_finder {
	struct cs_etm_clock *clock;
	u64 sound;
	u64 resumed;
	struct cs_etm_evidence pending;
	bool confirmed;
	bool alert;
	u64 seen;
	u64 probed;
};

/* These return 0 or an error, whose cause has been printed unless it is -ENOMEM. */

/* Look at the next fragment, before any of it is decoded. */
int cs_etm_suspend_finder__check(struct cs_etm_suspend_finder *finder,
				 const struct cs_etm_fragment *fragment,
				 const struct cs_etm_config *config);

/* There are no more fragments. */
int cs_etm_suspend_finder__finish(struct cs_etm_suspend_finder *finder);

#endif /* __PERF_CS_ETM_SUSPEND_H */
