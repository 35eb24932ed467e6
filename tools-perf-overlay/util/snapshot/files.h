/* SPDX-License-Identifier: GPL-2.0 */
/*
 * List the files that a command will run, or that a process is running.
 */
#ifndef __PERF_SNAPSHOT_FILES_H
#define __PERF_SNAPSHOT_FILES_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

/**
 * struct snapshot_file
 * @name: the path that its process knows it by
 * @path: a path that perf can open, even if it is deleted or in a container
 * @is_library: it is not a program's main file
 * @dev: with @ino, keeps a file from being listed twice
 * @ino: see @dev
 */
struct snapshot_file {
	char *name;
	char *path;
	bool is_library;
	dev_t dev;
	ino_t ino;
};

/* Starts zeroed. */
struct snapshot_files {
	struct snapshot_file *entries;
	size_t nr;
	size_t allocated;
};

/* These leave out a file that does not exist, and fail only for lack of memory. */
int snapshot_files__add(struct snapshot_files *files, const char *name, const char *path,
			bool is_library);
int snapshot_files__add_program(struct snapshot_files *files, const char *command);
int snapshot_files__add_command(struct snapshot_files *files, const char *command);
int snapshot_files__add_process(struct snapshot_files *files, pid_t pid);
void snapshot_files__exit(struct snapshot_files *files);

#endif /* __PERF_SNAPSHOT_FILES_H */
