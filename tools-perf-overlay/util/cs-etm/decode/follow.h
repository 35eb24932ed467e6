/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What ETMv4 and ETE packets mean. This keeps track of where execution is, has
 * a walker find the code from there, and checks each against the other. Both
 * walkers are held to these rules, so they agree about damaged trace too.
 */
#ifndef __PERF_CS_ETM_FOLLOW_H
#define __PERF_CS_ETM_FOLLOW_H

#include "guest.h"
#include "opencsd.h"
#include "walk.h"

/* Chooses, waypoint by waypoint, between the native walker and OpenCSD's. */

enum cs_etm_backend {
	CS_ETM_BACKEND_AUTO,
	/* Never OpenCSD: trace that needs it is an error. */
	CS_ETM_BACKEND_NATIVE,
	CS_ETM_BACKEND_OPENCSD,
};

/**
 * struct cs_etm_walkers - the two walkers of one trace unit
 * @config: how the trace unit was set up
 * @backend: which walker the user asked for
 * @view: where both read the code
 * @native: the native walker, or NULL for CS_ETM_BACKEND_OPENCSD
 * @opencsd: OpenCSD's walker, or NULL until it is needed
 * @switches: how often one has taken over from the other. It is odd during
 *	      OpenCSD's turn.
 */
struct cs_etm_walkers {
	const struct cs_etm_config *config;
	enum cs_etm_backend backend;
	struct cs_etm_view *view;
	struct cs_etm_walker *native;
	struct cs_etm_ocsd_walker *opencsd;
	u64 switches;
};

/* Fails with -ENOMEM. */
int cs_etm_walkers__init(struct cs_etm_walkers *walkers, const struct cs_etm_config *config,
			 enum cs_etm_backend backend, struct cs_etm_block_cache *cache,
			 struct cs_etm_view *view);
void cs_etm_walkers__exit(struct cs_etm_walkers *walkers);

/* The native walker, if it is the one to follow such code, or else NULL. */
struct cs_etm_walker *cs_etm_walkers__native(struct cs_etm_walkers *walkers, bool aarch32);

/*
 * As cs_etm_ocsd_walker__next(), by whichever walker suits. Also fails with
 * -EOPNOTSUPP, having said why, if that is one that the user has ruled out.
 * In a perf that has no OpenCSD, AArch32 code counts as unreadable.
 */
int cs_etm_walkers__next(struct cs_etm_walkers *walkers, const u64 *pc, bool aarch32, bool taken,
			 struct cs_etm_run *run);

/* How much is known of where execution is. */
enum cs_etm_pc_state {
	/* Execution could be anywhere. Atoms are passed over until an address comes. */
	CS_ETM_PC_LOST,
	/* An address must come before any atom. */
	CS_ETM_PC_AWAITED,
	/* An indirect branch was taken. If no address comes, the return stack has it. */
	CS_ETM_PC_INDIRECT,
	/* An exception came at @pc, of a type that may just go on from there. */
	CS_ETM_PC_REPLAY,
	/* The target of a direct AArch32 branch, which only OpenCSD knows. */
	CS_ETM_PC_IN_OPENCSD,
	/* The follower's @pc is the next instruction. */
	CS_ETM_PC_KNOWN,
};

/**
 * struct cs_etm_follower - the state of the traced CPU
 * @walkers: what finds the code from one waypoint to the next
 * @view: the code, which depends on the context
 * @batch: where the ranges and notes go. The caller sets it.
 * @state: how much is known of where execution is
 * @pc: the next instruction, for CS_ETM_PC_KNOWN
 * @exception: the type of the exception, for CS_ETM_PC_REPLAY
 * @ete: the trace is ETE's, not ETMv4's
 * @in_transaction: the last that the notes said of a transaction was its start
 * @context: its el is CS_ETM_EL_UNKNOWN until the trace gives one
 * @guest: tells whether that is a guest's
 * @aarch32: the execution state that goes with @context
 * @started: a Trace Info has come since sync was last lost
 * @after_info: no address has been followed since the last Trace Info
 * @wants_context: no context has come since the last Trace Info
 * @may_be_off: nothing since the last Trace Info shows that tracing is on
 * @sync_pc: the address that came in that time, if @has_sync_pc
 * @has_sync_pc: see @sync_pc
 * @cycles_span_gap: the next cycle count includes code that is in no range
 * @counts_cycles: the trace unit does. Otherwise nothing would ever clear @cycles_span_gap.
 * @uses_returns: the trace unit has its return stack on
 * @missed_calls: its return stack may hold more than @returns does
 * @after_call: the branch of CS_ETM_PC_INDIRECT was a call
 * @returns: our copy of that stack
 * @flips: corrects the code that the walkers find, or is NULL
 */
struct cs_etm_follower {
	struct cs_etm_walkers *walkers;
	struct cs_etm_view *view;
	struct cs_etm_batch *batch;
	enum cs_etm_pc_state state;
	u64 pc;
	u16 exception;
	bool ete;
	bool in_transaction;
	struct cs_etm_context context;
	struct cs_etm_guest guest;
	bool aarch32;
	bool started;
	bool after_info;
	bool wants_context;
	bool may_be_off;
	u64 sync_pc;
	bool has_sync_pc;
	bool cycles_span_gap;
	bool counts_cycles;
	bool uses_returns;
	bool missed_calls;
	bool after_call;
	struct cs_etm_return_stack returns;
	struct cs_etm_flips *flips;
};

void cs_etm_follower__init(struct cs_etm_follower *follower, const struct cs_etm_config *config,
			   struct cs_etm_walkers *walkers, struct cs_etm_view *view);

/* In AArch32, the upper half of an address means nothing. */
static inline u64 cs_etm_follower__fit(const struct cs_etm_follower *follower, u64 address)
{
	return follower->aarch32 ? (u32)address : address;
}

/* The next instruction, or zero if that is not known. */
static inline u64 cs_etm_follower__pc(const struct cs_etm_follower *follower)
{
	if (follower->state != CS_ETM_PC_KNOWN)
		return 0;
	return cs_etm_follower__fit(follower, follower->pc);
}

/* Pass over atoms until the next address. */
void cs_etm_follower__lose_track(struct cs_etm_follower *follower);
/* Sync is lost: forget all that the trace has said. */
void cs_etm_follower__reset(struct cs_etm_follower *follower);
/* There was a Discard, after which packets still make sense. Fails with -ENOMEM. */
int cs_etm_follower__discard(struct cs_etm_follower *follower);

/*
 * Act on @packet. After atoms this may go on to take packets from *@data, up to
 * @end, for as long as the fast path can.
 *
 * Fails with -EBADMSG if the trace contradicts itself or the code, or else as
 * cs_etm_batch__add_range() and cs_etm_walkers__next() do.
 */
int cs_etm_follower__packet(struct cs_etm_follower *follower, const struct cs_etm_pkt *packet,
			    struct cs_etm_parser *parser, const u8 **data, const u8 *end);

#endif /* __PERF_CS_ETM_FOLLOW_H */
