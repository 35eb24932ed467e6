// SPDX-License-Identifier: GPL-2.0
#include <elfutils/libdwfl.h>
#include <errno.h>
#include <limits.h>
#include <linux/kernel.h>
#include <linux/zalloc.h>
#include <stdlib.h>

#include "source.h"
#include "util/build-id.h"
#include "util/dso.h"
#include "util/dwarf-aux.h"
#include "util/map.h"
#include "util/strlist.h"
#include "util/util.h"

/**
 * struct profile_source - the source lines of one binary
 * @dso: owns the debug information
 * @module: its file, if that has the right build ID
 * @units: its compilation units
 * @nr_units: how many those are
 * @max_units: the room in @units
 * @paths: the source files that have been asked for
 * @last_file: libdw's name for the latest of them
 * @last_path: its path
 */
struct profile_source {
	Dwarf_Die **units;
	struct dso *dso;
	Dwfl_Module *module;
	size_t nr_units;
	size_t max_units;
	struct strlist *paths;
	const char *last_file;
	const char *last_path;
};

static int source__take_module(Dwfl_Module *module, void **user_data __maybe_unused,
			       const char *name __maybe_unused, Dwarf_Addr start __maybe_unused,
			       void *data)
{
	((struct profile_source *)data)->module = module;
	return DWARF_CB_ABORT;
}

static int source__read(struct profile_source *source, const struct profile_binary *binary)
{
	Dwfl *dwfl = dso__libdw_dwfl(source->dso);
	struct build_id id = { .size = 0 };
	const unsigned char *bits;
	Dwarf_Addr bias, base;
	Dwarf_Die *unit = NULL;
	int size;

	dwfl_getmodules(dwfl, source__take_module, source, 0);
	size = dwfl_module_build_id(source->module, &bits, &base);
	if (size > 0)
		build_id__init(&id, bits, min(size, BUILD_ID_SIZE));
	if (profile_binary__build_id(binary) && !dso__build_id_equal(binary->dso, &id))
		source->module = NULL;

	while (source->module && (unit = dwfl_nextcu(dwfl, unit, &bias))) {
		if (realloc_array_as_needed(source->units, source->max_units, source->nr_units,
					    NULL))
			return -ENOMEM;
		source->units[source->nr_units++] = unit;
	}
	return 0;
}

struct profile_source *profile_source__new(const struct profile_binary *binary,
					   const char *image)
{
	struct profile_source *source = zalloc(sizeof(*source));
	struct dso *dso = map__dso(binary->map);

	if (!source)
		return NULL;

	/* This is how a separate file of debug information is found. */
	map__load(binary->map);
	if (!image && binary->is_kernel && !dso__is_kcore(dso))
		image = dso__long_name(dso);
	if (!image && !dso__kernel(dso))
		image = dso__preferred_file(dso, /*is_debug=*/true) ?: dso__symsrc_filename(dso);
	source->dso = dso__new(image ?: "");
	source->paths = strlist__new(NULL, NULL);
	if (source->dso && source->paths && !source__read(source, binary))
		return source;

	profile_source__delete(source);
	return NULL;
}

void profile_source__delete(struct profile_source *source)
{
	if (!source)
		return;
	dso__put(source->dso);
	strlist__delete(source->paths);
	free(source->units);
	free(source);
}

Dwfl_Module *profile_source__module(const struct profile_source *source, Dwarf_Addr *bias)
{
	if (!dwfl_module_getdwarf(source->module, bias))
		*bias = 0;
	return source->module;
}

Dwarf_Die *profile_source__unit(const struct profile_source *source, size_t index)
{
	return index < source->nr_units ? source->units[index] : NULL;
}

const char *profile_source__path(struct profile_source *source, Dwarf_Die *unit, const char *file)
{
	const char *directory;
	struct str_node *node;
	char path[PATH_MAX];

	if (file == source->last_file)
		return source->last_path;

	directory = file[0] == '/' ? NULL : cu_get_comp_dir(unit);
	scnprintf(path, sizeof(path), "%s%s%s", directory ?: "", directory ? "/" : "", file);
	node = strlist__find(source->paths, path);
	if (!node && !strlist__add(source->paths, path))
		node = strlist__find(source->paths, path);

	source->last_file = file;
	source->last_path = node ? node->s : NULL;
	return source->last_path;
}
