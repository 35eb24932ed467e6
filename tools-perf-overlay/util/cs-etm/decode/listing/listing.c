// SPDX-License-Identifier: GPL-2.0
#include <linux/kernel.h>
#include <linux/zalloc.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "describe.h"
#include "listing.h"

#define BUFFER_SIZE	(64 << 10)
/* There is always this much room for the next packet. */
#define MAX_TEXT	(4 * CS_ETM_MAX_DESCRIPTION)
/* Of a longer run of bytes with bit 7 set, the rest changes no packet's description. */
#define MAX_RUN		32
/* A Trace Info has the most fields. */
#define MAX_PACKET	(7 * (MAX_RUN + 1))

/* Some text that is quick to copy, since a fixed number of bytes are copied whatever its length. */
struct piece {
	char text[64];
	size_t len;
};

#define MAX_LABEL	16
#define MAX_START	48

static inline char *put_piece(char *to, const struct piece *piece, size_t max_len)
{
	memcpy(to, piece->text, max_len);
	return to + piece->len;
}

/**
 * struct search - the search for the first sync
 * @start: the index of the first byte
 * @skipped: how many bytes have been passed over
 * @zeros: how many zeros have come since those
 * @complaint: what to say of the bytes that were passed over, once there is another
 * @complained: that is said only once
 * @found: the search is over
 */
struct search {
	u32 start;
	size_t skipped;
	u8 zeros;
	const char *complaint;
	bool complained;
	bool found;
};

/**
 * struct source - one trace unit
 * @describer: has the words for its packets
 * @trace_id: its ID
 * @name: what an error calls it
 * @label: what comes between the index and the description
 * @search: how far it is from its first sync
 * @index: that of the packet in @partial, or of the zeros in @search
 * @nr_partial: how many bytes @partial has
 * @run: how many at its end have bit 7 set
 * @partial: the start of a packet whose end has yet to come
 */
struct source {
	struct cs_etm_describer describer;
	u8 trace_id;
	char name[20];
	struct piece label;
	struct search search;
	u32 index;
	size_t nr_partial;
	size_t run;
	u8 partial[MAX_PACKET];
};

/**
 * struct cs_etm_listing - the listing of one sink's trace
 * @before: what each line starts with
 * @after: what it ends with, from the newline on
 * @hundreds: the index that @start is for, without its last two digits
 * @start: a line up to those
 * @atoms: the description of each packet of atoms, which most packets are
 * @end: that of the text in @buffer
 * @buffer: the text that has not been written
 * @by_id: the sources, by trace ID
 * @nr_sources: how many there are
 * @sources: in order of ID
 */
struct cs_etm_listing {
	const char *before;
	struct piece after;
	u32 hundreds;
	struct piece start;
	struct piece atoms[256 - CS_ETM_HEADER_ATOMS];
	char *end;
	char buffer[BUFFER_SIZE + MAX_TEXT];
	struct source *by_id[256];
	int nr_sources;
	struct source sources[];
};

struct cs_etm_listing *cs_etm_listing__new(const struct cs_etm_config * const *configs,
					   const u8 *trace_ids, int nr, bool formatted)
{
	struct cs_etm_listing *listing = zalloc(sizeof(*listing) + nr * sizeof(struct source));

	if (!listing)
		return NULL;

	listing->end = listing->buffer;
	listing->nr_sources = nr;
	for (int i = 0; i < nr; i++) {
		struct source *source = &listing->sources[i];

		cs_etm_describer__init(&source->describer, configs[i]);
		source->trace_id = trace_ids[i];
		sprintf(source->name, formatted ? "PKTP_ETMV4I_%04u" : "PKTP_ETMV4I", trace_ids[i]);
		source->label.len = sprintf(source->label.text, "; ID:%x;\t", trace_ids[i]);
		listing->by_id[trace_ids[i]] = source;
	}
	for (size_t i = 0; i < ARRAY_SIZE(listing->atoms); i++) {
		u8 header = CS_ETM_HEADER_ATOMS + i;
		char *end = listing->atoms[i].text;

		cs_etm_describer__next(&listing->sources[0].describer, &header, 1, &end);
		listing->atoms[i].len = end - listing->atoms[i].text;
	}
	return listing;
}

static void source__reset(struct source *source)
{
	cs_etm_describer__reset(&source->describer);
	source->search = (struct search){ .found = false };
	source->nr_partial = 0;
}

void cs_etm_listing__begin(struct cs_etm_listing *listing, const char *before, const char *after)
{
	listing->before = before;
	listing->after.len = scnprintf(listing->after.text, MAX_LABEL, "\n%s", after);
	listing->hundreds = UINT_MAX;
	for (int i = 0; i < listing->nr_sources; i++)
		source__reset(&listing->sources[i]);
}

void cs_etm_listing__end(struct cs_etm_listing *listing)
{
	fwrite(listing->buffer, 1, listing->end - listing->buffer, stdout);
	listing->end = listing->buffer;
}

static void listing__set_hundreds(struct cs_etm_listing *listing, u32 hundreds)
{
	listing->hundreds = hundreds;
	/* With no precision, zero has no digits. */
	listing->start.len = scnprintf(listing->start.text, MAX_START, "%sIdx:%.0u",
				       listing->before, hundreds);
}

