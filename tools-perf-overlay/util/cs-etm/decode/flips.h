/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Follows kernel code that has changed since it was copied. arm64 does not report
 * that, but a static key or ftrace only turns a known site from a NOP into a known
 * branch, or back. A site is "flipped" while it differs from the copy, and the
 * trace itself tells which are.
 *
 * Kernel code is first followed at full speed, as it is in the copy. That stands
 * if the trace agrees with it and each return goes to its call. Otherwise it is
 * followed again, from one address in the trace to the next, and each time the
 * fewest sites are flipped that make the code lead there.
 */
#ifndef __PERF_CS_ETM_FLIPS_H
#define __PERF_CS_ETM_FLIPS_H

#include "follow.h"

struct cs_etm_flips *cs_etm_flips__new(struct cs_etm_follower *follower,
				       struct cs_etm_parser *parser);
void cs_etm_flips__delete(struct cs_etm_flips *flips);

/* Forget all that the trace has shown. */
void cs_etm_flips__reset(struct cs_etm_flips *flips);

/*
 * Follow as many of the packets from *@data up to @end as are ordinary ones in
 * code that has sites. That may be none. Those up to @horizon may be looked at.
 * Fails as cs_etm_follower__packet() does.
 */
int cs_etm_flips__follow(struct cs_etm_flips *flips, const u8 **data, const u8 *end,
			 const u8 *horizon);

/* @run is as the copy has it. Make it what it is now. Fails as cs_etm_walkers__next() does. */
int cs_etm_flips__apply(struct cs_etm_flips *flips, struct cs_etm_run *run);

#endif /* __PERF_CS_ETM_FLIPS_H */
