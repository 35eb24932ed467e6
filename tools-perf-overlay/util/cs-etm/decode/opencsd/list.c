// SPDX-License-Identifier: GPL-2.0
/* The packet listing of perf report --dump, in the library's own words. */
#include <inttypes.h>
#include <linux/hash.h>
#include <linux/kernel.h>
#include <linux/zalloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tree.h"
#include "util/color.h"
#include "util/debug.h"

/* The library's lengths have 32 bits. */
#define MAX_FEED	BIT(30)

/* Building with CSTRACE_RAW adds the bytes of each packet and frame to the listing. */
#if defined(CS_RAW_PACKED)
#define SHOW_FRAMES	(OCSD_DFRMTR_UNPACKED_RAW_OUT | OCSD_DFRMTR_PACKED_RAW_OUT)
#elif defined(CS_DEBUG_RAW)
#define SHOW_FRAMES	OCSD_DFRMTR_UNPACKED_RAW_OUT
#else
#define SHOW_FRAMES	0
#endif

#define MAX_DESCRIPTION	256
/* There are 64 atom packets. */
#define ATOM_SLOT_BITS	8

struct source {
	const struct cs_etm_lister *lister;
	u8 trace_id;
};

struct cs_etm_lister {
	dcd_tree_handle_t handle;
	bool formatted;
	bool listening;
	/* What every line starts with. */
	char margin[32];
	struct source sources[];
};

static void lister__on_line(const void *context, const char *line, const int len)
{
	const struct cs_etm_lister *lister = context;

	if (len)
		color_fprintf(stdout, PERF_COLOR_BLUE, "%s%s%s", lister->margin, line,
			      line[len - 1] == '\n' ? "" : "\n");
}

/* All trees share one logger, so a lister holds it only while it has something to say. */
static void lister__listen(struct cs_etm_lister *lister, bool on)
{
	lister->listening = on;
	ocsd_def_errlog_config_output(C_API_MSGLOGOUT_FLG_NONE, NULL);
	if (on)
		ocsd_def_errlog_set_strprint_cb(lister->handle, lister, lister__on_line);
}

/* Most packets are atoms, and those are what the library is slowest to describe. */
static const char *describe_atoms(const ocsd_etmv4_i_pkt *packet)
{
	static struct {
		u64 key;
		char text[MAX_DESCRIPTION / 2];
	} known[BIT(ATOM_SLOT_BITS)];
	u64 key = (u64)packet->type << 40 | (u64)packet->atom.num << 32 | packet->atom.En_bits;
	typeof(*known) *slot = &known[hash_64(key, ATOM_SLOT_BITS)];

	if (slot->key != key) {
		ocsd_pkt_str(OCSD_PROTOCOL_ETMV4I, packet, slot->text, sizeof(slot->text));
		slot->key = key;
	}
	return slot->text;
}

static void source__print(const struct source *source, u64 index, const ocsd_etmv4_i_pkt *packet)
{
	char buf[MAX_DESCRIPTION];
	const char *text = buf;

	if (packet->type >= ETM4_PKT_I_ATOM_F6 && packet->type <= ETM4_PKT_I_ATOM_F3)
		text = describe_atoms(packet);
	else
		ocsd_pkt_str(OCSD_PROTOCOL_ETMV4I, packet, buf, sizeof(buf));
	color_fprintf(stdout, PERF_COLOR_BLUE, "%sIdx:%" PRIu64 "; ID:%x;\t%s\n",
		      source->lister->margin, index, source->trace_id, text);
}

/* The same lines as the library's packet printer makes, in a fraction of the time. */
static ocsd_datapath_resp_t source__on_packet(const void *context, const ocsd_datapath_op_t op,
					      const ocsd_trc_index_t index, const void *packet)
{
	const struct source *source = context;

	if (op == OCSD_OP_DATA)
		source__print(source, index, packet);
	else if (source->lister->listening)
		color_fprintf(stdout, PERF_COLOR_BLUE, "%sID:%x\t%s\n", source->lister->margin,
			      source->trace_id,
			      op == OCSD_OP_EOT ? "END OF TRACE DATA" :
			      op == OCSD_OP_FLUSH ? "FLUSH operation on trace decode path" :
						    "RESET operation on trace decode path");
	return OCSD_RESP_CONT;
}

/*
 * OpenCSD 1.3 has no packet callback for ETE. But it parses both protocols with
 * the same code, and tells them apart by the version alone.
 */
