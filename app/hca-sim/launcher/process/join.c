/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "launcher/launcher.h"
#include "launcher/process/join.h"
#include "launcher/process/namespace.h"
#include "launcher/report.h"
#include "wire/control.h"

/* Joining retries, as `hca-sim ... & hca-sim --join $!` starts before the adapter exists. */
#define RETRY_US 10000
#define RETRIES_FOR_LAUNCHER 3000
#define RETRIES_FOR_OTHERS 50

static FILE *
open_about(pid_t pid, const char *name)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/%s", pid, name);
	return fopen(path, "re");
}

static bool
is_launcher(pid_t pid)
{
	FILE *file = open_about(pid, "comm");
	char name[32];
	bool match;

	if (file == NULL)
		return false;
	match = fgets(name, sizeof(name), file) != NULL && strcmp(name, "hca-sim\n") == 0;
	fclose(file);
	return match;
}

/* The launcher whose control socket is in that process's namespace; 0 if none, -1 if it is gone. */
static pid_t
find_launcher(pid_t pid)
{
	static const char marker[] = " @" WIRE_CONTROL_PREFIX;
	FILE *sockets = open_about(pid, "net/unix");
	pid_t launcher = 0;
	char line[512];

	if (sockets == NULL)
		return -1;
	while (launcher == 0 && fgets(line, sizeof(line), sockets) != NULL) {
		const char *name = strstr(line, marker);

		if (name != NULL)
			launcher = (pid_t)strtol(name + strlen(marker), NULL, 10);
	}
	fclose(sockets);
	return launcher;
}

static pid_t
wait_for_launcher(pid_t pid)
{
	for (int tries = 0;; tries++) {
		pid_t launcher = find_launcher(pid);

		if (launcher > 0)
			return launcher;
		if (launcher < 0 ||
		    tries >= (is_launcher(pid) ? RETRIES_FOR_LAUNCHER : RETRIES_FOR_OTHERS))
			return report_error(
				ESRCH,
				"no adapter runs in process %d: give the process ID "
				"of a running hca-sim, which its command has in " WIRE_ENV_PID,
				pid);
		usleep(RETRY_US);
	}
}

pid_t
join_namespace_of(pid_t pid)
{
	pid_t launcher = wait_for_launcher(pid);
	int ret = launcher < 0 ? launcher : namespace_enter(pid);

	return ret < 0 ? ret : launcher;
}

int
join_wire(pid_t launcher, const struct wire_adapter **adapter)
{
	char text[16];
	int ret;

	snprintf(text, sizeof(text), "%d", launcher);
	if (setenv(WIRE_ENV_PID, text, 1) < 0)
		return report_errno("cannot set " WIRE_ENV_PID);
	ret = wire_open(adapter);
	if (ret < 0)
		return report_error(-ret, "cannot reach the adapter of process %d: %s", launcher,
				    strerror(-ret));
	return 0;
}
