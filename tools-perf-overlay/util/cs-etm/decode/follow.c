// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <pthread.h>
#include <linux/bitops.h>
#include <linux/kernel.h>

#include "flips.h"
#include "follow.h"
#include "util/cs-etm.h"
#include "util/debug.h"

int cs_etm_walkers__init(struct cs_etm_walkers *walkers, const struct cs_etm_config *config,
			 enum cs_etm_backend backend, struct cs_etm_block_cache *cache,
			 struct cs_etm_view *view)
{
	*walkers = (struct cs_etm_walkers){ .config = config, .backend = backend, .view = view };

	if (backend == CS_ETM_BACKEND_OPENCSD) {
		pr_debug("CS ETM: CPU %d: using OpenCSD: cs-etm.decoder asks for it\n",
			 config->cpu);
		return 0;
	}
	pr_debug("CS ETM: CPU %d: using the native decoder: %s\n", config->cpu,
		 backend == CS_ETM_BACKEND_NATIVE ? "cs-etm.decoder asks for it" :
		 "it handles A64 code in ETMv4 and ETE trace");
	walkers->native = cs_etm_walker__new(config, cache, view);
	return walkers->native ? 0 : -ENOMEM;
}

void cs_etm_walkers__exit(struct cs_etm_walkers *walkers)
{
	cs_etm_walker__delete(walkers->native);
	cs_etm_ocsd_walker__delete(walkers->opencsd);
}

struct cs_etm_walker *cs_etm_walkers__native(struct cs_etm_walkers *walkers, bool aarch32)
{
	if (CS_ETM_HAS_OPENCSD && walkers->backend == CS_ETM_BACKEND_AUTO &&
	    (walkers->switches & 1) != aarch32) {
		/* A 32-bit program changes hands at every system call: -v shows the first time. */
		int level = walkers->switches++ < 2 ? 1 : 3;

		pr_debugN(level, "CS ETM: CPU %d: using %s\n", walkers->config->cpu,
			  aarch32 ? "OpenCSD: the code is AArch32" :
				    "the native decoder: the code is A64 again");
	}
	return aarch32 ? NULL : walkers->native;
}

/* Treat AArch32 code as unreadable, so that the A64 code around it is still decoded. */
static void skip_aarch32(u64 pc, struct cs_etm_run *run)
{
	static bool warned;

	if (!__atomic_test_and_set(&warned, __ATOMIC_RELAXED))
		pr_warning("CS ETM: 32-bit (AArch32) code is left out: it " CS_ETM_NEEDS_OPENCSD);
	*run = (struct cs_etm_run){ .start = pc & ~CS_ETM_ADDRESS_T32 };
}

/* All of the library's decoders share some state. */
static pthread_mutex_t opencsd_lock;

static void opencsd_lock__init(void)
{
	pthread_mutex_init(&opencsd_lock, NULL);
}

int cs_etm_walkers__next(struct cs_etm_walkers *walkers, const u64 *pc, bool aarch32, bool taken,
			 struct cs_etm_run *run)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	int err = -ENOMEM;

	if (cs_etm_walkers__native(walkers, aarch32)) {
		cs_etm_walker__next(walkers->native, *pc, run);
		return 0;
	}
	if (walkers->backend == CS_ETM_BACKEND_NATIVE) {
		pr_err("CS ETM: CPU %d ran AArch32 code, which needs OpenCSD, but cs-etm.decoder is native\n",
		       walkers->config->cpu);
		return -EOPNOTSUPP;
	}
	if (!CS_ETM_HAS_OPENCSD) {
		skip_aarch32(*pc, run);
		return 0;
	}

	pthread_once(&once, opencsd_lock__init);
	pthread_mutex_lock(&opencsd_lock);
	if (!walkers->opencsd)
		walkers->opencsd = cs_etm_ocsd_walker__new(walkers->config, walkers->view);
	if (walkers->opencsd)
		err = cs_etm_ocsd_walker__next(walkers->opencsd, pc, aarch32, taken, run);
	pthread_mutex_unlock(&opencsd_lock);
	return err;
}

/* The types of exception that each implementation defines for itself. */
#define EXCEPTION_FIRST_OWN	0x10
#define EXCEPTION_LAST_OWN	0x17
/* The least size of a virtual address. */
#define ADDRESS_BITS		48

