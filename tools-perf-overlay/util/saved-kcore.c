// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <internal/lib.h>
#include <limits.h>
#include <linux/kernel.h>
#include <linux/zalloc.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "debug.h"
#include "dso.h"
#include "machine.h"
#include "map.h"
#include "maps.h"
#include "path.h"
#include "saved-kcore.h"
#include "symbol.h"
#include "util.h"

struct segment {
	u64 start;
	u64 end;
	u64 file_offset;
};

struct saved_kcore {
	int fd;
	char kallsyms[PATH_MAX];
	struct segment *segments;
	size_t nr_segments;
	size_t segments_sz;
	/* The segments of code are followed by so many of jump tables. */
	size_t nr_tables;
};

static int saved_kcore__add_segment(u64 start, u64 len, u64 pgoff, void *data)
{
	struct saved_kcore *kcore = data;

	if (realloc_array_as_needed(kcore->segments, kcore->segments_sz, kcore->nr_segments, NULL))
		return -ENOMEM;

	kcore->segments[kcore->nr_segments++] = (struct segment){ start, start + len, pgoff };
	return 0;
}

static const struct segment *saved_kcore__find(const struct saved_kcore *kcore, size_t nr, u64 addr)
{
	for (size_t i = 0; i < nr; i++) {
		if (kcore->segments[i].start <= addr && addr < kcore->segments[i].end)
			return &kcore->segments[i];
	}
	return NULL;
}

static int saved_kcore__add_table(u64 start, u64 len, u64 pgoff, void *data)
{
	struct saved_kcore *kcore = data;
	size_t nr = kcore->nr_segments + kcore->nr_tables;

	if (saved_kcore__find(kcore, nr, start))
		return 0;
	if (realloc_array_as_needed(kcore->segments, kcore->segments_sz, nr, NULL))
		return -ENOMEM;

	kcore->segments[nr] = (struct segment){ start, start + len, pgoff };
	kcore->nr_tables++;
	return 0;
}

void machine__open_saved_kcore(struct machine *machine, const char *dir)
{
	struct saved_kcore *kcore;
	char path[PATH_MAX];

	if (machine->saved_kcore)
		return;

	kcore = zalloc(sizeof(*kcore));
	if (!kcore)
		return;
	machine->saved_kcore = kcore;

	path__join(kcore->kallsyms, sizeof(kcore->kallsyms), dir, "kallsyms");
	path__join(path, sizeof(path), dir, "kcore");
	kcore->fd = open(path, O_RDONLY | O_CLOEXEC);

	/* A session is opened before symbol__init() is called. */
	symbol__elf_init();
	if (kcore->fd < 0 ||
	    file__read_maps(kcore->fd, /*exe=*/true, saved_kcore__add_segment, kcore, NULL) ||
	    file__read_maps(kcore->fd, /*exe=*/false, saved_kcore__add_table, kcore, NULL)) {
		pr_debug("No kernel code in %s\n", path);
		machine__close_saved_kcore(machine);
	}
}

void machine__close_saved_kcore(struct machine *machine)
{
	struct saved_kcore *kcore = machine->saved_kcore;

	if (!kcore)
		return;

	if (kcore->fd >= 0)
		close(kcore->fd);
	free(kcore->segments);
	zfree(&machine->saved_kcore);
}

const char *machine__saved_kallsyms(const struct machine *machine)
{
	return machine->saved_kcore ? machine->saved_kcore->kallsyms : NULL;
}

bool dso__uses_saved_kcore(const struct dso *dso, const struct machine *machine)
{
	return dso__kernel(dso) && machine && machine->saved_kcore && !dso__is_kcore(dso);
}

struct map_search {
	const struct dso *dso;
	struct map *map;
};

static int map_search__visit(struct map *map, void *data)
{
	struct map_search *search = data;

	/* Code that is generated at run time, such as BPF's, may be newer than the copy. */
	if (!RC_CHK_EQUAL(map__dso(map), search->dso) ||
	    !(__map__is_kernel(map) || __map__is_kmodule(map)))
		return 0;

	search->map = map__get(map);
	return 1;
}

static struct map *dso__find_kernel_map(const struct dso *dso, struct machine *machine)
{
	struct map_search search = { .dso = dso };

	if (dso__uses_saved_kcore(dso, machine))
		maps__for_each_map(machine__kernel_maps(machine), map_search__visit, &search);
	return search.map;
}

bool dso__in_saved_kcore(struct dso *dso, struct machine *machine)
{
	struct map *map = dso__find_kernel_map(dso, machine);
	bool found = false;

	for (size_t i = 0; map && !found && i < machine->saved_kcore->nr_segments; i++) {
		const struct segment *segment = &machine->saved_kcore->segments[i];

		found = segment->start < map__end(map) && map__start(map) < segment->end;
	}
	map__put(map);
	return found;
}

