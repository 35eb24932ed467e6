/* SPDX-License-Identifier: GPL-2.0 */
/* An output file that appears whole or not at all. */
#ifndef __PERF_PROFILE_FILE_H
#define __PERF_PROFILE_FILE_H

#include <stdbool.h>
#include <stddef.h>

struct profile_names;

/**
 * struct profile_file - all zeros but for @path at first
 * @path: its name from malloc(), which is "-" for the standard output
 * @text: what is to be written, from malloc()
 * @size: its length
 * @target: the regular file that will be made or replaced, or NULL for a device or a pipe
 * @temporary: where the text waits beside that
 */
struct profile_file {
	char *path;
	char *text;
	size_t size;
	char *target;
	char *temporary;
};

/* These return 0, or an error whose cause has been printed unless it is -ENOMEM. */

/* See that the file may be written. It must not be one of the @inputs. */
int profile_file__check(struct profile_file *file, const struct profile_names *inputs, bool force);
/* Write the text, under another name if the file is a regular one. */
int profile_file__write(struct profile_file *file);
/* Give it its name. */
int profile_file__commit(struct profile_file *file);

/* Remove what was written and not committed. */
void profile_file__exit(struct profile_file *file);

#endif /* __PERF_PROFILE_FILE_H */
