/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "launcher/control.h"
#include "launcher/faults.h"
#include "launcher/guest/guest.h"
#include "launcher/launcher.h"
#include "launcher/linux/addresses.h"
#include "launcher/linux/kernel.h"
#include "launcher/linux/netdev.h"
#include "launcher/linux/sysfs.h"
#include "launcher/options.h"
#include "launcher/process/command.h"
#include "launcher/process/environment.h"
#include "launcher/process/folder.h"
#include "launcher/process/join.h"
#include "launcher/process/namespace.h"
#include "launcher/report.h"
#include "launcher/server.h"

/*
 * Each netdev is a veth. Its peer lies in a hidden namespace, which only the launcher's sockets
 * keep alive: there it cannot answer ARP for the user's addresses or confuse `ip link`.
 * Returns the descriptor on which the kernel's frames arrive.
 */
static int
create_network(struct wire_access *access)
{
	int kernel_fd;
	int ret;

	ret = namespace_create();
	if (ret < 0)
		return ret;
	ret = netdev_open_hidden();
	if (ret < 0)
		return ret;
	kernel_fd = kernel_open(access);
	if (kernel_fd < 0)
		return kernel_fd;
	ret = namespace_create();
	if (ret < 0)
		return ret;
	ret = netdev_create(access->shared);
	return ret < 0 ? ret : kernel_fd;
}

static int
serve_until_all_exit(int server_fd, int command_fd)
{
	struct pollfd work[] = {{.fd = server_fd, .events = POLLIN},
				{.fd = command_fd, .events = POLLIN}};

	for (;;) {
		if (poll(work, 2, -1) < 0 && errno != EINTR)
			return report_errno("cannot wait for events");
		if (work[0].revents != 0)
			server_serve();
		if (work[1].revents != 0 && !command_supervise())
			break;
	}
	server_flush();
	return 0;
}

static int
prepare_command(const struct wire_shared *shared, const struct options *options)
{
	int ret;

	if (options->guest.wanted)
		return guest_prepare(options, shared->folder);
	ret = environment_link_library(shared->folder);
	return ret < 0 ? ret : environment_set(shared, getpid());
}

static int
run_adapter(struct wire_access *access, const struct options *options)
{
	struct wire_shared *shared = access->shared;
	int kernel_fd = create_network(access);
	int command_fd;
	int server_fd;

	if (kernel_fd < 0 || sysfs_create(shared) < 0 || prepare_command(shared, options) < 0)
		return EXIT_LAUNCHER_FAILED;
	addresses_follow(shared);
	netdev_carry_out_plan(shared);
	server_fd = server_listen(kernel_fd);
	if (server_fd < 0)
		return EXIT_LAUNCHER_FAILED;
	command_fd =
		command_start(options->guest.wanted ? guest_run : command_exec, options->command);
	if (command_fd < 0 || serve_until_all_exit(server_fd, command_fd) < 0)
		return EXIT_LAUNCHER_FAILED;
	report_drops(shared);
	kernel_report_drops();
	return command_exit_status();
}

/* Otherwise one of our own files would get the number, and pass for the command's stream. */
static void
fill_closed_streams(void)
{
	int fd;

	do
		fd = open("/dev/null", O_RDWR);
	while (fd >= 0 && fd <= STDERR_FILENO);
	if (fd >= 0)
		close(fd);
}

static int
use_running_adapter(const struct options *options)
{
	const struct wire_adapter *adapter;
	pid_t launcher = join_namespace_of(options->join_pid);

	if (launcher < 0)
		return EXIT_LAUNCHER_FAILED;
	if (options->guest.wanted && !options->control)
		return guest_join(options->command);
	if (join_wire(launcher, &adapter) < 0)
		return EXIT_LAUNCHER_FAILED;
	if (options->control)
		return control_run(adapter, options->command) < 0 ? EXIT_LAUNCHER_FAILED
								  : EXIT_SUCCESS;
	/*
	 * A guest has the card to itself, and leaves the cables' far ends to those who join. The
	 * adapter is the first member of the shared memory.
	 */
	if (!adapter->settings.guest &&
	    environment_set((const struct wire_shared *)adapter, launcher) < 0)
		return EXIT_LAUNCHER_FAILED;
	return command_exec(options->command);
}

int
main(int argc, char **argv)
{
	struct wire_access *access;
	struct options options;
	int status;

	if (options_parse(argc, argv, &options) < 0)
		return EXIT_LAUNCHER_FAILED;
	if (options.help)
		return EXIT_SUCCESS;
	if (options.guest.wanted)
		fill_closed_streams();
	if (options.join_pid != 0)
		return use_running_adapter(&options);

	if (server_create(&options, &access) < 0 || faults_arm(&options, access->shared) < 0)
		return EXIT_LAUNCHER_FAILED;
	command_block_signals();
	if (folder_create(access->shared->folder) < 0)
		return EXIT_LAUNCHER_FAILED;
	status = run_adapter(access, &options);
	folder_remove();
	return status;
}
