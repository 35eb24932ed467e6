/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Memory for the decoder's large caches. Their loads are scattered, and a short
 * decode would spend much of its time faulting them in, so ask for huge pages.
 */
#ifndef __PERF_CS_ETM_HUGE_H
#define __PERF_CS_ETM_HUGE_H

#include <linux/kernel.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>

#define CS_ETM_HUGE_PAGE	(2UL << 20)
#define CS_ETM_HUGE_TABLE	(CS_ETM_HUGE_PAGE / 2)

/*
 * Address space for an array of up to @size zero bytes that grows without moving,
 * or NULL. With @start_small, an array that stays small does not cost a huge page.
 */
static inline void *cs_etm_huge__reserve(size_t size, bool start_small)
{
	char *map, *start;

	size = round_up(size, CS_ETM_HUGE_PAGE);
	map = mmap(NULL, size + CS_ETM_HUGE_PAGE, PROT_READ | PROT_WRITE,
		   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (map == MAP_FAILED)
		return NULL;

	/* Keep the part that is aligned to a huge page. */
	start = map + -(uintptr_t)map % CS_ETM_HUGE_PAGE;
	if (start != map)
		munmap(map, start - map);
	munmap(start + size, map + CS_ETM_HUGE_PAGE - start);

	madvise(start, size, MADV_HUGEPAGE);
	if (start_small)
		madvise(start, CS_ETM_HUGE_PAGE, MADV_NOHUGEPAGE);
	return start;
}

/* Give back what cs_etm_huge__reserve() returned for @size. */
static inline void cs_etm_huge__release(void *start, size_t size)
{
	if (start)
		munmap(start, round_up(size, CS_ETM_HUGE_PAGE));
}

/* calloc() for a hash table, which is on huge pages if it fills a good part of one. */
static inline void *cs_etm_huge__table(size_t size)
{
	if (size < CS_ETM_HUGE_TABLE)
		return calloc(1, size);
	return cs_etm_huge__reserve(size, /*start_small=*/false);
}

static inline void cs_etm_huge__free_table(void *table, size_t size)
{
	if (size < CS_ETM_HUGE_TABLE)
		free(table);
	else
		cs_etm_huge__release(table, size);
}

#endif /* __PERF_CS_ETM_HUGE_H */
