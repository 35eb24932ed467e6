// SPDX-License-Identifier: GPL-2.0
#include "trigger.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <dwarf-regs.h>
#include <internal/lib.h>
#include <linux/bits.h>
#include <linux/coresight-pmu.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include <linux/time64.h>
#include <linux/zalloc.h>
#include <perf/cpumap.h>

#include "calls.h"
#include "fate.h"
#include "function.h"
#include "marker.h"
#include "options.h"
#include "pause.h"
#include "peek.h"
#include "probe.h"
#include "util/arm-spe.h"
#include "util/auxtrace.h"
#include "util/debug.h"
#include "util/event.h"
#include "util/evlist.h"
#include "util/evsel.h"
#include "util/perf_regs.h"
#include "util/record.h"
#include "util/sample.h"
#include "util/time-utils.h"
#include "util/util.h"
#include "watch.h"

/* A hit that waits for its snapshot. @duration is 0 unless it is a slow call. */
struct pending_hit {
	struct snapshot_hit hit;
	struct evsel *marker;
	u32 tid;
	u64 duration;
};

/**
 * struct snapshot_triggers
 * @opts: the recording's options
 * @itr: its tracer
 * @tracer: that tracer's first event
 * @tool: with @process, writes to the recording
 * @process: see @tool
 * @watch: our events. One that fires has its marker as priv.
 * @enabled: those outside the tracer's group are enabled
 * @probe: the probes of --snapshot-call
 * @slower: the time of --snapshot-slower
 * @entry: with that, the event of the function's entry
 * @calls: with that, the calls that have not returned
 * @pause: NULL unless some trigger pauses the tracer
 * @hits: those since the last snapshot
 * @nr_hits: how many
 * @hits_allocated: the room in @hits
 * @peek: our place in the recording's ring buffers
 * @writes: their AUX records, from before the first of @hits
 * @nr_writes: how many
 * @writes_allocated: the room in @writes
 * @writes_missed: some may be missing
 * @nr_untraced: hits that were passed over because their trace was paused
 * @nr_lost: samples of our events that the kernel dropped
 */
struct snapshot_triggers {
	const struct record_opts *opts;
	struct auxtrace_record *itr;
	struct evsel *tracer;
	const struct perf_tool *tool;
	perf_event__handler_t process;

	struct snapshot_watch watch;
	bool enabled;
	struct snapshot_probe *probe;
	u64 slower;
	struct evsel *entry;
	struct snapshot_calls *calls;
	struct snapshot_pause *pause;

	struct pending_hit *hits;
	size_t nr_hits;
	size_t hits_allocated;
	struct snapshot_peek peek;
	struct snapshot_write *writes;
	size_t nr_writes;
	size_t writes_allocated;
	bool writes_missed;

	u64 nr_untraced;
	u64 nr_lost;
};

static bool is_per_thread(const struct snapshot_triggers *triggers)
{
	return perf_cpu_map__has_any_cpu(triggers->tracer->core.cpus);
}

static int buffer_of(const struct snapshot_triggers *triggers, const struct perf_sample *sample)
{
	return is_per_thread(triggers) ? sample->tid : sample->cpu;
}

static int cpu_idx_of(const struct snapshot_triggers *triggers, const struct perf_sample *sample)
{
	struct perf_cpu cpu = { .cpu = sample->cpu };

	return is_per_thread(triggers) ? 0 : perf_cpu_map__idx(triggers->tracer->core.cpus, cpu);
}

static bool is_sampled(const struct snapshot_triggers *triggers, const struct perf_sample *sample)
{
	struct perf_cpu cpu = { .cpu = sample->cpu };
	struct evsel *evsel;

	evlist__for_each_entry(triggers->itr->evlist, evsel) {
		if (strstarts(evsel__pmu_name(evsel), ARM_SPE_PMU_NAME) &&
		    perf_cpu_map__has(evsel->core.pmu_cpus, cpu))
			return true;
	}
	return false;
}

