/* SPDX-License-Identifier: GPL-2.0 */
/* Whether the file that perf finds for a map can be the code that was traced. */
#ifndef __PERF_CS_ETM_BINARY_H
#define __PERF_CS_ETM_BINARY_H

#include <stdbool.h>

struct dso;
struct machine;

/*
 * The wrong code would decode to branches that never ran, so a file for another
 * architecture or with another build ID is no better than none, and nor is a
 * module's. The user is told once for each file, with what to do.
 */
bool cs_etm_binary__usable(struct dso *dso, struct machine *machine);

#endif /* __PERF_CS_ETM_BINARY_H */
