/* SPDX-License-Identifier: GPL-2.0 */
/* Queues fragments by sink, and deals their bytes out to the units' feeds on demand. */
#ifndef __PERF_CS_ETM_DEMUX_H
#define __PERF_CS_ETM_DEMUX_H

#include "deformat.h"
#include "feed.h"

struct cs_etm_port;

/**
 * struct cs_etm_outlet - where one unit's bytes go
 * @feed: holds them
 * @port: where the latest came from
 * @open: the feed's last record is from the fragment that @port is reading
 * @fresh: it is in cs_etm_demux::fresh
 * @cut: trace has been overwritten in its sink since its last bytes
 * @unwanted: its bytes are thrown away
 */
struct cs_etm_outlet {
	struct cs_etm_feed feed;
	struct cs_etm_port *port;
	bool open;
	bool fresh;
	bool cut;
	bool unwanted;
};

/**
 * struct cs_etm_port - one sink's trace
 * @sink: the sink
 * @fragments: those not yet read to the end
 * @open: the indexes of the units that have had bytes from the first fragment
 * @deformat: unpacks @frames
 * @frames: the part of the first fragment that was read last
 * @partial: bytes at the end of @frames that are not yet a whole frame
 * @flags: CS_ETM_FRAGMENT_* for the records that are opened next
 * @stray: bytes of the first fragment that no unit could be found for
 * @lapped: the sink has overwritten trace, and no record has been told of that yet
 * @had_trace: some unit has ever had bytes from it
 * @reading: some of the first fragment has been read
 */
struct cs_etm_port {
	const struct cs_etm_sink *sink;
	struct cs_etm_queue fragments;
	struct cs_etm_fifo open;
	struct cs_etm_deformat deformat;
	u8 *frames;
	size_t partial;
	u16 flags;
	u64 stray;
	bool lapped;
	bool had_trace;
	bool reading;
};

/**
 * struct cs_etm_demux - all the ports and outlets
 * @topology: says which goes to which
 * @spill: keeps the fragments that wait
 * @outlets: by unit
 * @ports: by sink, NULL for one that has had no fragment
 * @nr_ports: the length of @ports
 * @latest_port: the one that was last given a fragment
 * @nr_shared: ports with formatted trace
 * @fresh: the indexes of the units whose feeds have changed
 * @bytes_queued: all that were ever queued
 * @bytes_read: those of them that have been read
 */
struct cs_etm_demux {
	struct cs_etm_topology *topology;
	struct cs_etm_spill *spill;
	struct cs_etm_outlet *outlets;
	struct cs_etm_port **ports;
	size_t nr_ports;
	struct cs_etm_port *latest_port;
	int nr_shared;
	struct cs_etm_fifo fresh;
	u64 bytes_queued;
	u64 bytes_read;
};

/* 0 or -ENOMEM. */
int cs_etm_demux__init(struct cs_etm_demux *demux, struct cs_etm_topology *topology,
		       struct cs_etm_spill *spill);
void cs_etm_demux__exit(struct cs_etm_demux *demux);

/* Take over @fragment, whose format is settled. Returns 0, -ENOMEM, or the spill's error. */
int cs_etm_demux__queue(struct cs_etm_demux *demux, const struct cs_etm_fragment *fragment);

/*
 * Move some more of @port's trace, which must not have run out, to the feeds.
 * With @one_source, stop before a second of them gets bytes, so that they can
 * be decoded in the order in which they reached the sink.
 *
 * Returns 0, or an error having said why.
 */
int cs_etm_demux__pull(struct cs_etm_demux *demux, struct cs_etm_port *port, bool one_source);

/* The same, from where @unit last had bytes. With @one_source, no other unit gets any. */
int cs_etm_demux__pull_more(struct cs_etm_demux *demux, const struct cs_etm_unit *unit,
			    bool one_source);

/* Whether the feeds hold so much from @port that no more should be pulled. */
bool cs_etm_demux__full(const struct cs_etm_demux *demux, const struct cs_etm_port *port);

/* The index of a unit whose feed has changed since it was last returned, or -1. */
int cs_etm_demux__next_fresh(struct cs_etm_demux *demux);

#endif /* __PERF_CS_ETM_DEMUX_H */
