// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>

#include "tests/cs-etm/decoder/expect.h"
#include "util/auxtrace.h"
#include "util/callchain.h"
#include "util/cs-etm/output/flow.h"
#include "util/cs-etm/output/player.h"
#include "util/evlist.h"
#include "util/evsel.h"
#include "util/sample.h"
#include "util/session.h"
#include "util/tool.h"

#define JUMP	CS_ETM_BRANCH_JUMP
#define CALL	CS_ETM_BRANCH_CALL
#define TAKEN	CS_ETM_RANGE_TAKEN
#define IRQ	14

static char text[512];
static size_t len;

/* Each sample as FLAGS:IP>ADDR@TIME, then its callers. */
static int collect(const struct perf_tool *tool __maybe_unused,
		   union perf_event *event __maybe_unused, struct perf_sample *sample,
		   struct machine *machine __maybe_unused)
{
	for (int bit = 0; bit < 10; bit++) {
		if (sample->flags & BIT(bit))
			len += scnprintf(text + len, sizeof(text) - len, "%c",
					 PERF_IP_FLAG_CHARS[bit]);
	}
	len += scnprintf(text + len, sizeof(text) - len, ":%" PRIx64 ">%" PRIx64 "@%" PRIu64,
			 sample->ip, sample->addr, sample->time);
	for (u64 i = 2; sample->callchain && i < sample->callchain->nr; i++)
		len += scnprintf(text + len, sizeof(text) - len, "<%" PRIx64,
				 sample->callchain->ips[i]);
	len += scnprintf(text + len, sizeof(text) - len, " ");
	return 0;
}

/* A call, a branch not taken, a jump, and an IRQ that is not traced. Then on from @resume. */
static void play(struct cs_etm_player *player, u64 resume)
{
	struct cs_etm_range ranges[] = {
		{ 0x100, 2, 8, CALL, TAKEN },
		{ 0x200, 3, 4, JUMP, CS_ETM_RANGE_CONDITIONAL },
		{ 0x204, 6, 12, JUMP, TAKEN },
		{ resume, 8, 8, CS_ETM_BRANCH_NONE, 0 },
	};
	struct cs_etm_note notes[] = {
		{ CS_ETM_NOTE_CONTEXT, .context = { .context_id = 7, .has_context_id = true } },
		{ CS_ETM_NOTE_EXCEPTION, 3, .value = 0x300, .number = IRQ, .has_address = true },
		{ CS_ETM_NOTE_TRACE_ON, .position = 3 },
	};
	struct cs_etm_batch batch = {
		.ranges = ranges, .nr_ranges = ARRAY_SIZE(ranges),
		.notes = notes, .nr_notes = ARRAY_SIZE(notes),
	};
	struct cs_etm_date known[] = { { 0, 0 }, { 80, 8 } };
	const struct cs_etm_dates dates = { .known = known, .nr_known = ARRAY_SIZE(known) };
	u64 time;

	cs_etm_dates__finish(&dates, &batch);
	EXPECT(!cs_etm_player__begin(player, 0));
	cs_etm_player__load(player, &batch, &dates, NULL);
	/* Pausing in mid-range makes no difference. */
	EXPECT_EQ(cs_etm_player__play(player, 40, &time), 0);
	EXPECT_EQ(cs_etm_player__play(player, 80, &time), 1);
	EXPECT(!cs_etm_player__gap(player, CS_ETM_GAP_OFF, 0, 80));
}

