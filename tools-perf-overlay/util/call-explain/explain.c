// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <inttypes.h>
#include <linux/string.h>
#include <linux/zalloc.h>
#include <stdlib.h>
#include <string.h>

#include "explain.h"
#include "print.h"
#include "recorder.h"
#include "util/addr_location.h"
#include "util/debug.h"
#include "util/event.h"
#include "util/evlist.h"
#include "util/evsel.h"
#include "util/int-hash.h"
#include "util/machine.h"
#include "util/perf_regs.h"
#include "util/sample.h"
#include "util/snapshot/marker.h"
#include "util/snapshot/name.h"
#include "util/symbol.h"
#include "util/thread.h"

/* TRACE_FLAG_HARDIRQ, TRACE_FLAG_SOFTIRQ and TRACE_FLAG_NMI, in a tracepoint's common_flags. */
#define IN_INTERRUPT	0x58

/**
 * struct call_explain - all that is kept
 * @callers: the threads, each of which is a struct call_recorder
 * @parts: what their calls are made of
 * @name: the function that the user gave, or NULL
 * @evlist: the recording's events
 * @subjects: the functions to explain. The priv of any other row is this struct, or NULL.
 * @nearest: of those other rows, the one whose name is most like @name, or NULL
 * @distance: how unlike it is
 * @preempted: by CPU, the thread that has just been preempted there
 * @triggered: there has been a hit of --snapshot-slower
 */
struct call_explain {
	struct callers callers;
	struct call_parts parts;
	const char *name;
	struct evlist *evlist;
	struct list_head subjects;
	const struct call_row *nearest;
	int distance;
	struct hashmap *preempted;
	bool triggered;
};

/* The name of the function that @evsel is the trigger of, or NULL. */
static const char *trigger_function(struct evsel *evsel)
{
	if (!evsel__is_snapshot_marker(evsel) || strstarts(evsel->name, "snapshot-event:"))
		return NULL;
	return strchr(evsel->name, ':') ? strchr(evsel->name, ':') + 1 : NULL;
}

/* Either name may have C++ parameters that the other lacks. */
static int name_distance(const char *wanted, const char *name)
{
	return snapshot_name__distance(name, wanted) ? snapshot_name__distance(wanted, name) : 0;
}

static bool explain__wants(struct call_explain *explain, const struct call_row *row)
{
	struct evsel *evsel;
	int distance;

	if (!row->sym)
		return false;

	if (explain->name) {
		distance = name_distance(explain->name, row->sym->name);
		if (distance < explain->distance) {
			explain->distance = distance;
			explain->nearest = row;
		}
		return !distance;
	}

	evlist__for_each_entry(explain->evlist, evsel) {
		const char *name = trigger_function(evsel);

		if (name && !symbol__inlined(row->sym) && !name_distance(name, row->sym->name))
			return true;
	}
	return false;
}

static struct call_subject *explain__add_subject(struct call_explain *explain, struct call_row *row)
{
	struct call_subject *subject = zalloc(sizeof(*subject));

	if (subject) {
		subject->row = row;
		list_add_tail(&subject->node, &explain->subjects);
		row->priv = subject;
	}
	return subject;
}

/* Decide whether @row is a subject. Returns 0 or -ENOMEM. */
static int explain__consider(struct call_explain *explain, struct call_row *row)
{
	if (row->priv)
		return 0;
	row->priv = explain;
	return !explain__wants(explain, row) || explain__add_subject(explain, row) ? 0 : -ENOMEM;
}

static bool call_stack__is_graphed(const struct call_stack *stack)
{
	for (size_t i = 0; symbol_conf.graph_function && i < stack->nr; i++) {
		if (call_frame__usage(&stack->frames[i])->row->graphed)
			return true;
	}
	return !symbol_conf.graph_function;
}

static int explain__enter(struct call_stack *stack, struct call_frame *frame,
			  struct call_site site __maybe_unused)
{
	struct caller *caller = call_stack__caller(stack);
	struct call_explain *explain = container_of(caller->callers, struct call_explain, callers);
	struct call_row *row = call_frame__usage(frame)->row;
	int err = explain__consider(explain, row);
	bool wanted = row->priv != explain && call_stack__is_graphed(stack);

	return err ?: call_recorder__enter(caller__recorder(caller), frame,
					   wanted ? row->priv : NULL);
}

struct call_explain *call_explain__new(const char *name, bool show_inlined)
{
	struct call_explain *explain = zalloc(sizeof(*explain));

	if (!explain)
		return NULL;

	explain->callers.fold.enter = explain__enter;
	explain->callers.fold.leave = call_recorder__leave;
	explain->callers.caller_size = sizeof(struct call_recorder);
	explain->callers.show_inlined = show_inlined;
	explain->name = name && *name ? name : NULL;
	explain->distance = SNAPSHOT_NAME_FAR;
	explain->preempted = int_hash__new();
	INIT_LIST_HEAD(&explain->subjects);
	if (explain->preempted && !callers__init(&explain->callers) &&
	    !call_parts__init(&explain->parts))
		return explain;
	call_explain__delete(explain);
	return NULL;
}

