// SPDX-License-Identifier: GPL-2.0
/* The simulated machine's threads, and what is mapped in their processes. */
#include <inttypes.h>
#include <limits.h>
#include <string.h>

#include "sim.h"

struct sim_thread *sim__find_thread(struct sim *sim, u64 tid)
{
	for (size_t i = 0; i < sim->nr_threads; i++) {
		if ((u64)sim->threads[i]->tid == tid)
			return sim->threads[i];
	}
	sim_fail("there is no thread %" PRIu64, tid);
}

/* A NULL @process asks for a new one. */
static struct sim_thread *add_thread(struct sim *sim, struct sim_process *process, u64 tid)
{
	struct sim_thread *thread = sim_alloc(sizeof(*thread));

	if (tid > INT_MAX)
		sim_fail("%" PRIu64 " is too large for a thread ID", tid);
	for (size_t i = 0; i < sim->nr_threads; i++) {
		if ((u64)sim->threads[i]->tid == tid)
			sim_fail("there is a thread %" PRIu64 " already", tid);
	}
	if (!process) {
		process = sim_alloc(sizeof(*process));
		process->pid = tid;
	}
	thread->process = process;
	thread->tid = tid;
	thread->contained = sim->opts.context_id == SIM_CONTEXT_ID_ABSENT;
	if (sim->opts.per_thread)
		thread->buffer = sim_aux__add_buffer(sim, -1, tid);
	*sim_append(sim->threads, sim->nr_threads) = thread;
	return thread;
}

void sim__mmap(struct sim *sim, struct sim_thread *thread, struct sim_program *prog, u64 base,
	       bool recorded)
{
	struct sim_place map = { .prog = prog, .base = base };

	if (prog->space != SIM_USER)
		sim_fail("%s is a kernel", prog->name);
	*sim_append(thread->process->maps, thread->process->nr_maps) = map;
	if (recorded)
		sim_sideband__mmap(sim, thread, &map);
}

static bool entered_kernel(const struct sim_stack *stack)
{
	for (size_t i = 0; i < stack->depth; i++) {
		if (stack->frames[i].kind != SIM_FRAME_CALL)
			return true;
	}
	return false;
}

void sim__exec(struct sim *sim, struct sim_thread *thread, struct sim_program *prog)
{
	struct sim_place entry = { .prog = prog, .base = prog->base };

	if (thread->pc.prog && thread->pc.prog->space == SIM_KERNEL) {
		/* The kernel carries on, and returns to the new program. */
		if (!entered_kernel(&thread->stack))
			sim_fail("the thread did not enter the kernel from a program");
		/* A decoder may drop the old program's calls from here on. */
		thread->ran_unseen = true;
	} else {
		if (thread->cpu)
			sim_cpu__leave(thread->cpu);
		thread->pc = entry;
	}
	thread->detour = (struct sim_detour){ .entry = entry };
	sim_thread__take_detour(thread);
	thread->process->nr_maps = 0;
	sim_sideband__comm(sim, thread, prog->name, true);
	sim__mmap(sim, thread, prog, prog->base, true);
}

struct sim_thread *sim__add_process(struct sim *sim, u64 pid, struct sim_program *prog)
{
	struct sim_thread *thread = add_thread(sim, NULL, pid);

	sim__exec(sim, thread, prog);
	return thread;
}

struct sim_thread *sim__clone(struct sim *sim, struct sim_thread *parent, u64 tid, bool fork)
{
	struct sim_thread *child = add_thread(sim, fork ? NULL : parent->process, tid);

	child->pc = parent->pc;
	for (size_t i = 0; fork && i < parent->process->nr_maps; i++) {
		const struct sim_place *map = &parent->process->maps[i];

		sim__mmap(sim, child, map->prog, map->base, false);
	}
	for (size_t i = 0; fork && i < parent->stack.depth; i++)
		sim_thread__push(child, parent->stack.frames[i]);
	child->ran_unseen = true;
	child->contained = parent->contained;
	sim_sideband__fork(sim, parent, child);
	return child;
}

static bool find_in(struct sim_place *place, const char *name)
{
	const char *colon = strchr(name, ':');

	if (colon && (strncmp(place->prog->name, name, colon - name) ||
		      place->prog->name[colon - name]))
		return false;
	return sim_program__find(place->prog, colon ? colon + 1 : name, &place->index);
}

struct sim_place sim__find_place(struct sim *sim, const struct sim_thread *thread, const char *name)
{
	struct sim_place place;

	for (size_t i = thread->process->nr_maps; i--;) {
		place = thread->process->maps[i];
		if (find_in(&place, name))
			return place;
	}
	for (size_t i = 0; i < sim->nr_programs; i++) {
		place.prog = sim->programs[i];
		place.base = place.prog->base;
		if (place.prog->space != SIM_USER && find_in(&place, name))
			return place;
	}
	sim_fail("thread %d has no label '%s'", thread->tid, name);
}
