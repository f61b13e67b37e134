/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <fcntl.h>
#include <pty.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "launcher/guest/init/session.h"
#include "launcher/guest/streams.h"
#include "launcher/process/command.h"
#include "launcher/report.h"

#define STANDARD_STREAMS 3
#define KILL_INTERVAL_US 10000

enum {
	WORK_SESSION = STREAM_COUNT,
	WORK_COMMAND,
	WORK_COUNT,
};

static struct {
	struct streams streams;
	const struct request *request;
	const char *folder;
	char **variables;
	int commands_ends[STANDARD_STREAMS];
	int terminal_fd;
	int command_fd; /* see command_start(); -1 unless the command has processes */
} session;

/* Returns an array of the next `count` strings, and moves `text` past them. */
static char **
take_strings(char **text, uint32_t count)
{
	char **strings = calloc(count + 1, sizeof(*strings));

	for (uint32_t i = 0; i < count && strings != NULL; i++) {
		strings[i] = *text;
		*text += strlen(*text) + 1;
	}
	return strings;
}

/* Returns the command's arguments, or NULL. */
static char **
read_request(int fd)
{
	char *text = mmap(NULL, lseek(fd, 0, SEEK_END), PROT_READ, MAP_PRIVATE, fd, 0);
	char **arguments;

	if (text == MAP_FAILED)
		return NULL;
	session.request = (const struct request *)text;
	text += sizeof(struct request);
	session.folder = text;
	text += strlen(text) + 1;
	arguments = take_strings(&text, session.request->argument_count);
	session.variables = take_strings(&text, session.request->variable_count);
	if (session.variables != NULL)
		return arguments;
	free(arguments);
	return NULL;
}

static int
open_pipe(int number)
{
	bool is_input = number == STDIN_FILENO;
	int ends[2];

	/* The mode lets a command that changes its user still open /dev/stdout. */
	if (pipe2(ends, O_CLOEXEC) < 0 || fcntl(ends[is_input], F_SETFL, O_NONBLOCK) < 0 ||
	    fchmod(ends[0], 0666) < 0)
		return report_errno("cannot make a pipe");
	session.commands_ends[number] = ends[!is_input];
	if (is_input)
		streams_add_sink(&session.streams, number, ends[1]);
	else
		streams_add_source(&session.streams, number, ends[0]);
	return 0;
}

static int
open_terminal(void)
{
	int *ends = session.commands_ends;

	if (openpty(&session.terminal_fd, &ends[STDIN_FILENO], NULL, &session.request->modes,
		    &session.request->size) < 0 ||
	    fcntl(session.terminal_fd, F_SETFL, O_NONBLOCK) < 0)
		return report_errno("cannot open a terminal");
	ends[STDOUT_FILENO] = dup(ends[STDIN_FILENO]);
	streams_add_sink(&session.streams, STDIN_FILENO, dup(session.terminal_fd));
	streams_add_source(&session.streams, STDOUT_FILENO, dup(session.terminal_fd));
	return 0;
}

static int
open_streams(void)
{
	int ret = session.request->has_terminal ? open_terminal() : open_pipe(STDIN_FILENO);

	if (ret == 0 && !session.request->has_terminal)
		ret = open_pipe(STDOUT_FILENO);
	if (ret < 0)
		return ret;
	if (!session.request->errors_to_output)
		return open_pipe(STDERR_FILENO);
	session.commands_ends[STDERR_FILENO] = dup(session.commands_ends[STDOUT_FILENO]);
	return 0;
}

static int
become_command(char **command)
{
	for (int number = 0; number < STANDARD_STREAMS; number++)
		dup2(session.commands_ends[number], number);
	closefrom(STANDARD_STREAMS);
	if (session.request->has_terminal &&
	    (setsid() < 0 || ioctl(STDIN_FILENO, TIOCSCTTY, 0) < 0)) {
		report_errno("cannot give the command its terminal");
		return EXIT_LAUNCHER_FAILED;
	}
	if (chdir(session.folder) < 0) {
		report_errno("the guest cannot enter the working directory %s", session.folder);
		return EXIT_LAUNCHER_FAILED;
	}
	for (int number = 1; number < NSIG; number++) {
		if ((session.request->ignored_signals >> (number - 1) & 1) != 0)
			signal(number, SIG_IGN);
	}
	setpriority(PRIO_PROCESS, 0, 0);
	umask(session.request->umask);
	environ = session.variables;
	return command_exec(command);
}

static int
start_command(int request_fd)
{
	char **arguments = read_request(request_fd);
	int ret;

	if (arguments == NULL)
		return report_errno("cannot read the command");
	ret = open_streams();
	if (ret == 0)
		ret = command_start(become_command, arguments);
	free(arguments);
	if (ret < 0)
		return ret;
	session.command_fd = ret;
	for (int number = 0; number < STANDARD_STREAMS; number++)
		close(session.commands_ends[number]);
	return message_send(session.streams.session_fd, MESSAGE_STARTED, 0, NULL, 0);
}

static int
take_message(void)
{
	struct message message;
	int ret = message_receive(session.streams.session_fd, &message);

	if (ret < 0 || streams_take(&session.streams, &message))
		return ret;
	if (message.header.type == MESSAGE_RESIZE) {
		ioctl(session.terminal_fd, TIOCSWINSZ, message.data);
	} else if (message.header.type == MESSAGE_SIGNAL) {
		command_pass_signal(message.header.value, false);
	} else if (message.header.type == MESSAGE_TERMINAL_SIGNAL) {
		kill(0, message.header.value);
		command_pass_signal(message.header.value, true);
	}
	return 0;
}

static int
serve_once(void)
{
	struct pollfd work[WORK_COUNT] = {
		[WORK_SESSION] = {.fd = session.streams.session_fd, .events = POLLIN},
		[WORK_COMMAND] = {.fd = session.command_fd, .events = POLLIN},
	};

	streams_prepare_poll(&session.streams, work);
	if (poll(work, WORK_COUNT, -1) < 0)
		return report_errno("cannot wait for the command");
	streams_serve(&session.streams, work);
	if (work[WORK_COMMAND].revents != 0 && !command_supervise())
		session.command_fd = -1;
	return work[WORK_SESSION].revents != 0 ? take_message() : 0;
}

static bool
is_open(int number)
{
	return session.streams.stream[number].is_open;
}

void
session_serve(int session_fd)
{
	int request_fd = memfd_create("request", MFD_CLOEXEC);
	int ret = 0;

	/* The command shares this process group, as it shares the launcher's without a guest. */
	setsid();
	command_block_signals();
	session.terminal_fd = -1;
	session.command_fd = -1;
	session.streams.session_fd = session_fd;
	streams_add_sink(&session.streams, STREAM_REQUEST, dup(request_fd));
	while (ret == 0 && is_open(STREAM_REQUEST))
		ret = serve_once();
	if (ret == 0)
		ret = start_command(request_fd);
	while (ret == 0 &&
	       (session.command_fd >= 0 || is_open(STDOUT_FILENO) || is_open(STDERR_FILENO)))
		ret = serve_once();
	message_send(session_fd, MESSAGE_EXIT,
		     ret == 0 ? command_exit_status() : EXIT_LAUNCHER_FAILED, NULL, 0);
	while (session.command_fd >= 0 && command_supervise()) {
		command_pass_signal(SIGKILL, false);
		usleep(KILL_INTERVAL_US);
	}
}
