/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A location is an image's ID and an offset into that image, in one number. It
 * is the same in every process that runs the code.
 */
#ifndef __PERF_CS_ETM_LOCATION_H
#define __PERF_CS_ETM_LOCATION_H

#include "../target/memory.h"

#define CS_ETM_LOCATION_SHIFT		38
/* These two have no image. The trace does not show the address, or its code cannot be read. */
#define CS_ETM_LOCATION_UNKNOWN		0
#define CS_ETM_LOCATION_UNREADABLE	1

/* An address in the @size bytes from @start is at the location that is @bias further on. */
struct cs_etm_locator {
	u64 start;
	u64 size;
	u64 bias;
};

static inline u32 cs_etm_location__image(u64 location)
{
	return location >> CS_ETM_LOCATION_SHIFT;
}

static inline u64 cs_etm_location__offset(u64 location)
{
	return location & ((1ULL << CS_ETM_LOCATION_SHIFT) - 1);
}

static inline u64 cs_etm_location__make(u32 image_id, u64 offset)
{
	if (offset >> CS_ETM_LOCATION_SHIFT || image_id >> (64 - CS_ETM_LOCATION_SHIFT))
		return CS_ETM_LOCATION_UNREADABLE;
	return (u64)image_id << CS_ETM_LOCATION_SHIFT | offset;
}

/* @locator is all zeros at first, and is good until the thread or its maps change. */
static inline u64 cs_etm_locator__find(struct cs_etm_locator *locator, struct cs_etm_memory *memory,
				       const struct cs_etm_place *place, u64 addr)
{
	if (unlikely(addr - locator->start >= locator->size)) {
		const struct cs_etm_image *image = cs_etm_memory__image(memory, place, addr);

		if (!image || (addr - image->start) >> CS_ETM_LOCATION_SHIFT ||
		    image->id >> (64 - CS_ETM_LOCATION_SHIFT))
			return CS_ETM_LOCATION_UNREADABLE;

		locator->start = image->start;
		locator->size = min_t(u64, image->end - image->start,
				      1ULL << CS_ETM_LOCATION_SHIFT);
		locator->bias = ((u64)image->id << CS_ETM_LOCATION_SHIFT) - image->start;
	}
	return addr + locator->bias;
}

#endif /* __PERF_CS_ETM_LOCATION_H */
