// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <linux/kernel.h>
#include <linux/zalloc.h>
#include <stdlib.h>
#include <string.h>

#include "engine.h"
#include "flips.h"
#include "follow.h"
#include "speculation.h"
#include "util/debug.h"

/* Loads and stores as waypoints, and conditional instructions other than branches. */
#define TRCCONFIGR_INSTP0	GENMASK(2, 1)
#define TRCCONFIGR_COND		GENMASK(10, 8)

struct cs_etm_engine {
	struct cs_etm_config config;
	struct cs_etm_view view;
	/* This decodes ETMv3 and PTM by itself. The other members are for ETMv4 and ETE. */
	struct cs_etm_ocsd_v3 *v3;

	struct cs_etm_parser parser;
	/* NULL if the trace unit does not speculate. */
	struct cs_etm_speculation *speculation;
	struct cs_etm_follower follower;
	struct cs_etm_walkers walkers;
	/* NULL if the trace unit speculates, or no code has sites. */
	struct cs_etm_flips *flips;
	/* The end of the bytes that may be looked at, or NULL. */
	const u8 *horizon;
	/* Bytes passed over and not yet reported. */
	u64 skipped;
	/* Sync was lost to a run of zeros, which is no fault if it proves to be padding. */
	bool after_zeros;
	/* The start of a packet, with room for the rest of it. */
	u8 carry[2 * CS_ETM_PACKET_MAX_SIZE];
	size_t nr_carried;
	/* The next byte has been parsed, but was called unused so that the caller comes back. */
	bool byte_held;
};

#define NO_MEMORY "CS ETM: not enough memory for a decoder\n"

static bool engine__init_v3(struct cs_etm_engine *engine, enum cs_etm_backend backend)
{
	const struct cs_etm_config *config = &engine->config;
	const char *name = config->protocol == CS_ETM_PROTOCOL_PTM ? "PTM" : "ETMv3";

	if (!CS_ETM_HAS_OPENCSD) {
		pr_err("CS ETM: the %s trace of CPU %d " CS_ETM_NEEDS_OPENCSD, name, config->cpu);
		return false;
	}
	if (backend == CS_ETM_BACKEND_NATIVE) {
		pr_err("CS ETM: CPU %d has %s trace, which needs OpenCSD, but cs-etm.decoder is native\n",
		       config->cpu, name);
		return false;
	}
	pr_debug("CS ETM: CPU %d: using OpenCSD: the trace is %s\n", config->cpu, name);
	engine->v3 = cs_etm_ocsd_v3__new(config, &engine->view);
	return engine->v3;
}

static bool engine__init_v4(struct cs_etm_engine *engine, enum cs_etm_backend backend,
			    struct cs_etm_block_cache *cache)
{
	const struct cs_etm_config *config = &engine->config;
	bool has_flips = !config->trcidr8 && engine->view.code->sites;

	if (!CS_ETM_HAS_OPENCSD && backend == CS_ETM_BACKEND_OPENCSD) {
		pr_err("CS ETM: cs-etm.decoder=opencsd in perf config " CS_ETM_NEEDS_OPENCSD);
		return false;
	}
	if (config->trcconfigr & (TRCCONFIGR_INSTP0 | TRCCONFIGR_COND)) {
		pr_err("CS ETM: TRCCONFIGR of CPU %d is %#x: data and conditional instruction trace cannot be decoded\n",
		       config->cpu, config->trcconfigr);
		return false;
	}

	cs_etm_parser__init(&engine->parser, config);
	cs_etm_follower__init(&engine->follower, config, &engine->walkers, &engine->view);
	if (config->trcidr8)
		engine->speculation = cs_etm_speculation__new(config);
	if (has_flips)
		engine->flips = cs_etm_flips__new(&engine->follower, &engine->parser);
	if ((config->trcidr8 && !engine->speculation) || (has_flips && !engine->flips) ||
	    cs_etm_walkers__init(&engine->walkers, config, backend, cache, &engine->view)) {
		pr_err(NO_MEMORY);
		return false;
	}
	return true;
}

