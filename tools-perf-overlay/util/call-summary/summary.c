// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <linux/bits.h>
#include <linux/kernel.h>
#include <linux/zalloc.h>
#include <stdlib.h>

#include "stack.h"
#include "summary.h"
#include "util/addr_location.h"
#include "util/debug.h"
#include "util/event.h"
#include "util/evsel.h"
#include "util/machine.h"
#include "util/map.h"
#include "util/maps.h"
#include "util/sample-calls.h"
#include "util/sample.h"
#include "util/symbol.h"
#include "util/thread-stack.h"
#include "util/thread.h"

/**
 * struct caller - one thread
 * @stack: its open calls
 * @thread: perf's own, which may change if the ID is used again
 * @sample: the id of its latest sample
 * @depth: after that
 * @ip: of that
 * @addr: of that
 * @flags: of that
 */
struct caller {
	struct call_stack stack;
	struct thread *thread;
	u64 sample;
	u32 depth;
	u64 ip;
	u64 addr;
	u32 flags;
};

#define LOOKUP_BITS	14
#define NR_LOOKUPS	BIT(LOOKUP_BITS)

/* What @caller found at @addr, which holds for as long as @map is there, as at @maps. */
struct lookup {
	const struct caller *caller;
	u64 addr;
	struct map *map;
	u64 maps;
	bool kernel;
	struct call_code code;
};

/**
 * struct call_summary - all that is kept
 * @table: the functions
 * @callers: struct caller, by thread
 * @latest: that of the last sample
 * @lookups: a cache, by address
 * @traced: there has been a branch
 * @timed: and it had a time
 */
struct call_summary {
	struct call_table table;
	struct hashmap callers;
	struct caller *latest;
	struct lookup lookups[NR_LOOKUPS];
	bool traced;
	bool timed;
};

/* One sample on its way through. */
struct step {
	struct call_summary *summary;
	struct caller *caller;
	struct perf_sample *sample;
	struct machine *machine;
	u64 maps;
};

struct call_summary *call_summary__new(void)
{
	struct call_summary *summary = zalloc(sizeof(*summary));

	if (summary) {
		call_table__init(&summary->table);
		call_hash__init(&summary->callers);
	}
	return summary;
}

void call_summary__delete(struct call_summary *summary)
{
	struct hashmap_entry *entry;
	size_t bucket;

	if (!summary)
		return;

	hashmap__for_each_entry((&summary->callers), entry, bucket) {
		struct caller *caller = entry->pvalue;

		call_stack__exit(&caller->stack);
		thread__put(caller->thread);
		free(caller);
	}
	hashmap__clear(&summary->callers);
	for (size_t i = 0; i < NR_LOOKUPS; i++)
		map__put(summary->lookups[i].map);
	call_table__exit(&summary->table);
	free(summary);
}

static struct caller *call_summary__caller(struct call_summary *summary,
					   const struct perf_sample *sample,
					   struct machine *machine)
{
	/* Each CPU has an idle task, and they all have the ID 0. */
	long key = sample->tid ? (long)(int)sample->tid : -3L - (s16)sample->cpu;
	struct caller *caller = summary->latest;

	if (caller && sample->calls && sample->calls->follows == caller->sample && caller->sample)
		return caller;

	caller = call_hash__find(&summary->callers, key);
	if (!caller) {
		caller = zalloc(sizeof(*caller));
		if (!caller || call_hash__add(&summary->callers, key, caller)) {
			free(caller);
			return NULL;
		}
		call_stack__init(&caller->stack, sample->tid);
	}

	thread__put(caller->thread);
	caller->thread = machine__findnew_thread(machine, sample->pid, sample->tid);
	summary->latest = caller->thread ? caller : NULL;
	return summary->latest;
}

/* The thread is in the function at @al for the first time. */
static struct call_usage *step__new_usage(const struct step *step, const struct addr_location *al,
					  u64 addr)
{
	struct call_usage *usage = zalloc(sizeof(*usage));
	struct perf_sample sample = *step->sample;
	struct addr_location filtered;

	if (!usage)
		return NULL;

	/* The filters go by a sample's ip. */
	sample.ip = addr;
	sample.cpumode = al->map ? al->cpumode : sample.cpumode;
	addr_location__init(&filtered);
	if (!machine__resolve(step->machine, &filtered, &sample))
		usage->row = call_table__findnew(&step->summary->table, &filtered);
	addr_location__exit(&filtered);

	if (!usage->row || call_hash__add(&step->caller->stack.usages, call_table__key(al), usage))
		zfree(&usage);
	return usage;
}

