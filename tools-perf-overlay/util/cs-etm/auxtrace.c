// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <linux/string.h>
#include <linux/zalloc.h>
#include <stdlib.h>

#include "auxtrace.h"
#include "dump.h"
#include "pipeline.h"
#include "util/data.h"
#include "util/debug.h"
#include "util/env.h"
#include "util/evlist.h"
#include "util/evsel.h"
#include "util/sample.h"
#include "util/session.h"
#include "util/util.h"

/* The records and trace that wait may take this much memory. The rest go to a file. */
#define MAX_IN_MEMORY	(12 << 20)

/* With neither @dump nor @pipeline, as for --no-itrace, nothing is done. */
struct cs_etm_auxtrace {
	struct auxtrace auxtrace;
	struct cs_etm_input input;
	struct cs_etm_dump *dump;
	struct cs_etm_pipeline *pipeline;
};

static struct cs_etm_auxtrace *session__etm(const struct perf_session *session)
{
	return container_of(session->auxtrace, struct cs_etm_auxtrace, auxtrace);
}

static int etm__add_event(struct cs_etm_auxtrace *etm, union perf_event *event,
			  const struct perf_sample *sample)
{
	const struct cs_etm_arrival arrival = {
		.event = event,
		.origin = {
			.time = sample->time == (u64)-1 ? 0 : sample->time,
			.tid = sample->tid,
			.cpu = cs_etm_topology__cpu(sample->cpu),
		},
		.pid = sample->pid,
		.id = sample->id,
	};
	struct cs_etm_record record;

	if (event->header.type == PERF_RECORD_AUX_OUTPUT_HW_ID) {
		int err = cs_etm_topology__add_hw_id(&etm->input.topology, arrival.origin.cpu,
						     event->aux_output_hw_id.hw_id);

		if (err)
			return err;
	}
	if (etm->pipeline)
		return cs_etm_pipeline__add_event(etm->pipeline, &arrival);
	if (event->header.type != PERF_RECORD_AUX)
		return 0;

	record = cs_etm_record__from(&event->aux, arrival.origin);
	return cs_etm_dump__add_record(etm->dump, &record);
}

static int etm__process_event(struct perf_session *session, union perf_event *event,
			      struct perf_sample *sample,
			      const struct perf_tool *tool __maybe_unused)
{
	struct cs_etm_auxtrace *etm = session__etm(session);

	if (etm->dump)
		return etm->dump->has_all_records ? 0 : etm__add_event(etm, event, sample);
	if (!etm->pipeline)
		return 0;
	if (etm->pipeline->shared.sideband.releasing)
		return cs_etm_pipeline__released(etm->pipeline, event, sample);

	/* A positive value keeps the session from delivering the event for now. */
	return etm__add_event(etm, event, sample) ?: 1;
}

static int etm__process_auxtrace(struct perf_session *session, union perf_event *event,
				 const struct perf_tool *tool __maybe_unused)
{
	const struct perf_record_auxtrace *record = &event->auxtrace;
	struct perf_cpu cpu = cs_etm_topology__cpu(record->cpu);
	struct cs_etm_auxtrace *etm = session__etm(session);
	struct cs_etm_bytes bytes;
	int err;

	if (record->cpu != (u32)-1 && !cs_etm_topology__unit(&etm->input.topology, cpu)) {
		pr_err("CS ETM: an AUXTRACE record is for CPU %u, which has no metadata\n",
		       record->cpu);
		return -EINVAL;
	}
	err = cs_etm_topology__add_area(&etm->input.topology, cpu) ?:
	      cs_etm_store__add(&etm->input.store, session->data, record->size, &bytes);
	if (err)
		return err;

	if (etm->dump)
		return cs_etm_dump__add_buffer(etm->dump, cpu, record->tid, record->offset, bytes);
	if (etm->pipeline)
		return cs_etm_pipeline__add_buffer(etm->pipeline, cpu, record->tid, record->offset,
						   bytes);
	cs_etm_bytes__put(&bytes);
	return 0;
}

static int etm__flush_events(struct perf_session *session,
			     const struct perf_tool *tool __maybe_unused)
{
	struct cs_etm_auxtrace *etm = session__etm(session);

	if (etm->dump)
		return cs_etm_dump__finish(etm->dump);
	return etm->pipeline ? cs_etm_pipeline__finish(etm->pipeline) : 0;
}

static void etm__stop(struct cs_etm_auxtrace *etm)
{
	if (etm->dump)
		cs_etm_dump__exit(etm->dump);
	if (etm->pipeline)
		cs_etm_pipeline__exit(etm->pipeline);
	zfree(&etm->dump);
	zfree(&etm->pipeline);
}

