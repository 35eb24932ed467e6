/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Reads code from files. perf's own cache of them allocates each page, finds it
 * in a tree, and never lets it go. This one is a table of at most 64 MiB.
 */
#ifndef __PERF_CS_ETM_PAGES_H
#define __PERF_CS_ETM_PAGES_H

#include <linux/types.h>
#include <stddef.h>

struct cs_etm_pages;
struct dso;
struct machine;

struct cs_etm_pages *cs_etm_pages__new(void);
void cs_etm_pages__delete(struct cs_etm_pages *pages);

/* Copy up to @len bytes, and return how many. @dso must last for as long as @pages. */
size_t cs_etm_pages__read(struct cs_etm_pages *pages, struct dso *dso, struct machine *machine,
			  u64 offset, u8 *buf, size_t len);

#endif /* __PERF_CS_ETM_PAGES_H */
