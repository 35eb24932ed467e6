// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <inttypes.h>
#include <linux/kernel.h>
#include <stdlib.h>
#include <string.h>

#include "compare.h"
#include "print.h"
#include "util/call-summary/callers.h"
#include "util/dso-source.h"
#include "util/map.h"
#include "util/srcline.h"
#include "util/symbol.h"
#include "util/util.h"

/* How many calls are explained if no trigger chose them. */
#define NR_LONGEST	3
#define MAX_BARS	8
#define BAR_WIDTH	40
#define MAX_TREE_LINES	20
/* How many functions are shown at each end of a chain. */
#define CHAIN_ENDS	3

/* The least shares of the extra time that are worth a line of the tree, a sentence, and blame. */
#define TREE_SHARE	20
#define SENTENCE_SHARE	10
#define BRANCH_SHARE	4

#define IF_OVERWRITTEN	"If that was overwritten, record with a larger -m,SIZE.\n"

/**
 * struct slow_call - one call that is being explained
 * @printer: has the output
 * @fp: which is this
 * @subject: its function
 * @span: its thread and time
 * @trigger: the one that it set off, or NULL
 * @nr_inner: how many more were set off by calls within it
 * @records: the whole of it, or its parts in order
 * @nr_records: how many those are
 * @nr_quick: how many calls were quick
 * @typical: one of those, or NULL
 * @comparison: of the two
 * @extra: how much longer than @typical the @records are, and at least one
 */
struct slow_call {
	const struct call_printer *printer;
	FILE *fp;
	const struct call_subject *subject;
	struct call_span span;
	const struct call_trigger *trigger;
	size_t nr_inner;
	const struct call_record **records;
	size_t nr_records;
	size_t nr_quick;
	const struct call_record *typical;
	struct call_comparison comparison;
	s64 extra;
};

static const struct {
	const char *label;
	const char *phrase;
} kinds[CALL_NR_PART_KINDS] = {
	[CALL_PART_BLOCKED]	= { "[blocked]", "blocked" },
	[CALL_PART_PREEMPTED]	= { "[preempted]", "preempted" },
	[CALL_PART_SYSCALL]	= { "[system call]", "System calls" },
	[CALL_PART_FAULT]	= { "[page fault]", "Page faults" },
	[CALL_PART_INTERRUPT]	= { "[interrupt]", "Interrupts" },
	[CALL_PART_BREAKPOINT]	= { "[probe]", "Probes and breakpoints" },
	[CALL_PART_EXCEPTION]	= { "[exception]", "Exceptions" },
	[CALL_PART_UNTRACED]	= { "[not traced]", "Pauses of the trace" },
};

static const char *call_part__name(const struct call_part *part)
{
	return part->key.row ? part->key.row->name : kinds[part->key.kind].label;
}

struct time_text {
	char buf[24];
};

/* With three significant digits. */
static const char *format_time(struct time_text *text, s64 ns)
{
	static const char * const units[] = { "ns", "us", "ms", "s" };
	double time = max_t(s64, ns, 0);
	size_t unit = 0;

	for (; time >= 999.5 && unit < ARRAY_SIZE(units) - 1; unit++)
		time /= 1000;
	scnprintf(text->buf, sizeof(text->buf), time < 999.5 ? "%.3g %s" : "%.0f %s", time,
		  units[unit]);
	return text->buf;
}

/* The text lasts to the end of the block. */
#define TIME(ns)	format_time(&(struct time_text){ }, ns)
#define PLURAL(n)	((n) == 1 ? "" : "s")

static void fputs_escaped(const char *text, FILE *fp)
{
	char *escaped = call_table__escape(text);

	fputs(escaped ?: "?", fp);
	free(escaped);
}

static void fprintf_thread(int tid, const char *comm, FILE *fp)
{
	fprintf(fp, "thread %d", tid);
	if (!*comm)
		return;
	fputs(" (", fp);
	fputs_escaped(comm, fp);
	fputc(')', fp);
}

static void call_place__fprintf(const struct call_place *place, FILE *fp)
{
	if (place->function)
		fprintf(fp, " in %s", place->function->name);
	if (place->caller)
		fprintf(fp, ", called by %s", place->caller->name);
}

