// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <linux/string.h>
#include <stdio.h>
#include <stdlib.h>

#include "events.h"
#include "track.h"
#include "util/addr_location.h"
#include "util/event.h"
#include "util/evsel.h"
#include "util/machine.h"
#include "util/perf_regs.h"
#include "util/sample.h"
#include "util/symbol.h"
#include "util/thread.h"
#include "util/trace-event.h"

#ifdef HAVE_LIBTRACEEVENT
#include <event-parse.h>
#endif

static void track__instant(struct track *track, u64 time, const char *category, const char *name,
			   int cpu)
{
	/* Without a time of its own, it goes where the thread's trace has got to. */
	json__instant(&track->json, time && time != (u64)-1 ? time : track->time, category, name);
	json__arg_number("cpu", cpu);
	track->shown = true;
}

static void add_regs(struct regs_dump *regs, struct thread *thread, struct machine *machine)
{
	u32 e_flags;
	u16 e_machine;

	if (!regs || !regs->regs)
		return;

	e_machine = thread__e_machine(thread, machine, &e_flags);
	for (u64 mask = regs->mask, *value = regs->regs; mask; mask &= mask - 1)
		json__arg_hex(perf_reg_name(__builtin_ctzll(mask), e_machine, e_flags), *value++);
}

#ifdef HAVE_LIBTRACEEVENT
static int add_fields(struct perf_sample *sample)
{
	const struct tep_event *format = sample->raw_data ? evsel__tp_format(sample->evsel) : NULL;
	char *text = NULL;
	size_t size;
	FILE *fp;
	int err;

	if (!format)
		return 0;

	fp = open_memstream(&text, &size);
	if (!fp)
		return -ENOMEM;
	event_format__fprintf(format, sample->cpu, sample->raw_data, sample->raw_size, fp);
	err = fclose(fp) ? -ENOMEM : 0;
	if (!err)
		json__arg("fields", text);
	free(text);
	return err;
}

/*
 * The thread that @sample wakes, or zero. In another PID namespace, the tracepoint's
 * IDs are not those of the recording.
 */
static int sample__wakee(struct perf_sample *sample, bool *in_interrupt)
{
	if (!sample->raw_data || !(evsel__name_is(sample->evsel, "sched:sched_waking") ||
				   evsel__name_is(sample->evsel, "sched:sched_wakeup_new")) ||
	    !evsel__tp_format(sample->evsel) ||
	    perf_sample__intval_common(sample, "common_pid") != sample->tid)
		return 0;

	*in_interrupt = perf_sample__intval_common(sample, "common_flags") &
			(TRACE_FLAG_HARDIRQ | TRACE_FLAG_SOFTIRQ);
	return perf_sample__intval(sample, "pid");
}
#else
static int add_fields(struct perf_sample *sample __maybe_unused)
{
	return 0;
}

static int sample__wakee(struct perf_sample *sample __maybe_unused,
			 bool *in_interrupt __maybe_unused)
{
	return 0;
}
#endif

static int track__draw_sample(struct track *track, struct perf_sample *sample,
			      struct machine *machine)
{
	const char *name = evsel__name(sample->evsel);
	/* perf record names these events, for example "snapshot-call:main". */
	bool is_trigger = evsel__is_dummy_event(sample->evsel) && strstarts(name, "snapshot-");
	struct thread *thread = track->caller.thread;
	struct addr_location al;
	int err;

	track__instant(track, sample->time, is_trigger ? "trigger" : "event", name, sample->cpu);
	if (sample->period > 1)
		json__arg_number(is_trigger ? "call_ns" : "period", sample->period);

	addr_location__init(&al);
	if (sample->ip)
		json__arg_hex("ip", sample->ip);
	if (thread__find_symbol(thread, sample->cpumode, sample->ip, &al))
		json__arg("function", al.sym->name);
	addr_location__exit(&al);

	if (sample->addr)
		json__arg_hex("addr", sample->addr);
	add_regs(sample->user_regs ?: sample->intr_regs, thread, machine);
	err = add_fields(sample);
	json__end_instant();
	return err;
}

/* @waker's sample has just been drawn, unless its thread is filtered out. */
static int track__wake(struct track *track, const struct track *waker,
		       const struct perf_sample *sample, bool in_interrupt)
{
	bool has_arrow = !in_interrupt && !thread__is_filtered(waker->caller.thread);
	static u64 nr_arrows;

	if (has_arrow)
		json__arrow_start(&waker->json, sample->time, ++nr_arrows);

	/* An interrupt is no doing of the thread that it happens to stop. */
	track__instant(track, sample->time, "wake", "[woken]", sample->cpu);
	json__arg("by", in_interrupt ? "an interrupt" : thread__comm_str(waker->caller.thread));
	if (!in_interrupt)
		json__arg_number("tid", waker->caller.tid);
	json__end_instant();

	if (has_arrow)
		json__arrow_end(&track->json, sample->time, nr_arrows);
	return track->state == TRACK_BLOCKED ?
	       track__set_state(track, sample->time, TRACK_RUNNABLE) : 0;
}

int tracks__draw_sample(struct tracks *tracks, struct perf_sample *sample, struct machine *machine)
{
	struct track *track, *woken = NULL;
	bool in_interrupt = false;
	int tid = sample__wakee(sample, &in_interrupt), err = 0;
	struct thread *wakee = tid ? machine__find_thread(machine, -1, tid) : NULL;

	track = tracks__findnew(tracks, machine, sample->pid, sample->tid, sample->cpu);
	if (wakee && !thread__is_filtered(wakee)) {
		woken = tracks__findnew(tracks, machine, thread__pid(wakee), tid, -1);
		err = woken ? 0 : -ENOMEM;
	}
	thread__put(wakee);
	if (err || !track)
		return -ENOMEM;

	/* The kernel gives a waking to the events of both threads, so it can be there twice. */
	if (woken && woken->waker == track)
		return 0;
	if (woken && woken->state != TRACK_UNKNOWN)
		woken->waker = track;

	if (!thread__is_filtered(track->caller.thread))
		err = track__draw_sample(track, sample, machine);
	return !err && woken ? track__wake(woken, track, sample, in_interrupt) : err;
}

int tracks__draw_error(struct tracks *tracks, const struct perf_record_auxtrace_error *error,
		       struct machine *machine)
{
	struct track *track = tracks__findnew(tracks, machine, error->pid, error->tid, error->cpu);
	/* The first format had no time, and the message in its place. */
	const char *text = error->fmt ? error->msg : (const char *)&error->time;
	int room = (const char *)error + error->header.size - text;
	char message[MAX_AUXTRACE_ERROR_MSG + 1];

	if (!track)
		return -ENOMEM;

	scnprintf(message, sizeof(message), "%.*s", min(room, MAX_AUXTRACE_ERROR_MSG), text);
	track__instant(track, error->fmt ? error->time : 0, "error", message, error->cpu);
	json__arg_hex("ip", error->ip);
	json__end_instant();
	return 0;
}
