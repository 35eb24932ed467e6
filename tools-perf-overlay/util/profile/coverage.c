// SPDX-License-Identifier: GPL-2.0
/*
 * An optimizer moves a line's instructions to where the line does not run, and
 * leaves the mark of a statement where it has no instructions. Either alone
 * would cover a line that never ran. So a line has run only if one of its
 * statements was reached and one of its instructions ran. A line of which that
 * cannot be told is left out.
 */
#include <dwarf.h>
#include <errno.h>
#include <linux/kernel.h>
#include <linux/sizes.h>
#include <linux/unaligned.h>
#include <stdlib.h>
#include <string.h>

#include "coverage.h"
#include "util/array.h"
#include "util/dso.h"
#include "util/dwarf-aux.h"
#include "util/map.h"
#include "util/util.h"

/* Far deeper than any compiler nests its DIEs. */
#define MAX_DEPTH	1024

#define A64_ADRP_MASK	0x9f000000
#define A64_ADRP	0x90000000

enum outcome {
	NOT_TAKEN,
	TAKEN,
	UNCONDITIONAL,
};

/* @unit is the first one with lines for it: several may describe a function of a header. */
struct function {
	const char *name;
	u64 start;
	u64 end;
	Dwarf_Die *unit;
	bool listed;
};

/**
 * struct row - one of the line table
 * @path: its source file
 * @function: has its code
 * @start: the address of that
 * @end: the address after it, which is @start if it has none
 * @count: how often it ran as a part of its line
 * @line: that line
 * @is_statement: a statement begins here
 * @listed: the line has an item
 * @inlined: it is in an inlined function that has been dealt with
 * @is_call: it is not of the table, and stands for the code of an inlined call on its line
 */
struct row {
	const char *path;
	struct function *function;
	u64 start;
	u64 end;
	u64 count;
	int line;
	bool is_statement;
	bool listed;
	bool inlined;
	bool is_call;
};

/**
 * struct coverage - the counts, and the items that have been found so far
 * @out: says which binary. All addresses here are those at which that was linked.
 * @source: its debug information
 * @list: the result
 * @insns: how often each instruction ran
 * @arrivals: how often a branch led to each, whether taken or not
 * @outcomes: from each branch to an enum outcome
 * @jumps: all the jumps, but from their target to their source
 * @starts: from the address of each function to its index
 * @functions: by the index of their symbols
 * @unit: the present compilation unit
 * @rows: its rows, by address, and then those of its inlined calls
 * @nr_rows: how many the former are
 * @nr_calls: how many the latter are
 * @max_rows: the room in @rows
 * @error: 0 or -ENOMEM
 */
struct coverage {
	const struct profile_output *out;
	struct profile_source *source;
	struct coverage_list *list;
	struct profile_pairs insns;
	struct profile_pairs arrivals;
	struct profile_pairs outcomes;
	struct profile_pairs jumps;
	struct profile_pairs starts;
	struct function *functions;
	Dwarf_Die *unit;
	struct row *rows;
	size_t nr_rows;
	size_t nr_calls;
	size_t max_rows;
	int error;
};

static int coverage__count(struct coverage *cov)
{
	const struct profile_output *out = cov->out;

	for (size_t i = 0; i < out->profile->nr_blocks; i++) {
		const struct profile_block *block = &out->profile->blocks[i];
		u64 start = profile_output__vaddr(out, block->start);
		u64 target = profile_output__vaddr(out, block->target);
		u64 last = profile_output__last_vaddr(out, block);
		bool taken = profile_block__branches(block);

		for (u64 addr = start; start && addr <= last; addr += block->step)
			profile_pairs__add(&cov->insns, addr, 0, block->count);
		if (block->exit == PROFILE_EXIT_UNKNOWN || (!taken && !block->conditional))
			continue;
		if (last)
			profile_pairs__add(&cov->outcomes, last,
					   block->conditional ? taken : UNCONDITIONAL,
					   block->count);
		if (target)
			profile_pairs__add(&cov->arrivals, target, 0, block->count);
		if (target && block->exit == PROFILE_EXIT_JUMP)
			profile_pairs__add(&cov->jumps, target, last, block->count);
	}
	return profile_pairs__sort(&cov->insns) ?: profile_pairs__sort(&cov->arrivals) ?:
	       profile_pairs__sort(&cov->outcomes) ?: profile_pairs__sort(&cov->jumps);
}

