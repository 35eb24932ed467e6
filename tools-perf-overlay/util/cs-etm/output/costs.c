// SPDX-License-Identifier: GPL-2.0
#include <errno.h>

#include "costs.h"
#include "tally.h"
#include "util/int-hash.h"
#include "util/intlist.h"
#include "util/thread.h"

/* The calls of one thread, whose clock has @cycles as its time. It may be @unwanted. */
struct cs_etm_thread_costs {
	struct cs_etm_folder folder;
	struct cs_etm_tally *tally;
	u64 cycles;
	bool unwanted;
};

static struct cs_etm_thread_costs *call_stack__thread(struct call_stack *stack)
{
	return container_of(stack, struct cs_etm_thread_costs, folder.stack);
}

static u64 folder__locate(const struct cs_etm_folder *folder, u64 addr)
{
	struct cs_etm_locator locator = { .size = 0 };

	return cs_etm_locator__find(&locator, folder->memory, &folder->place, addr);
}

const struct call_function *cs_etm_folder__find(struct call_stack *stack, u64 addr)
{
	struct cs_etm_folder *folder = container_of(stack, struct cs_etm_folder, stack);
	struct cs_etm_function function = cs_etm_folder__function(folder, addr);

	folder->found = (struct call_function){
		/* All the code of a file that has no name is one function. */
		.id = function.start ?: cs_etm_location__image(folder__locate(folder, addr)),
		.entry = function.start,
		.start = function.part.start,
		.end = function.part.start + function.part.size,
		.stub = function.stub,
	};
	return &folder->found;
}

/* Turn the two ends of @site into locations. It is from zero if either has none. */
static struct call_site folder__locate_site(const struct cs_etm_folder *folder,
					    struct call_site site)
{
	site.from = site.from ? folder__locate(folder, site.from) : 0;
	site.to = site.from ? folder__locate(folder, site.to) : 0;
	if (!cs_etm_location__image(site.from) || !cs_etm_location__image(site.to))
		site.from = 0;
	return site;
}

static int costs__enter(struct call_stack *stack, struct call_frame *frame, struct call_site site)
{
	struct cs_etm_thread_costs *thread = call_stack__thread(stack);

	site = folder__locate_site(&thread->folder, site);
	cs_etm_folder__enter(&thread->folder, frame, site.from, site.to, site.again);
	if (!site.from)
		return 0;
	return cs_etm_tally__add(thread->tally, site.from, site.to, CS_ETM_COST_CALLS, 1);
}

static int costs__leave(struct call_stack *stack, const struct call_frame *frame,
			bool cut __maybe_unused)
{
	u64 from = frame->priv[CS_ETM_PRIV_SITE], to = frame->priv[CS_ETM_PRIV_TARGET];
	struct cs_etm_tally *tally = call_stack__thread(stack)->tally;

	if (!from)
		return 0;
	return cs_etm_tally__add(tally, from, to, CS_ETM_COST_INSNS,
				 stack->now.insns - frame->began.insns) ?:
	       cs_etm_tally__add(tally, from, to, CS_ETM_COST_CYCLES,
				 stack->now.time - frame->began.time);
}

static const struct call_fold costs_fold = { cs_etm_folder__find, costs__enter, costs__leave };

int cs_etm_costs__init(struct cs_etm_costs *costs, struct intlist *pids)
{
	costs->threads = int_hash__new();
	costs->pids = pids;
	return costs->threads ? cs_etm_tally__init(&costs->tally) : -ENOMEM;
}

static void thread_costs__delete(void *value)
{
	struct cs_etm_thread_costs *thread = value;

	call_stack__exit(&thread->folder.stack);
	free(thread);
}

void cs_etm_costs__exit(struct cs_etm_costs *costs)
{
	int_hash__delete(&costs->threads, thread_costs__delete);
	cs_etm_tally__exit(&costs->tally);
}

/* Make @costs->latest that of @task, with the code of @unit. */
static int costs__switch(struct cs_etm_costs *costs, struct cs_etm_unit_stacks *unit,
			 struct cs_etm_task *task)
{
	struct cs_etm_thread_costs *thread = costs->latest;

	if (!thread || thread->folder.place.task != task) {
		thread = int_hash__findnew(costs->threads, (long)task, sizeof(*thread));
		if (!thread)
			return -ENOMEM;
		thread->folder.stack.fold = &costs_fold;
		thread->folder.place = (struct cs_etm_place){ task, -1, CS_ETM_EL_UNKNOWN };
		thread->tally = &costs->tally;
		thread->unwanted = costs->pids &&
				   !intlist__has_entry(costs->pids, thread__pid(task->thread));
		costs->latest = thread;
	}
	thread->folder.memory = unit->memory;
	thread->folder.functions = unit->shared->functions;
	return 0;
}

/* The thread that made the digest did not know which functions were already on the stack. */
static int thread_costs__add_total(struct cs_etm_thread_costs *thread,
				   const struct call_total *total)
{
	struct cs_etm_folder *folder = &thread->folder;
	struct call_site site = { .from = total->from, .to = total->addr };
	bool paid = cs_etm_folder__is_paid(folder, folder->stack.nr,
					   cs_etm_folder__find(&folder->stack, site.to)->id);

	site = folder__locate_site(folder, site);
	if (!site.from)
		return 0;
	return cs_etm_tally__add(thread->tally, site.from, site.to, CS_ETM_COST_CALLS,
				 total->calls) ?:
	       cs_etm_tally__add(thread->tally, site.from, site.to, CS_ETM_COST_INSNS,
				 paid ? 0 : total->total);
}

int cs_etm_costs__branch(struct cs_etm_costs *costs, struct cs_etm_unit_stacks *unit,
			 const struct cs_etm_event *event, const struct call_total *totals,
			 u32 nr_totals)
{
	struct cs_etm_task *task = unit->place.task;
	struct call_branch branch = {
		.ip = event->ip,
		.addr = event->target,
		.flags = event->flags,
		.clock.insns = task->insns + event->insns_ahead,
	};
	int err = costs__switch(costs, unit, task);
	struct sample_calls calls;

	if (err || costs->latest->unwanted)
		return err;

	branch.clock.time = costs->latest->cycles;
	cs_etm_unit_stacks__describe(unit, ++costs->nr_branches, &calls);
	err = call_stack__branch(&costs->latest->folder.stack, &branch, &calls);
	for (u32 i = 0; !err && i < nr_totals; i++)
		err = thread_costs__add_total(costs->latest, &totals[i]);
	return err;
}

int cs_etm_costs__cycles(struct cs_etm_costs *costs, struct cs_etm_unit_stacks *unit,
			 const struct cs_etm_event *event, u64 cycles)
{
	int err = costs__switch(costs, unit, event->place.task);

	if (err || costs->latest->unwanted)
		return err;
	costs->latest->cycles += cycles;
	return cs_etm_tally__add(&costs->tally, folder__locate(&costs->latest->folder, event->ip),
				 0, CS_ETM_COST_OWN_CYCLES, cycles);
}

int cs_etm_costs__finish(struct cs_etm_costs *costs)
{
	struct hashmap_entry *entry;
	size_t bucket;
	int err = 0;

	hashmap__for_each_entry(costs->threads, entry, bucket) {
		struct cs_etm_thread_costs *thread = entry->pvalue;
		struct call_clock end = { thread->cycles, thread->folder.place.task->insns };

		err = err ?: call_stack__cut(&thread->folder.stack, end);
	}
	return err;
}