static int fire(struct snapshot_triggers *triggers, struct perf_sample *sample, u64 duration)
{
	struct evsel *marker = sample->evsel->priv;
	bool pauses = sample->evsel->core.attr.aux_pause;
	int cpu_idx = cpu_idx_of(triggers, sample);

	if (triggers->pause && snapshot_pause__holds(triggers->pause, cpu_idx, sample->tid)) {
		triggers->nr_untraced++;
		return 0;
	}

	if ((pauses && snapshot_pause__paused(triggers->pause, cpu_idx, sample->tid)) ||
	    realloc_array_as_needed(triggers->hits, triggers->hits_allocated, triggers->nr_hits,
				    NULL))
		return -ENOMEM;

	triggers->hits[triggers->nr_hits++] = (struct pending_hit){
		.hit.time = sample->time,
		.hit.buffer = buffer_of(triggers, sample),
		.hit.paused = pauses,
		.hit.sampled = is_sampled(triggers, sample),
		.marker = marker,
		.tid = sample->tid,
		.duration = duration,
	};
	sample->period = duration ?: 1;
	return snapshot_marker__synthesize(marker, sample, triggers->tool, triggers->process);
}

static int time_call(struct snapshot_triggers *triggers, struct perf_sample *sample)
{
	u64 sp, start;

	if (perf_reg_value(&sp, perf_sample__intr_regs(sample), perf_arch_reg_sp(EM_HOST)))
		return -EINVAL;

	if (sample->evsel == triggers->entry)
		return snapshot_calls__enter(triggers->calls, sample->tid, sp, sample->ip,
					     sample->time);

	if (!snapshot_calls__leave(triggers->calls, sample->tid, sp, &sample->ip, &start) ||
	    sample->time - start <= triggers->slower)
		return 0;
	return fire(triggers, sample, sample->time - start);
}

/* Resuming from the last snapshot can undo the next pause, if perf is slow to stop it. */
static void note_resume(struct snapshot_triggers *triggers, const struct perf_sample *sample)
{
	bool whole_cpu = target__has_cpu(&triggers->opts->target);

	snapshot_pause__resumed(triggers->pause, cpu_idx_of(triggers, sample), sample->tid,
				sample->time);
	for (size_t i = 0; i < triggers->nr_hits; i++) {
		struct pending_hit *pending = &triggers->hits[i];

		if (pending->hit.buffer == buffer_of(triggers, sample) &&
		    (whole_cpu || pending->tid == sample->tid))
			pending->hit.paused = false;
	}
}

static int process_watched(union perf_event *event, struct perf_sample *sample, void *data)
{
	struct snapshot_triggers *triggers = data;

	pr_debug2("Snapshot trigger: %s of %s, thread %u, CPU %u, time %" PRIu64 "\n",
		  perf_event__name(event->header.type), evsel__name(sample->evsel), sample->tid,
		  sample->cpu, sample->time);

	switch (event->header.type) {
	case PERF_RECORD_SAMPLE:
		if (sample->evsel->core.attr.aux_resume) {
			note_resume(triggers, sample);
			return 0;
		}
		if (triggers->calls && sample->evsel->handler == triggers->calls)
			return time_call(triggers, sample);
		return fire(triggers, sample, 0);
	case PERF_RECORD_EXIT:
		if (triggers->calls)
			snapshot_calls__forget_thread(triggers->calls, event->fork.tid);
		if (triggers->pause)
			snapshot_pause__exited(triggers->pause, event->fork.tid);
		return 0;
	case PERF_RECORD_LOST:
		triggers->nr_lost += event->lost.lost;
		if (triggers->calls)
			snapshot_calls__forget_all(triggers->calls);
		if (!triggers->pause)
			return 0;
		return snapshot_pause__lost(triggers->pause, cpu_idx_of(triggers, sample),
					    sample->time);
	default:
		return 0;
	}
}

static int note_write(union perf_event *event, void *data)
{
	struct snapshot_triggers *triggers = data;
	u64 len = (u64)triggers->opts->auxtrace_mmap_pages * page_size;
	struct perf_sample sample;
	int err;

	if (event->header.type != PERF_RECORD_AUX)
		return 0;

	if (realloc_array_as_needed(triggers->writes, triggers->writes_allocated,
				    triggers->nr_writes, NULL))
		return -ENOMEM;

	err = evlist__parse_sample(triggers->itr->evlist, event, &sample);
	if (!err) {
		triggers->writes[triggers->nr_writes++] = (struct snapshot_write){
			.time = sample.time,
			.size = event->aux.aux_size,
			.buffer = buffer_of(triggers, &sample),
			/* Intel PT and BTS always report the length of the buffer. */
			.size_unknown = triggers->itr->head_kind != AUXTRACE_HEAD_MONOTONIC &&
					event->aux.aux_size == len,
			.shared = !strcmp(evsel__pmu_name(sample.evsel), CORESIGHT_ETM_PMU_NAME) &&
				  !(event->aux.flags & PERF_AUX_FLAG_CORESIGHT_FORMAT_RAW),
		};
	}
	perf_sample__exit(&sample);
	return err;
}

