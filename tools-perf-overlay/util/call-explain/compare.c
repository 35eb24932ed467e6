// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <linux/kernel.h>
#include <stdlib.h>

#include "compare.h"

/* A jump backwards that is taken less often may only end some code that is out of line. */
#define MIN_ROUNDS	4

/* The first run among @part and the siblings after it, or NULL. */
static const struct call_part *next_run(const struct call_part *part)
{
	while (part && part->key.kind != CALL_PART_RUN)
		part = part->sibling;
	return part;
}

static void call_sum__add(struct call_sum *sum, u64 count, u64 insns, s64 time)
{
	sum->count += count;
	sum->insns += insns;
	sum->time += time;
}

/*
 * The offset of the last instruction of @run that a quick call ran too, or -1 if there is
 * none. *@usual is whether one also ended a run as @run does.
 */
static s64 comparison__reach(const struct call_comparison *comparison, const struct call_part *run,
			     bool *usual)
{
	const struct call_key *key = &run->key;
	const struct call_part *other;
	s64 reach = -1;

	*usual = false;
	for (other = next_run(key->parent->children); other; other = next_run(other->sibling)) {
		if (other->quickest > comparison->limit || other->key.start > key->end ||
		    other->key.end < key->start)
			continue;
		reach = max_t(s64, reach, min(other->key.end, key->end));
		*usual |= other->key.end == key->end && other->key.row == key->row &&
			  other->key.target == key->target;
	}
	*usual |= reach == (s64)key->end && !key->row;
	return reach;
}

/* Give the time of each run that no quick call had to the branch that first led there. */
static void comparison__follow(struct call_comparison *comparison, const struct call_costs *costs)
{
	struct call_pair *pairs = comparison->pairs;

	for (const struct call_cost *cost = costs->all; cost < costs->all + costs->nr; cost++) {
		const struct call_part *run = cost->part, *left_at = NULL;
		bool usual;

		if (run->key.kind != CALL_PART_RUN || run->quickest <= comparison->limit ||
		    run->key.parent->quickest > comparison->limit)
			continue;

		if (comparison__reach(comparison, run, &usual) < 0)
			left_at = pairs[costs->all[cost->before].part->id].left_at;
		else if (!usual)
			left_at = run;
		pairs[run->id].left_at = left_at;
		if (left_at)
			pairs[left_at->id].strayed += cost->time;
	}
}

/* A wait or an exception within a traced handler is not counted for that handler's kind too. */
static void comparison__add_to_kind(struct call_comparison *comparison,
				    const struct call_part *part)
{
	const struct call_pair *pair = &comparison->pairs[part->id];
	struct call_pair *kind = &comparison->kinds[part->key.kind];

	call_sum__add(&kind->slow, pair->slow.count, 0, pair->slow.time);
	call_sum__add(&kind->typical, pair->typical.count, 0, pair->typical.time);

	do
		part = part->key.parent;
	while (part->key.row);
	if (!part->key.parent)
		return;
	kind = &comparison->kinds[part->key.kind];
	kind->slow.time -= pair->slow.time;
	kind->typical.time -= pair->typical.time;
}

/* The parts in a function come after it, so their sums are final when it is reached. */
static void comparison__add_up(struct call_comparison *comparison)
{
	struct call_pair *pairs = comparison->pairs;

	for (size_t id = comparison->parts->nr - 1; id; id--) {
		const struct call_part *part = comparison->parts->all[id];
		const struct call_part **most = &comparison->most[part->key.kind];
		struct call_pair *pair = &pairs[id], *parent = &pairs[part->key.parent->id];

		if (part->key.kind == CALL_PART_RUN)
			continue;
		call_sum__add(&parent->slow, 0, pair->slow.insns, pair->slow.time);
		call_sum__add(&parent->typical, 0, pair->typical.insns, pair->typical.time);

		if (pair->slow.count &&
		    (!*most || call_pair__extra(pair) > call_pair__extra(&pairs[(*most)->id])))
			*most = part;
		if (part->key.kind != CALL_PART_FUNCTION)
			comparison__add_to_kind(comparison, part);
	}
}

