// SPDX-License-Identifier: GPL-2.0
/* Execute instructions, tell the trace unit, and log what a decoder should find. */
#include <inttypes.h>
#include <linux/kernel.h>

#include "sim.h"

#define FOREIGN_COUNTER_OFFSET	0x123400000000ULL
#define FOREIGN_PID_OFFSET	50000
#define GUEST_PID		1
/* The time of a few records. */
#define MOMENT_NS		4000
/* Addresses in a kernel that is not traced, and so has no map. */
#define UNTRACED_VECTOR		0xffff800080010c00ULL
#define UNTRACED_CODE		0xffff8000800ae240ULL
/* With the options for them, about one chance in so many is taken for a replay or a Q element. */
#define RARITY			5

static bool is_traced(const struct sim_cpu *cpu, const struct sim_place *place)
{
	enum sim_levels levels = cpu->sim->opts.levels;

	if (cpu->paused)
		return false;
	return levels == SIM_TRACE_ALL ||
	       (levels == SIM_TRACE_USER) == (place->prog->space == SIM_USER);
}

static u64 trace_addr(const struct sim_place *place)
{
	return sim_place__addr(place) | (sim_place__insn(place)->isa == SIM_T32);
}

static struct etm_context context_in(const struct sim_cpu *cpu, enum sim_space space)
{
	const struct sim_options *opts = &cpu->sim->opts;
	u32 id = cpu->thread->tid;

	if (opts->context_id == SIM_CONTEXT_ID_FOREIGN)
		id += FOREIGN_PID_OFFSET;
	else if (opts->context_id == SIM_CONTEXT_ID_ZERO)
		id = 0;
	return (struct etm_context){
		.context_id = cpu->guest_offset && !opts->vhe ? GUEST_PID : id,
		.vmid = id,
		.el = space == SIM_USER ? 0 : space == SIM_KERNEL && opts->vhe ? 2 : 1,
	};
}

static struct etm_context current_context(const struct sim_cpu *cpu)
{
	const struct sim_place *pc = &cpu->thread->pc;
	struct etm_context ctx = context_in(cpu, pc->prog->space);

	ctx.aarch32 = sim_place__insn(pc)->isa != SIM_A64;
	return ctx;
}

static void locate(struct sim_cpu *cpu)
{
	struct etm_context ctx = current_context(cpu);

	etm_encoder__locate(&cpu->encoder, trace_addr(&cpu->thread->pc), &ctx);
}

static bool is_seen(const struct sim_cpu *cpu)
{
	return !cpu->unseen && !cpu->in_alias;
}

static bool is_logged(const struct sim_cpu *cpu)
{
	return cpu->sim->opts.log && is_seen(cpu);
}

/* A waypoint or an exception has put the block in the trace. */
static void log_block(struct sim_cpu *cpu)
{
	struct sim *sim = cpu->sim;

	for (u32 i = 0; sim->opts.profile && is_seen(cpu) && i < cpu->block_len; i++)
		cpu->block.prog->insns[cpu->block.index + i].nr_runs++;
	for (u32 i = 0; is_logged(cpu) && i < cpu->block_len; i++, cpu->block.index++) {
		cpu->thread->nr_logged++;
		fprintf(sim->insn_log, "%d %" PRIx64 " %d %" PRIu64 "\n", cpu->thread->tid,
			sim_place__addr(&cpu->block), cpu->number,
			cpu->block_time + (i + 1) * sim->insn_ns);
	}
	cpu->block_len = 0;
}

static void log_branch(struct sim_cpu *cpu, u64 from, u64 to, const char *kind)
{
	if (is_logged(cpu)) {
		fprintf(cpu->sim->branch_log, "%d %" PRIx64 " %" PRIx64 " %s\n", cpu->thread->tid,
			from, to, kind);
	}
}

/* What the thread does next does not follow on from what it was last seen to do. */
static void log_start(struct sim_cpu *cpu)
{
	log_branch(cpu, 0, sim_place__addr(&cpu->thread->pc), "start");
}

void sim_cpu__timestamp(struct sim_cpu *cpu)
{
	enum sim_timestamps mode = cpu->sim->opts.timestamps;
	u64 counter = cpu->sim->now + cpu->sim->suspended - SIM_COUNTER_ZERO;

	if (mode == SIM_TIMESTAMPS_OFF || !cpu->synced)
		return;
	counter += mode == SIM_TIMESTAMPS_FOREIGN ? FOREIGN_COUNTER_OFFSET : -cpu->guest_offset;
	etm_encoder__timestamp(&cpu->encoder, mode == SIM_TIMESTAMPS_ZERO ? 0 : counter);
	cpu->timestamp_time = cpu->sim->now;
}

