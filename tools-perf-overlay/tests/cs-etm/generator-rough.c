// SPDX-License-Identifier: GPL-2.0
/*
 * What real machines and programs do besides running straight on. Each event starts and
 * ends with the thread in user space, just past a waypoint.
 */
#include <string.h>
#include <linux/kernel.h>
#include <linux/perf_event.h>

#include "generator.h"

#define MAX_IDLE_NS		3000000
#define MAX_SUSPEND_MS		5000
#define SUSPEND_MARGIN_NS	1000000
/* The most instructions that run while trace is lost or paused. */
#define MAX_UNSEEN		100
#define MAX_NESTED_SIGNALS	3
#define MAX_PARKED_STACKS	3
#define MAX_NEW_THREADS		6
#define USUAL_PLUGINS		3

static void run_a_little(struct generator *gen, struct sim_cpu *cpu)
{
	generator__run(gen, cpu, 1 + generator__pick(gen, MAX_UNSEEN));
}

static bool is_in_program(const struct generator *gen, const struct sim_place *place)
{
	return place->prog->space == SIM_USER && place->prog != gen->libc;
}

/* Run up to the program's next indirect call, and send that to @target. */
static void call(struct generator *gen, struct sim_cpu *cpu, struct sim_place target)
{
	const struct sim_place *pc = &cpu->thread->pc;

	for (;;) {
		const struct sim_insn *first = sim_place__insn(pc), *last = first + first->nr_plain;

		if (is_in_program(gen, pc) && last->kind == SIM_INDIRECT_CALL &&
		    !generator__calls_setjmp(last))
			break;
		generator__run_block(gen, cpu);
	}
	sim_cpu__run_plain(cpu, sim_place__insn(pc)->nr_plain);
	sim_cpu__step(cpu, true, &target);
}

/* If the kernel is traced, this leaves the thread at its vector. */
static void system_call(struct generator *gen, struct sim_cpu *cpu)
{
	call(gen, cpu, generator__in_libc(gen, "syscall"));
	sim_cpu__step(cpu, false, NULL);
}

static bool has_kernel_time(const struct sim_options *opts)
{
	return opts->timestamps == SIM_TIMESTAMPS_ON;
}

static void stop_all_cpus(struct sim *sim)
{
	for (size_t i = 0; i < sim->nr_cpus; i++)
		sim_cpu__stop(&sim->cpus[i], 0);
}

/* A suspend's length can only be estimated, so code must not run too near a map's change. */
static void keep_clear_of_code(struct sim *sim)
{
	if (sim->suspended)
		sim->now += SUSPEND_MARGIN_NS;
}

static void prepare_to_replace_code(struct sim *sim)
{
	/* Without the kernel's time, only an AUX record can show that code ran before a map. */
	if (!has_kernel_time(&sim->opts))
		stop_all_cpus(sim);
	keep_clear_of_code(sim);
}

static void go_idle(struct generator *gen, struct sim_cpu *cpu)
{
	struct sim_thread *thread = cpu->thread;

	sim_cpu__switch(cpu, NULL);
	gen->sim.now += generator__pick(gen, MAX_IDLE_NS);
	sim_cpu__switch(cpu, thread);
}

static void suspend(struct generator *gen, struct sim_cpu *cpu)
{
	struct sim_thread *thread = cpu->thread;

	/* Nothing could tell two suspends in one AUX record apart. */
	stop_all_cpus(&gen->sim);
	sim__suspend(&gen->sim, (1ULL + generator__pick(gen, MAX_SUSPEND_MS)) * 1000000);
	sim_cpu__switch(cpu, thread);
}

static void call_plugin(struct generator *gen, struct sim_cpu *cpu, struct sim_program *plugin)
{
	struct sim_thread *thread = cpu->thread;
	size_t depth;

	system_call(gen, cpu);
	prepare_to_replace_code(&gen->sim);
	sim__mmap(&gen->sim, thread, plugin, plugin->base, true);
	keep_clear_of_code(&gen->sim);
	call(gen, cpu, (struct sim_place){ plugin, plugin->base, 0 });
	for (depth = thread->stack.depth; thread->stack.depth >= depth;)
		generator__run_block(gen, cpu);

	/* There is no record of an munmap. */
	system_call(gen, cpu);
	thread->process->nr_maps--;
	generator__run(gen, cpu, 1);
}

