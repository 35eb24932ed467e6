// SPDX-License-Identifier: GPL-2.0
#include <linux/kernel.h>
#include <linux/zalloc.h>
#include <stdlib.h>

#include "speculation.h"

#define TRCIDR0_COMMTRANS	BIT(30)

/* With more slots than this in use, the next packet might not fit. */
#define MAX_HELD		(CS_ETM_SPECULATION_SIZE - CS_ETM_PACKET_MAX_ATOMS)

/* An atom has a slot to itself. A cancelled packet becomes CS_ETM_PACKET_NONE. */
struct slot {
	struct cs_etm_pkt packet;
	/* Commits and cancels count only P0 elements. */
	bool is_p0;
};

struct cs_etm_speculation {
	u32 max_depth;
	bool tx_start_is_p0;
	bool started;
	/* How many of the P0 elements here are committed, and how many after those are not. */
	u32 committed;
	u32 depth;
	/* P0 elements that were let go for lack of room, and are still to be committed. */
	u64 presumed;
	u32 first;
	u32 nr_slots;
	struct slot slots[CS_ETM_SPECULATION_SIZE];
};

struct cs_etm_speculation *cs_etm_speculation__new(const struct cs_etm_config *config)
{
	struct cs_etm_speculation *speculation = zalloc(sizeof(*speculation));

	if (speculation) {
		speculation->max_depth = config->trcidr8;
		speculation->tx_start_is_p0 = !(config->trcidr0 & TRCIDR0_COMMTRANS);
	}
	return speculation;
}

void cs_etm_speculation__delete(struct cs_etm_speculation *speculation)
{
	free(speculation);
}

void cs_etm_speculation__clear(struct cs_etm_speculation *speculation)
{
	speculation->started = false;
	speculation->committed = 0;
	speculation->depth = 0;
	speculation->presumed = 0;
	speculation->nr_slots = 0;
}

static struct slot *speculation__slot(struct cs_etm_speculation *speculation, u32 i)
{
	return &speculation->slots[(speculation->first + i) % CS_ETM_SPECULATION_SIZE];
}

static void speculation__push(struct cs_etm_speculation *speculation,
			      const struct cs_etm_pkt *packet, bool is_p0)
{
	*speculation__slot(speculation, speculation->nr_slots++) = (struct slot){ *packet, is_p0 };
	speculation->depth += is_p0;
}

static void speculation__push_atoms(struct cs_etm_speculation *speculation, u32 atoms)
{
	struct cs_etm_pkt atom = { .type = CS_ETM_PACKET_ATOMS };

	for (; atoms != CS_ETM_NO_ATOMS; atoms >>= 1) {
		atom.atoms = CS_ETM_NO_ATOMS << 1 | (atoms & 1);
		speculation__push(speculation, &atom, true);
	}
}

/* Elements from before the first Trace Info are unseen, but are still to be settled. */
static void speculation__start(struct cs_etm_speculation *speculation, u64 unseen)
{
	const struct cs_etm_pkt none = { .type = CS_ETM_PACKET_NONE };

	speculation->started = true;
	while (speculation->depth < unseen && speculation->nr_slots < MAX_HELD)
		speculation__push(speculation, &none, true);
	speculation->presumed = unseen - speculation->depth;
}

static bool speculation__push_packet(struct cs_etm_speculation *speculation,
				     const struct cs_etm_pkt *packet)
{
	switch ((int)packet->type) {
	case CS_ETM_PACKET_NONE:
	case CS_ETM_PACKET_TIMESTAMP:
		break;
	case CS_ETM_PACKET_ATOMS:
	case CS_ETM_PACKET_RESOLVE:
		speculation__push_atoms(speculation, packet->atoms);
		break;
	case CS_ETM_PACKET_INFO:
		if (packet->value > speculation->max_depth)
			return false;
		if (!speculation->started)
			speculation__start(speculation, packet->value);
		speculation__push(speculation, packet, false);
		break;
	case CS_ETM_PACKET_EXCEPTION:
	case CS_ETM_PACKET_SOURCE:
	case CS_ETM_PACKET_Q:
	case CS_ETM_PACKET_TX_FAIL:
		speculation__push(speculation, packet, true);
		break;
	case CS_ETM_PACKET_TX_START:
		speculation__push(speculation, packet, speculation->tx_start_is_p0);
		break;
	default:
		speculation__push(speculation, packet, false);
	}
	return true;
}

static bool speculation__commit(struct cs_etm_speculation *speculation, u64 nr)
{
	u64 presumed = min(nr, speculation->presumed);

	speculation->presumed -= presumed;
	nr -= presumed;
	if (nr > speculation->depth)
		return false;
	speculation->depth -= nr;
	speculation->committed += nr;
	return true;
}

/* Whatever followed a cancelled element goes with it, but time has still passed. */
static bool speculation__cancel(struct cs_etm_speculation *speculation, u32 nr)
{
	u32 i = speculation->nr_slots;

	if (nr > speculation->depth)
		return false;
	speculation->depth -= nr;

	while (nr) {
		struct slot *slot = speculation__slot(speculation, --i);

		nr -= slot->is_p0;
		if (slot->packet.type == CS_ETM_PACKET_CYCLES ||
		    slot->packet.type == CS_ETM_PACKET_INFO)
			continue;
		*slot = (struct slot){ .packet.type = CS_ETM_PACKET_NONE };
		if (i + 1 == speculation->nr_slots)
			speculation->nr_slots--;
	}
	return true;
}

/* The newest atom went the other way, so any address that it led to is void. */
static bool speculation__mispredict(struct cs_etm_speculation *speculation)
{
	u32 i = speculation->nr_slots;
	struct slot *slot;

	if (!speculation->depth)
		return false;

	while (!(slot = speculation__slot(speculation, --i))->is_p0)
		slot->packet.has_address = false;
	if (slot->packet.type == CS_ETM_PACKET_ATOMS)
		slot->packet.atoms ^= 1;
	return slot->packet.type == CS_ETM_PACKET_ATOMS || slot->packet.type == CS_ETM_PACKET_NONE;
}

bool cs_etm_speculation__add(struct cs_etm_speculation *speculation,
			     const struct cs_etm_pkt *packet)
{
	u64 depth;

	if (!speculation__push_packet(speculation, packet) ||
	    !speculation__commit(speculation, packet->commit))
		return false;
	/* The trace unit cannot go deeper, so it need not say that the oldest are committed. */
	depth = speculation->presumed + speculation->depth;
	if (depth > speculation->max_depth)
		speculation__commit(speculation, depth - speculation->max_depth);

	return speculation__cancel(speculation, packet->cancel) &&
	       (!packet->mispredict || speculation__mispredict(speculation));
}

bool cs_etm_speculation__is_ready(const struct cs_etm_speculation *speculation)
{
	const struct slot *slot = &speculation->slots[speculation->first % CS_ETM_SPECULATION_SIZE];

	return speculation->nr_slots &&
	       (!slot->is_p0 || speculation->committed || speculation->nr_slots > MAX_HELD);
}

const struct cs_etm_pkt *cs_etm_speculation__take(struct cs_etm_speculation *speculation)
{
	struct slot *slot = speculation__slot(speculation, 0);

	if (slot->is_p0 && speculation->committed) {
		speculation->committed--;
	} else if (slot->is_p0) {
		speculation->depth--;
		speculation->presumed++;
	}
	speculation->first++;
	speculation->nr_slots--;
	return &slot->packet;
}
