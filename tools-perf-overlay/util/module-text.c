// SPDX-License-Identifier: GPL-2.0
/*
 * The kernel says where a module's code starts, but not where it ends. The
 * symbols do not tell either, since arm64 puts veneers after the last function.
 * But since Linux 6.4 the code has an allocation to itself, and the guard page
 * after that reads as zeros. Before 6.4, the next page has the module's data.
 */
#include <api/fs/fs.h>
#include <dirent.h>
#include <errno.h>
#include <internal/lib.h>
#include <limits.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include <linux/zalloc.h>
#include <stdlib.h>
#include <string.h>
#include <symbol/kallsyms.h>

#include "module-text.h"
#include "path.h"
#include "util.h"

/* The smallest size of a page, as the kcore may be another machine's. */
#define PAGE_BYTES 4096

static int page_set__add(struct page_set *set, u64 addr)
{
	u64 page = round_down(addr, PAGE_BYTES);

	if (set->nr && set->pages[set->nr - 1] == page)
		return 0;
	if (realloc_array_as_needed(set->pages, set->sz, set->nr, NULL))
		return -ENOMEM;

	set->pages[set->nr++] = page;
	return 0;
}

static int page__cmp(const void *a, const void *b)
{
	u64 page_a = *(const u64 *)a, page_b = *(const u64 *)b;

	return (page_a > page_b) - (page_a < page_b);
}

static void page_set__sort(struct page_set *set)
{
	if (set->nr)
		qsort(set->pages, set->nr, sizeof(*set->pages), page__cmp);
}

static bool page_set__has(const struct page_set *set, u64 page)
{
	return set->nr && bsearch(&page, set->pages, set->nr, sizeof(page), page__cmp);
}

int module_text__add_symbol(struct module_text *text, const char *name, char type, u64 addr)
{
	if (strchr("bBdDrR", type))
		return page_set__add(&text->data, addr);
	if (!kallsyms__is_function(type))
		return 0;

	/* A real module's symbol is not trusted: ftrace keeps those of freed init code. */
	if (strstr(name, "[bpf]") || strstr(name, "[__builtin__"))
		return page_set__add(&text->starts, addr) ?: page_set__add(&text->functions, addr);
	return page_set__add(&text->functions, addr);
}

static int module_text__add_section(void *arg, const char *name, u64 addr)
{
	struct module_text *text = arg;

	if (!*name) {
		text->has_modules = true;
		return page_set__add(&text->starts, addr);
	}

	/* These are freed once the module has started, and their addresses are used again. */
	if (strstarts(name, ".init") || strstarts(name, ".exit") || !strcmp(name, ".symtab") ||
	    !strcmp(name, ".strtab"))
		return 0;

	if (strstarts(name, ".text") || str_ends_with(name, ".text") || !strcmp(name, ".plt"))
		return page_set__add(&text->starts, addr);

	/* Data begins on a page of its own, so any other section may be code by another name. */
	return addr % PAGE_BYTES ? 0 : page_set__add(&text->data, addr);
}

struct module_search {
	const char *proc_dir;
	module_section_fn fn;
	void *arg;
};

static int module_search__visit(void *arg, const char *name, u64 start, u64 size __maybe_unused)
{
	struct module_search *search = arg;
	int err = search->fn(search->arg, "", start);
	char dir_name[PATH_MAX], path[PATH_MAX];
	struct dirent *entry;
	DIR *dir;

	/* The name is in square brackets. */
	scnprintf(dir_name, sizeof(dir_name), "%s/../sys/module/%.*s/sections", search->proc_dir,
		  (int)strlen(name) - 2, name + 1);
	dir = opendir(dir_name);
	if (!dir)
		return err;

	while (!err && (entry = readdir(dir))) {
		unsigned long long addr;

		path__join(path, sizeof(path), dir_name, entry->d_name);
		if (!filename__read_xll(path, &addr))
			err = search->fn(search->arg, entry->d_name, addr);
	}
	closedir(dir);
	return err;
}

int module_sections__for_each(const char *proc_dir, module_section_fn fn, void *arg)
{
	struct module_search search = { proc_dir, fn, arg };
	char path[PATH_MAX];

	path__join(path, sizeof(path), proc_dir, "modules");
	if (symbol__restricted_filename(path, "/proc/modules"))
		return -EPERM;

	return modules__parse(path, &search, module_search__visit);
}

int module_text__add_modules(struct module_text *text, const char *proc_dir)
{
	return module_sections__for_each(proc_dir, module_text__add_section, text);
}

/* A blank page has one word over and over: zero if it is not mapped, or a trap if it is spare. */
static int page_is_blank(int fd, u64 offset)
{
	char page[PAGE_BYTES];

	if (preadn(fd, page, sizeof(page), offset) != sizeof(page))
		return -EIO;
	return !memcmp(page, page + sizeof(u32), sizeof(page) - sizeof(u32));
}

int module_text__for_each(struct module_text *text, int fd, u64 start, u64 len, u64 pgoff,
			  mapfn_t fn, void *data)
{
	u64 end = start;

	page_set__sort(&text->starts);
	page_set__sort(&text->data);
	page_set__sort(&text->functions);

	for (size_t i = 0; i < text->starts.nr; i++) {
		u64 first = text->starts.pages[i];
		int err = 0;

		if (first < end)
			continue;

		for (end = first; end - start < len && !page_set__has(&text->data, end);
		     end += PAGE_BYTES) {
			err = page_is_blank(fd, pgoff + (end - start));
			if (err)
				break;
		}

		/* With no sysfs and no KALLSYMS_ALL, only a function shows that a page is code. */
		while (text->has_modules && !text->data.nr && end > first &&
		       !page_set__has(&text->functions, end - PAGE_BYTES))
			end -= PAGE_BYTES;

		if (err >= 0 && end > first)
			err = fn(first, end - first, pgoff + (first - start), data);
		if (err < 0)
			return err;
	}
	return 0;
}

void module_text__exit(struct module_text *text)
{
	zfree(&text->starts.pages);
	zfree(&text->data.pages);
	zfree(&text->functions.pages);
}
