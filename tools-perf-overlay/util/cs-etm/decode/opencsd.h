/* SPDX-License-Identifier: GPL-2.0 */
/* What OpenCSD does for us. Only the opencsd-*.c files see the library itself. */
#ifndef __PERF_CS_ETM_OPENCSD_H
#define __PERF_CS_ETM_OPENCSD_H

#include <sys/types.h>

#include "../base/config.h"
#include "run.h"

/*
 * Follows the code of an ETMv4 or ETE trace unit, in any instruction set, from
 * one waypoint to the next. It can take over from the native walker, and hand
 * back, at any of them.
 */
struct cs_etm_ocsd_walker;

/* NULL, having said why, on failure. */
struct cs_etm_ocsd_walker *cs_etm_ocsd_walker__new(const struct cs_etm_config *config,
						   struct cs_etm_view *view);
void cs_etm_ocsd_walker__delete(struct cs_etm_ocsd_walker *walker);

/*
 * Find the code from *@pc to the next waypoint, and pass that as @taken says.
 * An AArch32 run never has a target: pass NULL for @pc to go on from there.
 * Fails with -EBADMSG if the library objects, or -ENOMEM.
 */
int cs_etm_ocsd_walker__next(struct cs_etm_ocsd_walker *walker, const u64 *pc, bool aarch32,
			     bool taken, struct cs_etm_run *run);

/* Decodes ETMv3 and PTM trace, packets and all. */
struct cs_etm_ocsd_v3;

/* NULL, having said why, on failure. */
struct cs_etm_ocsd_v3 *cs_etm_ocsd_v3__new(const struct cs_etm_config *config,
					   struct cs_etm_view *view);
void cs_etm_ocsd_v3__delete(struct cs_etm_ocsd_v3 *v3);

/* Keeps the contract of cs_etm_engine__decode(). Fails only with -ENOMEM. */
ssize_t cs_etm_ocsd_v3__decode(struct cs_etm_ocsd_v3 *v3, const u8 *data, size_t len, bool last,
			       struct cs_etm_batch *batch);

/* Lists packets on stdout, for perf report --dump. */
struct cs_etm_lister;

/* @trace_ids[i] is the ID of @configs[i]. Raw trace has one. NULL, having said why, on failure. */
struct cs_etm_lister *cs_etm_lister__new(const struct cs_etm_config * const *configs,
					 const u8 *trace_ids, int nr, bool formatted);
void cs_etm_lister__delete(struct cs_etm_lister *lister);

/* List one whole fragment, whose AUX offset is @index. @queue_nr is shown with -v. */
void cs_etm_lister__print(struct cs_etm_lister *lister, unsigned int queue_nr, u64 index,
			  const u8 *data, size_t len);

/* "ETMV3", "PTM", "ETMV4I" or "ETE". */
const char *cs_etm_lister__protocol_name(enum cs_etm_protocol protocol);

#endif /* __PERF_CS_ETM_OPENCSD_H */
