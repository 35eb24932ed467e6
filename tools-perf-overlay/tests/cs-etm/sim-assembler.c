// SPDX-License-Identifier: GPL-2.0
/* Just enough of A64, A32 and T32 to write down control flow. */
#include <ctype.h>
#include <string.h>
#include <linux/kernel.h>

#include "sim-program.h"

#define MAX_PROGRAM_SIZE (16 << 20)

/* Where a direct branch keeps its offset. */
enum offset_field {
	NO_OFFSET,
	A64_IMM26,
	A64_IMM19,
	A64_IMM14,
	A64_IMM9,
	A32_IMM24,
	A32_BLX,
	T32_IMM11,
	T32_IMM8,
	T32_BL,
	T32_BLX,
};

#define NO_REGISTER (-1)

/* A name that ends in a dot takes a condition. */
struct sim_mnemonic {
	const char *name;
	u32 opcode;
	enum sim_insn_kind kind;
	enum offset_field field;
	int operand_shift;	/* of the register, or of the condition */
};

static const struct sim_mnemonic a64_mnemonics[] = {
	{ "nop",	0xd503201f, SIM_PLAIN,		NO_OFFSET, NO_REGISTER },
	{ "dsb",	0xd5033f9f, SIM_PLAIN,		NO_OFFSET, NO_REGISTER },
	{ "b",		0x14000000, SIM_JUMP,		A64_IMM26, NO_REGISTER },
	{ "bl",		0x94000000, SIM_CALL,		A64_IMM26, NO_REGISTER },
	{ "b.",		0x54000000, SIM_CONDITIONAL,	A64_IMM19, 0 },
	{ "bc.",	0x54000010, SIM_CONDITIONAL,	A64_IMM19, 0 },
	{ "cbz",	0xb4000000, SIM_CONDITIONAL,	A64_IMM19, 0 },
	{ "cbnz",	0xb5000000, SIM_CONDITIONAL,	A64_IMM19, 0 },
	{ "tbz",	0x36000000, SIM_CONDITIONAL,	A64_IMM14, 0 },
	{ "tbnz",	0x37000000, SIM_CONDITIONAL,	A64_IMM14, 0 },
	{ "cbgt",	0xf4000000, SIM_CONDITIONAL,	A64_IMM9,  0 },
	{ "cblt",	0xf5200000, SIM_CONDITIONAL,	A64_IMM9,  0 },
	{ "cbbeq",	0x74c08000, SIM_CONDITIONAL,	A64_IMM9,  0 },
	{ "cbhne",	0x74e0c000, SIM_CONDITIONAL,	A64_IMM9,  0 },
	{ "br",		0xd61f0000, SIM_INDIRECT_JUMP,	NO_OFFSET, 5 },
	{ "braa",	0xd71f0800, SIM_INDIRECT_JUMP,	NO_OFFSET, 5 },
	{ "brab",	0xd71f0c00, SIM_INDIRECT_JUMP,	NO_OFFSET, 5 },
	{ "braaz",	0xd61f081f, SIM_INDIRECT_JUMP,	NO_OFFSET, 5 },
	{ "brabz",	0xd61f0c1f, SIM_INDIRECT_JUMP,	NO_OFFSET, 5 },
	{ "blr",	0xd63f0000, SIM_INDIRECT_CALL,	NO_OFFSET, 5 },
	{ "blraa",	0xd73f0800, SIM_INDIRECT_CALL,	NO_OFFSET, 5 },
	{ "blrab",	0xd73f0c00, SIM_INDIRECT_CALL,	NO_OFFSET, 5 },
	{ "blraaz",	0xd63f081f, SIM_INDIRECT_CALL,	NO_OFFSET, 5 },
	{ "blrabz",	0xd63f0c1f, SIM_INDIRECT_CALL,	NO_OFFSET, 5 },
	{ "ret",	0xd65f03c0, SIM_RETURN,		NO_OFFSET, NO_REGISTER },
	{ "retaa",	0xd65f0bff, SIM_RETURN,		NO_OFFSET, NO_REGISTER },
	{ "retab",	0xd65f0fff, SIM_RETURN,		NO_OFFSET, NO_REGISTER },
	{ "retaasppc",	0x5500001f, SIM_RETURN,		NO_OFFSET, NO_REGISTER },
	{ "eret",	0xd69f03e0, SIM_ERET,		NO_OFFSET, NO_REGISTER },
	{ "eretaa",	0xd69f0bff, SIM_ERET,		NO_OFFSET, NO_REGISTER },
	{ "eretab",	0xd69f0fff, SIM_ERET,		NO_OFFSET, NO_REGISTER },
	{ "svc",	0xd4000001, SIM_SVC,		NO_OFFSET, NO_REGISTER },
	{ "hvc",	0xd4000002, SIM_HVC,		NO_OFFSET, NO_REGISTER },
	{ "isb",	0xd5033fdf, SIM_ISB,		NO_OFFSET, NO_REGISTER },
	{ "wfe",	0xd503205f, SIM_WFX,		NO_OFFSET, NO_REGISTER },
	{ "wfi",	0xd503207f, SIM_WFX,		NO_OFFSET, NO_REGISTER },
	{ "tstart",	0xd5233060, SIM_TSTART,		NO_OFFSET, 0 },
	{ "tcommit",	0xd503307f, SIM_TCOMMIT,	NO_OFFSET, NO_REGISTER },
	{ .name = NULL }
};

