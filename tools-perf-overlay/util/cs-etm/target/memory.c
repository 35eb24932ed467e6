// SPDX-License-Identifier: GPL-2.0
#include <linux/kernel.h>

#include "../base/a64.h"
#include "image.h"
#include "kernel.h"
#include "memory.h"
#include "util/machine.h"
#include "util/map.h"

struct cs_etm_runner cs_etm_memory__runner(struct cs_etm_memory *memory,
					   const struct cs_etm_context *context)
{
	struct cs_etm_runner runner = cs_etm_context__runner(context, memory->config);
	const struct cs_etm_turn *turn = &memory->moment.turn;

	memory->foreign_ids |= turn->timed && cs_etm_turn__lacks(turn, memory->images->history,
								 memory->config, context);
	if (runner.tid == -1 || memory->foreign_ids)
		runner.tid = turn->tid;
	return runner;
}

static bool memory__look_up(struct cs_etm_memory *memory, struct cs_etm_runner runner, u8 el,
			    u64 addr, struct cs_etm_image *image)
{
	struct cs_etm_binary **last, *binary = NULL;
	bool found = cs_etm_images__find(memory->images, runner, el, memory->moment.versions, addr,
					 image, &binary);

	if (!binary || !binary->warning)
		return found;
	if (!memory->binaries) {
		cs_etm_binary__warn(binary);
		return found;
	}
	last = cs_etm_fifo__last(memory->binaries);
	if (!last || *last != binary)
		found &= !cs_etm_fifo__push(memory->binaries, &binary);
	return found;
}

static bool memory__find(struct cs_etm_code *code, const struct cs_etm_context *context, u64 addr,
			 struct cs_etm_image *image)
{
	struct cs_etm_memory *memory = container_of(code, struct cs_etm_memory, code);

	return memory__look_up(memory, cs_etm_memory__runner(memory, context), context->el, addr,
			       image);
}

static size_t memory__read(struct cs_etm_code *code, const struct cs_etm_image *image, u64 addr,
			   u8 *buf, size_t len)
{
	struct cs_etm_memory *memory = container_of(code, struct cs_etm_memory, code);

	return cs_etm_images__read(memory->images, image, addr, buf, len);
}

static const struct cs_etm_sites *memory__sites(struct cs_etm_code *code,
						const struct cs_etm_context *context)
{
	struct cs_etm_memory *memory = container_of(code, struct cs_etm_memory, code);

	if (!context->el || context->el == CS_ETM_EL_UNKNOWN ||
	    cs_etm_context__runner(context, memory->config).guest)
		return NULL;
	return cs_etm_images__sites(memory->images);
}

static enum cs_etm_landing memory__landing(struct cs_etm_code *code, u64 ip, u64 target)
{
	struct cs_etm_memory *memory = container_of(code, struct cs_etm_memory, code);

	return cs_etm_images__landing(memory->images, ip, target);
}

void cs_etm_memory__init(struct cs_etm_memory *memory, struct cs_etm_images *images,
			 const struct cs_etm_config *config)
{
	*memory = (struct cs_etm_memory){
		.code = {
			.find = memory__find,
			.read = memory__read,
			.sites = memory__sites,
			.landing = memory__landing,
		},
		.images = images,
		.config = config,
	};
}

void cs_etm_memory__seek(struct cs_etm_memory *memory, const struct cs_etm_moment *moment)
{
	memory->moment = *moment;
	memory->nr_recent = 0;
}

const struct cs_etm_image *cs_etm_memory__image(struct cs_etm_memory *memory,
						const struct cs_etm_place *place, u64 addr)
{
	struct cs_etm_runner runner = place->task->runner;
	struct cs_etm_image found, *slot;

	if (memory->recent_runner.tid != runner.tid ||
	    memory->recent_runner.guest != runner.guest) {
		memory->recent_runner = runner;
		memory->nr_recent = 0;
	}
	for (u64 i = 0; i < memory->nr_recent && i < CS_ETM_RECENT_IMAGES; i++) {
		if (addr >= memory->recent[i].start && addr < memory->recent[i].end)
			return &memory->recent[i];
	}

	if (!memory__look_up(memory, runner, place->el, addr, &found))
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

/* The longest filter has 4096 instructions of BPF. */
#define MAX_FILTER_SIZE	0x10000

bool cs_etm_memory__is_filter(struct cs_etm_memory *memory, const struct cs_etm_place *place,
			      u64 from, u64 addr)
{
	struct cs_etm_images *images = memory->images;
	struct machine *machine = place->task->machine;
	const struct a64_form *form = NULL;
	u32 opcode;

	if ((s64)addr >= 0 || machine__find_kernel_symbol(machine, addr, NULL))
		return false;
	if (cs_etm_machine__calls_filters(machine, from))
		images->filter = addr;
	else if (cs_etm_memory__opcode(memory, place, from, &opcode))
		form = a64_form__find(opcode);

	/* It goes on after an interrupt, or after a call of its own, but nothing else calls it. */
	return images->filter && addr - images->filter < MAX_FILTER_SIZE &&
	       !(form && form->branch == A64_BRANCH_CALL);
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

	thread = cs_etm_history__thread(memory->images->history, place->task->runner.tid,
					memory->moment.versions);
	if (thread)
		mapping = cs_etm_thread__find(thread, memory->moment.versions, addr).mapping;
	return mapping && cs_etm_file__is_uprobes(mapping->file);
}
