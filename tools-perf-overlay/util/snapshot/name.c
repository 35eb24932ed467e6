// SPDX-License-Identifier: GPL-2.0
#include "name.h"

#include <stdlib.h>
#include <string.h>

#include <linux/kernel.h>
#include <linux/string.h>

#include "util/demangle-cxx.h"
#include "util/levenshtein.h"
#include "util/symbol.h"

#define MAX_TYPOS	3
#define MAX_TYPED_NAME	256

/* The list is the last thing in brackets: "(anonymous namespace)::f(void (*)(int)) const". */
static size_t length_without_parameters(const char *name)
{
	const char *pos = strrchr(name, ')');
	int depth = 0;

	for (; pos && pos > name; pos--) {
		depth += (*pos == ')') - (*pos == '(');
		if (!depth)
			return pos - name;
	}
	return strlen(name);
}

static int count_typos(const char *wanted, const char *name)
{
	int len = strlen(wanted), limit = min(len / 3, MAX_TYPOS), typos;

	if (abs(len - (int)strlen(name)) > limit)
		return SNAPSHOT_NAME_FAR;

	typos = levenshtein(wanted, name, 1, 1, 1, 1);
	return typos <= limit ? typos : SNAPSHOT_NAME_FAR;
}

int snapshot_name__distance(const char *wanted, const char *name)
{
	char bare_wanted[MAX_TYPED_NAME], bare[MAX_TYPED_NAME];
	int len = length_without_parameters(name), typos, unqualified_typos;
	const char *scope;

	if (!strcmp(wanted, name))
		return 0;

	/* A clone such as "f(int) [clone .cold]" is only a piece or a variant of f. */
	if (!strncmp(wanted, name, len) && !wanted[len] && !strstr(name + len, "[clone"))
		return 0;

	scnprintf(bare, sizeof(bare), "%.*s", len, name);
	scnprintf(bare_wanted, sizeof(bare_wanted), "%.*s",
		  (int)length_without_parameters(wanted), wanted);

	scope = strrchr(bare, ':');
	typos = count_typos(bare_wanted, bare);
	unqualified_typos = scope ? count_typos(bare_wanted, scope + 1) : SNAPSHOT_NAME_FAR;
	typos = min(typos, unqualified_typos);
	if (typos != SNAPSHOT_NAME_FAR)
		return 1 + typos;

	if (strcasestr(bare, bare_wanted))
		return 1 + MAX_TYPOS + strlen(bare) - strlen(bare_wanted);
	return SNAPSHOT_NAME_FAR;
}

char *snapshot_name__demangle(const char *symbol)
{
	char *plain = strndup(symbol, strcspn(symbol, "@")), *name, *full;

	/* Some demanglers would take a C function called f for the type float. */
	if (!plain || (!strstarts(plain, "_Z") && !strstarts(plain, "_R")))
		return plain;

	/* This knows Rust too, but may leave out the parameters that tell overloads apart. */
	name = dso__demangle_sym(NULL, 0, plain);
	full = cxx_demangle_sym(plain, true, true);
	if (full && strchr(full, '(')) {
		free(name);
		name = full;
	} else {
		free(full);
	}

	if (!name)
		return plain;
	free(plain);
	return name;
}
