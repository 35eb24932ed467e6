// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <linux/zalloc.h>

#include "player.h"
#include "digest.h"
#include "tally.h"
#include "util/event.h"
#include "util/machine.h"
#include "util/util.h"

/* A digest of fewer ranges than this takes longer to play than they do. */
#define MIN_RANGES	16
#define NR_PLAIN	4096
#define NR_TARGETS	2048
#define NR_SITES	2048

/*
 * A call that has not returned. Before it, its caller had @nr_runs, and was balanced from
 * @first.
 */
struct open_call {
	u32 index;
	u32 first;
	size_t nr_runs;
};

/* A jump, or a return if @target is zero, that is known to leave the stack alone. */
struct plain_branch {
	u64 ip;
	u64 target;
	u64 epoch;
};

/* The function at @addr. */
struct known_target {
	u64 addr;
	u64 epoch;
	struct call_function function;
};

/* A function has @open calls under way, and may have the @total of that index in this digest. */
struct usage {
	u64 digest;
	u32 total;
	u32 open;
};

/**
 * struct cs_etm_digester - one thread's
 * @kind: what it makes
 * @timed: as for cs_etm_digester__new()
 * @ranges: takes the counts of ranges
 * @folder: follows the calls of a run, and has the means to look at its code
 * @task: stands for the thread of the run
 * @whole: the batch as it was decoded, unless @kind is CS_ETM_DIGEST_CHAINS
 * @batch: the result
 * @dates: the times of both
 * @date: the index in @dates of the latest that was used
 * @copied: the ranges of @whole before this one are in @batch
 * @open: the calls that have not returned, outermost first
 * @max_open: the room in @open
 * @runs: the balanced ones between two notes
 * @nr_runs: how many those are
 * @max_runs: the room in @runs
 * @indexes: by a function's location, one more than its index in @usages
 * @usages: one for each function that there has been
 * @max_usages: the room in @usages
 * @nr_digests: how many have been made
 * @charged: the time up to which some function has been given its self time
 * @folded: the fold has been told of a branch in the present digest
 * @versions: the maps at the latest note
 * @epoch: goes up when those or the thread change, which empties the caches
 * @plain: a cache, by address
 * @targets: another
 * @first_total: the index in the batch of the first total of this digest
 * @sites: a cache of the index of a total, by its site and target
 */
struct cs_etm_digester {
	enum cs_etm_digest_kind kind;
	bool timed;
	struct cs_etm_tally *ranges;
	struct cs_etm_folder folder;
	struct cs_etm_task task;
	struct cs_etm_batch whole;
	struct cs_etm_batch *batch;
	const struct cs_etm_dates *dates;
	size_t date;
	u32 copied;
	struct open_call *open;
	size_t max_open;
	struct cs_etm_balanced *runs;
	size_t nr_runs;
	size_t max_runs;
	struct cs_etm_tally indexes;
	struct usage *usages;
	size_t max_usages;
	u64 nr_digests;
	u64 charged;
	bool folded;
	struct cs_etm_versions versions;
	u64 epoch;
	struct plain_branch plain[NR_PLAIN];
	struct known_target targets[NR_TARGETS];
	u32 first_total;
	u32 sites[NR_SITES];
};

static int digester__add_run(struct cs_etm_digester *digester, u32 first, u32 end)
{
	if (end - first < MIN_RANGES)
		return 0;
	if (realloc_array_as_needed(digester->runs, digester->max_runs, digester->nr_runs, NULL))
		return -ENOMEM;
	digester->runs[digester->nr_runs++] = (struct cs_etm_balanced){ first, end };
	return 0;
}

/* List the ranges from @from up to @to that may move the stack. No CPU can predict which. */
static u32 ranges__find_moves(const struct cs_etm_range *ranges, u32 from, u32 to, u32 *moves)
{
	u32 nr = 0;

	for (u32 i = from; i < to; i++) {
		moves[nr] = i;
		nr += cs_etm_range__moves_stack(&ranges[i]);
	}
	return nr;
}

