/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What a decoder makes of trace bytes. Nearly everything is a range, so ranges
 * have an array to themselves that a consumer can search or skip in bulk.
 * Whatever else happened is a note that points between two ranges.
 */
#ifndef __PERF_CS_ETM_BATCH_H
#define __PERF_CS_ETM_BATCH_H

#include <linux/bits.h>
#include <linux/types.h>
#include <stdbool.h>

enum cs_etm_insn_set {
	CS_ETM_A64,
	CS_ETM_A32,
	CS_ETM_T32,
};

/* The last instruction of a range. */
enum cs_etm_branch {
	/* Not a branch: ISB, WFI, or whatever ran last before an exception. */
	CS_ETM_BRANCH_NONE,
	CS_ETM_BRANCH_JUMP,
	CS_ETM_BRANCH_CALL,
	CS_ETM_BRANCH_RETURN,
	CS_ETM_BRANCH_ERET,
};

/* Never set with CS_ETM_BRANCH_NONE. */
#define CS_ETM_RANGE_TAKEN		BIT(0)
#define CS_ETM_RANGE_CONDITIONAL	BIT(1)
#define CS_ETM_RANGE_INDIRECT		BIT(2)
/* The last instruction is a 16-bit T32 one. */
#define CS_ETM_RANGE_NARROW		BIT(3)
/* The bits from here up hold an enum cs_etm_insn_set. */
#define CS_ETM_RANGE_SET_SHIFT		4

/* Longer straight-line code is split into several ranges. */
#define CS_ETM_RANGE_MAX_SIZE		0x8000
/*
 * A batch with this many ranges or notes is full, unless it has a limit of its own.
 * The packet that fills it is still decoded whole. A limit of up to 2^18 ranges leaves
 * the count of instructions below 2^32.
 */
#define CS_ETM_BATCH_FULL_RANGES	16000U
#define CS_ETM_BATCH_FULL_NOTES		2000U

/**
 * struct cs_etm_range - instructions that ran one after another, at least one
 * @start: address of the first
 * @insns: instructions in the batch up to the end of this range
 * @size: length in bytes
 * @branch: an enum cs_etm_branch
 * @flags: CS_ETM_RANGE_*
 */
struct cs_etm_range {
	u64 start;
	u32 insns;
	u16 size;
	u8 branch;
	u8 flags;
};

#define CS_ETM_EL_UNKNOWN	0xff

/*
 * An ID stays valid until the trace replaces it, a sync point lacks it, or sync is lost.
 * No packet has @guest: decode/guest.h works it out.
 */
struct cs_etm_context {
	u32 context_id;
	u32 vmid;
	u8 el;
	bool has_context_id;
	bool has_vmid;
	bool guest;
};

enum cs_etm_note_type {
	/* The code from here on runs in @context. */
	CS_ETM_NOTE_CONTEXT,
	/*
	 * Tracing was off for a while, by design. @value is where it stopped, or
	 * zero. @after_sync if a sync point came first, as it does at a restart.
	 */
	CS_ETM_NOTE_TRACE_ON,
	/*
	 * An exception of type @number, in the protocol's own numbering. The
	 * instructions that completed before it are in the ranges. @value is
	 * the preferred return address, if @has_address.
	 */
	CS_ETM_NOTE_EXCEPTION,
	/*
	 * @value cycles passed between the last such note and this one. With
	 * @spans_gap, an unknown share of them went to code that was not traced,
	 * so they tell the time but are not the cost of any range.
	 */
	CS_ETM_NOTE_CYCLES,
	/* @value is 1 if the transaction began before the trace did. */
	CS_ETM_NOTE_TX_START,
	CS_ETM_NOTE_TX_COMMIT,
	CS_ETM_NOTE_TX_FAIL,
	/* The trace unit's own buffer overflowed. */
	CS_ETM_NOTE_OVERFLOW,
	/* A packet was invalid, or contradicts the code. Some trace after it is lost. */
	CS_ETM_NOTE_BAD_PACKET,
	/* @value bytes, padding aside, were passed over in a search for sync. */
	CS_ETM_NOTE_SKIPPED,
	/*
	 * Execution reached @value, where the code cannot be read. With 0, it
	 * returned to an address that only unreadable code would have given.
	 */
	CS_ETM_NOTE_NO_CODE,
	/* The code from here on has the thread and the maps of moment number @value. */
	CS_ETM_NOTE_MOMENT,
	/*
	 * The range before this stands for many, whose calls have all returned. It
	 * went on to @value, in the same function. The batch has @totals of the calls.
	 */
	CS_ETM_NOTE_DIGEST,

	/* The rest are given only if the batch wants timestamps, and dating takes them out. */

