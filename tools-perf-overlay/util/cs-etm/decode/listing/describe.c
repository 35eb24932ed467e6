// SPDX-License-Identifier: GPL-2.0
#include <linux/bitops.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "../fields.h"
#include "describe.h"

/* Versions of the architecture. ETE 1.0 counts as 5.0. */
#define ETMV4_3		0x43
#define ETMV4_6		0x46
#define ETE		0x50
#define ETE_1_3		0x53

/* One packet on its way to words. @shown is a copy, since the packet may be cut short. */
struct job {
	struct input in;
	u8 header;
	char *start;
	char *text;
	u32 cycles_mask;
	struct cs_etm_shown shown;
};

static inline void put(struct job *job, const char *text)
{
	job->text = mempcpy(job->text, text, strlen(text));
}

static void __printf(2, 3) put_format(struct job *job, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	job->text += vsprintf(job->text, format, args);
	va_end(args);
}

static void put_digits(struct job *job, const char *digits, unsigned int nr, u64 value)
{
	char *text = job->text;

	for (job->text += nr; nr--; value >>= 4)
		text[nr] = digits[value & 15];
}

#define UPPER	"0123456789ABCDEF"
#define LOWER	"0123456789abcdef"

/* Addresses, timestamps and cycle counts are too common for sprintf(). */
static void put_hex(struct job *job, const char *digits, u64 value)
{
	put(job, "0x");
	put_digits(job, digits, DIV_ROUND_UP(fls64(value | 1), 4), value);
}

/* The packet has turned out to be of another kind than its header says. */
static void rename_packet(struct job *job, const char *text)
{
	job->text = stpcpy(job->start, text);
}

/* Where @nr more fields end. A damaged one may be longer than any that is read. */
static size_t end_of_fields(struct input in, unsigned int nr)
{
	while (nr)
		nr -= !(read_byte(&in) & 0x80);
	return in.used;
}

static u32 read_last_field(struct job *job, unsigned int max_size)
{
	size_t end = end_of_fields(job->in, 1);
	u32 value = read_field(&job->in, max_size);

	job->in.used = end;
	return value;
}

static void remember_address(struct cs_etm_shown *shown)
{
	shown->history[2] = shown->history[1];
	shown->history[1] = shown->history[0];
	shown->history[0] = shown->address;
}

static void take_address(struct job *job, enum address_form form, bool t32)
{
	struct cs_etm_shown *shown = &job->shown;
	struct cs_etm_shown_address *address = &shown->address;

	address->given = read_address_bits(&job->in, form, t32, &address->value);
	address->known = max(address->known, address->given);
	if (form != ADDRESS_SHORT)
		address->wide = form == ADDRESS_LONG64 || (shown->has_context && shown->aarch64);
	if (form == ADDRESS_LONG32 && !address->wide)
		address->value = (u32)address->value;
	remember_address(shown);
}

static void take_match(struct job *job)
{
	job->shown.address = job->shown.history[job->header & 3];
	remember_address(&job->shown);
}

/* With @show_given, the bits that the packet gave come after the address. */
static void put_address(struct job *job, bool show_given)
{
	const struct cs_etm_shown_address *address = &job->shown.address;
	int digits = DIV_ROUND_UP(address->known, 4), width = address->wide ? 64 : 32;

	put(job, "; Addr=0x");
	if (address->known == 64) {
		put_digits(job, UPPER, digits, address->value);
	} else {
		put_format(job, "%.*s%0*X", width / 4 - digits, "????????????????", digits,
			   (u32)address->value);
		if (address->known < width)
			put_format(job, " (%d:0)", address->known - 1);
	}
	if (show_given && address->given && address->given < 64) {
		put(job, " ~[");
		put_hex(job, UPPER, address->value & GENMASK_ULL(address->given - 1, 0));
		put(job, "]");
	}
}

static void put_atoms(struct job *job, u32 atoms)
{
	for (; atoms != CS_ETM_NO_ATOMS; atoms >>= 1)
		put(job, atoms & 1 ? "E" : "N");
}

static void put_context(struct job *job)
{
	static const char * const security[] = { "S", "Root", "NS", "Realm" };
	const struct cs_etm_parser *parser = job->in.parser;
	u8 info = read_byte(&job->in);
	unsigned int vmid_size = info & BIT(6) ? parser->vmid_size : 0;
	u32 vmid = read_le(&job->in, vmid_size);

	job->shown.has_context = true;
	job->shown.aarch64 = info & BIT(4);
	put_format(job, "Ctxt: %sEL%d, %s; ", job->shown.aarch64 ? "AArch64," : "AArch32, ",
		   info & 3, security[(info >> 4 & 2) | (info >> 3 & 1)]);
	if (info & BIT(7) && parser->context_id_size)
		put_format(job, "CID=0x%08x; ", (u32)read_le(&job->in, parser->context_id_size));
	if (vmid_size)
		put_format(job, "VMID=0x%04x; ", vmid);
}

