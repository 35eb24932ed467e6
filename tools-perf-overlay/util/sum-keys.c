// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include <strings.h>

#include "auxtrace.h"
#include "callchain.h"
#include "sort.h"
#include "sum-keys.h"
#include "symbol_conf.h"

/* What a key tells samples apart by, beyond their thread and their function. */
enum {
	BY_CPU		= 1,
	BY_ADDRESS	= 2,
	BY_SAMPLE	= 4,
};

/* A key may be cut short, and then means the first that begins like it. */
static unsigned int key__needs(const char *key, size_t len)
{
	static const struct {
		const char *name;
		unsigned int needs;
	} keys[] = {
		{ "time", BY_SAMPLE }, { "sample", BY_SAMPLE },
		{ "pid", 0 }, { "tgid", 0 }, { "comm", 0 }, { "dso", 0 }, { "symbol", 0 },
		{ "parent", 0 }, { "period", 0 }, { "parallelism", 0 }, { "ipc_null", 0 },
		{ "overhead_children", 0 }, { "overhead_sys", 0 }, { "overhead_us", 0 },
		{ "latency_children", 0 },
		{ "cpu", BY_CPU }, { "socket", BY_CPU },
	};

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		if (!strncasecmp(key, keys[i].name, len))
			return keys[i].needs;
	}
	return BY_CPU | BY_ADDRESS;
}

void itrace_synth_opts__set_sums(struct itrace_synth_opts *opts)
{
	const char * const lists[] = { sort_order ?: default_sort_order, field_order };
	unsigned int needs = symbol_conf.addr_list ? BY_ADDRESS : 0;

	for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
		for (const char *key = lists[i]; key && *key;) {
			size_t len = strcspn(key, "{}, +");

			needs |= len ? key__needs(key, len) : 0;
			key += len ?: 1;
		}
	}
	opts->only_sums = !(needs & BY_SAMPLE) && !symbol_conf.show_nr_samples &&
			  !symbol_conf.res_sample && callchain_param.value != CCVAL_COUNT;
	opts->sum_functions = !(needs & BY_ADDRESS);
	opts->sum_cpus = !(needs & BY_CPU);
}
