// SPDX-License-Identifier: GPL-2.0
/*
 * Take snapshots of made-up AUX buffers with the reader that perf record uses,
 * and check both the range that is chosen and the bytes that are written.
 */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include <linux/kernel.h>
#include <linux/log2.h>
#include <linux/perf_event.h>

#include "tests.h"
#include "util/auxtrace.h"
#include "util/debug.h"
#include "util/env.h"
#include "util/event.h"
#include "util/mmap.h"
#include "util/tool.h"

#define LEN		0x10000
#define TAIL		0x1000
#define BTS_ENTRY_SIZE	24

struct range {
	u64 head;
	u64 old;
};

struct window {
	u64 offset;
	u64 size;
};

/**
 * struct row - one snapshot, and what must come of it.
 * @name: what the row is about
 * @follows: use the tracer of the row before, with its latches
 * @idx: buffer index
 * @len: buffer length, if not LEN
 * @limit: the size given to -S, if not the buffer length
 * @alignment: size of the tracer's entries, if they have one
 * @filled: this many bytes of the buffer are non-zero, and the rest zero
 * @in: the driver's head, and where the previous snapshot ended
 * @out: the same after the search
 * @window: the PERF_RECORD_AUXTRACE, with size 0 if there must be none
 * @padding: how much of the window's size is not trace
 */
struct row {
	const char *name;
	bool follows;
	int idx;
	size_t len;
	size_t limit;
	unsigned int alignment;
	size_t filled;
	struct range in;
	struct range out;
	struct window window;
	size_t padding;
};

static const struct row offset_rows[] = {
	{ .name = "empty buffer" },
	{ .name = "first lap", .filled = 0x4800,
	  .in = { 0x4800, 0x3000 }, .out = { 0x4800, 0x3000 }, .window = { 0x3000, 0x1800 } },
	{ .name = "first lap, nothing new", .filled = 0x3000,
	  .in = { 0x3000, 0x3000 }, .out = { 0x3000, 0x3000 } },
	{ .name = "data stops just short of the tail", .filled = 0xf000,
	  .in = { 0xf000, 0 }, .out = { 0xf000, 0 }, .window = { 0, 0xf000 } },
	{ .name = "one byte in the tail counts as a wrap", .filled = 0xf001,
	  .in = { 0xf008, 0 }, .out = { 0x1f008, 0xf008 }, .window = { 0xf008, LEN } },
	{ .name = "wrapped, with the longest SPE padding", .filled = LEN - 0x7f8,
	  .in = { 0x3000, 0x4800 }, .out = { 0x13000, 0x3000 }, .window = { 0x3000, LEN } },
	{ .name = "wrapped, with BTS entries", .filled = LEN - 16, .alignment = BTS_ENTRY_SIZE,
	  .in = { 0x3000, 0x4800 }, .out = { 0x13000, 0x3000 }, .window = { 0x3000, 0xfff0 } },
	{ .name = "wrapped", .filled = LEN,
	  .in = { 0x3000, 0x4800 }, .out = { 0x13000, 0x3000 }, .window = { 0x3000, LEN } },
	{ .name = "latched, though the tail is zero again", .follows = true, .filled = 0x3000,
	  .in = { 0x3000, 0x13000 }, .out = { 0x13000, 0x3000 }, .window = { 0x3000, LEN } },
	{ .name = "exactly one lap", .filled = LEN,
	  .in = { 0, 0 }, .out = { LEN, 0 }, .window = { 0, LEN } },
	{ .name = "head at the very end", .filled = LEN,
	  .in = { LEN, 0 }, .out = { 0x20000, LEN }, .window = { LEN, LEN } },
	{ .name = "a wrap that the search misses", .filled = 0x9000,
	  .in = { 0x1800, 0x9000 }, .out = { 0x11800, 0x9000 }, .window = { 0x9000, 0x8800 } },
	{ .name = "after a missed wrap", .follows = true, .filled = 0x9000,
	  .in = { 0x3000, 0x11800 }, .out = { 0x3000, 0x1800 }, .window = { 0x1800, 0x1800 } },
	{ .name = "buffer no longer than the tail", .len = 0x1000, .filled = 8,
	  .in = { 0x18, 0 }, .out = { 0x1018, 0x18 }, .window = { 0x18, 0x1000 } },
	{ .name = "buffer shorter than the tail", .len = 0x800, .filled = 8,
	  .in = { 0x18, 0 }, .out = { 0x818, 0x18 }, .window = { 0x18, 0x800 } },
	{ .name = "length not a power of two", .len = 0x3000, .filled = 0x2000,
	  .in = { 0x600, 0x3c00 }, .out = { 0x3600, 0xc00 }, .window = { 0xc00, 0x2a00 } },
};

