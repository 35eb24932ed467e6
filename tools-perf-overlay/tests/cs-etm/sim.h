/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A simulated Arm machine under "perf record". It runs programs, and writes
 * both the perf.data that would result and a log of what really executed.
 *
 *   sim-task.c      threads and their address spaces
 *   sim-stack.c     their call stacks
 *   sim-cpu.c       execution, which drives encoder.c and the log
 *   sim-aux.c       sinks and AUX buffers: the CoreSight drivers' part
 *   sim-sideband.c  the kernel's other records
 *   sim-metadata.c  AUXTRACE_INFO
 *   sim-file.c      the file or pipe that holds the records
 *
 * It shares no definition of the trace or the metadata with the decoder, so
 * that a mistake there cannot hide itself.
 */
#ifndef PERF_TESTS_CS_ETM_SIM_H
#define PERF_TESTS_CS_ETM_SIM_H

#include <linux/bits.h>

#include "encoder.h"
#include "sim-options.h"
#include "sim-program.h"

#define SIM_PMU_TYPE		9
#define SIM_IDS_PER_SINK	0x6f
#define SIM_START_TIME		1000000000ULL
/* The trace's counter runs at 1 GHz, and was 0 at this perf time. */
#define SIM_COUNTER_ZERO	400000000ULL
/* How long the untraced kernel takes over an exception, or to write a record. */
#define SIM_KERNEL_NS		1000

#define SIM_USER_BASE		0x400000ULL
#define SIM_KERNEL_BASE		0xffff800080000000ULL
#define SIM_MODULE_BASE		0xffff80007a000000ULL
#define SIM_TRAMPOLINE_BASE	0xffffffffff3f4000ULL

/* Each event has one sample ID, which is its value here. */
enum sim_event { SIM_EVENT_TRACE = 1, SIM_EVENT_TRACKING, SIM_EVENT_CPU_CLOCK, SIM_EVENT_SLOWER };

/* An instruction of a program that is loaded at @base. */
struct sim_place {
	struct sim_program *prog;
	u64 base;
	u32 index;
};

static inline const struct sim_insn *sim_place__insn(const struct sim_place *place)
{
	return &place->prog->insns[place->index];
}

static inline u64 sim_place__addr(const struct sim_place *place)
{
	return place->base + sim_place__insn(place)->offset;
}

struct sim_process {
	int pid;
	struct sim_place *maps;	/* the newest last */
	size_t nr_maps;
};

enum sim_frame_kind {
	SIM_FRAME_CALL,
	SIM_FRAME_SYSCALL,
	SIM_FRAME_EXCEPTION,
	SIM_FRAME_SIGNAL,
	SIM_FRAME_SIGRETURN,	/* a signal whose handler has returned */
};

struct sim_frame {
	struct sim_place resume;
	enum sim_frame_kind kind;
};

struct sim_stack {
	struct sim_frame *frames;
	size_t depth;
};

/* What the kernel does to a thread on its way back to user space, in this order. */
struct sim_detour {
	struct sim_place entry;		/* of a new program */
	bool sigreturn;
	bool restart;			/* the system call is made again */
	bool skip;			/* the instruction was emulated */
	struct sim_place handler;	/* of a signal */
};

/* How a branch leaves its function for another that it did not call. */
enum sim_leap {
	SIM_LEAP_UNWIND,	/* longjmp, or a C++ throw */
	SIM_LEAP_SWAP,		/* swapcontext */
	SIM_LEAP_SET,		/* setcontext */
};

/* Whether a CPU will stall in its next stop, and what a sink that it drains then keeps. */
enum sim_hold { SIM_HOLD_NOT, SIM_HOLD_REPEAT, SIM_HOLD_EMPTY };

/* One AUX buffer. Positions count all the bytes ever written to it. */
struct sim_buffer {
	int idx, cpu, tid;
	struct sim_bytes bytes;	/* those that end at @head and may still be read */
	u64 head;
	u64 tail;		/* the oldest byte that is neither saved nor overwritten */
	u64 saved;		/* the end of the last AUXTRACE */
	bool has_hw_id[SIM_MAX_CPUS];
};

