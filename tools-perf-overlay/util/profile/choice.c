// SPDX-License-Identifier: GPL-2.0
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "choice.h"
#include "formats.h"
#include "util/build-id.h"
#include "util/debug.h"
#include "util/dso.h"
#include "util/path.h"
#include "util/strlist.h"
#include "util/symbol.h"

/* If @name is that of a file on this machine, @path is its real one and @id its build ID. */
struct wanted {
	const char *name;
	char path[PATH_MAX];
	struct build_id id;
};

static bool wanted__is_path(const struct wanted *wanted, const char *path)
{
	const char *slash = strrchr(path, '/');
	char here[PATH_MAX], resolved[PATH_MAX];

	if (!strcmp(wanted->name, path) || (slash && !strcmp(wanted->name, slash + 1)))
		return true;

	symbol__join_symfs(here, path);
	return *wanted->path && realpath(here, resolved) && !strcmp(wanted->path, resolved);
}

static bool wanted__is(const struct wanted *wanted, const struct profile_binary *binary)
{
	struct str_node *node;

	if (profile_binary__build_id(binary) &&
	    (!strcmp(wanted->name, binary->key) ||
	     (wanted->id.size && dso__build_id_equal(binary->dso, &wanted->id))))
		return true;
	if (binary->is_kernel && !strcmp(wanted->name, "vmlinux"))
		return true;
	if (binary->is_module && !strcmp(wanted->name, dso__short_name(binary->dso)))
		return true;

	strlist__for_each_entry(node, binary->names) {
		if (wanted__is_path(wanted, node->s))
			return true;
	}
	return false;
}

/* Mark the binaries that @name means, and return how many those are. */
static size_t profile__mark(struct trace_profile *profile, const char *name)
{
	struct wanted wanted = { .name = name };
	size_t nr = 0;

	if (is_regular_file(name) && realpath(name, wanted.path))
		filename__read_build_id(name, &wanted.id);

	for (size_t i = 0; i < profile->nr_binaries; i++) {
		struct profile_binary *binary = profile->binaries[i];

		if (binary->insns && wanted__is(&wanted, binary)) {
			binary->chosen = true;
			nr++;
		}
	}
	return nr;
}

size_t trace_profile__choose(struct trace_profile *profile, const struct profile_names *names,
			     bool ambiguous)
{
	size_t nr_chosen = 0;

	for (size_t i = 0; i < names->nr; i++) {
		const char *name = names->names[i];
		size_t nr = profile__mark(profile, name);

		if (nr == 1 || (nr && ambiguous))
			continue;
		if (nr)
			pr_err("Several binaries are called %s. Give --dso a path or a build ID, or write to a directory:\n",
			       name);
		else
			pr_err("The profile is empty: no code of %s was decoded. These binaries ran:\n",
			       name);
		trace_profile__list(profile);
		return 0;
	}

	for (size_t i = 0; i < profile->nr_binaries; i++) {
		profile->binaries[i]->chosen |= !names->nr && profile->binaries[i]->insns;
		nr_chosen += profile->binaries[i]->chosen;
	}
	return nr_chosen;
}

void trace_profile__list(const struct trace_profile *profile)
{
	const struct profile_pair *pair = NULL;
	struct profile_pairs order = { .nr = 0 };

	for (size_t i = 0; i < profile->nr_binaries; i++) {
		if (profile->binaries[i]->insns)
			profile_pairs__add(&order, ~profile->binaries[i]->insns, i, 0);
	}
	profile_pairs__sort(&order);

	while ((pair = profile_pairs__next(&order, pair))) {
		const struct profile_binary *binary = profile->binaries[pair->to];
		const char *id = profile_binary__build_id(binary) ? binary->key : "-";

		fprintf(stderr, "  %6.2f%%  %-40s  ", 100.0 * binary->insns / profile->insns, id);
		profile__put_name(stderr, binary->name);
	}
	free(order.pairs);
}
