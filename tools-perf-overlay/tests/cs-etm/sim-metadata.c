// SPDX-License-Identifier: GPL-2.0
/* The records that describe the trace: TIME_CONV and AUXTRACE_INFO. */
#include <linux/bits.h>
#include <linux/kernel.h>
#include <perf/event.h>

#include "sim.h"

#define AUXTRACE_TYPE_CS_ETM	3
#define MAGIC_ETMV3		0x3030303030303030ULL
#define MAGIC_ETMV4		0x4040404040404040ULL
#define MAGIC_ETE		0x5050505050505050ULL
#define MAX_PARAMS		1024
/* Stands in the parameters that a later perf might add. */
#define FUTURE_PARAM		0xf00d0000

#define ETMIDR_ETMV3_5		0x410cf250
#define ETMIDR_PTM_1_1		0x411cf312
#define ETMCCER_ETMV3_5		0x344008f2
#define ETMCCER_PTM_1_1		0x34c01ac2

struct block {
	u64 magic;
	unsigned int nr;
	struct {
		const char *name;
		u64 value;
	} params[9];
};

static void block__add(struct block *block, const char *name, u64 value)
{
	block->params[block->nr].name = name;
	block->params[block->nr++].value = value;
}

/* Since version 2, perf cannot know the real ID, and writes the legacy one. */
static u64 recorded_trace_id(const struct sim_cpu *cpu)
{
	return cpu->sim->opts.header < 2 ? cpu->trace_id : 0x10 + 2 * cpu->number;
}

static void describe_etmv3(const struct sim_cpu *cpu, struct block *block)
{
	const struct sim_options *opts = &cpu->sim->opts;
	bool ptm = cpu->unit == SIM_PTM;

	block->magic = MAGIC_ETMV3;
	block__add(block, "ETMCR", (opts->cycles ? BIT(12) : 0) |
				   (opts->timestamps != SIM_TIMESTAMPS_OFF ? BIT(28) : 0) |
				   (opts->return_stack ? BIT(29) : 0));
	block__add(block, "ETMTRACEIDR", recorded_trace_id(cpu));
	block__add(block, "ETMCCER", ptm ? ETMCCER_PTM_1_1 : ETMCCER_ETMV3_5);
	block__add(block, "ETMIDR", ptm ? ETMIDR_PTM_1_1 : ETMIDR_ETMV3_5);
}

static void describe_etmv4(const struct sim_cpu *cpu, struct block *block)
{
	const struct etm_encoder_config *config = &cpu->encoder.config;
	const struct sim_options *opts = &cpu->sim->opts;
	bool ete = config->ete;
	bool virtual_time = opts->timestamps != SIM_TIMESTAMPS_UNDECLARED &&
			    opts->timestamps != SIM_TIMESTAMPS_FOREIGN;

	block->magic = ete ? MAGIC_ETE : MAGIC_ETMV4;
	block__add(block, "TRCCONFIGR", (config->branch_broadcast ? BIT(3) : 0) |
					(config->cycle_threshold ? BIT(4) : 0) |
					(config->context_id ? BIT(6) : 0) |
					(config->vmid ? BIT(7) | BIT(15) : 0) |
					(opts->timestamps != SIM_TIMESTAMPS_OFF ? BIT(11) : 0) |
					(config->return_stack ? BIT(12) : 0));
	block__add(block, "TRCTRACEIDR", recorded_trace_id(cpu));
	block__add(block, "TRCIDR0", (ete ? ETM_ENCODER_TRCIDR0_ETE : ETM_ENCODER_TRCIDR0) |
				     (config->timestamp_markers ? ETM_ENCODER_TRCIDR0_TSMARK : 0));
	block__add(block, "TRCIDR1", ete ? ETM_ENCODER_TRCIDR1_ETE : ETM_ENCODER_TRCIDR1);
	block__add(block, "TRCIDR2", ete ? ETM_ENCODER_TRCIDR2_ETE : ETM_ENCODER_TRCIDR2);
	block__add(block, "TRCIDR8", config->speculation);
	block__add(block, "TRCAUTHSTATUS", ETM_ENCODER_TRCAUTHSTATUS);
	if (ete)
		block__add(block, "TRCDEVARCH", ETM_ENCODER_TRCDEVARCH_ETE);
	if (opts->header)
		block__add(block, "TS_SOURCE", virtual_time ? 1 : -1ULL);
}

static void add_block(struct sim_bytes *info, const struct sim_cpu *cpu)
{
	const struct sim_options *opts = &cpu->sim->opts;
	struct block block = { .nr = 0 };
	int number = cpu->number;
	u64 nr;

	if (cpu->unit == SIM_ETMV3 || cpu->unit == SIM_PTM)
		describe_etmv3(cpu, &block);
	else
		describe_etmv4(cpu, &block);
	nr = sim_options__cpu_number(opts, number, "params", block.nr);
	if (nr > MAX_PARAMS)
		sim_fail("params is at most %d; claim-params has no limit", MAX_PARAMS);

	sim_bytes__add_u64(info, sim_options__cpu_number(opts, number, "MAGIC", block.magic));
	sim_bytes__add_u64(info, sim_options__cpu_number(opts, number, "CPU", number));
	if (opts->header)
		sim_bytes__add_u64(info, sim_options__cpu_number(opts, number, "claim-params", nr));
	for (unsigned int i = 0; i < nr; i++) {
		u64 value = FUTURE_PARAM + i;

		if (i < block.nr) {
			value = sim_options__cpu_number(opts, number, block.params[i].name,
							block.params[i].value);
		}
		sim_bytes__add_u64(info, value);
	}
}

void sim_metadata__write(struct sim *sim)
{
	struct perf_record_time_conv conv = {
		.time_shift = 21,
		.time_mult = 1 << 21,
		.time_zero = SIM_COUNTER_ZERO,
		.time_cycles = SIM_START_TIME - SIM_COUNTER_ZERO,
		.time_mask = GENMASK_ULL(55, 0),
		.cap_user_time_zero = 1,
		.cap_user_time_short = 1,
	};
	struct sim_bytes info = { .len = 0 };

	sim_file__record(sim, PERF_RECORD_TIME_CONV, &conv.time_shift,
			 sizeof(conv) - sizeof(conv.header));

	sim_bytes__add_u32(&info, AUXTRACE_TYPE_CS_ETM);
	sim_bytes__add_u32(&info, 0);
	sim_bytes__add_u64(&info, sim->opts.header);
	sim_bytes__add_u64(&info, (u64)SIM_PMU_TYPE << 32 | (sim->opts.claim_cpus ?: sim->nr_cpus));
	sim_bytes__add_u64(&info, sim->opts.snapshot);
	for (size_t i = 0; i < sim->nr_cpus; i++)
		add_block(&info, &sim->cpus[i]);
	sim_file__record(sim, PERF_RECORD_AUXTRACE_INFO, info.data, info.len);
}
