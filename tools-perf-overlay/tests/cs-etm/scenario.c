// SPDX-License-Identifier: GPL-2.0
/*
 * perf test -w cs_etm_scenario FILE DIR [OPTION...]
 *
 * Compile a trace scenario to a perf.data and its ELF files. The language is
 * described in tests/shell/cs-etm/README.
 */
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>
#include <linux/perf_event.h>

#include "../tests.h"
#include "sim.h"

/* Instructions that one step of "run" may take: a step that takes more never ends. */
#define MAX_STEP 10000000

struct scenario {
	struct sim sim;
	const char * const *extra_options;
	int nr_extra_options;
	bool started;
	struct sim_program *program;	/* being assembled */
	bool missing, stale;
	struct sim_cpu *cpu;
	struct sim_thread *thread;
};

static void do_statements(struct scenario *scn, char *text);

static struct sim_thread *current_thread(struct scenario *scn)
{
	if (!scn->thread)
		sim_fail("there is no current thread: start a process first");
	return scn->thread;
}

/* The current thread's CPU. A thread that is on none is put on the one last named. */
static struct sim_cpu *current_cpu(struct scenario *scn)
{
	if (!current_thread(scn)->cpu)
		sim_cpu__switch(scn->cpu, scn->thread);
	return scn->thread->cpu;
}

static struct sim_cpu *enabled_cpu(struct scenario *scn)
{
	struct sim_cpu *cpu = current_cpu(scn);

	sim_aux__enable(cpu);
	return cpu;
}

static struct sim_place parse_place(struct scenario *scn, char **text)
{
	return sim__find_place(&scn->sim, current_thread(scn), sim_need_word(text, "a label"));
}

static u64 parse_number(char **text, const char *what)
{
	return sim_number(sim_need_word(text, what));
}

static struct sim_program *parse_program(struct scenario *scn, char **text)
{
	const char *name = sim_need_word(text, "a program");

	for (size_t i = 0; i < scn->sim.nr_programs; i++) {
		if (!strcmp(scn->sim.programs[i]->name, name))
			return scn->sim.programs[i];
	}
	sim_fail("there is no program '%s'", name);
}

static u64 parse_base(const char *word)
{
	u64 base = sim_number(word);

	if (base % SIM_PAGE_SIZE)
		sim_fail("%s is not on a page boundary", word);
	return base;
}

static void do_record(struct scenario *scn, char **text)
{
	for (const char *word; (word = sim_word(text));)
		sim_options__parse(&scn->sim.opts, word);
}

static void do_code(struct scenario *scn, char **text)
{
	const char *word = sim_need_word(text, "a name");
	enum sim_space space = !strcmp(word, "vmlinux") ? SIM_KERNEL :
			       !strcmp(word, "guest") ? SIM_GUEST_KERNEL : SIM_USER;

	if (!strcmp(word, "trampoline"))
		scn->program = sim__add_trampoline(&scn->sim);
	else if (!strcmp(strrchr(word, '.') ?: "", ".ko"))
		scn->program = sim__add_module(&scn->sim, word);
	else
		scn->program = sim__add_program(&scn->sim, word, space);
	scn->missing = scn->program->alias;
	scn->stale = false;
	while ((word = sim_word(text))) {
		if (sim_value(word, "at"))
			scn->program->base = parse_base(sim_value(word, "at"));
		else if (sim_value(word, "path"))
			scn->program->path = sim_format("%s", sim_value(word, "path"));
		else if (!strcmp(word, "missing"))
			scn->missing = true;
		else if (!strcmp(word, "stale"))
			scn->stale = true;
		else if (!strcmp(word, "pie"))
			scn->program->hole = 16 * SIM_PAGE_SIZE;
		else if (!strcmp(word, "stripped"))
			scn->program->table = SIM_UNWIND_TABLE;
		else if (!strcmp(word, "stripped-go"))
			scn->program->table = SIM_GO_TABLE;
		else
			sim_fail("unexpected '%s'", word);
	}
}

