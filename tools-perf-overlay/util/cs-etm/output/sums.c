// SPDX-License-Identifier: GPL-2.0
#include <errno.h>

#include "player.h"
#include "sums.h"
#include "util/arm-insn.h"
#include "util/auxtrace.h"
#include "util/callchain.h"
#include "util/int-hash.h"
#include "util/machine.h"
#include "util/sample.h"
#include "util/symbol_conf.h"
#include "util/thread.h"
#include "util/util.h"

/* Many threads on many CPUs may all run the same code. Beyond these, they are delivered early. */
#define MAX_OTHER_SLOTS	(2 << 20)
#define MAX_NODES	(4 << 20)

/* The shape of a count that is to be a sample has its kind, and above that its enum sample_sum. */
#define SUM_SHIFT	8

/* @parallelism is how many threads were running, by which perf report weighs the latency. */
struct sum {
	struct cs_etm_tally tally;
	struct cs_etm_place place;
	int parallelism;
	struct sum *next;
};

/* @node is in the list of all threads, and @sibling in that of its process. */
struct thread_sums {
	struct list_head node;
	struct hlist_node sibling;
	struct cs_etm_task *task;
	struct sum *first;
};

int cs_etm_sums__init(struct cs_etm_sums *sums, struct cs_etm_synth *synth,
		      struct cs_etm_tree_options options)
{
	*sums = (struct cs_etm_sums){
		.synth = synth, .by_task = int_hash__new(), .by_pid = int_hash__new(),
	};
	INIT_LIST_HEAD(&sums->threads);
	return sums->by_task && sums->by_pid ? cs_etm_call_tree__init(&sums->tree, options) :
					       -ENOMEM;
}

static void thread_sums__delete(void *value)
{
	struct thread_sums *thread = value;

	while (thread->first) {
		struct sum *sum = thread->first;

		thread->first = sum->next;
		cs_etm_tally__exit(&sum->tally);
		free(sum);
	}
	if (thread->task) {
		list_del(&thread->node);
		hlist_del(&thread->sibling);
	}
	free(thread);
}

void cs_etm_sums__exit(struct cs_etm_sums *sums)
{
	int_hash__delete(&sums->by_task, thread_sums__delete);
	int_hash__delete(&sums->by_pid, free);
	cs_etm_call_tree__exit(&sums->tree);
	zfree(&sums->chain);
}

static u32 place__insn_size(const struct cs_etm_place *place, const struct cs_etm_range *range,
			    u64 ip)
{
	u8 bytes[2] = { 0 };

	if (!cs_etm_range__is_in(range, CS_ETM_T32))
		return 4;
	thread__memcpy(place->task->thread, place->task->machine, bytes, ip, sizeof(bytes), NULL);
	return t32_insn_size(bytes[0] | bytes[1] << 8);
}

/* Add to the sample of the instructions at @ip, under the callers that end at @node. */
static int sums__add_insns(const struct cs_etm_sums *sums, struct cs_etm_tally *samples, u64 ip,
			   u64 node, enum sample_sum sum, u64 count)
{
	const struct cs_etm_node *nodes = sums->tree.nodes;
	bool by_caller = sums->synth->opts->sum_callers && sums->tree.options.functions;
	u32 kind = CS_ETM_SYNTH_INSTRUCTIONS;
	int err = 0;

	if (node == CS_ETM_COUNTED_AGAIN)
		return cs_etm_tally__add(samples, ip, 0, kind | SAMPLE_SUM_ANNOTATION << SUM_SHIFT,
					 count);

	/* A tool takes about a microsecond for each frame of each chain, so spare it those. */
	for (; !err && node && by_caller; node = nodes[node].parent) {
		if (!nodes[node].recurs && nodes[node].addr != ip)
			err = cs_etm_tally__add(samples, nodes[node].addr, 0,
						kind | SAMPLE_SUM_CALLER << SUM_SHIFT, count);
	}
	return err ?: cs_etm_tally__add(samples, ip, node, kind | sum << SUM_SHIFT, count);
}

