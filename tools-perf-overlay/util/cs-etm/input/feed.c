// SPDX-License-Identifier: GPL-2.0
#include <linux/kernel.h>
#include <linux/sizes.h>
#include <stdlib.h>
#include <string.h>

#include "feed.h"

/* A feed of this size or less does not give memory back. */
#define KEEP_CAPACITY	SZ_1M

void cs_etm_feed__init(struct cs_etm_feed *feed)
{
	memset(feed, 0, sizeof(*feed));
	cs_etm_fifo__init(&feed->records, sizeof(struct cs_etm_feed_record));
}

void cs_etm_feed__exit(struct cs_etm_feed *feed)
{
	cs_etm_fifo__exit(&feed->records);
	free(feed->data);
	cs_etm_feed__init(feed);
}

struct cs_etm_feed_record *cs_etm_feed__open(struct cs_etm_feed *feed,
					     const struct cs_etm_origin *origin, u16 flags)
{
	struct cs_etm_feed_record record = { .origin = *origin, .flags = flags };
	struct cs_etm_feed_record *last = cs_etm_fifo__last(&feed->records);

	if (last)
		last->closed = true;
	if (cs_etm_fifo__push(&feed->records, &record))
		return NULL;
	return cs_etm_fifo__last(&feed->records);
}

/* Move the bytes to the front, and make the buffer fit them and @room more. */
static bool feed__repack(struct cs_etm_feed *feed, size_t room)
{
	size_t used = feed->tail - feed->head;
	/* The slack keeps the cost of moving bytes in proportion to those added. */
	size_t capacity = used + used / 2 + room;
	u8 *data;

	if (feed->head)
		memmove(feed->data, feed->data + feed->head, used);
	feed->head = 0;
	feed->tail = used;
	if (capacity <= feed->capacity && feed->capacity <= KEEP_CAPACITY)
		return true;

	data = realloc(feed->data, capacity);
	if (!data)
		return false;
	feed->data = data;
	feed->capacity = capacity;
	return true;
}

u8 *cs_etm_feed__reserve(struct cs_etm_feed *feed, size_t len)
{
	if ((!feed->data || feed->capacity - feed->tail < len) && !feed__repack(feed, len ?: 1))
		return NULL;
	return feed->data + feed->tail;
}

void cs_etm_feed__commit(struct cs_etm_feed *feed, size_t len)
{
	struct cs_etm_feed_record *record = cs_etm_fifo__last(&feed->records);

	record->size += len;
	feed->tail += len;
}

void cs_etm_feed__consume(struct cs_etm_feed *feed, size_t len)
{
	cs_etm_feed__record(feed)->size -= len;
	feed->head += len;

	/* If this fails, the buffer just stays as large as it was. */
	if (feed->capacity > KEEP_CAPACITY && feed->tail - feed->head < feed->capacity / 4)
		feed__repack(feed, KEEP_CAPACITY / 2);
}
