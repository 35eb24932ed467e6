// SPDX-License-Identifier: GPL-2.0
/* For tests: print what a filter is told of calls, trace errors and context switches. */
#include <stdio.h>

#include <perf/perf_dlfilter.h>

struct perf_dlfilter_fns perf_dlfilter_fns;

int start(void **data, void *ctx)
{
	return perf_dlfilter_fns.follow_calls(ctx);
}

static void print_function(void *ctx, __u64 address)
{
	struct perf_dlfilter_al al = { .size = sizeof(al) };
	const char *file;
	__u32 line;

	if (perf_dlfilter_fns.resolve_address(ctx, address, &al))
		return;

	printf(" %s", al.sym ?: "[unknown]");
	file = perf_dlfilter_fns.address_srcline(ctx, address, &line);
	if (file && line)
		printf("@%s:%u", file, line);
	perf_dlfilter_fns.al_cleanup(ctx, &al);
}

int filter_event(void *data, const struct perf_dlfilter_sample *sample, void *ctx)
{
	const struct perf_dlfilter_calls *calls = perf_dlfilter_fns.calls(ctx);

	if (!calls || !(sample->flags & PERF_DLFILTER_FLAG_CALL) || !sample->addr)
		return 1;

	printf("depth %u:", perf_dlfilter_fns.call_depth(ctx));
	for (__u32 i = 0; i < calls->depth; i++)
		print_function(ctx, perf_dlfilter_fns.caller(ctx, i));
	print_function(ctx, sample->addr);
	putchar('\n');
	return 1;
}

int filter_trace_error(void *data, const struct perf_dlfilter_trace_error *error, void *ctx)
{
	printf("error in %d: %s\n", error->tid, error->msg);
	return 1;
}

int context_switch(void *data, const struct perf_dlfilter_switch *event, void *ctx)
{
	printf("switch %s %d\n", event->out ? "out" : "in", event->tid);
	return 0;
}

const char *filter_description(const char **long_description)
{
	*long_description = "Used by the test 'cs-etm: timeline'";
	return "Print the callers of each call, trace errors and context switches";
}
