// SPDX-License-Identifier: GPL-2.0
#include "watch.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <sys/epoll.h>
#include <unistd.h>

#include <internal/lib.h>
#include <linux/kernel.h>
#include <linux/sizes.h>
#include <perf/evlist.h>
#include <perf/mmap.h>

#include "util/cgroup.h"
#include "util/event.h"
#include "util/evlist.h"
#include "util/evsel.h"
#include "util/mmap.h"
#include "util/record.h"
#include "util/sample.h"

static int deliver(struct ordered_events *ordered, struct ordered_event *queued)
{
	struct snapshot_watch *watch = container_of(ordered, struct snapshot_watch, ordered);
	struct perf_sample sample;
	int err = evlist__parse_sample(watch->evlist, queued->event, &sample);

	if (!err)
		err = watch->fn(queued->event, &sample, ordered->data);
	perf_sample__exit(&sample);
	return err;
}

int snapshot_watch__init(struct snapshot_watch *watch, snapshot_watch_fn fn, void *data)
{
	struct evsel *exits;

	*watch = (struct snapshot_watch){ .fn = fn, .epoll_fd = epoll_create1(EPOLL_CLOEXEC) };
	ordered_events__init(&watch->ordered, deliver, data);
	ordered_events__set_copy_on_queue(&watch->ordered, true);
	if (watch->epoll_fd < 0)
		return -errno;

	watch->evlist = evlist__new();
	if (!watch->evlist || evlist__add_dummy(watch->evlist))
		return -ENOMEM;

	exits = evlist__first(watch->evlist);
	exits->core.attr.exclude_kernel = 1;
	exits->immediate = true;
	return 0;
}

static void configure(struct evsel *evsel, const struct record_opts *opts)
{
	/* Options such as -g, -F and --overwrite are meant for the recorded events. */
	const struct record_opts plain = {
		.target = opts->target,
		.no_inherit = opts->no_inherit,
		.ignore_missing_thread = opts->ignore_missing_thread,
		.user_freq = UINT_MAX,
		.user_interval = ULLONG_MAX,
		.default_interval = 1,
		.no_buffering = true,
	};
	struct perf_event_attr *attr = &evsel->core.attr;

	evsel->tracking = false;
	evsel__config(evsel, &plain, NULL);
	evsel__reset_sample_bit(evsel, RAW);
	evsel__set_sample_bit(evsel, TIME);
	evsel__set_sample_bit(evsel, CPU);
	evsel__set_sample_id(evsel, true);

	if (attr->aux_resume)
		attr->disabled = 1;

	if (evsel__is_dummy_event(evsel)) {
		attr->task = 1;
		/*
		 * This stops the kernel from swapping two threads' copies of the events
		 * at a context switch. A pause would pass to the other thread, and a
		 * uprobe would be removed when the thread that it was made for exits.
		 */
		evsel__set_sample_bit(evsel, READ);
	}
}

void snapshot_watch__lend(struct snapshot_watch *watch, struct evlist *evlist,
			  const struct record_opts *opts)
{
	struct cgroup *cgroup = evlist__first(evlist)->cgrp;
	struct evsel *evsel, *next;

	watch->borrower = evlist;
	evlist__for_each_entry_safe(watch->evlist, next, evsel) {
		evlist__remove(watch->evlist, evsel);
		evlist__add(evlist, evsel);
		watch->nr_lent++;
		configure(evsel, opts);
		if (!evsel->cgrp)
			evsel->cgrp = cgroup__get(cgroup);
	}
}

bool snapshot_watch__is_lent(const struct snapshot_watch *watch, const struct evsel *evsel)
{
	return watch->nr_lent &&
	       evsel->core.idx >= evlist__nr_entries(watch->borrower) - watch->nr_lent;
}

static void take_back(struct snapshot_watch *watch)
{
	for (; watch->nr_lent; watch->nr_lent--) {
		struct evsel *evsel = evlist__last(watch->borrower);

		evlist__remove(watch->borrower, evsel);
		evlist__add(watch->evlist, evsel);
	}
}

int snapshot_watch__start(struct snapshot_watch *watch)
{
	struct perf_evlist *ours = evlist__core(watch->evlist);
	struct perf_evlist *theirs = evlist__core(watch->borrower);
	size_t size = perf_event_paranoid_check(-1) ? SZ_512K : SZ_64K;

	ours->has_user_cpus = theirs->has_user_cpus;
	perf_evlist__set_maps(ours, theirs->user_requested_cpus, theirs->threads);
	take_back(watch);
	evlist__set_id_pos(watch->evlist);

	if (evlist__do_mmap(watch->evlist, DIV_ROUND_UP(size, page_size)) < 0)
		return -errno;

	/* Edges, because the event of a thread that has exited polls as ready for ever. */
	for (int i = 0; i < ours->pollfd.nr; i++) {
		struct epoll_event event = { .events = EPOLLIN | EPOLLET };

		if (epoll_ctl(watch->epoll_fd, EPOLL_CTL_ADD, ours->pollfd.entries[i].fd, &event))
			return -errno;
	}
	return evlist__add_wakeup_eventfd(watch->borrower, watch->epoll_fd) < 0 ? -ENOMEM : 0;
}

static int queue_ring(struct snapshot_watch *watch, struct perf_mmap *map)
{
	union perf_event *event;
	int err = 0;
	u64 time;

	if (perf_mmap__read_init(map))
		return 0;

	/* Reading follows the head, so a busy probe could keep us here. */
	for (u64 end = map->end; !err && map->start < end; perf_mmap__consume(map)) {
		event = perf_mmap__read_event(map);
		if (!event)
			break;
		err = evlist__parse_sample_timestamp(watch->evlist, event, &time) ?:
		      ordered_events__queue(&watch->ordered, event, time, 0, NULL);
	}
	return err;
}

static int queue_rings(struct snapshot_watch *watch)
{
	int err = 0;

	for (int i = 0; !err && i < evlist__core(watch->evlist)->nr_mmaps; i++)
		err = queue_ring(watch, &evlist__mmap(watch->evlist)[i].core);
	return err;
}

int snapshot_watch__read(struct snapshot_watch *watch)
{
	struct epoll_event events[64];
	u64 limit;
	int err;

	if (!watch->evlist)
		return 0;

	while (epoll_wait(watch->epoll_fd, events, ARRAY_SIZE(events), 0) == ARRAY_SIZE(events))
		;

	/*
	 * A thread can move to a ring that has yet to be read, from one that has
	 * been. A second pass finds what it left behind. Anything newer than the
	 * first pass waits, and has made the descriptor readable again.
	 */
	err = queue_rings(watch);
	limit = watch->ordered.max_timestamp;
	return err ?: queue_rings(watch) ?: ordered_events__flush_time(&watch->ordered, limit);
}

void snapshot_watch__stop(struct snapshot_watch *watch)
{
	take_back(watch);
	evlist__put(watch->evlist);
	watch->evlist = NULL;
}

void snapshot_watch__exit(struct snapshot_watch *watch)
{
	snapshot_watch__stop(watch);
	ordered_events__free(&watch->ordered);
	if (watch->epoll_fd >= 0)
		close(watch->epoll_fd);
}
