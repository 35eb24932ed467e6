// SPDX-License-Identifier: GPL-2.0
/*
 * perf test -w cs_etm_generate DIR [OPTION...]
 *
 * Record random programs under a random schedule. The same options give the
 * same recording. They are described in tests/shell/cs-etm/README.
 */
#include <string.h>
#include <linux/kernel.h>

#include "../tests.h"
#include "generator.h"

#define FIRST_PID		1000
/* perf record wakes when this much trace, or sideband, is waiting. */
#define READ_WATERMARK		(256 << 10)

static const struct setting {
	const char *key;
	size_t field;
	u64 usual, least, most;
} settings[] = {
	{ "seed",	  offsetof(struct generator, seed),		1,	0, ~0ULL },
	{ "instructions", offsetof(struct generator, instructions),	20000,	1, 1ULL << 48 },
	{ "bytes",	  offsetof(struct generator, bytes),		0,	0, 1ULL << 48 },
	{ "functions",	  offsetof(struct generator, functions),	24,	2, 2000 },
	{ "block",	  offsetof(struct generator, block),		8,	1, 800 },
	{ "processes",	  offsetof(struct generator, processes),	1,	1, 1000 },
	{ "threads",	  offsetof(struct generator, threads),		1,	1, 1000 },
	{ "etrs",	  offsetof(struct generator, etrs),		0,	0, SIM_MAX_CPUS },
	{ "mixed",	  offsetof(struct generator, mixed),		0,	0, 1 },
	{ "slice",	  offsetof(struct generator, slice),		1000,	1, 1 << 30 },
	{ "irq",	  offsetof(struct generator, irq),		0,	0, 1 << 30 },
	{ "damage",	  offsetof(struct generator, damage),		0,	0, 1 << 30 },
	{ "snapshots",	  offsetof(struct generator, snapshots),	0,	0, 1 << 20 },
	{ "records",	  offsetof(struct generator, records),		0,	0, 1 << 30 },
	{ "syscalls",	  offsetof(struct generator, syscalls),		1,	0, 1 },
	{ "events",	  offsetof(struct generator, events),		300,	1, 1 << 30 },
	{ "maps",	  offsetof(struct generator, maps),		0,	0, 1 << 20 },
};

/* With the kernel traced on every CPU, threads change over inside an interrupt handler. */
static void preempt(struct generator *gen, struct sim_cpu *cpu)
{
	struct sim_place switch_point = sim__find_place(&gen->sim, cpu->thread, "vmlinux:.switch");

	sim_cpu__exception(cpu, ETM_EXCEPTION_IRQ);
	while (sim_place__addr(&cpu->thread->pc) != sim_place__addr(&switch_point))
		generator__run_block(gen, cpu);
}

static bool is_quiet(const struct generator *gen, const struct sim_cpu *cpu)
{
	return gen->knobs[GEN_QUIET] && cpu != gen->sim.cpus &&
	       cpu == &gen->sim.cpus[gen->sim.nr_cpus - 1];
}

/* The quiet CPU has the first turn, and then hardly any. */
static struct sim_cpu *pick_cpu(struct generator *gen)
{
	struct sim *sim = &gen->sim;
	struct sim_cpu *cpu = &sim->cpus[generator__pick(gen, sim->nr_cpus)];

	if (gen->knobs[GEN_QUIET] && !sim->nr_insns)
		return &sim->cpus[sim->nr_cpus - 1];
	if (is_quiet(gen, cpu) && generator__pick(gen, 16))
		return &sim->cpus[generator__pick(gen, sim->nr_cpus - 1)];
	return cpu;
}

static struct sim_cpu *schedule(struct generator *gen)
{
	struct sim *sim = &gen->sim;
	struct sim_thread *thread = sim->threads[generator__pick(gen, sim->nr_threads)];
	struct sim_cpu *cpu = pick_cpu(gen);
	bool runs_on = sim->opts.system_wide || sim->opts.fast_switch;

	if (thread->cpu && generator__pick(gen, 4))
		return thread->cpu;
	/* The kernel cannot keep two threads' trace apart in one sink. */
	for (size_t i = 0; sim->opts.per_thread && i < sim->nr_cpus; i++) {
		if (sim->cpus[i].sink == cpu->sink && &sim->cpus[i] != cpu)
			sim_cpu__switch(&sim->cpus[i], NULL);
	}
	if (sim->kernel && runs_on && cpu->thread && cpu->thread != thread)
		preempt(gen, cpu);
	sim_cpu__switch(cpu, thread);
	return cpu;
}

/* The quiet CPU's own sink never fills, so its trace waits there until the end. */
static void stop_busy_cpus(struct generator *gen)
{
	struct sim *sim = &gen->sim;

	for (struct sim_cpu *cpu = sim->cpus; cpu < sim->cpus + sim->nr_cpus; cpu++) {
		if (!is_quiet(gen, cpu) || cpu->sink->formatted || sim->opts.snapshot)
			sim_cpu__stop(cpu, 0);
	}
}

static void stop_and_read(struct generator *gen)
{
	struct sim *sim = &gen->sim;
	bool overlap = sim->opts.snapshot && generator__pick(gen, 2);

	stop_busy_cpus(gen);
	sim_aux__read(sim, true, overlap ? 16 * generator__pick(gen, 32) : 0);
	gen->bytes_at_read = sim->nr_trace_bytes;
}