struct sim_thread {
	struct sim_process *process;
	int tid;
	struct sim_place pc, transaction;
	struct sim_place vector;	/* where the trampoline leads */
	struct sim_place fixup;		/* where the newest exception will return instead */
	struct sim_stack stack;
	struct sim_stack *parked;	/* by swapcontext */
	size_t nr_parked;
	struct sim_detour detour;
	struct sim_cpu *cpu;
	struct sim_buffer *buffer;
	bool contained;			/* it is in a PID namespace */

	u64 nr_logged;			/* instructions */
	size_t unseen_depth;		/* no decoder can know the oldest frames, up to here */
	bool ran_unseen, stack_logged;
	bool may_hop;			/* it may seem to have coroutines of longjmp */
};

static inline bool sim_thread__in_user(const struct sim_thread *thread)
{
	return thread->pc.prog->space == SIM_USER;
}

struct sim_sink {
	u32 id;
	bool formatted;
	unsigned int users;
	struct etm_formatter formatter;
	struct sim_bytes bytes;
	bool is_cut, has_loss;
	u64 nr_losses;
	size_t cut;
	u64 flags;		/* for the next AUX record */
	bool stopped;		/* it was drained by a CPU that had yet to let go of it */
	struct sim_bytes stale;	/* what it gives if it is drained again in that state */
};

struct sim_cpu {
	struct sim *sim;
	int number;
	enum sim_unit unit;
	u8 trace_id;
	struct sim_sink *sink;
	struct sim_buffer *buffer;
	struct etm_encoder encoder;
	struct sim_thread *thread;

	bool enabled;		/* the event is scheduled in */
	enum sim_hold hold;
	bool undrained;		/* it has made trace since its sink was last drained */
	bool was_enabled;	/* it has been since the last switch, and then stopped */
	u64 off_time;		/* that of the last switch or stop */
	u64 guest_offset;	/* CNTVOFF_EL2 */
	bool announced;		/* there has been an ITRACE_START */
	bool synced;
	bool on;		/* the last instruction was traced */
	u64 nr_losses;		/* the sink's, at the last sync */
	bool paused;
	bool synced_while_off;	/* since the last Trace On */
	bool in_alias;		/* no decoder can read the code that runs */
	bool muted;		/* packets are thrown away, until the next sync */
	bool unseen;		/* no decoder can tell what runs, until the next sync */

	/* The instructions since the last waypoint, which the trace does not show yet. */
	struct sim_place block;
	u32 block_len;
	u64 block_time, cycles, timestamp_time, waypoint_time;
};

struct sim_file {
	FILE *out;
	u64 data_offset, offset;
	struct sim_bytes index;
	bool in_zstd_frame;
};

struct sim {
	struct sim_options opts;
	const char *dir;
	struct sim_file file;
	struct sim_bytes ring;	/* the kernel's records that perf has yet to read */
	FILE *insn_log, *branch_log, *stack_log, *loss_log;

	struct sim_program **programs, *kernel, *guest, *trampoline;
	size_t nr_programs;
	struct sim_thread **threads;
	size_t nr_threads;
	struct sim_cpu *cpus;
	size_t nr_cpus;
	struct sim_sink **sinks;
	size_t nr_sinks;
	struct sim_buffer **buffers;
	size_t nr_buffers;

	u64 now, insn_ns, insn_cycles;
	u64 suspended;		/* how far the counter has run ahead of perf's clock */
	u64 nr_insns, nr_trace_bytes;
	u32 misdated_type;	/* the next record of this type gets the false time */
	u64 false_time;
	bool unseen;		/* not even a sync ends a CPU's unseen stretch */
};

