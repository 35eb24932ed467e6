// SPDX-License-Identifier: GPL-2.0
#include "guest.h"
#include "resources.h"
#include "trace-unit.h"

/* Hardware, too, drops timestamp requests that come faster than it can serve them. */
#define MIN_TIMESTAMP_PERIOD	256

static void enable(struct trace_unit *unit)
{
	const __u64 *trc = unit->regs->trc;

	unit->strobes = (uint8_t)trc[TRCVICTLR] != EVENT_ALWAYS;
	unit->has_filters = unit->strobes || trc[TRCVIIECTLR] || trc[TRCVISSCTLR];
	unit->traces_waits = trc[TRCIDR2] & TRCIDR2_WFXMODE;

	/* The driver's only timestamp event is the counter running out. */
	unit->timestamp_period = trc[TRCTSCTLR] ? trc[TRCCNTRLDVR(0)] : UINT64_MAX;
	if (unit->timestamp_period < MIN_TIMESTAMP_PERIOD)
		unit->timestamp_period = MIN_TIMESTAMP_PERIOD;
	stream__start(&unit->stream, unit->regs);
}

void trace_unit__program(struct trace_unit *unit, struct board_cpu *regs)
{
	uint64_t excluded = regs->trc[TRCVICTLR] >> TRCVICTLR_EXCLUDE_SHIFT;
	bool enabled = regs->trc[TRCPRGCTLR];

	unit->regs = regs;
	sink__program(&unit->stream.sink, regs);
	if (enabled && !unit->enabled)
		enable(unit);
	else if (enabled)
		stream__resume(&unit->stream);
	else if (unit->enabled)
		stream__stop(&unit->stream);

	unit->enabled = enabled;
	unit->traced_els = enabled ? regs->trfcr & TRFCR_ALLOWED_ELS & ~excluded : 0;
	if (!trace_unit__traces_el(unit, 1))
		unit->active = false;
}

static bool matches_address(const struct trace_unit *unit, uint64_t comparators, uint64_t addr)
{
	for (int i = 0; i < NR_ADDRESS_COMPARATORS; i++) {
		if ((comparators >> i & 1) && unit->regs->trc[TRCACVR(i)] == addr)
			return true;
	}
	return false;
}

static bool passes_filters(const struct trace_unit *unit, uint64_t addr)
{
	const __u64 *trc = unit->regs->trc;

	if (!unit->has_filters)
		return true;
	if (!(trc[TRCVICTLR] & TRCVICTLR_SSSTATUS) || !resources__event(trc, trc[TRCVICTLR]))
		return false;

	for (int i = 0; i < NR_ADDRESS_COMPARATORS; i += 2) {
		if ((trc[TRCVIIECTLR] >> (i / 2) & 1) &&
		    addr >= trc[TRCACVR(i)] && addr <= trc[TRCACVR(i + 1)])
			return true;
	}
	return !trc[TRCVIIECTLR];
}

/* The instructions at the start and stop addresses are both traced. */
static bool filter_instruction(struct trace_unit *unit, uint64_t addr)
{
	__u64 *trc = unit->regs->trc;
	bool passes;

	if (matches_address(unit, trc[TRCVISSCTLR], addr))
		trc[TRCVICTLR] |= TRCVICTLR_SSSTATUS;
	passes = passes_filters(unit, addr);
	if (matches_address(unit, trc[TRCVISSCTLR] >> TRCVISSCTLR_STOP_SHIFT, addr))
		trc[TRCVICTLR] &= ~TRCVICTLR_SSSTATUS;
	return passes;
}

static struct etm_context read_context(const struct trace_unit *unit, uint64_t pc)
{
	struct etm_context context = { .el = guest__el(pc) };

	if (unit->regs->trc[TRCCONFIGR] & TRCCONFIGR_CID)
		context.context_id = guest__register(GUEST_CONTEXTIDR);
	return context;
}

static void activate(struct trace_unit *unit, uint64_t pc)
{
	unit->active = true;
	unit->open = (struct element){
		.start = pc,
		.context = read_context(unit, pc),
		.after_gap = true,
		.wants_timestamp = true,
	};
}

static void end_run(struct trace_unit *unit, enum a64_kind waypoint, uint64_t end, uint64_t next)
{
	struct element *run = &unit->open;
	bool synchronizes = waypoint == A64_PLAIN || waypoint == A64_ISB || waypoint == A64_ERET;

	run->waypoint = waypoint;
	run->end = end;
	run->next = next;
	run->next_context = synchronizes ? read_context(unit, next) : run->context;
	run->next_is_hidden = !trace_unit__traces_el(unit, run->next_context.el);

	unit->since_timestamp += run->cycles;
	run->wants_timestamp |= synchronizes || unit->since_timestamp >= unit->timestamp_period;
	if (run->wants_timestamp)
		unit->since_timestamp = 0;
	stream__add(&unit->stream, run);

	/* Trace can start anywhere, but can stop only here. */
	unit->active = !run->next_is_hidden && passes_filters(unit, next);
	run->start = next;
	run->context = run->next_context;
	run->time = 0;
	run->cycles = 0;
	run->after_gap = false;
	run->wants_timestamp = false;
}

void trace_unit__retire(struct trace_unit *unit, uint64_t pc, const struct a64_insn *insns,
			unsigned int nr, uint64_t next)
{
	for (unsigned int i = 0; i < nr; i++, pc += A64_SIZE) {
		enum a64_kind kind = insns[i].kind;

		for (int cycle = 0; unit->strobes && cycle < insns[i].cycles; cycle++)
			resources__tick(unit->regs->trc);
		if ((!unit->has_filters || filter_instruction(unit, pc)) && !unit->active)
			activate(unit, pc);
		if (!unit->active)
			continue;

		unit->open.cycles += insns[i].cycles;
		if (kind != A64_PLAIN && (kind != A64_WAIT || unit->traces_waits))
			end_run(unit, kind, pc, i + 1 < nr ? pc + A64_SIZE : next);
	}
}

void trace_unit__exception(struct trace_unit *unit, enum etm_exception type, uint64_t ret,
			   uint64_t vector)
{
	if (!unit->active)
		return;
	unit->open.exception = type;
	end_run(unit, A64_PLAIN, ret, vector);
}
