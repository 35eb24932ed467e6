// SPDX-License-Identifier: GPL-2.0
#include <errno.h>

#include "player.h"

void cs_etm_player__load(struct cs_etm_player *player, const struct cs_etm_batch *batch,
			 const struct cs_etm_dates *dates)
{
	player->ranges = (struct cs_etm_ranges){ .batch = batch, .dates = dates };
	player->note = 0;
}

int cs_etm_player__reschedule(struct cs_etm_player *player)
{
	struct cs_etm_schedule *schedule = player->memory->schedule;
	struct cs_etm_place *place = &player->consumer->place;

	place->el = player->context.el;
	place->task = cs_etm_tasks__findnew(player->tasks,
					    cs_etm_schedule__runner(schedule, &player->context),
					    schedule->config->cpu);
	return place->task ? 0 : -ENOMEM;
}

int cs_etm_player__begin(struct cs_etm_player *player, int cpu)
{
	player->context = (struct cs_etm_context){ .el = CS_ETM_EL_UNKNOWN };
	player->consumer->place.cpu = cpu;
	player->consumer->begin(player->consumer);
	player->last_ip = 0;
	/* Unreadable code in this record is another error. */
	if (cs_etm_gap__effects[player->gap].in_code)
		player->gap = CS_ETM_GAP_OFF;
	return cs_etm_player__reschedule(player);
}

int cs_etm_player__gap(struct cs_etm_player *player, enum cs_etm_gap reason, u64 value, u64 time)
{
	enum cs_etm_loss loss = cs_etm_gap__effects[reason].loss;
	struct cs_etm_consumer *consumer = player->consumer;
	bool has_target = !loss || cs_etm_gap__effects[reason].in_code;
	int err = consumer->gap(consumer, reason, has_target ? value : 0, time);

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

	if (!effects->excuses_search)
		return cs_etm_player__gap(player, CS_ETM_GAP_NO_SYNC, bytes, time);
	if (player->gap == CS_ETM_GAP_BAD_PACKET || player->gap == CS_ETM_GAP_OVERFLOW)
		player->losses->bytes[effects->loss] += bytes;
	return 0;
}

static int player__no_code(struct cs_etm_player *player, u64 addr, u64 time)
{
	enum cs_etm_gap reason = CS_ETM_GAP_NO_CODE;

	/* With no address, the code that cannot be read has returned to its caller. */
	if (addr ? cs_etm_memory__is_trampoline(player->memory, &player->consumer->place, addr) :
		   player->gap == CS_ETM_GAP_TRAMPOLINE)
		reason = CS_ETM_GAP_TRAMPOLINE;

	/* The gap is one error, however many addresses come up in it. */
	if (player->gap == reason || player->gap == CS_ETM_GAP_NO_CODE)
		return 0;
	return cs_etm_player__gap(player, reason, addr, time);
}

/* In unreadable code, an exception would only add a begin and an end with nothing between. */
static bool player__hides(const struct cs_etm_player *player, const struct cs_etm_note *exception)
{
	if (player->gap != CS_ETM_GAP_TRAMPOLINE || !exception->has_address)
		return cs_etm_gap__effects[player->gap].in_code;
	return cs_etm_memory__is_trampoline(player->memory, &player->consumer->place,
					    exception->value);
}

static int player__note(struct cs_etm_player *player, const struct cs_etm_note *note, u64 time)
{
	struct cs_etm_versions versions = player->memory->versions;
	struct cs_etm_consumer *consumer = player->consumer;

	switch (note->type) {
	case CS_ETM_NOTE_CONTEXT:
		player->context = note->context;
		return cs_etm_player__reschedule(player);
	case CS_ETM_NOTE_MAPS:
		versions.at = note->value;
		cs_etm_memory__seek(player->memory, versions);
		return 0;
	case CS_ETM_NOTE_TRACE_ON:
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
		if (player__hides(player, note))
			return 0;
		if (note->has_address)
			player->gap = CS_ETM_GAP_OFF;
		return consumer->note(consumer, note, time);
	case CS_ETM_NOTE_CYCLES:
	case CS_ETM_NOTE_TX_START:
	case CS_ETM_NOTE_TX_COMMIT:
	case CS_ETM_NOTE_TX_FAIL:
		return consumer->note(consumer, note, time);
	case CS_ETM_NOTE_TIMESTAMP:
	default:
		return 0;
	}
}

/* Play the ranges before the next note, up to @limit. Returns as cs_etm_player__play() does. */
static int player__play_ranges(struct cs_etm_player *player, u64 limit, u64 *time)
{
	struct cs_etm_consumer *consumer = player->consumer;
	struct cs_etm_ranges *ranges = &player->ranges;
	const struct cs_etm_range *all = ranges->batch->ranges;
	u32 until, stop = all[ranges->end - 1].insns;
	int err;

	until = min(stop, cs_etm_dates__position(ranges->dates, limit));
	if (until <= ranges->done && cs_etm_dates__started(ranges->dates, ranges->done) > limit) {
		*time = cs_etm_dates__started(ranges->dates, ranges->done);
		return 0;
	}

	player->gap = CS_ETM_GAP_OFF;
	err = consumer->run(consumer, ranges, until);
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
		int ret;

		ranges->end = has_note ? batch->notes[player->note].position : batch->nr_ranges;
		ret = ranges->first < ranges->end ? player__play_ranges(player, limit, time) : 1;
		if (ret <= 0 || !has_note)
			return ret;

		*time = cs_etm_dates__of_note(ranges->dates, batch, player->note);
		if (*time > limit)
			return 0;
		ret = player__note(player, &batch->notes[player->note], *time);
		if (ret)
			return ret;
	}
}