void generator__call_new_plugin(struct generator *gen, struct sim_cpu *cpu)
{
	call_plugin(gen, cpu, generator__make_plugin(gen));
}

static void call_some_plugin(struct generator *gen, struct sim_cpu *cpu)
{
	if (gen->nr_plugins < USUAL_PLUGINS)
		generator__call_new_plugin(gen, cpu);
	else
		call_plugin(gen, cpu, gen->plugins[generator__pick(gen, gen->nr_plugins)]);
}

static void exec_program(struct generator *gen, struct sim_cpu *cpu)
{
	struct sim_thread *thread = cpu->thread;
	struct sim *sim = &gen->sim;

	for (size_t i = 0; i < sim->nr_threads; i++) {
		if (sim->threads[i] != thread && sim->threads[i]->process == thread->process)
			return;
	}
	system_call(gen, cpu);
	prepare_to_replace_code(sim);
	sim__exec(sim, thread, gen->programs[generator__pick(gen, gen->processes)]);
	generator__map_libraries(gen, thread);
	keep_clear_of_code(sim);
}

static void clone_thread(struct generator *gen, struct sim_cpu *cpu)
{
	bool is_process = generator__pick(gen, 2);
	struct sim *sim = &gen->sim;
	int last_tid = sim->threads[sim->nr_threads - 1]->tid;
	struct sim_thread *child;

	/* A per-thread recording does not follow children. */
	if (sim->opts.per_thread ||
	    sim->nr_threads >= gen->processes * gen->threads + MAX_NEW_THREADS)
		return;
	system_call(gen, cpu);
	generator__run(gen, cpu, 0);
	child = sim__clone(sim, cpu->thread, last_tid + 1, is_process);
	if (!is_process)
		child->pc = child->process->maps[GEN_MAP_PROGRAM];
}

static void lap_sink(struct generator *gen, struct sim_cpu *cpu)
{
	struct sim *sim = &gen->sim;
	struct sim_cpu *other, *end = sim->cpus + sim->nr_cpus;

	/* The log cannot take back what it holds, so start with an empty sink. */
	for (other = sim->cpus; other < end; other++) {
		if (other->sink == cpu->sink)
			sim_cpu__stop(other, 0);
	}
	sim->unseen = true;
	for (other = sim->cpus; other < end; other++) {
		if (other == cpu || (other->sink == cpu->sink && other->thread &&
				     !generator__pick(gen, 1 + sim->nr_cpus / 4)))
			run_a_little(gen, other);
	}
	sim_aux__lap(cpu, generator__pick(gen, SIM_LAP_CUT_FRAME + 1));
	run_a_little(gen, cpu);
	sim_cpu__sync(cpu);
}

static void fill_sink(struct generator *gen, struct sim_cpu *cpu)
{
	sim_aux__fill(cpu);
	run_a_little(gen, cpu);
	sim_aux__drain(cpu, 0);
	sim_cpu__sync(cpu);
}

static void lose_in_sink(struct generator *gen, struct sim_cpu *cpu)
{
	if (!cpu->on || cpu->unseen)
		return;
	if (cpu->sink->formatted)
		lap_sink(gen, cpu);
	else
		fill_sink(gen, cpu);
}

