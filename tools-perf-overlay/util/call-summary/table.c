// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <inttypes.h>
#include <linux/kernel.h>
#include <linux/time64.h>
#include <linux/zalloc.h>
#include <stdlib.h>
#include <string.h>

#include "table.h"
#include "util/addr_location.h"
#include "util/dso.h"
#include "util/hist.h"
#include "util/int-hash.h"
#include "util/map.h"
#include "util/strlist.h"
#include "util/symbol.h"
#include "util/symbol_conf.h"
#include "util/time-utils.h"

char *call_table__escape(const char *text)
{
	char *copy = malloc(4 * strlen(text) + 1), *end = copy;

	if (!copy)
		return NULL;

	for (const u8 *first = (const u8 *)text, *c = first; *c; c++) {
		/* A terminal also obeys U+0080 to U+009F, which are two bytes each in UTF-8. */
		bool wide = (c[0] == 0xc2 && (c[1] & 0xe0) == 0x80) ||
			    (c > first && c[-1] == 0xc2 && (c[0] & 0xe0) == 0x80);

		if (*c < ' ' || *c == 0x7f || wide)
			end += sprintf(end, "\\x%02x", *c);
		else
			*end++ = *c;
	}
	*end = '\0';
	return copy;
}

static void call_row__delete(void *value)
{
	struct call_row *row = value;

	map__put(row->map);
	free(row->file);
	free(row->name);
	free(row);
}

void call_table__delete(struct hashmap **table)
{
	int_hash__delete(table, call_row__delete);
}

/* A row holds its map, and so its dso and symbol, so neither address is used again. */
long call_table__key(const struct addr_location *al)
{
	struct dso *dso = al->map ? map__dso(al->map) : NULL;

	if (al->sym)
		return (long)al->sym;
	return dso ? (long)RC_CHK_ACCESS(dso) : 0;
}

static bool is_graphed(const char *name)
{
	for (const char *list = symbol_conf.graph_function; list && *list; list += *list == ',') {
		size_t len = strcspn(list, ",");

		if (len == strlen(name) && !strncmp(name, list, len))
			return true;
		list += len;
	}
	return false;
}

struct call_row *call_table__findnew(struct hashmap *table, const struct addr_location *al,
				     u8 filtered)
{
	struct call_row *row = int_hash__find(table, call_table__key(al));
	const char *name = al->sym ? al->sym->name : "[unknown]", *file;

	if (row)
		return row;

	file = al->map ? dso__short_name(map__dso(al->map)) : "[unknown]";
	if (al->sym && symbol__inlined(al->sym)) {
		file = "inlined";
		if (symbol_conf.sym_list && strlist__has_entry(symbol_conf.sym_list, name))
			filtered &= ~BIT(HIST_FILTER__SYMBOL);
		else if (symbol_conf.sym_list)
			filtered |= BIT(HIST_FILTER__SYMBOL);
	}

	row = zalloc(sizeof(*row));
	if (!row)
		return NULL;

	row->name = call_table__escape(name);
	row->file = call_table__escape(file);
	row->map = map__get(al->map);
	row->sym = al->sym;
	row->filtered = filtered;
	if (!row->name || !row->file || int_hash__add(table, call_table__key(al), row)) {
		call_row__delete(row);
		return NULL;
	}
	row->graphed = is_graphed(name);
	return row;
}

bool call_span__beats(const struct call_span *span, const struct call_span *other)
{
	if (call_span__length(span) != call_span__length(other))
		return call_span__length(span) > call_span__length(other);
	return span->start != other->start ? span->start < other->start : span->tid < other->tid;
}

void call_row__add(struct call_row *row, const struct call_span *span, u64 calls, u64 cut)
{
	if (!(row->calls + row->cut) || call_span__beats(span, &row->longest))
		row->longest = *span;
	row->calls += calls;
	row->cut += cut;
}

static int compare_rows(const void *left, const void *right)
{
	const struct call_row *a = *(struct call_row * const *)left;
	const struct call_row *b = *(struct call_row * const *)right;

	if (a->total != b->total)
		return a->total < b->total ? 1 : -1;
	if (a->calls != b->calls)
		return a->calls < b->calls ? 1 : -1;
	return strcmp(a->name, b->name) ?: strcmp(a->file, b->file);
}

int call_span__window(const struct call_span *span, char buf[CALL_WINDOW_SIZE])
{
	int len = timestamp__scnprintf_nsec(span->start, buf, CALL_WINDOW_SIZE);

	buf[len++] = ',';
	return len + timestamp__scnprintf_nsec(span->end, buf + len, CALL_WINDOW_SIZE - len);
}

static void fprintf_time(u64 time, bool at_least, FILE *fp)
{
	fprintf(fp, " %10" PRIu64 ".%03u%c", time / (u64)NSEC_PER_USEC,
		(unsigned int)(time % NSEC_PER_USEC), at_least ? '+' : ' ');
}

static void call_row__fprintf_times(const struct call_row *row, int width, FILE *fp)
{
	char window[CALL_WINDOW_SIZE];

	fprintf_time(row->total, row->cut, fp);
	fprintf_time(row->self, row->cut, fp);
	fprintf_time(call_span__length(&row->longest), row->longest.cut, fp);
	call_span__window(&row->longest, window);
	fprintf(fp, " %7d  %-*s", row->longest.tid, width, window);
}

int call_table__fprintf(struct hashmap *table, bool timed, FILE *fp)
{
	struct call_row **rows = calloc(hashmap__size(table) + 1, sizeof(*rows));
	struct hashmap_entry *entry;
	char window[CALL_WINDOW_SIZE];
	size_t bucket, nr = 0;
	bool cut = false;
	int width = 0;

	if (!rows)
		return -ENOMEM;

	hashmap__for_each_entry(table, entry, bucket) {
		struct call_row *row = entry->pvalue;

		if (row->filtered || !(row->calls + row->cut))
			continue;
		rows[nr++] = row;
		width = max(width, call_span__window(&row->longest, window));
		cut |= row->cut;
	}
	if (!nr) {
		free(rows);
		return -ENODATA;
	}
	qsort(rows, nr, sizeof(*rows), compare_rows);

	fprintf(fp, "#%9s %6s", "Calls", "Cut");
	if (timed)
		fprintf(fp, " %14s  %14s  %14s  %7s  %-*s", "Total(us)", "Self(us)", "Longest(us)",
			"--tid", width, "--time");
	fputs("  Function\n", fp);

	for (size_t i = 0; i < nr; i++) {
		fprintf(fp, "%10" PRIu64 " %6" PRIu64, rows[i]->calls, rows[i]->cut);
		if (timed)
			call_row__fprintf_times(rows[i], width, fp);
		fprintf(fp, "  %s (%s)\n", rows[i]->name, rows[i]->file);
	}

	if (cut)
		fprintf(fp, "#\n# The start or the end of a cut call was not seen.%s\n",
			timed ? " A time with + has only the part that was." : "");
	free(rows);
	return 0;
}
