// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <linux/zalloc.h>
#include <stdlib.h>
#include <string.h>

#include "queue.h"

void cs_etm_queue__init(struct cs_etm_queue *queue, struct cs_etm_spill *spill, size_t item_size)
{
	*queue = (struct cs_etm_queue){ .item_size = item_size };
	cs_etm_spool__init(&queue->spool, spill);
}

void cs_etm_queue__exit(struct cs_etm_queue *queue)
{
	cs_etm_spool__exit(&queue->spool);
	zfree(&queue->first);
	queue->nr = 0;
}

int cs_etm_queue__push(struct cs_etm_queue *queue, const void *item)
{
	int err = 0;

	if (!queue->first)
		queue->first = malloc(queue->item_size);
	if (!queue->first)
		return -ENOMEM;

	if (queue->nr)
		err = cs_etm_spool__append(&queue->spool, item, queue->item_size);
	else
		memcpy(queue->first, item, queue->item_size);
	queue->nr += !err;
	return err;
}

void cs_etm_queue__pop(struct cs_etm_queue *queue)
{
	int err;

	if (!--queue->nr)
		return;

	err = cs_etm_spool__take(&queue->spool, &queue->position, queue->first, queue->item_size);
	if (err) {
		queue->spool.spill->error = err;
		queue->nr = 0;
	}
}
