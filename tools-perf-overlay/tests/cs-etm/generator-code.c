// SPDX-License-Identifier: GPL-2.0
/* Random programs, and the way that each of their branches goes. */
#include <stdarg.h>
#include <string.h>
#include <linux/kernel.h>

#include "generator.h"

/* A call to one needs a 32-bit address packet, and to the other a 64-bit one. */
#define NEAR_LIBRARY_BASE	0x10000000ULL
#define FAR_LIBRARY_BASE	0xffff80000000ULL
#define KERNEL_FUNCTIONS	6
/* An indirect jump lands on one of this many instructions that follow it. */
#define JUMP_TABLE_SIZE		4
#define LIBC_BASE		0x8000000ULL
#define PLUGIN_BASE		0x9000000ULL
#define PLUGIN_FUNCTIONS	2
#define MAX_WAIT_NS		3000000

/* A branch through one of these registers has a fixed target. */
#define SETJMP_REGISTER		7
#define TRAMPOLINE_REGISTER	29

/* mov x2, sp and mov sp, x0 */
#define SAVE_SP			".inst 0x910003e2"
#define LOAD_SP			".inst 0x9100001f"

/* This is SplitMix64. */
u32 generator__pick(struct generator *gen, u32 limit)
{
	u64 x = gen->seed += 0x9e3779b97f4a7c15ULL;

	x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9ULL;
	x = (x ^ (x >> 27)) * 0x94d049bb133111ebULL;
	return ((x ^ (x >> 31)) >> 32) * limit >> 32;
}

static bool one_in(struct generator *gen, u32 odds)
{
	return !generator__pick(gen, odds);
}

static __printf(2, 3) void emit(struct sim_program *prog, const char *fmt, ...)
{
	char text[64];
	va_list args;

	va_start(args, fmt);
	vsnprintf(text, sizeof(text), fmt, args);
	va_end(args);
	sim_program__assemble(prog, text);
}

/* One of the @nr blocks of function @f. Calls go only to later functions, so stacks stay short. */
static void emit_block(struct generator *gen, struct sim_program *prog, u32 f, u32 nr_functions,
		       u32 block, u32 nr)
{
	static const char * const tests[] = { "b.ne", "b.lt", "cbz x1,", "cbnz x2,", "tbz x3," };
	static const char * const jumps[] = { "br x16", "br x17", "braaz x16" };
	static const char * const calls[] = { "blr x8", "blr x9", "blraaz x8" };
	u32 later = block + 1 + generator__pick(gen, nr - block);
	u32 callees = nr_functions - f - 1;
	const char *test = tests[generator__pick(gen, ARRAY_SIZE(tests))];
	u32 dice = generator__pick(gen, 100);

	emit(prog, ".f%u_%u: nop %u", f, block, generator__pick(gen, gen->block));
	if (dice < 40) {
		emit(prog, "%s .f%u_%u", test, f, later);
	} else if (dice < 55) {
		emit(prog, "%s .f%u_%u", test, f, generator__pick(gen, block + 1));
	} else if (dice < 60) {
		emit(prog, "b .f%u_%u", f, later);
	} else if (dice < 66) {
		emit(prog, "%s", jumps[generator__pick(gen, ARRAY_SIZE(jumps))]);
		emit(prog, "nop %d", JUMP_TABLE_SIZE);
	} else if (dice < 68) {
		emit(prog, "%s", generator__pick(gen, 4) ? "isb" : "wfe");
	} else if (dice < 69 && prog->space == SIM_USER && gen->syscalls) {
		emit(prog, "svc");
	} else if (dice < 88 && callees) {
		emit(prog, "bl %s_%u", prog->name, f + 1 + generator__pick(gen, callees));
	} else if (dice < 96 && callees) {
		emit(prog, "%s", calls[generator__pick(gen, ARRAY_SIZE(calls))]);
	}
}

static void finish_program(struct generator *gen, struct sim_program *prog)
{
	sim_program__link(prog);
	sim_program__write_elf(prog, prog->alias ? NULL : gen->sim.dir);
}

