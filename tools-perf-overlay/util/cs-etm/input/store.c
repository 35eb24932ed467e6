// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <internal/lib.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "store.h"
#include "util/data.h"
#include "util/debug.h"

#define COPY_SIZE	(16 << 10)

/* This does not return errno, because perf report takes -EIO and -EINTR for keys. */
static int failed(const char *what)
{
	char buf[STRERR_BUFSIZE];

	pr_err("CS ETM: cannot %s: %s\n", what, str_error_r(errno ?: EIO, buf, sizeof(buf)));
	return -ENODATA;
}

void cs_etm_store__init(struct cs_etm_store *store, struct cs_etm_spill *spill)
{
	store->fd = -1;
	cs_etm_spool__init(&store->spool, spill);
}

void cs_etm_store__exit(struct cs_etm_store *store)
{
	cs_etm_spool__exit(&store->spool);
}

static int store__add_in_place(struct cs_etm_store *store, struct perf_data *data, u64 size,
			       struct cs_etm_bytes *buffer)
{
	struct stat st;
	off_t position;

	store->fd = perf_data__fd(data);
	position = lseek(store->fd, 0, SEEK_CUR);
	if (position < 0 || fstat(store->fd, &st))
		return failed("find the trace in the file");

	buffer->position = position;
	buffer->size = st.st_size > position ? min(size, (u64)(st.st_size - position)) : 0;
	return 0;
}

static int store__copy(struct cs_etm_store *store, struct perf_data *data, u64 size,
		       struct cs_etm_bytes *buffer)
{
	u8 buf[COPY_SIZE];

	buffer->position = store->spool.end;
	while (buffer->size < size) {
		size_t len = min_t(u64, (size - buffer->size), sizeof(buf));
		ssize_t got = perf_data__read(data, buf, len);
		int err;

		if (got < 0)
			return failed("read trace from the pipe");
		err = cs_etm_spool__append(&store->spool, buf, got);
		if (err)
			return err;
		buffer->size += got;
		if ((size_t)got < len)
			break;
	}
	return 0;
}

int cs_etm_store__add(struct cs_etm_store *store, struct perf_data *data, u64 size,
		      struct cs_etm_bytes *buffer)
{
	*buffer = (struct cs_etm_bytes){ .store = store };
	if (perf_data__is_pipe(data))
		return store__copy(store, data, size, buffer);
	return store__add_in_place(store, data, size, buffer);
}

static bool bytes__are_spooled(const struct cs_etm_bytes *bytes)
{
	return bytes->store && bytes->store->fd < 0;
}

struct cs_etm_bytes cs_etm_bytes__get(const struct cs_etm_bytes *bytes, u64 offset, u64 size)
{
	if (bytes__are_spooled(bytes))
		cs_etm_spool__get(&bytes->store->spool, bytes->position + offset, size);
	return (struct cs_etm_bytes){ bytes->store, bytes->position + offset, size };
}

void cs_etm_bytes__advance(struct cs_etm_bytes *bytes, u64 len)
{
	if (bytes__are_spooled(bytes))
		cs_etm_spool__put(&bytes->store->spool, bytes->position, len);
	bytes->position += len;
	bytes->size -= len;
}

int cs_etm_bytes__read(const struct cs_etm_bytes *bytes, u64 offset, void *buf, size_t len)
{
	if (bytes__are_spooled(bytes))
		return cs_etm_spool__read(&bytes->store->spool, bytes->position + offset, buf, len);

	errno = 0;
	if (preadn(bytes->store->fd, buf, len, bytes->position + offset) != (ssize_t)len)
		return failed("read trace from the file");
	return 0;
}