static void describe_extension(struct job *job)
{
	u8 byte = read_byte(&job->in);

	if (byte == 0x03) {
		put(job, "I_DISCARD : Discard.");
	} else if (byte == 0x05) {
		put(job, "I_OVERFLOW : Overflow.");
	} else if (byte) {
		put(job, CS_ETM_TEXT_BAD "[I_EXTENSION]");
	} else {
		while (!byte && job->in.used <= CS_ETM_SYNC_ZEROS_V4)
			byte = read_byte(&job->in);
		put(job, byte == CS_ETM_SYNC_END && job->in.used > CS_ETM_SYNC_ZEROS_V4 ?
			 CS_ETM_TEXT_SYNC : CS_ETM_TEXT_BAD_SYNC);
	}
}

static void describe_info(struct job *job)
{
	u32 present = read_last_field(job, 1) & GENMASK(4, 0), fields[4] = {};
	size_t end = end_of_fields(job->in, hweight32(present));
	struct cs_etm_shown *shown = &job->shown;

	for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
		if (present & BIT(i))
			fields[i] = read_field(&job->in, 5);
	}
	job->in.used = end;

	shown->timestamp = 0;
	shown->address = (struct cs_etm_shown_address){ .known = 64, .wide = true };
	for (int i = 0; i < CS_ETM_HISTORY_SIZE; i++)
		shown->history[i] = shown->address;
	shown->has_threshold = present & BIT(3);
	if (shown->has_threshold)
		shown->threshold = fields[3];

	put_format(job, "; INFO=0x%x { CC.%u", fields[0], fields[0] & 1);
	if (job->in.parser->ete)
		put_format(job, ", TSTATE.%u", fields[0] >> 6 & 1);
	put(job, " }");
	if (fields[0] & 1)
		put_format(job, "; CC_THRESHOLD=0x%x", shown->threshold);
}

static void describe_timestamp(struct job *job)
{
	job->shown.timestamp = read_time(&job->in, job->shown.timestamp);
	put(job, "; Updated val = ");
	put_hex(job, LOWER, job->shown.timestamp);
	if (job->header & 1) {
		put(job, "; CC=");
		put_hex(job, LOWER, read_last_field(job, 3) & job->cycles_mask);
	}
}

static void describe_exception(struct job *job)
{
	static const char * const names[] = {
		"PE Reset", "Debug Halt", "Call", "Trap", "System Error", NULL, "Inst Debug",
		"Data Debug", NULL, NULL, "Alignment", "Inst Fault", "Data Fault", NULL,
		"IRQ", "FIQ",
	};
	u8 info = read_byte(&job->in);
	unsigned int type = (info >> 1) & 0x1f, low = type;
	bool at_target = info & BIT(6);

	if (info & BIT(7))
		type |= (read_byte(&job->in) & 0x1f) << 5;

	/* In ETE, these two take in the byte that stands for their unknown address. */
	if (job->in.parser->ete && (low == EXCEPTION_RESET || low == EXCEPTION_TX_FAIL)) {
		job->in.used = 3;
		if (type == low) {
			job->shown.address = (struct cs_etm_shown_address){ 0, 64, 64, true };
			remember_address(&job->shown);
			rename_packet(job, type ? "I_TRANS_FAIL : Transaction Fail." :
						  "I_PE_RESET : PE Reset.");
			return;
		}
	}

	put_format(job, ";  %s;", (type < ARRAY_SIZE(names) ? names[type] : NULL) ?: "Reserved");
	if (at_target != (info & 1))
		put(job, at_target ? " Ret Addr Follows, Match Prev;" : " Ret Addr Follows;");
}

static void describe_instrumentation(struct job *job)
{
	put_format(job, "; EL%d; Payload=", read_byte(&job->in));
	put_hex(job, LOWER, read_le(&job->in, 8));
}

