/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One trace unit's bytes to ranges and notes, by the native walker where it
 * can and by OpenCSD where it cannot. Both give the same batches.
 */
#ifndef __PERF_CS_ETM_ENGINE_H
#define __PERF_CS_ETM_ENGINE_H

#include "../base/batch.h"
#include "../base/code.h"
#include "../base/config.h"
#include "walkers.h"

struct cs_etm_engine;

/*
 * Engines may share @cache. Returns NULL, having said why, if @backend cannot
 * serve @config or memory is short.
 */
struct cs_etm_engine *cs_etm_engine__new(const struct cs_etm_config *config,
					 enum cs_etm_backend backend,
					 struct cs_etm_block_cache *cache,
					 struct cs_etm_code *code);
void cs_etm_engine__delete(struct cs_etm_engine *engine);

/*
 * Replace the contents of @batch with what all @len bytes say. They follow on
 * from the last call's, and may end in mid-packet. With @last, nothing follows
 * on: the engine gives up all it holds, and starts afresh at the next call.
 *
 * Trace that would make more than CS_ETM_BATCH_MAX_RANGES is taken for damaged,
 * so pass no more than 8 KiB, or 64K waypoints, at a time.
 *
 * Damaged trace is a note. The only errors are -ENOMEM, and -EOPNOTSUPP for
 * trace that CS_ETM_BACKEND_NATIVE cannot decode; the cause has been printed.
 */
int cs_etm_engine__decode(struct cs_etm_engine *engine, const u8 *data, size_t len, bool last,
			  struct cs_etm_batch *batch);

/* The answers of cs_etm_code::find may have changed. */
void cs_etm_engine__forget_images(struct cs_etm_engine *engine);

#endif /* __PERF_CS_ETM_ENGINE_H */