static struct cs_etm_config config__as_etmv4(struct cs_etm_config config)
{
	u32 major = (config.trcdevarch >> 12) & 0xf, minor = (config.trcdevarch >> 16) & 0xf;

	if (config.protocol == CS_ETM_PROTOCOL_ETE) {
		config.protocol = CS_ETM_PROTOCOL_ETMV4;
		config.trcidr1 = (config.trcidr1 & ~GENMASK(11, 4)) | major << 8 | minor << 4;
	}
	return config;
}

static bool lister__add(struct cs_etm_lister *lister, struct source *source,
			struct cs_etm_config config)
{
	ocsd_err_t err;

	config = config__as_etmv4(config);
	if (!cs_etm_tree__add_unit(lister->handle, &config, source->trace_id,
				   OCSD_CREATE_FLG_PACKET_PROC))
		return false;

	if (cs_etm_config__is_v4(&config) && !SHOW_FRAMES)
		err = ocsd_dt_attach_packet_callback(lister->handle, source->trace_id,
						     OCSD_C_API_CB_PKT_SINK, source__on_packet,
						     source);
	else
		err = ocsd_dt_set_pkt_protocol_printer(lister->handle, source->trace_id,
						       SHOW_FRAMES != 0);
	if (err != OCSD_OK)
		pr_err("CS ETM: not enough memory for an OpenCSD packet printer\n");
	return err == OCSD_OK;
}

struct cs_etm_lister *cs_etm_lister__new(const struct cs_etm_config * const *configs,
					 const u8 *trace_ids, int nr, bool formatted)
{
	struct cs_etm_lister *lister = zalloc(sizeof(*lister) + nr * sizeof(struct source));
	static bool has_logger;

	/* Setting the logger up again would leak the old one. */
	has_logger = has_logger || ocsd_def_errlog_init(OCSD_ERR_SEV_ERROR, 1) == OCSD_OK;
	if (!lister || !has_logger)
		goto err_memory;
	lister__listen(lister, false);
	lister->formatted = formatted;
	lister->handle = ocsd_create_dcd_tree(formatted ? OCSD_TRC_SRC_FRAME_FORMATTED :
							  OCSD_TRC_SRC_SINGLE,
					      OCSD_DFRMTR_FRAME_MEM_ALIGN |
					      OCSD_DFRMTR_RESET_ON_4X_FSYNC);
	if (!lister->handle)
		goto err_memory;
	if (SHOW_FRAMES && formatted &&
	    ocsd_dt_set_raw_frame_printer(lister->handle, SHOW_FRAMES) != OCSD_OK)
		goto err_memory;

	for (int i = 0; i < nr; i++) {
		lister->sources[i] = (struct source){ lister, trace_ids[i] };
		if (!lister__add(lister, &lister->sources[i], *configs[i]))
			goto err_delete;
	}
	return lister;

err_memory:
	pr_err("CS ETM: not enough memory for an OpenCSD packet lister\n");
err_delete:
	cs_etm_lister__delete(lister);
	return NULL;
}

void cs_etm_lister__delete(struct cs_etm_lister *lister)
{
	if (lister)
		ocsd_destroy_dcd_tree(lister->handle);
	free(lister);
}

static void lister__reset(struct cs_etm_lister *lister)
{
	ocsd_dt_process_data(lister->handle, OCSD_OP_RESET, 0, 0, NULL, NULL);
}

void cs_etm_lister__print(struct cs_etm_lister *lister, unsigned int queue_nr, u64 index,
			  const u8 *data, size_t len)
{
	size_t unit = lister->formatted ? OCSD_DFRMTR_FRAME_SIZE : 1, at = 0;

	snprintf(lister->margin, sizeof(lister->margin), verbose ? "\tQnr:%u; " : "\t", queue_nr);
	len -= len % unit;
	while (at < len) {
		ocsd_datapath_resp_t response;
		u32 used = 0;

		lister__listen(lister, true);
		response = ocsd_dt_process_data(lister->handle, OCSD_OP_DATA, index + at,
						min_t(size_t, len - at, MAX_FEED), data + at,
						&used);
		lister__listen(lister, false);
		at += max_t(size_t, used - used % unit, unit);
		if (!OCSD_DATA_RESP_IS_CONT(response))
			lister__reset(lister);
	}
	lister__reset(lister);
}