static void etm__free_events(struct perf_session *session)
{
	struct cs_etm_auxtrace *etm = session__etm(session);

	/* A session that cannot read on does not flush, but the events that we hold were good. */
	if (etm->pipeline)
		cs_etm_pipeline__salvage(etm->pipeline);
	etm__stop(etm);
}

static void etm__free(struct perf_session *session)
{
	struct cs_etm_auxtrace *etm = session__etm(session);

	etm__stop(etm);
	cs_etm_store__exit(&etm->input.store);
	cs_etm_spill__exit(&etm->input.spill);
	cs_etm_topology__exit(&etm->input.topology);
	cs_etm_metadata__exit(&etm->input.metadata);
	session->auxtrace = NULL;
	free(etm);
}

static bool etm__evsel_is_auxtrace(struct perf_session *session, struct evsel *evsel)
{
	return evsel->core.attr.type == session__etm(session)->input.metadata.pmu_type;
}

static int etm__peek_record(struct perf_session *session, union perf_event *event,
			    u64 offset __maybe_unused, void *data)
{
	struct perf_sample sample;
	int err;

	if (event->header.type != PERF_RECORD_AUX &&
	    event->header.type != PERF_RECORD_AUX_OUTPUT_HW_ID)
		return 0;

	perf_sample__init(&sample, /*all=*/false);
	/* The session will say what is wrong with such a record when it gets there. */
	err = evlist__parse_sample(session->evlist, event, &sample) ? 0 :
	      etm__add_event(data, event, &sample);
	perf_sample__exit(&sample);
	return err;
}

static int etm__start_dump(struct cs_etm_auxtrace *etm, struct perf_session *session)
{
	int err;

	etm->dump = zalloc(sizeof(*etm->dump));
	if (!etm->dump)
		return -ENOMEM;

	err = cs_etm_dump__init(etm->dump, &etm->input.topology, &etm->input.spill,
				etm->input.metadata.snapshot, etm->input.narrow);
	if (err || perf_data__is_pipe(session->data) ||
	    perf_header__has_feat(&session->header, HEADER_COMPRESSED))
		return err;

	/* Trace is then listed under its AUXTRACE record, even if its AUX record comes later. */
	etm->dump->has_all_records = true;
	err = perf_session__peek_events(session, session->header.data_offset,
					session->header.data_size, etm__peek_record, etm);
	/* -1 is a damaged file, which is best dumped for as far as it goes. */
	return err == -1 ? 0 : err;
}

static int etm__start(struct cs_etm_auxtrace *etm, struct perf_session *session)
{
	const char *arch = perf_session__env(session)->arch;
	int err = cs_etm_topology__init(&etm->input.topology, &etm->input.metadata);

	etm->input.session = session;
	cs_etm_spill__init(&etm->input.spill, MAX_IN_MEMORY);
	cs_etm_store__init(&etm->input.store, &etm->input.spill);
	etm->input.narrow = arch && strstarts(arch, "armv7");

	if (err || !session->itrace_synth_opts || session->itrace_synth_opts->dont_decode)
		return err;

	etm->pipeline = zalloc(sizeof(*etm->pipeline));
	err = etm->pipeline ? cs_etm_pipeline__init(etm->pipeline, &etm->input) : -ENOMEM;
	if (err || !dump_trace)
		return err;

	/* A dump shows the events that the pipeline adds, and has no other use for it. */
	etm__stop(etm);
	return etm__start_dump(etm, session);
}

int cs_etm_auxtrace__attach(struct perf_session *session, struct cs_etm_metadata *metadata)
{
	struct cs_etm_auxtrace *etm = session->auxtrace ? NULL : zalloc(sizeof(*etm));
	int err;

	if (!etm) {
		cs_etm_metadata__exit(metadata);
		if (!session->auxtrace)
			return -ENOMEM;
		pr_err("CS ETM: the recording has more than one AUXTRACE_INFO record\n");
		return -EINVAL;
	}

	for (int i = 0; i < metadata->nr_configs; i++)
		metadata->configs[i].wants_guests = perf_guest;
	etm->input.metadata = *metadata;
	etm->auxtrace = (struct auxtrace){
		.process_event = etm__process_event,
		.process_auxtrace_event = etm__process_auxtrace,
		.flush_events = etm__flush_events,
		.free_events = etm__free_events,
		.free = etm__free,
		.evsel_is_auxtrace = etm__evsel_is_auxtrace,
	};
	session->auxtrace = &etm->auxtrace;

	err = etm__start(etm, session);
	if (err)
		etm__free(session);
	return err;
}
