/* SPDX-License-Identifier: GPL-2.0 */
/* The session's callbacks: they sort records out for the pipeline, or for the dump. */
#ifndef __PERF_CS_ETM_AUXTRACE_H
#define __PERF_CS_ETM_AUXTRACE_H

#include <errno.h>
#include <linux/compiler.h>

#include "base/metadata.h"
#include "util/debug.h"

struct perf_session;

/* Start decoding @session. Takes over @metadata. Returns 0, or an error having said why. */
#ifdef HAVE_CSTRACE_SUPPORT
int cs_etm_auxtrace__attach(struct perf_session *session, struct cs_etm_metadata *metadata);
#else
static inline int cs_etm_auxtrace__attach(struct perf_session *session __maybe_unused,
					  struct cs_etm_metadata *metadata)
{
	cs_etm_metadata__exit(metadata);
	pr_err("CS ETM: this perf was built without OpenCSD. Install it, and build with CORESIGHT=1.\n");
	return -EOPNOTSUPP;
}
#endif

#endif /* __PERF_CS_ETM_AUXTRACE_H */
