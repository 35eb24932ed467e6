// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: measure OUTPUT COMMAND... [-- OUTPUT SLOWER_COMMAND...]
 * Runs each command with its stdout in its OUTPUT, and prints a line for it: the
 * mean CPU seconds of a run (user and system), its peak resident KiB, the most of
 * those that were seen not to be a mapped file, and its mean seconds on the clock.
 *
 * A shared host can be half as fast from one second to the next. So two commands
 * take short turns, the other being stopped, and the first is repeated for as
 * long as the second runs. Both then see the same machine.
 */
#include <err.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define ENOUGH_SECONDS	2.0
#define POLL_US		5000
#define FIRST_POLLS	20
#define SECOND_POLLS	80

/* @pid is zero between runs. */
struct job {
	const char *output;
	char **command;
	pid_t pid;
	int nr_runs;
	double seconds;
	double wall_seconds;
	long peak;
	long peak_anonymous;
};

static double seconds(struct timeval time)
{
	return time.tv_sec + time.tv_usec / 1e6;
}

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec + time.tv_nsec / 1e9;
}

static void job__poll_memory(struct job *job)
{
	char text[256];
	FILE *file;
	long kib;

	snprintf(text, sizeof(text), "/proc/%d/status", job->pid);
	file = fopen(text, "r");
	if (!file)
		err(EXIT_FAILURE, "%s", text);
	while (fgets(text, sizeof(text), file)) {
		if (sscanf(text, "RssAnon: %ld", &kib) == 1 && kib > job->peak_anonymous)
			job->peak_anonymous = kib;
	}
	fclose(file);
}

static void job__start(struct job *job)
{
	/* Opened here, so that freeing the last run's output is not counted. */
	int fd = open(job->output, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);

	if (fd < 0)
		err(EXIT_FAILURE, "%s", job->output);
	job->pid = fork();
	if (!job->pid && !prctl(PR_SET_PDEATHSIG, SIGKILL) && dup2(fd, STDOUT_FILENO) >= 0)
		execv(job->command[0], job->command);
	if (job->pid <= 0)
		err(EXIT_FAILURE, "%s", job->command[0]);
	close(fd);
}

static void job__poll(struct job *job)
{
	struct rusage usage;
	int status;
	pid_t done = wait4(job->pid, &status, WNOHANG, &usage);

	if (done < 0)
		err(EXIT_FAILURE, "%s", job->command[0]);
	if (!done) {
		job__poll_memory(job);
		return;
	}
	if (status)
		errx(EXIT_FAILURE, "%s failed, with wait status %#x", job->command[0], status);

	job->pid = 0;
	job->nr_runs++;
	job->seconds += seconds(usage.ru_utime) + seconds(usage.ru_stime);
	if (usage.ru_maxrss > job->peak)
		job->peak = usage.ru_maxrss;
}

static bool job__is_busy(const struct job *job)
{
	return job->command && (job->pid || job->seconds < ENOUGH_SECONDS);
}

/* With @repeat, start another run whenever one ends. */
static void job__take_turn(struct job *job, int polls, bool repeat)
{
	double start = now();

	if (job->pid)
		kill(job->pid, SIGCONT);
	while (polls-- && (repeat || job__is_busy(job))) {
		if (!job->pid)
			job__start(job);
		usleep(POLL_US);
		job__poll(job);
	}
	if (job->pid)
		kill(job->pid, SIGSTOP);
	job->wall_seconds += now() - start;
}

static void job__print(const struct job *job)
{
	if (job->command)
		printf("%.6f %ld %ld %.6f\n", job->seconds / job->nr_runs, job->peak,
		       job->peak_anonymous, job->wall_seconds / job->nr_runs);
}

int main(int argc, char **argv)
{
	struct job first = { argv[1], argv + 2 }, second = {};

	if (argc < 3)
		errx(EXIT_FAILURE, "usage: measure OUTPUT COMMAND... [-- OUTPUT COMMAND...]");
	for (int i = 3; i + 2 < argc && !second.command; i++) {
		if (!strcmp(argv[i], "--")) {
			argv[i] = NULL;
			second = (struct job){ argv[i + 1], argv + i + 2 };
		}
	}

	while (job__is_busy(&first) || job__is_busy(&second)) {
		job__take_turn(&first, FIRST_POLLS, job__is_busy(&second));
		job__take_turn(&second, SECOND_POLLS, false);
	}
	job__print(&first);
	job__print(&second);
	return EXIT_SUCCESS;
}
