// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <linux/hash.h>
#include <linux/kernel.h>
#include <linux/time64.h>
#include <linux/zalloc.h>
#include <stdlib.h>
#include <string.h>

#include "evsel.h"
#include "line-cache.h"
#include "machine.h"
#include "maps.h"
#include "sample.h"
#include "symbol_conf.h"
#include "thread.h"

/* Once the tails have taken this much memory, they are all forgotten. */
#define ARENA_SIZE	(32 << 20)
#define TAIL_HASH_BITS	17
#define HEAD_HASH_BITS	10
/* Longer ones are not kept. */
#define MAX_HEAD	128
#define MAX_TAIL	USHRT_MAX

/**
 * struct head - what the samples of one event, thread and CPU have in common
 * @thread: the thread, or NULL if this is not in use
 * @evsel: the event
 * @pid: that of the samples, like the next three
 * @tid: their thread ID
 * @cpu: their CPU
 * @misc: their misc
 * @filtered: the thread's samples are not shown
 * @version: all this holds for as long as it is the machine's version
 * @maps: the version of the thread's maps
 * @kernel_maps: that of the kernel's
 * @second: the time that @text shows, rounded down to a second
 * @fraction: the number that it shows after the point
 * @len: that of @text, or -1 until a line has been printed
 * @text: the start of each line
 */
struct head {
	struct thread *thread;
	const struct evsel *evsel;
	u32 pid;
	u32 tid;
	u32 cpu;
	u16 misc;
	bool filtered;
	u32 version;
	u32 maps;
	u32 kernel_maps;
	u64 second;
	u32 fraction;
	int len;
	char text[MAX_HEAD];
};

/* This has no holes, so that it can be compared as bytes. */
struct tail_key {
	u64 ip;
	u64 addr;
	u64 period;
	u64 insn;
	u32 maps;
	u32 kernel_maps;
	u32 flags;
	u16 event;
	u8 cpumode;
	u8 insn_len;
};

/**
 * struct tail - a line without its head
 * @key: what it depends on
 * @next: the next one with the same hash
 * @len: that of @text, which is zero if the sample is filtered out
 * @name: where the name starts in @text
 * @name_len: its length. With no name, there is no indent.
 * @padded: the line has a place for a name
 * @text: the text, with no indent and no padding
 */
struct tail {
	struct tail_key key;
	struct tail *next;
	u16 len;
	u16 name;
	u16 name_len;
	bool padded;
	char text[];
};

/**
 * struct line_cache - the lines so far
 * @fp: where they go
 * @layout: gives the spaces around names
 * @recorder: takes a line that is not known, and puts it in @line
 * @line: the line
 * @line_len: its length
 * @marks: where it was marked, or -1
 * @head: that of its sample, or NULL if none is being recorded
 * @key: that of its sample
 * @time: the time that it shows
 * @arena: holds the tails
 * @used: how much of that is taken
 * @heads: by hash. A newcomer takes the place of the one before.
 * @tails: by hash
 */
struct line_cache {
	FILE *fp;
	struct line_layout layout;
	FILE *recorder;
	char *line;
	size_t line_len;
	long marks[NR_LINE_MARKS];
	struct head *head;
	struct tail_key key;
	u64 time;
	char *arena;
	size_t used;
	struct head heads[1 << HEAD_HASH_BITS];
	struct tail *tails[1 << TAIL_HASH_BITS];
};

struct line_cache *line_cache__new(FILE *fp, const struct line_layout *layout)
{
	struct line_cache *cache = zalloc(sizeof(*cache));

	if (!cache)
		return NULL;

	cache->fp = fp;
	cache->layout = *layout;
	cache->recorder = open_memstream(&cache->line, &cache->line_len);
	cache->arena = malloc(ARENA_SIZE);
	if (cache->recorder && cache->arena)
		return cache;

	line_cache__delete(cache);
	return NULL;
}

static void line_cache__clear_tails(struct line_cache *cache)
{
	if (cache->used)
		memset(cache->tails, 0, sizeof(cache->tails));
	cache->used = 0;
}

