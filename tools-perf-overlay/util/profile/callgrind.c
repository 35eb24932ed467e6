// SPDX-License-Identifier: GPL-2.0
/* Valgrind's callgrind format: the instructions that ran, and the cost of each call. */
#include <errno.h>
#include <inttypes.h>
#include <linux/ctype.h>
#include <stdlib.h>
#include <string.h>

#include "formats.h"
#include "util/dso-source.h"
#include "util/dso.h"
#include "util/int-hash.h"
#include "util/map.h"
#include "util/print-hex.h"
#include "util/symbol.h"

/* The format's own name for what is not known. */
#define UNKNOWN	"???"

/* A line of source. @file may be relative to @directory, and is NULL if it is not known. */
struct position {
	const char *directory;
	const char *file;
	int line;
};

/* The code of @symbol, which is NULL if it has none, or the part of it that is @inlined. */
struct function {
	struct profile_binary *binary;
	const struct symbol *symbol;
	const struct inlined_call *inlined;
	struct position start;
};

/* What ran in @call, or was called from it. The first instruction, at @addr, ran @count times. */
struct inlined_cost {
	struct inlined_cost *next;
	const struct inlined_call *call;
	u64 addr;
	u64 count;
	struct profile_cost cost;
};

/* The debug information of a binary, once it has been @read. */
struct debug_info {
	struct dso_source *source;
	bool read;
};

/**
 * struct writer - where the output has got to
 * @file: takes it
 * @has_cycles: each cost has cycles too
 * @infos: by the rank of a binary
 * @called: by the rank of a binary and the start of a symbol, the instructions of its calls
 * @called_cycles: the same for cycles
 * @total: the cost of all binaries
 * @function: that of the last cost
 * @path: the source file of the last cost
 * @inlined: the struct inlined_cost of each call within the symbol of @function
 * @first_inlined: a list of the same
 * @nr_ids: how many names have been given a number
 */
struct writer {
	FILE *file;
	bool has_cycles;
	struct debug_info *infos;
	struct profile_pairs called;
	struct profile_pairs called_cycles;
	struct profile_cost total;
	struct function function;
	const char *path;
	struct hashmap *inlined;
	struct inlined_cost *first_inlined;
	u64 nr_ids;
};

static u64 addr__objdump(struct profile_addr at)
{
	return map__rip_2objdump(at.binary->map, at.addr);
}

static struct dso_source *writer__source(struct writer *writer, struct profile_binary *binary)
{
	struct debug_info *info = &writer->infos[binary->rank];
	struct dso *dso = map__dso(binary->map);

	/* Loading is how a separate file of debug information is found. */
	if (!info->read && !map__load(binary->map) &&
	    (!dso__kernel(dso) || (binary->is_kernel && !dso__is_kcore(dso))))
		info->source = dso_source__new(dso);
	info->read = true;
	return info->source;
}

static struct position writer__find_line(struct writer *writer, struct profile_addr at)
{
	struct dso_source *source = writer__source(writer, at.binary);
	struct position position = { .line = 0 };

	if (source)
		position.file = dso_source__line(source, addr__objdump(at), &position.line);
	if (position.file && position.file[0] != '/')
		position.directory = dso_source__directory(source, addr__objdump(at));
	return position;
}

/* The function that has @at, or its part that is @inlined there. */
static struct function writer__find_function(struct writer *writer, struct profile_addr at,
					     const struct inlined_call *inlined)
{
	struct function function = {
		.binary = at.binary,
		.symbol = map__find_symbol(at.binary->map, at.addr),
		.inlined = inlined,
	};
	struct dso_source *source = writer__source(writer, at.binary);
	u64 vaddr = addr__objdump(at);

	if (!source || !function.symbol)
		return function;

	/* The first instruction can be that of an inlined function, from another file. */
	if (!inlined) {
		u64 end;

		at.addr = function.symbol->start;
		vaddr = addr__objdump(at);
		inlined = dso_source__inlined(source, vaddr, &end);
		while (inlined && inlined->outer)
			inlined = inlined->outer;
	}
	if (!inlined)
		function.start = writer__find_line(writer, at);
	else if (function.inlined)
		function.start.file = inlined_call__declared(inlined, &function.start.line);
	else
		function.start.file = inlined_call__site(inlined, &function.start.line);
	if (function.start.file && function.start.file[0] != '/')
		function.start.directory = dso_source__directory(source, vaddr);
	return function;
}

static void writer__begin_name(struct writer *writer, const char *key, const char *name)
{
	fputs(key, writer->file);
	/*
	 * Readers take a leading number in brackets for an ID, so such a name needs a real
	 * ID before it.
	 */
	if (name[0] == '(' && isdigit(name[1]))
		fprintf(writer->file, "(%" PRIu64 ") ", ++writer->nr_ids);
	profile__put_text(writer->file, name);
}

/* Write @key and @name, then @more between @before and @after if there is any. */
static void writer__name(struct writer *writer, const char *key, const char *name,
			 const char *before, const char *more, const char *after)
{
	writer__begin_name(writer, key, name);
	if (more) {
		fputs(before, writer->file);
		profile__put_text(writer->file, more);
		fputs(after, writer->file);
	}
	fputc('\n', writer->file);
}

