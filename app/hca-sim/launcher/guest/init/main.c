/* SPDX-License-Identifier: BSD-3-Clause */

/* The guest's first process. It sets the guest up, and runs the commands that the host sends. */

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/reboot.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "launcher/guest/hub.h"
#include "launcher/guest/init/modules.h"
#include "launcher/guest/init/ports.h"
#include "launcher/guest/init/root.h"
#include "launcher/guest/init/session.h"
#include "launcher/guest/layout.h"
#include "launcher/report.h"

#define HOST_NAME "hca-guest"
#define HEARTBEAT_MS 500
#define PORT_POLL_US 1000
/* Output and signals must get past programs that poll on the one CPU. */
#define PRIORITY (-15)
#define OPEN_FILES_MAX 524288

static bool powering_off;

static int
open_for_host(void)
{
	int ends[2];
	pid_t pid;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return report_errno("cannot make a session's sockets");
	pid = fork();
	if (pid == 0) {
		int fd = dup2(ends[1], STDERR_FILENO + 1);

		closefrom(fd + 1);
		signal(SIGCHLD, SIG_DFL);
		session_serve(fd);
		_exit(EXIT_SUCCESS);
	}
	close(ends[1]);
	if (pid > 0)
		return ends[0];
	close(ends[0]);
	return report_errno("cannot start a process");
}

static void
receive_from_host(enum message_type type)
{
	powering_off |= type == MESSAGE_POWER_OFF;
}

/* The driver learns of the port, and then of its far end, some time after it has loaded. */
static int
open_serial_port(void)
{
	struct pollfd port = {.events = POLLOUT};
	glob_t ports;

	while (glob("/dev/vport*", 0, NULL, &ports) != 0)
		usleep(PORT_POLL_US);
	port.fd = open(ports.gl_pathv[0], O_RDWR | O_CLOEXEC);
	globfree(&ports);
	if (port.fd < 0)
		return report_errno("cannot open the serial port");
	while (poll(&port, 1, 0) < 0 || port.revents != POLLOUT)
		usleep(PORT_POLL_US);
	return port.fd;
}

static int
set_up_processes(void)
{
	static const struct rlimit unlimited = {RLIM_INFINITY, RLIM_INFINITY};
	struct rlimit files;

	getrlimit(RLIMIT_NOFILE, &files);
	files.rlim_max = OPEN_FILES_MAX;
	/* Ignoring SIGCHLD reaps every child. */
	if (signal(SIGCHLD, SIG_IGN) == SIG_ERR || setpriority(PRIO_PROCESS, 0, PRIORITY) < 0 ||
	    setrlimit(RLIMIT_MEMLOCK, &unlimited) < 0 || setrlimit(RLIMIT_NOFILE, &files) < 0 ||
	    sethostname(HOST_NAME, strlen(HOST_NAME)) < 0)
		return report_errno("cannot set the limits of processes");
	return 0;
}

static int
listen_for_calls(void)
{
	static const struct sockaddr_un address = {AF_UNIX, CALLS_SOCKET};
	int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	if (fd < 0 || bind(fd, (const struct sockaddr *)&address, sizeof(address)) < 0 ||
	    chmod(CALLS_SOCKET, 0666) < 0 || listen(fd, SOMAXCONN) < 0)
		return report_errno("cannot open " CALLS_SOCKET);
	return fd;
}

static void
accept_caller(int listen_fd)
{
	int fd = accept4(listen_fd, NULL, NULL, SOCK_CLOEXEC);

	if (fd >= 0)
		hub_add(fd);
}

static int
serve_host(int hub_fd)
{
	struct pollfd work[] = {{.fd = hub_fd, .events = POLLIN},
				{.fd = listen_for_calls(), .events = POLLIN}};
	time_t last_beat = -1;

	if (work[1].fd < 0)
		return work[1].fd;
	while (!powering_off) {
		struct timespec now;

		clock_gettime(CLOCK_MONOTONIC, &now);
		if (now.tv_sec != last_beat)
			hub_tell(MESSAGE_HEARTBEAT);
		last_beat = now.tv_sec;
		if (poll(work, 2, HEARTBEAT_MS) <= 0)
			continue;
		if (work[0].revents != 0 && hub_serve() < 0)
			return report_error(EPIPE, "the serial port has failed");
		if (work[1].revents != 0)
			accept_caller(work[1].fd);
	}
	return 0;
}

static void
shut_down(unsigned int port_count)
{
	kill(-1, SIGKILL);
	while (wait(NULL) > 0 || errno == EINTR)
		;
	ports_unbind(port_count);
	hub_tell(MESSAGE_SHUT_DOWN);
	/* The host ends QEMU when it reads that. */
	while (hub_serve() == 0)
		usleep(PORT_POLL_US);
}

static void
run(unsigned int port_count)
{
	static const struct hub_owner guest = {
		.open = open_for_host, .receive = receive_from_host, .is_guest = true};
	int fd;

	if (root_mount_proc() < 0 || modules_load() < 0 || root_switch_to_host() < 0 ||
	    ports_bring_up(port_count) < 0 || set_up_processes() < 0)
		return;
	fd = open_serial_port();
	if (fd >= 0)
		fd = hub_create(fd, &guest);
	if (fd >= 0 && serve_host(fd) == 0)
		shut_down(port_count);
}

int
main(void)
{
	const char *ports = getenv(INIT_ENV_PORTS);

	if (getpid() != 1 || ports == NULL) {
		report_error(0, INIT_NAME " is the first process of a guest: use hca-sim --guest");
		return EXIT_FAILURE;
	}
	run(strtoul(ports, NULL, 10));
	tcdrain(STDERR_FILENO);
	reboot(RB_AUTOBOOT);
	return EXIT_FAILURE;
}