bool machine__clip_to_saved_kcore(const struct machine *machine, u64 addr, u64 *start, u64 *end)
{
	const struct saved_kcore *kcore = machine->saved_kcore;
	const struct segment *segment = saved_kcore__find(kcore, kcore->nr_segments, addr);

	if (segment) {
		*start = max(*start, segment->start);
		*end = min(*end, segment->end);
	}
	return segment;
}

int machine__walk_saved_kcore(const struct machine *machine, bool code, mapfn_t fn, void *data)
{
	const struct saved_kcore *kcore = machine->saved_kcore;
	const struct segment *segment = kcore->segments + (code ? 0 : kcore->nr_segments);
	int err = 0;

	for (size_t nr = code ? kcore->nr_segments : kcore->nr_tables; nr && !err; nr--, segment++)
		err = fn(segment->start, segment->end - segment->start, segment->file_offset, data);
	return err;
}

bool machine__read_saved_kcore(const struct machine *machine, u64 addr, void *data, size_t size)
{
	const struct saved_kcore *kcore = machine->saved_kcore;
	const struct segment *segment;

	segment = saved_kcore__find(kcore, kcore->nr_segments + kcore->nr_tables, addr);
	return segment && size <= segment->end - addr &&
	       preadn(kcore->fd, data, size,
		      segment->file_offset + (addr - segment->start)) == (ssize_t)size;
}

struct module_naming {
	struct machine *machine;
	char path[PATH_MAX];
};

static int segment__stop_at_module(void *arg, const char *name __maybe_unused, u64 start,
				   u64 size __maybe_unused)
{
	struct segment *segment = arg;

	if (start > segment->start)
		segment->end = min(segment->end, start);
	return 0;
}

static int module_naming__visit(void *arg, const char *name, u64 start, u64 size)
{
	struct module_naming *naming = arg;
	struct segment text = { .start = start, .end = start + size };
	struct maps *kmaps = machine__kernel_maps(naming->machine);
	struct map *map = NULL, *whole = maps__find(kmaps, start);
	struct dso *dso = NULL;
	int err = 0;

	if (whole && !__map__is_kernel(whole) && dso__is_kcore(map__dso(whole))) {
		dso = dso__new(name);
		err = -ENOMEM;
	}
	if (dso) {
		dso__set_kernel(dso, DSO_SPACE__KERNEL);
		dso__set_binary_type(dso, DSO_BINARY_TYPE__KCORE);
		dso__set_symtab_type(dso, DSO_BINARY_TYPE__KALLSYMS);
		dso__set_long_name(dso, strdup(dso__long_name(map__dso(whole))), true);
		dso__set_is_64_bit(dso, dso__is_64_bit(map__dso(whole)));
		dso__set_adjust_symbols(dso, true);
		dso__set_loaded(dso);
		map = map__new2(start, dso);
	}
	if (map) {
		/* The size counts the module's data too, which may be elsewhere. */
		modules__parse(naming->path, &text, segment__stop_at_module);
		map__set_end(map, min(map__end(whole), text.end));
		map__set_pgoff(map, map__map_ip(whole, start));
		err = maps__fixup_overlap_and_insert(kmaps, map);
	}
	map__put(map);
	map__put(whole);
	dso__put(dso);
	return err;
}

void machine__name_kcore_modules(struct machine *machine, const char *kallsyms)
{
	struct module_naming naming = { .machine = machine };

	if (!machine->saved_kcore)
		return;

	scnprintf(naming.path, sizeof(naming.path), "%.*smodules",
		  (int)(perf_basename(kallsyms) - kallsyms), kallsyms);
	if (modules__parse(naming.path, &naming, module_naming__visit))
		pr_debug("Couldn't name the modules in %s\n", naming.path);
}

bool dso__read_saved_kcore(struct dso *dso, struct machine *machine, u64 offset, char *data,
			   size_t size)
{
	struct map *map = dso__find_kernel_map(dso, machine);
	bool found = false;

	for (size_t i = 0; map && i < machine->saved_kcore->nr_segments; i++) {
		const struct segment *segment = &machine->saved_kcore->segments[i];
		u64 addr = map__unmap_ip(map, offset);
		u64 start = max(segment->start, map__start(map));
		u64 end = min(segment->end, map__end(map));

		start = max(start, addr);
		end = min(end, addr + size);
		if (start >= end)
			continue;

		if (preadn(machine->saved_kcore->fd, data + (start - addr), end - start,
			   segment->file_offset + (start - segment->start)) > 0)
			found = true;
	}
	map__put(map);
	return found;
}
