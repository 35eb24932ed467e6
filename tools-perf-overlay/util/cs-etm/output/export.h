/* SPDX-License-Identifier: GPL-2.0 */
/* Adds counts by location to a profile, which knows binaries and their addresses. */
#ifndef __PERF_CS_ETM_EXPORT_H
#define __PERF_CS_ETM_EXPORT_H

#include "../target/image.h"
#include "tally.h"

struct trace_profile;

/* @ranges is from a counter, and @calls from the costs or NULL. Returns 0 or -ENOMEM. */
int cs_etm_export(struct trace_profile *profile, struct cs_etm_images *images,
		  const struct cs_etm_tally *ranges, const struct cs_etm_tally *calls);

#endif /* __PERF_CS_ETM_EXPORT_H */
