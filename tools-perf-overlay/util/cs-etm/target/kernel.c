// SPDX-License-Identifier: GPL-2.0
#include <elf.h>
#include <endian.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <linux/bitops.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include <linux/zalloc.h>
#include <symbol/kallsyms.h>

#include "../base/a64.h"
#include "../base/fifo.h"
#include "kernel.h"
#include "util/dso.h"
#include "util/event.h"
#include "util/int-hash.h"
#include "util/machine.h"
#include "util/map.h"
#include "util/saved-kcore.h"
#include "util/symbol.h"

#define A64_B			0x14000000
#define A64_BL			0x94000000
#define A64_IMM26		0x03ffffff
/* ftrace puts this before each of its sites. */
#define A64_MOV_X9_X30		0xaa1e03e9
#define VENEER_INSNS		3
#define VENEER_SIZE		(VENEER_INSNS * A64_INSN_SIZE)

/* The kernel's struct jump_entry. Each member is relative to its own address. */
struct jump_entry {
	s32 code;
	s32 target;
	s64 key;
};

/* Where the veneer at @addr leads, or zero if @code is not ADRP, ADD and BR with x16. */
static u64 veneer__target(const u32 *code, u64 addr)
{
	u32 adrp = le32toh(code[0]), add = le32toh(code[1]);
	u64 pages = sign_extend64((adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3), 20);

	if ((adrp & 0x9f00001f) != 0x90000010 || (add & 0xffc003ff) != 0x91000210 ||
	    le32toh(code[2]) != 0xd61f0200)
		return 0;
	return (addr & ~0xfffULL) + (pages << 12) + (add >> 10 & 0xfff);
}

/* A copy of the @size bytes at @addr in the saved kcore, or NULL. */
static void *machine__read_kcore(struct machine *machine, u64 addr, size_t size)
{
	void *bytes = malloc(size);

	if (bytes && machine__read_saved_kcore(machine, addr, bytes, size))
		return bytes;
	free(bytes);
	return NULL;
}

/**
 * struct site_search - the sites so far
 * @machine: has the saved kcore
 * @jumps: the sites that the jump tables list. Some are in code that was freed.
 * @sites: those that the code has
 * @ftrace_caller: its address, or zero
 */
struct site_search {
	struct machine *machine;
	struct cs_etm_fifo jumps;
	struct cs_etm_fifo sites;
	u64 ftrace_caller;
};

static int site__cmp(const void *a, const void *b)
{
	const struct cs_etm_site *site_a = a, *site_b = b;

	return (site_a->addr > site_b->addr) - (site_a->addr < site_b->addr);
}

static int site_search__add_table(u64 start, u64 size, u64 offset __maybe_unused, void *data)
{
	struct site_search *search = data;
	struct jump_entry *table = machine__read_kcore(search->machine, start, size);
	int err = 0;

	for (size_t i = 0; table && !err && i < size / sizeof(*table); i++) {
		s32 code = le32toh(table[i].code), target = le32toh(table[i].target);
		u64 entry = start + i * sizeof(*table);
		/* The two lowest bits are flags. */
		u64 key = le64toh(table[i].key) & ~3ULL;
		struct cs_etm_site site = {
			.addr = entry + code,
			.key = entry + offsetof(struct jump_entry, key) + key,
			.offset = offsetof(struct jump_entry, target) + (s64)target - code,
		};

		err = cs_etm_fifo__push(&search->jumps, &site);
	}
	free(table);
	return err;
}

static bool a64_reaches(u64 addr, u64 target)
{
	return (u64)sign_extend64(target - addr, 27) == target - addr;
}

/* Add @site, if @insn is a NOP or its branch. */
static int site_search__add(struct site_search *search, struct cs_etm_site site, u32 insn)
{
	u32 branch = (site.is_call ? A64_BL : A64_B) | (site.offset >> 2 & A64_IMM26);

	site.is_nop = insn == A64_NOP;
	if (!site.is_nop && insn != branch)
		return 0;
	return cs_etm_fifo__push(&search->sites, &site);
}

