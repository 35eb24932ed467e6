/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PERF_TESTS_CS_ETM_BATCH_TEXT_H
#define PERF_TESTS_CS_ETM_BATCH_TEXT_H

#include "util/cs-etm/base/batch.h"
#include "util/strbuf.h"

/* Append the ranges and notes of @batch, as in "on, el0, 1000-1008 no jump, 1008-1010 call". */
void batch_text__add(struct strbuf *text, const struct cs_etm_batch *batch);

/* The same for one batch, in a buffer that the next call reuses. */
const char *batch_text(const struct cs_etm_batch *batch);

#endif /* PERF_TESTS_CS_ETM_BATCH_TEXT_H */
