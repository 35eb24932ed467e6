// SPDX-License-Identifier: GPL-2.0
#include "trigger.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <dwarf-regs.h>
#include <linux/bits.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include <linux/time64.h>
#include <linux/zalloc.h>
#include <perf/cpumap.h>

#include "calls.h"
#include "exits.h"
#include "fate.h"
#include "function.h"
#include "landing.h"
#include "marker.h"
#include "options.h"
#include "pause.h"
#include "probe.h"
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

/**
 * struct probed - a function of --snapshot-call
 * @probe: its probes
 * @entry: with --snapshot-slower, the event of its entry
 * @calls: with that, its calls that have not returned
 * @has_landings: with that, some returns can only be seen where they land
 */
struct probed {
	struct snapshot_probe *probe;
	struct evsel *entry;
	struct snapshot_calls *calls;
	bool has_landings;
};

/**
 * struct snapshot_triggers
 * @opts: the recording's options
 * @itr: its tracer
 * @tracer: that tracer's first event
 * @tool: with @process, writes to the recording
 * @process: see @tool
 * @watch: our events. One that fires has its marker as priv, and one that times
 *         a function has that as its handler.
 * @enabled: the tracer is, and so are the events that follow it
 * @after: the time of --snapshot-after
 * @armed_at: when that will have passed, by rdclock(). 0 until the tracer runs.
 * @armed: it has passed
 * @functions: those of --snapshot-call
 * @nr_functions: how many
 * @slower: the time of --snapshot-slower
 * @pause: NULL unless some trigger pauses the tracer
 * @nr_hits: how many triggers have fired since the last snapshot
 * @first: the first of them
 * @first_marker: its marker
 * @fates: tells whether they are in the snapshot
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
	u64 after;
	u64 armed_at;
	bool armed;
	struct probed *functions;
	size_t nr_functions;
	u64 slower;
	struct snapshot_pause *pause;

	size_t nr_hits;
	struct snapshot_hit first;
	struct evsel *first_marker;
	struct snapshot_fates *fates;

	u64 nr_untraced;
	u64 nr_lost;
};

static bool is_per_thread(const struct snapshot_triggers *triggers)
{
	return perf_cpu_map__has_any_cpu(triggers->tracer->core.cpus);
}

static int cpu_idx_of(const struct snapshot_triggers *triggers, const struct perf_sample *sample)
{
	struct perf_cpu cpu = { .cpu = sample->cpu };

	return is_per_thread(triggers) ? 0 : perf_cpu_map__idx(triggers->tracer->core.cpus, cpu);
}

static int fire(struct snapshot_triggers *triggers, struct perf_sample *sample, u64 duration,
		struct snapshot_regs *regs)
{
	struct evsel *marker = sample->evsel->priv;
	int cpu_idx = cpu_idx_of(triggers, sample);
	const struct snapshot_hit hit = {
		.time = sample->time,
		.start = sample->time - duration,
		.tid = sample->tid,
		.cpu = sample->cpu,
		.paused = sample->evsel->core.attr.aux_pause,
	};

	/* A hit that has paused the trace counts in any case, so that it is resumed. */
	if (!triggers->armed && !hit.paused)
		return 0;

	if (triggers->pause && snapshot_pause__holds(triggers->pause, cpu_idx, sample->tid)) {
		triggers->nr_untraced++;
		return 0;
	}

	if ((hit.paused && snapshot_pause__paused(triggers->pause, cpu_idx, sample->tid)) ||
	    snapshot_fates__add(triggers->fates, &hit))
		return -ENOMEM;

	if (!triggers->nr_hits++) {
		triggers->first = hit;
		triggers->first_marker = marker;
	}
	sample->period = duration ?: 1;
	return snapshot_marker__synthesize(marker, sample, regs, triggers->tool, triggers->process);
}

