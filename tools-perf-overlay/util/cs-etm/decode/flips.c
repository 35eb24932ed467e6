// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <linux/bitmap.h>
#include <linux/hash.h>
#include <linux/kernel.h>
#include <linux/zalloc.h>

#include "../base/a64.h"
#include "flips.h"
#include "util/array.h"

/* A "leg" is the trace from one address to the next. A longer one than this is split. */
#define MAX_LEG_PACKETS		256
/* These bound the search for the sites that have changed in one leg. */
#define MAX_PASSED		128
#define MAX_FLIPS		6
#define MAX_GUESSES		512
/* How many packets are searched for the return from a call. */
#define MAX_CALL_PACKETS	16384
#define LANDING_BITS		8

/* How well some code agrees with the trace, from best to worst. */
enum fit {
	/* It ends with a return to the call that it should. */
	FIT_PROVEN,
	FIT_POSSIBLE,
	/* A return went astray. */
	FIT_ODD,
	FIT_WRONG,
};

/* The calls that are open, and a return whose target is not known yet, or zero. */
struct calls {
	struct cs_etm_return_stack links;
	u64 return_ip;
	u32 context_id;
};

/* All that it takes to go back to some place in the trace. */
struct mark {
	struct cs_etm_follower follower;
	struct cs_etm_parser parser;
	struct calls calls;
	const u8 *data;
	u32 nr_ranges;
	u32 nr_notes;
};

/*
 * The sites to flip in one leg, with the @fit and the innermost @link that they give.
 * Without the last of them, the trace could be followed as far as @reached.
 */
struct guess {
	u32 sites[MAX_FLIPS];
	u32 nr;
	enum fit fit;
	u64 link;
	const u8 *reached;
};

struct landing {
	u64 ip;
	u64 target;
	enum cs_etm_landing kind;
};

/**
 * struct cs_etm_flips - what one engine knows of the sites
 * @follower: the engine's
 * @parser: the engine's
 * @data: the next packet
 * @sites: those of the host's kernel, or NULL until it has run
 * @flipped: a bit for each of them
 * @nr_flipped: how many of the bits are set
 * @passed: the sites that the last leg went through, in order
 * @nr_passed: how many of those were noted
 * @calls: as they are at @data
 * @landings: a cache of the answers of cs_etm_code::landing
 */
struct cs_etm_flips {
	struct cs_etm_follower *follower;
	struct cs_etm_parser *parser;
	const u8 *data;
	const struct cs_etm_sites *sites;
	unsigned long *flipped;
	u32 nr_flipped;
	u32 passed[MAX_PASSED];
	u32 nr_passed;
	struct calls calls;
	struct landing landings[1 << LANDING_BITS];
};

struct cs_etm_flips *cs_etm_flips__new(struct cs_etm_follower *follower,
				       struct cs_etm_parser *parser)
{
	struct cs_etm_flips *flips = zalloc(sizeof(*flips));

	if (flips) {
		flips->follower = follower;
		flips->parser = parser;
	}
	return flips;
}

void cs_etm_flips__delete(struct cs_etm_flips *flips)
{
	if (flips)
		bitmap_free(flips->flipped);
	free(flips);
}

void cs_etm_flips__reset(struct cs_etm_flips *flips)
{
	if (flips->nr_flipped)
		bitmap_zero(flips->flipped, flips->sites->nr);
	flips->nr_flipped = 0;
	flips->calls = (struct calls){ .return_ip = 0 };
}

/* The index of the first site at @from or after it. */
static u32 sites__from(const struct cs_etm_sites *sites, u64 from)
{
	return array__seek(&sites->site[0], sites->nr, addr, from);
}

/* The index of @site in @flips->passed, or @flips->nr_passed. */
static u32 flips__order(const struct cs_etm_flips *flips, u32 site)
{
	u32 i = 0;

	while (i < flips->nr_passed && flips->passed[i] != site)
		i++;
	return i;
}

int cs_etm_flips__apply(struct cs_etm_flips *flips, struct cs_etm_run *run)
{
	const struct cs_etm_sites *sites = flips->sites;
	u64 start = run->start;

	for (u32 i = sites__from(sites, start);
	     i < sites->nr && sites->site[i].addr < cs_etm_run__end(run); i++) {
		const struct cs_etm_site *site = &sites->site[i];
		u64 next = site->addr + CS_ETM_A64_INSN_SIZE;
		int err;

		if (flips__order(flips, i) == flips->nr_passed && flips->nr_passed < MAX_PASSED)
			flips->passed[flips->nr_passed++] = i;
		if (!test_bit(i, flips->flipped))
			continue;

		if (site->is_nop) {
			*run = (struct cs_etm_run){
				.start = next,
				.target = site->addr + site->offset,
				.branch = site->is_call ? CS_ETM_BRANCH_CALL : CS_ETM_BRANCH_JUMP,
				.has_waypoint = true,
				.has_target = true,
			};
		} else {
			err = cs_etm_walkers__next(flips->follower->walkers, &next,
						   /*aarch32=*/false, /*taken=*/true, run);
			if (err)
				return err;
		}
		run->start = start;
		run->size += next - start;
		run->insns += (next - start) / CS_ETM_A64_INSN_SIZE;
	}
	return 0;
}

