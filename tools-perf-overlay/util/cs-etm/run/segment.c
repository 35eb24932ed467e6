// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <linux/zalloc.h>

#include "segment.h"

/* A batch ends at the first timestamp after so many ranges, or at four times as many. */
#define USUAL_LIMIT		64000
/* On a clock that is not the sideband's, CPUs take turns of about this many bytes. */
#define TURN_SIZE		1024
/* ETMv3 and PTM give their time only as they are decoded, so their turns are shorter. */
#define UNSCANNED_TURN_SIZE	128

/**
 * struct job - one call of cs_etm_segment__decode()
 * @segment: what is decoded
 * @shared: the rest of the pipeline
 * @memory: that of the worker
 * @stamps: as they are at @wanted
 * @barrier: the time from which trace needs a record that perf has not processed
 * @wanted: the bytes up to here are to be decoded in the latest moment
 * @stamp: the time of a timestamp that ends there, or zero
 * @turn: the index of the turn that was last looked for
 * @stopped: the rest has to wait for another call
 */
struct job {
	struct cs_etm_segment *segment;
	const struct cs_etm_shared *shared;
	struct cs_etm_memory *memory;
	struct cs_etm_stamps stamps;
	u64 barrier;
	size_t wanted;
	u64 stamp;
	size_t turn;
	bool stopped;
};

static bool shared__in_sideband(const struct cs_etm_shared *shared)
{
	return shared->clock.mode == CS_ETM_CLOCK_SIDEBAND;
}

/*
 * The time from which @segment cannot be decoded yet, or UINT64_MAX.
 *
 * The history has the maps of user code, but those of the kernel are perf's own.
 * And on a clock that is not the sideband's, only the order in which the CPUs'
 * trace is played tells which records had come before some code ran.
 */
static u64 segment__barrier(const struct cs_etm_segment *segment,
			    const struct cs_etm_shared *shared)
{
	const struct cs_etm_history *history = &shared->history;
	u32 needed = cs_etm_history__next_kernel_change(history);
	u64 time = cs_etm_history__time(history, needed);

	if (shared__in_sideband(shared))
		return time <= segment->latest ? time : UINT64_MAX;
	if (shared->clock.mode != CS_ETM_CLOCK_NONE)
		needed = history->delivered + 1;
	if (needed > cs_etm_history__version_at_record(history, segment->record.origin.sequence))
		return UINT64_MAX;
	return segment->stamps.time + 1;
}

bool cs_etm_segment__is_ready(const struct cs_etm_segment *segment,
			      const struct cs_etm_shared *shared)
{
	return !segment->follows && !segment->engine && !segment->skipped &&
	       cs_etm_config__is_v4(segment->unit->config) &&
	       segment__barrier(segment, shared) == UINT64_MAX;
}

static const struct cs_etm_turn *job__turn(struct job *job, u64 time)
{
	const struct cs_etm_fifo *turns = &job->segment->turns;
	const struct cs_etm_turn *turn = cs_etm_fifo__at(turns, job->turn);

	while (job->turn && turn->time > time)
		turn = cs_etm_fifo__at(turns, --job->turn);
	while (job->turn + 1 < turns->nr &&
	       ((const struct cs_etm_turn *)cs_etm_fifo__at(turns, job->turn + 1))->time <= time)
		turn = cs_etm_fifo__at(turns, ++job->turn);
	return turn;
}

/* The thread of @time, with the maps of @maps_time or, where those have nothing, of @latest. */
static struct cs_etm_moment job__moment(struct job *job, u64 time, u64 maps_time, u64 latest,
					bool loose)
{
	const struct cs_etm_history *history = &job->shared->history;
	struct cs_etm_moment moment = {
		.doubtful = loose && job__turn(job, latest)->mixed,
	};
	u32 version;

	moment.turn = *job__turn(job, time);
	if (shared__in_sideband(job->shared)) {
		moment.versions.at = cs_etm_history__version(history, maps_time);
		moment.versions.latest = cs_etm_history__version(history, latest);
		return moment;
	}

	version = cs_etm_history__version_at_record(history, job->segment->record.origin.sequence);
	if (job->barrier != UINT64_MAX)
		version = history->delivered;
	moment.versions = (struct cs_etm_versions){ version, version };
	return moment;
}