static int time_call(struct snapshot_triggers *triggers, struct perf_sample *sample)
{
	const struct probed *function = sample->evsel->handler;
	struct snapshot_step entry, step = {
		.roles = sample->evsel == function->entry ? SNAPSHOT_ENTRY : SNAPSHOT_RETURN,
		.pid = sample->pid,
		.tid = sample->tid,
		.ip = sample->ip,
		.time = sample->time,
	};
	int ret;

	if (perf_reg_value(&step.sp, perf_sample__intr_regs(sample), perf_arch_reg_sp(EM_HOST)))
		return -EINVAL;

	if (sample->evsel == function->entry)
		snapshot_marker__save_regs(function->entry->priv, sample, &step.regs);
	if (snapshot_probe__exits(function->probe)->nr)
		snapshot_probe__parse(function->probe, sample, &step);
	if (function->has_landings) {
		step.lr = snapshot_landing__address(sample);
		step.state = snapshot_landing__state(sample);
	}

	ret = snapshot_calls__step(function->calls, &step, &entry);
	if (ret <= 0)
		return ret;

	sample->ip = entry.ip;
	return fire(triggers, sample, sample->time - entry.time, &entry.regs);
}

static void forget_calls(struct snapshot_triggers *triggers)
{
	for (size_t i = 0; triggers->slower && i < triggers->nr_functions; i++)
		snapshot_calls__forget_all(triggers->functions[i].calls);
}

/* Resuming from the last snapshot can undo the next pause, if perf is slow to stop it. */
static void note_resume(struct snapshot_triggers *triggers, const struct perf_sample *sample)
{
	snapshot_pause__resumed(triggers->pause, cpu_idx_of(triggers, sample), sample->tid,
				sample->time);
	snapshot_fates__resumed(triggers->fates, sample->tid, sample->cpu);
}

static int process_watched(union perf_event *event, struct perf_sample *sample, void *data)
{
	struct snapshot_triggers *triggers = data;
	struct snapshot_regs regs;

	pr_debug2("Snapshot trigger: %s of %s, thread %u, CPU %u, time %" PRIu64 "\n",
		  perf_event__name(event->header.type), evsel__name(sample->evsel), sample->tid,
		  sample->cpu, sample->time);

	switch (event->header.type) {
	case PERF_RECORD_SAMPLE:
		if (sample->evsel->core.attr.aux_resume) {
			note_resume(triggers, sample);
			return 0;
		}
		if (sample->evsel->handler)
			return time_call(triggers, sample);
		snapshot_marker__save_regs(sample->evsel->priv, sample, &regs);
		return fire(triggers, sample, 0, &regs);
	case PERF_RECORD_EXIT:
		for (size_t i = 0; triggers->slower && i < triggers->nr_functions; i++)
			snapshot_calls__forget_thread(triggers->functions[i].calls,
						      event->fork.tid);
		if (triggers->pause)
			snapshot_pause__exited(triggers->pause, event->fork.tid);
		return 0;
	case PERF_RECORD_LOST:
		triggers->nr_lost += event->lost.lost;
		forget_calls(triggers);
		if (!triggers->pause)
			return 0;
		return snapshot_pause__lost(triggers->pause, cpu_idx_of(triggers, sample),
					    sample->time);
	default:
		return 0;
	}
}

/* The AUX records come first, so that every hit older than they are is known. */
static int read_records(struct snapshot_triggers *triggers)
{
	return snapshot_fates__read(triggers->fates) ?: snapshot_watch__read(&triggers->watch);
}

/*
 * With --snapshot-after, a trigger is off until it may fire, or it would pause the trace.
 * Calls are timed all along, as one that begins before then may return after.
 */
static bool is_held_back(const struct snapshot_triggers *triggers, const struct evsel *evsel)
{
	return triggers->after && evsel->priv && !evsel->handler;
}

