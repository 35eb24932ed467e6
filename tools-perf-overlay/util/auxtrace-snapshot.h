/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Find which part of an AUX buffer belongs in a snapshot.
 */
#ifndef __PERF_AUXTRACE_SNAPSHOT_H
#define __PERF_AUXTRACE_SNAPSHOT_H

#include <stdbool.h>
#include <stddef.h>
#include <linux/types.h>

struct auxtrace_mmap;
struct auxtrace_record;

/**
 * struct auxtrace_wrap_latches - which buffers have been seen to wrap.
 * @wrapped: one flag per buffer index, never cleared
 * @nr: number of flags
 *
 * All zeros is the initial state.
 */
struct auxtrace_wrap_latches {
	bool *wrapped;
	size_t nr;
};

void auxtrace_wrap_latches__exit(struct auxtrace_wrap_latches *latches);

/**
 * auxtrace_record__default_find_snapshot - find_snapshot() for a head that is an offset.
 * @itr: the tracer, with its snapshot_search_bytes set
 * @idx: index of the buffer
 * @mm: the buffer, which must not be written during the call
 * @data: its contents
 * @head: in, the driver's aux_head; out, where the snapshot ends
 * @old: in, where the previous snapshot ended; out, where this one starts
 *
 * The whole buffer is taken once it has wrapped, even if an earlier snapshot has
 * some of it.
 *
 * Return: 0, -ENOMEM, or -EINVAL if the buffer cannot be searched. On error @head
 * and @old are unchanged.
 */
int auxtrace_record__default_find_snapshot(struct auxtrace_record *itr, int idx,
					   struct auxtrace_mmap *mm, unsigned char *data,
					   u64 *head, u64 *old);

/*
 * The same for a head that counts every byte ever written. The bytes that are new and
 * not yet overwritten are taken, and @head is never changed. This cannot fail.
 *
 * The two kinds of head look alike during the first lap of the buffer, but need
 * different answers even then, so one function cannot serve both.
 */
int auxtrace_record__monotonic_find_snapshot(struct auxtrace_record *itr, int idx,
					     struct auxtrace_mmap *mm, unsigned char *data,
					     u64 *head, u64 *old);

/**
 * auxtrace_record__snapshot_fixup - turn buffer offsets into a range to read.
 * @mm: the buffer
 * @wrapped: whether the whole buffer holds trace that is wanted
 * @head: in, the driver's offset; out, where the snapshot ends
 * @old: in, where the previous snapshot ended; out, where this one starts
 *
 * For a tracer that has its own way to detect a wrap. Only for an offset head:
 * a monotonic one would be moved a lap away from its PERF_RECORD_AUX records.
 */
void auxtrace_record__snapshot_fixup(const struct auxtrace_mmap *mm, bool wrapped,
				     u64 *head, u64 *old);

#endif /* __PERF_AUXTRACE_SNAPSHOT_H */
