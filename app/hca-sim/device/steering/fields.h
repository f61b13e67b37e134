/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Every field that a flow entry can match. One line makes the adapter read the field from frames,
 * accept it in masks and advertise it. The columns are:
 *
 * - its name, offset and width in Linux's mlx5_ifc.h. It must lie within one 32-bit word;
 * - its offset in flow_table_fields_supported, or NO_SUPPORT_BIT;
 * - the header that holds it, from enum match_header. Without that header it reads as 0;
 * - its value, in terms of match.c's struct layer.
 *
 * A field exists only if the parser's profile has its header. The rare ones are read from a frame
 * only while some group of its port has one in its mask.
 */

#ifndef HCA_SIM_STEERING_FIELDS_H
#define HCA_SIM_STEERING_FIELDS_H

#define NO_SUPPORT_BIT (-1)

/* clang-format off */

/* fte_match_set_lyr_2_4: both outer_headers and inner_headers. */
#define LAYER_FIELDS(X) \
	X(SMAC_47_16,	 0x000, 32, 0x01,	    HEADER_L2,	 load_be32(layer->l2 + 6)) \
	X(SMAC_15_0,	 0x020, 16, 0x01,	    HEADER_L2,	 load_be16(layer->l2 + 10)) \
	X(ETHERTYPE,	 0x030, 16, 0x02,	    HEADER_ANY,	 layer->headers->ethertype) \
	X(DMAC_47_16,	 0x040, 32, 0x00,	    HEADER_L2,	 load_be32(layer->l2)) \
	X(DMAC_15_0,	 0x060, 16, 0x00,	    HEADER_L2,	 load_be16(layer->l2 + 4)) \
	X(FIRST_PRIO,	 0x070,	 3, 0x04,	    HEADER_L2,	 layer->headers->vlan_tci >> 13) \
	X(FIRST_CFI,	 0x073,	 1, 0x05,	    HEADER_L2,	 layer->headers->vlan_tci >> 12) \
	X(FIRST_VID,	 0x074, 12, 0x06,	    HEADER_L2,	 layer->headers->vlan_tci) \
	X(IP_PROTOCOL,	 0x080,	 8, 0x0f,	    HEADER_IP,	 layer->headers->protocol) \
	X(IP_DSCP,	 0x088,	 6, 0x11,	    HEADER_IP,	 traffic_class(layer) >> 2) \
	X(IP_ECN,	 0x08e,	 2, 0x10,	    HEADER_IP,	 traffic_class(layer)) \
	X(CVLAN_TAG,	 0x090,	 1, NO_SUPPORT_BIT, HEADER_L2,	 layer->headers->customer_tag) \
	X(SVLAN_TAG,	 0x091,	 1, NO_SUPPORT_BIT, HEADER_L2,	 has_service_tag(layer)) \
	X(IP_VERSION,	 0x093,	 4, 0x03,	    HEADER_IP,	 layer->headers->ip_version) \
	X(TCP_SPORT,	 0x0a0, 16, 0x14,	    HEADER_TCP,	 load_be16(layer->l4)) \
	X(TCP_DPORT,	 0x0b0, 16, 0x15,	    HEADER_TCP,	 load_be16(layer->l4 + 2)) \
	X(UDP_SPORT,	 0x0e0, 16, 0x12,	    HEADER_UDP,	 load_be16(layer->l4)) \
	X(UDP_DPORT,	 0x0f0, 16, 0x13,	    HEADER_UDP,	 load_be16(layer->l4 + 2)) \
	X(SRC_IP_127_96, 0x100, 32, 0x0c,	    HEADER_IPV6, load_be32(layer->ip + 8)) \
	X(SRC_IP_95_64,	 0x120, 32, 0x0c,	    HEADER_IPV6, load_be32(layer->ip + 12)) \
	X(SRC_IP_63_32,	 0x140, 32, 0x0c,	    HEADER_IPV6, load_be32(layer->ip + 16)) \
	X(SRC_IP_31_0,	 0x160, 32, 0x0c,	    HEADER_IP,	 ip_word(layer, 12, 20)) \
	X(DST_IP_127_96, 0x180, 32, 0x0d,	    HEADER_IPV6, load_be32(layer->ip + 24)) \
	X(DST_IP_95_64,	 0x1a0, 32, 0x0d,	    HEADER_IPV6, load_be32(layer->ip + 28)) \
	X(DST_IP_63_32,	 0x1c0, 32, 0x0d,	    HEADER_IPV6, load_be32(layer->ip + 32)) \
	X(DST_IP_31_0,	 0x1e0, 32, 0x0d,	    HEADER_IP,	 ip_word(layer, 16, 36))