/* Say where @part is, which is not a function. */
static void call_part__fprintf_place(const struct call_part *part, FILE *fp)
{
	struct call_place place = { .function = NULL };
	const struct call_row *innermost = part->key.parent->key.row;

	for (part = part->key.parent; part; part = part->key.parent) {
		if (part->key.row)
			call_place__add(&place, part->key.row);
	}
	place.function = place.function ?: innermost;
	call_place__fprintf(&place, fp);
}

static void slow_call__fprintf_branch(const struct slow_call *call,
				      const struct call_finding *finding)
{
	const struct call_row *row = finding->run->key.parent->key.row;
	struct dso_source *source = row->sym ? callers__source(call->printer->callers, row->map) :
					       NULL;
	const char *file = NULL;
	int line = 0;

	if (source)
		file = dso_source__line(source, map__rip_2objdump(row->map, row->sym->start +
								  finding->offset), &line);
	if (!file || !line) {
		fprintf(call->fp, "%s+0x%" PRIx64, row->name, finding->offset);
		return;
	}
	fputs_escaped(srcline_full_filename ? file : perf_basename(file), call->fp);
	fprintf(call->fp, ":%d in %s", line, row->name);
}

/* The functions from the subject to @part, which has so many @callees after it. */
static int call_part__fprintf_chain(const struct call_part *part, int callees, FILE *fp)
{
	int depth = part->key.parent->key.parent ?
		    1 + call_part__fprintf_chain(part->key.parent, callees + 1, fp) : 0;

	if (depth < CHAIN_ENDS || callees < CHAIN_ENDS)
		fprintf(fp, "%s%s", depth ? " > " : "", call_part__name(part));
	else if (depth == CHAIN_ENDS)
		fputs(" > ...", fp);
	return depth;
}

static void slow_call__say_what_is_unseen(const struct slow_call *call)
{
	u64 length = call_span__length(&call->span), seen = 0, widest = 0;
	const struct call_record *first = call->records[0], *cut = NULL;
	FILE *fp = call->fp;

	for (size_t i = 0; i < call->nr_records; i++) {
		const struct call_record *record = call->records[i];
		u64 next = i + 1 < call->nr_records ? call->records[i + 1]->span.start :
						      call->span.end;
		u64 gap = max(next, record->span.end) - record->span.end;

		seen += call_span__length(&record->span);
		if (record->cut_in && gap >= widest) {
			widest = gap;
			cut = record;
		}
	}

	if (call->trigger && seen + length / TREE_SHARE >= length) {
		if (seen < length)
			fprintf(fp, "  The trace has all but %s of it.\n", TIME(length - seen));
		return;
	}

	if (call->trigger)
		fprintf(fp, "  Only %s of it was seen, and what follows is about that part.\n",
			TIME(seen));
	if (!first->began_seen)
		fputs("  Its start is not in the trace. " IF_OVERWRITTEN, fp);
	if (!cut)
		return;

	if (call->trigger)
		fprintf(fp, "  It was out of sight for %s, after it was in:\n    ", TIME(widest));
	else
		fputs("  Its end is not in the trace. It was last seen in:\n    ", fp);
	call_part__fprintf_chain(cut->cut_in, 0, fp);
	fputs("\n    There its thread switched stacks, as Go does, or the trace stops.\n", fp);
	fputs("    --itrace=e lists lost trace, of which a larger -m,SIZE has less.\n", fp);
}

static void slow_call__fprintf_count(const struct slow_call *call, const struct call_pair *pair,
				     const char *unit)
{
	fprintf(call->fp, "%" PRIu64 "%s", pair->slow.count, unit);
	if (call->typical)
		fprintf(call->fp, ", against %" PRIu64, pair->typical.count);
}

/* Say where the time of some @kind was. */
static void slow_call__fprintf_where(const struct slow_call *call, enum call_part_kind kind)
{
	const struct call_part *most = call->comparison.most[kind];
	const struct call_sum *total = &call->comparison.kinds[kind].slow, *sum;

	if (!most)
		return;
	sum = &call->comparison.pairs[most->id].slow;
	if (sum->time < total->time * 9 / 10)
		fputs(", most of all", call->fp);
	call_part__fprintf_place(most, call->fp);
}

