// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include <linux/zalloc.h>
#include <stdlib.h>

#include "binary.h"
#include "../base/hash.h"
#include "image.h"
#include "util/addr_location.h"
#include "util/dso.h"
#include "util/event.h"
#include "util/machine.h"
#include "util/map.h"
#include "util/thread.h"

#define NR_OPCODES	16384

/* Processes that map the same file at the same place share an image. */
struct source {
	struct cs_etm_image image;
	struct dso *dso;
	struct machine *machine;
	u64 file_offset;
	u64 pokes;
};

struct cs_etm_opcode {
	u64 addr;
	u32 image_id;
	u32 value;
};

static size_t source__hash(long key, void *ctx __maybe_unused)
{
	const struct source *source = (const struct source *)key;

	return (source->image.start >> 12) + source->pokes;
}

static bool source__equal(long key_a, long key_b, void *ctx __maybe_unused)
{
	const struct source *a = (const struct source *)key_a, *b = (const struct source *)key_b;

	return RC_CHK_EQUAL(a->dso, b->dso) && a->image.start == b->image.start &&
	       a->image.end == b->image.end && a->file_offset == b->file_offset &&
	       a->pokes == b->pokes;
}

int cs_etm_images__init(struct cs_etm_images *images)
{
	struct hashmap *known = hashmap__new(source__hash, source__equal, NULL);

	*images = (struct cs_etm_images){
		.known = IS_ERR(known) ? NULL : known,
		.pages = cs_etm_pages__new(),
		.opcodes = calloc(NR_OPCODES, sizeof(*images->opcodes)),
	};
	cs_etm_fifo__init(&images->sources, sizeof(struct source *));
	return images->known && images->pages && images->opcodes ? 0 : -ENOMEM;
}

static struct source *images__source(const struct cs_etm_images *images, u32 id)
{
	return *(struct source **)cs_etm_fifo__at(&images->sources, id - 1);
}

void cs_etm_images__exit(struct cs_etm_images *images)
{
	for (u32 id = 1; id <= images->sources.nr; id++) {
		struct source *source = images__source(images, id);

		dso__put(source->dso);
		free(source);
	}
	cs_etm_fifo__exit(&images->sources);
	hashmap__free(images->known);
	images->known = NULL;
	cs_etm_pages__delete(images->pages);
	images->pages = NULL;
	zfree(&images->opcodes);
}

void cs_etm_images__invalidate(struct cs_etm_images *images, const union perf_event *event)
{
	images->generation++;
	images->pokes += event->header.type == PERF_RECORD_TEXT_POKE;
}

static const struct source *images__findnew(struct cs_etm_images *images, struct map *map,
					    struct machine *machine)
{
	struct source *source, wanted = {
		.image = { map__start(map), map__end(map), images->sources.nr + 1 },
		.dso = map__dso(map),
		.machine = machine,
		.file_offset = map__map_ip(map, map__start(map)),
		.pokes = dso__kernel(map__dso(map)) ? images->pokes : 0,
	};

	source = cs_etm_hash__find(images->known, (long)&wanted);
	if (source)
		return source;

	source = memdup(&wanted, sizeof(wanted));
	if (!source || cs_etm_fifo__push(&images->sources, &source)) {
		free(source);
		return NULL;
	}
	source->dso = dso__get(source->dso);
	return cs_etm_hash__add(images->known, (long)source, source) ? NULL : source;
}

/* Patched code can be all that there is of a kernel map, such as a trampoline's. */
static bool dso__is_poked_only(struct dso *dso)
{
	return dso__binary_type(dso) == DSO_BINARY_TYPE__OOL ||
	       dso__binary_type(dso) == DSO_BINARY_TYPE__BPF_PROG_INFO;
}

static bool images__find(struct cs_etm_images *images, const struct cs_etm_place *place, u64 addr,
			 struct cs_etm_image *image)
{
	u8 cpumode = cs_etm_place__cpumode(place, addr);
	struct machine *machine = place->task->machine;
	const struct source *source = NULL;
	struct addr_location al;

