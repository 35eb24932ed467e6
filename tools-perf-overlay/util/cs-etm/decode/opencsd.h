/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What OpenCSD does for us. Only the files in opencsd/ see the library itself.
 * A perf that is built without it has the stubs at the end instead.
 */
#ifndef __PERF_CS_ETM_OPENCSD_H
#define __PERF_CS_ETM_OPENCSD_H

#include <errno.h>
#include <linux/compiler.h>
#include <stdlib.h>
#include <sys/types.h>

#include "../base/config.h"
#include "run.h"
#include "util/debug.h"

/* How each message about the lack of the library ends. */
#define CS_ETM_NEEDS_OPENCSD \
	"needs OpenCSD, which this perf was built without. Install it, and build with CORESIGHT=1.\n"

/*
 * Follows the code of an ETMv4 or ETE trace unit, in any instruction set, from
 * one waypoint to the next. It can take over from the native walker, and hand
 * back, at any of them.
 */
struct cs_etm_ocsd_walker;

/* Decodes ETMv3 and PTM trace, packets and all. */
struct cs_etm_ocsd_v3;

/* Lists packets of any protocol on stdout, for perf report --dump. */
struct cs_etm_lister;

/* The name by which OpenCSD knows @protocol. */
static inline const char *cs_etm_lister__protocol_name(enum cs_etm_protocol protocol)
{
	static const char * const names[] = {
		[CS_ETM_PROTOCOL_ETMV3]	= "ETMV3",
		[CS_ETM_PROTOCOL_PTM]	= "PTM",
		[CS_ETM_PROTOCOL_ETMV4]	= "ETMV4I",
		[CS_ETM_PROTOCOL_ETE]	= "ETE",
	};

	return names[protocol];
}

#ifdef HAVE_CSTRACE_SUPPORT

#define CS_ETM_HAS_OPENCSD	true

/* NULL, having said why, on failure. */
struct cs_etm_ocsd_walker *cs_etm_ocsd_walker__new(const struct cs_etm_config *config,
						   struct cs_etm_view *view);
void cs_etm_ocsd_walker__delete(struct cs_etm_ocsd_walker *walker);

/*
 * Find the code from *@pc to the next waypoint, and pass that as @taken says.
 * An AArch32 run never has a target: pass NULL for @pc to go on from there.
 * Fails with -EBADMSG if the library objects, or -ENOMEM.
 */
int cs_etm_ocsd_walker__next(struct cs_etm_ocsd_walker *walker, const u64 *pc, bool aarch32,
			     bool taken, struct cs_etm_run *run);

/* NULL, having said why, on failure. */
struct cs_etm_ocsd_v3 *cs_etm_ocsd_v3__new(const struct cs_etm_config *config,
					   struct cs_etm_view *view);
void cs_etm_ocsd_v3__delete(struct cs_etm_ocsd_v3 *v3);

/* Keeps the contract of cs_etm_engine__decode(). Fails only with -ENOMEM. */
ssize_t cs_etm_ocsd_v3__decode(struct cs_etm_ocsd_v3 *v3, const u8 *data, size_t len, bool last,
			       struct cs_etm_batch *batch);

/* Whether perf was built with CSTRACE_RAW, to list the bytes too. */
bool cs_etm_lister__shows_bytes(void);

/* @trace_ids[i] is the ID of @configs[i]. Raw trace has one. NULL, having said why, on failure. */
struct cs_etm_lister *cs_etm_lister__new(const struct cs_etm_config * const *configs,
					 const u8 *trace_ids, int nr, bool formatted);
void cs_etm_lister__delete(struct cs_etm_lister *lister);

/* List the trace of one whole AUX record, at AUX offset @index, with @margin before each line. */
void cs_etm_lister__print(struct cs_etm_lister *lister, const char *margin, u64 index,
			  const u8 *data, size_t len);

#else /* HAVE_CSTRACE_SUPPORT */

#define CS_ETM_HAS_OPENCSD	false

static inline struct cs_etm_ocsd_walker *
cs_etm_ocsd_walker__new(const struct cs_etm_config *config __maybe_unused,
			struct cs_etm_view *view __maybe_unused)
{
	return NULL;
}

static inline void cs_etm_ocsd_walker__delete(struct cs_etm_ocsd_walker *walker __maybe_unused)
{
}

static inline int cs_etm_ocsd_walker__next(struct cs_etm_ocsd_walker *walker __maybe_unused,
					   const u64 *pc __maybe_unused,
					   bool aarch32 __maybe_unused, bool taken __maybe_unused,
					   struct cs_etm_run *run __maybe_unused)
{
	return -EOPNOTSUPP;
}

static inline struct cs_etm_ocsd_v3 *
cs_etm_ocsd_v3__new(const struct cs_etm_config *config __maybe_unused,
		    struct cs_etm_view *view __maybe_unused)
{
	return NULL;
}

static inline void cs_etm_ocsd_v3__delete(struct cs_etm_ocsd_v3 *v3 __maybe_unused)
{
}

static inline ssize_t cs_etm_ocsd_v3__decode(struct cs_etm_ocsd_v3 *v3 __maybe_unused,
					     const u8 *data __maybe_unused,
					     size_t len __maybe_unused, bool last __maybe_unused,
					     struct cs_etm_batch *batch __maybe_unused)
{
	return -EOPNOTSUPP;
}

static inline bool cs_etm_lister__shows_bytes(void)
{
	return false;
}

/* The rest of a dump is still of use, so this makes a lister that lists nothing. */
static inline struct cs_etm_lister *
cs_etm_lister__new(const struct cs_etm_config * const *configs __maybe_unused,
		   const u8 *trace_ids __maybe_unused, int nr __maybe_unused,
		   bool formatted __maybe_unused)
{
	pr_warning_once("CS ETM: the listing of ETMv3 and PTM packets " CS_ETM_NEEDS_OPENCSD);
	return malloc(1);
}

static inline void cs_etm_lister__delete(struct cs_etm_lister *lister)
{
	free(lister);
}

static inline void cs_etm_lister__print(struct cs_etm_lister *lister __maybe_unused,
					const char *margin __maybe_unused,
					u64 index __maybe_unused, const u8 *data __maybe_unused,
					size_t len __maybe_unused)
{
}

#endif /* HAVE_CSTRACE_SUPPORT */

#endif /* __PERF_CS_ETM_OPENCSD_H */