/* In AArch32 "br", "blr" and "ret" stand for BX, BLX and BX LR. */
static const struct sim_mnemonic a32_mnemonics[] = {
	{ "nop",	0xe320f000, SIM_PLAIN,		NO_OFFSET, NO_REGISTER },
	{ "b",		0xea000000, SIM_JUMP,		A32_IMM24, NO_REGISTER },
	{ "bl",		0xeb000000, SIM_CALL,		A32_IMM24, NO_REGISTER },
	{ "blx",	0xfa000000, SIM_CALL,		A32_BLX,   NO_REGISTER },
	{ "b.",		0x0a000000, SIM_CONDITIONAL,	A32_IMM24, 28 },
	{ "br",		0xe12fff10, SIM_INDIRECT_JUMP,	NO_OFFSET, 0 },
	{ "blr",	0xe12fff30, SIM_INDIRECT_CALL,	NO_OFFSET, 0 },
	{ "ret",	0xe12fff1e, SIM_RETURN,		NO_OFFSET, NO_REGISTER },
	{ "svc",	0xef000000, SIM_SVC,		NO_OFFSET, NO_REGISTER },
	{ .name = NULL }
};

static const struct sim_mnemonic t32_mnemonics[] = {
	{ "nop",	0xbf00,     SIM_PLAIN,		NO_OFFSET, NO_REGISTER },
	{ "nop.w",	0xf3af8000, SIM_PLAIN,		NO_OFFSET, NO_REGISTER },
	{ "b",		0xe000,     SIM_JUMP,		T32_IMM11, NO_REGISTER },
	{ "bl",		0xf000f800, SIM_CALL,		T32_BL,    NO_REGISTER },
	{ "blx",	0xf000e800, SIM_CALL,		T32_BLX,   NO_REGISTER },
	{ "b.",		0xd000,     SIM_CONDITIONAL,	T32_IMM8,  8 },
	{ "br",		0x4700,     SIM_INDIRECT_JUMP,	NO_OFFSET, 3 },
	{ "blr",	0x4780,     SIM_INDIRECT_CALL,	NO_OFFSET, 3 },
	{ "ret",	0x4770,     SIM_RETURN,		NO_OFFSET, NO_REGISTER },
	{ "svc",	0xdf00,     SIM_SVC,		NO_OFFSET, NO_REGISTER },
	{ .name = NULL }
};

static const struct sim_mnemonic * const mnemonics[] = {
	[SIM_A64] = a64_mnemonics,
	[SIM_A32] = a32_mnemonics,
	[SIM_T32] = t32_mnemonics,
};

static const char * const isa_directives[] = { ".a64", ".a32", ".t32", NULL };

static const char * const conditions[] = {
	"eq", "ne", "cs", "cc", "mi", "pl", "vs", "vc", "hi", "ls", "ge", "lt", "gt", "le", NULL
};

static bool takes_condition(const struct sim_mnemonic *m)
{
	return m->name[strlen(m->name) - 1] == '.';
}

static const struct sim_mnemonic *find_mnemonic(enum sim_isa isa, const char *word)
{
	for (const struct sim_mnemonic *m = mnemonics[isa]; m->name; m++) {
		if (takes_condition(m) ? !strncmp(word, m->name, strlen(m->name)) :
					 !strcmp(word, m->name))
			return m;
	}
	sim_fail("no instruction '%s' in %s", word, isa_directives[isa]);
}

