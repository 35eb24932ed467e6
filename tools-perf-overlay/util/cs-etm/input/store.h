/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Keeps the payload of AUXTRACE records until it is decoded. A file's stays
 * where it is. A pipe's is copied: to memory up to a limit, and beyond that to
 * a temporary file.
 */
#ifndef __PERF_CS_ETM_STORE_H
#define __PERF_CS_ETM_STORE_H

#include <linux/types.h>
#include <stdio.h>

struct perf_data;

/* All zeros is an empty store. @copied counts the live bytes from a pipe. */
struct cs_etm_store {
	FILE *spill;
	u64 spill_size;
	u64 in_memory;
	u64 copied;
};

/* One payload: at @memory, or else at @position in @fd. */
struct cs_etm_blob {
	struct cs_etm_store *store;
	u8 *memory;
	u64 position;
	u64 size;
	int fd;
	unsigned int refs;
};

void cs_etm_store__exit(struct cs_etm_store *store);

/*
 * Take the @size bytes that come next in @data. The blob is shorter if a file
 * ends first. Returns 0, or an error having said why: -EPIPE if a pipe does.
 */
int cs_etm_store__add(struct cs_etm_store *store, struct perf_data *data, u64 size,
		      struct cs_etm_blob **blob);

/* A blob of @size bytes for the caller to fill in, or NULL. */
struct cs_etm_blob *cs_etm_store__alloc(struct cs_etm_store *store, size_t size);

static inline struct cs_etm_blob *cs_etm_blob__get(struct cs_etm_blob *blob)
{
	blob->refs++;
	return blob;
}

/* @blob may be NULL. */
void cs_etm_blob__put(struct cs_etm_blob *blob);

/* The range must lie in @blob. Returns 0, or an error having said why. */
int cs_etm_blob__read(const struct cs_etm_blob *blob, u64 offset, void *buf, size_t len);

#endif /* __PERF_CS_ETM_STORE_H */
