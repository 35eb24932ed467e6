// SPDX-License-Identifier: GPL-2.0
/*
 * The parts of perf record's snapshot triggers that need no tracer.
 */
#include <elf.h>
#include <stdlib.h>
#include <string.h>

#include <linux/bits.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include <linux/time64.h>
#include <linux/unaligned.h>
#include <subcmd/parse-options.h>

#include "tests.h"
#include "util/debug.h"
#include "util/snapshot/calls.h"
#include "util/snapshot/exits.h"
#include "util/snapshot/name.h"
#include "util/snapshot/options.h"
#include "util/strbuf.h"

static int test__times(struct test_suite *test __maybe_unused, int subtest __maybe_unused)
{
	static const struct {
		const char *str;
		u64 ns;
	} rows[] = {
		{ "7ns", 7 }, { "250us", 250000 }, { "5ms", 5000000 }, { "1.5ms", 1500000 },
		{ ".25s", 250000000 }, { "60s", 60000000000ULL },
		/* These are refused. */
		{ "", 0 }, { "5", 0 }, { "ms", 0 }, { "0ms", 0 }, { "-5ms", 0 }, { "5 ms", 0 },
		{ "5m", 0 }, { "1.2.3s", 0 }, { "0.1ns", 0 }, { "99999999999999999999s", 0 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		u64 ns;
		const struct option opt = { .long_name = "snapshot-slower", .value = &ns };
		int err = snapshot_opts__parse_time(&opt, rows[i].str, 0);

		pr_debug("'%s'\n", rows[i].str);
		TEST_ASSERT_VAL("wrong verdict", !err == !!rows[i].ns);
		TEST_ASSERT_VAL("wrong time", ns == rows[i].ns);
	}
	return TEST_OK;
}

static int test__names(struct test_suite *test __maybe_unused, int subtest __maybe_unused)
{
	enum likeness { SAME, NEAR, FAR };
	static const struct {
		const char *wanted;
		const char *name;
		enum likeness likeness;
	} rows[] = {
		{ "serve", "serve", SAME },
		{ "db::get", "db::get(int)", SAME },
		{ "db::get(int)", "db::get(int)", SAME },
		{ "db::get", "db::get(void (*)(int)) const", SAME },
		{ "(anonymous namespace)::f", "(anonymous namespace)::f(int)", SAME },
		{ "db::operator()", "db::operator()(int)", SAME },
		{ "db::get(long)", "db::get(int)", NEAR },
		{ "db::get", "db::get(int) [clone .cold]", NEAR },
		{ "get", "db::get(int)", NEAR },
		{ "lokup", "cache::lookup(int)", NEAR },
		{ "serve", "serve.constprop.0", NEAR },
		{ "handel_request", "handle_request", NEAR },
		{ "Request", "handle_request", NEAR },
		{ "handle_request", "handle", FAR },
		{ "int", "db::get(int)", FAR },
		{ "f", "g", FAR },
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		int distance = snapshot_name__distance(rows[i].wanted, rows[i].name);
		enum likeness likeness = distance == SNAPSHOT_NAME_FAR ? FAR :
					 distance ? NEAR : SAME;

		pr_debug("'%s' and '%s'\n", rows[i].wanted, rows[i].name);
		TEST_ASSERT_EQUAL("wrong likeness", likeness, rows[i].likeness);
	}
	TEST_ASSERT_VAL("a typo is not suggested first",
			snapshot_name__distance("serve", "serv") <
			snapshot_name__distance("serve", "observer"));
	return TEST_OK;
}

/* A hit that must end the slow call that began at @start, or none if that is 0. */
struct step {
	struct snapshot_step hit;
	u64 start;
};

/* These are no hits: a thread ends, and samples are lost. */
#define EXIT	BIT(30)
#define GAP	BIT(29)

/* Each step happens at a time that is its place in the list, counted from 1. */
static bool times_calls(enum snapshot_return how, u64 slower, struct step *steps)
{
	struct snapshot_calls *calls = snapshot_calls__new(how, slower);
	bool ok = calls;

	for (struct step *step = steps; ok && step->hit.roles; step++) {
		struct snapshot_step entry;

		step->hit.time = step - steps + 1;
		if (step->hit.roles == EXIT)
			snapshot_calls__forget_thread(calls, step->hit.tid);
		else if (step->hit.roles == GAP)
			snapshot_calls__forget_all(calls);
		else if (snapshot_calls__step(calls, &step->hit, &entry))
			ok = entry.time == step->start && entry.ip == 0x400;
		else
			ok = !step->start;
	}
	snapshot_calls__delete(calls);
	return ok;
}

#define HIT(start, what, stack, ...) { { .roles = (what), .sp = (stack), __VA_ARGS__ }, start }
#define IN(sp, ...)		HIT(0, SNAPSHOT_ENTRY, sp, .ip = 0x400, .lr = 0x800, __VA_ARGS__)
#define OUT(sp, start, ...)	HIT(start, SNAPSHOT_RETURN, sp, __VA_ARGS__)
#define AT(role, start, ...)	HIT(start, SNAPSHOT_##role, 96, __VA_ARGS__)
#define CHECK_SLOWER(name, how, slower, ...) \
	TEST_ASSERT_VAL(name, times_calls(SNAPSHOT_RETURN_##how, slower, \
					  (struct step[]){ __VA_ARGS__, {} }))
#define CHECK_CALLS(name, how, ...) CHECK_SLOWER(name, how, 0, __VA_ARGS__)

static int test__calls(struct test_suite *test __maybe_unused, int subtest __maybe_unused)
{
	CHECK_CALLS("too deep for a return probe", PROBE, IN(96), IN(64), IN(32), OUT(96, 1));
	CHECK_CALLS("a return probe for each entry", PROBE,
		    IN(96), IN(96), OUT(96, 2), OUT(96, 1), OUT(96, 0));
	CHECK_CALLS("a return address on the stack", POPPED,
		    IN(96), IN(88), OUT(96, 2), OUT(104, 1));

	CHECK_SLOWER("recursion", EXITS, 2, IN(96), IN(64), OUT(64, 0), OUT(96, 1));
	CHECK_CALLS("two processes with the same stack", EXITS,
		    IN(96, .pid = 1), IN(96, .pid = 2), OUT(96, 1, .pid = 1), OUT(96, 2, .pid = 2));
	CHECK_CALLS("a fiber moves", EXITS, IN(96, .tid = 1), OUT(96, 1, .tid = 2));
	CHECK_CALLS("no entry", EXITS, IN(96), OUT(64, 0), OUT(96, 1));
	CHECK_CALLS("a throw", EXITS, IN(96), IN(96), OUT(96, 2), OUT(96, 0));
	CHECK_CALLS("lost samples", EXITS, IN(96), HIT(0, GAP, 0), OUT(96, 0));
	CHECK_CALLS("a thread ends", EXITS, IN(96, .tid = 1), IN(64, .tid = 2),
		    HIT(0, EXIT, 0, .tid = 1), OUT(96, 0), OUT(64, 2));
	CHECK_CALLS("goroutines outlive it", EXITS,
		    IN(96, .tid = 1, .goroutine = 5), IN(96, .tid = 1, .goroutine = 6),
		    HIT(0, EXIT, 0, .tid = 1), OUT(96, 1, .goroutine = 5));

	CHECK_CALLS("a loop", EXITS, IN(96), AT(AGAIN, 0), IN(96), OUT(96, 1));
	CHECK_CALLS("a loop, and then a throw", EXITS,
		    IN(96), AT(AGAIN, 0), AT(ONWARD, 0), IN(96), OUT(96, 4));

	CHECK_CALLS("slow before a tail call", EXITS,
		    IN(96), AT(JUMP, 1), AT(LANDING, 0, .ip = 0x800));
	CHECK_SLOWER("slow after it", EXITS, 1, IN(96), AT(JUMP, 0), AT(LANDING, 1, .ip = 0x800));
	CHECK_SLOWER("the caller calls again", EXITS, 1,
		     IN(96), AT(JUMP, 0), AT(LANDING, 0, .ip = 0x7fc), AT(LANDING, 0, .ip = 0x800));
	CHECK_SLOWER("the caller has moved on", EXITS, 1,
		     IN(96), AT(JUMP, 0), AT(LANDING, 0, .ip = 0x800, .state = 1));
	return TEST_OK;
}

/*
 * @expected has each site's offset, in @unit bytes, and the first letter of each
 * of its roles. It ends with "?" if the function can return unseen.
 */
static bool has_sites(const char *expected, u16 e_machine, const void *code, size_t size, int unit)
{
	struct snapshot_exits exits = {};
	struct strbuf found = STRBUF_INIT;
	bool ok;

	if (snapshot_exits__find(&exits, e_machine, code, size))
		strbuf_addstr(&found, "refused ");

	for (const struct snapshot_site *site = exits.sites; exits.nr--; site++) {
		strbuf_addf(&found, "%u", site->offset / unit);
		for (u32 roles = site->roles; roles; roles &= roles - 1)
			strbuf_addch(&found, "ERJAO"[ffs(roles) - 1]);
		strbuf_addf(&found, site->frame ? "+%u " : " ", site->frame);
	}
	strbuf_addf(&found, "%s%s", exits.is_go ? "Go" : "", exits.returns_unseen ? "?" : "");

	ok = !strcmp(strim(found.buf), expected);
	if (!ok)
		pr_debug("Found '%s', not '%s'\n", found.buf, expected);
	strbuf_release(&found);
	free(exits.sites);
	return ok;
}

static bool a64_has_sites(const char *expected, const u32 *insns, size_t size)
{
	u8 code[64];

	for (size_t at = 0; at < size; at += sizeof(u32))
		put_unaligned_le32(*insns++, code + at);
	return has_sites(expected, EM_AARCH64, code, size, sizeof(u32));
}

/* Distances are in instructions. */
#define B(n)		(0x14000000 | ((n) & 0x3ffffff))
#define CBZ(n)		(0x34000000 | ((n) & 0x7ffff) << 5)
#define CBEQ(n)		(0x74c20001 | ((n) & 0x1ff) << 5)
#define LDR_LITERAL(n)	(0x58000001 | (n) << 5)
#define ADR(n)		(0x10000001 | (n) << 5)
#define BL		0x94001000
#define NOP		0xd503201f
#define YIELD		0xd503203f
#define RET		0xd65f03c0
#define RETAA		0xd65f0bff
#define RETAASPPC	0x5500007f
#define RETAASPPCR	0xd65f0be1
#define BRAA		0xd71f0822
#define BR_X1		0xd61f0020
#define ADD_X1		0x8b208821
#define LDR		0xb9400001
#define LDXR		0x885f7c01
#define STXR		0x88027c01
#define PUSH		0xa9be7bfd
#define POP_32		0xa8c27bfd
#define ADD_SP_4096	0x914007ff
#define ADD_SP_X12	0x8b2c63ff
#define LOAD_GO_LIMIT	0xf9400b90

#define CHECK_A64(name, expected, ...) do {					\
	const u32 insns[] = { __VA_ARGS__ };					\
										\
	TEST_ASSERT_VAL(name, a64_has_sites(expected, insns, sizeof(insns)));	\
} while (0)