/* The kernel runs an instruction that has a probe on it, so the trace only shows it reached. */
static u64 coverage__runs(const struct coverage *cov, u64 addr)
{
	u64 arrivals = profile_pairs__count(&cov->arrivals, addr, 0);

	return max(arrivals, profile_pairs__count(&cov->insns, addr, 0));
}

/* How many of the runs of @addr did not come by a jump from @start up to @end. */
static u64 coverage__runs_but_jumps(const struct coverage *cov, u64 addr, u64 start, u64 end)
{
	const struct profile_pairs *jumps = &cov->jumps;
	u64 count = coverage__runs(cov, addr);

	for (size_t i = profile_pairs__seek(jumps, addr);
	     i < jumps->nr && jumps->pairs[i].from == addr; i++) {
		if (jumps->pairs[i].to >= start && jumps->pairs[i].to < end)
			count -= min(count, jumps->pairs[i].count);
	}
	return count;
}

static int coverage__read_symbols(struct coverage *cov)
{
	Dwarf_Addr bias, addr;
	Dwfl_Module *module = profile_source__module(cov->source, &bias);
	int nr = module ? max(dwfl_module_getsymtab(module), 0) : 0;
	const char *name;
	GElf_Sym sym;

	cov->functions = calloc(nr + 1, sizeof(*cov->functions));
	if (!cov->functions)
		return -ENOMEM;

	for (int i = 0; i < nr; i++) {
		name = dwfl_module_getsym_info(module, i, &sym, &addr, NULL, NULL, NULL);
		if (!name || GELF_ST_TYPE(sym.st_info) != STT_FUNC || !sym.st_size)
			continue;
		/* The lowest bit marks T32 code. */
		addr = (addr - bias) & ~1ULL;
		cov->functions[i] = (struct function){
			.name = name, .start = addr, .end = addr + sym.st_size,
		};
		profile_pairs__add(&cov->starts, addr, i, 0);
	}
	return profile_pairs__sort(&cov->starts);
}

static struct function *coverage__function(const struct coverage *cov, u64 addr)
{
	size_t after = profile_pairs__seek(&cov->starts, addr + 1);
	struct function *function = after ? &cov->functions[cov->starts.pairs[after - 1].to] : NULL;

	return function && addr < function->end ? function : NULL;
}

/*
 * The linker moves the rows of a function that it drops to address zero. libdw sorts them
 * in among those of any real code that is linked that low. Return where they end.
 */
static u64 coverage__dropped_end(const struct coverage *cov, Dwarf_Lines *lines, size_t nr)
{
	Dwarf_Addr addr, end = 0;
	bool is_end;

	for (size_t i = 0; i < nr && !dwarf_lineaddr(dwarf_onesrcline(lines, i), &addr); i++) {
		const struct function *function = coverage__function(cov, addr - 1);

		if ((!i && addr) || addr >= SZ_1M)
			break;
		if (!dwarf_lineendsequence(dwarf_onesrcline(lines, i), &is_end) && is_end &&
		    (!function || function->end != addr))
			end = addr;
	}
	return end;
}

/* The A64 instruction at @addr, or zero if there is none. */
static u32 coverage__a64_insn(const struct coverage *cov, u64 addr)
{
	const struct profile_binary *binary = cov->out->binary;
	u8 insn[4];

	if (!binary->is_conditional || !profile_layout__from_vaddr(cov->out->layout, addr, &addr) ||
	    dso__data_read_offset(map__dso(binary->map), binary->machine, addr, insn,
				  sizeof(insn)) != sizeof(insn))
		return 0;
	return get_unaligned_le32(insn);
}

