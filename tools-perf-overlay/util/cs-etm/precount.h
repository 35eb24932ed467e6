/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Counts ranges for a profile on the threads that decode them. Each has a tally
 * of its own. It counts every range that another follows with no note between,
 * and leaves the rest to the counter, which sees them in order.
 */
#ifndef __PERF_CS_ETM_PRECOUNT_H
#define __PERF_CS_ETM_PRECOUNT_H

#include "output/tally.h"
#include "threads/pool.h"

/**
 * struct cs_etm_precount - all zeros at first
 * @precounter: its callbacks
 * @shares: one for each thread, and then one for the counts that were retracted
 * @nr_threads: how many there may be
 */
struct cs_etm_precount {
	struct cs_etm_precounter precounter;
	struct cs_etm_share *shares;
	int nr_threads;
};

/* These two return 0 or -ENOMEM. */
int cs_etm_precount__init(struct cs_etm_precount *precount, int nr_threads);
/* Add the counts to @total. Every job must have been released. */
int cs_etm_precount__finish(struct cs_etm_precount *precount, struct cs_etm_tally *total);

void cs_etm_precount__exit(struct cs_etm_precount *precount);

#endif /* __PERF_CS_ETM_PRECOUNT_H */