static void slow_call__say_who(const struct slow_call *call, bool preempted)
{
	const struct call_wait *wait = &call->records[0]->longest_waits[preempted];
	FILE *fp = call->fp;

	for (size_t i = 1; i < call->nr_records; i++) {
		const struct call_wait *other = &call->records[i]->longest_waits[preempted];

		if (other->end - other->start > wait->end - wait->start)
			wait = other;
	}

	if (!wait->other.known && preempted) {
		fputs("    To see what ran instead, record with -a.\n", fp);
	} else if (!wait->other.known) {
		fputs(call->printer->has_wakings ?
		      "    What woke it was not recorded. To see that, record with -a.\n" :
		      "    To see what woke it, record -e sched:sched_waking too.\n", fp);
	} else if (preempted) {
		fputs("    Meanwhile its CPU ran ", fp);
		fprintf_thread(wait->other.tid, wait->other.comm, fp);
		fputs(".\n", fp);
	} else {
		fputs("    It was woken by ", fp);
		if (wait->other.interrupt) {
			fputs("an interrupt", fp);
		} else {
			fprintf_thread(wait->other.tid, wait->other.comm, fp);
			call_place__fprintf(&wait->other.place, fp);
		}
		if ((s64)(wait->end - wait->other.time) >= call->extra / SENTENCE_SHARE)
			fprintf(fp, ", and then waited %s for a CPU",
				TIME(wait->end - wait->other.time));
		fputs(".\n", fp);
	}
}

/* Whether some @kind of part accounts for such a @share of the extra time. */
static bool slow_call__blames(const struct slow_call *call, enum call_part_kind kind, int share)
{
	return call_pair__extra(&call->comparison.kinds[kind]) > call->extra / share;
}

static void slow_call__say_waits(const struct slow_call *call)
{
	for (int kind = CALL_PART_BLOCKED; kind <= CALL_PART_PREEMPTED; kind++) {
		if (!slow_call__blames(call, kind, SENTENCE_SHARE))
			continue;
		fprintf(call->fp, "  It was %s for %s", kinds[kind].phrase,
			TIME(call->comparison.kinds[kind].slow.time));
		slow_call__fprintf_where(call, kind);
		fputs(".\n", call->fp);
		slow_call__say_who(call, kind == CALL_PART_PREEMPTED);
	}
}

static void slow_call__rule_out_waits(const struct slow_call *call)
{
	const struct call_pair *sums = call->comparison.kinds;
	s64 time = sums[CALL_PART_BLOCKED].slow.time + sums[CALL_PART_PREEMPTED].slow.time;
	s64 usual = sums[CALL_PART_BLOCKED].typical.time + sums[CALL_PART_PREEMPTED].typical.time;
	FILE *fp = call->fp;

	/* The waits of a guest or an idle task are not followed. */
	if (call->span.tid <= 0 || slow_call__blames(call, CALL_PART_BLOCKED, SENTENCE_SHARE) ||
	    slow_call__blames(call, CALL_PART_PREEMPTED, SENTENCE_SHARE))
		return;

	if (!call->printer->has_switches)
		fputs("  Its time off the CPU is not known. Record with --switch-events.\n", fp);
	else if (usual)
		fprintf(fp, "  It was off the CPU for %s, against %s.\n", TIME(time), TIME(usual));
	else if (time)
		fprintf(fp, "  It was off the CPU for only %s.\n", TIME(time));
	else if (!call->records[0]->span.cut)
		fputs("  It never left the CPU.\n", fp);
}

static void slow_call__say_exceptions(const struct slow_call *call)
{
	for (int kind = CALL_PART_SYSCALL; kind < CALL_NR_PART_KINDS; kind++) {
		const struct call_pair *pair = &call->comparison.kinds[kind];

		if (!slow_call__blames(call, kind, SENTENCE_SHARE))
			continue;
		fprintf(call->fp, "  %s took %s", kinds[kind].phrase, TIME(pair->slow.time));
		slow_call__fprintf_where(call, kind);
		fputs(": it had ", call->fp);
		slow_call__fprintf_count(call, pair, "");
		fputs(".\n", call->fp);
	}
}