static __always_inline bool digester__is_plain(struct cs_etm_digester *digester, u64 ip, u64 target)
{
	struct plain_branch *known = &digester->plain[(ip ^ target) / 4 % NR_PLAIN];
	const struct cs_etm_folder *folder = &digester->folder;
	struct cs_etm_caller caller;

	if (likely(known->ip == ip && known->target == target && known->epoch == digester->epoch))
		return true;

	caller = (struct cs_etm_caller){
		.place = &folder->place, .memory = folder->memory, .functions = folder->functions,
	};
	if (target ? !cs_etm_caller__is_plain_jump(&caller, ip, target) :
		     !cs_etm_caller__is_plain_return(&caller, ip))
		return false;
	*known = (struct plain_branch){ ip, target, digester->epoch };
	return true;
}

/*
 * Find the balanced runs among the ranges from @from up to @to, each of which has a
 * successor. A run before a call is noted at once, and dropped if that call returns.
 */
static int digester__find_runs(struct cs_etm_digester *digester, const struct cs_etm_range *ranges,
			       u32 from, u32 to)
{
	u32 moves[CS_ETM_MAX_BALANCED], first = from;
	size_t depth = 0;
	int err = 0;

	for (u32 end; !err && from < to; from = end) {
		u32 nr;

		end = min(to, from + CS_ETM_MAX_BALANCED);
		nr = ranges__find_moves(ranges, from, end, moves);
		if (realloc_array_as_needed(digester->open, digester->max_open, depth + nr, NULL))
			return -ENOMEM;

		for (const u32 *move = moves; !err && move < moves + nr; move++) {
			const struct cs_etm_range *range = &ranges[*move];
			const struct open_call *call = &digester->open[depth - !!depth];
			u64 ip = cs_etm_range__last_ip(range), target = range[1].start;

			if (range->branch == CS_ETM_BRANCH_CALL) {
				if (target == cs_etm_range__end(range))
					continue;
				digester->open[depth++] =
					(struct open_call){ *move, first, digester->nr_runs };
			} else if (range->branch == CS_ETM_BRANCH_RETURN && depth &&
				   target == cs_etm_range__end(&ranges[call->index]) &&
				   digester__is_plain(digester, ip, 0)) {
				digester->nr_runs = call->nr_runs;
				first = call->first;
				depth--;
				continue;
			} else if (range->branch == CS_ETM_BRANCH_JUMP && target &&
				   digester__is_plain(digester, ip, target)) {
				continue;
			} else {
				depth = 0;
			}
			err = digester__add_run(digester, first, *move);
			first = *move + 1;
		}

		if (!err && (end == to || digester->kind == CS_ETM_DIGEST_CHAINS)) {
			err = digester__add_run(digester, first, end);
			first = end;
			depth = 0;
		}
	}
	return err;
}

static struct cs_etm_digester *call_stack__digester(struct call_stack *stack)
{
	return container_of(stack, struct cs_etm_digester, folder.stack);
}

/* As in perf's own tools, a cold part is a function, and so is all of a file that has no symbol. */
static const struct call_function *totals__look_up(struct cs_etm_digester *digester, u64 addr)
{
	struct cs_etm_folder *folder = &digester->folder;
	struct cs_etm_function function = cs_etm_folder__function(folder, addr);
	const struct cs_etm_image *image = cs_etm_memory__image(folder->memory, &folder->place,
								addr);
	u64 start = function.named ? function.part.start : 0, id = image ? image->id : 0;
	u64 offset = start ? start - image->start + 1 : 0;
	size_t index = cs_etm_tally__slot(&digester->indexes, id, offset, 0)->count;

	if (!index) {
		index = digester->indexes.nr + 1;
		if (realloc_array_as_needed(digester->usages, digester->max_usages, index, NULL) ||
		    cs_etm_tally__add(&digester->indexes, id, offset, 0, index))
			return NULL;
	}
	folder->found = (struct call_function){
		.id = index,
		.entry = start,
		.start = start,
		.end = start ? start + function.part.size : 0,
		.stub = function.stub,
	};
	return &folder->found;
}

