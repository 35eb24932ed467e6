// SPDX-License-Identifier: GPL-2.0
#include "fate.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include <linux/coresight-pmu.h>
#include <linux/kernel.h>
#include <linux/perf_event.h>
#include <linux/string.h>
#include <perf/cpumap.h>

#include "peek.h"
#include "util/arm-spe.h"
#include "util/auxtrace.h"
#include "util/debug.h"
#include "util/event.h"
#include "util/evlist.h"
#include "util/evsel.h"
#include "util/mmap.h"
#include "util/record.h"
#include "util/sample.h"
#include "util/time-utils.h"
#include "util/util.h"
#include "verdict.h"

/* After so many warnings for one snapshot, the rest are only counted. */
#define MAX_WARNINGS 10

/**
 * struct snapshot_fates
 * @opts: the recording's options
 * @judge: has the journal
 * @peek: our place in the recording's ring buffers
 * @latest: the time of the newest record
 * @missed: records may be missing, up to some that has yet to be read
 * @cases: the hits since the last snapshot
 * @nr_cases: how many
 * @cases_allocated: the room in @cases
 * @nr_early: how many there were at the last read
 */
struct snapshot_fates {
	const struct record_opts *opts;
	struct snapshot_judge judge;
	struct snapshot_peek peek;
	u64 latest;
	bool missed;
	struct snapshot_case *cases;
	size_t nr_cases;
	size_t cases_allocated;
	size_t nr_early;
};

static bool is_coresight(const struct evsel *evsel)
{
	return !strcmp(evsel__pmu_name(evsel), CORESIGHT_ETM_PMU_NAME);
}

static int note_write(struct snapshot_fates *fates, int idx, const struct perf_record_aux *aux,
		      const struct perf_sample *sample)
{
	struct snapshot_judge *judge = &fates->judge;

	return snapshot_journal__add_write(&judge->journal, idx, (struct snapshot_write){
		.time = sample->time,
		.end = aux->aux_offset + (aux->flags & PERF_AUX_FLAG_OVERWRITE ? 0 : aux->aux_size),
		.size = aux->aux_size,
		.cpu = sample->cpu,
		/* Intel PT and BTS always report the length of the buffer. */
		.size_unknown = !judge->coresight &&
				aux->aux_size == judge->journal.buffers[idx].mm->len,
		.shared = judge->coresight && !(aux->flags & PERF_AUX_FLAG_CORESIGHT_FORMAT_RAW),
		.wrapped = judge->coresight &&
			   aux->flags & (PERF_AUX_FLAG_COLLISION | PERF_AUX_FLAG_TRUNCATED),
	});
}

static int note_sample(struct snapshot_fates *fates, int idx, const union perf_event *event,
		       const struct perf_sample *sample)
{
	struct snapshot_journal *journal = &fates->judge.journal;
	struct snapshot_turn turn = {
		.time = sample->time,
		.tid = sample->tid,
		.cpu = sample->cpu,
		.kind = event->header.misc & PERF_RECORD_MISC_SWITCH_OUT ? SNAPSHOT_TURN_OUT :
									   SNAPSHOT_TURN_IN,
	};

	fates->latest = max(fates->latest, sample->time);
	if (event->header.type == PERF_RECORD_AUX)
		return note_write(fates, idx, &event->aux, sample);
	if (event->header.type == PERF_RECORD_AUX_OUTPUT_HW_ID)
		return snapshot_journal__add_hw_id(journal, sample->cpu,
						   event->aux_output_hw_id.hw_id);
	if (event->header.type == PERF_RECORD_ITRACE_START)
		turn.kind = SNAPSHOT_TURN_START;
	return snapshot_journal__add_turn(journal, idx, turn);
}

static int note_record(union perf_event *event, void *data)
{
	struct snapshot_fates *fates = data;
	u32 type = event->header.type;
	struct perf_sample sample;
	int err;

	if (type != PERF_RECORD_AUX && type != PERF_RECORD_AUX_OUTPUT_HW_ID &&
	    type != PERF_RECORD_ITRACE_START && type != PERF_RECORD_SWITCH &&
	    type != PERF_RECORD_SWITCH_CPU_WIDE)
		return 0;

	err = evlist__parse_sample(fates->judge.itr->evlist, event, &sample);
	if (!err && sample.time != (u64)-1)
		err = note_sample(fates, fates->peek.idx, event, &sample);
	perf_sample__exit(&sample);
	return err;
}

static int start_journal(struct snapshot_journal *journal, struct evlist *evlist)
{
	int err = snapshot_journal__init(journal, evlist__core(evlist)->nr_mmaps);

	for (int i = 0; !err && i < journal->nr_buffers; i++) {
		const struct mmap *map = &evlist__mmap(evlist)[i];

		journal->buffers[i].cpu = map->core.cpu.cpu;
		journal->buffers[i].tid = map->auxtrace_mmap.tid;
		journal->buffers[i].mm = &map->auxtrace_mmap;
	}
	return err;
}

static void set_horizon(struct snapshot_journal *journal, u64 time)
{
	for (int i = 0; i < journal->nr_buffers; i++)
		journal->buffers[i].horizon = time;
}

int snapshot_fates__read(struct snapshot_fates *fates)
{
	struct snapshot_journal *journal = &fates->judge.journal;
	struct evlist *evlist = fates->judge.itr->evlist;
	int ret = journal->buffers ? 0 : start_journal(journal, evlist);

	ret = ret ?: snapshot_peek__read(&fates->peek, evlist, note_record, fates);
	if (ret < 0)
		return ret;

	/* A ring that is full goes on losing records until perf has emptied it. */
	if (ret || fates->missed)
		set_horizon(journal, ret ? UINT64_MAX : fates->latest);
	fates->missed = ret;
	fates->nr_early = fates->nr_cases;
	return 0;
}

