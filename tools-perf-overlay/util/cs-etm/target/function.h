/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Which function an address is in. The trace does not show the stack pointer,
 * so this is what tells a longjmp() or a throw from a switch or a tail call.
 */
#ifndef __PERF_CS_ETM_FUNCTION_H
#define __PERF_CS_ETM_FUNCTION_H

#include "memory.h"

/* The code that the rules for call stacks have to know by name. */
enum cs_etm_role {
	CS_ETM_ROLE_NONE,
	/* It is setcontext() or swapcontext(). */
	CS_ETM_ROLE_SETS_CONTEXT,
	/* It is _Unwind_Resume(), with which a cleanup passes a C++ exception on. */
	CS_ETM_ROLE_RESUMES_THROW,
	/* The address is the entry point of a program. */
	CS_ETM_ROLE_ENTRY,
};

/* @start is zero if the function is not known. A cold part has that of the rest. */
struct cs_etm_function {
	u64 start;
	enum cs_etm_role role;
};

struct cs_etm_extent {
	u64 start;
	u64 size;
};

static inline bool cs_etm_extent__has_both(struct cs_etm_extent extent, u64 a, u64 b)
{
	return (a - extent.start < extent.size) & (b - extent.start < extent.size);
}

/* A cache of the answers, which all trace units can share. Free it with free(). */
struct cs_etm_functions;

struct cs_etm_functions *cs_etm_functions__new(void);

/* This goes by the symbols, and in a stripped file by the unwind table. */
struct cs_etm_function cs_etm_functions__find(struct cs_etm_functions *functions,
					      struct cs_etm_memory *memory,
					      const struct cs_etm_place *place, u64 addr);

/* The function's hot or cold part, whichever has @addr. It is empty if that is not known. */
struct cs_etm_extent cs_etm_functions__extent(struct cs_etm_functions *functions,
					      struct cs_etm_memory *memory,
					      const struct cs_etm_place *place, u64 addr);

#endif /* __PERF_CS_ETM_FUNCTION_H */
