// SPDX-License-Identifier: GPL-2.0
/* The perf.data container, as a file or as a pipe. */
#include <string.h>
#include <linux/bitmap.h>
#include <linux/bits.h>
#include <linux/kernel.h>
#include <linux/perf_event.h>
#include <perf/event.h>

#include "sim.h"
#include "util/header.h"

#define FILE_MAGIC	0x32454c4946524550ULL	/* "PERFILE2" */
#define STRING_ALIGN	64
#define ZSTD_CHUNK	(32 * 1024 + 4)		/* not a multiple of 8, to split records */
#define ZSTD_MMAP_LEN	(512 * 1024)
#define PIPE_HEADER	16
/* The kernel hashes the name of a configuration such as "autofdo". Any value but 0 will do. */
#define STROBE_CONFIG_ID 0xa7c3dddeULL

static const char * const event_names[] = {
	[SIM_EVENT_TRACE]	= "cs_etm//",
	[SIM_EVENT_TRACKING]	= "dummy:u",
	[SIM_EVENT_CPU_CLOCK]	= "cpu-clock",
	[SIM_EVENT_SLOWER]	= "snapshot-slower:request",
};

static void put(struct sim *sim, const void *data, size_t size)
{
	if (size && fwrite(data, size, 1, sim->file.out) != 1)
		sim_fail("cannot write perf.data: %m");
	sim->file.offset += size;
}

static void seek(struct sim *sim, u64 offset)
{
	if (fseeko(sim->file.out, offset, SEEK_SET))
		sim_fail("cannot move about in perf.data: %m");
	sim->file.offset = offset;
}

void sim_file__record(struct sim *sim, u32 type, const void *body, size_t size)
{
	struct perf_event_header header = { .type = type, .size = sizeof(header) + size };

	if (header.size != sizeof(header) + size)
		sim_fail("a record of type %u cannot hold %zu bytes", type, size);
	put(sim, &header, sizeof(header));
	put(sim, body, size);
}

static u64 last_event(const struct sim *sim)
{
	if (sim->opts.snapshot_slower)
		return SIM_EVENT_SLOWER;
	return sim->opts.cpu_clock ? SIM_EVENT_CPU_CLOCK : SIM_EVENT_TRACKING;
}

/* The cs_etm PMU's format attributes. */
static u64 trace_config(const struct sim_options *opts)
{
	u64 context_id = opts->vhe ? BIT(15) : BIT(14);

	return (opts->timestamps != SIM_TIMESTAMPS_OFF ? BIT(4) : 0) |
	       (opts->branch_broadcast ? BIT(8) : 0) | (opts->cycles ? BIT(12) : 0) |
	       (opts->context_id != SIM_CONTEXT_ID_OFF ? context_id : 0) |
	       (opts->return_stack ? BIT(29) : 0);
}

static void add_attr(struct sim_bytes *bytes, const struct sim *sim, enum sim_event event)
{
	const struct sim_options *opts = &sim->opts;
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attr),
		.sample_period = 1,
		.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
			       PERF_SAMPLE_CPU,
		.sample_id_all = 1,
		.inherit = !opts->per_thread && !opts->system_wide,
		.exclude_user = opts->levels == SIM_TRACE_KERNEL,
		.exclude_kernel = opts->levels == SIM_TRACE_USER,
		.exclude_hv = opts->levels == SIM_TRACE_USER,
	};

	if (sim_sideband__has_time(sim))
		attr.sample_type |= PERF_SAMPLE_TIME;
	if (event == SIM_EVENT_TRACE) {
		attr.type = SIM_PMU_TYPE;
		attr.config = trace_config(opts);
		attr.config2 = opts->strobe ? STROBE_CONFIG_ID << 32 : 0;
		attr.aux_start_paused = opts->aux_action;
	} else if (event == SIM_EVENT_TRACKING) {
		attr.config = PERF_COUNT_SW_DUMMY;
		attr.mmap = 1;
		attr.mmap2 = 1;
		attr.comm = 1;
		attr.comm_exec = 1;
		attr.task = 1;
		/* This stands in for the events whose overflows pause and resume the trace. */
		attr.aux_pause = opts->aux_action;
		attr.context_switch = opts->switch_events;
		attr.text_poke = opts->levels != SIM_TRACE_USER;
		attr.build_id = opts->build_ids == SIM_BUILD_IDS_MMAP;
	} else if (event == SIM_EVENT_SLOWER) {
		attr.config = PERF_COUNT_SW_DUMMY;
		attr.sample_type |= PERF_SAMPLE_PERIOD;
	} else {
		attr.config = PERF_COUNT_SW_CPU_CLOCK;
	}
	sim_bytes__add(bytes, &attr, sizeof(attr));
}

static void add_padded(struct sim_bytes *bytes, const char *string)
{
	size_t len = strlen(string);

	sim_bytes__add(bytes, string, len);
	do {
		sim_bytes__add(bytes, "", 1);
	} while (++len % STRING_ALIGN);
}

static void add_string(struct sim_bytes *bytes, const char *string)
{
	sim_bytes__add_u32(bytes, roundup(strlen(string) + 1, STRING_ALIGN));
	add_padded(bytes, string);
}

