/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Cuts a feed into pieces and dates them, before any of their code is read.
 *
 * A timestamp dates the code before it. Where trace runs unbroken from one to
 * the next, that time is shared out. Nothing tells how long a gap lasted, so
 * code between a gap and a timestamp takes the time of that timestamp.
 *
 * Timestamps can be a few dozen bytes apart. While nothing else happens, the
 * trace between many of them is joined into one piece.
 */
#ifndef __PERF_CS_ETM_DATING_H
#define __PERF_CS_ETM_DATING_H

#include "../base/batch.h"
#include "../decode/scan.h"
#include "selection.h"

/**
 * struct cs_etm_dater - one trace unit's place in time
 * @stamps: judges its timestamps, and has the time at which the latest piece ends
 * @selection: the times asked for. The caller sets it.
 * @next_change: when the maps next change after that time. The caller sets it.
 * @next_record: the time of the next sideband record. The caller sets it.
 * @coarse: no time is needed but to find the thread and the maps, and no record can
 *          yet come before @next_record. The caller sets it.
 * @scanner: stands at the end of @steps
 * @steps: scanned but not yet dated
 * @scanned: their size in bytes
 * @pieces: dated but not yet taken
 * @queued: their size in bytes
 * @unbridged: so many bytes after those have to be scanned, even if @coarse
 * @stamped: there has been a timestamp in this AUX record
 * @unbroken: there has been no gap since
 * @dense: it came soon after the one before, with no cycle count between
 */
struct cs_etm_dater {
	struct cs_etm_stamps stamps;
	struct cs_etm_selection selection;
	u64 next_change;
	u64 next_record;
	bool coarse;
	struct cs_etm_scanner scanner;
	struct cs_etm_fifo steps;
	size_t scanned;
	struct cs_etm_fifo pieces;
	size_t queued;
	size_t unbridged;
	bool stamped;
	bool unbroken;
	bool dense;
};

void cs_etm_dater__init(struct cs_etm_dater *dater, const struct cs_etm_config *config,
			const struct cs_etm_clock *clock);
void cs_etm_dater__exit(struct cs_etm_dater *dater);

/*
 * The next piece of @feed, from which the last must have been consumed. With
 * @hurry, do not wait for a timestamp that is not in the feed yet.
 *
 * Returns 1, 0 if more bytes are needed, or -ENOMEM.
 */
int cs_etm_dater__next(struct cs_etm_dater *dater, const struct cs_etm_feed *feed, bool hurry,
		       struct cs_etm_piece *piece);

/*
 * Add to @dater->pieces, if the feed has more of the present AUX record. The
 * pieces that were taken must have been consumed. This is for ETMv4 and ETE,
 * with no selection. Returns 1, 0 if it cannot go on for now, or -ENOMEM.
 */
int cs_etm_dater__look_ahead(struct cs_etm_dater *dater, const struct cs_etm_feed *feed);

/* ETMv3 and PTM cannot be scanned, so @piece is dated from what it decoded to. */
void cs_etm_dater__redate(struct cs_etm_dater *dater, struct cs_etm_piece *piece,
			  const struct cs_etm_batch *batch);

#endif /* __PERF_CS_ETM_DATING_H */
