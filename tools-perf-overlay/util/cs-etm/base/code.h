/* SPDX-License-Identifier: GPL-2.0 */
/* The callbacks through which a decoder reads the traced code. */
#ifndef __PERF_CS_ETM_CODE_H
#define __PERF_CS_ETM_CODE_H

#include <linux/types.h>
#include <stdbool.h>
#include <stddef.h>

#include "batch.h"

/*
 * Code at [@start, @end). An @id is never zero. It always means the same length,
 * and the same bytes at the same distance from @start, wherever that is. So a
 * file has one ID however many processes map it, and code that changes gets a
 * new one. What is learnt of the code is filed under the ID, and shared.
 */
struct cs_etm_image {
	u64 start;
	u64 end;
	u32 id;
};

static inline bool cs_etm_context__equal(const struct cs_etm_context *a,
					 const struct cs_etm_context *b)
{
	return a->context_id == b->context_id && a->vmid == b->vmid && a->el == b->el &&
	       a->has_context_id == b->has_context_id && a->has_vmid == b->has_vmid &&
	       a->guest == b->guest;
}

static inline bool cs_etm_image__contains(const struct cs_etm_image *image, u64 addr)
{
	return addr >= image->start && addr < image->end;
}

/**
 * struct cs_etm_site - an instruction that the kernel turns from a NOP into a branch, and back
 * @addr: its address
 * @offset: from there to the target
 * @key: the low bits of the address of its static key, or zero
 * @sibling: the index of the next site in a ring of those that have that key
 * @is_call: the branch is a BL, and not a B
 * @is_nop: it is a NOP in the images
 */
struct cs_etm_site {
	u64 addr;
	s32 offset;
	u32 key;
	u32 sibling;
	bool is_call;
	bool is_nop;
};

/* They are sorted by address. */
struct cs_etm_sites {
	u32 nr;
	struct cs_etm_site site[];
};

/* What a return in the kernel has gone to. */
enum cs_etm_landing {
	CS_ETM_LANDING_NONE,
	/* It may be where some call returns to. */
	CS_ETM_LANDING_CALL,
	/* It is code that the kernel enters by a return, with no call. */
	CS_ETM_LANDING_HOOK,
};

/**
 * struct cs_etm_code - the address space of whatever one trace unit is running
 * @find: look up the image at @addr. False if there is none. Slow, so the
 *	  answers for each context are remembered until the maps change.
 * @read: copy up to @len bytes from @addr, which lies in @image. Returns how
 *	  many, or 0 if the code cannot be read.
 * @sites: those of the code in @context, or NULL. There is only one set. Optional.
 * @landing: for code that has sites, what the return at @ip has gone to. Slow.
 */
struct cs_etm_code {
	bool (*find)(struct cs_etm_code *code, const struct cs_etm_context *context,
		     u64 addr, struct cs_etm_image *image);
	size_t (*read)(struct cs_etm_code *code, const struct cs_etm_image *image,
		       u64 addr, u8 *buf, size_t len);
	const struct cs_etm_sites *(*sites)(struct cs_etm_code *code,
					    const struct cs_etm_context *context);
	enum cs_etm_landing (*landing)(struct cs_etm_code *code, u64 ip, u64 target);
};

#endif /* __PERF_CS_ETM_CODE_H */
