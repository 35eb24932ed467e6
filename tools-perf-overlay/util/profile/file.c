// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <internal/lib.h>
#include <linux/zalloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "convert.h"
#include "file.h"
#include "util/debug.h"

static int file__failed(const struct profile_file *file)
{
	pr_err("Cannot write %s: %m\n", file->path);
	return -EIO;
}

static bool stat__is_input(const struct stat *st, const struct profile_names *inputs)
{
	struct stat input;

	for (size_t i = 0; i < inputs->nr; i++) {
		const char *name = inputs->names[i];

		if (!(strcmp(name, "-") ? stat(name, &input) : fstat(STDIN_FILENO, &input)) &&
		    input.st_dev == st->st_dev && input.st_ino == st->st_ino)
			return true;
	}
	return false;
}

static bool file__is_stdout(const struct profile_file *file)
{
	return !strcmp(file->path, "-") || !strcmp(file->path, "/dev/stdout");
}

int profile_file__check(struct profile_file *file, const struct profile_names *inputs, bool force)
{
	struct stat st;

	if (file__is_stdout(file))
		return 0;
	if (stat(file->path, &st)) {
		if (errno != ENOENT)
			return file__failed(file);
		file->target = strdup(file->path);
		return file->target ? 0 : -ENOMEM;
	}

	if (stat__is_input(&st, inputs)) {
		pr_err("%s is the input file.\n", file->path);
		return -EINVAL;
	}
	if (!S_ISREG(st.st_mode))
		return 0;
	if (!force) {
		pr_err("%s exists. Use --force to overwrite it.\n", file->path);
		return -EEXIST;
	}
	/* Replace the file that a symbolic link points to, and not the link. */
	file->target = realpath(file->path, NULL);
	return file->target ? 0 : file__failed(file);
}

static int file__open(struct profile_file *file)
{
	char *name;
	int fd;

	if (!file->target)
		return file__is_stdout(file) ? dup(STDOUT_FILENO) : open(file->path, O_WRONLY);

	if (asprintf(&name, "%s.%d.tmp", file->target, getpid()) < 0)
		return -1;
	fd = open(name, O_WRONLY | O_CREAT | O_EXCL, 0666);
	if (fd < 0)
		free(name);
	else
		file->temporary = name;
	return fd;
}

int profile_file__write(struct profile_file *file)
{
	int err = 0, fd = file__open(file);

	if (fd < 0)
		return file__failed(file);
	if (writen(fd, file->text, file->size) < 0)
		err = file__failed(file);
	if (close(fd) && !err)
		err = file__failed(file);
	return err;
}

int profile_file__commit(struct profile_file *file)
{
	if (file->temporary && rename(file->temporary, file->target))
		return file__failed(file);
	zfree(&file->temporary);
	return 0;
}

void profile_file__exit(struct profile_file *file)
{
	if (file->temporary)
		unlink(file->temporary);
	zfree(&file->temporary);
	zfree(&file->target);
	zfree(&file->text);
	zfree(&file->path);
}
