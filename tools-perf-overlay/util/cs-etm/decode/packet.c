// SPDX-License-Identifier: GPL-2.0
#include <linux/kernel.h>
#include <string.h>

#include "fields.h"

#define TRCIDR0_TRCCCI		BIT(7)
#define TRCIDR0_QSUPP		GENMASK(16, 15)
#define TRCIDR0_TSMARK		BIT(23)
#define TRCIDR0_COMMOPT		BIT(29)

#define ATOMS(nr, bits)		(1U << (nr) | (bits))

const u32 cs_etm_packet__atoms[256] = {
	/* From 4 to 24 atoms, all taken. */
	[0xc0] = 0x000001f, 0x000003f, 0x000007f, 0x00000ff, 0x00001ff, 0x00003ff, 0x00007ff,
	[0xc7] = 0x0000fff, 0x0001fff, 0x0003fff, 0x0007fff, 0x000ffff, 0x001ffff, 0x003ffff,
	[0xce] = 0x007ffff, 0x00fffff, 0x01fffff, 0x03fffff, 0x07fffff, 0x0ffffff, 0x1ffffff,
	/* The same, but the last is not taken. */
	[0xe0] = 0x0000017, 0x000002f, 0x000005f, 0x00000bf, 0x000017f, 0x00002ff, 0x00005ff,
	[0xe7] = 0x0000bff, 0x00017ff, 0x0002fff, 0x0005fff, 0x000bfff, 0x0017fff, 0x002ffff,
	[0xee] = 0x005ffff, 0x00bffff, 0x017ffff, 0x02fffff, 0x05fffff, 0x0bfffff, 0x17fffff,

	[0xd5] = ATOMS(5, 0x00), ATOMS(5, 0x0a), ATOMS(5, 0x15),
	[0xd8] = ATOMS(2, 0), ATOMS(2, 1), ATOMS(2, 2), ATOMS(2, 3),
	[0xdc] = ATOMS(4, 0xe), ATOMS(4, 0x0), ATOMS(4, 0xa), ATOMS(4, 0x5),
	[0xf5] = ATOMS(5, 0x1e),
	[0xf6] = ATOMS(1, 0), ATOMS(1, 1),
	[0xf8] = ATOMS(3, 0), ATOMS(3, 1), ATOMS(3, 2), ATOMS(3, 3),
	[0xfc] = ATOMS(3, 4), ATOMS(3, 5), ATOMS(3, 6), ATOMS(3, 7),
};

static void read_address(struct input *in, struct cs_etm_pkt *packet, enum address_form form,
			 bool t32)
{
	if (form == ADDRESS_SHORT)
		packet->doubtful = in->parser->doubts & 1;
	packet->address = in->parser->history[0];
	read_address_bits(in, form, t32, &packet->address);
	packet->address |= t32;
	packet->has_address = true;
}

static void match_address(struct input *in, struct cs_etm_pkt *packet, unsigned int age)
{
	packet->address = in->parser->history[age];
	packet->doubtful = in->parser->doubts & BIT(age);
	packet->has_address = true;
}

static void read_context(struct input *in, struct cs_etm_pkt *packet)
{
	struct cs_etm_context *context = &packet->context;
	u8 info = read_byte(in);

	packet->has_context = true;
	packet->aarch32 = !(info & BIT(4));
	context->el = info & 3;
	context->has_vmid = info & BIT(6);
	context->has_context_id = info & BIT(7);
	if (context->has_vmid) {
		context->vmid = read_le(in, in->parser->vmid_size);
		in->invalid |= !in->parser->vmid_size;
	}
	if (context->has_context_id) {
		context->context_id = read_le(in, in->parser->context_id_size);
		in->invalid |= !in->parser->context_id_size;
	}
}

/* False, with nothing read, if @header is not that of a target address. */
static bool read_target(struct input *in, struct cs_etm_pkt *packet, u8 header)
{
	switch (header) {
	case 0x82 ... 0x83:
		read_address(in, packet, ADDRESS_LONG32, header == 0x83);
		read_context(in, packet);
		/* ETMv4 gives AArch32 no upper half to inherit, but ETE does (K10.5.2.14.3). */
		if (packet->aarch32 && !in->parser->ete)
			packet->address = (u32)packet->address;
		return true;
	case 0x85 ... 0x86:
		read_address(in, packet, ADDRESS_LONG64, header == 0x86);
		read_context(in, packet);
		return true;
	case 0x90 ... 0x92:
		match_address(in, packet, header & 3);
		return true;
	case 0x95 ... 0x96:
		read_address(in, packet, ADDRESS_SHORT, header == 0x96);
		return true;
	case 0x9a ... 0x9b:
		read_address(in, packet, ADDRESS_LONG32, header == 0x9b);
		if (in->parser->aarch32 && !in->parser->ete)
			packet->address = (u32)packet->address;
		return true;
	case 0x9d ... 0x9e:
		read_address(in, packet, ADDRESS_LONG64, header == 0x9e);
		return true;
	default:
		return false;
	}
}