/* Ranges overlap. Add what @slot says to @samples, by address, target or callers, and shape. */
static int sums__expand(const struct cs_etm_sums *sums, const struct cs_etm_place *place,
			const struct cs_etm_count *slot, struct cs_etm_tally *samples)
{
	const struct cs_etm_range range = cs_etm_count__range(slot);
	bool insns = cs_etm_synth__wants(sums->synth, CS_ETM_SYNTH_INSTRUCTIONS);
	bool chains = sums->tree.options.chains;
	bool branches = !chains && cs_etm_synth__wants(sums->synth, CS_ETM_SYNTH_BRANCHES);
	int err = 0;

	if (!slot->shape) {
		const struct cs_etm_node *node = &sums->tree.nodes[slot->from];

		if (slot->to == CS_ETM_SYNTH_INSTRUCTIONS)
			return sums__add_insns(sums, samples, node->addr, node->parent,
					       SAMPLE_SUM_FUNCTION, insns ? slot->count : 0);
		return cs_etm_tally__add(samples, node->addr, 0,
					 slot->to | SAMPLE_SUM_FUNCTION << SUM_SHIFT,
					 branches ? slot->count : 0);
	}

	if (branches && slot->to && range.flags & CS_ETM_RANGE_TAKEN)
		err = cs_etm_tally__add(samples, cs_etm_range__last_ip(&range), slot->to,
					CS_ETM_SYNTH_BRANCHES | SAMPLE_SUM_ADDRESS << SUM_SHIFT,
					slot->count);
	for (u64 ip = range.start; insns && !err && ip - range.start < range.size;
	     ip += place__insn_size(place, &range, ip))
		err = sums__add_insns(sums, samples, ip, chains ? slot->to : 0, SAMPLE_SUM_ADDRESS,
				      slot->count);
	return err;
}

/* Give @sample the call chain of its address under @node. */
static int sums__add_chain(struct cs_etm_sums *sums, struct machine *machine, u32 node,
			   struct perf_sample *sample)
{
	const struct cs_etm_node *nodes = sums->tree.nodes;
	/* Each address may need a marker of its context. */
	size_t size = 2 * (nodes[node].depth + 1);
	u64 context = 0;

	if (realloc_array_as_needed(sums->chain, sums->max_chain, size, NULL))
		return -ENOMEM;
	sample->callchain = (struct ip_callchain *)sums->chain;
	sample->callchain->nr = 0;
	for (u64 ip = sample->ip;; ip = nodes[node].addr, node = nodes[node].parent) {
		cs_etm_chain__add(sample->callchain, size, &context, ip,
				  cs_etm_machine__in_kernel(machine, CS_ETM_EL_UNKNOWN, ip));
		if (!node)
			return 0;
	}
}

static int sums__deliver_one(struct cs_etm_sums *sums, const struct sum *sum,
			     const struct cs_etm_count *slot)
{
	struct cs_etm_place place = sum->place;
	struct thread *thread = place.task->thread;
	struct perf_sample sample;

	perf_sample__init(&sample, /*all=*/true);
	sample.ip = slot->from;
	sample.period = slot->count;
	sample.pid = thread__pid(thread);
	sample.tid = thread__tid(thread);
	sample.cpu = place.cpu;
	sample.time = sums->synth->clock->now;
	sample.sum = sums->synth->add_up ? SAMPLE_SUM_SAMPLES : slot->shape >> SUM_SHIFT;
	/* User code can be a caller of the kernel's. */
	if (sample.sum == SAMPLE_SUM_CALLER)
		place.el = CS_ETM_EL_UNKNOWN;
	sample.cpumode = cs_etm_place__cpumode(&place, sample.ip);

	if (!sums->tree.options.chains)
		sample.addr = slot->to;
	else if (sums__add_chain(sums, place.task->machine, slot->to, &sample))
		return -ENOMEM;
	return cs_etm_synth__deliver(sums->synth, slot->shape & (BIT(SUM_SHIFT) - 1), &sample);
}

static int count__compare(const void *left, const void *right)
{
	const struct cs_etm_count *a = left, *b = right;

	if (a->shape != b->shape)
		return a->shape < b->shape ? -1 : 1;
	if (a->from != b->from)
		return a->from < b->from ? -1 : 1;
	return a->to < b->to ? -1 : a->to > b->to;
}

