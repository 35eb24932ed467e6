// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>

#include "stack.h"
#include "util/symbol_conf.h"
#include "util/util.h"

void call_stack__init(struct call_stack *stack, int tid)
{
	*stack = (struct call_stack){ .tid = tid };
	call_hash__init(&stack->usages);
}

void call_stack__exit(struct call_stack *stack)
{
	struct hashmap_entry *entry;
	size_t bucket;

	hashmap__for_each_entry((&stack->usages), entry, bucket)
		free(entry->pvalue);
	hashmap__clear(&stack->usages);
	free(stack->frames);
}

void call_stack__advance(struct call_stack *stack, u64 time)
{
	const struct call_frame *top = call_stack__top(stack);

	if (time <= stack->time)
		return;
	if (top && top->counted)
		top->code.usage->row->self += time - stack->time;
	stack->time = time;
}

static void call_stack__pop(struct call_stack *stack, bool cut)
{
	const struct call_frame *frame = &stack->frames[--stack->nr];
	struct call_usage *usage = frame->code.usage;
	const struct call_span span = {
		.start = frame->time,
		.end = stack->time,
		.tid = stack->tid,
		.cut = cut || frame->entry != CALL_ENTRY_SEEN,
	};
	u64 more = span.end - span.start;

	if (!frame->counted)
		return;
	call_row__add(usage->row, &span);

	/* Of a recursion only the outermost call counts, which may be the last to be found. */
	if (--usage->open)
		return;
	if (usage->stretch != stack->stretch) {
		usage->stretch = stack->stretch;
		usage->total = 0;
	}
	if (frame->entry == CALL_ENTRY_OUTER)
		more -= usage->total;
	usage->total += more;
	usage->row->total += more;
}

void call_stack__return(struct call_stack *stack, u32 depth)
{
	while (stack->nr && call_stack__top(stack)->depth >= depth)
		call_stack__pop(stack, /*cut=*/false);
}

void call_stack__cut(struct call_stack *stack, u64 time)
{
	while (stack->nr)
		call_stack__pop(stack, /*cut=*/true);
	stack->stretch++;
	stack->stretch_time = time;
	stack->time = time;
}

int call_stack__enter(struct call_stack *stack, const struct call_code *code, u64 addr, u32 depth,
		      enum call_entry entry)
{
	const struct call_frame *top;
	size_t nr = stack->nr;
	bool counted;

	while (nr && stack->frames[nr - 1].depth == depth &&
	       stack->frames[nr - 1].code.usage != code->usage)
		nr--;

	if (nr && stack->frames[nr - 1].depth == depth) {
		/* The start is a new call. Elsewhere, a cold part has jumped back. */
		bool again = nr < stack->nr && addr == code->start;

		while (stack->nr > nr - again)
			call_stack__pop(stack, /*cut=*/false);
		if (!again)
			return 0;
	} else if (entry == CALL_ENTRY_OUTER) {
		call_stack__return(stack, 0);
	}

	top = call_stack__top(stack);
	counted = !symbol_conf.graph_function || code->usage->row->graphed || (top && top->counted);
	if (realloc_array_as_needed(stack->frames, stack->room, stack->nr, NULL))
		return -ENOMEM;

	stack->frames[stack->nr++] = (struct call_frame){
		.code = *code,
		.time = entry == CALL_ENTRY_OUTER ? stack->stretch_time : stack->time,
		.depth = depth,
		.entry = entry,
		.counted = counted,
	};
	code->usage->open += counted;
	return 0;
}