static void flips__set(struct cs_etm_flips *flips, u32 site, bool flipped)
{
	flips->nr_flipped += flipped - !!test_bit(site, flips->flipped);
	if (flipped)
		__set_bit(site, flips->flipped);
	else
		__clear_bit(site, flips->flipped);
}

static void flips__toggle(struct cs_etm_flips *flips, const struct guess *guess)
{
	for (u32 i = 0; i < guess->nr; i++)
		flips__set(flips, guess->sites[i], !test_bit(guess->sites[i], flips->flipped));
}

/* The other sites of a static key change along with one, though the trace may not show that. */
static void flips__spread(struct cs_etm_flips *flips, const struct guess *guess)
{
	const struct cs_etm_site *all = flips->sites->site;

	for (const u32 *site = guess->sites; site < guess->sites + guess->nr; site++) {
		for (u32 i = all[*site].sibling; i != *site; i = all[i].sibling)
			flips__set(flips, i, test_bit(*site, flips->flipped));
	}
}

static void flips__mark(const struct cs_etm_flips *flips, struct mark *mark)
{
	mark->follower = *flips->follower;
	mark->parser = *flips->parser;
	mark->calls = flips->calls;
	mark->data = flips->data;
	mark->nr_ranges = flips->follower->batch->nr_ranges;
	mark->nr_notes = flips->follower->batch->nr_notes;
}

static void flips__go_back(struct cs_etm_flips *flips, const struct mark *mark)
{
	struct cs_etm_follower *follower = flips->follower;

	if (!cs_etm_context__equal(&follower->context, &mark->follower.context))
		cs_etm_view__enter(follower->view, &mark->follower.context);
	*follower = mark->follower;
	*flips->parser = mark->parser;
	flips->calls = mark->calls;
	flips->data = mark->data;
	follower->batch->nr_ranges = mark->nr_ranges;
	follower->batch->nr_notes = mark->nr_notes;
}

/* The return that was open has gone to @target, which is not the innermost link. */
static enum fit flips__stray_return(struct cs_etm_flips *flips, u64 ip, u64 target)
{
	struct landing *landing = &flips->landings[hash_64(ip ^ target << 8, LANDING_BITS)];
	struct cs_etm_code *code = flips->follower->view->code;
	struct cs_etm_return_stack *links = &flips->calls.links;

	if (landing->ip != ip || landing->target != target)
		*landing = (struct landing){ ip, target, code->landing(code, ip, target) };
	if (landing->kind == CS_ETM_LANDING_HOOK ||
	    (landing->kind == CS_ETM_LANDING_CALL && !links->depth))
		return FIT_POSSIBLE;
	links->depth = 0;
	return FIT_ODD;
}

/* Execution is at @addr. Returns what becomes of @fit. */
static __always_inline enum fit flips__arrive(struct cs_etm_flips *flips, u64 addr, enum fit fit)
{
	struct calls *calls = &flips->calls;
	u64 ip = calls->return_ip;

	if (!ip)
		return fit;
	calls->return_ip = 0;
	if (!calls->links.depth || cs_etm_return_stack__top(&calls->links) != addr)
		return max(fit, flips__stray_return(flips, ip, addr));
	cs_etm_return_stack__pop(&calls->links, &addr);
	return fit == FIT_POSSIBLE ? FIT_PROVEN : fit;
}

static enum fit flips__check_note(struct cs_etm_flips *flips, const struct cs_etm_note *note,
				  enum fit fit)
{
	struct calls *calls = &flips->calls;

	switch ((int)note->type) {
	case CS_ETM_NOTE_EXCEPTION:
		if (note->has_address)
			return flips__arrive(flips, note->value, fit);
		break;
	case CS_ETM_NOTE_CONTEXT:
		if (note->context.context_id == calls->context_id)
			return fit;
		calls->context_id = note->context.context_id;
		break;
	case CS_ETM_NOTE_BAD_PACKET:
		fit = FIT_WRONG;
		break;
	case CS_ETM_NOTE_NO_CODE:
	case CS_ETM_NOTE_TRACE_ON:
		break;
	default:
		return fit;
	}
	calls->links.depth = 0;
	calls->return_ip = 0;
	return fit;
}

