// SPDX-License-Identifier: GPL-2.0
/*
 * Another way to ask for perf script --call-timeline:
 *
 *   perf script --itrace=be --dlfilter dlfilter-timeline.so > timeline.json
 */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include <perf/perf_dlfilter.h>

#define OPTION	"min-duration="

struct perf_dlfilter_fns perf_dlfilter_fns;

int start(void **data, void *ctx)
{
	const char *min_duration = "0s";
	int argc;
	char **argv = perf_dlfilter_fns.args(ctx, &argc);

	for (int i = 0; i < argc; i++) {
		if (strncmp(argv[i], OPTION, strlen(OPTION))) {
			fprintf(stderr, "dlfilter-timeline: '%s' is not " OPTION "TIME\n", argv[i]);
			return -EINVAL;
		}
		min_duration = argv[i] + strlen(OPTION);
	}

	if (!perf_dlfilter_fns.write_timeline) {
		fputs("dlfilter-timeline: this perf is too old to write a timeline\n", stderr);
		return -EOPNOTSUPP;
	}
	return perf_dlfilter_fns.write_timeline(ctx, min_duration);
}

const char *filter_description(const char **long_description)
{
	*long_description = "The same as perf script --call-timeline.\n"
			    "--dlarg min-duration=TIME leaves out slices shorter than TIME.";
	return "Write calls and returns in the Chrome trace format";
}