static int site_search__add_code(u64 start, u64 size, u64 offset __maybe_unused, void *data)
{
	struct site_search *search = data;
	u32 *code = machine__read_kcore(search->machine, start, size);
	size_t nr = code ? size / A64_INSN_SIZE : 0;
	u64 veneer = 0;
	int err = 0;

	for (size_t i = 0; !err && nr && i < search->jumps.nr; i++) {
		const struct cs_etm_site *site = cs_etm_fifo__at(&search->jumps, i);
		u64 at = (site->addr - start) / A64_INSN_SIZE;

		if (at < nr)
			err = site_search__add(search, *site, le32toh(code[at]));
	}

	/* A module that is far from the kernel has a veneer for ftrace, after its functions. */
	while (!err && nr-- > 1) {
		struct cs_etm_site site = { .addr = start + nr * A64_INSN_SIZE, .is_call = true };
		u64 target = search->ftrace_caller;

		if (le32toh(code[nr - 1]) == A64_MOV_X9_X30) {
			if (!cs_etm_a64__direct_target(le32toh(code[nr]), site.addr, &target) &&
			    !a64_reaches(site.addr, target))
				target = veneer;
			site.offset = target - site.addr;
			if (a64_reaches(site.addr, target))
				err = site_search__add(search, site, le32toh(code[nr]));
		} else if (!a64_reaches(site.addr, target) && nr >= VENEER_INSNS) {
			u64 addr = site.addr + A64_INSN_SIZE - VENEER_SIZE;

			if (veneer__target(code + nr + 1 - VENEER_INSNS, addr) == target)
				veneer = addr;
		}
	}
	free(code);
	return err;
}

/* Sort the @nr sites of @all, which may have some twice, and join those that share a key. */
static struct cs_etm_sites *sites__new(struct cs_etm_site *all, size_t nr)
{
	struct cs_etm_sites *sites = malloc(sizeof(*sites) + nr * sizeof(*all));
	struct hashmap *firsts = int_hash__new();

	if (!sites || !firsts) {
		zfree(&sites);
		goto out;
	}

	qsort(all, nr, sizeof(*all), site__cmp);
	sites->nr = 0;
	for (size_t i = 0; i < nr; i++) {
		struct cs_etm_site *site = &sites->site[sites->nr];
		long first;

		if (i && all[i].addr == all[i - 1].addr)
			continue;
		*site = all[i];
		site->sibling = sites->nr++;
		if (site->key && hashmap_insert(firsts, site->key, site->sibling, HASHMAP_ADD, NULL,
						&first) == -EEXIST) {
			site->sibling = sites->site[first].sibling;
			sites->site[first].sibling = sites->nr - 1;
		}
	}
out:
	hashmap__free(firsts);
	return sites;
}

struct cs_etm_sites *cs_etm_sites__new(struct machine *machine)
{
	struct site_search search = { .machine = machine };
	struct cs_etm_sites *sites = NULL;

	if (!machine->saved_kcore)
		return NULL;

	cs_etm_fifo__init(&search.jumps, sizeof(struct cs_etm_site));
	cs_etm_fifo__init(&search.sites, sizeof(struct cs_etm_site));
	kallsyms__get_function_start(machine__saved_kallsyms(machine), "ftrace_caller",
				     &search.ftrace_caller);
	if (!machine__walk_saved_kcore(machine, /*code=*/false, site_search__add_table, &search) &&
	    !machine__walk_saved_kcore(machine, /*code=*/true, site_search__add_code, &search) &&
	    search.sites.nr)
		sites = sites__new(cs_etm_fifo__first(&search.sites), search.sites.nr);

	cs_etm_fifo__exit(&search.jumps);
	cs_etm_fifo__exit(&search.sites);
	return sites;
}

static const struct symbol *machine__symbol(struct machine *machine, u64 addr)
{
	return machine__find_kernel_symbol(machine, addr, NULL);
}

/* @names ends with NULL. Any may be followed by a suffix of the compiler's, such as ".isra.0". */
static bool symbol__is_among(const struct symbol *symbol, const char * const *names)
{
	for (; symbol && *names; names++) {
		if (strstarts(symbol->name, *names) && strchr(".", symbol->name[strlen(*names)]))
			return true;
	}
	return false;
}

