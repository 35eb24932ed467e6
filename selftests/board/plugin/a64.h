/* SPDX-License-Identifier: GPL-2.0 */
/* What a trace unit or a sampler needs to know of an instruction. */
#ifndef BOARD_A64_H
#define BOARD_A64_H

#include <stdint.h>

#define A64_SIZE	4

enum a64_kind {
	A64_PLAIN,
	A64_WAIT,	/* WFI and WFE */
	A64_ISB,
	/* From here on, the next instruction may be elsewhere. */
	A64_CONDITIONAL,
	A64_JUMP,
	A64_CALL,
	A64_INDIRECT_JUMP,
	A64_INDIRECT_CALL,
	A64_ERET,
};

enum a64_access { A64_NO_ACCESS, A64_LOAD, A64_STORE };

struct a64_insn {
	uint8_t kind;
	uint8_t cycles;
	uint8_t access;
};

struct a64_insn a64__classify(uint32_t opcode);

#endif /* BOARD_A64_H */
