/* SPDX-License-Identifier: BSD-3-Clause */

/* The temporary folder, and the janitor: a process that cleans up when the launcher ends. */

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "launcher/launcher.h"
#include "launcher/process/folder.h"
#include "launcher/report.h"

/* DPDK's sockets lie in the folder, and a socket's path has at most 107 bytes. */
#define PARENT_MAX 32
#define OPEN_FOLDERS_MAX 16
#define JANITOR_STACK_SIZE (256 * 1024)
/* net_mlx5 has this path built in, and never removes the socket. */
#define MLX5_SOCKET "/var/tmp/dpdk_net_mlx5_%d"

/* The launcher writes process IDs to the janitor; the pipe's end is the order to clean up. */
static int janitor_pipe[2];
static pid_t janitor;

static int
remove_entry(const char *path, const struct stat *status, int type, struct FTW *position)
{
	(void)status;
	(void)type;
	(void)position;
	if (remove(path) < 0)
		report_errno("cannot remove %s", path);
	return 0;
}

static void
remove_mlx5_socket(pid_t pid)
{
	char path[sizeof(MLX5_SOCKET) + 16];
	struct stat status;

	snprintf(path, sizeof(path), MLX5_SOCKET, pid);
	if (lstat(path, &status) == 0 && S_ISSOCK(status.st_mode))
		unlink(path);
}

static int
run_janitor(void *folder)
{
	size_t count = 0;
	pid_t *pids = NULL;
	pid_t pid;

	/* In its own session, the janitor survives a signal to the launcher's process group. */
	setsid();
	close(janitor_pipe[1]);
	while (read(janitor_pipe[0], &pid, sizeof(pid)) == sizeof(pid)) {
		pid_t *grown = reallocarray(pids, count + 1, sizeof(pid));

		if (grown == NULL)
			continue;
		pids = grown;
		pids[count++] = pid;
	}
	while (count > 0)
		remove_mlx5_socket(pids[--count]);
	free(pids);
	return nftw(folder, remove_entry, OPEN_FOLDERS_MAX, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

static int
start_janitor(char *folder)
{
	static alignas(max_align_t) char stack[JANITOR_STACK_SIZE];

	if (pipe2(janitor_pipe, O_CLOEXEC) < 0)
		return report_errno("cannot make a pipe");
	/*
	 * The janitor has no exit signal, so wait() ignores it, and the launcher does not wait for
	 * it as it does for the command's descendants.
	 */
	janitor = clone(run_janitor, stack + sizeof(stack), 0, folder);
	if (janitor < 0)
		return report_errno("cannot start a process");
	close(janitor_pipe[0]);
	return 0;
}

static const char *
parent_folder(void)
{
	const char *parent = getenv("TMPDIR");

	/* LD_PRELOAD names a file in the folder, and has no way to quote. */
	if (parent == NULL || parent[0] != '/' || strlen(parent) > PARENT_MAX ||
	    strpbrk(parent, " :$") != NULL)
		return "/tmp";
	return parent;
}

int
folder_create(char folder[WIRE_PATH_MAX])
{
	const char *parent = parent_folder();
	int ret;

	snprintf(folder, WIRE_PATH_MAX, "%s/hca-sim.XXXXXX", parent);
	if (mkdtemp(folder) == NULL)
		return report_error(errno,
				    "cannot make a folder in %s: %s; set TMPDIR to a writable one",
				    parent, strerror(errno));
	/* A command may change its user and still needs the library and the sysfs tree. */
	if (chmod(folder, 0711) < 0)
		ret = report_errno("cannot set the mode of %s", folder);
	else
		ret = start_janitor(folder);
	if (ret < 0)
		rmdir(folder);
	return ret;
}

void
folder_note_process(pid_t pid)
{
	if (write(janitor_pipe[1], &pid, sizeof(pid)) < 0)
		report_errno("cannot arrange to clean up after process %d", pid);
}

void
folder_remove(void)
{
	close(janitor_pipe[1]);
	waitpid(janitor, NULL, __WCLONE);
}
