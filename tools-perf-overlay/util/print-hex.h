/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_PRINT_HEX_H
#define __PERF_PRINT_HEX_H

#include <linux/types.h>
#include <stdio.h>
#include <string.h>

/*
 * A quicker fprintf(fp, "%s%" PRIx64, prefix, value), for output that has
 * millions of addresses. @prefix is at most 16 characters.
 * No other thread may be using @fp.
 */
static inline int print_hex(FILE *fp, const char *prefix, u64 value)
{
	char buf[32], *end = buf + sizeof(buf), *text = end;
	size_t len = strlen(prefix);

	do {
		*--text = "0123456789abcdef"[value & 0xf];
		value >>= 4;
	} while (value);

	text -= len;
	memcpy(text, prefix, len);
	return fwrite_unlocked(text, 1, end - text, fp);
}

#endif /* __PERF_PRINT_HEX_H */
