// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include <string.h>
#include <sys/mman.h>

#include "../base/hash.h"
#include "history.h"
#include "util/event.h"

struct poke {
	u32 version;
	struct perf_record_text_poke_event *record;
};

static size_t file__hash(long key, void *ctx __maybe_unused)
{
	const struct cs_etm_file *file = (const struct cs_etm_file *)key;

	return str_hash(file->name) + file->id.ino + file->id.build_id.data[0] +
	       (file->id.build_id.data[1] << 8);
}

static bool file__equal(long key_a, long key_b, void *ctx __maybe_unused)
{
	const struct cs_etm_file *a = (const void *)key_a, *b = (const void *)key_b;

	/* They are allocated as zeros, padding included. */
	return !memcmp(a, b, sizeof(*a)) && !strcmp(a->name, b->name);
}

int cs_etm_history__init(struct cs_etm_history *history)
{
	struct hashmap *files = hashmap__new(file__hash, file__equal, NULL);

	*history = (struct cs_etm_history){
		.threads = cs_etm_hash__new(),
		.files = IS_ERR(files) ? NULL : files,
	};
	cs_etm_fifo__init(&history->times, sizeof(u64));
	cs_etm_fifo__init(&history->processes, sizeof(struct cs_etm_process *));
	cs_etm_fifo__init(&history->pokes, sizeof(struct poke));
	return history->threads && history->files ? 0 : -ENOMEM;
}

static void threads__delete(void *latest)
{
	for (struct cs_etm_thread *thread = latest, *earlier; thread; thread = earlier) {
		earlier = thread->earlier;
		free(thread);
	}
}

static const struct poke *history__poke(const struct cs_etm_history *history, size_t i)
{
	return cs_etm_fifo__at(&history->pokes, i);
}

void cs_etm_history__exit(struct cs_etm_history *history)
{
	for (size_t i = 0; i < history->processes.nr; i++) {
		struct cs_etm_process **process = cs_etm_fifo__at(&history->processes, i);

		cs_etm_process__delete(*process);
	}
	for (size_t i = 0; i < history->pokes.nr; i++)
		free(history__poke(history, i)->record);
	cs_etm_fifo__exit(&history->times);
	cs_etm_fifo__exit(&history->processes);
	cs_etm_fifo__exit(&history->pokes);
	cs_etm_hash__delete(&history->threads, threads__delete);
	cs_etm_hash__delete(&history->files, free);
}

/* From version @born on, @tid is a new thread of @process. Returns NULL if either is missing. */
static struct cs_etm_process *history__new_thread(struct cs_etm_history *history, pid_t tid,
						  struct cs_etm_process *process, u32 born)
{
	struct cs_etm_thread *thread = process ? zalloc(sizeof(*thread)) : NULL;

	if (!thread)
		return NULL;
	*thread = (struct cs_etm_thread){ process, cs_etm_hash__find(history->threads, tid), born };
	if (!hashmap_insert(history->threads, tid, (long)thread, HASHMAP_SET, NULL, NULL))
		return process;
	free(thread);
	return NULL;
}

static struct cs_etm_process *history__new_process(struct cs_etm_history *history, pid_t pid,
						   const struct cs_etm_process *parent, u32 born)
{
	struct cs_etm_process *process = cs_etm_process__new(pid, parent, born);

	if (process && cs_etm_fifo__push(&history->processes, &process)) {
		cs_etm_process__delete(process);
		return NULL;
	}
	return history__new_thread(history, pid, process, born);
}

/* The process that has @tid now. It is @pid, unless an earlier record said otherwise. */
static struct cs_etm_process *history__findnew(struct cs_etm_history *history, pid_t pid, pid_t tid)
{
	const struct cs_etm_thread *thread = cs_etm_hash__find(history->threads, tid);

	if (thread)
		return thread->process;
	if (pid == tid)
		return history__new_process(history, pid, NULL, 0);
	return history__new_thread(history, tid, history__findnew(history, pid, pid), 0);
}

int cs_etm_history__add_thread(struct cs_etm_history *history, pid_t pid, pid_t tid)
{
	return pid <= 0 || tid <= 0 || history__findnew(history, pid, tid) ? 0 : -ENOMEM;
}