static const struct call_function *digester__look_up(struct cs_etm_digester *digester,
						     struct known_target *known, u64 addr)
{
	const struct call_function *function = digester->kind == CS_ETM_DIGEST_TOTALS ?
					       totals__look_up(digester, addr) :
					       cs_etm_folder__find(&digester->folder.stack, addr);

	if (!function)
		return NULL;
	*known = (struct known_target){ addr, digester->epoch, *function };
	return &known->function;
}

static inline const struct call_function *digester__find(struct call_stack *stack, u64 addr)
{
	struct cs_etm_digester *digester = call_stack__digester(stack);
	struct known_target *known = &digester->targets[(addr / 4 ^ addr >> 13) % NR_TARGETS];

	if (likely(known->addr == addr && known->epoch == digester->epoch))
		return &known->function;
	return digester__look_up(digester, known, addr);
}

/* The function that the digest starts in has no total, as its call is not in the digest. */
static inline struct call_total *digester__charge(struct cs_etm_digester *digester,
						  const struct call_frame *frame)
{
	const struct call_stack *stack = &digester->folder.stack;
	struct call_total *total = NULL;

	if (frame > stack->frames) {
		total = &digester->batch->totals[digester->usages[frame->function.id].total];
		total->self += stack->now.time - digester->charged;
	}
	digester->charged = stack->now.time;
	return total;
}

static inline int totals__enter(struct call_stack *stack, struct call_frame *frame,
				struct call_site site)
{
	struct cs_etm_digester *digester = call_stack__digester(stack);
	struct usage *usage = &digester->usages[frame->function.id];
	struct cs_etm_batch *batch = digester->batch;

	if (frame == stack->frames)
		return 0;
	digester__charge(digester, frame - 1);
	usage->open++;
	if (usage->digest == digester->nr_digests)
		return 0;

	if (realloc_array_as_needed(batch->totals, batch->max_totals, batch->nr_totals, NULL))
		return -ENOMEM;
	usage->digest = digester->nr_digests;
	usage->total = batch->nr_totals++;
	batch->totals[usage->total] = (struct call_total){ .addr = site.to };
	return 0;
}

static inline int totals__leave(struct call_stack *stack, const struct call_frame *frame,
				bool cut __maybe_unused)
{
	struct cs_etm_digester *digester = call_stack__digester(stack);
	struct call_total *total = digester__charge(digester, frame);
	u64 time = stack->now.time - frame->began.time;

	if (!total)
		return 0;
	if (!(total->calls + total->cut) || time > total->longest ||
	    (time == total->longest && frame->began.time < total->longest_start)) {
		total->longest = time;
		total->longest_start = frame->began.time;
		total->longest_is_cut = frame->entry != CALL_ENTRY_SEEN;
	}
	total->calls += frame->entry == CALL_ENTRY_SEEN;
	total->cut += frame->entry != CALL_ENTRY_SEEN;
	if (!--digester->usages[frame->function.id].open)
		total->total += time;
	return 0;
}

static const struct call_fold totals_fold = { digester__find, totals__enter, totals__leave };

/* It does no harm if the cache misses, and a digest has two totals for the same calls. */
static inline int costs__enter(struct call_stack *stack, struct call_frame *frame,
			       struct call_site site)
{
	struct cs_etm_digester *digester = call_stack__digester(stack);
	u32 *index = &digester->sites[(site.from + 7 * site.to) / 4 % NR_SITES];
	struct cs_etm_batch *batch = digester->batch;

	if (site.from && (*index < digester->first_total || *index >= batch->nr_totals ||
			  batch->totals[*index].from != site.from ||
			  batch->totals[*index].addr != site.to)) {
		if (realloc_array_as_needed(batch->totals, batch->max_totals, batch->nr_totals,
					    NULL))
			return -ENOMEM;
		*index = batch->nr_totals++;
		batch->totals[*index] = (struct call_total){ .addr = site.to, .from = site.from };
	}
	if (site.from)
		batch->totals[*index].calls++;
	cs_etm_folder__enter(&digester->folder, frame, site.from, *index, site.again);
	return 0;
}

