// SPDX-License-Identifier: GPL-2.0
/*
 * Faults of tracers that few machines have, shown with made-up recordings.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <internal/xyarray.h>
#include <linux/err.h>
#include <linux/kernel.h>
#include <linux/unaligned.h>
#include <perf/cpumap.h>
#include <perf/evlist.h>

#include "tests.h"
#include "util/arm-spe-decoder/arm-spe-decoder.h"
#include "util/auxtrace.h"
#include "util/data.h"
#include "util/debug.h"
#include "util/env.h"
#include "util/event.h"
#include "util/evlist.h"
#include "util/evsel.h"
#include "util/header.h"
#include "util/s390-cpumcf-kernel.h"
#include "util/sample.h"
#include "util/session.h"
#include "util/thread_map.h"
#include "util/tool.h"
#include "util/util.h"

#define DATA_FILE	"perf.data"
#define SPE_PMU_TYPE	42

/* A recording in the pipe format, with one event. */
static FILE *start_recording(struct perf_event_attr attr, u32 tracer)
{
	const u64 id = 1, priv[] = { SPE_PMU_TYPE, 1 };
	const struct perf_event_header attr_header = {
		.type = PERF_RECORD_HEADER_ATTR,
		.size = sizeof(attr_header) + sizeof(attr) + sizeof(id),
	};
	const struct perf_record_time_conv conv = {
		.header = { .type = PERF_RECORD_TIME_CONV, .size = sizeof(conv) },
		.time_mult = 1,
	};
	const struct perf_record_auxtrace_info info = {
		.header.type = PERF_RECORD_AUXTRACE_INFO,
		.header.size = sizeof(info) + sizeof(priv),
		.type = tracer,
	};
	FILE *file = fopen(DATA_FILE, "w");

	if (!file)
		return NULL;

	attr.size = sizeof(attr);
	perf_header__write_pipe(fileno(file));
	fwrite(&attr_header, sizeof(attr_header), 1, file);
	fwrite(&attr, sizeof(attr), 1, file);
	fwrite(&id, sizeof(id), 1, file);
	fwrite(&conv, sizeof(conv), 1, file);
	fwrite(&info, sizeof(info), 1, file);
	fwrite(priv, sizeof(priv), 1, file);
	return file;
}

static void write_auxtrace_header(FILE *file, int idx, int cpu, u64 offset, u64 size)
{
	const struct perf_record_auxtrace event = {
		.header = { .type = PERF_RECORD_AUXTRACE, .size = sizeof(event) },
		.size = size,
		.offset = offset,
		.idx = idx,
		.tid = 1,
		.cpu = cpu,
	};

	fwrite(&event, sizeof(event), 1, file);
}

static int decode(FILE *file, struct itrace_synth_opts opts, event_sample sample)
{
	struct perf_data data = { .path = DATA_FILE, .mode = PERF_DATA_MODE_READ };
	struct perf_session *session;
	struct perf_tool tool;
	int err;

	if (fclose(file))
		return -errno;

	perf_tool__init(&tool, /*ordered_events=*/true);
	tool.attr = perf_event__process_attr;
	tool.auxtrace_info = perf_event__process_auxtrace_info;
	tool.auxtrace = perf_event__process_auxtrace;
	tool.sample = sample ?: tool.sample;
	session = perf_session__new(&data, &tool);
	if (IS_ERR(session))
		return PTR_ERR(session);

	opts.set = true;
	session->itrace_synth_opts = &opts;
	free(perf_session__env(session)->cpuid);
	perf_session__env(session)->cpuid = strdup("IBM,3906");
	err = perf_session__process_events(session);
	perf_session__delete(session);
	return err;
}

static int in_scratch_directory(int (*test)(void))
{
	static const char * const files[] = {
		DATA_FILE, "aux.smp.00", "aux.smp.01", "aux.smp.02", "aux.ctr.02",
	};
	char dir[] = "/tmp/perf-test-auxtrace-XXXXXX";
	int ret = TEST_FAIL, old = open(".", O_PATH);

	if (mkdtemp(dir) && !chdir(dir)) {
		ret = test();
		for (size_t i = 0; i < ARRAY_SIZE(files); i++)
			unlink(files[i]);
		if (fchdir(old) || rmdir(dir))
			ret = TEST_FAIL;
	}
	close(old);
	return ret;
}

