// SPDX-License-Identifier: GPL-2.0
#include <elf.h>
#include <endian.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <linux/hash.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include <linux/unaligned.h>
#include <linux/zalloc.h>

#include "../base/huge.h"
#include "image.h"
#include "kernel.h"
#include "util/arm-insn.h"
#include "util/build-id.h"
#include "util/debug.h"
#include "util/dso.h"
#include "util/int-hash.h"
#include "util/machine.h"
#include "util/map.h"
#include "util/maps.h"
#include "util/namespaces.h"
#include "util/path.h"
#include "util/saved-kcore.h"
#include "util/symbol.h"
#include "util/thread.h"
#include "util/util.h"
#include "util/vdso.h"

#define PAGE_BYTES	4096
#define NR_PAGES	16384

/* @size is less than a page at the end of a file, and zero if it cannot be read. */
struct page_label {
	const struct dso *dso;
	u64 number;
	size_t size;
	u8 *bytes;
};

/* A label takes the next of @bytes when it is first used, so a small program touches few. */
struct cs_etm_pages {
	struct page_label labels[NR_PAGES];
	u8 (*bytes)[PAGE_BYTES];
	size_t nr_used;
};

struct cs_etm_pages *cs_etm_pages__new(void)
{
	struct cs_etm_pages *pages = zalloc(sizeof(*pages));

	if (!pages)
		return NULL;
	pages->bytes = cs_etm_huge__reserve(NR_PAGES * PAGE_BYTES, /*start_small=*/false);
	if (!pages->bytes)
		zfree(&pages);
	return pages;
}

void cs_etm_pages__delete(struct cs_etm_pages *pages)
{
	if (pages)
		cs_etm_huge__release(pages->bytes, NR_PAGES * PAGE_BYTES);
	free(pages);
}

static size_t dso__read_page(struct dso *dso, struct machine *machine, u64 number, u8 *buf)
{
	ssize_t got;
	int fd;

	if (!dso__data_get_fd(dso, machine, &fd))
		return 0;
	do {
		got = pread(fd, buf, PAGE_BYTES, number * PAGE_BYTES);
	} while (got < 0 && errno == EINTR);
	dso__data_put_fd(dso);
	return got > 0 ? got : 0;
}

size_t cs_etm_pages__read(struct cs_etm_pages *pages, struct dso *dso, struct machine *machine,
			  u64 offset, u8 *buf, size_t len)
{
	size_t done = 0;

	/* Only perf's cache has the text pokes, and the code that is in no file. */
	if (dso__kernel(dso)) {
		ssize_t got = dso__data_read_offset(dso, machine, offset, buf, len);

		return got > 0 ? got : 0;
	}

	while (done < len) {
		u64 number = (offset + done) / PAGE_BYTES;
		size_t slot = (hash_ptr(dso, 32) + number) % NR_PAGES;
		size_t at = (offset + done) % PAGE_BYTES, size;
		struct page_label *label = &pages->labels[slot];

		if (label->dso != dso || label->number != number) {
			u8 *bytes = label->bytes ?: pages->bytes[pages->nr_used++];

			size = dso__read_page(dso, machine, number, bytes);
			*label = (struct page_label){ dso, number, size, bytes };
		}
		if (at >= label->size)
			break;
		size = min(len - done, label->size - at);
		memcpy(buf + done, label->bytes + at, size);
		done += size;
	}
	return done;
}