static int coverage__read_rows(struct coverage *cov)
{
	Dwarf_Lines *lines;
	u64 dropped_end;
	size_t nr;

	cov->nr_rows = 0;
	cov->nr_calls = 0;
	if (dwarf_getsrclines(cov->unit, &lines, &nr))
		return 0;

	free(cov->rows);
	cov->max_rows = nr + 1;
	cov->rows = calloc(cov->max_rows, sizeof(*cov->rows));
	if (!cov->rows)
		return -ENOMEM;

	dropped_end = coverage__dropped_end(cov, lines, nr);
	for (size_t i = 0; i + 1 < nr; i++) {
		Dwarf_Line *line = dwarf_onesrcline(lines, i);
		const char *file = dwarf_linesrc(line, NULL, NULL);
		struct row *row = &cov->rows[cov->nr_rows];
		Dwarf_Addr start, end;
		bool is_end;

		if (!file || dwarf_lineno(line, &row->line) || row->line <= 0 ||
		    dwarf_lineendsequence(line, &is_end) || is_end ||
		    dwarf_linebeginstatement(line, &row->is_statement) ||
		    dwarf_lineaddr(line, &start) || start < dropped_end ||
		    dwarf_lineaddr(dwarf_onesrcline(lines, i + 1), &end))
			continue;

		/* A module's init code has been freed, so it has no place in the layout. */
		row->function = coverage__function(cov, start);
		if (!row->function || (row->function->unit ?: cov->unit) != cov->unit ||
		    !profile_layout__from_vaddr(cov->out->layout, start, &row->start))
			continue;

		row->function->unit = cov->unit;
		row->start = start;
		row->end = min_t(u64, end, row->function->end);
		/* clang hoists the first half of an address, and marks it as a statement too. */
		if (row->end == start + 4 &&
		    (coverage__a64_insn(cov, start) & A64_ADRP_MASK) == A64_ADRP)
			row->end = start;
		row->path = profile_source__path(cov->source, cov->unit, file);
		if (!row->path)
			return -ENOMEM;
		cov->nr_rows++;
	}
	return 0;
}

/* The first row at @addr or later. It may be the one after the last. */
static struct row *coverage__seek_row(const struct coverage *cov, u64 addr)
{
	return &cov->rows[array__seek(cov->rows, cov->nr_rows, start, addr)];
}

static void coverage__add(struct coverage *cov, struct coverage_item item)
{
	struct coverage_list *list = cov->list;

	if (!item.path || realloc_array_as_needed(list->items, list->max, list->nr, NULL))
		cov->error = -ENOMEM;
	else
		list->items[list->nr++] = item;
}

static void coverage__add_branch(struct coverage *cov, const struct row *row, u64 addr)
{
	coverage__add(cov, (struct coverage_item){
		.kind = COVERAGE_BRANCH, .path = row->path, .line = row->line, .addr = addr,
		.count = profile_pairs__count(&cov->outcomes, addr, NOT_TAKEN),
		.taken = profile_pairs__count(&cov->outcomes, addr, TAKEN),
	});
}

static void coverage__add_branches(struct coverage *cov, const struct row *row)
{
	const struct profile_binary *binary = cov->out->binary;
	const struct profile_pairs *outcomes = &cov->outcomes;

	/* The profile lacks the branches that never ran, so find them in the code if possible. */
	for (u64 addr = row->start; binary->is_conditional && addr < row->end; addr += 4) {
		if (binary->is_conditional(coverage__a64_insn(cov, addr)))
			coverage__add_branch(cov, row, addr);
	}
	if (binary->is_conditional)
		return;

	for (size_t i = profile_pairs__seek(outcomes, row->start);
	     i < outcomes->nr && outcomes->pairs[i].from < row->end; i++) {
		if (outcomes->pairs[i].to != UNCONDITIONAL &&
		    (!i || outcomes->pairs[i - 1].from != outcomes->pairs[i].from))
			coverage__add_branch(cov, row, outcomes->pairs[i].from);
	}
}

/*
 * How often the statement @row was reached. @code is the next row with code of its line, or NULL.
 * The mark of one with no code may be the last of the block before. A jump to its address
 * then passes it by, so jumps count only if the line's code follows with no branch between.
 */
