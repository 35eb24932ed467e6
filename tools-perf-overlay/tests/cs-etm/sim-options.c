// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>

#include "sim-options.h"

#define CHOICES(...) ((const char * const []){ __VA_ARGS__, NULL })
#define FIELD(name) offsetof(struct sim_options, name)

enum option_type { FLAG, NUMBER, DURATION, CHOICE };

static const struct option_spec {
	const char *key;
	enum option_type type;
	size_t field;
	const char * const *choices;
} specs[] = {
	{ "per-thread",		FLAG,		FIELD(per_thread), NULL },
	{ "system-wide",	FLAG,		FIELD(system_wide), NULL },
	{ "pipe",		FLAG,		FIELD(pipe), NULL },
	{ "compress",		FLAG,		FIELD(compress), NULL },
	{ "snapshot",		FLAG,		FIELD(snapshot), NULL },
	{ "vhe",		FLAG,		FIELD(vhe), NULL },
	{ "return-stack",	FLAG,		FIELD(return_stack), NULL },
	{ "branch-broadcast",	FLAG,		FIELD(branch_broadcast), NULL },
	{ "source-address",	FLAG,		FIELD(source_address), NULL },
	{ "late-timestamps",	FLAG,		FIELD(late_timestamps), NULL },
	{ "switch-events",	FLAG,		FIELD(switch_events), NULL },
	{ "cpu-clock",		FLAG,		FIELD(cpu_clock), NULL },
	{ "snapshot-slower",	FLAG,		FIELD(snapshot_slower), NULL },
	{ "aux-first",		FLAG,		FIELD(aux_first), NULL },
	{ "idle-frame",		FLAG,		FIELD(idle_frame), NULL },
	{ "one-start",		FLAG,		FIELD(one_start), NULL },
	{ "log",		FLAG,		FIELD(log), NULL },
	{ "profile",		FLAG,		FIELD(profile), NULL },
	{ "restarts",		FLAG,		FIELD(restarts), NULL },
	{ "strobe",		FLAG,		FIELD(strobe), NULL },
	{ "aux-action",		FLAG,		FIELD(aux_action), NULL },
	{ "fast-switch",	FLAG,		FIELD(fast_switch), NULL },
	{ "count-gaps",		FLAG,		FIELD(count_gaps), NULL },
	{ "timestamp-markers",	FLAG,		FIELD(timestamp_markers), NULL },
	{ "q-elements",		FLAG,		FIELD(q_elements), NULL },
	{ "replays",		FLAG,		FIELD(replays), NULL },
	{ "timestamp-delay",	NUMBER,		FIELD(timestamp_delay), NULL },
	{ "speculation",	NUMBER,		FIELD(speculation), NULL },
	{ "sync-zeros",		NUMBER,		FIELD(sync_zeros), NULL },
	{ "header",		NUMBER,		FIELD(header), NULL },
	{ "claim-cpus",		NUMBER,		FIELD(claim_cpus), NULL },
	{ "cycles",		NUMBER,		FIELD(cycles), NULL },
	{ "sync-period",	NUMBER,		FIELD(sync_period), NULL },
	{ "aux-offset",		NUMBER,		FIELD(aux_offset), NULL },
	{ "file-offset",	NUMBER,		FIELD(file_offset), NULL },
	{ "timestamp-period",	DURATION,	FIELD(timestamp_period), NULL },
	{ "trace",		CHOICE,		FIELD(levels), CHOICES("user", "kernel", "all") },
	{ "build-ids",		CHOICE,		FIELD(build_ids),
	  CHOICES("mmap", "header", "none") },
	{ "context-id",		CHOICE,		FIELD(context_id),
	  CHOICES("default", "on", "off", "absent", "foreign", "zero") },
	{ "index",		CHOICE,		FIELD(index),
	  CHOICES("perf", "none", "empty", "simpleperf") },
	{ "timestamps",		CHOICE,		FIELD(timestamps),
	  CHOICES("default", "off", "on", "undeclared", "foreign", "zero") },
};