static void emit_functions(struct generator *gen, struct sim_program *prog, u32 nr_functions)
{
	for (u32 f = 0; f < nr_functions; f++) {
		u32 nr = 1 + generator__pick(gen, 8);

		emit(prog, "%s_%u:", prog->name, f);
		if (gen->knobs[GEN_LONGJMPS] && prog->space == SIM_USER && one_in(gen, 3))
			emit(prog, "blr x%d", SETJMP_REGISTER);
		for (u32 block = 0; block < nr; block++)
			emit_block(gen, prog, f, nr_functions, block, nr);
		if (f + 1 < nr_functions && one_in(gen, 10))
			emit(prog, ".f%u_%u: b %s_%u", f, nr, prog->name, f + 1);
		else
			emit(prog, ".f%u_%u: %s", f, nr, one_in(gen, 4) ? "retaa" : "ret");
		/* A function's last instruction is its landing pad. */
		if (gen->knobs[GEN_THROWS])
			emit(prog, "b .f%u_%u", f, nr);
	}
	finish_program(gen, prog);
}

static struct sim_program *make_program(struct generator *gen, const char *name, u64 base)
{
	struct sim_program *prog = sim__add_program(&gen->sim, name, SIM_USER);

	prog->base = base;
	emit(prog, "%s_start:", name);
	if (gen->knobs[GEN_LONGJMPS])
		emit(prog, "blr x%d", SETJMP_REGISTER);
	emit(prog, "nop");
	emit(prog, "bl %s_0", name);
	emit(prog, "blr x8");
	emit(prog, "blr x8");
	emit(prog, "b %s_start", name);
	emit_functions(gen, prog, gen->functions);
	return prog;
}

struct sim_program *generator__make_plugin(struct generator *gen)
{
	const char *name = sim_format("plugin%zu", gen->nr_plugins);
	struct sim_program *prog = sim__add_program(&gen->sim, name, SIM_USER);

	prog->base = PLUGIN_BASE;
	emit_functions(gen, prog, PLUGIN_FUNCTIONS);
	*sim_append(gen->plugins, gen->nr_plugins) = prog;
	return prog;
}

static void emit_all(struct generator *gen, struct sim_program *prog, const char * const *lines)
{
	while (*lines)
		emit(prog, "%s", *lines++);
	finish_program(gen, prog);
}

static void make_libc(struct generator *gen)
{
	static const char * const lines[] = {
		"setjmp: ret",
		"raise_error: " LOAD_SP, "br x30",
		"_Unwind_RaiseException: ret",
		"swap_by_jump: " SAVE_SP, LOAD_SP, "br x16",
		"swap_by_return: " SAVE_SP, LOAD_SP, "ret",
		"set_stack: " LOAD_SP, "br x16",
		"syscall: svc", "ret",
		"handler: nop", "blr x8", "ret",
		"__kernel_rt_sigreturn: .inst 0xd2801168", "svc", "nop",
		NULL
	};

	gen->libc = sim__add_program(&gen->sim, "libc", SIM_USER);
	gen->libc->base = LIBC_BASE;
	emit_all(gen, gen->libc, lines);
}

static void make_trampoline(struct generator *gen)
{
	static const char * const lines[] = {
		"entry: bl .on", ".stay: b .stay", ".on: nop 3", "isb", "nop 2", "isb", "ret",
		"exit: nop 3", "eret",
		NULL
	};

	emit_all(gen, sim__add_trampoline(&gen->sim), lines);
}

static void emit_kernel_exit(struct generator *gen, struct sim_program *prog)
{
	if (gen->knobs[GEN_KPTI])
		emit(prog, "br x%d", TRAMPOLINE_REGISTER);
	else
		emit(prog, "eret");
}

static void make_kernel(struct generator *gen)
{
	struct sim_program *prog = sim__add_program(&gen->sim, "vmlinux", SIM_KERNEL);

	emit(prog, "sync_vector: nop 2");
	emit(prog, "blr x8");
	emit_kernel_exit(gen, prog);
	emit(prog, "irq_vector: nop");
	emit(prog, "bl vmlinux_%d", KERNEL_FUNCTIONS - 2);
	emit(prog, "isb");
	emit(prog, ".switch: nop");
	emit_kernel_exit(gen, prog);
	emit_functions(gen, prog, KERNEL_FUNCTIONS);
	if (gen->knobs[GEN_KPTI])
		make_trampoline(gen);
}

void generator__make_code(struct generator *gen)
{
	/* The programs differ, but share an address, so a wrong thread shows as wrong code. */
	gen->programs = sim_alloc(gen->processes * sizeof(*gen->programs));
	for (u32 p = 0; p < gen->processes; p++)
		gen->programs[p] = make_program(gen, sim_format("prog%u", p), SIM_USER_BASE);
	gen->library = make_program(gen, "lib", SIM_PAGE_SIZE);
	if (gen->events || gen->maps)
		make_libc(gen);
	if (gen->sim.opts.levels != SIM_TRACE_USER)
		make_kernel(gen);
}

