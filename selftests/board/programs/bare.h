/* SPDX-License-Identifier: GPL-2.0 */
/* What a program with no libc needs. Include it once. */
#ifndef BOARD_BARE_H
#define BOARD_BARE_H

#include <asm/unistd.h>

#include "syscall.h"

int main(int argc, char **argv);

static inline unsigned long bare_number(const char *text)
{
	unsigned long value = 0;

	while (*text)
		value = value * 10 + *text++ - '0';
	return value;
}

static __used void bare_start(long *stack)
{
	bare_syscall(__NR_exit, main(stack[0], (char **)stack + 1), 0, 0);
}

asm(".text\n"
	".global _start\n"
	".type _start, %function\n"
	"_start: mov x0, sp\n"
	"bl bare_start\n"
	"brk #0\n"
	".size _start, . - _start\n");

#endif /* BOARD_BARE_H */
