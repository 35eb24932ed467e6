// SPDX-License-Identifier: GPL-2.0
/*
 * The AUX joiner. Input: a byte of options, and then operations that each add a
 * record, add a window or take fragments.
 */
#include <linux/perf_event.h>

#include "fuzz.h"
#include "util/cs-etm/input/join.h"

#define NR_BUFFERS		2

struct operation {
	u8 kind;
	u8 flags;
	s8 move;
	u8 size;
};

struct state {
	struct cs_etm_topology topology;
	struct cs_etm_joiner joiner;
	/* Offsets mostly follow on from the last record's, or the last window's. */
	u64 record_end[NR_BUFFERS];
	u64 window_end[NR_BUFFERS];
	size_t nr_operations;
};

static size_t nr_blobs;

/* In place of store.c, which needs the rest of perf to read its files. */
struct cs_etm_blob *cs_etm_store__alloc(struct cs_etm_store *store, size_t size)
{
	struct cs_etm_blob *blob = malloc(sizeof(*blob));

	*blob = (struct cs_etm_blob){ .memory = calloc(1, size), .size = size, .refs = 1 };
	nr_blobs++;
	return blob;
}

void cs_etm_blob__put(struct cs_etm_blob *blob)
{
	if (!blob || --blob->refs)
		return;
	free(blob->memory);
	free(blob);
	nr_blobs--;
}

/* A window's bytes count the fragments that they have been in. */
static void take_fragments(struct state *state, unsigned int assume)
{
	struct cs_etm_fragment fragment;

	for (size_t nr = 0; cs_etm_joiner__next(&state->joiner, assume, &fragment); nr++) {
		REQUIRE(nr <= 4 * state->nr_operations);
		REQUIRE(!fragment.blob == !!(fragment.flags & CS_ETM_FRAGMENT_MISSING));
		if (!fragment.blob)
			continue;

		REQUIRE(fragment.position <= fragment.blob->size);
		REQUIRE(fragment.size && fragment.size <= fragment.blob->size - fragment.position);
		for (u64 i = 0; i < fragment.size; i++)
			REQUIRE(!fragment.blob->memory[fragment.position + i]++);
		cs_etm_blob__put(fragment.blob);
	}
}

static void operate(struct state *state, const struct operation *op)
{
	static const u8 shifts[] = { 0, 0, 0, 3, 25, 32, 56, 57 };
	struct perf_cpu cpu = { .cpu = (op->kind >> 2) % NR_BUFFERS };
	u64 move = (u64)op->move << shifts[op->kind >> 5];
	pid_t tid = 100 + cpu.cpu;

	state->nr_operations++;
	if ((op->kind & 3) == 3) {
		take_fragments(state, op->flags & (CS_ETM_JOIN_NO_WINDOW | CS_ETM_JOIN_NO_RECORDS));
	} else if ((op->kind & 3) == 2) {
		struct cs_etm_blob *blob = cs_etm_store__alloc(NULL, op->size);
		u64 offset = state->window_end[cpu.cpu] + move;

		state->window_end[cpu.cpu] = offset + op->size;
		if (state->topology.per_thread)
			cpu.cpu = -1;
		REQUIRE(!cs_etm_joiner__add_window(&state->joiner, cpu, tid, offset, blob));
	} else {
		struct cs_etm_record record = {
			.origin	= { .time = state->nr_operations, .tid = tid, .cpu = cpu },
			.offset	= state->record_end[cpu.cpu] + move,
			.size	= (u64)op->size << shifts[op->flags >> 5],
			.flags	= (op->flags & 0xf) |
				  (op->flags & 0x10 ? PERF_AUX_FLAG_CORESIGHT_FORMAT_RAW : 0),
		};

		state->record_end[cpu.cpu] = record.offset + record.size;
		REQUIRE(!cs_etm_joiner__add_record(&state->joiner, &record));
	}
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t len)
{
	struct cs_etm_config configs[NR_BUFFERS] = { { .cpu = 0 }, { .cpu = 1 } };
	struct cs_etm_metadata metadata = { .nr_configs = NR_BUFFERS, .configs = configs };
	const struct operation *ops = (const void *)(data + 1);
	struct state state = {};

	if (!len)
		return 0;
	REQUIRE(!cs_etm_topology__init(&state.topology, &metadata));
	REQUIRE(!cs_etm_topology__add_buffer(&state.topology,
					     (struct perf_cpu){ data[0] & 1 ? -1 : 0 }));
	REQUIRE(!cs_etm_joiner__init(&state.joiner, &state.topology, data[0] & 2, data[0] & 4));

	for (size_t i = 0; i < (len - 1) / sizeof(*ops); i++)
		operate(&state, &ops[i]);

	/* Either finish, which must leave nothing behind, or stop as at Ctrl-C. */
	if (data[0] & 8) {
		for (size_t nr = 0; nr <= 4 * state.nr_operations; nr++)
			take_fragments(&state, CS_ETM_JOIN_NO_WINDOW | CS_ETM_JOIN_NO_RECORDS);
		REQUIRE(!cs_etm_joiner__waiting(&state.joiner));
		REQUIRE(!nr_blobs);
	}
	cs_etm_joiner__exit(&state.joiner);
	REQUIRE(!nr_blobs);
	cs_etm_topology__exit(&state.topology);
	return 0;
}