static void add_build_id(struct sim_bytes *bytes, const struct sim_program *prog)
{
	const char *path = prog->space == SIM_USER || prog->module ? prog->path :
								     "[kernel.kallsyms]";
	struct perf_record_header_build_id entry = {
		.header.misc = PERF_RECORD_MISC_BUILD_ID_SIZE |
			       (prog->space == SIM_USER ? PERF_RECORD_MISC_USER :
							  PERF_RECORD_MISC_KERNEL),
		.header.size = sizeof(entry) + roundup(strlen(path) + 1, STRING_ALIGN),
		.pid = -1,
		.size = SIM_BUILD_ID_SIZE,
	};

	memcpy(entry.data, prog->build_id, SIM_BUILD_ID_SIZE);
	sim_bytes__add(bytes, &entry, sizeof(entry));
	add_padded(bytes, path);
}

static void add_index(struct sim_bytes *bytes, const struct sim *sim)
{
	const struct sim_bytes *entries = &sim->file.index;

	if (sim->opts.index == SIM_INDEX_EMPTY)
		sim_bytes__add_u64(bytes, 0);
	if (sim->opts.index == SIM_INDEX_PERF)
		sim_bytes__add_u64(bytes, entries->len / (2 * sizeof(u64)));
	if (sim->opts.index == SIM_INDEX_PERF || sim->opts.index == SIM_INDEX_SIMPLEPERF)
		sim_bytes__add(bytes, entries->data, entries->len);
}

/* Adds nothing if the recording lacks the feature. */
static void add_feature(struct sim_bytes *bytes, const struct sim *sim, int feature)
{
	const struct sim_options *opts = &sim->opts;

	switch (feature) {
	case HEADER_BUILD_ID:
		if (opts->build_ids != SIM_BUILD_IDS_HEADER)
			break;
		for (size_t i = 0; i < sim->nr_programs; i++) {
			if (sim->programs[i] != sim->guest && !sim->programs[i]->alias)
				add_build_id(bytes, sim->programs[i]);
		}
		break;
	case HEADER_HOSTNAME:
		add_string(bytes, "simulated");
		break;
	case HEADER_ARCH:
		add_string(bytes, "aarch64");
		break;
	case HEADER_NRCPUS:
		sim_bytes__add_u32(bytes, sim->cpus[sim->nr_cpus - 1].number + 1);
		sim_bytes__add_u32(bytes, sim->nr_cpus);
		break;
	case HEADER_CMDLINE:
		sim_bytes__add_u32(bytes, 3);
		add_string(bytes, "perf");
		add_string(bytes, "record");
		add_string(bytes, opts->per_thread ? "--per-thread" : "--timestamp-boundary");
		break;
	case HEADER_EVENT_DESC:
		sim_bytes__add_u32(bytes, last_event(sim));
		sim_bytes__add_u32(bytes, sizeof(struct perf_event_attr));
		for (u64 id = SIM_EVENT_TRACE; id <= last_event(sim); id++) {
			add_attr(bytes, sim, id);
			sim_bytes__add_u32(bytes, 1);
			add_string(bytes, event_names[id]);
			sim_bytes__add_u64(bytes, id);
		}
		break;
	case HEADER_PMU_MAPPINGS:
		sim_bytes__add_u32(bytes, 1);
		sim_bytes__add_u32(bytes, SIM_PMU_TYPE);
		add_string(bytes, "cs_etm");
		break;
	case HEADER_AUXTRACE:
		if (!opts->pipe)
			add_index(bytes, sim);
		break;
	case HEADER_SAMPLE_TIME:
		if (!opts->pipe && sim_sideband__has_time(sim)) {
			sim_bytes__add_u64(bytes, SIM_START_TIME);
			sim_bytes__add_u64(bytes, sim->now);
		}
		break;
	case HEADER_COMPRESSED:
		if (opts->compress) {
			/* Version, type, level, ratio, and the most that a record unpacks to. */
			const u32 zstd[] = { 0, 1, 1, 1, ZSTD_MMAP_LEN };

			sim_bytes__add(bytes, zstd, sizeof(zstd));
		}
		break;
	default:
		break;
	}
}

static void write_pipe_header(struct sim *sim)
{
	const u64 header[] = { FILE_MAGIC, PIPE_HEADER };
	struct sim_bytes body = { .len = 0 };

	put(sim, header, sizeof(header));
	for (u64 id = SIM_EVENT_TRACE; id <= last_event(sim); id++) {
		body.len = 0;
		add_attr(&body, sim, id);
		sim_bytes__add_u64(&body, id);
		sim_file__record(sim, PERF_RECORD_HEADER_ATTR, body.data, body.len);
	}
	for (int feature = HEADER_FIRST_FEATURE; feature <= HEADER_LAST_FEATURE; feature++) {
		body.len = 0;
		sim_bytes__add_u64(&body, feature);
		add_feature(&body, sim, feature);
		sim_bytes__align(&body, 8);
		if (body.len > sizeof(u64) || feature == HEADER_LAST_FEATURE)
			sim_file__record(sim, PERF_RECORD_HEADER_FEATURE, body.data, body.len);
	}
}

