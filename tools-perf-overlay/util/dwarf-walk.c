// SPDX-License-Identifier: GPL-2.0
#include <dwarf.h>
#include <errno.h>
#include <linux/types.h>

#include "dwarf-aux.h"
#include "dwarf-walk.h"
#include "int-hash.h"
#include "util.h"

struct scope_range {
	Dwarf_Addr low;
	Dwarf_Addr high;
	Dwarf_Die die;
};

/* The functions of a unit, or the inlined calls of a function, in the order of their DIEs. */
struct scopes {
	struct scope_range *ranges;
	size_t nr;
	size_t max;
	bool read;
	int err;
};

static void scopes__add(struct scopes *scopes, Dwarf_Die *die)
{
	Dwarf_Addr base, low, high;
	ptrdiff_t next = 0;

	while (!scopes->err && (next = dwarf_ranges(die, next, &base, &low, &high)) > 0) {
		scopes->err = realloc_array_as_needed(scopes->ranges, scopes->max, scopes->nr,
						      NULL);
		if (!scopes->err)
			scopes->ranges[scopes->nr++] = (struct scope_range){ low, high, *die };
	}
}

static int add_function(Dwarf_Die *die, void *scopes)
{
	if (dwarf_tag(die) == DW_TAG_subprogram)
		scopes__add(scopes, die);
	return DWARF_CB_OK;
}

static int add_inlined_call(Dwarf_Die *die, void *scopes)
{
	if (dwarf_tag(die) == DW_TAG_inlined_subroutine)
		scopes__add(scopes, die);
	return DIE_FIND_CB_CONTINUE;
}

/* NULL if memory is short. */
static struct scopes *scopes__findnew(struct hashmap *index, Dwarf_Die *parent, bool is_unit)
{
	struct scopes *scopes = int_hash__findnew(index, (long)parent->addr, sizeof(*scopes));
	Dwarf_Die child;

	if (scopes && !scopes->read) {
		scopes->read = true;
		if (is_unit)
			dwarf_getfuncs(parent, add_function, scopes, 0);
		else
			die_find_child(parent, add_inlined_call, scopes, &child);
	}
	return scopes && !scopes->err ? scopes : NULL;
}

static Dwarf_Die *scopes__find(const struct scopes *scopes, Dwarf_Addr addr)
{
	for (size_t i = 0; i < scopes->nr; i++) {
		if (scopes->ranges[i].low <= addr && addr < scopes->ranges[i].high)
			return &scopes->ranges[i].die;
	}
	return NULL;
}

int dwarf_walk__functions_at(struct hashmap **index, Dwarf_Die *cu_die, Dwarf_Addr addr,
			     int (*callback)(Dwarf_Die *die, void *data), void *data)
{
	Dwarf_Die *die = cu_die;

	*index = *index ?: int_hash__new();
	do {
		struct scopes *scopes = *index ? scopes__findnew(*index, die, die == cu_die) : NULL;

		if (!scopes)
			return -ENOMEM;
		die = scopes__find(scopes, addr);
	} while (die && !callback(die, data));
	return 0;
}

static void scopes__delete(void *value)
{
	struct scopes *scopes = value;

	free(scopes->ranges);
	free(scopes);
}

void dwarf_walk__delete(struct hashmap **index)
{
	int_hash__delete(index, scopes__delete);
}