static int job__decode_to(struct job *job, size_t end)
{
	struct cs_etm_segment *segment = job->segment;
	ssize_t used;

	cs_etm_engine__look_ahead(segment->engine, segment->bytes + segment->size);
	used = cs_etm_engine__decode(segment->engine, segment->bytes + segment->done,
				     end - segment->done, segment->last && end == segment->size,
				     &segment->decoded->batch);
	if (used < 0)
		return used;
	segment->done += used;
	segment->finished = segment->done == segment->size;
	return 0;
}

static struct cs_etm_scanner job__scanner(const struct job *job)
{
	return (struct cs_etm_scanner){
		.config = job->segment->unit->config,
		.parser = *cs_etm_engine__parser(job->segment->engine),
		.seen_marker = job->stamps.has_markers,
	};
}

/* Decode the bytes that are wanted. If they fill the batch, stop where it can still be dated. */
static int job__flush(struct job *job)
{
	struct cs_etm_segment *segment = job->segment;
	struct cs_etm_batch *batch = &segment->decoded->batch;
	int err = job__decode_to(job, job->wanted);
	struct cs_etm_interval rest = { .time = 0 };

	if (err || segment->done == job->wanted)
		return err;

	job->stopped = true;
	job->stamps = segment->stamps;
	if (batch->wants_timestamps && cs_etm_config__is_v4(segment->unit->config)) {
		struct cs_etm_scanner scanner = job__scanner(job);
		struct cs_etm_stamps stamps = segment->stamps;

		rest = cs_etm_stamps__scan(&stamps, &scanner, segment->bytes, segment->done,
					   job->wanted);
		batch->limit *= 4;
		err = job__decode_to(job, rest.time ? rest.end : job->wanted);
	}
	job->stamp = segment->done == rest.end ? rest.time : 0;
	return err;
}

/* The bytes up to @end are to be decoded in @moment. */
static int job__want(struct job *job, size_t end, struct cs_etm_moment moment)
{
	struct cs_etm_decoded *decoded = job->segment->decoded;
	const struct cs_etm_moment *latest = cs_etm_fifo__last(&decoded->moments);
	int err;

	if (job->stopped || (latest && end <= job->wanted))
		return 0;

	if (!latest || !cs_etm_moment__equal(latest, &moment)) {
		err = latest ? job__flush(job) : 0;
		if (err || job->stopped)
			return err;
		err = cs_etm_batch__note(&decoded->batch, CS_ETM_NOTE_MOMENT,
					 decoded->moments.nr) ?:
		      cs_etm_fifo__push(&decoded->moments, &moment);
		if (err)
			return err;
		cs_etm_memory__seek(job->memory, &moment);
		cs_etm_engine__forget_images(job->segment->engine);
	}
	job->wanted = max(job->wanted, end);
	job->stamp = 0;
	return 0;
}

/* The bytes that follow those that are wanted are from @time. They may have to wait. */
static int job__reach(struct job *job, u64 time, bool after_gap)
{
	bool is_turn = after_gap || job->wanted - job->segment->done >= TURN_SIZE ||
		       time - job->stamps.time >= CS_ETM_LEAP;
	int err = 0;

	if (job->stopped)
		return 0;
	job->stamps.time = time;
	/* It must not stop at the time at which it began, or it could be called for ever. */
	if (time >= job->barrier && time > job->segment->stamps.time &&
	    job->wanted < job->segment->size && (is_turn || shared__in_sideband(job->shared))) {
		err = job__flush(job);
		job->stopped = true;
	}
	return err;
}

/*
 * Want the trace up to the next timestamp.
 *
 * If the maps changed in that time, it is not known where. It takes a system call,
 * which is a gap or a change of context. So the code before the first gap gets the
 * old maps, and the code after the last of either gets the new ones.
 */
static int job__want_interval(struct job *job, struct cs_etm_scanner *scanner)
{
	const struct cs_etm_segment *segment = job->segment;
	struct cs_etm_stamps *stamps = &job->stamps;
	struct cs_etm_interval next = cs_etm_stamps__scan(stamps, scanner, segment->bytes,
							  job->wanted, segment->size);
	u64 stamp = next.time ?: stamps->ceiling, start = stamps->time;
	u64 latest = max(stamp ?: segment->latest, start);
	u64 late = stamp || segment->last ? latest : start;
	size_t end = next.time ? next.end : segment->size;
	bool broken = next.stopped || !stamps->unbroken;
	bool loose = (next.ran_before && !stamps->stamped) || next.ran_between ||
		     (next.ran_after && broken && !stamp && segment->last);
	int err;

	err = job__want(job, broken ? next.stopped ?: job->wanted : stamp ? next.switched : end,
			job__moment(job, start, start, latest, loose));
	if (!err && broken) {
		err = job__want(job, next.resumed, job__moment(job, start, late, latest, loose)) ?:
		      job__reach(job, stamp ?: start, /*after_gap=*/true);
		start = stamp ?: start;
	}
	err = err ?: job__want(job, end, job__moment(job, start, late, latest, loose));
	if (err || job->stopped || !stamp)
		return err;

	job->stamp = stamp;
	stamps->stamped = true;
	stamps->unbroken = true;
	return job__reach(job, stamp, /*after_gap=*/false);
}

