/* SPDX-License-Identifier: GPL-2.0 */
/* Reads and checks PERF_RECORD_AUXTRACE_INFO, in header versions 0 to 2. */
#ifndef __PERF_CS_ETM_METADATA_H
#define __PERF_CS_ETM_METADATA_H

#include <stdio.h>

#include "config.h"

/* The largest CPU number that a struct perf_cpu holds. */
#define CS_ETM_MAX_CPU	32767

/* There is at least one config, and no two have the same CPU. */
struct cs_etm_metadata {
	u32 pmu_type;
	bool snapshot;
	int nr_configs;
	struct cs_etm_config *configs;
};

/*
 * Read the @nr_words words of the record's private data, and print them to
 * @dump, unless that is NULL, for as far as they make sense.
 *
 * Returns 0, -ENOMEM, or -EINVAL having named the field at fault.
 */
int cs_etm_metadata__read(struct cs_etm_metadata *metadata, const u64 *words, size_t nr_words,
			  FILE *dump);
void cs_etm_metadata__exit(struct cs_etm_metadata *metadata);

#endif /* __PERF_CS_ETM_METADATA_H */