static int history__fork(struct cs_etm_history *history, const struct perf_record_fork *fork)
{
	struct cs_etm_process *parent, *process;
	u32 version = history->times.nr;

	if (fork->pid != fork->tid) {
		process = history__findnew(history, fork->pid, fork->pid);
		return history__new_thread(history, fork->tid, process, version) ? 0 : -ENOMEM;
	}

	parent = history__findnew(history, fork->ppid, fork->ppid);
	if (!parent)
		return -ENOMEM;
	/* perf writes such a record for a process that was running, and then all its maps. */
	if (fork->header.misc & PERF_RECORD_MISC_FORK_EXEC)
		parent = NULL;
	return history__new_process(history, fork->pid, parent, version) ? 0 : -ENOMEM;
}

static struct cs_etm_file *history__findnew_file(struct cs_etm_history *history,
						 const union perf_event *event)
{
	const struct perf_record_mmap2 *mmap2 = &event->mmap2;
	bool is_mmap2 = event->header.type == PERF_RECORD_MMAP2;
	const char *name = is_mmap2 ? mmap2->filename : event->mmap.filename;
	long room = (const char *)event + event->header.size - name;
	size_t len = strnlen(name, max(room, 0L));
	struct cs_etm_file *known, *file = zalloc(sizeof(*file) + len + 1);

	if (!file)
		return NULL;

	memcpy(file->name, name, len);
	file->prot = is_mmap2 ? mmap2->prot : PROT_EXEC;
	file->flags = is_mmap2 ? mmap2->flags : 0;
	if (is_mmap2 && event->header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
		build_id__init(&file->id.build_id, mmap2->build_id,
			       min_t(size_t, mmap2->build_id_size, sizeof(mmap2->build_id)));
	} else if (is_mmap2) {
		file->id.maj = mmap2->maj;
		file->id.min = mmap2->min;
		file->id.ino = mmap2->ino;
		file->id.ino_generation = mmap2->ino_generation;
		file->id.mmap2_valid = true;
		file->id.mmap2_ino_generation_valid = true;
	}

	known = cs_etm_hash__find(history->files, (long)file);
	if (!known && !cs_etm_hash__add(history->files, (long)file, file))
		return file;
	free(file);
	return known;
}

/* The two kinds of MMAP record start alike. */
static int history__mmap(struct cs_etm_history *history, const union perf_event *event)
{
	u8 cpumode = event->header.misc & PERF_RECORD_MISC_CPUMODE_MASK;
	const struct perf_record_mmap *mmap = &event->mmap;
	struct cs_etm_mapping mapping = {
		.start = mmap->start,
		.end = mmap->start + mmap->len,
		.pgoff = mmap->pgoff,
		.version = history->times.nr,
		.pid = mmap->pid,
	};
	struct cs_etm_process *process;

	if (cpumode == PERF_RECORD_MISC_KERNEL || cpumode == PERF_RECORD_MISC_GUEST_KERNEL ||
	    cpumode == PERF_RECORD_MISC_GUEST_USER || mapping.end <= mapping.start)
		return 0;

	process = history__findnew(history, mmap->pid, mmap->tid);
	mapping.file = history__findnew_file(history, event);
	return process && mapping.file ? cs_etm_process__map(process, &mapping) : -ENOMEM;
}

static int history__exec(struct cs_etm_history *history, const struct perf_record_comm *comm)
{
	struct cs_etm_process *process = history__findnew(history, comm->pid, comm->tid);

	return process ? cs_etm_process__exec(process, history->times.nr) : -ENOMEM;
}