static void end_code(struct scenario *scn)
{
	sim_program__link(scn->program);
	sim_program__write_elf(scn->program, scn->missing ? NULL : scn->sim.dir);
	/* The recording names a build other than the one on disk. */
	if (scn->stale)
		scn->program->build_id[0] ^= 0xff;
	scn->program = NULL;
}

static void do_process(struct scenario *scn, char **text)
{
	u64 pid = parse_number(text, "a process ID");

	scn->thread = sim__add_process(&scn->sim, pid, parse_program(scn, text));
}

static void do_thread(struct scenario *scn, char **text)
{
	struct sim_thread *child = sim__clone(&scn->sim, current_thread(scn),
					      parse_number(text, "a thread ID"), false);

	child->pc = parse_place(scn, text);
}

static void do_fork(struct scenario *scn, char **text)
{
	sim__clone(&scn->sim, current_thread(scn), parse_number(text, "a process ID"), true);
}

static void do_exec(struct scenario *scn, char **text)
{
	sim__exec(&scn->sim, current_thread(scn), parse_program(scn, text));
}

static void do_mmap(struct scenario *scn, char **text)
{
	struct sim_program *prog = parse_program(scn, text);
	u64 base = prog->base;
	bool recorded = true;

	for (const char *word; (word = sim_word(text));) {
		if (sim_value(word, "at"))
			base = parse_base(sim_value(word, "at"));
		else if (!strcmp(word, "unrecorded"))
			recorded = false;
		else
			sim_fail("unexpected '%s'", word);
	}
	sim__mmap(&scn->sim, current_thread(scn), prog, base, recorded);
}

static void do_anon(struct scenario *scn, char **text)
{
	u64 start = parse_number(text, "an address");

	sim_sideband__anon(&scn->sim, current_thread(scn), start, parse_number(text, "a size"));
}

static void do_comm(struct scenario *scn, char **text)
{
	const char *comm = sim_unescape(sim_need_word(text, "a name"));

	sim_sideband__comm(&scn->sim, current_thread(scn), comm, false);
}

static void do_contain(struct scenario *scn, char **text __maybe_unused)
{
	current_thread(scn)->contained = true;
}

static void do_exit(struct scenario *scn, char **text __maybe_unused)
{
	struct sim_cpu *cpu = current_thread(scn)->cpu;

	if (cpu && scn->sim.opts.system_wide)
		sim_cpu__leave(cpu);
	else if (cpu)
		sim_cpu__stop(cpu, 0);
	sim_sideband__exit(&scn->sim, scn->thread);
	if (cpu)
		sim_cpu__switch(cpu, NULL);
	scn->thread = NULL;
}

static void do_poke(struct scenario *scn, char **text)
{
	struct sim_place place = parse_place(scn, text);
	struct sim_insn old = *sim_place__insn(&place);

	if (place.prog->space != SIM_KERNEL)
		sim_fail("only the kernel can be poked");
	sim_program__patch(place.prog, place.index, strsep(text, ""));
	sim_sideband__text_poke(&scn->sim, scn->thread, &place, &old);
}

static void do_sample(struct scenario *scn, char **text __maybe_unused)
{
	if (!scn->sim.opts.cpu_clock)
		sim_fail("a sample needs 'record cpu-clock'");
	sim_sideband__sample(current_cpu(scn));
}

static void do_slower(struct scenario *scn, char **text)
{
	struct sim_place function = parse_place(scn, text);

	if (!scn->sim.opts.snapshot_slower)
		sim_fail("a slow call needs 'record snapshot-slower'");
	sim_sideband__slower(current_cpu(scn), &function,
			     sim_duration(sim_need_word(text, "a time")));
}

static void do_on(struct scenario *scn, char **text)
{
	const char *cpu = sim_need_word(text, "cpuN"), *tid = sim_need_word(text, "a thread ID");

	if (strncmp(cpu, "cpu", 3))
		sim_fail("expected cpuN, not '%s'", cpu);
	scn->cpu = sim__find_cpu(&scn->sim, sim_number(cpu + 3));
	scn->thread = strcmp(tid, "idle") ? sim__find_thread(&scn->sim, sim_number(tid)) : NULL;
	sim_cpu__switch(scn->cpu, scn->thread);
}

