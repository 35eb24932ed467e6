// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include <linux/zalloc.h>

#include "function.h"
#include "util/arm-insn.h"
#include "util/map.h"
#include "util/symbol.h"

/* Whether a program starts with the code at @offset in its file. */
static bool source__is_entry(const struct cs_etm_source *source, struct cs_etm_pages *pages,
			     u64 offset)
{
	u64 entry;

	return cs_etm_source__has_code(source, pages, offset, 1, &entry) && entry == offset;
}

#define NR_ANSWERS	16384

/*
 * The function at @offset in an image starts @into bytes before that, if it is @known.
 * Its hot or cold part starts @before bytes before that, and has @size bytes.
 */
struct answer {
	u64 offset;
	u32 image_id;
	s32 into : 28;
	u32 named : 1;
	u32 known : 1;
	u32 stub : 2;
	u32 before;
	u32 size : 29;
	u32 role : 3;
};

/* The enum cs_etm_sp_use of the branch at @offset in an image. */
struct sp_answer {
	u64 offset;
	u32 image_id;
	u32 use;
};

struct cs_etm_functions {
	struct answer answers[NR_ANSWERS];
	struct sp_answer sp_answers[NR_ANSWERS];
};

struct cs_etm_functions *cs_etm_functions__new(void)
{
	return zalloc(sizeof(struct cs_etm_functions));
}

/* A dynamic symbol may have its version after the name. */
static bool symbol__is(const struct symbol *symbol, const char *wanted)
{
	const char *name = symbol->name + strspn(symbol->name, "_");
	const char *suffix = strstarts(name, wanted) ? name + strlen(wanted) : NULL;

	return suffix && (!*suffix || (*suffix == '@' && strcmp(suffix, "@plt")));
}

static enum cs_etm_role symbol__role(const struct symbol *symbol)
{
	static const struct {
		const char *name;
		enum cs_etm_role role;
	} roles[] = {
		{ "runtime.schedule",		CS_ETM_ROLE_SCHEDULES },
		{ "runtime.stoplockedm",	CS_ETM_ROLE_AWAITS_LOCKED },
		/* Only runtime.schedule() gives it another goroutine than the one that called. */
		{ "runtime.execute",		CS_ETM_ROLE_GOES_BACK },
		{ "runtime.goschedguarded_m",	CS_ETM_ROLE_GOES_BACK },
		{ "runtime.newstack",		CS_ETM_ROLE_GOES_BACK },
		{ "runtime.recovery",		CS_ETM_ROLE_GOES_BACK },
		{ "Unwind_Resume",		CS_ETM_ROLE_RESUMES_THROW },
		{ "libc_longjmp",		CS_ETM_ROLE_LONGJMP },
		{ "libc_siglongjmp",		CS_ETM_ROLE_LONGJMP },
		{ "longjmp",			CS_ETM_ROLE_LONGJMP },
		{ "longjmp_chk",		CS_ETM_ROLE_LONGJMP },
		{ "siglongjmp",			CS_ETM_ROLE_LONGJMP },
	};

	for (size_t i = 0; i < ARRAY_SIZE(roles); i++) {
		if (symbol__is(symbol, roles[i].name))
			return roles[i].role;
	}
	return CS_ETM_ROLE_NONE;
}

/* Compilers and BOLT move the rare paths of "name" to "name.cold". */
static const struct symbol *symbol__hot_part(const struct symbol *symbol, struct map *map)
{
	const char *cold = strstr(symbol->name, ".cold");
	const struct symbol *hot;
	char *name;

	/* C++ names have been demangled by now. */
	cold = strstr(symbol->name, " [clone .cold") ?: cold;
	name = cold ? strndup(symbol->name, cold - symbol->name) : NULL;
	hot = name ? map__find_symbol_by_name(map, name) : NULL;
	free(name);
	return hot ?: symbol;
}

static void answer__find(struct answer *answer, struct cs_etm_images *images)
{
	const struct cs_etm_source *source = cs_etm_images__source(images, answer->image_id);
	u64 start, part, end, offset = source->file_offset + answer->offset;
	const struct symbol *symbol = map__find_symbol(source->map, offset);
	bool is_user = !dso__kernel(map__dso(source->map));

	if (!symbol)
		return;

	start = symbol__hot_part(symbol, source->map)->start;
	part = symbol->start;
	end = symbol->end;
	answer->role = symbol__role(symbol);
	answer->stub = call_stub__of(symbol->name);
	answer->named = true;
	if (end - part < BIT(29)) {
		answer->before = offset - part;
		answer->size = end - part;
	}
	if (is_user && start == offset && source__is_entry(source, images->pages, offset))
		answer->role = CS_ETM_ROLE_ENTRY;
	answer->into = offset - start;
	answer->known = answer->into == (s64)(offset - start);
}

/* Every process that maps the image comes to the same slot. */
static size_t image__slot(const struct cs_etm_image *image, u64 offset)
{
	return ((offset >> 2 ^ offset >> 16) + 1021 * image->id) % NR_ANSWERS;
}

