// SPDX-License-Identifier: GPL-2.0
/*
 * The board's devices: a trace unit and a TRBE on each CPU, and one ETR that
 * all trace units feed. The kernel's own drivers bind to them by name.
 */
#include <linux/dma-mapping.h>
#include <linux/module.h>
#include <linux/perf_event.h>
#include <linux/platform_device.h>
#include <linux/property.h>

#include "board.h"

static bool ete = true;
module_param(ete, bool, 0444);
MODULE_PARM_DESC(ete, "ETE with TRBE, or else ETMv4.2 with no trace filter controls");

static bool lossless;
module_param(lossless, bool, 0444);
MODULE_PARM_DESC(lossless, "A full TRBE holds trace back, so it is not reported as a loss");

static unsigned int spe;
module_param(spe, uint, 0444);
MODULE_PARM_DESC(spe, "The number of SPE PMUs, which take the CPUs in turn");

static struct platform_device *etr_device;

u64 board_trbe_flags(u64 flags)
{
	return lossless ? flags & ~PERF_AUX_FLAG_COLLISION : flags;
}
EXPORT_SYMBOL_GPL(board_trbe_flags);

struct coresight_platform_data *board_platform_data(struct device *dev)
{
	struct coresight_platform_data *pdata;
	struct coresight_connection to_etr = {
		.dest_port = to_platform_device(dev)->id,
	};
	struct coresight_connection *added;

	pdata = devm_kzalloc(dev, sizeof(*pdata), GFP_KERNEL);
	if (!pdata)
		return ERR_PTR(-ENOMEM);
	if (dev == &etr_device->dev)
		return pdata;

	to_etr.dest_fwnode = fwnode_handle_get(dev_fwnode(&etr_device->dev));
	added = coresight_add_out_conn(dev, pdata, &to_etr);
	return IS_ERR(added) ? ERR_CAST(added) : pdata;
}
EXPORT_SYMBOL_GPL(board_platform_data);

static struct platform_device *add_device(const char *driver, int id)
{
	struct platform_device_info info = {
		.name = driver,
		.id = id,
		.dma_mask = DMA_BIT_MASK(40),
		/* The CoreSight core finds the far end of a connection by its node. */
		.fwnode = fwnode_create_software_node(NULL, NULL),
	};

	if (IS_ERR(info.fwnode))
		return ERR_CAST(info.fwnode);
	return platform_device_register_full(&info);
}

/* Nothing is undone on failure: the board powers off if this module does not load. */
static int __init board_init(void)
{
	struct board_etr *etr = board_etr_init();
	int cpu, err;

	if (!etr)
		return -ENOMEM;
	err = board_sysreg_init(ete, virt_to_phys(etr)) ?: board_spe_init(spe);
	if (err)
		return err;

	etr_device = add_device("coresight-tmc-platform", PLATFORM_DEVID_NONE);
	if (IS_ERR(etr_device))
		return PTR_ERR(etr_device);

	for_each_possible_cpu(cpu) {
		err = PTR_ERR_OR_ZERO(add_device("coresight-etm4x", cpu));
		if (err)
			return err;
	}
	return ete ? PTR_ERR_OR_ZERO(add_device("arm_trbe", PLATFORM_DEVID_NONE)) : 0;
}
module_init(board_init);

MODULE_DESCRIPTION("CoreSight devices of the emulated board");
MODULE_LICENSE("GPL");
