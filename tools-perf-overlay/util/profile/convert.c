// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <inttypes.h>
#include <linux/build_bug.h>
#include <linux/string.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <subcmd/parse-options.h>
#include <sys/stat.h>

#include "choice.h"
#include "convert.h"
#include "file.h"
#include "formats.h"
#include "recordings.h"
#include "util/build-id.h"
#include "util/data-convert.h"
#include "util/debug.h"
#include "util/util.h"

#ifndef HAVE_LIBDW_SUPPORT
#define profile_output__lcov NULL
#endif

/**
 * struct profile_format - one kind of output file
 * @option: the long option that asks for it
 * @help: what that option does
 * @write: writes it. It is NULL if it needs libdw, and perf was built without that.
 * @has_calls: it shows calls and their costs
 * @stacks: the call stacks that it shows
 * @all_binaries: it can hold several binaries, and needs no addresses from their ELF headers
 * @joins: the outputs for several binaries can follow one another in a file
 */
static const struct profile_format {
	const char *option;
	const char *help;
	int (*write)(const struct profile_output *out);
	bool has_calls;
	enum profile_stacks stacks;
	bool all_binaries;
	bool joins;
} formats[] = {
	{ "to-llvm", "Convert a trace to a profile for llvm-profgen",
	  .write = profile_output__llvm },
	{ "to-llvm-context", "Convert a trace to a profile with call chains for llvm-profgen",
	  .write = profile_output__llvm_context, .stacks = PROFILE_STACKS_OF_CALLS },
	{ "to-bolt", "Convert a trace to a profile for perf2bolt", .write = profile_output__bolt },
	{ "to-autofdo", "Convert a trace to a profile for create_gcov",
	  .write = profile_output__autofdo },
	{ "to-callgrind", "Convert a trace to a profile for KCachegrind",
	  .write = profile_output__callgrind, .has_calls = true, .all_binaries = true },
	{ "to-folded", "Convert a trace to folded stacks for a flame graph",
	  .write = profile_output__folded, .stacks = PROFILE_STACKS_OF_FUNCTIONS,
	  .all_binaries = true },
	{ "to-lcov", "Convert a trace to coverage for genhtml",
	  .write = profile_output__lcov, .joins = true },
};

static_assert(ARRAY_SIZE(formats) == PROFILE_NR_FORMATS, "a format has no entry");

/* A file with so many @insns in @format, of @binary or else of all the chosen ones. */
struct product {
	struct profile_file file;
	const struct profile_format *format;
	const struct profile_binary *binary;
	u64 insns;
};

/**
 * struct conversion - one run of the command
 * @request: the options
 * @force: files may be overwritten
 * @recordings: have the profile
 * @to_directory: by format, whether its output is a directory
 * @products: the files to write
 * @nr_products: how many those are
 * @max_products: the room in @products
 */
struct conversion {
	const struct profile_request *request;
	bool force;
	struct profile_recordings recordings;
	bool to_directory[PROFILE_NR_FORMATS];
	struct product *products;
	size_t nr_products;
	size_t max_products;
};

/* The product after @product, or the first if that is NULL. NULL after the last. */
static struct product *conversion__next(const struct conversion *conv,
					const struct product *product)
{
	size_t next = product ? product - conv->products + 1 : 0;

	return next < conv->nr_products ? &conv->products[next] : NULL;
}

int profile_names__add(struct profile_names *list, const char *name)
{
	if (realloc_array_as_needed(list->names, list->max, list->nr, NULL))
		return -ENOMEM;
	list->names[list->nr++] = name;
	return 0;
}

int profile_names__parse(const struct option *opt, const char *name, int unset)
{
	struct profile_names *list = opt->value;

	if (unset)
		list->nr = 0;
	return unset ? 0 : profile_names__add(list, name);
}

void profile_request__options(struct profile_request *request, struct option *options)
{
	for (int i = 0; i < PROFILE_NR_FORMATS; i++)
		options[i] = (struct option)OPT_STRING(0, formats[i].option, &request->paths[i],
						       "file", formats[i].help);
}

int profile_request__nr_outputs(const struct profile_request *request)
{
	int nr = 0;

	for (int i = 0; i < PROFILE_NR_FORMATS; i++)
		nr += !!request->paths[i];
	return nr;
}

/* This takes over @path, which is NULL if memory was short. */
static int conversion__add_product(struct conversion *conv, const struct profile_format *format,
				   const struct profile_binary *binary, char *path)
{
	struct product *product;

	if (!path ||
	    realloc_array_as_needed(conv->products, conv->max_products, conv->nr_products, NULL)) {
		free(path);
		return -ENOMEM;
	}
	product = &conv->products[conv->nr_products++];
	*product = (struct product){ .file.path = path, .format = format, .binary = binary };
	return profile_file__check(&product->file, &conv->request->inputs, conv->force);
}

