// SPDX-License-Identifier: GPL-2.0
#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <errno.h>
#include <linux/err.h>
#include <linux/kernel.h>
#include <linux/zalloc.h>
#include <stdlib.h>
#include <string.h>

#include "debug.h"
#include "dso-source.h"
#include "dso.h"
#include "dwarf-aux.h"
#include "hashmap.h"
#include "srcline.h"
#include "symbol.h"
#include "util.h"

/* Some code of @owner. @enclosing is one more than the index of the span that it lies in. */
struct span {
	u64 low;
	u64 high;
	void *owner;
	size_t order;
	size_t enclosing;
};

struct spans {
	struct span *all;
	size_t nr;
	size_t max;
};

/*
 * A compilation unit. Its @calls are @read when they are first asked for. Below @discarded_end,
 * it also describes code that the linker has dropped.
 */
struct unit {
	struct unit *next;
	Dwarf_Die *die;
	struct spans calls;
	u64 discarded_end;
	bool read;
};

struct listed_call {
	struct inlined_call call;
	struct listed_call *next;
	Dwarf_Die die;
};

/**
 * struct dso_source - what has been read of one file
 * @dso: owns the debug information. It is a private one, as util/srcline.c may close a dso's.
 * @code: the spans of the units
 * @units: all of those
 * @calls: all their calls
 * @symbols: by the name that DWARF gives
 */
struct dso_source {
	struct dso *dso;
	struct spans code;
	struct unit *units;
	struct listed_call *calls;
	struct hashmap *symbols;
};

static int spans__add(struct spans *spans, Dwarf_Die *die, void *owner)
{
	Dwarf_Addr base, low, high;
	ptrdiff_t next = 0;

	while ((next = dwarf_ranges(die, next, &base, &low, &high)) > 0) {
		if (!low || low >= high)
			continue;
		if (realloc_array_as_needed(spans->all, spans->max, spans->nr, NULL))
			return -ENOMEM;
		spans->all[spans->nr] = (struct span){ low, high, owner, spans->nr, 0 };
		spans->nr++;
	}
	return 0;
}

/* An outer call is added before those within it, so of two that start together it comes first. */
static int compare_spans(const void *left, const void *right)
{
	const struct span *a = left, *b = right;

	if (a->low != b->low)
		return a->low < b->low ? -1 : 1;
	return a->order < b->order ? -1 : 1;
}

/* Of the first @nr spans, which start by @addr, the innermost that has it, counted from one. */
static size_t spans__enclosing(const struct spans *spans, size_t nr, u64 addr)
{
	while (nr && spans->all[nr - 1].high <= addr)
		nr = spans->all[nr - 1].enclosing;
	return nr;
}

static void spans__sort(struct spans *spans)
{
	if (spans->nr)
		qsort(spans->all, spans->nr, sizeof(*spans->all), compare_spans);
	for (size_t i = 0; i < spans->nr; i++)
		spans->all[i].enclosing = spans__enclosing(spans, i, spans->all[i].low);
}

/* The owner of @addr, or NULL. This lowers *@end to where that changes. */
static void *spans__find(const struct spans *spans, u64 addr, u64 *end)
{
	size_t nr = 0, after = spans->nr;

	while (nr < after) {
		size_t middle = nr + (after - nr) / 2;

		if (spans->all[middle].low <= addr)
			nr = middle + 1;
		else
			after = middle;
	}
	if (nr < spans->nr)
		*end = min(*end, spans->all[nr].low);

	nr = spans__enclosing(spans, nr, addr);
	if (!nr)
		return NULL;
	*end = min(*end, spans->all[nr - 1].high);
	return spans->all[nr - 1].owner;
}

static struct symbol *source__symbol(struct dso_source *source, Dwarf_Die *die)
{
	const char *name = die_get_linkage_name(die) ?: die_name(die) ?: "??";
	struct symbol *sym;

	if (hashmap__find(source->symbols, name, &sym))
		return sym;

	sym = new_inline_sym(source->dso, NULL, name);
	if (sym &&
	    hashmap_insert(source->symbols, (long)name, (long)sym, HASHMAP_ADD, NULL, NULL)) {
		symbol__delete(sym);
		return NULL;
	}
	return sym;
}

/* A linker describes the code that it drops as at address 0, from where it can overlap the rest. */
static bool unit__note_discarded(struct unit *unit, Dwarf_Die *die)
{
	Dwarf_Addr base, low, high;
	bool discarded = false;
	ptrdiff_t next = 0;

	while ((next = dwarf_ranges(die, next, &base, &low, &high)) > 0) {
		if (low)
			continue;
		unit->discarded_end = max_t(u64, unit->discarded_end, high);
		discarded = true;
	}
	return discarded;
}