static inline int costs__leave(struct call_stack *stack, const struct call_frame *frame,
			       bool cut __maybe_unused)
{
	struct call_total *totals = call_stack__digester(stack)->batch->totals;
	u64 insns = stack->now.insns - frame->began.insns;

	if (frame->priv[CS_ETM_PRIV_SITE])
		totals[frame->priv[CS_ETM_PRIV_TARGET]].total += insns;
	return 0;
}

static const struct call_fold costs_fold = { digester__find, costs__enter, costs__leave };

/* The ranges up to @end stay as they are. */
static int digester__copy(struct cs_etm_digester *digester, u32 end)
{
	struct cs_etm_batch *batch = digester->batch;
	u32 nr = end - digester->copied;

	if (cs_etm_batch__reserve(batch, nr + 1))
		return -ENOMEM;
	if (nr)
		memcpy(batch->ranges + batch->nr_ranges, digester->whole.ranges + digester->copied,
		       nr * sizeof(*batch->ranges));
	batch->nr_ranges += nr;
	digester->copied = end;
	return 0;
}

/* Tell @fold of the branch that ends @range, which makes the stack one @step deeper. */
static __always_inline int digester__branch(struct cs_etm_digester *digester,
					    const struct call_fold *fold,
					    const struct cs_etm_range *range, int step)
{
	struct call_stack *stack = &digester->folder.stack;
	u64 ip = cs_etm_range__last_ip(range), addr = range[1].start;
	struct call_clock clock = { .insns = range->insns };
	int err = 1;

	digester->folded = true;
	if (digester->timed)
		clock.time = cs_etm_dates__started_next(digester->dates, range->insns,
							&digester->date);
	if (step > 0)
		err = call_stack__try_call(stack, fold, ip, addr, clock);
	else if (step < 0)
		err = call_stack__try_return(stack, fold, ip, addr, clock);

	if (err > 0) {
		u32 flags = step > 0 ? PERF_IP_FLAG_CALL : step ? PERF_IP_FLAG_RETURN : 0;
		const struct call_branch branch = { ip, addr, PERF_IP_FLAG_BRANCH | flags, clock };
		const struct sample_calls calls = call_stack__calls_after(stack, &branch);

		err = call_stack__branch(stack, &branch, &calls);
	}
	return err;
}

/* The first range from @range up to @end that may call, return or leave @extent. */
static __always_inline const struct cs_etm_range *
ranges__pass_within(const struct cs_etm_range *range, const struct cs_etm_range *end,
		    struct cs_etm_extent extent)
{
	while (range < end &&
	       (range->branch <= CS_ETM_BRANCH_JUMP) &
	       cs_etm_extent__has_both(extent, cs_etm_range__end(range) - 1, range[1].start))
		range++;
	return range;
}

/*
 * Fold the calls of a balanced run from range @first on, for as long as it stays in the
 * function that it starts in. Returns the index of the range that leaves that, or an error.
 */
