// SPDX-License-Identifier: GPL-2.0
#include <elf.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/cs-etm/decoder/expect.h"
#include "tests/cs-etm/pipeline/fixture.h"
#include "util/cs-etm/target/memory.h"
#include "util/dso.h"
#include "util/event.h"
#include "util/machine.h"

/* No process can have this ID, so perf does not look for the files in its mount namespace. */
#define PID	5000000
#define BASE	0x400000
/* The code follows the ELF header. */
#define CODE	(BASE + sizeof(Elf32_Ehdr))

/* Map a new file for @e_machine, with one @opcode, over whatever thread PID has at BASE. */
static void map_file(struct cs_etm_history *history, char *path, u16 e_machine, u8 opcode)
{
	u8 bytes[sizeof(Elf32_Ehdr) + 4] = ELFMAG;
	int fd = mkstemp(path);

	bytes[offsetof(Elf32_Ehdr, e_machine)] = e_machine;
	bytes[sizeof(Elf32_Ehdr)] = opcode;
	EXPECT_EQ(write(fd, bytes, sizeof(bytes)), sizeof(bytes));
	EXPECT(!cs_etm_history__add(history, mmap_event(PID, BASE, 0x1000, path), 0));
	close(fd);
}

EXPECT_CASE(remap)
{
	static const u16 machines_of[] = { EM_AARCH64, EM_ARM, EM_X86_64 };
	const struct cs_etm_context context = { .context_id = PID, .has_context_id = true };
	const struct cs_etm_config config = { .protocol = CS_ETM_PROTOCOL_ETE };
	char paths[ARRAY_SIZE(machines_of)][32];
	struct cs_etm_place place = { .el = 0 };
	struct cs_etm_history history;
	struct cs_etm_images images;
	struct cs_etm_memory memory;
	struct cs_etm_tasks tasks;
	struct machines machines = {};

	if (!EXPECT(!machine__init(&machines.host, "", HOST_KERNEL_ID) &&
		    !cs_etm_history__init(&history) &&
		    !cs_etm_tasks__init(&tasks, &machines, &history) &&
		    !cs_etm_images__init(&images, &machines, &history)))
		return;
	cs_etm_memory__init(&memory, &images, &config);
	for (size_t i = 0; i < ARRAY_SIZE(machines_of); i++)
		map_file(&history, strcpy(paths[i], "/tmp/cs-etm-image-XXXXXX"), machines_of[i],
			 i + 1);
	place.task = cs_etm_tasks__findnew(&tasks, (struct cs_etm_runner){ .tid = PID }, 0);

	for (u32 i = 0; i < ARRAY_SIZE(machines_of); i++) {
		bool arm = machines_of[i] != EM_X86_64;
		struct cs_etm_image image = { .id = 0 };
		u32 opcode = 0;

		cs_etm_memory__seek(&memory,
				    &(struct cs_etm_moment){ .versions = { i + 1, i + 1 } });
		EXPECT_EQ(memory.code.find(&memory.code, &context, CODE, &image), arm);
		EXPECT_EQ(image.id, arm ? i + 1 : 0);
		EXPECT_EQ(cs_etm_memory__opcode(&memory, &place, CODE, &opcode), arm);
		EXPECT_EQ(opcode, arm ? i + 1 : 0);
		EXPECT(!cs_etm_memory__opcode(&memory, &place, CODE + 8, &opcode));
		unlink(paths[i]);
	}
	cs_etm_images__exit(&images);
	cs_etm_tasks__exit(&tasks);
	cs_etm_history__exit(&history);
	machines__exit(&machines);
}

/* A file that is larger than the table, and ends in mid-page. Each word is its own offset. */
EXPECT_CASE(pages)
{
	u32 size = (5 << 20) + 100;
	struct cs_etm_pages *pages = cs_etm_pages__new();
	char path[] = "/tmp/cs-etm-pages-XXXXXX";
	FILE *file = fdopen(mkstemp(path), "w");
	struct machines machines = {};
	struct dso *dso;
	u64 seed = 1;

	if (!EXPECT(pages && file && !machine__init(&machines.host, "", HOST_KERNEL_ID)))
		return;
	for (u32 word = 0; word < size; word += sizeof(word))
		fwrite(&word, sizeof(word), 1, file);
	fclose(file);

	dso = machine__findnew_dso(&machines.host, path);
	for (int i = 0; dso && i < 3000; i++) {
		u32 offset = i < 100 ? size + 200 - 4 * i : 4 * expect__random(&seed, size / 4);
		u32 left = offset < size ? size - offset : 0;
		u32 words[1500], want = min_t(u32, sizeof(words), left);

		EXPECT_EQ(cs_etm_pages__read(pages, dso, &machines.host, offset, (u8 *)words,
					     sizeof(words)), want);
		for (u32 at = 0; at < want; at += 400)
			EXPECT_EQ(words[at / 4], offset + at);
	}
	EXPECT(dso);

	unlink(path);
	cs_etm_pages__delete(pages);
	dso__put(dso);
	machines__exit(&machines);
}

static struct test_case tests__cs_etm_image[] = {
	TEST_CASE("Each version has its own image, and a foreign file is none", remap),
	TEST_CASE("Reads across pages, and up to the end of a file", pages),
	{ .name = NULL, }
};

struct test_suite suite__cs_etm_image = {
	.desc = "cs-etm images",
	.test_cases = tests__cs_etm_image,
};
