/* SPDX-License-Identifier: BSD-3-Clause */

/* What a flow table entry matches. All fields are in network order. */

#ifndef HCA_MATCH_H
#define HCA_MATCH_H

#include <rte_byteorder.h>

struct hca_eth_match {
	uint8_t dst_mac[6], src_mac[6];
	rte_be16_t ether_type; /* behind any tags */
	rte_be16_t vlan_tag;
};

struct hca_ipv4_match {
	rte_be32_t src_ip, dst_ip;
	uint8_t proto, tos;
};

struct hca_ipv6_match {
	uint8_t src_ip[16], dst_ip[16];
	rte_be32_t flow_label;
	uint8_t next_hdr, traffic_class;
};

struct hca_ports_match {
	rte_be16_t dst_port, src_port;
};

/* One layer of headers. Values lie within their masks. */
struct hca_headers {
	struct hca_eth_match eth, eth_mask;
	struct hca_ipv4_match ipv4, ipv4_mask;
	struct hca_ipv6_match ipv6, ipv6_mask;
	struct hca_ports_match ports, ports_mask;
	uint8_t ip_version; /* 4, 6, or 0 for any frame */
	uint8_t l4;	    /* IPPROTO_TCP, IPPROTO_UDP, or 0 for any packet */
};

/* Matches are compared as bytes, so clear one before filling it. */
struct hca_match {
	struct hca_headers outer, inner;
	/* Which of these applies follows from the outer headers. */
	struct {
		rte_be32_t tunnel_id;
	} vxlan, vxlan_mask;
	struct {
		rte_be16_t protocol;
	} gre, gre_mask;
};

#endif /* HCA_MATCH_H */