static void describe_cycles(struct job *job)
{
	u32 count = job->shown.has_threshold ? job->shown.threshold : 0;
	bool commits = job->in.parser->cycles_commit, known = !(job->header & 1);

	if (job->header >= 0x10) {
		count += job->header & 3;
	} else if (job->header < 0x0e) {
		count += read_byte(&job->in) & 15;
	} else {
		size_t end = end_of_fields(job->in, commits + known);

		if (commits)
			read_field(&job->in, 5);
		count = known ? count + read_field(&job->in, 3) : 0;
		job->in.used = end;
	}
	put(job, "; Count=");
	put_hex(job, LOWER, count);
}

static void describe_resolution(struct job *job)
{
	static const char * const atoms[] = { "", "Atom: E, ", "Atom: EE, ", "Atom: N, " };
	u8 header = job->header;

	if (header == 0x2d)
		put_format(job, "; Commit(%u)", read_last_field(job, 5));
	else if (header < 0x30)
		put_format(job, "; Cancel(%u)%s", read_last_field(job, 5),
			   header & 1 ? ", Mispredict" : "");
	else if (header < 0x38)
		put_format(job, "; %s%sMispredict", atoms[header & 3],
			   header >= 0x34 ? "Cancel(1), " : "");
	else
		put_format(job, "; %sCancel(%d), Mispredict", atoms[header & 1],
			   (header >> 1 & 3) + 2);
}

static void describe_context(struct job *job)
{
	put(job, "; ");
	if (!(job->header & 1)) {
		job->shown.has_context = true;
		put(job, "Ctxt: Same");
		return;
	}

	put_context(job);
	/* A packet that claims an ID has one, even if the trace unit does not. */
	if (job->in.used == 2 && job->in.len >= 2 && job->in.data[1] & GENMASK(7, 6))
		job->in.used++;
}

static void describe_match(struct job *job)
{
	take_match(job);
	put(job, ", [");
	put_digits(job, LOWER, 1, job->header & 3);
	put(job, "]");
	put_address(job, /*show_given=*/false);
	put(job, "; ");
}

/* Of each pair of headers, the second is for T32 code. A target's pair may start at an odd one. */
static void describe_address(struct job *job)
{
	u8 header = job->header;

	if (header >= 0xb4)
		take_address(job, ADDRESS_SHORT + (header - 0xb4) / 2, header & 1);
	else if (header == CS_ETM_HEADER_SHORT || header == CS_ETM_HEADER_SHORT + 1)
		take_address(job, ADDRESS_SHORT, !(header & 1));
	else if (header & 4)
		take_address(job, ADDRESS_LONG64, !(header & 1));
	else
		take_address(job, ADDRESS_LONG32, header & 1);

	put_address(job, job->shown.address.given < 32);
	if (job->shown.address.given >= 32)
		put(job, "; ");
	if (header < CS_ETM_HEADER_MARKER)
		put_context(job);
}

static void describe_q(struct job *job)
{
	u8 type = job->header & 15;

	if (type <= 0x2)
		take_match(job);
	else if (type <= 0x6)
		take_address(job, ADDRESS_SHORT, type == 0x6);
	else if (type <= 0xb)
		take_address(job, ADDRESS_LONG32, type == 0xb);

	if (type == 0xf)
		put(job, "; Count(Unknown)");
	else
		put_format(job, "; Count(%u)", read_last_field(job, 5));
	if (type <= 0x2)
		put_format(job, "; [%d]", type);
	if (type <= 0xb)
		put_address(job, /*show_given=*/true);
}

static void describe_atoms(struct job *job)
{
	put(job, "; ");
	put_atoms(job, cs_etm_packet__atoms[job->header]);
}

/**
 * struct kind - the packets with some headers
 * @first: the first header
 * @last: the last one
 * @text: how the description starts
 * @describe: reads the payload and adds the rest, if there is any
 * @since: the first version of the architecture that has them
 * @reserved: the headers are not in use
 *
 * A later row takes the place of an earlier one.
 */
