/* SPDX-License-Identifier: BSD-3-Clause */

#include <netinet/in.h>

#include "flow/pattern/hca_network_items.h"
#include "flow/pattern/hca_tunnel_items.h"

#define FRAGMENT_BITS (RTE_IPV4_HDR_MF_FLAG | RTE_IPV4_HDR_OFFSET_MASK)
#define VERSION_BITS 4

static const struct hca_item_field ipv4_fields[] = {
	HCA_ITEM_FIELD(OWN, "the version in ipv4.hdr.version_ihl", 0, 4),
	HCA_ITEM_FIELD(REFUSED, "the length in ipv4.hdr.version_ihl", 4, 4),
	{HCA_USE_RANGE, "ipv4.hdr.type_of_service", 8, 8, HCA_LAYERED(IP_TOS), 0, 0},
	HCA_ITEM_FIELD(REFUSED, "ipv4.hdr.total_length", 16, 16),
	HCA_ITEM_FIELD(REFUSED, "ipv4.hdr.packet_id", 32, 16),
	{HCA_USE_OWN_RANGE, "ipv4.hdr.fragment_offset", 48, 16, HCA_SINGLE(NONE), 0,
	 HCA_MATCH_FRAG},
	{HCA_USE_RANGE, "ipv4.hdr.time_to_live", 64, 8, HCA_LAYERED(TTL_HOPLIMIT), 0,
	 HCA_MATCH_TTL},
	{HCA_USE_RANGE, "ipv4.hdr.next_proto_id", 72, 8, HCA_LAYERED(IP_PROTOCOL), 0, 0},
	HCA_ITEM_FIELD(REFUSED, "ipv4.hdr.hdr_checksum", 80, 16),
	{HCA_USE_RANGE, "ipv4.hdr.src_addr", 96, 32, HCA_LAYERED(SRC_IPV4), 0, 0},
	{HCA_USE_RANGE, "ipv4.hdr.dst_addr", 128, 32, HCA_LAYERED(DST_IPV4), 0, 0},
	HCA_ITEM_END,
};

static const struct hca_item_field ipv6_fields[] = {
	HCA_ITEM_FIELD(OWN, "the version in ipv6.hdr.vtc_flow", 0, 4),
	{HCA_USE_RANGE, "ipv6.hdr.vtc_flow", 4, 8, HCA_LAYERED(IP_TOS), 0, 0},
	{HCA_USE_RANGE, "ipv6.hdr.vtc_flow", 12, 20, HCA_LAYERED(IPV6_FLOW_LABEL), 0, 0},
	HCA_ITEM_FIELD(REFUSED, "ipv6.hdr.payload_len", 32, 16),
	HCA_ITEM_FIELD(OWN, "ipv6.hdr.proto", 48, 8),
	{HCA_USE_RANGE, "ipv6.hdr.hop_limits", 56, 8, HCA_LAYERED(TTL_HOPLIMIT), 0, HCA_MATCH_TTL},
	{HCA_USE_RANGE, "ipv6.hdr.src_addr", 64, 128, HCA_LAYERED(SRC_IPV6), 0, 0},
	{HCA_USE_RANGE, "ipv6.hdr.dst_addr", 192, 128, HCA_LAYERED(DST_IPV6), 0, 0},
	HCA_ITEM_END,
};

static const struct hca_item_field fragment_fields[] = {
	HCA_ITEM_FIELD(OWN, "ipv6_frag_ext.hdr.next_header", 0, 8),
	HCA_ITEM_FIELD(REFUSED, "ipv6_frag_ext.hdr.reserved", 8, 8),
	HCA_ITEM_FIELD(OWN_RANGE, "ipv6_frag_ext.hdr.frag_data", 16, 16),
	HCA_ITEM_FIELD(REFUSED, "ipv6_frag_ext.hdr.id", 32, 32),
	HCA_ITEM_END,
};

static int
enter_ip_in_ip(struct hca_parser *p, uint8_t version)
{
	int ret = hca_parser_require_protocol(p, version == 4 ? IPPROTO_IPIP : IPPROTO_IPV6);

	return ret != 0 ? ret : hca_tunnel_enter(p, HCA_MATCH_IP_IN_IP, "IP in IP");
}