static __always_inline s64 digester__fold_with(struct cs_etm_digester *digester,
					       const struct call_fold *fold, u32 first, u32 end)
{
	const struct cs_etm_range *ranges = digester->whole.ranges, *range = &ranges[first];
	struct cs_etm_extent home = cs_etm_folder__function(&digester->folder, range->start).part;
	const struct call_branch begin = {
		.addr = range->start, .flags = PERF_IP_FLAG_TRACE_BEGIN,
	};
	struct call_stack *stack = &digester->folder.stack;
	struct cs_etm_extent extent = home;
	int err;

	digester->folded = false;
	err = call_stack__branch(stack, &begin, &(struct sample_calls){ .id = 1 });
	for (; !err; range++) {
		u64 target, next;
		bool calls;

		range = ranges__pass_within(range, ranges + end, stack->depth ? extent : home);
		if (range == ranges + end)
			break;

		target = range[1].start;
		next = cs_etm_range__end(range);
		calls = range->branch == CS_ETM_BRANCH_CALL && target != next;
		if (!stack->depth &&
		    (range->branch == CS_ETM_BRANCH_RETURN ||
		     !cs_etm_extent__has_both(home, next - 1, calls ? next : target)))
			break;
		if (!(range->flags & CS_ETM_RANGE_TAKEN))
			continue;

		if (range->branch == CS_ETM_BRANCH_RETURN)
			err = digester__branch(digester, fold, range, -1);
		else if (calls)
			err = digester__branch(digester, fold, range, 1);
		else if (!cs_etm_extent__has_both(extent, next - 1, target))
			err = digester__branch(digester, fold, range, 0);

		extent = cs_etm_folder__extent(&digester->folder);
		if (!extent.size)
			extent = cs_etm_folder__function(&digester->folder, target).part;
	}
	return err ?: range - ranges;
}

static s64 digester__fold(struct cs_etm_digester *digester, u32 first, u32 end)
{
	if (digester->kind == CS_ETM_DIGEST_TOTALS)
		return digester__fold_with(digester, &totals_fold, first, end);
	return digester__fold_with(digester, &costs_fold, first, end);
}

/* One range stands for those from @first up to @end. */
static int digester__add_stub(struct cs_etm_digester *digester, u32 first, u32 end)
{
	const struct cs_etm_range *ranges = digester->whole.ranges;
	struct cs_etm_batch *batch = digester->batch;

	if (digester__copy(digester, first))
		return -ENOMEM;
	batch->ranges[batch->nr_ranges++] = (struct cs_etm_range){
		.start = ranges[first].start, .insns = ranges[end - 1].insns,
	};
	digester->copied = end;
	return 0;
}

/* Put a digest in the place of the ranges from @first up to @end, whose calls have been folded. */
static int digester__replace(struct cs_etm_digester *digester, u32 first, u32 end)
{
	const struct cs_etm_range *ranges = digester->whole.ranges;
	struct cs_etm_batch *batch = digester->batch;
	struct cs_etm_folder *folder = &digester->folder;
	const struct cs_etm_note note = {
		.type = CS_ETM_NOTE_DIGEST,
		.value = ranges[end].start,
		.totals = { digester->first_total, batch->nr_totals - digester->first_total },
	};
	u64 last;
	int err = digester__add_stub(digester, first, end);

	if (!err && digester->kind == CS_ETM_DIGEST_COSTS)
		err = cs_etm_count_ranges(digester->ranges, folder->memory, &folder->place,
					  ranges + first, ranges + end, &last);
	return err ?: cs_etm_batch__add_note(batch, &note);
}

static int digester__take_runs(struct cs_etm_digester *digester)
{
	struct cs_etm_batch *batch = digester->batch;
	const struct cs_etm_balanced *run = digester->runs, *last = run + digester->nr_runs;
	s64 end = 0;

	for (; run < last && digester->kind == CS_ETM_DIGEST_CHAINS; run++) {
		if (realloc_array_as_needed(batch->balanced, batch->max_balanced,
					    batch->nr_balanced, NULL))
			return -ENOMEM;
		batch->balanced[batch->nr_balanced++] = *run;
	}

	for (; end >= 0 && run < last; run++) {
		for (u32 first = run->first; end >= 0 && first < run->end; first = end + 1) {
			digester->first_total = batch->nr_totals;
			digester->nr_digests++;
			end = digester__fold(digester, first, run->end);
			/* Only a run that made no call can be left as it is. */
			if (end > first && (end - first >= MIN_RANGES || digester->folded))
				end = digester__replace(digester, first, end) ?: end;
		}
	}
	return min_t(s64, end, 0);
}

/*
 * Whether @note tells of no loss and of no other thread than the present one. If so,
 * *@target is set to where the range before it led, unless an earlier note has done that.
 */
