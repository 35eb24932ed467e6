/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Where the kernel and its modules have their __jump_table, which lists the
 * instructions that static keys change. It holds addresses, and no state.
 */
#ifndef __PERF_JUMP_TABLES_H
#define __PERF_JUMP_TABLES_H

#include <linux/types.h>
#include <stddef.h>

#include "symbol.h"

struct jump_table_bound;

/* All zeros is none. @bounds are where a table or something else starts. */
struct jump_tables {
	struct jump_table_bound *bounds;
	size_t nr;
	size_t sz;
};

/* Add a line of kallsyms. */
int jump_tables__add_symbol(struct jump_tables *tables, const char *name, u64 addr);
/* Add the modules that @proc_dir lists, if sysfs is beside it. */
int jump_tables__add_modules(struct jump_tables *tables, const char *proc_dir);
/* Call @fn for each table in a segment of the kcore that is open as @fd. */
int jump_tables__for_each(struct jump_tables *tables, int fd, u64 start, u64 len, u64 pgoff,
			  mapfn_t fn, void *data);
void jump_tables__exit(struct jump_tables *tables);

#endif /* __PERF_JUMP_TABLES_H */
