// SPDX-License-Identifier: GPL-2.0
/* The way in: reads the AUXTRACE_INFO record, and starts the decoder. */
#include "auxtrace.h"
#include "util/cs-etm.h"

int cs_etm__process_auxtrace_info(union perf_event *event, struct perf_session *session)
{
	const struct perf_record_auxtrace_info *info = &event->auxtrace_info;
	size_t size = info->header.size > sizeof(*info) ? info->header.size - sizeof(*info) : 0;
	struct cs_etm_metadata metadata;
	int err = cs_etm_metadata__read(&metadata, (const u64 *)info->priv, size / sizeof(u64),
					dump_trace ? stdout : NULL);

	return err ?: cs_etm_auxtrace__attach(session, &metadata);
}