/* ETE's sync may have more zeros (R_RVFVY). A run as long as any packet is taken for a hole. */
static enum cs_etm_packet_type read_extension(struct input *in)
{
	unsigned int most = in->parser->ete ? CS_ETM_PACKET_MAX_SIZE - 1 : CS_ETM_SYNC_ZEROS_V4;
	unsigned int zeros = 1;
	u8 byte;

	while (!(byte = read_byte(in))) {
		if (++zeros > most)
			return CS_ETM_PACKET_ZEROS;
	}
	if (zeros == 1 && byte == 0x03)
		return CS_ETM_PACKET_DISCARD;
	if (zeros == 1 && byte == 0x05)
		return CS_ETM_PACKET_OVERFLOW;
	if (zeros >= CS_ETM_SYNC_ZEROS_V4 && byte == CS_ETM_SYNC_END)
		return CS_ETM_PACKET_NONE;
	return zeros > CS_ETM_SYNC_ZEROS_V4 ? CS_ETM_PACKET_ZEROS : CS_ETM_PACKET_INVALID;
}

static enum cs_etm_packet_type read_info(struct input *in, struct cs_etm_pkt *packet,
					 u32 *cycle_threshold)
{
	u32 present = read_field(in, 2);

	in->invalid |= present > GENMASK(4, 0);
	if (present & BIT(0))
		packet->in_transaction = (read_field(in, 5) & BIT(6)) && in->parser->ete;
	/* The key of data trace. */
	if (present & BIT(1))
		read_field(in, 5);
	if (present & BIT(2))
		packet->value = read_field(in, 5);
	*cycle_threshold = present & BIT(3) ? read_field(in, 5) : 0;
	/* The commit window. */
	if (present & BIT(4))
		read_field(in, 5);
	return CS_ETM_PACKET_INFO;
}

static enum cs_etm_packet_type read_timestamp(struct input *in, struct cs_etm_pkt *packet,
					      bool has_cycles)
{
	packet->value = read_time(in, in->parser->timestamp);
	if (has_cycles)
		packet->uncounted = read_field(in, 3);
	return CS_ETM_PACKET_TIMESTAMP;
}

static enum cs_etm_packet_type read_exception(struct input *in, struct cs_etm_pkt *packet)
{
	u8 info = read_byte(in), header;

	packet->value = (info >> 1) & 0x1f;
	packet->at_target = info & BIT(6);
	if (info & BIT(7))
		packet->value |= (read_byte(in) & 0x1f) << 5;
	/* Of the two bits that say what the address means, just one is set. */
	if (packet->at_target == (info & 1))
		return CS_ETM_PACKET_INVALID;

	/* ETE has an Ignore packet stand in for an address that is not known. */
	header = read_byte(in);
	if (!read_target(in, packet, header) && !(in->parser->ete && header == CS_ETM_SYNC_PADDING))
		return CS_ETM_PACKET_INVALID;
	if (in->parser->ete && packet->value == EXCEPTION_TX_FAIL)
		return CS_ETM_PACKET_TX_FAIL;

	/* The address of these means nothing, though the history takes it (R_NRJGC). */
	if (packet->value == EXCEPTION_RESET ||
	    (in->parser->ete && packet->value == EXCEPTION_NO_ADDRESS))
		packet->has_address = false;
	return CS_ETM_PACKET_EXCEPTION;
}

static enum cs_etm_packet_type read_cycles(struct input *in, struct cs_etm_pkt *packet,
					   u8 header)
{
	const struct cs_etm_parser *parser = in->parser;
	u32 commit = 0;

	if (header >= 0x10) {
		commit = ((header >> 2) & 3) + 1;
		packet->value = (u64)parser->cycle_threshold + (header & 3);
	} else if (header >= 0x0e) {
		if (parser->cycles_commit)
			commit = read_field(in, 5);
		if (!(header & 1))
			packet->value = (u64)parser->cycle_threshold + read_field(in, 3);
	} else {
		u8 byte = read_byte(in);

		commit = (byte >> 4) + (header & 1 ? parser->max_speculation - 15 : 1);
		packet->value = (u64)parser->cycle_threshold + (byte & 15);
	}
	if (parser->cycles_commit)
		packet->commit = commit;
	return CS_ETM_PACKET_CYCLES;
}

