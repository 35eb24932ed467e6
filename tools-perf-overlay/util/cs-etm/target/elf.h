/* SPDX-License-Identifier: GPL-2.0 */
/* What even a stripped ELF file says about its functions. Offsets are in the file. */
#ifndef __PERF_CS_ETM_ELF_H
#define __PERF_CS_ETM_ELF_H

#include <stdbool.h>

#include "pages.h"

struct cs_etm_elf {
	struct cs_etm_pages *pages;
	struct dso *dso;
	struct machine *machine;
};

/* Whether a program starts with the code at @offset. */
bool cs_etm_elf__is_entry(const struct cs_etm_elf *file, u64 offset);

/* The @start and @end of the function that has @offset. False if the unwind table has none. */
bool cs_etm_elf__function(const struct cs_etm_elf *file, u64 offset, u64 *start, u64 *end);

#endif /* __PERF_CS_ETM_ELF_H */
