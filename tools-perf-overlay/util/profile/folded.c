// SPDX-License-Identifier: GPL-2.0
/* Folded stacks, for flame graphs: a line "outer;inner;leaf instructions" for each stack. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "formats.h"
#include "util/map.h"
#include "util/symbol.h"
#include "util/util.h"

/* A frame of the profile. Code with no symbol has the @name of its binary, @in_brackets. */
struct frame {
	const char *name;
	bool in_brackets;
	u64 insns;
	struct frame *children;
	struct frame *sibling;
};

/* @line has the names of the callers of the frames that are being written. */
struct writer {
	FILE *file;
	char *line;
	size_t max_line;
};

static int frame__compare(const void *left, const void *right)
{
	const struct frame *a = *(void * const *)left, *b = *(void * const *)right;

	return a->in_brackets - b->in_brackets ?: a->name == b->name ? 0 : strcmp(a->name, b->name);
}

/* Put the name of @frame after the first @len characters. Returns the new length, or zero. */
static size_t writer__append(struct writer *writer, size_t len, const struct frame *frame)
{
	if (realloc_array_as_needed(writer->line, writer->max_line,
				    len + 4 * strlen(frame->name) + 4, NULL))
		return 0;

	if (len)
		writer->line[len++] = ';';
	if (frame->in_brackets)
		writer->line[len++] = '[';
	/* The format has no escapes, and flamegraph.pl would split a name at the ';' of one. */
	for (const char *name = frame->name; *name; name++) {
		if ((u8)*name < ' ')
			len += sprintf(writer->line + len, "\\x%02x", *name);
		else
			writer->line[len++] = *name == ';' ? ':' : *name;
	}
	if (frame->in_brackets)
		writer->line[len++] = ']';
	return len;
}

/* The frames in @list have callers of the same names. Those of one name make one stack. */
static int writer__frames(struct writer *writer, struct frame *list, size_t len)
{
	struct frame **frames;
	size_t nr = 0;
	int err = 0;

	for (struct frame *frame = list; frame; frame = frame->sibling)
		nr++;
	frames = calloc(nr + 1, sizeof(*frames));
	if (!frames)
		return -ENOMEM;
	for (size_t i = 0; list; list = list->sibling)
		frames[i++] = list;
	qsort(frames, nr, sizeof(*frames), frame__compare);

	for (size_t first = 0, end = 0; !err && first < nr; first = end) {
		size_t longer = writer__append(writer, len, frames[first]);
		struct frame *children = NULL, *child;
		u64 insns = 0;

		for (; end < nr && !frame__compare(&frames[first], &frames[end]); end++) {
			insns += frames[end]->insns;
			while ((child = frames[end]->children)) {
				frames[end]->children = child->sibling;
				child->sibling = children;
				children = child;
			}
		}
		if (longer && insns) {
			fwrite(writer->line, 1, longer, writer->file);
			fprintf(writer->file, " %" PRIu64 "\n", insns);
		}
		err = longer ? writer__frames(writer, children, longer) : -ENOMEM;
	}
	free(frames);
	return err;
}

int profile_output__folded(const struct profile_output *out)
{
	const struct trace_profile *profile = out->profile;
	struct frame *frames = calloc(profile->nr_frames + 1, sizeof(*frames));
	struct writer writer = { .file = out->file };
	int err;

	if (!frames)
		return -ENOMEM;

	for (size_t i = 1; i <= profile->nr_frames; i++) {
		const struct profile_frame *from = &profile->frames[i];
		const struct profile_binary *binary = from->at.binary;
		const struct symbol *symbol =
			binary ? map__find_symbol(binary->map, from->at.addr) : NULL;

		frames[i].in_brackets = !symbol || !symbol->name[0];
		if (!frames[i].in_brackets)
			frames[i].name = symbol->name;
		else
			frames[i].name = binary ? perf_basename(binary->name) : "unknown";
		/* The names of the kernel and the vDSO have brackets already. */
		frames[i].in_brackets &= frames[i].name[0] != '[';
		frames[i].insns = binary && profile_output__has(out, binary) ? from->insns : 0;
		frames[i].sibling = frames[from->caller].children;
		frames[from->caller].children = &frames[i];
	}

	err = writer__frames(&writer, frames->children, 0);
	free(writer.line);
	free(frames);
	return err;
}
