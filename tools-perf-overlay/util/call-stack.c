// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <linux/kernel.h>
#include <stdlib.h>
#include <string.h>

#include "call-stack.h"
#include "sample.h"

enum call_stub call_stub__of(const char *name)
{
	const char *suffix = strrchr(name, '@');

	/* A kprobe runs one instruction of its function in that page, and then goes back. */
	if ((suffix && !strcmp(suffix, "@plt")) || !strcmp(name, "kprobe_insn_page"))
		return CALL_STUB_JUMPS;
	return strcmp(name, ".plt") ? CALL_STUB_NONE : CALL_STUB_BINDS;
}

void call_stack__exit(struct call_stack *stack)
{
	free(stack->frames);
	stack->frames = NULL;
}

static int call_stack__pop(struct call_stack *stack, bool cut)
{
	int err = stack->fold->leave(stack, &stack->frames[stack->nr - 1], cut);

	stack->nr--;
	return err;
}

/* Only the outermost @nr calls go on. */
static int call_stack__pop_to(struct call_stack *stack, size_t nr)
{
	int err = 0;

	while (!err && stack->nr > nr)
		err = call_stack__pop(stack, /*cut=*/false);
	return err;
}

/* The calls at @depth and deeper have ended. */
static int call_stack__return(struct call_stack *stack, u32 depth)
{
	int err = 0;

	while (!err && stack->nr && stack->frames[stack->nr - 1].depth >= depth)
		err = call_stack__pop(stack, /*cut=*/false);
	return err;
}

/* The calls were last seen at the present, and nothing is known of them from then until @clock. */
static int call_stack__lose(struct call_stack *stack, struct call_clock clock)
{
	int err = 0;

	while (!err && stack->nr)
		err = call_stack__pop(stack, /*cut=*/true);
	stack->nr_cuts++;
	stack->cut_at = clock;
	stack->now = clock;
	return err;
}

int call_stack__cut(struct call_stack *stack, struct call_clock clock)
{
	call_stack__advance(stack, clock);
	return call_stack__lose(stack, clock);
}

int call_stack__grow(struct call_stack *stack)
{
	size_t room = 2 * stack->room ?: 32;
	struct call_frame *frames = realloc(stack->frames, room * sizeof(*frames));

	if (!frames)
		return -ENOMEM;
	stack->frames = frames;
	stack->room = room;
	return 0;
}

static int call_stack__enter(struct call_stack *stack, const struct call_function *function,
			     struct call_site site, u32 depth, enum call_entry entry)
{
	size_t nr = stack->nr;
	int err = 0;

	while (nr && stack->frames[nr - 1].depth == depth &&
	       stack->frames[nr - 1].function.id != function->id)
		nr--;

	if (nr && stack->frames[nr - 1].depth == depth) {
		/* Its entry is a new call. Elsewhere, a cold part has jumped back. */
		site.again = nr < stack->nr && site.to == function->entry;
		err = call_stack__pop_to(stack, nr - site.again);
		if (!site.again) {
			stack->frames[nr - 1].function = *function;
			return err;
		}
	} else if (entry == CALL_ENTRY_OUTER) {
		err = call_stack__return(stack, 0);
	}
	return err ?: call_stack__push(stack, stack->fold, function, site, depth, entry,
				       /*inlined=*/false);
}

static bool call_stack__runs(const struct call_stack *stack, u64 addr, u32 depth)
{
	const struct call_frame *top = call_stack__top(stack);

	return top && call_frame__runs(top, addr, depth);
}

/* As call_stack__enter(), but stubs and lazy binding pass their caller on. */
static int call_stack__arrive(struct call_stack *stack, const struct call_function *function,
			      struct call_site site, u32 depth, enum call_entry entry)
{
	const struct call_function *stub = &stack->via.function;
	const struct call_frame *top = call_stack__top(stack);
	bool binds = false;
	int err = 0;

	if (site.from >= stub->start && site.from < stub->end && depth == stack->via.depth) {
		site.from = stack->via.from;
		binds = stub->stub == CALL_STUB_BINDS;
	} else if (top && top->binds_for && site.from && top->depth == depth &&
		   top->function.id != function->id) {
		site.from = top->binds_for;
		err = call_stack__pop_to(stack, top - stack->frames);
	}

	if (function->stub) {
		if (site.from) {
			stack->via.function = *function;
			stack->via.from = site.from;
			stack->via.depth = depth;
		}
		return err;
	}

	err = err ?: call_stack__enter(stack, function, site, depth, entry);
	if (!err && binds)
		call_stack__top(stack)->binds_for = site.from;
	return err;
}

/* The thread is at @site.to. A call that this begins is @at_entry or @within, as that is. */
static inline int call_stack__go(struct call_stack *stack, struct call_site site, u32 depth,
				 enum call_entry at_entry, enum call_entry within)
{
	const struct call_function *function;

	if (!site.to || call_stack__runs(stack, site.to, depth))
		return 0;

