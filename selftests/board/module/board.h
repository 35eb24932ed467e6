/* SPDX-License-Identifier: GPL-2.0 */
/* What the board's module offers the redirected drivers. */
#ifndef BOARD_MODULE_H
#define BOARD_MODULE_H

#include <linux/coresight.h>
#include <linux/interrupt.h>

#include "hardware.h"

/* The trace unit's and TRBE's system registers, of the calling CPU. */
u64 board_sysreg_read(u32 encoding);
void board_sysreg_write(u64 value, u32 encoding);
u64 board_trbe_flags(u64 flags);
int board_trbe_request_irq(irq_handler_t handler, void __percpu *dev);

/* The ETR's memory-mapped registers, as the members of struct csdev_access. */
u64 board_etr_read(u32 offset, bool relaxed, bool wide);
void board_etr_write(u64 value, u32 offset, bool relaxed, bool wide);

/* A device's connections, which firmware would describe. */
struct coresight_platform_data *board_platform_data(struct device *dev);

/* Inside the module. */
int board_sysreg_init(bool ete, phys_addr_t etr);
struct board_etr *board_etr_init(void);
void board_notify(void);
void board_doorbell(phys_addr_t cpu, u64 counter);

#endif /* BOARD_MODULE_H */
