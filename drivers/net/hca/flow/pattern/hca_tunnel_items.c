/* SPDX-License-Identifier: BSD-3-Clause */

#include <netinet/in.h>

#include <rte_geneve.h>
#include <rte_gtp.h>
#include <rte_vxlan.h>

#include "flow/pattern/hca_tunnel_items.h"

#define MPLS_UDP_PORT 6635
#define MPLS_BOTTOM_OF_STACK 23 /* the bit's offset */
#define NVGRE_FLAGS 0x2000	/* a key, and neither checksum nor sequence number */

static const struct hca_item_field vxlan_fields[] = {
	HCA_ITEM_FIELD(REFUSED, "vxlan.flags", 0, 8),
	HCA_ITEM_FIELD(REFUSED, "vxlan.rsvd0", 8, 24),
	{HCA_USE_RANGE, "vxlan.vni", 32, 24, HCA_SINGLE(VXLAN_VNI), 0, 0},
	HCA_ITEM_FIELD(REFUSED, "vxlan.rsvd1", 56, 8),
	HCA_ITEM_END,
};

static const struct hca_item_field vxlan_gpe_fields[] = {
	{HCA_USE_RANGE, "vxlan_gpe.flags", 0, 8, HCA_SINGLE(VXLAN_GPE_FLAGS), 0, 0},
	HCA_ITEM_FIELD(REFUSED, "vxlan_gpe.rsvd0", 8, 16),
	{HCA_USE_RANGE, "vxlan_gpe.protocol", 24, 8, HCA_SINGLE(VXLAN_GPE_NEXT_PROTOCOL), 0, 0},
	{HCA_USE_RANGE, "vxlan_gpe.vni", 32, 24, HCA_SINGLE(VXLAN_GPE_VNI), 0, 0},
	HCA_ITEM_FIELD(REFUSED, "vxlan_gpe.rsvd1", 56, 8),
	HCA_ITEM_END,
};

#define GENEVE_FLAGS "geneve.ver_opt_len_o_c_rsvd0"

static const struct hca_item_field geneve_fields[] = {
	HCA_ITEM_FIELD(REFUSED, "the version in " GENEVE_FLAGS, 0, 2),
	{HCA_USE_RANGE, GENEVE_FLAGS, 2, 6, HCA_SINGLE(GENEVE_OPT_LEN), 0, 0},
	{HCA_USE_VALUE, GENEVE_FLAGS, 8, 1, HCA_SINGLE(GENEVE_OAM), 0, 0},
	HCA_ITEM_FIELD(REFUSED, "the bits 0x007f of " GENEVE_FLAGS, 9, 7),
	{HCA_USE_RANGE, "geneve.protocol", 16, 16, HCA_SINGLE(GENEVE_PROTOCOL_TYPE), 0, 0},
	{HCA_USE_RANGE, "geneve.vni", 32, 24, HCA_SINGLE(GENEVE_VNI), 0, 0},
	HCA_ITEM_FIELD(REFUSED, "geneve.rsvd1", 56, 8),
	HCA_ITEM_END,
};

static const struct hca_item_field gtp_fields[] = {
	{HCA_USE_RANGE, "gtp.v_pt_rsv_flags", 0, 8, HCA_SINGLE(GTPU_MSG_FLAGS), 0, 0},
	{HCA_USE_RANGE, "gtp.msg_type", 8, 8, HCA_SINGLE(GTPU_MSG_TYPE), 0, 0},
	HCA_ITEM_FIELD(REFUSED, "gtp.msg_len", 16, 16),
	{HCA_USE_RANGE, "gtp.teid", 32, 32, HCA_SINGLE(GTPU_TEID), 0, 0},
	HCA_ITEM_END,
};

#define GRE_OTHER_BITS "the bits 0x4fff of gre.c_rsvd0_ver"

static const struct hca_item_field gre_fields[] = {
	{HCA_USE_VALUE, "gre.c_rsvd0_ver", 0, 1, HCA_SINGLE(GRE_C_PRESENT), 0, HCA_MATCH_GRE_KEY},
	HCA_ITEM_FIELD(REFUSED, GRE_OTHER_BITS, 1, 1),
	{HCA_USE_VALUE, "gre.c_rsvd0_ver", 2, 1, HCA_SINGLE(GRE_K_PRESENT), 0, HCA_MATCH_GRE_KEY},
	{HCA_USE_VALUE, "gre.c_rsvd0_ver", 3, 1, HCA_SINGLE(GRE_S_PRESENT), 0, HCA_MATCH_GRE_KEY},
	HCA_ITEM_FIELD(REFUSED, GRE_OTHER_BITS, 4, 12),
	{HCA_USE_RANGE, "gre.protocol", 16, 16, HCA_SINGLE(GRE_PROTOCOL), 0, 0},
	HCA_ITEM_END,
};