static int test__a64_exits(struct test_suite *test __maybe_unused, int subtest __maybe_unused)
{
	CHECK_A64("two returns", "0E 4R 5R", CBZ(5), PUSH, BL, POP_32, RET, RET);
	CHECK_A64("one by CB<cc>", "0E 5R 6R", NOP, CBEQ(5), PUSH, BL, POP_32, RET, RET);
	CHECK_A64("a tail call", "0E 3J ?", PUSH, BL, POP_32, B(100));
	CHECK_A64("nothing else", "0EJ ?", B(-100));
	CHECK_A64("through a pointer", "0E 1J ?", LDR, BR_X1);
	CHECK_A64("through a signed one", "0E ?", LDR, BRAA);
	CHECK_A64("a cold part", "0E 4R ?", PUSH, BL, CBZ(100), POP_32, RET);
	CHECK_A64("a jump to it", "0E 4R ?", PUSH, CBZ(2), B(100), POP_32, RET);
	CHECK_A64("a table of cases", "0E 4R ?", PUSH, LDR, BR_X1, POP_32, RET);
	CHECK_A64("on into the next function", "0E ?", NOP, NOP);
	CHECK_A64("a catch clause", "0E 3R 6R", PUSH, BL, POP_32, RET, BL, POP_32, RET);
	CHECK_A64("a switch", "0E 6R", PUSH, ADR(3), ADD_X1, BR_X1, BL, POP_32, RET);

	CHECK_A64("data after a return", "0E 1R ?", NOP, RET, B(1057), RET);
	CHECK_A64("data after a call", "0E ?", PUSH, BL, RET, B(1057), B(-4));
	CHECK_A64("a constant epilogue", "0E ?", NOP, LDR_LITERAL(2), BL, POP_32, RET);
	CHECK_A64("a table with one", "0E 1R ?", ADR(2), RET, NOP, POP_32, RET);

	CHECK_A64("RETAA", "0E 2R+32", PUSH, BL, POP_32, RETAA);
	CHECK_A64("RETAASPPC", "0E 2R+32", PUSH, BL, POP_32, RETAASPPC);
	CHECK_A64("RETAASPPCR", "0E 2R+32", PUSH, BL, POP_32, RETAASPPCR);
	CHECK_A64("with a large frame", "0E 3R+4096", PUSH, BL, POP_32, ADD_SP_4096, RETAA);
	CHECK_A64("with a huge one", "0E ?", PUSH, BL, POP_32, ADD_SP_X12, RETAA);
	CHECK_A64("that is jumped to", "0E ?", CBZ(4), PUSH, BL, POP_32, RETAA);

	CHECK_A64("only a loop", "0EA 2R", LDR, CBZ(-1), RET);
	CHECK_A64("a loop and a call", "0E 1A 2O 5R", LDR, CBZ(-1), PUSH, BL, POP_32, RET);
	CHECK_A64("CB<cc> has no probe", "0E 5R", LDR, CBEQ(-1), PUSH, BL, POP_32, RET);
	CHECK_A64("an atomic loop", "0E 7R", NOP, LDXR, CBZ(-2), STXR, PUSH, BL, POP_32, RET);
	CHECK_A64("Go", "0E 5R 7A Go", LOAD_GO_LIMIT, CBZ(5), PUSH, BL, POP_32, RET, BL, B(-7));

	CHECK_A64("an entry that cannot be probed", "1EA 3R", YIELD, LDR, CBZ(-2), RET);
	CHECK_A64("or be passed over", "refused", LDXR, STXR, CBZ(-2), RET);
	return TEST_OK;
}

static int test__x86_exits(struct test_suite *test __maybe_unused, int subtest __maybe_unused)
{
	static const u8 code[] = {
		0xb8, 0xc3, 0xc3, 0xc3, 0xc3,	/* mov $0xc3c3c3c3, %eax */
		0x74, 0xf9,			/* je to the entry */
		0x78, 0x01,			/* js over the return */
		0xc3,				/* ret */
		0x74, 0x40,			/* je to another function */
		0xff, 0xe0,			/* jmp *%rax */
	};

	TEST_ASSERT_VAL("wrong sites",
			has_sites("0E 5A 7O 9R 12J ?", EM_X86_64, code, sizeof(code), 1));
	return TEST_OK;
}

static struct test_case tests__snapshot_triggers[] = {
	TEST_CASE("Times of --snapshot-slower", times),
	TEST_CASE("Names of functions", names),
	TEST_CASE("Returns are matched with entries", calls),
	TEST_CASE("Exits of A64 functions", a64_exits),
	TEST_CASE("Exits of an x86 function", x86_exits),
	{ .name = NULL, }
};

struct test_suite suite__snapshot_triggers = {
	.desc = "AUX snapshot triggers",
	.test_cases = tests__snapshot_triggers,
};
