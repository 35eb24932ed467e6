// SPDX-License-Identifier: GPL-2.0
/* Shows progress as one line on a terminal, which is rubbed out at the end. */
#include <fcntl.h>
#include <inttypes.h>
#include <linux/kernel.h>
#include <linux/time64.h>
#include <stdio.h>
#include <termios.h>
#include <unistd.h>

#include "../progress.h"
#include "util/debug.h"
#include "util/time-utils.h"

/* A job that takes less than this shows nothing. */
#define FIRST_DELAY	NSEC_PER_SEC
#define REDRAW_DELAY	(NSEC_PER_SEC / 5)
#define NR_STEPS	1000

/* The pager takes over stderr, so this is a copy. */
static int terminal = -1;
static u64 next_draw;
/* Any thread that prints a message erases the line first. */
static int shown_len;

/* Returns the old length. */
static int set_shown_len(int len)
{
	return __atomic_exchange_n(&shown_len, len, __ATOMIC_RELAXED);
}

void stdio_progress__erase(void)
{
	int len = set_shown_len(0);

	if (len > 0)
		dprintf(terminal, "%*s\r", len, "");
}

/* It is not while perf is in the background, or a program such as less draws on it. */
static bool terminal_is_ours(void)
{
	pid_t foreground = tcgetpgrp(terminal);
	struct termios mode;

	return (foreground < 0 || foreground == getpgrp()) && !tcgetattr(terminal, &mode) &&
	       mode.c_lflag & ICANON;
}

static void stdio_progress__init(struct ui_progress *p)
{
	p->step = p->total / NR_STEPS ?: 1;
	p->next = p->step;
}

static void stdio_progress__update(struct ui_progress *p)
{
	u64 now = rdclock();

	if (now < next_draw || !p->total || verbose || dump_trace)
		return;
	next_draw = now + REDRAW_DELAY;
	if (!terminal_is_ours()) {
		set_shown_len(0);
		return;
	}

	/* The cursor goes back, so that whatever else is printed starts a line. */
	stdio_progress__erase();
	set_shown_len(dprintf(terminal, "%s %" PRIu64 "%%\r", p->title,
			      min(p->curr, p->total) * 100 / p->total) - 1);
}

void stdio_progress__setup(void)
{
	static struct ui_progress_ops ops = {
		.init	= stdio_progress__init,
		.update	= stdio_progress__update,
		.finish	= stdio_progress__erase,
	};

	if (!isatty(STDERR_FILENO))
		return;

	terminal = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	next_draw = rdclock() + FIRST_DELAY;
	ui_progress__ops = &ops;
}