/* sim.c. Options and programs come between init and start. */
void sim__init(struct sim *sim, const char *dir);
struct sim_program *sim__add_program(struct sim *sim, const char *name, enum sim_space space);
struct sim_program *sim__add_module(struct sim *sim, const char *name);
/* KPTI's way into the kernel and out again, which runs at an address that has no map. */
struct sim_program *sim__add_trampoline(struct sim *sim);
void sim__start(struct sim *sim);
struct sim_cpu *sim__find_cpu(struct sim *sim, u64 number);
/* Note that trace was lost, in a way that a decoder can notice. */
void sim__log_loss(struct sim *sim, const struct sim_cpu *cpu, const char *kind);
void sim__suspend(struct sim *sim, u64 duration);
void sim__finish(struct sim *sim);

/* sim-task.c */
struct sim_thread *sim__find_thread(struct sim *sim, u64 tid);
struct sim_thread *sim__add_process(struct sim *sim, u64 pid, struct sim_program *prog);
/* A new thread of @parent's process or, if @fork, a new process. */
struct sim_thread *sim__clone(struct sim *sim, struct sim_thread *parent, u64 tid, bool fork);
void sim__exec(struct sim *sim, struct sim_thread *thread, struct sim_program *prog);
void sim__mmap(struct sim *sim, struct sim_thread *thread, struct sim_program *prog, u64 base,
	       bool recorded);
/* Look "[PROGRAM:]LABEL[+BYTES]" up in the thread's maps, newest first, then in the kernels. */
struct sim_place sim__find_place(struct sim *sim, const struct sim_thread *thread,
				 const char *name);

/* sim-stack.c */
void sim_thread__push(struct sim_thread *thread, struct sim_frame frame);
/* Undo the newest call, and return where that leads. */
struct sim_place sim_thread__return(struct sim *sim, struct sim_thread *thread);
/* Undo the newest exception, move the pc, and return the branch's name for the log. */
const char *sim_thread__exception_return(struct sim_thread *thread);
void sim_thread__system_call(struct sim_thread *thread);
/* Carry out thread->detour, unless the thread has yet to leave the kernel. */
void sim_thread__take_detour(struct sim_thread *thread);
void sim_thread__leap(struct sim_thread *thread, const struct sim_place *target, enum sim_leap how);
/* Where trace is lost, a decoder may fear that any thread ran unseen. */
void sim__doubt_stacks(struct sim *sim);
/* Log the callers of the instructions that follow, if they have changed. */
void sim_thread__log_stack(struct sim_thread *thread, FILE *log);

/* sim-cpu.c. Put @thread on @cpu; NULL leaves the CPU idle. */
void sim_cpu__switch(struct sim_cpu *cpu, struct sim_thread *thread);
/* Execute @count instructions, all SIM_PLAIN. */
void sim_cpu__run_plain(struct sim_cpu *cpu, u32 count);
/* Execute one. A conditional branch needs @taken, an indirect jump or call @target. */
void sim_cpu__step(struct sim_cpu *cpu, bool taken, const struct sim_place *target);
/* Execute an indirect jump or a return that goes to @target, and changes the stack. */
void sim_cpu__leap(struct sim_cpu *cpu, const struct sim_place *target, enum sim_leap how);
void sim_cpu__exception(struct sim_cpu *cpu, enum etm_exception type);
/* Deliver a signal: by an interrupt, unless the thread is in the kernel or has just been. */
void sim_cpu__signal(struct sim_cpu *cpu, const struct sim_place *handler);
/* The next instruction traps, and the kernel returns to the one after it. */
void sim_cpu__emulate(struct sim_cpu *cpu);
/* An HVC or an interrupt leads to a hypervisor that is not traced, and that goes to @target. */
void sim_cpu__hypervisor(struct sim_cpu *cpu, const struct sim_place *target);
void sim_cpu__abort_transaction(struct sim_cpu *cpu);
void sim_cpu__timestamp(struct sim_cpu *cpu);
void sim_cpu__sync(struct sim_cpu *cpu);
/* A sync point that comes while the CPU runs code that is filtered out. */
void sim_cpu__sync_while_off(struct sim_cpu *cpu);
/* The thread runs on untraced, until cpu->paused is cleared. */
void sim_cpu__pause(struct sim_cpu *cpu);
/* Leave the traced code, by an interrupt if some instructions are not yet in the trace. */
void sim_cpu__leave(struct sim_cpu *cpu);
/* Lose what runs up to the next sync: if @mute, because its packets are never stored. */
void sim_cpu__lose(struct sim_cpu *cpu, bool mute);
/* The same, after a packet that gives the loss away. */
void sim_cpu__overflow(struct sim_cpu *cpu);
void sim_cpu__bad_packet(struct sim_cpu *cpu);
/* Leave, and schedule the event out. */
void sim_cpu__stop(struct sim_cpu *cpu, u64 aux_flags);

