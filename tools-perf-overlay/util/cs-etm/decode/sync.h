/* SPDX-License-Identifier: GPL-2.0 */
/* The search for an alignment sync: in every protocol, a run of zeros and then 0x80. */
#ifndef __PERF_CS_ETM_SYNC_H
#define __PERF_CS_ETM_SYNC_H

#include <linux/types.h>
#include <stdbool.h>
#include <stddef.h>

#define CS_ETM_SYNC_ZEROS_V3	5
#define CS_ETM_SYNC_ZEROS_V4	11
#define CS_ETM_SYNC_END		0x80
/* The Ignore packet, with which TRBE's driver pads its buffer. */
#define CS_ETM_SYNC_PADDING	0x70

/**
 * struct cs_etm_search - one pass over some bytes
 * @size: how many it used: all of them, or up to the end of the sync
 * @skipped: how many of those were neither padding nor the sync
 * @found: whether it came to a sync
 */
struct cs_etm_search {
	size_t size;
	size_t skipped;
	bool found;
};

/* @zeros is the length of the run that ends just before @data, and is kept up to date. */
static inline struct cs_etm_search cs_etm_sync__search(u8 *zeros, u8 needed, const u8 *data,
						       size_t len)
{
	struct cs_etm_search search = {};
	u8 run = *zeros;

	while (search.size < len && !search.found) {
		u8 byte = data[search.size++];

		search.found = byte == CS_ETM_SYNC_END && run >= needed;
		search.skipped += byte && byte != CS_ETM_SYNC_PADDING && !search.found;
		run = byte ? 0 : run + (run < needed);
	}
	*zeros = run;
	return search;
}

#endif /* __PERF_CS_ETM_SYNC_H */