enum choice { NO_CHOICE, CHOOSE_WAY, CHOOSE_TARGET };

static enum choice choice_at(const struct sim_place *pc)
{
	enum sim_insn_kind kind = sim_place__insn(pc)->kind;

	if (kind == SIM_INDIRECT_JUMP || kind == SIM_INDIRECT_CALL)
		return CHOOSE_TARGET;
	return kind == SIM_CONDITIONAL ? CHOOSE_WAY : NO_CHOICE;
}

/* Execute the next instruction, which must not need a choice. */
static void step_without_choice(struct sim_cpu *cpu, u64 *steps)
{
	const struct sim_place *pc = &cpu->thread->pc;

	if (choice_at(pc) != NO_CHOICE) {
		sim_fail("the branch on line %u needs %s", sim_place__insn(pc)->line,
			 choice_at(pc) == CHOOSE_WAY ? "T or N" : "@LABEL");
	}
	if (++*steps > MAX_STEP)
		sim_fail("still running after %d instructions", MAX_STEP);
	sim_cpu__step(cpu, false, NULL);
}

static void run_through_choice(struct sim_cpu *cpu, bool taken, const struct sim_place *target)
{
	u64 steps = 0;

	while (choice_at(&cpu->thread->pc) != (target ? CHOOSE_TARGET : CHOOSE_WAY))
		step_without_choice(cpu, &steps);
	sim_cpu__step(cpu, taken, target);
}

static void run_through_leap(struct sim_cpu *cpu, const struct sim_place *target, enum sim_leap how)
{
	const struct sim_place *pc = &cpu->thread->pc;
	u64 steps = 0;

	while (sim_place__insn(pc)->kind != SIM_INDIRECT_JUMP &&
	       sim_place__insn(pc)->kind != SIM_RETURN)
		step_without_choice(cpu, &steps);
	sim_cpu__leap(cpu, target, how);
}

static void do_leap(struct scenario *scn, char **text, enum sim_leap how)
{
	struct sim_place target = parse_place(scn, text);

	run_through_leap(current_cpu(scn), &target, how);
}

static void do_unwind(struct scenario *scn, char **text)
{
	do_leap(scn, text, SIM_LEAP_UNWIND);
}

static void do_swap_stack(struct scenario *scn, char **text)
{
	do_leap(scn, text, SIM_LEAP_SWAP);
}

static void do_set_stack(struct scenario *scn, char **text)
{
	do_leap(scn, text, SIM_LEAP_SET);
}

static void do_run(struct scenario *scn, char **text)
{
	struct sim_cpu *cpu = current_cpu(scn);
	const struct sim_place *pc = &scn->thread->pc;
	const char *word = sim_need_word(text, "T, N, @LABEL, a count or 'to LABEL'");
	struct sim_place place;

	do {
		u64 steps = 0;

		if (!word[strspn(word, "TN")]) {
			for (; *word; word++)
				run_through_choice(cpu, *word == 'T', NULL);
		} else if (*word == '@') {
			place = sim__find_place(&scn->sim, scn->thread, word + 1);
			run_through_choice(cpu, true, &place);
		} else if (!strcmp(word, "to")) {
			place = parse_place(scn, text);
			do {
				step_without_choice(cpu, &steps);
			} while (pc->prog != place.prog || pc->index != place.index);
		} else {
			for (u64 count = sim_number(word); count; count--)
				step_without_choice(cpu, &steps);
		}
	} while ((word = sim_word(text)));
}

static void do_irq(struct scenario *scn, char **text __maybe_unused)
{
	sim_cpu__exception(current_cpu(scn), ETM_EXCEPTION_IRQ);
}

