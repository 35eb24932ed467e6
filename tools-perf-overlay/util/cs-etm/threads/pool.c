// SPDX-License-Identifier: GPL-2.0
#include <linux/kernel.h>
#include <linux/zalloc.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>

#include "atlas.h"
#include "pool.h"
#include "util/mutex.h"

/* How many jobs may have results at one time. */
#define RESULTS_PER_THREAD	4
#define RESULTS_PER_STREAM	2

/**
 * struct worker - a thread
 * @runner: its callbacks for a job
 * @pool: the one that it is in
 * @thread: unless it is the main one
 * @job: the one that it is running
 * @wanted: it waits for the code of this image at @wanted_addr, unless that is NULL
 * @wanted_addr: see @wanted
 * @failed: it was refused some code, so its blocks are wrong and it must stop
 */
struct worker {
	struct cs_etm_job_runner runner;
	struct cs_etm_pool *pool;
	pthread_t thread;
	struct cs_etm_job *job;
	const struct cs_etm_image *wanted;
	u64 wanted_addr;
	bool failed;
};

/**
 * struct cs_etm_pool - the threads, and their work
 * @precounter: may be NULL
 * @has_wants: some thread waits for code. This alone is read without @lock.
 * @lock: see below
 * @work: wakes a thread when there is a job to run, or the pool stops
 * @code: wakes a thread when it has been given code
 * @news: wakes the main thread when another has started, finished a job or wants code
 * @atlas: has the code
 * @queue: the jobs that no thread has begun
 * @spare: results to use again. The first were used last, so may still be in the CPU's cache.
 * @nr_results: how many jobs have some
 * @nr_streams: how many have jobs
 * @nr_idle: threads that wait for @work
 * @nr_workers: those that have started, and the main thread
 * @max_workers: how many there may be
 * @stopping: they are to end
 * @workers: the main thread first
 */
struct cs_etm_pool {
	struct cs_etm_precounter *precounter;
	bool has_wants;
	/* This guards all that follows, and the state of each job. */
	struct mutex lock;
	struct cond work;
	struct cond code;
	struct cond news;
	struct cs_etm_atlas *atlas;
	struct list_head queue;
	struct cs_etm_results *spare;
	int nr_results;
	int nr_streams;
	int nr_idle;
	int nr_workers;
	int max_workers;
	bool stopping;
	struct worker workers[];
};

static struct worker *runner__worker(struct cs_etm_job_runner *runner)
{
	return container_of(runner, struct worker, runner);
}

static void worker__guess(struct cs_etm_job_runner *runner, struct cs_etm_answer *answer)
{
	struct cs_etm_pool *pool = runner__worker(runner)->pool;

	mutex_lock(&pool->lock);
	cs_etm_atlas__guess(pool->atlas, answer);
	mutex_unlock(&pool->lock);
}

static size_t worker__read_page(struct worker *worker, const struct cs_etm_image *image, u64 addr,
				u8 *buf, size_t len) EXCLUSIVE_LOCKS_REQUIRED(worker->pool->lock)
{
	while (!worker->failed) {
		ssize_t got = cs_etm_atlas__read(worker->pool->atlas, image, addr, buf, len);

		if (got >= 0)
			return got;

		worker->wanted = image;
		worker->wanted_addr = addr;
		__atomic_store_n(&worker->pool->has_wants, true, __ATOMIC_RELAXED);
		cond_signal(&worker->pool->news);
		while (worker->wanted)
			cond_wait(&worker->pool->code, &worker->pool->lock);
	}
	return 0;
}

static size_t worker__read(struct cs_etm_job_runner *runner, const struct cs_etm_image *image,
			   u64 addr, u8 *buf, size_t len)
{
	struct worker *worker = runner__worker(runner);
	size_t done = 0, got = 1;

	if (worker == worker->pool->workers)
		return worker->job->code->read(worker->job->code, image, addr, buf, len);

	mutex_lock(&worker->pool->lock);
	for (; got && done < len; done += got)
		got = worker__read_page(worker, image, addr + done, buf + done, len - done);
	mutex_unlock(&worker->pool->lock);
	return done;
}

static bool worker__called(struct cs_etm_job_runner *runner)
{
	struct worker *worker = runner__worker(runner);
	struct cs_etm_pool *pool = worker->pool;

	if (worker == pool->workers)
		cs_etm_pool__serve(pool);
	return !worker->failed;
}