static const struct kind {
	u8 first;
	u8 last;
	const char *text;
	void (*describe)(struct job *job);
	u8 since;
	bool reserved;
} kinds[] = {
#define ROW(from, to, ...)	{ .first = from, .last = to, .text = __VA_ARGS__ }
/* Only the R and M profiles have data trace and conditional instruction trace. */
#define UNUSED(from, to, name, ...) \
	ROW(from, to, "I_RESERVED_CFG : Reserved header for current configuration.[" name "]", \
	    .reserved = true, __VA_ARGS__)
	ROW(0x00, 0xff, "I_RESERVED : Reserved Packet Header", .reserved = true),
	ROW(0x00, 0x00, "", describe_extension),
	ROW(0x01, 0x01, "I_TRACE_INFO : Trace Info.", describe_info),
	ROW(0x02, 0x03, "I_TIMESTAMP : Timestamp.", describe_timestamp),
	ROW(0x04, 0x04, "I_TRACE_ON : Trace On."),
	ROW(0x06, 0x06, "I_EXCEPT : Exception.", describe_exception),
	ROW(0x07, 0x07, "I_EXCEPT_RTN : Exception Return."),
	UNUSED(0x07, 0x07, "I_EXCEPT_RTN", .since = ETE),
	ROW(0x09, 0x09, "I_ITE : Instrumentation", describe_instrumentation, ETE_1_3),
	ROW(0x0a, 0x0a, "I_TRANS_ST : Transaction Start.", .since = ETE),
	ROW(0x0b, 0x0b, "I_TRANS_COMMIT : Transaction Commit.", .since = ETE),
	ROW(0x0c, 0x0d, "I_CCNT_F2 : Cycle Count format 2.", describe_cycles),
	ROW(0x0e, 0x0f, "I_CCNT_F1 : Cycle Count format 1.", describe_cycles),
	ROW(0x10, 0x1f, "I_CCNT_F3 : Cycle Count format 3.", describe_cycles),
	UNUSED(0x20, 0x27, "I_NUM_DS_MKR"),
	UNUSED(0x28, 0x2c, "I_UNNUM_DS_MKR"),
	ROW(0x2d, 0x2d, "I_COMMIT : Commit", describe_resolution),
	ROW(0x2e, 0x2e, "I_CANCEL_F1 : Cancel Format 1.", describe_resolution),
	ROW(0x2f, 0x2f, "I_CANCEL_F1_MISPRED : Cancel Format 1 + Mispredict.", describe_resolution),
	ROW(0x30, 0x33, "I_MISPREDICT : Mispredict.", describe_resolution),
	ROW(0x34, 0x37, "I_CANCEL_F2 : Cancel Format 2.", describe_resolution),
	ROW(0x38, 0x3f, "I_CANCEL_F3 : Cancel Format 3.", describe_resolution),
	UNUSED(0x40, 0x42, "I_COND_I_F2"),
	UNUSED(0x43, 0x43, "I_COND_FLUSH"),
	UNUSED(0x44, 0x46, "I_COND_RES_F4"),
	UNUSED(0x48, 0x4a, "I_COND_RES_F2"),
	UNUSED(0x4c, 0x4e, "I_COND_RES_F2"),
	UNUSED(0x50, 0x5f, "I_COND_RES_F3"),
	UNUSED(0x68, 0x6f, "I_COND_RES_F1"),
	UNUSED(0x6c, 0x6c, "I_COND_I_F1"),
	UNUSED(0x6d, 0x6d, "I_COND_I_F3"),
	ROW(0x70, 0x70, "I_IGNORE : Ignore.", .since = ETMV4_3),
	ROW(0x71, 0x7f, "I_EVENT : Trace Event."),
	ROW(0x80, 0x81, "I_CTXT : Context Packet.", describe_context),
	ROW(0x82, 0x82, "I_ADDR_CTXT_L_32IS0 : Address & Context, Long, 32 bit, IS0.",
	    describe_address),
	/* The "IS0" here and the "SCR" below are as OpenCSD 1.3 has them. */
	ROW(0x83, 0x83, "I_ADDR_CTXT_L_32IS1 : Address & Context, Long, 32 bit, IS0.",
	    describe_address),
	ROW(0x85, 0x85, "I_ADDR_CTXT_L_64IS0 : Address & Context, Long, 64 bit, IS0.",
	    describe_address),
	ROW(0x86, 0x86, "I_ADDR_CTXT_L_64IS1 : Address & Context, Long, 64 bit, IS1.",
	    describe_address),
	ROW(0x88, 0x88, "I_TS_MARKER : Timestamp Marker", .since = ETMV4_6),
	ROW(0x90, 0x92, "I_ADDR_MATCH : Exact Address Match.", describe_match),
	ROW(0x95, 0x95, "I_ADDR_S_IS0 : Address, Short, IS0.", describe_address),
	ROW(0x96, 0x96, "I_ADDR_S_IS1 : Address, Short, IS1.", describe_address),
	ROW(0x9a, 0x9a, "I_ADDR_L_32IS0 : Address, Long, 32 bit, IS0.", describe_address),
	ROW(0x9b, 0x9b, "I_ADDR_L_32IS1 : Address, Long, 32 bit, IS1.", describe_address),
	ROW(0x9d, 0x9d, "I_ADDR_L_64IS0 : Address, Long, 64 bit, IS0.", describe_address),
	ROW(0x9e, 0x9e, "I_ADDR_L_64IS1 : Address, Long, 64 bit, IS1.", describe_address),
	ROW(0xa0, 0xa2, "I_Q : Q Packet.", describe_q),
	ROW(0xa5, 0xa6, "I_Q : Q Packet.", describe_q),
	ROW(0xaa, 0xac, "I_Q : Q Packet.", describe_q),
	ROW(0xaf, 0xaf, "I_Q : Q Packet.", describe_q),
	ROW(0xb0, 0xb2, "I_SRC_ADDR_MATCH : Exact Source Address Match.", describe_match, ETE),
	ROW(0xb4, 0xb4, "I_SRC_ADDR_S_IS0 : Source Address, Short, IS0.", describe_address, ETE),
	ROW(0xb5, 0xb5, "I_SRC_ADDR_S_IS1 : Source Address, Short, IS1.", describe_address, ETE),
	ROW(0xb6, 0xb6, "I_SCR_ADDR_L_32IS0 : Source Address, Long, 32 bit, IS0.",
	    describe_address, ETE),
	ROW(0xb7, 0xb7, "I_SRC_ADDR_L_32IS1 : Source Address, Long, 32 bit, IS1.",
	    describe_address, ETE),
	ROW(0xb8, 0xb8, "I_SRC_ADDR_L_64IS0 : Source Address, Long, 64 bit, IS0.",
	    describe_address, ETE),
	ROW(0xb9, 0xb9, "I_SRC_ADDR_L_64IS1 : Source Address, Long, 64 bit, IS1.",
	    describe_address, ETE),
	ROW(0xc0, 0xf4, "I_ATOM_F6 : Atom format 6.", describe_atoms),
	ROW(0xd5, 0xd7, "I_ATOM_F5 : Atom format 5.", describe_atoms),
	ROW(0xd8, 0xdb, "I_ATOM_F2 : Atom format 2.", describe_atoms),
	ROW(0xdc, 0xdf, "I_ATOM_F4 : Atom format 4.", describe_atoms),
	ROW(0xf5, 0xf5, "I_ATOM_F5 : Atom format 5.", describe_atoms),
	ROW(0xf6, 0xf7, "I_ATOM_F1 : Atom format 1.", describe_atoms),
	ROW(0xf8, 0xff, "I_ATOM_F3 : Atom format 3.", describe_atoms),
};