/* Only damage that a decoder can notice: a flipped atom is as good as a true one. */
void generator__damage(struct generator *gen, struct sim_cpu *cpu)
{
	enum { OVERFLOW, BAD_PACKET, TRUNCATION, NR_KINDS } kind = generator__pick(gen, NR_KINDS);

	if (!cpu->on || cpu->unseen)
		return;
	if (kind == TRUNCATION && cpu->sink->formatted) {
		lap_sink(gen, cpu);
		return;
	}
	if (kind == OVERFLOW)
		sim_cpu__overflow(cpu);
	else if (kind == BAD_PACKET)
		sim_cpu__bad_packet(cpu);
	else
		sim_cpu__lose(cpu, true);
	run_a_little(gen, cpu);
	if (kind == TRUNCATION) {
		sim_cpu__stop(cpu, PERF_AUX_FLAG_TRUNCATED);
		sim__log_loss(&gen->sim, cpu, "truncation");
	} else {
		sim_cpu__sync(cpu);
	}
}

static void sync_while_off(struct generator *gen, struct sim_cpu *cpu)
{
	if (gen->sim.opts.levels == SIM_TRACE_USER)
		sim_cpu__exception(cpu, ETM_EXCEPTION_IRQ);
	for (u32 left = 1 + generator__pick(gen, 2); left && !cpu->on && cpu->synced; left--)
		sim_cpu__sync_while_off(cpu);
}

/* Trace may stop and resume in the kernel as well. */
static void pause_trace(struct generator *gen, struct sim_cpu *cpu)
{
	for (u32 left = generator__pick(gen, 8); left || cpu->block_len; left -= !!left)
		generator__run_block(gen, cpu);
	if (!cpu->on)
		return;
	sim_cpu__pause(cpu);
	for (u32 left = 1 + generator__pick(gen, MAX_UNSEEN / 4); left; left--)
		generator__run_block(gen, cpu);
	cpu->paused = false;
}

static u32 function_start(const struct sim_place *place)
{
	return sim_program__function(place->prog, place->index)->index;
}

static void leap(struct sim_cpu *cpu, const struct sim_place *target, enum sim_leap how)
{
	sim_cpu__run_plain(cpu, sim_place__insn(&cpu->thread->pc)->nr_plain);
	sim_cpu__leap(cpu, target, how);
}

/* A caller whose function has called setjmp. The oldest always has. */
static void long_jump(struct generator *gen, struct sim_cpu *cpu)
{
	const struct sim_stack *stack = &cpu->thread->stack;
	struct sim_place target;

	call(gen, cpu, generator__in_libc(gen, "raise_error"));
	for (size_t i = generator__pick(gen, stack->depth); ; i--) {
		target = stack->frames[i].resume;
		target.index = function_start(&target);
		if (generator__calls_setjmp(sim_place__insn(&target)) || !i)
			break;
	}
	target.index++;
	leap(cpu, &target, SIM_LEAP_UNWIND);
}

static void throw_exception(struct generator *gen, struct sim_cpu *cpu)
{
	const struct sim_stack *stack = &cpu->thread->stack;
	struct sim_place pad;
	size_t i;
	u32 start;

	call(gen, cpu, generator__in_libc(gen, "_Unwind_RaiseException"));
	i = stack->depth - 1;
	while (i && is_in_program(gen, &stack->frames[i - 1].resume) && generator__pick(gen, 3))
		i--;
	pad = stack->frames[i].resume;
	start = function_start(&pad);
	do {
		pad.index++;
	} while (sim_place__insn(&pad)->kind != SIM_END && function_start(&pad) == start);
	pad.index--;
	leap(cpu, &pad, SIM_LEAP_UNWIND);
}

static void change_context(struct generator *gen, struct sim_cpu *cpu)
{
	static const char * const swaps[] = { "swap_by_jump", "swap_by_return" };
	struct sim_thread *thread = cpu->thread;
	struct sim_place target = thread->process->maps[GEN_MAP_PROGRAM];
	u32 choice = generator__pick(gen, MAX_PARKED_STACKS);
	bool swap = generator__pick(gen, 4);

	if (choice < thread->nr_parked)
		target = thread->parked[choice].frames[thread->parked[choice].depth - 1].resume;
	call(gen, cpu,
	     generator__in_libc(gen, swap ? swaps[generator__pick(gen, 2)] : "set_stack"));
	/* In a real program no call is to swapcontext one time, and to setcontext another. */
	if (!swap && sim_place__addr(&target) ==
		     sim_place__addr(&thread->stack.frames[thread->stack.depth - 1].resume))
		target = thread->process->maps[GEN_MAP_PROGRAM];
	leap(cpu, &target, swap ? SIM_LEAP_SWAP : SIM_LEAP_SET);
}

