/* SPDX-License-Identifier: GPL-2.0 */
/* All that an engine for ETMv4 or ETE carries from one call to the next, but for its caches. */
#ifndef __PERF_CS_ETM_CHECKPOINT_H
#define __PERF_CS_ETM_CHECKPOINT_H

#include "follow.h"

/* The start of a packet, with room for the rest of it. */
#define CS_ETM_CARRY_SIZE	(2 * CS_ETM_PACKET_MAX_SIZE)

/* These are copies of the engine's members. The pointers in @follower mean nothing here. */
struct cs_etm_checkpoint {
	struct cs_etm_parser parser;
	struct cs_etm_follower follower;
	u64 skipped;
	bool after_zeros;
	u8 nr_carried;
	u8 carry[CS_ETM_CARRY_SIZE];
};

/* Whether two engines for one trace unit will make the same of any trace and code that follow. */
bool cs_etm_checkpoint__equal(const struct cs_etm_checkpoint *a, const struct cs_etm_checkpoint *b);

#endif /* __PERF_CS_ETM_CHECKPOINT_H */