/* Enabling an event does nothing if it has no threads, and fails if its descriptor is bad. */
static int add_tracer(struct evlist *evlist, const char *cpus, bool fails)
{
	struct evsel *evsel = evsel__new(&(struct perf_event_attr){ .type = SPE_PMU_TYPE });

	if (!evsel)
		return -ENOMEM;

	evsel->needs_auxtrace_mmap = true;
	evsel->core.pmu_cpus = perf_cpu_map__new(cpus);
	evlist__add(evlist, evsel);
	return perf_evsel__alloc_fd(&evsel->core, 1, fails);
}

static int test__two_pmus(struct test_suite *test __maybe_unused, int subtest __maybe_unused)
{
	struct perf_thread_map *threads = perf_thread_map__new_dummy();
	struct perf_cpu_map *cpus = perf_cpu_map__new("0,2");
	struct auxtrace_record itr = { .evlist = evlist__new() };
	bool ok = threads && cpus && itr.evlist &&
		  !add_tracer(itr.evlist, "0", true) && !add_tracer(itr.evlist, "2", false);

	if (ok) {
		perf_evlist__set_maps(evlist__core(itr.evlist), cpus, threads);
		ok = auxtrace_record__read_finish(&itr, 0) &&
		     !auxtrace_record__read_finish(&itr, 1);
	}
	evlist__put(itr.evlist);
	perf_cpu_map__put(cpus);
	perf_thread_map__put(threads);
	return ok ? TEST_OK : TEST_FAIL;
}

static int check_s390_logs(void)
{
	const struct perf_event_attr attr = {
		.type = PERF_TYPE_RAW,
		.config = PERF_EVENT_CPUM_CF_DIAG,
		.sample_type = PERF_SAMPLE_TIME | PERF_SAMPLE_CPU | PERF_SAMPLE_RAW,
		.sample_id_all = 1,
	};
	struct {
		struct perf_event_header header;
		u64 time;
		u32 cpu, reserved;
		u32 raw_size, raw[3];
	} event = { .header = { PERF_RECORD_SWITCH, 0, 24 }, .time = 1, .cpu = 2, .raw_size = 12 };
	FILE *file = start_recording(attr, PERF_AUXTRACE_S390_CPUMSF);
	const u64 trace = 0;

	TEST_ASSERT_VAL("no file", file);
	/* CPU 1 is offline, so the second buffer is CPU 2's. */
	for (int idx = 0; idx < 2; idx++) {
		write_auxtrace_header(file, idx, 2 * idx, 0, sizeof(trace));
		fwrite(&trace, sizeof(trace), 1, file);
	}
	fwrite(&event, event.header.size, 1, file);
	event.header = (struct perf_event_header){ PERF_RECORD_SAMPLE, 0, sizeof(event) };
	fwrite(&event, event.header.size, 1, file);

	TEST_ASSERT_VAL("decoding", !decode(file, (struct itrace_synth_opts){ .log = true }, NULL));
	TEST_ASSERT_VAL("CPU 2's counters were dropped", !access("aux.ctr.02", F_OK));
	TEST_ASSERT_VAL("its samples are not under its name", !access("aux.smp.02", F_OK));
	return TEST_OK;
}

static int test__s390_logs(struct test_suite *test __maybe_unused, int subtest __maybe_unused)
{
	return in_scratch_directory(check_s390_logs);
}

#define SPE_RECORD_SIZE	16
#define SPE_BUFFER_LEN	0x4000
#define SPE_RECORDS	(SPE_BUFFER_LEN / SPE_RECORD_SIZE)

static const struct itrace_synth_opts spe_opts = {
	.instructions = true,
	.period_type = PERF_ITRACE_PERIOD_INSTRUCTIONS,
	.period = 1,
};

/* The Nth record is at address 4N. Each must be decoded once, if a snapshot had it. */
static u8 spe_seen[8 * SPE_RECORDS], spe_saved[8 * SPE_RECORDS];