static void do_exception(struct scenario *scn, char **text)
{
	static const char * const names[] = {
		"trap", "serror", "alignment", "insn-fault", "data-fault", "fiq", "breakpoint",
		"watchpoint", NULL
	};
	static const enum etm_exception types[] = {
		ETM_EXCEPTION_TRAP, ETM_EXCEPTION_SERROR, ETM_EXCEPTION_ALIGNMENT,
		ETM_EXCEPTION_INSN_FAULT, ETM_EXCEPTION_DATA_FAULT, ETM_EXCEPTION_FIQ,
		ETM_EXCEPTION_INSN_DEBUG, ETM_EXCEPTION_DATA_DEBUG,
	};

	sim_cpu__exception(current_cpu(scn),
			   types[sim_choice(sim_need_word(text, "a kind of exception"), names)]);
}

static void do_signal(struct scenario *scn, char **text)
{
	struct sim_place handler = parse_place(scn, text);

	sim_cpu__signal(current_cpu(scn), &handler);
}

static void do_restart(struct scenario *scn, char **text __maybe_unused)
{
	current_thread(scn)->detour.restart = true;
	sim_thread__take_detour(scn->thread);
}

static void do_emulate(struct scenario *scn, char **text __maybe_unused)
{
	sim_cpu__emulate(current_cpu(scn));
}

static void do_fixup(struct scenario *scn, char **text)
{
	struct sim_cpu *cpu = current_cpu(scn);
	struct sim_place place = parse_place(scn, text);

	if (!sim_thread__in_user(cpu->thread))
		cpu->thread->fixup = place;
	else if (!cpu->on)
		cpu->thread->pc = place;
	else
		sim_fail("a fixup must follow an exception");
}

static void do_abort(struct scenario *scn, char **text __maybe_unused)
{
	sim_cpu__abort_transaction(current_cpu(scn));
}

static void do_jump(struct scenario *scn, char **text)
{
	if (current_thread(scn)->cpu)
		sim_cpu__leave(scn->thread->cpu);
	scn->thread->pc = parse_place(scn, text);
	scn->thread->ran_unseen = true;
}

static void do_eret_to(struct scenario *scn, char **text)
{
	struct sim_frame frame = { parse_place(scn, text), SIM_FRAME_EXCEPTION };

	sim_thread__push(scn->thread, frame);
}

static void do_hypervisor(struct scenario *scn, char **text)
{
	struct sim_place target = parse_place(scn, text);

	sim_cpu__hypervisor(current_cpu(scn), &target);
}

static void do_cntvoff(struct scenario *scn, char **text)
{
	const char *word = sim_need_word(text, "a time");

	current_cpu(scn)->guest_offset = *word == '-' ? -sim_duration(word + 1) :
							sim_duration(word);
}

static void do_at(struct scenario *scn, char **text)
{
	u64 time = SIM_START_TIME + sim_duration(sim_need_word(text, "a time"));

	if (time < scn->sim.now)
		sim_fail("it is %" PRIu64 "ns already", (u64)(scn->sim.now - SIM_START_TIME));
	scn->sim.now = time;
}

static void do_wait(struct scenario *scn, char **text)
{
	scn->sim.now += sim_duration(sim_need_word(text, "a time"));
}

static void do_suspend(struct scenario *scn, char **text)
{
	sim__suspend(&scn->sim, sim_duration(sim_need_word(text, "a time")));
}

static void do_misdate(struct scenario *scn, char **text)
{
	static const char * const names[] = { "switch", "mmap", "comm", "aux", NULL };
	static const u32 types[] = {
		PERF_RECORD_SWITCH, PERF_RECORD_MMAP2, PERF_RECORD_COMM, PERF_RECORD_AUX,
	};

	scn->sim.misdated_type = types[sim_choice(sim_need_word(text, "a kind of record"), names)];
	scn->sim.false_time = sim_duration(sim_need_word(text, "a time"));
}

static void do_pace(struct scenario *scn, char **text)
{
	scn->sim.insn_ns = sim_duration(sim_need_word(text, "a time"));
	scn->sim.insn_cycles = parse_number(text, "a number of cycles");
}

