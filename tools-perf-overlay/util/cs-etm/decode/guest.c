// SPDX-License-Identifier: GPL-2.0
#include <linux/kernel.h>
#include <linux/unaligned.h>

#include "../base/a64.h"
#include "guest.h"
#include "util/cs-etm.h"

/* This follows the HVC in __arm_smccc_hvc(), which is for firmware and may never return. */
#define A64_LDR_X4_SP	0xf94003e4

void cs_etm_guest__init(struct cs_etm_guest *guest, const struct cs_etm_config *config)
{
	/* With no IDs to show where the host is, the user's asking for guests settles it. */
	*guest = (struct cs_etm_guest){
		.vhe = cs_etm_config__kernel_at_el2(config) ||
		       (config->wants_guests && !(config->trcconfigr & TRCCONFIGR_CID)),
	};
}

/* The instruction at @addr, or UDF if it cannot be read. */
static u32 view__opcode(struct cs_etm_view *view, u64 addr)
{
	u8 bytes[A64_INSN_SIZE] = {};

	cs_etm_view__read(view, addr, bytes, sizeof(bytes));
	return get_unaligned_le32(bytes);
}

void cs_etm_guest__exception(struct cs_etm_guest *guest, struct cs_etm_view *view,
			     const struct cs_etm_note *exception)
{
	const struct cs_etm_context *context = &view->space->context;

	guest->interrupted = context->guest && !context->el ? exception->value : 0;
	if (!context->guest && context->el == 1 && exception->number == CS_ETMV4_EXC_CALL &&
	    cs_etm_a64__is_hvc(view__opcode(view, exception->value - A64_INSN_SIZE)) &&
	    view__opcode(view, exception->value) != A64_LDR_X4_SP)
		guest->hvc_return = exception->value;
}

void cs_etm_guest__note_batch(struct cs_etm_guest *guest, const struct cs_etm_batch *batch)
{
	const struct cs_etm_range *last;

	if (!batch->nr_ranges)
		return;
	last = &batch->ranges[batch->nr_ranges - 1];
	guest->eret = last->branch == CS_ETM_BRANCH_ERET ?
		      last->start + last->size - A64_INSN_SIZE : 0;
}

bool cs_etm_guest__runs(struct cs_etm_guest *guest, struct cs_etm_view *view,
			const struct cs_etm_batch *batch, u8 el, u64 pc)
{
	const struct cs_etm_context *from = &view->space->context;
	bool was_off = guest->was_off;

	guest->was_off = false;
	guest->vhe |= el == 2;
	if (!guest->vhe) {
		if (pc == guest->hvc_return || (!was_off && !from->guest))
			guest->hvc_return = 0;
		return guest->hvc_return;
	}

	if (el)
		return el == 1;
	/* The host's kernel may have gone unseen. It can step over an instruction that trapped. */
	if (was_off)
		return guest->interrupted && pc - guest->interrupted <= A64_INSN_SIZE;
	if (from->el != 2)
		return from->guest;

	cs_etm_guest__note_batch(guest, batch);
	return guest->eret &&
	       cs_etm_a64__enters_guest(view__opcode(view, guest->eret - A64_INSN_SIZE));
}
