/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A thread and an address to code bytes, through perf's maps. Those are right
 * for the time being decoded, because sideband is released in step.
 */
#ifndef __PERF_CS_ETM_IMAGE_H
#define __PERF_CS_ETM_IMAGE_H

#include "../base/code.h"
#include "../base/fifo.h"
#include "pages.h"
#include "task.h"

struct cs_etm_opcode;

/**
 * struct cs_etm_images - every mapping that code has been read from
 * @sources: by image ID, less one
 * @known: the same, by what they map
 * @pages: their code
 * @opcodes: a cache for single instructions
 * @generation: changes whenever a map does
 * @pokes: how often the kernel has patched itself
 */
struct cs_etm_images {
	struct cs_etm_fifo sources;
	struct hashmap *known;
	struct cs_etm_pages *pages;
	struct cs_etm_opcode *opcodes;
	u64 generation;
	u64 pokes;
};

/**
 * struct cs_etm_memory - the code that one trace unit can see
 * @code: for its decoder
 * @images: shared by all units
 * @tasks: likewise
 * @config: the unit's
 * @tid: the thread, where the trace does not say
 * @generation: that of @images when the decoder and @recent last forgot theirs
 * @recent: where the last instructions were read from
 * @recent_task: and for whom
 */
struct cs_etm_memory {
	struct cs_etm_code code;
	struct cs_etm_images *images;
	struct cs_etm_tasks *tasks;
	const struct cs_etm_config *config;
	pid_t tid;
	u64 generation;
	struct cs_etm_image recent[2];
	const struct cs_etm_task *recent_task;
};

/* 0 or -ENOMEM. */
int cs_etm_images__init(struct cs_etm_images *images);
void cs_etm_images__exit(struct cs_etm_images *images);

/* @event has changed what code is where. */
void cs_etm_images__invalidate(struct cs_etm_images *images, const union perf_event *event);

void cs_etm_memory__init(struct cs_etm_memory *memory, struct cs_etm_images *images,
			 struct cs_etm_tasks *tasks, const struct cs_etm_config *config);

/* Catch up with the maps, and make @tid the default. True if the decoder must too. */
bool cs_etm_memory__refresh(struct cs_etm_memory *memory, pid_t tid);

/* The four bytes at @addr, little endian and zero past the end of the code. False if none. */
bool cs_etm_memory__opcode(struct cs_etm_memory *memory, const struct cs_etm_place *place, u64 addr,
			   u32 *opcode);

#endif /* __PERF_CS_ETM_IMAGE_H */