static void slow_call__say_departure(const struct slow_call *call,
				     const struct call_finding *departure)
{
	const struct call_key *key = &departure->run->key;
	FILE *fp = call->fp;

	fputs("  It left the path of every quick call at ", fp);
	slow_call__fprintf_branch(call, departure);
	if (departure->offset == key->end && key->row != key->parent->key.row)
		fprintf(fp, ",\n    and spent %s in %s and what followed.\n", TIME(departure->time),
			key->row->name);
	else
		fprintf(fp, ",\n    and spent %s on what followed.\n", TIME(departure->time));
}

static void slow_call__say_path(const struct slow_call *call)
{
	const struct call_comparison *comparison = &call->comparison;
	const struct call_pair *code = &comparison->kinds[CALL_PART_FUNCTION];
	struct call_finding departure = call_comparison__departure(comparison);
	struct call_finding loop = call_comparison__loop(comparison);
	bool departed = departure.run && departure.time >= call->extra / BRANCH_SHARE;
	bool looped = loop.run && loop.time >= call->extra / BRANCH_SHARE;
	FILE *fp = call->fp;

	if (departed)
		slow_call__say_departure(call, &departure);
	if (looped) {
		fputs("  The loop at ", fp);
		slow_call__fprintf_branch(call, &loop);
		fputs(" went round ", fp);
		slow_call__fprintf_count(call, &loop.rounds, " times");
		fputs(".\n", fp);
	}
	if (departed || looped || !call->typical || call->records[0]->span.cut)
		return;

	fputs(departure.run ? "  No branch or loop is to blame" :
			      "  It took only paths that quick calls took", fp);
	if (code->slow.insns)
		fprintf(fp, ". It ran %" PRIu64 " instructions, against %" PRIu64,
			code->slow.insns, code->typical.insns);
	fputs(".\n", fp);
	if (code->slow.insns && code->slow.insns <= code->typical.insns * 3 / 2 &&
	    slow_call__blames(call, CALL_PART_FUNCTION, BRANCH_SHARE))
		fprintf(fp, "    So the same instructions took longer: %s, against %s.\n",
			TIME(code->slow.time), TIME(code->typical.time));
}

/* A part is shown if it took so much extra time at @least. The first @to_hide links are not. */
struct tree {
	const struct slow_call *call;
	FILE *fp;
	s64 least;
	int to_hide;
	int nr_lines;
};

/* The parts to show in @function, by their extra time: the next after @last, or else the first. */
static const struct call_part *tree__next(const struct tree *tree, const struct call_part *function,
					  const struct call_part *last)
{
	const struct call_pair *pairs = tree->call->comparison.pairs;
	s64 most = tree->least - 1, limit = last ? call_pair__extra(&pairs[last->id]) : INT64_MAX;
	const struct call_part *best = NULL;

	for (const struct call_part *part = function->children; part; part = part->sibling) {
		s64 extra = call_pair__extra(&pairs[part->id]);

		if (part->key.kind == CALL_PART_RUN || extra <= most || extra > limit ||
		    (extra == limit && part->id >= last->id))
			continue;
		most = extra;
		best = part;
	}
	return best;
}

static void call_sum__fprintf(const struct call_sum *sum, FILE *fp)
{
	if (!sum->count && !sum->time)
		fprintf(fp, "%9s %7s %10s", "-", "-", "-");
	else if (!sum->insns)
		fprintf(fp, "%9s %7" PRIu64 " %10s", TIME(sum->time), sum->count, "-");
	else
		fprintf(fp, "%9s %7" PRIu64 " %10" PRIu64, TIME(sum->time), sum->count, sum->insns);
}

