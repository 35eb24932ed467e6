// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <inttypes.h>
#include <linux/kernel.h>
#include <linux/sizes.h>
#include <linux/time64.h>
#include <linux/zalloc.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "json.h"

#define ADD_TEXT(to, literal)	mempcpy(to, literal, sizeof(literal) - 1)
/* That is more than a track, two times and their keys take. */
#define HEAD_SIZE		160

static bool wrote_event, wrote_arg;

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
static void write_text(const char *text, FILE *fp)
{
	const unsigned char *s = (const unsigned char *)text;

	while (*s) {
		int len = utf8_length(s);

		if (len)
			fwrite(s, 1, len, fp);
		else if (*s >= 0x80)
			fprintf(fp, "\\\\x%02x", *s);
		else if (*s < ' ' || *s == 0x7f)
			fprintf(fp, "\\u%04x", *s);
		else if (*s == '"' || *s == '\\')
			fprintf(fp, "\\%c", *s);
		else
			fputc(*s, fp);
		s += len ?: 1;
	}
}

void json_track__init(struct json_track *track, int pid, int tid)
{
	track->len = scnprintf(track->text, sizeof(track->text), "\"pid\":%d,\"tid\":%d,\"ts\":",
			       pid, tid);
}

struct json_label *json_label__new(const char *name, const char *suffix, const char *file, int line)
{
	struct json_label *label = zalloc(sizeof(*label));
	FILE *fp = label ? open_memstream((char **)&label->text, &label->len) : NULL;

	if (fp) {
		fputs(",\"name\":\"", fp);
		write_text(name, fp);
		fputs(suffix, fp);
		if (file) {
			fputs("\",\"args\":{\"source\":\"", fp);
			write_text(file, fp);
			fprintf(fp, ":%d\"}}", line);
		} else {
			fputs("\"}", fp);
		}
		if (!(ferror(fp) | fclose(fp)))
			return label;
	}
	json_label__delete(label);
	return NULL;
}

void json_label__delete(struct json_label *label)
{
	if (label)
		free((char *)label->text);
	free(label);
}

void json__start(void)
{
	static char buffer[SZ_256K];

	setvbuf(stdout, buffer, _IOFBF, sizeof(buffer));
	fputs("{\"displayTimeUnit\":\"ns\",\"traceEvents\":[", stdout);
}

int json__finish(void)
{
	puts("\n]}");
	if (fflush(stdout))
		return -errno;
	return ferror(stdout) ? -EIO : 0;
}

/* The format counts in microseconds. printf() would take most of the timeline's time. */
static char *add_time(char *to, u64 ns)
{
	char digits[20], *point = digits + sizeof(digits), *first = point;
	unsigned int fraction = ns % NSEC_PER_USEC;
	u64 us = ns / NSEC_PER_USEC;

	do {
		*--first = '0' + us % 10;
		us /= 10;
	} while (us);

	to = mempcpy(to, first, point - first);
	*to++ = '.';
	*to++ = '0' + fraction / 100;
	*to++ = '0' + fraction / 10 % 10;
	*to++ = '0' + fraction % 10;
	return to;
}

static char *add_head(char *to, char phase, const struct json_track *track, u64 time)
{
	if (wrote_event)
		*to++ = ',';
	wrote_event = true;

	to = ADD_TEXT(to, "\n{\"ph\":\"");
	*to++ = phase;
	to = ADD_TEXT(to, "\",");
	return add_time(mempcpy(to, track->text, track->len), time);
}

void json__slice(const struct json_track *track, const struct json_label *label, u64 start, u64 end)
{
	char head[HEAD_SIZE], *to = add_head(head, 'X', track, start);

	to = add_time(ADD_TEXT(to, ",\"dur\":"), end - start);
	fwrite_unlocked(head, 1, to - head, stdout);
	fwrite_unlocked(label->text, 1, label->len, stdout);
}

static void write_field(const char *key, const char *text)
{
	printf("\"%s\":\"", key);
	write_text(text, stdout);
	putchar('"');
}

static void open_event(char phase, const struct json_track *track, u64 time, const char *name)
{
	char head[HEAD_SIZE];

	printf("%.*s,", (int)(add_head(head, phase, track, time) - head), head);
	write_field("name", name);
}

void json__instant(const struct json_track *track, u64 time, const char *category, const char *name)
{
	open_event('i', track, time, name);
	printf(",\"s\":\"t\",\"cat\":\"%s\",\"args\":", category);
	wrote_arg = false;
}

static void open_arg(void)
{
	putchar(wrote_arg ? ',' : '{');
	wrote_arg = true;
}

void json__arg(const char *key, const char *text)
{
	open_arg();
	write_field(key, text);
}

void json__arg_number(const char *key, s64 number)
{
	open_arg();
	printf("\"%s\":%" PRId64, key, number);
}

void json__arg_hex(const char *key, u64 number)
{
	open_arg();
	printf("\"%s\":\"0x%" PRIx64 "\"", key, number);
}

void json__end_instant(void)
{
	fputs("}}", stdout);
}

void json__arrow_start(const struct json_track *track, u64 time, u64 id)
{
	open_event('s', track, time, "wakes");
	printf(",\"cat\":\"wake\",\"id\":%" PRIu64 "}", id);
}

void json__arrow_end(const struct json_track *track, u64 time, u64 id)
{
	open_event('f', track, time, "wakes");
	printf(",\"cat\":\"wake\",\"id\":%" PRIu64 ",\"bp\":\"e\"}", id);
}

void json__name(const struct json_track *track, const char *kind, const char *name)
{
	open_event('M', track, 0, kind);
	fputs(",\"args\":{", stdout);
	write_field("name", name);
	fputs("}}", stdout);
}
