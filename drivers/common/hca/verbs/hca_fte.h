/* SPDX-License-Identifier: BSD-3-Clause */

/* The adapter's steering objects: flows, and the hashed sets of queues that they feed. */

#ifndef HCA_FTE_H
#define HCA_FTE_H

#include <infiniband/verbs.h>

#include "hw/hca_ring.h"

#define HCA_RSS_KEY_SIZE 40
/* The lowest number wins. */
#define HCA_FLOW_PRIORITIES 16u
/* The size of the kernel's table for one priority. */
#define HCA_FLOWS_PER_PRIORITY 65536u

/* One layer of headers. Values lie within their masks. */
struct hca_headers {
	struct ibv_flow_eth_filter eth, eth_mask;
	struct ibv_flow_ipv4_ext_filter ipv4, ipv4_mask;
	struct ibv_flow_ipv6_filter ipv6, ipv6_mask;
	struct ibv_flow_tcp_udp_filter ports, ports_mask;
	uint8_t ip_version; /* 4, 6, or 0 for any frame */
	uint8_t l4;	    /* IPPROTO_TCP, IPPROTO_UDP, or 0 for any packet */
};

/* Compared as bytes, so clear it before filling it. */
struct hca_match {
	struct hca_headers outer, inner;
	/* The outer headers say which tunnel it is. */
	struct ibv_flow_tunnel_filter vxlan, vxlan_mask;
	struct ibv_flow_gre_filter gre, gre_mask;
};

struct hca_counts {
	uint64_t packets, bytes;
};

/* Starts zeroed. The kernel reads a counter only while a flow has it, so ours outlives the
 * kernel's. */
struct hca_counter {
	struct ibv_counters *handle;
	unsigned int flows;
	struct hca_counts earlier; /* what former handles counted */
	struct hca_counts latest;  /* the last good reading, for when the device has died */
};

struct hca_fanout;

struct hca_action {
	uint64_t hash_fields;	     /* IBV_RX_HASH_*; with none, the first queue gets everything */
	struct hca_counter *counter; /* or NULL */
	uint32_t tag;
	bool drop;
};

/* count is a power of two. The fanout holds a reference to each queue. */
struct hca_fanout *hca_fanout_create(struct hca_device *device, struct hca_rq_handle *const *queues,
				     unsigned int count, const uint8_t key[HCA_RSS_KEY_SIZE]);
struct hca_fanout *hca_fanout_get(struct hca_fanout *fanout);
void hca_fanout_put(struct hca_fanout *fanout);

/* The fanout must outlive the flow. A flow that drops needs one too. */
int hca_flow_create(struct hca_fanout *fanout, const struct hca_match *match,
		    const struct hca_action *action, unsigned int priority, struct ibv_flow **flow);
/* counter is that of the flow's action. */
void hca_flow_destroy(struct ibv_flow *flow, struct hca_counter *counter);

/* Returns -ENOTSUP if the kernel has no flow counters. */
int hca_counter_probe(struct hca_device *device);
int hca_counter_read(struct hca_counter *counter, struct hca_counts *counts);

#endif /* HCA_FTE_H */