static u64 coverage__reached(const struct coverage *cov, const struct row *row,
			     const struct row *code)
{
	const struct profile_pairs *outcomes = &cov->outcomes;
	size_t branch = profile_pairs__seek(outcomes, row->start);

	if (code && (branch == outcomes->nr || code->start <= outcomes->pairs[branch].from))
		return coverage__runs(cov, row->start);
	return coverage__runs_but_jumps(cov, row->start, 0, UINT64_MAX);
}

/* These @nr @rows are all those of one line in one function, by address. */
static void coverage__add_line(struct coverage *cov, struct row **rows, size_t nr)
{
	bool has_statement = false, came_near = false;
	const struct row *code = NULL;
	u64 reached = 0, ran = 0;

	for (size_t i = nr; i--;) {
		struct row *row = rows[i];
		u64 runs = coverage__runs(cov, row->start);

		if (row->start < row->end) {
			code = row;
			row->count = runs;
			ran = max(ran, runs);
		}
		if (!row->is_call)
			coverage__add_branches(cov, row);
		if (row->is_statement) {
			has_statement = true;
			came_near |= runs;
			reached = max(reached, coverage__reached(cov, row, code));
		}
	}

	came_near |= ran;
	ran = min(ran, reached);
	for (size_t i = 0; i < nr; i++) {
		rows[i]->count = min(rows[i]->count, ran);
		rows[i]->listed = code && has_statement && (ran || !came_near);
	}
	if (rows[0]->listed || came_near)
		coverage__add(cov, (struct coverage_item){
			.kind = COVERAGE_LINE, .path = rows[0]->path, .line = rows[0]->line,
			.count = ran, .unsure = came_near,
		});
}

static int row__compare_lines(const struct row *a, const struct row *b)
{
	return profile__order(a->function->start, b->function->start) ?:
	       profile__order((uintptr_t)a->path, (uintptr_t)b->path) ?: a->line - b->line;
}

static int row__compare(const void *left, const void *right)
{
	const struct row *a = *(void * const *)left, *b = *(void * const *)right;

	return row__compare_lines(a, b) ?: profile__order(a->start, b->start) ?:
	       profile__order(a->end, b->end);
}

static int coverage__add_lines(struct coverage *cov)
{
	size_t nr = cov->nr_rows + cov->nr_calls;
	struct row **rows = calloc(nr + 1, sizeof(*rows));

	if (!rows)
		return -ENOMEM;

	for (size_t i = 0; i < nr; i++)
		rows[i] = &cov->rows[i];
	qsort(rows, nr, sizeof(*rows), row__compare);

	for (size_t first = 0, end = 0; first < nr; first = end) {
		while (end < nr && !row__compare_lines(rows[first], rows[end]))
			end++;
		coverage__add_line(cov, rows + first, end - first);
	}
	free(rows);
	return cov->error;
}

/* Add a function, with as much as @die says of it. With -gline-tables-only, that is little. */
static void coverage__add_function(struct coverage *cov, Dwarf_Die *die, struct coverage_item item)
{
	const char *file = die ? die_get_decl_file(die) : NULL;
	int line;

	item.kind = COVERAGE_FUNCTION;
	if (file && !dwarf_decl_line(die, &line) && line > 0) {
		item.path = profile_source__path(cov->source, cov->unit, file);
		item.line = line;
		item.heads = true;
	}
	if (die && (file || !item.name))
		item.name = die_get_linkage_name(die) ?: dwarf_diename(die) ?: item.name;
	if (item.name && item.line)
		coverage__add(cov, item);
}

/* @die may be NULL. */
static void coverage__add_entry(struct coverage *cov, Dwarf_Die *die, struct function *function)
{
	const struct row *row = coverage__seek_row(cov, function->start);
	bool has_row = row < cov->rows + cov->nr_rows && row->start == function->start;
	bool listed = function->listed;

	/* A row that lost its code as hoisted is not the function's first line. */
	while (has_row && row->start == row->end && row[1].function == function &&
	       row + 1 < cov->rows + cov->nr_rows && row[1].start > row->start)
		row++;

	/* A part that the compiler has split off is no new call of its function. */
	function->listed = true;
	if (listed || strstr(function->name, ".cold") || strstr(function->name, ".part."))
		return;

	/* Nor is a jump back to the entry, from a loop at the start of the function. */
	coverage__add_function(cov, die, (struct coverage_item){
		.name = function->name, .path = row->path, .line = has_row ? row->line : 0,
		.count = coverage__runs_but_jumps(cov, function->start, function->start,
						  function->end),
		.heads = true,
	});
}

