/* SPDX-License-Identifier: GPL-2.0 */
/* Chooses, waypoint by waypoint, between the native walker and OpenCSD's. */
#ifndef __PERF_CS_ETM_WALKERS_H
#define __PERF_CS_ETM_WALKERS_H

#include "opencsd.h"
#include "walk.h"

enum cs_etm_backend {
	CS_ETM_BACKEND_AUTO,
	/* Never OpenCSD: trace that needs it is an error. */
	CS_ETM_BACKEND_NATIVE,
	CS_ETM_BACKEND_OPENCSD,
	/* As CS_ETM_BACKEND_NATIVE, but nothing is ever printed, so any thread may use it. */
	CS_ETM_BACKEND_SILENT,
};

/**
 * struct cs_etm_walkers - the two walkers of one trace unit
 * @config: how the trace unit was set up
 * @backend: which walker the user asked for
 * @view: where both read the code
 * @native: the native walker, or NULL for CS_ETM_BACKEND_OPENCSD
 * @opencsd: OpenCSD's walker, or NULL until it is needed
 * @switches: how often one has taken over from the other. It is odd during
 *	      OpenCSD's turn.
 */
struct cs_etm_walkers {
	const struct cs_etm_config *config;
	enum cs_etm_backend backend;
	struct cs_etm_view *view;
	struct cs_etm_walker *native;
	struct cs_etm_ocsd_walker *opencsd;
	u64 switches;
};

/* Fails with -ENOMEM. */
int cs_etm_walkers__init(struct cs_etm_walkers *walkers, const struct cs_etm_config *config,
			 enum cs_etm_backend backend, struct cs_etm_block_cache *cache,
			 struct cs_etm_view *view);
void cs_etm_walkers__exit(struct cs_etm_walkers *walkers);

/* The native walker, if it is the one to follow such code, or else NULL. */
struct cs_etm_walker *cs_etm_walkers__native(struct cs_etm_walkers *walkers, bool aarch32);

/*
 * As cs_etm_ocsd_walker__next(), by whichever walker suits. Also fails with
 * -EOPNOTSUPP, having said why, if that is one that the user has ruled out.
 * In a perf that has no OpenCSD, AArch32 code counts as unreadable.
 */
int cs_etm_walkers__next(struct cs_etm_walkers *walkers, const u64 *pc, bool aarch32, bool taken,
			 struct cs_etm_run *run);

#endif /* __PERF_CS_ETM_WALKERS_H */