static void tree__line(const struct tree *tree, const struct call_part *part, int depth, bool hid)
{
	const struct call_pair *pair = &tree->call->comparison.pairs[part->id];
	const struct call_row *row = part->key.row;

	call_sum__fprintf(&pair->slow, tree->fp);
	if (tree->call->typical) {
		fputs(" |", tree->fp);
		call_sum__fprintf(&pair->typical, tree->fp);
	}
	fprintf(tree->fp, "  %*s%s%s%s\n", depth, "", hid ? "... " : "", call_part__name(part),
		row && row->sym && symbol__inlined(row->sym) ? " (inlined)" : "");
}

/* With no @tree->fp, this only counts the lines. */
static void tree__walk(struct tree *tree, const struct call_part *part, int depth, bool hid)
{
	const struct call_part *child = tree__next(tree, part, NULL);
	/* A link only passes the time on to one other function. */
	bool is_link = depth > 2 && child && child->key.row && !tree__next(tree, part, child);
	bool hides = depth && part->key.row && part->key.row->filtered;

	if (!hides && is_link && tree->to_hide > 0) {
		tree->to_hide--;
		hides = true;
	}
	if (!hides && tree->fp)
		tree__line(tree, part, depth, hid);
	tree->nr_lines += !hides;

	for (; child; child = tree__next(tree, part, child))
		tree__walk(tree, child, depth + !hides, hides);
}

static void slow_call__fprintf_tree(const struct slow_call *call)
{
	const struct call_part *root = call->records[0]->costs.all[0].part;
	struct tree tree = { .call = call };

	for (tree.least = call->extra / TREE_SHARE + 1;; tree.least *= 2) {
		tree.to_hide = INT_MAX;
		tree.nr_lines = 0;
		tree__walk(&tree, root, 0, false);
		if (tree.nr_lines <= MAX_TREE_LINES)
			break;
	}
	tree.to_hide = INT_MAX - tree.to_hide - (MAX_TREE_LINES - tree.nr_lines);
	tree.fp = call->fp;

	fprintf(tree.fp, "\n%9s %7s %10s", "This call", "Calls", "Insns");
	if (call->typical)
		fprintf(tree.fp, " |%9s %7s %10s", "Typical", "Calls", "Insns");
	fputc('\n', tree.fp);
	tree__walk(&tree, root, 0, false);
}

static u64 call_subject__percentile(const struct call_subject *subject, int percent)
{
	return subject->lengths[(subject->nr_lengths * percent - 1) / 100];
}

/* A quick call takes at most twice the median, and at most half as long as this one. */
static void slow_call__find_typical(struct slow_call *call)
{
	const struct call_subject *subject = call->subject;
	u64 median = subject->nr_lengths ? call_subject__percentile(subject, 50) : 0;
	u64 limit = min(2 * median, call_span__length(&call->span) / 2);

	while (call_span__length(&call->span) && call->nr_quick < subject->nr_lengths &&
	       subject->lengths[call->nr_quick] <= limit)
		call->nr_quick++;
	if (call->nr_quick)
		call->typical = call_subject__example(subject, median <= limit ? median :
						      subject->lengths[(call->nr_quick - 1) / 2]);
	call->comparison.limit = limit;
}

static void fprintf_selection(const char *what, const struct call_span *span, FILE *fp)
{
	char window[CALL_WINDOW_SIZE];

	call_span__window(span, window);
	fprintf(fp, "  %-10s --tid %d --time %s\n", what, span->tid, window);
}