static int
begin_ip(struct hca_parser *p, uint8_t version, const struct hca_item_field *fields)
{
	const uint16_t type = version == 4 ? RTE_ETHER_TYPE_IPV4 : RTE_ETHER_TYPE_IPV6;
	int ret = p->stage & HCA_AT_IP ? enter_ip_in_ip(p, version) : hca_tunnel_carry(p, type);

	if (ret == 0)
		ret = hca_parser_require(p, HCA_FIELD(ETHERTYPE, p->inner), type,
					 p->stage == HCA_AT_ETH ? "eth.hdr.ether_type"
								: "vlan.hdr.eth_proto");
	if (ret == 0)
		ret = hca_parser_copy(p, fields);
	if (ret != 0)
		return ret;
	if ((version & hca_bits_get(p->mask.bytes, 0, VERSION_BITS)) !=
	    hca_bits_get(p->value.bytes, 0, VERSION_BITS))
		return hca_parser_contradict(p, "%s is not %u; change or unmask it", fields[0].name,
					     version);
	/* The version says what the type would, and is what the kernel matches. */
	hca_match_set(p->match, HCA_FIELD(ETHERTYPE, p->inner), 0, 0);
	hca_match_set(p->match, HCA_FIELD(IP_VERSION, p->inner), version, UINT32_MAX);
	return 0;
}

/* The adapter knows only whether a packet is a fragment, which MF or an offset makes it. */
static int
take_fragment_offset(struct hca_parser *p)
{
	const uint16_t mask = rte_be_to_cpu_16(p->mask.ipv4.hdr.fragment_offset);
	const uint16_t low = rte_be_to_cpu_16(p->value.ipv4.hdr.fragment_offset);
	const uint16_t last = rte_be_to_cpu_16(p->last.ipv4.hdr.fragment_offset);
	const uint16_t high = last != 0 ? last : low;

	if (low == 0 && high == mask)
		return 0;
	if (mask != FRAGMENT_BITS || (high != 0 && (low != 1 || high != FRAGMENT_BITS)))
		return hca_parser_refuse_mask(
			p, "the adapter tells only fragments from whole packets; give "
			   "ipv4.hdr.fragment_offset mask 0x3fff, with spec 0 for whole packets or "
			   "spec 1 and last 0x3fff for fragments");
	hca_match_set(p->match, HCA_FIELD(FRAG, p->inner), low, 1);
	return 0;
}

static int
take_ipv4(struct hca_parser *p)
{
	const uint8_t mask = p->mask.ipv4.hdr.next_proto_id;
	int ret = begin_ip(p, 4, ipv4_fields);

	if (ret == 0 && ((mask != 0 && mask != UINT8_MAX) ||
			 hca_parser_range(p, HCA_FIELD(IP_PROTOCOL, p->inner)) != NULL))
		ret = hca_parser_need(p, HCA_MATCH_RAW, RTE_FLOW_ERROR_TYPE_ITEM_MASK,
				      "a part or a range of ipv4.hdr.next_proto_id");
	return ret != 0 ? ret : take_fragment_offset(p);
}

/* The adapter skips these extension headers, and compares the protocol behind them. */
static int
take_next_header(struct hca_parser *p, uint8_t value, uint8_t mask, const char *name)
{
	static const uint8_t skipped[] = {IPPROTO_HOPOPTS, IPPROTO_ROUTING, IPPROTO_FRAGMENT,
					  IPPROTO_AH, IPPROTO_DSTOPTS};
	const enum hca_field field = HCA_FIELD(IP_PROTOCOL, p->inner);
	const uint32_t old_value = hca_match_value(p->match, field);
	const uint32_t old_mask = hca_match_mask(p->match, field);

	if (mask == 0)
		return 0;
	for (size_t i = 0; i < RTE_DIM(skipped); i++)
		if ((skipped[i] & mask) == value)
			return hca_parser_refuse_value(
				p,
				"the adapter cannot match an extension header in %s; name the "
				"protocol behind them, or set ipv6.has_frag_ext",
				name);
	if (((old_value ^ value) & old_mask & mask) != 0)
		return hca_parser_contradict(p, "ipv6.hdr.proto excludes %s; unmask it", name);
	hca_match_set(p->match, field, old_value | value, old_mask | mask);
	return mask == UINT8_MAX ? 0
				 : hca_parser_need(p, HCA_MATCH_RAW, RTE_FLOW_ERROR_TYPE_ITEM_MASK,
						   "a part of ipv6.hdr.proto");
}