/* Go through what has been added to the batch since @mark, and match returns with calls. */
static enum fit flips__check(struct cs_etm_flips *flips, const struct mark *mark)
{
	const struct cs_etm_batch *batch = flips->follower->batch;
	const struct cs_etm_range *range = batch->ranges + mark->nr_ranges;
	u64 pc = cs_etm_follower__pc(flips->follower);
	enum fit fit = FIT_POSSIBLE;

	for (u32 note = mark->nr_notes;; note++) {
		u32 end = note < batch->nr_notes ? batch->notes[note].position : batch->nr_ranges;

		for (; range < batch->ranges + end; range++) {
			u64 next = range->start + range->size;

			fit = flips__arrive(flips, range->start, fit) ?: FIT_POSSIBLE;
			if (range->branch == CS_ETM_BRANCH_CALL)
				cs_etm_return_stack__push(&flips->calls.links, next);
			else if (range->branch == CS_ETM_BRANCH_RETURN)
				flips->calls.return_ip = next - CS_ETM_A64_INSN_SIZE;
		}
		if (note == batch->nr_notes)
			return pc ? flips__arrive(flips, pc, fit) : fit;
		fit = flips__check_note(flips, &batch->notes[note], fit);
	}
}

/* Whether the follower is in the kernel of the host. */
static bool flips__apply_here(struct cs_etm_flips *flips)
{
	const struct cs_etm_follower *follower = flips->follower;
	struct cs_etm_code *code = follower->view->code;

	return !follower->aarch32 && code->sites(code, &follower->context);
}

/* Follow the next packet. Returns 1, 0 if it is one for the engine, or an error. */
static int flips__step(struct cs_etm_flips *flips, const u8 *end, struct cs_etm_pkt *packet)
{
	struct cs_etm_parser parser = *flips->parser;
	size_t size;

	if (flips->data >= end || !flips->follower->context.el)
		return 0;
	size = cs_etm_parser__next(&parser, flips->data, end - flips->data, packet);
	if (!size || packet->type >= CS_ETM_PACKET_SKIPPED || packet->doubtful)
		return 0;

	*flips->parser = parser;
	flips->data += size;
	return cs_etm_follower__packet(flips->follower, packet, flips->parser, &flips->data,
				       parser.doubts ? flips->data : end) ?: 1;
}

/* Follow the leg that starts at @mark, as the sites now are. Returns its fit, or an error. */
static int flips__leg(struct cs_etm_flips *flips, const struct mark *mark, const u8 *end)
{
	struct cs_etm_pkt packet;
	int ret, nr = 0;

	flips->nr_passed = 0;
	flips->follower->flips = flips;
	do {
		ret = flips__step(flips, end, &packet);
	} while (ret > 0 && !packet.has_address && !packet.has_context && ++nr < MAX_LEG_PACKETS);
	flips->follower->flips = NULL;

	if (ret < 0)
		return ret == -EBADMSG ? FIT_WRONG : ret;
	return flips__check(flips, mark);
}

/* Whether the packets from here on return to @link before they do to @other. */
static bool flips__returns_first(const struct cs_etm_flips *flips, u64 link, u64 other,
				 const u8 *horizon)
{
	struct cs_etm_parser parser = *flips->parser;
	const u8 *data = flips->data;
	struct cs_etm_pkt packet;
	size_t size = 1;

	for (int i = 0; size && data < horizon && i < MAX_CALL_PACKETS; i++, data += size) {
		size = cs_etm_parser__next(&parser, data, horizon - data, &packet);
		if (size && packet.has_address &&
		    (packet.address == link || packet.address == other))
			return packet.address != other;
	}
	return false;
}

/* Find the best guess for the leg at @mark. Those with fewer sites come first, and win ties. */
static int flips__search(struct cs_etm_flips *flips, const struct mark *mark, const u8 *horizon,
			 struct guess *best)
{
	const struct cs_etm_return_stack *links = &flips->calls.links;
	struct guess guesses[MAX_GUESSES];
	size_t nr = 1;

