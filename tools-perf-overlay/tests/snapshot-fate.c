// SPDX-License-Identifier: GPL-2.0
/*
 * How perf record tells whether a trigger is in its snapshot.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include <internal/lib.h>
#include <linux/bitfield.h>
#include <linux/coresight-pmu.h>
#include <linux/kernel.h>
#include <linux/time64.h>

#include "tests.h"
#include "util/auxtrace.h"
#include "util/debug.h"
#include "util/event.h"
#include "util/evlist.h"
#include "util/mmap.h"
#include "util/snapshot/peek.h"
#include "util/snapshot/verdict.h"

#define LEN		0x10000
#define CPUS		3
#define MS(time)	((u64)((time) * NSEC_PER_MSEC))
/* The thread that has the hit. */
#define TID		100

/*
 * One record, but BEGIN is a START and an IN. The bytes of a write are all
 * @fill, or else differ from any other's.
 */
struct step {
	enum { END, BEGIN, START, IN, OUT, WRITE, WRAP, SAVE } what;
	int cpu;
	u64 time;
	u32 tid_or_size;
	u8 fill;
};

#define ON(cpu, ms, tid)	{ BEGIN, cpu, MS(ms), tid, 0 }
#define OFF(cpu, ms, tid)	{ OUT, cpu, MS(ms), tid, 0 }
#define AUX(cpu, ms, size)	{ WRITE, cpu, MS(ms) + 1, size, 0 }
#define WRAPS(cpu, ms, size)	{ WRAP, cpu, MS(ms), size, 0 }
#define SAVED			{ .what = SAVE }

/* How the recording differs from one of a thread, on TRBEs, whose trace has no times. */
#define ETR		BIT(0)
#define PAUSED		BIT(1)
#define FILE_EACH	BIT(2)
/* The first timestamp in any bytes is at 5 ms, and the last at 15 ms. */
#define TIMED		BIT(3)
#define NO_SYNC		BIT(4)
#define INTEL_PT	BIT(5)
#define LATE		BIT(6)

struct machine_model {
	struct auxtrace_record itr;
	unsigned int flags;
	struct perf_event_mmap_page page;
	struct auxtrace_mmap mms[CPUS];
	u8 bytes[CPUS][LEN];
};

static int model_span(struct auxtrace_record *itr, int cpu __maybe_unused,
		      int trace_id __maybe_unused, const u8 *data __maybe_unused,
		      size_t len __maybe_unused, struct auxtrace_span *span)
{
	unsigned int flags = container_of(itr, struct machine_model, itr)->flags;

	*span = (struct auxtrace_span){ .decodes = !(flags & NO_SYNC) };
	if (flags & TIMED)
		*span = (struct auxtrace_span){ 0, true, MS(5), MS(5), MS(15) };
	return 0;
}

static int add_write(struct snapshot_journal *journal, struct machine_model *model,
		     const struct step *step, u8 fill)
{
	for (u32 i = 0; i < step->tid_or_size; i++) {
		u8 barrier = i % 4 == 3 ? 0x7f : 0xff;

		model->bytes[step->cpu][model->mms[step->cpu].prev++ % LEN] =
			fill == 0xff ? barrier : fill;
	}
	return snapshot_journal__add_write(journal, step->cpu, (struct snapshot_write){
		.time = step->time,
		.end = model->mms[step->cpu].prev,
		.size = step->tid_or_size,
		.cpu = step->cpu,
		.size_unknown = model->flags & INTEL_PT,
		.shared = model->flags & ETR,
		.wrapped = step->what == WRAP,
	});
}

static int add_turn(struct snapshot_journal *journal, const struct step *step,
		    enum snapshot_turn_kind kind)
{
	return snapshot_journal__add_turn(journal, step->cpu, (struct snapshot_turn){
		.time = step->time, .tid = step->tid_or_size, .cpu = step->cpu, .kind = kind,
	});
}