static void emit_sync(struct sim_cpu *cpu)
{
	struct etm_encoder_config config = cpu->encoder.config;

	if (cpu->muted)
		etm_encoder__init(&cpu->encoder, &config, cpu->encoder.sink);
	/* A loss in a shared sink lasts, for each of its CPUs, until that one's next sync. */
	if (cpu->unseen || cpu->nr_losses != cpu->sink->nr_losses)
		sim__doubt_stacks(cpu->sim);
	cpu->nr_losses = cpu->sink->nr_losses;
	cpu->muted = false;
	cpu->unseen = cpu->sim->unseen;
	cpu->synced = true;
	cpu->synced_while_off = !cpu->on;
	etm_encoder__sync(&cpu->encoder);
}

void sim_cpu__sync(struct sim_cpu *cpu)
{
	bool was_unseen = cpu->unseen;

	if (cpu->block_len && !was_unseen)
		sim_fail("a sync must come straight after a branch, or its block would be lost");
	cpu->block_len = 0;
	if (cpu->muted || !cpu->on) {
		/* The next traced instruction writes it. */
		cpu->on = false;
		cpu->synced = false;
		return;
	}
	emit_sync(cpu);
	locate(cpu);
	if (was_unseen)
		log_start(cpu);
	sim_cpu__timestamp(cpu);
}

void sim_cpu__sync_while_off(struct sim_cpu *cpu)
{
	if (cpu->on || !cpu->synced)
		sim_fail("trace must have started, and be off");
	emit_sync(cpu);
	etm_encoder__address(&cpu->encoder, UNTRACED_CODE);
	sim_cpu__timestamp(cpu);
}

/* The trace unit has been turned on. */
static void start_unit(struct sim_cpu *cpu)
{
	static const u8 address_zero[9] = { 0x9d };

	emit_sync(cpu);
	if (cpu->sim->opts.restarts)
		etm_encoder__bytes(&cpu->encoder, address_zero, sizeof(address_zero));
}

/* No decoder can know that a thread did nothing while it had the CPU with trace off. */
static void doubt_if_left_off(struct sim_cpu *cpu)
{
	const struct sim *sim = cpu->sim;

	if (cpu->enabled || !(cpu->was_enabled || sim->opts.snapshot))
		return;
	if (sim->now - cpu->off_time > MOMENT_NS ||
	    (cpu->was_enabled && sim->opts.snapshot && !sim_sideband__has_time(sim)))
		cpu->thread->ran_unseen = true;
}

/* Get the trace going for the code at the pc. Returns false if that is not traced. */
static bool enter(struct sim_cpu *cpu)
{
	bool was_in_alias = cpu->in_alias;
	struct etm_context ctx;

	cpu->in_alias = cpu->thread->pc.prog->alias;
	if (cpu->on && was_in_alias) {
		cpu->thread->ran_unseen |= cpu->sim->opts.strobe;
		log_start(cpu);
	}
	if (cpu->on)
		return true;
	if (cpu->unit == SIM_ETMV3 || cpu->unit == SIM_PTM)
		sim_fail("there is no encoder for ETMv3 or PTM: give the trace with 'bytes'");
	doubt_if_left_off(cpu);
	sim_aux__enable(cpu);
	if (!is_traced(cpu, &cpu->thread->pc))
		return false;

	if (!cpu->synced)
		start_unit(cpu);
	/* A decoder cannot tell these from the end of a pause. */
	if (cpu->sim->opts.strobe || (cpu->sim->opts.aux_action && cpu->synced_while_off))
		cpu->thread->ran_unseen = true;
	cpu->synced_while_off = false;
	ctx = current_context(cpu);
	etm_encoder__trace_on(&cpu->encoder, trace_addr(&cpu->thread->pc), &ctx);
	log_start(cpu);
	if (!cpu->sim->opts.late_timestamps)
		sim_cpu__timestamp(cpu);
	cpu->on = true;
	cpu->cycles = 0;
	if (cpu->sim->opts.count_gaps && cpu->waypoint_time)
		cpu->cycles = cpu->sim->now - cpu->waypoint_time;
	return true;
}

