/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>

#include "firmware/core/counters.h"
#include "firmware/core/vport.h"
#include "firmware/dispatch.h"

/* Each counter has 64 bits, so these are only offsets. */
enum vport_counter {
	RECEIVED_IB_UNICAST = 0x180,
	TRANSMITTED_IB_UNICAST = 0x200,
	RECEIVED_ETH_BROADCAST = 0x380,
	TRANSMITTED_ETH_BROADCAST = 0x400,
	RECEIVED_ETH_UNICAST = 0x480,
	TRANSMITTED_ETH_UNICAST = 0x500,
	RECEIVED_ETH_MULTICAST = 0x580,
	TRANSMITTED_ETH_MULTICAST = 0x600,
	OCTETS_AFTER_PACKETS = 0x40,
	NIC_RECEIVE_STEERING_DISCARD = 0x100,
};

enum port_counter {
	A_FRAMES_TRANSMITTED_OK = 0x0,
	A_FRAMES_RECEIVED_OK = 0x40,
	A_FRAME_CHECK_SEQUENCE_ERRORS = 0x80,
	A_OCTETS_TRANSMITTED_OK = 0x100,
	A_OCTETS_RECEIVED_OK = 0x140,
	A_MULTICAST_FRAMES_XMITTED_OK = 0x180,
	A_BROADCAST_FRAMES_XMITTED_OK = 0x1c0,
	A_MULTICAST_FRAMES_RECEIVED_OK = 0x200,
	A_BROADCAST_FRAMES_RECEIVED_OK = 0x240,
	A_FRAME_TOO_LONG_ERRORS = 0x300,
	IF_IN_DISCARDS = 0x80,
	IF_OUT_DISCARDS = 0x1c0,
	IF_OUT_ERRORS = 0x200,
	ETHER_STATS_PKTS64OCTETS = 0x2c0,
};

enum group {
	GROUP_IEEE_802_3 = 0x0,
	GROUP_RFC_2863 = 0x1,
	GROUP_RFC_2819 = 0x2,
	GROUP_PER_PRIORITY = 0x10,
	GROUP_PHYSICAL_LAYER = 0x12,
	GROUP_INFINIBAND = 0x20,
};

#define COUNTER_BITS 0x40
#define VPORT_COUNTER_CLEAR FIELD(0xc0, 0x1)
#define VPORT_COUNTER_IN_SIZE 32
#define VPORT_COUNTER_OUT_SIZE 528
#define PPCNT_GRP FIELD(0x1a, 0x6)
#define PPCNT_CLR FIELD(0x20, 0x1)
#define PPCNT_COUNTER_SET FIELD(0x40, 0)
#define HCA_CAP_VPORT_COUNTERS FIELD(0x181, 0x1)
#define HCA_CAP_NIC_RECEIVE_STEERING_DISCARD FIELD(0x340, 0x1)

struct counter_set {
	struct view view;
	uint64_t start; /* what a counter shows before it has counted */
};

static struct counter_set
counter_set(const struct fw_command *command, struct view view)
{
	return (struct counter_set){view, command->function->settings->counter_offset};
}

static void
put(struct counter_set set, uint32_t offset, uint64_t count)
{
	ifc_set(set.view, FIELD(offset, COUNTER_BITS), set.start + count);
}

static void
put_cast(struct counter_set set, uint32_t offset, const struct wire_traffic *traffic,
	 enum wire_cast cast)
{
	put(set, offset, traffic->packets[cast]);
	put(set, offset + OCTETS_AFTER_PACKETS, traffic->bytes[cast]);
}

static int
query_vport_counter(struct fw_command *command)
{
	const struct wire_counters *counters = &command->function->wire_port->counters;
	const struct counter_set set = counter_set(command, command->out);
	const struct port *port = command->function->port;

	if (fw_check_own_vport(command) < 0)
		return -EINVAL;
	if (ifc_get(command->in, VPORT_COUNTER_CLEAR))
		return fw_refuse(command, FW_BAD_PARAM, "the model cannot clear these counters");
	put(set, RECEIVED_IB_UNICAST, port->rdma_received.packets);
	put(set, RECEIVED_IB_UNICAST + OCTETS_AFTER_PACKETS, port->rdma_received.bytes);
	put(set, TRANSMITTED_IB_UNICAST, port->rdma_sent.packets);
	put(set, TRANSMITTED_IB_UNICAST + OCTETS_AFTER_PACKETS, port->rdma_sent.bytes);
	put_cast(set, RECEIVED_ETH_BROADCAST, &counters->rx_function, WIRE_BROADCAST);
	put_cast(set, RECEIVED_ETH_UNICAST, &counters->rx_function, WIRE_UNICAST);
	put_cast(set, RECEIVED_ETH_MULTICAST, &counters->rx_function, WIRE_MULTICAST);
	put_cast(set, TRANSMITTED_ETH_BROADCAST, &counters->tx, WIRE_BROADCAST);
	put_cast(set, TRANSMITTED_ETH_UNICAST, &counters->tx, WIRE_UNICAST);
	put_cast(set, TRANSMITTED_ETH_MULTICAST, &counters->tx, WIRE_MULTICAST);
	return 0;
}

