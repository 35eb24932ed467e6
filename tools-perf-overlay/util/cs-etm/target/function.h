/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Which function an address is in. The trace does not show the stack pointer,
 * so this is what tells a longjmp() or a throw from a switch or a tail call.
 */
#ifndef __PERF_CS_ETM_FUNCTION_H
#define __PERF_CS_ETM_FUNCTION_H

#include <stdbool.h>

#include "memory.h"
#include "image.h"
#include "util/call-stack.h"

/* The code that the rules for call stacks have to know by name. */
enum cs_etm_role {
	CS_ETM_ROLE_NONE,
	/* It is Go's scheduler, which never returns. The goroutine may go on in any thread. */
	CS_ETM_ROLE_SCHEDULES,
	/* The scheduler calls it to wait for the goroutine that is locked to the thread. */
	CS_ETM_ROLE_AWAITS_LOCKED,
	/* From Go's system stack, it goes back to the goroutine that called it. */
	CS_ETM_ROLE_GOES_BACK,
	/* It is _Unwind_Resume(), with which a cleanup passes a C++ exception on. */
	CS_ETM_ROLE_RESUMES_THROW,
	/* It is some form of longjmp(). */
	CS_ETM_ROLE_LONGJMP,
	/* The address is the entry point of a program. */
	CS_ETM_ROLE_ENTRY,
};

struct cs_etm_extent {
	u64 start;
	u64 size;
};

static inline bool cs_etm_extent__has_both(struct cs_etm_extent extent, u64 a, u64 b)
{
	return (a - extent.start < extent.size) & (b - extent.start < extent.size);
}

/**
 * struct cs_etm_function - the function at some address
 * @start: where it is entered, or zero if it is not known. A cold part has that of the rest.
 * @part: its hot or cold part, whichever has the address. That is empty if it is not known.
 * @role: what the rules for call stacks must know of it
 * @stub: whether it only passes a call on
 * @named: it has a symbol
 */
struct cs_etm_function {
	u64 start;
	struct cs_etm_extent part;
	enum cs_etm_role role;
	enum call_stub stub;
	bool named;
};

/* A cache of the answers, which each thread has for itself. Free it with free(). */
struct cs_etm_functions;

struct cs_etm_functions *cs_etm_functions__new(void);

/* This goes by the symbols, which perf makes up for a stripped file. */
struct cs_etm_function cs_etm_functions__find(struct cs_etm_functions *functions,
					      struct cs_etm_memory *memory,
					      const struct cs_etm_place *place, u64 addr);

/* What the code before a branch does with the stack pointer. */
enum cs_etm_sp_use {
	CS_ETM_SP_KEPT,
	/* It takes a value from elsewhere, as longjmp() and setcontext() do. */
	CS_ETM_SP_LOADED,
	/* It has also read the old one, so that it can come back. */
	CS_ETM_SP_SWAPPED,
};

/* This reads the A64 code from the last call or indirect branch up to the branch at @ip. */
enum cs_etm_sp_use cs_etm_functions__sp_use(struct cs_etm_functions *functions,
					    struct cs_etm_memory *memory,
					    const struct cs_etm_place *place, u64 ip);

#endif /* __PERF_CS_ETM_FUNCTION_H */
