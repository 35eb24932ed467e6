// SPDX-License-Identifier: GPL-2.0
#include "files.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

#include <linux/kernel.h>
#include <linux/string.h>
#include <subcmd/run-command.h>

#include "util/util.h"

int snapshot_files__add(struct snapshot_files *files, const char *name, const char *path,
			bool is_library)
{
	struct snapshot_file *file;
	struct stat st;

	if (stat(path, &st) || !S_ISREG(st.st_mode))
		return 0;

	for (file = files->entries; file < files->entries + files->nr; file++) {
		if (file->dev == st.st_dev && file->ino == st.st_ino)
			return 0;
	}

	if (realloc_array_as_needed(files->entries, files->allocated, files->nr, NULL))
		return -ENOMEM;

	file = &files->entries[files->nr++];
	*file = (struct snapshot_file){
		.name = strdup(name),
		.path = strdup(path),
		.is_library = is_library,
		.dev = st.st_dev,
		.ino = st.st_ino,
	};
	return file->name && file->path ? 0 : -ENOMEM;
}

/* Add the file that execvp() would run. */
int snapshot_files__add_program(struct snapshot_files *files, const char *command)
{
	const char *dir = getenv("PATH") ?: "/bin:/usr/bin";
	size_t nr = files->nr;
	char path[PATH_MAX];
	int len, err = 0;

	if (strchr(command, '/'))
		return snapshot_files__add(files, command, command, false);

	do {
		len = strcspn(dir, ":");
		scnprintf(path, sizeof(path), "%.*s/%s", len ?: 1, len ? dir : ".", command);
		if (!access(path, X_OK))
			err = snapshot_files__add(files, path, path, false);
		dir += len;
	} while (!err && files->nr == nr && *dir++);
	return err;
}

/* The system's dynamic loader is the one that loaded perf. */
static bool find_loader(char *path, size_t path_size)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	char *line = NULL, *name = NULL;
	size_t size = 0;

	if (!maps)
		return false;

	while (!name && getline(&line, &size, maps) > 0) {
		if (strtoul(line, NULL, 16) == getauxval(AT_BASE))
			name = strchr(line, '/');
	}
	if (name)
		strlcpy(path, strim(name), path_size);
	free(line);
	fclose(maps);
	return *path;
}

/* A line is "\tNAME => PATH (ADDRESS)", or "\tPATH (ADDRESS)". */
static int add_listed_library(struct snapshot_files *files, char *line)
{
	char *arrow = strstr(line, " => "), *address = strrchr(line, '(');
	char *path = arrow ? arrow + strlen(" => ") : line;

	if (!address)
		return 0;

	*address = '\0';
	path = strim(path);
	return snapshot_files__add(files, path, path, true);
}

/* Only the loader knows which libraries a program will get, so ask it as ldd does. */
static int add_libraries(struct snapshot_files *files, const char *program)
{
	char path[PATH_MAX] = "", *line = NULL;
	const char *argv[4] = { path, "--list", program };
	struct child_process loader = { .argv = argv, .out = -1, .no_stdin = 1, .no_stderr = 1 };
	size_t size = 0;
	int err = 0;
	FILE *list;

	if (!find_loader(path, sizeof(path)) || start_command(&loader))
		return 0;

	list = fdopen(loader.out, "r");
	if (list) {
		while (!err && getline(&line, &size, list) > 0)
			err = add_listed_library(files, line);
		fclose(list);
	} else {
		close(loader.out);
		err = -ENOMEM;
	}
	finish_command(&loader);
	free(line);
	return err;
}

int snapshot_files__add_command(struct snapshot_files *files, const char *command)
{
	size_t nr = files->nr;
	int err = snapshot_files__add_program(files, command);

	if (err || files->nr == nr)
		return err;
	return add_libraries(files, files->entries[nr].path);
}

static int add_mapping(struct snapshot_files *files, pid_t pid, char *line, const char *program)
{
	char *name = strchr(line, '/'), path[PATH_MAX], permissions[5];
	unsigned long long start, end;

	if (!name || sscanf(line, "%llx-%llx %4s", &start, &end, permissions) != 3 ||
	    !strchr(permissions, 'x'))
		return 0;

	name[strcspn(name, "\n")] = '\0';
	if (strstr(name, " (deleted)"))
		scnprintf(path, sizeof(path), "/proc/%d/map_files/%llx-%llx", pid, start, end);
	else
		scnprintf(path, sizeof(path), "/proc/%d/root%s", pid, name);
	return snapshot_files__add(files, name, path, strcmp(name, program));
}

int snapshot_files__add_process(struct snapshot_files *files, pid_t pid)
{
	char path[PATH_MAX], program[PATH_MAX] = "", *line = NULL;
	size_t size = 0;
	int err = 0;
	FILE *maps;

	scnprintf(path, sizeof(path), "/proc/%d/exe", pid);
	if (readlink(path, program, sizeof(program) - 1) < 0)
		return 0;

	scnprintf(path, sizeof(path), "/proc/%d/maps", pid);
	maps = fopen(path, "r");
	if (!maps)
		return 0;

	while (!err && getline(&line, &size, maps) > 0)
		err = add_mapping(files, pid, line, program);
	free(line);
	fclose(maps);
	return err;
}

void snapshot_files__exit(struct snapshot_files *files)
{
	for (size_t i = 0; i < files->nr; i++) {
		free(files->entries[i].name);
		free(files->entries[i].path);
	}
	free(files->entries);
	*files = (struct snapshot_files){};
}