struct cs_etm_engine *cs_etm_engine__new(const struct cs_etm_config *config,
					 enum cs_etm_backend backend,
					 struct cs_etm_block_cache *cache,
					 struct cs_etm_code *code)
{
	struct cs_etm_engine *engine = zalloc(sizeof(*engine));

	if (!engine) {
		pr_err(NO_MEMORY);
		return NULL;
	}
	engine->config = *config;
	cs_etm_view__init(&engine->view, code);
	if (cs_etm_config__is_v4(config) ? engine__init_v4(engine, backend, cache) :
					   engine__init_v3(engine, backend))
		return engine;

	cs_etm_engine__delete(engine);
	return NULL;
}

void cs_etm_engine__delete(struct cs_etm_engine *engine)
{
	if (!engine)
		return;
	cs_etm_ocsd_v3__delete(engine->v3);
	cs_etm_speculation__delete(engine->speculation);
	cs_etm_flips__delete(engine->flips);
	cs_etm_walkers__exit(&engine->walkers);
	free(engine);
}

void cs_etm_engine__forget_images(struct cs_etm_engine *engine)
{
	cs_etm_view__forget(&engine->view);
}

void cs_etm_engine__restart(struct cs_etm_engine *engine)
{
	cs_etm_view__forget(&engine->view);
	/* OpenCSD has a decoder of its own, which is reset at the end of each AUX record. */
	if (engine->v3)
		return;

	cs_etm_parser__init(&engine->parser, &engine->config);
	cs_etm_follower__init(&engine->follower, &engine->config, &engine->walkers, &engine->view);
	if (engine->speculation)
		cs_etm_speculation__clear(engine->speculation);
	if (engine->flips)
		cs_etm_flips__reset(engine->flips);
	engine->horizon = NULL;
	engine->skipped = 0;
	engine->after_zeros = false;
	engine->nr_carried = 0;
	engine->byte_held = false;
}

void cs_etm_engine__look_ahead(struct cs_etm_engine *engine, const u8 *horizon)
{
	engine->horizon = horizon;
}

const struct cs_etm_parser *cs_etm_engine__parser(const struct cs_etm_engine *engine)
{
	return &engine->parser;
}

struct cs_etm_context cs_etm_engine__context(const struct cs_etm_engine *engine)
{
	return engine->v3 ? cs_etm_context__unknown : engine->follower.context;
}

static int engine__note(struct cs_etm_engine *engine, enum cs_etm_note_type type, u64 value)
{
	return cs_etm_batch__note(engine->follower.batch, type, value);
}

static void engine__forget_trace(struct cs_etm_engine *engine)
{
	cs_etm_follower__reset(&engine->follower);
	if (engine->speculation)
		cs_etm_speculation__clear(engine->speculation);
}

/* Padding is followed by a Trace On. Any zeros that were not must have replaced trace. */
static int engine__report_zeros(struct cs_etm_engine *engine)
{
	bool after_zeros = engine->after_zeros;

	engine->after_zeros = false;
	return after_zeros ? engine__note(engine, CS_ETM_NOTE_BAD_PACKET, 0) : 0;
}

static int engine__report_skipped(struct cs_etm_engine *engine)
{
	u64 skipped = engine->skipped;

	engine->skipped = 0;
	if (!skipped)
		return 0;
	return engine__report_zeros(engine) ?: engine__note(engine, CS_ETM_NOTE_SKIPPED, skipped);
}

/*
 * The trace contradicts the code. In user code that means damage, and nothing
 * is safe before the next sync point. But a kernel patches itself, so vmlinux
 * is often a little wrong: there, go on from the next address that is given in
 * full, or else little would be left of either kernel or user trace.
 */