static const char *samples(const char *letters, enum cs_etm_synth_kind kind, u64 resume)
{
	const struct cs_etm_config config = { .protocol = CS_ETM_PROTOCOL_ETE };
	const struct cs_etm_clock clock = { .mode = CS_ETM_CLOCK_PERF };
	struct perf_event_attr attr = { .size = sizeof(attr) };
	struct itrace_synth_opts opts = { .set = false };
	struct evsel *evsel = evsel__new(&attr);
	static struct perf_session session;
	struct cs_etm_history history;
	struct cs_etm_images images;
	struct cs_etm_memory memory;
	struct cs_etm_stacks stacks;
	struct cs_etm_synth synth;
	struct cs_etm_tasks tasks;
	struct cs_etm_flow flow;
	struct cs_etm_losses losses = { .opts = &opts, .clock = &clock };
	struct cs_etm_player player = {
		&flow.consumer, &memory, .tasks = &tasks, .losses = &losses,
	};
	const bool per_thread = false;
	static struct perf_tool tool;

	perf_tool__init(&tool, /*ordered_events=*/false);
	tool.sample = collect;
	session = (struct perf_session){ .tool = &tool, .evlist = evlist__new() };
	if (!evsel || !session.evlist ||
	    machine__init(&session.machines.host, "", HOST_KERNEL_ID) ||
	    itrace_do_parse_synth_opts(&opts, letters, 0) || cs_etm_history__init(&history) ||
	    cs_etm_images__init(&images, &session.machines, &history) ||
	    cs_etm_tasks__init(&tasks, &session.machines, &history) ||
	    cs_etm_stacks__init(&stacks, opts.callchain, 0, CS_ETM_DUTY_FULL, &per_thread) ||
	    cs_etm_synth__init(&synth, &session, &opts, &clock, NULL))
		return "no memory";

	evlist__add(session.evlist, evsel);
	synth.events[kind].id = 1;
	cs_etm_synth__set_period(&synth);
	cs_etm_memory__init(&memory, &images, &config);
	memory.moment.turn.tid = -1;
	len = 0;
	text[0] = 0;
	if (EXPECT(!cs_etm_flow__init(&flow, &synth, &stacks, &memory, &per_thread)))
		play(&player, resume);

	cs_etm_flow__exit(&flow);
	cs_etm_synth__exit(&synth);
	cs_etm_stacks__exit(&stacks);
	cs_etm_tasks__exit(&tasks);
	cs_etm_images__exit(&images);
	cs_etm_history__exit(&history);
	machines__exit(&session.machines);
	evlist__put(session.evlist);
	return text;
}

EXPECT_CASE(branches)
{
	EXPECT_TEXT(samples("b", CS_ETM_SYNTH_BRANCHES, 0x300),
		    "bB:0>100@0 bc:104>200@20 b:20c>300@60 byE:300>0@60 bB:0>300@60 bE:304>0@80 ");
	EXPECT_TEXT(samples("cs1", CS_ETM_SYNTH_BRANCHES, 0x300),
		    "bc:104>200@20 byE:300>0@60 bB:0>300@60 bE:304>0@80 ");
}

EXPECT_CASE(periods)
{
	EXPECT_TEXT(samples("i3i", CS_ETM_SYNTH_INSTRUCTIONS, 0x300), "bo:200>0@30 b:20c>300@60 ");
	EXPECT_TEXT(samples("i35ns", CS_ETM_SYNTH_INSTRUCTIONS, 0x300),
		    ":100>0@10 :204>0@40 :300>0@70 ");
}

EXPECT_CASE(stacks)
{
	EXPECT_TEXT(samples("i4ig", CS_ETM_SYNTH_INSTRUCTIONS, 0x300),
		    ":204>0@40<108 :304>0@80<108 ");
	EXPECT_TEXT(samples("i4ig", CS_ETM_SYNTH_INSTRUCTIONS, 0x900), ":204>0@40<108 :904>0@80 ");
}

static struct test_case tests__cs_etm_flow[] = {
	TEST_CASE("An exception follows the branch before it", branches),
	TEST_CASE("Periods in instructions and in time", periods),
	TEST_CASE("A call stack survives only if trace resumes where it stopped", stacks),
	{ .name = NULL, }
};

struct test_suite suite__cs_etm_flow = {
	.desc = "cs-etm flow and sampler",
	.test_cases = tests__cs_etm_flow,
};
