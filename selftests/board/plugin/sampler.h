/* SPDX-License-Identifier: GPL-2.0 */
/* One CPU's Statistical Profiling Extension: it writes a record of every Nth instruction. */
#ifndef BOARD_SAMPLER_H
#define BOARD_SAMPLER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "../hardware.h"
#include "a64.h"

struct sample_record {
	uint8_t bytes[BOARD_SPE_MAX_RECORD];
	size_t len;
};

struct sampler {
	struct board_spe *regs;
	unsigned int sampled_els;	/* a bit for each */
	unsigned int jitter_seed;
	/* Hardware interrupts at once when the buffer fills. These wait for the poll. */
	struct sample_record *held;
	size_t nr_held;
};

static inline bool sampler__samples_el(const struct sampler *sampler, unsigned int el)
{
	return sampler->sampled_els >> el & 1;
}

/* The registers may have changed. */
void sampler__program(struct sampler *sampler, struct board_spe *regs);
/* @nr instructions from @pc on have completed, and @next comes after them. */
void sampler__retire(struct sampler *sampler, uint64_t pc, const struct a64_insn *insns,
		     unsigned int nr, uint64_t next);

#endif /* BOARD_SAMPLER_H */
