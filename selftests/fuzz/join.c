// SPDX-License-Identifier: GPL-2.0
/*
 * The AUX joiner. Input: a byte of options, and then operations that each add a
 * record, add a buffer or take fragments.
 */
#include <linux/perf_event.h>

#include "fuzz.h"
#include "util/cs-etm/input/join.h"

#define NR_AREAS	2

struct operation {
	u8 kind;
	u8 flags;
	s8 move;
	u8 size;
};

struct state {
	struct cs_etm_topology topology;
	struct cs_etm_spill spill;
	struct cs_etm_joiner joiner;
	/* Offsets mostly follow on from the last record's, or the last buffer's. */
	u64 record_end[NR_AREAS];
	u64 buffer_end[NR_AREAS];
	size_t nr_operations;
};

/* For each byte of the buffers, its references and whether it has been in a fragment. */
static struct { u16 refs; bool taken; } *bytes;
static size_t nr_bytes;
static struct cs_etm_store store;

/* These two stand in for store.c, which needs the rest of perf to read its files. */
struct cs_etm_bytes cs_etm_bytes__get(const struct cs_etm_bytes *from, u64 offset, u64 size)
{
	REQUIRE(offset <= from->size && size <= from->size - offset);
	for (u64 i = 0; i < size; i++)
		bytes[from->position + offset + i].refs++;
	return (struct cs_etm_bytes){ &store, from->position + offset, size };
}

void cs_etm_bytes__advance(struct cs_etm_bytes *some, u64 len)
{
	for (; some->store && len; len--, some->size--)
		REQUIRE(bytes[some->position++].refs--);
}

static void take_fragments(struct state *state, unsigned int assume)
{
	struct cs_etm_fragment fragment;

	for (size_t nr = 0; cs_etm_joiner__next(&state->joiner, assume, &fragment); nr++) {
		REQUIRE(nr <= 4 * state->nr_operations);
		REQUIRE(!fragment.bytes.store == !!(fragment.flags & CS_ETM_FRAGMENT_MISSING));
		if (!fragment.bytes.store)
			continue;

		REQUIRE(fragment.bytes.size);
		for (u64 i = 0; i < fragment.bytes.size; i++) {
			REQUIRE(!bytes[fragment.bytes.position + i].taken);
			bytes[fragment.bytes.position + i].taken = true;
		}
		cs_etm_bytes__put(&fragment.bytes);
	}
}

static void operate(struct state *state, const struct operation *op)
{
	static const u8 shifts[] = { 0, 0, 0, 3, 25, 32, 56, 57 };
	struct perf_cpu cpu = { .cpu = (op->kind >> 2) % NR_AREAS };
	u64 move = (u64)op->move << shifts[op->kind >> 5];
	pid_t tid = 100 + cpu.cpu;

	state->nr_operations++;
	if ((op->kind & 3) == 3) {
		take_fragments(state, op->flags & (CS_ETM_JOIN_NO_BUFFER | CS_ETM_JOIN_NO_RECORDS));
	} else if ((op->kind & 3) == 2) {
		struct cs_etm_bytes added = { &store, nr_bytes, op->size };
		u64 offset = state->buffer_end[cpu.cpu] + move;

		nr_bytes += op->size;
		added = cs_etm_bytes__get(&added, 0, op->size);
		state->buffer_end[cpu.cpu] = offset + op->size;
		if (state->topology.per_thread)
			cpu.cpu = -1;
		REQUIRE(!cs_etm_joiner__add_buffer(&state->joiner, cpu, tid, offset, added));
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
	struct cs_etm_config configs[NR_AREAS] = { { .cpu = 0 }, { .cpu = 1 } };
	struct cs_etm_metadata metadata = { .nr_configs = NR_AREAS, .configs = configs };
	const struct operation *ops = (const void *)(data + 1);
	struct state state = {};

	if (!len)
		return 0;
	nr_bytes = 0;
	bytes = calloc(len / sizeof(*ops) * UINT8_MAX + 1, sizeof(*bytes));
	cs_etm_spill__init(&state.spill, SIZE_MAX);
	REQUIRE(!cs_etm_topology__init(&state.topology, &metadata));
	REQUIRE(!cs_etm_topology__add_area(&state.topology,
					   (struct perf_cpu){ data[0] & 1 ? -1 : 0 }));
	REQUIRE(!cs_etm_joiner__init(&state.joiner, &state.topology, &state.spill, data[0] & 2,
				     data[0] & 4));

	for (size_t i = 0; i < (len - 1) / sizeof(*ops); i++)
		operate(&state, &ops[i]);

	/* Either finish, which must leave nothing behind, or stop as at Ctrl-C. */
	if (data[0] & 8) {
		for (size_t nr = 0; nr <= 4 * state.nr_operations; nr++)
			take_fragments(&state, CS_ETM_JOIN_NO_BUFFER | CS_ETM_JOIN_NO_RECORDS);
		REQUIRE(!cs_etm_joiner__waiting(&state.joiner));
		for (size_t i = 0; i < nr_bytes; i++)
			REQUIRE(!bytes[i].refs);
	}
	cs_etm_joiner__exit(&state.joiner);
	cs_etm_spill__exit(&state.spill);
	free(bytes);
	cs_etm_topology__exit(&state.topology);
	return 0;
}
