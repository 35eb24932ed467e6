/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The code at a thread's address. The history has the maps of user code, and
 * perf has those of the kernel, which it replaces as it loads the symbols.
 */
#ifndef __PERF_CS_ETM_IMAGE_H
#define __PERF_CS_ETM_IMAGE_H

#include "../base/code.h"
#include "pages.h"
#include "task.h"

struct cs_etm_opcode;

/**
 * struct cs_etm_source - where the bytes of an image come from
 * @image: as it was first found
 * @map: perf's, which has the file and its symbols
 * @machine: the host, or the guest
 * @file_offset: that of the image's start
 * @nr_pokes: for the kernel's code, how many patches it has had
 */
struct cs_etm_source {
	struct cs_etm_image image;
	struct map *map;
	struct machine *machine;
	u64 file_offset;
	u32 nr_pokes;
};

/**
 * struct cs_etm_images - all the code that has been read, for all trace units
 * @machines: have the files, and the kernels' maps
 * @history: has the other maps
 * @sources: pointers to them, by image ID less one
 * @known: the same, by what they map
 * @pages: a cache of their files
 * @opcodes: a cache of single instructions
 */
struct cs_etm_images {
	struct machines *machines;
	const struct cs_etm_history *history;
	struct cs_etm_fifo sources;
	struct hashmap *known;
	struct cs_etm_pages *pages;
	struct cs_etm_opcode *opcodes;
};

/* Returns 0 or -ENOMEM. */
int cs_etm_images__init(struct cs_etm_images *images, struct machines *machines,
			const struct cs_etm_history *history);
void cs_etm_images__exit(struct cs_etm_images *images);

/* Look up what @runner had at @addr at exception level @el. False if it cannot be read. */
bool cs_etm_images__find(struct cs_etm_images *images, struct cs_etm_runner runner, u8 el,
			 struct cs_etm_versions versions, u64 addr, struct cs_etm_image *image);

static inline const struct cs_etm_source *cs_etm_images__source(const struct cs_etm_images *images,
								u32 id)
{
	return *(struct cs_etm_source **)cs_etm_fifo__at(&images->sources, id - 1);
}

/* Copy up to @len bytes of @image from @addr, and return how many. */
size_t cs_etm_images__read(struct cs_etm_images *images, const struct cs_etm_image *image, u64 addr,
			   u8 *buf, size_t len);

/* The four bytes of @image at @addr, little endian and zero past its end. False if none. */
bool cs_etm_images__opcode(struct cs_etm_images *images, const struct cs_etm_image *image, u64 addr,
			   u32 *opcode);

#endif /* __PERF_CS_ETM_IMAGE_H */
