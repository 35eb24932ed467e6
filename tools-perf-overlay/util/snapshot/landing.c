// SPDX-License-Identifier: GPL-2.0
#include "landing.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/uio.h>
#include <unistd.h>

#include <linux/bits.h>
#include <linux/hash.h>
#include <linux/hw_breakpoint.h>
#include <linux/kernel.h>
#include <linux/sizes.h>
#include <linux/unaligned.h>
#include <linux/zalloc.h>

#include "perf-sys.h"
#include "util/cloexec.h"
#include "util/event.h"
#include "util/evsel.h"
#include "util/perf_regs.h"
#include "util/sample.h"
#include "watch.h"

#define A64_INSN_SIZE	4
/* The registers from X19 to X29 are the caller's. */
#define A64_X19		19
#define A64_LR		30
/* The instruction, and two of the caller's callers. */
#define CHAIN_LENGTH	3
/* This bounds what a busy caller pays for a call that is over. The ring holds them all. */
#define MAX_HITS	128
#define RING_SIZE	SZ_64K

/* @fds are a group: on the call instruction, and on the return address. */
struct snapshot_landing {
	int fds[2];
	struct snapshot_ring ring;
};

void snapshot_landing__config(struct evsel *entry)
{
	entry->core.attr.sample_regs_intr |= GENMASK_ULL(A64_LR, A64_X19);
	entry->core.attr.sample_max_stack = CHAIN_LENGTH;
	entry->core.attr.exclude_callchain_kernel = 1;
	evsel__set_sample_bit(entry, CALLCHAIN);
}

static u64 reg_of(struct perf_sample *sample, int reg)
{
	u64 value;

	return perf_reg_value(&value, perf_sample__intr_regs(sample), reg) ? 0 : value;
}

u64 snapshot_landing__address(struct perf_sample *sample)
{
	return reg_of(sample, A64_LR);
}

u64 snapshot_landing__state(struct perf_sample *sample)
{
	/* RETAA leaves its signature in the upper bits. */
	u64 hash = (u32)reg_of(sample, A64_LR);

	for (int reg = A64_X19; reg < A64_LR; reg++)
		hash = hash * GOLDEN_RATIO_64 + reg_of(sample, reg);

	/* The chain begins with PERF_CONTEXT_USER and the instruction. */
	for (u64 i = 2; sample->callchain && i < sample->callchain->nr; i++)
		hash = hash * GOLDEN_RATIO_64 + sample->callchain->ips[i];
	return hash;
}

/*
 * The kernel steps over a breakpoint. That would upset a uprobe's own step or a
 * system call, and would make an exclusive store fail for ever.
 */
static int check_code(u32 tid, u64 address)
{
	u8 code[2 * A64_INSN_SIZE];
	struct iovec ours = { code, sizeof(code) };
	struct iovec theirs = { (void *)(uintptr_t)(address - A64_INSN_SIZE), sizeof(code) };

	if (process_vm_readv(tid, &ours, 1, &theirs, 1, 0) != sizeof(code))
		return -1;

	for (size_t at = 0; at < sizeof(code); at += A64_INSN_SIZE) {
		u32 insn = get_unaligned_le32(code + at);

		if ((insn & 0xff000000) == 0xd4000000 || (insn & 0x3f800000) == 0x08000000) {
			errno = EOPNOTSUPP;
			return -1;
		}
	}
	return 0;
}

static int open_breakpoint(const struct evsel *entry, u32 tid, u64 address, int group)
{
	const struct perf_event_attr *like = &entry->core.attr;
	struct perf_event_attr attr = {
		.type = PERF_TYPE_BREAKPOINT,
		.size = sizeof(attr),
		.bp_type = HW_BREAKPOINT_X,
		.bp_addr = address,
		.bp_len = A64_INSN_SIZE,
		.sample_period = 1,
		.wakeup_events = 1,
		.disabled = 1,
		.exclude_kernel = 1,
		.remove_on_exec = 1,
		.sample_type = like->sample_type,
		.sample_id_all = like->sample_id_all,
		.sample_regs_user = like->sample_regs_user,
		.sample_regs_intr = like->sample_regs_intr,
		.sample_max_stack = like->sample_max_stack,
		.exclude_callchain_kernel = 1,
		.use_clockid = like->use_clockid,
		.clockid = like->clockid,
	};

	return sys_perf_event_open(&attr, tid, -1, group, perf_event_open_cloexec_flag());
}

static int landing__open(struct snapshot_landing *landing, struct snapshot_watch *watch, u32 tid,
			 u64 address)
{
	const struct evsel *entry = landing->ring.evsel;
	int *fds = landing->fds;

	fds[0] = open_breakpoint(entry, tid, address - A64_INSN_SIZE, -1);
	if (fds[0] < 0)
		return -1;

	fds[1] = open_breakpoint(entry, tid, address, fds[0]);
	if (fds[1] < 0 || snapshot_watch__add_ring(watch, &landing->ring, fds[0], RING_SIZE))
		return -1;

	/* The leader comes last, and turns both on. */
	return ioctl(fds[1], PERF_EVENT_IOC_SET_OUTPUT, fds[0]) ?:
	       ioctl(fds[1], PERF_EVENT_IOC_REFRESH, MAX_HITS) ?:
	       ioctl(fds[0], PERF_EVENT_IOC_REFRESH, MAX_HITS);
}

struct snapshot_landing *snapshot_landing__new(struct snapshot_watch *watch, struct evsel *entry,
					       u32 tid, u64 address)
{
	struct snapshot_landing *landing = malloc(sizeof(*landing));
	int err;

	if (!landing)
		return NULL;

	*landing = (struct snapshot_landing){ .fds = { -1, -1 }, .ring.evsel = entry };
	if (!check_code(tid, address) && !landing__open(landing, watch, tid, address))
		return landing;

	err = errno;
	snapshot_landing__delete(landing);
	errno = err;
	return NULL;
}

void snapshot_landing__delete(struct snapshot_landing *landing)
{
	if (!landing)
		return;

	snapshot_ring__remove(&landing->ring);
	for (int i = ARRAY_SIZE(landing->fds); i--;) {
		if (landing->fds[i] >= 0)
			close(landing->fds[i]);
	}
	free(landing);
}

bool snapshot_landing__is_on(const struct snapshot_landing *landing)
{
	u64 hits;

	for (size_t i = 0; i < ARRAY_SIZE(landing->fds); i++) {
		if (read(landing->fds[i], &hits, sizeof(hits)) != sizeof(hits) || hits >= MAX_HITS)
			return false;
	}
	return true;
}
