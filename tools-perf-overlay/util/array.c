// SPDX-License-Identifier: GPL-2.0
#include <linux/bits.h>
#include <linux/kernel.h>
#include <stdlib.h>
#include <string.h>

#include "array.h"

#define DIGIT_BITS	11
#define DIGIT_MASK	(BIT(DIGIT_BITS) - 1)
/* With fewer entries, qsort() does as well. */
#define MIN_ENTRIES	1024

/* The key of the entry that was at @index. */
struct tag {
	u64 key;
	size_t index;
};

static void tags__sort_by_digit(const struct tag *from, struct tag *to, size_t nr, int shift)
{
	size_t starts[DIGIT_MASK + 1] = { 0 }, end = nr;

	for (size_t i = 0; i < nr; i++)
		starts[from[i].key >> shift & DIGIT_MASK]++;
	for (size_t digit = ARRAY_SIZE(starts); digit--;) {
		end -= starts[digit];
		starts[digit] = end;
	}
	for (size_t i = 0; i < nr; i++)
		to[starts[from[i].key >> shift & DIGIT_MASK]++] = from[i];
}

/* A radix sort, which passes over the bits that all keys share. Returns @tags or @spare. */
static struct tag *tags__sort(struct tag *tags, struct tag *spare, size_t nr)
{
	u64 differ = 0;

	for (size_t i = 0; i < nr; i++)
		differ |= tags[i].key ^ tags[0].key;

	while (differ) {
		int shift = __builtin_ctzll(differ);
		struct tag *sorted = spare;

		tags__sort_by_digit(tags, sorted, nr, shift);
		spare = tags;
		tags = sorted;
		differ &= ~((u64)DIGIT_MASK << shift);
	}
	return tags;
}

static void sort_by_tags(void *array, size_t nr, size_t size, const struct tag *tags, void *copy,
			 int (*compare)(const void *left, const void *right))
{
	memcpy(copy, array, nr * size);
	for (size_t i = 0; i < nr; i++)
		memcpy(array + i * size, copy + tags[i].index * size, size);

	for (size_t first = 0, end = 1; first < nr; first = end++) {
		while (end < nr && tags[end].key == tags[first].key)
			end++;
		if (end - first > 1)
			qsort(array + first * size, end - first, size, compare);
	}
}

void array__sort(void *array, size_t nr, size_t size, u64 (*key)(const void *entry),
		 int (*compare)(const void *left, const void *right))
{
	/* This has room for two lists of tags, and then a copy of the array. */
	struct tag *tags = nr >= MIN_ENTRIES ? calloc(nr, 2 * sizeof(*tags) + size) : NULL;

	if (tags) {
		for (size_t i = 0; i < nr; i++)
			tags[i] = (struct tag){ key(array + i * size), i };
		sort_by_tags(array, nr, size, tags__sort(tags, tags + nr, nr), tags + 2 * nr,
			     compare);
	} else if (nr) {
		qsort(array, nr, size, compare);
	}
	free(tags);
}
