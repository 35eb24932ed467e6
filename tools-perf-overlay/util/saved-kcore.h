/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The copy of /proc/kcore that was made for a recording. The kernel relocates
 * and patches its code, so only that copy has the instructions that ran, even
 * where symbols and debug information come from vmlinux and the modules' files.
 */
#ifndef __PERF_SAVED_KCORE_H
#define __PERF_SAVED_KCORE_H

#include <linux/types.h>
#include <stdbool.h>
#include <stddef.h>

#include "symbol.h"

struct dso;
struct machine;

/* @dir holds what kcore_copy() wrote. Nothing happens if it does not. */
void machine__open_saved_kcore(struct machine *machine, const char *dir);
void machine__close_saved_kcore(struct machine *machine);
/* The kallsyms file beside the copy, or NULL if there is no copy. */
const char *machine__saved_kallsyms(const struct machine *machine);

/* Whether reads of @dso's data go to the copy first. */
bool dso__uses_saved_kcore(const struct dso *dso, const struct machine *machine);
/* Whether the copy has code of @dso. */
bool dso__in_saved_kcore(struct dso *dso, struct machine *machine);
/* Narrow @start and @end to the run of code that the copy has at @addr. False if it has none. */
bool machine__clip_to_saved_kcore(const struct machine *machine, u64 addr, u64 *start, u64 *end);
/* Call @fn for each run of @code in the copy, or else for each jump table, until it fails. */
int machine__walk_saved_kcore(const struct machine *machine, bool code, mapfn_t fn, void *data);
/* Whether the copy has all @size bytes at @addr. */
bool machine__read_saved_kcore(const struct machine *machine, u64 addr, void *data, size_t size);
/* The kernel's maps are now those of the kcore beside @kallsyms. Give each module its own DSO. */
void machine__name_kcore_modules(struct machine *machine, const char *kallsyms);
/*
 * @data is for @size bytes at @offset in @dso. Overwrite those that the copy
 * has, and return whether there were any.
 */
bool dso__read_saved_kcore(struct dso *dso, struct machine *machine, u64 offset, char *data,
			   size_t size);

#endif /* __PERF_SAVED_KCORE_H */
