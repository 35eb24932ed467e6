/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The code at a thread's address. The history has the maps of user code, and
 * perf has those of the kernel, which it replaces as it loads the symbols.
 */
#ifndef __PERF_CS_ETM_IMAGE_H
#define __PERF_CS_ETM_IMAGE_H

#include <stdbool.h>
#include <stddef.h>
#include <linux/types.h>

#include "../base/code.h"
#include "task.h"
#include "util/mutex.h"

struct dso;
struct hashmap;
struct machine;
struct map;

/*
 * Reads code from files. perf's own cache of them allocates each page, finds it
 * in a tree, and never lets it go. This one is a table of at most 64 MiB.
 */

struct cs_etm_pages;

struct cs_etm_pages *cs_etm_pages__new(void);
void cs_etm_pages__delete(struct cs_etm_pages *pages);

/* Copy up to @len bytes, and return how many. @dso must last for as long as @pages. */
size_t cs_etm_pages__read(struct cs_etm_pages *pages, struct dso *dso, struct machine *machine,
			  u64 offset, u8 *buf, size_t len);

/* Checks that a file on this machine has the code that was traced. */

/*
 * Whether the code of @dso is @usable. @warning says what is wrong with it, until that is
 * printed.
 */
struct cs_etm_binary {
	struct dso *dso;
	char *warning;
	bool usable;
};

/* Each file is checked once, and then kept in @binaries. Returns NULL if memory is short. */
struct cs_etm_binary *cs_etm_binary__findnew(struct hashmap *binaries, struct map *map,
					     struct machine *machine);
void cs_etm_binary__warn(struct cs_etm_binary *binary);
void cs_etm_binary__delete(void *binary);

/* Whether the file that was found usable still has the build ID that was traced. */
bool cs_etm_dso__is_as_traced(struct dso *dso, struct machine *machine);

struct cs_etm_binary;
struct cs_etm_opcode;

/**
 * struct cs_etm_source - where the bytes of an image come from
 * @image: as it was first found
 * @map: perf's, which has the file and its symbols
 * @machine: the host, or the guest
 * @file_offset: that of the image's start
 * @nr_pokes: for the kernel's code, how many patches it has had
 * @has_slots: it is the page where kprobes run the instructions that they displace
 */
struct cs_etm_source {
	struct cs_etm_image image;
	struct map *map;
	struct machine *machine;
	u64 file_offset;
	u32 nr_pokes;
	bool has_slots;
};

/*
 * Whether any of the @nr_bytes at @offset in the file of @source are loaded as code. If so,
 * *@entry_offset is where the program's entry point is, should that be in the same code.
 */
bool cs_etm_source__has_code(const struct cs_etm_source *source, struct cs_etm_pages *pages,
			     u64 offset, u64 nr_bytes, u64 *entry_offset);

/* Whether the file of @source is linked with the one whose base name is @library. */
bool cs_etm_source__needs(const struct cs_etm_source *source, struct cs_etm_pages *pages,
			  const char *library);

/**
 * struct cs_etm_images - all the code that has been read, for all trace units
 * @lock: see below
 * @machines: have the files, and the kernels' maps
 * @history: has the other maps
 * @sources: pointers to them, by image ID less one
 * @known: the same, by what they map
 * @binaries: the struct cs_etm_binary, by perf's dso
 * @pages: a cache of their files
 * @opcodes: a cache of single instructions, for the main thread alone
 * @sites: those of the host's kernel, or NULL
 * @has_sites: they have been looked for
 * @filter: the address of the last filter of classic BPF to be called, or zero
 */
struct cs_etm_images {
	/* Any thread holds this to use the rest, or perf's maps and files. */
	struct mutex lock;
	struct machines *machines;
	const struct cs_etm_history *history;
	struct cs_etm_fifo sources;
	struct hashmap *known;
	struct hashmap *binaries;
	struct cs_etm_pages *pages;
	struct cs_etm_opcode *opcodes;
	struct cs_etm_sites *sites;
	bool has_sites;
	u64 filter;
};

/* Returns 0 or -ENOMEM. */
int cs_etm_images__init(struct cs_etm_images *images, struct machines *machines,
			const struct cs_etm_history *history);
void cs_etm_images__exit(struct cs_etm_images *images);

/*
 * Look up what @runner had at @addr at exception level @el. False if it cannot be
 * read. Either way, *@binary is set if the address is in a file.
 */
bool cs_etm_images__find(struct cs_etm_images *images, struct cs_etm_runner runner, u8 el,
			 struct cs_etm_versions versions, u64 addr, struct cs_etm_image *image,
			 struct cs_etm_binary **binary);

static inline const struct cs_etm_source *cs_etm_images__source(const struct cs_etm_images *images,
								u32 id)
{
	return *(struct cs_etm_source **)cs_etm_fifo__at(&images->sources, id - 1);
}

/* These are for the host's kernel, as in struct cs_etm_code. */
const struct cs_etm_sites *cs_etm_images__sites(struct cs_etm_images *images);
enum cs_etm_landing cs_etm_images__landing(struct cs_etm_images *images, u64 ip, u64 target);

/* Copy up to @len bytes of @image from @addr, and return how many. */
size_t cs_etm_images__read(struct cs_etm_images *images, const struct cs_etm_image *image, u64 addr,
			   u8 *buf, size_t len);

/* The four bytes of @image at @addr, little endian and zero past its end. False if none. */
bool cs_etm_images__opcode(struct cs_etm_images *images, const struct cs_etm_image *image, u64 addr,
			   u32 *opcode);

#endif /* __PERF_CS_ETM_IMAGE_H */