/* Returns where the description goes. The line counts only once it has been finished. */
static inline char *listing__start_line(struct cs_etm_listing *listing,
					const struct source *source, u32 index)
{
	u32 hundreds = index / 100, rest = index % 100;
	char *text;

	if (hundreds != listing->hundreds)
		listing__set_hundreds(listing, hundreds);
	text = put_piece(listing->end, &listing->start, MAX_START);
	if (index >= 10)
		*text++ = '0' + rest / 10;
	*text++ = '0' + rest % 10;
	return put_piece(text, &source->label, MAX_LABEL);
}

static inline void listing__finish_line(struct cs_etm_listing *listing, char *text)
{
	listing->end = put_piece(text, &listing->after, MAX_LABEL);
	if (listing->end >= listing->buffer + BUFFER_SIZE)
		cs_etm_listing__end(listing);
}

static void listing__line(struct cs_etm_listing *listing, const struct source *source, u32 index,
			  const char *text)
{
	listing__finish_line(listing, stpcpy(listing__start_line(listing, source, index), text));
}

/* A line that is about no packet. */
static void __printf(2, 3) listing__remark(struct cs_etm_listing *listing, const char *format, ...)
{
	char *text = stpcpy(listing->end, listing->before);
	va_list args;

	va_start(args, format);
	listing__finish_line(listing, text + vsprintf(text, format, args));
	va_end(args);
}

void cs_etm_listing__barrier(struct cs_etm_listing *listing)
{
	for (int i = 0; i < listing->nr_sources; i++) {
		listing__remark(listing, "ID:%x\tRESET operation on trace decode path",
				listing->sources[i].trace_id);
		source__reset(&listing->sources[i]);
	}
}

static void listing__search(struct cs_etm_listing *listing, struct source *source, u32 index,
			    u8 byte)
{
	struct search *search = &source->search;

	if (search->complaint && !search->complained) {
		listing__line(listing, source, search->start, search->complaint);
		search->complained = true;
	}
	if (!search->skipped && !search->zeros)
		search->start = index;

	if (byte && search->zeros == CS_ETM_SYNC_ZEROS_V4) {
		search->found = byte == CS_ETM_SYNC_END;
		listing__line(listing, source, source->index,
			      search->found ? CS_ETM_TEXT_SYNC : CS_ETM_TEXT_BAD_SYNC);
		search->zeros = 0;
	} else if (byte) {
		search->skipped += search->zeros + 1;
		if (!search->zeros && search->skipped >= 8)
			search->complaint = CS_ETM_TEXT_NO_SYNC;
		search->zeros = 0;
	} else if (search->zeros == CS_ETM_SYNC_ZEROS_V4) {
		search->complaint = CS_ETM_TEXT_SYNC;
	} else if (!search->zeros++) {
		source->index = index;
		if (search->skipped)
			search->complaint = CS_ETM_TEXT_NO_SYNC;
	}
}

/* Returns the size of the packet, or 0 if @len cuts it short. */
static size_t listing__packet(struct cs_etm_listing *listing, struct source *source, u32 index,
			      const u8 *data, size_t len)
{
	size_t size;
	char *text;

	if (cs_etm_describer__is_reserved(&source->describer, data[0]))
		listing__remark(listing,
				"%s : 0x0014 (OCSD_ERR_INVALID_PCKT_HDR) [Invalid packet header]; TrcIdx=%u; CS ID=%02x; ",
				source->name, index, source->trace_id);

	text = listing__start_line(listing, source, index);
	size = cs_etm_describer__next(&source->describer, data, len, &text);
	if (size)
		listing__finish_line(listing, text);
	return size;
}

/* Add a byte to a packet that goes on from one frame to another. */
static void listing__gather(struct cs_etm_listing *listing, struct source *source, u32 index,
			    u8 byte)
{
	if (!source->nr_partial) {
		source->index = index;
		source->run = 0;
	}
	source->run = byte & 0x80 ? source->run + 1 : 0;
	if (source->run > MAX_RUN)
		return;

	source->partial[source->nr_partial++] = byte;
	if (listing__packet(listing, source, source->index, source->partial, source->nr_partial))
		source->nr_partial = 0;
}

void cs_etm_listing__add(struct cs_etm_listing *listing, u8 trace_id, u32 index, const u8 *data,
			 size_t len)
{
	struct source *source = listing->by_id[trace_id];
	size_t at = 0;

	if (!source)
		return;

	for (; at < len && !source->search.found; at++)
		listing__search(listing, source, index + at, data[at]);

	while (at < len) {
		size_t size = 0;

		if (!source->nr_partial && data[at] >= CS_ETM_HEADER_ATOMS) {
			const struct piece *atoms = &listing->atoms[data[at] - CS_ETM_HEADER_ATOMS];
			char *text = listing__start_line(listing, source, index + at);

			listing__finish_line(listing, put_piece(text, atoms, sizeof(atoms->text)));
			size = 1;
		} else if (!source->nr_partial) {
			size = listing__packet(listing, source, index + at, data + at, len - at);
		}
		if (!size)
			listing__gather(listing, source, index + at, data[at]);
		at += size ?: 1;
	}
}
