/* SPDX-License-Identifier: GPL-2.0 */
/* The guest's CPU registers, memory and counter. Call these on a CPU's own thread. */
#ifndef BOARD_GUEST_H
#define BOARD_GUEST_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdnoreturn.h>

#define GUEST_PAGE_SIZE		4096
#define GUEST_VECTOR_SIZE	0x80
#define GUEST_VECTORS_SIZE	0x800

enum guest_register {
	GUEST_PC,
	GUEST_X0,
	GUEST_X1,
	GUEST_FP,
	GUEST_CONTEXTIDR,
	GUEST_ELR,
	GUEST_ESR,
	GUEST_TTBR1,
	GUEST_VBAR,
	GUEST_NR_REGISTERS
};

/* Linux runs at EL1 in the upper half of the address space. */
static inline unsigned int guest__el(uint64_t pc)
{
	return pc >> 63;
}

void guest__init_cpu(uint64_t plugin_id, unsigned int cpu);
/* GUEST_PC is right only at the start of a block. */
uint64_t guest__register(enum guest_register reg);

/* Read as the running code would. It fails if the page is not present. */
bool guest__read(uint64_t addr, void *to, size_t len);
void *guest__physical(uint64_t addr, uint64_t size);
/* The page at a kernel virtual address. */
void *guest__kernel_page(uint64_t addr);

/* A plugin cannot read the virtual counter, but it runs with the host's clock. */
void guest__calibrate_counter(uint64_t counter, uint64_t frequency);
uint64_t guest__counter(void);

/* Create the file that a witness's one argument, log=FILE, names. */
FILE *guest__open_log(int argc, char **argv);
/* The board cannot go on. */
noreturn void guest__fatal(const char *why);

#endif /* BOARD_GUEST_H */
