/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Trace elements to packets in a sink, with sync points.
 *
 * A full TRBE cuts a packet, and trace is lost until the driver restarts it.
 * For tests that need every byte, a lossless one ends on a packet boundary, and
 * elements wait in a queue. The next buffer always begins with a sync point.
 */
#ifndef BOARD_STREAM_H
#define BOARD_STREAM_H

#include "a64.h"
#include "encoder.h"
#include "sink.h"

/* A run of instructions, and the waypoint or exception that ended it. */
struct element {
	uint64_t start;
	uint64_t end;		/* the waypoint, or the preferred return address */
	uint64_t next;
	uint64_t time;		/* 0 until it is needed */
	struct etm_context context;
	struct etm_context next_context;
	uint32_t cycles;
	enum a64_kind waypoint;	/* A64_PLAIN for an exception */
	enum etm_exception exception;
	bool after_gap;
	bool next_is_hidden;	/* at an exception level that is not traced */
	bool wants_timestamp;
};

struct stream {
	struct sink sink;
	struct etm_encoder encoder;
	uint64_t sync_period;
	bool timestamps;
	bool in_sync;
	bool undated;		/* an element came after the last timestamp */
	uint64_t next;
	struct element *queue;
	size_t queue_len, queue_size;
};

extern bool stream_is_lossless;

void stream__start(struct stream *stream, const struct board_cpu *regs);
void stream__add(struct stream *stream, struct element *element);
/* The sink may have room again. */
void stream__resume(struct stream *stream);
/* Elements that still have no room are lost, as they are on hardware. */
void stream__stop(struct stream *stream);

#endif /* BOARD_STREAM_H */
