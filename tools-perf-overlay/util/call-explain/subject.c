// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <linux/bitops.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include <stdlib.h>
#include <string.h>

#include "subject.h"
#include "util/dso.h"
#include "util/map.h"
#include "util/util.h"

/*
 * How many records are kept besides those of the triggers so far. The first part of a slow
 * call can be short, and in Go every call that waits is cut, so there is more room for parts.
 */
#define NR_WHOLE	32
#define NR_PARTS	1024

void call_place__add(struct call_place *place, const struct call_row *row)
{
	struct dso *dso = row->map ? map__dso(row->map) : NULL;

	if (place->settled || (dso && dso__kernel(dso)))
		return;

	if (!place->function) {
		place->function = row;
		if (dso && strstr(dso__short_name(dso), ".so"))
			place->entered = row;
	} else if (place->entered && dso == map__dso(place->entered->map)) {
		place->caller = place->caller ?: row;
		place->entered = row;
	} else {
		place->function = place->entered ?: place->function;
		place->caller = row;
		place->settled = true;
	}
}

static struct call_record *call_record__copy(const struct call_record *record)
{
	const struct call_costs *costs = &record->costs;
	struct call_record *copy = memdup(record, sizeof(*record));

	if (!copy)
		return NULL;

	copy->costs = (struct call_costs){
		.all = memdup(costs->all, costs->nr * sizeof(*costs->all)),
		.nr = costs->nr,
	};
	if (copy->costs.all)
		return copy;
	free(copy);
	return NULL;
}

static void call_record__delete(struct call_record *record)
{
	if (record)
		call_costs__exit(&record->costs);
	free(record);
}

void call_subject__delete(struct call_subject *subject)
{
	for (size_t i = 0; i < ARRAY_SIZE(subject->longest); i++) {
		struct call_ranking *ranking = &subject->longest[i];

		while (ranking->nr)
			call_record__delete(ranking->all[--ranking->nr]);
		free(ranking->all);
	}
	for (size_t i = 0; i < CALL_NR_LENGTHS; i++)
		call_record__delete(subject->examples[i]);
	for (size_t i = 0; i < subject->nr_triggers; i++)
		free(subject->triggers[i].arguments);
	free(subject->triggers);
	free(subject->lengths);
	free(subject);
}

static size_t length_index(u64 length)
{
	int shift = max(fls64(length) - 4, 0);

	return shift * 8 + (length >> shift);
}

const struct call_record *call_subject__example(const struct call_subject *subject, u64 length)
{
	return subject->examples[length_index(length)];
}

static int call_ranking__add(struct call_ranking *ranking, const struct call_record *record,
			     size_t limit)
{
	size_t shortest = 0;

	if (ranking->nr >= limit && call_span__length(&record->span) <= ranking->least)
		return 0;
	if (realloc_array_as_needed(ranking->all, ranking->max, ranking->nr, NULL))
		return -ENOMEM;
	ranking->all[ranking->nr] = call_record__copy(record);
	if (!ranking->all[ranking->nr])
		return -ENOMEM;
	if (++ranking->nr <= limit)
		return 0;

	for (size_t i = 1; i < ranking->nr; i++) {
		if (call_span__length(&ranking->all[i]->span) <
		    call_span__length(&ranking->all[shortest]->span))
			shortest = i;
	}
	ranking->least = call_span__length(&ranking->all[shortest]->span);
	call_record__delete(ranking->all[shortest]);
	ranking->all[shortest] = ranking->all[--ranking->nr];
	return 0;
}

int call_subject__add_length(struct call_subject *subject, u64 length)
{
	if (realloc_array_as_needed(subject->lengths, subject->max_lengths, subject->nr_lengths,
				    NULL))
		return -ENOMEM;
	subject->lengths[subject->nr_lengths++] = length;
	return 0;
}

static int call_subject__add_whole(struct call_subject *subject, const struct call_record *record)
{
	u64 length = call_span__length(&record->span);
	struct call_record **example = &subject->examples[length_index(length)];

	for (u32 i = 0; i < record->costs.nr; i++) {
		struct call_part *part = record->costs.all[i].part;

		part->quickest = min(part->quickest, length);
	}
	if (!*example)
		*example = call_record__copy(record);
	return *example ? call_subject__add_length(subject, length) : -ENOMEM;
}

