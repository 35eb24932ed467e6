/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Where the kernel has code outside its own image: in modules, BPF programs,
 * trampolines and kprobe pages. Their data and much else lie in between.
 */
#ifndef __PERF_MODULE_TEXT_H
#define __PERF_MODULE_TEXT_H

#include <linux/types.h>
#include <stdbool.h>
#include <stddef.h>

#include "symbol.h"

typedef int (*module_section_fn)(void *arg, const char *name, u64 addr);

/*
 * Call @fn for the start of each module that @proc_dir lists, with an empty name,
 * and for its sections if sysfs is beside that.
 */
int module_sections__for_each(const char *proc_dir, module_section_fn fn, void *arg);

struct page_set {
	u64 *pages;
	size_t nr;
	size_t sz;
};

/**
 * struct module_text - what is known of those pages. It starts as all zeros.
 * @starts: have code, which may go on in the pages that follow
 * @data: have data
 * @functions: have a function's symbol, though the function may have been freed
 * @has_modules: whether any module is loaded
 */
struct module_text {
	struct page_set starts;
	struct page_set data;
	struct page_set functions;
	bool has_modules;
};

/* Add a line of kallsyms whose @name ends with that of a module. */
int module_text__add_symbol(struct module_text *text, const char *name, char type, u64 addr);
/* Add the modules that @proc_dir lists, and their sections if sysfs is beside it. */
int module_text__add_modules(struct module_text *text, const char *proc_dir);
/* Call @fn for each run of code in a segment of the kcore that is open as @fd. */
int module_text__for_each(struct module_text *text, int fd, u64 start, u64 len, u64 pgoff,
			  mapfn_t fn, void *data);
void module_text__exit(struct module_text *text);

#endif /* __PERF_MODULE_TEXT_H */
