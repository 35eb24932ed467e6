/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Keeps the lines that perf script has printed, to print them again. A trace has
 * millions of samples, but they come from a few threads and a few thousand branches.
 *
 * The cache formats nothing. It records what the caller prints for a sample, and
 * cuts that where the caller marks it:
 *
 *   prog  100 [003]  7.000123:   call   (/bin/prog)         leaf     4005d0 ...
 *   |         head             |                   | indent |   | pad |
 *                            HEAD               INDENT         NAME  PADDING
 *
 * The head is kept for the thread and CPU, and the digits of its time are moved on.
 * The rest is kept for the addresses and flags, for as long as the maps stay the
 * same. It has no indent and no padding, so that it serves for any depth of calls.
 */
#ifndef __PERF_LINE_CACHE_H
#define __PERF_LINE_CACHE_H

#include <linux/types.h>
#include <stdbool.h>
#include <stdio.h>

struct line_cache;
struct machine;
struct perf_sample;
struct thread;

enum line_mark {
	LINE_MARK_HEAD,
	/* Only a line that shows the depth of calls has these three. */
	LINE_MARK_INDENT,
	LINE_MARK_NAME,
	LINE_MARK_PADDING,
	NR_LINE_MARKS,
};

/**
 * struct line_layout - the parts of a line that are nothing but spaces
 * @indent: how many come before the name
 * @padding: how many come after @len characters of indent and name
 */
struct line_layout {
	int (*indent)(struct perf_sample *sample, struct thread *thread);
	int (*padding)(int len);
};

/* The lines go to @fp, which no other thread may be using. NULL if there is no memory. */
struct line_cache *line_cache__new(FILE *fp, const struct line_layout *layout);
void line_cache__delete(struct line_cache *cache);

/* The format has changed. @cache may be NULL. */
void line_cache__clear(struct line_cache *cache);

/*
 * Print the line of @sample if it is known, and return NULL. Otherwise, return a
 * stream: print the line there, or nothing if it is filtered out, and then call
 * line_cache__add().
 *
 * Beside the thread and the maps, the line may depend only on the sample's event,
 * CPU, misc, addresses, flags and period, and with @show_insn on its instruction,
 * of up to 8 bytes. Its head ends in @time, as seconds with a fraction and ": ".
 * Pass zero if it shows no time.
 */
FILE *line_cache__print(struct line_cache *cache, struct perf_sample *sample,
			struct machine *machine, u64 time, bool show_insn);

/* Does nothing unless a line is being recorded. @cache may be NULL. */
void line_cache__mark(struct line_cache *cache, enum line_mark mark);

/* Print the line that was recorded, and keep it. Returns 0 or -ENOMEM. */
int line_cache__add(struct line_cache *cache, struct perf_sample *sample, struct machine *machine);

#endif /* __PERF_LINE_CACHE_H */
