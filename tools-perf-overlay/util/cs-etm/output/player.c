// SPDX-License-Identifier: GPL-2.0
#include <errno.h>

#include "player.h"
#include "util/auxtrace.h"
#include "util/debug.h"
#include "util/machine.h"
#include "util/util.h"

void cs_etm_player__load(struct cs_etm_player *player, const struct cs_etm_batch *batch,
			 const struct cs_etm_dates *dates, const struct cs_etm_fifo *moments)
{
	player->ranges = (struct cs_etm_ranges){ .batch = batch, .dates = dates };
	player->moments = moments;
	player->reached = batch->reached;
	player->note = 0;
}

static void player__check_thread(struct cs_etm_player *player)
{
	const struct cs_etm_context *context = &player->context;
	struct cs_etm_memory *memory = player->memory;
	const struct cs_etm_turn *turn = &memory->moment.turn;
	struct cs_etm_runner named = cs_etm_context__runner(context, memory->config);
	bool assumed = !named.guest && (named.tid == -1 || memory->foreign_ids) &&
		       context->el != CS_ETM_EL_UNKNOWN;

	if (!turn->timed &&
	    cs_etm_turn__lacks(turn, memory->images->history, memory->config, context))
		pr_warning_once("CS ETM: no record names thread %d, which is in the trace. Either records were lost, or perf record ran in a PID namespace and the trace has the host's IDs. Record from outside the namespace.\n",
				named.tid);
	if (assumed && memory->moment.doubtful)
		pr_warning_once("CS ETM: some trace has no context ID and no timestamp near it, so it may be given to the wrong thread. Record from inside the PID namespace, or with --per-thread.\n");
	memory->guessed = assumed && turn->ambiguous;
	if (memory->guessed)
		pr_warning_once("CS ETM: with no context IDs and no timestamps in the kernel's time, code may be given to the wrong thread, or fail to decode. Record with 'contextid' from outside any PID namespace, or with --per-thread.\n");
}

/* The context or the moment has changed. */
static int player__reschedule(struct cs_etm_player *player)
{
	struct cs_etm_runner runner = cs_etm_memory__runner(player->memory, &player->context);
	struct cs_etm_place *place = &player->consumer->place;

	player__check_thread(player);
	place->el = player->context.el;
	place->task = cs_etm_tasks__findnew(player->tasks, runner, player->memory->config->cpu);
	return place->task ? 0 : -ENOMEM;
}

int cs_etm_player__begin(struct cs_etm_player *player, int cpu)
{
	player->context = (struct cs_etm_context){ .el = CS_ETM_EL_UNKNOWN };
	player->consumer->place.cpu = cpu;
	player->consumer->begin(player->consumer);
	player->last_ip = 0;
	player->cycles_span_gap = false;
	/* Unreadable code in this record is another error. */
	if (cs_etm_gap__effects[player->gap].in_code)
		player->gap = CS_ETM_GAP_OFF;
	return player__reschedule(player);
}

int cs_etm_player__gap(struct cs_etm_player *player, enum cs_etm_gap reason, u64 value, u64 time)
{
	enum cs_etm_loss loss = cs_etm_gap__effects[reason].loss;
	struct cs_etm_consumer *consumer = player->consumer;
	bool has_target = !loss || cs_etm_gap__effects[reason].in_code;
	int err = consumer->gap(consumer, reason, has_target ? value : 0, time);

	if (player->sight.has_run)
		player->sight.last_seen = time;
	player->sight.has_run = false;
	player->in_user = false;
	player->sight.is_blind |= (loss || cs_etm_gap__effects[reason].hides_cpu) &&
				  player->losses->opts->verdict;

	if (reason != CS_ETM_GAP_OFF && reason != CS_ETM_GAP_RESTART)
		player->gap = reason;
	if (err || !loss)
		return err;
	return cs_etm_losses__report(player->losses, loss, has_target ? 0 : value, &consumer->place,
				     has_target ? value : player->last_ip, time);
}

static int player__searched(struct cs_etm_player *player, u64 bytes, u64 time)
{
	const struct cs_etm_gap_effects *effects = &cs_etm_gap__effects[player->gap];

	player->losses->overwritten |= player->gap == CS_ETM_GAP_LEFT_OUT;
	if (!effects->excuses_search)
		return cs_etm_player__gap(player, CS_ETM_GAP_NO_SYNC, bytes, time);
	if (player->gap == CS_ETM_GAP_BAD_PACKET || player->gap == CS_ETM_GAP_OVERFLOW)
		player->losses->bytes[effects->loss] += bytes;
	return 0;
}