static int replay(struct snapshot_journal *journal, struct machine_model *model,
		  const struct step *steps)
{
	int err = snapshot_journal__init(journal, CPUS);

	model->page.cap_user_time_zero = 1;
	model->page.time_mult = 1;
	for (int cpu = 0; !err && cpu < CPUS; cpu++) {
		u64 sink = model->flags & ETR ? 1 : 1 + cpu;

		model->mms[cpu] = (struct auxtrace_mmap){
			.base = model->bytes[cpu], .userpg = &model->page, .len = LEN,
		};
		journal->buffers[cpu].cpu = cpu;
		journal->buffers[cpu].mm = &model->mms[cpu];
		err = snapshot_journal__add_hw_id(journal, cpu, (1 + cpu) |
						  FIELD_PREP(CS_AUX_HW_ID_SINK_ID_MASK, sink));
	}

	for (const struct step *step = steps; !err && step->what; step++) {
		if (step->what == SAVE)
			snapshot_journal__close(journal, LEN, !(model->flags & INTEL_PT));
		else if (step->what >= WRITE)
			err = add_write(journal, model, step, step->fill ?: 2 + step - steps);
		else if (step->what == BEGIN)
			err = add_turn(journal, step, SNAPSHOT_TURN_START) ?:
			      add_turn(journal, step, SNAPSHOT_TURN_IN);
		else if (step->what == START)
			err = add_turn(journal, step, SNAPSHOT_TURN_START);
		else
			err = add_turn(journal, step,
				       step->what == IN ? SNAPSHOT_TURN_IN : SNAPSHOT_TURN_OUT);
	}
	snapshot_journal__close(journal, LEN, !(model->flags & INTEL_PT));
	return err;
}

/* The hit is on CPU 0. Returns the verdict as one number, or an error. */
static int judge_steps(unsigned int flags, u64 start, u64 time, const struct step *steps)
{
	struct machine_model *model = calloc(1, sizeof(*model));
	const struct snapshot_case hit_case = {
		.hit = { .time = time, .start = start, .tid = TID, .paused = flags & PAUSED },
		.late = flags & LATE,
	};
	struct snapshot_judge judge = {
		.snapshot_size = LEN,
		.coresight = !(flags & INTEL_PT),
		.switches = true,
		.file_each = flags & FILE_EACH,
	};
	struct snapshot_verdict verdict;
	int ret;

	if (!model)
		return -ENOMEM;

	model->flags = flags;
	model->itr.snapshot_span = flags & INTEL_PT ? NULL : model_span;
	judge.itr = &model->itr;
	ret = replay(&judge.journal, model, steps);
	if (!ret) {
		verdict = snapshot_judge__verdict(&judge, &hit_case);
		ret = verdict.fate ? verdict.part * 100 + verdict.fate : 0;
	}
	snapshot_journal__exit(&judge.journal);
	free(model);
	return ret;
}