enum cs_etm_landing cs_etm_machine__landing(struct machine *machine, u64 ip, u64 target)
{
	/* Function-graph and kretprobes, a new thread, and the vectors against Spectre-BHB. */
	static const char * const hooks[] = {
		"return_to_handler", "__kretprobe_trampoline", "ret_from_fork", "vectors", NULL
	};
	const struct symbol *symbol = machine__symbol(machine, target);
	const struct a64_form *form;
	u32 code[2];

	if (symbol__is_among(symbol, hooks))
		return CS_ETM_LANDING_HOOK;
	if (!symbol ||
	    !machine__read_saved_kcore(machine, target - sizeof(code), code, sizeof(code)))
		return CS_ETM_LANDING_CALL;

	form = a64_form__find(le32toh(code[1]));
	if (symbol != machine__symbol(machine, ip) &&
	    ((form && form->branch == A64_BRANCH_CALL) || le32toh(code[0]) == A64_MOV_X9_X30))
		return CS_ETM_LANDING_CALL;
	return CS_ETM_LANDING_NONE;
}

static void map__name_veneer(struct map *map, struct machine *machine, u64 addr, u64 target)
{
	const struct symbol *callee = machine__symbol(machine, target);
	struct symbol *symbol = map__find_symbol(map, map__map_ip(map, addr));
	char name[KSYM_NAME_LEN];

	/* kallsyms has no sizes, so the last function has been taken to go on through these. */
	addr = map__map_ip(map, addr);
	if (symbol && symbol->start == addr)
		return;
	if (symbol)
		symbol->end = addr;

	if (callee)
		scnprintf(name, sizeof(name), "%s@plt", callee->name);
	else
		scnprintf(name, sizeof(name), "%#llx@plt", (unsigned long long)target);
	symbol = symbol__new(addr, VENEER_SIZE, STB_LOCAL, STT_FUNC, name);
	if (symbol)
		dso__insert_symbol(map__dso(map), symbol);
}

void cs_etm_map__name_veneers(struct map *map, struct machine *machine)
{
	u64 start = map__start(map), end = map__end(map);
	u32 *code;

	if (!machine->saved_kcore || !machine__clip_to_saved_kcore(machine, start, &start, &end))
		return;

	code = machine__read_kcore(machine, start, end - start);
	for (u64 addr = start; code && end - addr >= VENEER_SIZE; addr += A64_INSN_SIZE) {
		u64 target = veneer__target(code + (addr - start) / A64_INSN_SIZE, addr);

		if (target)
			map__name_veneer(map, machine, addr, target);
	}
	free(code);
}

static int map__is_listed(void *map, const char *name, char type __maybe_unused, u64 start)
{
	const char *wanted = dso__short_name(map__dso(map));

	return start == map__start(map) && strstarts(name, wanted) && name[strlen(wanted)] == '\t';
}

bool cs_etm_map__fill_from_kcore(struct map *map, struct machine *machine)
{
	u64 start = map__start(map), end = map__end(map);
	struct dso *dso = map__dso(map);
	bool filled;
	u8 *code;

	if (!machine->saved_kcore || !machine__clip_to_saved_kcore(machine, start, &start, &end) ||
	    kallsyms__parse(machine__saved_kallsyms(machine), map, map__is_listed) <= 0)
		return false;

	dso__set_binary_type(dso, DSO_BINARY_TYPE__OOL);
	dso__data(dso)->status = DSO_DATA_STATUS_UNKNOWN;
	dso__data(dso)->file_size = end - start;
	code = machine__read_kcore(machine, start, end - start);
	filled = code && dso__data_write_cache_offs(dso, machine, 0, code, end - start) > 0;
	free(code);
	return filled;
}

bool cs_etm_machine__is_kprobe_slot(struct machine *machine, u64 addr)
{
	static const char * const names[] = { "kprobe_insn_page", NULL };

	return symbol__is_among(machine__symbol(machine, addr), names);
}

bool cs_etm_machine__calls_filters(struct machine *machine, u64 addr)
{
	static const char * const names[] = {
		"__seccomp_filter", "seccomp_run_filters", "sk_filter_trim_cap", "run_filter",
		"packet_rcv", "tpacket_rcv", "reuseport_select_sock", "ptp_classify_raw", NULL
	};

	return symbol__is_among(machine__symbol(machine, addr), names);
}