static int engine__recover(struct cs_etm_engine *engine)
{
	u8 el = engine->follower.context.el;

	if (el && el != CS_ETM_EL_UNKNOWN && !engine->speculation) {
		cs_etm_parser__doubt(&engine->parser);
		cs_etm_follower__lose_track(&engine->follower);
	} else {
		cs_etm_parser__lose_sync(&engine->parser);
		engine__forget_trace(engine);
	}
	return engine__note(engine, CS_ETM_NOTE_BAD_PACKET, 0);
}

static bool engine__has_committed(const struct cs_etm_engine *engine)
{
	return engine->speculation && cs_etm_speculation__is_ready(engine->speculation);
}

/* Follow the oldest packet that was speculative and is now certain. */
static int engine__follow_committed(struct cs_etm_engine *engine)
{
	const struct cs_etm_pkt *packet = cs_etm_speculation__take(engine->speculation);
	const u8 *nothing = engine->carry;
	int err;

	err = cs_etm_follower__packet(&engine->follower, packet, &engine->parser, &nothing,
				      nothing);
	return err == -EBADMSG ? engine__recover(engine) : err;
}

/* Trace breaks off, so follow what is committed but was held in case of a correction. */
static int engine__settle(struct cs_etm_engine *engine)
{
	int err = 0;

	if (engine->speculation)
		cs_etm_speculation__discard(engine->speculation);
	while (!err && engine__has_committed(engine))
		err = engine__follow_committed(engine);
	return err;
}

/* @packet is CS_ETM_PACKET_OVERFLOW, or one of those after it. */
static int engine__interruption(struct cs_etm_engine *engine, const struct cs_etm_pkt *packet)
{
	int err = engine__settle(engine);

	if (err)
		return err;
	if (engine->parser.state == CS_ETM_PARSER_SYNCED)
		return cs_etm_follower__discard(&engine->follower);

	engine__forget_trace(engine);
	if (packet->type == CS_ETM_PACKET_ZEROS) {
		engine->after_zeros = true;
		/* Nothing tells how long the trace was off, so dating has to know of it. */
		return engine->follower.batch->wants_timestamps ?
		       engine__note(engine, CS_ETM_NOTE_TRACE_ON, 0) : 0;
	}
	if (packet->type == CS_ETM_PACKET_INVALID) {
		engine->skipped += packet->value;
		return engine__note(engine, CS_ETM_NOTE_BAD_PACKET, 0);
	}
	return engine__note(engine, packet->type == CS_ETM_PACKET_OVERFLOW ?
				    CS_ETM_NOTE_OVERFLOW : CS_ETM_NOTE_TRACE_ON, 0);
}

/* A packet has an address that may be wrong. That is a new gap, unless one is open. */
static int engine__doubtful_address(struct cs_etm_engine *engine)
{
	bool in_gap = engine->follower.state == CS_ETM_PC_LOST;

	cs_etm_follower__lose_track(&engine->follower);
	return in_gap ? 0 : engine__note(engine, CS_ETM_NOTE_BAD_PACKET, 0);
}

static int engine__packet(struct cs_etm_engine *engine, const struct cs_etm_pkt *packet,
			  const u8 **data, const u8 *end)
{
	int err = 0;

	if (packet->type == CS_ETM_PACKET_SKIPPED) {
		engine->skipped += packet->value;
		return 0;
	}
	if (packet->type >= CS_ETM_PACKET_OVERFLOW)
		return engine__interruption(engine, packet);

	if (packet->type == CS_ETM_PACKET_INFO)
		err = engine__report_skipped(engine);
	else if (packet->type == CS_ETM_PACKET_TRACE_ON)
		engine->after_zeros = false;
	else if (packet->has_address)
		err = engine__report_zeros(engine);
	if (err)
		return err;

	if (packet->doubtful)
		err = engine__doubtful_address(engine);
	else if (!engine->speculation)
		err = cs_etm_follower__packet(&engine->follower, packet, &engine->parser, data,
					      engine->parser.doubts ? *data : end);
	else if (!cs_etm_speculation__add(engine->speculation, packet))
		err = engine__settle(engine) ?: -EBADMSG;
	return err == -EBADMSG ? engine__recover(engine) : err;
}