void line_cache__clear(struct line_cache *cache)
{
	if (!cache)
		return;

	for (size_t i = 0; i < ARRAY_SIZE(cache->heads); i++) {
		if (cache->heads[i].thread)
			thread__zput(cache->heads[i].thread);
	}
	line_cache__clear_tails(cache);
}

void line_cache__delete(struct line_cache *cache)
{
	if (!cache)
		return;

	line_cache__clear(cache);
	if (cache->recorder)
		fclose(cache->recorder);
	free(cache->line);
	free(cache->arena);
	free(cache);
}

/* NULL if there is no memory for the thread. */
static struct head *line_cache__head(struct line_cache *cache, const struct perf_sample *sample,
				     struct machine *machine)
{
	u32 hash = (sample->tid << 12) + (sample->cpu << 2) + sample->evsel->core.idx;
	struct head *head = &cache->heads[hash_32(hash, HEAD_HASH_BITS)];

	if (head->thread && head->version == machine->version && head->evsel == sample->evsel &&
	    head->pid == sample->pid && head->tid == sample->tid && head->cpu == sample->cpu &&
	    head->misc == sample->misc)
		return head;

	thread__put(head->thread);
	head->thread = machine__findnew_thread(machine, sample->pid, sample->tid);
	if (!head->thread)
		return NULL;

	head->evsel = sample->evsel;
	head->pid = sample->pid;
	head->tid = sample->tid;
	head->cpu = sample->cpu;
	head->misc = sample->misc;
	head->filtered = thread__is_filtered(head->thread);
	head->version = machine->version;
	head->maps = maps__version(thread__maps(head->thread));
	head->kernel_maps = maps__version(machine__kernel_maps(machine));
	head->len = -1;
	return head;
}

static u32 fraction_shown(u32 nsecs)
{
	return symbol_conf.nanosecs ? nsecs : nsecs / NSEC_PER_USEC;
}

/* Write the digits that have changed. False if the head has to be printed afresh. */
static bool head__set_time(struct head *head, u64 time)
{
	u32 old = head->fraction, new;

	if (head->len < 0 || time - head->second >= NSEC_PER_SEC)
		return false;

	new = fraction_shown(time - head->second);
	head->fraction = new;
	for (int i = head->len - strlen(": "); new != old; new /= 10, old /= 10)
		head->text[--i] = '0' + new % 10;
	return true;
}

static struct tail **line_cache__bucket(struct line_cache *cache, const struct tail_key *key)
{
	u64 hash = key->ip + key->addr * GOLDEN_RATIO_32 + ((u64)key->maps << 40) +
		   ((key->period + key->kernel_maps) << 24);

	return &cache->tails[hash_64(hash, TAIL_HASH_BITS)];
}

static void print_spaces(FILE *fp, int nr)
{
	static const char spaces[256] = { [0 ... 255] = ' ' };

	for (; nr > 0; nr -= sizeof(spaces))
		fwrite_unlocked(spaces, 1, min_t(int, nr, sizeof(spaces)), fp);
}

static void line_cache__write(struct line_cache *cache, const struct head *head,
			      const struct tail *tail, struct perf_sample *sample)
{
	int indent, end = tail->name + tail->name_len;
	FILE *fp = cache->fp;

	fwrite_unlocked(head->text, 1, head->len, fp);
	if (tail->padded) {
		indent = tail->name_len ? cache->layout.indent(sample, head->thread) : 0;
		fwrite_unlocked(tail->text, 1, tail->name, fp);
		print_spaces(fp, indent);
		fwrite_unlocked(tail->text + tail->name, 1, tail->name_len, fp);
		print_spaces(fp, cache->layout.padding(indent + tail->name_len));
	}
	fwrite_unlocked(tail->text + end, 1, tail->len - end, fp);
}

static struct tail *line_cache__tail(struct line_cache *cache, const struct tail_key *key)
{
	struct tail *tail = *line_cache__bucket(cache, key);

	while (tail && memcmp(&tail->key, key, sizeof(*key)))
		tail = tail->next;
	return tail;
}

