// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <linux/bits.h>
#include <linux/zalloc.h>
#include <stdlib.h>

#include "callers.h"
#include "util/addr_location.h"
#include "util/dso-source.h"
#include "util/dso.h"
#include "util/event.h"
#include "util/evsel.h"
#include "util/int-hash.h"
#include "util/machine.h"
#include "util/map.h"
#include "util/maps.h"
#include "util/sample.h"
#include "util/symbol.h"
#include "util/thread.h"
#include "util/util.h"

#define LOOKUP_BITS	14
#define NR_LOOKUPS	BIT(LOOKUP_BITS)

/*
 * The function that @caller found at @addr. That stays true while @map is mapped there,
 * which need not be checked while the samples have the same @maps in their calls.
 * @inlined is the innermost inlined call there, up to @inlined_end, once that is not zero.
 */
struct call_lookup {
	const struct caller *caller;
	u64 addr;
	struct map *map;
	u64 maps;
	u8 cpumode;
	struct call_function function;
	const struct inlined_call *inlined;
	u64 inlined_end;
};

/* The thread is in the function at @al for the first time. */
static struct call_usage *caller__new_usage(struct caller *caller, const struct addr_location *al,
					    u64 addr)
{
	struct callers *callers = caller->callers;
	struct call_usage *usage = zalloc(sizeof(*usage));
	struct perf_sample sample = *callers->sample;
	struct addr_location filtered;

	if (!usage)
		return NULL;

	/* The filters go by a sample's ip. */
	sample.ip = addr;
	sample.cpumode = al->map ? al->cpumode : sample.cpumode;
	addr_location__init(&filtered);
	if (!machine__resolve(callers->machine, &filtered, &sample))
		usage->row = call_table__findnew(callers->table, al, filtered.filtered);
	addr_location__exit(&filtered);

	if (!usage->row || int_hash__add(caller->usages, call_table__key(al), usage))
		zfree(&usage);
	return usage;
}

/* Zero if memory is short. */
static u64 caller__function_id(struct caller *caller, const struct addr_location *al, u64 addr)
{
	return (uintptr_t)(int_hash__find(caller->usages, call_table__key(al)) ?:
			   caller__new_usage(caller, al, addr));
}

static bool lookup__holds(const struct call_lookup *lookup, const struct caller *caller, u64 addr)
{
	struct maps *maps = thread__maps(caller->thread);
	struct map *map;
	bool same;

	if (lookup->caller != caller || lookup->addr != addr || !lookup->map)
		return false;

	if (lookup->cpumode != PERF_RECORD_MISC_USER)
		maps = machine__kernel_maps(maps__machine(maps));
	map = maps__find(maps, addr);
	same = RC_CHK_EQUAL(map, lookup->map);
	map__put(map);
	return same;
}

static const struct call_function *caller__look_up(struct caller *caller,
						   struct call_lookup *lookup, u64 addr)
{
	struct call_function *function = &lookup->function;
	struct callers *callers = caller->callers;
	struct addr_location al;

	lookup->maps = callers->maps;
	if (lookup__holds(lookup, caller, addr))
		return function;

	addr_location__init(&al);
	thread__find_symbol_fb(caller->thread, callers->sample->cpumode, addr, &al);
	map__put(lookup->map);
	*lookup = (struct call_lookup){
		.caller = caller,
		.addr = addr,
		.map = map__get(al.map),
		.maps = callers->maps,
		.cpumode = al.cpumode,
	};
	if (al.sym) {
		function->entry = addr - (al.addr - al.sym->start);
		function->start = function->entry;
		function->end = function->start + (al.sym->end - al.sym->start);
		function->stub = call_stub__of(al.sym->name);
	} else if (al.map) {
		function->entry = map__start(al.map);
	}

	function->id = caller__function_id(caller, &al, addr);
	addr_location__exit(&al);
	return function->id ? function : NULL;
}

static struct call_lookup *caller__lookup(const struct caller *caller, u64 addr)
{
	return &caller->callers->lookups[hash_bits(addr ^ caller->tid, LOOKUP_BITS)];
}

static const struct call_function *callers__find(struct call_stack *stack, u64 addr)
{
	struct caller *caller = call_stack__caller(stack);
	struct call_lookup *lookup = caller__lookup(caller, addr);
	struct callers *callers = caller->callers;

	if (lookup->caller == caller && lookup->addr == addr && callers->maps &&
	    lookup->maps == callers->maps)
		return &lookup->function;
	return caller__look_up(caller, lookup, addr);
}

struct dso_source *callers__source(struct callers *callers, struct map *map)
{
	struct dso *dso = map__dso(map);
	long key = (long)RC_CHK_ACCESS(dso);
	struct dso_source *source;

	if (hashmap__find(callers->sources, key, &source))
		return source;

	source = dso_source__new(dso);
	if (!int_hash__add(callers->sources, key, source))
		return source;
	dso_source__delete(source);
	return NULL;
}

static void callers__look_up_inlined(struct callers *callers, struct call_lookup *lookup)
{
	struct dso_source *source = lookup->map ? callers__source(callers, lookup->map) : NULL;
	u64 linked, end;

	lookup->inlined_end = UINT64_MAX;
	if (!source)
		return;

	linked = map__rip_2objdump(lookup->map, map__map_ip(lookup->map, lookup->addr));
	lookup->inlined = dso_source__inlined(source, linked, &end);
	lookup->inlined_end = lookup->addr + min(end - linked, UINT64_MAX - lookup->addr);
}