/* Account for @count instructions from the pc on, and move past them. */
static void retire(struct sim_cpu *cpu, u32 count)
{
	struct sim *sim = cpu->sim;

	if (enter(cpu)) {
		if (!cpu->block_len) {
			cpu->block = cpu->thread->pc;
			cpu->block_time = sim->now;
			if (sim->opts.log)
				sim_thread__log_stack(cpu->thread, sim->stack_log);
		}
		cpu->block_len += count;
		cpu->cycles += count * sim->insn_cycles;
	}
	cpu->thread->ran_unseen |= !cpu->on || cpu->unseen;
	cpu->thread->pc.index += count;
	sim->now += count * sim->insn_ns;
	sim->nr_insns += count;
}

static bool takes_chance(const struct sim_cpu *cpu, bool option)
{
	return option && cpu->unit == SIM_ETE && cpu->on && !cpu->in_alias &&
	       cpu->sim->nr_insns % RARITY == 0;
}

/* The CPU may start the next instruction afresh, which no program can notice. */
static void consider_replay(struct sim_cpu *cpu)
{
	if (!takes_chance(cpu, cpu->sim->opts.replays) || !cpu->block_len)
		return;
	log_block(cpu);
	etm_encoder__exception(&cpu->encoder, ETM_EXCEPTION_REPLAY, trace_addr(&cpu->thread->pc));
}

void sim_cpu__run_plain(struct sim_cpu *cpu, u32 count)
{
	if (count)
		retire(cpu, count);
}

/* The packets that may follow any waypoint or exception. */
static void end_waypoint(struct sim_cpu *cpu, bool timestamp)
{
	const struct sim_options *opts = &cpu->sim->opts;

	etm_encoder__cycles(&cpu->encoder, min_t(u64, cpu->cycles, UINT32_MAX));
	cpu->cycles = 0;
	cpu->waypoint_time = cpu->sim->now;
	if (timestamp || (opts->timestamp_period &&
			  cpu->sim->now - cpu->timestamp_time >= opts->timestamp_period))
		sim_cpu__timestamp(cpu);
	if (opts->sync_period && cpu->encoder.since_sync >= opts->sync_period && !cpu->muted)
		sim_cpu__sync(cpu);
}

static void pass_waypoint(struct sim_cpu *cpu, u64 from, bool taken)
{
	if (!cpu->on)
		return;
	log_block(cpu);
	if (taken)
		etm_encoder__taken(&cpu->encoder, ETM_WAYPOINT_OTHER, from, 0, 0);
	else
		etm_encoder__not_taken(&cpu->encoder);
	end_waypoint(cpu, false);
}

/* The pc is already past the branch. */
static void take_branch(struct sim_cpu *cpu, u64 from, struct sim_place to, enum etm_waypoint kind,
			const char *name)
{
	struct sim_thread *thread = cpu->thread;
	struct sim_place link = thread->pc;
	u32 count = cpu->block_len;

	if (to.prog->space != link.prog->space)
		sim_fail("a branch cannot change the exception level");
	if (kind == ETM_WAYPOINT_DIRECT_LINK || kind == ETM_WAYPOINT_INDIRECT_LINK)
		sim_thread__push(thread, (struct sim_frame){ link, SIM_FRAME_CALL });
	thread->pc = to;
	if (!cpu->on)
		return;
	log_block(cpu);
	log_branch(cpu, from & ~1ULL, sim_place__addr(&to), name);
	/* A Q element would not tell if a branch to the next instruction was taken. */
	if (takes_chance(cpu, cpu->sim->opts.q_elements) && trace_addr(&to) != trace_addr(&link))
		etm_encoder__q(&cpu->encoder, count, trace_addr(&to));
	else
		etm_encoder__taken(&cpu->encoder, kind, from, trace_addr(&to), trace_addr(&link));
	end_waypoint(cpu, false);
}

static struct sim_place return_target(struct sim_cpu *cpu)
{
	struct sim_place target = sim_thread__return(cpu->sim, cpu->thread);

	/* The trampoline makes a call only so that it can reach the vector by a return. */
	return cpu->in_alias ? cpu->thread->vector : target;
}

