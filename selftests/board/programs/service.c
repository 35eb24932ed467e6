// SPDX-License-Identifier: GPL-2.0
/*
 * A service with a latency spike. It serves requests deep in a call stack, and
 * one of them rebuilds an index. Straight after that one it prints how long
 * it took, asks for a snapshot and waits for a line of input.
 *
 * service signal: send SIGUSR2 to the parent.
 * service FIFO: write "snapshot" to perf's control FIFO.
 */
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "compiler.h"

#define REQUESTS	20000
#define SHARDS		5
#define DEPTH		30

static unsigned long checksum = 1;

static noinline void hash(unsigned int rounds)
{
	while (rounds--)
		keep(checksum = checksum * 31 + rounds);
}

static noinline void parse_request(void)
{
	hash(20);
	keep(checksum);
}

static noinline void flush_shard(void)
{
	const struct timespec disk = { .tv_nsec = 2000000 };

	keep(syscall(SYS_nanosleep, &disk, NULL));
}

/* Long enough to be interrupted. */
static noinline void rebuild_shard(void)
{
	hash(40000);
	flush_shard();
	keep(checksum);
}

static noinline void rebuild_index(void)
{
	for (int i = 0; i < SHARDS; i++)
		rebuild_shard();
	keep(checksum);
}

static noinline void send_reply(void)
{
	hash(10);
	keep(checksum);
}

static noinline void handle_request(bool index_is_stale)
{
	parse_request();
	if (index_is_stale)
		rebuild_index();
	send_reply();
	keep(checksum);
}

static noinline double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC_RAW, &time);
	return time.tv_sec + time.tv_nsec / 1e9;
}

static noinline void report_spike(const char *how, double seconds)
{
	printf("%f\n", seconds);
	fflush(stdout);
	if (!strcmp(how, "signal"))
		kill(getppid(), SIGUSR2);
	else
		dprintf(open(how, O_WRONLY), "snapshot\n");
	getchar();
}

static noinline void serve(const char *how, int depth)
{
	double begin;

	if (depth) {
		serve(how, depth - 1);
		keep(checksum);
		return;
	}
	for (int i = 0; i < REQUESTS; i++)
		handle_request(false);

	begin = now();
	handle_request(true);
	report_spike(how, now() - begin);
}

int main(int argc, char **argv)
{
	if (argc != 2)
		return EXIT_FAILURE;
	serve(argv[1], DEPTH);
	return EXIT_SUCCESS;
}
