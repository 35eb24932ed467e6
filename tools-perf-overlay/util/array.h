/* SPDX-License-Identifier: GPL-2.0 */
/* Sort and search arrays that have an entry for each address of a large program. */
#ifndef __PERF_ARRAY_H
#define __PERF_ARRAY_H

#include <linux/types.h>
#include <stddef.h>

/*
 * A quicker qsort(), which calls @compare only for entries with the same @key.
 * An entry with a lower key must also be the lower by @compare.
 */
void array__sort(void *array, size_t nr, size_t size, u64 (*key)(const void *entry),
		 int (*compare)(const void *left, const void *right));

static inline size_t __array__seek(const void *array, size_t nr, size_t size, size_t offset,
				   u64 key)
{
	size_t low = 0, high = nr;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (*(const u64 *)(array + middle * size + offset) < key)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* In an array that is sorted by a u64 @member, the number of entries that are below @key. */
#define array__seek(array, nr, member, key) ({						\
	__auto_type __all = (array);							\
	__array__seek(__all, nr, sizeof(*__all), offsetof(typeof(*__all), member), key);	\
})

#endif /* __PERF_ARRAY_H */
