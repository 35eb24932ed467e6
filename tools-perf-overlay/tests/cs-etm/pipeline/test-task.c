// SPDX-License-Identifier: GPL-2.0
#include "tests/cs-etm/decoder/expect.h"
#include "tests/cs-etm/pipeline/fixture.h"
#include "util/cs-etm/target/task.h"
#include "util/env.h"
#include "util/machine.h"
#include "util/thread.h"

EXPECT_CASE(resolve)
{
	struct cs_etm_context user = { .context_id = 7, .has_context_id = true };
	struct cs_etm_context kernel = { .el = 1, .has_context_id = true };
	struct cs_etm_config config = { .trcconfigr = TRCCONFIGR_CID }, other = config;
	struct cs_etm_place place = { .el = 1 };
	struct cs_etm_tasks tasks;
	struct machines machines;

	if (!EXPECT(!machines__init(&machines, NULL)))
		return;
	if (!EXPECT(!cs_etm_tasks__init(&tasks, &machines)))
		return;

	EXPECT_EQ(thread__tid(cs_etm_tasks__resolve(&tasks, &config, &user, 9)->thread), 7);
	/* A kernel that does not set the register leaves it at zero. */
	user.context_id = 0;
	EXPECT_EQ(thread__tid(cs_etm_tasks__resolve(&tasks, &config, &user, 9)->thread), 9);

	other.cpu = 1;
	place.task = cs_etm_tasks__resolve(&tasks, &config, &kernel, 9);
	EXPECT_EQ(thread__tid(place.task->thread), 0);
	EXPECT(place.task != cs_etm_tasks__resolve(&tasks, &other, &kernel, 9));
	EXPECT_EQ(cs_etm_place__cpumode(&place, 0x40080000), PERF_RECORD_MISC_KERNEL);

	config.trcconfigr = TRCCONFIGR_VMID | TRCCONFIGR_VMIDOPT;
	place.task = cs_etm_tasks__resolve(&tasks, &config, &kernel, 9);
	EXPECT_EQ(cs_etm_place__cpumode(&place, 0x40080000), PERF_RECORD_MISC_GUEST_KERNEL);

	cs_etm_tasks__exit(&tasks);
	/* This is what frees the guest. */
	machines__destroy_kernel_maps(&machines);
	machines__exit(&machines);
}

static struct test_case tests__cs_etm_task[] = {
	TEST_CASE("Context IDs, the idle thread and guests", resolve),
	{ .name = NULL, }
};

struct test_suite suite__cs_etm_task = {
	.desc = "cs-etm threads of contexts",
	.test_cases = tests__cs_etm_task,
};