/* All else, by its offset in fte_match_param. The values have the layers `outer` and `inner`. */
#define MISC_FIELDS(X) \
	X(GRE_C_PRESENT, 0x200,	 1, NO_SUPPORT_BIT, HEADER_GRE,	  outer->ip_payload[0] >> 7) \
	X(GRE_K_PRESENT, 0x202,	 1, NO_SUPPORT_BIT, HEADER_GRE,	  outer->ip_payload[0] >> 5) \
	X(GRE_S_PRESENT, 0x203,	 1, NO_SUPPORT_BIT, HEADER_GRE,	  outer->ip_payload[0] >> 4) \
	X(GRE_PROTOCOL,	 0x270, 16, 0x17,	    HEADER_GRE,	  layers->gre_protocol) \
	X(GRE_KEY,	 0x280, 32, 0x18,	    HEADER_GRE,	  layers->tunnel_id) \
	X(VXLAN_VNI,	 0x2a0, 24, 0x19,	    HEADER_VXLAN, layers->tunnel_id) \
	X(OUTER_IPV6_FLOW_LABEL, 0x2ec, 20, 0x0b, HEADER_IPV6,	       load_be32(outer->ip)) \
	X(INNER_IPV6_FLOW_LABEL, 0x30c, 20, 0x2b, INNER(HEADER_IPV6), load_be32(inner->ip))

#define RARE_LAYER_FIELDS(X) \
	X(FRAG,		0x092, 1, 0x0e, HEADER_IP,  layer->headers->fragment) \
	X(TCP_FLAGS,	0x097, 9, 0x16, HEADER_TCP, load_be16(layer->l4 + TCP_DATA_OFFSET)) \
	X(TTL_HOPLIMIT, 0x0d8, 8, 0x07, HEADER_IP,  time_to_live(layer))