/* An inlined function has no entry, so it counts as often as its first line that ran. */
static void coverage__add_inlined(struct coverage *cov, Dwarf_Die *die)
{
	struct coverage_item item = { .count = 0 };
	Dwarf_Addr base, low, high;
	bool listed = false;
	ptrdiff_t next = 0;

	while ((next = dwarf_ranges(die, next, &base, &low, &high)) > 0) {
		for (struct row *row = coverage__seek_row(cov, low);
		     row < cov->rows + cov->nr_rows && row->start < high; row++) {
			item.unsure |= coverage__runs(cov, row->start);
			if (!row->listed || row->start == row->end)
				continue;
			listed = true;
			item.count = item.count ?: row->count;
			if (!row->inlined && (!item.line || row->line < item.line)) {
				item.path = row->path;
				item.line = row->line;
			}
			row->inlined = true;
		}
	}
	if (listed || item.unsure)
		coverage__add_function(cov, die, item);
}

/* The function that @die describes, if this unit has its lines. */
static struct function *coverage__subprogram(const struct coverage *cov, Dwarf_Die *die)
{
	struct function *function = NULL;
	Dwarf_Addr base, low, high;

	if (dwarf_ranges(die, 0, &base, &low, &high) > 0)
		function = coverage__function(cov, low);
	return function && function->start == low && function->unit == cov->unit ? function : NULL;
}

/* die_get_call_file() looks in the callee's unit, which with LTO is not the caller's. */
static const char *die__call_file(Dwarf_Die *die)
{
	Dwarf_Attribute attr;
	Dwarf_Files *files;
	Dwarf_Word index;
	Dwarf_Die unit;

	if (dwarf_formudata(dwarf_attr(die, DW_AT_call_file, &attr), &index) ||
	    dwarf_getsrcfiles(dwarf_diecu(die, &unit, NULL, NULL), &files, NULL))
		return NULL;
	return dwarf_filesrc(files, index, NULL, NULL);
}

/* A line may have no code but that of the functions which it calls, if they were inlined. */
static void coverage__add_call(struct coverage *cov, Dwarf_Die *die)
{
	struct row row = { .line = die_get_call_lineno(die), .is_call = true };
	const char *file = die__call_file(die);
	Dwarf_Addr base, low, high;
	ptrdiff_t next = 0;

	if (!file || row.line <= 0)
		return;

	row.path = profile_source__path(cov->source, cov->unit, file);
	while ((next = dwarf_ranges(die, next, &base, &low, &high)) > 0) {
		size_t index = cov->nr_rows + cov->nr_calls;

		row.function = coverage__function(cov, low);
		row.start = low;
		row.end = high;
		if (!row.function || low >= high)
			continue;
		if (!row.path || realloc_array_as_needed(cov->rows, cov->max_rows, index, NULL)) {
			cov->error = -ENOMEM;
			return;
		}
		cov->rows[index] = row;
		cov->nr_calls++;
	}
}

/*
 * Walk the DIEs under @parent, whose code is in the binary if it is @linked. Functions go by
 * the counts of their lines, so the first walk adds only calls, and the second @functions.
 */
static void coverage__walk(struct coverage *cov, Dwarf_Die *parent, bool linked, bool functions,
			   int depth)
{
	Dwarf_Die die;

	if (depth > MAX_DEPTH || dwarf_child(parent, &die))
		return;

	do {
		int tag = dwarf_tag(&die);
		struct function *function = tag == DW_TAG_subprogram ?
					    coverage__subprogram(cov, &die) : NULL;

		if (function && functions)
			coverage__add_entry(cov, &die, function);
		coverage__walk(cov, &die, tag == DW_TAG_subprogram ? !!function : linked, functions,
			       depth + 1);
		if (tag != DW_TAG_inlined_subroutine || !linked)
			continue;
		if (functions)
			coverage__add_inlined(cov, &die);
		else
			coverage__add_call(cov, &die);
	} while (!dwarf_siblingof(&die, &die));
}

