/* SPDX-License-Identifier: GPL-2.0 */
/* The debug log of --itrace=d. Every function accepts a NULL log, and does nothing. */
#ifndef __PERF_CS_ETM_LOG_H
#define __PERF_CS_ETM_LOG_H

#include <linux/compiler.h>

#include "../base/batch.h"

struct cs_etm_log;
struct itrace_synth_opts;
union perf_event;

/* Sets @log to NULL if none is asked for. Returns 0, or an error having said why. */
int cs_etm_log__open(struct cs_etm_log **log, const struct itrace_synth_opts *opts);
void cs_etm_log__close(struct cs_etm_log *log);

void cs_etm_log__printf(struct cs_etm_log *log, const char *fmt, ...) __printf(2, 3);
void cs_etm_log__batch(struct cs_etm_log *log, const struct cs_etm_batch *batch);
void cs_etm_log__event(struct cs_etm_log *log, const union perf_event *event, u64 time);

/* An error has just been logged: with d+e, this is what writes the log out. */
void cs_etm_log__error(struct cs_etm_log *log);

#endif /* __PERF_CS_ETM_LOG_H */