static int slow_call__explain(struct slow_call *call, size_t number)
{
	struct call_comparison *comparison = &call->comparison;
	u64 length = call_span__length(&call->span);
	FILE *fp = call->fp;

	fprintf(fp, "\nSlow call %zu took %s%s, in ", number,
		call->span.cut ? "at least " : "", TIME(length));
	fprintf_thread(call->span.tid, call->nr_records ? call->records[0]->comm : "", fp);
	fputs(".\n", fp);
	if (call->trigger && call->trigger->arguments)
		fprintf(fp, "  It began with%s\n", call->trigger->arguments);
	if (call->nr_inner)
		fprintf(fp, "  It is a recursion, and includes %zu slow call%s within it.\n",
			call->nr_inner, PLURAL(call->nr_inner));
	if (!call->nr_records) {
		if (call->subject->within)
			fprintf(fp, "  To see inside it, use --call-explain='%s'.\n",
				call->subject->row->name);
		else
			fputs("  None of it is in the trace. " IF_OVERWRITTEN, fp);
		return 0;
	}

	slow_call__find_typical(call);
	comparison->parts = call->printer->parts;
	if (call_comparison__make(comparison, call->records, call->nr_records, call->typical))
		return -ENOMEM;
	call->extra = call_pair__extra(&comparison->pairs[0]);

	if (call->records[0]->span.cut)
		slow_call__say_what_is_unseen(call);
	if (!call->typical && call->subject->nr_lengths > call->subject->nr_triggers + 1)
		fputs("  No call was twice as quick, so there is none to compare it with.\n", fp);
	else if (!call->typical)
		fputs("  It has no quick call to compare with. Try a larger -m,SIZE.\n", fp);
	if (call->extra > 0) {
		bool path_first = true;

		for (int kind = CALL_PART_BLOCKED; kind < CALL_NR_PART_KINDS; kind++)
			path_first &= !slow_call__blames(call, kind, 2);
		if (path_first)
			slow_call__say_path(call);
		slow_call__say_waits(call);
		slow_call__say_exceptions(call);
		if (!path_first)
			slow_call__say_path(call);
		slow_call__rule_out_waits(call);
		slow_call__fprintf_tree(call);
	}

	fputc('\n', fp);
	fprintf_selection("This call:", &call->span, fp);
	if (call->typical)
		fprintf_selection("Typical:", &call->typical->span, fp);
	free(comparison->pairs);
	return 0;
}

/* Bar number @n starts at 1, 3, 10, 30 and so on. */
static u64 bar_start(int n)
{
	u64 start = n % 2 ? 3 : 1;

	for (; n > 1; n -= 2)
		start *= 10;
	return start;
}

static int bar_of(u64 length)
{
	int n = 0;

	while (n < 37 && bar_start(n + 1) <= length)
		n++;
	return n;
}

static void call_subject__fprintf_histogram(const struct call_subject *subject, FILE *fp)
{
	const u64 *lengths = subject->lengths;
	size_t nr = subject->nr_lengths;
	int first = bar_of(lengths[0]), step = (bar_of(lengths[nr - 1]) - first) / MAX_BARS + 1;

	for (size_t i = 0, count; i < nr; i += count) {
		int bar = first + (bar_of(lengths[i]) - first) / step * step;
		u64 end = bar_start(bar + step);

		for (count = 1; i + count < nr && lengths[i + count] < end;)
			count++;
		fprintf(fp, "%9s to %-7s %7zu ", TIME(bar ? bar_start(bar) : 0), TIME(end), count);
		for (size_t width = DIV_ROUND_UP(count * BAR_WIDTH, nr); width; width--)
			fputc('#', fp);
		fputc('\n', fp);
	}
}

static int compare_lengths(const void *left, const void *right)
{
	u64 a = *(const u64 *)left, b = *(const u64 *)right;

	return (a > b) - (a < b);
}

static void call_subject__fprintf_lengths(struct call_subject *subject, FILE *fp)
{
	size_t nr = subject->nr_lengths;

	if (subject->within)
		fprintf(fp, "The calls of %s within %s are explained as part of that.\n",
			subject->row->name, subject->within->name);
	fprintf(fp, "%s (%s): %zu call%s", subject->row->name, subject->row->file, nr, PLURAL(nr));
	if (!nr) {
		fputs(" seen whole\n", fp);
		return;
	}

	qsort(subject->lengths, nr, sizeof(*subject->lengths), compare_lengths);
	fprintf(fp, ", median %s, 99th percentile %s, longest %s\n",
		TIME(call_subject__percentile(subject, 50)),
		TIME(call_subject__percentile(subject, 99)), TIME(subject->lengths[nr - 1]));
	if (nr > 1)
		call_subject__fprintf_histogram(subject, fp);
}

static bool call_trigger__is_inner(const struct call_trigger *trigger)
{
	return trigger->recursion && call_record__has_inner(trigger->recursion, &trigger->span);
}

