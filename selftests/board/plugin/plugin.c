// SPDX-License-Identifier: GPL-2.0
/*
 * The board's trace hardware, as a QEMU plugin. QEMU says only that a block of
 * instructions is about to run. This file works out, when the next one starts,
 * how much of it ran and whether an exception followed.
 */
#include <stdlib.h>
#include <string.h>

#include "guest.h"
#include "qemu.h"
#include "sampler.h"
#include "trace-unit.h"

QEMU_EXPORT int qemu_plugin_version = QEMU_INTERFACE_VERSION;

/* It has no address: QEMU reuses a block wherever its page is mapped. */
struct block {
	bool doorbell;
	unsigned int nr;
	struct a64_insn insns[];
};

/* What generated code tests and sets with no call to us. */
struct inline_state {
	uint64_t watch_el[2];
	uint64_t reached_last;
	uint64_t own_cache_line[13];
};

struct cpu {
	struct trace_unit unit;
	struct sampler sampler;
	struct inline_state *state;
	const struct block *running;	/* NULL at an exception level that is not watched */
	uint64_t running_pc;
};

static struct qemu_plugin_scoreboard *scoreboard;
static struct cpu cpus[BOARD_MAX_CPUS];

/* A wild branch can leave a misaligned address, but A64 trace has no room for the low bits. */
static uint64_t traced_address(enum guest_register reg)
{
	return guest__register(reg) & ~(uint64_t)(A64_SIZE - 1);
}

static enum etm_exception exception_type(uint64_t vector)
{
	switch (vector / GUEST_VECTOR_SIZE % 4) {
	case 1:
		return ETM_EXCEPTION_IRQ;
	case 2:
		return ETM_EXCEPTION_FIQ;
	case 3:
		return ETM_EXCEPTION_SERROR;
	}

	/* ESR_EL1.EC */
	switch (guest__register(GUEST_ESR) >> 26 & 0x3f) {
	case 0x15:
		return ETM_EXCEPTION_CALL;
	case 0x20 ... 0x21:
		return ETM_EXCEPTION_INSN_FAULT;
	case 0x22:
	case 0x26:
		return ETM_EXCEPTION_ALIGNMENT;
	case 0x24 ... 0x25:
		return ETM_EXCEPTION_DATA_FAULT;
	case 0x30 ... 0x33:
	case 0x3c:
		return ETM_EXCEPTION_INSN_DEBUG;
	case 0x34 ... 0x35:
		return ETM_EXCEPTION_DATA_DEBUG;
	default:
		return ETM_EXCEPTION_TRAP;
	}
}

/*
 * A block is cut short by a fault, or by QEMU itself to redo an access to a
 * device. Either way it ran up to @next. A branch can do neither.
 */
static unsigned int count_retired(const struct cpu *cpu, uint64_t next)
{
	const struct block *block = cpu->running;
	uint64_t nr = (next - cpu->running_pc) / A64_SIZE;

	if (cpu->state->reached_last && block->insns[block->nr - 1].kind >= A64_CONDITIONAL)
		return block->nr;
	if (nr > block->nr)
		guest__fatal("control left a block with no branch or exception");
	return nr;
}

static void finish_block(struct cpu *cpu, uint64_t pc)
{
	/* With KPTI, user code runs with other vectors than the kernel does. */
	bool exception = guest__el(pc) && !(pc % GUEST_VECTOR_SIZE) &&
			 pc - guest__register(GUEST_VBAR) < GUEST_VECTORS_SIZE;
	uint64_t next = exception ? traced_address(GUEST_ELR) : pc;
	unsigned int el = guest__el(cpu->running_pc), nr = count_retired(cpu, next);

	if (sampler__samples_el(&cpu->sampler, el))
		sampler__retire(&cpu->sampler, cpu->running_pc, cpu->running->insns, nr, next);
	if (!trace_unit__traces_el(&cpu->unit, el))
		return;

	trace_unit__retire(&cpu->unit, cpu->running_pc, cpu->running->insns, nr, next);
	if (exception)
		trace_unit__exception(&cpu->unit, exception_type(pc), next, pc);
}

static void answer_doorbell(struct cpu *cpu, unsigned int index)
{
	struct board_cpu *regs = guest__physical(guest__register(GUEST_X0), sizeof(*regs));

	guest__calibrate_counter(guest__register(GUEST_X1), regs->cntfrq);
	cpu->state = qemu_plugin_scoreboard_find(scoreboard, index);
	trace_unit__program(&cpu->unit, regs);
	sampler__program(&cpu->sampler, &regs->spe);
}

static bool watches_el(const struct cpu *cpu, unsigned int el)
{
	return trace_unit__traces_el(&cpu->unit, el) || sampler__samples_el(&cpu->sampler, el);
}

static void start_block(unsigned int index, void *arg)
{
	uint64_t pc = traced_address(GUEST_PC);
	unsigned int el = guest__el(pc);
	const struct block *block = arg;
	struct cpu *cpu = &cpus[index];
	bool traced;

	if (cpu->running)
		finish_block(cpu, pc);
	if (block->doorbell)
		answer_doorbell(cpu, index);

	traced = watches_el(cpu, el);
	cpu->running = traced ? block : NULL;
	cpu->running_pc = pc;
	cpu->state->reached_last = 0;
	/* Code that is not traced runs at full speed, but for its first block. */
	cpu->state->watch_el[el] = traced;
	cpu->state->watch_el[!el] = traced || watches_el(cpu, !el);
}

static void translate_block(uint64_t id, struct qemu_plugin_tb *tb)
{
	unsigned int el = guest__el(qemu_plugin_tb_vaddr(tb));
	struct qemu_field watch = { scoreboard, offsetof(struct inline_state, watch_el[el]) };
	struct qemu_field last = { scoreboard, offsetof(struct inline_state, reached_last) };
	size_t nr = qemu_plugin_tb_n_insns(tb);
	/* Never freed: QEMU does not say when it drops a block. */
	struct block *block = malloc(sizeof(*block) + nr * sizeof(*block->insns));

	if (!block)
		guest__fatal("out of memory");
	block->nr = nr;
	for (size_t i = 0; i < nr; i++) {
		uint32_t opcode = 0;

		qemu_plugin_insn_data(qemu_plugin_tb_get_insn(tb, i), &opcode, sizeof(opcode));
		block->insns[i] = a64__classify(opcode);
		if (!i)
			block->doorbell = el && opcode == BOARD_DOORBELL;
	}

	if (block->doorbell)
		qemu_plugin_register_vcpu_tb_exec_cb(tb, start_block, QEMU_READS_REGISTERS, block);
	else
		qemu_plugin_register_vcpu_tb_exec_cond_cb(tb, start_block, QEMU_READS_REGISTERS,
							  QEMU_IF_NOT_EQUAL, watch, 0, block);
	qemu_plugin_register_vcpu_insn_exec_inline_per_vcpu(qemu_plugin_tb_get_insn(tb, nr - 1),
							    QEMU_INLINE_STORE, last, 1);
}

int qemu_plugin_install(uint64_t id, const void *info, int argc, char **argv)
{
	stream_is_lossless = argc == 1 && !strcmp(argv[0], "lossless=on");
	scoreboard = qemu_plugin_scoreboard_new(sizeof(struct inline_state));
	qemu_plugin_register_vcpu_init_cb(id, guest__init_cpu);
	qemu_plugin_register_vcpu_tb_trans_cb(id, translate_block);
	return 0;
}