static int count_spe_sample(const struct perf_tool *tool __maybe_unused,
			    union perf_event *event __maybe_unused, struct perf_sample *sample,
			    struct machine *machine __maybe_unused)
{
	if (sample->ip / 4 >= ARRAY_SIZE(spe_seen))
		return -ERANGE;

	spe_seen[sample->ip / 4]++;
	return 0;
}

/* Take a snapshot as perf record does, after each of @bursts more records. */
static int check_spe_snapshots(const int *bursts, size_t limit)
{
	struct auxtrace_record itr = { .snapshot_search_bytes = 4096 };
	struct auxtrace_mmap mm = { .len = SPE_BUFFER_LEN, .mask = SPE_BUFFER_LEN - 1 };
	FILE *file = start_recording((struct perf_event_attr){ .type = SPE_PMU_TYPE },
				     PERF_AUXTRACE_ARM_SPE);
	u64 buffer[SPE_BUFFER_LEN / sizeof(u64)] = {}, head, old = 0, size, nr = 0;
	u8 *data = (u8 *)buffer;

	TEST_ASSERT_VAL("no file", file);
	memset(spe_seen, 0, sizeof(spe_seen));
	memset(spe_saved, 0, sizeof(spe_saved));

	for (; *bursts >= 0; bursts++, old = head) {
		for (int i = 0; i < *bursts; i++, nr++) {
			u8 *record = data + nr % SPE_RECORDS * SPE_RECORD_SIZE;

			/* The packets are an instruction's address, its type, and the end. */
			record[0] = 0xb0;
			put_unaligned_le64(4 * nr, record + 1);
			memcpy(record + 9, "\x48\x00\x01", 3);
		}

		head = nr % SPE_RECORDS * SPE_RECORD_SIZE;
		if (auxtrace_record__default_find_snapshot(&itr, 0, &mm, data, &head, &old))
			break;
		size = min_t(u64, head - old, limit);
		write_auxtrace_header(file, 0, 0, head - size, size);
		for (u64 pos = head - size; pos < head; pos += SPE_RECORD_SIZE) {
			const u8 *record = data + pos % SPE_BUFFER_LEN;

			fwrite(record, SPE_RECORD_SIZE, 1, file);
			if (*record)
				spe_saved[get_unaligned_le64(record + 1) / 4] = 1;
		}
	}
	auxtrace_wrap_latches__exit(&itr.wrap_latches);

	TEST_ASSERT_VAL("decoding", !decode(file, spe_opts, count_spe_sample));
	TEST_ASSERT_VAL("the last record was not saved", nr && spe_saved[nr - 1]);
	for (size_t i = 0; i < nr; i++)
		TEST_ASSERT_EQUAL("times that a record was decoded", spe_seen[i], spe_saved[i]);
	return TEST_OK;
}

static int check_spe_repeats(void)
{
	/* Before the wrap, across it, with nothing new, after a whole lap, and after more. */
	static const int bursts[] = { 100, 200, 500, 300, 0, 1, SPE_RECORDS, 1500, 700, -1 };

	return check_spe_snapshots(bursts, SPE_BUFFER_LEN) ?: check_spe_snapshots(bursts, 0x2800);
}

static int test__spe_repeats(struct test_suite *test __maybe_unused, int subtest __maybe_unused)
{
	return in_scratch_directory(check_spe_repeats);
}

/* Payloads are random, or else made of bytes that look like headers. */
static u8 *put_spe_packet(u8 *pos, u8 header, unsigned int *seed)
{
	static const u8 lookalikes[] = { 0x00, 0x01, 0x43, 0x48, 0x64, 0x71, 0x98, 0xb0, 0xb2 };
	bool mimic = rand_r(seed) % 2;

	*pos++ = header;
	for (int i = 0; header > 1 && i < 1 << (header >> 4 & 3); i++)
		*pos++ = mimic ? lookalikes[rand_r(seed) % sizeof(lookalikes)] : rand_r(seed);
	return pos;
}

#define SPE_CUT_RECORDS	200

