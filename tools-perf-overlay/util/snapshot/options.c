// SPDX-License-Identifier: GPL-2.0
#include "options.h"

#include <errno.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <linux/ctype.h>
#include <linux/kernel.h>
#include <linux/time64.h>
#include <linux/zalloc.h>
#include <subcmd/parse-options.h>

#include "util/debug.h"
#include "util/evlist.h"
#include "util/evsel.h"
#include "util/parse-events.h"
#include "util/util.h"

int snapshot_opts__parse_call(const struct option *opt, const char *str, int unset)
{
	struct snapshot_opts *opts = opt->value;

	if (unset) {
		opts->nr_calls = 0;
		return 0;
	}

	if (realloc_array_as_needed(opts->calls, opts->calls_allocated, opts->nr_calls, NULL))
		return -ENOMEM;
	opts->calls[opts->nr_calls++] = str;
	return 0;
}

/* Returns 0 if @str is no time. strtod() would want the locale's decimal mark. */
static u64 parse_duration(const char *str)
{
	static const struct {
		const char *name;
		u64 ns;
	} units[] = {
		{ "ns", 1 }, { "us", NSEC_PER_USEC }, { "ms", NSEC_PER_MSEC },
		{ "s", NSEC_PER_SEC },
	};
	size_t len = strspn(str, "0123456789."), i;
	u64 time = 0, unit = 0;

	for (i = 0; i < ARRAY_SIZE(units); i++) {
		if (!strcmp(str + len, units[i].name))
			unit = units[i].ns;
	}

	for (i = 0; isdigit(str[i]); i++) {
		if (time > UINT64_MAX / 20)
			return 0;
		time = time * 10 + (str[i] - '0') * unit;
	}
	for (i++; i < len && isdigit(str[i]); i++) {
		unit /= 10;
		time += (str[i] - '0') * unit;
	}
	return i < len ? 0 : time;
}

int snapshot_opts__parse_time(const struct option *opt, const char *str, int unset)
{
	u64 *time = opt->value;

	*time = unset ? 0 : parse_duration(str);
	if (*time || unset)
		return 0;

	pr_err("--%s takes a time above zero, in ns, us, ms or s, not '%s'.\n",
	       opt->long_name, str);
	return -1;
}

/* The events join the recorded ones for now, because that is where --filter looks. */
int snapshot_opts__parse_event(const struct option *opt, const char *str, int unset)
{
	struct snapshot_opts *opts = opt->value;
	struct parse_events_option_args args = { .evlistp = opts->evlistp };
	const struct option event_opt = { .value = &args };
	int skip = evlist__nr_entries(*opts->evlistp);
	struct evsel *evsel;

	if (unset || parse_events_option(&event_opt, str, unset))
		return -1;

	evlist__for_each_entry(*opts->evlistp, evsel) {
		if (skip-- > 0)
			continue;
		if (realloc_array_as_needed(opts->events, opts->allocated, opts->nr_events, NULL))
			return -ENOMEM;
		opts->events[opts->nr_events++] = evsel;
	}
	return 0;
}

int snapshot_opts__parse_max(const struct option *opt, const char *str, int unset)
{
	struct snapshot_opts *opts = opt->value;
	char *end;

	opts->max = unset ? 0 : strtoul(str, &end, 10);
	if (unset || (isdigit(*str) && opts->max && !*end))
		return 0;

	pr_err("--snapshot-max takes a number above zero, not '%s'.\n", str);
	return -1;
}

int snapshot_opts__finish(struct snapshot_opts *opts)
{
	struct evlist *evlist = *opts->evlistp;
	struct evsel *evsel;
	int idx = 0, err = 0;

	for (size_t i = 0; i < opts->nr_events; i++) {
		evsel = opts->events[i];
		evlist__remove(evlist, evsel);
		evsel__set_leader(evsel, evsel);
		evsel->core.nr_members = 0;
		if (evsel__is_aux_event(evsel) || evsel__is_dummy_event(evsel)) {
			pr_err("--snapshot-event needs an event that takes samples, and '%s' takes none.\n",
			       evsel__name(evsel));
			err = -EINVAL;
		}
	}

	if (opts->nr_events) {
		evlist__for_each_entry(evlist, evsel) {
			evsel->tracking = !idx;
			evsel->core.idx = idx++;
		}
	}

	if (opts->slower && !opts->nr_calls) {
		pr_err("--snapshot-slower needs --snapshot-call, to say which function to time.\n");
		err = -EINVAL;
	}
	if (opts->after && !snapshot_opts__has_trigger(opts)) {
		pr_err("--snapshot-after needs --snapshot-call or --snapshot-event.\n");
		err = -EINVAL;
	}
	return err;
}

void snapshot_opts__exit(struct snapshot_opts *opts)
{
	for (; opts->nr_events; opts->nr_events--)
		evsel__put(opts->events[opts->nr_events - 1]);
	zfree(&opts->events);
	zfree(&opts->calls);
}