static void go_to_vector(struct sim_cpu *cpu, bool async)
{
	struct sim_program *trampoline = cpu->sim->trampoline;
	struct sim_thread *thread = cpu->thread;

	thread->vector = sim__find_place(cpu->sim, thread,
					 async ? "vmlinux:irq_vector" : "vmlinux:sync_vector");
	if (trampoline && sim_thread__in_user(thread))
		thread->pc = (struct sim_place){ trampoline, trampoline->base, 0 };
	else
		thread->pc = thread->vector;
}

/* Some trace units give an exception's target before the filter turns trace off. */
static void show_untraced_vector(struct sim_cpu *cpu)
{
	struct etm_context ctx = context_in(cpu, SIM_KERNEL);

	etm_encoder__locate(&cpu->encoder, UNTRACED_VECTOR, &ctx);
}

/* @handled is false when the kernel's side is neither traced nor simulated. */
static void take_exception(struct sim_cpu *cpu, enum etm_exception type, bool syscall, bool handled)
{
	bool async = type == ETM_EXCEPTION_IRQ || type == ETM_EXCEPTION_FIQ ||
		     type == ETM_EXCEPTION_SERROR;
	struct sim_thread *thread = cpu->thread;
	struct sim_place ret = thread->pc;
	bool traced = enter(cpu);

	if (handled) {
		sim_thread__push(thread, (struct sim_frame){
			ret, syscall ? SIM_FRAME_SYSCALL : SIM_FRAME_EXCEPTION });
		go_to_vector(cpu, async);
	}
	if (traced) {
		/* A call is blamed on its instruction, the rest on the one that they hold up. */
		struct sim_place from = ret;

		from.index -= type == ETM_EXCEPTION_CALL && from.index;
		log_block(cpu);
		log_branch(cpu, sim_place__addr(&from), handled ? sim_place__addr(&thread->pc) : 0,
			   syscall ? "syscall" : async ? "interrupt" : "exception");
		etm_encoder__exception(&cpu->encoder, type, trace_addr(&ret));
		cpu->on = handled;
		if (handled)
			locate(cpu);
		else if (cpu->sim->opts.restarts && cpu->sim->opts.levels == SIM_TRACE_USER)
			show_untraced_vector(cpu);
		end_waypoint(cpu, true);
	}
	if (!handled) {
		cpu->sim->now += SIM_KERNEL_NS;
		sim_thread__take_detour(thread);
	}
}

static bool kernel_is_traced(const struct sim_cpu *cpu)
{
	return cpu->sim->opts.levels != SIM_TRACE_USER;
}

void sim_cpu__exception(struct sim_cpu *cpu, enum etm_exception type)
{
	take_exception(cpu, type, false, kernel_is_traced(cpu));
}

void sim_cpu__signal(struct sim_cpu *cpu, const struct sim_place *handler)
{
	struct sim_thread *thread = cpu->thread;

	if (sim_thread__in_user(thread) && (cpu->on || kernel_is_traced(cpu)))
		sim_cpu__exception(cpu, ETM_EXCEPTION_IRQ);
	thread->detour.handler = *handler;
	sim_thread__take_detour(thread);
}

void sim_cpu__emulate(struct sim_cpu *cpu)
{
	struct sim_thread *thread = cpu->thread;

	if (!sim_thread__in_user(thread) || sim_place__insn(&thread->pc)->kind != SIM_PLAIN)
		sim_fail("only a program's instruction that does not branch can be emulated");
	thread->detour.skip = true;
	sim_cpu__exception(cpu, ETM_EXCEPTION_TRAP);
}

static void return_from_exception(struct sim_cpu *cpu, u64 from)
{
	struct sim_thread *thread = cpu->thread;
	const char *name = sim_thread__exception_return(thread);

	if (!cpu->on)
		return;
	log_block(cpu);
	etm_encoder__exception_return(&cpu->encoder);
	cpu->on = is_traced(cpu, &thread->pc);
	log_branch(cpu, from, cpu->on ? sim_place__addr(&thread->pc) : 0, name);
	if (cpu->on)
		locate(cpu);
	end_waypoint(cpu, true);
}

