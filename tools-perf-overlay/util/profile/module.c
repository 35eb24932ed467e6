// SPDX-License-Identifier: GPL-2.0
/*
 * The layout of a kernel module. Its file is not linked, so libdw gives each section an
 * address. The kernel put each somewhere else, which kallsyms shows by its functions.
 */
#include <errno.h>
#include <limits.h>
#include <linux/zalloc.h>
#include <stdlib.h>
#include <string.h>
#include <symbol/kallsyms.h>

#include "layout.h"
#include "source.h"
#include "util/build-id.h"
#include "util/debug.h"
#include "util/dso.h"
#include "util/map.h"
#include "util/saved-kcore.h"
#include "util/symbol.h"
#include "util/util.h"

struct loaded_function {
	char *name;
	u64 addr;
};

/* The functions that kallsyms has for the module @name, which is in square brackets. */
struct loaded_module {
	const char *name;
	struct loaded_function *functions;
	size_t nr;
	size_t max;
};

static int module__add_symbol(void *data, const char *name, char type, u64 addr)
{
	struct loaded_module *module = data;
	const char *tab = strchr(name, '\t');
	char *copy;

	if (!tab || strcmp(tab + 1, module->name) || !kallsyms__is_function(type))
		return 0;

	copy = strndup(name, tab - name);
	if (!copy || realloc_array_as_needed(module->functions, module->max, module->nr, NULL)) {
		free(copy);
		return -ENOMEM;
	}
	module->functions[module->nr++] = (struct loaded_function){ copy, addr };
	return 0;
}

/* Where the function @name was loaded. Zero unless there is just one of that name. */
static u64 module__find(const struct loaded_module *module, const char *name)
{
	u64 addr = 0;

	for (size_t i = 0; i < module->nr; i++) {
		if (strcmp(module->functions[i].name, name))
			continue;
		if (addr)
			return 0;
		addr = module->functions[i].addr;
	}
	return addr;
}

static int layout__place_sections(struct profile_layout *layout, Dwfl_Module *file,
				  const struct loaded_module *module, struct map *map)
{
	int err = 0;

	for (int i = 0, nr = dwfl_module_getsymtab(file); !err && i < nr; i++) {
		const char *name;
		GElf_Word index;
		GElf_Addr vaddr;
		GElf_Shdr shdr;
		size_t strings;
		GElf_Sym sym;
		Elf *elf;
		u64 addr;

		name = dwfl_module_getsym_info(file, i, &sym, &vaddr, &index, &elf, NULL);
		if (!name || GELF_ST_TYPE(sym.st_info) != STT_FUNC ||
		    profile_layout__from_vaddr(layout, vaddr, &addr) ||
		    !gelf_getshdr(elf_getscn(elf, index), &shdr) ||
		    elf_getshdrstrndx(elf, &strings))
			continue;

		/* The code that starts a module is freed, so its symbols are gone. */
		addr = module__find(module, name);
		if (!addr)
			continue;
		if (!strcmp(elf_strptr(elf, strings, shdr.sh_name) ?: "", ".text"))
			layout->origin = vaddr - sym.st_value;
		err = profile_layout__add_segment(layout, vaddr - sym.st_value, shdr.sh_size,
						  map__map_ip(map, addr - sym.st_value));
	}
	return err;
}

/* Set the image of @layout to the first file that has the module's build ID, and return that. */
static struct profile_source *layout__find_module(struct profile_layout *layout,
						  const struct profile_binary *binary)
{
	char cached[PATH_MAX], installed[PATH_MAX];
	const char * const paths[] = {
		dso__preferred_file(binary->dso, /*is_debug=*/true),
		__dso__build_id_filename(binary->dso, cached, sizeof(cached), /*is_debug=*/false,
					 /*is_kallsyms=*/false),
		installed,
	};
	Dwarf_Addr bias;

	symbol__join_symfs(installed, dso__long_name(binary->dso));
	for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
		struct profile_source *source = paths[i] ? profile_source__new(binary, paths[i]) :
							   NULL;

		if (source && profile_source__module(source, &bias)) {
			layout->image = strdup(paths[i]);
			return source;
		}
		profile_source__delete(source);
	}
	return NULL;
}

int profile_layout__init_module(struct profile_layout *layout, const struct profile_binary *binary)
{
	const char *kallsyms = machine__saved_kallsyms(binary->machine);
	struct profile_source *source = layout__find_module(layout, binary);
	struct loaded_module module = { .name = dso__short_name(binary->dso) };
	int err = layout->image ? 0 : -ENOMEM;
	Dwarf_Addr bias;

	if (!source) {
		pr_err("This format needs the file of the module %s, with the build ID that ran: give it with --dso.\n",
		       binary->name);
		return -ENOENT;
	}

	if (!err && kallsyms && kallsyms__parse(kallsyms, &module, module__add_symbol) == -ENOMEM)
		err = -ENOMEM;
	err = err ?: layout__place_sections(layout, profile_source__module(source, &bias), &module,
					    binary->map);
	if (!err && !layout->nr_segments) {
		pr_err("Cannot tell where %s was loaded: record with --kcore.\n", binary->name);
		err = -EINVAL;
	}

	while (module.nr--)
		free(module.functions[module.nr].name);
	free(module.functions);
	profile_source__delete(source);
	return err;
}