static int set_armed(struct snapshot_triggers *triggers, bool armed)
{
	struct evsel *evsel;
	int err = 0;

	if (!triggers->after || armed == triggers->armed)
		return 0;

	triggers->armed = armed;
	triggers->armed_at = 0;
	evlist__for_each_entry(triggers->watch.evlist, evsel) {
		if (!err && is_held_back(triggers, evsel))
			err = armed ? evsel__enable(evsel) : evsel__disable(evsel);
	}
	return err;
}

/* Arm the triggers once the tracer has run for long enough. Until then, shorten *@wait to that. */
static int count_down(struct snapshot_triggers *triggers, u64 *wait)
{
	u64 now = rdclock();

	if (!triggers->enabled) {
		triggers->armed_at = 0;
		return set_armed(triggers, false);
	}
	if (triggers->armed)
		return 0;

	triggers->armed_at = triggers->armed_at ?: now + triggers->after;
	if (now >= triggers->armed_at)
		return set_armed(triggers, true);
	*wait = min(*wait, triggers->armed_at - now);
	return 0;
}

/* With -D and --control the tracer is not always on, and then nothing should fire. */
static int follow_tracer(struct snapshot_triggers *triggers)
{
	struct evsel *evsel;
	int err;

	if (triggers->enabled != triggers->tracer->disabled)
		return 0;

	triggers->enabled = !triggers->enabled;
	forget_calls(triggers);

	evlist__for_each_entry(triggers->watch.evlist, evsel) {
		if (!evsel__is_group_leader(evsel) || evsel__is_dummy_event(evsel) ||
		    is_held_back(triggers, evsel))
			continue;
		err = triggers->enabled ? evsel__enable(evsel) : evsel__disable(evsel);
		if (err)
			return err;
	}
	return 0;
}

/* Returns how long it is until a landing has to be watched. */
static u64 watch_landings(struct snapshot_triggers *triggers)
{
	u64 wait = UINT64_MAX;

	for (size_t i = 0; i < triggers->nr_functions; i++) {
		const struct probed *function = &triggers->functions[i];

		if (function->has_landings)
			wait = min(wait, snapshot_calls__watch(function->calls, &triggers->watch,
							       function->entry));
	}
	return wait;
}

int snapshot_triggers__poll(struct snapshot_triggers *triggers, bool snapshot_started)
{
	u64 wait;
	int err;

	if (!triggers || !triggers->watch.evlist)
		return 0;

	err = read_records(triggers);
	if (!err && triggers->pause)
		err = snapshot_pause__update(triggers->pause, triggers->nr_hits);
	if (err)
		return err;

	wait = watch_landings(triggers);
	if (!triggers->nr_hits && !snapshot_started)
		err = follow_tracer(triggers) ?: count_down(triggers, &wait);
	if (!err && wait != UINT64_MAX)
		err = snapshot_watch__wake_in(&triggers->watch, wait);
	return err ?: !!triggers->nr_hits;
}

static void print_hits(const struct snapshot_triggers *triggers)
{
	const struct snapshot_hit *hit = &triggers->first;
	char time[32], duration[48] = "", others[48] = "";

	timestamp__scnprintf_usec(hit->time, time, sizeof(time));
	if (hit->start != hit->time)
		scnprintf(duration, sizeof(duration), " after %.3f ms",
			  (double)(hit->time - hit->start) / NSEC_PER_MSEC);
	if (triggers->nr_hits > 1)
		scnprintf(others, sizeof(others), ", and %zu more", triggers->nr_hits - 1);
	pr_info("[ perf record: Snapshot for %s%s, in thread %u at %s%s ]\n",
		evsel__name(triggers->first_marker), duration, hit->tid, time, others);
}

static void stop(struct snapshot_triggers *triggers)
{
	for (size_t i = 0; i < triggers->nr_functions; i++)
		snapshot_calls__delete(triggers->functions[i].calls);
	snapshot_watch__stop(&triggers->watch);
	while (triggers->nr_functions)
		snapshot_probe__delete(triggers->functions[--triggers->nr_functions].probe);
	zfree(&triggers->functions);
}