static void pool__serve(struct cs_etm_pool *pool) EXCLUSIVE_LOCKS_REQUIRED(pool->lock)
{
	if (!pool->has_wants)
		return;

	for (struct worker *worker = pool->workers; worker < pool->workers + pool->nr_workers;
	     worker++) {
		if (worker->wanted)
			worker->failed = cs_etm_atlas__add_code(pool->atlas, worker->job->code,
								worker->wanted,
								worker->wanted_addr);
		worker->wanted = NULL;
	}
	__atomic_store_n(&pool->has_wants, false, __ATOMIC_RELAXED);
	cond_broadcast(&pool->code);
}

void cs_etm_pool__serve(struct cs_etm_pool *pool)
{
	if (!__atomic_load_n(&pool->has_wants, __ATOMIC_RELAXED))
		return;
	mutex_lock(&pool->lock);
	pool__serve(pool);
	mutex_unlock(&pool->lock);
}

static bool pool__has_work(const struct cs_etm_pool *pool)
{
	return !list_empty(&pool->queue) &&
	       pool->nr_results < RESULTS_PER_THREAD * pool->nr_workers +
				  RESULTS_PER_STREAM * pool->nr_streams;
}

/* Run the first job in the queue. The lock is dropped meanwhile. */
static void pool__run_job(struct cs_etm_pool *pool, struct worker *worker)
	EXCLUSIVE_LOCKS_REQUIRED(pool->lock)
{
	struct cs_etm_job *job = list_first_entry(&pool->queue, struct cs_etm_job, node);

	list_del(&job->node);
	job->state = CS_ETM_JOB_RUNNING;
	job->results = pool->spare ?: zalloc(sizeof(*job->results));
	if (job->results) {
		pool->spare = job->results->next;
		pool->nr_results++;
		worker->job = job;

		mutex_unlock(&pool->lock);
		cs_etm_job__run(job, &worker->runner);
		mutex_lock(&pool->lock);
	}
	job->state = CS_ETM_JOB_OVER;
	cond_signal(&pool->news);
}

static void *worker__main(void *arg)
{
	struct worker *worker = arg;
	struct cs_etm_pool *pool = worker->pool;

	/* A thread that shares this with another cannot enter a container's mount namespace. */
	unshare(CLONE_FS);

	mutex_lock(&pool->lock);
	pool->nr_workers++;
	cond_signal(&pool->news);

	while (!pool->stopping && !worker->failed) {
		if (pool__has_work(pool)) {
			pool__run_job(pool, worker);
			continue;
		}
		pool->nr_idle++;
		cond_wait(&pool->work, &pool->lock);
		pool->nr_idle--;
	}
	mutex_unlock(&pool->lock);
	return NULL;
}

static void worker__init(struct worker *worker, struct cs_etm_pool *pool,
			 struct cs_etm_block_cache *blocks)
{
	worker->pool = pool;
	worker->runner = (struct cs_etm_job_runner){
		.blocks = blocks,
		.guess = worker__guess,
		.read = worker__read,
		.called = worker__called,
	};
}

static int pool__start_counting(struct cs_etm_pool *pool, struct worker *worker)
{
	struct cs_etm_precounter *precounter = pool->precounter;

	if (!precounter)
		return 0;
	return cs_etm_block_cache__count(worker->runner.blocks,
					 precounter->sink(precounter, worker - pool->workers));
}

/* Start another thread, if that is allowed. If it cannot be done, those that there are will do. */
static void pool__grow(struct cs_etm_pool *pool) EXCLUSIVE_LOCKS_REQUIRED(pool->lock)
{
	struct worker *worker = &pool->workers[pool->nr_workers];
	sigset_t all, old;
	bool started;

	if (pool->nr_workers == pool->max_workers)
		return;
	worker__init(worker, pool, cs_etm_block_cache__new());

	/* perf's handlers expect to run on the main thread. */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &old);
	started = worker->runner.blocks && !pool__start_counting(pool, worker) &&
		  !pthread_create(&worker->thread, NULL, worker__main, worker);
	pthread_sigmask(SIG_SETMASK, &old, NULL);

	if (!started) {
		cs_etm_block_cache__delete(worker->runner.blocks);
		pool->max_workers = pool->nr_workers;
	}
	while (started && worker == &pool->workers[pool->nr_workers])
		cond_wait(&pool->news, &pool->lock);
}

