/* SPDX-License-Identifier: GPL-2.0 */
/* Write events in the Chrome trace format to the standard output. */
#ifndef __PERF_TIMELINE_JSON_H
#define __PERF_TIMELINE_JSON_H

#include <linux/types.h>
#include <stddef.h>

/* The IDs of a thread, as text. There are millions of slices, so that is made only once. */
struct json_track {
	char text[48];
	size_t len;
};

/* Likewise, what a slice stands for. It ends the event. */
struct json_label {
	const char *text;
	size_t len;
};

#define JSON_TEXT(literal)	{ literal, sizeof(literal) - 1 }
/* For a @name that needs no escapes. */
#define JSON_LABEL(name)	JSON_TEXT(",\"name\":\"" name "\"}")

void json_track__init(struct json_track *track, int pid, int tid);

/* @file may be NULL. Returns NULL if memory is short. */
struct json_label *json_label__new(const char *name, const char *suffix, const char *file,
				   int line);
void json_label__delete(struct json_label *label);

void json__start(void);
/* Returns 0, or an error if some of the output could not be written. */
int json__finish(void);

void json__slice(const struct json_track *track, const struct json_label *label, u64 start,
		 u64 end);

/* An instant has at least one argument, and is then ended. */
void json__instant(const struct json_track *track, u64 time, const char *category,
		   const char *name);
void json__arg(const char *key, const char *text);
void json__arg_number(const char *key, s64 number);
void json__arg_hex(const char *key, u64 number);
void json__end_instant(void);

/* An arrow starts or ends at the instant of @track that has just been written. */
void json__arrow_start(const struct json_track *track, u64 time, u64 id);
void json__arrow_end(const struct json_track *track, u64 time, u64 id);

/* @kind is "thread_name" or "process_name". */
void json__name(const struct json_track *track, const char *kind, const char *name);

#endif /* __PERF_TIMELINE_JSON_H */
