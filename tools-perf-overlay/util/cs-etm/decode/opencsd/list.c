// SPDX-License-Identifier: GPL-2.0
/* The library's packet listing, for what perf report --dump cannot list by itself. */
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

struct cs_etm_lister {
	dcd_tree_handle_t handle;
	bool formatted;
	/* What every line starts with. */
	const char *margin;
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
	ocsd_def_errlog_config_output(C_API_MSGLOGOUT_FLG_NONE, NULL);
	if (on)
		ocsd_def_errlog_set_strprint_cb(lister->handle, lister, lister__on_line);
}

bool cs_etm_lister__shows_bytes(void)
{
	return SHOW_FRAMES;
}

struct cs_etm_lister *cs_etm_lister__new(const struct cs_etm_config * const *configs,
					 const u8 *trace_ids, int nr, bool formatted)
{
	struct cs_etm_lister *lister = zalloc(sizeof(*lister));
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
		if (!cs_etm_tree__add_unit(lister->handle, configs[i], trace_ids[i],
					   OCSD_CREATE_FLG_PACKET_PROC))
			goto err_delete;
		if (ocsd_dt_set_pkt_protocol_printer(lister->handle, trace_ids[i],
						     SHOW_FRAMES != 0) != OCSD_OK)
			goto err_memory;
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

void cs_etm_lister__print(struct cs_etm_lister *lister, const char *margin, u64 index,
			  const u8 *data, size_t len)
{
	size_t unit = lister->formatted ? OCSD_DFRMTR_FRAME_SIZE : 1, at = 0;

	lister->margin = margin;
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
