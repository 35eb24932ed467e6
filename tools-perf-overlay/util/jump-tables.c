// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <internal/lib.h>
#include <linux/kernel.h>
#include <linux/zalloc.h>
#include <stdbool.h>
#include <string.h>

#include "jump-tables.h"
#include "module-text.h"
#include "util.h"

struct jump_table_bound {
	u64 addr;
	bool is_table;
};

static int jump_tables__add(struct jump_tables *tables, u64 addr, bool is_table)
{
	if (realloc_array_as_needed(tables->bounds, tables->sz, tables->nr, NULL))
		return -ENOMEM;

	tables->bounds[tables->nr++] = (struct jump_table_bound){ addr, is_table };
	return 0;
}

int jump_tables__add_symbol(struct jump_tables *tables, const char *name, u64 addr)
{
	bool starts = !strcmp(name, "__start___jump_table");

	if (!starts && strcmp(name, "__stop___jump_table"))
		return 0;
	return jump_tables__add(tables, addr, starts);
}

static int jump_tables__add_section(void *tables, const char *name, u64 addr)
{
	return jump_tables__add(tables, addr, !strcmp(name, "__jump_table"));
}

int jump_tables__add_modules(struct jump_tables *tables, const char *proc_dir)
{
	return module_sections__for_each(proc_dir, jump_tables__add_section, tables);
}

/* sysfs gives no sizes. A table ends at the next section, or at the zeros before that. */
static u64 jump_tables__size(const struct jump_tables *tables, u64 addr, u64 room, int fd,
			     u64 offset)
{
	struct { u64 places, key; } entries[256];
	u64 size = 0;

	for (size_t i = 0; i < tables->nr; i++) {
		if (tables->bounds[i].addr > addr)
			room = min(room, tables->bounds[i].addr - addr);
	}

	for (size_t i = 0; size + sizeof(*entries) <= room; size += sizeof(*entries)) {
		size_t len = min_t(u64, room - size, sizeof(entries));

		if ((!i && preadn(fd, entries, len, offset + size) != (ssize_t)len) ||
		    !entries[i].places)
			break;
		i = (i + 1) % ARRAY_SIZE(entries);
	}
	return size;
}

int jump_tables__for_each(struct jump_tables *tables, int fd, u64 start, u64 len, u64 pgoff,
			  mapfn_t fn, void *data)
{
	int err = 0;

	for (size_t i = 0; !err && i < tables->nr; i++) {
		u64 addr = tables->bounds[i].addr, at = addr - start, size;

		if (!tables->bounds[i].is_table || at >= len)
			continue;
		size = jump_tables__size(tables, addr, len - at, fd, pgoff + at);
		if (size)
			err = fn(addr, size, pgoff + at, data);
	}
	return err;
}

void jump_tables__exit(struct jump_tables *tables)
{
	zfree(&tables->bounds);
}