static const struct answer *functions__answer(struct cs_etm_functions *functions,
					      struct cs_etm_memory *memory,
					      const struct cs_etm_place *place, u64 addr)
{
	static const struct answer unknown;
	const struct cs_etm_image *image = cs_etm_memory__image(memory, place, addr);
	struct answer *answer;
	u64 offset;

	if (!image)
		return &unknown;

	offset = addr - image->start;
	answer = &functions->answers[image__slot(image, offset)];
	if (answer->image_id != image->id || answer->offset != offset) {
		*answer = (struct answer){ .offset = offset, .image_id = image->id };
		mutex_lock(&memory->images->lock);
		answer__find(answer, memory->images);
		mutex_unlock(&memory->images->lock);
	}
	return answer;
}

struct cs_etm_function cs_etm_functions__find(struct cs_etm_functions *functions,
					      struct cs_etm_memory *memory,
					      const struct cs_etm_place *place, u64 addr)
{
	const struct answer *answer = functions__answer(functions, memory, place, addr);

	return (struct cs_etm_function){
		.start = answer->known ? addr - answer->into : 0,
		.part = { addr - answer->before, answer->size },
		.role = answer->role,
		.stub = answer->stub,
		.named = answer->named,
	};
}

/* In glibc's setcontext(), there are about 50 from the load of SP to the branch. */
#define MAX_SWITCH_INSNS	96
#define A64_FP			29
#define A64_SP			31

/* ADD and SUB with an immediate or an extended register, and AND with an immediate. */
static bool a64_may_write_sp(u32 insn)
{
	return (insn & 0xbf800000) == 0x91000000 || (insn & 0xbfe00000) == 0x8b200000 ||
	       (insn & 0xff800000) == 0x92000000;
}

/* The general registers that @insn fills from memory, if it is a 64-bit LDR or LDP. */
static u32 a64_loaded_registers(u32 insn)
{
	if ((insn & 0xfe400000) == 0xa8400000)
		return BIT(insn & 31) | BIT(insn >> 10 & 31);
	return (insn & 0xfec00000) == 0xf8400000 ? BIT(insn & 31) : 0;
}

/* Compilers set SP too, for alloca() and large frames, but from values that came from SP. */
static enum cs_etm_sp_use code__sp_use(const u32 *code, size_t nr)
{
	enum cs_etm_sp_use use = CS_ETM_SP_KEPT;
	u32 from_sp = BIT(A64_FP);
	bool saved = false;

	for (size_t i = 0; i < nr; i++) {
		u32 insn = le32toh(code[i]), to = insn & 31, from = insn >> 5 & 31;
		bool own = from == A64_SP || from_sp & BIT(from);

		from_sp &= ~a64_loaded_registers(insn);
		if (!a64_may_write_sp(insn))
			continue;

		if (to != A64_SP) {
			from_sp = own ? from_sp | BIT(to) : from_sp & ~BIT(to);
			saved |= from == A64_SP && to != A64_FP;
		} else if (!own) {
			use = saved ? CS_ETM_SP_SWAPPED : CS_ETM_SP_LOADED;
		} else if (from != A64_SP) {
			use = CS_ETM_SP_KEPT;
		}
	}
	return use;
}

static enum cs_etm_sp_use image__sp_use(const struct cs_etm_image *image,
					struct cs_etm_images *images, u64 start, u64 ip)
{
	size_t nr = min_t(u64, (ip - start) / A64_INSN_SIZE, MAX_SWITCH_INSNS), first;
	size_t size = (nr + 1) * A64_INSN_SIZE;
	u32 code[MAX_SWITCH_INSNS + 1];

	if (cs_etm_images__read(images, image, ip - nr * A64_INSN_SIZE, (u8 *)code, size) != size ||
	    !a64_form__find(le32toh(code[nr])))
		return CS_ETM_SP_KEPT;

	for (first = nr; first; first--) {
		const struct a64_form *form = a64_form__find(le32toh(code[first - 1]));

		if (form && (form->branch == A64_BRANCH_CALL || form->traits & A64_IS_INDIRECT))
			break;
	}
	return code__sp_use(code + first, nr - first);
}

enum cs_etm_sp_use cs_etm_functions__sp_use(struct cs_etm_functions *functions,
					    struct cs_etm_memory *memory,
					    const struct cs_etm_place *place, u64 ip)
{
	const struct cs_etm_image *image = cs_etm_memory__image(memory, place, ip);
	struct sp_answer *answer;
	struct cs_etm_extent part;
	u64 offset;

	if (!image)
		return CS_ETM_SP_KEPT;

	offset = ip - image->start;
	answer = &functions->sp_answers[image__slot(image, offset)];
	if (answer->image_id == image->id && answer->offset == offset)
		return answer->use;

	*answer = (struct sp_answer){
		offset, image->id, image__sp_use(image, memory->images, image->start, ip)
	};
	if (!answer->use)
		return CS_ETM_SP_KEPT;

	/* That may have been the end of the function before. */
	part = cs_etm_functions__find(functions, memory, place, ip).part;
	if (part.size)
		answer->use = image__sp_use(image, memory->images, max(part.start, image->start),
					    ip);
	return answer->use;
}
