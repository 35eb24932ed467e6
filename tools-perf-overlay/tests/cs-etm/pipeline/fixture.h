/* SPDX-License-Identifier: GPL-2.0 */
/* A machine of ETE units with sparse CPU numbers, and bytes to go with it. */
#ifndef PERF_TESTS_CS_ETM_FIXTURE_H
#define PERF_TESTS_CS_ETM_FIXTURE_H

#include <linux/string.h>
#include <perf/event.h>
#include <string.h>

#include "tests/cs-etm/encoder.h"
#include "util/cs-etm.h"
#include "util/cs-etm/input/store.h"
#include "util/cs-etm/input/topology.h"

#define CPU(n)	((struct perf_cpu){ n })
#define HW_ID(minor, sink, id)	((u64)(minor) << 56 | (u64)(sink) << 8 | (id))

/* CPUs 2, 5 and 50, with timestamps, and the trace IDs that perf would guess. */
struct fixture {
	struct cs_etm_config configs[3];
	struct cs_etm_metadata metadata;
	struct cs_etm_topology topology;
	struct cs_etm_spill spill;
	struct cs_etm_store store;
};

static inline int fixture__init(struct fixture *fixture)
{
	static const int cpus[] = { 2, 5, 50 };

	for (int i = 0; i < 3; i++) {
		fixture->configs[i] = (struct cs_etm_config){
			.protocol = CS_ETM_PROTOCOL_ETE,
			.cpu = cpus[i],
			.traceidr = 0x10 + 2 * cpus[i],
			.trcconfigr = TRCCONFIGR_TS | TRCCONFIGR_CID,
			.trcidr0 = ETM_ENCODER_TRCIDR0_ETE,
			.trcidr1 = ETM_ENCODER_TRCIDR1_ETE,
			.trcidr2 = ETM_ENCODER_TRCIDR2_ETE,
			.trcdevarch = ETM_ENCODER_TRCDEVARCH_ETE,
			.ts_source = 1,
		};
	}
	fixture->metadata =
		(struct cs_etm_metadata){ .nr_configs = 3, .configs = fixture->configs };
	cs_etm_spill__init(&fixture->spill, 1 << 20);
	cs_etm_store__init(&fixture->store, &fixture->spill);
	return cs_etm_topology__init(&fixture->topology, &fixture->metadata);
}

static inline void fixture__exit(struct fixture *fixture)
{
	cs_etm_store__exit(&fixture->store);
	cs_etm_spill__exit(&fixture->spill);
	cs_etm_topology__exit(&fixture->topology);
}

/* A copy of @data in the store, as if it had come through a pipe. */
static inline struct cs_etm_bytes fixture__bytes(struct fixture *fixture, const void *data,
						 size_t len)
{
	struct cs_etm_bytes bytes = { &fixture->store, fixture->store.spool.end, len };

	if (cs_etm_spool__append(&fixture->store.spool, data, len))
		bytes.size = 0;
	return bytes;
}

/* An MMAP record of user code. It lasts until the next call. */
static inline union perf_event *mmap_event(pid_t pid, u64 start, u64 len, const char *name)
{
	static union perf_event event;

	event.mmap = (struct perf_record_mmap){
		.header = { PERF_RECORD_MMAP, PERF_RECORD_MISC_USER, sizeof(event.mmap) },
		.pid = pid, .tid = pid, .start = start, .len = len,
	};
	strlcpy(event.mmap.filename, name, sizeof(event.mmap.filename));
	return &event;
}

/* Collects what an encoder or a formatter writes. */
struct tape {
	u8 bytes[4096];
	size_t len;
};

static inline void tape__write(void *arg, const uint8_t *bytes, size_t len)
{
	struct tape *tape = arg;

	if (len <= sizeof(tape->bytes) - tape->len) {
		memcpy(tape->bytes + tape->len, bytes, len);
		tape->len += len;
	}
}

static inline struct etm_sink tape__sink(struct tape *tape)
{
	tape->len = 0;
	return (struct etm_sink){ tape__write, tape };
}

static inline void tape__start_trace(struct tape *tape, struct etm_encoder *encoder)
{
	etm_encoder__init(encoder, &(struct etm_encoder_config){ .ete = true, .context_id = true },
			  tape__sink(tape));
	etm_encoder__sync(encoder);
	etm_encoder__trace_on(encoder, 0x1000, &(struct etm_context){ .context_id = 1 });
}

#endif /* PERF_TESTS_CS_ETM_FIXTURE_H */