	/* The time is @value. The next count of cycles includes @uncounted from before it. */
	CS_ETM_NOTE_TIMESTAMP,
	/* The next timestamp gives the time here. */
	CS_ETM_NOTE_MARKER,
	/* The next timestamp is given in full. */
	CS_ETM_NOTE_SYNC,
};

/* @position is the number of ranges in the batch that come before the note. Dating sets @time. */
struct cs_etm_note {
	enum cs_etm_note_type type;
	u32 position;
	u64 value;
	u64 time;
	union {
		struct cs_etm_context context;
		u32 uncounted;
		struct {
			u32 first;
			u32 nr;
		} totals;
	};
	u16 number;
	bool has_address;
	bool spans_gap;
	bool after_sync;
};

/* A sample that falls within a balanced run makes the main thread follow all of it. */
#define CS_ETM_MAX_BALANCED	1024

/* The ranges from @first up to @end leave the call stack as they found it. */
struct cs_etm_balanced {
	u32 first;
	u32 end;
};

struct call_total;

/*
 * All zeros is an empty batch. @reached is where execution is at its end, or
 * zero. Its owner sets @limit, @wants_timestamps and @wants_all_ranges, which keeps
 * a walker that could count the ranges from doing so. A digester adds @balanced, in
 * order, or @totals.
 */
struct cs_etm_batch {
	struct cs_etm_range *ranges;
	struct cs_etm_note *notes;
	u32 nr_ranges;
	u32 nr_notes;
	u32 max_ranges;
	u32 max_notes;
	struct cs_etm_balanced *balanced;
	size_t nr_balanced;
	size_t max_balanced;
	struct call_total *totals;
	size_t nr_totals;
	size_t max_totals;
	u64 reached;
	u32 limit;
	bool wants_timestamps;
	bool wants_all_ranges;
};

/*
 * Whether @range stands for many that have been counted, from its start up to the
 * next range. There always is one. If a walker made it, it passes for one instruction.
 */
static inline bool cs_etm_range__is_counted(const struct cs_etm_range *range)
{
	return !range->size;
}

/* Instructions in the first @nr_ranges ranges. */
static inline u32 cs_etm_batch__insns(const struct cs_etm_batch *batch, u32 nr_ranges)
{
	return nr_ranges ? batch->ranges[nr_ranges - 1].insns : 0;
}

/* The end of the ranges that follow the note at @index, before any other note. */
static inline u32 cs_etm_batch__run_end(const struct cs_etm_batch *batch, u32 index)
{
	return index + 1 < batch->nr_notes ? batch->notes[index + 1].position : batch->nr_ranges;
}

/* The first balanced run of @batch that starts at range @from or later. */
static inline const struct cs_etm_balanced *
cs_etm_batch__balanced_from(const struct cs_etm_batch *batch, u32 from)
{
	size_t low = 0, high = batch->nr_balanced;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (batch->balanced[middle].first < from)
			low = middle + 1;
		else
			high = middle;
	}
	return batch->balanced + low;
}

static inline u32 cs_etm_batch__range_limit(const struct cs_etm_batch *batch)
{
	return batch->limit ?: CS_ETM_BATCH_FULL_RANGES;
}

static inline u32 cs_etm_batch__note_limit(const struct cs_etm_batch *batch)
{
	return batch->limit / 8 ?: CS_ETM_BATCH_FULL_NOTES;
}

static inline bool cs_etm_batch__is_full(const struct cs_etm_batch *batch)
{
	return batch->nr_ranges >= cs_etm_batch__range_limit(batch) ||
	       batch->nr_notes >= cs_etm_batch__note_limit(batch);
}

/* Empty @batch, but keep its memory for the next use. */
static inline void cs_etm_batch__clear(struct cs_etm_batch *batch)
{
	batch->nr_ranges = 0;
	batch->nr_notes = 0;
	batch->nr_balanced = 0;
	batch->nr_totals = 0;
	batch->reached = 0;
}

/* Make room for @nr more ranges. Fails with -ENOMEM. */
int cs_etm_batch__reserve(struct cs_etm_batch *batch, u32 nr);
/* Append @range, whose @insns counts its own instructions alone. Fails with -ENOMEM. */
int cs_etm_batch__add_range(struct cs_etm_batch *batch, struct cs_etm_range range);
/* Append @note after the ranges so far. Fails with -ENOMEM. */
int cs_etm_batch__add_note(struct cs_etm_batch *batch, const struct cs_etm_note *note);
/* Append a note that has no more than a value. Fails with -ENOMEM. */
int cs_etm_batch__note(struct cs_etm_batch *batch, enum cs_etm_note_type type, u64 value);
void cs_etm_batch__exit(struct cs_etm_batch *batch);

#endif /* __PERF_CS_ETM_BATCH_H */