static const char *dso__remedy(struct dso *dso)
{
	if (dso__is_kmod(dso))
		return "Record with --kcore, or unpack the traced system's 'perf archive'.";
	if (dso__kernel(dso))
		return "Record with --kcore, or give the kernel's image with --vmlinux.";
	if (is_perf_pid_map_name(dso__long_name(dso)))
		return "It was generated at run time, so the runtime must write a jitdump:\n"
		       "  python -X perf_jit, node --perf-prof, java -agentpath:libperf-jvmti.so\n"
		       "Record that with no -k, and decode the output of 'perf inject --jit'.\n"
		       "If this is that output, the runtime had not yet written out this code.";
	if (dso__is_vdso(dso) && !dso__has_build_id(dso))
		return "'perf record' did not save it.";
	if (dso__is_vdso(dso) && symbol_conf.symfs[0])
		return "Unpack the traced system's 'perf archive' in .debug under --symfs.";
	if (dso__is_vdso(dso))
		return "Unpack the traced system's 'perf archive' in ~/.debug.";
	return "Unpack the traced system's 'perf archive' in ~/.debug, or use --symfs.";
}

/* The fields that we read are in the same place in a 64-bit header. */
static u16 header__half(const Elf32_Ehdr *header, const Elf32_Half *field)
{
	if (memcmp(header->e_ident, ELFMAG, SELFMAG))
		return 0;
	return header->e_ident[EI_DATA] == ELFDATA2MSB ? be16toh(*field) : le16toh(*field);
}

/* Find the file that perf has opened for @dso's data, where perf looked for it. */
static bool dso__read_file_build_id(struct dso *dso, struct machine *machine, char *path,
				    size_t size, struct build_id *id)
{
	bool cached = dso__binary_type(dso) == DSO_BINARY_TYPE__BUILD_ID_CACHE;
	char *in_chroot = NULL;
	struct nscookie cookie;
	bool found;

	mutex_lock(dso__lock(dso));
	nsinfo__mountns_enter(cached ? NULL : dso__nsinfo(dso), &cookie);
	found = !dso__read_binary_type_filename(dso, dso__binary_type(dso), machine->root_dir,
						path, size);
	if (found && !is_regular_file(path) && dso__nsinfo(dso))
		in_chroot = dso__filename_with_chroot(dso, path);
	found = found && filename__read_build_id(in_chroot ?: path, id) > 0;
	nsinfo__mountns_exit(&cookie);
	mutex_unlock(dso__lock(dso));
	free(in_chroot);
	return found;
}

bool cs_etm_dso__is_as_traced(struct dso *dso, struct machine *machine)
{
	struct build_id id = { .size = 0 };
	char path[PATH_MAX];

	return dso__kernel(dso) || !dso__has_build_id(dso) ||
	       (dso__read_file_build_id(dso, machine, path, sizeof(path), &id) &&
		dso__build_id_equal(dso, &id));
}

static __printf(2, 3) void binary__complain(struct cs_etm_binary *binary, const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	if (vasprintf(&binary->warning, fmt, args) < 0)
		binary->warning = NULL;
	va_end(args);
}

static bool binary__check_build_id(struct cs_etm_binary *binary, struct machine *machine)
{
	struct dso *dso = binary->dso;
	char path[PATH_MAX] = "", found[SBUILD_ID_SIZE] = "none", recorded[SBUILD_ID_SIZE];
	struct build_id id = { .size = 0 };

	if (!dso__has_build_id(dso))
		return true;

	if (dso__read_file_build_id(dso, machine, path, sizeof(path), &id)) {
		if (dso__build_id_equal(dso, &id))
			return true;
		build_id__snprintf(&id, found, sizeof(found));
	}
	build_id__snprintf(dso__bid(dso), recorded, sizeof(recorded));
	binary__complain(binary,
			 "%s has build ID %s, but the code that was traced had %s. %s\n",
			 path, found, recorded, dso__remedy(dso));
	return false;
}

/* Most of such an image is right, so it is used. perf has checked its build ID. */
static void binary__check_patches(struct cs_etm_binary *binary, struct machine *machine)
{
	struct dso *dso = binary->dso;
	char path[PATH_MAX];

	if (!machine__kernel_map(machine) ||
	    !RC_CHK_EQUAL(dso, map__dso(machine__kernel_map(machine))) ||
	    dso__read_binary_type_filename(dso, dso__binary_type(dso), machine->root_dir, path,
					   sizeof(path)))
		return;

	if (!strcmp(path, "/proc/kcore") || filename__has_section(path, ".altinstructions"))
		binary__complain(binary,
				 "the kernel patches its own code, so %s differs from what ran, and some branches will be wrong. Record with --kcore, or unpack the traced system's 'perf archive'.\n",
				 path);
}

