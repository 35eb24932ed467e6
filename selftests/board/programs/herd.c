// SPDX-License-Identifier: GPL-2.0
/*
 * herd together|in-turn|relay: three threads take different walks, moving to the
 * next CPU as they go. Each prints its number and thread ID, and they start when
 * a line is read. In a relay, each hands over to the next thread at every move.
 * herd N takes thread N's walk alone.
 */
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "walk.h"

#define THREADS		3
#define MOVES		4
#define ROUNDS		300

static sem_t starts[THREADS];
static bool relay;

static void roam(unsigned long number)
{
	unsigned long state = number;

	for (int move = 0; move < MOVES; move++) {
		cpu_set_t cpus;

		CPU_ZERO(&cpus);
		CPU_SET((number + move) % get_nprocs_conf(), &cpus);
		/* This fails for a CPU that is offline, and the thread stays put. */
		sched_setaffinity(0, sizeof(cpus), &cpus);
		if (relay && move)
			sem_wait(&starts[number - 1]);
		keep(walk(&state, ROUNDS));
		if (relay)
			sem_post(&starts[number % THREADS]);
	}
}

static void *run_thread(void *arg)
{
	sem_t *start = arg;
	unsigned long number = start - starts + 1;

	dprintf(STDOUT_FILENO, "%lu %d\n", number, gettid());
	sem_wait(start);
	roam(number);
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t threads[THREADS];
	bool together;

	if (argc != 2)
		return EXIT_FAILURE;
	if (atoi(argv[1])) {
		roam(atoi(argv[1]));
		return EXIT_SUCCESS;
	}

	for (int i = 0; i < THREADS; i++) {
		sem_init(&starts[i], 0, 0);
		if (pthread_create(&threads[i], NULL, run_thread, &starts[i]))
			return EXIT_FAILURE;
	}
	getchar();

	relay = !strcmp(argv[1], "relay");
	together = !strcmp(argv[1], "together");
	for (int i = 0; together && i < THREADS; i++)
		sem_post(&starts[i]);
	for (int i = 0; i < THREADS; i++) {
		if (!relay || !i)
			sem_post(&starts[i]);
		pthread_join(threads[i], NULL);
	}
	return EXIT_SUCCESS;
}
