// SPDX-License-Identifier: GPL-2.0
#include "marker.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include <dwarf-regs.h>
#include <linux/bits.h>
#include <linux/string.h>

#include "calls.h"
#include "util/event.h"
#include "util/evlist.h"
#include "util/evsel.h"
#include "util/perf_regs.h"
#include "util/record.h"
#include "util/sample.h"

#define PREFIX		"snapshot-"
#define SAMPLE_TYPE	(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | \
			 PERF_SAMPLE_TIME | PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD)

/* The registers that hold a function's first integer arguments. */
static u64 argument_mask(void)
{
	switch (EM_HOST) {
	case EM_AARCH64:
		return GENMASK_ULL(7, 0);
	case EM_ARM:
		return GENMASK_ULL(3, 0);
	case EM_X86_64:
		/* CX, DX, SI and DI, and then R8 and R9. */
		return GENMASK_ULL(5, 2) | GENMASK_ULL(17, 16);
	default:
		return 0;
	}
}

/* It takes over @name. */
static struct evsel *add_dummy(struct evlist *evlist, char *name)
{
	struct evsel *evsel;

	if (!name || evlist__add_dummy(evlist)) {
		free(name);
		return NULL;
	}

	evsel = evlist__last(evlist);
	evsel->name = name;
	evsel->no_aux_samples = true;
	evsel->core.attr.exclude_kernel = 1;
	return evsel;
}

struct evsel *snapshot_marker__add(struct evlist *evlist, const struct record_opts *opts,
				   const char *kind, const char *name, bool in_kernel)
{
	struct evsel *marker;
	char *full_name;

	if (asprintf(&full_name, PREFIX "%s:%s", kind, name) < 0)
		return NULL;

	marker = add_dummy(evlist, full_name);
	if (marker && in_kernel)
		marker->core.attr.sample_regs_intr = opts->sample_intr_regs ?: argument_mask();
	else if (marker)
		marker->core.attr.sample_regs_user = opts->sample_user_regs ?: argument_mask();
	return marker;
}

/* The marker and the event of its fields have each other as priv. */
int snapshot_marker__add_fields(struct evsel *marker, struct evsel *trigger)
{
	const struct perf_event_attr *attr = &trigger->core.attr;
	struct evsel *fields, *pos;

	if (attr->type != PERF_TYPE_TRACEPOINT) {
		evsel__set_sample_bit(marker, ADDR);
		return 0;
	}

	/* If the tracepoint is recorded anyway, the hit would be there twice. */
	evlist__for_each_entry(marker->evlist, pos) {
		if (pos->core.attr.type == attr->type && pos->core.attr.config == attr->config &&
		    !pos->filter && !pos->priv)
			return 0;
	}

	fields = add_dummy(marker->evlist, strdup(evsel__name(trigger)));
	if (!fields)
		return -ENOMEM;

	fields->pmu = trigger->pmu;
	fields->core.attr.type = attr->type;
	fields->core.attr.config = attr->config;
	fields->priv = marker;
	marker->priv = fields;
	return 0;
}

/* This undoes what evlist__config() has added for the events that really sample. */
static void set_sample_type(struct evsel *evsel, u64 sample_type)
{
	evsel->core.attr.sample_type = sample_type;
	evsel->sample_size = __evsel__sample_size(sample_type);
	evsel__calc_id_pos(evsel);
}

void snapshot_marker__before_open(struct evsel *marker, struct evsel *trigger)
{
	const struct perf_event_attr *attr = &marker->core.attr;
	struct evsel *fields = marker->priv;
	u64 data = attr->sample_type & PERF_SAMPLE_ADDR;

	if (attr->sample_regs_user)
		data |= PERF_SAMPLE_REGS_USER;
	if (attr->sample_regs_intr)
		data |= PERF_SAMPLE_REGS_INTR;
	set_sample_type(marker, SAMPLE_TYPE | data);

	if (fields) {
		/* The kernel only has to give it an ID, so it is opened as a dummy. */
		fields->core.attr.config1 = fields->core.attr.config;
		fields->core.attr.config = PERF_COUNT_SW_DUMMY;
		fields->core.attr.type = PERF_TYPE_SOFTWARE;
		set_sample_type(fields, SAMPLE_TYPE | PERF_SAMPLE_RAW);
		data |= PERF_SAMPLE_RAW;
	}

	trigger->core.attr.sample_regs_user = attr->sample_regs_user;
	trigger->core.attr.sample_regs_intr |= attr->sample_regs_intr;
	set_sample_type(trigger, trigger->core.attr.sample_type | data);
}

void snapshot_marker__after_open(struct evsel *marker)
{
	struct evsel *fields = marker->priv;

	if (fields) {
		fields->core.attr.type = PERF_TYPE_TRACEPOINT;
		fields->core.attr.config = fields->core.attr.config1;
		fields->core.attr.config1 = 0;
	}
}

static u64 regs_mask(const struct evsel *marker)
{
	return marker->core.attr.sample_regs_user ?: marker->core.attr.sample_regs_intr;
}

void snapshot_marker__save_regs(struct evsel *marker, struct perf_sample *hit,
				struct snapshot_regs *regs)
{
	struct regs_dump *from = marker->core.attr.sample_regs_user ? hit->user_regs :
								      hit->intr_regs;
	u64 *value = regs->values;

	/* A thread of the kernel has no user registers. */
	regs->abi = from ? from->abi : PERF_SAMPLE_REGS_ABI_NONE;
	for (u64 mask = regs_mask(marker); regs->abi && mask; mask &= mask - 1)
		perf_reg_value(value++, from, __builtin_ctzll(mask));
}

static int synthesize(struct evsel *evsel, struct perf_sample *sample,
		      const struct perf_tool *tool, perf_event__handler_t process)
{
	u64 type = evsel->core.attr.sample_type;
	size_t size = perf_event__sample_event_size(sample, type, 0, 0);
	union perf_event *event = malloc(size);
	int err;

	if (!event)
		return -ENOMEM;

	sample->id = evsel->core.id[0];
	event->header = (struct perf_event_header){ PERF_RECORD_SAMPLE, sample->cpumode, size };
	err = perf_event__synthesize_sample(event, type, 0, 0, sample) ?:
	      process(tool, event, NULL, NULL);
	free(event);
	return err;
}

int snapshot_marker__synthesize(struct evsel *marker, const struct perf_sample *hit,
				struct snapshot_regs *regs, const struct perf_tool *tool,
				perf_event__handler_t process)
{
	struct regs_dump dump = {
		.abi = regs->abi,
		.mask = regs_mask(marker),
		.regs = regs->values,
	};
	struct perf_sample sample = *hit;

	sample.user_regs = &dump;
	sample.intr_regs = &dump;
	return synthesize(marker, &sample, tool, process) ?:
	       marker->priv ? synthesize(marker->priv, &sample, tool, process) : 0;
}

bool evsel__is_snapshot_marker(struct evsel *evsel)
{
	return evsel__is_dummy_event(evsel) && evsel->name &&
	       strstarts(evsel->name, PREFIX);
}
