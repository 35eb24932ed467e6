// SPDX-License-Identifier: GPL-2.0
#include <elf.h>
#include <endian.h>
#include <linux/kernel.h>
#include <string.h>

#include "eh-frame.h"

/*
 * Version 1 of .eh_frame_hdr, with the encodings that linkers use: a 4-byte
 * relative pointer, a 4-byte count, and a table of 4-byte offsets from the header.
 */
#define USUAL_FORMAT	0x3b031b01

/* All of these are little endian. */
struct eh_frame_hdr {
	u32 format;
	u32 eh_frame;
	u32 nr_entries;
};

struct table_entry {
	u32 function;
	u32 fde;
};

struct fde {
	u32 length;
	u32 cie;
	u32 pc_begin;
	u32 pc_range;
};

struct elf_file {
	struct cs_etm_pages *pages;
	struct dso *dso;
	struct machine *machine;
};

static bool file__read(const struct elf_file *file, u64 offset, void *buf, size_t len)
{
	return cs_etm_pages__read(file->pages, file->dso, file->machine, offset, buf, len) == len;
}

/* Find the file offset of .eh_frame_hdr, and how far in memory the code at @offset is from it. */
static bool file__find_table(const struct elf_file *file, u64 offset, u64 *table, s64 *distance)
{
	u64 code_addr = 0, table_addr = 0;
	Elf64_Ehdr header;
	Elf64_Phdr segment;

	if (!file__read(file, 0, &header, sizeof(header)) ||
	    memcmp(header.e_ident, ELFMAG, SELFMAG) || header.e_ident[EI_CLASS] != ELFCLASS64 ||
	    header.e_ident[EI_DATA] != ELFDATA2LSB)
		return false;

	for (unsigned int i = 0; i < le16toh(header.e_phnum); i++) {
		u64 into;

		if (!file__read(file, le64toh(header.e_phoff) + i * sizeof(segment), &segment,
				sizeof(segment)))
			return false;

		into = offset - le64toh(segment.p_offset);
		if (le32toh(segment.p_type) == PT_LOAD && into < le64toh(segment.p_filesz))
			code_addr = le64toh(segment.p_vaddr) + into;
		if (le32toh(segment.p_type) == PT_GNU_EH_FRAME) {
			table_addr = le64toh(segment.p_vaddr);
			*table = le64toh(segment.p_offset);
		}
	}
	*distance = code_addr - table_addr;
	return code_addr && table_addr && *distance == (s32)*distance;
}

bool cs_etm_eh_frame__function(struct cs_etm_pages *pages, struct dso *dso, struct machine *machine,
			       u64 offset, u64 *start)
{
	const struct elf_file file = { pages, dso, machine };
	s64 distance, function = 0, fde_offset = 0;
	struct eh_frame_hdr header;
	struct table_entry entry;
	struct fde fde;
	u64 table = 0;

	if (!file__find_table(&file, offset, &table, &distance) ||
	    !file__read(&file, table, &header, sizeof(header)) ||
	    le32toh(header.format) != USUAL_FORMAT)
		return false;

	for (u64 low = 0, high = le32toh(header.nr_entries); low < high;) {
		u64 middle = (low + high) / 2;

		if (!file__read(&file, table + sizeof(header) + middle * sizeof(entry), &entry,
				sizeof(entry)))
			return false;
		if ((s32)le32toh(entry.function) > distance) {
			high = middle;
			continue;
		}
		function = (s32)le32toh(entry.function);
		fde_offset = (s32)le32toh(entry.fde);
		low = middle + 1;
	}
	if (!fde_offset || !file__read(&file, table + fde_offset, &fde, sizeof(fde)))
		return false;

	/* If the FDE gives the same start, then it has the encoding that this assumes. */
	*start = offset - (distance - function);
	return fde_offset + (s64)offsetof(struct fde, pc_begin) + (s32)le32toh(fde.pc_begin) ==
	       function && distance - function < le32toh(fde.pc_range);
}