static void do_timestamp(struct scenario *scn, char **text __maybe_unused)
{
	if (current_cpu(scn)->block_len)
		sim_fail("a timestamp dates the last branch, so it must come straight after one");
	sim_cpu__timestamp(current_cpu(scn));
}

static void do_sync(struct scenario *scn, char **text __maybe_unused)
{
	sim_cpu__sync(current_cpu(scn));
}

static void do_sync_while_off(struct scenario *scn, char **text __maybe_unused)
{
	sim_cpu__sync_while_off(current_cpu(scn));
}

static void do_pause(struct scenario *scn, char **text __maybe_unused)
{
	sim_cpu__pause(current_cpu(scn));
}

static void do_resume(struct scenario *scn, char **text __maybe_unused)
{
	current_cpu(scn)->paused = false;
}

static u64 parse_aux_flags(char **text)
{
	static const char * const names[] = { "truncated", "partial", "collision", "lost", NULL };
	static const u64 values[] = {
		PERF_AUX_FLAG_TRUNCATED, PERF_AUX_FLAG_PARTIAL, PERF_AUX_FLAG_COLLISION,
		SIM_AUX_NO_RECORD,
	};
	u64 flags = 0;

	for (const char *word; (word = sim_word(text));)
		flags |= values[sim_choice(word, names)];
	return flags;
}

static void do_stop(struct scenario *scn, char **text)
{
	sim_cpu__stop(enabled_cpu(scn), parse_aux_flags(text));
}

static void do_drain(struct scenario *scn, char **text)
{
	struct sim_cpu *cpu = enabled_cpu(scn);

	etm_encoder__flush(&cpu->encoder);
	sim_aux__drain(cpu, parse_aux_flags(text));
}

static void do_hold(struct scenario *scn, char **text)
{
	static const char * const names[] = { "repeat", "empty", NULL };
	struct sim_cpu *cpu = enabled_cpu(scn);

	if (!cpu->sink->formatted)
		sim_fail("only a shared sink can be held");
	cpu->hold = SIM_HOLD_REPEAT + sim_choice(sim_word(text) ?: names[0], names);
}

static void do_release(struct scenario *scn, char **text __maybe_unused)
{
	if (!scn->cpu->hold || scn->cpu->enabled)
		sim_fail("'release' must follow 'hold' and a stop");
	sim_aux__release(scn->cpu);
}

static void do_read(struct scenario *scn, char **text __maybe_unused)
{
	sim_aux__read(&scn->sim, !scn->sim.opts.snapshot, 0);
}

static void do_snapshot(struct scenario *scn, char **text)
{
	const char *word = sim_word(text), *overlap = word ? sim_value(word, "overlap") : "0";

	if (!scn->sim.opts.snapshot)
		sim_fail("a snapshot needs 'record snapshot'");
	if (!overlap)
		sim_fail("unexpected '%s'", word);
	for (size_t i = 0; i < scn->sim.nr_cpus; i++)
		sim_cpu__stop(&scn->sim.cpus[i], 0);
	sim_aux__read(&scn->sim, true, sim_number(overlap));
}

static void do_cut(struct scenario *scn, char **text __maybe_unused)
{
	if (!scn->sim.opts.snapshot)
		sim_fail("a cut needs 'record snapshot'");
	sim_aux__cut(&scn->sim);
}

static void do_fill(struct scenario *scn, char **text __maybe_unused)
{
	sim_aux__fill(enabled_cpu(scn));
}

static void do_lap(struct scenario *scn, char **text)
{
	static const char * const names[] = { "barrier", "no-barrier", "cut-frame", NULL };

	sim_aux__lap(enabled_cpu(scn), sim_choice(sim_word(text) ?: names[0], names));
}

static void set_unseen(struct sim *sim, bool unseen)
{
	sim->unseen = unseen;
	for (size_t i = 0; i < sim->nr_cpus; i++)
		sim->cpus[i].unseen = unseen;
}

static void do_unseen(struct scenario *scn, char **text __maybe_unused)
{
	set_unseen(&scn->sim, true);
}

