/* SPDX-License-Identifier: GPL-2.0 */
/* The executable maps that one process has had, at every version of the history. */
#ifndef __PERF_CS_ETM_PROCESS_H
#define __PERF_CS_ETM_PROCESS_H

#include <stdbool.h>
#include <sys/types.h>

#include "../base/fifo.h"

struct cs_etm_file;
struct map;

/**
 * struct cs_etm_mapping - what an MMAP record said
 * @start: the first address
 * @end: the address after the last
 * @pgoff: the offset in @file of @start
 * @file: its name and identity
 * @map: the same as perf sees it, or NULL until its code is needed
 * @version: the first that has it
 * @pid: the process that made it
 */
struct cs_etm_mapping {
	u64 start;
	u64 end;
	u64 pgoff;
	struct cs_etm_file *file;
	struct map *map;
	u32 version;
	pid_t pid;
};

/* The addresses from @start up to @end all have the same @mapping, which is NULL in a hole. */
struct cs_etm_region {
	u64 start;
	u64 end;
	struct cs_etm_mapping *mapping;
};

/**
 * struct cs_etm_process - one process, from its fork until its PID is used again
 * @parent: it started with the maps that this one had at @born. May be NULL.
 * @born: the version of its FORK record, or zero
 * @pid: its ID
 * @layers: its mappings in order, with an index
 * @execs: the versions at which it called exec
 */
struct cs_etm_process {
	const struct cs_etm_process *parent;
	u32 born;
	pid_t pid;
	struct cs_etm_fifo layers;
	struct cs_etm_fifo execs;
};

/* How many items @fifo had at @version. They are in order, and each starts with its version. */
size_t cs_etm_versions__count(const struct cs_etm_fifo *fifo, u32 version);

struct cs_etm_process *cs_etm_process__new(pid_t pid, const struct cs_etm_process *parent,
					   u32 born);
void cs_etm_process__delete(struct cs_etm_process *process);

/* Changes must be added in order of version. These two return 0 or -ENOMEM. */
int cs_etm_process__map(struct cs_etm_process *process, const struct cs_etm_mapping *mapping);
int cs_etm_process__exec(struct cs_etm_process *process, u32 version);

/*
 * What was at @addr at @version. No record tells of munmap(), so a mapping stays
 * until another covers it. As in perf's own maps, it even outlasts an exec.
 */
struct cs_etm_region cs_etm_process__find(const struct cs_etm_process *process, u32 version,
					  u64 addr);

/* The first version after @version at which the process called exec, or UINT32_MAX. */
u32 cs_etm_process__next_exec(const struct cs_etm_process *process, u32 version);

/* Whether anything changed after version @from, up to and including @to. */
bool cs_etm_process__changed(const struct cs_etm_process *process, u32 from, u32 to);

#endif /* __PERF_CS_ETM_PROCESS_H */
