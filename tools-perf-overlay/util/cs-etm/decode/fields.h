/* SPDX-License-Identifier: GPL-2.0 */
/* Reads the fields of ETMv4 and ETE packets, for the parser and the listing. */
#ifndef __PERF_CS_ETM_FIELDS_H
#define __PERF_CS_ETM_FIELDS_H

#include "packet.h"

#define EXCEPTION_RESET		0x00
#define EXCEPTION_TX_FAIL	0x18
#define EXCEPTION_NO_ADDRESS	0x19

/* Reading past the end gives zeros, so that a packet's size need be checked only once. */
struct input {
	const struct cs_etm_parser *parser;
	const u8 *data;
	size_t len;
	size_t used;
	bool invalid;
};

enum address_form {
	ADDRESS_SHORT,
	ADDRESS_LONG32,
	ADDRESS_LONG64,
};

static inline u8 read_byte(struct input *in)
{
	return in->used++ < in->len ? in->data[in->used - 1] : 0;
}

static inline u64 read_le(struct input *in, unsigned int size)
{
	u64 value = 0;

	for (unsigned int i = 0; i < size; i++)
		value |= (u64)read_byte(in) << (8 * i);
	return value;
}

/* Seven bits to a byte, for as long as bit 7 is set. */
static inline u32 read_field(struct input *in, unsigned int max_size)
{
	u32 value = 0;

	for (unsigned int i = 0; i < max_size; i++) {
		u8 byte = read_byte(in);

		value |= (u32)(byte & 0x7f) << (7 * i);
		if (!(byte & 0x80))
			return value;
	}
	in->invalid = true;
	return value;
}

/* Replace the low bits of *@address with those that the packet has. Returns how many they are. */
static inline unsigned int read_address_bits(struct input *in, enum address_form form, bool t32,
					     u64 *address)
{
	unsigned int shift = t32 ? 1 : 2, nr_bits;
	u64 bits;

	if (form == ADDRESS_SHORT) {
		u8 byte = read_byte(in);

		bits = (byte & 0x7f) << shift;
		nr_bits = shift + 7;
		if (byte & 0x80) {
			bits |= read_byte(in) << nr_bits;
			nr_bits += 8;
		}
	} else {
		nr_bits = form == ADDRESS_LONG32 ? 32 : 64;
		bits = read_le(in, nr_bits / 8);
		if (t32)
			bits = (bits & ~0xffULL) | (bits & 0x7f) << 1;
		else
			bits = cs_etm_packet__long_address(bits);
	}
	*address = (*address & ~GENMASK_ULL(nr_bits - 1, 0)) | bits;
	return nr_bits;
}

/* A timestamp has only the bits in which it differs from the last one, @time. */
static inline u64 read_time(struct input *in, u64 time)
{
	unsigned int shift = 0;
	u8 byte;

	do {
		u64 mask = (shift < 56 ? 0x7fULL : 0xffULL) << shift;

		byte = read_byte(in);
		time = (time & ~mask) | ((u64)byte << shift & mask);
		shift += 7;
	} while ((byte & 0x80) && shift <= 56);
	return time;
}

#endif /* __PERF_CS_ETM_FIELDS_H */