static int source__read_calls(struct dso_source *source, struct unit *unit, Dwarf_Die *parent,
			      const struct inlined_call *outer, int depth)
{
	Dwarf_Die die;
	int err = 0;

	if (depth > MAX_INLINE_NEST || dwarf_child(parent, &die))
		return 0;

	do {
		const struct inlined_call *inner = outer;
		int tag = dwarf_tag(&die);

		if (tag == DW_TAG_inlined_subroutine) {
			struct listed_call *listed = malloc(sizeof(*listed));

			if (!listed)
				return -ENOMEM;
			listed->call.outer = outer;
			listed->call.sym = source__symbol(source, &die);
			listed->call.level = outer ? outer->level + 1 : 0;
			listed->next = source->calls;
			listed->die = die;
			source->calls = listed;
			inner = &listed->call;
			err = inner->sym ? spans__add(&unit->calls, &die, &listed->call) : -ENOMEM;
		} else if (tag == DW_TAG_subprogram) {
			if (unit__note_discarded(unit, &die))
				continue;
			inner = NULL;
		}
		err = err ?: source__read_calls(source, unit, &die, inner, depth + 1);
	} while (!err && !dwarf_siblingof(&die, &die));
	return err;
}

/* The unit that has @addr, or NULL. This sets *@end to where that changes. */
static struct unit *source__unit(struct dso_source *source, u64 addr, u64 *end)
{
	struct unit *unit;

	*end = UINT64_MAX;
	unit = spans__find(&source->code, addr, end);
	if (unit && !unit->read) {
		unit->read = true;
		unit__note_discarded(unit, unit->die);
		if (source__read_calls(source, unit, unit->die, NULL, 0))
			pr_warning_once("Not enough memory to read all the inlined functions.\n");
		spans__sort(&unit->calls);
	}
	return unit;
}

const struct inlined_call *dso_source__inlined(struct dso_source *source, u64 addr, u64 *end)
{
	struct unit *unit = source__unit(source, addr, end);

	return unit ? spans__find(&unit->calls, addr, end) : NULL;
}

const char *dso_source__line(struct dso_source *source, u64 addr, int *line)
{
	u64 end;
	struct unit *unit = source__unit(source, addr, &end);
	Dwarf_Line *row = unit ? dwarf_getsrc_die(unit->die, addr) : NULL;

	/* libdw mixes the rows of dropped code with the real ones, so no row here is sure. */
	if (unit && addr < unit->discarded_end) {
		*line = 0;
		return dwarf_diename(unit->die);
	}
	return row && !dwarf_lineno(row, line) ? dwarf_linesrc(row, NULL, NULL) : NULL;
}

const char *dso_source__directory(struct dso_source *source, u64 addr)
{
	u64 end = UINT64_MAX;
	struct unit *unit = spans__find(&source->code, addr, &end);

	return unit ? cu_get_comp_dir(unit->die) : NULL;
}

const char *inlined_call__site(const struct inlined_call *call, int *line)
{
	Dwarf_Die unit, die = container_of(call, struct listed_call, call)->die;
	Dwarf_Attribute attribute;
	Dwarf_Files *files;
	Dwarf_Word index;

	*line = max(die_get_call_lineno(&die), 0);
	/* die_get_call_file() looks in the unit of the function, which with LTO is another. */
	if (dwarf_formudata(dwarf_attr(&die, DW_AT_call_file, &attribute), &index) ||
	    !dwarf_diecu(&die, &unit, NULL, NULL) || dwarf_getsrcfiles(&unit, &files, NULL))
		return NULL;
	return dwarf_filesrc(files, index, NULL, NULL);
}

const char *inlined_call__declared(const struct inlined_call *call, int *line)
{
	Dwarf_Die die = container_of(call, struct listed_call, call)->die;

	if (dwarf_decl_line(&die, line))
		*line = 0;
	return die_get_decl_file(&die);
}

static size_t hash_name(long key, void *ctx __maybe_unused)
{
	return str_hash((const char *)key);
}

static bool names_are_equal(long a, long b, void *ctx __maybe_unused)
{
	return !strcmp((const char *)a, (const char *)b);
}

static int source__read_units(struct dso_source *source)
{
	Dwfl *dwfl = dso__libdw_dwfl(source->dso);
	Dwarf_Die *die = NULL;
	Dwarf_Addr bias;

	while (dwfl && (die = dwfl_nextcu(dwfl, die, &bias))) {
		struct unit *unit = zalloc(sizeof(*unit));

		if (!unit)
			return -ENOMEM;
		unit->die = die;
		unit->next = source->units;
		source->units = unit;
		if (spans__add(&source->code, die, unit))
			return -ENOMEM;
	}
	spans__sort(&source->code);
	return source->code.nr ? 0 : -ENODATA;
}

struct dso_source *dso_source__new(struct dso *dso)
{
	struct dso_source *source = zalloc(sizeof(*source));

	if (!source)
		return NULL;

	source->dso = dso__new(dso__symsrc_filename(dso) ?: dso__long_name(dso));
	source->symbols = hashmap__new(hash_name, names_are_equal, NULL);
	if (source->dso && !IS_ERR(source->symbols) && !source__read_units(source))
		return source;

	dso_source__delete(source);
	return NULL;
}

void dso_source__delete(struct dso_source *source)
{
	struct hashmap_entry *entry;
	size_t bucket;

	if (!source)
		return;

	if (!IS_ERR(source->symbols)) {
		hashmap__for_each_entry(source->symbols, entry, bucket)
			symbol__delete(entry->pvalue);
		hashmap__free(source->symbols);
	}
	for (struct listed_call *call; (call = source->calls); free(call))
		source->calls = call->next;
	for (struct unit *unit; (unit = source->units); free(unit)) {
		source->units = unit->next;
		free(unit->calls.all);
	}
	free(source->code.all);
	dso__put(source->dso);
	free(source);
}
