/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The launcher learns of a new or deleted IP address a moment after the kernel. These calls make a
 * program wait for that, so that it never reads an old GID table.
 */

#include <errno.h>
#include <string.h>

#include "verbs/preload/netdev.h"

#include <linux/rtnetlink.h>

#include "verbs/engine.h"

static void
update_gids(void)
{
	int error = errno;

	engine_lock();
	if (engine_adapter() != NULL)
		wire_sync_gids();
	engine_unlock();
	errno = error;
}

void
netdev_note_sent(int fd, const void *data, size_t length)
{
	if (netdev_is_message(fd, data, length, RTM_NEWADDR, sizeof(struct ifaddrmsg)) ||
	    netdev_is_message(fd, data, length, RTM_DELADDR, sizeof(struct ifaddrmsg)))
		update_gids();
}

void
netdev_prepare_file(const char *path)
{
	const struct wire_adapter *adapter;

	/* The prefix matches both gids/ and gid_attrs/. Finding a port brings it up to date. */
	if (path != NULL && strstr(path, "/ports/1/gid") != NULL)
		netdev_find_port(WIRE_NETDEV_IFINDEX, &adapter);
}
