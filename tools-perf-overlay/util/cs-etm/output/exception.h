/* SPDX-License-Identifier: GPL-2.0 */
/* What each protocol's exception numbers mean. */
#ifndef __PERF_CS_ETM_EXCEPTION_H
#define __PERF_CS_ETM_EXCEPTION_H

#include "../base/config.h"

enum cs_etm_exception_class {
	/* An instruction could not complete, and will run again or never. */
	CS_ETM_EXCEPTION_FAULT,
	/* An SVC, HVC or SMC completed. */
	CS_ETM_EXCEPTION_CALL,
	/* It came from outside, between two instructions. */
	CS_ETM_EXCEPTION_ASYNC,
};

struct cs_etm_exception {
	const char *name;
	enum cs_etm_exception_class class;
};

/* Never NULL: a number that the architecture leaves open is a fault. */
const struct cs_etm_exception *cs_etm_exception__find(const struct cs_etm_config *config,
						      u16 number);

#endif /* __PERF_CS_ETM_EXCEPTION_H */