void sim_cpu__step(struct sim_cpu *cpu, bool taken, const struct sim_place *target)
{
	struct sim_thread *thread = cpu->thread;
	const struct sim_insn *insn = sim_place__insn(&thread->pc);
	struct sim_place direct = { thread->pc.prog, thread->pc.base, insn->target };
	u64 from = trace_addr(&thread->pc);

	if (insn->kind == SIM_END)
		sim_fail("thread %d runs off the end of %s", thread->tid, thread->pc.prog->name);
	if ((insn->kind == SIM_TSTART || insn->kind == SIM_TCOMMIT) && cpu->unit != SIM_ETE)
		sim_fail("only ETE traces transactions");
	consider_replay(cpu);
	retire(cpu, 1);

	switch (insn->kind) {
	case SIM_CONDITIONAL:
		if (taken)
			take_branch(cpu, from, direct, ETM_WAYPOINT_DIRECT, "jcc");
		else
			pass_waypoint(cpu, from, false);
		break;
	case SIM_JUMP:
		take_branch(cpu, from, direct, ETM_WAYPOINT_DIRECT, "jmp");
		break;
	case SIM_CALL:
		take_branch(cpu, from, direct, ETM_WAYPOINT_DIRECT_LINK, "call");
		break;
	case SIM_INDIRECT_JUMP:
		take_branch(cpu, from, *target, ETM_WAYPOINT_INDIRECT, "jmp");
		break;
	case SIM_INDIRECT_CALL:
		take_branch(cpu, from, *target, ETM_WAYPOINT_INDIRECT_LINK, "call");
		break;
	case SIM_RETURN:
		take_branch(cpu, from, return_target(cpu), ETM_WAYPOINT_INDIRECT, "return");
		break;
	case SIM_ERET:
		return_from_exception(cpu, from);
		break;
	case SIM_SVC:
	case SIM_HVC:
		sim_thread__system_call(thread);
		take_exception(cpu, ETM_EXCEPTION_CALL, insn->kind == SIM_SVC,
			       kernel_is_traced(cpu));
		break;
	case SIM_WFX:
		if (cpu->unit == SIM_ETE)
			pass_waypoint(cpu, from, true);
		break;
	case SIM_ISB:
		pass_waypoint(cpu, from, true);
		break;
	case SIM_TSTART:
		thread->transaction = thread->pc;
		pass_waypoint(cpu, from, true);
		if (cpu->on)
			etm_encoder__transaction_start(&cpu->encoder);
		break;
	case SIM_TCOMMIT:
		thread->transaction.prog = NULL;
		if (cpu->on)
			etm_encoder__transaction_commit(&cpu->encoder);
		break;
	case SIM_PLAIN:
	case SIM_END:
	default:
		break;
	}
}

void sim_cpu__leap(struct sim_cpu *cpu, const struct sim_place *target, enum sim_leap how)
{
	struct sim_thread *thread = cpu->thread;
	bool is_return = sim_place__insn(&thread->pc)->kind == SIM_RETURN;
	u64 from = trace_addr(&thread->pc);

	retire(cpu, 1);
	sim_thread__leap(thread, target, how);
	take_branch(cpu, from, *target, ETM_WAYPOINT_INDIRECT, is_return ? "return" : "jmp");
}

void sim_cpu__hypervisor(struct sim_cpu *cpu, const struct sim_place *target)
{
	bool calls = sim_place__insn(&cpu->thread->pc)->kind == SIM_HVC;

	if (calls)
		retire(cpu, 1);
	take_exception(cpu, calls ? ETM_EXCEPTION_CALL : ETM_EXCEPTION_IRQ, false, false);
	cpu->thread->pc = *target;
}

void sim_cpu__abort_transaction(struct sim_cpu *cpu)
{
	struct sim_thread *thread = cpu->thread;

	if (!thread->transaction.prog || !cpu->on)
		sim_fail("thread %d is not in a traced transaction", thread->tid);
	thread->pc = thread->transaction;
	thread->transaction.prog = NULL;
	cpu->block_len = 0;
	etm_encoder__transaction_fail(&cpu->encoder);
	locate(cpu);
}

void sim_cpu__leave(struct sim_cpu *cpu)
{
	/* No later packet will show that a return went where the return stack said. */
	if (cpu->on && !cpu->block_len && cpu->encoder.return_implied)
		etm_encoder__address(&cpu->encoder, trace_addr(&cpu->thread->pc));
	if (cpu->block_len)
		take_exception(cpu, ETM_EXCEPTION_IRQ, false, false);
	else if (cpu->on)
		sim_cpu__timestamp(cpu);
	cpu->on = false;
}