	addr_location__init(&al);
	/* Loading the kernel from kcore replaces its maps, and those of the modules too. */
	if (cpumode != PERF_RECORD_MISC_USER && machine__kernel_map(machine))
		map__load(machine__kernel_map(machine));

	if (thread__find_map(place->task->thread, cpumode, addr, &al) && map__dso(al.map)) {
		struct dso *dso = map__dso(al.map);

		/* That is how a module's file is found. User code needs no symbols. */
		if (dso__kernel(dso))
			map__load(al.map);
		if (dso__is_poked_only(dso) || cs_etm_binary__usable(dso, machine))
			source = images__findnew(images, al.map, machine);
	}
	addr_location__exit(&al);

	if (!source || addr < source->image.start || addr >= source->image.end)
		return false;
	*image = source->image;
	return true;
}

static bool memory__find(struct cs_etm_code *code, const struct cs_etm_context *context, u64 addr,
			 struct cs_etm_image *image)
{
	struct cs_etm_memory *memory = container_of(code, struct cs_etm_memory, code);
	struct cs_etm_place place = {
		.task = cs_etm_tasks__resolve(memory->tasks, memory->config, context, memory->tid),
		.el = context->el,
	};

	return place.task && images__find(memory->images, &place, addr, image);
}

static size_t memory__read(struct cs_etm_code *code, const struct cs_etm_image *image, u64 addr,
			   u8 *buf, size_t len)
{
	struct cs_etm_memory *memory = container_of(code, struct cs_etm_memory, code);
	const struct source *source = images__source(memory->images, image->id);

	if (addr < image->start || addr >= image->end)
		return 0;

	return cs_etm_pages__read(memory->images->pages, source->dso, source->machine,
				  source->file_offset + (addr - image->start), buf,
				  min_t(u64, len, image->end - addr));
}

void cs_etm_memory__init(struct cs_etm_memory *memory, struct cs_etm_images *images,
			 struct cs_etm_tasks *tasks, const struct cs_etm_config *config)
{
	*memory = (struct cs_etm_memory){
		.code = { .find = memory__find, .read = memory__read },
		.images = images,
		.tasks = tasks,
		.config = config,
		.tid = -1,
	};
}

bool cs_etm_memory__refresh(struct cs_etm_memory *memory, pid_t tid)
{
	if (memory->tid == tid && memory->generation == memory->images->generation)
		return false;

	memory->tid = tid;
	memory->generation = memory->images->generation;
	memory->recent_task = NULL;
	return true;
}

static const struct cs_etm_image *memory__image(struct cs_etm_memory *memory,
						const struct cs_etm_place *place, u64 addr)
{
	struct cs_etm_image image;

	if (memory->recent_task != place->task) {
		memory->recent_task = place->task;
		memset(memory->recent, 0, sizeof(memory->recent));
	}
	for (size_t i = 0; i < ARRAY_SIZE(memory->recent); i++) {
		if (addr >= memory->recent[i].start && addr < memory->recent[i].end)
			return &memory->recent[i];
	}
	if (!images__find(memory->images, place, addr, &image))
		return NULL;

	memory->recent[1] = memory->recent[0];
	memory->recent[0] = image;
	return &memory->recent[0];
}

bool cs_etm_memory__opcode(struct cs_etm_memory *memory, const struct cs_etm_place *place, u64 addr,
			   u32 *opcode)
{
	struct cs_etm_opcode *cached = &memory->images->opcodes[addr / 4 % NR_OPCODES];
	const struct cs_etm_image *image = memory__image(memory, place, addr);
	u8 bytes[4] = { 0 };

	if (!image)
		return false;

	if (cached->addr != addr || cached->image_id != image->id) {
		if (!memory__read(&memory->code, image, addr, bytes, sizeof(bytes)))
			return false;
		cached->addr = addr;
		cached->image_id = image->id;
		cached->value = bytes[0] | bytes[1] << 8 | bytes[2] << 16 | (u32)bytes[3] << 24;
	}
	*opcode = cached->value;
	return true;
}
