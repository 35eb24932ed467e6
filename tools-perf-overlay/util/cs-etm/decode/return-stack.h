/* SPDX-License-Identifier: GPL-2.0 */
/* A copy of the trace unit's return stack, which lets it leave out the address of a return. */
#ifndef __PERF_CS_ETM_RETURN_STACK_H
#define __PERF_CS_ETM_RETURN_STACK_H

#include <linux/types.h>
#include <stdbool.h>

/* A trace unit has at most 15 entries. */
#define CS_ETM_RETURN_STACK_SIZE	16

/* A ring, in which the newest entry pushes out the oldest. */
struct cs_etm_return_stack {
	u64 addresses[CS_ETM_RETURN_STACK_SIZE];
	unsigned int top;
	unsigned int depth;
};

static inline void cs_etm_return_stack__push(struct cs_etm_return_stack *stack, u64 address)
{
	stack->addresses[++stack->top % CS_ETM_RETURN_STACK_SIZE] = address;
	stack->depth += stack->depth < CS_ETM_RETURN_STACK_SIZE;
}

/* The newest entry of a stack that has some. */
static inline u64 cs_etm_return_stack__top(const struct cs_etm_return_stack *stack)
{
	return stack->addresses[stack->top % CS_ETM_RETURN_STACK_SIZE];
}

static inline bool cs_etm_return_stack__pop(struct cs_etm_return_stack *stack, u64 *address)
{
	if (!stack->depth)
		return false;
	stack->depth--;
	*address = stack->addresses[stack->top-- % CS_ETM_RETURN_STACK_SIZE];
	return true;
}

#endif /* __PERF_CS_ETM_RETURN_STACK_H */
