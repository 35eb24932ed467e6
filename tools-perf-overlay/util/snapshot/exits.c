// SPDX-License-Identifier: GPL-2.0
#include "exits.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <linux/bitops.h>
#include <linux/kernel.h>
#include <linux/unaligned.h>

#include "util/dso.h"
#include "util/intel-pt-decoder/intel-pt-insn-decoder.h"
#include "util/intlist.h"
#include "util/map.h"
#include "util/symbol.h"
#include "util/util.h"

#define A64_INSN_SIZE	4

struct jump {
	enum {
		JUMP_NONE,
		JUMP_RETURN,
		JUMP_INDIRECT,
		JUMP_DIRECT,
		JUMP_CONDITIONAL,
	} kind;
	s64 distance;
};

/* @seen has the start of each function that has been searched, of which @entry is the first. */
struct search {
	struct snapshot_exits *exits;
	u64 entry;
	struct map *map;
	int fd;
	u16 e_machine;
	struct intlist *seen;
};

static s64 a64_distance(u32 insn, int shift, int bits)
{
	return sign_extend64(insn >> shift, bits - 1) * A64_INSN_SIZE;
}

/* A switch statement works its target out with an ADD, just before its BR. */
static bool a64_ends_switch(const u8 *code, size_t at, u32 br)
{
	u32 before = at ? get_unaligned_le32(code + at - A64_INSN_SIZE) : 0;

	return (before & 0xff000000) == 0x8b000000 && (before & 0x1f) == ((br >> 5) & 0x1f);
}

static int a64_decode(const u8 *code, size_t at, size_t size, struct jump *jump)
{
	u32 insn;

	if (size - at < A64_INSN_SIZE)
		return size - at;

	insn = get_unaligned_le32(code + at);
	/* The kernel cannot probe RETAA, BRAA and their like. */
	if ((insn & 0xfebff800) == 0xd61f0800)
		return -EOPNOTSUPP;

	if ((insn & 0xfffffc1f) == 0xd65f0000)
		jump->kind = JUMP_RETURN;
	else if ((insn & 0xfffffc1f) == 0xd61f0000 && !a64_ends_switch(code, at, insn))
		jump->kind = JUMP_INDIRECT;
	else if ((insn & 0xfc000000) == 0x14000000)
		*jump = (struct jump){ JUMP_DIRECT, a64_distance(insn, 0, 26) };
	else if ((insn & 0xff000000) == 0x54000000 || (insn & 0x7e000000) == 0x34000000)
		*jump = (struct jump){ JUMP_CONDITIONAL, a64_distance(insn, 5, 19) };
	else if ((insn & 0x7e000000) == 0x36000000)
		*jump = (struct jump){ JUMP_CONDITIONAL, a64_distance(insn, 5, 14) };
	return A64_INSN_SIZE;
}

static int x86_decode(const u8 *code, size_t size, bool x86_64, struct jump *jump)
{
	struct intel_pt_insn insn;

	if (intel_pt_get_insn(code, min_t(size_t, size, INTEL_PT_INSN_BUF_SZ), x86_64, &insn))
		return -EOPNOTSUPP;

	if (insn.op == INTEL_PT_OP_RET)
		jump->kind = JUMP_RETURN;
	else if (insn.op == INTEL_PT_OP_JMP && insn.branch == INTEL_PT_BR_INDIRECT)
		jump->kind = JUMP_INDIRECT;
	else if (insn.op == INTEL_PT_OP_JMP)
		*jump = (struct jump){ JUMP_DIRECT, (s64)insn.length + insn.rel };
	else if (insn.op == INTEL_PT_OP_JCC)
		*jump = (struct jump){ JUMP_CONDITIONAL, (s64)insn.length + insn.rel };
	return insn.length;
}

/* Returns the length of the instruction @at bytes into @code, or an error. */
static int search__decode(const struct search *search, const u8 *code, size_t at, size_t size,
			  struct jump *jump)
{
	*jump = (struct jump){ JUMP_NONE, 0 };
	switch (search->e_machine) {
	case EM_AARCH64:
		return a64_decode(code, at, size, jump);
	case EM_386:
	case EM_X86_64:
		return x86_decode(code + at, size - at, search->e_machine == EM_X86_64, jump);
	default:
		return -EOPNOTSUPP;
	}
}

static int search__add(struct search *search, u64 offset, bool is_early)
{
	struct snapshot_exits *exits = search->exits;

	/* Nothing says which of two probes on one instruction is hit first. */
	if (offset == search->entry)
		return -EOPNOTSUPP;
	if (realloc_array_as_needed(exits->offsets, exits->allocated, exits->nr, NULL))
		return -ENOMEM;

	exits->offsets[exits->nr++] = offset;
	exits->leaves_early |= is_early;
	return 0;
}

static int search__function(struct search *search, const struct symbol *sym);

static int search__jump(struct search *search, u64 offset, const struct jump *jump)
{
	struct symbol *target;
	u8 byte;

	if (jump->kind == JUMP_NONE)
		return 0;
	if (jump->kind == JUMP_RETURN || jump->kind == JUMP_INDIRECT)
		return search__add(search, offset, jump->kind == JUMP_INDIRECT);

	/* A tail call, or a part that the compiler moved away, returns for the function. */
	target = map__find_symbol(search->map, offset + jump->distance);
	if (target && !strstr(target->name, "@plt"))
		return search__function(search, target);

	/* Data that only looks like a jump must not be probed, and seldom leads into the file. */
	if (jump->kind != JUMP_DIRECT || pread(search->fd, &byte, 1, offset + jump->distance) != 1)
		return 0;
	return search__add(search, offset, true);
}

static int search__function(struct search *search, const struct symbol *sym)
{
	ssize_t size = symbol__size(sym);
	struct jump jump;
	int len, err = 0;
	u8 *code;

	if (intlist__has_entry(search->seen, sym->start))
		return 0;
	if (intlist__add(search->seen, sym->start))
		return -ENOMEM;

	code = malloc(size);
	if (!code)
		return -ENOMEM;

	size = pread(search->fd, code, size, sym->start);
	if (size <= 0)
		err = -EIO;
	for (ssize_t at = 0; !err && at < size; at += len) {
		len = search__decode(search, code, at, size, &jump);
		err = len < 0 ? len : search__jump(search, sym->start + at, &jump);
	}
	free(code);
	return err;
}

int snapshot_exits__find(struct snapshot_exits *exits, const char *path, u64 offset)
{
	struct search search = {
		.exits = exits,
		.entry = offset,
		.map = dso__new_map(path),
		.fd = open(path, O_RDONLY | O_CLOEXEC),
		.seen = intlist__new(NULL),
	};
	struct symbol *sym;
	int err = -ENOMEM;

	if (pread(search.fd, &search.e_machine, sizeof(search.e_machine),
		  offsetof(Elf64_Ehdr, e_machine)) < 0) {
		err = -EIO;
	} else if (search.map && search.seen) {
		sym = map__find_symbol(search.map, offset);
		err = sym ? search__function(&search, sym) : -ENOENT;
	}
	if (search.fd >= 0)
		close(search.fd);
	intlist__delete(search.seen);
	map__put(search.map);
	return err ?: exits->nr ? 0 : -EOPNOTSUPP;
}
