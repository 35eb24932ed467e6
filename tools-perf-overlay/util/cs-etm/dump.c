// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <inttypes.h>
#include <linux/kernel.h>
#include <linux/zalloc.h>
#include <stdlib.h>

#include "decode/listing/listing.h"
#include "decode/opencsd.h"
#include "dump.h"
#include "input/deformat.h"
#include "input/probe.h"
#include "options.h"
#include "util/color.h"
#include "util/debug.h"
#include "util/int-hash.h"

/*
 * A sink's @listing, or else the library's @lister. It serves for as long as
 * the topology stays at @version and the frames have no new @ids.
 */
struct sink_lister {
	struct cs_etm_listing *listing;
	struct cs_etm_lister *lister;
	enum cs_etm_protocol protocol;
	unsigned int version;
	u8 raw_id;
	bool ids[CS_ETM_NR_TRACE_IDS];
};

int cs_etm_dump__init(struct cs_etm_dump *dump, struct cs_etm_topology *topology,
		      struct cs_etm_spill *spill, bool snapshot, bool narrow)
{
	enum cs_etm_backend backend;
	int err = cs_etm_options__backend(&backend);

	if (err)
		return err;

	*dump = (struct cs_etm_dump){
		.topology = topology,
		.spill = spill,
		.joiners = int_hash__new(),
		.listers = int_hash__new(),
		.use_library = backend == CS_ETM_BACKEND_OPENCSD || cs_etm_lister__shows_bytes(),
		.snapshot = snapshot,
		.narrow = narrow,
	};
	cs_etm_fifo__init(&dump->early, sizeof(struct cs_etm_record));
	return dump->joiners && dump->listers ? 0 : -ENOMEM;
}

static void joiner__delete(void *joiner)
{
	cs_etm_joiner__exit(joiner);
	free(joiner);
}

static void sink_lister__clear(struct sink_lister *cached)
{
	cs_etm_lister__delete(cached->lister);
	cached->lister = NULL;
	zfree(&cached->listing);
}

static void sink_lister__delete(void *cached)
{
	sink_lister__clear(cached);
	free(cached);
}

void cs_etm_dump__exit(struct cs_etm_dump *dump)
{
	int_hash__delete(&dump->joiners, joiner__delete);
	int_hash__delete(&dump->listers, sink_lister__delete);
	cs_etm_fifo__exit(&dump->early);
}

/* Note the trace IDs of some frames. Returns whether any is new. */
static bool sink_lister__learn_ids(struct sink_lister *cached, const u8 *frames, size_t size)
{
	u8 unpacked[CS_ETM_FRAME_SIZE];
	struct cs_etm_deformat deformat;
	bool is_new = false;

	cs_etm_deformat__init(&deformat);
	for (deformat.frames = frames; size >= CS_ETM_FRAME_SIZE; size -= CS_ETM_FRAME_SIZE) {
		deformat.end = deformat.frames + CS_ETM_FRAME_SIZE;
		while (!cs_etm_deformat__done(&deformat)) {
			struct cs_etm_trace_id id = { deformat.id };

			if (cs_etm_deformat__run(&deformat, unpacked) &&
			    cs_etm_trace_id__is_source(id)) {
				is_new |= !cached->ids[id.id];
				cached->ids[id.id] = true;
			}
		}
	}
	return is_new;
}

