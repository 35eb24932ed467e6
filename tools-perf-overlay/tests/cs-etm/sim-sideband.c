// SPDX-License-Identifier: GPL-2.0
/* The records that the kernel would write to the data ring. */
#include <string.h>
#include <sys/mman.h>
#include <linux/kernel.h>
#include <linux/perf_event.h>

#include "sim.h"

#define COMM_LEN		16
#define HOST_PID		(-1)
#define DEFAULT_GUEST_PID	0

/* Who and where a record is from. A NULL thread is the idle task. */
struct source {
	struct sim *sim;
	const struct sim_thread *thread;
	const struct sim_cpu *cpu;
	enum sim_event event;
	size_t start;
};

bool sim_sideband__has_time(const struct sim *sim)
{
	return !sim->opts.per_thread || sim->opts.timestamps != SIM_TIMESTAMPS_OFF ||
	       sim->opts.cpu_clock;
}

static u16 cpu_mode(const struct sim_program *prog)
{
	static const u16 modes[] = {
		[SIM_USER]		= PERF_RECORD_MISC_USER,
		[SIM_KERNEL]		= PERF_RECORD_MISC_KERNEL,
		[SIM_GUEST_KERNEL]	= PERF_RECORD_MISC_GUEST_KERNEL,
	};

	return modes[prog->space];
}

static void add_task(struct sim *sim, const struct sim_thread *thread)
{
	sim_bytes__add_u32(&sim->ring, thread ? thread->process->pid : 0);
	sim_bytes__add_u32(&sim->ring, thread ? thread->tid : 0);
}

static void add_name(struct sim *sim, const char *name, size_t len)
{
	sim_bytes__add(&sim->ring, name, len);
	sim_bytes__add(&sim->ring, "", 1);
	sim_bytes__align(&sim->ring, 8);
}

static struct source begin(struct sim *sim, const struct sim_thread *thread, u32 type, u16 misc)
{
	struct perf_event_header header = { .type = type, .misc = misc };
	struct source source = {
		.sim = sim,
		.thread = thread,
		.cpu = thread ? thread->cpu : NULL,
		.event = SIM_EVENT_TRACKING,
		.start = sim->ring.len,
	};

	sim_bytes__add(&sim->ring, &header, sizeof(header));
	return source;
}

static void set_size(const struct source *source)
{
	struct sim_bytes *ring = &source->sim->ring;
	struct perf_event_header *header = (void *)(ring->data + source->start);

	header->size = ring->len - source->start;
}

static void add_task_time_cpu(const struct source *source, u64 time)
{
	struct sim *sim = source->sim;

	add_task(sim, source->thread);
	if (sim_sideband__has_time(sim))
		sim_bytes__add_u64(&sim->ring, time);
	sim_bytes__add_u32(&sim->ring, (source->cpu ?: sim->cpus)->number);
	sim_bytes__add_u32(&sim->ring, 0);
}

/* Add the sample ID. No record shares its time with an instruction. */
static void end(const struct source *source)
{
	struct sim *sim = source->sim;
	const struct perf_event_header *header = (void *)(sim->ring.data + source->start);
	u32 type = header->type == PERF_RECORD_SWITCH_CPU_WIDE ? PERF_RECORD_SWITCH : header->type;
	u64 time = sim->now + SIM_KERNEL_NS / 2;

	if (type == sim->misdated_type) {
		time = sim->false_time;
		sim->misdated_type = 0;
	}
	add_task_time_cpu(source, time);
	sim_bytes__add_u64(&sim->ring, source->event);
	set_size(source);
	sim->now += SIM_KERNEL_NS;
}

void sim_sideband__comm(struct sim *sim, struct sim_thread *thread, const char *comm, bool exec)
{
	struct source source = begin(sim, thread, PERF_RECORD_COMM,
				     exec ? PERF_RECORD_MISC_COMM_EXEC : 0);

	add_task(sim, thread);
	add_name(sim, comm, strnlen(comm, COMM_LEN - 1));
	end(&source);
}

static void add_mmap(struct sim *sim, struct sim_thread *thread, const struct sim_place *map,
		     u64 pgoff, const char *path)
{
	bool build_id = sim->opts.build_ids == SIM_BUILD_IDS_MMAP && map->prog->name;
	struct source source = begin(sim, thread, PERF_RECORD_MMAP2, cpu_mode(map->prog) |
				     (build_id ? PERF_RECORD_MISC_MMAP_BUILD_ID : 0));
	int machine = map->prog == sim->guest ? DEFAULT_GUEST_PID : HOST_PID;
	u8 identity[4 + SIM_BUILD_ID_SIZE] = { 0 };

	if (build_id) {
		identity[0] = SIM_BUILD_ID_SIZE;
		memcpy(identity + 4, map->prog->build_id, SIM_BUILD_ID_SIZE);
	}
	sim_bytes__add_u32(&sim->ring, thread ? thread->process->pid : machine);
	sim_bytes__add_u32(&sim->ring, thread ? thread->tid : 0);
	sim_bytes__add_u64(&sim->ring, map->base);
	sim_bytes__add_u64(&sim->ring, roundup(map->prog->size + map->prog->hole, SIM_PAGE_SIZE));
	sim_bytes__add_u64(&sim->ring, pgoff);
	sim_bytes__add(&sim->ring, identity, sizeof(identity));
	sim_bytes__add_u32(&sim->ring, PROT_READ | PROT_EXEC);
	sim_bytes__add_u32(&sim->ring, MAP_PRIVATE);
	add_name(sim, path, strlen(path));
	end(&source);
}

void sim_sideband__mmap(struct sim *sim, struct sim_thread *thread, const struct sim_place *map)
{
	add_mmap(sim, thread, map, SIM_TEXT_OFFSET, map->prog->path);
}

