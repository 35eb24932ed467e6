// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <linux/hash.h>
#include <linux/kernel.h>
#include <linux/zalloc.h>
#include <stdlib.h>
#include <string.h>

#include "atlas.h"

/* In both tables, a new entry takes the place of any that has the same hash. */
#define CONTEXT_BITS	10
#define NR_IMAGES	32U
#define PAGE_BYTES	4096
/* This is 64 MiB of code. */
#define NR_PAGES	16384
/* A thread has to wait for each page that it asks for, so it is given the neighbours too. */
#define PAGES_AT_ONCE	8

/* @images has the latest of the @nr_added that were found in @context. */
struct atlas_context {
	struct cs_etm_context context;
	unsigned int nr_added;
	struct cs_etm_image images[NR_IMAGES];
};

/* Only the first @size of the @bytes could be read. */
struct atlas_page {
	u64 number;
	u32 image_id;
	u32 size;
	u8 *bytes;
};

struct cs_etm_atlas {
	struct atlas_context contexts[1 << CONTEXT_BITS];
	struct atlas_page pages[NR_PAGES];
};

struct cs_etm_atlas *cs_etm_atlas__new(void)
{
	return zalloc(sizeof(struct cs_etm_atlas));
}

void cs_etm_atlas__delete(struct cs_etm_atlas *atlas)
{
	for (size_t i = 0; atlas && i < NR_PAGES; i++)
		free(atlas->pages[i].bytes);
	free(atlas);
}

static u32 context__slot(const struct cs_etm_context *context)
{
	return hash_32(4 * (context->context_id + context->vmid) + context->el, CONTEXT_BITS);
}

void cs_etm_atlas__add_image(struct cs_etm_atlas *atlas, const struct cs_etm_context *context,
			     const struct cs_etm_image *image)
{
	struct atlas_context *known = &atlas->contexts[context__slot(context)];

	if (!cs_etm_context__equal(&known->context, context)) {
		known->context = *context;
		known->nr_added = 0;
	}

	for (unsigned int i = 0; i < min(known->nr_added, NR_IMAGES); i++) {
		struct cs_etm_image *old = &known->images[i];

		if (old->id == image->id && old->start == image->start)
			return;
		if (old->start < image->end && image->start < old->end)
			*old = (struct cs_etm_image){};
	}
	known->images[known->nr_added++ % NR_IMAGES] = *image;
}

void cs_etm_atlas__guess(const struct cs_etm_atlas *atlas, struct cs_etm_answer *answer)
{
	const struct atlas_context *known = &atlas->contexts[context__slot(&answer->context)];

	if (!cs_etm_context__equal(&known->context, &answer->context))
		return;
	for (unsigned int i = 0; i < min(known->nr_added, NR_IMAGES); i++) {
		if (cs_etm_image__contains(&known->images[i], answer->addr))
			answer->image = known->images[i];
	}
}

static size_t page__slot(const struct cs_etm_image *image, u64 number)
{
	return (hash_32(image->id, 16) + number) % NR_PAGES;
}

int cs_etm_atlas__add_code(struct cs_etm_atlas *atlas, struct cs_etm_code *code,
			   const struct cs_etm_image *image, u64 addr)
{
	u64 size = image->end - image->start;
	u64 first = round_down((addr - image->start) / PAGE_BYTES, PAGES_AT_ONCE);
	u64 last = min(first + PAGES_AT_ONCE - 1, (size - 1) / PAGE_BYTES);

	for (u64 number = first; number <= last; number++) {
		struct atlas_page *page = &atlas->pages[page__slot(image, number)];
		u64 offset = number * PAGE_BYTES;

		if (!page->bytes)
			page->bytes = malloc(PAGE_BYTES);
		if (!page->bytes)
			return -ENOMEM;
		page->number = number;
		page->image_id = image->id;
		page->size = code->read(code, image, image->start + offset, page->bytes,
					min_t(u64, size - offset, PAGE_BYTES));
	}
	return 0;
}

ssize_t cs_etm_atlas__read(const struct cs_etm_atlas *atlas, const struct cs_etm_image *image,
			   u64 addr, u8 *buf, size_t len)
{
	u64 number = (addr - image->start) / PAGE_BYTES, at = (addr - image->start) % PAGE_BYTES;
	const struct atlas_page *page = &atlas->pages[page__slot(image, number)];

	if (page->image_id != image->id || page->number != number)
		return -ENOENT;
	if (at >= page->size)
		return 0;

	len = min_t(size_t, len, (page->size - at));
	memcpy(buf, page->bytes + at, len);
	return len;
}