static void send_signal(struct generator *gen, struct sim_cpu *cpu)
{
	struct sim_place handler = generator__in_libc(gen, "handler");
	const struct sim_stack *stack = &cpu->thread->stack;
	unsigned int nested = 0;

	for (size_t i = 0; i < stack->depth; i++)
		nested += stack->frames[i].kind != SIM_FRAME_CALL;
	if (nested >= MAX_NESTED_SIGNALS)
		return;
	if (!cpu->on || !generator__pick(gen, 3))
		system_call(gen, cpu);
	else
		sim_cpu__run_plain(cpu, sim_place__insn(&cpu->thread->pc)->nr_plain / 2);
	sim_cpu__signal(cpu, &handler);
}

static void restart_system_call(struct generator *gen, struct sim_cpu *cpu)
{
	system_call(gen, cpu);
	cpu->thread->detour.restart = true;
	sim_thread__take_detour(cpu->thread);
}

static void emulate(struct generator *gen __maybe_unused, struct sim_cpu *cpu)
{
	if (sim_place__insn(&cpu->thread->pc)->kind == SIM_PLAIN)
		sim_cpu__emulate(cpu);
}

static const struct knob {
	const char *name;
	unsigned int weight;	/* its share of all events */
	unsigned int odds;	/* by default, one recording in so many has it */
	void (*happen)(struct generator *gen, struct sim_cpu *cpu);
} knobs[GEN_NR_KNOBS] = {
	[GEN_IDLE]		 = { "idle",			3, 1, go_idle },
	[GEN_SUSPENDS]		 = { "suspends",		1, 2, suspend },
	[GEN_PLUGINS]		 = { "plugins",			3, 1, call_some_plugin },
	[GEN_EXECS]		 = { "execs",			1, 1, exec_program },
	[GEN_FORKS]		 = { "forks",			2, 1, clone_thread },
	[GEN_LOSSES]		 = { "losses",			2, 2, lose_in_sink },
	[GEN_SYNCS_WHILE_OFF]	 = { "syncs-while-off",		3, 1, sync_while_off },
	[GEN_LONGJMPS]		 = { "longjmps",		3, 1, long_jump },
	[GEN_THROWS]		 = { "throws",			3, 1, throw_exception },
	[GEN_UCONTEXTS]		 = { "ucontexts",		2, 2, change_context },
	[GEN_SIGNALS]		 = { "signals",			6, 1, send_signal },
	[GEN_RESTARTED_SYSCALLS] = { "restarted-syscalls",	2, 1, restart_system_call },
	[GEN_EMULATION]		 = { "emulation",		2, 1, emulate },
	[GEN_STROBE]		 = { "strobe",			6, 6, pause_trace },
	[GEN_AUX_ACTION]	 = { "aux-action",		6, 6, pause_trace },
	[GEN_WAITS]		 = { "waits",			0, 1, NULL },
	[GEN_QUIET]		 = { "quiet",			0, 2, NULL },
	[GEN_RESTARTS]		 = { "restarts",		0, 2, NULL },
	[GEN_COUNT_GAPS]	 = { "count-gaps",		0, 2, NULL },
	[GEN_FAST_SWITCH]	 = { "fast-switch",		0, 2, NULL },
	[GEN_NAMESPACES]	 = { "namespaces",		0, 3, NULL },
	[GEN_KPTI]		 = { "kpti",			0, 2, NULL },
};

