/* SPDX-License-Identifier: BSD-3-Clause */

#include <rte_common.h>

#include "verbs/hca_device.h"
#include "verbs/hca_devx.h"
#include "verbs/flow/hca_match.h"
#include "verbs/flow/hca_match_caps.h"

/* Every ConnectX since the fourth has these. Should one not, its firmware refuses the rule. */
#define USUAL_FEATURES                                                                 \
	(HCA_MATCH_SECOND_TAG | HCA_MATCH_FRAG | HCA_MATCH_TTL | HCA_MATCH_TCP_FLAGS | \
	 HCA_MATCH_GRE_KEY)

/* ft_field_support of flow_table_properties_nic_receive, and flex_parser_protocols. */
#define FIELD_SUPPORT(offset, width) HCA_CAP_FLOW_TABLE, 0x300 + (offset), width
#define FLEX_PARSER(bit) HCA_CAP_GENERAL, 0x55f - (bit), 1
#define MPLS_LABEL(offset) FIELD_SUPPORT((offset) + 3, 1)
#define MPLS_BEYOND_LABEL(offset) FIELD_SUPPORT(offset, 3)

/* A feature is there if any of its capabilities is not 0. */
static const struct {
	uint32_t feature;
	enum hca_cap_page page;
	unsigned int offset, width;
} capabilities[] = {
	{HCA_MATCH_TTL, FIELD_SUPPORT(0x07, 1)},
	{HCA_MATCH_SECOND_TAG, FIELD_SUPPORT(0x0a, 1)},
	{HCA_MATCH_FRAG, FIELD_SUPPORT(0x0e, 1)},
	{HCA_MATCH_TCP_FLAGS, FIELD_SUPPORT(0x16, 1)},
	{HCA_MATCH_GRE_KEY, FIELD_SUPPORT(0x18, 1)},
	{HCA_MATCH_ESP, FIELD_SUPPORT(0x57, 1)},
	{HCA_MATCH_MPLS_OVER_UDP, MPLS_LABEL(0x45)},
	{HCA_MATCH_MPLS_OVER_GRE, MPLS_LABEL(0x49)},
	{HCA_MATCH_MPLS, MPLS_LABEL(0x51)},
	{HCA_MATCH_MPLS_BEYOND_LABEL, MPLS_BEYOND_LABEL(0x45)},
	{HCA_MATCH_MPLS_BEYOND_LABEL, MPLS_BEYOND_LABEL(0x49)},
	{HCA_MATCH_MPLS_BEYOND_LABEL, MPLS_BEYOND_LABEL(0x51)},
	{HCA_MATCH_VXLAN_GPE, FLEX_PARSER(7)},
	{HCA_MATCH_ICMP, FLEX_PARSER(8)},
	{HCA_MATCH_ICMPV6, FLEX_PARSER(9)},
	{HCA_MATCH_GTP, FLEX_PARSER(11)},
	{HCA_MATCH_IP_IN_IP, HCA_CAP_ETHERNET, 0x29, 1},    /* tunnel_stateless_ip_over_ip */
	{HCA_MATCH_IP_IN_IP, HCA_CAP_ETHERNET, 0x2c, 1},    /* tunnel_stateless_ip_over_ip_rx */
	{HCA_MATCH_VXLAN_PORTS, HCA_CAP_ETHERNET, 0x30, 8}, /* max_vxlan_udp_ports */
};

static int
read_page(struct hca_device *device, enum hca_cap_page type)
{
	uint8_t page[HCA_CAP_PAGE_SIZE];
	const int ret = hca_devx_query_caps(device, type, page);

	for (size_t i = 0; ret == 0 && i < RTE_DIM(capabilities); i++)
		if (capabilities[i].page == type &&
		    hca_bits_get(page, capabilities[i].offset, capabilities[i].width) != 0)
			device->caps.match |= capabilities[i].feature;
	return ret;
}

int
hca_match_probe(struct hca_device *device)
{
	static const enum hca_cap_page pages[] = {HCA_CAP_GENERAL, HCA_CAP_ETHERNET,
						  HCA_CAP_FLOW_TABLE};
	struct hca_caps *caps = &device->caps;
	int ret = 0;

	caps->match = HCA_MATCH_RAW | (caps->devx ? HCA_MATCH_QUERIED : USUAL_FEATURES) |
		      (caps->tunnels & HCA_TUNNEL_VXLAN ? HCA_MATCH_VXLAN : 0) |
		      (caps->tunnels & HCA_TUNNEL_GRE ? HCA_MATCH_GRE : 0) |
		      (caps->tunnels & HCA_TUNNEL_GENEVE ? HCA_MATCH_GENEVE : 0);
	for (size_t i = 0; caps->devx && ret == 0 && i < RTE_DIM(pages); i++)
		ret = read_page(device, pages[i]);
	return ret;
}
