// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <linux/kernel.h>

#include "follow.h"
#include "util/cs-etm.h"

void cs_etm_follower__init(struct cs_etm_follower *follower, const struct cs_etm_config *config,
			   struct cs_etm_walkers *walkers, struct cs_etm_view *view)
{
	*follower = (struct cs_etm_follower){
		.walkers	= walkers,
		.view		= view,
		.counts_cycles	= config->trcconfigr & TRCCONFIGR_CCI,
		.uses_returns	= config->trcconfigr & TRCCONFIGR_RS,
	};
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

static int follower__context(struct cs_etm_follower *follower, const struct cs_etm_pkt *packet)
{
	struct cs_etm_context *context = &follower->context;
	struct cs_etm_note note = { .type = CS_ETM_NOTE_CONTEXT };

	/*
	 * A sync point gives the whole context. An ID that it lacks is no longer
	 * traced, since the kernel sets the unit up afresh for each thread.
	 */
	if (follower->wants_context)
		*context = cs_etm_context__unknown;
	follower->wants_context = false;

	context->el = packet->context.el;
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

	cs_etm_view__enter(follower->view, context);
	note.context = *context;
	return cs_etm_batch__add_note(follower->batch, &note);
}

static int follower__address(struct cs_etm_follower *follower, u64 address)
{
	bool contradicts = follower->state == CS_ETM_PC_KNOWN && follower->pc != address;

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

	return err || !packet->has_context ? err : follower__context(follower, packet);
}

/* An indirect branch had no address, so it went to the top of the return stack. */
static int follower__return(struct cs_etm_follower *follower)
{
	struct cs_etm_return_stack *returns = &follower->returns;
	u64 link = 0, target;

	if (!follower->uses_returns)
		return -EBADMSG;

	/* A call is matched against the stack before its own link goes on. */
	if (follower->after_call)
		cs_etm_return_stack__pop(returns, &link);
	if (!cs_etm_return_stack__pop(returns, &target))
		return follower->missed_calls ? follower__no_code(follower, 0) : -EBADMSG;
	if (follower->after_call)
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

	return cs_etm_walkers__next(follower->walkers, pc, follower->aarch32, taken, run);
}

static u64 run__fall_through(const struct cs_etm_run *run)
{
	return cs_etm_run__end(run) | (cs_etm_run__set(run) == CS_ETM_T32 ? CS_ETM_ADDRESS_T32 : 0);
}

/* All of @run has executed, and its waypoint was @taken or not. */
static int follower__pass(struct cs_etm_follower *follower, struct cs_etm_run *run, bool taken)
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

	follower->after_call = (run->flags & CS_ETM_RANGE_TAKEN) &&
			       run->branch == CS_ETM_BRANCH_CALL;
	if (follower->after_call)
		cs_etm_return_stack__push(&follower->returns, run__fall_through(run));
	return follower__emit(follower, run);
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
		if (native && !follower->after_info) {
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

/* Execution went on, with no waypoint, until the instruction at @stop was next. */
static int follower__run_to(struct cs_etm_follower *follower, u64 stop)
{
	struct cs_etm_run run;
	int err;

	stop &= follower->aarch32 ? (u32)~CS_ETM_ADDRESS_T32 : ~0ULL;
	if (follower->state == CS_ETM_PC_KNOWN && (follower->pc & ~CS_ETM_ADDRESS_T32) == stop)
		return 0;

	err = follower__next(follower, true, &run);
	if (err)
		return err;
	if (stop < run.start || (run.has_waypoint && stop >= cs_etm_run__end(&run)))
		return -EBADMSG;
	if (stop > cs_etm_run__end(&run))
		return follower__pass(follower, &run, true);

	cs_etm_run__cut(&run, follower->view, stop - run.start, run.insns);
	return cs_etm_run__end(&run) == stop ? follower__emit(follower, &run) : -EBADMSG;
}

static int follower__exception(struct cs_etm_follower *follower, const struct cs_etm_pkt *packet)
{
	struct cs_etm_note note = {
		.type		= CS_ETM_NOTE_EXCEPTION,
		.number		= packet->value,
		.has_address	= packet->has_address,
		.value		= packet->address & ~CS_ETM_ADDRESS_T32,
	};
	int err = 0;

	if (packet->at_target)
		err = follower__target(follower, packet);
	else if (packet->has_context)
		err = follower__context(follower, packet);

	/* One exception can follow another before the first's handler has an address. */
	if (!err && packet->has_address && follower->state != CS_ETM_PC_AWAITED)
		err = follower__locate(follower);
	if (err > 0)
		err = follower__run_to(follower, packet->address);
	if (err)
		return err;

	follower->state = CS_ETM_PC_AWAITED;
	return cs_etm_batch__add_note(follower->batch, &note);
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

/* A Q element is a gap, unless its instructions are all on one run. */
static int follower__q(struct cs_etm_follower *follower, const struct cs_etm_pkt *packet)
{
	struct cs_etm_run run = {};
	bool straight = false;
	int err;

	/* The address that should come before it may be left out too. */
	err = follower->state < CS_ETM_PC_IN_OPENCSD ? 0 : follower__locate(follower);
	if (err > 0)
		err = follower__next(follower, true, &run);
	if (err)
		return err;

	if (packet->has_address && packet->value && packet->value <= run.insns) {
		if (packet->value < run.insns)
			cs_etm_run__cut(&run, follower->view, run.size, packet->value);
		straight = packet->address == run__fall_through(&run);
	}

	if (run.branch != CS_ETM_BRANCH_NONE && packet->has_address && packet->value == run.insns) {
		err = follower__pass(follower, &run,
				     !straight || !(run.flags & CS_ETM_RANGE_CONDITIONAL));
	} else if (straight) {
		follower__move(follower, packet->address);
		err = follower__emit(follower, &run);
	} else {
		cs_etm_follower__lose_track(follower);
		follower->cycles_span_gap = follower->counts_cycles;
		err = cs_etm_batch__note(follower->batch, CS_ETM_NOTE_TRACE_ON, 0);
	}
	return err ?: follower__target(follower, packet);
}

static int follower__info(struct cs_etm_follower *follower, const struct cs_etm_pkt *packet)
{
	bool first = !follower->started;

	follower->started = true;
	follower->after_info = true;
	follower->wants_context = true;
	follower->may_be_off = true;
	follower->has_sync_pc = false;
	if (first && packet->in_transaction)
		return cs_etm_batch__note(follower->batch, CS_ETM_NOTE_TX_START, 1);
	return 0;
}

static int follower__trace_on(struct cs_etm_follower *follower)
{
	const struct cs_etm_note note = {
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
	int err = follower->may_be_off ? follower__after_sync(follower, packet) : 0;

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
		if (!batch->wants_timestamps)
			return 0;
		return cs_etm_batch__note(batch, CS_ETM_NOTE_TIMESTAMP, packet->value);
	case CS_ETM_PACKET_CYCLES:
		return follower__cycles(follower, packet->value);
	case CS_ETM_PACKET_TX_START:
		return cs_etm_batch__note(batch, CS_ETM_NOTE_TX_START, 0);
	case CS_ETM_PACKET_TX_COMMIT:
		return cs_etm_batch__note(batch, CS_ETM_NOTE_TX_COMMIT, 0);
	case CS_ETM_PACKET_TX_FAIL:
		follower->state = CS_ETM_PC_AWAITED;
		return cs_etm_batch__note(batch, CS_ETM_NOTE_TX_FAIL, 0);
	default:
		return 0;
	}
}