int snapshot_triggers__saved(struct snapshot_triggers *triggers, bool is_last)
{
	int err;

	if (!triggers || !triggers->watch.evlist)
		return 0;

	err = read_records(triggers);
	if (err)
		return err;

	if (triggers->nr_hits)
		print_hits(triggers);
	triggers->nr_hits = 0;
	snapshot_fates__saved(triggers->fates);

	if (is_last) {
		stop(triggers);
		return 0;
	}

	/* The next snapshot has only new trace, so it waits as long, from the next poll. */
	triggers->armed_at = 0;
	err = set_armed(triggers, false) ?: snapshot_watch__wake_in(&triggers->watch, 1);
	if (!err && triggers->pause)
		err = snapshot_pause__update(triggers->pause, false);
	return err;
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
		      const char *name, bool in_kernel)
{
	evsel->priv = snapshot_marker__add(triggers->itr->evlist, triggers->opts, kind, name,
					   in_kernel);
	return evsel->priv ? 0 : -ENOMEM;
}

static int add_trigger(struct snapshot_triggers *triggers, struct evsel *evsel, const char *kind,
		       const char *name, bool in_kernel)
{
	int err = add_event(triggers, evsel) ?: add_marker(triggers, evsel, kind, name, in_kernel);

	if (err || !can_pause(triggers, evsel))
		return err;

	if (!triggers->pause)
		triggers->pause = snapshot_pause__new(triggers->watch.evlist,
						      !target__has_cpu(&triggers->opts->target));
	evsel->core.attr.aux_pause = !!triggers->pause;
	return 0;
}

/* Only perf knows that a call was slow, so these cannot pause the trace. */
static int add_timing_event(struct snapshot_triggers *triggers, struct probed *probed,
			    const struct snapshot_function *function, bool is_return)
{
	struct evsel *evsel = snapshot_probe__new_evsel(probed->probe, is_return);
	int err = add_event(triggers, evsel);

	if (err)
		return err;

	evsel->handler = probed;
	if (is_return) {
		evsel->priv = probed->entry->priv;
		return 0;
	}
	probed->entry = evsel;
	return add_marker(triggers, evsel, "slower", function->name, !function->path);
}

static void config_timing_event(const struct probed *probed, struct evsel *evsel)
{
	const struct snapshot_exits *exits = snapshot_probe__exits(probed->probe);

	evsel->core.attr.sample_regs_intr = BIT_ULL(perf_arch_reg_sp(EM_HOST));
	evsel__set_sample_bit(evsel, REGS_INTR);
	if (exits->nr)
		evsel__set_sample_bit(evsel, RAW);
	if (evsel != probed->entry)
		return;

	/* Without landings, there is nothing to do until the call returns. */
	if (probed->has_landings)
		snapshot_landing__config(evsel);
	else
		evsel->core.attr.wakeup_events = 0;
}

static int add_probes(struct snapshot_triggers *triggers, struct probed *probed,
		      const struct snapshot_function *function)
{
	const struct snapshot_exits *exits = snapshot_probe__exits(probed->probe);
	bool is_x86 = EM_HOST == EM_X86_64 || EM_HOST == EM_386;
	bool has_return = snapshot_probe__has_return(probed->probe);
	const char *name = function->name;

	if (!triggers->slower)
		return add_trigger(triggers, snapshot_probe__new_evsel(probed->probe, false),
				   "call", name, !function->path);

	/* A goroutine could land in any thread. */
	probed->has_landings = exits->returns_unseen && EM_HOST == EM_AARCH64 && !exits->is_go;
	if (!has_return && !probed->has_landings) {
		pr_err("'%s' has no return instruction that the kernel can probe.\n", name);
		return -EINVAL;
	}
	if (exits->returns_unseen && !probed->has_landings)
		pr_warning("'%s' may end in a jump that perf cannot follow.\n"
			   "Such a call is timed only up to that jump.\n", name);

	probed->calls = snapshot_calls__new(function->path ? SNAPSHOT_RETURN_EXITS :
					    is_x86 ? SNAPSHOT_RETURN_POPPED :
					    SNAPSHOT_RETURN_PROBE, triggers->slower);
	if (!probed->calls)
		return -ENOMEM;

	return add_timing_event(triggers, probed, function, false) ?:
	       has_return ? add_timing_event(triggers, probed, function, true) : 0;
}