void call_explain__delete(struct call_explain *explain)
{
	struct call_subject *subject, *next;
	struct hashmap_entry *entry;
	size_t bucket;

	if (!explain)
		return;

	if (explain->callers.threads) {
		hashmap__for_each_entry(explain->callers.threads, entry, bucket)
			call_recorder__exit(entry->pvalue);
	}
	list_for_each_entry_safe(subject, next, &explain->subjects, node)
		call_subject__delete(subject);
	callers__exit(&explain->callers);
	call_parts__exit(&explain->parts);
	hashmap__free(explain->preempted);
	free(explain);
}

/* NULL if the thread has had no trace. */
static struct call_recorder *explain__recorder(struct call_explain *explain, int tid)
{
	return tid > 0 ? int_hash__find(explain->callers.threads, tid) : NULL;
}

static void call_other__set(struct call_other *other, struct machine *machine, int tid, u64 time)
{
	struct thread *thread = machine__find_thread(machine, -1, tid);

	*other = (struct call_other){ .known = true, .tid = tid, .time = time };
	if (thread && thread__comm_set(thread))
		strlcpy(other->comm, thread__comm_str(thread), sizeof(other->comm));
	thread__put(thread);
}

/* perf record does not ask for the CPU in its tracking event, but opens that once on each. */
static long switch_cpu(const struct perf_sample *sample)
{
	const struct perf_sample_id *sid;

	if (sample->cpu != (u32)-1)
		return sample->cpu;
	sid = sample->evsel ? evlist__id2sid(sample->evsel->evlist, sample->id) : NULL;
	return sid && sid->tid ? sid->cpu.cpu : -1;
}

int call_explain__switch(struct call_explain *explain, const union perf_event *event,
			 const struct perf_sample *sample, struct machine *machine)
{
	struct call_recorder *recorder = explain__recorder(explain, sample->tid), *victim;
	bool preempted = event->header.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
	long cpu = switch_cpu(sample);
	struct call_wait *wait;

	if (event->header.misc & PERF_RECORD_MISC_SWITCH_OUT) {
		if (!recorder)
			return 0;
		if (preempted && cpu >= 0 &&
		    hashmap_insert(explain->preempted, cpu, (long)recorder, HASHMAP_SET, NULL,
				   NULL))
			return -ENOMEM;
		return call_recorder__switch_out(recorder, sample->time, preempted);
	}

	wait = recorder ? call_recorder__wait(recorder) : NULL;
	if (wait)
		wait->end = sample->time;

	victim = int_hash__find(explain->preempted, cpu);
	if (victim) {
		hashmap_delete(explain->preempted, cpu, NULL, NULL);
		wait = call_recorder__wait(victim);
		if (wait && wait->preempted && !wait->other.known)
			call_other__set(&wait->other, machine, sample->tid, sample->time);
	}
	return 0;
}

static void explain__waking(struct call_explain *explain __maybe_unused,
			    struct perf_sample *sample __maybe_unused,
			    struct machine *machine __maybe_unused)
{
#ifdef HAVE_LIBTRACEEVENT
	int tid = perf_sample__intval(sample, "pid");
	struct call_recorder *woken = explain__recorder(explain, tid);
	struct call_recorder *waker = explain__recorder(explain, sample->tid);
	struct call_wait *wait = woken ? call_recorder__wait(woken) : NULL;
	const struct call_stack *stack;

	if (!wait || wait->preempted)
		return;

	call_other__set(&wait->other, machine, sample->tid, sample->time);
	wait->other.interrupt = perf_sample__intval_common(sample, "common_flags") & IN_INTERRUPT;

	/* If the waker's trace was overwritten, its stack is from some earlier time. */
	stack = waker ? &waker->caller.stack : NULL;
	for (size_t nr = stack && stack->now.time >= wait->start ? stack->nr : 0; nr; nr--)
		call_place__add(&wait->other.place, call_frame__usage(&stack->frames[nr - 1])->row);
#endif
}

static void explain__exception(struct call_explain *explain, struct perf_sample *sample)
{
	struct perf_synth_cs_etm_exception *data = perf_sample__synth_ptr(sample);
	struct call_recorder *recorder = explain__recorder(explain, sample->tid);
	char name[sizeof(data->name) + 1] = "";

	if (!recorder || perf_sample__bad_synth_size(sample, *data))
		return;

	memcpy(name, data->name, sizeof(data->name));
	if (strstr(name, " fault"))
		recorder->exception = CALL_PART_FAULT;
	else if (strstr(name, " debug"))
		recorder->exception = CALL_PART_BREAKPOINT;
	else if (!strcmp(name, "IRQ") || !strcmp(name, "FIQ"))
		recorder->exception = CALL_PART_INTERRUPT;
	else
		recorder->exception = CALL_PART_EXCEPTION;
}

