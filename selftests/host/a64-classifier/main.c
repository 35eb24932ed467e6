// SPDX-License-Identifier: GPL-2.0
/* Compares the A64 classifier with OpenCSD's. */
#include <dlfcn.h>
#include <err.h>
#include <inttypes.h>
#include <opencsd/c_api/opencsd_c_api.h>
#include <stdio.h>
#include <stdlib.h>

#include "util/cs-etm/base/a64.h"

#define ADDRESS		0xffff800010000000ULL
#define MAX_REPORTS	10

/* CB<cc> with a register and with an immediate, CBB and CBH, RETAxSPPC, RETAxSPPCR, TEXIT. */
#define NR_NEWEST	((2 << 22) + (2 << 23) + (2 << 22) + (2 << 16) + 2 * 31 + 2)

/* TrcIDecode::DecodeInstruction(), which the C interface leaves out. */
#define DECODE_SYMBOL	"_ZN10TrcIDecode17DecodeInstructionEP16_ocsd_instr_info"

static ocsd_err_t (*library_decode)(void *decoder, void *info);
static u64 nr_opcodes, nr_waypoints, nr_newest, nr_unknown, nr_wrong;

static bool library_classify(u32 insn, bool wfx, struct cs_etm_waypoint *waypoint)
{
	static ocsd_instr_info info = {
		.pe_type = { ARCH_AA64, profile_CortexA }, .isa = ocsd_isa_aarch64,
		.instr_addr = ADDRESS,
	};
	static u64 decoder[8];

	info.opcode = insn;
	info.wfi_wfe_branch = wfx;
	*waypoint = (struct cs_etm_waypoint){};
	if (library_decode(decoder, &info) != OCSD_OK)
		abort();
	if (info.type != OCSD_INSTR_BR && info.type != OCSD_INSTR_BR_INDIRECT)
		return info.type != OCSD_INSTR_OTHER;

	waypoint->branch = info.is_link ? CS_ETM_BRANCH_CALL :
			   info.sub_type == OCSD_S_INSTR_V8_RET ? CS_ETM_BRANCH_RETURN :
			   info.sub_type == OCSD_S_INSTR_V8_ERET ? CS_ETM_BRANCH_ERET :
			   CS_ETM_BRANCH_JUMP;
	if (info.type == OCSD_INSTR_BR)
		waypoint->offset = info.branch_addr - ADDRESS;
	else
		waypoint->flags = CS_ETM_RANGE_INDIRECT;
	if (info.is_conditional)
		waypoint->flags |= CS_ETM_RANGE_CONDITIONAL;
	return true;
}

static bool same(const struct cs_etm_waypoint *a, const struct cs_etm_waypoint *b)
{
	return a->offset == b->offset && a->branch == b->branch && a->flags == b->flags;
}

/* The library may not know @insn, but must then agree about the opcode that stands in for it. */
static bool agrees_on_new(u32 insn, const struct cs_etm_waypoint *ours)
{
	struct cs_etm_waypoint theirs;

	nr_newest += insn >> 24 != 0x54;
	if (!library_classify(insn, true, &theirs))
		nr_unknown++;
	/* OpenCSD 1.8 takes compare-and-branch for unconditional. */
	else if (theirs.offset != ours->offset || theirs.branch != ours->branch)
		return false;
	return library_classify(cs_etm_a64__backport(insn), true, &theirs) && same(ours, &theirs);
}

static void compare(u32 insn, bool wfx)
{
	struct cs_etm_waypoint ours = {}, theirs;
	bool is_waypoint = cs_etm_a64__classify(insn, wfx, &ours), agrees;

	if (is_waypoint && cs_etm_a64__backport(insn) != insn && wfx)
		agrees = agrees_on_new(insn, &ours);
	else
		agrees = library_classify(insn, wfx, &theirs) == is_waypoint &&
			 same(&ours, &theirs);

	nr_opcodes++;
	nr_waypoints += is_waypoint;
	if (!agrees && nr_wrong++ < MAX_REPORTS)
		printf("the classifiers disagree on %08x\n", insn);
}

int main(void)
{
	library_decode = dlsym(RTLD_DEFAULT, DECODE_SYMBOL);
	if (!library_decode)
		errx(EXIT_FAILURE, "%s", dlerror());

	/* Branch and system instructions: bits 28 to 26 are 101. */
	for (u32 i = 0; i < 1 << 29; i++)
		compare((i >> 26) << 29 | 5 << 26 | (i & 0x3ffffff), true);
	printf("OpenCSD %s: %" PRIu64 " opcodes, %" PRIu64 " waypoints, %" PRIu64 " too new\n",
	       ocsd_get_version_str(), nr_opcodes, nr_waypoints, nr_unknown);

	/* System instructions again, with WFx not traced, and a sample of the other groups. */
	for (u32 insn = 0xd5000000; insn < 0xd5400000; insn++)
		compare(insn, false);
	for (u64 insn = 0; insn <= UINT32_MAX; insn += 251) {
		if (((insn >> 26) & 7) != 5)
			compare(insn, true);
	}

	if (nr_newest != NR_NEWEST)
		printf("%" PRIu64 " of the newest opcodes, not %d\n", nr_newest, NR_NEWEST);
	return nr_wrong || nr_newest != NR_NEWEST;
}