static bool player__leaves_out_guest(const struct cs_etm_player *player)
{
	const struct cs_etm_place *place = &player->consumer->place;

	return cs_etm_runner__is_left_out(place->task->runner, place->el);
}

static int player__skip_guest(struct cs_etm_player *player, u64 time)
{
	if (!perf_guest)
		pr_warning_once("CS ETM: a guest was traced too, and is left out. To decode its kernel, give --guestvmlinux. To trace only the host, record cs_etm//H.\n");
	player->losses->skipped_guest = true;
	return player->gap == CS_ETM_GAP_GUEST ? 0 :
	       cs_etm_player__gap(player, CS_ETM_GAP_GUEST, 0, time);
}

static int player__no_code(struct cs_etm_player *player, u64 addr, u64 time)
{
	const struct cs_etm_place *place = &player->consumer->place;
	enum cs_etm_gap reason = CS_ETM_GAP_NO_CODE;
	struct machine *machine = place->task->machine;

	if (player__leaves_out_guest(player))
		return player__skip_guest(player, time);

	if (!addr) {
		/* The code that cannot be read has returned to its caller. */
		if (cs_etm_gap__effects[player->gap].in_code)
			return 0;
	} else if (cs_etm_memory__is_trampoline(player->memory, place, addr)) {
		reason = CS_ETM_GAP_TRAMPOLINE;
	} else if (cs_etm_memory__is_filter(player->memory, place, player->last_ip, addr)) {
		pr_warning_once("CS ETM: the code of seccomp's and sockets' classic BPF filters is left out, as the kernel gives no copy of it. To see them run, set net.core.bpf_jit_enable to 0 before they are loaded.\n");
		player->losses->skipped_bpf = true;
		reason = CS_ETM_GAP_FILTER;
	} else if (machine->saved_kcore && (s64)addr < 0 &&
		   !machine__find_kernel_symbol(machine, addr, NULL)) {
		pr_warning_once("CS ETM: the kernel had no code at %#llx when the recording began. If that is in a module or a BPF trampoline, load it before perf record starts.\n",
				(unsigned long long)addr);
	}

	/* The gap is one error, however many addresses come up in it. */
	if (player->gap == reason || player->gap == CS_ETM_GAP_NO_CODE)
		return 0;
	return cs_etm_player__gap(player, reason, addr, time);
}

/* In unreadable code, an exception would only add a begin and an end with nothing between. */
static bool player__hides(const struct cs_etm_player *player, const struct cs_etm_note *exception)
{
	const struct cs_etm_place *place = &player->consumer->place;

	if (!cs_etm_gap__effects[player->gap].in_code || player->gap == CS_ETM_GAP_GUEST)
		return false;
	if (!exception->has_address ||
	    cs_etm_memory__is_trampoline(player->memory, place, exception->value))
		return true;
	/* In the kernel, its return would otherwise be taken for that of the system call. */
	return player->gap != CS_ETM_GAP_TRAMPOLINE &&
	       !(place->task->machine->saved_kcore && (s64)exception->value < 0);
}

