/* SPDX-License-Identifier: GPL-2.0 */
/* Looks at the start of a fragment to learn what the recording does not say. */
#ifndef __PERF_CS_ETM_PROBE_H
#define __PERF_CS_ETM_PROBE_H

#include "join.h"

/*
 * Settle the fragment's format if no record gave it, and move the start of
 * formatted trace up to a frame. Bytes with no record that are only padding
 * become an empty fragment. Returns 0, or an error having said why.
 */
int cs_etm_probe__format(struct cs_etm_fragment *fragment);

enum cs_etm_timestamps {
	CS_ETM_TIMESTAMPS_NONE,
	CS_ETM_TIMESTAMPS_ZERO,
	CS_ETM_TIMESTAMPS_REAL,
};

/*
 * What timestamps the first source in @fragment starts with, taking it to be set
 * up as @config: an enum cs_etm_timestamps, or an error having said why.
 */
int cs_etm_probe__timestamps(const struct cs_etm_fragment *fragment,
			     const struct cs_etm_config *config);

#endif /* __PERF_CS_ETM_PROBE_H */
