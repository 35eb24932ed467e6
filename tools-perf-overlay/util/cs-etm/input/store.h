/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Keeps the buffers of trace that follow AUXTRACE records until they are
 * decoded. A file's stay where they are, and a pipe's are copied to a spool.
 */
#ifndef __PERF_CS_ETM_STORE_H
#define __PERF_CS_ETM_STORE_H

#include "../base/spool.h"

struct perf_data;

/* The bytes are in the file @fd, or in @spool if that is -1. */
struct cs_etm_store {
	int fd;
	struct cs_etm_spool spool;
};

/* A reference to @size bytes from @position in @store. With no @store, the bytes are missing. */
struct cs_etm_bytes {
	struct cs_etm_store *store;
	u64 position;
	u64 size;
};

void cs_etm_store__init(struct cs_etm_store *store, struct cs_etm_spill *spill);
/* This also drops the references that are left. */
void cs_etm_store__exit(struct cs_etm_store *store);

/* A new reference to @size of @bytes, from @offset on. */
struct cs_etm_bytes cs_etm_bytes__get(const struct cs_etm_bytes *bytes, u64 offset, u64 size);

/* Let go of the first @len of @bytes. */
void cs_etm_bytes__advance(struct cs_etm_bytes *bytes, u64 len);

static inline void cs_etm_bytes__put(struct cs_etm_bytes *bytes)
{
	cs_etm_bytes__advance(bytes, bytes->size);
}

/* The rest return 0 or an error, whose cause has been printed unless it is -ENOMEM. */

/* Take the @size bytes that come next in @data. @buffer is shorter if the input ends first. */
int cs_etm_store__add(struct cs_etm_store *store, struct perf_data *data, u64 size,
		      struct cs_etm_bytes *buffer);

/* The range must lie within @bytes. */
int cs_etm_bytes__read(const struct cs_etm_bytes *bytes, u64 offset, void *buf, size_t len);

#endif /* __PERF_CS_ETM_STORE_H */