static void writer__path(struct writer *writer, const char *key, struct position at)
{
	writer__name(writer, key, at.directory ?: at.file, "/", at.directory ? at.file : NULL, "");
}

/* Readers tell functions apart by file and name, so code with no file names its binary there. */
static void writer__function(struct writer *writer, const struct function *function, bool called)
{
	const char *name = function->symbol ? function->symbol->name : UNKNOWN;
	const char *file_key = called ? "cfi=" : "fl=";

	writer__name(writer, called ? "cob=" : "\nob=", function->binary->name, "", NULL, "");
	if (function->start.file)
		writer__path(writer, file_key, function->start);
	else
		writer__name(writer, file_key, UNKNOWN, " (", function->binary->name, ")");
	writer__name(writer, called ? "cfn=" : "fn=",
		     function->inlined ? function->inlined->sym->name : name, " (inlined in ",
		     function->inlined ? name : NULL, ")");
}

/* Name the function and the source file of a cost at @at, if they have changed. */
static void writer__move(struct writer *writer, struct profile_addr at,
			 const struct inlined_call *inlined, struct position position)
{
	struct function *function = &writer->function;
	const struct symbol *before = function->inlined ? function->inlined->sym : NULL;

	if (!function->binary || (inlined ? inlined->sym : NULL) != before) {
		*function = writer__find_function(writer, at, inlined);
		writer->path = function->start.file;
		writer__function(writer, function, /*called=*/false);
	}
	if (position.file && writer->path && strcmp(position.file, writer->path)) {
		writer__path(writer, strcmp(position.file, function->start.file) ? "fi=" : "fe=",
			     position);
		writer->path = position.file;
	}
}

static void writer__cost(struct writer *writer, struct profile_addr at, int line,
			 struct profile_cost cost)
{
	print_hex(writer->file, "0x", addr__objdump(at));
	print_decimal(writer->file, " ", (unsigned int)line);
	print_decimal(writer->file, " ", cost.insns);
	if (writer->has_cycles)
		print_decimal(writer->file, " ", cost.cycles);
	fputc('\n', writer->file);
}

static void writer__callee(struct writer *writer, struct profile_addr at,
			   const struct inlined_call *inlined, u64 count)
{
	struct function callee = writer__find_function(writer, at, inlined);

	writer__function(writer, &callee, /*called=*/true);
	fprintf(writer->file, "calls=%" PRIu64 " 0x%" PRIx64 " %d\n", count, addr__objdump(at),
		callee.start.line);
}

/* Each call that @call is part of pays too. The instruction at @addr ran @count times. */
static int writer__charge(struct writer *writer, const struct inlined_call *call, u64 addr,
			  u64 count, struct profile_cost cost)
{
	for (; call; call = call->outer) {
		struct inlined_cost *inlined = int_hash__findnew(writer->inlined, (long)call,
								 sizeof(*inlined));

		if (!inlined)
			return -ENOMEM;
		if (!inlined->call) {
			*inlined = (struct inlined_cost){
				.next = writer->first_inlined, .call = call, .addr = addr,
				.count = count,
			};
			writer->first_inlined = inlined;
		}
		inlined->cost.insns += cost.insns;
		inlined->cost.cycles += cost.cycles;
	}
	return 0;
}

/*
 * Write the calls of the functions that were inlined into the present symbol. In a recursion,
 * those of one function can lie within one another. They still cost no more than the symbol.
 */
static int writer__inlined_calls(struct writer *writer)
{
	const struct function host = writer->function;
	struct profile_cost most;

	if (!writer->first_inlined)
		return 0;
	most.insns = profile_pairs__count(&writer->called, host.binary->rank, host.symbol->start);
	most.cycles = profile_pairs__count(&writer->called_cycles, host.binary->rank,
					   host.symbol->start);
	if (!most.insns)
		most = writer->total;

	for (struct inlined_cost *inlined; (inlined = writer->first_inlined);) {
		struct profile_cost *spent = int_hash__findnew(writer->inlined,
							       (long)inlined->call->sym,
							       sizeof(*spent));
		struct profile_addr at = { host.binary, inlined->addr };
		struct profile_cost cost = inlined->cost;
		struct position site = { .line = 0 };

		if (!spent)
			return -ENOMEM;
		cost.insns = min(cost.insns, most.insns - spent->insns);
		cost.cycles = min(cost.cycles, most.cycles - spent->cycles);
		spent->insns += cost.insns;
		spent->cycles += cost.cycles;

		site.file = inlined_call__site(inlined->call, &site.line);
		if (site.file && site.file[0] != '/')
			site.directory = dso_source__directory(writer__source(writer, at.binary),
							       addr__objdump(at));
		writer__move(writer, at, inlined->call->outer, site);
		writer__callee(writer, at, inlined->call, inlined->count);
		writer__cost(writer, at, site.line, cost);
		writer->first_inlined = inlined->next;
	}
	int_hash__delete(&writer->inlined, free);
	writer->inlined = int_hash__new();
	return writer->inlined ? 0 : -ENOMEM;
}

