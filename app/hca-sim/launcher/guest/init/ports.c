/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <net/if.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "launcher/guest/init/ports.h"
#include "launcher/report.h"
#include "wire/wire.h"

#define PATH_SIZE 128
/* A link that a fault has cut stays down, and the command runs all the same. */
#define LINK_POLLS 300
#define LINK_POLL_US 10000

static void
write_setting(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY | O_CLOEXEC);

	if (fd < 0)
		return;
	dprintf(fd, "%s", text);
	close(fd);
}

static int
set_up(int fd, const char *name)
{
	struct ifreq request = {0};

	snprintf(request.ifr_name, IFNAMSIZ, "%s", name);
	if (ioctl(fd, SIOCGIFFLAGS, &request) == 0) {
		request.ifr_flags |= IFF_UP;
		if (ioctl(fd, SIOCSIFFLAGS, &request) == 0)
			return 0;
	}
	return report_errno("cannot bring %s up", name);
}

static int
bring_up(int fd, unsigned int port)
{
	struct ifreq request = {0};
	char path[PATH_SIZE];
	glob_t netdevs;

	snprintf(path, sizeof(path), "/sys/bus/pci/devices/" WIRE_PCI_ADDRESS "/net/*",
		 WIRE_FIRST_PCI_BUS + port);
	if (glob(path, 0, NULL, &netdevs) != 0)
		return report_error(ENODEV, "mlx5_core made no interface for port %u", port);
	snprintf(request.ifr_name, IFNAMSIZ, "%s", basename(netdevs.gl_pathv[0]));
	globfree(&netdevs);
	snprintf(request.ifr_newname, IFNAMSIZ, "hca%u", port);
	if (ioctl(fd, SIOCSIFNAME, &request) < 0)
		return report_errno("cannot rename %s", request.ifr_name);
	/* As without a guest, a port has no IPv6 address, and so is silent until it is used. */
	snprintf(path, sizeof(path), "/proc/sys/net/ipv6/conf/hca%u/addr_gen_mode", port);
	write_setting(path, "1");
	return set_up(fd, request.ifr_newname);
}

static bool
is_running(int fd, unsigned int port)
{
	struct ifreq request = {0};

	snprintf(request.ifr_name, IFNAMSIZ, "hca%u", port);
	return ioctl(fd, SIOCGIFFLAGS, &request) == 0 && (request.ifr_flags & IFF_RUNNING) != 0;
}

int
ports_bring_up(unsigned int count)
{
	int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	int polls = 0;
	int ret;

	if (fd < 0)
		return report_errno("cannot open a socket");
	ret = set_up(fd, "lo");
	for (unsigned int port = 0; port < count && ret == 0; port++)
		ret = bring_up(fd, port);
	for (unsigned int port = 0; port < count && ret == 0; port++) {
		while (!is_running(fd, port) && polls++ < LINK_POLLS)
			usleep(LINK_POLL_US);
	}
	close(fd);
	return ret;
}

void
ports_unbind(unsigned int count)
{
	char address[PATH_SIZE];

	for (unsigned int port = 0; port < count; port++) {
		snprintf(address, sizeof(address), WIRE_PCI_ADDRESS, WIRE_FIRST_PCI_BUS + port);
		write_setting("/sys/bus/pci/drivers/mlx5_core/unbind", address);
	}
}
