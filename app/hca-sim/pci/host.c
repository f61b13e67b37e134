/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <string.h>

#include "device/link.h"
#include "pci/eq.h"
#include "pci/host.h"
#include "pci/ram.h"

/* The device gets only pointers that the firmware has had from ram.c. */
static int
check_memory(const void *start, uint64_t length, bool writable)
{
	(void)start;
	(void)length;
	(void)writable;
	return 0;
}

/* The guest's kernel gives the firmware its GIDs. The host's addresses are none of them. */
static int
no_gid(unsigned int port, unsigned int index, struct wire_gid *gid)
{
	(void)port;
	(void)gid;
	return index < WIRE_GIDS ? -ENODATA : -EINVAL;
}

const struct device_host pci_device_host = {
	LINK_OPERATIONS,
	.check_memory = check_memory,
	.gid = no_gid,
	.fault_struck = link_fault_struck,
};

static struct doorbell
doorbell(struct function *function, uint32_t uar)
{
	(void)function;
	return (struct doorbell){.trapped = true, .uar = uar};
}

static void
configure_port(struct function *function)
{
	const int ret = wire_configure(function->port->index, &function->config);

	if (ret < 0)
		report("error", "mlx5_%u cannot set its port up: %s", function->port->index,
		       strerror(-ret));
}

const struct firmware_host pci_firmware_host = {
	.reach = ram_reach,
	.join_pages = ram_join_pages,
	.release_pages = ram_release_pages,
	.doorbell = doorbell,
	.notify = eq_notify,
	.raise = eq_raise,
	.configure_port = configure_port,
};
