// SPDX-License-Identifier: GPL-2.0
#include <errno.h>

#include "util/debug.h"
#include "walkers.h"

int cs_etm_walkers__init(struct cs_etm_walkers *walkers, const struct cs_etm_config *config,
			 enum cs_etm_backend backend, struct cs_etm_block_cache *cache,
			 struct cs_etm_view *view)
{
	*walkers = (struct cs_etm_walkers){ .config = config, .backend = backend, .view = view };

	if (backend == CS_ETM_BACKEND_OPENCSD) {
		pr_debug("CS ETM: CPU %d: using OpenCSD: cs-etm.decoder asks for it\n",
			 config->cpu);
		return 0;
	}
	if (backend != CS_ETM_BACKEND_SILENT)
		pr_debug("CS ETM: CPU %d: using the native decoder: %s\n", config->cpu,
			 backend == CS_ETM_BACKEND_NATIVE ? "cs-etm.decoder asks for it" :
			 "it handles A64 code in ETMv4 and ETE trace");
	walkers->native = cs_etm_walker__new(config, cache, view);
	return walkers->native ? 0 : -ENOMEM;
}

void cs_etm_walkers__exit(struct cs_etm_walkers *walkers)
{
	cs_etm_walker__delete(walkers->native);
	cs_etm_ocsd_walker__delete(walkers->opencsd);
}

struct cs_etm_walker *cs_etm_walkers__native(struct cs_etm_walkers *walkers, bool aarch32)
{
	if (CS_ETM_HAS_OPENCSD && walkers->backend == CS_ETM_BACKEND_AUTO &&
	    (walkers->switches & 1) != aarch32) {
		/* A 32-bit program changes hands at every system call: -v shows the first time. */
		int level = walkers->switches++ < 2 ? 1 : 3;

		pr_debugN(level, "CS ETM: CPU %d: using %s\n", walkers->config->cpu,
			  aarch32 ? "OpenCSD: the code is AArch32" :
				    "the native decoder: the code is A64 again");
	}
	return aarch32 ? NULL : walkers->native;
}

/* Treat AArch32 code as unreadable, so that the A64 code around it is still decoded. */
static void skip_aarch32(u64 pc, struct cs_etm_run *run)
{
	static bool warned;

	if (!__atomic_test_and_set(&warned, __ATOMIC_RELAXED))
		pr_warning("CS ETM: 32-bit (AArch32) code is left out: it " CS_ETM_NEEDS_OPENCSD);
	*run = (struct cs_etm_run){ .start = pc & ~CS_ETM_ADDRESS_T32 };
}

int cs_etm_walkers__next(struct cs_etm_walkers *walkers, const u64 *pc, bool aarch32, bool taken,
			 struct cs_etm_run *run)
{
	if (cs_etm_walkers__native(walkers, aarch32)) {
		cs_etm_walker__next(walkers->native, *pc, run);
		return 0;
	}
	if (walkers->backend == CS_ETM_BACKEND_SILENT)
		return -EOPNOTSUPP;
	if (walkers->backend == CS_ETM_BACKEND_NATIVE) {
		pr_err("CS ETM: CPU %d ran AArch32 code, which needs OpenCSD, but cs-etm.decoder is native\n",
		       walkers->config->cpu);
		return -EOPNOTSUPP;
	}
	if (!CS_ETM_HAS_OPENCSD) {
		skip_aarch32(*pc, run);
		return 0;
	}

	if (!walkers->opencsd)
		walkers->opencsd = cs_etm_ocsd_walker__new(walkers->config, walkers->view);
	if (!walkers->opencsd)
		return -ENOMEM;
	return cs_etm_ocsd_walker__next(walkers->opencsd, pc, aarch32, taken, run);
}
