/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "launcher/guest/console.h"
#include "launcher/report.h"

#define LINE_SIZE 1024
#define OWN_PREFIX "hca-sim: "

/* What Linux prints when it finds a fault in itself or in the card. */
static const struct {
	const char *text;
	const char *topic;
} complaints[] = {
	{"] WARNING: ", "kernel warning"},
	{"BUG: ", "kernel warning"},
	{"kernel BUG at", "kernel warning"},
	{"] Oops: ", "kernel warning"},
	{"] general protection fault", "kernel warning"},
	{"Kernel panic", "kernel warning"},
	{"blocked for more than", "kernel warning"},
	{"hw csum failure", "kernel warning"},
	{"NETDEV WATCHDOG", "kernel warning"},
	{"nobody cared", "kernel warning"},
	{"timeout. Will cause a leak", "command time-out"},
	{"recovered after timeout", "command time-out"},
};

static struct {
	int fd;
	char path[PATH_MAX];
	char kept_path[PATH_MAX];
	char line[LINE_SIZE];
	size_t length;
	unsigned int complaint_count;
	bool write_failed;
} console;

int
console_open(const char *path, const char *folder)
{
	if (path != NULL) {
		snprintf(console.path, sizeof(console.path), "%s", path);
		snprintf(console.kept_path, sizeof(console.kept_path), "%s", path);
	} else {
		snprintf(console.path, sizeof(console.path), "%s/console", folder);
		snprintf(console.kept_path, sizeof(console.kept_path), "%s.console", folder);
	}
	console.fd = open(console.path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
	if (console.fd < 0)
		return report_errno("cannot write the --console file '%s'", console.path);
	return 0;
}

static void
judge(const char *line)
{
	/* The guest's init has no other way to say why it gives up. */
	if (strncmp(line, OWN_PREFIX, strlen(OWN_PREFIX)) == 0) {
		report_error(0, "in the guest: %s", line + strlen(OWN_PREFIX));
		return;
	}
	for (size_t i = 0; i < sizeof(complaints) / sizeof(complaints[0]); i++) {
		if (strstr(line, complaints[i].text) != NULL) {
			report_error(0, "%s: %s", complaints[i].topic, line);
			console.complaint_count++;
			return;
		}
	}
}

static void
end_line(void)
{
	console.line[console.length] = '\0';
	console.length = 0;
	if (dprintf(console.fd, "%s\n", console.line) < 0 && !console.write_failed) {
		report_errno("cannot write the guest's console to '%s'", console.path);
		console.write_failed = true;
	}
	judge(console.line);
}

bool
console_read(int fd)
{
	char text[LINE_SIZE];
	ssize_t length;

	while ((length = recv(fd, text, sizeof(text), MSG_DONTWAIT)) > 0) {
		for (ssize_t i = 0; i < length; i++) {
			if (text[i] != '\n' && text[i] != '\r' && text[i] != '\0')
				console.line[console.length++] = text[i];
			if (text[i] == '\n' || console.length == LINE_SIZE - 1)
				end_line();
		}
	}
	if (length < 0 && errno == EAGAIN)
		return true;
	if (console.length > 0)
		end_line();
	return false;
}

unsigned int
console_complaints(void)
{
	return console.complaint_count;
}

void
console_keep(void)
{
	if (lseek(console.fd, 0, SEEK_CUR) == 0)
		return;
	if (strcmp(console.path, console.kept_path) != 0 &&
	    rename(console.path, console.kept_path) < 0)
		report_errno("cannot keep the guest's console as %s", console.kept_path);
	else
		report_error(0, "the guest's console is in %s", console.kept_path);
}
