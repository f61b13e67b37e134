/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "launcher/launcher.h"
#include "launcher/report.h"

#define MESSAGE_MAX (PATH_MAX + 256)

int
report_error(int error, const char *format, ...)
{
	char message[MESSAGE_MAX];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	fprintf(stderr, "hca-sim: %s\n", message);
	return -error;
}

int
report_errno(const char *format, ...)
{
	int error = errno;
	char message[MESSAGE_MAX];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	return report_error(error, "%s: %s", message, strerror(error));
}

static void
report_drop(unsigned int port, uint64_t count, const char *direction, const char *reason)
{
	if (count > 0)
		report_error(0, "port %u dropped %" PRIu64 " %s frame%s: %s", port, count,
			     direction, count == 1 ? "" : "s", reason);
}

static void
report_cable_faults(unsigned int port, const struct wire_counters *counters)
{
	static const char *const deeds[WIRE_CABLE_COUNTERS] = {
		[WIRE_CABLE_LOST] = "lost",
		[WIRE_CABLE_DUPLICATED] = "duplicated",
		[WIRE_CABLE_REORDERED] = "reordered",
		[WIRE_CABLE_GARBLED] = "garbled",
	};

	for (int i = 0; i < WIRE_CABLE_COUNTERS; i++) {
		uint64_t count = counters->cable[i];

		if (count > 0)
			report_error(0,
				     "the cable of port %u %s %" PRIu64
				     " frame%s: a fault asked for it",
				     port, deeds[i], count, count == 1 ? "" : "s");
	}
}

void
report_drops(const struct wire_shared *shared)
{
	for (unsigned int port = 0; port < shared->adapter.settings.port_count; port++) {
		const struct wire_counters *drops = &shared->adapter.ports[port].counters;

		report_drop(port, drops->tx_link_down, "outgoing", "the link was down");
		report_drop(port, drops->tx_bad_length, "outgoing",
			    "too long for the port's MTU, or shorter than an Ethernet header");
		report_drop(port, drops->tx_refused, "outgoing",
			    "its wire interface refused; check the MTU there");
		report_drop(port, drops->rx_link_down, "incoming", "the link was down");
		report_drop(port, drops->rx_oversize, "incoming", "too long for the port's MTU");
		report_drop(port, drops->rx_corrupt + drops->rx_congested, "incoming",
			    "--control asked for it");
		report_drop(port, drops->rx_unwanted, "incoming",
			    "the VF had not asked for the destination");
		report_drop(port, drops->rx_stalled, "incoming",
			    "a program on the port was stopped, too slow or not stepping");
		report_drop(port, drops->rx_abandoned, "incoming",
			    "the receiving program left first");
		report_drop(port, drops->rx_refused, "incoming", "its netdev refused");
		report_cable_faults(port, drops);
	}
	if (shared->capture_failures > 0)
		report_error(0, "the --pcap file lacks %" PRIu64 " frames: check the free space",
			     (uint64_t)shared->capture_failures);
}
