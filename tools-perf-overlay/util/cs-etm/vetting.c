// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include <linux/time64.h>
#include <stdlib.h>

#include "util/event.h"
#include "vetting.h"

#define NEAR_LEAP		(50 * NSEC_PER_USEC)
#define NR_WITNESSES		3
/* Sorting brings all the times that are far too large together, so those need more. */
#define FAR_LEAP		NSEC_PER_SEC
#define NR_FAR_WITNESSES	15

void cs_etm_vetter__init(struct cs_etm_vetter *vetter,
			 int (*accept)(struct cs_etm_vetter *vetter,
				       const struct cs_etm_arrival *arrival))
{
	*vetter = (struct cs_etm_vetter){ .accept = accept };
	cs_etm_fifo__init(&vetter->waiting, sizeof(struct cs_etm_arrival));
}

static struct cs_etm_arrival *vetter__waiting(const struct cs_etm_vetter *vetter, size_t i)
{
	return cs_etm_fifo__at(&vetter->waiting, i);
}

void cs_etm_vetter__exit(struct cs_etm_vetter *vetter)
{
	for (size_t i = 0; i < vetter->waiting.nr; i++)
		free(vetter__waiting(vetter, i)->event);
	cs_etm_fifo__exit(&vetter->waiting);
}

/* How many later records it takes to trust @time. */
static size_t vetter__witnesses(const struct cs_etm_vetter *vetter, u64 time)
{
	u64 leap = max(time, vetter->latest) - vetter->latest;

	if (leap <= NEAR_LEAP)
		return 0;
	return leap > FAR_LEAP && vetter->latest ? NR_FAR_WITNESSES : NR_WITNESSES;
}

/* One record that contradicts it may be the damaged one, unless there is no other. */
static bool vetter__first_is_contradicted(const struct cs_etm_vetter *vetter)
{
	u64 time = vetter__waiting(vetter, 0)->origin.time;
	size_t against = 0;

	for (size_t i = 1; i < vetter->waiting.nr; i++) {
		u64 later = vetter__waiting(vetter, i)->origin.time;

		against += later && later < time;
	}
	return against > 1 || (against && vetter->waiting.nr == 2);
}

static int vetter__accept(struct cs_etm_vetter *vetter, struct cs_etm_arrival arrival)
{
	if (arrival.origin.time < vetter->latest)
		arrival.origin.time = 0;
	vetter->latest = max(vetter->latest, arrival.origin.time);
	return vetter->accept(vetter, &arrival);
}

static int vetter__judge(struct cs_etm_vetter *vetter, bool ended)
{
	int err = 0;

	while (!err && vetter->waiting.nr) {
		struct cs_etm_arrival first = *vetter__waiting(vetter, 0);
		size_t witnesses = vetter__witnesses(vetter, first.origin.time);

		if (vetter->waiting.nr <= witnesses && !ended)
			break;
		if (witnesses && vetter__first_is_contradicted(vetter))
			first.origin.time = 0;
		cs_etm_fifo__pop(&vetter->waiting);
		err = vetter__accept(vetter, first);
		free(first.event);
	}
	return err;
}

int cs_etm_vetter__add(struct cs_etm_vetter *vetter, const struct cs_etm_arrival *arrival)
{
	struct cs_etm_arrival copy = *arrival;

	if (!vetter->waiting.nr && !vetter__witnesses(vetter, arrival->origin.time))
		return vetter__accept(vetter, *arrival);

	copy.event = memdup(arrival->event, arrival->event->header.size);
	if (!copy.event || cs_etm_fifo__push(&vetter->waiting, &copy)) {
		free(copy.event);
		return -ENOMEM;
	}
	return vetter__judge(vetter, /*ended=*/false);
}

int cs_etm_vetter__finish(struct cs_etm_vetter *vetter)
{
	return vetter__judge(vetter, /*ended=*/true);
}