/* Move the counts to the front of @samples, in order. It is then no longer a table. */
static void samples__sort(struct cs_etm_tally *samples)
{
	const struct cs_etm_count *slot = NULL;
	size_t nr = 0;

	while ((slot = cs_etm_tally__next(samples, slot)))
		samples->slots[nr++] = *slot;
	qsort(samples->slots, nr, sizeof(*samples->slots), count__compare);
}

static int sums__deliver(struct cs_etm_sums *sums, const struct sum *sum)
{
	struct machine *machine = sum->place.task->machine;
	int parallelism = machine->parallelism;
	const struct cs_etm_count *slot = NULL;
	struct cs_etm_tally samples;
	int err = cs_etm_tally__init(&samples);

	while (!err && (slot = cs_etm_tally__next(&sum->tally, slot)))
		err = sums__expand(sums, &sum->place, slot, &samples);

	/* perf's trees of symbols and entries stay in the CPU's cache for neighbouring samples. */
	if (!err)
		samples__sort(&samples);
	machine->parallelism = sum->parallelism;
	for (size_t i = 0; !err && i < samples.nr; i++)
		err = sums__deliver_one(sums, sum, &samples.slots[i]);
	machine->parallelism = parallelism;
	cs_etm_tally__exit(&samples);
	return err;
}

static void sums__set_latest(struct cs_etm_sums *sums, struct cs_etm_tally *tally)
{
	sums->other_slots += sums->latest ? sums->latest->nr_slots : 0;
	sums->other_slots -= tally ? tally->nr_slots : 0;
	sums->latest = tally;
}

static int sums__flush_thread(struct cs_etm_sums *sums, struct thread_sums *thread)
{
	int err = 0;

	sums__set_latest(sums, NULL);
	for (const struct sum *sum = thread->first; sum; sum = sum->next) {
		err = err ?: sums__deliver(sums, sum);
		sums->other_slots -= sum->tally.nr_slots;
	}
	hashmap_delete(sums->by_task, (long)thread->task, NULL, NULL);
	thread_sums__delete(thread);
	return err;
}

static int sums__flush_process(struct cs_etm_sums *sums, pid_t pid)
{
	const struct hlist_head *process = int_hash__find(sums->by_pid, pid);
	int err = 0;

	while (!err && process && process->first)
		err = sums__flush_thread(sums,
					 hlist_entry(process->first, struct thread_sums, sibling));
	return err;
}

int cs_etm_sums__flush(struct cs_etm_sums *sums, pid_t pid, const struct cs_etm_task *task)
{
	struct thread_sums *thread = int_hash__find(sums->by_task, (long)task);
	int err = thread ? sums__flush_thread(sums, thread) : 0;

	/* A thread whose process was not known may turn out to be in this one. */
	return err || !pid ? err : sums__flush_process(sums, pid) ?: sums__flush_process(sums, -1);
}

int cs_etm_sums__flush_all(struct cs_etm_sums *sums)
{
	struct thread_sums *thread, *next;
	int err = 0;

	list_for_each_entry_safe(thread, next, &sums->threads, node)
		err = err ?: sums__flush_thread(sums, thread);
	return err ?: sums->tree.nr_nodes > MAX_NODES ? cs_etm_call_tree__clear(&sums->tree) : 0;
}

static struct sum *sums__findnew(struct cs_etm_sums *sums, const struct cs_etm_place *place)
{
	struct thread_sums *thread = int_hash__findnew(sums->by_task, (long)place->task,
						       sizeof(*thread));
	int parallelism = symbol_conf.enable_latency ? place->task->machine->parallelism : 1;
	struct sum *sum;

	if (!thread)
		return NULL;
	if (!thread->task) {
		struct hlist_head *process = int_hash__findnew(sums->by_pid,
							       thread__pid(place->task->thread),
							       sizeof(*process));

		if (!process)
			return NULL;
		thread->task = place->task;
		hlist_add_head(&thread->sibling, process);
		list_add_tail(&thread->node, &sums->threads);
	}

	for (sum = thread->first; sum; sum = sum->next) {
		if ((sum->place.cpu == place->cpu || sums->synth->opts->sum_cpus) &&
		    sum->place.el == place->el && sum->parallelism == parallelism)
			return sum;
	}

