/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_DWARF_WALK_H
#define __PERF_DWARF_WALK_H

#include <elfutils/libdw.h>

struct hashmap;

/*
 * A quicker cu_walk_functions_at(), for many addresses of one file. *@index keeps
 * what has been read of that file, and is NULL at first. The walk ends early if
 * @callback returns other than zero. Returns 0 or -ENOMEM.
 */
int dwarf_walk__functions_at(struct hashmap **index, Dwarf_Die *cu_die, Dwarf_Addr addr,
			     int (*callback)(Dwarf_Die *die, void *data), void *data);
void dwarf_walk__delete(struct hashmap **index);

#endif /* __PERF_DWARF_WALK_H */
