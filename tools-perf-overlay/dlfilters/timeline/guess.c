// SPDX-License-Identifier: GPL-2.0
#include <perf/perf_dlfilter.h>

#include "guess.h"

#define EXCEPTION_FLAGS	(PERF_DLFILTER_FLAG_SYSCALLRET | PERF_DLFILTER_FLAG_INTERRUPT | \
			 PERF_DLFILTER_FLAG_ASYNC)

static void track__exception_return(struct track *track, __u64 addr, const struct label *to)
{
	for (size_t depth = track->stack.nr; depth--;) {
		struct frame frame = *track__frame(track, depth);

		if (!frame.exception)
			continue;

		track__pop_to(track, depth);
		if (resumes_after(frame.call_ip, addr) &&
		    track__frame(track, depth - 1)->label == to)
			return;

		/* A signal: either its handler is starting, or it is over. */
		if (depth > 1 && !track__frame(track, depth - 1)->call_ip &&
		    track__frame(track, depth - 2)->label == to)
			track__pop_to(track, depth - 1);
		else
			track__push(track, (struct frame){ .label = to });
		return;
	}
	track__push_outer(track, to);
}

static void track__return(struct track *track, __u64 addr, const struct label *to)
{
	size_t nr = track->stack.nr;

	if (nr <= 1) {
		track__push_outer(track, to);
		return;
	}

	for (size_t depth = nr; depth--;) {
		if (resumes_after(track__frame(track, depth)->call_ip, addr)) {
			track__pop_to(track, depth);
			return;
		}
	}

	/* No call expects it. longjmp() goes to a function that is on the stack. */
	for (size_t depth = nr - 1; depth--;) {
		if (track__frame(track, depth)->label == to) {
			track__pop_to(track, depth + 1);
			return;
		}
	}
	track__run(track, to);
}

static void track__branch(struct track *track, const struct branch *branch, const struct label *to)
{
	bool exception = branch->flags & EXCEPTION_FLAGS;

	if (branch->flags & PERF_DLFILTER_FLAG_CALL)
		track__push(track, (struct frame){ to, FRAME_DRAWN, branch->ip, exception });
	else if (!(branch->flags & PERF_DLFILTER_FLAG_RETURN))
		track__run(track, to);
	else if (exception)
		track__exception_return(track, branch->addr, to);
	else
		track__return(track, branch->addr, to);
}

/* Keep the stack only if it must be the same. */
static void track__begin(struct track *track, const struct branch *branch)
{
	if (track->stack.nr && !track->damaged && track__resumes_at(track, branch->addr)) {
		track__pause(track, branch->time);
		if (track->stop.addr == branch->addr)
			track__branch(track, &track->stop, branch->to);
	} else {
		track__gap(track, branch->time);
	}
	track__run(track, branch->to);
}

void track__guess(struct track *track, const struct branch *branch)
{
	bool ends = branch->flags & PERF_DLFILTER_FLAG_TRACE_END;

	if (branch->flags & PERF_DLFILTER_FLAG_TRACE_BEGIN) {
		track__begin(track, branch);
		return;
	}

	/* An error can be reported ahead of the end of trace that it causes. */
	if (ends && track->damaged)
		return;
	if (track->stopped || track->damaged) {
		track__gap(track, branch->time);
		track__run(track, branch->from);
	}

	track__advance(track, branch->time);
	track__run(track, branch->from);
	if (!ends)
		track__branch(track, branch, branch->to);
}