static const struct hca_item_field gre_key_fields[] = {
	{HCA_USE_RANGE, "gre_key", 0, 32, HCA_SINGLE(GRE_KEY), 0, 0},
	HCA_ITEM_END,
};

static const struct hca_item_field nvgre_fields[] = {
	HCA_ITEM_FIELD(OWN, "nvgre.c_k_s_rsvd0_ver", 0, 16),
	HCA_ITEM_FIELD(OWN, "nvgre.protocol", 16, 16),
	{HCA_USE_RANGE, "nvgre.tni", 32, 24, HCA_SINGLE(GRE_KEY), 0, 0},
	{HCA_USE_RANGE, "nvgre.flow_id", 56, 8, HCA_SINGLE(GRE_KEY), 24, 0},
	HCA_ITEM_END,
};

#define MPLS_FIELDS(field)                                                                       \
	{                                                                                        \
		{HCA_USE_RANGE, "the label in mpls.label_tc_s", 0, 20, HCA_SINGLE(field), 0, 0}, \
			{HCA_USE_RANGE,                                                          \
			 "the class in mpls.label_tc_s",                                         \
			 20,                                                                     \
			 3,                                                                      \
			 HCA_SINGLE(field),                                                      \
			 20,                                                                     \
			 HCA_MATCH_MPLS_BEYOND_LABEL},                                           \
			{HCA_USE_VALUE,                                                          \
			 "the S bit in mpls.label_tc_s",                                         \
			 23,                                                                     \
			 1,                                                                      \
			 HCA_SINGLE(field),                                                      \
			 23,                                                                     \
			 HCA_MATCH_MPLS_BEYOND_LABEL},                                           \
			{HCA_USE_RANGE,                                                          \
			 "mpls.ttl",                                                             \
			 24,                                                                     \
			 8,                                                                      \
			 HCA_SINGLE(field),                                                      \
			 24,                                                                     \
			 HCA_MATCH_MPLS_BEYOND_LABEL},                                           \
			HCA_ITEM_END,                                                            \
	}

static const struct hca_item_field mpls_fields[] = MPLS_FIELDS(FIRST_MPLS);
static const struct hca_item_field mpls_over_gre_fields[] = MPLS_FIELDS(MPLS_OVER_GRE);
static const struct hca_item_field mpls_over_udp_fields[] = MPLS_FIELDS(MPLS_OVER_UDP);

static int
need_item(const struct hca_parser *p, uint32_t feature, const char *name)
{
	return hca_parser_need(p, feature, RTE_FLOW_ERROR_TYPE_ITEM, name);
}

static int
refuse_second_tunnel(const struct hca_parser *p, const char *name)
{
	return hca_parser_refuse(p, ENOTSUP, RTE_FLOW_ERROR_TYPE_ITEM,
				 "the adapter parses one tunnel; leave %s out", name);
}

int
hca_tunnel_enter(struct hca_parser *p, uint32_t feature, const char *name)
{
	int ret = p->inner ? refuse_second_tunnel(p, name) : need_item(p, feature, name);

	if (ret == 0 && hca_match_is(p->match, HCA_FIELD_FRAG, 1))
		ret = hca_parser_exclude_fragments(p);
	p->inner = p->pattern->tunnel = true;
	return ret;
}

/* The adapter reads IP behind any number of labels, and the pattern has named one. */
static int
end_label_stack(struct hca_parser *p)
{
	const bool over_gre = hca_match_is(p->match, HCA_FIELD_IP_PROTOCOL, IPPROTO_GRE);
	const unsigned int label =
		hca_field_offset(over_gre ? HCA_FIELD_MPLS_OVER_GRE : HCA_FIELD_MPLS_OVER_UDP);
	const int ret = need_item(p, HCA_MATCH_MPLS_BEYOND_LABEL, "an item behind MPLS");

	return ret != 0
		       ? ret
		       : hca_parser_require(
				 p, (enum hca_field)HCA_FIELD_CODE(label + MPLS_BOTTOM_OF_STACK, 1),
				 1, "the S bit in mpls.label_tc_s");
}

