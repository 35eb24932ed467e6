// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include <linux/zalloc.h>
#include <stdlib.h>

#include "process.h"
#include "util/map.h"

/*
 * The layers form a Fenwick tree. Counting from one, layer N lists what can be
 * seen of the last B mappings up to its own, where B is the lowest bit of N. So
 * a lookup at any version searches no more lists than N has bits, and adding a
 * mapping changes no list that exists.
 */
struct layer {
	u32 version;
	u32 nr_regions;
	struct cs_etm_region *regions;
	struct cs_etm_mapping *mapping;
};

struct cs_etm_process *cs_etm_process__new(pid_t pid, const struct cs_etm_process *parent,
					   u32 born)
{
	struct cs_etm_process *process = zalloc(sizeof(*process));

	if (!process)
		return NULL;
	*process = (struct cs_etm_process){ .parent = parent, .born = born, .pid = pid };
	cs_etm_fifo__init(&process->layers, sizeof(struct layer));
	cs_etm_fifo__init(&process->execs, sizeof(u32));
	return process;
}

static struct layer *process__layer(const struct cs_etm_process *process, size_t number)
{
	return cs_etm_fifo__at(&process->layers, number - 1);
}

static void layer__exit(struct layer *layer)
{
	if (layer->mapping)
		map__put(layer->mapping->map);
	free(layer->mapping);
	free(layer->regions);
}

void cs_etm_process__delete(struct cs_etm_process *process)
{
	for (size_t number = process->layers.nr; number; number--)
		layer__exit(process__layer(process, number));
	cs_etm_fifo__exit(&process->layers);
	cs_etm_fifo__exit(&process->execs);
	free(process);
}

/* Add to @layer the parts of @older's regions that its own do not cover. */
static int layer__underlay(struct layer *layer, const struct layer *older)
{
	const struct cs_etm_region *top = layer->regions, *top_end = top + layer->nr_regions;
	struct cs_etm_region *merged, *out;
	u64 done = 0;

	/* Each region on top can split at most one of those below. */
	merged = calloc(2 * layer->nr_regions + older->nr_regions, sizeof(*merged));
	if (!merged)
		return -ENOMEM;

	out = merged;
	for (u32 i = 0; i < older->nr_regions; i++) {
		struct cs_etm_region below = older->regions[i];

		while ((below.start = max(below.start, done)) < below.end) {
			if (top < top_end && top->start <= below.start) {
				*out = *top++;
			} else {
				*out = below;
				out->end = top < top_end ? min(below.end, top->start) : below.end;
			}
			done = out++->end;
		}
	}
	while (top < top_end)
		*out++ = *top++;

	free(layer->regions);
	layer->nr_regions = out - merged;
	layer->regions = reallocarray(merged, layer->nr_regions, sizeof(*merged)) ?: merged;
	return 0;
}

int cs_etm_process__map(struct cs_etm_process *process, const struct cs_etm_mapping *mapping)
{
	size_t number = process->layers.nr + 1;
	struct layer layer = {
		.version = mapping->version,
		.nr_regions = 1,
		.regions = malloc(sizeof(*layer.regions)),
		.mapping = memdup(mapping, sizeof(*mapping)),
	};
	int err = layer.regions && layer.mapping ? 0 : -ENOMEM;

	if (!err)
		*layer.regions = (struct cs_etm_region){
			mapping->start, mapping->end, layer.mapping
		};
	for (size_t back = 1; !err && !(number & back); back *= 2)
		err = layer__underlay(&layer, process__layer(process, number - back));

	err = err ?: cs_etm_fifo__push(&process->layers, &layer);
	if (err)
		layer__exit(&layer);
	return err;
}

int cs_etm_process__exec(struct cs_etm_process *process, u32 version)
{
	return cs_etm_fifo__push(&process->execs, &version);
}

size_t cs_etm_versions__count(const struct cs_etm_fifo *fifo, u32 version)
{
	size_t low = 0, high = fifo->nr;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (*(const u32 *)cs_etm_fifo__at(fifo, middle) <= version)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* Narrow @found to the region of @layer that has @addr, or else to the hole that does. */
static void layer__find(const struct layer *layer, u64 addr, struct cs_etm_region *found)
{
	u32 low = 0, high = layer->nr_regions;

	while (low < high && !found->mapping) {
		u32 middle = low + (high - low) / 2;
		const struct cs_etm_region *region = &layer->regions[middle];

		if (addr < region->start) {
			found->end = min(found->end, region->start);
			high = middle;
		} else if (addr >= region->end) {
			found->start = max(found->start, region->end);
			low = middle + 1;
		} else {
			found->start = max(found->start, region->start);
			found->end = min(found->end, region->end);
			found->mapping = region->mapping;
		}
	}
}

struct cs_etm_region cs_etm_process__find(const struct cs_etm_process *process, u32 version,
					  u64 addr)
{
	struct cs_etm_region found = { .end = UINT64_MAX };

	for (; process && !found.mapping; version = process->born, process = process->parent) {
		size_t number = cs_etm_versions__count(&process->layers, version);

		for (; number && !found.mapping; number &= number - 1)
			layer__find(process__layer(process, number), addr, &found);
	}
	return found;
}

u32 cs_etm_process__next_exec(const struct cs_etm_process *process, u32 version)
{
	size_t passed = cs_etm_versions__count(&process->execs, version);

	return passed < process->execs.nr ? *(u32 *)cs_etm_fifo__at(&process->execs, passed) :
					    UINT32_MAX;
}

bool cs_etm_process__changed(const struct cs_etm_process *process, u32 from, u32 to)
{
	return cs_etm_process__next_exec(process, from) <= to ||
	       cs_etm_versions__count(&process->layers, from) !=
	       cs_etm_versions__count(&process->layers, to);
}