void cs_etm_follower__init(struct cs_etm_follower *follower, const struct cs_etm_config *config,
			   struct cs_etm_walkers *walkers, struct cs_etm_view *view)
{
	*follower = (struct cs_etm_follower){
		.walkers	= walkers,
		.view		= view,
		.counts_cycles	= config->trcconfigr & TRCCONFIGR_CCI,
		.uses_returns	= config->trcconfigr & TRCCONFIGR_RS,
		.ete		= config->protocol == CS_ETM_PROTOCOL_ETE,
	};
	cs_etm_guest__init(&follower->guest, config);
	cs_etm_follower__reset(follower);
}

/* Calls and returns may now go unseen, so nothing on the return stack can be trusted. */
void cs_etm_follower__lose_track(struct cs_etm_follower *follower)
{
	follower->state = CS_ETM_PC_LOST;
	follower->has_sync_pc = false;
	follower->returns.depth = 0;
	follower->missed_calls = true;
}

void cs_etm_follower__reset(struct cs_etm_follower *follower)
{
	cs_etm_follower__lose_track(follower);
	follower->context = cs_etm_context__unknown;
	follower->guest = (struct cs_etm_guest){ .vhe = follower->guest.vhe };
	follower->started = false;
	follower->cycles_span_gap = false;
}

/* The trace unit has emptied its return stack. */
static void follower__clear_returns(struct cs_etm_follower *follower)
{
	follower->returns.depth = 0;
	follower->missed_calls = false;
}

static void follower__move(struct cs_etm_follower *follower, u64 pc)
{
	follower->state = CS_ETM_PC_KNOWN;
	follower->pc = pc;
}

static int follower__no_code(struct cs_etm_follower *follower, u64 addr)
{
	cs_etm_follower__lose_track(follower);
	return cs_etm_batch__note(follower->batch, CS_ETM_NOTE_NO_CODE, addr);
}

static int follower__emit(struct cs_etm_follower *follower, const struct cs_etm_run *run)
{
	return cs_etm_run__emit(run, follower->view, follower->batch);
}

static int follower__transaction(struct cs_etm_follower *follower, enum cs_etm_note_type type,
				 u64 value)
{
	follower->in_transaction = type == CS_ETM_NOTE_TX_START;
	return cs_etm_batch__note(follower->batch, type, value);
}

/* An overflow, a Discard or a reset ends a transaction with no packet to say so (K10.5.2.4). */
static int follower__end_transaction(struct cs_etm_follower *follower)
{
	if (!follower->in_transaction)
		return 0;
	return follower__transaction(follower, CS_ETM_NOTE_TX_FAIL, 0);
}

int cs_etm_follower__discard(struct cs_etm_follower *follower)
{
	cs_etm_follower__lose_track(follower);
	return cs_etm_batch__note(follower->batch, CS_ETM_NOTE_TRACE_ON, 0) ?:
	       follower__end_transaction(follower);
}

static int follower__enter_context(struct cs_etm_follower *follower)
{
	const struct cs_etm_note note = {
		.type = CS_ETM_NOTE_CONTEXT, .context = follower->context,
	};

	cs_etm_view__enter(follower->view, &follower->context);
	return cs_etm_batch__add_note(follower->batch, &note);
}

static int follower__context(struct cs_etm_follower *follower, const struct cs_etm_pkt *packet)
{
	struct cs_etm_context *context = &follower->context;

	/*
	 * A sync point gives the whole context. An ID that it lacks is no longer
	 * traced, since the kernel sets the unit up afresh for each thread.
	 */
	if (follower->wants_context)
		*context = cs_etm_context__unknown;
	follower->wants_context = false;

	context->el = packet->context.el;
	context->guest = cs_etm_guest__runs(&follower->guest, follower->view, follower->batch,
					    context->el, cs_etm_follower__pc(follower));
	if (packet->context.has_context_id) {
		context->context_id = packet->context.context_id;
		context->has_context_id = true;
	}
	if (packet->context.has_vmid) {
		context->vmid = packet->context.vmid;
		context->has_vmid = true;
	}
	if (follower->state == CS_ETM_PC_IN_OPENCSD && !packet->aarch32)
		follower->state = CS_ETM_PC_AWAITED;
	follower->aarch32 = packet->aarch32;
	return follower__enter_context(follower);
}

