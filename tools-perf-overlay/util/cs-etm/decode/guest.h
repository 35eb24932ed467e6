/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Tells a KVM guest's code from the host's. No packet says which is running.
 *
 * Under a host at EL2 (VHE), all of EL1 is a guest. EL0 is a guest if it is reached
 * from there, or by KVM's own exception return. Under a host at EL1 (nVHE), EL2 is
 * never traced, and a guest is whatever runs between an HVC and its return.
 */
#ifndef __PERF_CS_ETM_GUEST_H
#define __PERF_CS_ETM_GUEST_H

#include "../base/config.h"
#include "view.h"

/**
 * struct cs_etm_guest - what the trace of one CPU has shown so far
 * @vhe: the host's kernel is at EL2
 * @was_off: trace has been off since the last context
 * @hvc_return: where the host at EL1 will go on after its HVC, or zero
 * @interrupted: where a guest's user code will go on after its exception, or zero
 * @eret: the exception return that the last batch to be noted ended with, or zero
 */
struct cs_etm_guest {
	bool vhe;
	bool was_off;
	u64 hvc_return;
	u64 interrupted;
	u64 eret;
};

void cs_etm_guest__init(struct cs_etm_guest *guest, const struct cs_etm_config *config);

/* The code in @view has taken @exception. */
void cs_etm_guest__exception(struct cs_etm_guest *guest, struct cs_etm_view *view,
			     const struct cs_etm_note *exception);

/* Call this before @batch is emptied, as it can end between an exception return and its target. */
void cs_etm_guest__note_batch(struct cs_etm_guest *guest, const struct cs_etm_batch *batch);

/* The CPU leaves the code in @view, which ends @batch, for @pc at @el. Is that a guest's? */
bool cs_etm_guest__runs(struct cs_etm_guest *guest, struct cs_etm_view *view,
			const struct cs_etm_batch *batch, u8 el, u64 pc);

#endif /* __PERF_CS_ETM_GUEST_H */
