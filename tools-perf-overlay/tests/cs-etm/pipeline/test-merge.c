// SPDX-License-Identifier: GPL-2.0
/* The streams and the loop that runs them, in a session that has no file. */
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/cs-etm/decoder/expect.h"
#include "tests/cs-etm/pipeline/fixture.h"
#include "util/cs-etm/pipeline.h"
#include "util/data.h"
#include "util/evlist.h"
#include "util/evsel.h"
#include "util/sample.h"
#include "util/session.h"
#include "util/tool.h"

static struct itrace_synth_opts opts;
static struct cs_etm_pipeline pipeline;
static struct perf_session session;
static struct cs_etm_input input;
static struct fixture fixture;
static struct perf_data data;
static struct perf_tool tool;
static char path[64];

/* What the tool has been given: samples as CPU@TIME, and other events as @TIME. */
static char text[256];
static size_t len;

static int collect(const struct perf_tool *t __maybe_unused, union perf_event *event,
		   struct perf_sample *sample, struct machine *machine __maybe_unused)
{
	if (event->header.type == PERF_RECORD_SAMPLE)
		len += scnprintf(text + len, sizeof(text) - len, "%u", sample->cpu);
	len += scnprintf(text + len, sizeof(text) - len, "@%" PRIu64 " ", sample->time);
	return 0;
}

static void add(union perf_event *event, u64 time, int cpu)
{
	const struct cs_etm_arrival arrival = { event, { time, 0, 1, CPU(cpu) }, 1, 0 };

	EXPECT(!cs_etm_pipeline__add_event(&pipeline, &arrival));
}

/* Thread 1 has a branch to itself at 0x1000. */
static bool map_code(void)
{
	static const u8 loop[] = { 0, 0, 0, 0x14 };
	int fd = mkstemp(strcpy(path, "/tmp/cs-etm-merge-XXXXXX"));
	bool written = write(fd, loop, sizeof(loop)) == sizeof(loop);

	close(fd);
	add(mmap_event(1, 0x1000, 0x1000, path), 0, -1);
	return written;
}

static bool set_up(const char *letters)
{
	struct perf_event_attr attr = { .sample_type = PERF_SAMPLE_TIME, .sample_id_all = 1 };
	struct evsel *evsel = evsel__new(&attr);

	perf_tool__init(&tool, /*ordered_events=*/true);
	tool.sample = collect;
	tool.lost = collect;
	tool.aux = collect;
	memset(&opts, 0, sizeof(opts));
	memset(&pipeline, 0, sizeof(pipeline));
	session = (struct perf_session){
		.tool = &tool, .evlist = evlist__new(), .data = &data, .itrace_synth_opts = &opts,
		.time_conv.time_mult = 1,
	};
	if (!evsel || !session.evlist || fixture__init(&fixture) ||
	    machine__init(&session.machines.host, "", HOST_KERNEL_ID) ||
	    itrace_do_parse_synth_opts(&opts, letters, 0))
		return false;

	evlist__add(session.evlist, evsel);
	input = (struct cs_etm_input){ .session = &session, .metadata = fixture.metadata };
	/* With no event of that type, the pipeline adds none of its own to the session. */
	input.metadata.pmu_type = 99;
	cs_etm_spill__init(&input.spill, 1 << 20);
	if (cs_etm_topology__init(&input.topology, &input.metadata) ||
	    cs_etm_pipeline__init(&pipeline, &input))
		return false;

	pipeline.sampling.synth.events[CS_ETM_SYNTH_INSTRUCTIONS].id = 1;
	len = 0;
	text[0] = '\0';
	return map_code();
}

static void tear_down(void)
{
	cs_etm_pipeline__exit(&pipeline);
	cs_etm_spill__exit(&input.spill);
	cs_etm_topology__exit(&input.topology);
	fixture__exit(&fixture);
	machines__exit(&session.machines);
	evlist__put(session.evlist);
	unlink(path);
}

/* Any record will do for the sideband. */
static void add_event(u64 time)
{
	struct {
		struct perf_record_lost lost;
		u64 time;
	} event = { { .header = { PERF_RECORD_LOST, 0, sizeof(event) } }, time };

	add((void *)&event, time, -1);
}

/* @cpu runs three instructions, which end at @start + 200, + 400 and + 600. */
static void add_trace(int cpu, u64 start, u64 recorded)
{
	struct {
		struct perf_record_aux aux;
		u64 time;
	} event = {
		.aux.header = { PERF_RECORD_AUX, 0, sizeof(event) },
		.aux.flags = PERF_AUX_FLAG_CORESIGHT_FORMAT_RAW,
		.time = recorded,
	};
	struct etm_encoder encoder;
	struct tape tape;

	tape__start_trace(&tape, &encoder);
	etm_encoder__timestamp(&encoder, start);
	for (int i = 1; i <= 3; i++) {
		etm_encoder__atom(&encoder, true);
		etm_encoder__timestamp(&encoder, start + 200 * i);
	}
	event.aux.aux_size = tape.len;
	EXPECT(!cs_etm_topology__add_area(&input.topology, CPU(cpu)));
	add((void *)&event, recorded, cpu);
	EXPECT(!cs_etm_pipeline__add_buffer(&pipeline, CPU(cpu), 1, 0,
					    fixture__bytes(&fixture, tape.bytes, tape.len)));
}

static const char *merged(const char *letters)
{
	if (!set_up(letters))
		return "no memory";
	add_event(450);
	add_trace(5, 200, 900);
	add_trace(2, 100, 950);
	EXPECT(!cs_etm_pipeline__finish(&pipeline));
	tear_down();
	return text;
}

EXPECT_CASE(in_time)
{
	EXPECT_TEXT(merged("i1i"), "2@300 5@400 @450 2@500 5@600 2@700 5@800 @900 @950 ");
	EXPECT_TEXT(merged("i2i"), "@450 2@500 5@600 @900 @950 ");
}

EXPECT_CASE(timeless)
{
	EXPECT_TEXT(merged("Zi2i"), "@450 @900 5@900 @950 2@950 ");
}

static struct test_case tests__cs_etm_merge[] = {
	TEST_CASE("Streams and sideband come out in order of time", in_time),
	TEST_CASE("With no time, trace follows its AUX record", timeless),
	{ .name = NULL, }
};

struct test_suite suite__cs_etm_merge = {
	.desc = "cs-etm streams and their merge",
	.test_cases = tests__cs_etm_merge,
};
