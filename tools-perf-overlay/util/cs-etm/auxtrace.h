/* SPDX-License-Identifier: GPL-2.0 */
/* The session's callbacks: they sort records out for the pipeline, or for the dump. */
#ifndef __PERF_CS_ETM_AUXTRACE_H
#define __PERF_CS_ETM_AUXTRACE_H

#include "base/metadata.h"

struct perf_session;

/* Start decoding @session. Takes over @metadata. Returns 0, or an error having said why. */
int cs_etm_auxtrace__attach(struct perf_session *session, struct cs_etm_metadata *metadata);

#endif /* __PERF_CS_ETM_AUXTRACE_H */
