// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <linux/zalloc.h>
#include <stdlib.h>

#include "callers.h"
#include "summary.h"
#include "util/debug.h"
#include "util/symbol_conf.h"

struct call_summary {
	struct callers callers;
};

/* A frame's priv says whether its call counts. With --graph-function, not all of them do. */
enum { FRAME_COUNTED };

/* @frame, which may be NULL, has been the innermost since the last event. */
static void caller__charge(struct caller *caller, const struct call_frame *frame)
{
	if (frame && frame->priv[FRAME_COUNTED])
		call_frame__usage(frame)->row->self += caller->stack.now.time - caller->charged;
	caller->charged = caller->stack.now.time;
}

static int summary__enter(struct call_stack *stack, struct call_frame *frame,
			  struct call_site site __maybe_unused)
{
	const struct call_frame *outer = stack->nr > 1 ? frame - 1 : NULL;
	struct call_usage *usage = call_frame__usage(frame);

	caller__charge(call_stack__caller(stack), outer);
	frame->priv[FRAME_COUNTED] = !symbol_conf.graph_function || usage->row->graphed ||
				     (outer && outer->priv[FRAME_COUNTED]);
	usage->open += frame->priv[FRAME_COUNTED];
	return 0;
}

/* If the call was open ever @since_cut, its @time includes all that was added since then. */
static void call_usage__add_time(struct call_usage *usage, const struct call_stack *stack, u64 time,
				 bool since_cut)
{
	if (usage->nr_cuts != stack->nr_cuts) {
		usage->nr_cuts = stack->nr_cuts;
		usage->total = 0;
	}
	if (since_cut)
		time -= usage->total;
	usage->total += time;
	usage->row->total += time;
}

static int summary__leave(struct call_stack *stack, const struct call_frame *frame, bool cut)
{
	struct caller *caller = call_stack__caller(stack);
	struct call_usage *usage = call_frame__usage(frame);
	const struct call_span span = {
		.start = frame->began.time,
		.end = stack->now.time,
		.tid = caller->tid,
		.cut = cut || frame->entry != CALL_ENTRY_SEEN,
	};

	caller__charge(caller, frame);
	if (!frame->priv[FRAME_COUNTED])
		return 0;
	call_row__add(usage->row, &span, !span.cut, span.cut);

	/*
	 * In a recursion, only the outermost call adds to the total. A call that is found by
	 * a return to it encloses all since the last cut, so what those added is taken off.
	 */
	if (!--usage->open)
		call_usage__add_time(usage, stack, span.end - span.start,
				     frame->entry == CALL_ENTRY_OUTER);
	return 0;
}

/* The decoder has added up some calls that the innermost function made. */
static int caller__add_totals(struct caller *caller, const struct sample_calls *calls)
{
	struct call_stack *stack = &caller->stack;

	for (u32 i = 0; i < calls->nr_totals; i++) {
		const struct call_total *total = &calls->totals[i];
		const struct call_function *function = stack->fold->find(stack, total->addr);
		u64 start = total->longest_start ?: stack->now.time;
		const struct call_span span = {
			start, start + total->longest, caller->tid, total->longest_is_cut
		};
		struct call_usage *usage;

		if (!function)
			return -ENOMEM;
		usage = call_function__usage(function);
		call_row__add(usage->row, &span, total->calls, total->cut);
		usage->row->self += total->self;
		caller->charged = min(caller->charged + total->self, stack->now.time);
		if (!usage->open)
			call_usage__add_time(usage, stack, total->total, /*since_cut=*/false);
	}
	return 0;
}

struct call_summary *call_summary__new(bool show_inlined)
{
	struct call_summary *summary = zalloc(sizeof(*summary));

	if (!summary)
		return NULL;

	summary->callers.fold.enter = summary__enter;
	summary->callers.fold.leave = summary__leave;
	summary->callers.caller_size = sizeof(struct caller);
	summary->callers.show_inlined = show_inlined;
	if (!callers__init(&summary->callers))
		return summary;
	call_summary__delete(summary);
	return NULL;
}

void call_summary__delete(struct call_summary *summary)
{
	if (summary)
		callers__exit(&summary->callers);
	free(summary);
}

int call_summary__add(struct call_summary *summary, struct perf_sample *sample,
		      struct machine *machine)
{
	struct callers *callers = &summary->callers;
	int ret = callers__take(callers, sample, machine);

	if (ret <= 0)
		return ret;
	return call_stack__branch(&callers->latest->stack, &callers->branch, callers->calls) ?:
	       caller__add_totals(callers->latest, callers->calls);
}

int call_summary__fprintf(struct call_summary *summary, FILE *fp)
{
	struct callers *callers = &summary->callers;
	int err;

	if (!callers->traced) {
		pr_err("No branches to summarize: --call-summary needs an instruction trace, within any --time and --cpu.\n");
		return -ENODATA;
	}
	if (!callers->timed)
		pr_warning("The trace has no times, so calls are only counted.\n");

	err = callers__finish(callers) ?: call_table__fprintf(callers->table, callers->timed, fp);
	if (err == -ENODATA)
		pr_err("No function is left by --comms, --pid, --tid, --symbols, --dsos or --graph-function.\n");
	else if (err)
		pr_err("Not enough memory to sort the calls.\n");
	return err;
}