static int callers__find_inlines(struct call_stack *stack, u64 addr, struct call_inlines *inlines)
{
	struct caller *caller = call_stack__caller(stack);
	struct call_lookup *lookup = caller__lookup(caller, addr);
	struct callers *callers = caller->callers;
	const struct inlined_call *call;
	struct addr_location al;

	if (!callers__find(stack, addr))
		return -ENOMEM;
	if (!lookup->inlined_end)
		callers__look_up_inlined(callers, lookup);

	/* This holds no references, so it needs no addr_location__exit(). */
	addr_location__init(&al);
	al.map = lookup->map;
	al.cpumode = lookup->cpumode;

	call = lookup->inlined;
	inlines->end = lookup->inlined_end;
	inlines->nr = call ? call->level + 1 : 0;
	if (realloc_array_as_needed(callers->inlines, callers->max_inlines, inlines->nr, NULL))
		return -ENOMEM;
	inlines->functions = callers->inlines;

	for (; call; call = call->outer) {
		struct call_function *function = &callers->inlines[call->level];

		al.sym = call->sym;
		function->entry = (uintptr_t)call;
		function->id = caller__function_id(caller, &al, addr);
		if (!function->id)
			return -ENOMEM;
	}
	return 0;
}

int callers__init(struct callers *callers)
{
	callers->fold.find = callers__find;
	callers->table = int_hash__new();
	callers->threads = int_hash__new();
	callers->sources = int_hash__new();
	callers->lookups = calloc(NR_LOOKUPS, sizeof(*callers->lookups));
	return callers->table && callers->threads && callers->sources && callers->lookups ?
	       0 : -ENOMEM;
}

static void caller__delete(void *value)
{
	struct caller *caller = value;

	int_hash__delete(&caller->usages, free);
	call_stack__exit(&caller->stack);
	thread__put(caller->thread);
	free(caller);
}

static void source__delete(void *value)
{
	dso_source__delete(value);
}

void callers__exit(struct callers *callers)
{
	int_hash__delete(&callers->threads, caller__delete);
	for (size_t i = 0; callers->lookups && i < NR_LOOKUPS; i++)
		map__put(callers->lookups[i].map);
	zfree(&callers->lookups);
	call_table__delete(&callers->table);
	int_hash__delete(&callers->sources, source__delete);
	zfree(&callers->inlines);
}

struct caller *callers__findnew(struct callers *callers, const struct perf_sample *sample,
				struct machine *machine)
{
	/* Each CPU has an idle task and may have a guest, and they all have the ID 0. */
	long key = sample->tid ? (long)(int)sample->tid :
				 -4L - 2 * (s16)sample->cpu - !machine__is_host(machine);
	struct caller *caller = callers->latest;

	if (caller && sample->calls && sample->calls->follows &&
	    sample->calls->follows == caller->stack.last_id)
		return caller;

	caller = int_hash__findnew(callers->threads, key, callers->caller_size);
	if (caller && !caller->usages) {
		caller->stack.fold = &callers->fold;
		caller->stack.find_inlines = callers->show_inlined ? callers__find_inlines : NULL;
		caller->callers = callers;
		caller->tid = sample->tid;
		caller->guest = !sample->tid && !machine__is_host(machine);
		caller->usages = int_hash__new();
	}
	if (!caller || !caller->usages)
		return NULL;

	thread__put(caller->thread);
	caller->thread = machine__findnew_thread(machine, sample->pid, sample->tid);
	callers->latest = caller->thread ? caller : NULL;
	return callers->latest;
}

/* The threads of a guest are not known, so its samples are those of its idle task. */
const char *caller__comm(const struct caller *caller)
{
	return caller->guest ? "guest" : thread__comm_str(caller->thread);
}

int callers__take(struct callers *callers, struct perf_sample *sample, struct machine *machine)
{
	struct perf_event_attr *attr = &sample->evsel->core.attr;
	bool timed = attr->sample_type & PERF_SAMPLE_TIME && sample->time != (u64)-1;
	struct call_branch *branch = &callers->branch;
	struct caller *caller;

	if (!(sample->flags & PERF_IP_FLAG_BRANCH) || !is_bts_event(attr))
		return 0;

	branch->ip = sample->ip;
	branch->addr = sample->addr;
	branch->flags = sample->flags;
	branch->clock.time = timed ? sample->time : 0;
	branch->clock.insns = sample->calls ? sample->calls->insns : 0;
	callers->traced = true;
	callers->timed |= branch->clock.time;

	caller = callers__findnew(callers, sample, machine);
	if (!caller)
		return -ENOMEM;
	if (thread__is_filtered(caller->thread))
		return 0;

	if (!sample->calls)
		callers->guessed = call_stack__guess_calls(&caller->stack, branch, caller->thread,
							   sample->cpu);
	callers->calls = sample->calls ?: &callers->guessed;
	callers->maps = callers->calls->maps;
	callers->sample = sample;
	callers->machine = machine;
	return 1;
}

int callers__finish(struct callers *callers)
{
	struct hashmap_entry *entry;
	size_t bucket;
	int err = 0;

	hashmap__for_each_entry(callers->threads, entry, bucket) {
		struct caller *caller = entry->pvalue;

		err = err ?: call_stack__cut(&caller->stack, (struct call_clock){ 0 });
	}
	return err;
}
