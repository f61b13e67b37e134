/* SPDX-License-Identifier: BSD-3-Clause */

/* The wire's counters, under the names that mlx5_core gives them in `ethtool -S`. */

#include <stdio.h>
#include <string.h>

#include "verbs/preload/netdev.h"

#include <linux/ethtool.h>

/* One walk over the counters counts them, names them or reads them, so the three agree. */
struct walk {
	unsigned int count;
	const struct wire_settings *settings; /* with values */
	uint8_t *names;			      /* or NULL */
	uint8_t *values;		      /* or NULL */
};

static const struct wire_counters zeros;

/* The name is the direction and the rest, joined. */
static void
put_exactly(struct walk *walk, const char *direction, const char *rest, uint64_t value)
{
	if (walk->names != NULL) {
		char name[ETH_GSTRING_LEN] = {0};

		snprintf(name, sizeof(name), "%s_%s", direction, rest);
		memcpy(walk->names + walk->count * sizeof(name), name, sizeof(name));
	}
	if (walk->values != NULL)
		memcpy(walk->values + walk->count * sizeof(value), &value, sizeof(value));
	walk->count++;
}

static void
put(struct walk *walk, const char *direction, const char *rest, uint64_t value)
{
	put_exactly(walk, direction, rest,
		    walk->values != NULL ? value + walk->settings->counter_offset : 0);
}

static void
put_vport(struct walk *walk, const char *direction, const struct wire_traffic *traffic)
{
	put(walk, direction, "vport_unicast_packets", traffic->packets[WIRE_UNICAST]);
	put(walk, direction, "vport_unicast_bytes", traffic->bytes[WIRE_UNICAST]);
	put(walk, direction, "vport_multicast_packets", traffic->packets[WIRE_MULTICAST]);
	put(walk, direction, "vport_multicast_bytes", traffic->bytes[WIRE_MULTICAST]);
	put(walk, direction, "vport_broadcast_packets", traffic->packets[WIRE_BROADCAST]);
	put(walk, direction, "vport_broadcast_bytes", traffic->bytes[WIRE_BROADCAST]);
}

static void
put_phy(struct walk *walk, const char *direction, const struct wire_traffic *traffic)
{
	uint64_t packets = 0, bytes = 0;

	for (int cast = 0; cast < WIRE_CAST_COUNT; cast++) {
		packets += traffic->packets[cast];
		bytes += traffic->bytes[cast];
	}
	put(walk, direction, "packets_phy", packets);
	put(walk, direction, "bytes_phy", bytes + packets * WIRE_FCS_LEN);
	put(walk, direction, "multicast_phy", traffic->packets[WIRE_MULTICAST]);
	put(walk, direction, "broadcast_phy", traffic->packets[WIRE_BROADCAST]);
}

static void
put_sizes(struct walk *walk, const struct wire_counters *port)
{
	char name[sizeof("65535_to_65535_bytes_phy")];

	put(walk, "rx", "64_bytes_phy", port->rx_sizes[0]);
	for (unsigned int i = 1; i < WIRE_SIZE_RANGES; i++) {
		snprintf(name, sizeof(name), "%u_to_%u_bytes_phy", wire_size_limit(i - 1) + 1U,
			 wire_size_limit(i));
		put(walk, "rx", name, port->rx_sizes[i]);
	}
}

static void
put_all(struct walk *walk, const struct wire_counters *function, const struct wire_counters *port)
{
	put_exactly(walk, "rx", "out_of_buffer",
		    walk->values != NULL ? wire_out_of_buffer(walk->settings, function) : 0);
	put(walk, "rx", "oversize_pkts_buffer", function->rx_too_long_for_wqe);
	put_vport(walk, "rx", &function->rx_function);
	put_vport(walk, "tx", &function->tx);
	put_phy(walk, "rx", &port->rx);
	put_phy(walk, "tx", &port->tx);
	put(walk, "rx", "crc_errors_phy", port->rx_corrupt);
	put(walk, "rx", "oversize_pkts_phy", port->rx_oversize);
	put(walk, "rx", "discards_phy", port->rx_stalled + port->rx_abandoned + port->rx_congested);
	put(walk, "tx", "discards_phy", port->tx_link_down);
	put(walk, "tx", "errors_phy", port->tx_bad_length);
	put_sizes(walk, port);
}

unsigned int
netdev_counter_count(void)
{
	struct walk walk = {0};

	put_all(&walk, &zeros, &zeros);
	return walk.count;
}

void
netdev_counter_names(uint8_t *names)
{
	put_all(&(struct walk){.names = names}, &zeros, &zeros);
}

void
netdev_counter_values(const struct wire_adapter *adapter, unsigned int port, void *values)
{
	const struct wire_counters *counters = &adapter->ports[port].counters;

	/* A VF cannot read the physical port's counters, so it shows zeros for them. */
	put_all(&(struct walk){.settings = &adapter->settings, .values = values}, counters,
		adapter->settings.vf ? &zeros : counters);
}