static const char * const units[] = { "ete", "etmv4", "etmv3", "ptm", NULL };
static const char * const hw_ids[] = { "0", "0.1", "none", NULL };

static const char * const cpu_number_keys[] = {
	"id", "params", "claim-params", "MAGIC", "CPU", "HW_ID",
	"ETMCR", "ETMTRACEIDR", "ETMCCER", "ETMIDR",
	"TRCCONFIGR", "TRCTRACEIDR", "TRCIDR0", "TRCIDR1", "TRCIDR2", "TRCIDR8",
	"TRCAUTHSTATUS", "TRCDEVARCH", "TS_SOURCE",
};

void sim_options__init(struct sim_options *opts)
{
	*opts = (struct sim_options){
		.cpus[0] = true,
		.switch_events = true,
		.idle_frame = true,
		.log = true,
		.header = 2,
		.sync_period = 4096,
	};
}

static int parse_cpu(const char *text, char **end)
{
	unsigned long cpu = strtoul(text, end, 10);

	if (!isdigit(*text) || cpu >= SIM_MAX_CPUS)
		sim_fail("'%s' is not a CPU from 0 to %d", text, SIM_MAX_CPUS - 1);
	return cpu;
}

static void parse_cpu_list(struct sim_options *opts, const char *list)
{
	char *end;

	memset(opts->cpus, 0, sizeof(opts->cpus));
	for (const char *next = list; ; next = end + 1) {
		int first = parse_cpu(next, &end);
		int last = *end == '-' ? parse_cpu(end + 1, &end) : first;

		if (last < first || (*end && *end != ','))
			sim_fail("'%s' is not a list of CPUs", list);
		while (first <= last)
			opts->cpus[first++] = true;
		if (!*end)
			return;
	}
}

static int parse_sink(const char *word)
{
	if (!strcmp(word, "trbe"))
		return -1;
	if (!strcmp(word, "etr"))
		return 0;
	if (strncmp(word, "etr", 3) || sim_number(word + 3) >= SIM_MAX_CPUS)
		sim_fail("'%s' is not trbe, or etr0 to etr%d", word, SIM_MAX_CPUS - 1);
	return sim_number(word + 3);
}

/* Check the value now, while a mistake can still be given its line. */
static bool is_cpu_option(const char *key, const char *value)
{
	for (size_t i = 0; i < ARRAY_SIZE(cpu_number_keys); i++) {
		if (!strcmp(key, cpu_number_keys[i])) {
			sim_number(value);
			return true;
		}
	}
	if (!strcmp(key, "unit"))
		sim_choice(value, units);
	else if (!strcmp(key, "hw-id"))
		sim_choice(value, hw_ids);
	else if (!strcmp(key, "sink"))
		parse_sink(value);
	else
		return false;
	return true;
}

static bool parse_cpu_option(struct sim_options *opts, const char *word)
{
	struct sim_cpu_option option = { .cpu = -1 };
	char *key = sim_format("%s", word), *equals = strchr(key, '=');

	if (!equals)
		return false;
	*equals = '\0';
	if (!strncmp(key, "cpu", 3) && isdigit(key[3])) {
		option.cpu = parse_cpu(key + 3, &key);
		if (*key++ != '.')
			return false;
	}
	option.key = key;
	option.value = equals + 1;
	if (!is_cpu_option(option.key, option.value))
		return false;
	*sim_append(opts->cpu_options, opts->nr_cpu_options) = option;
	return true;
}

