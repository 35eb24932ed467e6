/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Which function an address is in. The trace does not show the stack pointer,
 * so this is what tells a longjmp() or a throw from a switch or a tail call.
 */
#ifndef __PERF_CS_ETM_FUNCTION_H
#define __PERF_CS_ETM_FUNCTION_H

#include "memory.h"

/* @start is zero if the function is not known. @sets_context is for setcontext() and its like. */
struct cs_etm_function {
	u64 start;
	bool sets_context;
};

/* A cache of the answers, which all trace units can share. Free it with free(). */
struct cs_etm_functions;

struct cs_etm_functions *cs_etm_functions__new(void);

/* This goes by the symbols, and in a stripped file by the unwind table. */
struct cs_etm_function cs_etm_functions__find(struct cs_etm_functions *functions,
					      struct cs_etm_memory *memory,
					      const struct cs_etm_place *place, u64 addr);

#endif /* __PERF_CS_ETM_FUNCTION_H */
