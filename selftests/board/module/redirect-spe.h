/* SPDX-License-Identifier: GPL-2.0 */
#include "redirect.h"

/* The driver defines its own. */
#undef pr_fmt

#undef read_sysreg_s
#undef write_sysreg_s
#define read_sysreg_s			board_spe_read
#define write_sysreg_s			board_spe_write

static inline int board_spe_get_irq(struct platform_device *pdev, unsigned int index,
				    const struct cpumask **affinity)
{
	*affinity = board_spe_cpus(pdev);
	return 0;
}

static inline int board_spe_request(unsigned int irq, irq_handler_t handler, const char *name,
				    const struct cpumask *affinity, void __percpu *dev)
{
	return board_spe_request_irq(handler, affinity, dev);
}

#define platform_get_irq_affinity	board_spe_get_irq
#define request_percpu_irq_affinity	board_spe_request
#define irq_is_percpu(...)		true
#define free_percpu_irq(...)		do { } while (0)
#define enable_percpu_irq(irq, type)	((void)(irq))
#define disable_percpu_irq(irq)		((void)(irq))

/* As for TRBE, the work's own interrupt runs it instead. */
#define irq_work_run()			do { } while (0)
