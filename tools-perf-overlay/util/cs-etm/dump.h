/* SPDX-License-Identifier: GPL-2.0 */
/* perf report --dump: lists the packets of each AUXTRACE record where that stands. */
#ifndef __PERF_CS_ETM_DUMP_H
#define __PERF_CS_ETM_DUMP_H

#include "input/join.h"

/**
 * struct cs_etm_dump - the state of a dump
 * @topology: says what the trace IDs are
 * @spill: keeps the records that wait in the joiners
 * @joiners: one for each AUX area, so that none waits for another
 * @early: records that came before it was known how to tell their area
 * @listers: by sink
 * @use_library: OpenCSD lists all packets, and not only those of ETMv3 and PTM
 * @snapshot: the recording is of snapshots
 * @narrow: the kernel's offsets wrap at 32 bits
 * @has_all_records: the file has been searched for them
 */
struct cs_etm_dump {
	struct cs_etm_topology *topology;
	struct cs_etm_spill *spill;
	struct hashmap *joiners;
	struct cs_etm_fifo early;
	struct hashmap *listers;
	bool use_library;
	bool snapshot;
	bool narrow;
	bool has_all_records;
};

/* These return 0 or an error, whose cause has been printed unless it is -ENOMEM. */
int cs_etm_dump__init(struct cs_etm_dump *dump, struct cs_etm_topology *topology,
		      struct cs_etm_spill *spill, bool snapshot, bool narrow);
int cs_etm_dump__add_record(struct cs_etm_dump *dump, const struct cs_etm_record *record);
/* This takes over the reference to @bytes. */
int cs_etm_dump__add_buffer(struct cs_etm_dump *dump, struct perf_cpu cpu, pid_t tid, u64 offset,
			    struct cs_etm_bytes bytes);
int cs_etm_dump__finish(struct cs_etm_dump *dump);

void cs_etm_dump__exit(struct cs_etm_dump *dump);

#endif /* __PERF_CS_ETM_DUMP_H */
