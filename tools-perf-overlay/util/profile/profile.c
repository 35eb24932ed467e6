// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/bits.h>
#include <linux/err.h>
#include <linux/kernel.h>
#include <linux/zalloc.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "profile.h"
#include "util/array.h"
#include "util/build-id.h"
#include "util/dso.h"
#include "util/int-hash.h"
#include "util/machine.h"
#include "util/map.h"
#include "util/saved-kcore.h"
#include "util/strlist.h"
#include "util/symbol.h"
#include "util/util.h"
#include "util/vdso.h"

#define KEY_SHIFT	32

/* Take the module that starts in @data's map, which is a part of a kcore. */
static int binary__try_module(void *data, const char *name, u64 start, u64 size __maybe_unused)
{
	struct profile_binary *binary = data;
	struct dso *dso;

	if (start < map__start(binary->map) || start >= map__end(binary->map))
		return 0;
	dso = dsos__find(&binary->machine->dsos, name, /*cmp_short=*/true);
	if (!dso)
		return 0;

	dso__put(binary->dso);
	binary->dso = dso;
	binary->is_module = true;
	binary->origin = map__map_ip(binary->map, start);
	return 1;
}

static void binary__identify_kernel_code(struct profile_binary *binary)
{
	const char *kallsyms = machine__saved_kallsyms(binary->machine);
	struct map *map = binary->map;
	char path[PATH_MAX];

	binary->is_kernel = RC_CHK_EQUAL(map, machine__kernel_map(binary->machine));
	if (binary->is_kernel) {
		const struct ref_reloc_sym *ref = map__kmap(map)->ref_reloc_sym;

		binary->origin = map__map_ip(map, ref ? ref->addr : map__start(map));
	} else if (!dso__is_kcore(binary->dso)) {
		binary->is_module = __map__is_kmodule(map);
		binary->origin = map__map_ip(map, map__start(map));
	} else if (kallsyms) {
		scnprintf(path, sizeof(path), "%.*smodules",
			  (int)(strlen(kallsyms) - strlen("kallsyms")), kallsyms);
		modules__parse(path, binary, binary__try_module);
	}
}

/* With no build ID, two binaries are the same if their code was read from the same file. */
static void binary__make_key(const struct profile_binary *binary, char *key, size_t size)
{
	struct stat st;
	int fd;

	if (profile_binary__build_id(binary)) {
		build_id__snprintf(profile_binary__build_id(binary), key, size);
		return;
	}

	scnprintf(key, size, "%p@%" PRIx64, RC_CHK_ACCESS(binary->dso), map__start(binary->map));
	if (dso__kernel(binary->dso) || !dso__data_get_fd(binary->dso, binary->machine, &fd))
		return;
	if (!fstat(fd, &st))
		scnprintf(key, size, "%" PRIx64 ":%" PRIx64, (u64)st.st_dev, (u64)st.st_ino);
	dso__data_put_fd(binary->dso);
}

const struct build_id *profile_binary__build_id(const struct profile_binary *binary)
{
	/* The other parts of a kcore, such as BPF programs, would pass for the kernel. */
	if (dso__kernel(binary->dso) && !binary->is_kernel && !binary->is_module)
		return NULL;
	return dso__has_build_id(binary->dso) ? dso__bid(binary->dso) : NULL;
}

static const char *binary__path(const struct profile_binary *binary)
{
	/* A vDSO's long name may be that of a temporary file. */
	if (dso__is_vdso(binary->dso) || binary->is_kernel)
		return dso__short_name(binary->dso);
	return dso__is_kcore(binary->dso) ? "[module]" : dso__long_name(binary->dso);
}

static size_t key__hash(long key, void *ctx __maybe_unused)
{
	return str_hash((const char *)key);
}

static bool key__equal(long a, long b, void *ctx __maybe_unused)
{
	return !strcmp((const char *)a, (const char *)b);
}

/* The binary that is the same as @like, or else a new copy of that. NULL if memory is short. */
static struct profile_binary *profile__findnew_binary(struct trace_profile *profile,
						      const struct profile_binary *like)
{
	struct profile_binary *binary;
	char key[64];

	if (IS_ERR_OR_NULL(profile->by_key))
		profile->by_key = hashmap__new(key__hash, key__equal, NULL);
	if (IS_ERR(profile->by_key))
		return NULL;

	binary__make_key(like, key, sizeof(key));
	binary = int_hash__find(profile->by_key, (long)key);
	if (binary)
		return binary;

	if (realloc_array_as_needed(profile->binaries, profile->max_binaries, profile->nr_binaries,
				    NULL))
		return NULL;
	binary = malloc(sizeof(*binary));
	if (!binary)
		return NULL;

	*binary = *like;
	binary->map = map__get(like->map);
	binary->dso = dso__get(like->dso);
	binary->key = strdup(key);
	binary->names = strlist__new(NULL, NULL);
	profile->binaries[profile->nr_binaries++] = binary;
	if (!binary->key || !binary->names ||
	    int_hash__add(profile->by_key, (long)binary->key, binary))
		return NULL;
	return binary;
}

struct profile_addr trace_profile__locate(struct trace_profile *profile, struct machine *machine,
					  struct map *map, u64 addr)
{
	struct profile_binary *binary, seen = {
		.map = map, .machine = machine, .dso = dso__get(map__dso(map)),
	};

	if (dso__kernel(seen.dso))
		binary__identify_kernel_code(&seen);
	binary = profile__findnew_binary(profile, &seen);
	if (binary && strlist__add(binary->names, binary__path(&seen)) == -ENOMEM)
		binary = NULL;
	if (binary) {
		binary->name = strlist__first(binary->names)->s;
		addr += binary->origin - seen.origin;
	}
	dso__put(seen.dso);
	return (struct profile_addr){ binary, addr };
}