static int follower__address(struct cs_etm_follower *follower, u64 address)
{
	bool contradicts = follower->state == CS_ETM_PC_KNOWN &&
			   cs_etm_follower__fit(follower, follower->pc ^ address);

	if (contradicts && !follower->after_info)
		return -EBADMSG;
	if (follower->after_info)
		follower__clear_returns(follower);
	follower->after_info = false;
	follower__move(follower, address);

	/* This is a sync point, so it is the trace before it that was wrong. */
	return contradicts ? cs_etm_batch__note(follower->batch, CS_ETM_NOTE_BAD_PACKET, 0) : 0;
}

static int follower__target(struct cs_etm_follower *follower, const struct cs_etm_pkt *packet)
{
	int err = packet->has_address ? follower__address(follower, packet->address) : 0;

	if (err || packet->has_context)
		return err ?: follower__context(follower, packet);

	/* A context can come before its address, which shows that the host is back. */
	if (!follower->context.guest || !follower->guest.hvc_return ||
	    packet->address != follower->guest.hvc_return)
		return 0;
	follower->guest.hvc_return = 0;
	follower->context.guest = false;
	return follower__enter_context(follower);
}

/* An indirect branch had no address, so it went to the top of the return stack. */
static int follower__return(struct cs_etm_follower *follower)
{
	struct cs_etm_return_stack *returns = &follower->returns;
	/* ETMv4 matches a call against the stack before its own link goes on (R_SLDXR). */
	bool under_link = follower->after_call && !follower->ete;
	u64 link = 0, target;

	if (!follower->uses_returns)
		return -EBADMSG;

	if (under_link)
		cs_etm_return_stack__pop(returns, &link);
	if (!cs_etm_return_stack__pop(returns, &target))
		return follower->missed_calls ? follower__no_code(follower, 0) : -EBADMSG;
	if (under_link)
		cs_etm_return_stack__push(returns, link);
	follower__move(follower, target);
	return 0;
}

/* Code has run. Returns 1 if it is known where from, 0 if not, or an error. */
static int follower__locate(struct cs_etm_follower *follower)
{
	int err;

	if (follower->state == CS_ETM_PC_AWAITED)
		return -EBADMSG;
	if (follower->state == CS_ETM_PC_INDIRECT) {
		err = follower__return(follower);
		if (err)
			return err;
	}
	if (follower->state == CS_ETM_PC_LOST || follower->context.el == CS_ETM_EL_UNKNOWN) {
		cs_etm_follower__lose_track(follower);
		return 0;
	}

	if (follower->aarch32)
		follower->pc = (u32)follower->pc;
	else if (follower->pc & 3)
		return -EBADMSG;
	return 1;
}

static int follower__next(struct cs_etm_follower *follower, bool taken, struct cs_etm_run *run)
{
	const u64 *pc = follower->state == CS_ETM_PC_KNOWN ? &follower->pc : NULL;
	int err = cs_etm_walkers__next(follower->walkers, pc, follower->aarch32, taken, run);

	return err || !follower->flips ? err : cs_etm_flips__apply(follower->flips, run);
}

static u64 run__fall_through(const struct cs_etm_run *run)
{
	return cs_etm_run__end(run) | (cs_etm_run__set(run) == CS_ETM_T32 ? CS_ETM_ADDRESS_T32 : 0);
}

/* All of @run has executed, and its waypoint was @taken or not. If a call, it @pushes its link. */
static int follower__pass_as(struct cs_etm_follower *follower, struct cs_etm_run *run, bool taken,
			     bool pushes)
{
	if (!run->has_waypoint)
		return follower__emit(follower, run) ?:
		       follower__no_code(follower, cs_etm_run__end(run));
	if (!cs_etm_run__decide(run, taken))
		return -EBADMSG;

	if (!(run->flags & CS_ETM_RANGE_TAKEN))
		follower__move(follower, run__fall_through(run));
	else if (run->flags & CS_ETM_RANGE_INDIRECT)
		follower->state = CS_ETM_PC_INDIRECT;
	else if (run->has_target)
		follower__move(follower, run->target);
	else
		follower->state = follower->aarch32 ? CS_ETM_PC_IN_OPENCSD : CS_ETM_PC_AWAITED;

	follower->after_call = pushes && run->branch == CS_ETM_BRANCH_CALL;
	if (follower->after_call)
		cs_etm_return_stack__push(&follower->returns, run__fall_through(run));
	return follower__emit(follower, run);
}

