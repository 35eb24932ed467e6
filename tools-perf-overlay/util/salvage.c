// SPDX-License-Identifier: GPL-2.0
/*
 * perf record writes the size of the data and the feature sections last. For a
 * file that lacks them, work out from the records what is needed to read it.
 */
#include <byteswap.h>
#include <errno.h>
#include <inttypes.h>
#include <linux/kernel.h>
#include <linux/sizes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "auxtrace.h"
#include "cs-etm.h"
#include "debug.h"
#include "evlist.h"
#include "evsel.h"
#include "salvage.h"
#include "session.h"

/* No record unpacks to more than perf record's buffer. Only the pages in use cost memory. */
#define MAX_UNPACKED	SZ_256M

#define UNFINISHED \
	"is unfinished: 'perf record' was killed, ran out of disk space or is still running"

struct salvage {
	struct perf_session *session;
	union perf_event *event;
	struct zstd_data zstd;
	void *unpacked;
	/* A file ends inside a record. */
	bool in_record;
	/* How many bytes were left at a header that is not valid. */
	u64 unreadable;
};

/* Does the header promise a feature whose section is missing? */
static bool perf_header__lost_feat(const struct perf_header *header, int feat)
{
	return feat >= header->last_feat && perf_header__has_feat(header, feat);
}

/* The architecture that has this tracer, if it takes no guess. */
static const char *auxtrace_info__arch(const struct perf_record_auxtrace_info *info, bool swap)
{
	switch (swap ? bswap_32(info->type) : info->type) {
	case PERF_AUXTRACE_CS_ETM:
		/* Only 32-bit kernels drive ETMv3 and PTM. The magic is a palindrome. */
		if (info->header.size > sizeof(*info) + CS_HEADER_VERSION_MAX * sizeof(u64) &&
		    info->priv[CS_HEADER_VERSION_MAX] == __perf_cs_etmv3_magic)
			return "armv7l";
		return "aarch64";
	case PERF_AUXTRACE_ARM_SPE:
	case PERF_AUXTRACE_HISI_PTT:
		return "aarch64";
	default:
		return NULL;
	}
}

static int salvage__find_arch(struct salvage *salvage)
{
	struct perf_header *header = &salvage->session->header;
	const char *arch = auxtrace_info__arch(&salvage->event->auxtrace_info, header->needs_swap);

	if (!arch || header->env.arch)
		return 0;

	header->env.arch = strdup(arch);
	if (!header->env.arch)
		return -ENOMEM;

	/* perf inject writes this feature from the environment, but HEADER_ARCH from its host. */
	header->env.e_machine = perf_env__e_machine(&header->env, &header->env.e_flags);
	perf_header__set_feat(header, HEADER_E_MACHINE);
	return 0;
}

/* HEADER_COMPRESSED would have told how much room a record needs when it is unpacked. */
static int salvage__measure_compressed(struct salvage *salvage)
{
	struct perf_header *header = &salvage->session->header;
	union perf_event *event = salvage->event;
	size_t start = event->header.type == PERF_RECORD_COMPRESSED ? sizeof(event->pack) :
								      sizeof(event->pack2);
	u64 size = event->header.size - start;

	if (!perf_header__lost_feat(header, HEADER_COMPRESSED) || event->header.size < start)
		return 0;

	if (!salvage->unpacked)
		salvage->unpacked = malloc(MAX_UNPACKED);
	if (!salvage->unpacked)
		return -ENOMEM;

	if (event->header.type == PERF_RECORD_COMPRESSED2) {
		u64 unpadded = event->pack2.data_size;

		if (header->needs_swap)
			unpadded = bswap_64(unpadded);
		size = min(size, unpadded);
	}
	size = zstd_decompress_stream(&salvage->zstd, (void *)event + start, size,
				      salvage->unpacked, MAX_UNPACKED);
	header->env.comp_mmap_len = max_t(u32, header->env.comp_mmap_len,
					  round_up(size + 1, SZ_4K));
	return 0;
}

/* Tools look at the names of events before they read any record. */
static int salvage__name_event(struct salvage *salvage)
{
	const struct perf_record_event_update *update = &salvage->event->event_update;
	bool swap = salvage->session->header.needs_swap;
	struct evsel *evsel = evlist__id2evsel_strict(salvage->session->evlist,
						      swap ? bswap_64(update->id) : update->id);

	if (!evsel || (swap ? bswap_64(update->type) : update->type) != PERF_EVENT_UPDATE__NAME)
		return 0;

	free(evsel->name);
	evsel->name = strndup(update->name, update->header.size - offsetof(typeof(*update), name));
	return evsel->name ? 0 : -ENOMEM;
}

/* Return how much of the data after the AUXTRACE record at @offset lies before @end. */
static s64 salvage__add_auxtrace(struct salvage *salvage, u64 offset, u64 end)
{
	struct perf_session *session = salvage->session;
	union perf_event *event = salvage->event;
	u64 left = end - offset - event->header.size;
	u64 size = event->auxtrace.size;
	int err = 0;

	if (session->header.needs_swap)
		size = bswap_64(size);
	if (size > left) {
		size = round_down(left, sizeof(u64));
		session->cut_auxtrace = offset;
		salvage->in_record = true;
	}
	if (perf_header__lost_feat(&session->header, HEADER_AUXTRACE))
		err = auxtrace_index__auxtrace_event(&session->auxtrace_index, event, offset);
	return err ?: (s64)size;
}