static bool binary__check_bpf(struct cs_etm_binary *binary, struct map *map,
			      struct machine *machine)
{
	u8 byte;

	if (dso__binary_type(binary->dso) == DSO_BINARY_TYPE__BPF_PROG_INFO &&
	    dso__data_read_offset(binary->dso, machine, 0, &byte, sizeof(byte)) > 0)
		return true;
	if (cs_etm_map__fill_from_kcore(map, machine))
		return true;

	binary__complain(binary, "cannot read the code of %s. %s\n", dso__short_name(binary->dso),
			 __map__is_bpf_image(map) ? "Attach it before perf record starts." :
			 "Use a perf with libbpf, record to a file, and keep the program loaded.");
	return false;
}

static bool binary__check(struct cs_etm_binary *binary, struct map *map, struct machine *machine)
{
	struct dso *dso = binary->dso;
	/* A vDSO's long name may be that of a temporary file. */
	const char *name = dso__is_vdso(dso) ? dso__short_name(dso) : dso__long_name(dso);
	Elf32_Ehdr header = { .e_type = ET_NONE };
	u16 e_machine;

	if (dso__kernel(dso) && (__map__is_bpf_prog(map) || __map__is_bpf_image(map)))
		return binary__check_bpf(binary, map, machine);
	if (dso__kernel(dso) && !RC_CHK_EQUAL(dso, map__dso(machine__kernel_map(machine) ?: map)))
		cs_etm_map__name_veneers(map, machine);
	if (dso__in_saved_kcore(dso, machine))
		return true;

	/* A perf map lists symbols: it is not the code. */
	if (is_perf_pid_map_name(dso__long_name(dso)) ||
	    dso__data_read_offset(dso, machine, 0, (u8 *)&header, sizeof(header)) <= 0) {
		binary__complain(binary,
				 "cannot read the code of %s. %s\n",
				 name, dso__remedy(dso));
		return false;
	}

	e_machine = header__half(&header, &header.e_machine);
	if (e_machine != EM_NONE && e_machine != EM_AARCH64 && e_machine != EM_ARM) {
		binary__complain(binary,
				 "cannot read the code of %s: the file here is not for Arm. %s\n",
				 name, dso__remedy(dso));
		return false;
	}
	if (!dso__kernel(dso))
		return binary__check_build_id(binary, machine);

	/* Each call in a module's file seems to call itself. */
	if (header__half(&header, &header.e_type) == ET_REL) {
		binary__complain(binary,
				 "cannot read the code of %s: a module's file is not relocated. %s\n",
				 name, dso__remedy(dso));
		return false;
	}
	binary__check_patches(binary, machine);
	return true;
}

struct cs_etm_binary *cs_etm_binary__findnew(struct hashmap *binaries, struct map *map,
					     struct machine *machine)
{
	struct dso *dso = map__dso(map);
	struct cs_etm_binary *binary = int_hash__findnew(binaries, (long)RC_CHK_ACCESS(dso),
							 sizeof(*binary));

	if (binary && !binary->dso) {
		binary->dso = dso__get(dso);
		binary->usable = binary__check(binary, map, machine);
	}
	return binary;
}

void cs_etm_binary__warn(struct cs_etm_binary *binary)
{
	if (binary->warning)
		pr_warning("CS ETM: %s", binary->warning);
	zfree(&binary->warning);
}

void cs_etm_binary__delete(void *value)
{
	struct cs_etm_binary *binary = value;

	dso__put(binary->dso);
	free(binary->warning);
	free(binary);
}

