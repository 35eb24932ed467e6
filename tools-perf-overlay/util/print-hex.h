/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_PRINT_HEX_H
#define __PERF_PRINT_HEX_H

#include <linux/compiler.h>
#include <linux/types.h>
#include <stdio.h>
#include <string.h>

static __always_inline int print_in_base(FILE *fp, const char *prefix, u64 value, int base)
{
	char buf[40], *end = buf + sizeof(buf), *text = end;
	size_t len = strlen(prefix);

	do {
		*--text = "0123456789abcdef"[value % base];
		value /= base;
	} while (value);

	text -= len;
	memcpy(text, prefix, len);
	return fwrite_unlocked(text, 1, end - text, fp);
}

/*
 * A quicker fprintf(fp, "%s%" PRIx64, prefix, value), for output that has
 * millions of addresses. @prefix is at most 16 characters.
 * No other thread may be using @fp.
 */
static inline int print_hex(FILE *fp, const char *prefix, u64 value)
{
	return print_in_base(fp, prefix, value, 16);
}

/* The same for PRIu64. */
static inline int print_decimal(FILE *fp, const char *prefix, u64 value)
{
	return print_in_base(fp, prefix, value, 10);
}

#endif /* __PERF_PRINT_HEX_H */
