// SPDX-License-Identifier: GPL-2.0
#include "tests/cs-etm/decoder/expect.h"
#include "tests/cs-etm/pipeline/fixture.h"
#include "util/cs-etm/target/memory.h"
#include "util/env.h"
#include "util/machine.h"
#include "util/thread.h"

static void switch_to(struct cs_etm_schedule *schedule, pid_t tid, u64 time)
{
	const union perf_event event = { .header.type = PERF_RECORD_SWITCH_CPU_WIDE };

	EXPECT(!cs_etm_schedule__add(schedule, &event, tid, time, time));
}

/* Move @memory to @start. Returns how many turns there are up to @end. */
static size_t seek(struct cs_etm_memory *memory, struct cs_etm_schedule *schedule, bool timed,
		   u64 start, u64 end)
{
	const struct cs_etm_writer writer = { .tid = 9, .same_cpu = true, .timed = timed };
	struct cs_etm_fifo turns;
	size_t nr;

	cs_etm_fifo__init(&turns, sizeof(struct cs_etm_turn));
	if (EXPECT(!cs_etm_schedule__take(schedule, &writer,
					  (struct cs_etm_schedule_span){ start, end, UINT64_MAX },
					  &turns)))
		memory->moment.turn = *(struct cs_etm_turn *)cs_etm_fifo__first(&turns);
	nr = turns.nr;
	cs_etm_fifo__exit(&turns);
	return nr;
}

static pid_t running(struct cs_etm_memory *memory, u8 el, int id)
{
	const struct cs_etm_context context = {
		.el = el, .context_id = id, .has_context_id = id >= 0,
	};

	return cs_etm_memory__runner(memory, &context).tid;
}

EXPECT_CASE(schedule)
{
	const struct cs_etm_config config = { .trcconfigr = TRCCONFIGR_CID };
	struct cs_etm_history history;
	struct cs_etm_images images = { .history = &history };
	struct cs_etm_schedule schedule;
	struct cs_etm_memory memory;
	struct cs_etm_spill spill;

	if (!EXPECT(!cs_etm_history__init(&history) && !cs_etm_history__add_thread(&history, 7, 7)))
		return;
	cs_etm_spill__init(&spill, 1 << 20);
	cs_etm_schedule__init(&schedule, &spill);
	cs_etm_memory__init(&memory, &images, &config);
	switch_to(&schedule, 8, 10);
	switch_to(&schedule, 0, 20);
	switch_to(&schedule, 8, 30);

	EXPECT_EQ(seek(&memory, &schedule, true, 5, 15), 2);
	EXPECT_EQ(running(&memory, 0, 7), 7);
	EXPECT_EQ(running(&memory, 0, -1), 9);
	/* A kernel that does not set the register leaves it at zero. */
	EXPECT_EQ(running(&memory, 0, 0), 9);
	EXPECT_EQ(running(&memory, 1, 0), 0);

	EXPECT_EQ(seek(&memory, &schedule, true, 20, 25), 1);
	EXPECT_EQ(running(&memory, 1, -1), 0);
	seek(&memory, &schedule, false, 25, 25);
	EXPECT_EQ(running(&memory, 0, -1), 8);
	EXPECT(!memory.moment.turn.ambiguous);

	seek(&memory, &schedule, true, 30, 30);
	EXPECT_EQ(running(&memory, 0, 7), 7);
	/* One ID from another namespace shows that none can be trusted. */
	EXPECT_EQ(running(&memory, 0, 5555), 8);
	EXPECT_EQ(running(&memory, 0, 7), 8);

	cs_etm_schedule__exit(&schedule);
	cs_etm_spill__exit(&spill);
	cs_etm_history__exit(&history);
}

EXPECT_CASE(tasks)
{
	const struct cs_etm_runner idle = { .tid = 0 }, guest = { .guest = true };
	struct cs_etm_place place = { .el = 1 };
	struct cs_etm_history history;
	struct cs_etm_tasks tasks;
	struct machines machines = {};

	if (!EXPECT(!machine__init(&machines.host, "", HOST_KERNEL_ID) &&
		    !cs_etm_history__init(&history) &&
		    !cs_etm_history__add_thread(&history, 5, 7) &&
		    !cs_etm_tasks__init(&tasks, &machines, &history)))
		return;

	place.task = cs_etm_tasks__findnew(&tasks, (struct cs_etm_runner){ .tid = 7 }, 0);
	EXPECT_EQ(thread__pid(place.task->thread), 5);

	place.task = cs_etm_tasks__findnew(&tasks, idle, 0);
	EXPECT_EQ(thread__tid(place.task->thread), 0);
	EXPECT(place.task != cs_etm_tasks__findnew(&tasks, idle, 1));
	EXPECT_EQ(cs_etm_place__cpumode(&place, 0x40080000), PERF_RECORD_MISC_KERNEL);

	place.task = cs_etm_tasks__findnew(&tasks, guest, 0);
	EXPECT_EQ(cs_etm_place__cpumode(&place, 0x40080000), PERF_RECORD_MISC_GUEST_KERNEL);

	cs_etm_tasks__exit(&tasks);
	cs_etm_history__exit(&history);
	/* This is what frees the guest. */
	machines__destroy_kernel_maps(&machines);
	machines__exit(&machines);
}

static struct test_case tests__cs_etm_task[] = {
	TEST_CASE("Context IDs, switch records and the writer of the AUX record", schedule),
	TEST_CASE("Processes, the idle threads and guests", tasks),
	{ .name = NULL, }
};

struct test_suite suite__cs_etm_task = {
	.desc = "cs-etm threads of contexts",
	.test_cases = tests__cs_etm_task,
};