static int follower__pass(struct cs_etm_follower *follower, struct cs_etm_run *run, bool taken)
{
	return follower__pass_as(follower, run, taken, taken);
}

/* The return stack goes by how an atom was first traced (R_FFXPW, R_NYHFH). */
static int follower__mispredicted(struct cs_etm_follower *follower, bool taken)
{
	int err = follower__locate(follower);
	struct cs_etm_run run;

	if (err <= 0)
		return err;
	return follower__next(follower, taken, &run) ?:
	       follower__pass_as(follower, &run, taken, !taken);
}

static int follower__atoms(struct cs_etm_follower *follower, struct cs_etm_cursor *cursor)
{
	for (; cursor->atoms != CS_ETM_NO_ATOMS; cursor->atoms >>= 1) {
		int err = follower__locate(follower);
		struct cs_etm_walker *native;
		struct cs_etm_run run;

		if (err <= 0)
			return err;

		native = cs_etm_walkers__native(follower->walkers, follower->aarch32);
		if (native && !follower->after_info && !follower->flips) {
			cursor->pc = follower->pc;
			cs_etm_walker__fast_path(native, cursor);
			follower->pc = cursor->pc;
			if (cursor->atoms == CS_ETM_NO_ATOMS)
				break;
			/* The return stack can hold the link of a T32 call. */
			if (follower->pc & 3)
				return -EBADMSG;
		}

		err = follower__next(follower, cursor->atoms & 1, &run) ?:
		      follower__pass(follower, &run, cursor->atoms & 1);
		if (err)
			return err;
	}
	return 0;
}

/* ETE may leave out N atoms before an exception (R_NZTGQ). In A64, only a branch can have one. */
static bool follower__may_omit_atom(const struct cs_etm_follower *follower,
				    const struct cs_etm_run *run)
{
	return follower->ete && (run->branch != CS_ETM_BRANCH_NONE || follower->aarch32);
}

/* Execution went on, with no branch taken, until the instruction at @stop was next. */
static int follower__run_to(struct cs_etm_follower *follower, u64 stop)
{
	while (follower->state != CS_ETM_PC_KNOWN || (follower->pc & ~CS_ETM_ADDRESS_T32) != stop) {
		struct cs_etm_run run;
		int err = follower__next(follower, true, &run);

		if (err)
			return err;
		if (stop < run.start)
			return -EBADMSG;
		if (stop < cs_etm_run__end(&run) + !run.has_waypoint) {
			cs_etm_run__cut(&run, follower->view, stop - run.start, run.insns);
			return cs_etm_run__end(&run) == stop ? follower__emit(follower, &run) :
							       -EBADMSG;
		}
		if (run.has_waypoint && (!follower__may_omit_atom(follower, &run) ||
					 stop - run.start > CS_ETM_RUN_MAX_SIZE))
			return -EBADMSG;

		err = follower__pass(follower, &run, false);
		if (err || !run.has_waypoint)
			return err;
	}
	return 0;
}

static bool address__is_valid(u64 address)
{
	return (u64)sign_extend64(address, ADDRESS_BITS - 1) == address;
}

/*
 * A pointer that is corrupt or fails authentication leads to an invalid address,
 * whose top bits need not be traced alike each time (R_RJCBT, I_YGGGK).
 */
static bool address__is_same_invalid(u64 a, u64 b)
{
	return !((a ^ b) << (64 - ADDRESS_BITS)) && !(address__is_valid(a) && address__is_valid(b));
}

