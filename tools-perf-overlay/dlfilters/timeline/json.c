// SPDX-License-Identifier: GPL-2.0
#include <stdbool.h>
#include <stdio.h>

#include "json.h"

static bool wrote_event;

/* Returns the length of the multibyte UTF-8 character at @s, or 0 if there is none. */
static int utf8_length(const unsigned char *s)
{
	static const unsigned int smallest[] = { [2] = 0x80, [3] = 0x800, [4] = 0x10000 };
	int len = *s >= 0xf0 ? 4 : *s >= 0xe0 ? 3 : 2;
	unsigned int code = *s & (0x7f >> len);

	if (*s < 0xc0 || *s >= 0xf8)
		return 0;

	for (int i = 1; i < len; i++) {
		if ((s[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (s[i] & 0x3f);
	}

	if (code < smallest[len] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
		return 0;
	return len;
}

/* JSON cannot hold a byte that is not UTF-8, so that becomes the text \xNN. */
static void write_string(const char *string)
{
	const unsigned char *s = (const unsigned char *)string;

	putchar('"');
	while (*s) {
		int len = utf8_length(s);

		if (len)
			fwrite(s, 1, len, stdout);
		else if (*s >= 0x80)
			printf("\\\\x%02x", *s);
		else if (*s < ' ' || *s == 0x7f)
			printf("\\u%04x", *s);
		else if (*s == '"' || *s == '\\')
			printf("\\%c", *s);
		else
			putchar(*s);
		s += len ?: 1;
	}
	putchar('"');
}

void json__start(void)
{
	fputs("{\"displayTimeUnit\":\"ns\",\"traceEvents\":[", stdout);
}

void json__finish(void)
{
	puts("\n]}");
}

void json__open_event(int pid, int tid, enum phase phase, __u64 time, const char *name)
{
	printf("%s\n{\"ph\":\"%c\",\"pid\":%d,\"tid\":%d,\"ts\":%llu.%03u,\"name\":",
	       wrote_event ? "," : "", phase, pid, tid, (unsigned long long)(time / 1000),
	       (unsigned int)(time % 1000));
	write_string(name);
	wrote_event = true;
}

void json__arg(const char *key, const char *value)
{
	printf(",\"args\":{\"%s\":", key);
	write_string(value);
	putchar('}');
}