/* Return how many bytes after the record belong to it. */
static s64 salvage__add_record(struct salvage *salvage, u64 offset, u64 end)
{
	union perf_event *event = salvage->event;

	if (event->header.type >= PERF_RECORD_HEADER_MAX || perf_event__too_small(event, NULL))
		return 0;

	switch (event->header.type) {
	case PERF_RECORD_AUXTRACE_INFO:
		return salvage__find_arch(salvage);
	case PERF_RECORD_AUXTRACE:
		return salvage__add_auxtrace(salvage, offset, end);
	case PERF_RECORD_EVENT_UPDATE:
		return salvage__name_event(salvage);
	case PERF_RECORD_COMPRESSED:
	case PERF_RECORD_COMPRESSED2:
		return salvage__measure_compressed(salvage);
	default:
		return 0;
	}
}

/* Return the offset after the last record that can be used. */
static s64 salvage__walk(struct salvage *salvage, FILE *file, u64 offset, u64 end)
{
	struct perf_event_header *header = &salvage->event->header;

	if (fseeko(file, offset, SEEK_SET))
		return -errno;

	while (offset + sizeof(*header) <= end && fread(header, sizeof(*header), 1, file)) {
		size_t rest;
		s64 skip;

		if (salvage->session->header.needs_swap)
			perf_event_header__bswap(header);

		/* The table of feature sections looks like this, and so does a hole. */
		if (header->size < sizeof(*header)) {
			salvage->unreadable += end - offset;
			return offset;
		}

		rest = header->size - sizeof(*header);
		if (offset + header->size > end || fread(header + 1, 1, rest, file) != rest)
			break;

		skip = salvage__add_record(salvage, offset, end);
		if (skip < 0)
			return skip;
		if (skip && fseeko(file, skip, SEEK_CUR))
			return -errno;
		offset += header->size + skip;
	}
	if (ferror(file))
		return -errno;

	salvage->in_record |= offset < end;
	return offset;
}

static s64 salvage__walk_file(struct salvage *salvage, struct perf_data_file *data_file,
			      u64 offset, u64 end)
{
	int fd = dup(perf_data_file__fd(data_file));
	FILE *file = fd < 0 ? NULL : fdopen(fd, "r");
	s64 ret;

	if (!file) {
		ret = -errno;
		if (fd >= 0)
			close(fd);
		return ret;
	}

	/* Each file is a compressed stream of its own. */
	ret = zstd_init(&salvage->zstd, 0) ?: salvage__walk(salvage, file, offset, end);
	zstd_fini(&salvage->zstd);
	fclose(file);
	return ret;
}

static void salvage__warn(const struct salvage *salvage, const char *cause)
{
	char end[80] = "";

	if (salvage->unreadable)
		scnprintf(end, sizeof(end), " Its last %" PRIu64 " bytes are not records.",
			  salvage->unreadable);
	else if (salvage->in_record)
		scnprintf(end, sizeof(end), " It ends inside a record.");

	pr_warning("WARNING: %s %s.%s Reading it as far as it goes.\n",
		   salvage->session->data->path, cause, end);
}

/* A file that is still growing is read up to the size that it had when it was opened. */
static int salvage__run(struct salvage *salvage)
{
	struct perf_session *session = salvage->session;
	struct perf_header *header = &session->header;
	struct perf_data *data = session->data;
	u64 present = data->file.size - min_t(u64, data->file.size, header->data_offset);
	bool data_is_whole = header->data_size && header->data_size <= present;
	const char *cause = UNFINISHED;
	s64 end;

	if (data_is_whole)
		cause = "is truncated in its feature sections";
	else if (header->data_size)
		cause = "is truncated in its data";

	end = header->data_offset + (data_is_whole ? header->data_size : present);
	end = salvage__walk_file(salvage, &data->file, header->data_offset, end);
	if (end < 0)
		return end;

	if (data_is_whole) {
		/* Whatever stopped the walk is damage, which the reader reports. */
		session->cut_auxtrace = 0;
		salvage->in_record = false;
		salvage->unreadable = 0;
	} else {
		header->data_size = end - header->data_offset;
	}

	for (int i = 0; i < data->dir.nr; i++) {
		struct perf_data_file *file = &data->dir.files[i];

		end = salvage__walk_file(salvage, file, 0, file->size);
		if (end < 0)
			return end;
		file->size = end;
	}

	salvage__warn(salvage, cause);
	return 0;
}

int perf_session__salvage(struct perf_session *session)
{
	struct salvage salvage = { .session = session };
	struct perf_header *header = &session->header;
	int err;

	if (session->data->in_place_update) {
		pr_err("%s is unfinished or truncated, and cannot be updated in place\n",
		       session->data->path);
		return -EINVAL;
	}

	if (perf_header__lost_feat(header, HEADER_COMPRESSED)) {
		header->env.comp_type = PERF_COMP_ZSTD;
		header->env.comp_mmap_len = SZ_1M;
	}

	salvage.event = malloc(PERF_SAMPLE_MAX_SIZE);
	err = salvage.event ? salvage__run(&salvage) : -ENOMEM;
	free(salvage.unpacked);
	free(salvage.event);
	if (err) {
		errno = -err;
		pr_err("Failed to read what is left of %s: %m\n", session->data->path);
	}
	return err;
}
