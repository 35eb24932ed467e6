/* SPDX-License-Identifier: GPL-2.0 */
/* Write events in the Chrome trace format to the standard output. */
#ifndef __PERF_TIMELINE_JSON_H
#define __PERF_TIMELINE_JSON_H

#include <linux/types.h>

enum phase {
	PHASE_BEGIN	= 'B',
	PHASE_END	= 'E',
	PHASE_INSTANT	= 'i',
	PHASE_METADATA	= 'M',
};

void json__start(void);
void json__finish(void);

/* The caller adds any other fields, and the closing brace. */
void json__open_event(int pid, int tid, enum phase phase, __u64 time, const char *name);
/* Add the field "args", with one string in it. */
void json__arg(const char *key, const char *value);

#endif /* __PERF_TIMELINE_JSON_H */
