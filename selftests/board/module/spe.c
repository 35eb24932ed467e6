// SPDX-License-Identifier: GPL-2.0
/* The Statistical Profiling Extension: its devices, and each CPU's registers and interrupt. */
#include <linux/bitfield.h>
#include <linux/hrtimer.h>
#include <linux/perf/arm_pmu.h>
#include <linux/platform_device.h>

#include "board.h"

#define MAX_PMUS	2

/* SPEv1.2. It samples instructions, and filters by event, type and latency. */
#define DFR0		(3ULL << 32)
#define PMSIDR		(PMSIDR_EL1_FE | PMSIDR_EL1_FT | PMSIDR_EL1_FL | PMSIDR_EL1_ARCHINST | \
			 SYS_FIELD_PREP_ENUM(PMSIDR_EL1, INTERVAL, 4096) | \
			 SYS_FIELD_PREP_ENUM(PMSIDR_EL1, COUNTSIZE, 12_BIT_SAT) | \
			 SYS_FIELD_PREP(PMSIDR_EL1, MAXSIZE, ilog2(BOARD_SPE_MAX_RECORD)))
#define FILTERED_EVENTS	GENMASK(7, 1)

/* The first PMU's records vary in length. The second's are all padded to the largest. */
static const unsigned int alignments[MAX_PMUS] = { 4, BOARD_SPE_MAX_RECORD };
static struct cpumask pmu_cpus[MAX_PMUS];

struct spe_irq {
	struct hrtimer poll;
	irq_handler_t handler;
	void *dev;
	bool active;
};

static DEFINE_PER_CPU(struct spe_irq, irqs);

static struct board_spe *local_registers(void)
{
	return &board_registers(smp_processor_id())->spe;
}

const struct cpumask *board_spe_cpus(struct platform_device *pdev)
{
	return &pmu_cpus[pdev->id];
}
EXPORT_SYMBOL_GPL(board_spe_cpus);

int board_spe_request_irq(irq_handler_t handler, const struct cpumask *cpus, void __percpu *dev)
{
	int cpu;

	for_each_cpu(cpu, cpus) {
		per_cpu(irqs, cpu).handler = handler;
		per_cpu(irqs, cpu).dev = per_cpu_ptr(dev, cpu);
	}
	return 0;
}
EXPORT_SYMBOL_GPL(board_spe_request_irq);

/* The records that were held back may fill the buffer again at once. */
static void deliver_irq(struct board_spe *regs)
{
	struct spe_irq *irq = this_cpu_ptr(&irqs);

	guard(irqsave)();
	if (irq->active)
		return;

	irq->active = true;
	while ((regs->pmblimitr & PMBLIMITR_EL1_E) && (READ_ONCE(regs->pmbsr) & PMBSR_EL1_S))
		irq->handler(0, irq->dev);
	irq->active = false;
}

static void update_poll(struct board_spe *regs)
{
	struct hrtimer *poll = &this_cpu_ptr(&irqs)->poll;

	if (regs->pmblimitr & PMBLIMITR_EL1_E)
		hrtimer_start(poll, BOARD_IRQ_POLL_NS, HRTIMER_MODE_REL_PINNED_HARD);
	else
		hrtimer_try_to_cancel(poll);
}

static enum hrtimer_restart poll_irq(struct hrtimer *timer)
{
	deliver_irq(local_registers());
	update_poll(local_registers());
	return HRTIMER_NORESTART;
}

static u64 *find_register(struct board_spe *regs, u32 encoding)
{
	switch (encoding) {
	case SYS_PMSCR_EL1:
		return &regs->pmscr;
	case SYS_PMSICR_EL1:
		return &regs->pmsicr;
	case SYS_PMSIRR_EL1:
		return &regs->pmsirr;
	case SYS_PMSFCR_EL1:
		return &regs->pmsfcr;
	case SYS_PMSEVFR_EL1:
		return &regs->pmsevfr;
	case SYS_PMSLATFR_EL1:
		return &regs->pmslatfr;
	case SYS_PMBLIMITR_EL1:
		return &regs->pmblimitr;
	case SYS_PMBPTR_EL1:
		return &regs->pmbptr;
	case SYS_PMBSR_EL1:
		return &regs->pmbsr;
	case SYS_PMBIDR_EL1:
		return &regs->pmbidr;
	}
	panic("board: no SPE register %#x", encoding);
}

u64 board_spe_read(u32 encoding)
{
	if (encoding == SYS_ID_AA64DFR0_EL1)
		return DFR0;
	if (encoding == SYS_PMSIDR_EL1)
		return PMSIDR;
	return READ_ONCE(*find_register(local_registers(), encoding));
}
EXPORT_SYMBOL_GPL(board_spe_read);

void board_spe_write(u64 value, u32 encoding)
{
	struct board_spe *regs = local_registers();

	if (encoding == SYS_PMSEVFR_EL1)
		value &= FILTERED_EVENTS;
	WRITE_ONCE(*find_register(regs, encoding), value);

	if (encoding == SYS_PMSCR_EL1 || encoding == SYS_PMBLIMITR_EL1 || encoding == SYS_PMBSR_EL1)
		board_notify();
	if (encoding == SYS_PMBLIMITR_EL1)
		update_poll(regs);
	/* Hardware would have interrupted before now; the poll may not have. */
	if (encoding == SYS_PMSCR_EL1 && !value)
		deliver_irq(regs);
}
EXPORT_SYMBOL_GPL(board_spe_write);

int board_spe_init(unsigned int nr_pmus)
{
	int cpu, err = 0;

	if (nr_pmus > MAX_PMUS)
		return -EINVAL;
	if (!nr_pmus)
		return 0;

	for_each_possible_cpu(cpu) {
		cpumask_set_cpu(cpu, &pmu_cpus[cpu % nr_pmus]);
		board_registers(cpu)->spe.pmbidr = ilog2(alignments[cpu % nr_pmus]);
		hrtimer_setup(&per_cpu(irqs, cpu).poll, poll_irq, CLOCK_MONOTONIC,
			      HRTIMER_MODE_REL_PINNED_HARD);
	}
	for (int id = 0; !err && id < nr_pmus; id++)
		err = PTR_ERR_OR_ZERO(platform_device_register_simple(ARMV8_SPE_PDEV_NAME, id,
								      NULL, 0));
	return err;
}
