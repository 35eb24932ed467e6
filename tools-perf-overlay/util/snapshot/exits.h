/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Find the instructions by which a function returns.
 *
 * The kernel's return probe replaces the return address, and keeps the real ones
 * on one stack for each thread. That crashes a program that throws, calls
 * setjmp() or switches stacks. A probe on each of these instructions is safe.
 */
#ifndef __PERF_SNAPSHOT_EXITS_H
#define __PERF_SNAPSHOT_EXITS_H

#include <stdbool.h>
#include <stddef.h>

#include <linux/types.h>

/**
 * struct snapshot_exits - starts zeroed
 * @offsets: in the file. They include those of the functions that it jumps to.
 *           One is an exit only if the stack pointer is as it was at entry.
 * @nr: how many
 * @allocated: the room in @offsets
 * @leaves_early: some are jumps through a pointer, to another file, or to code with no symbol
 */
struct snapshot_exits {
	u64 *offsets;
	size_t nr;
	size_t allocated;
	bool leaves_early;
};

/* Returns -EOPNOTSUPP if the code is of an unknown kind, or has no exits that can be probed. */
int snapshot_exits__find(struct snapshot_exits *exits, const char *path, u64 offset);

#endif /* __PERF_SNAPSHOT_EXITS_H */