	function = stack->fold->find(stack, site.to);
	if (!function)
		return -ENOMEM;
	return call_stack__arrive(stack, function, site, depth,
				  site.to == function->entry ? at_entry : within);
}

/* The decoder knows of these callers, from depth @first on, but their calls were not seen. */
static int call_stack__add_callers(struct call_stack *stack, const struct sample_calls *calls,
				   u32 first)
{
	int err = 0;

	for (u32 i = first; calls->caller && i < calls->depth && !err; i++)
		err = call_stack__go(stack, (struct call_site){ .to = calls->caller(calls, i) }, i,
				     CALL_ENTRY_UNSEEN, CALL_ENTRY_UNSEEN);
	return err;
}

/* Whether trace that begins at @addr goes on from where it stopped. */
static bool call_stack__resumes_at(const struct call_stack *stack, u64 addr)
{
	return stack->last.flags & PERF_IP_FLAG_TRACE_END &&
	       (addr == stack->last.addr || addr - stack->last.ip <= MAX_INSN);
}

struct sample_calls call_stack__calls_at_depth(const struct call_stack *stack,
					       const struct call_branch *branch, u32 depth)
{
	bool called_out = stack->last.flags & PERF_IP_FLAG_CALL && stack->last.addr;
	bool follows = !(stack->last.flags & PERF_IP_FLAG_TRACE_END);

	if (branch->flags & PERF_IP_FLAG_TRACE_BEGIN)
		follows = call_stack__resumes_at(stack, branch->addr) &&
			  depth + called_out >= stack->depth;

	return (struct sample_calls){
		.id = 1,
		.follows = follows,
		.depth = depth,
		.kept = min(depth, stack->depth),
	};
}

bool call_stack__goes_on(const struct call_stack *stack, const struct call_branch *branch,
			 const struct sample_calls *calls)
{
	if (!calls->follows || calls->follows != stack->last_id)
		return false;

	/* With no calls on either side of a pause, only the address can tie the two together. */
	return !(branch->flags & PERF_IP_FLAG_TRACE_BEGIN) || stack->depth || calls->depth ||
	       call_stack__resumes_at(stack, branch->addr) ||
	       call_stack__runs(stack, branch->addr, 0);
}

/* The calls before this branch are not those of the last one. */
static int call_stack__start_over(struct call_stack *stack, const struct call_branch *branch,
				  const struct sample_calls *calls)
{
	bool is_call = branch->flags & PERF_IP_FLAG_CALL && branch->addr;
	/* After a loss, even the entry of a function may be the top of a loop. */
	bool after_loss = branch->flags & PERF_IP_FLAG_TRACE_BEGIN &&
			  (!calls->follows || calls->follows != stack->last_id);
	bool may_enter = branch->addr && !after_loss && !(branch->flags & PERF_IP_FLAG_RETURN);
	struct call_site site = {
		.from = is_call ? branch->ip : 0,
		.to = branch->addr ?: branch->ip,
	};

	/* With no gap, the thread has changed stacks, and ran until it did. */
	if (calls->caller && !calls->follows && branch->ip &&
	    call_stack__runs(stack, branch->ip, stack->depth))
		call_stack__advance(stack, branch->clock);

	return call_stack__lose(stack, branch->clock) ?:
	       call_stack__add_callers(stack, calls, 0) ?:
	       call_stack__go(stack, site, calls->depth,
			      may_enter ? CALL_ENTRY_SEEN : CALL_ENTRY_UNSEEN,
			      is_call ? CALL_ENTRY_SEEN : CALL_ENTRY_UNSEEN);
}

/* The innermost function that is not inlined is at @addr, and so in @inlines. */
static int call_stack__set_inlines(struct call_stack *stack, u64 addr,
				   const struct call_inlines *inlines)
{
	struct call_frame *top = call_stack__top(stack);
	enum call_entry entry = top->walked || top->entry == CALL_ENTRY_SEEN ? CALL_ENTRY_SEEN :
									       CALL_ENTRY_UNSEEN;
	size_t first = top + 1 - stack->frames, same = 0;
	u32 depth = top->depth;
	int err;

	top->walked = true;
	while (same < min(inlines->nr, stack->nr - first) &&
	       top[1 + same].function.entry == inlines->functions[same].entry)
		same++;

	err = call_stack__pop_to(stack, first + same);
	for (; !err && same < inlines->nr; same++)
		err = call_stack__push(stack, stack->fold, &inlines->functions[same],
				       (struct call_site){ .to = addr }, depth, entry,
				       /*inlined=*/true);
	return err;
}

