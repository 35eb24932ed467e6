/* SPDX-License-Identifier: GPL-2.0 */
/* The functions of a call summary, and how they are printed. */
#ifndef __PERF_CALL_SUMMARY_TABLE_H
#define __PERF_CALL_SUMMARY_TABLE_H

#include <linux/types.h>
#include <stdbool.h>
#include <stdio.h>

#include "util/hashmap.h"

struct addr_location;
struct dso;

/* One call, or the part that was seen if it is @cut. */
struct call_span {
	u64 start;
	u64 end;
	int tid;
	bool cut;
};

/**
 * struct call_row - one function, or all the code of one file that has no symbol
 * @name: its name
 * @dso: its file, or NULL
 * @calls: how many were seen from start to end
 * @cut: how many were not
 * @total: the time for which a thread was in any of them
 * @self: the part of that in which it was in no other function
 * @longest: the longest of them
 * @filtered: --symbols or --dsos leaves it out
 * @graphed: --graph-function names it
 */
struct call_row {
	char *name;
	struct dso *dso;
	u64 calls;
	u64 cut;
	u64 total;
	u64 self;
	struct call_span longest;
	bool filtered;
	bool graphed;
};

struct call_table {
	struct hashmap rows;
};

/* Set up a hashmap whose keys are pointers or integers. */
void call_hash__init(struct hashmap *map);
/* The pointer that @map has for @key, or NULL. */
void *call_hash__find(const struct hashmap *map, long key);
/* Returns 0 or -ENOMEM. */
int call_hash__add(struct hashmap *map, long key, void *value);

void call_table__init(struct call_table *table);
void call_table__exit(struct call_table *table);

/* What identifies the row of the code at @al. */
long call_table__key(const struct addr_location *al);
/* @al is from machine__resolve(). Returns NULL if memory is short. */
struct call_row *call_table__findnew(struct call_table *table, const struct addr_location *al);

void call_row__add(struct call_row *row, const struct call_span *span);

/* Only the counts are printed unless @timed. Returns 0, -ENOMEM, or -ENODATA with no rows. */
int call_table__fprintf(struct call_table *table, bool timed, FILE *fp);

#endif /* __PERF_CALL_SUMMARY_TABLE_H */
