/* SPDX-License-Identifier: GPL-2.0 */
/* One trace unit's bytes, between being taken from a sink and being decoded. */
#ifndef __PERF_CS_ETM_FEED_H
#define __PERF_CS_ETM_FEED_H

#include "join.h"

/**
 * struct cs_etm_feed_record - one unit's share of an AUX record, up to any break in it
 * @origin: that of the AUX record
 * @size: how many of its bytes are left in the feed
 * @lost: the number of bytes that should have followed them, if known
 * @stray: bytes in the same AUX record that no unit could be found for
 * @flags: the CS_ETM_FRAGMENT_* that say how it starts and ends
 * @closed: no more bytes will be added
 */
struct cs_etm_feed_record {
	struct cs_etm_origin origin;
	u64 size;
	u64 lost;
	u64 stray;
	u16 flags;
	bool closed;
};

/* The bytes of all @records are at @data + @head. */
struct cs_etm_feed {
	struct cs_etm_fifo records;
	u8 *data;
	size_t head;
	size_t tail;
	size_t capacity;
};

void cs_etm_feed__init(struct cs_etm_feed *feed);
void cs_etm_feed__exit(struct cs_etm_feed *feed);

/* Close the last record and start another. NULL if memory is short. */
struct cs_etm_feed_record *cs_etm_feed__open(struct cs_etm_feed *feed,
					     const struct cs_etm_origin *origin, u16 flags);

/* Room for @len more bytes, or NULL. Then commit as many as were written. */
u8 *cs_etm_feed__reserve(struct cs_etm_feed *feed, size_t len);
void cs_etm_feed__commit(struct cs_etm_feed *feed, size_t len);

/* Drop @len bytes from the first record, which stays even if that empties it. */
void cs_etm_feed__consume(struct cs_etm_feed *feed, size_t len);

static inline struct cs_etm_feed_record *cs_etm_feed__record(const struct cs_etm_feed *feed)
{
	return cs_etm_fifo__first(&feed->records);
}

static inline const u8 *cs_etm_feed__data(const struct cs_etm_feed *feed)
{
	return feed->data ? feed->data + feed->head : (const u8 *)"";
}

static inline size_t cs_etm_feed__bytes(const struct cs_etm_feed *feed)
{
	return feed->tail - feed->head + cs_etm_fifo__bytes(&feed->records);
}

#endif /* __PERF_CS_ETM_FEED_H */
