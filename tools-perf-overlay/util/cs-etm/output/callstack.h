/* SPDX-License-Identifier: GPL-2.0 */
/* Keeps perf's thread stacks up to date, and decides which survive a gap. */
#ifndef __PERF_CS_ETM_CALLSTACK_H
#define __PERF_CS_ETM_CALLSTACK_H

#include "event.h"

/* Follow a call, a return or an exception. 0 or -ENOMEM. */
int cs_etm_callstack__follow(const struct cs_etm_event *event);

/* Trace begins again with @event. @now has the current losses and extent. 0 or -ENOMEM. */
int cs_etm_callstack__resume(const struct cs_etm_event *event, const struct cs_etm_pause *now);

#endif /* __PERF_CS_ETM_CALLSTACK_H */
