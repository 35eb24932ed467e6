// SPDX-License-Identifier: GPL-2.0
/*
 * leaper WAY: leave and enter functions by other means than calls and returns,
 * several times over. Signals arrive only in functions that call nothing, since
 * only there do the frame records tell the whole stack.
 */
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#include "compiler.h"
#include "syscall.h"

#define LAPS		5
#define STACK_SIZE	65536

static const struct itimerval soon = { .it_value.tv_usec = 1000 };
static sigjmp_buf landing;
static sig_atomic_t alarmed;
static int pipe_fds[2];
static ucontext_t contexts[3];

/* Its calls show the stack that it runs on. */
static noinline void read_clock(void)
{
	struct timespec time;

	keep(clock_gettime(CLOCK_MONOTONIC, &time));
}

static noinline void descend(int depth, void (*bottom)(void))
{
	if (depth)
		descend(depth - 1, bottom);
	else
		bottom();
	read_clock();
}

static void handle(int number, void (*handler)(int))
{
	const struct sigaction action = { .sa_handler = handler, .sa_flags = SA_RESTART };

	sigaction(number, &action, NULL);
}

static noinline void jump_back(void)
{
	siglongjmp(landing, 1);
}

static noinline void leap_by_longjmp(void)
{
	if (!sigsetjmp(landing, 0))
		descend(3, jump_back);
	read_clock();
}

static void on_usr2(int number)
{
	descend(1, read_clock);
	read_clock();
}

static void on_usr1(int number)
{
	kill(getpid(), SIGUSR2);
	read_clock();
}

static noinline void leap_by_nested_signals(void)
{
	handle(SIGUSR1, on_usr1);
	handle(SIGUSR2, on_usr2);
	kill(getpid(), SIGUSR1);
	read_clock();
}

static void on_alarm(int number)
{
	__atomic_store_n(&alarmed, 1, __ATOMIC_RELAXED);
	keep(write(pipe_fds[1], "", 1));
}

static noinline void spin(void)
{
	bare_syscall(SYS_setitimer, ITIMER_REAL, (long)&soon, 0);
	while (!__atomic_load_n(&alarmed, __ATOMIC_RELAXED))
		;
	alarmed = 0;
}

static noinline void leap_by_timer(void)
{
	handle(SIGALRM, on_alarm);
	descend(1, spin);
	read_clock();
}

static noinline void block(void)
{
	char byte;

	bare_syscall(SYS_setitimer, ITIMER_REAL, (long)&soon, 0);
	bare_syscall(SYS_read, pipe_fds[0], (long)&byte, 1);
}

static noinline void leap_by_restart(void)
{
	handle(SIGALRM, on_alarm);
	descend(1, block);
	read_clock();
}

static void on_fault(int number)
{
	descend(1, jump_back);
	read_clock();
}

static noinline void fault(void)
{
	asm volatile("str xzr, [%0]" : : "r"(0L) : "memory");
}

static noinline void leap_by_siglongjmp(void)
{
	handle(SIGSEGV, on_fault);
	if (!sigsetjmp(landing, 1))
		descend(2, fault);
	read_clock();
}

static int running;

static noinline void yield(void)
{
	int from = running;

	running = (running + 1) % 3;
	swapcontext(&contexts[from], &contexts[running]);
	read_clock();
}

static noinline void shallow_coroutine(void)
{
	for (;;) {
		read_clock();
		swapcontext(&contexts[running++], &contexts[2]);
	}
}

static noinline void deep_coroutine(void)
{
	for (;;)
		descend(2, yield);
}

static noinline void leap_by_ucontext(void)
{
	static void (* const functions[])(void) = { shallow_coroutine, deep_coroutine };
	static char stacks[2][STACK_SIZE] __aligned(16);

	for (int i = 0; i < 2 && !contexts[i + 1].uc_stack.ss_sp; i++) {
		getcontext(&contexts[i + 1]);
		contexts[i + 1].uc_stack = (stack_t){ .ss_sp = stacks[i], .ss_size = STACK_SIZE };
		makecontext(&contexts[i + 1], functions[i], 0);
	}
	running = 1;
	swapcontext(&contexts[0], &contexts[1]);
	read_clock();
}

static void *run_thread(void *arg)
{
	descend(2, read_clock);
	return NULL;
}

static noinline void leap_by_thread(void)
{
	pthread_t thread;

	if (!pthread_create(&thread, NULL, run_thread, NULL))
		pthread_join(thread, NULL);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*leap)(void);
	} ways[] = {
		{ "longjmp", leap_by_longjmp },		{ "signals", leap_by_nested_signals },
		{ "timer", leap_by_timer },		{ "restart", leap_by_restart },
		{ "siglongjmp", leap_by_siglongjmp },	{ "ucontext", leap_by_ucontext },
		{ "threads", leap_by_thread },
	};

	if (argc != 2 || pipe(pipe_fds))
		return EXIT_FAILURE;

	for (size_t i = 0; i < sizeof(ways) / sizeof(*ways); i++) {
		if (strcmp(argv[1], ways[i].name))
			continue;
		for (int lap = 0; lap < LAPS; lap++)
			descend(lap % 2, ways[i].leap);
		return EXIT_SUCCESS;
	}
	return EXIT_FAILURE;
}
