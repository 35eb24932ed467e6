// SPDX-License-Identifier: GPL-2.0

#include "schedule.h"
#include "util/event.h"

/* A record of @type, which puts thread @tid on the CPU unless that is -1. */
struct entry {
	u64 time;
	u64 sequence;
	pid_t tid;
	u32 type;
};

void cs_etm_schedule__init(struct cs_etm_schedule *schedule, struct cs_etm_spill *spill)
{
	*schedule = (struct cs_etm_schedule){ .scheduled = -1, .busy = -1, .collected = true };
	cs_etm_queue__init(&schedule->switches, spill, sizeof(struct entry));
}

void cs_etm_schedule__exit(struct cs_etm_schedule *schedule)
{
	cs_etm_queue__exit(&schedule->switches);
}

bool cs_etm_event__starts_thread(const union perf_event *event)
{
	u32 type = event->header.type;

	if (type == PERF_RECORD_SWITCH || type == PERF_RECORD_SWITCH_CPU_WIDE)
		return !(event->header.misc & PERF_RECORD_MISC_SWITCH_OUT);
	return type == PERF_RECORD_ITRACE_START || type == PERF_RECORD_AUX_OUTPUT_HW_ID;
}

int cs_etm_schedule__add(struct cs_etm_schedule *schedule, const union perf_event *event, pid_t tid,
			 u64 time, u64 sequence)
{
	struct entry entry = { time, sequence, -1, event->header.type };

	switch (entry.type) {
	case PERF_RECORD_SWITCH_CPU_WIDE:
		entry.tid = event->context_switch.next_prev_tid;
		fallthrough;
	case PERF_RECORD_SWITCH:
		if (cs_etm_event__starts_thread(event))
			entry.tid = tid;
		break;
	case PERF_RECORD_ITRACE_START:
		entry.tid = event->itrace_start.tid;
		schedule->started = schedule->started ?: time;
		break;
	case PERF_RECORD_AUX:
		schedule->started = schedule->started ?: UINT64_MAX;
		break;
	default:
		return 0;
	}
	return cs_etm_queue__push(&schedule->switches, &entry);
}

static void schedule__apply(struct cs_etm_schedule *schedule, const struct entry *entry)
{
	if (entry->type == PERF_RECORD_AUX) {
		schedule->was_mixed = schedule->mixed;
		schedule->mixed = false;
		/* Trace of the whole CPU goes on with the same thread. */
		schedule->collected = !schedule->cpu_wide || !schedule->scheduled;
		return;
	}

	/* Some kernels write ITRACE_START only the first time that trace starts. */
	schedule->complete |= entry->type != PERF_RECORD_ITRACE_START || schedule->scheduled != -1;
	schedule->cpu_wide |= entry->type == PERF_RECORD_SWITCH_CPU_WIDE;
	if (entry->type == PERF_RECORD_SWITCH && entry->tid == -1)
		return;

	schedule->scheduled = entry->tid;
	if (!entry->tid)
		return;
	schedule->mixed |= !schedule->collected && entry->tid != schedule->busy;
	schedule->collected = false;
	schedule->busy = entry->tid;
}

static pid_t schedule__assume(const struct cs_etm_schedule *schedule,
			      const struct cs_etm_writer *writer)
{
	if (writer->owns_area || schedule->scheduled == -1)
		return writer->tid;
	if (writer->timed && schedule->complete)
		return schedule->scheduled;
	/* Such a record is written by whoever happens to run when the sink is emptied. */
	if ((schedule->cpu_wide || !writer->same_cpu) && schedule->busy != -1)
		return schedule->busy;
	return writer->same_cpu ? writer->tid : schedule->scheduled;
}

bool cs_etm_turn__equal(const struct cs_etm_turn *a, const struct cs_etm_turn *b)
{
	return a->tid == b->tid && a->timed == b->timed && a->cpu_wide == b->cpu_wide &&
	       a->mixed == b->mixed && a->ambiguous == b->ambiguous;
}

static int schedule__add_turn(const struct cs_etm_schedule *schedule,
			      const struct cs_etm_writer *writer, u64 time,
			      struct cs_etm_fifo *turns)
{
	const struct cs_etm_turn *last = cs_etm_fifo__last(turns), turn = {
		.time = time,
		.tid = schedule__assume(schedule, writer),
		.timed = writer->timed && schedule->complete,
		.cpu_wide = schedule->cpu_wide,
		.mixed = writer->timed && !writer->owns_area && schedule->mixed,
		.ambiguous = !writer->timed && !writer->owns_area &&
			     (schedule->mixed || schedule->was_mixed),
	};

	return last && cs_etm_turn__equal(last, &turn) ? 0 : cs_etm_fifo__push(turns, &turn);
}

int cs_etm_schedule__take(struct cs_etm_schedule *schedule, const struct cs_etm_writer *writer,
			  struct cs_etm_schedule_span span, struct cs_etm_fifo *turns)
{
	const struct entry *entry;
	u64 since = 0;

	while ((entry = cs_etm_queue__first(&schedule->switches)) && entry->time <= span.end &&
	       entry->sequence < span.nr_records) {
		if (entry->time > span.start) {
			if (schedule__add_turn(schedule, writer, since, turns))
				return -ENOMEM;
			since = entry->time;
		}
		schedule__apply(schedule, entry);
		cs_etm_queue__pop(&schedule->switches);
	}
	return schedule__add_turn(schedule, writer, since, turns);
}

/* The host's thread ID in @context, or -1. */
static pid_t context__tid(const struct cs_etm_context *context, const struct cs_etm_config *config)
{
	pid_t tid = context->has_context_id && !context->guest ? (pid_t)context->context_id : -1;

	if (cs_etm_config__kernel_at_el2(config))
		tid = context->has_vmid ? (pid_t)context->vmid : -1;

	/* The idle thread has no user code, so this kernel does not set the register. */
	return tid > 0 || (!tid && context->el) ? tid : -1;
}

struct cs_etm_runner cs_etm_context__runner(const struct cs_etm_context *context,
					    const struct cs_etm_config *config)
{
	return (struct cs_etm_runner){ context__tid(context, config), context->guest };
}

/* Switch records for the whole CPU name every thread that runs, by the same IDs as the rest. */
bool cs_etm_turn__lacks(const struct cs_etm_turn *turn, const struct cs_etm_history *history,
			const struct cs_etm_config *config, const struct cs_etm_context *context)
{
	const struct cs_etm_versions any = { UINT32_MAX, UINT32_MAX };
	pid_t tid = cs_etm_context__runner(context, config).tid;

	return tid > 0 && turn->cpu_wide && !cs_etm_history__thread(history, tid, any);
}
