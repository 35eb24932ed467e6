// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "fifo.h"

#define FIRST_CAPACITY	8

void cs_etm_fifo__init(struct cs_etm_fifo *fifo, size_t item_size)
{
	*fifo = (struct cs_etm_fifo){ .item_size = item_size };
}

void cs_etm_fifo__exit(struct cs_etm_fifo *fifo)
{
	free(fifo->items);
	cs_etm_fifo__init(fifo, fifo->item_size);
}

static int fifo__grow(struct cs_etm_fifo *fifo)
{
	size_t capacity = fifo->capacity ? 2 * fifo->capacity : FIRST_CAPACITY;
	size_t head = fifo->head & (fifo->capacity - 1);
	u8 *items = realloc(fifo->items, capacity * fifo->item_size);

	if (!items)
		return -ENOMEM;

	/* The items that had wrapped around now follow on from the others. */
	memcpy(items + fifo->capacity * fifo->item_size, items, head * fifo->item_size);
	fifo->items = items;
	fifo->capacity = capacity;
	fifo->head = head;
	return 0;
}

int cs_etm_fifo__push(struct cs_etm_fifo *fifo, const void *item)
{
	if (fifo->nr == fifo->capacity && fifo__grow(fifo))
		return -ENOMEM;

	memcpy(cs_etm_fifo__at(fifo, fifo->nr++), item, fifo->item_size);
	return 0;
}
