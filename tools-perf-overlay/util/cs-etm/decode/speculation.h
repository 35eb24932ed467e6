/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Some trace units report instructions before they are sure to complete, and
 * commit or cancel them later. This holds packets back until they are certain.
 */
#ifndef __PERF_CS_ETM_SPECULATION_H
#define __PERF_CS_ETM_SPECULATION_H

#include "packet.h"

/* Packets and atoms that can be held. Real trace units are at most 255 elements deep. */
#define CS_ETM_SPECULATION_SIZE	2048

struct cs_etm_speculation;

struct cs_etm_speculation *cs_etm_speculation__new(const struct cs_etm_config *config);
void cs_etm_speculation__delete(struct cs_etm_speculation *speculation);

/* Drop whatever is not yet committed, and wait for a Trace Info. */
void cs_etm_speculation__clear(struct cs_etm_speculation *speculation);

/* False if @packet settles elements that are not there, or too many are. */
bool cs_etm_speculation__add(struct cs_etm_speculation *speculation,
			     const struct cs_etm_pkt *packet);

/* The oldest packet, if it is now certain. Take them all before adding another. */
const struct cs_etm_pkt *cs_etm_speculation__take(struct cs_etm_speculation *speculation);

#endif /* __PERF_CS_ETM_SPECULATION_H */