static bool parse_spec(struct sim_options *opts, const struct option_spec *spec, const char *word)
{
	const char *value = sim_value(word, spec->key);
	void *field = (char *)opts + spec->field;
	bool negated = !strncmp(word, "no-", 3);

	if (spec->type == FLAG ? strcmp(word + (negated ? 3 : 0), spec->key) : !value)
		return false;
	if (spec->type == FLAG)
		*(bool *)field = !negated;
	else if (spec->type == CHOICE)
		*(unsigned int *)field = sim_choice(value, spec->choices);
	else
		*(u64 *)field = spec->type == NUMBER ? sim_number(value) : sim_duration(value);
	return true;
}

void sim_options__parse(struct sim_options *opts, const char *word)
{
	for (size_t i = 0; i < ARRAY_SIZE(specs); i++) {
		if (parse_spec(opts, &specs[i], word))
			return;
	}
	if (sim_value(word, "cpus"))
		parse_cpu_list(opts, sim_value(word, "cpus"));
	else if (!parse_cpu_option(opts, word))
		sim_fail("unknown option '%s'", word);
}

void sim_options__finish(struct sim_options *opts)
{
	/* As perf record does, ask for both only when threads share a buffer. */
	if (opts->timestamps == SIM_TIMESTAMPS_DEFAULT)
		opts->timestamps = opts->per_thread ? SIM_TIMESTAMPS_OFF : SIM_TIMESTAMPS_ON;
	if (opts->context_id == SIM_CONTEXT_ID_DEFAULT)
		opts->context_id = opts->per_thread ? SIM_CONTEXT_ID_OFF : SIM_CONTEXT_ID_ON;

	if (opts->per_thread && opts->system_wide)
		sim_fail("per-thread and system-wide exclude each other");
	if (opts->fast_switch && opts->per_thread)
		sim_fail("per-thread and fast-switch exclude each other");
	if (opts->pipe && (opts->file_offset || opts->build_ids == SIM_BUILD_IDS_HEADER))
		sim_fail("a pipe has no file-offset, and no header for build IDs");
	if (opts->timestamp_delay && !opts->timestamp_markers)
		sim_fail("timestamp-delay needs timestamp-markers");
	if (opts->speculation > 255 || opts->sync_zeros > 255)
		sim_fail("speculation and sync-zeros are at most 255");
	if (opts->cycles > 0xfff)
		sim_fail("the cycle count threshold is at most 4095");
	for (size_t i = 0; i < opts->nr_cpu_options; i++) {
		int cpu = opts->cpu_options[i].cpu;

		if (cpu >= 0 && !opts->cpus[cpu])
			sim_fail("CPU %d has options but is not in cpus=", cpu);
	}
}

const char *sim_options__cpu_word(const struct sim_options *opts, int cpu, const char *key,
				  const char *fallback)
{
	const char *own = NULL;

	for (size_t i = 0; i < opts->nr_cpu_options; i++) {
		const struct sim_cpu_option *option = &opts->cpu_options[i];

		if (option->cpu == cpu && !strcmp(option->key, key))
			own = option->value;
		else if (option->cpu < 0 && !strcmp(option->key, key))
			fallback = option->value;
	}
	return own ?: fallback;
}

u64 sim_options__cpu_number(const struct sim_options *opts, int cpu, const char *key, u64 fallback)
{
	const char *word = sim_options__cpu_word(opts, cpu, key, NULL);

	return word ? sim_number(word) : fallback;
}

enum sim_unit sim_options__unit(const struct sim_options *opts, int cpu)
{
	return sim_choice(sim_options__cpu_word(opts, cpu, "unit", opts->header ? "ete" : "etmv4"),
			  units);
}

enum sim_hw_id sim_options__hw_id(const struct sim_options *opts, int cpu)
{
	const char *usual = opts->header < 2 ? "none" : "0.1";

	return sim_choice(sim_options__cpu_word(opts, cpu, "hw-id", usual), hw_ids);
}

int sim_options__sink(const struct sim_options *opts, int cpu)
{
	const char *usual = sim_options__unit(opts, cpu) == SIM_ETE ? "trbe" : "etr";

	return parse_sink(sim_options__cpu_word(opts, cpu, "sink", usual));
}