static int add_call(struct snapshot_triggers *triggers, const char *spec, const char *command)
{
	struct probed *probed = &triggers->functions[triggers->nr_functions++];
	struct snapshot_function function = {};
	int err = snapshot_function__find(&function, spec, &triggers->opts->target, command);

	if (!err) {
		probed->probe = snapshot_probe__new(&function, triggers->slower);
		err = probed->probe ? add_probes(triggers, probed, &function) : -EINVAL;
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
		.after = snapshot_opts->after,
		.armed = !snapshot_opts->after,
		.functions = calloc(snapshot_opts->nr_calls + 1, sizeof(*triggers->functions)),
		.slower = snapshot_opts->slower,
	};

	evlist__for_each_entry(itr->evlist, evsel) {
		if (!triggers->tracer && evsel__is_aux_event(evsel))
			triggers->tracer = evsel;
	}

	err = snapshot_watch__init(&triggers->watch, process_watched, triggers);
	if (!err && !triggers->tracer) {
		pr_err("No AUX area tracing to snapshot\n");
		err = -EINVAL;
	}
	if (!err) {
		triggers->fates = snapshot_fates__new(opts, itr);
		err = triggers->fates && triggers->functions ? 0 : -ENOMEM;
	}
	for (size_t i = 0; !err && i < snapshot_opts->nr_events; i++) {
		evsel = snapshot_opts->events[i];
		snapshot_opts->events[i] = NULL;
		err = add_trigger(triggers, evsel, "event", evsel__name(evsel), false) ?:
		      snapshot_marker__add_fields(evsel->priv, evsel);
	}
	for (size_t i = 0; !err && i < snapshot_opts->nr_calls; i++)
		err = add_call(triggers, snapshot_opts->calls[i], command);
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
	}
	snapshot_watch__lend(&triggers->watch, triggers->itr->evlist, triggers->opts);

	evlist__for_each_entry(triggers->itr->evlist, evsel) {
		const struct probed *probed = evsel->handler;

		if (!snapshot_triggers__own(triggers, evsel) || !evsel->priv)
			continue;
		if (probed)
			config_timing_event(probed, evsel);
		if (!probed || evsel == probed->entry)
			snapshot_marker__before_open(evsel->priv, evsel);
		if (is_held_back(triggers, evsel)) {
			evsel->core.attr.disabled = 1;
			evsel->core.attr.enable_on_exec = 0;
		}
	}

	triggers->enabled = triggers->tracer->core.attr.enable_on_exec;
	triggers->tracer->disabled = !triggers->enabled;
}

bool snapshot_triggers__own(struct snapshot_triggers *triggers, const struct evsel *evsel)
{
	return triggers && snapshot_watch__is_lent(&triggers->watch, evsel);
}

int snapshot_triggers__after_open(struct snapshot_triggers *triggers)
{
	struct evsel *evsel;
	int err;

	if (!triggers)
		return 0;

	err = snapshot_watch__start(&triggers->watch);
	if (err) {
		errno = -err;
		pr_err("Failed to map the buffers of the snapshot's triggers: %m\n");
		return err;
	}

	evlist__for_each_entry(triggers->watch.evlist, evsel) {
		if (evsel->priv)
			snapshot_marker__after_open(evsel->priv);
	}
	return 0;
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
	snapshot_pause__delete(triggers->pause);
	snapshot_fates__delete(triggers->fates);
	free(triggers);
}
