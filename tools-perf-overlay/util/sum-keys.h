/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_SUM_KEYS_H
#define __PERF_SUM_KEYS_H

struct itrace_synth_opts;

/* Tell a decoder which samples the sort keys, the fields and the filters cannot tell apart. */
void itrace_synth_opts__set_sums(struct itrace_synth_opts *opts);

#endif /* __PERF_SUM_KEYS_H */