#define CHECK(name, flags, start, time, part, fate, ...)					\
	TEST_ASSERT_EQUAL(name, judge_steps(flags, MS(start), MS(time),				\
					    (struct step[]){ __VA_ARGS__, {} }),		\
			  SNAPSHOT_PART_##part * 100 + SNAPSHOT_FATE_##fate)

/* A trigger at 10 ms, in a thread that came to CPU 0 at 1 ms. */
#define CHECK_HIT(name, flags, fate, ...) \
	CHECK(name, flags, 10, 10, TRIGGER, fate, ON(0, 1, TID), __VA_ARGS__)

static int test__own_sink(struct test_suite *test __maybe_unused, int subtest __maybe_unused)
{
	CHECK_HIT("little since", 0, KEPT, AUX(0, 11, 100), ON(0, 12, 7), AUX(0, 13, 100));
	CHECK_HIT("another CPU's", 0, KEPT, AUX(0, 11, 100), ON(1, 2, 7), AUX(1, 12, 2 * LEN));
	CHECK_HIT("a lap since", PAUSED, OVERWRITTEN, AUX(0, 11, 100), AUX(0, 12, LEN));
	CHECK_HIT("somewhere in a cut record", 0, UNKNOWN, AUX(0, 11, LEN), AUX(0, 12, 100));
	CHECK_HIT("at its end", PAUSED, KEPT, AUX(0, 11, LEN), AUX(0, 12, 100));
	CHECK_HIT("after its first timestamp", TIMED, KEPT, AUX(0, 11, LEN), AUX(0, 12, 100));
	CHECK("before that", TIMED, 4, 4, TRIGGER, OVERWRITTEN,
	      ON(0, 1, TID), AUX(0, 11, LEN), AUX(0, 12, 100));
	CHECK_HIT("no sync point is left", PAUSED | NO_SYNC, OVERWRITTEN,
		  AUX(0, 11, 5000), AUX(0, 12, LEN - 100));
	CHECK_HIT("after tracing stopped", 0, UNTRACED, AUX(0, 9, 100));
	CHECK_HIT("while the last snapshot was copied", 0, UNTRACED,
		  AUX(0, 9, 100), SAVED, ON(0, 11, TID), AUX(0, 12, 100));
	CHECK_HIT("perf stopped it before the next thread", 0, UNTRACED,
		  AUX(0, 9, 100), OFF(0, 11, TID), ON(0, 12, 7), AUX(0, 13, 100));
	CHECK_HIT("sizes mean nothing", PAUSED | INTEL_PT, UNKNOWN,
		  AUX(0, 11, LEN), AUX(0, 12, LEN));
	CHECK_HIT("but nothing came after", PAUSED | INTEL_PT, KEPT, AUX(0, 11, LEN));

	CHECK_HIT("the pause came after the buffer filled", PAUSED, WRAPPED, WRAPS(0, 11, 100));
	CHECK_HIT("trace reached the hit first", TIMED, KEPT, WRAPS(0, 16, 100), AUX(0, 17, 100));
	CHECK_HIT("nothing since a wrap", PAUSED | NO_SYNC, WRAPPED,
		  WRAPS(0, 9, 100), AUX(0, 11, 16));
	CHECK_HIT("some time since a wrap", TIMED, KEPT, WRAPS(0, 4, LEN), AUX(0, 11, 9000));
	return TEST_OK;
}

/* The thread comes to CPU 0 at 1 ms, while a snapshot is copied. The trace has no code until 5. */
#define CHECK_RESTART(name, time, fate, ...) do {					\
	double hit = (time);								\
											\
	CHECK(name, TIMED, hit, hit, TRIGGER, fate, ON(0, 0.1, 7), OFF(0, 0.2, 7),	\
	      AUX(0, 0.2, 100), SAVED, { IN, 0, MS(1), TID, 0 }, __VA_ARGS__,		\
	      AUX(0, 11, 100));								\
} while (0)

static int test__restart(struct test_suite *test __maybe_unused, int subtest __maybe_unused)
{
	CHECK_RESTART("the tracer starts after the trap", 4, UNTRACED, { START, 0, MS(3), TID, 0 });
	CHECK_RESTART("it starts before", 10, KEPT, { START, 0, MS(3), TID, 0 });
	CHECK_RESTART("the trap is preempted", 4, UNTRACED, OFF(0, 2, TID), ON(0, 3, TID));
	CHECK_RESTART("the thread is preempted before", 10, KEPT, OFF(0, 2, TID), ON(0, 3, TID));
	CHECK("a trap that was traced is preempted", TIMED, 4, 4, TRIGGER, KEPT,
	      ON(1, 1, TID), OFF(1, 2, TID), AUX(1, 2, 100), ON(0, 3, TID), AUX(0, 11, 100));
	return TEST_OK;
}

