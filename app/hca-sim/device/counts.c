/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "device/counts.h"
#include "device/port.h"
#include "wire/counters.h"

static bool
names_port(const char *name, const char *counter, unsigned int port)
{
	char full[32];

	snprintf(full, sizeof(full), "%s.%u", counter, port);
	return strcmp(name, full) == 0;
}

static long
count_on_port(const struct wire_adapter *adapter, const char *name, unsigned int port)
{
	const struct wire_counters *counters = &adapter->ports[port].counters;

	if (names_port(name, "pcie_to_device", port))
		return (long)port_get(port)->pcie.to_device;
	if (names_port(name, "pcie_to_host", port))
		return (long)port_get(port)->pcie.to_host;
	if (names_port(name, WIRE_OUT_OF_BUFFER_NAME, port))
		return (long)counters->out_of_buffer;
	for (int i = 0; i < WIRE_RDMA_COUNTERS; i++)
		if (names_port(name, wire_rdma_counter_names[i], port))
			return (long)counters->rdma[i];
	for (int i = 0; i < WIRE_CABLE_COUNTERS; i++)
		if (names_port(name, wire_cable_counter_names[i], port))
			return (long)counters->cable[i];
	return -EINVAL;
}

long
counts_read(const struct wire_adapter *adapter, const char *name)
{
	if (strcmp(name, "commands") == 0)
		return (long)wire_plan()->commands;
	if (strcmp(name, "destroy_commands") == 0)
		return (long)wire_plan()->destroy_commands;
	if (strcmp(name, "faults") == 0)
		return (long)wire_plan()->faults;
	if (strcmp(name, "frames_lost") == 0)
		return (long)wire_plan()->frames_lost;
	for (unsigned int i = 0; i < adapter->settings.port_count; i++) {
		long value = count_on_port(adapter, name, i);

		if (value >= 0)
			return value;
	}
	return -EINVAL;
}
