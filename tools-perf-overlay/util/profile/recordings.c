// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <linux/bitmap.h>
#include <linux/err.h>
#include <linux/zalloc.h>
#include <signal.h>
#include <stdlib.h>

#include "convert.h"
#include "perf.h"
#include "recordings.h"
#include "util/auxtrace.h"
#include "util/build-id.h"
#include "util/data-convert.h"
#include "util/data.h"
#include "util/debug.h"
#include "util/event.h"
#include "util/header.h"
#include "util/intlist.h"
#include "util/session.h"
#include "util/symbol.h"
#include "util/time-utils.h"
#include "util/tool.h"
#include "util/util.h"

struct profile_recording {
	struct profile_recording *next;
	struct perf_data data;
	struct perf_tool tool;
	struct perf_session *session;
	struct itrace_synth_opts itrace;
	DECLARE_BITMAP(cpus, MAX_NR_CPUS);
};

static int process_auxtrace_info(const struct perf_tool *tool, struct perf_session *session,
				 union perf_event *event)
{
	int err = perf_event__process_auxtrace_info(tool, session, event);

	if (err || session->itrace_synth_opts->profile->accepted)
		return err;
	pr_err("Profiles cannot be made from this kind of trace, only from CoreSight's.\n");
	return -EOPNOTSUPP;
}

static void tool__init(struct perf_tool *tool)
{
	perf_tool__init(tool, /*ordered_events=*/true);
	tool->mmap		= perf_event__process_mmap;
	tool->mmap2		= perf_event__process_mmap2;
	tool->comm		= perf_event__process_comm;
	tool->namespaces	= perf_event__process_namespaces;
	tool->exit		= perf_event__process_exit;
	tool->fork		= perf_event__process_fork;
	tool->attr		= perf_event__process_attr;
	tool->event_update	= perf_event__process_event_update;
	tool->feature		= perf_event__process_feature;
	tool->build_id		= perf_event__process_build_id;
	tool->id_index		= perf_event__process_id_index;
	tool->auxtrace_info	= process_auxtrace_info;
	tool->auxtrace		= perf_event__process_auxtrace;
#ifdef HAVE_LIBTRACEEVENT
	tool->tracing_data	= perf_event__process_tracing_data;
#endif
	tool->ordering_requires_timestamps = true;
}

static int recording__open(struct profile_recording *recording, const char *vmlinux)
{
	struct perf_session *session;

	/* Each recording has its own kernel. A vmlinux that is set now would hide its kcore. */
	symbol__exit();
	free((char *)symbol_conf.kallsyms_name);
	symbol_conf.kallsyms_name = NULL;
	symbol_conf.vmlinux_name = NULL;

	perf_guest = symbol_conf.default_guest_vmlinux_name;
	tool__init(&recording->tool);
	session = perf_session__new(&recording->data, &recording->tool);
	if (IS_ERR(session))
		return PTR_ERR(session);

	recording->session = session;
	session->itrace_synth_opts = &recording->itrace;
	symbol_conf.vmlinux_name = vmlinux;
	symbol_conf.try_vmlinux_path = !vmlinux;
	return zstd_init(&session->zstd_data, 0) ?: symbol__init(perf_session__env(session));
}

static int recording__set_filters(struct profile_recording *recording, const char *cpus,
				  const char *time)
{
	struct itrace_synth_opts *itrace = &recording->itrace;
	int size;

	if (cpus) {
		if (perf_session__cpu_bitmap(recording->session, cpus, recording->cpus))
			return -EINVAL;
		itrace->cpu_bitmap = recording->cpus;
	}
	return time ? perf_time__parse_for_ranges(time, recording->session, &itrace->ptime_range,
						  &size, &itrace->range_num) : 0;
}

static int recording__count(struct profile_recording *recording, struct profile_recordings *all)
{
	struct itrace_synth_opts *itrace = &recording->itrace;
	int err;

	itrace->set = true;
	itrace->profile = &all->profile;
	itrace->verdict = &all->verdict;
	itrace->thread_stack = all->profile.wants_calls || all->profile.wants_stacks;
	itrace->skip_local_jumps = true;
	all->profile.accepted = false;
	all->profile.why_empty = "the recording has no trace: record with -e cs_etm//";

	perf_session__catch_interrupts(recording->session);
	err = perf_session__process_events(recording->session);
	signal(SIGINT, SIG_DFL);
	return err || session_done() ? -EIO : 0;
}

static void recording__delete(struct profile_recording *recording)
{
	if (recording->session)
		zstd_fini(&recording->session->zstd_data);
	perf_session__delete(recording->session);
	free(recording->itrace.ptime_range);
	free(recording);
}

static int recordings__add(struct profile_recordings *all, const char *path,
			   const struct profile_request *request,
			   const struct perf_data_convert_opts *opts)
{
	struct profile_recording *recording = zalloc(sizeof(*recording));
	size_t nr_binaries = all->profile.nr_binaries;
	u64 insns = all->profile.insns;
	int err;

	if (!recording)
		return -ENOMEM;

	recording->data = (struct perf_data){
		.mode = PERF_DATA_MODE_READ, .path = path, .force = opts->force,
	};
	err = recording__open(recording, request->vmlinux) ?:
	      recording__set_filters(recording, request->cpus, opts->time_str) ?:
	      recording__count(recording, all);
	if (session_done())
		pr_err("No profile was written: interrupted.\n");
	else if (err)
		pr_err("No profile was written: %s could not be counted.\n", path);
	else if (all->profile.insns == insns && request->inputs.nr > 1)
		pr_warning("%s adds nothing: %s.\n", path, all->profile.why_empty);

	/* The hosts of a fleet run the same binaries, so few recordings need to be kept. */
	if (all->profile.nr_binaries == nr_binaries) {
		recording__delete(recording);
		return err;
	}
	perf_data__close(&recording->data);
	recording->next = all->kept;
	all->kept = recording;
	return err;
}

int profile_recordings__count(struct profile_recordings *all,
			      const struct profile_request *request,
			      const struct perf_data_convert_opts *opts)
{
	struct trace_profile *profile = &all->profile;
	size_t nr_summed = 0;

	profile->nr_threads = request->nr_threads;
	profile->pids = request->pids ? intlist__new(request->pids) : NULL;
	if (request->pids && !profile->pids) {
		pr_err("--pid takes process IDs with commas between them, not '%s'.\n",
		       request->pids);
		return -EINVAL;
	}

	for (size_t i = 0; i < request->inputs.nr; i++) {
		int err = recordings__add(all, request->inputs.names[i], request, opts);

		if (err)
			return err;
		/* Sorting sums equal blocks, so memory does not grow with the recordings. */
		if (i + 1 == request->inputs.nr || profile->nr_blocks > 2 * nr_summed) {
			trace_profile__sort(profile);
			nr_summed = profile->nr_blocks;
		}
	}

	all->verdict.nr_losses += profile->nr_losses;
	if (!profile->insns)
		pr_err("The profile is empty: %s.\n", profile->why_empty);
	return profile->insns ? 0 : -ENODATA;
}

void profile_recordings__exit(struct profile_recordings *all)
{
	intlist__delete(all->profile.pids);
	trace_profile__exit(&all->profile);
	while (all->kept) {
		struct profile_recording *recording = all->kept;

		all->kept = recording->next;
		recording__delete(recording);
	}
}
