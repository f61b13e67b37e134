/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "launcher/guest/client.h"
#include "launcher/guest/console.h"
#include "launcher/guest/guest.h"
#include "launcher/guest/initramfs.h"
#include "launcher/guest/machine.h"
#include "launcher/process/command.h"
#include "launcher/report.h"
#include "pci/card.h"

/* An abstract name, which only those in the adapter's network namespace can reach. */
static const struct sockaddr_un join_address = {AF_UNIX, "\0guest-of-hca-sim"};

static struct machine_parts parts;
static pid_t launcher;

static int
listen_for_joins(void)
{
	int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	if (fd < 0 || bind(fd, (const struct sockaddr *)&join_address, sizeof(join_address)) < 0 ||
	    listen(fd, SOMAXCONN) < 0)
		return report_errno("cannot open the guest's socket");
	return fd;
}

int
guest_prepare(const struct options *options, const char *folder)
{
	const char *unsupported = card_unsupported_option(&options->settings);
	int ret;

#ifndef __x86_64__
	return report_error(ENOTSUP,
			    "--guest needs x86-64: the guest runs this machine's programs");
#endif
	if (unsupported != NULL)
		return report_error(EINVAL, "%s does not work with --guest: leave one of them out",
				    unsupported);
	launcher = getpid();
	parts.options = options;
	ret = image_find(&options->guest, &parts.image);
	if (ret < 0)
		return ret;
	parts.initramfs_fd = initramfs_create(&parts.image);
	if (parts.initramfs_fd < 0)
		return parts.initramfs_fd;
	parts.listen_fd = listen_for_joins();
	if (parts.listen_fd < 0)
		return parts.listen_fd;
	return console_open(options->guest.console_path, folder);
}

static bool
become_machine(pid_t parent)
{
	int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
	char text[16];

	prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0);
	if (getppid() != parent)
		return false;
	/* The terminal's signals, and standard input and output, are the command's alone. */
	snprintf(text, sizeof(text), "%d", launcher);
	if (setsid() < 0 || dup2(nothing, STDIN_FILENO) < 0 || dup2(nothing, STDOUT_FILENO) < 0 ||
	    setenv(WIRE_ENV_PID, text, 1) < 0) {
		report_errno("cannot set up the guest's process");
		return false;
	}
	return machine_run(&parts);
}

/* Returns `status`, unless the run was not clean or a signal cut the shutdown short. */
static int
wait_for_machine(pid_t machine, int status)
{
	int machine_status = 0;
	sigset_t signals;

	sigprocmask(SIG_BLOCK, NULL, &signals);
	while (waitpid(machine, &machine_status, WNOHANG) == 0) {
		int number = sigwaitinfo(&signals, NULL);

		if (command_is_ending_signal(number) && !command_is_ignored_signal(number)) {
			kill(machine, number);
			status = EXIT_BY_SIGNAL + number;
		}
	}
	if (WIFSIGNALED(machine_status))
		report_error(0, "the card's process was ended by signal %d",
			     WTERMSIG(machine_status));
	return machine_status != 0 || status < 0 ? EXIT_LAUNCHER_FAILED : status;
}

int
guest_run(char **command)
{
	pid_t parent = getpid();
	int session[2];
	int stop[2];
	pid_t machine;
	int status;

	command_block_signals();
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, session) < 0 ||
	    pipe2(stop, O_CLOEXEC) < 0) {
		report_errno("cannot make the command's session");
		return EXIT_LAUNCHER_FAILED;
	}
	machine = fork();
	if (machine < 0) {
		report_errno("cannot start a process");
		return EXIT_LAUNCHER_FAILED;
	}
	if (machine == 0) {
		close(session[0]);
		close(stop[1]);
		parts.command_fd = session[1];
		parts.stop_fd = stop[0];
		_exit(become_machine(parent) ? EXIT_SUCCESS : EXIT_LAUNCHER_FAILED);
	}
	close(session[1]);
	close(stop[0]);
	status = client_run(session[0], command);
	close(stop[1]);
	return wait_for_machine(machine, status);
}

int
guest_join(char **command)
{
	int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	int status;

	if (fd < 0 ||
	    connect(fd, (const struct sockaddr *)&join_address, sizeof(join_address)) < 0) {
		if (errno == ECONNREFUSED)
			report_error(0, "that adapter has no guest: give --join without --guest");
		else
			report_errno("cannot reach the guest");
		return EXIT_LAUNCHER_FAILED;
	}
	status = client_run(fd, command);
	if (status == -EPIPE)
		report_error(0, "the guest ended before the command did");
	return status < 0 ? EXIT_LAUNCHER_FAILED : status;
}