static int dump__make_lister(struct cs_etm_dump *dump, struct sink_lister *cached,
			     const struct cs_etm_sink *sink, struct cs_etm_unit *writer)
{
	const struct cs_etm_config *configs[CS_ETM_NR_TRACE_IDS] = { writer->config };
	u8 ids[CS_ETM_NR_TRACE_IDS] = { writer->trace_id.id ?: 1 };
	bool use_library = dump->use_library;
	int nr = 0;

	for (u8 id = 1; !sink->raw_unit && id < CS_ETM_NR_TRACE_IDS; id++) {
		const struct cs_etm_unit *unit =
			cs_etm_topology__source(dump->topology, sink, writer,
						(struct cs_etm_trace_id){ id });

		/* A source that no record names is most likely set up as the writer is. */
		if (unit || cached->ids[id]) {
			configs[nr] = (unit ?: writer)->config;
			ids[nr++] = id;
		}
	}
	nr = nr ?: 1;
	for (int i = 0; i < nr; i++)
		use_library |= !cs_etm_config__is_v4(configs[i]);

	sink_lister__clear(cached);
	cached->protocol = configs[nr - 1]->protocol;
	cached->version = dump->topology->version;
	cached->raw_id = sink->raw_unit ? ids[0] : 0;
	if (use_library) {
		pr_debug("CS ETM: OpenCSD lists the packets\n");
		cached->lister = cs_etm_lister__new(configs, ids, nr, !sink->raw_unit);
		return cached->lister ? 0 : -EINVAL;
	}
	cached->listing = cs_etm_listing__new(configs, ids, nr, !sink->raw_unit);
	return cached->listing ? 0 : -ENOMEM;
}

/* A run of bytes is numbered from the start of its frame, or from its ID if others came first. */
static void list_frames(struct cs_etm_listing *listing, u64 index, const u8 *frames, size_t size)
{
	u8 unpacked[CS_ETM_FRAME_SIZE];
	struct cs_etm_deformat deformat;

	cs_etm_deformat__init(&deformat);
	for (deformat.frames = frames; size >= CS_ETM_FRAME_SIZE; size -= CS_ETM_FRAME_SIZE) {
		bool after_barrier = deformat.barrier;
		u64 frame = index + (deformat.frames - frames), start = frame;

		deformat.end = deformat.frames + CS_ETM_FRAME_SIZE;
		while (!cs_etm_deformat__done(&deformat)) {
			u8 id = deformat.id;
			size_t len = cs_etm_deformat__run(&deformat, unpacked);

			cs_etm_listing__add(listing, id, start, unpacked, len);
			if (len)
				start = frame + round_down(deformat.slot - 1, 2);
		}
		if (deformat.barrier && !after_barrier)
			cs_etm_listing__barrier(listing);
	}
}

static void sink_lister__print(struct sink_lister *cached, unsigned int queue_nr, u64 index,
			       const u8 *data, size_t size)
{
	char margin[24], before[32];
	bool color;

	putchar('\n');
	color_fprintf(stdout, PERF_COLOR_BLUE, ". ... CoreSight %s Trace data: size %#zx bytes\n",
		      cs_etm_lister__protocol_name(cached->protocol), size);

	snprintf(margin, sizeof(margin), verbose ? "\tQnr:%u; " : "\t", queue_nr);
	if (cached->lister) {
		cs_etm_lister__print(cached->lister, margin, index, data, size);
		return;
	}

	/* The first use of color_fprintf() settles this. */
	color = perf_use_color_default;
	snprintf(before, sizeof(before), "%s%s", color ? PERF_COLOR_BLUE : "", margin);
	cs_etm_listing__begin(cached->listing, before, color ? PERF_COLOR_RESET : "");
	if (cached->raw_id)
		cs_etm_listing__add(cached->listing, cached->raw_id, index, data, size);
	else
		list_frames(cached->listing, index, data, size);
	cs_etm_listing__end(cached->listing);
}

