// SPDX-License-Identifier: GPL-2.0
/*
 * straggler CAUSE: serve some requests, of which one is slow for that cause: branch,
 * loop, lock, sleep, faults or preemption. It prints the ID of its helper thread.
 */
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "compiler.h"

#define REQUESTS	100
#define SLOW_REQUEST	80
#define PAGE		4096
#define PAGES		10000
#define DELAY_NS	400000000

struct request {
	bool stale;
	unsigned int items;
	long backoff;
	char *buffer;
	size_t stride;
	sem_t *wakes;
};

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static sem_t start, locked, unheard;
static const char *cause;

static bool cause_is(const char *name)
{
	return !strcmp(cause, name);
}

static noinline void hash(unsigned int rounds)
{
	for (unsigned long sum = 1; rounds--; sum = sum * 31 + rounds)
		keep(sum);
}

static noinline void rebuild_index(void)
{
	hash(3000000);
	keep(0);
}

static noinline void look_up(const struct request *request)
{
	pthread_mutex_lock(&table_lock);
	if (request->stale) /* the rare branch */
		rebuild_index();
	hash(10);
	pthread_mutex_unlock(&table_lock);
	keep(0);
}

static __always_inline void add_up(unsigned int items)
{
	for (unsigned int i = 0; i < items; i++) /* the long loop */
		keep(i);
}

static noinline void back_off(long ns)
{
	const struct timespec time = { .tv_nsec = ns };

	keep(nanosleep(&time, NULL));
}

static noinline void fill_reply(char *buffer, size_t stride)
{
	for (int i = 0; i < PAGES; i++)
		__atomic_store_n(&buffer[i * stride], 1, __ATOMIC_RELAXED);
}

static noinline void handle_request(const struct request *request)
{
	look_up(request);
	add_up(request->items);
	if (request->backoff)
		back_off(request->backoff);
	sem_post(request->wakes);
	fill_reply(request->buffer, request->stride);
	keep(0);
}

static noinline void compact_table(void)
{
	pthread_mutex_lock(&table_lock);
	sem_post(&locked);
	back_off(DELAY_NS);
	pthread_mutex_unlock(&table_lock);
	keep(0);
}

static long long now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000LL + time.tv_nsec;
}

/* It works in the kernel, so as to make little trace. */
static noinline void hog_cpu(void)
{
	for (long long end = now() + DELAY_NS; now() < end;)
		munmap(mmap(NULL, 64 * PAGE, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE,
			    -1, 0), 64 * PAGE);
}

static void *help(void *unused __always_unused)
{
	const struct sched_param urgent = { .sched_priority = 1 };

	pthread_setname_np(pthread_self(), "helper");
	printf("%d\n", gettid());
	if (cause_is("preemption") && sched_setscheduler(0, SCHED_FIFO, &urgent))
		exit(EXIT_FAILURE);
	sem_post(&locked);
	sem_wait(&start);
	if (cause_is("lock"))
		compact_table();
	else
		hog_cpu();
	return NULL;
}

static void make_slow(struct request *request)
{
	request->stale = cause_is("branch");
	if (cause_is("loop"))
		request->items = 5000000;
	if (cause_is("sleep"))
		request->backoff = DELAY_NS;
	if (cause_is("faults"))
		request->stride = PAGE;
	if (cause_is("preemption"))
		request->wakes = &start;
	if (cause_is("lock")) {
		sem_post(&start);
		sem_wait(&locked);
	}
}

int main(int argc, char **argv)
{
	char *pages = mmap(NULL, (PAGES + 1) * PAGE, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	pthread_t helper;

	if (argc != 2 || pages == MAP_FAILED)
		return EXIT_FAILURE;
	cause = argv[1];
	madvise(pages, (PAGES + 1) * PAGE, MADV_NOHUGEPAGE);
	pages[0] = 1;
	sem_init(&start, 0, 0);
	sem_init(&locked, 0, 0);
	sem_init(&unheard, 0, 0);
	pthread_create(&helper, NULL, help, NULL);
	sem_wait(&locked);

	for (int i = 0; i < REQUESTS; i++) {
		struct request request = {
			.items = 20,
			.backoff = cause_is("sleep"),
			.buffer = pages,
			.wakes = &unheard,
		};

		if (i == SLOW_REQUEST)
			make_slow(&request);
		handle_request(&request);
	}
	return EXIT_SUCCESS;
}