static int coverage__add_unit(struct coverage *cov)
{
	int err = coverage__read_rows(cov);
	Dwarf_Die dies;
	u8 type;

	if (err || !cov->nr_rows)
		return err;

	/* With split DWARF, the DIEs are in another file. The symbols do if that is not found. */
	if (dwarf_cu_info(cov->unit->cu, NULL, &type, NULL, &dies, NULL, NULL, NULL) ||
	    type != DW_UT_skeleton || !dies.addr)
		dies = *cov->unit;

	coverage__walk(cov, &dies, /*linked=*/false, /*functions=*/false, 0);
	err = coverage__add_lines(cov);
	coverage__walk(cov, &dies, /*linked=*/false, /*functions=*/true, 0);

	for (size_t i = 0; i < cov->nr_rows; i++) {
		if (!cov->rows[i].function->listed)
			coverage__add_entry(cov, NULL, cov->rows[i].function);
	}
	return err ?: cov->error;
}

/* A function is known by its name. Its copies need not agree on a line. */
static int item__compare_identity(const void *left, const void *right)
{
	const struct coverage_item *a = left, *b = right;

	if (a->path != b->path)
		return strcmp(a->path, b->path);
	return profile__order(a->kind, b->kind) ?:
	       (a->name ? strcmp(a->name, b->name) : a->line - b->line) ?:
	       profile__order(a->addr, b->addr);
}

static int item__compare_place(const void *left, const void *right)
{
	const struct coverage_item *a = left, *b = right;

	return (a->path == b->path ? a->line - b->line : 0) ?: item__compare_identity(a, b);
}

/* Sort the items. Equal ones get the sum of their counts, or else the largest. */
static void list__merge(struct coverage_list *list, int (*compare)(const void *, const void *),
			bool sum)
{
	struct coverage_item *last = list->items;

	if (!list->nr)
		return;

	qsort(list->items, list->nr, sizeof(*last), compare);
	for (const struct coverage_item *item = last + 1; item < list->items + list->nr; item++) {
		if (compare(last, item)) {
			*++last = *item;
			continue;
		}
		last->count = sum ? last->count + item->count : max(last->count, item->count);
		last->unsure |= item->unsure;
		if (item->line < last->line || (item->line == last->line && item->heads)) {
			last->line = item->line;
			last->heads = item->heads;
		}
	}
	list->nr = last + 1 - list->items;
}

static void list__drop_unsure(struct coverage_list *list)
{
	size_t nr = 0;

	for (size_t i = 0; i < list->nr; i++) {
		if (list->items[i].count || !list->items[i].unsure)
			list->items[nr++] = list->items[i];
	}
	list->nr = nr;
}

int coverage_list__read(struct coverage_list *list, const struct profile_output *out,
			struct profile_source *source)
{
	struct coverage cov = { .out = out, .source = source, .list = list };
	int err = coverage__count(&cov) ?: coverage__read_symbols(&cov);

	for (size_t i = 0; !err && (cov.unit = profile_source__unit(source, i)); i++)
		err = coverage__add_unit(&cov);
	list__merge(list, item__compare_identity, /*sum=*/true);
	list__drop_unsure(list);

	/* As for gcov, the line that names a function runs when that is called. */
	for (size_t i = 0, nr = list->nr; i < nr; i++) {
		const struct coverage_item *item = &list->items[i];

		if (item->heads)
			coverage__add(&cov, (struct coverage_item){
				.kind = COVERAGE_LINE, .path = item->path, .line = item->line,
				.count = item->count,
			});
	}
	list__merge(list, item__compare_place, /*sum=*/false);

	free(cov.insns.pairs);
	free(cov.arrivals.pairs);
	free(cov.outcomes.pairs);
	free(cov.jumps.pairs);
	free(cov.starts.pairs);
	free(cov.functions);
	free(cov.rows);
	return err ?: cov.error;
}
