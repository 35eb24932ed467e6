// SPDX-License-Identifier: GPL-2.0
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "choice.h"
#include "formats.h"
#include "util/build-id.h"
#include "util/debug.h"
#include "util/dso.h"
#include "util/map.h"
#include "util/symbol.h"

static void binary__build_id(const struct profile_binary *binary, char id[SBUILD_ID_SIZE])
{
	struct dso *dso = map__dso(binary->map);

	strcpy(id, "-");
	if (dso__has_build_id(dso))
		build_id__snprintf(dso__bid(dso), id, SBUILD_ID_SIZE);
}

/* @path is what @name resolves to on this machine, or NULL. */
static bool binary__is_called(const struct profile_binary *binary, const char *name,
			      const char *path)
{
	char id[SBUILD_ID_SIZE], here[PATH_MAX], resolved[PATH_MAX];
	const char *slash = strrchr(binary->name, '/');

	binary__build_id(binary, id);
	if (!strcmp(name, binary->name) || !strcmp(name, id) || (slash && !strcmp(name, slash + 1)))
		return true;
	if (binary->is_kernel)
		return !strcmp(name, "vmlinux");

	symbol__join_symfs(here, binary->name);
	return path && realpath(here, resolved) && !strcmp(path, resolved);
}

void trace_profile__list(const struct trace_profile *profile)
{
	const struct profile_pair *pair = NULL;
	struct profile_pairs order = { .nr = 0 };
	char id[SBUILD_ID_SIZE];

	for (size_t i = 0; i < profile->nr_binaries; i++) {
		if (profile->binaries[i]->insns)
			profile_pairs__add(&order, ~profile->binaries[i]->insns, i, 0);
	}
	profile_pairs__sort(&order);

	while ((pair = profile_pairs__next(&order, pair))) {
		const struct profile_binary *binary = profile->binaries[pair->to];

		binary__build_id(binary, id);
		fprintf(stderr, "  %6.2f%%  %-40s  ", 100.0 * binary->insns / profile->insns, id);
		profile__put_name(stderr, binary->name);
	}
	free(order.pairs);
}

const struct profile_binary *trace_profile__choose(const struct trace_profile *profile,
						   const char *name)
{
	char *path = name && strchr(name, '/') ? realpath(name, NULL) : NULL;
	const struct profile_binary *found = NULL;
	size_t nr = 0;

	for (size_t i = 0; i < profile->nr_binaries; i++) {
		const struct profile_binary *binary = profile->binaries[i];

		if (binary->insns && (!name || binary__is_called(binary, name, path))) {
			found = binary;
			nr++;
		}
	}
	free(path);
	if (nr == 1)
		return found;

	if (!name)
		pr_err("Several binaries ran. Pick one with --dso:\n");
	else if (nr)
		pr_err("Several binaries are called %s. Give --dso a path or a build ID:\n", name);
	else
		pr_err("The profile is empty: no code of %s was decoded. These binaries ran:\n",
		       name);
	trace_profile__list(profile);
	return NULL;
}