static bool is_sampled(struct evlist *evlist, struct perf_cpu cpu)
{
	struct evsel *evsel;

	evlist__for_each_entry(evlist, evsel) {
		if (strstarts(evsel__pmu_name(evsel), ARM_SPE_PMU_NAME) &&
		    perf_cpu_map__has(evsel->core.pmu_cpus, cpu))
			return true;
	}
	return false;
}

int snapshot_fates__add(struct snapshot_fates *fates, const struct snapshot_hit *hit)
{
	if (realloc_array_as_needed(fates->cases, fates->cases_allocated, fates->nr_cases, NULL))
		return -ENOMEM;

	fates->cases[fates->nr_cases++] = (struct snapshot_case){
		.hit = *hit,
		.sampled = is_sampled(fates->judge.itr->evlist, (struct perf_cpu){ hit->cpu }),
	};
	return 0;
}

void snapshot_fates__resumed(struct snapshot_fates *fates, u32 tid, u32 cpu)
{
	bool per_thread = fates->opts->target.per_thread && !fates->judge.whole_cpu;

	for (size_t i = 0; i < fates->nr_cases; i++) {
		const struct snapshot_hit *hit = &fates->cases[i].hit;

		if ((per_thread || hit->cpu == cpu) && (fates->judge.whole_cpu || hit->tid == tid))
			fates->cases[i].resumed = true;
	}
}

static void print_verdict(struct snapshot_verdict verdict, const struct snapshot_hit *hit,
			  bool is_only)
{
	static const char * const parts[] = {
		[SNAPSHOT_PART_TRIGGER] = "The trace at this trigger",
		[SNAPSHOT_PART_START] = "The trace at the start of this slow call",
		[SNAPSHOT_PART_MIDDLE] = "Some trace during this slow call",
	};
	static const char * const reasons[] = {
		[SNAPSHOT_FATE_UNKNOWN] =
			"may have been overwritten. A larger buffer (-m,SIZE) makes that less likely",
		[SNAPSHOT_FATE_WRAPPED] =
			"may be missing: trace is not recorded for a moment when the buffer wraps. A larger buffer (-m,SIZE) wraps less often",
		[SNAPSHOT_FATE_RACED] =
			"may be missing: trace is not recorded when CPUs race to start and stop a shared sink",
		[SNAPSHOT_FATE_UNTRACED] =
			"was not recorded, because tracing was stopped or filtered out then",
		[SNAPSHOT_FATE_OVERWRITTEN] =
			"was overwritten before perf could stop it. Use a larger buffer (-m,SIZE)",
		[SNAPSHOT_FATE_OTHER_FILE] =
			"was not recorded in this file, but in an earlier one",
	};
	char time[32], which[64] = "";

	timestamp__scnprintf_usec(hit->time, time, sizeof(time));
	if (!is_only)
		scnprintf(which, sizeof(which), "Thread %u at %s: ", hit->tid, time);
	pr_warning("%s%s %s.\n", which, parts[verdict.part], reasons[verdict.fate]);
}

void snapshot_fates__saved(struct snapshot_fates *fates)
{
	size_t nr_warnings = 0;

	snapshot_journal__close(&fates->judge.journal, fates->judge.snapshot_size,
				fates->judge.coresight);
	for (size_t i = 0; i < fates->nr_cases; i++) {
		struct snapshot_verdict verdict;

		fates->cases[i].late = i >= fates->nr_early;
		verdict = snapshot_judge__verdict(&fates->judge, &fates->cases[i]);
		if (verdict.fate != SNAPSHOT_FATE_KEPT && nr_warnings++ < MAX_WARNINGS)
			print_verdict(verdict, &fates->cases[i].hit, fates->nr_cases == 1);
	}
	if (nr_warnings > MAX_WARNINGS)
		pr_warning("The trace at %zu more of these triggers may be missing too.\n",
			   nr_warnings - MAX_WARNINGS);
	fates->nr_cases = 0;
}

struct snapshot_fates *snapshot_fates__new(const struct record_opts *opts,
					   struct auxtrace_record *itr)
{
	struct snapshot_fates *fates = malloc(sizeof(*fates));
	struct evsel *evsel;

	if (!fates)
		return NULL;

	*fates = (struct snapshot_fates){
		.opts = opts,
		.judge = {
			.itr = itr,
			.snapshot_size = opts->auxtrace_snapshot_size,
			.switches = opts->record_switch_events,
			.whole_cpu = target__has_cpu(&opts->target),
			.file_each = opts->switch_output,
		},
	};
	evlist__for_each_entry(itr->evlist, evsel) {
		if (!evsel__is_aux_event(evsel) && !evsel->tracking)
			continue;
		fates->judge.coresight |= is_coresight(evsel);
		/* These put their records in order with the hits. */
		evsel__set_sample_bit(evsel, TIME);
		evsel__set_sample_bit(evsel, CPU);
	}
	return fates;
}

void snapshot_fates__delete(struct snapshot_fates *fates)
{
	if (!fates)
		return;

	snapshot_peek__exit(&fates->peek);
	snapshot_journal__exit(&fates->judge.journal);
	free(fates->cases);
	free(fates);
}
