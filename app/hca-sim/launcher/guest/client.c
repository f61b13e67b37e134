/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "launcher/guest/client.h"
#include "launcher/guest/streams.h"
#include "launcher/process/command.h"
#include "launcher/report.h"

enum {
	WORK_SESSION = STREAM_COUNT,
	WORK_SIGNALS,
	WORK_COUNT,
};

static struct {
	struct request request;
	struct streams streams;
	bool started;
	bool ended;
	int status; /* -EPIPE until the command has one */
} client;

/* Reading from the background would stop this process. */
static bool
may_read_input(void)
{
	pid_t foreground = tcgetpgrp(STDIN_FILENO);

	return foreground <= 0 || foreground == getpgrp();
}

static bool
is_same_file(int fd, int other_fd)
{
	struct stat one;
	struct stat other;

	return fstat(fd, &one) == 0 && fstat(other_fd, &other) == 0 && one.st_dev == other.st_dev &&
	       one.st_ino == other.st_ino;
}

static uint32_t
count_strings(char **strings)
{
	uint32_t count = 0;

	while (strings[count] != NULL)
		count++;
	return count;
}

static void
describe(struct request *request, char **command)
{
	request->argument_count = count_strings(command);
	request->variable_count = count_strings(environ);
	for (int number = 1; number < NSIG; number++)
		request->ignored_signals |= (uint64_t)command_is_ignored_signal(number)
					    << (number - 1);
	request->umask = umask(0);
	umask(request->umask);
	request->errors_to_output = is_same_file(STDOUT_FILENO, STDERR_FILENO);
	request->has_terminal = tcgetattr(STDIN_FILENO, &request->modes) == 0 && may_read_input() &&
				ioctl(STDOUT_FILENO, TIOCGWINSZ, &request->size) == 0;
}

static bool
write_strings(int fd, char **strings)
{
	for (; *strings != NULL; strings++) {
		if (dprintf(fd, "%s%c", *strings, '\0') < 0)
			return false;
	}
	return true;
}

/* Returns a file that holds STREAM_REQUEST. */
static int
create_request(char **command)
{
	char *folder[] = {getcwd(NULL, 0), NULL};
	int fd;

	if (folder[0] == NULL)
		return report_errno("cannot find the working directory");
	describe(&client.request, command);
	fd = memfd_create("hca-sim-request", MFD_CLOEXEC);
	if (fd < 0 || write(fd, &client.request, sizeof(client.request)) < 0 ||
	    !write_strings(fd, folder) || !write_strings(fd, command) ||
	    !write_strings(fd, environ) || lseek(fd, 0, SEEK_SET) < 0)
		fd = report_errno("cannot write the command down for the guest");
	free(folder[0]);
	return fd;
}

static void
begin_input(void)
{
	if (client.request.has_terminal) {
		struct termios raw = client.request.modes;

		/* Output is still processed, as hca-sim's own messages end in a bare line feed. */
		cfmakeraw(&raw);
		raw.c_oflag = client.request.modes.c_oflag;
		tcsetattr(STDIN_FILENO, TCSADRAIN, &raw);
	}
	if (may_read_input())
		streams_add_source(&client.streams, STDIN_FILENO, dup(STDIN_FILENO));
}

static void
take_message(void)
{
	struct message message;

	if (message_receive(client.streams.session_fd, &message) < 0) {
		client.ended = true;
	} else if (message.header.type == MESSAGE_EXIT) {
		client.ended = true;
		client.status = (uint8_t)message.header.value;
	} else if (message.header.type == MESSAGE_STARTED && !client.started) {
		client.started = true;
		begin_input();
	} else {
		streams_take(&client.streams, &message);
	}
}

/* Returns false if there is no command to pass the signal to, and it asks us to end. */
static bool
take_signal(int signal_fd)
{
	int session_fd = client.streams.session_fd;
	struct signalfd_siginfo info;
	struct winsize size;
	int number;

	if (read(signal_fd, &info, sizeof(info)) != sizeof(info))
		return true;
	number = (int)info.ssi_signo;
	if (number == SIGCHLD || (pid_t)info.ssi_pid == getpid())
		return true;
	if (!client.started || client.ended) {
		if (!command_is_ending_signal(number) || command_is_ignored_signal(number))
			return true;
		client.status = EXIT_BY_SIGNAL + number;
		return false;
	}
	if (number == SIGWINCH && ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0)
		message_send(session_fd, MESSAGE_RESIZE, 0, &size, sizeof(size));
	else
		message_send(session_fd,
			     command_is_from_terminal(&info) ? MESSAGE_TERMINAL_SIGNAL
							     : MESSAGE_SIGNAL,
			     number, NULL, 0);
	return true;
}

static int
follow_command(int signal_fd)
{
	struct pollfd work[WORK_COUNT] = {[WORK_SESSION].events = POLLIN,
					  [WORK_SIGNALS] = {.fd = signal_fd, .events = POLLIN}};

	client.status = -EPIPE;
	while (!client.ended || !streams_are_written(&client.streams)) {
		streams_prepare_poll(&client.streams, work);
		work[WORK_SESSION].fd = client.ended ? -1 : client.streams.session_fd;
		if (poll(work, WORK_COUNT, -1) < 0)
			return report_errno("cannot wait for the command");
		streams_serve(&client.streams, work);
		if (work[WORK_SESSION].revents != 0)
			take_message();
		if (work[WORK_SIGNALS].revents != 0 && !take_signal(signal_fd))
			break;
	}
	return client.status;
}

int
client_run(int session_fd, char **command)
{
	int request_fd = create_request(command);
	int ret = request_fd;

	command_block_signals();
	if (ret >= 0)
		ret = command_open_signals();
	if (ret >= 0) {
		client.streams.session_fd = session_fd;
		streams_add_source(&client.streams, STREAM_REQUEST, request_fd);
		streams_add_sink(&client.streams, STDOUT_FILENO, dup(STDOUT_FILENO));
		streams_add_sink(&client.streams, STDERR_FILENO, dup(STDERR_FILENO));
		ret = follow_command(ret);
	}
	if (client.started && client.request.has_terminal)
		tcsetattr(STDIN_FILENO, TCSADRAIN, &client.request.modes);
	close(session_fd);
	return ret;
}
