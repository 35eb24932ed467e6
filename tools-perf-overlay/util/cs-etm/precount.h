/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Has the walkers count most of a profile's ranges as they find them, on every
 * thread, and adds those counts up. The counter is left with the rest. A job's
 * call that is not used has been counted all the same, so that is taken back.
 */
#ifndef __PERF_CS_ETM_PRECOUNT_H
#define __PERF_CS_ETM_PRECOUNT_H

#include "output/tally.h"
#include "stream.h"

/**
 * struct cs_etm_precount - all zeros at first
 * @precounter: its callbacks for the pool
 * @shared: has the main thread's cache, and the pool
 * @shares: one for each thread
 * @retracted: the counts that are to be taken back
 * @error: the first in finding those
 */
struct cs_etm_precount {
	struct cs_etm_precounter precounter;
	struct cs_etm_shared *shared;
	struct cs_etm_share *shares;
	struct cs_etm_tally retracted;
	int error;
};

/* These two return 0 or -ENOMEM. */

/* No trace must have been decoded, and all that is must be counted. */
int cs_etm_precount__init(struct cs_etm_precount *precount, struct cs_etm_shared *shared,
			  struct cs_etm_tally *total);
/* Complete @total, which can then only be gone through. Every job must have been released. */
int cs_etm_precount__finish(struct cs_etm_precount *precount);

void cs_etm_precount__exit(struct cs_etm_precount *precount);

#endif /* __PERF_CS_ETM_PRECOUNT_H */