static u32 parse_register(enum sim_isa isa, char **text)
{
	char *word = sim_need_word(text, "a register");
	u64 number;

	word[strcspn(word, ",")] = '\0';
	if (*word != (isa == SIM_A64 ? 'x' : 'r') || !isdigit(word[1]))
		sim_fail("'%s' is not a register", word);
	number = sim_number(word + 1);
	if (number > (isa == SIM_A64 ? 30 : 12))
		sim_fail("no register '%s'", word);
	return number;
}

static void parse_insn(struct sim_insn *insn, const char *word, char **text)
{
	bool literal = !strcmp(word, ".inst");
	const struct sim_mnemonic *m = find_mnemonic(insn->isa, literal ? "nop" : word);

	insn->mnemonic = m;
	insn->kind = m->kind;
	insn->opcode = m->opcode;
	insn->line = sim_origin.line;
	if (literal)
		insn->opcode = sim_number(sim_need_word(text, "an opcode"));
	else if (takes_condition(m))
		insn->opcode |= sim_choice(word + strlen(m->name), conditions) << m->operand_shift;
	else if (m->operand_shift != NO_REGISTER)
		insn->opcode |= parse_register(insn->isa, text) << m->operand_shift;
	if (m->field != NO_OFFSET)
		insn->target_label = sim_format("%s", sim_need_word(text, "a label"));
	insn->size = insn->isa == SIM_T32 && insn->opcode <= 0xffff ? 2 : 4;
}

static void add_insn(struct sim_program *prog, const struct sim_insn *insn)
{
	struct sim_insn *added;

	if (prog->size + insn->size > MAX_PROGRAM_SIZE)
		sim_fail("a program holds at most %d MiB", MAX_PROGRAM_SIZE >> 20);
	added = sim_append(prog->insns, prog->nr_insns);
	*added = *insn;
	added->offset = prog->size;
	prog->size += insn->size;
}

static const struct sim_label *find_label(const struct sim_program *prog, const char *name,
					  size_t len)
{
	for (size_t i = 0; i < prog->nr_labels; i++) {
		if (!strncmp(prog->labels[i].name, name, len) && !prog->labels[i].name[len])
			return &prog->labels[i];
	}
	return NULL;
}

static void add_label(struct sim_program *prog, const char *name, size_t len)
{
	struct sim_label *label;

	if (!len || find_label(prog, name, len))
		sim_fail("label '%s' is empty or already defined", name);
	label = sim_append(prog->labels, prog->nr_labels);
	label->name = sim_format("%.*s", (int)len, name);
	label->index = prog->nr_insns;
}

void sim_program__assemble(struct sim_program *prog, char *text)
{
	struct sim_insn insn = { .isa = prog->isa };
	const char *word, *count;

	while ((word = sim_word(&text)) && word[strlen(word) - 1] == ':')
		add_label(prog, word, strlen(word) - 1);
	if (!word)
		return;

	if (*word == '.' && strcmp(word, ".inst")) {
		char padding[] = "nop";

		if (prog->size % 4)
			sim_program__assemble(prog, padding);
		prog->isa = sim_choice(word, isa_directives);
	} else {
		parse_insn(&insn, word, &text);
		count = insn.kind == SIM_PLAIN ? sim_word(&text) : NULL;
		for (u64 left = count ? sim_number(count) : 1; left; left--)
			add_insn(prog, &insn);
	}
	sim_need_end(&text);
}

bool sim_program__find(const struct sim_program *prog, const char *name, u32 *index)
{
	size_t len = strcspn(name, "+");
	const struct sim_label *label = find_label(prog, name, len);
	u64 offset;

	if (!label)
		return false;
	*index = label->index;
	offset = prog->insns[*index].offset + (name[len] ? sim_number(name + len + 1) : 0);
	for (size_t nr = prog->nr_insns - *index; nr > 1; nr -= nr / 2)
		*index += prog->insns[*index + nr / 2].offset <= offset ? nr / 2 : 0;
	if (prog->insns[*index].offset != offset)
		sim_fail("no instruction starts at '%s'", name);
	return true;
}

