/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_INSN_SET_H
#define __PERF_INSN_SET_H

#include <linux/types.h>
#include <stdbool.h>

struct machine;
struct thread;

/* The instruction set of recorded code, which need not be the host's. */
enum insn_set {
	INSN_SET_OTHER,
	INSN_SET_X86,
	INSN_SET_POWER,
	INSN_SET_A64,
	INSN_SET_A32,
	INSN_SET_T32,
	/* 32-bit Arm code that has no symbol to say which. */
	INSN_SET_A32_OR_T32,
};

/* In the arch_sym of a 32-bit Arm function. */
#define ARM_SYM_THUMB	1

enum insn_set thread__insn_set(struct thread *thread, struct machine *machine, u8 cpumode,
			       u64 first, u64 last);
int insn_set__insn_len(enum insn_set set, const u8 *code, int size);
bool insn_set__is_uncond_branch(enum insn_set set, const u8 *code, int size, bool is64bit);

#endif /* __PERF_INSN_SET_H */
