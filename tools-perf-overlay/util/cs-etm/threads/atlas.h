/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The code as the other threads see it. Only the main thread may use perf's maps
 * and files, so it leaves here what it has learnt of them. The caller does the locking.
 */
#ifndef __PERF_CS_ETM_ATLAS_H
#define __PERF_CS_ETM_ATLAS_H

#include <sys/types.h>

#include "../base/code.h"

struct cs_etm_atlas;

/* Memory is touched only as the atlas is filled. Returns NULL if it is short. */
struct cs_etm_atlas *cs_etm_atlas__new(void);
void cs_etm_atlas__delete(struct cs_etm_atlas *atlas);

/* @image was found in @context. */
void cs_etm_atlas__add_image(struct cs_etm_atlas *atlas, const struct cs_etm_context *context,
			     const struct cs_etm_image *image);

/* Set the image of @answer to the one that was last there, if any. That is only a guess. */
void cs_etm_atlas__guess(const struct cs_etm_atlas *atlas, struct cs_etm_answer *answer);

/* Copy the bytes of @image around @addr from @code. Returns 0 or -ENOMEM. */
int cs_etm_atlas__add_code(struct cs_etm_atlas *atlas, struct cs_etm_code *code,
			   const struct cs_etm_image *image, u64 addr);

/*
 * As cs_etm_code::read, but this stops at the end of a page. It is no guess,
 * since an image's bytes never change. Fails with -ENOENT if they must be added.
 */
ssize_t cs_etm_atlas__read(const struct cs_etm_atlas *atlas, const struct cs_etm_image *image,
			   u64 addr, u8 *buf, size_t len);

#endif /* __PERF_CS_ETM_ATLAS_H */