static bool
fragment_header_follows(const struct rte_flow_item *item)
{
	do
		item++;
	while (item->type == RTE_FLOW_ITEM_TYPE_VOID);
	return item->type == RTE_FLOW_ITEM_TYPE_IPV6_FRAG_EXT;
}

static int
take_ipv6(struct hca_parser *p)
{
	const struct rte_flow_item_ipv6 *value = &p->value.ipv6, *mask = &p->mask.ipv6;
	const int fragment = HCA_ITEM_FLAG(p, ipv6.has_frag_ext);
	int ret = begin_ip(p, 6, ipv6_fields);

	if (ret == 0 && fragment >= 0) {
		ret = hca_parser_need(p, HCA_MATCH_FRAG, RTE_FLOW_ERROR_TYPE_ITEM_MASK,
				      "ipv6.has_frag_ext");
		hca_match_set(p->match, HCA_FIELD(FRAG, p->inner), (uint32_t)fragment, 1);
	}
	if (ret != 0)
		return ret;
	if (mask->has_hop_ext || mask->has_route_ext || mask->has_auth_ext || mask->has_esp_ext ||
	    mask->has_dest_ext || mask->has_mobil_ext || mask->has_hip_ext || mask->has_shim6_ext)
		return hca_parser_refuse_mask(p, "of ipv6.has_*_ext the adapter can match only "
						 "has_frag_ext; leave the others out of the mask");
	/* Before IPV6_FRAG_EXT, this protocol only says what that item does. */
	if (mask->hdr.proto == UINT8_MAX && value->hdr.proto == IPPROTO_FRAGMENT &&
	    fragment_header_follows(p->item))
		return 0;
	return take_next_header(p, value->hdr.proto, mask->hdr.proto, "ipv6.hdr.proto");
}

static int
take_fragment_header(struct hca_parser *p)
{
	const uint32_t mask = hca_bits_get(p->mask.bytes, 16, 16);
	int ret = hca_parser_need(p, HCA_MATCH_FRAG, RTE_FLOW_ERROR_TYPE_ITEM, "IPV6_FRAG_EXT");

	if (ret == 0)
		ret = hca_parser_copy(p, fragment_fields);
	if (ret == 0)
		ret = hca_parser_require(p, HCA_FIELD(FRAG, p->inner), 1, "ipv6.has_frag_ext");
	if (ret != 0)
		return ret;
	if (hca_bits_get(p->value.bytes, 16, 16) != 0 ||
	    hca_bits_get(p->last.bytes, 16, 16) != mask)
		return hca_parser_refuse_mask(
			p, "the adapter cannot tell one fragment from another; leave "
			   "ipv6_frag_ext.hdr.frag_data out of the mask");
	return take_next_header(p, p->value.bytes[0], p->mask.bytes[0], fragment_fields[0].name);
}

#define BEFORE_IP                                                                  \
	(HCA_AT_START | HCA_AT_L2 | HCA_AT_IP | HCA_AT_TYPED_TUNNEL | HCA_AT_GTP | \
	 HCA_AT_MPLS_TUNNEL)
#define IP_PLACE \
	"follow ETH, VLAN, IPV4, IPV6, GRE, GENEVE, VXLAN_GPE, GTP, or MPLS over UDP or GRE"

/* DPDK gives this item no default mask. */
static const struct rte_flow_item_ipv6_frag_ext no_fragment_mask;

const struct hca_item_kind hca_network_items[] = {
	HCA_ITEM_KIND(IPV4, ipv4, take_ipv4, HCA_AT_IPV4, BEFORE_IP, IP_PLACE),
	HCA_ITEM_KIND(IPV6, ipv6, take_ipv6, HCA_AT_IPV6, BEFORE_IP, IP_PLACE),
	{RTE_FLOW_ITEM_TYPE_IPV6_FRAG_EXT, HCA_AT_FRAGMENT, HCA_AT_IPV6,
	 "IPV6_FRAG_EXT must follow IPV6", &no_fragment_mask, sizeof(no_fragment_mask),
	 take_fragment_header},
	{0},
};