static enum cs_etm_packet_type read_resolution(struct input *in, struct cs_etm_pkt *packet,
					       u8 header)
{
	static const u32 atoms[] = { CS_ETM_NO_ATOMS, ATOMS(1, 1), ATOMS(2, 3), ATOMS(1, 0) };

	if (!in->parser->max_speculation)
		return CS_ETM_PACKET_INVALID;

	packet->mispredict = header >= 0x2f;
	if (header == 0x2d) {
		packet->commit = read_field(in, 5);
	} else if (header < 0x30) {
		packet->cancel = read_field(in, 5);
	} else if (header < 0x38) {
		packet->atoms = atoms[header & 3];
		packet->cancel = header >= 0x34;
	} else {
		packet->atoms = atoms[header & 1];
		packet->cancel = ((header >> 1) & 3) + 2;
	}
	return CS_ETM_PACKET_RESOLVE;
}

static enum cs_etm_packet_type read_q(struct input *in, struct cs_etm_pkt *packet, u8 header)
{
	if (!in->parser->has_q)
		return CS_ETM_PACKET_INVALID;

	switch (header & 15) {
	case 0x0 ... 0x2:
		match_address(in, packet, header & 3);
		break;
	case 0x5 ... 0x6:
		read_address(in, packet, ADDRESS_SHORT, header == 0xa6);
		break;
	case 0xa ... 0xb:
		read_address(in, packet, ADDRESS_LONG32, header == 0xab);
		break;
	case 0xc:
	case 0xf:
		break;
	default:
		return CS_ETM_PACKET_INVALID;
	}
	if (header != 0xaf)
		packet->value = read_field(in, 5);

	/* Any address that comes next is the one that the packet lacks. */
	if (!packet->has_address && !read_target(in, packet, read_byte(in)) && in->used <= in->len)
		in->used--;
	return CS_ETM_PACKET_Q;
}

static enum cs_etm_packet_type read_ete_packet(struct input *in, struct cs_etm_pkt *packet,
					       u8 header)
{
	switch (header) {
	case 0x09:
		/* Instrumentation: an exception level and a value. */
		in->used += 9;
		return CS_ETM_PACKET_NONE;
	case 0x0a:
		return CS_ETM_PACKET_TX_START;
	case 0x0b:
		return CS_ETM_PACKET_TX_COMMIT;
	case 0xb0 ... 0xb2:
		match_address(in, packet, header & 3);
		return CS_ETM_PACKET_SOURCE;
	case 0xb4 ... 0xb9:
		read_address(in, packet, ADDRESS_SHORT + (header - 0xb4) / 2, header & 1);
		return CS_ETM_PACKET_SOURCE;
	default:
		return CS_ETM_PACKET_INVALID;
	}
}

static enum cs_etm_packet_type read_packet(struct input *in, struct cs_etm_pkt *packet,
					   u32 *cycle_threshold)
{
	u8 header = read_byte(in);

	switch (header) {
	case 0x00:
		return read_extension(in);
	case 0x01:
		return read_info(in, packet, cycle_threshold);
	case CS_ETM_HEADER_TIMESTAMP ... 0x03:
		return read_timestamp(in, packet, header & 1);
	case 0x04:
		return CS_ETM_PACKET_TRACE_ON;
	case 0x06:
		return read_exception(in, packet);
	case 0x07:
		/* Exception Return, which the opcode has already told. */
		return in->parser->ete ? CS_ETM_PACKET_INVALID : CS_ETM_PACKET_NONE;
	case 0x0c ... 0x1f:
		return read_cycles(in, packet, header);
	case 0x2d ... 0x3f:
		return read_resolution(in, packet, header);
	case CS_ETM_SYNC_PADDING:
		while (in->used < in->len && in->data[in->used] == CS_ETM_SYNC_PADDING)
			in->used++;
		return CS_ETM_PACKET_NONE;
	case 0x71 ... 0x7f:	/* Event */
		return CS_ETM_PACKET_NONE;
	case CS_ETM_HEADER_MARKER:
		return in->parser->has_markers ? CS_ETM_PACKET_MARKER : CS_ETM_PACKET_NONE;
	case 0x80:
		return CS_ETM_PACKET_SAME_CONTEXT;
	case 0x81:
		read_context(in, packet);
		return CS_ETM_PACKET_TARGET;
	case 0xa0 ... 0xaf:
		return read_q(in, packet, header);
	case CS_ETM_HEADER_ATOMS ... 0xff:
		packet->atoms = cs_etm_packet__atoms[header];
		return CS_ETM_PACKET_ATOMS;
	default:
		if (read_target(in, packet, header))
			return CS_ETM_PACKET_TARGET;
		if (in->parser->ete)
			return read_ete_packet(in, packet, header);
		return CS_ETM_PACKET_INVALID;
	}
}