static bool source__read(const struct cs_etm_source *source, struct cs_etm_pages *pages, u64 offset,
			 void *buf, size_t len)
{
	return cs_etm_pages__read(pages, map__dso(source->map), source->machine, offset, buf,
				  len) == len;
}

/* Read the header of a little-endian ELF file, and widen the fields that are used here. */
static bool source__header(const struct cs_etm_source *source, struct cs_etm_pages *pages,
			   Elf64_Ehdr *header)
{
	Elf32_Ehdr narrow;
	bool wide;

	if (!source__read(source, pages, 0, header, sizeof(*header)) ||
	    memcmp(header->e_ident, ELFMAG, SELFMAG) || header->e_ident[EI_DATA] != ELFDATA2LSB)
		return false;

	memcpy(&narrow, header, sizeof(narrow));
	wide = header->e_ident[EI_CLASS] != ELFCLASS32;
	header->e_entry = wide ? le64toh(header->e_entry) : le32toh(narrow.e_entry) & ~1U;
	header->e_phoff = wide ? le64toh(header->e_phoff) : le32toh(narrow.e_phoff);
	header->e_phnum = le16toh(wide ? header->e_phnum : narrow.e_phnum);
	return true;
}

/* Likewise for the program header of that @index. */
static bool source__segment(const struct cs_etm_source *source, struct cs_etm_pages *pages,
			    const Elf64_Ehdr *header, int index, Elf64_Phdr *ph)
{
	bool wide = header->e_ident[EI_CLASS] != ELFCLASS32;
	size_t size = wide ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr);
	Elf32_Phdr narrow;

	if (index >= header->e_phnum ||
	    !source__read(source, pages, header->e_phoff + index * size, ph, size))
		return false;

	memcpy(&narrow, ph, sizeof(narrow));
	*ph = (Elf64_Phdr){
		.p_type = le32toh(narrow.p_type),
		.p_flags = le32toh(wide ? ph->p_flags : narrow.p_flags),
		.p_offset = wide ? le64toh(ph->p_offset) : le32toh(narrow.p_offset),
		.p_vaddr = wide ? le64toh(ph->p_vaddr) : le32toh(narrow.p_vaddr),
		.p_filesz = wide ? le64toh(ph->p_filesz) : le32toh(narrow.p_filesz),
	};
	return true;
}

bool cs_etm_source__has_code(const struct cs_etm_source *source, struct cs_etm_pages *pages,
			     u64 offset, u64 nr_bytes, u64 *entry_offset)
{
	Elf64_Ehdr header;
	Elf64_Phdr ph;

	if (!source__header(source, pages, &header))
		return false;

	for (int i = 0; source__segment(source, pages, &header, i, &ph); i++) {
		if (ph.p_type == PT_LOAD && ph.p_flags & PF_X &&
		    (offset - ph.p_offset < ph.p_filesz || ph.p_offset - offset < nr_bytes)) {
			*entry_offset = ph.p_offset + (header.e_entry - ph.p_vaddr);
			return true;
		}
	}
	return false;
}

/* Find the next entry with @tag in @dynamic, which is the rest of that segment. */
static bool source__next_tag(const struct cs_etm_source *source, struct cs_etm_pages *pages,
			     const Elf64_Ehdr *header, Elf64_Phdr *dynamic, u64 tag, u64 *value)
{
	size_t word = header->e_ident[EI_CLASS] == ELFCLASS32 ? sizeof(u32) : sizeof(u64);
	u64 found = 0;

	*value = 0;
	while (dynamic->p_filesz >= 2 * word &&
	       source__read(source, pages, dynamic->p_offset, &found, word) && found != DT_NULL &&
	       source__read(source, pages, dynamic->p_offset + word, value, word)) {
		dynamic->p_offset += 2 * word;
		dynamic->p_filesz -= 2 * word;
		if (le64toh(found) == tag) {
			*value = le64toh(*value);
			return true;
		}
	}
	return false;
}