/* sim-aux.c. The flags are PERF_AUX_FLAG_*, and this one: */
#define SIM_AUX_NO_RECORD BIT_ULL(63)
void sim_aux__init(struct sim *sim);
struct sim_buffer *sim_aux__add_buffer(struct sim *sim, int cpu, int tid);
void sim_aux__enable(struct sim_cpu *cpu);
/* Let go of the sink, at the end of a stop that cpu->hold has stalled. */
void sim_aux__release(struct sim_cpu *cpu);
void sim_aux__disable(struct sim_cpu *cpu, u64 flags);
/* Move the sink's bytes to the AUX buffer, and write an AUX record. */
void sim_aux__drain(struct sim_cpu *cpu, u64 flags);
/* All trace so far will have been overwritten when the next snapshot is taken. */
void sim_aux__cut(struct sim *sim);
/* The CPU's TRBE is full. It takes no more trace until it is drained and there is a sync. */
void sim_aux__fill(struct sim_cpu *cpu);
/* The CPU's shared sink has overwritten the trace that it held. */
enum sim_lap { SIM_LAP_BARRIER, SIM_LAP_NO_BARRIER, SIM_LAP_CUT_FRAME };
void sim_aux__lap(struct sim_cpu *cpu, enum sim_lap how);
/* One pass of perf record over its buffers, in which it saves the AUX data if @aux. */
void sim_aux__read(struct sim *sim, bool aux, u64 overlap);

/* sim-sideband.c. @thread is the one that the kernel was running for. */
bool sim_sideband__has_time(const struct sim *sim);
void sim_sideband__comm(struct sim *sim, struct sim_thread *thread, const char *comm, bool exec);
void sim_sideband__anon(struct sim *sim, struct sim_thread *thread, u64 start, u64 size);
void sim_sideband__mmap(struct sim *sim, struct sim_thread *thread, const struct sim_place *map);
void sim_sideband__kernel_mmap(struct sim *sim, struct sim_program *kernel);
void sim_sideband__fork(struct sim *sim, struct sim_thread *thread, struct sim_thread *child);
void sim_sideband__exit(struct sim *sim, struct sim_thread *thread);
void sim_sideband__switch(struct sim_cpu *cpu, struct sim_thread *prev, struct sim_thread *next);
void sim_sideband__text_poke(struct sim *sim, struct sim_thread *thread,
			     const struct sim_place *place, const struct sim_insn *old);
void sim_sideband__sample(struct sim_cpu *cpu);
void sim_sideband__slower(struct sim_cpu *cpu, const struct sim_place *function, u64 length);
void sim_sideband__itrace_start(struct sim_cpu *cpu);
void sim_sideband__hw_id(struct sim_cpu *cpu, u64 hw_id);
void sim_sideband__aux(struct sim_cpu *cpu, u64 offset, u64 size, u64 flags);

/* sim-metadata.c */
void sim_metadata__write(struct sim *sim);

/* sim-file.c */
void sim_file__open(struct sim *sim);
/* A record of perf's own, with no sample ID. */
void sim_file__record(struct sim *sim, u32 type, const void *body, size_t size);
void sim_file__flush_ring(struct sim *sim);
void sim_file__auxtrace(struct sim *sim, const struct sim_buffer *buffer, u64 size);
void sim_file__close(struct sim *sim);

#endif /* PERF_TESTS_CS_ETM_SIM_H */