static const struct row latch_rows[] = {
	{ .name = "buffer 0 wraps", .filled = LEN,
	  .in = { 0x3000, 0 }, .out = { 0x13000, 0x3000 }, .window = { 0x3000, LEN } },
	{ .name = "a far buffer has not", .follows = true, .idx = 0x1000, .filled = 0x4800,
	  .in = { 0x4800, 0x3000 }, .out = { 0x4800, 0x3000 }, .window = { 0x3000, 0x1800 } },
	{ .name = "nor has one in between", .follows = true, .idx = 1, .filled = 0x4800,
	  .in = { 0x4800, 0x3000 }, .out = { 0x4800, 0x3000 }, .window = { 0x3000, 0x1800 } },
	{ .name = "buffer 0 is still latched", .follows = true, .filled = 0x3000,
	  .in = { 0x3000, 0x13000 }, .out = { 0x13000, 0x3000 }, .window = { 0x3000, LEN } },
};

static const struct row monotonic_rows[] = {
	{ .name = "nothing new", .filled = LEN,
	  .in = { 0x24000, 0x24000 }, .out = { 0x24000, 0x24000 } },
	{ .name = "data in the tail is no wrap", .filled = 0xf008,
	  .in = { 0xf008, 0 }, .out = { 0xf008, 0 }, .window = { 0, 0xf008 } },
	{ .name = "new data crosses the end", .follows = true, .filled = LEN,
	  .in = { 0x10800, 0xf008 }, .out = { 0x10800, 0xf008 }, .window = { 0xf008, 0x17f8 } },
	{ .name = "exactly one lap", .filled = LEN,
	  .in = { LEN, 0 }, .out = { LEN, 0 }, .window = { 0, LEN } },
	{ .name = "one frame more than a lap", .filled = LEN,
	  .in = { 0x10010, 0 }, .out = { 0x10010, 0x10 }, .window = { 0x10, LEN } },
	{ .name = "several laps", .filled = LEN,
	  .in = { 0x24000, 0 }, .out = { 0x24000, 0x14000 }, .window = { 0x14000, LEN } },
	{ .name = "several laps of zeros",
	  .in = { 0x24000, 0 }, .out = { 0x24000, 0x14000 }, .window = { 0x14000, LEN } },
	{ .name = "several laps, small snapshot", .filled = LEN, .limit = 0x1000,
	  .in = { 0x24000, 0 }, .out = { 0x24000, 0x14000 }, .window = { 0x23000, 0x1000 } },
	{ .name = "a whole number of laps", .filled = LEN,
	  .in = { 0x100000, 0 }, .out = { 0x100000, 0xf0000 }, .window = { 0xf0000, LEN } },
	{ .name = "odd length", .filled = LEN, .padding = 5,
	  .in = { 0x24003, 0x24000 }, .out = { 0x24003, 0x24000 }, .window = { 0x24000, 8 } },
	{ .name = "the count rolls over", .filled = LEN,
	  .in = { 0x100, -0x100ULL }, .out = { 0x100, -0x100ULL }, .window = { -0x100ULL, 0x200 } },
};

/* A tracer and a tool in one, which note what the reader does with them. */
struct recorder {
	struct auxtrace_record itr;
	struct perf_tool tool;
	bool monotonic;
	struct range found;
	bool search_moved_prev;
	struct window window;
	size_t nr_written;
	unsigned char written[LEN];
};

static int recorder__find_snapshot(struct auxtrace_record *itr, int idx, struct auxtrace_mmap *mm,
				   unsigned char *data, u64 *head, u64 *old)
{
	struct recorder *rec = container_of(itr, struct recorder, itr);
	u64 prev = mm->prev;
	int err = rec->monotonic ?
		  auxtrace_record__monotonic_find_snapshot(itr, idx, mm, data, head, old) :
		  auxtrace_record__default_find_snapshot(itr, idx, mm, data, head, old);

	rec->found = (struct range){ *head, *old };
	rec->search_moved_prev = mm->prev != prev;
	return err;
}