static bool lookup__holds(const struct lookup *lookup, const struct caller *caller, u64 addr)
{
	struct maps *maps = thread__maps(caller->thread);
	struct map *map;
	bool same;

	if (lookup->caller != caller || lookup->addr != addr || !lookup->map)
		return false;

	map = maps__find(lookup->kernel ? machine__kernel_maps(maps__machine(maps)) : maps, addr);
	same = RC_CHK_EQUAL(map, lookup->map);
	map__put(map);
	return same;
}

static const struct call_code *step__look_up(const struct step *step, struct lookup *lookup,
					     u64 addr)
{
	struct call_code *code = &lookup->code;
	struct addr_location al;

	lookup->maps = step->maps;
	if (lookup__holds(lookup, step->caller, addr))
		return code;

	addr_location__init(&al);
	thread__find_symbol_fb(step->caller->thread, step->sample->cpumode, addr, &al);
	map__put(lookup->map);
	*lookup = (struct lookup){
		.caller = step->caller,
		.addr = addr,
		.map = map__get(al.map),
		.maps = step->maps,
		.kernel = al.cpumode != PERF_RECORD_MISC_USER,
	};
	if (al.sym) {
		code->start = addr - (al.addr - al.sym->start);
		code->end = code->start + (al.sym->end - al.sym->start);
	} else if (al.map) {
		code->start = map__start(al.map);
	}

	code->usage = call_hash__find(&step->caller->stack.usages, call_table__key(&al)) ?:
		      step__new_usage(step, &al, addr);
	addr_location__exit(&al);
	return code->usage ? code : NULL;
}

/* The function at @addr, or NULL if memory is short. It lasts until the next call. */
static inline const struct call_code *step__find_code(const struct step *step, u64 addr)
{
	size_t slot = hash_bits(addr ^ step->sample->tid, LOOKUP_BITS);
	struct lookup *lookup = &step->summary->lookups[slot];

	if (lookup->caller == step->caller && lookup->addr == addr && step->maps &&
	    lookup->maps == step->maps)
		return &lookup->code;
	return step__look_up(step, lookup, addr);
}

static bool call_stack__runs(const struct call_stack *stack, u64 addr, u32 depth)
{
	const struct call_frame *top = call_stack__top(stack);

	return top && top->depth == depth && addr >= top->code.start && addr < top->code.end;
}

/* The thread is at @addr. A call that this begins is @at_start or @within, as @addr is. */
static inline int step__go_to(const struct step *step, u64 addr, u32 depth,
			      enum call_entry at_start, enum call_entry within)
{
	struct call_stack *stack = &step->caller->stack;
	const struct call_code *code;

	if (!addr || call_stack__runs(stack, addr, depth))
		return 0;

	code = step__find_code(step, addr);
	if (!code)
		return -ENOMEM;
	return call_stack__enter(stack, code, addr, depth, addr == code->start ? at_start : within);
}

/* Whether trace that begins at @addr goes on from where it stopped. */
static bool caller__resumes_at(const struct caller *caller, u64 addr)
{
	return caller->flags & PERF_IP_FLAG_TRACE_END &&
	       (addr == caller->addr || addr - caller->ip <= MAX_INSN);
}

/* Where the decoder gives no calls, perf's thread stack has their number. */
static struct sample_calls caller__guess_calls(const struct caller *caller,
					       const struct perf_sample *sample)
{
	u32 depth = thread_stack__depth(caller->thread, sample->cpu);
	bool called_out = caller->flags & PERF_IP_FLAG_CALL && caller->addr;
	bool follows = !(caller->flags & PERF_IP_FLAG_TRACE_END);

	if (sample->flags & PERF_IP_FLAG_TRACE_BEGIN)
		follows = caller__resumes_at(caller, sample->addr) &&
			  depth + called_out >= caller->depth;

	return (struct sample_calls){
		.id = 1,
		.follows = follows,
		.depth = depth,
		.kept = min(depth, caller->depth),
	};
}

/* The calls before this branch are not those of the last one. */
static int step__start_over(const struct step *step, const struct sample_calls *calls, u64 time)
{
	const struct perf_sample *sample = step->sample;
	bool begins = sample->flags & PERF_IP_FLAG_TRACE_BEGIN;
	bool is_call = sample->flags & PERF_IP_FLAG_CALL;
	bool is_return = sample->flags & PERF_IP_FLAG_RETURN;
	int err = 0;

	call_stack__cut(&step->caller->stack, time);
	for (u32 i = 0; calls->caller && i < calls->depth && !err; i++)
		err = step__go_to(step, calls->caller(calls, i), i, CALL_ENTRY_UNSEEN,
				  CALL_ENTRY_UNSEEN);

	/* Where trace begins, even the start of a function may be the top of a loop. */
	return err ?: step__go_to(step, sample->addr ?: sample->ip, calls->depth,
				  begins || is_return || !sample->addr ? CALL_ENTRY_UNSEEN :
									 CALL_ENTRY_SEEN,
				  is_call && sample->addr ? CALL_ENTRY_SEEN : CALL_ENTRY_UNSEEN);
}