	guesses[0] = *best = (struct guess){ .fit = FIT_WRONG, .reached = mark->data };
	for (struct guess *guess = guesses; guess < guesses + nr; guess++) {
		u32 next;
		int fit;

		if (best->fit == FIT_PROVEN ||
		    (best->fit == FIT_POSSIBLE && guess->nr > max(best->nr, 1U)))
			break;

		flips__go_back(flips, mark);
		flips__toggle(flips, guess);
		fit = flips__leg(flips, mark, horizon);
		flips__toggle(flips, guess);
		if (fit < 0)
			return fit;

		/* Two ways can end in the same jump or call. The next return tells them apart. */
		guess->fit = fit;
		guess->link = links->depth ? cs_etm_return_stack__top(links) : 0;
		if (guess->fit < best->fit ||
		    (fit == FIT_POSSIBLE && best->fit == FIT_POSSIBLE &&
		     guess->link != best->link &&
		     flips__returns_first(flips, guess->link, best->link, horizon)))
			*best = *guess;

		/* Where there are many ways, build only on those that get no less far. */
		if (nr > MAX_GUESSES / 8 && flips->data < guess->reached)
			continue;
		guess->reached = flips->data;
		next = guess->nr ? flips__order(flips, guess->sites[guess->nr - 1]) + 1 : 0;
		while (next < flips->nr_passed && guess->nr < MAX_FLIPS && nr < MAX_GUESSES) {
			guesses[nr] = *guess;
			guesses[nr].sites[guesses[nr].nr++] = flips->passed[next++];
			nr++;
		}
	}
	return 0;
}

/* Follow one leg, or as much of it as comes before @end. */
static int flips__follow_leg(struct cs_etm_flips *flips, const u8 *end, const u8 *horizon)
{
	struct cs_etm_batch *batch = flips->follower->batch;
	struct guess best;
	struct mark mark;
	int fit;

	flips__mark(flips, &mark);
	fit = flips__leg(flips, &mark, horizon);
	if (fit < 0)
		return fit;
	if ((fit != FIT_PROVEN && flips->nr_passed) || flips->data > end) {
		fit = flips__search(flips, &mark, horizon, &best);
		if (fit)
			return fit;
		flips__go_back(flips, &mark);
		flips__toggle(flips, &best);
		fit = flips__leg(flips, &mark, end);
		flips__spread(flips, &best);
	}
	if (fit != FIT_WRONG)
		return min(fit, 0);

	/* Any of the code may have changed in some other way, so none can be vouched for. */
	batch->nr_ranges = mark.nr_ranges;
	for (u32 i = mark.nr_notes; i < batch->nr_notes; i++)
		batch->notes[i].position = mark.nr_ranges;
	flips->calls = (struct calls){ .return_ip = 0 };

	/* A sync point has shown that, and the follower has gone on from there. */
	if (batch->nr_notes > mark.nr_notes &&
	    batch->notes[batch->nr_notes - 1].type == CS_ETM_NOTE_BAD_PACKET)
		return 0;
	return -EBADMSG;
}

/* Follow the copy's code from @mark for as long as it is the kernel's. Returns as flips__leg(). */
static int flips__follow_copy(struct cs_etm_flips *flips, const struct mark *mark, const u8 *end,
			      const u8 *horizon)
{
	struct cs_etm_batch *batch = flips->follower->batch;
	bool wanted = batch->wants_all_ranges;
	struct cs_etm_pkt packet;
	struct mark stop;
	int ret;

	/* What a walker has counted can be neither checked nor taken back. */
	batch->wants_all_ranges = true;
	do {
		ret = flips__step(flips, end, &packet);
	} while (ret > 0 && !cs_etm_batch__is_full(batch) &&
		 (!packet.has_context || flips__apply_here(flips)));
	batch->wants_all_ranges = wanted;
	if (ret < 0)
		return ret == -EBADMSG ? FIT_WRONG : ret;

	ret = flips__check(flips, mark);
	if (ret > FIT_POSSIBLE || !flips__apply_here(flips))
		return ret;

	/* That may have stopped in the middle of a leg. */
	flips__mark(flips, &stop);
	ret = flips__leg(flips, &stop, horizon);
	flips__go_back(flips, &stop);
	return ret;
}

int cs_etm_flips__follow(struct cs_etm_flips *flips, const u8 **data, const u8 *end,
			 const u8 *horizon)
{
	struct cs_etm_follower *follower = flips->follower;
	struct cs_etm_code *code = follower->view->code;
	struct mark mark;
	const u8 *before;
	int err;

	if (!flips__apply_here(flips))
		return 0;
	if (!flips->flipped) {
		flips->sites = code->sites(code, &follower->context);
		flips->flipped = bitmap_zalloc(flips->sites->nr);
		if (!flips->flipped)
			return -ENOMEM;
	}

	flips->data = *data;
	if (!flips->nr_flipped) {
		flips__mark(flips, &mark);
		err = flips__follow_copy(flips, &mark, end, horizon);
		if (err <= FIT_POSSIBLE) {
			*data = flips->data;
			return min(err, 0);
		}
		flips__go_back(flips, &mark);
	}

	do {
		before = flips->data;
		err = flips__follow_leg(flips, end, horizon);
	} while (!err && flips->data != before && !cs_etm_batch__is_full(follower->batch) &&
		 flips__apply_here(flips));
	*data = flips->data;
	return err;
}