/* Write the @cost of the instruction at @at or, with @call, of that call from it. */
static int writer__line(struct writer *writer, struct profile_addr at, struct profile_cost cost,
			const struct profile_call *call)
{
	const struct symbol *symbol = map__find_symbol(at.binary->map, at.addr);
	struct dso_source *source = symbol ? writer__source(writer, at.binary) : NULL;
	const struct inlined_call *inlined = NULL;
	struct position position = { .line = 0 };
	u64 end;

	if (symbol != writer->function.symbol) {
		if (writer__inlined_calls(writer))
			return -ENOMEM;
		writer->function.binary = NULL;
	}
	if (source) {
		inlined = dso_source__inlined(source, addr__objdump(at), &end);
		position = writer__find_line(writer, at);
	}

	writer__move(writer, at, inlined, position);
	if (call)
		writer__callee(writer, call->target, NULL, call->count);
	writer__cost(writer, at, position.line, cost);
	return writer__charge(writer, inlined, at.addr, call ? 1 : cost.insns ?: 1, cost);
}

/* The calls from @call up to @end are those that @binary made. */
static int writer__binary(struct writer *writer, struct profile_binary *binary,
			  const struct profile_call *call, const struct profile_call *end)
{
	struct profile_pairs insns = { .nr = 0 };
	const struct profile_pair *insn;
	int err;

	profile_pairs__add_insns(&insns, binary);
	err = profile_pairs__sort(&insns);
	writer->function.binary = NULL;

	/*
	 * An interrupt is a call from the instruction that was to run next. That
	 * instruction may never have run, so a call can have an address with no count.
	 */
	insn = profile_pairs__next(&insns, NULL);
	while (!err && (insn || call < end)) {
		if (call < end && (!insn || call->site.addr < insn->from)) {
			err = writer__line(writer, call->site, call->cost,
					   call->target.binary ? call : NULL);
			call++;
		} else {
			err = writer__line(writer, (struct profile_addr){ binary, insn->from },
					   (struct profile_cost){ .insns = insn->count }, NULL);
			insn = profile_pairs__next(&insns, insn);
		}
	}
	free(insns.pairs);
	return err ?: writer__inlined_calls(writer);
}

/* Add up the calls of each symbol, and return the cycles of the binaries that are written. */
static u64 writer__sum_calls(struct writer *writer, const struct profile_output *out)
{
	const struct trace_profile *profile = out->profile;
	u64 cycles = 0;

	writer->total.insns = profile->insns;
	for (size_t i = 0; i < profile->nr_calls; i++) {
		const struct profile_call *call = &profile->calls[i];
		const struct profile_binary *binary = call->target.binary;
		const struct symbol *symbol = binary ? map__find_symbol(binary->map,
									call->target.addr) : NULL;

		if (symbol) {
			profile_pairs__add(&writer->called, binary->rank, symbol->start,
					   call->cost.insns);
			profile_pairs__add(&writer->called_cycles, binary->rank, symbol->start,
					   call->cost.cycles);
		} else if (!binary) {
			writer->total.cycles += call->cost.cycles;
			if (profile_output__has(out, call->site.binary))
				cycles += call->cost.cycles;
		}
	}
	writer->has_cycles = writer->total.cycles;
	return cycles;
}

int profile_output__callgrind(const struct profile_output *out)
{
	const struct trace_profile *profile = out->profile;
	struct writer writer = {
		.file = out->file,
		.infos = calloc(profile->nr_binaries + 1, sizeof(*writer.infos)),
		.inlined = int_hash__new(),
	};
	u64 cycles = writer__sum_calls(&writer, out);
	int err = profile_pairs__sort(&writer.called) ?: profile_pairs__sort(&writer.called_cycles);
	size_t first = 0, end = 0;

	if (!writer.infos || !writer.inlined)
		err = -ENOMEM;

	fputs("# callgrind format\nversion: 1\ncreator: perf\npositions: instr line\n", out->file);
	fprintf(out->file, "events: Ir%s\nsummary: %" PRIu64, writer.has_cycles ? " Cycles" : "",
		profile_output__insns(out));
	if (writer.has_cycles)
		fprintf(out->file, " %" PRIu64, cycles);
	fputc('\n', out->file);

	for (size_t i = 0; !err && i < profile->nr_binaries; i++, first = end) {
		struct profile_binary *binary = profile->binaries[i];

		while (end < profile->nr_calls && profile->calls[end].site.binary == binary)
			end++;
		if (profile_output__has(out, binary))
			err = writer__binary(&writer, binary, profile->calls + first,
					     profile->calls + end);
	}

	for (size_t i = 0; writer.infos && i <= profile->nr_binaries; i++)
		dso_source__delete(writer.infos[i].source);
	int_hash__delete(&writer.inlined, free);
	free(writer.infos);
	free(writer.called.pairs);
	free(writer.called_cycles.pairs);
	return err;
}