/* Complete the packet that the last call's bytes ended in, or else carry all of these too. */
static int engine__finish_packet(struct cs_etm_engine *engine, const u8 **data, const u8 *end)
{
	size_t more = min_t(size_t, (end - *data), CS_ETM_PACKET_MAX_SIZE), size;
	struct cs_etm_pkt packet;

	memcpy(engine->carry + engine->nr_carried, *data, more);
	size = cs_etm_parser__next(&engine->parser, engine->carry, engine->nr_carried + more,
				   &packet);
	if (!size) {
		engine->nr_carried += more;
		*data += more;
		return 0;
	}

	if (size >= engine->nr_carried) {
		*data += size - engine->nr_carried;
		engine->nr_carried = 0;
	} else {
		/* The packet proved invalid, so the bytes after its header are parsed again. */
		engine->nr_carried -= size;
		memmove(engine->carry, engine->carry + size, engine->nr_carried);
	}
	return engine__packet(engine, &packet, data, *data);
}

/* Decode the packet at *@data, and as many after it as the fast path can. */
static int engine__next_packet(struct cs_etm_engine *engine, const u8 **data, const u8 *end)
{
	const u8 *start = *data;
	struct cs_etm_pkt packet;
	size_t size;

	if (engine->follower.context.el && engine->flips && !engine->skipped &&
	    !engine->after_zeros) {
		int err = cs_etm_flips__follow(engine->flips, data, end, engine->horizon ?: end);

		if (err || *data != start)
			return err == -EBADMSG ? engine__recover(engine) : err;
	}

	size = cs_etm_parser__next(&engine->parser, *data, end - *data, &packet);
	if (!size) {
		engine->nr_carried = end - *data;
		memcpy(engine->carry, *data, engine->nr_carried);
		*data = end;
		return 0;
	}
	*data += size;
	return engine__packet(engine, &packet, data, end);
}

/* Returns how many of the bytes, of which there must be some, were used. */
static ssize_t engine__feed(struct cs_etm_engine *engine, const u8 *data, size_t len)
{
	const u8 *next = data + engine->byte_held, *end = data + len;
	int err = 0;

	do {
		if (engine__has_committed(engine))
			err = engine__follow_committed(engine);
		else if (next == end)
			break;
		else if (engine->nr_carried)
			err = engine__finish_packet(engine, &next, end);
		else
			err = engine__next_packet(engine, &next, end);
	} while (!err && !cs_etm_batch__is_full(engine->follower.batch));

	engine->byte_held = next == end && engine__has_committed(engine);
	return err ?: next - data - engine->byte_held;
}

static ssize_t engine__decode_v4(struct cs_etm_engine *engine, const u8 *data, size_t len,
				 bool last, struct cs_etm_batch *batch)
{
	ssize_t ret;

	engine->follower.batch = batch;
	ret = len ? engine__feed(engine, data, len) : 0;
	if (last && (size_t)ret == len)
		ret = engine__settle(engine) ?: ret;
	batch->reached = cs_etm_follower__pc(&engine->follower);
	cs_etm_guest__note_batch(&engine->follower.guest, batch);
	if (ret >= 0 && (!last || (size_t)ret < len))
		return ret;

	if (ret >= 0)
		ret = engine__report_skipped(engine) ?: ret;
	cs_etm_engine__restart(engine);
	return ret;
}

ssize_t cs_etm_engine__decode(struct cs_etm_engine *engine, const u8 *data, size_t len, bool last,
			      struct cs_etm_batch *batch)
{
	ssize_t ret;

	if (engine->v3)
		ret = cs_etm_ocsd_v3__decode(engine->v3, data, len, last, batch);
	else
		ret = engine__decode_v4(engine, data, len, last, batch);

	if (ret == -ENOMEM)
		pr_err("CS ETM: not enough memory to decode the trace of CPU %d\n",
		       engine->config.cpu);
	return ret;
}