int trace_profile__add_block(struct trace_profile *profile, const struct profile_block *block)
{
	u64 insns = ((block->last - block->start.addr) / block->step + 1) * block->count;

	if (realloc_array_as_needed(profile->blocks, profile->max_blocks, profile->nr_blocks, NULL))
		return -ENOMEM;
	profile->blocks[profile->nr_blocks++] = *block;
	block->start.binary->insns += insns;
	profile->insns += insns;
	return 0;
}

int trace_profile__add_call(struct trace_profile *profile, const struct profile_call *call)
{
	if (realloc_array_as_needed(profile->calls, profile->max_calls, profile->nr_calls, NULL))
		return -ENOMEM;
	profile->calls[profile->nr_calls++] = *call;
	return 0;
}

int trace_profile__add_frame(struct trace_profile *profile, struct profile_addr at, size_t caller)
{
	if (realloc_array_as_needed(profile->frames, profile->max_frames, profile->nr_frames + 1,
				    NULL))
		return -ENOMEM;
	profile->frames[++profile->nr_frames] = (struct profile_frame){ at, caller, 0 };
	return 0;
}

int trace_profile__add_visit(struct trace_profile *profile, const struct profile_visit *visit)
{
	if (realloc_array_as_needed(profile->visits, profile->max_visits, profile->nr_visits, NULL))
		return -ENOMEM;
	profile->visits[profile->nr_visits++] = *visit;
	return 0;
}

static int binary__compare(const void *left, const void *right)
{
	const struct profile_binary *a = *(void * const *)left, *b = *(void * const *)right;

	return strcmp(a->name, b->name) ?: profile__order(map__start(a->map), map__start(b->map)) ?:
	       strcmp(a->key, b->key);
}

static int addr__compare(const struct profile_addr *a, const struct profile_addr *b)
{
	return profile__order(a->binary ? a->binary->rank : 0, b->binary ? b->binary->rank : 0) ?:
	       profile__order(a->addr, b->addr);
}

/* For anything that starts with an address. Those that are far into a binary share a key. */
static u64 addr__key(const void *entry)
{
	const struct profile_addr *at = entry;
	u64 rank = at->binary ? at->binary->rank : 0;

	return rank << KEY_SHIFT | min_t(u64, at->addr, BIT_ULL(KEY_SHIFT) - 1);
}

static int block__compare(const void *left, const void *right)
{
	const struct profile_block *a = left, *b = right;

	return addr__compare(&a->start, &b->start) ?: profile__order(a->last, b->last) ?:
	       addr__compare(&a->target, &b->target) ?: a->exit - b->exit ?: a->step - b->step ?:
	       a->conditional - b->conditional;
}

static int call__compare(const void *left, const void *right)
{
	const struct profile_call *a = left, *b = right;

	return addr__compare(&a->site, &b->site) ?: addr__compare(&a->target, &b->target);
}

static int visit__compare(const void *left, const void *right)
{
	const struct profile_visit *a = left, *b = right;

	return profile__order(a->from, b->from) ?: addr__compare(&a->start, &b->start) ?:
	       a->size - b->size ?: a->exit - b->exit ?: profile__order(a->count, b->count);
}

static void profile__sort_blocks(struct trace_profile *profile)
{
	struct profile_block *blocks = profile->blocks;
	size_t nr = 0;

	array__sort(blocks, profile->nr_blocks, sizeof(*blocks), addr__key, block__compare);
	for (size_t i = 0; i < profile->nr_blocks; i++) {
		struct profile_binary *binary = blocks[i].start.binary;

		if (nr && !block__compare(&blocks[nr - 1], &blocks[i])) {
			blocks[nr - 1].count += blocks[i].count;
			continue;
		}
		if (!binary->nr_blocks++)
			binary->blocks = &blocks[nr];
		blocks[nr++] = blocks[i];
	}
	profile->nr_blocks = nr;
}

static void profile__sort_calls(struct trace_profile *profile)
{
	struct profile_call *calls = profile->calls;
	size_t nr = 1;

	array__sort(calls, profile->nr_calls, sizeof(*calls), addr__key, call__compare);
	for (size_t i = 1; i < profile->nr_calls; i++) {
		if (call__compare(&calls[nr - 1], &calls[i])) {
			calls[nr++] = calls[i];
			continue;
		}
		calls[nr - 1].count += calls[i].count;
		calls[nr - 1].cost.insns += calls[i].cost.insns;
		calls[nr - 1].cost.cycles += calls[i].cost.cycles;
	}
	profile->nr_calls = nr;
}

void trace_profile__sort(struct trace_profile *profile)
{
	if (!profile->nr_blocks)
		return;

	qsort(profile->binaries, profile->nr_binaries, sizeof(*profile->binaries), binary__compare);
	for (size_t i = 0; i < profile->nr_binaries; i++) {
		profile->binaries[i]->rank = i + 1;
		profile->binaries[i]->nr_blocks = 0;
	}
	profile__sort_blocks(profile);
	if (profile->nr_calls)
		profile__sort_calls(profile);
	if (profile->nr_visits)
		qsort(profile->visits, profile->nr_visits, sizeof(*profile->visits),
		      visit__compare);
}

void trace_profile__exit(struct trace_profile *profile)
{
	while (profile->nr_binaries--) {
		struct profile_binary *binary = profile->binaries[profile->nr_binaries];

		map__put(binary->map);
		dso__put(binary->dso);
		strlist__delete(binary->names);
		free(binary->key);
		free(binary);
	}
	hashmap__free(profile->by_key);
	free(profile->binaries);
	free(profile->blocks);
	free(profile->calls);
	free(profile->frames);
	free(profile->visits);
	memset(profile, 0, sizeof(*profile));
}
