/* SPDX-License-Identifier: GPL-2.0 */
/* Follow the calls from the branches alone, for a decoder that does not give them. */
#ifndef __PERF_TIMELINE_GUESS_H
#define __PERF_TIMELINE_GUESS_H

#include "track.h"

void track__guess(struct track *track, const struct branch *branch);

#endif /* __PERF_TIMELINE_GUESS_H */