static int recorder__write(const struct perf_tool *tool, struct mmap *map __maybe_unused,
			   union perf_event *event, void *data1, size_t len1,
			   void *data2, size_t len2)
{
	struct recorder *rec = container_of(tool, struct recorder, tool);

	if (len1 + len2 > sizeof(rec->written))
		return -E2BIG;

	rec->window = (struct window){ event->auxtrace.offset, event->auxtrace.size };
	rec->nr_written = len1 + len2;
	memcpy(rec->written, data1, len1);
	if (len2)
		memcpy(rec->written + len1, data2, len2);
	return 0;
}

static u64 recorder__reference(struct auxtrace_record *itr __maybe_unused)
{
	return 0;
}

static void recorder__free(struct auxtrace_record *itr)
{
	free(container_of(itr, struct recorder, itr));
}

static struct recorder *recorder__new(bool monotonic)
{
	struct recorder *rec = calloc(1, sizeof(*rec));

	if (rec) {
		rec->monotonic = monotonic;
		rec->itr.snapshot_search_bytes = TAIL;
		rec->itr.find_snapshot = recorder__find_snapshot;
		rec->itr.reference = recorder__reference;
		rec->itr.free = recorder__free;
	}
	return rec;
}

static void recorder__delete(struct recorder *rec)
{
	if (rec)
		auxtrace_record__free(&rec->itr);
}

static size_t row__len(const struct row *row)
{
	return row->len ?: LEN;
}

/* The period is prime, so that bytes from the wrong place do not match. */
static unsigned char row__byte(const struct row *row, size_t pos)
{
	return pos < row->filled ? pos % 251 + 1 : 0;
}