bool cs_etm_source__needs(const struct cs_etm_source *source, struct cs_etm_pages *pages,
			  const char *library)
{
	Elf64_Phdr ph, dynamic = { .p_filesz = 0 };
	u64 addr, strings = 0, at;
	Elf64_Ehdr header;

	if (!source__header(source, pages, &header))
		return false;

	for (int i = 0; source__segment(source, pages, &header, i, &ph); i++) {
		if (ph.p_type == PT_DYNAMIC)
			dynamic = ph;
	}
	ph = dynamic;
	if (!source__next_tag(source, pages, &header, &ph, DT_STRTAB, &addr))
		return false;
	for (int i = 0; source__segment(source, pages, &header, i, &ph); i++) {
		if (ph.p_type == PT_LOAD && addr - ph.p_vaddr < ph.p_filesz)
			strings = ph.p_offset + (addr - ph.p_vaddr);
	}

	while (strings && source__next_tag(source, pages, &header, &dynamic, DT_NEEDED, &at)) {
		char path[PATH_MAX] = "";
		const char *name;

		source__read(source, pages, strings + at, path, sizeof(path) - 1);
		name = perf_basename(path);
		/* "libfoo.so.1" is a link to "libfoo.so.1.2". */
		if (strstarts(library, name) && strchr(".", library[strlen(name)]))
			return true;
	}
	return false;
}

#define NR_OPCODES	16384

struct cs_etm_opcode {
	u64 offset;
	u32 image_id;
	u32 value;
};

static size_t source__hash(long key, void *ctx __maybe_unused)
{
	const struct cs_etm_source *source = (const struct cs_etm_source *)key;
	const void *dso = RC_CHK_ACCESS(map__dso(source->map));

	return (uintptr_t)dso + source->file_offset + source->nr_pokes;
}

static bool source__equal(long key_a, long key_b, void *ctx __maybe_unused)
{
	const struct cs_etm_source *a = (const void *)key_a, *b = (const void *)key_b;

	return RC_CHK_EQUAL(map__dso(a->map), map__dso(b->map)) &&
	       a->image.end - a->image.start == b->image.end - b->image.start &&
	       a->file_offset == b->file_offset && a->nr_pokes == b->nr_pokes;
}

int cs_etm_images__init(struct cs_etm_images *images, struct machines *machines,
			const struct cs_etm_history *history)
{
	struct hashmap *known = hashmap__new(source__hash, source__equal, NULL);

	*images = (struct cs_etm_images){
		.machines = machines,
		.history = history,
		.known = IS_ERR(known) ? NULL : known,
		.binaries = int_hash__new(),
		.pages = cs_etm_pages__new(),
		.opcodes = calloc(NR_OPCODES, sizeof(*images->opcodes)),
	};
	cs_etm_fifo__init(&images->sources, sizeof(struct cs_etm_source *));
	mutex_init(&images->lock);
	return images->known && images->binaries && images->pages && images->opcodes ? 0 : -ENOMEM;
}

static void source__delete(void *value)
{
	struct cs_etm_source *source = value;

	map__put(source->map);
	free(source);
}

void cs_etm_images__exit(struct cs_etm_images *images)
{
	int_hash__delete(&images->known, source__delete);
	int_hash__delete(&images->binaries, cs_etm_binary__delete);
	mutex_destroy(&images->lock);
	cs_etm_fifo__exit(&images->sources);
	cs_etm_pages__delete(images->pages);
	images->pages = NULL;
	zfree(&images->opcodes);
	zfree(&images->sites);
}

/* Give the image of @wanted its ID. False if memory is short. */
static bool images__identify(struct cs_etm_images *images, struct cs_etm_source *wanted)
{
	struct cs_etm_source *source = int_hash__find(images->known, (long)wanted);

	wanted->image.id = source ? source->image.id : images->sources.nr + 1;
	if (source)
		return true;

	source = memdup(wanted, sizeof(*wanted));
	if (!source)
		return false;
	source->map = map__get(source->map);
	if (int_hash__add(images->known, (long)source, source)) {
		source__delete(source);
		return false;
	}
	if (!cs_etm_fifo__push(&images->sources, &source))
		return true;

	hashmap_delete(images->known, (long)source, NULL, NULL);
	source__delete(source);
	return false;
}

