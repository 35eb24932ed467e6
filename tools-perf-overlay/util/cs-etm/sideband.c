// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <linux/zalloc.h>
#include <stdlib.h>

#include "sideband.h"
#include "util/event.h"
#include "util/session.h"

/* A record in the spool. Unless it is in the file's mapping at @mapped, a copy of it follows. */
struct entry {
	u64 time;
	union perf_event *mapped;
};

int cs_etm_sideband__init(struct cs_etm_sideband *sideband, struct perf_session *session,
			  struct cs_etm_spill *spill)
{
	*sideband = (struct cs_etm_sideband){
		.session = session,
		.copy = malloc(PERF_SAMPLE_MAX_SIZE),
	};
	if (session->one_mmap) {
		sideband->mapped = (uintptr_t)session->one_mmap_addr;
		sideband->mapped_size = session->one_mmap_size;
		sideband->mapped_offset = session->one_mmap_offset;
	}
	cs_etm_spool__init(&sideband->spool, spill);
	return sideband->copy ? 0 : -ENOMEM;
}

void cs_etm_sideband__exit(struct cs_etm_sideband *sideband)
{
	cs_etm_spool__exit(&sideband->spool);
	zfree(&sideband->copy);
}

static bool sideband__is_mapped(const struct cs_etm_sideband *sideband,
				const union perf_event *event)
{
	return (uintptr_t)event - sideband->mapped < sideband->mapped_size;
}

static int sideband__take(struct cs_etm_sideband *sideband, void *buf, size_t len)
{
	return cs_etm_spool__take(&sideband->spool, &sideband->position, buf, len);
}

static int sideband__load_next(struct cs_etm_sideband *sideband)
{
	struct perf_event_header *header = &sideband->copy->header;
	struct entry entry;
	int err;

	if (sideband->next || sideband->nr_released == sideband->nr_added)
		return 0;

	err = sideband__take(sideband, &entry, sizeof(entry));
	if (!err && !entry.mapped)
		err = sideband__take(sideband, header, sizeof(*header)) ?:
		      sideband__take(sideband, header + 1, header->size - sizeof(*header));
	if (err)
		return err;

	sideband->next = entry.mapped ?: sideband->copy;
	sideband->next_time = entry.time;
	return 0;
}

int cs_etm_sideband__hold(struct cs_etm_sideband *sideband, union perf_event *event, u64 time)
{
	struct entry entry = { time, sideband__is_mapped(sideband, event) ? event : NULL };
	int err = cs_etm_spool__append(&sideband->spool, &entry, sizeof(entry));

	if (!err && !entry.mapped)
		err = cs_etm_spool__append(&sideband->spool, event, event->header.size);
	if (err)
		return err;

	sideband->nr_added++;
	sideband->latest = time;
	return sideband__load_next(sideband);
}

int cs_etm_sideband__deliver(struct cs_etm_sideband *sideband)
{
	union perf_event *event = sideband->next;
	u64 offset = 0;
	int err;

	if (sideband__is_mapped(sideband, event))
		offset = sideband->mapped_offset + ((uintptr_t)event - sideband->mapped);

	sideband->releasing = true;
	err = perf_session__deliver_held_event(sideband->session, event, offset);
	sideband->releasing = false;
	return err;
}

int cs_etm_sideband__pop(struct cs_etm_sideband *sideband)
{
	sideband->next = NULL;
	sideband->nr_released++;
	return sideband__load_next(sideband);
}
