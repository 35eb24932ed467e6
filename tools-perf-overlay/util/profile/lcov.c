// SPDX-License-Identifier: GPL-2.0
/*
 * An lcov tracefile. lcov 2 stops at a function or a branch that disagrees with
 * its lines, as those of optimized code can. Such a one is left out.
 */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "coverage.h"
#include "util/debug.h"

/* Each of the rest is given the items from @first up to @end, which are of one file or line. */

/*
 * lcov 2 takes a function to reach to the next one. It can be told the last line instead,
 * but lcov 1 would read that as the name.
 */
static void drop_odd_functions(struct coverage_item *first, struct coverage_item *end)
{
	bool has_function = false, function_ran = false, lines_ran = false;

	for (struct coverage_item *item = end; item-- > first;) {
		has_function |= item->kind == COVERAGE_FUNCTION;
		function_ran |= item->kind == COVERAGE_FUNCTION && item->count;
		if (item->kind != COVERAGE_LINE)
			continue;

		lines_ran |= item->count;
		if (has_function && function_ran == lines_ran) {
			lines_ran = false;
		} else {
			for (int i = 1; item + i < end && item[i].kind == COVERAGE_FUNCTION; i++)
				item[i].name = NULL;
		}
		has_function = false;
		function_ran = false;
	}
}

static void write_functions(FILE *file, const struct coverage_item *first,
			    const struct coverage_item *end)
{
	size_t found = 0, hit = 0;

	for (const struct coverage_item *item = first; item < end; item++) {
		if (!item->name)
			continue;
		fprintf(file, "FN:%d,", item->line);
		profile__put_name(file, item->name);
		fprintf(file, "FNDA:%" PRIu64 ",", item->count);
		profile__put_name(file, item->name);
		found++;
		hit += !!item->count;
	}
	fprintf(file, "FNF:%zu\nFNH:%zu\n", found, hit);
}

/* Whether the line has a count, and that agrees with its branches. */
static bool can_write_branches(const struct coverage_item *first, const struct coverage_item *end)
{
	bool ran = false;

	for (const struct coverage_item *item = first; item < end; item++)
		ran |= item->kind == COVERAGE_BRANCH && (item->count || item->taken);
	return first->kind == COVERAGE_LINE && (ran || !first->count);
}

static void write_branches(FILE *file, const struct coverage_item *first,
			   const struct coverage_item *end)
{
	size_t found = 0, hit = 0;

	for (const struct coverage_item *next = first; first < end; first = next) {
		int number = 0;

		while (next < end && next->line == first->line)
			next++;
		if (!can_write_branches(first, next))
			continue;

		for (const struct coverage_item *item = first; item < next; item++) {
			for (int taken = 0; item->kind == COVERAGE_BRANCH && taken < 2; taken++) {
				u64 count = taken ? item->taken : item->count;

				fprintf(file, "BRDA:%d,0,%d,", item->line, number++);
				if (first->count)
					fprintf(file, "%" PRIu64 "\n", count);
				else
					fputs("-\n", file);
				found++;
				hit += first->count && count;
			}
		}
	}
	fprintf(file, "BRF:%zu\nBRH:%zu\n", found, hit);
}

static void write_lines(FILE *file, const struct coverage_item *first,
			const struct coverage_item *end)
{
	size_t found = 0, hit = 0;

	for (const struct coverage_item *item = first; item < end; item++) {
		if (item->kind != COVERAGE_LINE)
			continue;
		fprintf(file, "DA:%d,%" PRIu64 "\n", item->line, item->count);
		found++;
		hit += !!item->count;
	}
	fprintf(file, "LF:%zu\nLH:%zu\n", found, hit);
}

static int coverage_list__write(struct coverage_list *list, const struct profile_output *out)
{
	bool ran = false;

	for (size_t i = 0, next = 0; i < list->nr; i = next) {
		struct coverage_item *first = &list->items[i];
		bool has_lines = false;

		for (; next < list->nr && list->items[next].path == first->path; next++) {
			has_lines |= list->items[next].kind == COVERAGE_LINE;
			ran |= list->items[next].count;
		}
		if (!has_lines)
			continue;

		fputs("TN:\nSF:", out->file);
		profile__put_name(out->file, first->path);
		drop_odd_functions(first, list->items + next);
		write_functions(out->file, first, list->items + next);
		write_branches(out->file, first, list->items + next);
		write_lines(out->file, first, list->items + next);
		fputs("end_of_record\n", out->file);
	}

	if (!ran)
		pr_err("%s has no line numbers%s: build it with -g, or give --dso an unstripped copy.\n",
		       out->binary->name, list->nr ? " for the code that ran" : "");
	return ran ? 0 : -ENODATA;
}

int profile_output__lcov(const struct profile_output *out)
{
	struct profile_source *source = profile_source__new(out->binary, out->layout->image);
	struct coverage_list list = { .nr = 0 };
	int err = source ? coverage_list__read(&list, out, source) : -ENOMEM;

	err = err ?: coverage_list__write(&list, out);
	profile_source__delete(source);
	free(list.items);
	return err;
}