/* NULL if it has none. */
static char *trigger_arguments(struct perf_sample *sample)
{
	struct regs_dump *regs = sample->user_regs ?: sample->intr_regs;
	char text[1024];
	u32 e_flags;
	u16 e_machine = evsel__e_machine(sample->evsel, &e_flags);
	int len = 0;

	for (int id = 0; regs && regs->regs && id < 64; id++) {
		u64 value;

		if (!perf_reg_value(&value, regs, id))
			len += scnprintf(text + len, sizeof(text) - len, " %s=0x%" PRIx64,
					 perf_reg_name(id, e_machine, e_flags), value);
	}
	return len ? strdup(text) : NULL;
}

static int explain__trigger(struct call_explain *explain, struct perf_sample *sample,
			    struct machine *machine)
{
	struct call_recorder *recorder = explain__recorder(explain, sample->tid);
	struct call_trigger trigger = {
		.span.start = sample->time - min(sample->period, sample->time),
		.span.end = sample->time,
		.span.tid = sample->tid,
	};
	struct call_row *row = NULL;
	struct addr_location al;
	bool filtered;

	addr_location__init(&al);
	if (!machine__resolve(machine, &al, sample))
		row = call_table__findnew(explain->callers.table, &al, al.filtered);
	filtered = row && thread__is_filtered(al.thread);
	addr_location__exit(&al);
	if (!row || explain__consider(explain, row))
		return -ENOMEM;
	if (filtered || (row->priv == explain && (explain->name || !row->sym)))
		return 0;

	/* perf record may know the function by another name, but its calls can be listed. */
	if (row->priv == explain && !explain__add_subject(explain, row))
		return -ENOMEM;
	explain->triggered = true;
	trigger.arguments = trigger_arguments(sample);
	return call_subject__add_trigger(row->priv, trigger) ?:
	       recorder ? call_recorder__trigger(recorder, row->priv, &trigger.span) : 0;
}

int call_explain__add(struct call_explain *explain, struct perf_sample *sample,
		      struct machine *machine)
{
	struct callers *callers = &explain->callers;
	struct evsel *evsel = sample->evsel;
	int ret = callers__take(callers, sample, machine);

	explain->evlist = evsel->evlist;
	if (ret > 0) {
		struct call_recorder *recorder = caller__recorder(callers->latest);

		recorder->parts = &explain->parts;
		return call_recorder__branch(recorder, &callers->branch, callers->calls);
	}

	if (evsel->core.attr.type == PERF_TYPE_SYNTH &&
	    evsel->core.attr.config == PERF_SYNTH_CS_ETM_EXCEPTION)
		explain__exception(explain, sample);
	else if (evsel->core.attr.type == PERF_TYPE_TRACEPOINT &&
		 evsel__name_is(evsel, "sched:sched_waking"))
		explain__waking(explain, sample, machine);
	else if (evsel__is_snapshot_marker(evsel) && strstarts(evsel->name, "snapshot-slower:"))
		ret = explain__trigger(explain, sample, machine);
	return ret;
}

static void explain__say_why_empty(struct call_explain *explain)
{
	const char *name = explain->name;
	struct evsel *evsel;

	evlist__for_each_entry(explain->evlist, evsel)
		name = name ?: trigger_function(evsel);

	if (!name)
		pr_err("The recording has no --snapshot-call, so name a function: --call-explain=FUNC.\n--call-summary lists them.\n");
	else if (explain->nearest && explain->distance)
		pr_err("No call of %s is in the trace. Did you mean %s?\n", name,
		       explain->nearest->name);
	else
		pr_err("No call of %s is in the trace, within any filters. --call-summary lists the\nfunctions that are, and with --inline those that were inlined.\n",
		       explain->name ?: "the trigger's function");
}

int call_explain__fprintf(struct call_explain *explain, FILE *fp)
{
	struct call_printer printer = {
		.callers = &explain->callers, .parts = &explain->parts, .fp = fp,
	};
	struct call_subject *subject;
	struct evsel *evsel;
	int err;

	if (!explain->callers.traced && !explain->triggered) {
		pr_err("No branches to explain: --call-explain needs an instruction trace, within any --time and --cpu.\n");
		return -ENODATA;
	}
	if (explain->callers.traced && !explain->callers.timed) {
		pr_err("The trace has no times, so no call is known to be slow. Record with timestamps.\n");
		return -ENODATA;
	}

	evlist__for_each_entry(explain->evlist, evsel) {
		printer.has_switches |= evsel->core.attr.context_switch;
		printer.has_wakings |= evsel__name_is(evsel, "sched:sched_waking");
	}

	err = callers__finish(&explain->callers);
	list_for_each_entry(subject, &explain->subjects, node) {
		if (!err && (subject->nr_triggers || explain->name || !explain->triggered))
			err = call_printer__subject(&printer, subject);
	}

	if (err)
		pr_err("Not enough memory to explain the calls.\n");
	else if (!printer.nr_subjects)
		explain__say_why_empty(explain);
	return err ?: printer.nr_subjects ? 0 : -ENODATA;
}
