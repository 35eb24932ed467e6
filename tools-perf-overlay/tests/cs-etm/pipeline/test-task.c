// SPDX-License-Identifier: GPL-2.0
#include "tests/cs-etm/decoder/expect.h"
#include "tests/cs-etm/pipeline/fixture.h"
#include "util/cs-etm/target/task.h"
#include "util/env.h"
#include "util/machine.h"
#include "util/thread.h"

static void switch_to(struct cs_etm_schedule *schedule, pid_t tid)
{
	const union perf_event event = { .header.type = PERF_RECORD_SWITCH_CPU_WIDE };

	EXPECT(cs_etm_schedule__observe(schedule, &event, tid));
}

static pid_t running(struct cs_etm_schedule *schedule, bool timed, u8 el, int id)
{
	const struct cs_etm_writer writer = { .tid = 9, .same_cpu = true, .timed = timed };
	const struct cs_etm_context context = {
		.el = el, .context_id = id, .has_context_id = id >= 0,
	};

	cs_etm_schedule__update(schedule, &writer);
	return cs_etm_schedule__runner(schedule, &context).tid;
}

EXPECT_CASE(schedule)
{
	const struct cs_etm_config config = { .trcconfigr = TRCCONFIGR_CID };
	struct cs_etm_schedule schedule;
	struct cs_etm_history history;

	if (!EXPECT(!cs_etm_history__init(&history) && !cs_etm_history__add_thread(&history, 7, 7)))
		return;
	cs_etm_schedule__init(&schedule, &config, &history);

	EXPECT_EQ(running(&schedule, true, 0, 7), 7);
	EXPECT_EQ(running(&schedule, true, 0, -1), 9);
	/* A kernel that does not set the register leaves it at zero. */
	EXPECT_EQ(running(&schedule, true, 0, 0), 9);
	EXPECT_EQ(running(&schedule, true, 1, 0), 0);

	switch_to(&schedule, 8);
	switch_to(&schedule, 0);
	EXPECT_EQ(running(&schedule, true, 1, -1), 0);
	EXPECT_EQ(running(&schedule, false, 0, -1), 8);
	EXPECT(!schedule.guessed);

	switch_to(&schedule, 8);
	EXPECT_EQ(running(&schedule, true, 0, 7), 7);
	/* One ID from another namespace shows that none can be trusted. */
	EXPECT_EQ(running(&schedule, true, 0, 5555), 8);
	EXPECT_EQ(running(&schedule, true, 0, 7), 8);
	cs_etm_history__exit(&history);
}

EXPECT_CASE(tasks)
{
	const struct cs_etm_runner idle = { .tid = 0 }, guest = { .guest = true };
	struct cs_etm_place place = { .el = 1 };
	struct cs_etm_history history;
	struct cs_etm_tasks tasks;
	struct machines machines;

	if (!EXPECT(!machines__init(&machines, NULL) && !cs_etm_history__init(&history) &&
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
