/* SPDX-License-Identifier: GPL-2.0 */
/* The code that one trace unit can see, at the version of the history that its trace is from. */
#ifndef __PERF_CS_ETM_MEMORY_H
#define __PERF_CS_ETM_MEMORY_H

#include "image.h"

#define CS_ETM_RECENT_IMAGES	4

/**
 * struct cs_etm_moment - what the records say of the time at which some code ran
 * @versions: its maps
 * @turn: its thread, unless the trace names one
 * @doubtful: no timestamp is near the code, and another thread ran close to that time
 */
struct cs_etm_moment {
	struct cs_etm_versions versions;
	struct cs_etm_turn turn;
	bool doubtful;
};

static inline bool cs_etm_moment__equal(const struct cs_etm_moment *a,
					const struct cs_etm_moment *b)
{
	return a->versions.at == b->versions.at && a->versions.latest == b->versions.latest &&
	       a->doubtful == b->doubtful && cs_etm_turn__equal(&a->turn, &b->turn);
}

/**
 * struct cs_etm_memory - one thread's way to the code of one trace unit
 * @code: the callbacks for an engine
 * @images: shared by all
 * @config: that of the unit
 * @moment: the time that is looked at
 * @foreign_ids: the context IDs are from another PID namespace than the records
 * @guessed: the thread that is being played is only one of several that it may be
 * @binaries: collects pointers to those that have a warning. If NULL, it is printed at once.
 * @recent: the images that were last found for @recent_runner
 * @nr_recent: how many have been
 * @recent_runner: see @recent
 */
struct cs_etm_memory {
	struct cs_etm_code code;
	struct cs_etm_images *images;
	const struct cs_etm_config *config;
	struct cs_etm_moment moment;
	bool foreign_ids;
	bool guessed;
	struct cs_etm_fifo *binaries;
	struct cs_etm_image recent[CS_ETM_RECENT_IMAGES];
	u64 nr_recent;
	struct cs_etm_runner recent_runner;
};

void cs_etm_memory__init(struct cs_etm_memory *memory, struct cs_etm_images *images,
			 const struct cs_etm_config *config);

/* Look at the code of @moment from now on. */
void cs_etm_memory__seek(struct cs_etm_memory *memory, const struct cs_etm_moment *moment);

/* Who runs in @context. */
struct cs_etm_runner cs_etm_memory__runner(struct cs_etm_memory *memory,
					   const struct cs_etm_context *context);

/* The image at @addr, or NULL. It lasts until the next call on @memory. */
const struct cs_etm_image *cs_etm_memory__image(struct cs_etm_memory *memory,
						const struct cs_etm_place *place, u64 addr);

/* The four bytes at @addr, little endian and zero past the end of the code. False if none. */
bool cs_etm_memory__opcode(struct cs_etm_memory *memory, const struct cs_etm_place *place, u64 addr,
			   u32 *opcode);

/* False if the A64 instruction at @addr is not a direct branch, or cannot be read. */
bool cs_etm_memory__direct_target(struct cs_etm_memory *memory, const struct cs_etm_place *place,
				  u64 addr, u64 *target);

/* Whether the code at @addr, which cannot be read and was reached from @from, is classic BPF. */
bool cs_etm_memory__is_filter(struct cs_etm_memory *memory, const struct cs_etm_place *place,
			      u64 from, u64 addr);

/* Whether the code at @addr, which cannot be read, is a trampoline of the kernel's making. */
bool cs_etm_memory__is_trampoline(const struct cs_etm_memory *memory,
				  const struct cs_etm_place *place, u64 addr);

#endif /* __PERF_CS_ETM_MEMORY_H */