static u64 progress(const struct generator *gen)
{
	return gen->bytes ? gen->sim.nr_trace_bytes : gen->sim.nr_insns;
}

static void run_until(struct generator *gen, u64 goal)
{
	struct sim *sim = &gen->sim;

	while (progress(gen) < goal) {
		struct sim_cpu *cpu = schedule(gen);
		u64 slice = 1 + generator__pick(gen, 2 * gen->slice);
		u64 length = gen->bytes ? slice : min(slice, goal - progress(gen));

		generator__run_roughly(gen, cpu, length);
		if (gen->damage && generator__pick(gen, gen->damage) < slice)
			generator__damage(gen, cpu);
		if (is_quiet(gen, cpu))
			sim_cpu__switch(cpu, NULL);
		if (!sim->opts.snapshot &&
		    sim->nr_trace_bytes - gen->bytes_at_read + sim->ring.len >= READ_WATERMARK)
			stop_and_read(gen);
	}
}

static void map_in_turn(struct generator *gen)
{
	while (gen->nr_plugins < gen->maps) {
		struct sim_cpu *cpu = schedule(gen);

		generator__run(gen, cpu, 1);
		generator__call_new_plugin(gen, cpu);
	}
}

static void run(struct generator *gen)
{
	u64 total = gen->bytes ?: gen->instructions;
	u64 parts = gen->snapshots ?: gen->records ?: 1;
	struct sim *sim = &gen->sim;

	for (u64 part = 1; part <= parts; part++) {
		u64 goal = part == parts ? total : total / parts * part;

		/* Some snapshots come too late for the oldest trace. */
		if (gen->snapshots && generator__pick(gen, 3)) {
			sim->unseen = true;
			for (size_t i = 0; i < sim->nr_cpus; i++)
				sim_cpu__lose(&sim->cpus[i], false);
			run_until(gen, goal - total / parts / 2);
			sim_aux__cut(sim);
		}
		run_until(gen, max(goal, progress(gen) + 1));
		if (gen->snapshots || part % 16 == 0)
			stop_and_read(gen);
		else
			stop_busy_cpus(gen);
	}
}

static void parse_option(struct generator *gen, const char *word)
{
	for (const struct setting *s = settings; s < settings + ARRAY_SIZE(settings); s++) {
		const char *value = sim_value(word, s->key);

		if (!value)
			continue;
		if (sim_number(value) < s->least || sim_number(value) > s->most) {
			sim_fail("%s is from %llu to %llu", s->key, (unsigned long long)s->least,
				 (unsigned long long)s->most);
		}
		*(u64 *)((char *)gen + s->field) = sim_number(value);
		return;
	}
	sim_options__parse(&gen->sim.opts, word);
}

/* Deal the CPUs out to the ETRs. Each numbers its own from 1, so their IDs overlap. */
static void assign_sinks(struct generator *gen)
{
	struct sim_options *opts = &gen->sim.opts;
	u32 nr_cpus = 0, nr_dealt = 0;

	for (int cpu = 0; gen->etrs && cpu < SIM_MAX_CPUS; cpu++) {
		if (!opts->cpus[cpu] || (gen->mixed && nr_cpus++ % 2))
			continue;
		sim_options__parse(opts, sim_format("cpu%d.sink=etr%u", cpu,
						    nr_dealt % (u32)gen->etrs));
		if (nr_dealt / gen->etrs >= SIM_IDS_PER_SINK)
			sim_fail("a sink serves at most %d CPUs", SIM_IDS_PER_SINK);
		sim_options__parse(opts, sim_format("cpu%d.id=%u", cpu,
						    1 + nr_dealt++ / (u32)gen->etrs));
	}
}

static void start_tasks(struct generator *gen)
{
	struct sim *sim = &gen->sim;

	for (u32 p = 0; p < gen->processes; p++) {
		u32 pid = FIRST_PID + p * gen->threads;
		struct sim_thread *leader = sim__add_process(sim, pid, gen->programs[p]);

		leader->contained |= gen->some_contained && p % 2;
		generator__map_libraries(gen, leader);
		for (u32 t = 1; t < gen->threads; t++)
			sim__clone(sim, leader, pid + t, false);
	}
}

static int cs_etm_generate(int argc, const char **argv)
{
	struct generator gen = { .rough = true };
	u64 dice = 0;

	sim_origin = (struct sim_origin){ .file = "cs_etm_generate" };
	if (argc < 1)
		sim_fail("expected DIR [OPTION...]");
	sim__init(&gen.sim, argv[0]);
	for (const struct setting *s = settings; s < settings + ARRAY_SIZE(settings); s++)
		*(u64 *)((char *)&gen + s->field) = s->usual;
	for (int i = 1; i < argc; i++) {
		if (generator__parse_knob(&gen, argv[i]))
			continue;
		parse_option(&gen, argv[i]);
		/* One seed then gives different machines for different options. */
		for (const char *c = argv[i]; *c; c++)
			dice = dice * 31 + *c;
	}
	if (gen.sim.opts.snapshot && !gen.snapshots)
		gen.snapshots = 1;
	gen.sim.opts.snapshot = gen.snapshots;
	assign_sinks(&gen);
	generator__settle_knobs(&gen, dice);
	generator__make_code(&gen);

	sim__start(&gen.sim);
	start_tasks(&gen);
	map_in_turn(&gen);
	run(&gen);
	sim__finish(&gen.sim);
	return 0;
}

DEFINE_WORKLOAD(cs_etm_generate);
