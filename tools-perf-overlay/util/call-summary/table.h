/* SPDX-License-Identifier: GPL-2.0 */
/* The functions of a call summary, and how they are printed. */
#ifndef __PERF_CALL_SUMMARY_TABLE_H
#define __PERF_CALL_SUMMARY_TABLE_H

#include <linux/types.h>
#include <stdbool.h>
#include <stdio.h>

struct addr_location;
struct hashmap;
struct map;
struct symbol;

/* One call, or the part that was seen if it is @cut. */
struct call_span {
	u64 start;
	u64 end;
	int tid;
	bool cut;
};

static inline u64 call_span__length(const struct call_span *span)
{
	return span->end - span->start;
}

/* Whether it is longer. Threads come in no fixed order, so the earlier of two equal ones is. */
bool call_span__beats(const struct call_span *span, const struct call_span *other);

/* Write its times as --time takes them, and return their length. */
#define CALL_WINDOW_SIZE	64
int call_span__window(const struct call_span *span, char buf[CALL_WINDOW_SIZE]);

/**
 * struct call_row - one function, or all the code of one file that has no symbol
 * @name: its name, from call_table__escape()
 * @file: that of its file, likewise, or "inlined"
 * @map: any map of that file, or NULL
 * @sym: its symbol, or NULL
 * @calls: how many were seen from start to end
 * @cut: how many were not
 * @total: the time for which a thread was in any of them
 * @self: the part of that in which it was in no other function
 * @longest: the longest of them
 * @filtered: --symbols or --dsos leaves it out
 * @graphed: --graph-function names it
 * @priv: for the fold
 */
struct call_row {
	char *name;
	char *file;
	struct map *map;
	struct symbol *sym;
	u64 calls;
	u64 cut;
	u64 total;
	u64 self;
	struct call_span longest;
	bool filtered;
	bool graphed;
	void *priv;
};

/* A copy of @text that has \xNN for each control character, or NULL if memory is short. */
char *call_table__escape(const char *text);

/* A table is an int_hash of rows. This frees *@table, which may be NULL. */
void call_table__delete(struct hashmap **table);

/* What identifies the row of the code at @al. */
long call_table__key(const struct addr_location *al);
/* @filtered is what machine__resolve() says of that code. Returns NULL if memory is short. */
struct call_row *call_table__findnew(struct hashmap *table, const struct addr_location *al,
				     u8 filtered);

/* Add so many whole @calls and @cut ones, of which @span is the longest. */
void call_row__add(struct call_row *row, const struct call_span *span, u64 calls, u64 cut);

/* Only the counts are printed unless @timed. Returns 0, -ENOMEM, or -ENODATA with no rows. */
int call_table__fprintf(struct hashmap *table, bool timed, FILE *fp);

#endif /* __PERF_CALL_SUMMARY_TABLE_H */