/* Follow the code up to the exception of @note. Returns 1 if that is all known, 0 or an error. */
static int follower__reach(struct cs_etm_follower *follower, const struct cs_etm_note *note)
{
	struct cs_etm_batch *batch = follower->batch;
	u32 nr_ranges = batch->nr_ranges;
	int err = follower__locate(follower);
	u64 from = cs_etm_follower__pc(follower);

	if (err <= 0)
		return err;
	if (address__is_same_invalid(from, note->value))
		return 0;

	err = follower__run_to(follower, note->value);
	if (err != -EBADMSG)
		return err ?: follower->state != CS_ETM_PC_LOST;

	batch->nr_ranges = nr_ranges;
	/* These may be imprecise, so it is no damage if the address is off (S_GKMTH, S_RDJXM). */
	if (note->number != CS_ETMV4_EXC_SYSTEM_ERROR && note->number != CS_ETMV4_EXC_DEBUG_HALT)
		return err;
	return cs_etm_batch__note(batch, CS_ETM_NOTE_TRACE_ON, from);
}

static struct cs_etm_note exception__note(u16 number, bool has_address, u64 address)
{
	return (struct cs_etm_note){
		.type		= CS_ETM_NOTE_EXCEPTION,
		.number		= number,
		.has_address	= has_address,
		.value		= has_address ? address & ~CS_ETM_ADDRESS_T32 : 0,
	};
}

/* Execution has left by a way that does not say where it was. */
static void follower__break_off(struct cs_etm_follower *follower)
{
	/* Nor does it say if an indirect branch before it took from the return stack (I_FBFDB). */
	if (follower->state == CS_ETM_PC_INDIRECT)
		cs_etm_follower__lose_track(follower);
	follower->state = CS_ETM_PC_AWAITED;
}

static int follower__exception(struct cs_etm_follower *follower, const struct cs_etm_pkt *packet)
{
	struct cs_etm_note note;
	u64 address;
	int err = 0;

	if (packet->at_target)
		err = follower__target(follower, packet);
	else if (packet->has_context)
		err = follower__context(follower, packet);
	if (err)
		return err;

	address = cs_etm_follower__fit(follower, packet->address);
	note = exception__note(packet->value, packet->has_address, address);
	if (note.number == CS_ETMV4_EXC_RESET)
		err = follower__end_transaction(follower);
	/* One exception can follow another before the first's handler has an address. */
	else if (note.has_address && follower->state != CS_ETM_PC_AWAITED)
		err = follower__reach(follower, &note);
	if (err < 0)
		return err;

	if (err && follower->ete && note.number >= EXCEPTION_FIRST_OWN &&
	    note.number <= EXCEPTION_LAST_OWN) {
		follower->state = CS_ETM_PC_REPLAY;
		follower->pc = address;
		follower->exception = note.number;
		return 0;
	}
	follower__break_off(follower);
	cs_etm_guest__exception(&follower->guest, follower->view, &note);
	return cs_etm_batch__add_note(follower->batch, &note);
}

/*
 * A CPU may trace a replay of its own as an exception, and give no address if it
 * goes on from the same place (I_YHQGL). No handler runs then, so there is an
 * exception to tell of only if @packet shows that execution went elsewhere.
 */
static int follower__after_replay(struct cs_etm_follower *follower, const struct cs_etm_pkt *packet)
{
	bool is_target = packet->has_address &&
			 (packet->type == CS_ETM_PACKET_TARGET || packet->at_target);
	struct cs_etm_note note = exception__note(follower->exception, true, follower->pc);

	if (packet->type == CS_ETM_PACKET_TRACE_ON ||
	    (packet->has_context && packet->context.el != follower->context.el) ||
	    (is_target && cs_etm_follower__fit(follower, packet->address) != follower->pc)) {
		follower->state = CS_ETM_PC_AWAITED;
		return cs_etm_batch__add_note(follower->batch, &note);
	}
	if (is_target || cs_etm_packet__is_p0(packet))
		follower->state = CS_ETM_PC_KNOWN;
	return 0;
}

/* Pass waypoints as not taken up to the one at @source. Returns 1 if unreadable code intervenes. */
static int follower__fall_to(struct cs_etm_follower *follower, u64 source)
{
	for (;;) {
		struct cs_etm_run run;
		int err = follower__next(follower, true, &run);

		if (err)
			return err;
		if (source < run.start || source - run.start > CS_ETM_RUN_MAX_SIZE)
			return -EBADMSG;
		if (run.has_waypoint && source == cs_etm_run__last(&run))
			return follower__pass(follower, &run, true);
		if (source < cs_etm_run__end(&run))
			return -EBADMSG;

		err = follower__pass(follower, &run, false);
		if (err || !run.has_waypoint)
			return err ?: source > cs_etm_run__end(&run);
	}
}

