/* SPDX-License-Identifier: GPL-2.0 */
/* Puts one ETMv4 or ETE packet into words, which are those of OpenCSD's packet printer. */
#ifndef __PERF_CS_ETM_DESCRIBE_H
#define __PERF_CS_ETM_DESCRIBE_H

#include "../packet.h"

/* No description is as long as this. */
#define CS_ETM_MAX_DESCRIPTION	256

#define CS_ETM_TEXT_NO_SYNC	"I_NOT_SYNC : I Stream not synchronised"
#define CS_ETM_TEXT_SYNC	"I_ASYNC : Alignment Synchronisation."
#define CS_ETM_TEXT_BAD		"I_BAD_SEQUENCE : Invalid Sequence in packet."
#define CS_ETM_TEXT_BAD_SYNC	CS_ETM_TEXT_BAD "[I_ASYNC]"

/* @known of the low bits of @value have been traced, @given of them by the last packet. */
struct cs_etm_shown_address {
	u64 value;
	u8 known;
	u8 given;
	bool wide;
};

/**
 * struct cs_etm_shown - what the packets so far have said
 * @address: the last address
 * @history: the last three, newest first
 * @timestamp: the last timestamp
 * @threshold: the last threshold for cycle counts
 * @has_threshold: the last Trace Info gave that
 * @aarch64: as the last context to say so had it
 * @has_context: there has been a context since sync was found
 */
struct cs_etm_shown {
	struct cs_etm_shown_address address;
	struct cs_etm_shown_address history[CS_ETM_HISTORY_SIZE];
	u64 timestamp;
	u32 threshold;
	bool has_threshold;
	bool aarch64;
	bool has_context;
};

/**
 * struct cs_etm_describer - describes the packets of one trace unit
 * @parser: is used only for what it has from the configuration
 * @cycles_mask: the bits that a cycle count has
 * @kinds: by header, the row in the table of packets
 * @shown: what later packets are compressed against
 */
struct cs_etm_describer {
	struct cs_etm_parser parser;
	u32 cycles_mask;
	u8 kinds[256];
	struct cs_etm_shown shown;
};

void cs_etm_describer__init(struct cs_etm_describer *describer, const struct cs_etm_config *config);

/* The next packet does not follow on from the last. */
void cs_etm_describer__reset(struct cs_etm_describer *describer);

/* Whether no packet of this trace unit starts with @header. */
bool cs_etm_describer__is_reserved(const struct cs_etm_describer *describer, u8 header);

/*
 * Describe the packet at @data in *@text, move that to the end of the description,
 * and return the packet's size. Returns 0, and changes no state, if @len cuts it short.
 */
size_t cs_etm_describer__next(struct cs_etm_describer *describer, const u8 *data, size_t len,
			      char **text);

#endif /* __PERF_CS_ETM_DESCRIBE_H */
