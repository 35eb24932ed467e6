// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <linux/zalloc.h>
#include <string.h>
#include <unistd.h>

#include "layout.h"
#include "util/build-id.h"
#include "util/debug.h"
#include "util/dso.h"
#include "util/map.h"
#include "util/symbol.h"
#include "util/util.h"

static int layout__note_first(u64 vaddr, u64 size __maybe_unused, u64 offset __maybe_unused,
			      void *data)
{
	struct profile_layout *layout = data;

	layout->first_vaddr = vaddr;
	return 1;
}

int profile_layout__add_segment(struct profile_layout *layout, u64 vaddr, u64 size, u64 addr)
{
	if (realloc_array_as_needed(layout->segments, layout->max_segments, layout->nr_segments,
				    NULL))
		return -ENOMEM;
	layout->segments[layout->nr_segments++] = (struct profile_segment){ vaddr, addr, size };
	return 0;
}

static int layout__add_segment(u64 vaddr, u64 size, u64 offset, void *data)
{
	struct profile_layout *layout = data;

	if (!layout->nr_segments)
		layout->text_vaddr = vaddr;
	return profile_layout__add_segment(layout, vaddr, size, offset);
}

static bool layout__read(struct profile_layout *layout, int fd)
{
	return file__read_maps(fd, /*exe=*/false, layout__note_first, layout, NULL) > 0 &&
	       !file__read_maps(fd, /*exe=*/true, layout__add_segment, layout, NULL) &&
	       layout->nr_segments;
}

#ifdef HAVE_LIBELF_SUPPORT
/* The value of the symbol @name, or zero. perf's own tables leave out aliases such as _stext. */
static u64 fd__symbol_value(int fd, const char *name)
{
	Elf *elf = elf_begin(fd, PERF_ELF_C_READ_MMAP, NULL);
	Elf_Scn *section = NULL;
	GElf_Ehdr ehdr;
	GElf_Shdr shdr;
	u64 value = 0;
	GElf_Sym sym;

	if (elf && gelf_getehdr(elf, &ehdr))
		section = elf_section_by_name(elf, &ehdr, &shdr, ".symtab", NULL);
	for (int i = 0; section && !value &&
	     gelf_getsym(elf_getdata(section, NULL), i, &sym); i++) {
		if (!strcmp(elf_strptr(elf, shdr.sh_link, sym.st_name) ?: "", name))
			value = sym.st_value;
	}
	elf_end(elf);
	return value;
}
#else
static u64 fd__symbol_value(int fd __maybe_unused, const char *name __maybe_unused)
{
	return 0;
}
#endif

/* The kernel ran at a random distance from where it was linked. One symbol shows how far. */
static int layout__init_kernel(struct profile_layout *layout, struct map *map)
{
	const struct ref_reloc_sym *ref = map__kmap(map)->ref_reloc_sym;
	struct build_id id = { .size = 0 };
	struct dso *dso = map__dso(map);
	const char *image = dso__preferred_file(dso, /*is_debug=*/true);
	u64 linked = 0;
	int fd;

	image = image ?: dso__is_kcore(dso) ? symbol_conf.vmlinux_name : dso__long_name(dso);
	if (!image) {
		pr_err("This format needs the kernel's image: give it with --vmlinux.\n");
		return -ENOENT;
	}
	layout->image = strdup(image);
	if (!layout->image)
		return -ENOMEM;
	fd = open(layout->image, O_RDONLY);
	if (fd < 0) {
		pr_err("Cannot open %s: %m\n", layout->image);
		return -ENOENT;
	}
	if (ref && layout__read(layout, fd))
		linked = fd__symbol_value(fd, ref->name);
	close(fd);

	if (!linked) {
		pr_err("Cannot tell where %s was loaded: it or the recording lacks the symbol %s.\n",
		       layout->image, ref ? ref->name : "_text");
		return -EINVAL;
	}
	if (dso__has_build_id(dso) && (filename__read_build_id(layout->image, &id) <= 0 ||
				       !dso__build_id_equal(dso, &id))) {
		pr_err("%s is not the kernel that was traced: its build ID differs.\n",
		       layout->image);
		return -EINVAL;
	}

	for (size_t i = 0; i < layout->nr_segments; i++)
		layout->segments[i].addr = map__map_ip(map, layout->segments[i].vaddr - linked +
							    ref->addr);
	return 0;
}

int profile_layout__init(struct profile_layout *layout, const struct profile_binary *binary)
{
	struct dso *dso = map__dso(binary->map);
	bool found = false;
	int fd;

	memset(layout, 0, sizeof(*layout));
	if (binary->is_kernel)
		return layout__init_kernel(layout, binary->map);

#ifdef HAVE_LIBDW_SUPPORT
	if (binary->is_module)
		return profile_layout__init_module(layout, binary);
#endif
	if (dso__kernel(dso)) {
		pr_err("This format needs the addresses that %s was linked at, and %s.\n",
		       binary->name, binary->is_module ? "perf was built without libdw" :
							 "it is in no file");
		return -EINVAL;
	}
	if (dso__data_get_fd(dso, binary->machine, &fd)) {
		found = layout__read(layout, fd);
		dso__data_put_fd(dso);
	}
	if (!found)
		pr_err("Cannot find an executable ELF segment in %s.\n", binary->name);
	return found ? 0 : -EINVAL;
}

void profile_layout__exit(struct profile_layout *layout)
{
	zfree(&layout->segments);
	zfree(&layout->image);
}

bool profile_layout__to_vaddr(const struct profile_layout *layout, u64 addr, u64 *vaddr)
{
	for (size_t i = 0; i < layout->nr_segments; i++) {
		const struct profile_segment *segment = &layout->segments[i];

		if (addr - segment->addr < segment->size) {
			*vaddr = addr - segment->addr + segment->vaddr;
			return true;
		}
	}
	return false;
}

bool profile_layout__from_vaddr(const struct profile_layout *layout, u64 vaddr, u64 *addr)
{
	for (size_t i = 0; i < layout->nr_segments; i++) {
		const struct profile_segment *segment = &layout->segments[i];

		if (vaddr - segment->vaddr < segment->size) {
			*addr = vaddr - segment->vaddr + segment->addr;
			return true;
		}
	}
	return false;
}