static int test__shared_sink(struct test_suite *test __maybe_unused, int subtest __maybe_unused)
{
	CHECK_HIT("the pause emptied it", ETR | PAUSED, KEPT, AUX(0, 9.9, 4 * LEN));
	CHECK_HIT("and its buffer was then overwritten", ETR | PAUSED, OVERWRITTEN,
		  AUX(0, 9.9, 96), OFF(0, 11, TID), ON(1, 12, 7), OFF(1, 13, 7), AUX(1, 13, 32),
		  ON(0, 14, 8), AUX(0, 15, LEN));
	CHECK_HIT("another CPU emptied it", ETR, KEPT,
		  ON(1, 2, 7), OFF(0, 11, TID), AUX(1, 12, 96));
	CHECK_HIT("and overwrote that", ETR, OVERWRITTEN,
		  ON(1, 2, 7), OFF(0, 11, TID), OFF(1, 12, 7), AUX(1, 12, 96),
		  ON(1, 13, 7), AUX(1, 14, LEN));
	CHECK_HIT("another CPU flooded it", ETR | PAUSED | NO_SYNC, OVERWRITTEN,
		  ON(1, 2, 7), OFF(0, 11, TID), AUX(1, 12, 4 * LEN));
	CHECK_HIT("its own buffer lapped", ETR, UNKNOWN, { WRITE, 0, MS(11), 4096, 0xff });
	CHECK_HIT("perf stopped both", ETR, KEPT, ON(1, 2, 7), AUX(1, 12, 96));
	CHECK_HIT("perhaps before the hit", ETR | LATE, UNKNOWN, ON(1, 2, 7), AUX(1, 12, 96));
	CHECK_HIT("perf had stopped this thread only", ETR, UNTRACED,
		  OFF(0, 2, TID), AUX(0, 2, 32), { IN, 0, MS(9), TID, 0 }, OFF(0, 11, TID),
		  ON(0, 12, 7), AUX(0, 13, 96));
	CHECK_HIT("one CPU took over from another", ETR, KEPT,
		  OFF(0, 11, TID), ON(1, 11.01, 7), AUX(1, 12, 96));

	CHECK_HIT("both left it to the other", ETR, RACED,
		  ON(1, 2, 7), OFF(0, 11, TID), OFF(1, 11.01, 7), ON(1, 20, 7), AUX(1, 21, 96));
	CHECK("it was left stopped", ETR, 10, 10, TRIGGER, RACED,
	      ON(1, 1, 7), OFF(1, 8, 7), ON(0, 8.01, TID), { WRITE, 1, MS(8.02), 96, 0x42 },
	      { WRITE, 0, MS(11), 96, 0x42 });
	CHECK("the same size, by chance", ETR, 10, 10, TRIGGER, KEPT,
	      ON(1, 1, 7), OFF(1, 8, 7), AUX(1, 8, 96), ON(0, 9, TID), AUX(0, 11, 96));
	CHECK("the hit came while it was emptied", ETR, 10, 10, TRIGGER, RACED,
	      ON(1, 1, 7), OFF(1, 9.9, 7), ON(0, 9.95, TID), AUX(1, 10.1, 96), AUX(0, 11, 96));
	return TEST_OK;
}

/* A call from 2 ms, on CPU 1, to 30 ms. It sleeps from 3 ms until 29 ms. */
#define CHECK_CALL(name, flags, part, fate, ...)						\
	CHECK(name, flags, 2, 30, part, fate, ON(1, 1, TID), OFF(1, 3, TID), AUX(1, 3, 100),	\
	      __VA_ARGS__, ON(0, 29, TID), AUX(0, 31, 100))

