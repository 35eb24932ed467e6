// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <linux/kernel.h>
#include <linux/zalloc.h>

#include "moved-text.h"
#include "util/debug.h"
#include "util/event.h"
#include "util/util.h"

#define NAME_AT offsetof(struct perf_record_mmap2, filename)
#define MAX_LINKS 3

/* The mapping of a file's code at @addr, or NULL. *@end is where it stops being seen. */
static const struct cs_etm_mapping *process__text(const struct cs_etm_process *process, u64 addr,
						  u64 *end)
{
	struct cs_etm_region region = cs_etm_process__find(process, UINT32_MAX, addr);
	const struct cs_etm_mapping *mapping = region.mapping;

	*end = region.end;
	/* Mappings outlast an exec, which may be of the same file. */
	if (!mapping || !process->program || mapping->version < process->program_version ||
	    cs_etm_name__is_anonymous(mapping->file->name, mapping->file->flags))
		return NULL;
	return mapping;
}

/* The mapping that had all the code that @mmap covers, perhaps with others that continue it. */
static const struct cs_etm_mapping *process__covered_text(const struct cs_etm_process *process,
							  const struct perf_record_mmap2 *mmap)
{
	const struct cs_etm_mapping *first, *next;
	u64 end;

	first = process__text(process, mmap->start, &end);
	while (first && end - mmap->start < mmap->len) {
		next = process__text(process, end, &end);
		if (!next || next->start - next->pgoff != first->start - first->pgoff ||
		    strcmp(next->file->name, first->file->name))
			return NULL;
	}
	return first;
}

/*
 * After a move that came before the recording, /proc has only what was left of the
 * file's mapping. Nothing else puts anonymous code between a file's text and its data.
 */
static const struct cs_etm_mapping *process__text_before(const struct cs_etm_process *process,
							 const struct perf_record_mmap2 *mmap)
{
	u64 end;
	const struct cs_etm_mapping *text = process__text(process, mmap->start - 1, &end);

	if (!text || text->end != mmap->start || (text->file->prot | mmap->prot) & PROT_WRITE)
		return NULL;
	return text;
}

/* Where the sample ID starts. */
static size_t mmap__id_at(const struct perf_record_mmap2 *mmap)
{
	size_t len = strnlen(mmap->filename, mmap->header.size - NAME_AT);

	return NAME_AT + PERF_ALIGN(len + 1, sizeof(u64));
}

/* A copy of @mmap that has the file of @text. */
static union perf_event *mmap__with_file(const struct perf_record_mmap2 *mmap,
					 const struct cs_etm_mapping *text, size_t name_size)
{
	size_t id_at = mmap__id_at(mmap), id_size = mmap->header.size - id_at;
	const struct cs_etm_file *file = text->file;
	union perf_event *event = zalloc(sizeof(*event) + id_size);
	struct perf_record_mmap2 *copy;

	if (!event)
		return NULL;

	copy = &event->mmap2;
	memcpy(copy, mmap, NAME_AT);
	copy->header.size = NAME_AT + name_size + id_size;
	copy->pgoff = text->pgoff + (mmap->start - text->start);
	copy->flags = file->flags;
	if (file->id.build_id.size) {
		copy->header.misc |= PERF_RECORD_MISC_MMAP_BUILD_ID;
		copy->build_id_size = file->id.build_id.size;
		memcpy(copy->build_id, file->id.build_id.data, sizeof(copy->build_id));
	} else {
		copy->header.misc &= ~PERF_RECORD_MISC_MMAP_BUILD_ID;
		copy->maj = file->id.maj;
		copy->min = file->id.min;
		copy->ino = file->id.ino;
		copy->ino_generation = file->id.ino_generation;
	}
	memcpy(copy->filename, file->name, strlen(file->name));
	memcpy((char *)event + NAME_AT + name_size, (const char *)mmap + id_at, id_size);
	return event;
}

static const struct cs_etm_process *history__process(const struct cs_etm_history *history,
						     const struct perf_record_mmap2 *mmap)
{
	const struct cs_etm_versions now = { history->changes.nr, history->changes.nr };
	const struct cs_etm_thread *thread = cs_etm_history__thread(history, mmap->tid, now);

	return thread ? thread->process : NULL;
}