FILE *line_cache__print(struct line_cache *cache, struct perf_sample *sample,
			struct machine *machine, u64 time, bool show_insn)
{
	struct head *head = line_cache__head(cache, sample, machine);
	struct tail_key key;
	struct tail *tail;

	if (!head)
		return cache->fp;
	if (head->filtered)
		return NULL;

	key = (struct tail_key){
		.ip = sample->ip,
		.addr = sample->addr,
		.period = sample->period,
		.maps = head->maps,
		.kernel_maps = head->kernel_maps,
		.flags = sample->flags,
		.event = sample->evsel->core.idx,
		.cpumode = sample->cpumode,
		.insn_len = show_insn ? sample->insn_len : 0,
	};
	for (int i = 0; i < key.insn_len; i++)
		key.insn = key.insn << 8 | (u8)sample->insn[i];

	tail = line_cache__tail(cache, &key);
	if (tail && !tail->len)
		return NULL;
	if (tail && head__set_time(head, time)) {
		line_cache__write(cache, head, tail, sample);
		return NULL;
	}

	cache->head = head;
	cache->key = key;
	cache->time = time;
	memset(cache->marks, -1, sizeof(cache->marks));
	rewind(cache->recorder);
	return cache->recorder;
}

void line_cache__mark(struct line_cache *cache, enum line_mark mark)
{
	if (cache && cache->head)
		cache->marks[mark] = ftell(cache->recorder);
}

static char *line_cache__copy(const struct line_cache *cache, char *to, size_t start, size_t end)
{
	return mempcpy(to, cache->line + start, end - start);
}

static void line_cache__add_tail(struct line_cache *cache, struct perf_sample *sample,
				 struct thread *thread)
{
	struct tail *tail, **bucket = line_cache__bucket(cache, &cache->key);
	const long *marks = cache->marks;
	size_t rest = max(marks[LINE_MARK_HEAD], 0L);
	char *end;

	if (cache->used + sizeof(*tail) + MAX_TAIL > ARENA_SIZE)
		line_cache__clear_tails(cache);
	tail = (void *)cache->arena + cache->used;
	*tail = (struct tail){ .key = cache->key, .next = *bucket };
	*bucket = tail;

	end = tail->text;
	if (marks[LINE_MARK_INDENT] >= 0) {
		long name = marks[LINE_MARK_INDENT];

		end = line_cache__copy(cache, end, rest, name);
		if (name < marks[LINE_MARK_NAME])
			name += cache->layout.indent(sample, thread);
		tail->padded = true;
		tail->name = end - tail->text;
		tail->name_len = marks[LINE_MARK_NAME] - name;
		end = line_cache__copy(cache, end, name, marks[LINE_MARK_NAME]);
		rest = marks[LINE_MARK_PADDING];
	}
	end = line_cache__copy(cache, end, rest, cache->line_len);
	tail->len = end - tail->text;
	cache->used = round_up((size_t)(end - cache->arena), __alignof__(*tail));
}

int line_cache__add(struct line_cache *cache, struct perf_sample *sample, struct machine *machine)
{
	long head_len = cache->marks[LINE_MARK_HEAD];
	struct head *head = cache->head;

	if (!head)
		return 0;
	cache->head = NULL;
	if (fflush(cache->recorder) || ferror(cache->recorder))
		return -ENOMEM;
	fwrite_unlocked(cache->line, 1, cache->line_len, cache->fp);

	/* To load a file's symbols can change the maps, and so what the line says next time. */
	if (head->version != machine->version || head_len > MAX_HEAD || cache->line_len > MAX_TAIL)
		return 0;

	if (head_len >= 0) {
		memcpy(head->text, cache->line, head_len);
		head->len = head_len;
		head->second = cache->time - cache->time % NSEC_PER_SEC;
		head->fraction = fraction_shown(cache->time - head->second);
	}
	if (!line_cache__tail(cache, &cache->key))
		line_cache__add_tail(cache, sample, head->thread);
	return 0;
}