/*
 * Outside the kernel proper and its modules, kcore has BPF programs and kprobes. What
 * lies between their symbols is used again with no record, so the copy proves nothing.
 */
static bool map__clip_to_symbol(struct map *map, u64 addr, struct cs_etm_image *image)
{
	const struct symbol *symbol = map__find_symbol(map, map__map_ip(map, addr));

	if (symbol) {
		image->start = max(image->start, map__unmap_ip(map, symbol->start));
		image->end = min(image->end, map__unmap_ip(map, symbol->end));
	}
	return symbol;
}

/* These two return a reference to the map at @addr, or NULL, and set the bounds of @image. */
static struct map *machine__find_kernel_code(struct machine *machine, u64 addr,
					     struct cs_etm_image *image)
{
	struct map *map;

	/* Loading the kernel from kcore replaces its maps, and those of the modules too. */
	if (machine__kernel_map(machine))
		map__load(machine__kernel_map(machine));

	map = maps__find(machine__kernel_maps(machine), addr);
	if (!map)
		return NULL;

	/* This is how a module's file is found. */
	map__load(map);
	image->start = map__start(map);
	image->end = map__end(map);

	/* A module's map is longer than its code, and can cover a module that was loaded later. */
	if (dso__in_saved_kcore(map__dso(map), machine) &&
	    !machine__clip_to_saved_kcore(machine, addr, &image->start, &image->end))
		map__zput(map);
	else if (machine->saved_kcore && !__map__is_kernel(map) &&
		 RC_CHK_EQUAL(map__dso(map), map__dso(machine__kernel_map(machine) ?: map)) &&
		 !map__clip_to_symbol(map, addr, image))
		map__zput(map);
	return map;
}

static struct map *images__find_user_code(struct cs_etm_images *images, pid_t tid,
					  struct cs_etm_versions versions, u64 addr,
					  struct cs_etm_image *image)
{
	const struct cs_etm_thread *known = cs_etm_history__thread(images->history, tid, versions);
	struct machine *host = &images->machines->host;
	struct cs_etm_mapping *mapping;
	struct cs_etm_region region;
	struct thread *thread;

	if (!known)
		return NULL;
	region = cs_etm_thread__find(known, versions, addr);
	mapping = region.mapping;
	if (!mapping || cs_etm_file__is_uprobes(mapping->file))
		return NULL;

	/* The process says which mount namespace the file is in, and which vDSO is meant. */
	thread = mapping->map ? NULL : machine__findnew_thread(host, mapping->pid, mapping->pid);
	if (thread)
		mapping->map = map__new(host, mapping->start, mapping->end - mapping->start,
					mapping->pgoff, &mapping->file->id, mapping->file->prot,
					mapping->file->flags, mapping->file->name, thread);
	thread__put(thread);

	image->start = region.start;
	image->end = region.end;
	return map__get(mapping->map);
}

static bool images__find(struct cs_etm_images *images, struct cs_etm_runner runner, u8 el,
			 struct cs_etm_versions versions, u64 addr, struct cs_etm_image *image,
			 struct cs_etm_binary **binary)
{
	struct cs_etm_source source = {
		.machine = cs_etm_runner__machine(runner, images->machines),
	};
	struct dso *dso;
	bool found;

	if (!source.machine || cs_etm_runner__is_left_out(runner, el))
		return false;

	if (cs_etm_machine__in_kernel(source.machine, el, addr)) {
		source.map = machine__find_kernel_code(source.machine, addr, &source.image);
		source.has_slots = source.map && !__map__is_kernel(source.map) &&
				   cs_etm_machine__is_kprobe_slot(source.machine, addr);
		if (!runner.guest)
			source.nr_pokes = cs_etm_history__nr_pokes(images->history, versions.at);
	} else {
		source.map = images__find_user_code(images, runner.tid, versions, addr,
						    &source.image);
	}

