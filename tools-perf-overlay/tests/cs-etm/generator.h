/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The generator of random recordings.
 *
 *   generator.c        its options, and the schedule
 *   generator-code.c   random programs, and the way that each branch goes
 *   generator-rough.c  what real machines and programs do besides
 */
#ifndef PERF_TESTS_CS_ETM_GENERATOR_H
#define PERF_TESTS_CS_ETM_GENERATOR_H

#include "sim.h"

/* tests/shell/cs-etm/README describes each. */
enum generator_knob {
	GEN_IDLE, GEN_SUSPENDS, GEN_PLUGINS, GEN_EXECS, GEN_FORKS, GEN_LOSSES, GEN_SYNCS_WHILE_OFF,
	GEN_LONGJMPS, GEN_THROWS, GEN_UCONTEXTS, GEN_SIGNALS, GEN_RESTARTED_SYSCALLS, GEN_EMULATION,
	GEN_STROBE, GEN_AUX_ACTION, GEN_WAITS, GEN_QUIET, GEN_RESTARTS, GEN_COUNT_GAPS,
	GEN_FAST_SWITCH, GEN_NAMESPACES, GEN_KPTI,
	GEN_NR_KNOBS
};

/* The order of a process's maps. */
enum { GEN_MAP_PROGRAM, GEN_MAP_LIBRARY };

struct generator {
	struct sim sim;
	u64 seed, instructions, bytes, functions, block, processes, threads, etrs, mixed;
	u64 slice, irq, damage, snapshots, records, syscalls, events, maps;
	u64 bytes_at_read;

	bool rough;
	bool knobs[GEN_NR_KNOBS], knob_given[GEN_NR_KNOBS];
	bool some_contained;
	struct sim_program **programs, *library, *libc, **plugins;
	size_t nr_plugins;
};

/* generator-code.c. Pick a number below @limit. */
u32 generator__pick(struct generator *gen, u32 limit);
void generator__make_code(struct generator *gen);
struct sim_program *generator__make_plugin(struct generator *gen);
void generator__map_libraries(struct generator *gen, struct sim_thread *thread);
struct sim_place generator__in_libc(const struct generator *gen, const char *name);
bool generator__calls_setjmp(const struct sim_insn *insn);
/* Run through the next instruction that is not SIM_PLAIN, or up to an interrupt. */
void generator__run_block(struct generator *gen, struct sim_cpu *cpu);
/* Run so many instructions, and on until the thread is in user space and past a waypoint. */
void generator__run(struct generator *gen, struct sim_cpu *cpu, u64 instructions);

/* generator-rough.c. Returns false if @word is no knob. */
bool generator__parse_knob(struct generator *gen, const char *word);
/* Settle the knobs that were not given. @dice chooses among them. */
void generator__settle_knobs(struct generator *gen, u64 dice);
/* Like generator__run(), with the events that the knobs allow. */
void generator__run_roughly(struct generator *gen, struct sim_cpu *cpu, u64 instructions);
/* Map a file that is new, call it, and unmap it. */
void generator__call_new_plugin(struct generator *gen, struct sim_cpu *cpu);
void generator__damage(struct generator *gen, struct sim_cpu *cpu);

#endif /* PERF_TESTS_CS_ETM_GENERATOR_H */
