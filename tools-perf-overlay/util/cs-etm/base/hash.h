/* SPDX-License-Identifier: GPL-2.0 */
/* A hashmap from integers to pointers. */
#ifndef __PERF_CS_ETM_HASH_H
#define __PERF_CS_ETM_HASH_H

#include <linux/compiler.h>
#include <linux/err.h>

#include "util/hashmap.h"

static inline size_t cs_etm_hash__identity(long key, void *ctx __maybe_unused)
{
	return key;
}

static inline bool cs_etm_hash__equal(long a, long b, void *ctx __maybe_unused)
{
	return a == b;
}

/* NULL if memory is short. */
static inline struct hashmap *cs_etm_hash__new(void)
{
	struct hashmap *map = hashmap__new(cs_etm_hash__identity, cs_etm_hash__equal, NULL);

	return IS_ERR(map) ? NULL : map;
}

static inline void *cs_etm_hash__find(const struct hashmap *map, long key)
{
	long value;

	return hashmap_find(map, key, &value) ? (void *)value : NULL;
}

/* 0, -EEXIST or -ENOMEM. */
static inline int cs_etm_hash__add(struct hashmap *map, long key, void *value)
{
	return hashmap_insert(map, key, (long)value, HASHMAP_ADD, NULL, NULL);
}

#endif /* __PERF_CS_ETM_HASH_H */