	sum = malloc(sizeof(*sum));
	if (!sum)
		return NULL;
	*sum = (struct sum){ .place = *place, .parallelism = parallelism, .next = thread->first };
	if (cs_etm_tally__init(&sum->tally)) {
		free(sum);
		return NULL;
	}
	thread->first = sum;
	sums->other_slots += sum->tally.nr_slots;
	return sum;
}

/* Make @sums->latest the tally for the code that @place is running now. */
static int sums__choose(struct cs_etm_sums *sums, const struct cs_etm_place *place)
{
	bool full = sums->other_slots > MAX_OTHER_SLOTS || sums->tree.nr_nodes > MAX_NODES;
	int err = full ? cs_etm_sums__flush_all(sums) : 0;
	struct sum *sum = err ? NULL : sums__findnew(sums, place);

	if (!sum)
		return err ?: -ENOMEM;
	sums__set_latest(sums, &sum->tally);
	return 0;
}

int cs_etm_sums__add_sample(struct cs_etm_sums *sums, const struct cs_etm_place *place,
			    const struct perf_sample *sample)
{
	/* This stands for one instruction, of any size. */
	const struct cs_etm_range range = { .size = 4 };
	const struct ip_callchain *chain = sample->callchain;
	s64 node = sums__choose(sums, place);

	/* The chain starts with a marker of the context, and the sample's own address. */
	for (u64 i = chain->nr; node >= 0 && i-- > 2;) {
		if (chain->ips[i] < PERF_CONTEXT_MAX)
			node = cs_etm_call_tree__add_frame(&sums->tree, node, chain->ips[i]);
	}
	return node < 0 ? node : cs_etm_tally__add(sums->latest, sample->ip, node,
						   cs_etm_range__shape(&range), sample->period);
}

static struct cs_etm_summer *consumer__summer(const struct cs_etm_consumer *consumer)
{
	return container_of(consumer, struct cs_etm_summer, consumer);
}

static struct cs_etm_consumer *consumer__behind(const struct cs_etm_consumer *consumer)
{
	struct cs_etm_consumer *flow = &consumer__summer(consumer)->flow->consumer;

	flow->place = consumer->place;
	return flow;
}

static int summer__run(struct cs_etm_consumer *consumer, const struct cs_etm_ranges *ranges,
		       u32 until)
{
	struct cs_etm_summer *summer = consumer__summer(consumer);
	struct cs_etm_sums *sums = summer->sums;
	struct cs_etm_period *weight;
	int err;

	summer->flow->consumer.place = consumer->place;
	err = sums__choose(sums, &consumer->place) ?:
	      cs_etm_call_tree__run(&sums->tree, summer->flow, ranges, until, sums->latest);

	/* The flow has no period of its own, but cycles are still sampled once in each. */
	weight = summer->flow->sampler.weight;
	if (weight && weight->insns >= summer->period) {
		weight->insns = 0;
		weight->cycles_due = true;
	}
	return err;
}

static u64 summer__due(const struct cs_etm_consumer *consumer, const struct cs_etm_ranges *ranges)
{
	struct cs_etm_consumer *flow = consumer__behind(consumer);

	return flow->due(flow, ranges);
}

static int summer__note(struct cs_etm_consumer *consumer, const struct cs_etm_note *note, u64 time)
{
	struct cs_etm_consumer *flow = consumer__behind(consumer);

	return flow->note(flow, note, time);
}

static int summer__gap(struct cs_etm_consumer *consumer, enum cs_etm_gap reason, u64 target,
		       u64 time)
{
	struct cs_etm_consumer *flow = consumer__behind(consumer);

	return flow->gap(flow, reason, target, time);
}

static void summer__begin(struct cs_etm_consumer *consumer)
{
	struct cs_etm_consumer *flow = consumer__behind(consumer);

	flow->begin(flow);
}

void cs_etm_summer__init(struct cs_etm_summer *summer, struct cs_etm_flow *flow,
			 struct cs_etm_sums *sums, u64 period)
{
	flow->samples_branches &= sums->tree.options.chains;
	*summer = (struct cs_etm_summer){
		.consumer = {
			.begin = summer__begin,
			.run = summer__run,
			.due = summer__due,
			.note = summer__note,
			.gap = summer__gap,
		},
		.flow = flow,
		.sums = sums,
		.period = period,
	};
}