static int check_spe_cuts(const char *headers)
{
	u8 data[SPE_CUT_RECORDS * 64], *starts[SPE_CUT_RECORDS], *end = data;
	unsigned int seed = 1, fooled = 0;

	for (int i = 0; i < SPE_CUT_RECORDS; i++) {
		starts[i] = end;
		for (const char *header = headers; *header; header++) {
			/* Only some records have a data address. */
			if (*header != '\xb2' || rand_r(&seed) % 2)
				end = put_spe_packet(end, *header, &seed);
		}
	}

	for (int i = 0; i < SPE_CUT_RECORDS - 20; i++) {
		TEST_ASSERT_VAL("a whole record was skipped",
				!arm_spe_cut_len(starts[i], end - starts[i]));
		for (u8 *cut = starts[i] + 1; cut < starts[i + 1]; cut++) {
			u8 *resume = cut + arm_spe_cut_len(cut, end - cut);
			int next = i + 1;

			fooled += resume == cut && *cut;
			if (resume == cut)
				continue;

			/* Zeros are padding. */
			while (!*resume)
				resume++;
			while (next < i + 20 && starts[next] != resume)
				next++;
			TEST_ASSERT_VAL("decoding starts inside a record", starts[next] == resume);
		}
	}
	/* What is left of a record can be just like a whole one. */
	TEST_ASSERT_VAL("many cut records were decoded", fooled * 100 < (size_t)(end - data));
	return TEST_OK;
}

static int test__spe_cuts(struct test_suite *test __maybe_unused, int subtest __maybe_unused)
{
	/* The order of a record's packets is up to the CPU, as long as the last ends it. */
	return check_spe_cuts("\xb0\x64\x99\x98\x52\x49\xb2\x71") ?:
	       check_spe_cuts("\x49\xb2\x52\xb0\x98\x01");
}

/* Each record comes in a buffer of its own, after the decoder has run out. */
static int check_spe_timed_pipe(int cpu)
{
	const struct perf_event_attr attr = {
		.type = SPE_PMU_TYPE,
		.sample_type = PERF_SAMPLE_TIME | PERF_SAMPLE_IDENTIFIER,
		.sample_id_all = 1,
	};
	const struct perf_event_header round = { PERF_RECORD_FINISHED_ROUND, 0, sizeof(round) };
	FILE *file = start_recording(attr, PERF_AUXTRACE_ARM_SPE);
	const u64 nr = 3;

	TEST_ASSERT_VAL("no file", file);
	memset(spe_seen, 0, sizeof(spe_seen));

	for (u64 i = 1; i <= nr; i++) {
		/* The packets are an address, a thread and a time. */
		const u8 record[24] = { 0xb0, 4 * i, [9] = 0x64, 1, [15] = 0x71, 10 * i };
		const struct {
			struct perf_event_header header;
			u64 time, id;
		} later = { { PERF_RECORD_SWITCH, 0, sizeof(later) }, 10 * i + 5, 1 };

		write_auxtrace_header(file, 0, cpu, (i - 1) * sizeof(record), sizeof(record));
		fwrite(record, sizeof(record), 1, file);
		fwrite(&later, sizeof(later), 1, file);
		fwrite(&round, sizeof(round), 1, file);
		fwrite(&round, sizeof(round), 1, file);
	}

	TEST_ASSERT_VAL("decoding", !decode(file, spe_opts, count_spe_sample));
	for (u64 i = 1; i <= nr; i++)
		TEST_ASSERT_EQUAL("times that a record was decoded", spe_seen[i], 1);
	return TEST_OK;
}

static int check_spe_timed_pipes(void)
{
	return check_spe_timed_pipe(2) ?: check_spe_timed_pipe(-1);
}

static int test__spe_pipe(struct test_suite *test __maybe_unused, int subtest __maybe_unused)
{
	return in_scratch_directory(check_spe_timed_pipes);
}

static struct test_case tests__auxtrace_tracers[] = {
	TEST_CASE("Each of two PMUs is enabled again", two_pmus),
	TEST_CASE("s390 logs with an offline CPU", s390_logs),
	TEST_CASE("SPE snapshots that overlap", spe_repeats),
	TEST_CASE("SPE snapshots that cut a record", spe_cuts),
	TEST_CASE("SPE with times in a pipe, per CPU and per thread", spe_pipe),
	{ .name = NULL, }
};

struct test_suite suite__auxtrace_tracers = {
	.desc = "AUX snapshots and buffers of other tracers",
	.test_cases = tests__auxtrace_tracers,
};
