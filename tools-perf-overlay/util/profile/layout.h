/* SPDX-License-Identifier: GPL-2.0 */
/* Converts between a profile's addresses and those that the linker gave the code. */
#ifndef __PERF_PROFILE_LAYOUT_H
#define __PERF_PROFILE_LAYOUT_H

#include "profile.h"

/* The code that was linked at @vaddr is at @addr in the profile. */
struct profile_segment {
	u64 vaddr;
	u64 addr;
	u64 size;
};

/**
 * struct profile_layout - that of one binary
 * @image: the path of the kernel's or the module's file, or NULL for user code
 * @origin: where a module's .text is. Other tools take that to be address zero.
 * @first_vaddr: where the first loaded segment was linked
 * @text_vaddr: where the first executable one was
 * @segments: the executable ones
 * @nr_segments: how many those are
 * @max_segments: the room in @segments
 */
struct profile_layout {
	char *image;
	u64 origin;
	u64 first_vaddr;
	u64 text_vaddr;
	struct profile_segment *segments;
	size_t nr_segments;
	size_t max_segments;
};

/* Returns 0, or an error whose cause has been printed. It needs its exit call either way. */
int profile_layout__init(struct profile_layout *layout, const struct profile_binary *binary);
void profile_layout__exit(struct profile_layout *layout);

/* The parts of that. The first prints its error too, and the second returns 0 or -ENOMEM. */
int profile_layout__init_module(struct profile_layout *layout, const struct profile_binary *binary);
int profile_layout__add_segment(struct profile_layout *layout, u64 vaddr, u64 size, u64 addr);

/* These two are false for an address that is in no executable segment. */
bool profile_layout__to_vaddr(const struct profile_layout *layout, u64 addr, u64 *vaddr);
bool profile_layout__from_vaddr(const struct profile_layout *layout, u64 vaddr, u64 *addr);

#endif /* __PERF_PROFILE_LAYOUT_H */