/* Keep whatever later packets are compressed against. */
static void parser__learn(struct cs_etm_parser *parser, const struct cs_etm_pkt *packet)
{
	if (packet->has_address || packet->type == CS_ETM_PACKET_EXCEPTION ||
	    packet->type == CS_ETM_PACKET_TX_FAIL) {
		cs_etm_parser__remember(parser, packet->address);
		parser->doubts = (parser->doubts << 1 | packet->doubtful) &
				 GENMASK(CS_ETM_HISTORY_SIZE - 1, 0);
	}
	if (packet->has_context)
		parser->aarch32 = packet->aarch32;

	if (packet->type == CS_ETM_PACKET_TIMESTAMP) {
		parser->timestamp = packet->value;
	} else if (packet->type == CS_ETM_PACKET_INFO) {
		memset(parser->history, 0, sizeof(parser->history));
		parser->doubts = 0;
		parser->timestamp = 0;
		parser->aarch32 = false;
		parser->state = CS_ETM_PARSER_SYNCED;
	} else if (packet->type == CS_ETM_PACKET_OVERFLOW ||
		   (packet->type == CS_ETM_PACKET_DISCARD && !parser->ete)) {
		/* ETE may go on after a Discard with no sync, as at a reset (R_NSMJF). */
		parser->state = CS_ETM_PARSER_ALIGNED;
	}
}

static size_t parser__search(struct cs_etm_parser *parser, const u8 *data, size_t len,
			     struct cs_etm_pkt *packet)
{
	struct cs_etm_search search;

	search = cs_etm_sync__search(&parser->zeros, CS_ETM_SYNC_ZEROS_V4, data, len);
	if (search.found)
		parser->state = CS_ETM_PARSER_ALIGNED;
	packet->type = CS_ETM_PACKET_SKIPPED;
	packet->value = search.skipped;
	return search.size;
}

void cs_etm_parser__lose_sync(struct cs_etm_parser *parser)
{
	parser->state = CS_ETM_PARSER_SEARCHING;
	/* A false packet may have taken all but one of a sync's zeros for its payload. */
	parser->zeros = CS_ETM_SYNC_ZEROS_V4 - 1;
}

size_t cs_etm_parser__next(struct cs_etm_parser *parser, const u8 *data, size_t len,
			   struct cs_etm_pkt *packet)
{
	static const struct cs_etm_pkt blank = { .atoms = CS_ETM_NO_ATOMS };
	struct input in = { .parser = parser, .data = data, .len = len };
	bool synced = parser->state == CS_ETM_PARSER_SYNCED;
	u32 cycle_threshold = parser->cycle_threshold;
	enum cs_etm_packet_type type;

	*packet = blank;
	if (parser->state == CS_ETM_PARSER_SEARCHING)
		return parser__search(parser, data, len, packet);

	type = read_packet(&in, packet, &cycle_threshold);
	if (in.used > len)
		return 0;
	if (in.invalid)
		type = CS_ETM_PACKET_INVALID;

	if (type >= CS_ETM_PACKET_ZEROS) {
		*packet = blank;
		cs_etm_parser__lose_sync(parser);
		parser__search(parser, data, 1, packet);
		if (synced)
			packet->type = type;
		return 1;
	}

	if (synced || type == CS_ETM_PACKET_INFO || type == CS_ETM_PACKET_OVERFLOW) {
		packet->type = type;
		parser->cycle_threshold = cycle_threshold;
		parser__learn(parser, packet);
	} else {
		*packet = blank;
		packet->type = CS_ETM_PACKET_SKIPPED;
		if (type >= CS_ETM_PACKET_ATOMS && type <= CS_ETM_PACKET_Q)
			packet->value = in.used;
	}
	return in.used;
}

void cs_etm_parser__init(struct cs_etm_parser *parser, const struct cs_etm_config *config)
{
	const u32 no_commit = TRCIDR0_COMMOPT | TRCIDR0_TRCCCI;
	u32 context_id_size = (config->trcidr2 >> 5) & 0x1f;
	u32 vmid_size = (config->trcidr2 >> 10) & 0x1f;

	*parser = (struct cs_etm_parser){
		.ete		 = config->protocol == CS_ETM_PROTOCOL_ETE,
		.has_q		 = config->trcidr0 & TRCIDR0_QSUPP,
		.has_markers	 = config->trcidr0 & TRCIDR0_TSMARK,
		.cycles_commit	 = (config->trcidr0 & no_commit) != no_commit,
		.vmid_size	 = vmid_size <= 4 ? vmid_size : 0,
		.context_id_size = context_id_size == 4 ? context_id_size : 0,
		.max_speculation = config->trcidr8,
	};
}