#define SECOND_TAG_FIELDS(X, name, offset, kind_offset, bit, header, layer) \
	X(name##_PRIO,	    (offset),	       3, (bit),	  header, second_tag(layer) >> 13) \
	X(name##_CFI,	    (offset) + 3,      1, (bit) + 1,	  header, second_tag(layer) >> 12) \
	X(name##_VID,	    (offset) + 4,     12, (bit) + 2,	  header, second_tag(layer)) \
	X(name##_CVLAN_TAG, (kind_offset),     1, NO_SUPPORT_BIT, header, \
	  second_tag(layer) >> 16 == ETH_P_8021Q) \
	X(name##_SVLAN_TAG, (kind_offset) + 2, 1, NO_SUPPORT_BIT, header, \
	  second_tag(layer) >> 16 == ETH_P_8021AD)

#define MPLS_FIELDS(X, name, offset, bit, header, label) \
	X(name##_LABEL, (offset),      20, (bit) + 3, header, load_be32(label) >> 12) \
	X(name##_EXP,	(offset) + 20,	3, (bit) + 2, header, load_be32(label) >> 9) \
	X(name##_S_BOS, (offset) + 23,	1, (bit) + 1, header, load_be32(label) >> 8) \
	X(name##_TTL,	(offset) + 24,	8, (bit),     header, load_be32(label))

/* These also have `tunnel`, the header behind the outer UDP header, and `icmp`, of either layer. */
#define RARE_MISC_FIELDS(X) \
	SECOND_TAG_FIELDS(X, OUTER_SECOND, 0x240, 0x260, 0x08, HEADER_SECOND_TAG, outer) \
	SECOND_TAG_FIELDS(X, INNER_SECOND, 0x250, 0x261, 0x28, INNER(HEADER_SECOND_TAG), inner) \
	X(GENEVE_VNI,		0x2c0, 24, 0x1a, HEADER_GENEVE, load_be32(tunnel + 4) >> 8) \
	X(GENEVE_OAM,		0x2df,	1, 0x1b, HEADER_GENEVE, tunnel[1] >> 7) \
	X(GENEVE_OPT_LEN,	0x32a,	6, 0x1d, HEADER_GENEVE, tunnel[0]) \
	X(GENEVE_PROTOCOL_TYPE, 0x330, 16, 0x1c, HEADER_GENEVE, load_be16(tunnel + 2)) \
	X(INNER_ESP_SPI, 0x360, 32, NO_SUPPORT_BIT, INNER(HEADER_ESP), load_be32(inner->esp)) \
	X(OUTER_ESP_SPI, 0x380, 32, 0x57,	    HEADER_ESP,	       load_be32(outer->esp)) \
	MPLS_FIELDS(X, OUTER_FIRST_MPLS, 0x600, 0x51, HEADER_MPLS, outer->mpls) \
	MPLS_FIELDS(X, INNER_FIRST_MPLS, 0x620, 0x4d, INNER(HEADER_MPLS), inner->mpls) \
	MPLS_FIELDS(X, MPLS_OVER_GRE, 0x640, 0x49, HEADER_MPLS_OVER_GRE, frame + layers->mpls) \
	MPLS_FIELDS(X, MPLS_OVER_UDP, 0x660, 0x45, HEADER_MPLS_OVER_UDP, tunnel) \
	X(VXLAN_GPE_VNI,      0x888, 24, NO_SUPPORT_BIT, HEADER_GPE,	load_be32(tunnel + 4) >> 8) \
	X(VXLAN_GPE_NEXT,     0x8a0,  8, NO_SUPPORT_BIT, HEADER_GPE,	tunnel[3]) \
	X(VXLAN_GPE_FLAGS,    0x8a8,  8, NO_SUPPORT_BIT, HEADER_GPE,	tunnel[0]) \
	X(ICMP_HEADER_DATA,   0x8c0, 32, NO_SUPPORT_BIT, HEADER_ICMP,	load_be32(icmp + 4)) \
	X(ICMPV6_HEADER_DATA, 0x8e0, 32, NO_SUPPORT_BIT, HEADER_ICMPV6, load_be32(icmp + 4)) \
	X(ICMP_TYPE,	      0x900,  8, NO_SUPPORT_BIT, HEADER_ICMP,	icmp[0]) \
	X(ICMP_CODE,	      0x908,  8, NO_SUPPORT_BIT, HEADER_ICMP,	icmp[1]) \
	X(ICMPV6_TYPE,	      0x910,  8, NO_SUPPORT_BIT, HEADER_ICMPV6, icmp[0]) \
	X(ICMPV6_CODE,	      0x918,  8, NO_SUPPORT_BIT, HEADER_ICMPV6, icmp[1]) \
	X(GTPU_TEID,	      0x940, 32, NO_SUPPORT_BIT, HEADER_GTP,	load_be32(tunnel + 4)) \
	X(GTPU_MSG_TYPE,      0x960,  8, NO_SUPPORT_BIT, HEADER_GTP,	tunnel[1]) \
	X(GTPU_MSG_FLAGS,     0x968,  8, NO_SUPPORT_BIT, HEADER_GTP,	tunnel[0])

/* clang-format on */

#endif /* HCA_SIM_STEERING_FIELDS_H */
