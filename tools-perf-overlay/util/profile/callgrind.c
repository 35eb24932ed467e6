// SPDX-License-Identifier: GPL-2.0
/* Valgrind's callgrind format: the instructions that ran, and the cost of each call. */
#include <errno.h>
#include <inttypes.h>
#include <linux/ctype.h>
#include <stdlib.h>

#include "formats.h"
#include "source.h"
#include "util/map.h"
#include "util/symbol.h"

/* The format's own name for what is not known. */
#define UNKNOWN	"???"

/* @file is NULL for a function that has no line numbers. */
struct function {
	const struct symbol *symbol;
	const char *file;
	int line;
};

/**
 * struct writer - where the output has got to
 * @file: takes it
 * @sources: the lines of each binary, by its rank, once they have been read
 * @function: that of the last cost
 * @path: the source file of the last cost
 * @nr_ids: how many names have been given a number
 */
struct writer {
	FILE *file;
	struct profile_source **sources;
	struct function function;
	const char *path;
	u64 nr_ids;
};

static u64 addr__objdump(struct profile_addr at)
{
	return map__rip_2objdump(at.binary->map, at.addr);
}

static const char *writer__find_line(struct writer *writer, struct profile_addr at, int *line)
{
	struct profile_source **source = &writer->sources[at.binary->rank];

	*line = 0;
	if (!*source)
		*source = profile_source__new(at.binary, NULL);
	return *source ? profile_source__find(*source, addr__objdump(at), line) : NULL;
}

static struct function writer__find_function(struct writer *writer, struct profile_addr at)
{
	struct function function = { .symbol = map__find_symbol(at.binary->map, at.addr) };

	if (function.symbol) {
		at.addr = function.symbol->start;
		function.file = writer__find_line(writer, at, &function.line);
	}
	return function;
}

static void writer__name(struct writer *writer, const char *key, const char *name)
{
	fprintf(writer->file, "%s=", key);
	/*
	 * Readers take a leading number in brackets for an ID, so such a name needs a real
	 * ID before it.
	 */
	if (name && name[0] == '(' && isdigit(name[1]))
		fprintf(writer->file, "(%" PRIu64 ") ", ++writer->nr_ids);
	profile__put_name(writer->file, name ?: UNKNOWN);
}

/* Name the function and the source file of @at, if they have changed. Returns its line. */
static int writer__move(struct writer *writer, struct profile_addr at, bool first)
{
	struct function *function = &writer->function;
	const char *path;
	int line = 0;

	if (first || map__find_symbol(at.binary->map, at.addr) != function->symbol) {
		*function = writer__find_function(writer, at);
		writer->path = function->file;
		fputc('\n', writer->file);
		writer__name(writer, "ob", at.binary->name);
		writer__name(writer, "fl", function->file);
		writer__name(writer, "fn", function->symbol ? function->symbol->name : NULL);
	}

	path = function->file ? writer__find_line(writer, at, &line) : NULL;
	if (path && path != writer->path) {
		writer__name(writer, path == function->file ? "fe" : "fi", path);
		writer->path = path;
	}
	return line;
}

static void writer__cost(struct writer *writer, struct profile_addr at, int line, u64 cost)
{
	fprintf(writer->file, "0x%" PRIx64 " %d %" PRIu64 "\n", addr__objdump(at), line, cost);
}

static void writer__call(struct writer *writer, const struct profile_call *call, int line)
{
	struct function callee = writer__find_function(writer, call->target);
	bool recursive = call->target.binary == call->site.binary &&
			 callee.symbol == writer->function.symbol;

	writer__name(writer, "cob", call->target.binary->name);
	writer__name(writer, "cfi", callee.file);
	writer__name(writer, "cfn", callee.symbol ? callee.symbol->name : NULL);
	fprintf(writer->file, "calls=%" PRIu64 " 0x%" PRIx64 " %d\n", call->count,
		addr__objdump(call->target), callee.line);
	/*
	 * Readers add up the costs of all calls, so in a recursion only the outermost call
	 * may have one.
	 */
	writer__cost(writer, call->site, line, recursive ? 0 : call->insns);
}

static int writer__binary(struct writer *writer, const struct trace_profile *profile,
			  struct profile_binary *binary)
{
	const struct profile_pair *insn;
	struct profile_pairs insns = { .nr = 0 };
	const struct profile_call *call = profile->calls, *end = call + profile->nr_calls;
	int err;

	while (call < end && call->site.binary != binary)
		call++;
	while (end > call && end[-1].site.binary != binary)
		end--;
	profile_pairs__add_insns(&insns, binary);
	err = profile_pairs__sort(&insns);

	/*
	 * An interrupt is a call from the instruction that was to run next. That
	 * instruction may never have run, so a call can have an address with no count.
	 */
	insn = profile_pairs__next(&insns, NULL);
	for (bool first = true; insn || call < end; first = false) {
		bool is_call = call < end && (!insn || call->site.addr < insn->from);
		struct profile_addr at = { binary, is_call ? call->site.addr : insn->from };
		int line = writer__move(writer, at, first);

		if (is_call) {
			writer__call(writer, call++, line);
		} else {
			writer__cost(writer, at, line, insn->count);
			insn = profile_pairs__next(&insns, insn);
		}
	}
	free(insns.pairs);
	return err;
}

int profile_output__callgrind(const struct profile_output *out)
{
	const struct trace_profile *profile = out->profile;
	struct writer writer = {
		.file = out->file,
		.sources = calloc(profile->nr_binaries + 1, sizeof(*writer.sources)),
	};
	int err = 0;

	if (!writer.sources)
		return -ENOMEM;

	fputs("# callgrind format\nversion: 1\ncreator: perf\n", out->file);
	fprintf(out->file, "positions: instr line\nevents: Ir\nsummary: %" PRIu64 "\n",
		profile_output__insns(out));
	for (size_t i = 0; !err && i < profile->nr_binaries; i++) {
		if (profile_output__has(out, profile->binaries[i]))
			err = writer__binary(&writer, profile, profile->binaries[i]);
	}

	for (size_t i = 0; i <= profile->nr_binaries; i++)
		profile_source__delete(writer.sources[i]);
	free(writer.sources);
	return err;
}