static int follower__source(struct cs_etm_follower *follower, u64 address)
{
	u64 source = address & (follower->aarch32 ? (u32)~CS_ETM_ADDRESS_T32 : ~0ULL);
	struct cs_etm_batch *batch = follower->batch;
	int err = follower__locate(follower);
	u32 nr_ranges = batch->nr_ranges;

	if (err > 0) {
		err = follower__fall_to(follower, source);
		/* The way there was not as the packet claims, so none of it can be vouched for. */
		if (err < 0)
			batch->nr_ranges = nr_ranges;
		if (err <= 0)
			return err;
	} else if (err) {
		return err;
	}

	/* However execution got there, the branch itself is known. */
	follower__move(follower, address);
	err = follower__locate(follower);
	return err > 0 ? follower__fall_to(follower, source) : err;
}

/*
 * A Q element is a gap, unless its instructions are all on one run. None of them
 * changes the return stack (R_GVLKJ, R_WBCJG).
 */
static int follower__q(struct cs_etm_follower *follower, const struct cs_etm_pkt *packet)
{
	struct cs_etm_run run = {};
	bool straight = false;
	int err = 0;

	/* The address before it may be missing, even if the return stack lacks it (R_MGHSB). */
	if (follower->state >= CS_ETM_PC_IN_OPENCSD ||
	    (follower->state == CS_ETM_PC_INDIRECT && follower->ete && follower->uses_returns &&
	     follower->returns.depth))
		err = follower__locate(follower);
	if (err > 0)
		err = follower__next(follower, true, &run);
	if (err)
		return err;

	if (packet->has_address && packet->value && packet->value <= run.insns) {
		if (packet->value < run.insns)
			cs_etm_run__cut(&run, follower->view, run.size, packet->value);
		straight = cs_etm_follower__fit(follower, packet->address) ==
			   run__fall_through(&run);
	}

	if (run.branch != CS_ETM_BRANCH_NONE && packet->has_address && packet->value == run.insns) {
		bool taken = !straight || !(run.flags & CS_ETM_RANGE_CONDITIONAL);

		err = follower__pass_as(follower, &run, taken, /*pushes=*/false);
	} else if (straight) {
		follower__move(follower, packet->address);
		err = follower__emit(follower, &run);
	} else {
		follower__break_off(follower);
		follower->state = CS_ETM_PC_LOST;
		follower->cycles_span_gap = follower->counts_cycles;
		err = cs_etm_batch__note(follower->batch, CS_ETM_NOTE_TRACE_ON, 0);
	}
	return err ?: follower__target(follower, packet);
}

static int follower__time_note(struct cs_etm_follower *follower, enum cs_etm_note_type type,
			       const struct cs_etm_pkt *packet)
{
	const struct cs_etm_note note = {
		.type = type, .value = packet->value, .uncounted = packet->uncounted,
	};

	if (!follower->batch->wants_timestamps)
		return 0;
	return cs_etm_batch__add_note(follower->batch, &note);
}

static int follower__info(struct cs_etm_follower *follower, const struct cs_etm_pkt *packet)
{
	bool first = !follower->started;

	follower->started = true;
	follower->after_info = true;
	follower->wants_context = true;
	follower->may_be_off = true;
	follower->has_sync_pc = false;
	if (follower__time_note(follower, CS_ETM_NOTE_SYNC, packet))
		return -ENOMEM;
	if (first && packet->in_transaction)
		return follower__transaction(follower, CS_ETM_NOTE_TX_START, 1);
	return first ? follower__end_transaction(follower) : 0;
}