static int
query_vnic_env(struct fw_command *command)
{
	if (fw_check_own_vport(command) < 0)
		return -EINVAL;
	put(counter_set(command, command->out), NIC_RECEIVE_STEERING_DISCARD,
	    command->function->wire_port->counters.rx_no_rule);
	return 0;
}

static uint64_t
sum(const _Atomic uint64_t counts[WIRE_CAST_COUNT])
{
	return counts[WIRE_UNICAST] + counts[WIRE_MULTICAST] + counts[WIRE_BROADCAST];
}

static void
put_ieee_802_3(struct counter_set set, const struct wire_counters *counters)
{
	const struct wire_traffic *tx = &counters->tx, *rx = &counters->rx;

	put(set, A_FRAMES_TRANSMITTED_OK, sum(tx->packets));
	put(set, A_FRAMES_RECEIVED_OK, sum(rx->packets));
	put(set, A_FRAME_CHECK_SEQUENCE_ERRORS, counters->rx_corrupt);
	put(set, A_OCTETS_TRANSMITTED_OK, sum(tx->bytes) + WIRE_FCS_LEN * sum(tx->packets));
	put(set, A_OCTETS_RECEIVED_OK, sum(rx->bytes) + WIRE_FCS_LEN * sum(rx->packets));
	put(set, A_MULTICAST_FRAMES_XMITTED_OK, tx->packets[WIRE_MULTICAST]);
	put(set, A_BROADCAST_FRAMES_XMITTED_OK, tx->packets[WIRE_BROADCAST]);
	put(set, A_MULTICAST_FRAMES_RECEIVED_OK, rx->packets[WIRE_MULTICAST]);
	put(set, A_BROADCAST_FRAMES_RECEIVED_OK, rx->packets[WIRE_BROADCAST]);
	put(set, A_FRAME_TOO_LONG_ERRORS, counters->rx_oversize);
}

int
fw_read_port_counters(struct fw_command *command, struct view in, struct view out)
{
	static const struct wire_counters zeros;
	const struct function *function = command->function;
	/* A VF cannot read the physical port's counters, so it shows zeros for them. */
	const struct wire_counters *counters =
		function->settings->vf ? &zeros : &function->wire_port->counters;
	const struct counter_set set = counter_set(command, ifc_part(out, PPCNT_COUNTER_SET));
	const unsigned int group = (unsigned int)ifc_get(in, PPCNT_GRP);

	if (ifc_get(in, PPCNT_CLR))
		return fw_refuse(command, FW_BAD_PARAM, "the model cannot clear PPCNT");
	ifc_set(out, PPCNT_GRP, group);
	switch (group) {
	case GROUP_IEEE_802_3:
		put_ieee_802_3(set, counters);
		return 0;
	case GROUP_RFC_2863:
		put(set, IF_IN_DISCARDS,
		    counters->rx_stalled + counters->rx_abandoned + counters->rx_congested);
		put(set, IF_OUT_DISCARDS, counters->tx_link_down);
		put(set, IF_OUT_ERRORS, counters->tx_bad_length);
		return 0;
	case GROUP_RFC_2819:
		for (uint32_t i = 0; i < WIRE_SIZE_RANGES; i++)
			put(set, ETHER_STATS_PKTS64OCTETS + i * COUNTER_BITS,
			    counters->rx_sizes[i]);
		return 0;
	case GROUP_PER_PRIORITY:
	case GROUP_PHYSICAL_LAYER:
	case GROUP_INFINIBAND:
		/* The wire has no priorities, pause frames, symbols or virtual lanes. */
		return 0;
	default:
		return fw_refuse(command, FW_BAD_PARAM, "PPCNT has no group %#x", group);
	}
}

static void
describe(const struct function *function, unsigned int type, struct view page)
{
	(void)function;
	if (type != CAP_GENERAL)
		return;
	ifc_set(page, HCA_CAP_VPORT_COUNTERS, 1);
	ifc_set(page, HCA_CAP_NIC_RECEIVE_STEERING_DISCARD, 1);
}

static const struct fw_handler handlers[] = {
	{0x76f, "QUERY_VNIC_ENV", query_vnic_env,
	 .min_out = (NIC_RECEIVE_STEERING_DISCARD + COUNTER_BITS) / 8},
	{0x770, "QUERY_VPORT_COUNTER", query_vport_counter, .min_in = VPORT_COUNTER_IN_SIZE,
	 .min_out = VPORT_COUNTER_OUT_SIZE},
	{0},
};

FW_SUBJECT(.handlers = handlers, .describe = describe)
