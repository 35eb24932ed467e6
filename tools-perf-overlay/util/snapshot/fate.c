// SPDX-License-Identifier: GPL-2.0
#include "fate.h"

#include <linux/kernel.h>

/* Decoding starts at a snapshot's first sync point, which is about this far in. */
#define SYNC_PERIOD 4096

/* The write that has the hit's trace is the first one to end after it. */
static const struct snapshot_write *find_holder(const struct snapshot_hit *hit,
						const struct snapshot_write *writes, size_t nr)
{
	const struct snapshot_write *holder = NULL;

	for (const struct snapshot_write *write = writes; write < writes + nr; write++) {
		if (write->time < hit->time || (write->buffer != hit->buffer && !write->shared))
			continue;
		if (!holder || write->time < holder->time)
			holder = write;
	}
	return holder;
}

enum snapshot_fate snapshot_hit__fate(const struct snapshot_hit *hit,
				      const struct snapshot_write *writes, size_t nr_writes,
				      u64 snapshot_size)
{
	const struct snapshot_write *holder = find_holder(hit, writes, nr_writes);
	u64 least = 0, most = 0;

	/* A pause can empty the sink, which happens just before the hit gets its time. */
	if (!holder)
		return hit->paused || hit->sampled ? SNAPSHOT_FATE_KEPT : SNAPSHOT_FATE_UNTRACED;

	/* Unless the hit is known to be at the end of that write, it may be at its start. */
	if (!hit->paused || holder->shared)
		most = holder->size;

	for (const struct snapshot_write *write = writes; write < writes + nr_writes; write++) {
		if (write->buffer != holder->buffer || write->time <= holder->time)
			continue;
		most += write->size;
		if (!write->size_unknown)
			least += write->size;
	}

	/* A write to another buffer may have come from another sink. */
	if (least >= snapshot_size && holder->buffer == hit->buffer)
		return SNAPSHOT_FATE_OVERWRITTEN;
	if (most + min_t(u64, SYNC_PERIOD, snapshot_size / 2) > snapshot_size)
		return SNAPSHOT_FATE_UNKNOWN;
	return SNAPSHOT_FATE_KEPT;
}