bool generator__parse_knob(struct generator *gen, const char *word)
{
	bool on = strncmp(word, "no-", 3);
	const char *name = on ? word : word + 3;

	if (!strcmp(name, "rough")) {
		gen->rough = on;
		return true;
	}
	for (int i = 0; i < GEN_NR_KNOBS; i++) {
		if (!strcmp(name, knobs[i].name)) {
			gen->knobs[i] = on;
			gen->knob_given[i] = true;
			return true;
		}
	}
	return false;
}

/* Leave out what cannot happen, and what no decoder could get right with these options. */
static bool suits_options(const struct sim_options *opts, enum generator_knob knob)
{
	bool can_place_switches = has_kernel_time(opts) && opts->switch_events;

	if (knob == GEN_NAMESPACES)
		return opts->context_id == SIM_CONTEXT_ID_ON && can_place_switches;
	if (knob == GEN_FAST_SWITCH)
		return !opts->per_thread &&
		       (opts->context_id == SIM_CONTEXT_ID_ON || can_place_switches);
	if (knob == GEN_LOSSES)
		return opts->levels != SIM_TRACE_KERNEL;
	return true;
}

static void enter_namespaces(struct generator *gen)
{
	struct sim_options *opts = &gen->sim.opts;

	if (generator__pick(gen, 2))
		opts->context_id = SIM_CONTEXT_ID_ABSENT;
	else if (opts->system_wide && generator__pick(gen, 2))
		opts->context_id = SIM_CONTEXT_ID_FOREIGN;
	else
		gen->some_contained = true;
}

static unsigned int total_weight(const struct generator *gen)
{
	unsigned int total = 0;

	for (int i = 0; i < GEN_NR_KNOBS; i++)
		total += gen->knobs[i] ? knobs[i].weight : 0;
	return total;
}

void generator__settle_knobs(struct generator *gen, u64 dice)
{
	struct sim_options *opts = &gen->sim.opts;
	u64 seed = gen->seed;

	sim_options__finish(opts);
	gen->seed = dice;
	for (int i = 0; i < GEN_NR_KNOBS; i++) {
		bool chosen = !generator__pick(gen, knobs[i].odds);

		if (!gen->knob_given[i])
			gen->knobs[i] = gen->rough && chosen && suits_options(opts, i);
	}
	/* The estimate of a suspend is too rough to place a context switch by. */
	if (!gen->knob_given[GEN_SUSPENDS] &&
	    (gen->knobs[GEN_NAMESPACES] || opts->context_id != SIM_CONTEXT_ID_ON))
		gen->knobs[GEN_SUSPENDS] = false;
	if (gen->knobs[GEN_NAMESPACES])
		enter_namespaces(gen);
	gen->seed = seed;

	opts->strobe = gen->knobs[GEN_STROBE];
	opts->aux_action = gen->knobs[GEN_AUX_ACTION];
	opts->restarts = gen->knobs[GEN_RESTARTS];
	opts->count_gaps = gen->knobs[GEN_COUNT_GAPS];
	opts->fast_switch = gen->knobs[GEN_FAST_SWITCH];
	if (!total_weight(gen))
		gen->events = 0;
}

static void happen(struct generator *gen, struct sim_cpu *cpu)
{
	unsigned int ticket = generator__pick(gen, total_weight(gen));
	int i;

	for (i = 0; !gen->knobs[i] || ticket >= knobs[i].weight; i++)
		ticket -= gen->knobs[i] ? knobs[i].weight : 0;
	while (cpu->thread->pc.prog == gen->libc)
		generator__run(gen, cpu, 1);
	knobs[i].happen(gen, cpu);
	generator__run(gen, cpu, 1);
}

void generator__run_roughly(struct generator *gen, struct sim_cpu *cpu, u64 instructions)
{
	u64 end = gen->sim.nr_insns + instructions;

	do {
		u64 left = end - gen->sim.nr_insns;

		if (!gen->events || generator__pick(gen, gen->events) >= left) {
			generator__run(gen, cpu, left);
			return;
		}
		generator__run(gen, cpu, 1 + generator__pick(gen, min(left, gen->events)));
		happen(gen, cpu);
	} while (gen->sim.nr_insns < end);
}
