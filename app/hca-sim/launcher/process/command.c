/* SPDX-License-Identifier: BSD-3-Clause */

/* Runs the command, passes signals on, and waits for all descendants. */

#include <dirent.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "launcher/launcher.h"
#include "launcher/process/command.h"
#include "launcher/report.h"

#define TOLD_MAX 1024

static struct {
	sigset_t handled;
	sigset_t original_mask;
	sighandler_t original_sigchld;
	int signal_fd;
	pid_t command; /* 0 once reaped */
	int status;
	/*
	 * The latest signal that asks the command to end, and the children that have been sent it.
	 */
	int ending_signal;
	bool ending_from_terminal;
	pid_t told[TOLD_MAX];
	unsigned int told_count;
} state;

void
command_block_signals(void)
{
	/*
	 * These signals are not passed on: a crash is the launcher's own, and job control must stop
	 * the launcher along with the command.
	 */
	static const int kept[] = {SIGABRT, SIGBUS,  SIGFPE,  SIGILL,  SIGSEGV,
				   SIGSYS,  SIGTRAP, SIGTSTP, SIGTTIN, SIGTTOU};

	sigfillset(&state.handled);
	for (size_t i = 0; i < sizeof(kept) / sizeof(kept[0]); i++)
		sigdelset(&state.handled, kept[i]);
	sigprocmask(SIG_BLOCK, &state.handled, &state.original_mask);
	/* If SIGCHLD were ignored, the kernel would discard the command's exit status. */
	state.original_sigchld = signal(SIGCHLD, SIG_DFL);
}

int
command_open_signals(void)
{
	int fd = signalfd(-1, &state.handled, SFD_NONBLOCK | SFD_CLOEXEC);

	return fd < 0 ? report_errno("cannot watch for signals") : fd;
}

bool
command_is_ending_signal(int number)
{
	return number == SIGHUP || number == SIGINT || number == SIGQUIT || number == SIGTERM;
}

bool
command_is_ignored_signal(int number)
{
	struct sigaction action;

	return sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

bool
command_is_from_terminal(const struct signalfd_siginfo *info)
{
	int number = (int)info->ssi_signo;

	/* SIGHUP is not listed, because the terminal may send it to the session's leader alone. */
	return info->ssi_code == SI_KERNEL &&
	       (number == SIGINT || number == SIGQUIT || number == SIGWINCH);
}

int
command_exec(char **command)
{
	int error;

	execvp(command[0], command);
	error = -report_errno("cannot run '%s'", command[0]);
	return error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}

int
command_start(int (*run)(char **command), char **command)
{
	pid_t launcher = getpid();

	state.signal_fd = command_open_signals();
	if (state.signal_fd < 0)
		return state.signal_fd;
	if (prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) < 0)
		return report_errno("cannot watch over the command");
	state.command = fork();
	if (state.command < 0)
		return report_errno("cannot start a process");
	if (state.command > 0)
		return state.signal_fd;

	/* A killed launcher can pass no signal on, so the kernel must kill the command. */
	prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0);
	if (getppid() != launcher)
		_exit(EXIT_LAUNCHER_FAILED);
	signal(SIGCHLD, state.original_sigchld);
	sigprocmask(SIG_SETMASK, &state.original_mask, NULL);
	_exit(run(command));
}

/* True for the command and for adopted descendants, and false for the janitor. */
static bool
is_child(pid_t pid)
{
	siginfo_t info;

	return waitid(P_PID, pid, &info, WEXITED | WNOHANG | WNOWAIT) == 0;
}

/* Returns false if the child has had the request to end already. */
static bool
mark_told(pid_t pid)
{
	for (unsigned int i = 0; i < state.told_count; i++) {
		if (state.told[i] == pid)
			return false;
	}
	if (state.told_count < TOLD_MAX)
		state.told[state.told_count++] = pid;
	return true;
}

static void
signal_children(int number, bool from_terminal)
{
	DIR *processes = opendir("/proc");
	const struct dirent *entry;

	if (processes == NULL) {
		report_errno("cannot pass signal %d on: /proc", number);
		return;
	}
	while ((entry = readdir(processes)) != NULL) {
		pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);

		if (pid <= 0 || !is_child(pid))
			continue;
		/* The terminal has already signalled everyone in our process group. */
		if (from_terminal && getpgid(pid) == getpgrp())
			continue;
		if (number != state.ending_signal || mark_told(pid))
			kill(pid, number);
	}
	closedir(processes);
}

void
command_pass_signal(int number, bool from_terminal)
{
	if (command_is_ending_signal(number)) {
		state.ending_signal = number;
		state.ending_from_terminal = from_terminal;
		state.told_count = 0;
	}
	signal_children(number, from_terminal);
}

bool
command_supervise(void)
{
	struct signalfd_siginfo info;
	bool orphans_need_telling = false;
	int status;
	pid_t pid;

	while (read(state.signal_fd, &info, sizeof(info)) == sizeof(info)) {
		/* SIGPIPE from our own writes is not for the command. */
		if (info.ssi_signo != SIGCHLD && (pid_t)info.ssi_pid != getpid())
			command_pass_signal((int)info.ssi_signo, command_is_from_terminal(&info));
	}
	while ((pid = waitpid(-1, &status, WNOHANG)) > 0) {
		if (pid == state.command) {
			state.status = status;
			state.command = 0;
		}
		/* If the signal killed a shell, we adopt its children, who have not had it. */
		if (WIFSIGNALED(status) && WTERMSIG(status) == state.ending_signal)
			orphans_need_telling = true;
	}
	if (pid == 0 && orphans_need_telling)
		signal_children(state.ending_signal, state.ending_from_terminal);
	return pid == 0;
}

int
command_exit_status(void)
{
	if (WIFSIGNALED(state.status))
		return EXIT_BY_SIGNAL + WTERMSIG(state.status);
	return WEXITSTATUS(state.status);
}