/* The AUX records come first, so that every hit older than they are is known. */
static int read_records(struct snapshot_triggers *triggers)
{
	int ret = snapshot_peek__read(&triggers->peek, triggers->itr->evlist, note_write, triggers);

	if (ret > 0)
		triggers->writes_missed = true;
	return ret < 0 ? ret : snapshot_watch__read(&triggers->watch);
}

static void forget_writes(struct snapshot_triggers *triggers)
{
	triggers->nr_writes = 0;
	triggers->writes_missed = false;
}

/* With -D and --control the tracer is not always on, and then nothing should fire. */
static int follow_tracer(struct snapshot_triggers *triggers)
{
	struct evsel *evsel;
	int err;

	if (triggers->enabled != triggers->tracer->disabled)
		return 0;

	triggers->enabled = !triggers->enabled;
	if (triggers->calls && triggers->enabled)
		snapshot_calls__forget_all(triggers->calls);

	evlist__for_each_entry(triggers->watch.evlist, evsel) {
		if (!evsel__is_group_leader(evsel) || evsel__is_dummy_event(evsel))
			continue;
		err = triggers->enabled ? evsel__enable(evsel) : evsel__disable(evsel);
		if (err)
			return err;
	}
	return 0;
}

int snapshot_triggers__poll(struct snapshot_triggers *triggers, bool snapshot_started)
{
	int err;

	if (!triggers || !triggers->watch.evlist)
		return 0;

	err = read_records(triggers);
	if (!err && triggers->pause)
		err = snapshot_pause__update(triggers->pause, triggers->nr_hits);
	if (err || triggers->nr_hits)
		return err ?: 1;

	forget_writes(triggers);
	return snapshot_started ? 0 : follow_tracer(triggers);
}

static void print_hit(const struct pending_hit *pending, size_t nr_others)
{
	char time[32], duration[48] = "", others[48] = "";

	timestamp__scnprintf_usec(pending->hit.time, time, sizeof(time));
	if (pending->duration)
		scnprintf(duration, sizeof(duration), " after %.3f ms",
			  (double)pending->duration / NSEC_PER_MSEC);
	if (nr_others)
		scnprintf(others, sizeof(others), ", and %zu more", nr_others);
	pr_info("[ perf record: Snapshot for %s%s, in thread %u at %s%s ]\n",
		evsel__name(pending->marker), duration, pending->tid, time, others);
}

static void print_fates(const struct snapshot_triggers *triggers)
{
	static const char * const reasons[] = {
		[SNAPSHOT_FATE_UNKNOWN] =
			"may have been overwritten. A larger buffer (-m,SIZE) makes that less likely",
		[SNAPSHOT_FATE_UNTRACED] =
			"was not recorded, because tracing was stopped or filtered out then",
		[SNAPSHOT_FATE_OVERWRITTEN] =
			"was overwritten before perf could stop it. Use a larger buffer (-m,SIZE)",
	};
	size_t counts[ARRAY_SIZE(reasons)] = {};

	for (size_t i = 0; i < triggers->nr_hits; i++) {
		enum snapshot_fate fate;

		fate = snapshot_hit__fate(&triggers->hits[i].hit, triggers->writes,
					  triggers->nr_writes,
					  triggers->opts->auxtrace_snapshot_size);
		if (triggers->writes_missed && fate != SNAPSHOT_FATE_OVERWRITTEN)
			fate = SNAPSHOT_FATE_UNKNOWN;
		counts[fate]++;
	}

	for (size_t fate = 0; fate < ARRAY_SIZE(reasons); fate++) {
		if (!counts[fate] || !reasons[fate])
			continue;
		if (triggers->nr_hits == 1)
			pr_warning("The trace at this trigger %s.\n", reasons[fate]);
		else
			pr_warning("The trace at %zu of these triggers %s.\n", counts[fate],
				   reasons[fate]);
	}
}

