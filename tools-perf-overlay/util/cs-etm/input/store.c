// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <internal/lib.h>
#include <inttypes.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include <linux/zalloc.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "store.h"
#include "util/data.h"
#include "util/debug.h"

#define MAX_IN_MEMORY	(16 << 20)
#define COPY_SIZE	(16 << 10)

/* Not errno itself: perf report takes -EIO and -EINTR for keys, and starts again. */
static int failed(const char *what)
{
	char buf[STRERR_BUFSIZE];

	pr_err("CS ETM: cannot %s: %s\n", what, str_error_r(errno ?: EIO, buf, sizeof(buf)));
	return -ENODATA;
}

void cs_etm_store__exit(struct cs_etm_store *store)
{
	if (store->spill)
		fclose(store->spill);
	store->spill = NULL;
}

static struct cs_etm_blob *blob__new(struct cs_etm_store *store, int fd, u64 position, u64 size)
{
	struct cs_etm_blob *blob = zalloc(sizeof(*blob));

	if (blob)
		*blob = (struct cs_etm_blob){
			.store = store, .fd = fd, .position = position, .size = size, .refs = 1,
		};
	return blob;
}

struct cs_etm_blob *cs_etm_store__alloc(struct cs_etm_store *store, size_t size)
{
	struct cs_etm_blob *blob = blob__new(store, -1, 0, size);

	if (!blob)
		return NULL;
	blob->memory = malloc(size ?: 1);
	if (!blob->memory) {
		free(blob);
		return NULL;
	}
	store->in_memory += size;
	store->copied += size;
	return blob;
}

static int store__add_in_place(struct cs_etm_store *store, int fd, u64 size,
			       struct cs_etm_blob **blob)
{
	off_t position = lseek(fd, 0, SEEK_CUR);
	struct stat st;

	if (position < 0 || fstat(fd, &st))
		return failed("find the trace in the file");

	size = st.st_size > position ? min(size, (u64)(st.st_size - position)) : 0;
	*blob = blob__new(store, fd, position, size);
	return *blob ? 0 : -ENOMEM;
}

static int read_pipe(struct perf_data *data, void *buf, size_t len)
{
	ssize_t got = len ? perf_data__read(data, buf, len) : 0;

	if (got < 0)
		return failed("read trace from the pipe");
	if ((size_t)got != len) {
		pr_err("CS ETM: the pipe ends inside an AUXTRACE record\n");
		return -EPIPE;
	}
	return 0;
}

static int store__spill(struct cs_etm_store *store, struct perf_data *data, u64 size,
			struct cs_etm_blob **blob)
{
	u8 buf[COPY_SIZE];

	if (!store->spill)
		store->spill = tmpfile();
	if (!store->spill)
		return failed("create a temporary file for trace");

	*blob = blob__new(store, fileno(store->spill), store->spill_size, size);
	if (!*blob)
		return -ENOMEM;
	store->spill_size += size;
	store->copied += size;

	while (size) {
		size_t len = min_t(u64, size, sizeof(buf));
		int err = read_pipe(data, buf, len);

		if (err)
			return err;
		if (writen(fileno(store->spill), buf, len) != (ssize_t)len)
			return failed("write trace to a temporary file");
		size -= len;
	}
	return 0;
}

int cs_etm_store__add(struct cs_etm_store *store, struct perf_data *data, u64 size,
		      struct cs_etm_blob **blob)
{
	int err;

	*blob = NULL;
	if (!perf_data__is_pipe(data))
		return store__add_in_place(store, perf_data__fd(data), size, blob);

	if (size > MAX_IN_MEMORY || store->in_memory + size > MAX_IN_MEMORY) {
		err = store__spill(store, data, size, blob);
	} else {
		*blob = cs_etm_store__alloc(store, size);
		err = *blob ? read_pipe(data, (*blob)->memory, size) : -ENOMEM;
	}
	if (err) {
		cs_etm_blob__put(*blob);
		*blob = NULL;
	}
	return err;
}

void cs_etm_blob__put(struct cs_etm_blob *blob)
{
	struct cs_etm_store *store;

	if (!blob || --blob->refs)
		return;

	store = blob->store;
	if (blob->memory) {
		store->in_memory -= blob->size;
		store->copied -= blob->size;
	} else if (store->spill && blob->fd == fileno(store->spill)) {
		store->copied -= blob->size;
		if (fallocate(blob->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
			      blob->position, blob->size))
			pr_debug2("CS ETM: the temporary file cannot shrink\n");
	}
	free(blob->memory);
	free(blob);
}

int cs_etm_blob__read(const struct cs_etm_blob *blob, u64 offset, void *buf, size_t len)
{
	if (blob->memory) {
		memcpy(buf, blob->memory + offset, len);
		return 0;
	}
	errno = 0;
	if (preadn(blob->fd, buf, len, blob->position + offset) != (ssize_t)len)
		return failed("read trace from the file");
	return 0;
}
