// SPDX-License-Identifier: GPL-2.0
#include <linux/zalloc.h>
#include <stdlib.h>
#include <string.h>

#include "../base/huge.h"
#include "edges.h"

#define FIRST_BITS	12
/* A collision costs a mispredicted branch, so the table is kept sparse while that is cheap. */
#define SPARSE_SLOTS	(256U << 10)

static bool edges__resize(struct cs_etm_edges *edges, unsigned int bits)
{
	struct cs_etm_jump *old = edges->jumps, *jumps = calloc((size_t)1 << bits, sizeof(*jumps));
	size_t nr_old = edges->nr_slots;

	if (!jumps)
		return false;
	edges->jumps = jumps;
	edges->nr_slots = (size_t)1 << bits;
	edges->shift = 64 - bits;

	for (size_t i = 0; i < nr_old; i++) {
		if (old[i].blocks)
			*cs_etm_edges__slot(edges, old[i].blocks) = old[i];
	}
	free(old);
	return true;
}

struct cs_etm_edges *cs_etm_edges__new(size_t size)
{
	struct cs_etm_edges *edges = zalloc(sizeof(*edges));

	if (!edges)
		return NULL;
	edges->size = CS_ETM_LINKS_SKEW + size;
	edges->links = cs_etm_huge__reserve(edges->size, /*start_small=*/false);
	if (edges->links && edges__resize(edges, FIRST_BITS))
		return edges;

	cs_etm_edges__delete(edges);
	return NULL;
}

void cs_etm_edges__delete(struct cs_etm_edges *edges)
{
	if (!edges)
		return;
	cs_etm_huge__release(edges->links, edges->size);
	free(edges->jumps);
	free(edges);
}

void cs_etm_edges__clear(struct cs_etm_edges *edges, size_t size)
{
	memset(cs_etm_edges__links(edges, 0), 0, size);
	memset(edges->jumps, 0, edges->nr_slots * sizeof(*edges->jumps));
	edges->nr_jumps = 0;
}

bool cs_etm_edges__add_jump(struct cs_etm_edges *edges, u32 from, u32 to)
{
	u64 blocks = cs_etm_jump__blocks(from, to);

	if (cs_etm_edges__slot(edges, blocks)->blocks)
		return true;
	if (edges->nr_jumps >= edges->nr_slots / (edges->nr_slots < SPARSE_SLOTS ? 8 : 2) &&
	    !edges__resize(edges, 64 - edges->shift + 1))
		return false;

	cs_etm_edges__slot(edges, blocks)->blocks = blocks;
	edges->nr_jumps++;
	return true;
}