static void stop(struct snapshot_triggers *triggers)
{
	snapshot_watch__stop(&triggers->watch);
	snapshot_probe__delete(triggers->probe);
	triggers->probe = NULL;
}

int snapshot_triggers__saved(struct snapshot_triggers *triggers, bool is_last)
{
	int err;

	if (!triggers || !triggers->watch.evlist)
		return 0;

	err = read_records(triggers);
	if (err)
		return err;

	if (triggers->nr_hits) {
		print_hit(&triggers->hits[0], triggers->nr_hits - 1);
		print_fates(triggers);
	}
	triggers->nr_hits = 0;
	forget_writes(triggers);

	if (is_last) {
		stop(triggers);
		return 0;
	}
	return triggers->pause ? snapshot_pause__update(triggers->pause, false) : 0;
}

/* Users who pause the trace themselves do not want it resumed by us. */
static bool can_pause(struct snapshot_triggers *triggers, struct evsel *evsel)
{
	struct evsel *tracer = triggers->tracer, *marker = evsel->priv, *pos;

	evlist__for_each_entry(triggers->itr->evlist, pos) {
		if (pos->core.attr.aux_action || (pos != tracer && evsel__is_aux_event(pos)))
			return false;
	}
	return perf_cpu_map__equal(tracer->core.cpus, marker->core.cpus) &&
	       snapshot_pause__is_possible(tracer, evsel);
}

static int add_event(struct snapshot_triggers *triggers, struct evsel *evsel)
{
	char filter[32];

	if (!evsel)
		return -ENOMEM;
	evlist__add(triggers->watch.evlist, evsel);

	/* Otherwise each snapshot could set off the next. */
	if (!target__has_cpu(&triggers->opts->target) ||
	    evsel->core.attr.type != PERF_TYPE_TRACEPOINT)
		return 0;
	scnprintf(filter, sizeof(filter), "common_pid != %d", getpid());
	return evsel__append_tp_filter(evsel, filter) ? -ENOMEM : 0;
}

static int add_marker(struct snapshot_triggers *triggers, struct evsel *evsel, const char *kind,
		      const char *name)
{
	evsel->priv = snapshot_marker__add(triggers->itr->evlist, kind, name);
	return evsel->priv ? 0 : -ENOMEM;
}

static int add_trigger(struct snapshot_triggers *triggers, struct evsel *evsel, const char *kind,
		       const char *name)
{
	int err = add_event(triggers, evsel) ?: add_marker(triggers, evsel, kind, name);

	if (err || !can_pause(triggers, evsel))
		return err;

	evsel->core.attr.aux_pause = 1;
	if (!triggers->pause)
		triggers->pause = snapshot_pause__new(triggers->watch.evlist,
						      !target__has_cpu(&triggers->opts->target));
	return triggers->pause ? 0 : -ENOMEM;
}

/* Only perf knows that a call was slow, so these cannot pause the trace. */
static int add_timing_event(struct snapshot_triggers *triggers, bool is_return)
{
	struct evsel *evsel = snapshot_probe__new_evsel(triggers->probe, is_return);
	int err = add_event(triggers, evsel);

	if (err)
		return err;

	evsel->handler = triggers->calls;
	evsel->core.attr.sample_regs_intr = BIT_ULL(perf_arch_reg_sp(EM_HOST));
	evsel__set_sample_bit(evsel, REGS_INTR);
	if (!is_return)
		triggers->entry = evsel;
	return 0;
}

static int add_probes(struct snapshot_triggers *triggers, const struct snapshot_function *function)
{
	bool is_x86 = EM_HOST == EM_X86_64 || EM_HOST == EM_386;
	const char *name = function->name;

	if (!triggers->slower)
		return add_trigger(triggers, snapshot_probe__new_evsel(triggers->probe, false),
				   "call", name);

	triggers->calls = snapshot_calls__new(function->path ? SNAPSHOT_RETURN_EXITS :
					      is_x86 ? SNAPSHOT_RETURN_POPPED :
					      SNAPSHOT_RETURN_PROBE);
	if (!triggers->calls)
		return -ENOMEM;

	return add_timing_event(triggers, false) ?: add_timing_event(triggers, true) ?:
	       add_marker(triggers, evlist__last(triggers->watch.evlist), "slower", name);
}