int
hca_tunnel_carry(struct hca_parser *p, uint16_t type)
{
	switch (p->stage) {
	case HCA_AT_GRE:
	case HCA_AT_GRE_KEY:
		return hca_parser_require(p, HCA_FIELD_GRE_PROTOCOL, type, "gre.protocol");
	case HCA_AT_GENEVE:
		return hca_parser_require(p, HCA_FIELD_GENEVE_PROTOCOL_TYPE, type,
					  "geneve.protocol");
	case HCA_AT_VXLAN_GPE:
		return hca_parser_require(p, HCA_FIELD_VXLAN_GPE_NEXT_PROTOCOL,
					  type == RTE_ETHER_TYPE_IPV4	? RTE_VXLAN_GPE_TYPE_IPV4
					  : type == RTE_ETHER_TYPE_IPV6 ? RTE_VXLAN_GPE_TYPE_IPV6
									: RTE_VXLAN_GPE_TYPE_ETH,
					  "vxlan_gpe.protocol");
	case HCA_AT_MPLS_TUNNEL:
		return end_label_stack(p);
	default:
		return 0;
	}
}

/* A missing header reads as zeros, so the tunnel's port is always matched. */
static int
take_udp_tunnel(struct hca_parser *p, uint32_t feature, const char *name, uint16_t port,
		const struct hca_item_field *fields)
{
	int ret = hca_tunnel_enter(p, feature, name);

	if (ret == 0 && hca_parser_require(p, HCA_FIELD_UDP_DPORT, port, name) != 0)
		return hca_parser_refuse_value(
			p, "the adapter parses %s only where udp.hdr.dst_port is %u; give %s", name,
			port, feature == HCA_MATCH_VXLAN ? "that, or one other port" : "that port");
	return ret != 0 ? ret : hca_parser_copy(p, fields);
}

static int
take_vxlan(struct hca_parser *p)
{
	const uint16_t port = (uint16_t)hca_match_value(p->match, HCA_FIELD_UDP_DPORT);
	int ret;

	if (p->inner || port == RTE_VXLAN_DEFAULT_PORT ||
	    !hca_match_is(p->match, HCA_FIELD_UDP_DPORT, port))
		return take_udp_tunnel(p, HCA_MATCH_VXLAN, "VXLAN", RTE_VXLAN_DEFAULT_PORT,
				       vxlan_fields);
	ret = hca_parser_need(p, HCA_MATCH_VXLAN_PORTS, RTE_FLOW_ERROR_TYPE_ITEM_SPEC,
			      "VXLAN where udp.hdr.dst_port is not 4789");
	if (ret != 0)
		return ret;
	if (port == 0 || port == RTE_VXLAN_GPE_DEFAULT_PORT || port == RTE_GENEVE_DEFAULT_PORT ||
	    port == RTE_GTPU_UDP_PORT || port == MPLS_UDP_PORT)
		return hca_parser_refuse_value(
			p,
			"udp.hdr.dst_port %u is reserved, or belongs to another tunnel; give "
			"VXLAN another",
			port);
	p->pattern->vxlan_port = port;
	return take_udp_tunnel(p, HCA_MATCH_VXLAN, "VXLAN", port, vxlan_fields);
}

static int
take_vxlan_gpe(struct hca_parser *p)
{
	return take_udp_tunnel(p, HCA_MATCH_VXLAN_GPE, "VXLAN_GPE", RTE_VXLAN_GPE_DEFAULT_PORT,
			       vxlan_gpe_fields);
}

static int
take_geneve(struct hca_parser *p)
{
	return take_udp_tunnel(p, HCA_MATCH_GENEVE, "GENEVE", RTE_GENEVE_DEFAULT_PORT,
			       geneve_fields);
}

static int
take_gtp(struct hca_parser *p)
{
	return take_udp_tunnel(p, HCA_MATCH_GTP, "GTP", RTE_GTPU_UDP_PORT, gtp_fields);
}

/* A flag or a protocol of 0 would also match a fragment, whose GRE header reads as zeros. */
static int
take_gre(struct hca_parser *p)
{
	int ret = p->inner ? 0 : hca_parser_require_protocol(p, IPPROTO_GRE);

	if (ret == 0 && !p->inner && hca_parser_masks(p, 0, 32) &&
	    hca_bits_get(p->value.bytes, 0, 32) == 0)
		ret = hca_parser_exclude_fragments(p);
	if (ret == 0)
		ret = hca_tunnel_enter(p, HCA_MATCH_GRE, "GRE");
	return ret != 0 ? ret : hca_parser_copy(p, gre_fields);
}

static int
take_gre_key(struct hca_parser *p)
{
	int ret = need_item(p, HCA_MATCH_GRE_KEY, "GRE_KEY");

	if (ret == 0)
		ret = hca_parser_require(p, HCA_FIELD_GRE_K_PRESENT, 1,
					 "the K bit in gre.c_rsvd0_ver");
	return ret != 0 ? ret : hca_parser_copy(p, gre_key_fields);
}

