/* SPDX-License-Identifier: GPL-2.0 */
/* A trace unit's counters, and the events that select them. Strobing is made of these. */
#ifndef BOARD_RESOURCES_H
#define BOARD_RESOURCES_H

#include <stdbool.h>
#include <stdint.h>

#include "registers.h"

/* An event selector that is always true. */
#define EVENT_ALWAYS	1

/* Whether the event that @selector names is active. */
bool resources__event(const __u64 *trc, uint8_t selector);
/* One cycle passes. */
void resources__tick(__u64 *trc);

#endif /* BOARD_RESOURCES_H */