static int history__text_poke(struct cs_etm_history *history,
			      const struct perf_record_text_poke_event *record)
{
	size_t size = offsetof(typeof(*record), bytes) + record->old_len + record->new_len;
	struct poke poke = { .version = history->times.nr };

	if (size > record->header.size ||
	    (record->header.misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_KERNEL)
		return 0;

	poke.record = memdup(record, record->header.size);
	if (poke.record && !cs_etm_fifo__push(&history->pokes, &poke))
		return 0;
	free(poke.record);
	return -ENOMEM;
}

static bool event__makes_version(const union perf_event *event)
{
	switch (event->header.type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		return !(event->header.misc & PERF_RECORD_MISC_MMAP_DATA);
	case PERF_RECORD_COMM:
		return event->header.misc & PERF_RECORD_MISC_COMM_EXEC;
	case PERF_RECORD_FORK:
	case PERF_RECORD_KSYMBOL:
	case PERF_RECORD_TEXT_POKE:
		return true;
	default:
		return false;
	}
}

int cs_etm_history__add(struct cs_etm_history *history, const union perf_event *event, u64 time)
{
	bool is_change = event__makes_version(event);

	if (is_change && cs_etm_fifo__push(&history->times, &time))
		return -ENOMEM;

	switch (event->header.type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		return is_change ? history__mmap(history, event) : 0;
	case PERF_RECORD_COMM:
		if (is_change)
			return history__exec(history, &event->comm);
		return cs_etm_history__add_thread(history, event->comm.pid, event->comm.tid);
	case PERF_RECORD_FORK:
		return history__fork(history, &event->fork);
	case PERF_RECORD_TEXT_POKE:
		return history__text_poke(history, &event->text_poke);
	case PERF_RECORD_ITRACE_START:
		return cs_etm_history__add_thread(history, event->itrace_start.pid,
						  event->itrace_start.tid);
	case PERF_RECORD_SWITCH_CPU_WIDE:
		return cs_etm_history__add_thread(history, event->context_switch.next_prev_pid,
						  event->context_switch.next_prev_tid);
	default:
		return 0;
	}
}

void cs_etm_history__deliver(struct cs_etm_history *history, const union perf_event *event)
{
	history->delivered += event__makes_version(event);
}

u64 cs_etm_history__time(const struct cs_etm_history *history, u32 version)
{
	if (version > history->times.nr)
		return UINT64_MAX;
	return version ? *(u64 *)cs_etm_fifo__at(&history->times, version - 1) : 0;
}

u32 cs_etm_history__version(const struct cs_etm_history *history, u64 time)
{
	u32 low = 0, high = history->times.nr;

	/* Nearly all trace is from the time of the version that perf has reached. */
	if (cs_etm_history__time(history, history->delivered) <= time &&
	    cs_etm_history__time(history, history->delivered + 1) > time)
		return history->delivered;

	while (low < high) {
		u32 middle = high - (high - low) / 2;

		if (cs_etm_history__time(history, middle) <= time)
			low = middle;
		else
			high = middle - 1;
	}
	return low;
}

const struct cs_etm_thread *cs_etm_history__thread(const struct cs_etm_history *history, pid_t tid,
						   struct cs_etm_versions versions)
{
	const struct cs_etm_thread *thread = cs_etm_hash__find(history->threads, tid);

	while (thread && thread->born > versions.at && thread->earlier)
		thread = thread->earlier;
	return thread && thread->born <= versions.latest ? thread : NULL;
}

struct cs_etm_region cs_etm_thread__find(const struct cs_etm_thread *thread,
					 struct cs_etm_versions versions, u64 addr)
{
	struct cs_etm_region later, found;

	found = cs_etm_process__find(thread->process, versions.at, addr);
	if (found.mapping || versions.at == versions.latest)
		return found;

	later = cs_etm_process__find(thread->process, versions.latest, addr);
	return (struct cs_etm_region){
		max(found.start, later.start), min(found.end, later.end), later.mapping
	};
}

u32 cs_etm_history__nr_pokes(const struct cs_etm_history *history, u32 version)
{
	return cs_etm_versions__count(&history->pokes, version);
}

/* Of the @size @bytes that belong at @at, copy those that fall in @code. */
static void overwrite(u64 addr, u8 *code, size_t len, u64 at, const u8 *bytes, size_t size)
{
	u64 start = max(addr, at), end = min(addr + len, at + size);

	if (start < end)
		memcpy(code + (start - addr), bytes + (start - at), end - start);
}

void cs_etm_history__poke(const struct cs_etm_history *history, u32 nr_pokes, u64 addr, u8 *code,
			  size_t len)
{
	u32 applied = cs_etm_history__nr_pokes(history, history->delivered);
	const struct perf_record_text_poke_event *poke;

	while (applied > nr_pokes) {
		poke = history__poke(history, --applied)->record;
		overwrite(addr, code, len, poke->addr, poke->bytes, poke->old_len);
	}
	while (applied < nr_pokes) {
		poke = history__poke(history, applied++)->record;
		overwrite(addr, code, len, poke->addr, poke->bytes + poke->old_len, poke->new_len);
	}
}