/* Refuse what can be refused before the long work of decoding. */
static int conversion__plan(struct conversion *conv, int index)
{
	const struct profile_format *format = &formats[index];
	const char *path = conv->request->paths[index];
	struct product *other = NULL;
	struct stat st;

	if (!*path) {
		pr_err("The name of an output file is empty.\n");
		return -EINVAL;
	}
	if (!format->write) {
		pr_err("--%s needs a perf that was built with libdw.\n", format->option);
		return -EOPNOTSUPP;
	}
	if (format->stacks && conv->recordings.profile.wants_stacks) {
		pr_err("--to-folded and --to-llvm-context count in different ways, so each needs a run of its own.\n");
		return -EINVAL;
	}
	conv->recordings.profile.wants_stacks |= format->stacks;
	conv->recordings.profile.wants_calls |= format->has_calls;
	conv->to_directory[index] = str_ends_with(path, "/") ||
				    (strcmp(path, "-") && !stat(path, &st) && S_ISDIR(st.st_mode));
	if (conv->to_directory[index])
		return 0;

	while ((other = conversion__next(conv, other))) {
		if (!strcmp(other->file.path, path)) {
			pr_err("Two formats cannot both go to %s.\n", path);
			return -EINVAL;
		}
	}
	return conversion__add_product(conv, format, NULL, strdup(path));
}

/* In a directory, each binary has a file that is named by its build ID and the format. */
static int conversion__fill_directory(struct conversion *conv, int index)
{
	const char *directory = conv->request->paths[index];
	const char *slash = str_ends_with(directory, "/") ? "" : "/";
	const char *suffix = formats[index].option + strlen("to-");
	const struct trace_profile *profile = &conv->recordings.profile;
	int err = 0;

	for (size_t i = 0; !err && i < profile->nr_binaries; i++) {
		const struct profile_binary *binary = profile->binaries[i];
		char *path;
		int len;

		if (!binary->chosen)
			continue;
		if (profile_binary__build_id(binary))
			len = asprintf(&path, "%s%s%s.%s", directory, slash, binary->key, suffix);
		else
			len = asprintf(&path, "%s%s%.200s-%zu.%s", directory, slash,
				       perf_basename(binary->name), binary->rank, suffix);
		err = conversion__add_product(conv, &formats[index], binary, len < 0 ? NULL : path);
	}
	return err;
}

static int conversion__choose(struct conversion *conv)
{
	const struct profile_names *names = &conv->request->dsos;
	struct trace_profile *profile = &conv->recordings.profile;
	size_t nr = trace_profile__choose(profile, names, /*ambiguous=*/!conv->nr_products);
	struct product *product = NULL;
	int err = nr ? 0 : -EINVAL;

	while ((product = conversion__next(conv, product))) {
		const struct profile_format *format = product->format;

		if (nr < 2 || format->all_binaries || (format->joins && names->nr))
			continue;
		pr_err("Several binaries %s. For --%s, pick one with --dso, or write to a directory:\n",
		       names->nr ? "are picked" : "ran", format->option);
		trace_profile__list(profile);
		return -EINVAL;
	}
	for (int i = 0; !err && i < PROFILE_NR_FORMATS; i++)
		err = conv->to_directory[i] ? conversion__fill_directory(conv, i) : 0;
	return err;
}

/* Write each binary of @whole by itself, with its layout. */
static int format__write_each(const struct profile_format *format,
			      const struct profile_output *whole)
{
	struct profile_output out = *whole;
	struct profile_layout layout;
	int err = 0;

	out.layout = &layout;
	for (size_t i = 0; !err && i < out.profile->nr_binaries; i++) {
		out.binary = out.profile->binaries[i];
		if (!profile_output__has(whole, out.binary))
			continue;
		err = profile_layout__init(&layout, out.binary) ?: format->write(&out);
		profile_layout__exit(&layout);
	}
	return err;
}

static int product__make_text(struct product *product, const struct trace_profile *profile)
{
	const struct profile_format *format = product->format;
	const struct profile_output out = {
		.profile = profile,
		.binary = product->binary,
		.file = open_memstream(&product->file.text, &product->file.size),
	};
	int err;

	if (!out.file)
		return -ENOMEM;

	product->insns = profile_output__insns(&out);
	err = format->all_binaries ? format->write(&out) : format__write_each(format, &out);
	err = err ?: ferror(out.file) ? -ENOMEM : 0;
	return fclose(out.file) ? -ENOMEM : err;
}