/* Whether one moment serves for all the rest, so that its times need not be known first. */
static bool job__is_uneventful(struct job *job)
{
	const struct cs_etm_history *history = &job->shared->history;
	const struct cs_etm_segment *segment = job->segment;
	u64 time = job->stamps.time;

	if (job->shared->clock.mode == CS_ETM_CLOCK_NONE ||
	    !cs_etm_config__is_v4(segment->unit->config))
		return true;
	if (job->barrier != UINT64_MAX)
		return false;
	return !shared__in_sideband(job->shared) ||
	       (job__turn(job, time) == cs_etm_fifo__last(&segment->turns) &&
		cs_etm_history__version(history, time) >=
		cs_etm_history__version(history, segment->latest));
}

static int job__decode(struct job *job)
{
	struct cs_etm_segment *segment = job->segment;
	struct cs_etm_scanner scanner = job__scanner(job);
	size_t end = segment->size;
	int err;

	if (job->shared->clock.mode != CS_ETM_CLOCK_NONE &&
	    !cs_etm_config__is_v4(segment->unit->config))
		end = min(end, segment->done + UNSCANNED_TURN_SIZE);

	do {
		u64 time = job->stamps.time;

		if (job__is_uneventful(job))
			err = job__want(job, end,
					job__moment(job, time, time, time, segment->loose));
		else
			err = job__want_interval(job, &scanner);
	} while (!err && !job->stopped && job->wanted < end);

	return err ?: job->stopped ? 0 : job__flush(job);
}

/* Take an engine, and bring it from the sync point to the seam. */
static int job__start_engine(struct job *job, struct cs_etm_worker *worker)
{
	struct cs_etm_segment *segment = job->segment;
	struct cs_etm_engine **spare = &worker->engines[segment->unit->index];
	struct cs_etm_batch *batch = &segment->decoded->batch;
	u64 time = segment->stamps.time;
	struct cs_etm_moment moment = job__moment(job, time, time, time, /*loose=*/false);
	ssize_t used = 0;

	segment->worker = worker;
	segment->engine = *spare ?: cs_etm_engine__new(segment->unit->config, job->shared->backend,
						       worker->blocks, &worker->memory.code);
	*spare = NULL;
	if (!segment->engine)
		return -EINVAL;

	cs_etm_memory__seek(job->memory, &moment);
	cs_etm_engine__restart(segment->engine);
	cs_etm_engine__look_ahead(segment->engine, segment->bytes + segment->size);
	batch->wants_all_ranges = true;
	for (size_t at = 0; used >= 0 && at < segment->done; at += used) {
		used = cs_etm_engine__decode(segment->engine, segment->bytes + at,
					     segment->done - at, /*last=*/false, batch);
		cs_etm_batch__clear(batch);
	}
	batch->wants_all_ranges = false;
	return min_t(ssize_t, used, 0);
}

/* Whether the three notes at @note are no more than user code that stops, and then goes on. */
static bool batch__is_round_trip(const struct cs_etm_batch *batch, const struct cs_etm_note *note,
				 const struct cs_etm_context *context)
{
	const struct cs_etm_range *next = &batch->ranges[note->position];

	if (note[0].type != CS_ETM_NOTE_EXCEPTION || note[1].type != CS_ETM_NOTE_TRACE_ON ||
	    note[2].type != CS_ETM_NOTE_CONTEXT || note[-1].position == note->position ||
	    note[2].position != note->position ||
	    cs_etm_batch__run_end(batch, note + 2 - batch->notes) == note->position)
		return false;
	return !context->el && cs_etm_context__equal(&note[2].context, context) &&
	       !note[1].after_sync && !(next[-1].flags & CS_ETM_RANGE_TAKEN) &&
	       next[-1].start + next[-1].size == note->value && next->start == note->value;
}

