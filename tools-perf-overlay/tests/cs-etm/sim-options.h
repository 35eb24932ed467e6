/* SPDX-License-Identifier: GPL-2.0 */
/* The hardware, and how it was recorded. tests/shell/cs-etm/README describes each option. */
#ifndef PERF_TESTS_CS_ETM_SIM_OPTIONS_H
#define PERF_TESTS_CS_ETM_SIM_OPTIONS_H

#include "sim-support.h"

/* AUXTRACE_INFO is one record, which has room for this many ETE blocks and a few more. */
#define SIM_MAX_CPUS 512

enum sim_levels { SIM_TRACE_USER, SIM_TRACE_KERNEL, SIM_TRACE_ALL };
enum sim_index { SIM_INDEX_PERF, SIM_INDEX_NONE, SIM_INDEX_EMPTY, SIM_INDEX_SIMPLEPERF };
enum sim_build_ids { SIM_BUILD_IDS_MMAP, SIM_BUILD_IDS_HEADER, SIM_BUILD_IDS_NONE };
enum sim_hw_id { SIM_HW_ID_V0, SIM_HW_ID_V0_1, SIM_HW_ID_NONE };
enum sim_unit { SIM_ETE, SIM_ETMV4, SIM_ETMV3, SIM_PTM };

enum sim_context_id {
	SIM_CONTEXT_ID_DEFAULT,
	SIM_CONTEXT_ID_ON,
	SIM_CONTEXT_ID_OFF,
	SIM_CONTEXT_ID_ABSENT,		/* asked for, but never traced */
	SIM_CONTEXT_ID_FOREIGN,		/* those of another PID namespace */
	SIM_CONTEXT_ID_ZERO,		/* the kernel never sets the register */
};

enum sim_timestamps {
	SIM_TIMESTAMPS_DEFAULT,
	SIM_TIMESTAMPS_OFF,
	SIM_TIMESTAMPS_ON,
	SIM_TIMESTAMPS_UNDECLARED,	/* the kernel's counter, but TS_SOURCE does not say so */
	SIM_TIMESTAMPS_FOREIGN,		/* a counter unrelated to the kernel's */
	SIM_TIMESTAMPS_ZERO,
};

/* An option that each CPU can have its own value of. */
struct sim_cpu_option {
	int cpu;	/* -1 for all */
	const char *key, *value;
};

struct sim_options {
	bool cpus[SIM_MAX_CPUS];
	bool per_thread, system_wide, pipe, compress, snapshot, vhe;
	bool return_stack, branch_broadcast, source_address, late_timestamps;
	bool switch_events, cpu_clock, aux_first, idle_frame, one_start, log, profile;
	bool snapshot_slower;
	bool restarts, strobe, aux_action, fast_switch, count_gaps;
	bool timestamp_markers, q_elements, replays;
	u64 timestamp_delay, speculation, sync_zeros;
	unsigned int levels, index, build_ids, timestamps, context_id;
	u64 header, claim_cpus, cycles, sync_period, timestamp_period, aux_offset, file_offset;
	struct sim_cpu_option *cpu_options;
	size_t nr_cpu_options;
};

void sim_options__init(struct sim_options *opts);
void sim_options__parse(struct sim_options *opts, const char *word);
/* Fill in the defaults that depend on other options, and refuse what cannot be. */
void sim_options__finish(struct sim_options *opts);

/* A CPU's own value of @key, else the one for all CPUs, else @fallback. */
const char *sim_options__cpu_word(const struct sim_options *opts, int cpu, const char *key,
				  const char *fallback);
u64 sim_options__cpu_number(const struct sim_options *opts, int cpu, const char *key,
			    u64 fallback);
enum sim_unit sim_options__unit(const struct sim_options *opts, int cpu);
enum sim_hw_id sim_options__hw_id(const struct sim_options *opts, int cpu);
/* N for the shared sink "etrN", or -1 for the CPU's own TRBE. */
int sim_options__sink(const struct sim_options *opts, int cpu);

#endif /* PERF_TESTS_CS_ETM_SIM_OPTIONS_H */
