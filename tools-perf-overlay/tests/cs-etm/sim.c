// SPDX-License-Identifier: GPL-2.0
/* Set the simulated machine up, and take it down. */
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "sim.h"

void sim__init(struct sim *sim, const char *dir)
{
	char path[PATH_MAX];

	if ((mkdir(dir, 0777) && errno != EEXIST) || !realpath(dir, path))
		sim_fail("cannot make the folder %s: %m", dir);
	*sim = (struct sim){
		.dir = sim_format("%s", path),
		.now = SIM_START_TIME,
		.insn_ns = 1,
		.insn_cycles = 1,
	};
	sim_options__init(&sim->opts);
}

struct sim_program *sim__add_program(struct sim *sim, const char *name, enum sim_space space)
{
	struct sim_program *prog = sim_alloc(sizeof(*prog));
	char start[] = "_text:";

	if (strpbrk(name, "/:") || !strcmp(name, "perf.data"))
		sim_fail("'%s' cannot name a program", name);
	for (size_t i = 0; i < sim->nr_programs; i++) {
		if (!strcmp(sim->programs[i]->name, name))
			sim_fail("there is a program '%s' already", name);
	}
	prog->name = sim_format("%s", name);
	prog->path = sim_format("%s/%s", sim->dir, name);
	prog->space = space;
	prog->base = space == SIM_USER ? SIM_USER_BASE : SIM_KERNEL_BASE;
	if (space != SIM_USER) {
		char padding[] = "nop 16";

		/* perf finds where a kernel was loaded by this symbol. */
		sim_program__assemble(prog, start);
		sim_program__assemble(prog, padding);
		*(space == SIM_KERNEL ? &sim->kernel : &sim->guest) = prog;
	}
	*sim_append(sim->programs, sim->nr_programs) = prog;
	return prog;
}

struct sim_program *sim__add_module(struct sim *sim, const char *name)
{
	struct sim_program *prog = sim__add_program(sim, name, SIM_USER);

	prog->space = SIM_KERNEL;
	prog->base = SIM_MODULE_BASE;
	prog->module = true;
	return prog;
}

struct sim_program *sim__add_trampoline(struct sim *sim)
{
	struct sim_program *prog = sim__add_program(sim, "trampoline", SIM_USER);

	prog->space = SIM_KERNEL;
	prog->base = SIM_TRAMPOLINE_BASE;
	prog->alias = true;
	sim->trampoline = prog;
	return prog;
}

void sim__start(struct sim *sim)
{
	sim_options__finish(&sim->opts);
	if (sim->opts.levels != SIM_TRACE_USER && !sim->kernel)
		sim_fail("the kernel is traced, but there is no 'code vmlinux'");

	for (int number = 0; number < SIM_MAX_CPUS; number++) {
		if (sim->opts.cpus[number]) {
			*sim_append(sim->cpus, sim->nr_cpus) = (struct sim_cpu){
				.sim = sim,
				.number = number,
				.unit = sim_options__unit(&sim->opts, number),
			};
		}
	}
	sim_aux__init(sim);
	if (sim->opts.log) {
		sim->insn_log = sim_create(sim->dir, "executed.instructions");
		sim->branch_log = sim_create(sim->dir, "executed.branches");
		sim->stack_log = sim_create(sim->dir, "executed.stacks");
		sim->loss_log = sim_create(sim->dir, "executed.losses");
	}

	sim_file__open(sim);
	sim_metadata__write(sim);
	if (sim->kernel)
		sim_sideband__kernel_mmap(sim, sim->kernel);
	if (sim->guest)
		sim_sideband__kernel_mmap(sim, sim->guest);
	for (size_t i = 0; i < sim->nr_programs; i++) {
		if (sim->programs[i]->module)
			sim_sideband__kernel_mmap(sim, sim->programs[i]);
	}
}

struct sim_cpu *sim__find_cpu(struct sim *sim, u64 number)
{
	for (size_t i = 0; i < sim->nr_cpus; i++) {
		if ((u64)sim->cpus[i].number == number)
			return &sim->cpus[i];
	}
	sim_fail("CPU %" PRIu64 " is not in cpus=", number);
}

void sim__log_loss(struct sim *sim, const struct sim_cpu *cpu, const char *kind)
{
	if (sim->opts.log)
		fprintf(sim->loss_log, "%d %s\n", cpu->number, kind);
}

void sim__suspend(struct sim *sim, u64 duration)
{
	/* Tasks are frozen first, and the trace units lose power. */
	for (size_t i = 0; i < sim->nr_cpus; i++) {
		sim_cpu__switch(&sim->cpus[i], NULL);
		sim->cpus[i].synced = false;
	}
	sim->suspended += duration;
}

static void write_profile(const struct sim *sim)
{
	FILE *file = sim_create(sim->dir, "executed.profile");

	for (size_t i = 0; i < sim->nr_programs; i++) {
		const struct sim_program *prog = sim->programs[i];
		u64 count = 0;

		for (size_t index = prog->nr_insns; index--;) {
			const struct sim_label *function = sim_program__function(prog, index);

			count += prog->insns[index].nr_runs;
			if (count && function && function->index == index) {
				fprintf(file, "%s %" PRIu64 "\n", function->name, count);
				count = 0;
			}
		}
	}
	sim_close(file);
}

void sim__finish(struct sim *sim)
{
	for (size_t i = 0; i < sim->nr_cpus; i++)
		sim_cpu__stop(&sim->cpus[i], 0);
	sim_aux__read(sim, true, 0);
	sim_file__close(sim);
	if (sim->opts.log) {
		sim_close(sim->insn_log);
		sim_close(sim->branch_log);
		sim_close(sim->stack_log);
		sim_close(sim->loss_log);
	}
	if (sim->opts.profile)
		write_profile(sim);
	sim_free_all();
}