/*
 * A system call would end each digest. But one that makes or changes a process has a
 * note for the new moment, so any other leaves the call stack as it was.
 */
static void batch__hide_exceptions(struct cs_etm_batch *batch, struct cs_etm_context context)
{
	u32 kept = 1;

	for (u32 i = 1; i < batch->nr_notes; i++) {
		const struct cs_etm_note *note = &batch->notes[i];

		if (i + 2 < batch->nr_notes && batch__is_round_trip(batch, note, &context)) {
			i += 2;
			continue;
		}
		if (note->type == CS_ETM_NOTE_CONTEXT)
			context = note->context;
		batch->notes[kept++] = *note;
	}
	batch->nr_notes = kept;
}

static int job__run(struct job *job, struct cs_etm_worker *worker)
{
	struct cs_etm_segment *segment = job->segment;
	struct cs_etm_decoded *decoded = segment->decoded;
	bool dated = decoded->batch.wants_timestamps;
	int err = segment->engine ? 0 : job__start_engine(job, worker);
	struct cs_etm_context context;

	if (err)
		return err;
	context = cs_etm_engine__context(segment->engine);
	decoded->context = context;
	err = job__decode(job);
	if (segment->finished)
		job->stamp = segment->stamps.ceiling;
	err = err ?: cs_etm_dates__set(&decoded->dates, &segment->stamps, &decoded->batch,
				       dated ? job->stamp : 0);
	if (!err && dated && shared__in_sideband(job->shared))
		err = cs_etm_dates__bound(&decoded->dates, &decoded->batch, &decoded->moments,
					  job->memory, context);
	/* After a switch, the thread may have run on another CPU before it came back. */
	if (!err && job->shared->hides_exceptions && segment->turns.nr == 1 &&
	    job__turn(job, 0)->timed)
		batch__hide_exceptions(&decoded->batch, context);
	if (!err && worker->digester)
		err = cs_etm_digester__run(worker->digester, &decoded->batch, &decoded->dates,
					   &decoded->moments, job->memory, context);
	if (!err)
		cs_etm_dates__finish(&decoded->dates, &decoded->batch);

	/* The rest may be known to be later than anything in this batch. */
	if (job->stamps.time > segment->stamps.time) {
		segment->stamps.time = job->stamps.time;
		segment->stamps.stamped = true;
		segment->stamps.unbroken = job->stamp;
	}
	return err;
}

void cs_etm_segment__decode(struct cs_etm_segment *segment, struct cs_etm_worker *worker)
{
	const struct cs_etm_shared *shared = worker->shared;
	struct cs_etm_decoded *decoded = segment->decoded;
	struct job job = {
		.segment = segment,
		.shared = shared,
		.memory = segment->engine ? &segment->worker->memory : &worker->memory,
		.stamps = segment->stamps,
		.barrier = segment__barrier(segment, shared),
		.wanted = segment->done,
	};
	size_t start = segment->done;

	if (worker->digester)
		cs_etm_digester__swap(worker->digester, &decoded->batch);
	cs_etm_batch__clear(&decoded->batch);
	cs_etm_fifo__clear(&decoded->moments);
	cs_etm_fifo__clear(&decoded->binaries);
	decoded->batch.limit = USUAL_LIMIT;
	decoded->batch.wants_timestamps = shared->clock.mode != CS_ETM_CLOCK_NONE &&
					  (shared->digest != CS_ETM_DIGEST_COUNTS ||
					   !cs_etm_config__is_v4(segment->unit->config));
	job.memory->config = segment->unit->config;
	job.memory->foreign_ids = segment->foreign_ids;
	job.memory->binaries = &decoded->binaries;

	segment->error = job__run(&job, worker);
	decoded->size = segment->done - start;
	if (segment->finished && !segment->followed)
		cs_etm_segment__put_engine(segment);
}

void cs_etm_segment__put_engine(struct cs_etm_segment *segment)
{
	struct cs_etm_engine **spare;

	if (!segment->engine)
		return;
	spare = &segment->worker->engines[segment->unit->index];
	cs_etm_engine__delete(*spare);
	*spare = segment->engine;
	segment->engine = NULL;
}

void cs_etm_segment__delete(struct cs_etm_segment *segment)
{
	cs_etm_segment__put_engine(segment);
	cs_etm_fifo__exit(&segment->turns);
	free(segment);
}
