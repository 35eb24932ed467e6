// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <linux/zalloc.h>
#include <stdlib.h>
#include <string.h>

#include "profile.h"
#include "util/build-id.h"
#include "util/dso.h"
#include "util/machine.h"
#include "util/map.h"
#include "util/util.h"
#include "util/vdso.h"

static bool binary__has_map(const struct profile_binary *binary, struct map *map)
{
	struct dso *ours = map__dso(binary->map), *theirs = map__dso(map);

	/* One kcore file has the kernel and all the modules. */
	if (dso__kernel(ours) || dso__kernel(theirs))
		return RC_CHK_EQUAL(ours, theirs) && map__start(binary->map) == map__start(map);
	if (RC_CHK_EQUAL(ours, theirs))
		return true;

	/* A file that is installed again, or in several containers, has several inodes. */
	return dso__has_build_id(ours) && dso__build_id_equal(theirs, dso__bid(ours)) &&
	       !strcmp(dso__long_name(ours), dso__long_name(theirs));
}

struct profile_binary *trace_profile__findnew_binary(struct trace_profile *profile,
						     struct machine *machine, struct map *map)
{
	struct dso *dso = map__dso(map);
	struct profile_binary *binary;

	for (size_t i = 0; i < profile->nr_binaries; i++) {
		if (binary__has_map(profile->binaries[i], map))
			return profile->binaries[i];
	}

	if (realloc_array_as_needed(profile->binaries, profile->max_binaries, profile->nr_binaries,
				    NULL))
		return NULL;
	binary = zalloc(sizeof(*binary));
	if (!binary)
		return NULL;

	binary->map = map__get(map);
	binary->machine = machine;
	binary->is_kernel = dso__kernel(dso) && RC_CHK_EQUAL(map, machine__kernel_map(machine));
	/* A vDSO's long name may be that of a temporary file. */
	if (dso__is_vdso(dso) || binary->is_kernel)
		binary->name = dso__short_name(dso);
	else
		binary->name = dso__is_kcore(dso) ? "[module]" : dso__long_name(dso);
	profile->binaries[profile->nr_binaries++] = binary;
	return binary;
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

static int binary__compare(const void *left, const void *right)
{
	const struct profile_binary *a = *(void * const *)left, *b = *(void * const *)right;

	return strcmp(a->name, b->name) ?: profile__order(map__start(a->map), map__start(b->map));
}

static int addr__compare(const struct profile_addr *a, const struct profile_addr *b)
{
	return profile__order(a->binary ? a->binary->rank : 0, b->binary ? b->binary->rank : 0) ?:
	       profile__order(a->addr, b->addr);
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

static void profile__sort_blocks(struct trace_profile *profile)
{
	struct profile_block *blocks = profile->blocks;
	size_t nr = 0;

	qsort(blocks, profile->nr_blocks, sizeof(*blocks), block__compare);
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

	qsort(calls, profile->nr_calls, sizeof(*calls), call__compare);
	for (size_t i = 1; i < profile->nr_calls; i++) {
		if (call__compare(&calls[nr - 1], &calls[i])) {
			calls[nr++] = calls[i];
			continue;
		}
		calls[nr - 1].count += calls[i].count;
		calls[nr - 1].insns += calls[i].insns;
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
}

void trace_profile__exit(struct trace_profile *profile)
{
	while (profile->nr_binaries--) {
		map__put(profile->binaries[profile->nr_binaries]->map);
		free(profile->binaries[profile->nr_binaries]);
	}
	free(profile->binaries);
	free(profile->blocks);
	free(profile->calls);
	memset(profile, 0, sizeof(*profile));
}
