/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Lists ETMv4 and ETE packets on stdout, for perf report --dump.
 *
 * People and scripts know the listing that OpenCSD makes, so this is the same byte
 * for byte. That is why it shares the parser's readers of fields, but not its packets.
 * An exception and its address are two lines, an address says which of its bits are
 * known, and the listing goes on after a bad packet, where the decoder waits for a sync.
 */
#ifndef __PERF_CS_ETM_LISTING_H
#define __PERF_CS_ETM_LISTING_H

#include <stddef.h>

#include "../../base/config.h"

struct cs_etm_listing;

/* @trace_ids[i] is the ID of @configs[i], in rising order. NULL if there is no memory. */
struct cs_etm_listing *cs_etm_listing__new(const struct cs_etm_config * const *configs,
					   const u8 *trace_ids, int nr, bool formatted);

/* Start on an AUX record. Each line is put between @before and @after, which are short. */
void cs_etm_listing__begin(struct cs_etm_listing *listing, const char *before, const char *after);

/* List some more bytes of one trace unit, the first of which has the number @index. */
void cs_etm_listing__add(struct cs_etm_listing *listing, u8 trace_id, u32 index, const u8 *data,
			 size_t len);

/* Trace was lost here, as a barrier among the frames says. */
void cs_etm_listing__barrier(struct cs_etm_listing *listing);

/* Write out what is left. A packet that is cut short is not listed. */
void cs_etm_listing__end(struct cs_etm_listing *listing);

#endif /* __PERF_CS_ETM_LISTING_H */
