/* SPDX-License-Identifier: GPL-2.0 */
/* The code that an arm64 kernel makes or changes as it runs, and sends no text pokes for. */
#ifndef __PERF_CS_ETM_KERNEL_H
#define __PERF_CS_ETM_KERNEL_H

#include "../base/code.h"

struct machine;
struct map;
struct symbol;

/* The sites in the saved kcore of @machine. NULL if there are none. Free them with free(). */
struct cs_etm_sites *cs_etm_sites__new(struct machine *machine);

/* Whether a return at @ip can go to @target. @machine has a saved kcore. */
enum cs_etm_landing cs_etm_machine__landing(struct machine *machine, u64 ip, u64 target);

/* Give each veneer of a module the symbol NAME@plt, after the function that it leads to. */
void cs_etm_map__name_veneers(struct map *map, struct machine *machine);

/* For BPF code that no record has: take it from the saved kcore, if it was there by then. */
bool cs_etm_map__fill_from_kcore(struct map *map, struct machine *machine);

/* Whether @addr is in the page where kprobes run the instructions that they displace. */
bool cs_etm_machine__is_kprobe_slot(struct machine *machine, u64 addr);

/* Whether the function at @addr is one that calls filters of classic BPF. */
bool cs_etm_machine__calls_filters(struct machine *machine, u64 addr);

#endif /* __PERF_CS_ETM_KERNEL_H */
