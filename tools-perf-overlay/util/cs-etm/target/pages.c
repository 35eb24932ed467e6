// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <linux/hash.h>
#include <linux/kernel.h>
#include <linux/zalloc.h>
#include <string.h>
#include <unistd.h>

#include "../base/huge.h"
#include "pages.h"
#include "util/dso.h"

#define PAGE_BYTES	4096
#define NR_PAGES	16384

/* @size is less than a page at the end of a file, and zero if it cannot be read. */
struct page_label {
	const struct dso *dso;
	u64 number;
	size_t size;
	u8 *bytes;
};

/* A label takes the next of @bytes when it is first used, so a small program touches few. */
struct cs_etm_pages {
	struct page_label labels[NR_PAGES];
	u8 (*bytes)[PAGE_BYTES];
	size_t nr_used;
};

struct cs_etm_pages *cs_etm_pages__new(void)
{
	struct cs_etm_pages *pages = zalloc(sizeof(*pages));

	if (!pages)
		return NULL;
	pages->bytes = cs_etm_huge__reserve(NR_PAGES * PAGE_BYTES, /*start_small=*/false);
	if (!pages->bytes)
		zfree(&pages);
	return pages;
}

void cs_etm_pages__delete(struct cs_etm_pages *pages)
{
	if (pages)
		cs_etm_huge__release(pages->bytes, NR_PAGES * PAGE_BYTES);
	free(pages);
}

static size_t dso__read_page(struct dso *dso, struct machine *machine, u64 number, u8 *buf)
{
	ssize_t got;
	int fd;

	if (!dso__data_get_fd(dso, machine, &fd))
		return 0;
	do {
		got = pread(fd, buf, PAGE_BYTES, number * PAGE_BYTES);
	} while (got < 0 && errno == EINTR);
	dso__data_put_fd(dso);
	return got > 0 ? got : 0;
}

size_t cs_etm_pages__read(struct cs_etm_pages *pages, struct dso *dso, struct machine *machine,
			  u64 offset, u8 *buf, size_t len)
{
	size_t done = 0;

	/* Only perf's cache has the text pokes, and the code that is in no file. */
	if (dso__kernel(dso)) {
		ssize_t got = dso__data_read_offset(dso, machine, offset, buf, len);

		return got > 0 ? got : 0;
	}

	while (done < len) {
		u64 number = (offset + done) / PAGE_BYTES;
		size_t slot = (hash_ptr(dso, 32) + number) % NR_PAGES;
		size_t at = (offset + done) % PAGE_BYTES, size;
		struct page_label *label = &pages->labels[slot];

		if (label->dso != dso || label->number != number) {
			u8 *bytes = label->bytes ?: pages->bytes[pages->nr_used++];

			size = dso__read_page(dso, machine, number, bytes);
			*label = (struct page_label){ dso, number, size, bytes };
		}
		if (at >= label->size)
			break;
		size = min(len - done, label->size - at);
		memcpy(buf + done, label->bytes + at, size);
		done += size;
	}
	return done;
}