static void do_seen(struct scenario *scn, char **text __maybe_unused)
{
	set_unseen(&scn->sim, false);
}

static void do_overflow(struct scenario *scn, char **text __maybe_unused)
{
	sim_cpu__overflow(enabled_cpu(scn));
}

static void do_lose(struct scenario *scn, char **text __maybe_unused)
{
	sim_cpu__lose(enabled_cpu(scn), true);
}

static void do_damage(struct scenario *scn, char **text __maybe_unused)
{
	sim_cpu__bad_packet(enabled_cpu(scn));
}

static struct sim_bytes parse_hex(char **text)
{
	struct sim_bytes bytes = { .len = 0 };

	for (const char *word; (word = sim_word(text));) {
		for (const char *pair = word; *pair; pair += 2) {
			u8 byte;

			if (!isxdigit(pair[0]) || !isxdigit(pair[1]) ||
			    sscanf(pair, "%2hhx", &byte) != 1)
				sim_fail("'%s' is not pairs of hex digits", word);
			sim_bytes__add(&bytes, &byte, 1);
		}
	}
	return bytes;
}

static void do_bytes(struct scenario *scn, char **text)
{
	struct sim_bytes bytes = parse_hex(text);

	etm_encoder__bytes(&enabled_cpu(scn)->encoder, bytes.data, bytes.len);
}

static void do_pad(struct scenario *scn, char **text)
{
	struct sim_cpu *cpu = enabled_cpu(scn);
	u8 ignore_packets[256];

	memset(ignore_packets, 0x70, sizeof(ignore_packets));
	for (u64 left = parse_number(text, "a number of bytes"), len; left; left -= len) {
		len = min_t(u64, left, sizeof(ignore_packets));
		etm_encoder__bytes(&cpu->encoder, ignore_packets, len);
	}
}

/* The sink's bytes, once it holds all that the CPU has made. */
static struct sim_bytes *settled_sink(struct scenario *scn)
{
	struct sim_cpu *cpu = enabled_cpu(scn);

	etm_encoder__flush(&cpu->encoder);
	if (cpu->sink->formatted)
		etm_formatter__flush(&cpu->sink->formatter);
	return &cpu->sink->bytes;
}

static void do_sink_bytes(struct scenario *scn, char **text)
{
	struct sim_bytes bytes = parse_hex(text);

	sim_bytes__add(settled_sink(scn), bytes.data, bytes.len);
}

static void do_drop(struct scenario *scn, char **text)
{
	struct sim_bytes *bytes = settled_sink(scn);
	u64 count = parse_number(text, "a number of bytes");

	if (count > bytes->len)
		sim_fail("the sink holds only %zu bytes", bytes->len);
	bytes->len -= count;
}

static void do_repeat(struct scenario *scn, char **text)
{
	u64 count = parse_number(text, "a count");
	const char *body = strsep(text, "");
	char *copy = sim_format("%s", body);

	for (; count; count--)
		do_statements(scn, memcpy(copy, body, strlen(body) + 1));
}

static const struct command {
	const char *name;
	void (*run)(struct scenario *scn, char **text);
} commands[] = {
	{ "record", do_record },	{ "code", do_code },

	{ "process", do_process },	{ "thread", do_thread },	{ "fork", do_fork },
	{ "exec", do_exec },		{ "mmap", do_mmap },		{ "comm", do_comm },
	{ "exit", do_exit },		{ "poke", do_poke },		{ "sample", do_sample },
	{ "contain", do_contain },	{ "anon", do_anon },		{ "slower", do_slower },

	{ "on", do_on },		{ "run", do_run },		{ "irq", do_irq },
	{ "exception", do_exception },	{ "abort", do_abort },		{ "jump", do_jump },
	{ "eret-to", do_eret_to },	{ "repeat", do_repeat },	{ "cntvoff", do_cntvoff },
	{ "hypervisor", do_hypervisor },

	{ "unwind", do_unwind },	{ "swap-stack", do_swap_stack },
	{ "set-stack", do_set_stack },	{ "signal", do_signal },	{ "restart", do_restart },
	{ "emulate", do_emulate },	{ "fixup", do_fixup },

	{ "at", do_at },		{ "wait", do_wait },		{ "pace", do_pace },
	{ "timestamp", do_timestamp },	{ "sync", do_sync },		{ "suspend", do_suspend },
	{ "misdate", do_misdate },	{ "pause", do_pause },		{ "resume", do_resume },
	{ "sync-while-off", do_sync_while_off },

	{ "stop", do_stop },		{ "drain", do_drain },		{ "read", do_read },
	{ "snapshot", do_snapshot },	{ "cut", do_cut },		{ "hold", do_hold },
	{ "release", do_release },

	{ "unseen", do_unseen },	{ "seen", do_seen },		{ "overflow", do_overflow },
	{ "lose", do_lose },		{ "damage", do_damage },	{ "bytes", do_bytes },
	{ "sink-bytes", do_sink_bytes }, { "drop", do_drop },		{ "pad", do_pad },
	{ "fill", do_fill },		{ "lap", do_lap },
};

