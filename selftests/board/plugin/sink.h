/* SPDX-License-Identifier: GPL-2.0 */
/* Where one CPU's packets go: to its TRBE if that is enabled, or else to the ETR. */
#ifndef BOARD_SINK_H
#define BOARD_SINK_H

#include <stddef.h>
#include <stdint.h>

#include "registers.h"

/* Bytes leave for the shared ETR in bursts, as they would through a funnel. */
#define SINK_BURST	48

struct sink {
	struct board_cpu *regs;
	uint8_t *page;		/* TRBE's pointer is in it, if not NULL */
	uint8_t burst[SINK_BURST];
	size_t burst_len;
};

/* The registers may have changed. */
void sink__program(struct sink *sink, struct board_cpu *regs);
/* How much can be written now. The ETR laps its buffer, so has no limit. */
uint64_t sink__room(const struct sink *sink);
/* For struct etm_sink. What has no room is lost. */
void sink__write(void *sink, const uint8_t *bytes, size_t len);
/* Pad TRBE's buffer to its limit, which stops it and raises its interrupt. */
void sink__fill(struct sink *sink);
void sink__flush(struct sink *sink);

#endif /* BOARD_SINK_H */
