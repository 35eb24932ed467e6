// SPDX-License-Identifier: GPL-2.0
#include "expect.h"
#include "fake-code.h"

static bool fake_code__find(struct cs_etm_code *code, const struct cs_etm_context *context,
			    u64 addr, struct cs_etm_image *image)
{
	struct fake_code *fake = container_of(code, struct fake_code, code);

	fake->nr_finds++;
	for (unsigned int i = fake->nr_maps; i--;) {
		const struct fake_map *map = &fake->maps[i];

		if (addr >= map->image.start && addr < map->image.end &&
		    (!map->context_id || map->context_id == context->context_id)) {
			*image = map->image;
			return true;
		}
	}
	return false;
}

static size_t fake_code__read(struct cs_etm_code *code, const struct cs_etm_image *image, u64 addr,
			      u8 *buf, size_t len)
{
	struct fake_code *fake = container_of(code, struct fake_code, code);
	const struct fake_map *map = &fake->maps[image->id - 1];

	fake->nr_reads++;
	if (!EXPECT(addr >= image->start && len <= image->end - addr) || !map->words)
		return 0;
	for (u64 at = addr - image->start, i = 0; i < len; at++, i++)
		buf[i] = map->words[at / 4 % map->nr_words] >> (8 * (at % 4));
	return len;
}

void fake_code__init(struct fake_code *fake)
{
	*fake = (struct fake_code){ .code = { .find = fake_code__find, .read = fake_code__read } };
}

struct fake_map *fake_code__map(struct fake_code *fake, u64 start, const u32 *words,
				size_t nr_words)
{
	struct fake_map *map = &fake->maps[fake->nr_maps++];

	*map = (struct fake_map){
		.image	  = { .start = start, .end = start + 4 * nr_words, .id = fake->nr_maps },
		.words	  = words,
		.nr_words = nr_words,
	};
	return map;
}

struct fake_map *fake_code__map_again(struct fake_code *fake, const struct fake_map *map,
				      u64 start)
{
	struct fake_map *again = &fake->maps[fake->nr_maps++];

	*again = *map;
	again->image.start = start;
	again->image.end = start + (map->image.end - map->image.start);
	return again;
}

static size_t read_nothing(struct cs_etm_code *code __maybe_unused,
			   const struct cs_etm_image *image __maybe_unused,
			   u64 addr __maybe_unused, u8 *buf __maybe_unused,
			   size_t len __maybe_unused)
{
	return 0;
}

void fake_code__fill_cache(struct cs_etm_block_cache *cache, u32 first_id)
{
	struct cs_etm_code code = { .read = read_nothing };

	for (u32 i = 0; !cs_etm_block_cache__is_full(cache); i++) {
		struct cs_etm_image image = { .end = 4000, .id = first_id + i / 1000 };

		cs_etm_block_cache__get(cache, &code, &image, i % 1000 * 4, false);
	}
}
