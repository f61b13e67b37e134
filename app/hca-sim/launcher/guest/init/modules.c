/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <linux/module.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "launcher/guest/init/modules.h"
#include "launcher/guest/layout.h"
#include "launcher/report.h"

#define COMMAND_LINE_SIZE 2048
/* Headers before Linux 5.17 lack it. */
#ifndef MODULE_INIT_COMPRESSED_FILE
#define MODULE_INIT_COMPRESSED_FILE 4
#endif

/* Collects each MODULE.PARAMETER of the kernel's command line, as modprobe does. */
static void
find_parameters(const char *file, char parameters[COMMAND_LINE_SIZE])
{
	size_t prefix_length = strcspn(file, ".") + 1;
	FILE *command_line = fopen("/proc/cmdline", "re");
	char word[COMMAND_LINE_SIZE];
	size_t length = 0;

	parameters[0] = '\0';
	if (command_line == NULL)
		return;
	while (fscanf(command_line, "%2047s", word) == 1 && length < COMMAND_LINE_SIZE) {
		if (strncmp(word, file, prefix_length) == 0)
			length += snprintf(parameters + length, COMMAND_LINE_SIZE - length, "%s ",
					   word + prefix_length);
	}
	fclose(command_line);
}

static int
load(const char *path)
{
	const char *file = strchr(path, '-') + 1;
	int flags = strstr(file, ".ko.") != NULL ? MODULE_INIT_COMPRESSED_FILE : 0;
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	char parameters[COMMAND_LINE_SIZE];
	int ret = 0;

	find_parameters(file, parameters);
	if (fd < 0 || syscall(SYS_finit_module, fd, parameters, flags) < 0)
		ret = report_errno("cannot load %s", file);
	if (fd >= 0)
		close(fd);
	unlink(path);
	return ret;
}

int
modules_load(void)
{
	glob_t modules;
	int ret = 0;

	/* A kernel may have them all built in. */
	if (glob("/" INITRAMFS_MODULES "/*-*", 0, NULL, &modules) != 0)
		return 0;
	for (size_t i = 0; i < modules.gl_pathc && ret == 0; i++)
		ret = load(modules.gl_pathv[i]);
	globfree(&modules);
	return ret;
}