/* The events' IDs follow the file header, and their attributes follow those. */
static u64 id_offset(u64 id)
{
	return sizeof(struct perf_file_header) + (id - SIM_EVENT_TRACE) * sizeof(u64);
}

void sim_file__open(struct sim *sim)
{
	struct sim_bytes events = { .len = 0 };

	sim->file.out = sim_create(sim->dir, "perf.data");
	if (sim->opts.pipe) {
		write_pipe_header(sim);
		return;
	}

	for (u64 id = SIM_EVENT_TRACE; id <= last_event(sim); id++)
		sim_bytes__add_u64(&events, id);
	for (u64 id = SIM_EVENT_TRACE; id <= last_event(sim); id++) {
		add_attr(&events, sim, id);
		sim_bytes__add_u64(&events, id_offset(id));
		sim_bytes__add_u64(&events, sizeof(u64));
	}
	seek(sim, sizeof(struct perf_file_header));
	put(sim, events.data, events.len);
	/* A hole, which costs no disk, can move the records past 4 GiB. */
	sim->file.data_offset = max(sim->file.offset, round_up(sim->opts.file_offset, 8));
	seek(sim, sim->file.data_offset);
}

/* One endless zstd frame of stored blocks is valid, and needs no library. */
static void write_compressed(struct sim *sim, const u8 *data, size_t size)
{
	static const u8 frame_header[] = { 0x28, 0xb5, 0x2f, 0xfd, 0x00, 0x48 };
	static const u8 zeros[8];
	const u8 block_header[] = { size << 3, size >> 5, size >> 13 };
	size_t lead = sim->file.in_zstd_frame ? 0 : sizeof(frame_header);
	struct perf_record_compressed2 record = {
		.header.type = PERF_RECORD_COMPRESSED2,
		.data_size = lead + sizeof(block_header) + size,
	};

	record.header.size = sizeof(record) + round_up(record.data_size, 8);
	put(sim, &record, sizeof(record));
	put(sim, frame_header, lead);
	put(sim, block_header, sizeof(block_header));
	put(sim, data, size);
	put(sim, zeros, -record.data_size % 8);
	sim->file.in_zstd_frame = true;
}

void sim_file__flush_ring(struct sim *sim)
{
	struct sim_bytes *ring = &sim->ring;

	for (size_t done = 0; done < ring->len; done += ZSTD_CHUNK) {
		size_t size = min_t(size_t, ring->len - done, ZSTD_CHUNK);

		if (sim->opts.compress)
			write_compressed(sim, ring->data + done, size);
		else
			put(sim, ring->data + done, size);
	}
	ring->len = 0;
}

/* Save the newest @size bytes of @buffer. The padding counts in the record's size. */
void sim_file__auxtrace(struct sim *sim, const struct sim_buffer *buffer, u64 size)
{
	static const u8 zeros[8];
	struct perf_record_auxtrace record = {
		.header = { .type = PERF_RECORD_AUXTRACE, .size = sizeof(record) },
		.size = round_up(size, 8),
		.offset = buffer->head - size,
		.reference = sim->opts.index == SIM_INDEX_SIMPLEPERF ? 0 : sim->file.offset,
		.idx = buffer->idx,
		.tid = buffer->tid,
		.cpu = buffer->cpu,
	};

	sim_bytes__add_u64(&sim->file.index, sim->file.offset);
	sim_bytes__add_u64(&sim->file.index, sizeof(record));
	put(sim, &record, sizeof(record));
	put(sim, buffer->bytes.data + buffer->bytes.len - size, size);
	put(sim, zeros, record.size - size);
}

static void write_file_header(struct sim *sim)
{
	struct perf_file_header header = {
		.magic = FILE_MAGIC,
		.size = sizeof(header),
		.attr_size = sizeof(struct perf_event_attr) + sizeof(struct perf_file_section),
		.attrs.offset = id_offset(last_event(sim) + 1),
		.data = { sim->file.data_offset, sim->file.offset - sim->file.data_offset },
	};
	struct perf_file_section sections[HEADER_LAST_FEATURE];
	struct sim_bytes features = { .len = 0 };
	size_t nr = 0;

	header.attrs.size = last_event(sim) * header.attr_size;
	for (int feature = HEADER_FIRST_FEATURE; feature < HEADER_LAST_FEATURE; feature++) {
		size_t start = features.len;

		add_feature(&features, sim, feature);
		if (features.len > start) {
			__set_bit(feature, header.adds_features);
			sections[nr++] = (struct perf_file_section){ start, features.len - start };
		}
	}
	for (size_t i = 0; i < nr; i++)
		sections[i].offset += sim->file.offset + nr * sizeof(*sections);
	put(sim, sections, nr * sizeof(*sections));
	put(sim, features.data, features.len);
	seek(sim, 0);
	put(sim, &header, sizeof(header));
}

void sim_file__close(struct sim *sim)
{
	if (!sim->opts.pipe)
		write_file_header(sim);
	sim_close(sim->file.out);
}
