// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <inttypes.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <linux/zalloc.h>

#include "../output/tally.h"
#include "pool.h"
#include "util/debug.h"
#include "util/mutex.h"

/*
 * Each thread fills a cache of blocks of its own. On a large program, this much trace
 * repays that.
 */
#define BYTES_PER_THREAD	(64 << 20)
/* A round ends once it has made so many ranges for each thread. They take 16 bytes each. */
#define RANGES_PER_THREAD	(512 << 10)
/* A larger batch than this is not kept for another segment. */
#define MAX_SPARE_RANGES	(128 << 10)

/* The main thread is the first, and has no @id. */
struct pool_thread {
	struct cs_etm_worker worker;
	struct cs_etm_pool *pool;
	pthread_t id;
};

/**
 * struct cs_etm_pool - the threads, and the present round
 * @shared: the rest of the pipeline
 * @lock: see below
 * @begun: wakes the threads when a round begins, or the pool stops
 * @ended: wakes the main thread when the last segment of a round is done
 * @segments: those of the round that no thread has taken
 * @nr_segments: how many those are
 * @nr_busy: how many others are being decoded
 * @room: how many more ranges the round may make
 * @spare: the struct cs_etm_decoded that no segment has. The first may still be in the cache.
 * @nr_rounds: how many rounds have had several threads
 * @error: memory was short
 * @stopping: the threads are to end
 * @nr_threads: how many have been started
 * @max_threads: how many may be
 * @chosen: the user asked for that many
 * @threads: all of them
 */
struct cs_etm_pool {
	struct cs_etm_shared *shared;
	/* This guards all that follows. */
	struct mutex lock;
	struct cond begun;
	struct cond ended;
	struct cs_etm_segment **segments;
	size_t nr_segments;
	size_t nr_busy;
	s64 room;
	struct cs_etm_decoded *spare;
	u64 nr_rounds;
	int error;
	bool stopping;
	int nr_threads;
	int max_threads;
	bool chosen;
	struct pool_thread *threads[];
};

static int worker__count(struct cs_etm_edge_sink *counter, const struct cs_etm_edge *edge)
{
	const struct cs_etm_range range = {
		.size = edge->end.size, .branch = edge->end.branch, .flags = edge->end.flags,
	};

	return cs_etm_tally__add(&container_of(counter, struct cs_etm_worker, counter)->ranges,
				 cs_etm_location__make(edge->from.image_id, edge->from.offset),
				 cs_etm_location__make(edge->to.image_id, edge->to.offset),
				 cs_etm_range__shape(&range), edge->count);
}

static int worker__init(struct cs_etm_worker *worker, struct cs_etm_shared *shared)
{
	worker->shared = shared;
	worker->blocks = cs_etm_block_cache__new();
	worker->engines = calloc(shared->topology->nr_units, sizeof(*worker->engines));
	worker->counter.add = worker__count;
	cs_etm_memory__init(&worker->memory, &shared->images, NULL);
	if (shared->digest)
		worker->digester = cs_etm_digester__new(shared->digest,
							shared->clock.mode >= CS_ETM_CLOCK_PERF,
							&worker->ranges);
	if (!worker->blocks || !worker->engines || (shared->digest && !worker->digester) ||
	    cs_etm_tally__init(&worker->ranges))
		return -ENOMEM;
	if (shared->digest == CS_ETM_DIGEST_COUNTS)
		return cs_etm_block_cache__count(worker->blocks, &worker->counter);
	return 0;
}

static void pool_thread__delete(struct pool_thread *thread)
{
	struct cs_etm_worker *worker = &thread->worker;

	for (int i = 0; worker->engines && i < worker->shared->topology->nr_units; i++)
		cs_etm_engine__delete(worker->engines[i]);
	free(worker->engines);
	cs_etm_block_cache__delete(worker->blocks);
	cs_etm_digester__delete(worker->digester);
	cs_etm_tally__exit(&worker->ranges);
	free(thread);
}

static void decoded__delete(struct cs_etm_decoded *decoded)
{
	cs_etm_batch__exit(&decoded->batch);
	cs_etm_dates__exit(&decoded->dates);
	cs_etm_fifo__exit(&decoded->moments);
	cs_etm_fifo__exit(&decoded->binaries);
	free(decoded);
}

static struct cs_etm_decoded *pool__get_decoded(struct cs_etm_pool *pool)
{
	struct cs_etm_decoded *decoded = pool->spare;

	if (decoded) {
		pool->spare = decoded->next;
		return decoded;
	}
	decoded = zalloc(sizeof(*decoded));
	if (decoded) {
		cs_etm_fifo__init(&decoded->moments, sizeof(struct cs_etm_moment));
		cs_etm_fifo__init(&decoded->binaries, sizeof(struct cs_etm_binary *));
	}
	return decoded;
}

void cs_etm_pool__recycle(struct cs_etm_pool *pool, struct cs_etm_segment *segment)
{
	struct cs_etm_decoded *decoded = segment->decoded;

	segment->decoded = NULL;
	if (decoded && decoded->batch.max_ranges > MAX_SPARE_RANGES) {
		decoded__delete(decoded);
	} else if (decoded) {
		decoded->next = pool->spare;
		pool->spare = decoded;
	}
}

/* Decode segments until the round has none left to take. */
static void pool__work(struct cs_etm_pool *pool, struct cs_etm_worker *worker)
	EXCLUSIVE_LOCKS_REQUIRED(pool->lock)
{
	while (pool->nr_segments && pool->room > 0 && !pool->error) {
		struct cs_etm_segment *segment = *pool->segments++;

		pool->nr_segments--;
		segment->decoded = pool__get_decoded(pool);
		if (!segment->decoded) {
			pool->error = -ENOMEM;
			break;
		}

		pool->nr_busy++;
		mutex_unlock(&pool->lock);
		cs_etm_segment__decode(segment, worker);
		mutex_lock(&pool->lock);
		pool->nr_busy--;
		pool->room -= segment->decoded->batch.nr_ranges;
	}
	pool->nr_segments = 0;
	if (!pool->nr_busy)
		cond_signal(&pool->ended);
}