/* Code, symbols and lines are read at different times, so they could be of different builds. */
static int trace_profile__check_files(const struct trace_profile *profile)
{
	for (size_t i = 0; i < profile->nr_binaries; i++) {
		const struct profile_binary *binary = profile->binaries[i];

		if (binary->chosen && !profile->is_as_traced(binary->dso, binary->machine)) {
			pr_err("%s changed while perf was reading it: its build ID is no longer %s.\n",
			       binary->name, binary->key);
			return -ESTALE;
		}
	}
	return 0;
}

static int conversion__make_texts(struct conversion *conv)
{
	const struct trace_profile *profile = &conv->recordings.profile;
	size_t nr_made = 0;
	int err = 0;

	for (size_t i = 0; i < conv->nr_products; i++) {
		struct product *product = &conv->products[i];
		int failure = err ?: product__make_text(product, profile);

		if (!failure) {
			conv->products[nr_made++] = *product;
			continue;
		}
		/* Some of the binaries that the user did not name will have no line numbers. */
		if (!product->binary || conv->request->dsos.nr || failure == -ENOMEM)
			err = failure;
		profile_file__exit(&product->file);
	}
	conv->nr_products = nr_made;
	return trace_profile__check_files(profile) ?: err ?: nr_made ? 0 : -ENODATA;
}

static int conversion__write(struct conversion *conv)
{
	struct product *product = NULL;
	int err = 0;

	/* A pipe can block perf or end it, so it is written before there is a temporary file. */
	while ((product = conversion__next(conv, product)))
		err = err ?: product->file.target ? 0 : profile_file__write(&product->file);
	signal(SIGINT, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);

	/* If this fails, so does the first file, with the reason. */
	for (int i = 0; !err && i < PROFILE_NR_FORMATS; i++) {
		if (conv->to_directory[i])
			mkdir(conv->request->paths[i], 0777);
	}

	/* No file gets its name until all are written. */
	while ((product = conversion__next(conv, product)))
		err = err ?: product->file.target ? profile_file__write(&product->file) : 0;
	while ((product = conversion__next(conv, product)))
		err = err ?: profile_file__commit(&product->file);
	return err;
}

static void conversion__summarize(const struct conversion *conv)
{
	const struct trace_profile *profile = &conv->recordings.profile;
	const char *chosen = NULL;
	const struct product *product = NULL;
	bool list = false;

	for (size_t i = 0; i < profile->nr_binaries; i++) {
		if (profile->binaries[i]->chosen)
			chosen = chosen ? "several binaries" : profile->binaries[i]->name;
	}

	fprintf(stderr,
		"[ perf data convert: Counted %" PRIu64 " instructions in %.3f MB of trace ]\n",
		profile->insns, profile->trace_bytes / 1024.0 / 1024.0);
	trace_verdict__fprintf(&conv->recordings.verdict, "[ perf data convert: ", " ]\n", stderr);

	while ((product = conversion__next(conv, product))) {
		bool all = !product->binary && product->format->all_binaries &&
			   !conv->request->dsos.nr;

		fprintf(stderr,
			"[ perf data convert: Wrote %" PRIu64 " instructions of %s to '%s' ]\n",
			product->insns,
			product->binary ? product->binary->name : all ? "all binaries" : chosen,
			product->file.path);
		list |= all;
	}
	if (list)
		trace_profile__list(profile);
}

int profile_request__convert(struct profile_request *request,
			     const struct perf_data_convert_opts *opts)
{
	struct conversion conv = { .request = request, .force = opts->force };
	struct product *product = NULL;
	struct stat st;
	int err = 0;

	if (opts->all || opts->tod) {
		pr_err("--all and --tod do not apply to profiles.\n");
		return -EINVAL;
	}
	if (!request->inputs.nr) {
		bool piped = !fstat(STDIN_FILENO, &st) && S_ISFIFO(st.st_mode);

		err = profile_names__add(&request->inputs, piped ? "-" : "perf.data");
	}

	/* A file that the user names may have the debug information that the one that ran lacks. */
	for (size_t i = 0; !err && i < request->dsos.nr; i++)
		err = build_id_cache__prefer(request->dsos.names[i]);
	for (int i = 0; !err && i < PROFILE_NR_FORMATS; i++)
		err = request->paths[i] ? conversion__plan(&conv, i) : 0;

	err = err ?: profile_recordings__count(&conv.recordings, request, opts) ?:
	      conversion__choose(&conv) ?: conversion__make_texts(&conv) ?:
	      conversion__write(&conv);
	if (!err)
		conversion__summarize(&conv);
	if (err == -ENOMEM)
		pr_err("Not enough memory for the profile.\n");

	while ((product = conversion__next(&conv, product)))
		profile_file__exit(&product->file);
	free(conv.products);
	profile_recordings__exit(&conv.recordings);
	return err;
}
