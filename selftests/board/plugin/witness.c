// SPDX-License-Identifier: GPL-2.0
/*
 * A second plugin, which tells tests what the kernel really ran. It decodes no
 * branch and knows nothing of trace: it logs the address of every instruction
 * that a CPU completes, from the block after HINT #0x7d until HINT #0x7e.
 */
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>

#include "guest.h"
#include "qemu.h"

#define HINT_START	0xd5032fbf
#define HINT_STOP	0xd5032fdf
/* Vectors come in fours, and the first of each is for synchronous exceptions. */
#define VECTOR_GROUP	(4 * GUEST_VECTOR_SIZE)

QEMU_EXPORT int qemu_plugin_version = QEMU_INTERFACE_VERSION;

static FILE *log_file;
static __thread bool logging;
static __thread uint64_t block_pc;
/* The last instruction to begin. It is logged once it is known not to have faulted. */
static __thread uint64_t begun;

static void start_block(unsigned int cpu, void *arg)
{
	uint64_t offset;

	if (!logging)
		return;
	block_pc = guest__register(GUEST_PC);
	offset = block_pc - guest__register(GUEST_VBAR);
	if (offset < GUEST_VECTORS_SIZE && !(offset % VECTOR_GROUP) &&
	    guest__register(GUEST_ELR) == begun)
		begun = 0;
}

static void start_instruction(unsigned int cpu, void *offset)
{
	if (!block_pc)
		return;
	if (begun)
		fprintf(log_file, "%" PRIx64 "\n", begun);
	begun = block_pc + (uintptr_t)offset;
}

static void set_logging(unsigned int cpu, void *on)
{
	logging = on;
	block_pc = 0;
	begun = 0;
	fflush(log_file);
}

static void translate_block(uint64_t id, struct qemu_plugin_tb *tb)
{
	qemu_plugin_register_vcpu_tb_exec_cb(tb, start_block, QEMU_READS_REGISTERS, NULL);

	for (size_t i = 0; i < qemu_plugin_tb_n_insns(tb); i++) {
		struct qemu_plugin_insn *insn = qemu_plugin_tb_get_insn(tb, i);
		uint32_t opcode = 0;

		qemu_plugin_insn_data(insn, &opcode, sizeof(opcode));
		qemu_plugin_register_vcpu_insn_exec_cb(insn, start_instruction, QEMU_NO_REGISTERS,
						       (void *)(i * sizeof(opcode)));
		if (opcode == HINT_START || opcode == HINT_STOP)
			qemu_plugin_register_vcpu_insn_exec_cb(insn, set_logging, QEMU_NO_REGISTERS,
							       opcode == HINT_START ? insn : NULL);
	}
}

int qemu_plugin_install(uint64_t id, const void *info, int argc, char **argv)
{
	log_file = guest__open_log(argc, argv);
	qemu_plugin_register_vcpu_init_cb(id, guest__init_cpu);
	qemu_plugin_register_vcpu_tb_trans_cb(id, translate_block);
	return 0;
}