static bool digester__is_routine(struct cs_etm_digester *digester, const struct cs_etm_note *note,
				 u64 *target)
{
	if (note->type == CS_ETM_NOTE_CONTEXT) {
		struct cs_etm_runner runner = cs_etm_memory__runner(digester->folder.memory,
								    &note->context);

		return !runner.guest && runner.tid == digester->task.runner.tid;
	}
	if (note->type != CS_ETM_NOTE_EXCEPTION && note->type != CS_ETM_NOTE_TRACE_ON)
		return note->type == CS_ETM_NOTE_CYCLES;
	/* User code that stops with no exception is the sign of a filter, for the verdict. */
	if (note->type == CS_ETM_NOTE_TRACE_ON && !digester->folder.place.el &&
	    note[-1].position != note->position)
		return false;
	*target = *target ?: note->value;
	return *target;
}

/*
 * Count the ranges from note *@index on, for as long as only routine notes come between
 * them. All but the last make one digest. *@index and *@context move on to that one.
 */
static int digester__count(struct cs_etm_digester *digester, u32 *index,
			   struct cs_etm_context *context)
{
	const struct cs_etm_batch *whole = &digester->whole;
	struct cs_etm_note note = { .type = CS_ETM_NOTE_CONTEXT, .context = *context };
	struct cs_etm_folder *folder = &digester->folder;
	u32 first = whole->notes[*index].position, end;
	int err;

	for (u32 i = *index;; *index = i, *context = note.context) {
		struct cs_etm_locator locator = { .size = 0 };
		const struct cs_etm_range *last;
		u64 location, target = 0;

		end = cs_etm_batch__run_end(whole, i);
		last = &whole->ranges[end - 1];
		err = cs_etm_count_ranges(digester->ranges, folder->memory, &folder->place,
					  whole->ranges + whole->notes[i].position, last,
					  &location);

		while (i + 1 < whole->nr_notes && whole->notes[i + 1].position == end &&
		       digester__is_routine(digester, &whole->notes[i + 1], &target)) {
			if (whole->notes[++i].type == CS_ETM_NOTE_CONTEXT)
				note.context = whole->notes[i].context;
		}
		if (err || cs_etm_batch__run_end(whole, i) == end)
			break;

		if (!(last->flags & CS_ETM_RANGE_TAKEN))
			target = cs_etm_range__end(last);
		folder->place.el = target ? context->el : note.context.el;
		target = cs_etm_locator__find(&locator, folder->memory, &folder->place,
					      target ?: last[1].start);
		folder->place.el = note.context.el;
		err = cs_etm_tally__add(digester->ranges, location, target,
					cs_etm_range__shape(last), 1);
		if (err)
			break;
	}

	if (err || end - 1 == first)
		return err;
	note.context = *context;
	return digester__add_stub(digester, first, end - 1) ?:
	       cs_etm_batch__add_note(digester->batch, &note);
}

/* Whether the thread calls exec during the @size ranges after @note, which would cut its calls. */
static bool digester__spans_exec(const struct cs_etm_digester *digester,
				 const struct cs_etm_note *note, u32 size)
{
	const struct cs_etm_memory *memory = digester->folder.memory;
	const struct cs_etm_history *history = memory->images->history;
	const struct cs_etm_batch *whole = &digester->whole;
	const struct cs_etm_thread *thread;
	u32 first, last;

	if (digester->kind == CS_ETM_DIGEST_CHAINS || !digester->folder.place.el)
		return false;
	thread = cs_etm_history__thread(history, digester->task.runner.tid,
					memory->moment.versions);
	if (!thread)
		return false;

	first = cs_etm_batch__insns(whole, note->position);
	last = cs_etm_batch__insns(whole, note->position + size);
	first = cs_etm_history__version(history, cs_etm_dates__finished(digester->dates, first));
	last = cs_etm_history__version(history, cs_etm_dates__started(digester->dates, last));
	return cs_etm_process__next_exec(thread->process, first) <= last;
}

