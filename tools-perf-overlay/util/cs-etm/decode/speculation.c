// SPDX-License-Identifier: GPL-2.0
#include <linux/zalloc.h>
#include <stdlib.h>

#include "speculation.h"

#define TRCIDR0_COMMTRANS	BIT(30)

/* An atom has a slot to itself. A cancelled packet becomes CS_ETM_PACKET_NONE. */
struct slot {
	struct cs_etm_pkt packet;
	/* Commits and cancels count these, which the architecture calls P0 elements. */
	bool counts;
};

struct cs_etm_speculation {
	u32 max_depth;
	bool tx_start_counts;
	bool started;
	/* How many slots that count are committed, and how many after those are not. */
	u32 committed;
	u32 depth;
	u32 first;
	u32 nr_slots;
	struct slot slots[CS_ETM_SPECULATION_SIZE];
};

struct cs_etm_speculation *cs_etm_speculation__new(const struct cs_etm_config *config)
{
	struct cs_etm_speculation *speculation = zalloc(sizeof(*speculation));

	if (speculation) {
		speculation->max_depth = config->trcidr8;
		speculation->tx_start_counts = !(config->trcidr0 & TRCIDR0_COMMTRANS);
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
	speculation->nr_slots = 0;
}

static struct slot *speculation__slot(struct cs_etm_speculation *speculation, u32 i)
{
	return &speculation->slots[(speculation->first + i) % CS_ETM_SPECULATION_SIZE];
}

static bool speculation__push(struct cs_etm_speculation *speculation,
			      const struct cs_etm_pkt *packet, bool counts)
{
	if (speculation->nr_slots == CS_ETM_SPECULATION_SIZE)
		return false;
	*speculation__slot(speculation, speculation->nr_slots++) = (struct slot){ *packet, counts };
	speculation->depth += counts;
	return true;
}

static bool speculation__push_atoms(struct cs_etm_speculation *speculation, u32 atoms)
{
	struct cs_etm_pkt atom = { .type = CS_ETM_PACKET_ATOMS };

	for (; atoms != CS_ETM_NO_ATOMS; atoms >>= 1) {
		atom.atoms = CS_ETM_NO_ATOMS << 1 | (atoms & 1);
		if (!speculation__push(speculation, &atom, true))
			return false;
	}
	return true;
}

/* Elements from before the first Trace Info are unseen, but are still to be settled. */
static bool speculation__start(struct cs_etm_speculation *speculation, u64 unseen)
{
	const struct cs_etm_pkt none = { .type = CS_ETM_PACKET_NONE };

	speculation->started = true;
	while (unseen--) {
		if (!speculation__push(speculation, &none, true))
			return false;
	}
	return true;
}

static bool speculation__push_packet(struct cs_etm_speculation *speculation,
				     const struct cs_etm_pkt *packet)
{
	switch ((int)packet->type) {
	case CS_ETM_PACKET_NONE:
	case CS_ETM_PACKET_TIMESTAMP:
		return true;
	case CS_ETM_PACKET_ATOMS:
	case CS_ETM_PACKET_RESOLVE:
		return speculation__push_atoms(speculation, packet->atoms);
	case CS_ETM_PACKET_INFO:
		return (speculation->started || speculation__start(speculation, packet->value)) &&
		       speculation__push(speculation, packet, false);
	case CS_ETM_PACKET_EXCEPTION:
	case CS_ETM_PACKET_SOURCE:
	case CS_ETM_PACKET_Q:
	case CS_ETM_PACKET_TX_FAIL:
		return speculation__push(speculation, packet, true);
	case CS_ETM_PACKET_TX_START:
		return speculation__push(speculation, packet, speculation->tx_start_counts);
	default:
		return speculation__push(speculation, packet, false);
	}
}

static bool speculation__commit(struct cs_etm_speculation *speculation, u32 nr)
{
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

		nr -= slot->counts;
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

	while (!(slot = speculation__slot(speculation, --i))->counts)
		slot->packet.has_address = false;
	if (slot->packet.type == CS_ETM_PACKET_ATOMS)
		slot->packet.atoms ^= 1;
	return slot->packet.type == CS_ETM_PACKET_ATOMS || slot->packet.type == CS_ETM_PACKET_NONE;
}

bool cs_etm_speculation__add(struct cs_etm_speculation *speculation,
			     const struct cs_etm_pkt *packet)
{
	if (!speculation__push_packet(speculation, packet) ||
	    !speculation__commit(speculation, packet->commit))
		return false;
	/* The trace unit cannot go deeper, so it need not say that the oldest are committed. */
	if (speculation->depth > speculation->max_depth)
		speculation__commit(speculation, speculation->depth - speculation->max_depth);

	return speculation__cancel(speculation, packet->cancel) &&
	       (!packet->mispredict || speculation__mispredict(speculation));
}

const struct cs_etm_pkt *cs_etm_speculation__take(struct cs_etm_speculation *speculation)
{
	struct slot *slot = speculation__slot(speculation, 0);

	if (!speculation->nr_slots || (slot->counts && !speculation->committed))
		return NULL;
	speculation->committed -= slot->counts;
	speculation->first++;
	speculation->nr_slots--;
	return &slot->packet;
}
