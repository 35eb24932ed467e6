/* SPDX-License-Identifier: GPL-2.0 */
/* An address space made of arrays of instructions. */
#ifndef PERF_TESTS_CS_ETM_FAKE_CODE_H
#define PERF_TESTS_CS_ETM_FAKE_CODE_H

#include "util/cs-etm/decode/block-cache.h"

#define FAKE_CODE_MAPS	32

struct fake_map {
	struct cs_etm_image image;
	/* Repeated if the image is longer. NULL if it cannot be read. */
	const u32 *words;
	size_t nr_words;
	/* The one context that sees the map, or 0 for all. */
	u32 context_id;
};

struct fake_code {
	struct cs_etm_code code;
	struct fake_map maps[FAKE_CODE_MAPS];
	unsigned int nr_maps;
	unsigned int nr_finds;
	unsigned int nr_reads;
};

void fake_code__init(struct fake_code *fake);
/* The new map hides any older one at the same address. */
struct fake_map *fake_code__map(struct fake_code *fake, u64 start, const u32 *words,
				size_t nr_words);

/* Map the image of @map, with its ID, at @start as well. */
struct fake_map *fake_code__map_again(struct fake_code *fake, const struct fake_map *map,
				      u64 start);

/* Fill @cache with 1,000 empty blocks from each image in turn, from the ID @first_id up. */
void fake_code__fill_cache(struct cs_etm_block_cache *cache, u32 first_id);

#endif /* PERF_TESTS_CS_ETM_FAKE_CODE_H */
