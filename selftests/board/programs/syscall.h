/* SPDX-License-Identifier: GPL-2.0 */
/* A system call that is no function call. */
#ifndef BOARD_SYSCALL_H
#define BOARD_SYSCALL_H

#include "compiler.h"

static __always_inline long bare_syscall(long nr, long arg0, long arg1, long arg2)
{
	register long x8 asm("x8") = nr;
	register long x0 asm("x0") = arg0;
	register long x1 asm("x1") = arg1;
	register long x2 asm("x2") = arg2;

	asm volatile("svc #0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2) : "memory");
	return x0;
}

#endif /* BOARD_SYSCALL_H */