struct cs_etm_pool *cs_etm_pool__new(int nr_threads, struct cs_etm_block_cache *blocks)
{
	struct cs_etm_pool *pool = zalloc(sizeof(*pool) + nr_threads * sizeof(*pool->workers));

	if (!pool)
		return NULL;
	pool->atlas = cs_etm_atlas__new();
	if (!pool->atlas) {
		free(pool);
		return NULL;
	}

	mutex_init(&pool->lock);
	cond_init(&pool->work);
	cond_init(&pool->code);
	cond_init(&pool->news);
	INIT_LIST_HEAD(&pool->queue);
	worker__init(pool->workers, pool, blocks);
	pool->nr_workers = 1;
	pool->max_workers = nr_threads;
	return pool;
}

void cs_etm_pool__delete(struct cs_etm_pool *pool)
{
	if (!pool)
		return;

	mutex_lock(&pool->lock);
	pool->stopping = true;
	cond_broadcast(&pool->work);
	mutex_unlock(&pool->lock);

	for (int i = 1; i < pool->nr_workers; i++) {
		pthread_join(pool->workers[i].thread, NULL);
		cs_etm_block_cache__delete(pool->workers[i].runner.blocks);
	}
	while (pool->spare) {
		struct cs_etm_results *results = pool->spare;

		pool->spare = results->next;
		cs_etm_results__delete(results);
	}
	cs_etm_atlas__delete(pool->atlas);
	cond_destroy(&pool->news);
	cond_destroy(&pool->code);
	cond_destroy(&pool->work);
	mutex_destroy(&pool->lock);
	free(pool);
}

void cs_etm_pool__set_precounter(struct cs_etm_pool *pool, struct cs_etm_precounter *precounter)
{
	pool->precounter = precounter;
}

void cs_etm_pool__harvest(struct cs_etm_pool *pool)
{
	mutex_lock(&pool->lock);
	for (int i = 1; i < pool->nr_workers; i++)
		cs_etm_block_cache__harvest(pool->workers[i].runner.blocks);
	mutex_unlock(&pool->lock);
}

void cs_etm_pool__learn(struct cs_etm_pool *pool, const struct cs_etm_context *context,
			const struct cs_etm_image *image)
{
	mutex_lock(&pool->lock);
	cs_etm_atlas__add_image(pool->atlas, context, image);
	mutex_unlock(&pool->lock);
}

void cs_etm_pool__count_stream(struct cs_etm_pool *pool, int change)
{
	mutex_lock(&pool->lock);
	pool->nr_streams += change;
	mutex_unlock(&pool->lock);
}

void cs_etm_pool__submit(struct cs_etm_pool *pool, struct cs_etm_job *job)
{
	mutex_lock(&pool->lock);
	job->state = CS_ETM_JOB_QUEUED;
	job->results = NULL;
	list_add_tail(&job->node, &pool->queue);
	pool__serve(pool);
	if (pool__has_work(pool))
		cond_signal(&pool->work);
	mutex_unlock(&pool->lock);
}

void cs_etm_pool__collect(struct cs_etm_pool *pool, struct cs_etm_job *job)
{
	mutex_lock(&pool->lock);
	if (job->state == CS_ETM_JOB_QUEUED) {
		list_del(&job->node);
		job->state = CS_ETM_JOB_OVER;
	}

	/* The threads are not keeping up. Each costs a cache of blocks, so only now add one. */
	if ((job->state == CS_ETM_JOB_RUNNING || !job->results) && !pool->nr_idle &&
	    !list_empty(&pool->queue))
		pool__grow(pool);

	while (job->state == CS_ETM_JOB_RUNNING) {
		pool__serve(pool);
		if (pool__has_work(pool))
			pool__run_job(pool, pool->workers);
		else
			cond_wait(&pool->news, &pool->lock);
	}
	mutex_unlock(&pool->lock);
}

void cs_etm_pool__reject(struct cs_etm_pool *pool, const struct cs_etm_job *job,
			 const struct cs_etm_call *call)
{
	if (pool->precounter)
		pool->precounter->retract(pool->precounter, job, call);
}

void cs_etm_pool__release(struct cs_etm_pool *pool, struct cs_etm_job *job)
{
	mutex_lock(&pool->lock);
	if (job->results) {
		job->results->next = pool->spare;
		pool->spare = job->results;
		pool->nr_results--;
	}
	if (pool__has_work(pool))
		cond_signal(&pool->work);
	mutex_unlock(&pool->lock);
	free(job);
}