static int test__slow_calls(struct test_suite *test __maybe_unused, int subtest __maybe_unused)
{
	CHECK_CALL("a third CPU wraps", 0, TRIGGER, KEPT, ON(2, 4, 7), WRAPS(2, 5, 2 * LEN));
	CHECK_CALL("the first CPU laps", 0, START, OVERWRITTEN, ON(1, 4, 7), AUX(1, 5, LEN));
	CHECK_CALL("the last CPU wraps", 0, MIDDLE, WRAPPED,
		   ON(0, 4, 7), WRAPS(0, 5, 100), OFF(0, 6, 7), AUX(0, 6, 100));
	CHECK_CALL("a CPU that it visits laps", 0, MIDDLE, OVERWRITTEN,
		   ON(2, 4, TID), OFF(2, 5, TID), AUX(2, 5, 100), ON(2, 6, 7), AUX(2, 7, LEN));
	CHECK_CALL("it sleeps through a snapshot", 0, TRIGGER, KEPT, SAVED);
	CHECK_CALL("which has a file of its own", FILE_EACH, START, OTHER_FILE, SAVED);
	CHECK_CALL("it wakes during one", 0, MIDDLE, UNTRACED,
		   SAVED, { IN, 1, MS(5), TID, 0 }, OFF(1, 6, TID));
	CHECK("it runs through one", 0, 2, 30, MIDDLE, UNTRACED,
	      ON(0, 1, TID), AUX(0, 5, 100), SAVED, ON(0, 6, TID), AUX(0, 31, 100));
	return TEST_OK;
}

/* Write AUX records whose offsets count up from *@next. They straddle the end of the ring. */
static void write_records(struct perf_mmap *map, u64 *next, int nr)
{
	struct perf_event_mmap_page *page = map->base;

	while (nr--) {
		u64 record[5] = {};
		struct perf_record_aux *aux = (void *)record;

		aux->header = (struct perf_event_header){ PERF_RECORD_AUX, 0, sizeof(record) };
		aux->aux_offset = (*next)++;
		for (size_t i = 0; i < ARRAY_SIZE(record); i++, page->data_head += sizeof(u64))
			*(u64 *)(map->base + page_size + (page->data_head & map->mask)) = record[i];
	}
}

static int expect_record(union perf_event *event, void *data)
{
	u64 *expected = data;

	return event->aux.aux_offset == (*expected)++ ? 0 : -EINVAL;
}

static int check_peek(struct evlist *evlist, struct perf_mmap *map, struct snapshot_peek *peek)
{
	struct perf_event_mmap_page *page = map->base;
	u64 next = 0, expected = 0;

	for (int round = 0; round < 20; round++) {
		/* The first of these are consumed before we see them. */
		write_records(map, &next, 7);
		map->prev = page->data_head;
		write_records(map, &next, 7);
		TEST_ASSERT_EQUAL("misread",
				  snapshot_peek__read(peek, evlist, expect_record, &expected), 0);
		TEST_ASSERT_VAL("stopped short", expected == next);
	}

	write_records(map, &next, 30);
	map->prev = page->data_head;
	expected = next;
	write_records(map, &next, 2);
	TEST_ASSERT_EQUAL("missed a lap",
			  snapshot_peek__read(peek, evlist, expect_record, &expected), 1);
	TEST_ASSERT_VAL("did not catch up", expected == next);
	return TEST_OK;
}

static int test__peek(struct test_suite *test __maybe_unused, int subtest __maybe_unused)
{
	struct mmap map = { .core = { .base = calloc(2, page_size), .mask = 1024 - 1 } };
	struct evlist *evlist = evlist__new();
	struct snapshot_peek peek = {};
	int ret = TEST_FAIL;

	if (evlist && map.core.base) {
		RC_CHK_ACCESS(evlist)->mmap = &map;
		evlist__core(evlist)->nr_mmaps = 1;
		ret = check_peek(evlist, &map.core, &peek);
		RC_CHK_ACCESS(evlist)->mmap = NULL;
	}
	snapshot_peek__exit(&peek);
	evlist__put(evlist);
	free(map.core.base);
	return ret;
}

static struct test_case tests__snapshot_fate[] = {
	TEST_CASE("A trigger on a CPU with its own sink", own_sink),
	TEST_CASE("A trigger as the tracer starts again", restart),
	TEST_CASE("A trigger on a shared sink", shared_sink),
	TEST_CASE("The rest of a slow call", slow_calls),
	TEST_CASE("Peeking at a ring buffer", peek),
	{ .name = NULL, }
};

struct test_suite suite__snapshot_fate = {
	.desc = "AUX snapshot contents",
	.test_cases = tests__snapshot_fate,
};