static void start(struct scenario *scn)
{
	if (scn->started)
		return;
	for (int i = 0; i < scn->nr_extra_options; i++)
		sim_options__parse(&scn->sim.opts, scn->extra_options[i]);
	sim__start(&scn->sim);
	scn->cpu = scn->sim.cpus;
	scn->started = true;
}

static void do_command(struct scenario *scn, char *text)
{
	const char *name = sim_word(&text);

	if (!name)
		return;
	for (const struct command *cmd = commands; cmd < commands + ARRAY_SIZE(commands); cmd++) {
		if (strcmp(name, cmd->name))
			continue;
		if (cmd->run != do_record && cmd->run != do_code)
			start(scn);
		else if (scn->started)
			sim_fail("'%s' must come before anything happens", name);
		cmd->run(scn, &text);
		if (text)
			sim_need_end(&text);
		return;
	}
	sim_fail("unknown command '%s'", name);
}

static bool starts_with_word(const char *text, const char *word)
{
	text += strspn(text, " \t");
	return !strncmp(text, word, strlen(word)) && strchr(" \t\r\n", text[strlen(word)]);
}

static void do_statements(struct scenario *scn, char *text)
{
	while (text) {
		/* "repeat" takes the rest of the line. */
		char *statement = strsep(&text, starts_with_word(text, "repeat") ? "" : ";");

		if (!scn->program) {
			do_command(scn, statement);
		} else if (starts_with_word(statement, "end")) {
			sim_word(&statement);
			sim_need_end(&statement);
			end_code(scn);
		} else {
			sim_program__assemble(scn->program, statement);
		}
	}
}

static int cs_etm_scenario(int argc, const char **argv)
{
	struct scenario scn = { .extra_options = argv + 2, .nr_extra_options = argc - 2 };
	char line[1024];
	FILE *file;

	sim_origin = (struct sim_origin){ .file = "cs_etm_scenario" };
	if (argc < 2)
		sim_fail("expected FILE DIR [OPTION...]");
	sim_origin.file = argv[0];
	file = fopen(argv[0], "r");
	if (!file)
		sim_fail("%m");
	sim__init(&scn.sim, argv[1]);

	/* The checks that end the file, and its variants, are the shell test's to read. */
	while (fgets(line, sizeof(line), file) && !starts_with_word(line, "check")) {
		sim_origin.line++;
		if (!strchr(line, '\n') && !feof(file))
			sim_fail("a line is text of at most %zu bytes", sizeof(line) - 2);
		line[strcspn(line, "#")] = '\0';
		if (!starts_with_word(line, "variant"))
			do_statements(&scn, line);
	}
	if (ferror(file))
		sim_fail("%m");
	fclose(file);
	if (scn.program)
		sim_fail("the code of %s has no 'end'", scn.program->name);
	if (!scn.started)
		sim_fail("nothing happens in this scenario");
	sim__finish(&scn.sim);
	return 0;
}

DEFINE_WORKLOAD(cs_etm_scenario);