static bool digester__folds(const struct cs_etm_digester *digester)
{
	return digester->kind != CS_ETM_DIGEST_CHAINS;
}

void cs_etm_digester__swap(struct cs_etm_digester *digester, struct cs_etm_batch *batch)
{
	struct cs_etm_batch other = digester->whole;

	if (digester__folds(digester)) {
		digester->whole = *batch;
		*batch = other;
	}
}

int cs_etm_digester__run(struct cs_etm_digester *digester, struct cs_etm_batch *batch,
			 const struct cs_etm_dates *dates, const struct cs_etm_fifo *moments,
			 struct cs_etm_memory *memory, struct cs_etm_context context)
{
	const struct cs_etm_batch *whole = batch;
	int err = 0;

	if (digester__folds(digester)) {
		cs_etm_digester__swap(digester, batch);
		whole = &digester->whole;
		cs_etm_batch__clear(batch);
		batch->reached = whole->reached;
	}
	digester->batch = batch;
	digester->dates = dates;
	digester->date = 0;
	digester->copied = 0;
	digester->folder.memory = memory;
	digester->task.machine = &memory->images->machines->host;

	/* The first note starts the first moment. */
	for (u32 i = 0; !err && i < whole->nr_notes; i++) {
		const struct cs_etm_note *note = &whole->notes[i];
		u32 size = cs_etm_batch__run_end(whole, i) - note->position;
		pid_t before = digester->task.runner.tid;

		if (note->type == CS_ETM_NOTE_CONTEXT)
			context = note->context;
		if (note->type == CS_ETM_NOTE_MOMENT)
			cs_etm_memory__seek(memory, cs_etm_fifo__at(moments, note->value));
		digester->task.runner = cs_etm_memory__runner(memory, &context);
		if (digester->task.runner.tid != before ||
		    digester->versions.at != memory->moment.versions.at ||
		    digester->versions.latest != memory->moment.versions.latest)
			digester->epoch++;
		digester->versions = memory->moment.versions;
		digester->folder.place.el = context.el;
		digester->nr_runs = 0;

		if (digester__folds(digester))
			err = cs_etm_batch__add_note(batch, note);
		if (err || digester->task.runner.guest)
			size = 0;
		if (size && digester->kind == CS_ETM_DIGEST_COUNTS)
			err = digester__count(digester, &i, &context);
		else if (size > MIN_RANGES && !digester__spans_exec(digester, note, size))
			err = digester__find_runs(digester, whole->ranges, note->position,
						  note->position + size - 1) ?:
			      digester__take_runs(digester);
		if (!err && digester__folds(digester))
			err = digester__copy(digester, cs_etm_batch__run_end(whole, i));
	}
	return err;
}

struct cs_etm_digester *cs_etm_digester__new(enum cs_etm_digest_kind kind, bool timed,
					     struct cs_etm_tally *ranges)
{
	struct cs_etm_digester *digester = zalloc(sizeof(*digester));

	if (!digester)
		return NULL;
	digester->kind = kind;
	digester->epoch = 1;
	digester->timed = timed && kind == CS_ETM_DIGEST_TOTALS;
	digester->ranges = ranges;
	digester->folder = (struct cs_etm_folder){
		.stack.fold = kind == CS_ETM_DIGEST_TOTALS ? &totals_fold : &costs_fold,
		.place.task = &digester->task,
		.functions = cs_etm_functions__new(),
	};
	if (digester->folder.functions && !cs_etm_tally__init(&digester->indexes))
		return digester;
	cs_etm_digester__delete(digester);
	return NULL;
}

void cs_etm_digester__delete(struct cs_etm_digester *digester)
{
	if (!digester)
		return;
	call_stack__exit(&digester->folder.stack);
	cs_etm_batch__exit(&digester->whole);
	cs_etm_tally__exit(&digester->indexes);
	free(digester->folder.functions);
	free(digester->open);
	free(digester->runs);
	free(digester->usages);
	free(digester);
}