/* No branch need lead into an inlined function, so walk through the code before @branch. */
static int call_stack__walk(struct call_stack *stack, const struct call_branch *branch)
{
	const struct call_clock from = stack->now;
	u64 time = max(branch->clock.time, from.time) - from.time;
	u64 insns = max(branch->clock.insns, from.insns) - from.insns;
	u64 start = stack->last.addr, size;
	struct call_inlines inlines;
	int err = 0;

	if (!start || start > branch->ip || !call_stack__runs(stack, branch->ip, stack->depth))
		return 0;
	start = max(start, call_stack__top(stack)->function.start);
	/* This is exact for A64. An instruction that is interrupted has not run. */
	size = branch->ip - start + (branch->flags & PERF_IP_FLAG_ASYNC ? 0 : 4) ?: 1;

	for (u64 addr = start; !err && addr <= branch->ip; addr = inlines.end) {
		call_stack__advance(stack, (struct call_clock){
			.time = from.time + time * (addr - start) / size,
			.insns = from.insns + insns * (addr - start) / size,
		});
		err = stack->find_inlines(stack, addr, &inlines) ?:
		      call_stack__set_inlines(stack, addr, &inlines);
	}
	return err;
}

static int call_stack__follow(struct call_stack *stack, const struct call_branch *branch,
			      const struct sample_calls *calls)
{
	bool begins = branch->flags & PERF_IP_FLAG_TRACE_BEGIN;
	bool returns = branch->flags & PERF_IP_FLAG_RETURN;
	bool went_back = returns || calls->kept < stack->depth;
	/* A guest's exit enters the host's vector, which is no function's start. */
	bool unseen = went_back || (begins && !(stack->last.flags & PERF_IP_FLAG_VMENTRY));
	enum call_entry within = unseen ? CALL_ENTRY_UNSEEN : CALL_ENTRY_SEEN;
	/* A return ends its function, even if it does not go to a call that was seen. */
	bool stray = returns && calls->kept == stack->depth;
	struct call_site site = {
		.from = went_back ? 0 : branch->ip,
		.to = branch->addr,
		.again = stray && calls->depth && calls->depth == calls->kept && stack->nr,
	};
	int err = 0;

	/* An exception whose start was not seen returns to the function that it interrupted. */
	if (stray && branch->flags & (PERF_IP_FLAG_INTERRUPT | PERF_IP_FLAG_SYSCALLRET) &&
	    call_stack__runs(stack, branch->addr, calls->depth)) {
		call_stack__advance(stack, branch->clock);
		return 0;
	}

	/*
	 * One function can run on into the next, with no branch. But if more calls have ended
	 * than this branch accounts for, a jump that was left out may have unwound them.
	 */
	if (!(branch->flags & PERF_IP_FLAG_ASYNC) && calls->kept + returns >= stack->depth)
		err = call_stack__go(stack, (struct call_site){ .to = branch->ip }, stack->depth,
				     CALL_ENTRY_SEEN, CALL_ENTRY_SEEN);
	if (!err && stack->find_inlines)
		err = call_stack__walk(stack, branch);
	call_stack__advance(stack, branch->clock);

	/* A handler can be reached by way of code that is not traced. */
	if ((begins || returns) && calls->depth == calls->kept + 1)
		site.from = calls->caller ? calls->caller(calls, calls->kept) : 0;
	/* The innermost call still waits, so this return is a jump. */
	if (site.again && !(branch->flags & (PERF_IP_FLAG_INTERRUPT | PERF_IP_FLAG_SYSCALLRET)))
		within = CALL_ENTRY_SEEN;
	if (!calls->depth && (stack->depth || returns))
		within = CALL_ENTRY_OUTER;

	return err ?: call_stack__return(stack, calls->kept + !stray) ?:
	       call_stack__add_callers(stack, calls, calls->kept + 1) ?:
	       call_stack__go(stack, site, calls->depth, CALL_ENTRY_SEEN, within);
}

int call_stack__branch(struct call_stack *stack, const struct call_branch *branch,
		       const struct sample_calls *calls)
{
	int err = 1;

	if (calls->follows && calls->follows == stack->last_id && !stack->find_inlines) {
		if (branch->flags == (PERF_IP_FLAG_BRANCH | PERF_IP_FLAG_CALL) &&
		    calls->kept == stack->depth && calls->depth == calls->kept + 1)
			err = call_stack__try_call(stack, stack->fold, branch->ip, branch->addr,
						   branch->clock);
		else if (branch->flags == (PERF_IP_FLAG_BRANCH | PERF_IP_FLAG_RETURN) &&
			 calls->kept == calls->depth && calls->depth + 1 == stack->depth)
			err = call_stack__try_return(stack, stack->fold, branch->ip, branch->addr,
						     branch->clock);
	}

	/* No instructions are counted in a gap, so any since the last branch ran before it. */
	if (branch->flags & PERF_IP_FLAG_TRACE_BEGIN)
		call_stack__advance(stack, (struct call_clock){ .insns = branch->clock.insns });

	if (err > 0 && call_stack__goes_on(stack, branch, calls))
		err = call_stack__follow(stack, branch, calls);
	else if (err > 0)
		err = call_stack__start_over(stack, branch, calls);

	stack->last.ip = branch->ip;
	stack->last.addr = branch->addr;
	stack->last.flags = branch->flags;
	stack->last_id = calls->id;
	stack->depth = calls->depth;
	return err;
}