void sim_sideband__anon(struct sim *sim, struct sim_thread *thread, u64 start, u64 size)
{
	struct sim_program memory = { .space = SIM_USER, .size = size };
	struct sim_place map = { .prog = &memory, .base = start };

	add_mmap(sim, thread, &map, start, "//anon");
}

void sim_sideband__kernel_mmap(struct sim *sim, struct sim_program *kernel)
{
	struct sim_place map = { .prog = kernel, .base = kernel->base };

	if (kernel->module)
		add_mmap(sim, NULL, &map, 0, kernel->path);
	else if (kernel == sim->guest)
		add_mmap(sim, NULL, &map, map.base, "[guest.kernel.kallsyms]_text");
	else
		add_mmap(sim, NULL, &map, map.base, "[kernel.kallsyms]_text");
}

static void add_task_event(struct sim *sim, u32 type, struct sim_thread *parent,
			   struct sim_thread *child)
{
	struct source source = begin(sim, parent, type, 0);

	sim_bytes__add_u32(&sim->ring, child->process->pid);
	sim_bytes__add_u32(&sim->ring, parent->process->pid);
	sim_bytes__add_u32(&sim->ring, child->tid);
	sim_bytes__add_u32(&sim->ring, parent->tid);
	sim_bytes__add_u64(&sim->ring, sim->now + SIM_KERNEL_NS / 2);
	end(&source);
}

void sim_sideband__fork(struct sim *sim, struct sim_thread *thread, struct sim_thread *child)
{
	add_task_event(sim, PERF_RECORD_FORK, thread, child);
}

void sim_sideband__exit(struct sim *sim, struct sim_thread *thread)
{
	add_task_event(sim, PERF_RECORD_EXIT, thread, thread);
}

static void add_switch(struct sim_cpu *cpu, struct sim_thread *thread, struct sim_thread *other,
		       u16 misc)
{
	struct sim *sim = cpu->sim;
	bool wide = sim->opts.system_wide;
	struct source source;

	if (!sim->opts.switch_events || (!wide && !thread))
		return;
	source = begin(sim, thread, wide ? PERF_RECORD_SWITCH_CPU_WIDE : PERF_RECORD_SWITCH, misc);
	source.cpu = cpu;
	if (wide)
		add_task(sim, other);
	end(&source);
}

void sim_sideband__switch(struct sim_cpu *cpu, struct sim_thread *prev, struct sim_thread *next)
{
	add_switch(cpu, prev, next, PERF_RECORD_MISC_SWITCH_OUT);
	add_switch(cpu, next, prev, 0);
}

void sim_sideband__text_poke(struct sim *sim, struct sim_thread *thread,
			     const struct sim_place *place, const struct sim_insn *old)
{
	struct source source = begin(sim, thread, PERF_RECORD_TEXT_POKE, PERF_RECORD_MISC_KERNEL);
	u16 lengths[2] = { old->size, old->size };
	u8 bytes[8];

	sim_insn__store(old, bytes);
	sim_insn__store(sim_place__insn(place), bytes + old->size);
	sim_bytes__add_u64(&sim->ring, sim_place__addr(place));
	sim_bytes__add(&sim->ring, lengths, sizeof(lengths));
	sim_bytes__add(&sim->ring, bytes, 2 * old->size);
	sim_bytes__align(&sim->ring, 8);
	end(&source);
}

void sim_sideband__sample(struct sim_cpu *cpu)
{
	const struct sim_place *pc = &cpu->thread->pc;
	struct sim *sim = cpu->sim;
	struct source source = begin(sim, cpu->thread, PERF_RECORD_SAMPLE, cpu_mode(pc->prog));

	sim_bytes__add_u64(&sim->ring, SIM_EVENT_CPU_CLOCK);
	sim_bytes__add_u64(&sim->ring, sim_place__addr(pc));
	add_task_time_cpu(&source, sim->now + SIM_KERNEL_NS / 2);
	set_size(&source);
	sim->now += SIM_KERNEL_NS;
}

void sim_sideband__slower(struct sim_cpu *cpu, const struct sim_place *function, u64 length)
{
	struct sim *sim = cpu->sim;
	struct source source = begin(sim, cpu->thread, PERF_RECORD_SAMPLE,
				     cpu_mode(function->prog));

	sim_bytes__add_u64(&sim->ring, SIM_EVENT_SLOWER);
	sim_bytes__add_u64(&sim->ring, sim_place__addr(function));
	add_task_time_cpu(&source, sim->now);
	sim_bytes__add_u64(&sim->ring, length);
	set_size(&source);
}

static struct source begin_trace_record(struct sim_cpu *cpu, u32 type)
{
	struct source source = begin(cpu->sim, cpu->thread, type, 0);

	source.cpu = cpu;
	source.event = SIM_EVENT_TRACE;
	return source;
}

void sim_sideband__itrace_start(struct sim_cpu *cpu)
{
	struct source source = begin_trace_record(cpu, PERF_RECORD_ITRACE_START);

	add_task(cpu->sim, cpu->thread);
	end(&source);
}

void sim_sideband__hw_id(struct sim_cpu *cpu, u64 hw_id)
{
	struct source source = begin_trace_record(cpu, PERF_RECORD_AUX_OUTPUT_HW_ID);

	sim_bytes__add_u64(&cpu->sim->ring, hw_id);
	end(&source);
}

void sim_sideband__aux(struct sim_cpu *cpu, u64 offset, u64 size, u64 flags)
{
	struct source source = begin_trace_record(cpu, PERF_RECORD_AUX);

	sim_bytes__add_u64(&cpu->sim->ring, offset);
	sim_bytes__add_u64(&cpu->sim->ring, size);
	sim_bytes__add_u64(&cpu->sim->ring, flags);
	end(&source);
}
