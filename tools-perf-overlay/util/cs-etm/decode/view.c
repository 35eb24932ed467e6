// SPDX-License-Identifier: GPL-2.0
#include <linux/kernel.h>

#include "view.h"

const struct cs_etm_context cs_etm_context__unknown = { .el = CS_ETM_EL_UNKNOWN };

static void view__open(struct cs_etm_view *view, struct cs_etm_space *space,
		       const struct cs_etm_context *context)
{
	space->context = *context;
	space->tag = ++view->last_tag;
	space->nr_found = 0;
	/* No ID is ever looked for at the index before its own, not even 0. */
	for (unsigned int i = 0; i < CS_ETM_VIEW_IDS; i++)
		space->by_id[i].id = i + 1;
	view->space = space;
}

void cs_etm_view__init(struct cs_etm_view *view, struct cs_etm_code *code)
{
	view->code = code;
	view->last_tag = 0;
	view->nr_spaces = 1;
	view__open(view, view->spaces, &cs_etm_context__unknown);
}

void cs_etm_view__enter(struct cs_etm_view *view, const struct cs_etm_context *context)
{
	struct cs_etm_space *space, *oldest = view->spaces;

	for (space = view->spaces; space < view->spaces + view->nr_spaces; space++) {
		if (cs_etm_context__equal(&space->context, context)) {
			view->space = space;
			return;
		}
		if (space->tag < oldest->tag)
			oldest = space;
	}
	if (view->nr_spaces < CS_ETM_VIEW_SPACES)
		view->nr_spaces++;
	else
		space = oldest;
	view__open(view, space, context);
}

void cs_etm_view__forget(struct cs_etm_view *view)
{
	struct cs_etm_context context = view->space->context;

	view->nr_spaces = 1;
	view__open(view, view->spaces, &context);
}

static const struct cs_etm_image *space__use(struct cs_etm_space *space,
					     const struct cs_etm_image *image)
{
	space->by_id[image->id % CS_ETM_VIEW_IDS] =
		(struct cs_etm_image_start){ .start = image->start, .id = image->id };
	return image;
}

const struct cs_etm_image *cs_etm_view__known_image(struct cs_etm_view *view, u64 addr)
{
	struct cs_etm_space *space = view->space;
	unsigned int nr = min_t(u64, space->nr_found, CS_ETM_VIEW_IMAGES);

	for (unsigned int i = 0; i < nr; i++) {
		if (cs_etm_image__contains(&space->images[i], addr))
			return space__use(space, &space->images[i]);
	}
	return NULL;
}

const struct cs_etm_image *cs_etm_view__image(struct cs_etm_view *view, u64 addr)
{
	const struct cs_etm_image *known = cs_etm_view__known_image(view, addr);
	struct cs_etm_space *space = view->space;
	struct cs_etm_image found, *slot;

	if (known)
		return known;
	if (!view->code->find(view->code, &space->context, addr, &found) ||
	    !cs_etm_image__contains(&found, addr))
		return NULL;

	slot = &space->images[space->nr_found++ % CS_ETM_VIEW_IMAGES];
	*slot = found;
	return space__use(space, slot);
}

size_t cs_etm_view__read(struct cs_etm_view *view, u64 addr, u8 *buf, size_t len)
{
	const struct cs_etm_image *image = cs_etm_view__image(view, addr);

	if (!image)
		return 0;
	return view->code->read(view->code, image, addr, buf, min_t(u64, len, image->end - addr));
}