static int player__note(struct cs_etm_player *player, const struct cs_etm_note *note, u64 time)
{
	struct cs_etm_note copy = *note;
	struct cs_etm_consumer *consumer = player->consumer;

	switch (note->type) {
	case CS_ETM_NOTE_CONTEXT:
		player->context = note->context;
		return player__reschedule(player);
	case CS_ETM_NOTE_MOMENT:
		cs_etm_memory__seek(player->memory, cs_etm_fifo__at(player->moments, note->value));
		return player__reschedule(player);
	case CS_ETM_NOTE_TRACE_ON:
		player->cycles_span_gap = note->spans_gap;
		player->losses->filtered |= player->in_user && !note->after_sync;
		return cs_etm_player__gap(player,
					  note->after_sync ? CS_ETM_GAP_RESTART : CS_ETM_GAP_OFF,
					  note->value, time);
	case CS_ETM_NOTE_OVERFLOW:
		return cs_etm_player__gap(player, CS_ETM_GAP_OVERFLOW, 0, time);
	case CS_ETM_NOTE_BAD_PACKET:
		return cs_etm_player__gap(player, CS_ETM_GAP_BAD_PACKET, 0, time);
	case CS_ETM_NOTE_SKIPPED:
		return player__searched(player, note->value, time);
	case CS_ETM_NOTE_NO_CODE:
		return player__no_code(player, note->value, time);
	case CS_ETM_NOTE_EXCEPTION:
		player->in_user = false;
		if (player__leaves_out_guest(player))
			return player__skip_guest(player, time);
		if (player__hides(player, note))
			return 0;
		if (note->has_address)
			player->gap = CS_ETM_GAP_OFF;
		return consumer->note(consumer, note, time);
	case CS_ETM_NOTE_CYCLES:
		/* The gap may have been in the segment before. */
		copy.spans_gap |= player->cycles_span_gap;
		player->cycles_span_gap = false;
		return consumer->note(consumer, &copy, time);
	case CS_ETM_NOTE_DIGEST:
	case CS_ETM_NOTE_TX_START:
	case CS_ETM_NOTE_TX_COMMIT:
	case CS_ETM_NOTE_TX_FAIL:
		return consumer->note(consumer, note, time);
	case CS_ETM_NOTE_TIMESTAMP:
	case CS_ETM_NOTE_MARKER:
	case CS_ETM_NOTE_SYNC:
	default:
		return 0;
	}
}

/* Code is seen again. Returns 0 or -ENOMEM. */
static int player__end_blindness(struct cs_etm_player *player)
{
	struct cs_etm_ranges *ranges = &player->ranges;
	const struct cs_etm_blind blind = {
		player->sight.last_seen,
		cs_etm_dates__started_next(ranges->dates, ranges->done, &ranges->date),
	};

	player->sight.is_blind = false;
	return cs_etm_fifo__push(&player->blind, &blind);
}

/* Play the ranges before the next note, up to @limit. Returns as cs_etm_player__play() does. */
static int player__play_ranges(struct cs_etm_player *player, u64 limit, u64 *time)
{
	struct cs_etm_consumer *consumer = player->consumer;
	struct cs_etm_ranges *ranges = &player->ranges;
	const struct cs_etm_range *all = ranges->batch->ranges;
	u32 stop = all[ranges->end - 1].insns, until = stop;
	int err;

	if (player->note == ranges->batch->nr_notes ||
	    ranges->batch->notes[player->note].time > limit) {
		u64 started = cs_etm_dates__started_next(ranges->dates, ranges->done,
							 &ranges->date);

		until = min(stop, cs_etm_dates__position(ranges->dates, limit));
		if (until <= ranges->done && started > limit) {
			*time = started;
			return 0;
		}
	}

	player->gap = CS_ETM_GAP_OFF;
	player->sight.has_run = true;
	player->in_user = !player->context.el;
	err = player->sight.is_blind ? player__end_blindness(player) : 0;
	err = err ?: consumer->run(consumer, ranges, until);
	if (err)
		return err;

	ranges->first = until == stop ? ranges->end : cs_etm_ranges__find(ranges, until + 1);
	ranges->done = until;
	if (until == stop) {
		player->last_ip = cs_etm_range__last_ip(&all[ranges->end - 1]);
		return 1;
	}
	stop = min_t(u64, stop, consumer->due(consumer, ranges));
	*time = cs_etm_dates__finished(ranges->dates, stop);
	return 0;
}

int cs_etm_player__play(struct cs_etm_player *player, u64 limit, u64 *time)
{
	struct cs_etm_ranges *ranges = &player->ranges;
	const struct cs_etm_batch *batch = ranges->batch;

	for (;; player->note++) {
		bool has_note = player->note < batch->nr_notes;
		struct cs_etm_sight sight;
		int ret;

		ranges->end = has_note ? batch->notes[player->note].position : batch->nr_ranges;
		ret = ranges->first < ranges->end ? player__play_ranges(player, limit, time) : 1;
		if (ret <= 0 || !has_note)
			return ret;

		*time = batch->notes[player->note].time;
		if (*time > limit)
			return 0;
		sight = player->sight;
		ret = player__note(player, &batch->notes[player->note], *time);
		/* Nothing tells how long such a gap is. */
		if (player->undated)
			player->sight = sight;
		if (ret)
			return ret;
	}
}
