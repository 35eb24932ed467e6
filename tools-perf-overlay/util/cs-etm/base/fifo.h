/* SPDX-License-Identifier: GPL-2.0 */
/* A growing first-in, first-out queue of fixed-size items. */
#ifndef __PERF_CS_ETM_FIFO_H
#define __PERF_CS_ETM_FIFO_H

#include <linux/types.h>
#include <stddef.h>

/* @capacity is zero or a power of two. */
struct cs_etm_fifo {
	u8 *items;
	size_t item_size;
	size_t capacity;
	size_t head;
	size_t nr;
};

void cs_etm_fifo__init(struct cs_etm_fifo *fifo, size_t item_size);
void cs_etm_fifo__exit(struct cs_etm_fifo *fifo);

/* Append a copy of @item. Pointers to other items go stale. 0 or -ENOMEM. */
int cs_etm_fifo__push(struct cs_etm_fifo *fifo, const void *item);

/* The item @i places from the front, which must exist. */
static inline void *cs_etm_fifo__at(const struct cs_etm_fifo *fifo, size_t i)
{
	return fifo->items + ((fifo->head + i) & (fifo->capacity - 1)) * fifo->item_size;
}

static inline void *cs_etm_fifo__first(const struct cs_etm_fifo *fifo)
{
	return fifo->nr ? cs_etm_fifo__at(fifo, 0) : NULL;
}

static inline void *cs_etm_fifo__last(const struct cs_etm_fifo *fifo)
{
	return fifo->nr ? cs_etm_fifo__at(fifo, fifo->nr - 1) : NULL;
}

static inline void cs_etm_fifo__pop(struct cs_etm_fifo *fifo)
{
	fifo->head++;
	fifo->nr--;
}

static inline void cs_etm_fifo__drop_last(struct cs_etm_fifo *fifo)
{
	fifo->nr--;
}

static inline void cs_etm_fifo__clear(struct cs_etm_fifo *fifo)
{
	fifo->nr = 0;
}

static inline size_t cs_etm_fifo__bytes(const struct cs_etm_fifo *fifo)
{
	return fifo->nr * fifo->item_size;
}

#endif /* __PERF_CS_ETM_FIFO_H */
