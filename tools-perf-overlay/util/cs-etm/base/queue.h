/* SPDX-License-Identifier: GPL-2.0 */
/* A queue of fixed-size items that may be too long for memory. Only the first can be seen. */
#ifndef __PERF_CS_ETM_QUEUE_H
#define __PERF_CS_ETM_QUEUE_H

#include "spool.h"

/* The first of the @nr items is at @first. The others are in @spool, from @position on. */
struct cs_etm_queue {
	struct cs_etm_spool spool;
	u64 position;
	size_t item_size;
	u64 nr;
	void *first;
};

void cs_etm_queue__init(struct cs_etm_queue *queue, struct cs_etm_spill *spill, size_t item_size);
void cs_etm_queue__exit(struct cs_etm_queue *queue);

/* Append a copy of @item. Fails as cs_etm_spool__append() does. */
int cs_etm_queue__push(struct cs_etm_queue *queue, const void *item);

/* If the next item cannot be read back, this empties the queue and sets the spill's error. */
void cs_etm_queue__pop(struct cs_etm_queue *queue);

/* The first item, which the caller may change, or NULL. */
static inline void *cs_etm_queue__first(const struct cs_etm_queue *queue)
{
	return queue->nr ? queue->first : NULL;
}

#endif /* __PERF_CS_ETM_QUEUE_H */