static int follower__trace_on(struct cs_etm_follower *follower)
{
	struct cs_etm_note note = {
		.type	    = CS_ETM_NOTE_TRACE_ON,
		.value	    = cs_etm_follower__pc(follower),
		.after_sync = follower->after_info,
	};

	follower->state = CS_ETM_PC_AWAITED;
	follower->may_be_off = false;
	follower->has_sync_pc = false;
	/* The cycle counter runs on while tracing is off, but has not yet at the first start. */
	follower->cycles_span_gap = follower->counts_cycles &&
				    follower->context.el != CS_ETM_EL_UNKNOWN;
	note.spans_gap = follower->cycles_span_gap;
	follower->guest.was_off = true;
	follower__clear_returns(follower);
	return cs_etm_batch__add_note(follower->batch, &note);
}

static int follower__cycles(struct cs_etm_follower *follower, u64 cycles)
{
	struct cs_etm_note note = {
		.type		= CS_ETM_NOTE_CYCLES,
		.value		= cycles,
		.spans_gap	= follower->cycles_span_gap,
	};

	follower->cycles_span_gap = false;
	return cycles ? cs_etm_batch__add_note(follower->batch, &note) : 0;
}

/*
 * Sync points come even while tracing is off, and some trace units then give an
 * address with no context: wherever the CPU happens to be, or zero. So such an
 * address is held back until a context or a P0 element shows that tracing is on.
 *
 * Returns 1 if that is all there is to do with @packet, 0 if not, or an error.
 */
static int follower__after_sync(struct cs_etm_follower *follower, const struct cs_etm_pkt *packet)
{
	bool is_target = packet->type == CS_ETM_PACKET_TARGET;

	if (is_target && packet->has_address) {
		follower->sync_pc = packet->address;
		follower->has_sync_pc = !packet->has_context;
	}
	if (is_target ? !packet->has_context : !cs_etm_packet__is_p0(packet))
		return is_target;

	follower->may_be_off = false;
	if (!follower->has_sync_pc)
		return 0;
	follower->has_sync_pc = false;
	return follower__address(follower, follower->sync_pc);
}

int cs_etm_follower__packet(struct cs_etm_follower *follower, const struct cs_etm_pkt *packet,
			    struct cs_etm_parser *parser, const u8 **data, const u8 *end)
{
	struct cs_etm_batch *batch = follower->batch;
	int err = 0;

	if (follower->state == CS_ETM_PC_REPLAY)
		err = follower__after_replay(follower, packet);
	if (!err && follower->may_be_off)
		err = follower__after_sync(follower, packet);
	if (err)
		return min(err, 0);

	switch ((int)packet->type) {
	case CS_ETM_PACKET_ATOMS: {
		struct cs_etm_cursor cursor = {
			.atoms	 = packet->atoms,
			.data	 = *data,
			.end	 = end,
			.parser	 = parser,
			.returns = follower->uses_returns ? &follower->returns : NULL,
			.batch	 = batch,
		};

		if (packet->mispredict)
			return follower__mispredicted(follower, packet->atoms & 1);
		err = follower__atoms(follower, &cursor);
		*data = cursor.data;
		return err;
	}
	case CS_ETM_PACKET_TARGET:
		return follower__target(follower, packet);
	case CS_ETM_PACKET_EXCEPTION:
		return follower__exception(follower, packet);
	case CS_ETM_PACKET_SOURCE:
		return follower__source(follower, packet->address);
	case CS_ETM_PACKET_Q:
		return follower__q(follower, packet);
	case CS_ETM_PACKET_INFO:
		return follower__info(follower, packet);
	case CS_ETM_PACKET_TRACE_ON:
		return follower__trace_on(follower);
	case CS_ETM_PACKET_TIMESTAMP:
		return follower__time_note(follower, CS_ETM_NOTE_TIMESTAMP, packet);
	case CS_ETM_PACKET_MARKER:
		return follower__time_note(follower, CS_ETM_NOTE_MARKER, packet);
	case CS_ETM_PACKET_CYCLES:
		return follower__cycles(follower, packet->value);
	case CS_ETM_PACKET_TX_START:
		return follower__transaction(follower, CS_ETM_NOTE_TX_START, 0);
	case CS_ETM_PACKET_TX_COMMIT:
		return follower__transaction(follower, CS_ETM_NOTE_TX_COMMIT, 0);
	case CS_ETM_PACKET_TX_FAIL:
		follower__break_off(follower);
		return follower__transaction(follower, CS_ETM_NOTE_TX_FAIL, 0);
	default:
		return 0;
	}
}
