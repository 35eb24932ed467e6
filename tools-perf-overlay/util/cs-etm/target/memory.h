/* SPDX-License-Identifier: GPL-2.0 */
/* The code that one trace unit can see, at the version of the history that its trace is from. */
#ifndef __PERF_CS_ETM_MEMORY_H
#define __PERF_CS_ETM_MEMORY_H

#include "image.h"

#define CS_ETM_RECENT_IMAGES	4

/**
 * struct cs_etm_memory - one trace unit's way to the code
 * @code: the callbacks for its engine
 * @images: shared by all units
 * @schedule: says whose code the engine is asking for
 * @versions: of the history
 * @delivered: the version that perf's maps of the kernel had when that was set
 * @generation: goes up whenever either changes, so that earlier answers may no longer hold
 * @recent: the images that were last found for @recent_task
 * @nr_recent: how many have been
 * @recent_task: see @recent
 */
struct cs_etm_memory {
	struct cs_etm_code code;
	struct cs_etm_images *images;
	struct cs_etm_schedule *schedule;
	struct cs_etm_versions versions;
	u32 delivered;
	u64 generation;
	struct cs_etm_image recent[CS_ETM_RECENT_IMAGES];
	u64 nr_recent;
	const struct cs_etm_task *recent_task;
};

void cs_etm_memory__init(struct cs_etm_memory *memory, struct cs_etm_images *images,
			 struct cs_etm_schedule *schedule);

/* Read the code of @versions from now on. */
void cs_etm_memory__seek(struct cs_etm_memory *memory, struct cs_etm_versions versions);

/* The image at @addr, or NULL. It lasts until the next call on @memory. */
const struct cs_etm_image *cs_etm_memory__image(struct cs_etm_memory *memory,
						const struct cs_etm_place *place, u64 addr);

/* The four bytes at @addr, little endian and zero past the end of the code. False if none. */
bool cs_etm_memory__opcode(struct cs_etm_memory *memory, const struct cs_etm_place *place, u64 addr,
			   u32 *opcode);

/* False if the A64 instruction at @addr is not a direct branch, or cannot be read. */
bool cs_etm_memory__direct_target(struct cs_etm_memory *memory, const struct cs_etm_place *place,
				  u64 addr, u64 *target);

/* Whether the code at @addr, which cannot be read, is a trampoline of the kernel's making. */
bool cs_etm_memory__is_trampoline(const struct cs_etm_memory *memory,
				  const struct cs_etm_place *place, u64 addr);

#endif /* __PERF_CS_ETM_MEMORY_H */