void cs_etm_describer__init(struct cs_etm_describer *describer, const struct cs_etm_config *config)
{
	u8 version = config->protocol == CS_ETM_PROTOCOL_ETE ?
		     ETE | (config->trcdevarch >> 16 & 15) : config->trcidr1 >> 4;

	*describer = (struct cs_etm_describer){
		/* TRCIDR2.CCSIZE */
		.cycles_mask = GENMASK(11 + (config->trcidr2 >> 25 & 15), 0),
	};
	cs_etm_parser__init(&describer->parser, config);
	for (int i = 0; i < CS_ETM_HISTORY_SIZE; i++)
		describer->shown.history[i] = (struct cs_etm_shown_address){ 0, 64, 0, true };

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		const struct kind *kind = &kinds[i];

		if (version >= kind->since &&
		    (kind->describe != describe_q || describer->parser.has_q))
			memset(describer->kinds + kind->first, i, kind->last - kind->first + 1);
	}
}

void cs_etm_describer__reset(struct cs_etm_describer *describer)
{
	struct cs_etm_shown *shown = &describer->shown;

	shown->address.known = 0;
	shown->timestamp = 0;
	shown->has_threshold = false;
	shown->has_context = false;
}

bool cs_etm_describer__is_reserved(const struct cs_etm_describer *describer, u8 header)
{
	return kinds[describer->kinds[header]].reserved;
}

size_t cs_etm_describer__next(struct cs_etm_describer *describer, const u8 *data, size_t len,
			      char **text)
{
	const struct kind *kind = &kinds[describer->kinds[data[0]]];
	struct job job;

	job.in = (struct input){ &describer->parser, data, len, 1, false };
	job.header = data[0];
	job.start = *text;
	job.text = stpcpy(*text, kind->text);
	job.cycles_mask = describer->cycles_mask;
	job.shown = describer->shown;

	if (kind->describe)
		kind->describe(&job);
	if (job.in.used > len)
		return 0;

	describer->shown = job.shown;
	*text = job.text;
	return job.in.used;
}
