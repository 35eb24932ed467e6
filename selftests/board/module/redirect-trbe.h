/* SPDX-License-Identifier: GPL-2.0 */
#include "redirect.h"

/* The driver defines its own. */
#undef pr_fmt

static inline int board_trbe_get_irq(struct platform_device *pdev, unsigned int index,
				     const struct cpumask **affinity)
{
	*affinity = cpu_possible_mask;
	return 0;
}

static inline int board_trbe_request(unsigned int irq, irq_handler_t handler, const char *name,
				     const struct cpumask *affinity, void __percpu *dev)
{
	return board_trbe_request_irq(handler, dev);
}

#define platform_get_irq_affinity	board_trbe_get_irq
#define request_percpu_irq_affinity	board_trbe_request
#define perf_aux_output_flag(to, flags)	perf_aux_output_flag(to, board_trbe_flags(flags))
#define irq_is_percpu(...)		true
#define free_percpu_irq(...)		do { } while (0)
#define enable_percpu_irq(...)		do { } while (0)
#define disable_percpu_irq(...)		do { } while (0)

/*
 * The handler may run while perf holds the locks that this work takes. The
 * work's own interrupt runs it instead, with trace still prohibited.
 */
#define irq_work_run()			do { } while (0)