void sim_cpu__pause(struct sim_cpu *cpu)
{
	if (cpu->sim->opts.aux_action) {
		/* An overflow interrupt turns the trace unit off, and drains a shared sink. */
		if (cpu->on && sim_thread__in_user(cpu->thread))
			take_exception(cpu, ETM_EXCEPTION_IRQ, false, false);
		sim_cpu__leave(cpu);
		etm_encoder__flush(&cpu->encoder);
		if (cpu->enabled && cpu->sink->formatted && cpu->sink->users == 1)
			sim_aux__drain(cpu, 0);
		cpu->synced = false;
	} else if (cpu->block_len) {
		sim_fail("a pause must come straight after a branch, or its block would be lost");
	}
	cpu->on = false;
	cpu->paused = true;
}

void sim_cpu__lose(struct sim_cpu *cpu, bool mute)
{
	sim__doubt_stacks(cpu->sim);
	cpu->sink->has_loss = true;
	cpu->sink->nr_losses++;
	etm_encoder__flush(&cpu->encoder);
	cpu->unseen = true;
	cpu->muted |= mute;
}

void sim_cpu__overflow(struct sim_cpu *cpu)
{
	etm_encoder__overflow(&cpu->encoder);
	sim_cpu__lose(cpu, true);
	sim__log_loss(cpu->sim, cpu, "overflow");
}

void sim_cpu__bad_packet(struct sim_cpu *cpu)
{
	static const u8 reserved_header = 0x08;

	etm_encoder__bytes(&cpu->encoder, &reserved_header, 1);
	sim_cpu__lose(cpu, false);
	sim__log_loss(cpu->sim, cpu, "damage");
}

void sim_cpu__stop(struct sim_cpu *cpu, u64 aux_flags)
{
	sim_cpu__leave(cpu);
	if (cpu->enabled) {
		cpu->was_enabled = true;
		cpu->off_time = cpu->sim->now;
	}
	sim_aux__disable(cpu, aux_flags);
	cpu->synced = false;
}

static void set_thread(struct sim_cpu *cpu, struct sim_thread *next)
{
	/* A loss is known only by its AUX record, and without time not even by that. */
	if (cpu->sink->has_loss ||
	    (cpu->sink->nr_losses && cpu->sim->opts.timestamps != SIM_TIMESTAMPS_ON))
		sim__doubt_stacks(cpu->sim);
	if (cpu->thread && cpu->sim->opts.snapshot) {
		doubt_if_left_off(cpu);
		cpu->thread->ran_unseen |= !cpu->enabled && !cpu->was_enabled;
	}
	cpu->was_enabled = false;
	cpu->off_time = cpu->sim->now;
	sim_sideband__switch(cpu, cpu->thread, next);
	if (cpu->thread)
		cpu->thread->cpu = NULL;
	cpu->thread = next;
	if (next)
		next->cpu = cpu;
}

/* The trace runs on, and shows only a new context ID. */
static void switch_in_traced_kernel(struct sim_cpu *cpu, struct sim_thread *next)
{
	if (cpu->block_len)
		sim_fail("a traced context switch must come straight after an isb or a branch");
	if (next->pc.prog->space != SIM_KERNEL) {
		sim_thread__push(next, (struct sim_frame){ next->pc, SIM_FRAME_EXCEPTION });
		next->ran_unseen = true;
	}
	next->pc = cpu->thread->pc;
	sim_cpu__timestamp(cpu);
	set_thread(cpu, next);
	locate(cpu);
	log_start(cpu);
	sim_cpu__timestamp(cpu);
}

void sim_cpu__switch(struct sim_cpu *cpu, struct sim_thread *next)
{
	const struct sim_options *opts = &cpu->sim->opts;
	bool runs_on = opts->system_wide || (opts->fast_switch && cpu->thread && next);
	bool in_kernel = cpu->on && cpu->thread->pc.prog->space == SIM_KERNEL;

	if (cpu->thread == next)
		return;
	if (next && next->cpu)
		sim_cpu__switch(next->cpu, NULL);
	if (next && in_kernel && runs_on) {
		switch_in_traced_kernel(cpu, next);
		return;
	}

	if (cpu->on && !in_kernel)
		take_exception(cpu, ETM_EXCEPTION_IRQ, false, false);
	if (runs_on)
		sim_cpu__leave(cpu);
	else
		sim_cpu__stop(cpu, 0);
	set_thread(cpu, next);
}
