/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Turns the trace of one trace unit into ranges and notes. The native walker
 * follows A64 code, and OpenCSD the rest. Both give the same batches.
 */
#ifndef __PERF_CS_ETM_ENGINE_H
#define __PERF_CS_ETM_ENGINE_H

#include <sys/types.h>

#include "../base/batch.h"
#include "../base/code.h"
#include "../base/config.h"
#include "follow.h"

struct cs_etm_engine;

/*
 * Engines that run on one thread may share @cache; they share nothing else.
 * Returns NULL, having said why, if @backend cannot serve @config or memory is short.
 */
struct cs_etm_engine *cs_etm_engine__new(const struct cs_etm_config *config,
					 enum cs_etm_backend backend,
					 struct cs_etm_block_cache *cache,
					 struct cs_etm_code *code);
void cs_etm_engine__delete(struct cs_etm_engine *engine);

/*
 * Append to @batch what the @len bytes at @data say, and return how many were
 * used. They follow on from those used before, and may end in mid-packet.
 *
 * Fewer than @len are used only if @batch has become full. Empty it, and call
 * again with the rest. Every such call makes progress, though one that only
 * works off a long commit of speculative trace adds to @batch and returns 0.
 *
 * With @last, nothing follows these bytes. Once it has used them all, the engine
 * gives up what it holds and starts afresh at the next call. To abandon the rest
 * of some trace, pass @last and no bytes.
 *
 * Damaged trace is a note. The only errors are -ENOMEM, and -EOPNOTSUPP for
 * trace that CS_ETM_BACKEND_NATIVE cannot decode; the cause has been printed.
 */
ssize_t cs_etm_engine__decode(struct cs_etm_engine *engine, const u8 *data, size_t len, bool last,
			      struct cs_etm_batch *batch);

/* Until it restarts, the engine may look beyond the bytes that it is given, up to @horizon. */
void cs_etm_engine__look_ahead(struct cs_etm_engine *engine, const u8 *horizon);

/* The answers of cs_etm_code::find may have changed. */
void cs_etm_engine__forget_images(struct cs_etm_engine *engine);

/* Forget all the trace so far, and the images. */
void cs_etm_engine__restart(struct cs_etm_engine *engine);

/* What an engine for ETMv4 or ETE has come to, after the bytes that it has used. */
const struct cs_etm_parser *cs_etm_engine__parser(const struct cs_etm_engine *engine);
struct cs_etm_context cs_etm_engine__context(const struct cs_etm_engine *engine);

#endif /* __PERF_CS_ETM_ENGINE_H */
