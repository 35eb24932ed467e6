// SPDX-License-Identifier: GPL-2.0
#include <linux/kernel.h>

#include "../base/a64.h"
#include "memory.h"
#include "util/machine.h"
#include "util/map.h"
#include "util/thread.h"

static bool memory__find(struct cs_etm_code *code, const struct cs_etm_context *context, u64 addr,
			 struct cs_etm_image *image)
{
	struct cs_etm_memory *memory = container_of(code, struct cs_etm_memory, code);
	bool guessed = memory->schedule->guessed;
	struct cs_etm_runner runner = cs_etm_schedule__runner(memory->schedule, context);

	/* That is for the code that is being played, whatever the engine asks about. */
	memory->schedule->guessed = guessed;
	return cs_etm_images__find(memory->images, runner, context->el, memory->versions, addr,
				   image);
}

static size_t memory__read(struct cs_etm_code *code, const struct cs_etm_image *image, u64 addr,
			   u8 *buf, size_t len)
{
	struct cs_etm_memory *memory = container_of(code, struct cs_etm_memory, code);

	return cs_etm_images__read(memory->images, image, addr, buf, len);
}

void cs_etm_memory__init(struct cs_etm_memory *memory, struct cs_etm_images *images,
			 struct cs_etm_schedule *schedule)
{
	*memory = (struct cs_etm_memory){
		.code = { .find = memory__find, .read = memory__read },
		.images = images,
		.schedule = schedule,
	};
}

void cs_etm_memory__seek(struct cs_etm_memory *memory, struct cs_etm_versions versions)
{
	u32 delivered = memory->images->history->delivered;

	if (memory->versions.at == versions.at && memory->versions.latest == versions.latest &&
	    memory->delivered == delivered)
		return;

	memory->versions = versions;
	memory->delivered = delivered;
	memory->generation++;
	memory->nr_recent = 0;
}

const struct cs_etm_image *cs_etm_memory__image(struct cs_etm_memory *memory,
						const struct cs_etm_place *place, u64 addr)
{
	const struct cs_etm_task *task = place->task;
	struct cs_etm_image found, *slot;
	struct cs_etm_runner runner;

	if (memory->recent_task != task) {
		memory->recent_task = task;
		memory->nr_recent = 0;
	}
	for (u64 i = 0; i < memory->nr_recent && i < CS_ETM_RECENT_IMAGES; i++) {
		if (addr >= memory->recent[i].start && addr < memory->recent[i].end)
			return &memory->recent[i];
	}

	runner.tid = thread__tid(task->thread);
	runner.guest = !machine__is_host(task->machine);
	if (!cs_etm_images__find(memory->images, runner, place->el, memory->versions, addr, &found))
		return NULL;

	slot = &memory->recent[memory->nr_recent++ % CS_ETM_RECENT_IMAGES];
	*slot = found;
	return slot;
}

bool cs_etm_memory__opcode(struct cs_etm_memory *memory, const struct cs_etm_place *place, u64 addr,
			   u32 *opcode)
{
	const struct cs_etm_image *image = cs_etm_memory__image(memory, place, addr);

	return image && cs_etm_images__opcode(memory->images, image, addr, opcode);
}

bool cs_etm_memory__direct_target(struct cs_etm_memory *memory, const struct cs_etm_place *place,
				  u64 addr, u64 *target)
{
	u32 opcode;

	return cs_etm_memory__opcode(memory, place, addr, &opcode) &&
	       cs_etm_a64__direct_target(opcode, addr, target);
}

bool cs_etm_memory__is_trampoline(const struct cs_etm_memory *memory,
				  const struct cs_etm_place *place, u64 addr)
{
	struct map *kernel = machine__kernel_map(place->task->machine);
	const struct cs_etm_mapping *mapping = NULL;
	const struct cs_etm_thread *thread;

	/*
	 * That of KPTI is in the fixmap, whose address depends on the kernel's
	 * version and configuration. But it is always near the top of the address
	 * space, above vmalloc, and all other code is in the lower part of that.
	 */
	if ((s64)addr < 0)
		return kernel && (s64)map__start(kernel) < 0 && -addr < -map__start(kernel) / 4;

	thread = cs_etm_history__thread(memory->images->history, thread__tid(place->task->thread),
					memory->versions);
	if (thread)
		mapping = cs_etm_thread__find(thread, memory->versions, addr).mapping;
	return mapping && cs_etm_file__is_uprobes(mapping->file);
}