const struct cs_etm_mapping *cs_etm_moved_text__find(const struct cs_etm_history *history,
						     const union perf_event *event, u64 time)
{
	const struct perf_record_mmap2 *mmap = &event->mmap2;
	const struct cs_etm_process *process;

	if (event->header.type != PERF_RECORD_MMAP2 || event->header.size <= NAME_AT ||
	    event->header.misc & PERF_RECORD_MISC_MMAP_DATA ||
	    (event->header.misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER ||
	    mmap__id_at(mmap) > event->header.size ||
	    !cs_etm_name__is_anonymous(mmap->filename, mmap->flags))
		return NULL;

	process = history__process(history, mmap);
	if (!process)
		return NULL;
	return process__covered_text(process, mmap) ?:
	       time ? NULL : process__text_before(process, mmap);
}

/* The image that the thread of @mmap has at @addr, or zero if it cannot be read. */
static u32 images__id_at(struct cs_etm_images *images, const struct perf_record_mmap2 *mmap,
			 u64 addr)
{
	const struct cs_etm_runner runner = { .tid = mmap->tid };
	const u32 now = images->history->changes.nr;
	struct cs_etm_binary *binary;
	struct cs_etm_image image;

	if (!cs_etm_images__find(images, runner, /*el=*/0, (struct cs_etm_versions){ now, now },
				 addr, &image, &binary))
		return 0;
	return image.id;
}

/* The record of a PIE's code spans its data too, and the holes, where a JIT may find room. */
static bool images__had_code(struct cs_etm_images *images, const struct cs_etm_mapping *text,
			     const struct perf_record_mmap2 *mmap)
{
	u32 id = images__id_at(images, mmap, min_t(u64, mmap->start, text->end - 1));
	bool found;
	u64 entry;

	mutex_lock(&images->lock);
	found = id && cs_etm_source__has_code(cs_etm_images__source(images, id), images->pages,
					      text->pgoff + (mmap->start - text->start), mmap->len,
					      &entry);
	mutex_unlock(&images->lock);
	return found;
}

/* Whether @file is the program, or is linked to it by a chain of at most @links libraries. */
static bool images__is_linked(struct cs_etm_images *images, const struct perf_record_mmap2 *mmap,
			      const struct cs_etm_file *file, int links)
{
	const struct cs_etm_process *process = history__process(images->history, mmap);

	if (!strcmp(file->name, process->program->name))
		return true;

	for (u64 addr = 0, end; links && addr != UINT64_MAX; addr = end) {
		const struct cs_etm_mapping *text = process__text(process, addr, &end);
		u32 id = text ? images__id_at(images, mmap, addr) : 0;
		bool needs;

		mutex_lock(&images->lock);
		needs = id && cs_etm_source__needs(cs_etm_images__source(images, id), images->pages,
						   perf_basename(file->name));
		mutex_unlock(&images->lock);
		if (needs && images__is_linked(images, mmap, text->file, links - 1))
			return true;
	}
	return false;
}

int cs_etm_moved_text__restore(struct cs_etm_images *images, const union perf_event *event,
			       u64 time, union perf_event **restored)
{
	const struct cs_etm_mapping *text = cs_etm_moved_text__find(images->history, event, time);
	const struct perf_record_mmap2 *mmap = &event->mmap2;
	size_t name_size;

	*restored = NULL;
	if (!text || !images__had_code(images, text, mmap))
		return 0;
	/* A file that was mapped just below when the recording began had not been unloaded. */
	if (text->end != mmap->start && !images__is_linked(images, mmap, text->file, MAX_LINKS))
		return 0;

	name_size = PERF_ALIGN(strlen(text->file->name) + 1, sizeof(u64));
	if (name_size > sizeof(mmap->filename) ||
	    NAME_AT + name_size + (event->header.size - mmap__id_at(mmap)) > UINT16_MAX)
		return 0;

	pr_warning_once("CS ETM: %s has anonymous memory in place of some of its code. That is taken for a copy, as is made for huge pages.\n",
			text->file->name);
	*restored = mmap__with_file(mmap, text, name_size);
	return *restored ? 0 : -ENOMEM;
}
