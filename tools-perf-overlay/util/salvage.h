/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_SALVAGE_H
#define __PERF_SALVAGE_H

struct perf_session;

int perf_session__salvage(struct perf_session *session);

#endif /* __PERF_SALVAGE_H */