	dso = source.map ? map__dso(source.map) : NULL;
	found = dso && addr >= source.image.start && addr < source.image.end;
	/* Patched code can be all that there is of a kernel map, such as a trampoline's. */
	if (found && !__map__is_ool(source.map)) {
		*binary = cs_etm_binary__findnew(images->binaries, source.map, source.machine);
		found = *binary && (*binary)->usable;
	}
	if (found) {
		source.file_offset = map__map_ip(source.map, source.image.start);
		found = images__identify(images, &source);
		*image = source.image;
	}
	map__put(source.map);
	return found;
}

bool cs_etm_images__find(struct cs_etm_images *images, struct cs_etm_runner runner, u8 el,
			 struct cs_etm_versions versions, u64 addr, struct cs_etm_image *image,
			 struct cs_etm_binary **binary)
{
	bool found;

	mutex_lock(&images->lock);
	found = images__find(images, runner, el, versions, addr, image, binary);
	mutex_unlock(&images->lock);
	return found;
}

const struct cs_etm_sites *cs_etm_images__sites(struct cs_etm_images *images)
{
	if (!__atomic_load_n(&images->has_sites, __ATOMIC_ACQUIRE)) {
		mutex_lock(&images->lock);
		if (!images->has_sites)
			images->sites = cs_etm_sites__new(&images->machines->host);
		__atomic_store_n(&images->has_sites, true, __ATOMIC_RELEASE);
		mutex_unlock(&images->lock);
	}
	return images->sites;
}

enum cs_etm_landing cs_etm_images__landing(struct cs_etm_images *images, u64 ip, u64 target)
{
	enum cs_etm_landing landing;

	mutex_lock(&images->lock);
	landing = cs_etm_machine__landing(&images->machines->host, ip, target);
	mutex_unlock(&images->lock);
	return landing;
}

size_t cs_etm_images__read(struct cs_etm_images *images, const struct cs_etm_image *image, u64 addr,
			   u8 *buf, size_t len)
{
	const struct cs_etm_source *source;
	struct dso *dso;

	if (addr < image->start || addr >= image->end)
		return 0;

	mutex_lock(&images->lock);
	source = cs_etm_images__source(images, image->id);
	dso = map__dso(source->map);
	len = cs_etm_pages__read(images->pages, dso, source->machine,
				 source->file_offset + (addr - image->start), buf,
				 min_t(u64, len, image->end - addr));
	/* A slot may be newer than the copy. It never has a branch, and it ends with a trap. */
	for (size_t i = 0; source->has_slots && i + A64_INSN_SIZE <= len; i += A64_INSN_SIZE) {
		if (!get_unaligned_le32(buf + i))
			put_unaligned_le32(A64_NOP, buf + i);
	}
	if (dso__kernel(dso) && machine__is_host(source->machine))
		cs_etm_history__poke(images->history, source->nr_pokes, addr, buf, len);
	mutex_unlock(&images->lock);
	return len;
}

bool cs_etm_images__opcode(struct cs_etm_images *images, const struct cs_etm_image *image, u64 addr,
			   u32 *opcode)
{
	struct cs_etm_opcode *cached = &images->opcodes[addr / 4 % NR_OPCODES];
	u64 offset = addr - image->start;
	u8 bytes[4] = { 0 };

	if (cached->offset != offset || cached->image_id != image->id) {
		if (cs_etm_images__source(images, image->id)->has_slots ||
		    !cs_etm_images__read(images, image, addr, bytes, sizeof(bytes)))
			return false;
		*cached = (struct cs_etm_opcode){ offset, image->id, get_unaligned_le32(bytes) };
	}
	*opcode = cached->value;
	return true;
}