static void comparison__add(struct call_comparison *comparison, const struct call_costs *costs,
			    bool slow)
{
	for (const struct call_cost *cost = costs->all; cost < costs->all + costs->nr; cost++) {
		struct call_pair *code = &comparison->kinds[CALL_PART_FUNCTION];
		struct call_pair *pair = &comparison->pairs[cost->part->id];

		call_sum__add(slow ? &pair->slow : &pair->typical, cost->count, cost->insns,
			      cost->time);
		if (cost->part->key.kind == CALL_PART_FUNCTION)
			call_sum__add(slow ? &code->slow : &code->typical, 0, cost->insns,
				      cost->time);
	}
}

int call_comparison__make(struct call_comparison *comparison,
			  const struct call_record *const *records, size_t nr,
			  const struct call_record *typical)
{
	comparison->pairs = calloc(comparison->parts->nr, sizeof(*comparison->pairs));
	if (!comparison->pairs)
		return -ENOMEM;

	if (typical)
		comparison__add(comparison, &typical->costs, /*slow=*/false);
	for (size_t i = 0; i < nr; i++) {
		comparison__add(comparison, &records[i]->costs, /*slow=*/true);
		if (typical)
			comparison__follow(comparison, &records[i]->costs);
	}
	comparison__add_up(comparison);

	/* Each part of a call that was cut began with a call of the subject. */
	if (nr)
		comparison->pairs[records[0]->costs.all[0].part->id].slow.count -= nr - 1;
	return 0;
}

struct call_finding call_comparison__departure(const struct call_comparison *comparison)
{
	struct call_finding best = { .run = NULL };
	bool usual;

	for (size_t id = 0; id < comparison->parts->nr; id++) {
		const struct call_part *run = comparison->parts->all[id];
		const struct call_pair *pair = &comparison->pairs[id];
		s64 time;

		if (pair->left_at != run)
			continue;
		/* A recursion can count some time twice. */
		time = min(pair->strayed, comparison->pairs[run->key.parent->id].slow.time);
		if (!best.run || time > best.time)
			best = (struct call_finding){ .run = run, .time = time };
	}
	if (best.run)
		best.offset = comparison__reach(comparison, best.run, &usual);
	return best;
}

/* @back jumps backwards. The loop is the code from its target up to the last such jump. */
static struct call_finding comparison__measure_loop(const struct call_comparison *comparison,
						    const struct call_part *back)
{
	struct call_finding loop = { .run = back, .offset = back->key.end };
	const struct call_part *function = back->key.parent, *run;
	u64 end = back->key.end;

	for (run = next_run(function->children); run; run = next_run(run->sibling)) {
		const struct call_pair *pair = &comparison->pairs[run->id];

		if (run->key.row != back->key.row || run->key.target != back->key.target ||
		    run->key.end < run->key.target || !(pair->slow.count + pair->typical.count))
			continue;
		loop.rounds.slow.count += pair->slow.count;
		loop.rounds.typical.count += pair->typical.count;
		end = max(end, run->key.end);
	}
	for (run = next_run(function->children); run; run = next_run(run->sibling)) {
		if (run->key.end >= back->key.target && run->key.end <= end)
			loop.time += call_pair__extra(&comparison->pairs[run->id]);
	}
	loop.time = min(loop.time, call_pair__extra(&comparison->pairs[function->id]));
	return loop;
}

struct call_finding call_comparison__loop(const struct call_comparison *comparison)
{
	struct call_finding best = { .run = NULL };

	for (size_t id = 0; id < comparison->parts->nr; id++) {
		const struct call_part *run = comparison->parts->all[id];
		const struct call_key *key = &run->key;
		const struct call_pair *calls;
		struct call_finding loop;
		u64 rounds;

		if (key->kind != CALL_PART_RUN || key->row != key->parent->key.row ||
		    key->target > key->end || comparison->pairs[id].slow.count < MIN_ROUNDS)
			continue;

		/* Compare the rounds for each call, or an outer loop's work would count here. */
		calls = &comparison->pairs[key->parent->id];
		if (call_pair__extra(calls) < best.time)
			continue;
		loop = comparison__measure_loop(comparison, run);
		rounds = loop.rounds.slow.count / calls->slow.count;
		if (rounds >= MIN_ROUNDS && loop.time > best.time &&
		    rounds >= 2 * loop.rounds.typical.count / (calls->typical.count ?: 1))
			best = loop;
	}
	return best;
}