/* How many triggers @trigger stands for. In a recursion, the longest stands for them all. */
static size_t call_subject__count_triggers(const struct call_subject *subject,
					   const struct call_trigger *trigger)
{
	size_t nr = 0;

	for (size_t i = 0; trigger->recursion && i < subject->nr_triggers; i++) {
		const struct call_trigger *other = &subject->triggers[i];

		if (other->recursion != trigger->recursion)
			continue;
		if (call_span__beats(&other->span, &trigger->span))
			return 0;
		nr++;
	}
	return nr ?: 1;
}

static int printer__explain_triggers(struct call_printer *printer, struct call_subject *subject)
{
	const struct call_record **found = calloc(subject->longest[1].nr + 1, sizeof(*found));
	size_t number = 0;
	int err = 0;

	if (!found)
		return -ENOMEM;

	for (size_t i = 0; !err && i < subject->nr_triggers; i++) {
		struct call_trigger *trigger = &subject->triggers[i];
		size_t nr = call_subject__find(subject, trigger, found);

		trigger->recursion = nr && found[0]->recursed ? found[0] : NULL;
		/* A call that the trace lacks or cuts has a known length all the same. */
		if ((!nr || found[0]->span.cut) && !call_trigger__is_inner(trigger))
			err = call_subject__add_length(subject, call_span__length(&trigger->span));
	}
	call_subject__fprintf_lengths(subject, printer->fp);

	for (size_t i = 0; !err && i < subject->nr_triggers; i++) {
		const struct call_trigger *trigger = &subject->triggers[i];
		size_t nr = call_subject__count_triggers(subject, trigger);
		struct slow_call call = {
			.printer = printer, .fp = printer->fp, .subject = subject,
			.span = trigger->span, .trigger = trigger, .records = found,
			.nr_inner = nr - 1,
		};

		if (!nr)
			continue;
		call.nr_records = call_subject__find(subject, trigger, found);
		/* The record is of the outermost call, which has not set off a trigger yet. */
		if (call_trigger__is_inner(trigger)) {
			call.trigger = NULL;
			call.nr_inner = nr;
			call.nr_records = 1;
		}
		if (call.nr_records && (!found[0]->span.cut || !call.trigger))
			call.span = found[0]->span;
		err = slow_call__explain(&call, ++number);
	}
	free(found);
	return err;
}

/* The longest record of @subject that is not as long as @previous, which may be NULL. */
static const struct call_record *call_subject__next_longest(const struct call_subject *subject,
							    const struct call_record *previous)
{
	const struct call_record *best = NULL;

	for (size_t cut = 0; cut < ARRAY_SIZE(subject->longest); cut++) {
		for (size_t i = 0; i < subject->longest[cut].nr; i++) {
			const struct call_record *record = subject->longest[cut].all[i];

			if ((!previous || call_span__beats(&previous->span, &record->span)) &&
			    (!best || call_span__beats(&record->span, &best->span)))
				best = record;
		}
	}
	return best;
}

static int printer__explain_longest(struct call_printer *printer, struct call_subject *subject)
{
	const struct call_record *record = NULL;
	int err = 0;

	call_subject__fprintf_lengths(subject, printer->fp);
	for (size_t i = 0; !err && i < NR_LONGEST; i++) {
		struct slow_call call = {
			.printer = printer, .fp = printer->fp, .subject = subject,
			.records = &record, .nr_records = 1,
		};

		record = call_subject__next_longest(subject, record);
		if (!record)
			break;
		call.span = record->span;
		if (i && subject->nr_lengths &&
		    call_span__length(&call.span) <= 2 * call_subject__percentile(subject, 50))
			break;
		err = slow_call__explain(&call, i + 1);
	}
	return err;
}

int call_printer__subject(struct call_printer *printer, struct call_subject *subject)
{
	if (!subject->nr_triggers && !call_subject__next_longest(subject, NULL))
		return 0;

	if (printer->nr_subjects++)
		fputc('\n', printer->fp);
	return subject->nr_triggers ? printer__explain_triggers(printer, subject) :
				      printer__explain_longest(printer, subject);
}