/* Returns what the reader does: 1 if it wrote a window, 0 if not, or negative. */
static int recorder__snapshot(struct recorder *rec, const struct row *row)
{
	struct perf_event_mmap_page page = { .aux_head = row->in.head };
	struct perf_env env = { .kernel_is_64_bit = sizeof(long) == sizeof(u64) };
	size_t len = row__len(row);
	unsigned char *data = mmap(NULL, len, PROT_READ | PROT_WRITE,
				   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct mmap map = {
		.auxtrace_mmap = {
			.base = data,
			.userpg = &page,
			.mask = is_power_of_2(len) ? len - 1 : 0,
			.len = len,
			.prev = row->in.old,
			.idx = row->idx,
		},
	};
	int ret;

	if (data == MAP_FAILED)
		return -errno;

	for (size_t pos = 0; pos < len; pos++)
		data[pos] = row__byte(row, pos);

	rec->itr.alignment = row->alignment;
	rec->window = (struct window){};
	rec->nr_written = 0;

	/* Read-only, as it is in perf record: that is what selects overwrite mode. */
	ret = mprotect(data, len, PROT_READ);
	if (!ret)
		ret = auxtrace_mmap__read_snapshot(&map, &rec->itr, &env, &rec->tool,
						   recorder__write, row->limit ?: len);
	munmap(data, len);
	return ret;
}

/* The bytes written must be the newest ones, in order, ending at the head. */
static bool recorder__wrote_newest(const struct recorder *rec, const struct row *row)
{
	size_t lap = row__len(row);
	size_t pos = row->in.head % lap;

	if (row->alignment)
		lap -= lap % row->alignment;

	for (size_t i = rec->nr_written; i--;) {
		pos = (pos ?: lap) - 1;
		if (rec->written[i] != row__byte(row, pos))
			return false;
	}
	return true;
}

static int check_row(struct recorder *rec, const struct row *row)
{
	int ret = recorder__snapshot(rec, row);

	pr_debug("%s: head %#" PRIx64 " old %#" PRIx64 ", %#" PRIx64 " bytes at %#" PRIx64 "\n",
		 row->name, rec->found.head, rec->found.old, rec->window.size, rec->window.offset);

	TEST_ASSERT_VAL("wrong result from the reader", ret == (row->window.size ? 1 : 0));
	TEST_ASSERT_VAL("wrong head", rec->found.head == row->out.head);
	TEST_ASSERT_VAL("wrong old", rec->found.old == row->out.old);
	TEST_ASSERT_VAL("the search changed the mmap", !rec->search_moved_prev);
	TEST_ASSERT_VAL("wrong offset", rec->window.offset == row->window.offset);
	TEST_ASSERT_VAL("wrong size", rec->window.size == row->window.size);
	TEST_ASSERT_VAL("wrong padding", rec->nr_written + row->padding == row->window.size);
	TEST_ASSERT_VAL("wrong bytes", recorder__wrote_newest(rec, row));
	if (rec->monotonic)
		TEST_ASSERT_VAL("a monotonic head was latched", !rec->itr.wrap_latches.nr);
	return TEST_OK;
}

static int check_rows(bool monotonic, const struct row *rows, size_t nr)
{
	struct recorder *rec = NULL;
	int ret = TEST_OK;

	for (const struct row *row = rows; row < rows + nr; row++) {
		if (!row->follows) {
			recorder__delete(rec);
			rec = recorder__new(monotonic);
		}
		TEST_ASSERT_VAL("out of memory", rec);
		if (check_row(rec, row) != TEST_OK)
			ret = TEST_FAIL;
	}
	recorder__delete(rec);
	return ret;
}

static int test__offset_head(struct test_suite *test __maybe_unused, int subtest __maybe_unused)
{
	return check_rows(/*monotonic=*/false, offset_rows, ARRAY_SIZE(offset_rows));
}

static int test__latches(struct test_suite *test __maybe_unused, int subtest __maybe_unused)
{
	return check_rows(/*monotonic=*/false, latch_rows, ARRAY_SIZE(latch_rows));
}

static int test__monotonic_head(struct test_suite *test __maybe_unused, int subtest __maybe_unused)
{
	return check_rows(/*monotonic=*/true, monotonic_rows, ARRAY_SIZE(monotonic_rows));
}

/* Intel PT's reference search can say no though the tail is full, and yes though it is not. */
static int test__own_verdict(struct test_suite *test __maybe_unused, int subtest __maybe_unused)
{
	const struct auxtrace_mmap mm = { .len = LEN, .mask = LEN - 1 };
	struct range no = { 0x1800, 0x9000 };
	struct range yes = no;

	auxtrace_record__snapshot_fixup(&mm, false, &no.head, &no.old);
	TEST_ASSERT_VAL("not just the new bytes", no.head == 0x11800 && no.old == 0x9000);

	auxtrace_record__snapshot_fixup(&mm, true, &yes.head, &yes.old);
	TEST_ASSERT_VAL("not the whole buffer", yes.head == 0x11800 && yes.old == 0x1800);
	return TEST_OK;
}

static bool is_refused(size_t tail, int idx, size_t len)
{
	struct auxtrace_record itr = { .snapshot_search_bytes = tail };
	struct auxtrace_mmap mm = { .len = len };
	u64 word = 1, head = 4, old = 6;
	int err = auxtrace_record__default_find_snapshot(&itr, idx, &mm, (unsigned char *)&word,
							 &head, &old);

	auxtrace_wrap_latches__exit(&itr.wrap_latches);
	return err == -EINVAL && head == 4 && old == 6;
}

static int test__misuse(struct test_suite *test __maybe_unused, int subtest __maybe_unused)
{
	TEST_ASSERT_VAL("refused a good call", !is_refused(TAIL, 0, sizeof(u64)));
	TEST_ASSERT_VAL("guessed how far to search", is_refused(0, 0, sizeof(u64)));
	TEST_ASSERT_VAL("took a negative index", is_refused(TAIL, -1, sizeof(u64)));
	TEST_ASSERT_VAL("searched nothing", is_refused(TAIL, 0, 0));
	return TEST_OK;
}

static struct test_case tests__auxtrace_snapshot[] = {
	TEST_CASE("Head is an offset", offset_head),
	TEST_CASE("Wraps are latched per buffer", latches),
	TEST_CASE("Head is a running count", monotonic_head),
	TEST_CASE("Tracer detects the wrap itself", own_verdict),
	TEST_CASE("Misuse is refused", misuse),
	{ .name = NULL, }
};

struct test_suite suite__auxtrace_snapshot = {
	.desc = "AUX snapshot",
	.test_cases = tests__auxtrace_snapshot,
};