static int step__follow(const struct step *step, const struct sample_calls *calls, u64 time)
{
	const struct perf_sample *sample = step->sample;
	struct call_stack *stack = &step->caller->stack;
	u32 before = step->caller->depth;
	enum call_entry within = CALL_ENTRY_SEEN;
	int err = 0;

	/* With no calls on either side, only the address can tie the two together. */
	if (sample->flags & PERF_IP_FLAG_TRACE_BEGIN && !before && !calls->depth &&
	    !caller__resumes_at(step->caller, sample->addr) &&
	    !call_stack__runs(stack, sample->addr, 0)) {
		call_stack__cut(stack, time);
		return step__go_to(step, sample->addr, 0, CALL_ENTRY_SEEN, CALL_ENTRY_UNSEEN);
	}

	/* One function can run on into the next, with no branch. */
	if (!(sample->flags & PERF_IP_FLAG_ASYNC))
		err = step__go_to(step, sample->ip, before, CALL_ENTRY_SEEN, CALL_ENTRY_SEEN);

	call_stack__advance(stack, time);
	/* A return ends its function, even if it does not go to a call that was seen. */
	if (sample->flags & PERF_IP_FLAG_RETURN && calls->kept == before) {
		call_stack__return(stack, before);
		within = CALL_ENTRY_UNSEEN;
	} else {
		call_stack__return(stack, calls->kept + 1);
	}

	if (calls->kept < before || sample->flags & PERF_IP_FLAG_TRACE_BEGIN)
		within = CALL_ENTRY_UNSEEN;
	if (!calls->depth && (before || sample->flags & PERF_IP_FLAG_RETURN))
		within = CALL_ENTRY_OUTER;

	for (u32 i = calls->kept + 1; calls->caller && i < calls->depth && !err; i++)
		err = step__go_to(step, calls->caller(calls, i), i, CALL_ENTRY_UNSEEN,
				  CALL_ENTRY_UNSEEN);
	return err ?: step__go_to(step, sample->addr, calls->depth, CALL_ENTRY_SEEN, within);
}

int call_summary__add(struct call_summary *summary, struct perf_sample *sample,
		      struct machine *machine)
{
	struct perf_event_attr *attr = &sample->evsel->core.attr;
	bool timed = attr->sample_type & PERF_SAMPLE_TIME && sample->time != (u64)-1;
	struct step step = { summary, NULL, sample, machine, 0 };
	u64 time = timed ? sample->time : 0;
	struct sample_calls calls;
	struct caller *caller;
	int err;

	if (!(sample->flags & PERF_IP_FLAG_BRANCH) || !is_bts_event(attr))
		return 0;
	summary->traced = true;
	summary->timed |= time;

	caller = call_summary__caller(summary, sample, machine);
	if (!caller)
		return -ENOMEM;
	if (thread__is_filtered(caller->thread))
		return 0;

	step.caller = caller;
	calls = sample->calls ? *sample->calls : caller__guess_calls(caller, sample);
	step.maps = calls.maps;
	if (calls.follows && calls.follows == caller->sample) {
		err = step__follow(&step, &calls, time);
	} else {
		/* With no gap, the thread has changed stacks, and ran until it did. */
		if (sample->calls && !calls.follows && sample->ip &&
		    call_stack__runs(&caller->stack, sample->ip, caller->depth))
			call_stack__advance(&caller->stack, time);
		err = step__start_over(&step, &calls, time);
	}

	caller->sample = calls.id;
	caller->depth = calls.depth;
	caller->ip = sample->ip;
	caller->addr = sample->addr;
	caller->flags = sample->flags;
	return err;
}

int call_summary__fprintf(struct call_summary *summary, FILE *fp)
{
	struct hashmap_entry *entry;
	size_t bucket;
	int err;

	if (!summary->traced) {
		pr_err("No branches to summarize: --call-summary needs an instruction trace, within any --time and --cpu.\n");
		return -ENODATA;
	}
	if (!summary->timed)
		pr_warning("The trace has no times, so calls are only counted.\n");

	hashmap__for_each_entry((&summary->callers), entry, bucket)
		call_stack__cut(&((struct caller *)entry->pvalue)->stack, 0);

	err = call_table__fprintf(&summary->table, summary->timed, fp);
	if (err == -ENODATA)
		pr_err("No function is left by --comms, --pid, --tid, --symbols, --dsos or --graph-function.\n");
	else if (err)
		pr_err("Not enough memory to sort the calls.\n");
	return err;
}
