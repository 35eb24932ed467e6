/* SPDX-License-Identifier: GPL-2.0 */
/*
 * To run from huge pages, a program maps anonymous memory over its own code and
 * copies the code back. Its file still has those bytes, and their symbols.
 *
 * No record tells of munmap(), so anonymous code where a library was may well be
 * a JIT's. Only the program and the libraries that it is linked with are sure not
 * to have been unloaded.
 */
#ifndef __PERF_CS_ETM_MOVED_TEXT_H
#define __PERF_CS_ETM_MOVED_TEXT_H

#include "history.h"
#include "image.h"

/*
 * The mapping of a file that @event, which is the next for @history, may be a move
 * of, or NULL. @time is zero for a map that was there before the recording.
 */
const struct cs_etm_mapping *cs_etm_moved_text__find(const struct cs_etm_history *history,
						     const union perf_event *event, u64 time);

/*
 * If the files agree that @event is a move, set *@restored to a record that maps the file
 * there, which the caller frees. If not, set it to NULL. Returns 0 or -ENOMEM.
 */
int cs_etm_moved_text__restore(struct cs_etm_images *images, const union perf_event *event,
			       u64 time, union perf_event **restored);

#endif /* __PERF_CS_ETM_MOVED_TEXT_H */
