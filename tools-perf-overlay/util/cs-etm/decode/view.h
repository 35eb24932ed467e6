/* SPDX-License-Identifier: GPL-2.0 */
/* The code as one trace unit sees it. Remembers the images of its last few contexts. */
#ifndef __PERF_CS_ETM_VIEW_H
#define __PERF_CS_ETM_VIEW_H

#include "../base/code.h"

#define CS_ETM_VIEW_SPACES	8
#define CS_ETM_VIEW_IMAGES	16
#define CS_ETM_VIEW_IDS		32

/* Where the image with some @id starts. */
struct cs_etm_image_start {
	u64 start;
	u32 id;
};

/**
 * struct cs_etm_space - the images found so far in the address space of one context
 * @context: the context that they were found in
 * @tag: never 0 and never used again, so that whatever was learnt under one
 *	 tag holds for as long as that tag is current
 * @nr_found: how many images were found
 * @images: the latest of them, in no order
 * @by_id: the images that were looked up last, each at the index that its ID gives
 */
struct cs_etm_space {
	struct cs_etm_context context;
	u64 tag;
	u64 nr_found;
	struct cs_etm_image images[CS_ETM_VIEW_IMAGES];
	struct cs_etm_image_start by_id[CS_ETM_VIEW_IDS];
};

/*
 * True only if @space has the image with @image_id at @start, and nearly always
 * if it was lately looked up there.
 */
static inline bool cs_etm_space__has(const struct cs_etm_space *space, u32 image_id, u64 start)
{
	const struct cs_etm_image_start *known = &space->by_id[image_id % CS_ETM_VIEW_IDS];

	return known->id == image_id && known->start == start;
}

struct cs_etm_view {
	struct cs_etm_code *code;
	struct cs_etm_space *space;
	u64 last_tag;
	unsigned int nr_spaces;
	struct cs_etm_space spaces[CS_ETM_VIEW_SPACES];
};

/* The context that holds until the trace gives one. */
extern const struct cs_etm_context cs_etm_context__unknown;

void cs_etm_view__init(struct cs_etm_view *view, struct cs_etm_code *code);
void cs_etm_view__enter(struct cs_etm_view *view, const struct cs_etm_context *context);
/* Forget every image, in every context. */
void cs_etm_view__forget(struct cs_etm_view *view);

/* The image at @addr, or NULL. It lasts until the next call on @view. */
const struct cs_etm_image *cs_etm_view__image(struct cs_etm_view *view, u64 addr);
/* Like cs_etm_view__image(), but NULL unless the image has already been found. */
const struct cs_etm_image *cs_etm_view__known_image(struct cs_etm_view *view, u64 addr);
/* Copy up to @len bytes, but from one image alone. Returns how many. */
size_t cs_etm_view__read(struct cs_etm_view *view, u64 addr, u8 *buf, size_t len);

#endif /* __PERF_CS_ETM_VIEW_H */
