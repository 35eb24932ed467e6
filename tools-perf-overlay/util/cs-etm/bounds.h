/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Times between two timestamps are estimates. But code cannot have run before
 * it was mapped or its thread was made, nor after it was replaced, and a sample
 * with such a time would get the wrong symbol. This keeps each range within the
 * life of its own mapping. A change to any other mapping moves nothing.
 */
#ifndef __PERF_CS_ETM_BOUNDS_H
#define __PERF_CS_ETM_BOUNDS_H

#include "target/memory.h"
#include "time/dates.h"

/*
 * Correct the @dates of @batch, which starts in @context and at the versions of
 * @memory. Returns 0 or -ENOMEM.
 */
int cs_etm_bounds__apply(struct cs_etm_dates *dates, const struct cs_etm_batch *batch,
			 const struct cs_etm_memory *memory, struct cs_etm_context context);

#endif /* __PERF_CS_ETM_BOUNDS_H */
