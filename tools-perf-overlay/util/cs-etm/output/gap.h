/* SPDX-License-Identifier: GPL-2.0 */
/* The reasons for which execution can go unseen, and what follows from each. */
#ifndef __PERF_CS_ETM_GAP_H
#define __PERF_CS_ETM_GAP_H

#include "../target/task.h"
#include "../time/clock.h"
#include "log.h"

struct perf_session;

/* Tells the user of trace that could not be decoded: as it happens, or in sum. */

/* These are the codes of the error events, so they must not change. */
enum cs_etm_loss {
	CS_ETM_LOSS_OVERFLOW = 1,
	CS_ETM_LOSS_DATA,
	CS_ETM_LOSS_BAD_PACKET,
	CS_ETM_LOSS_NO_SYNC,
	CS_ETM_LOSS_NO_CODE,
	CS_ETM_LOSS_NO_SOURCE,
	CS_ETM_LOSS_WRAPPED,
	CS_ETM_LOSS_DROPPED,
	CS_ETM_NR_LOSSES,
};

/**
 * struct cs_etm_losses - the tally
 * @session: gets the error events
 * @opts: say which it wants
 * @clock: dates them
 * @log: gets them too
 * @counts: by kind
 * @bytes: of trace, by kind, where that is known
 * @unsaved: how many of the CS_ETM_LOSS_DATA are trace that this file does not have
 * @late: how often trace came too late to be put in time order
 * @skipped_guest: the trace of a guest was left out
 * @skipped_bpf: that of a classic BPF filter was
 * @filtered: trace has stopped in the middle of user code, as only a filter or strobing does
 * @overwritten: some trace begins in the middle, as a snapshot's does if its buffer has wrapped
 */
struct cs_etm_losses {
	struct perf_session *session;
	const struct itrace_synth_opts *opts;
	const struct cs_etm_clock *clock;
	struct cs_etm_log *log;
	u64 counts[CS_ETM_NR_LOSSES];
	u64 bytes[CS_ETM_NR_LOSSES];
	u64 unsaved;
	u64 late;
	bool skipped_guest;
	bool skipped_bpf;
	bool filtered;
	bool overwritten;
};

/* @time is a trace time. Returns what delivering the error event does. */
int cs_etm_losses__report(struct cs_etm_losses *losses, enum cs_etm_loss kind, u64 bytes,
			  const struct cs_etm_place *place, u64 ip, u64 time);

/* @unplaced_cpu: one whose sink is not known, or -1. */
void cs_etm_losses__summarize(const struct cs_etm_losses *losses, int unplaced_cpu);

enum cs_etm_gap {
	/* Trace was off on purpose: by a filter, or at the end of an AUX record. */
	CS_ETM_GAP_OFF,
	/* The same, but the trace unit was turned off, which is also how it is paused. */
	CS_ETM_GAP_RESTART,
	/* The few instructions of KPTI's trampoline, or of a uprobe's, are in no file. */
	CS_ETM_GAP_TRAMPOLINE,
	/* The kernel tells nobody what code it made for a filter of seccomp or of a socket. */
	CS_ETM_GAP_FILTER,
	/* A guest runs, and its code is not to be read. */
	CS_ETM_GAP_GUEST,
	/* A snapshot begins, or --time leaves trace out. */
	CS_ETM_GAP_LEFT_OUT,
	/* The kernel turned trace off after it had lost some. */
	CS_ETM_GAP_DISABLED,
	/* The records show that the thread ran where no trace is decoded. */
	CS_ETM_GAP_UNSEEN,
	/* The thread called exec. */
	CS_ETM_GAP_EXEC,
	/* Its ID now belongs to another thread. */
	CS_ETM_GAP_REPLACED,
	/* Each of the rest is the error of the same name. */
	CS_ETM_GAP_OVERFLOW,
	CS_ETM_GAP_DATA,
	CS_ETM_GAP_BAD_PACKET,
	CS_ETM_GAP_NO_SYNC,
	CS_ETM_GAP_NO_CODE,
	CS_ETM_GAP_NO_SOURCE,
	CS_ETM_GAP_WRAPPED,
	CS_ETM_GAP_DROPPED,
	CS_ETM_NR_GAPS,
};

/* What becomes of the stacks of the thread that was running. */
enum cs_etm_drop {
	/* They stay if the thread goes on in a way that fits them. */
	CS_ETM_DROP_NONE,
	CS_ETM_DROP_USER,
	/* It may have been anywhere, even if it comes back to the same address. */
	CS_ETM_DROP_ALL,
};

/**
 * struct cs_etm_gap_effects - what a gap does
 * @loss: the error to report, or zero
 * @drop: what it does to the stacks
 * @hides_cpu: any thread may have run on the CPU meanwhile
 * @in_code: the trace goes on, and only the code is missing
 * @excuses_search: a search for sync after it is part of the same gap
 */
struct cs_etm_gap_effects {
	enum cs_etm_loss loss;
	enum cs_etm_drop drop;
	bool hides_cpu;
	bool in_code;
	bool excuses_search;
};

extern const struct cs_etm_gap_effects cs_etm_gap__effects[CS_ETM_NR_GAPS];

#endif /* __PERF_CS_ETM_GAP_H */
