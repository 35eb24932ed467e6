/* SPDX-License-Identifier: GPL-2.0 */
/* The bounds of functions, from the unwind table that even a stripped AArch64 file has. */
#ifndef __PERF_CS_ETM_EH_FRAME_H
#define __PERF_CS_ETM_EH_FRAME_H

#include <stdbool.h>

#include "pages.h"

/* Set @start to the file offset of the function that has @offset. False if the table has none. */
bool cs_etm_eh_frame__function(struct cs_etm_pages *pages, struct dso *dso, struct machine *machine,
			       u64 offset, u64 *start);

#endif /* __PERF_CS_ETM_EH_FRAME_H */