static int
take_nvgre(struct hca_parser *p)
{
	const uint32_t fixed = (uint32_t)NVGRE_FLAGS << 16 | RTE_ETHER_TYPE_TEB;
	int ret = p->inner ? 0 : hca_parser_require_protocol(p, IPPROTO_GRE);

	if (ret == 0)
		ret = hca_tunnel_enter(p, HCA_MATCH_GRE, "NVGRE");
	if (ret == 0)
		ret = need_item(p, HCA_MATCH_GRE_KEY, "NVGRE");
	if (ret == 0)
		ret = hca_parser_copy(p, nvgre_fields);
	if (ret != 0)
		return ret;
	if ((fixed & hca_bits_get(p->mask.bytes, 0, 32)) != hca_bits_get(p->value.bytes, 0, 32))
		return hca_parser_contradict(p, "nvgre.c_k_s_rsvd0_ver is always 0x2000, and "
						"nvgre.protocol 0x6558; unmask them, or use GRE");
	hca_match_set(p->match, HCA_FIELD_GRE_C_PRESENT, 0, 1);
	hca_match_set(p->match, HCA_FIELD_GRE_K_PRESENT, 1, 1);
	hca_match_set(p->match, HCA_FIELD_GRE_S_PRESENT, 0, 1);
	hca_match_set(p->match, HCA_FIELD_GRE_PROTOCOL, RTE_ETHER_TYPE_TEB, UINT16_MAX);
	return 0;
}

static int
take_mpls_over_gre(struct hca_parser *p)
{
	int ret = need_item(p, HCA_MATCH_MPLS_OVER_GRE, "MPLS over GRE");

	if (ret == 0)
		ret = hca_tunnel_carry(p, RTE_ETHER_TYPE_MPLS);
	return ret != 0 ? ret : hca_parser_copy(p, mpls_over_gre_fields);
}

static int
take_mpls(struct hca_parser *p)
{
	const enum hca_field type = HCA_FIELD_ETHERTYPE;
	int ret = 0;

	if (p->stage == HCA_AT_UDP)
		return take_udp_tunnel(p, HCA_MATCH_MPLS_OVER_UDP, "MPLS over UDP", MPLS_UDP_PORT,
				       mpls_over_udp_fields);
	if ((p->stage & HCA_AT_L2) == 0)
		return take_mpls_over_gre(p);
	if (p->inner)
		return refuse_second_tunnel(p, "MPLS");
	p->next_stage = HCA_AT_END;
	/* Without a mask the EtherType says it all. */
	if (hca_parser_masks(p, 0, 32))
		ret = need_item(p, HCA_MATCH_MPLS, "the fields of MPLS");
	if (ret == 0)
		ret = hca_parser_require(p, type, RTE_ETHER_TYPE_MPLS,
					 p->stage == HCA_AT_ETH ? "eth.hdr.ether_type"
								: "vlan.hdr.eth_proto");
	return ret != 0 ? ret : hca_parser_copy(p, mpls_fields);
}

static const rte_be32_t whole_gre_key = RTE_BE32(UINT32_MAX);

const struct hca_item_kind hca_tunnel_items[] = {
	HCA_ITEM_KIND(VXLAN, vxlan, take_vxlan, HCA_AT_VXLAN, HCA_AT_UDP, "follow UDP"),
	HCA_ITEM_KIND(VXLAN_GPE, vxlan_gpe, take_vxlan_gpe, HCA_AT_VXLAN_GPE, HCA_AT_UDP,
		      "follow UDP"),
	HCA_ITEM_KIND(GENEVE, geneve, take_geneve, HCA_AT_GENEVE, HCA_AT_UDP, "follow UDP"),
	HCA_ITEM_KIND(GTP, gtp, take_gtp, HCA_AT_GTP, HCA_AT_UDP, "follow UDP"),
	HCA_ITEM_KIND(GTPU, gtp, take_gtp, HCA_AT_GTP, HCA_AT_UDP, "follow UDP"),
	HCA_ITEM_KIND(GRE, gre, take_gre, HCA_AT_GRE, HCA_AT_IP, "follow IPV4 or IPV6"),
	{RTE_FLOW_ITEM_TYPE_GRE_KEY, HCA_AT_GRE_KEY, HCA_AT_GRE, "GRE_KEY must follow GRE",
	 &whole_gre_key, sizeof(whole_gre_key), take_gre_key},
	HCA_ITEM_KIND(NVGRE, nvgre, take_nvgre, HCA_AT_VXLAN, HCA_AT_IP, "follow IPV4 or IPV6"),
	HCA_ITEM_KIND(MPLS, mpls, take_mpls, HCA_AT_MPLS_TUNNEL,
		      HCA_AT_L2 | HCA_AT_UDP | HCA_AT_GRE | HCA_AT_GRE_KEY,
		      "follow ETH, VLAN, UDP or GRE; the adapter reads one label"),
	{0},
};