const struct sim_label *sim_program__function(const struct sim_program *prog, u32 index)
{
	size_t low = 0, high = prog->nr_labels;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (prog->labels[middle].index <= index)
			low = middle + 1;
		else
			high = middle;
	}
	while (low && prog->labels[low - 1].name[0] == '.')
		low--;
	return low ? &prog->labels[low - 1] : NULL;
}

/* @distance in units of 1 << @scale bytes, as a signed field of @bits. */
static u32 offset_bits(s64 distance, unsigned int scale, unsigned int bits)
{
	s64 units = distance / (1 << scale), limit = 1LL << (bits - 1);

	if (units < -limit || units >= limit)
		sim_fail("the branch cannot reach its target");
	return units & (2 * limit - 1);
}

static u32 encode_offset(enum offset_field field, s64 from, s64 to)
{
	u32 halfwords;

	switch (field) {
	case A64_IMM26:
		return offset_bits(to - from, 2, 26);
	case A64_IMM19:
		return offset_bits(to - from, 2, 19) << 5;
	case A64_IMM14:
		return offset_bits(to - from, 2, 14) << 5;
	case A64_IMM9:
		return offset_bits(to - from, 2, 9) << 5;
	case A32_IMM24:
		return offset_bits(to - from - 8, 2, 24);
	case A32_BLX:
		halfwords = offset_bits(to - from - 8, 1, 25);
		return halfwords >> 1 | (halfwords & 1) << 24;
	case T32_IMM11:
		return offset_bits(to - from - 4, 1, 11);
	case T32_IMM8:
		return offset_bits(to - from - 4, 1, 8);
	case T32_BL:
	case T32_BLX:
		halfwords = offset_bits(to - (field == T32_BLX ? from & ~3 : from) - 4, 1, 22);
		return (halfwords >> 11) << 16 | (halfwords & 0x7ff);
	case NO_OFFSET:
	default:
		return 0;
	}
}

static void resolve_target(struct sim_program *prog, struct sim_insn *insn)
{
	enum offset_field field = insn->mnemonic->field;
	enum sim_isa isa = field == A32_BLX ? SIM_T32 : field == T32_BLX ? SIM_A32 : insn->isa;
	unsigned int line = sim_origin.line;

	sim_origin.line = insn->line;
	if (!sim_program__find(prog, insn->target_label, &insn->target))
		sim_fail("no label '%s' in %s", insn->target_label, prog->name);
	if (prog->insns[insn->target].isa != isa)
		sim_fail("'%s' is not %s code", insn->target_label, isa_directives[isa]);
	insn->opcode |= encode_offset(field, insn->offset, prog->insns[insn->target].offset);
	sim_origin.line = line;
}

static void count_plain_runs(struct sim_program *prog)
{
	u32 run = 0;

	for (size_t i = prog->nr_insns; i--;) {
		run = prog->insns[i].kind == SIM_PLAIN ? run + 1 : 0;
		prog->insns[i].nr_plain = run;
	}
}

void sim_program__link(struct sim_program *prog)
{
	if (!prog->nr_insns)
		sim_fail("%s has no instructions", prog->name);
	add_insn(prog, &(struct sim_insn){ .kind = SIM_END, .isa = prog->isa });
	for (size_t i = 0; i < prog->nr_insns; i++) {
		if (prog->insns[i].target_label)
			resolve_target(prog, &prog->insns[i]);
	}
	count_plain_runs(prog);
}

void sim_program__patch(struct sim_program *prog, u32 index, char *text)
{
	struct sim_insn *old = &prog->insns[index];
	struct sim_insn insn = { .isa = old->isa, .offset = old->offset };

	parse_insn(&insn, sim_need_word(&text, "an instruction"), &text);
	sim_need_end(&text);
	if (insn.size != old->size)
		sim_fail("the new instruction is not the size of the old");
	if (insn.target_label)
		resolve_target(prog, &insn);
	*old = insn;
	count_plain_runs(prog);
}

void sim_insn__store(const struct sim_insn *insn, u8 *bytes)
{
	u32 opcode = insn->opcode;

	/* A wide T32 instruction is two little-endian halfwords, the upper one first. */
	if (insn->isa == SIM_T32 && insn->size == 4)
		opcode = opcode << 16 | opcode >> 16;
	for (u32 i = 0; i < insn->size; i++)
		bytes[i] = opcode >> (8 * i);
}