int call_subject__add(struct call_subject *subject, const struct call_record *record)
{
	size_t limit = (record->span.cut ? NR_PARTS : NR_WHOLE) + 2 * subject->nr_triggers;
	int err = record->span.cut ? 0 : call_subject__add_whole(subject, record);

	return err ?: call_ranking__add(&subject->longest[record->span.cut], record, limit);
}

int call_subject__add_trigger(struct call_subject *subject, struct call_trigger trigger)
{
	if (realloc_array_as_needed(subject->triggers, subject->max_triggers, subject->nr_triggers,
				    NULL)) {
		free(trigger.arguments);
		return -ENOMEM;
	}
	subject->triggers[subject->nr_triggers++] = trigger;
	return 0;
}

/* A goroutine can start in one thread and end in another, which runs other calls meanwhile. */
static bool call_record__starts(const struct call_record *record, const struct call_span *call)
{
	return record->began_seen && record->span.start <= call->start &&
	       call->start <= (record->span.tid == call->tid ? record->span.end : record->probed);
}

bool call_span__is_ending(const struct call_span *call, int tid, u64 time)
{
	return tid == call->tid && time + call_span__length(call) / 8 >= call->end;
}

static bool call_spans__overlap(const struct call_span *a, const struct call_span *b)
{
	return a->start < b->end && b->start < a->end;
}

static int compare_starts(const void *left, const void *right)
{
	u64 a = (*(const struct call_record * const *)left)->span.start;
	u64 b = (*(const struct call_record * const *)right)->span.start;

	return (a > b) - (a < b);
}

/*
 * Find the parts between @first and @last, either of which may be NULL. Nothing in such a
 * part tells whose it is, so they are taken only if no other call was cut at that time.
 */
static size_t call_subject__find_middle(const struct call_subject *subject,
					const struct call_trigger *trigger,
					const struct call_record *first,
					const struct call_record *last,
					const struct call_record **found)
{
	const struct call_ranking *parts = &subject->longest[1];
	size_t nr = 0;

	for (size_t i = 0; i < subject->nr_triggers; i++) {
		if (&subject->triggers[i] != trigger &&
		    call_spans__overlap(&subject->triggers[i].span, &trigger->span))
			return 0;
	}

	for (size_t i = 0; i < parts->nr; i++) {
		const struct call_record *part = parts->all[i];

		if (part == first || part == last ||
		    !call_spans__overlap(&part->span, &trigger->span))
			continue;
		if (part->began_seen || !part->cut_in)
			return 0;
		if (part->span.tid == trigger->span.tid ||
		    (first && part->span.tid == first->span.tid))
			found[nr++] = part;
	}
	qsort(found, nr, sizeof(*found), compare_starts);
	return nr;
}

size_t call_subject__find(const struct call_subject *subject, const struct call_trigger *trigger,
			  const struct call_record **found)
{
	const struct call_record *first = NULL, *last = NULL;
	const struct call_span *call = &trigger->span;
	size_t nr = 0;

	for (size_t cut = 0; cut < ARRAY_SIZE(subject->longest); cut++) {
		for (size_t i = 0; i < subject->longest[cut].nr; i++) {
			const struct call_record *record = subject->longest[cut].all[i];
			const struct call_span *span = &record->span;
			bool ends = span->start <= call->end &&
				    call_span__is_ending(call, span->tid, span->end);

			if (call_record__starts(record, call) && (ends || record->cut_in) &&
			    (!first || span->start > first->span.start))
				first = record;
			if (ends && !record->began_seen &&
			    (!last || span->start > last->span.start))
				last = record;
		}
	}

	if (first)
		found[nr++] = first;
	if (first && !first->cut_in)
		return nr;
	nr += call_subject__find_middle(subject, trigger, first, last, found + nr);
	if (last)
		found[nr++] = last;
	return nr;
}