static int add_call(struct snapshot_triggers *triggers, const char *spec, const char *command)
{
	struct snapshot_function function = {};
	int err = snapshot_function__find(&function, spec, &triggers->opts->target, command);

	if (!err) {
		triggers->probe = snapshot_probe__new(&function, triggers->slower);
		err = triggers->probe ? add_probes(triggers, &function) : -EINVAL;
	}
	if (!err)
		pr_info("[ perf record: Watching %s in %s ]\n", function.name, function.file);
	snapshot_function__exit(&function);
	return err;
}

struct snapshot_triggers *snapshot_triggers__new(struct snapshot_opts *snapshot_opts,
						 const struct record_opts *opts,
						 struct auxtrace_record *itr, const char *command,
						 const struct perf_tool *tool,
						 perf_event__handler_t process)
{
	struct snapshot_triggers *triggers = malloc(sizeof(*triggers));
	struct evsel *evsel;
	int err;

	if (!triggers)
		return NULL;

	*triggers = (struct snapshot_triggers){
		.opts = opts,
		.itr = itr,
		.tool = tool,
		.process = process,
		.slower = snapshot_opts->slower,
	};

	evlist__for_each_entry(itr->evlist, evsel) {
		if (!evsel__is_aux_event(evsel))
			continue;
		triggers->tracer = triggers->tracer ?: evsel;
		/* These tell us which AUX records came after a hit. */
		evsel__set_sample_bit(evsel, TIME);
		evsel__set_sample_bit(evsel, CPU);
	}

	err = snapshot_watch__init(&triggers->watch, process_watched, triggers);
	if (!err && !triggers->tracer) {
		pr_err("No AUX area tracing to snapshot\n");
		err = -EINVAL;
	}
	for (size_t i = 0; !err && i < snapshot_opts->nr_events; i++) {
		evsel = snapshot_opts->events[i];
		snapshot_opts->events[i] = NULL;
		err = add_trigger(triggers, evsel, "event", evsel__name(evsel));
	}
	if (!err && snapshot_opts->call)
		err = add_call(triggers, snapshot_opts->call, command);
	if (!err)
		return triggers;

	if (err == -ENOMEM || err == -EMFILE)
		pr_err("Not enough memory or descriptors for the snapshot's triggers.\n");
	snapshot_triggers__delete(triggers);
	return NULL;
}

void snapshot_triggers__before_open(struct snapshot_triggers *triggers)
{
	struct evsel *evsel;

	if (!triggers)
		return;

	evlist__for_each_entry(triggers->watch.evlist, evsel) {
		if (evsel->core.attr.aux_action)
			evsel__set_leader(evsel, triggers->tracer);
		if (evsel->priv)
			snapshot_marker__config(evsel->priv);
	}
	snapshot_watch__lend(&triggers->watch, triggers->itr->evlist, triggers->opts);

	/* It is the return that tells whether a call was slow. */
	if (triggers->entry)
		triggers->entry->core.attr.wakeup_events = 0;

	triggers->enabled = triggers->tracer->core.attr.enable_on_exec;
	triggers->tracer->disabled = !triggers->enabled;
}

bool snapshot_triggers__own(struct snapshot_triggers *triggers, const struct evsel *evsel)
{
	return triggers && snapshot_watch__is_lent(&triggers->watch, evsel);
}

int snapshot_triggers__after_open(struct snapshot_triggers *triggers)
{
	int err = triggers ? snapshot_watch__start(&triggers->watch) : 0;

	if (err) {
		errno = -err;
		pr_err("Failed to map the buffers of the snapshot's triggers: %m\n");
	}
	return err;
}

void snapshot_triggers__delete(struct snapshot_triggers *triggers)
{
	if (!triggers)
		return;

	if (triggers->nr_untraced)
		pr_info("[ perf record: %" PRIu64 " more hits came during a pause ]\n",
			triggers->nr_untraced);
	if (triggers->nr_lost)
		pr_warning("Triggers may have been missed: %" PRIu64 " samples were lost.\n",
			   triggers->nr_lost);

	stop(triggers);
	snapshot_watch__exit(&triggers->watch);
	snapshot_calls__delete(triggers->calls);
	snapshot_pause__delete(triggers->pause);
	snapshot_peek__exit(&triggers->peek);
	free(triggers->hits);
	free(triggers->writes);
	free(triggers);
}
