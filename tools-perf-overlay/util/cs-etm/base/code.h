/* SPDX-License-Identifier: GPL-2.0 */
/* How a decoder reads the traced code: the pipeline's one back edge. */
#ifndef __PERF_CS_ETM_CODE_H
#define __PERF_CS_ETM_CODE_H

#include <linux/types.h>
#include <stdbool.h>
#include <stddef.h>

#include "batch.h"

/*
 * Code at [@start, @end). An @id is never zero, and always means the same
 * bytes at the same addresses: code that changes gets a new one.
 */
struct cs_etm_image {
	u64 start;
	u64 end;
	u32 id;
};

/**
 * struct cs_etm_code - the address space of whatever one trace unit is running
 * @find: look up the image at @addr. False if there is none. Slow, so the
 *	  answers for each context are remembered until the maps change.
 * @read: copy up to @len bytes of @image. Returns how many, 0 if unreadable.
 */
struct cs_etm_code {
	bool (*find)(struct cs_etm_code *code, const struct cs_etm_context *context,
		     u64 addr, struct cs_etm_image *image);
	size_t (*read)(struct cs_etm_code *code, const struct cs_etm_image *image,
		       u64 addr, u8 *buf, size_t len);
};

#endif /* __PERF_CS_ETM_CODE_H */
