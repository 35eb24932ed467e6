/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Memory for the decoder's large caches. Their loads are scattered, and a short
 * decode would spend much of its time faulting them in, so ask for huge pages.
 */
#ifndef __PERF_CS_ETM_HUGE_H
#define __PERF_CS_ETM_HUGE_H

#include <linux/kernel.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>

#define CS_ETM_HUGE_PAGE	(2UL << 20)

/* @size zero bytes, or NULL. They are not touched until they are used. Free *@allocation. */
static inline void *cs_etm_huge__alloc(size_t size, void **allocation)
{
	void *start;

	size = round_up(size, CS_ETM_HUGE_PAGE);
	*allocation = calloc(1, size + CS_ETM_HUGE_PAGE);
	if (!*allocation)
		return NULL;

	start = *allocation + CS_ETM_HUGE_PAGE - (uintptr_t)*allocation % CS_ETM_HUGE_PAGE;
	/* Small pages will do, if this fails. */
	madvise(start, size, MADV_HUGEPAGE);
	return start;
}

#endif /* __PERF_CS_ETM_HUGE_H */