static int dump__print(struct cs_etm_dump *dump, struct cs_etm_fragment *fragment)
{
	struct cs_etm_topology *topology = dump->topology;
	struct cs_etm_unit *writer = cs_etm_topology__writer(topology, fragment->origin.cpu);
	const struct cs_etm_sink *sink;
	struct sink_lister *cached;
	u8 *data;
	int err = cs_etm_probe__format(fragment);

	if (err || !fragment->bytes.size)
		return err;

	sink = cs_etm_topology__sink(topology, writer, fragment->flags & CS_ETM_FRAGMENT_RAW);
	cached = sink ? int_hash__findnew(dump->listers, sink->index, sizeof(*cached)) : NULL;
	if (!cached)
		return -ENOMEM;

	data = fragment->bytes.size < SIZE_MAX ? malloc(fragment->bytes.size + 1) : NULL;
	if (!data)
		return -ENOMEM;
	err = cs_etm_bytes__read(&fragment->bytes, 0, data, fragment->bytes.size);
	if (!err &&
	    ((!sink->raw_unit && sink_lister__learn_ids(cached, data, fragment->bytes.size)) ||
	     !(cached->listing || cached->lister) || cached->version != topology->version))
		err = dump__make_lister(dump, cached, sink, writer);
	if (!err)
		sink_lister__print(cached, topology->per_thread ? 0 : writer->config->cpu,
				   fragment->offset, data, fragment->bytes.size);
	free(data);
	return err;
}

static int dump__drain(struct cs_etm_dump *dump, struct cs_etm_joiner *joiner, unsigned int assume)
{
	struct cs_etm_fragment fragment;
	int err = 0;

	while (!err && cs_etm_joiner__next(joiner, assume, &fragment)) {
		if (fragment.bytes.store)
			err = dump__print(dump, &fragment);
		else if (fragment.bytes.size)
			pr_warning("CS ETM: no trace for aux_offset %#" PRIx64 "\n",
				   fragment.offset);
		cs_etm_bytes__put(&fragment.bytes);
	}
	return err ?: dump->spill->error;
}

static struct cs_etm_joiner *dump__joiner(struct cs_etm_dump *dump, struct perf_cpu cpu, pid_t tid)
{
	struct cs_etm_area_key area = cs_etm_topology__area(dump->topology, cpu, tid);
	struct cs_etm_joiner *joiner;

	joiner = int_hash__findnew(dump->joiners, area.key, sizeof(*joiner));
	if (joiner && !joiner->areas &&
	    cs_etm_joiner__init(joiner, dump->topology, dump->spill, dump->snapshot, dump->narrow))
		return NULL;
	return joiner;
}

int cs_etm_dump__add_record(struct cs_etm_dump *dump, const struct cs_etm_record *record)
{
	struct cs_etm_joiner *joiner;

	if (!dump->topology->has_areas)
		return cs_etm_fifo__push(&dump->early, record);

	joiner = dump__joiner(dump, record->origin.cpu, record->origin.tid);
	if (!joiner)
		return -ENOMEM;
	return cs_etm_joiner__add_record(joiner, record) ?: dump__drain(dump, joiner, 0);
}

int cs_etm_dump__add_buffer(struct cs_etm_dump *dump, struct perf_cpu cpu, pid_t tid, u64 offset,
			    struct cs_etm_bytes bytes)
{
	struct cs_etm_joiner *joiner = dump__joiner(dump, cpu, tid);
	int err = joiner ? 0 : -ENOMEM;

	for (; !err && dump->early.nr; cs_etm_fifo__pop(&dump->early))
		err = cs_etm_dump__add_record(dump, cs_etm_fifo__first(&dump->early));
	if (err)
		return err;
	return cs_etm_joiner__add_buffer(joiner, cpu, tid, offset, bytes) ?:
	       dump__drain(dump, joiner, dump->has_all_records ? CS_ETM_JOIN_NO_RECORDS : 0);
}

int cs_etm_dump__finish(struct cs_etm_dump *dump)
{
	struct hashmap_entry *entry;
	size_t bucket;

	hashmap__for_each_entry(dump->joiners, entry, bucket) {
		do {
			int err = dump__drain(dump, entry->pvalue,
					      CS_ETM_JOIN_NO_BUFFER | CS_ETM_JOIN_NO_RECORDS);

			if (err)
				return err;
		} while (cs_etm_joiner__waiting(entry->pvalue));
	}
	return 0;
}