static void *pool_thread__main(void *arg)
{
	struct pool_thread *thread = arg;
	struct cs_etm_pool *pool = thread->pool;

	/* A thread that shares this with another cannot enter a container's mount namespace. */
	unshare(CLONE_FS);

	mutex_lock(&pool->lock);
	if (!--pool->nr_busy)
		cond_signal(&pool->ended);
	while (!pool->stopping) {
		cond_wait(&pool->begun, &pool->lock);
		/*
		 * A single segment may go on with the engine of any thread, so the main
		 * one does it.
		 */
		if (pool->nr_segments > 1)
			pool__work(pool, &thread->worker);
	}
	mutex_unlock(&pool->lock);
	return NULL;
}

/* If another thread cannot be started, those that there are will do. */
static void pool__add_thread(struct cs_etm_pool *pool) EXCLUSIVE_LOCKS_REQUIRED(pool->lock)
{
	struct pool_thread *thread = zalloc(sizeof(*thread));
	int err = thread ? worker__init(&thread->worker, pool->shared) : -ENOMEM;
	sigset_t all, old;

	if (!err && pool->nr_threads) {
		thread->pool = pool;
		/* perf's handlers expect to run on the main thread. */
		sigfillset(&all);
		pthread_sigmask(SIG_SETMASK, &all, &old);
		err = pthread_create(&thread->id, NULL, pool_thread__main, thread);
		pthread_sigmask(SIG_SETMASK, &old, NULL);
		pool->nr_busy += !err;
	}

	if (!err) {
		pool->threads[pool->nr_threads++] = thread;
		return;
	}
	if (thread)
		pool_thread__delete(thread);
	pool->max_threads = pool->nr_threads;
}

int cs_etm_pool__nr_threads(const struct cs_etm_pool *pool, u64 bytes)
{
	/* Folding the calls takes several times as long as decoding them. */
	if (pool->shared->digest >= CS_ETM_DIGEST_COSTS)
		bytes *= 8;
	if (pool->chosen)
		return pool->max_threads;
	return min_t(u64, pool->max_threads, 1 + bytes / BYTES_PER_THREAD);
}

void cs_etm_pool__begin(struct cs_etm_pool *pool, struct cs_etm_segment **segments, size_t nr,
			int nr_threads)
{
	mutex_lock(&pool->lock);
	while (pool->nr_threads < min(nr_threads, pool->max_threads))
		pool__add_thread(pool);
	/* No file may be opened until the new threads have a file system context of their own. */
	while (pool->nr_busy)
		cond_wait(&pool->ended, &pool->lock);

	pool->segments = segments;
	pool->nr_segments = nr;
	pool->room = (s64)RANGES_PER_THREAD * nr_threads;
	pool->nr_rounds += nr_threads > 1;
	while (--nr_threads)
		cond_signal(&pool->begun);
	mutex_unlock(&pool->lock);
}

int cs_etm_pool__finish(struct cs_etm_pool *pool)
{
	int err;

	if (!pool->nr_threads)
		return -ENOMEM;
	mutex_lock(&pool->lock);
	pool__work(pool, &pool->threads[0]->worker);
	while (pool->nr_busy)
		cond_wait(&pool->ended, &pool->lock);
	err = pool->error;
	mutex_unlock(&pool->lock);
	return err;
}

int cs_etm_pool__add_counts(struct cs_etm_pool *pool, struct cs_etm_tally *ranges)
{
	int err = 0;

	for (int i = 0; !err && i < pool->nr_threads; i++) {
		struct cs_etm_worker *worker = &pool->threads[i]->worker;

		cs_etm_block_cache__harvest(worker->blocks);
		err = worker->counter.error ?: cs_etm_tally__merge(ranges, &worker->ranges);
	}
	return err;
}

struct cs_etm_pool *cs_etm_pool__new(struct cs_etm_shared *shared, int max_threads, bool chosen)
{
	struct cs_etm_pool *pool = zalloc(sizeof(*pool) + max_threads * sizeof(*pool->threads));

	if (!pool)
		return NULL;
	pool->shared = shared;
	pool->chosen = chosen;
	/* OpenCSD can be used by only one thread at a time. */
	pool->max_threads = shared->backend == CS_ETM_BACKEND_OPENCSD ? 1 : max_threads;
	mutex_init(&pool->lock);
	cond_init(&pool->begun);
	cond_init(&pool->ended);
	return pool;
}

void cs_etm_pool__delete(struct cs_etm_pool *pool)
{
	if (!pool)
		return;
	if (pool->nr_rounds)
		pr_debug("CS ETM: segments were shared among %d threads, in %" PRIu64 " rounds\n",
			 pool->nr_threads, pool->nr_rounds);

	mutex_lock(&pool->lock);
	pool->stopping = true;
	cond_broadcast(&pool->begun);
	mutex_unlock(&pool->lock);
	for (int i = 0; i < pool->nr_threads; i++) {
		if (i)
			pthread_join(pool->threads[i]->id, NULL);
		pool_thread__delete(pool->threads[i]);
	}
	while (pool->spare)
		decoded__delete(pool__get_decoded(pool));

	cond_destroy(&pool->ended);
	cond_destroy(&pool->begun);
	mutex_destroy(&pool->lock);
	free(pool);
}
