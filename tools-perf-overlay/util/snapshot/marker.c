// SPDX-License-Identifier: GPL-2.0
#include "marker.h"

#include <stdio.h>

#include <linux/string.h>

#include "util/event.h"
#include "util/evlist.h"
#include "util/evsel.h"
#include "util/sample.h"

#define PREFIX		"snapshot-"
#define SAMPLE_TYPE	(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | \
			 PERF_SAMPLE_TIME | PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD)

struct evsel *snapshot_marker__add(struct evlist *evlist, const char *kind, const char *name)
{
	struct evsel *marker;
	char *full_name;

	if (evlist__add_dummy(evlist) || asprintf(&full_name, PREFIX "%s:%s", kind, name) < 0)
		return NULL;

	marker = evlist__last(evlist);
	marker->name = full_name;
	marker->core.attr.exclude_kernel = 1;
	return marker;
}

void snapshot_marker__config(struct evsel *marker)
{
	marker->core.attr.sample_type = SAMPLE_TYPE;
	marker->sample_size = __evsel__sample_size(SAMPLE_TYPE);
	evsel__calc_id_pos(marker);
}

int snapshot_marker__synthesize(struct evsel *marker, const struct perf_sample *hit,
				const struct perf_tool *tool, perf_event__handler_t process)
{
	struct perf_sample sample = *hit;
	union perf_event event;

	sample.id = marker->core.id[0];
	event.header = (struct perf_event_header){
		.type = PERF_RECORD_SAMPLE,
		.misc = hit->cpumode,
		.size = perf_event__sample_event_size(&sample, SAMPLE_TYPE, 0, 0),
	};
	return perf_event__synthesize_sample(&event, SAMPLE_TYPE, 0, 0, &sample) ?:
	       process(tool, &event, NULL, NULL);
}

bool evsel__is_snapshot_marker(struct evsel *evsel)
{
	return evsel__is_dummy_event(evsel) && evsel->name &&
	       strstarts(evsel->name, PREFIX);
}
