// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <string.h>

#include "expect.h"
#include "packets.h"
#include "util/cs-etm/decode/speculation.h"

static const struct cs_etm_config unit = { ETE_UNIT, .trcidr8 = 4 };

static char letter(const struct cs_etm_pkt *packet)
{
	if (packet->type == CS_ETM_PACKET_ATOMS)
		return packet->atoms & 1 ? 'E' : 'N';
	if (packet->type == CS_ETM_PACKET_EXCEPTION)
		return 'X';
	if (packet->type == CS_ETM_PACKET_CYCLES)
		return 'c';
	return packet->has_address ? 'a' : '\0';
}

/* The atoms, exceptions, addresses and cycle counts that come out, and '!' for an error. */
static const char *resolve(const u8 *data, size_t len)
{
	struct cs_etm_speculation *speculation = cs_etm_speculation__new(&unit);
	const struct cs_etm_pkt *certain;
	struct cs_etm_pkt packet;
	struct cs_etm_parser parser;
	static char text[64];
	size_t nr = 0;

	cs_etm_parser__init(&parser, &unit);
	parser.state = CS_ETM_PARSER_ALIGNED;
	for (size_t at = 0; at < len;) {
		at += cs_etm_parser__next(&parser, data + at, len - at, &packet);
		if (!cs_etm_speculation__add(speculation, &packet)) {
			text[nr++] = '!';
			break;
		}
		while ((certain = cs_etm_speculation__take(speculation))) {
			text[nr] = letter(certain);
			nr += !!text[nr];
		}
	}
	text[nr] = '\0';
	cs_etm_speculation__delete(speculation);
	return text;
}

EXPECT_CASE(commits)
{
	EXPECT_TEXT(resolve(BYTES(TRACE_INFO, SHORT(4), 0xfd)), "a");
	EXPECT_TEXT(resolve(BYTES(TRACE_INFO, 0xfd, COMMIT(2))), "EN");
	EXPECT_TEXT(resolve(BYTES(TRACE_INFO, TAKEN, SHORT(4), IRQ, SHORT(8), COMMIT(2))), "EaX");
	/* The trace unit is only four deep. */
	EXPECT_TEXT(resolve(BYTES(TRACE_INFO, 0xfd, 0xfd)), "EN");
	/* Two elements came before the Trace Info. */
	EXPECT_TEXT(resolve(BYTES(0x01, 0x04, 0x02, 0xd9, COMMIT(3))), "E");
}

EXPECT_CASE(cancels)
{
	EXPECT_TEXT(resolve(BYTES(TRACE_INFO, NOT_TAKEN, TAKEN, SHORT(4), 0x10, IRQ, SHORT(8),
				  CANCEL(2), NOT_TAKEN, COMMIT(2))), "NcN");
	EXPECT_TEXT(resolve(BYTES(TRACE_INFO, 0xdb, SHORT(4), MISPREDICT, COMMIT(2))), "EN");
	/* Cancel one, and then mispredict the one before. */
	EXPECT_TEXT(resolve(BYTES(TRACE_INFO, 0xf8, 0x34, COMMIT(2))), "NE");
}

EXPECT_CASE(errors)
{
	u8 flood[CS_ETM_SPECULATION_SIZE + 3] = { TRACE_INFO, TAKEN };

	EXPECT_TEXT(resolve(BYTES(TRACE_INFO, TAKEN, COMMIT(2))), "!");
	EXPECT_TEXT(resolve(BYTES(TRACE_INFO, TAKEN, COMMIT(1), CANCEL(1))), "E!");
	EXPECT_TEXT(resolve(BYTES(TRACE_INFO, MISPREDICT)), "!");
	EXPECT_TEXT(resolve(BYTES(TRACE_INFO, IRQ, SHORT(4), MISPREDICT)), "!");
	EXPECT_TEXT(resolve(BYTES(0x01, 0x04, 0xff, 0xff, 0xff, 0x7f)), "!");
	memset(flood + 3, 0x90, sizeof(flood) - 3);
	EXPECT_TEXT(resolve(flood, sizeof(flood)), "!");
}

static struct test_case tests__cs_etm_speculation[] = {
	TEST_CASE("Commits", commits),
	TEST_CASE("Cancels and mispredictions", cancels),
	TEST_CASE("Errors", errors),
	{ .name = NULL, }
};

struct test_suite suite__cs_etm_speculation = {
	.desc = "cs-etm speculation",
	.test_cases = tests__cs_etm_speculation,
};