void generator__map_libraries(struct generator *gen, struct sim_thread *thread)
{
	u64 base = generator__pick(gen, 2) ? NEAR_LIBRARY_BASE : FAR_LIBRARY_BASE;

	base += (u64)generator__pick(gen, 1024) << 20;
	sim__mmap(&gen->sim, thread, gen->library, base, true);
	if (gen->libc)
		sim__mmap(&gen->sim, thread, gen->libc, gen->libc->base, true);
}

static struct sim_place place_in(struct sim_program *prog, const char *name)
{
	struct sim_place place = { prog, prog->base, 0 };

	sim_program__find(prog, name, &place.index);
	return place;
}

struct sim_place generator__in_libc(const struct generator *gen, const char *name)
{
	return place_in(gen->libc, name);
}

static u32 branch_register(const struct sim_insn *insn)
{
	return insn->opcode >> 5 & 31;
}

bool generator__calls_setjmp(const struct sim_insn *insn)
{
	return insn->kind == SIM_INDIRECT_CALL && branch_register(insn) == SETJMP_REGISTER;
}

/* The start of a function that comes after the pc: in this program, or in the library. */
static struct sim_place pick_callee(struct generator *gen, const struct sim_thread *thread)
{
	const struct sim_place *library = &thread->process->maps[GEN_MAP_LIBRARY];
	struct sim_place place = thread->pc;
	const struct sim_label *label, *end;

	if (place.prog == gen->libc)
		place = thread->process->maps[GEN_MAP_PROGRAM];
	else if (place.prog->space == SIM_USER && place.prog != library->prog && one_in(gen, 3))
		place = *library;
	end = place.prog->labels + place.prog->nr_labels;
	do {
		label = place.prog->labels + generator__pick(gen, place.prog->nr_labels);
		while (label < end && label->name[0] == '.')
			label++;
	} while (label == end || label->index <= place.index || !strcmp(label->name, "irq_vector"));
	place.index = label->index;
	return place;
}

static void step(struct generator *gen, struct sim_cpu *cpu)
{
	struct sim_place target = cpu->thread->pc;
	const struct sim_insn *insn = sim_place__insn(&target);
	/* Each branch has its own bias, which gives both long runs of atoms and mixed ones. */
	static const u8 taken_in_16[] = { 1, 4, 8, 8, 12, 14 };
	u32 bias = taken_in_16[target.index % ARRAY_SIZE(taken_in_16)];
	bool taken = false;

	if (insn->kind == SIM_CONDITIONAL)
		taken = generator__pick(gen, 16) < bias;
	else if (insn->kind == SIM_INDIRECT_JUMP && branch_register(insn) == TRAMPOLINE_REGISTER)
		target = place_in(gen->sim.trampoline, "exit");
	else if (generator__calls_setjmp(insn))
		target = generator__in_libc(gen, "setjmp");
	else if (insn->kind == SIM_INDIRECT_JUMP)
		target.index += 1 + generator__pick(gen, JUMP_TABLE_SIZE);
	else if (insn->kind == SIM_INDIRECT_CALL)
		target = pick_callee(gen, cpu->thread);
	sim_cpu__step(cpu, taken, &target);
	if (insn->kind == SIM_WFX && gen->knobs[GEN_WAITS])
		gen->sim.now += generator__pick(gen, MAX_WAIT_NS);
}

void generator__run_block(struct generator *gen, struct sim_cpu *cpu)
{
	u32 nr_plain = sim_place__insn(&cpu->thread->pc)->nr_plain;

	if (gen->irq && sim_thread__in_user(cpu->thread) &&
	    generator__pick(gen, gen->irq) <= nr_plain) {
		bool fault = one_in(gen, 8);

		sim_cpu__run_plain(cpu, generator__pick(gen, nr_plain + 1));
		sim_cpu__exception(cpu, fault ? ETM_EXCEPTION_DATA_FAULT : ETM_EXCEPTION_IRQ);
		return;
	}
	sim_cpu__run_plain(cpu, nr_plain);
	step(gen, cpu);
}

void generator__run(struct generator *gen, struct sim_cpu *cpu, u64 instructions)
{
	u64 end = gen->sim.nr_insns + instructions;

	/* There, trace can stop with nothing owed. */
	while (gen->sim.nr_insns < end || !sim_thread__in_user(cpu->thread) || cpu->block_len)
		generator__run_block(gen, cpu);
}
