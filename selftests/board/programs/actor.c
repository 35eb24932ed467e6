// SPDX-License-Identifier: GPL-2.0
/*
 * Does what its arguments say, in order, for the tests of snapshot triggers.
 * They are the names in actions[]. Unlike the other programs, it is a PIE.
 */
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "compiler.h"

#define SLOW_MS		300
#define DEEP		80
#define COSTED_CALLS	101

static int cues;
static jmp_buf escape;

static noinline void filler(int i)
{
	keep(i);
}

/* Through a pointer, each call costs an address, so this laps a 16 KiB buffer many times. */
static void busy(void)
{
	void (*call)(int) = filler;

	asm("" : "+r"(call));
	for (int i = 0; i < 40000; i++)
		call(i);
}

static void busy_for_ever(void)
{
	for (;;)
		busy();
}

static noinline void lead_up(void)
{
	keep(cues);
}

static noinline void cue(void)
{
	keep(cues + 1);
}

/* The Nth cue follows N calls of lead_up(), which tells its snapshot from the others. */
static void prepare(void)
{
	cues++;
	for (int i = 0; i < cues; i++)
		lead_up();
}

static void call_cue(void)
{
	prepare();
	cue();
	keep(cues);
}

static void call_getsid(void)
{
	prepare();
	keep(getsid(0));
}

/* These are stage::cue(int) and stage::cue(long), as C++ would name them. */
static noinline void int_cue(int i) __asm__("_ZN5stage3cueEi");
static noinline void long_cue(long l) __asm__("_ZN5stage3cueEl");

static void int_cue(int i)
{
	keep(i);
}

static void long_cue(long l)
{
	keep(l);
}

static void call_overloads(void)
{
	int_cue(cues);
	prepare();
	long_cue(cues);
	keep(cues);
}

static void *thread_main(void *action)
{
	((void (*)(void))action)();
	return NULL;
}

static void in_thread(void (*action)(void))
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, thread_main, action) || pthread_join(thread, NULL))
		abort();
}

static void cue_in_thread(void)
{
	in_thread(call_cue);
}

static void run_threads(void)
{
	for (int i = 0; i < 5; i++)
		in_thread(lead_up);
}

/* The child does the rest. */
static void hand_over(void)
{
	pid_t child = fork();
	int status;

	if (child < 0)
		abort();
	if (child)
		exit(waitpid(child, &status, 0) != child || status);
}

static void wait_for_line(void)
{
	char byte;

	if (write(STDOUT_FILENO, "\n", 1) != 1 || read(STDIN_FILENO, &byte, 1) != 1)
		abort();
}

static noinline long long now(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static void log_cue(void)
{
	long long before = now(CLOCK_REALTIME);

	call_cue();
	printf("%lld %lld\n", before, now(CLOCK_REALTIME));
}

static noinline void wait_for_disk(void)
{
	const struct timespec disk = { .tv_nsec = SLOW_MS * 1000000 };

	keep(syscall(SYS_nanosleep, &disk, NULL));
}

static void move_to(int cpu)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(cpu, &cpus);
	if (sched_setaffinity(0, sizeof(cpus), &cpus))
		abort();
}

static void wait_and_move(void)
{
	wait_for_disk();
	move_to(0);
}

static void jump_out(void)
{
	longjmp(escape, 1);
}

/* Does @work, and then calls itself @depth times, quickly. */
static noinline void request(void (*work)(void), int depth)
{
	work();
	if (depth)
		request(lead_up, depth - 1);
	keep(depth);
}

/* Prints a time that the request cannot have exceeded. */
static noinline void serve(void (*work)(void), int depth)
{
	long long start = now(CLOCK_MONOTONIC_RAW);

	if (!setjmp(escape))
		request(work, depth);
	printf("request %lld\n", now(CLOCK_MONOTONIC_RAW) - start);
}

static void serve_quickly(void)
{
	for (int i = 0; i < 20; i++)
		serve(lead_up, 0);
}

static void serve_slowly(void)
{
	serve(wait_for_disk, 0);
}

static void serve_deeply(void)
{
	serve(wait_for_disk, DEEP);
}

static void serve_moving(void)
{
	move_to(1);
	serve(wait_and_move, 0);
}

static void abandon_request(void)
{
	serve(jump_out, 0);
	wait_for_disk();
}

static void call_often(void)
{
	for (int i = 0; i < COSTED_CALLS; i++)
		request(lead_up, 0);
}

static const struct action {
	const char *name;
	void (*run)(void);
} actions[] = {
	{ "busy", busy },
	{ "for-ever", busy_for_ever },
	{ "cue", call_cue },
	{ "getsid", call_getsid },
	{ "overloads", call_overloads },
	{ "thread-cue", cue_in_thread },
	{ "threads", run_threads },
	{ "fork", hand_over },
	{ "wait", wait_for_line },
	{ "logged-cue", log_cue },
	{ "quick", serve_quickly },
	{ "slow", serve_slowly },
	{ "deep", serve_deeply },
	{ "moving", serve_moving },
	{ "abandoned", abandon_request },
	{ "often", call_often },
	{ NULL, NULL },
};

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		const struct action *action = actions;

		while (action->name && strcmp(action->name, argv[i]))
			action++;
		if (!action->name)
			return EXIT_FAILURE;
		action->run();
	}
	return EXIT_SUCCESS;
}
