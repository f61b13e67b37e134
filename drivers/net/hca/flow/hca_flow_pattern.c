/* SPDX-License-Identifier: BSD-3-Clause */

#include <netinet/in.h>

#include "flow/hca_flow_pattern.h"
#include "verbs/hca_device.h"
#include "verbs/hca_match.h"

#define VLAN_DEI RTE_BE16(0x1000)
#define IPV6_VERSION_MASK 0xf0000000u

/* What the items so far end with. */
enum stage {
	AT_START = 0x01,
	AT_ETH = 0x02,
	AT_VLAN = 0x04,
	AT_IP = 0x08,
	AT_TCP = 0x10,
	AT_UDP = 0x20,
	AT_VXLAN = 0x40,
	AT_GRE = 0x80,
};

union item_data {
	struct rte_flow_item_eth eth;
	struct rte_flow_item_vlan vlan;
	struct rte_flow_item_ipv4 ipv4;
	struct rte_flow_item_ipv6 ipv6;
	struct rte_flow_item_tcp tcp;
	struct rte_flow_item_udp udp;
	struct rte_flow_item_vxlan vxlan;
	struct rte_flow_item_gre gre;
};

struct parser {
	struct hca_match *match;
	struct hca_headers *layer;
	enum stage stage;
	bool outer_tagged, inner_tagged;
	uint32_t tunnels;
	const struct rte_flow_item *item;
	union item_data value, mask; /* of the item; the value lies within the mask */
	struct rte_flow_error *error;
};

struct field {
	size_t offset, size;
	const char *refusal; /* of a mask, or NULL if the adapter matches the field */
	const char *no_range;
};

#define FIELD(item, member, refusal)                                                     \
	{                                                                                \
		offsetof(struct rte_flow_item_##item, member),                           \
			RTE_SIZEOF_FIELD(struct rte_flow_item_##item, member), refusal,  \
			"verbs cannot match a range of " #item "." #member "; use masks" \
	}
#define CANNOT_MATCH(name) "verbs cannot match " name "; leave it out of the mask"
#define MATCHED(item, member) FIELD(item, member, NULL)
#define REFUSED(item, member) FIELD(item, member, CANNOT_MATCH(#item "." #member))

static const struct field eth_fields[] = {
	MATCHED(eth, hdr.dst_addr),
	MATCHED(eth, hdr.src_addr),
	MATCHED(eth, hdr.ether_type),
	{0},
};
static const struct field vlan_fields[] = {
	MATCHED(vlan, hdr.vlan_tci),
	MATCHED(vlan, hdr.eth_proto),
	{0},
};
static const struct field ipv4_fields[] = {
	REFUSED(ipv4, hdr.version_ihl),
	MATCHED(ipv4, hdr.type_of_service),
	REFUSED(ipv4, hdr.total_length),
	REFUSED(ipv4, hdr.packet_id),
	REFUSED(ipv4, hdr.fragment_offset),
	REFUSED(ipv4, hdr.time_to_live),
	MATCHED(ipv4, hdr.next_proto_id),
	REFUSED(ipv4, hdr.hdr_checksum),
	MATCHED(ipv4, hdr.src_addr),
	MATCHED(ipv4, hdr.dst_addr),
	{0},
};
static const struct field ipv6_fields[] = {
	MATCHED(ipv6, hdr.vtc_flow),
	REFUSED(ipv6, hdr.payload_len),
	MATCHED(ipv6, hdr.proto),
	REFUSED(ipv6, hdr.hop_limits),
	MATCHED(ipv6, hdr.src_addr),
	MATCHED(ipv6, hdr.dst_addr),
	{0},
};
static const struct field tcp_fields[] = {
	MATCHED(tcp, hdr.src_port), MATCHED(tcp, hdr.dst_port),
	REFUSED(tcp, hdr.sent_seq), REFUSED(tcp, hdr.recv_ack),
	REFUSED(tcp, hdr.data_off), REFUSED(tcp, hdr.tcp_flags),
	REFUSED(tcp, hdr.rx_win),   REFUSED(tcp, hdr.cksum),
	REFUSED(tcp, hdr.tcp_urp),  {0},
};
static const struct field udp_fields[] = {
	MATCHED(udp, hdr.src_port),
	MATCHED(udp, hdr.dst_port),
	REFUSED(udp, hdr.dgram_len),
	REFUSED(udp, hdr.dgram_cksum),
	{0},
};
static const struct field vxlan_fields[] = {
	REFUSED(vxlan, flags),
	REFUSED(vxlan, rsvd0),
	MATCHED(vxlan, vni),
	REFUSED(vxlan, rsvd1),
	{0},
};
static const struct field gre_fields[] = {
	REFUSED(gre, c_rsvd0_ver),
	MATCHED(gre, protocol),
	{0},
};

static int
refuse(const struct parser *p, int code, enum rte_flow_error_type type, const char *message)
{
	rte_flow_error_set(p->error, code, type, p->item, message);
	return -code;
}

static int
refuse_mask(const struct parser *p, const char *message)
{
	return refuse(p, ENOTSUP, RTE_FLOW_ERROR_TYPE_ITEM_MASK, message);
}

static int
refuse_value(const struct parser *p, const char *message)
{
	return refuse(p, ENOTSUP, RTE_FLOW_ERROR_TYPE_ITEM_SPEC, message);
}

static int
contradiction(const struct parser *p, const char *message)
{
	return refuse(p, EINVAL, RTE_FLOW_ERROR_TYPE_ITEM, message);
}

static bool
admits(rte_be16_t value, rte_be16_t mask, uint16_t wanted)
{
	return (rte_cpu_to_be_16(wanted) & mask) == value;
}

static bool
admits_tag(rte_be16_t type, rte_be16_t mask)
{
	return mask != 0 &&
	       (admits(type, mask, RTE_ETHER_TYPE_VLAN) || admits(type, mask, RTE_ETHER_TYPE_QINQ));
}

static bool *
tagged(struct parser *p)
{
	return p->layer == &p->match->outer ? &p->outer_tagged : &p->inner_tagged;
}

/* The header that follows a GRE header says what its protocol is. */
static int
follow_gre(struct parser *p, uint16_t protocol)
{
	if (p->stage != AT_GRE)
		return 0;
	if (!admits(p->match->gre.protocol, p->match->gre_mask.protocol, protocol))
		return contradiction(p, "gre.protocol excludes this item; change or unmask it");
	p->match->gre.protocol = rte_cpu_to_be_16(protocol);
	p->match->gre_mask.protocol = UINT16_MAX;
	return 0;
}

/* The adapter compares the EtherType behind any tags, so a TPID can only mean "tagged". */
static int
take_eth(struct parser *p)
{
	const struct rte_flow_item_eth *value = &p->value.eth, *mask = &p->mask.eth;
	const struct rte_flow_item_eth *last = p->item->last;
	struct hca_headers *h = p->layer;

	if (mask->has_vlan && !value->has_vlan)
		return refuse_mask(p,
				   last != NULL && last->has_vlan
					   ? CANNOT_MATCH("a range of eth.has_vlan")
					   : CANNOT_MATCH("untagged frames only (eth.has_vlan 0)"));
	*tagged(p) = value->has_vlan;
	memcpy(h->eth.dst_mac, &value->hdr.dst_addr, RTE_ETHER_ADDR_LEN);
	memcpy(h->eth_mask.dst_mac, &mask->hdr.dst_addr, RTE_ETHER_ADDR_LEN);
	memcpy(h->eth.src_mac, &value->hdr.src_addr, RTE_ETHER_ADDR_LEN);
	memcpy(h->eth_mask.src_mac, &mask->hdr.src_addr, RTE_ETHER_ADDR_LEN);
	if (mask->hdr.ether_type == UINT16_MAX &&
	    value->hdr.ether_type == RTE_BE16(RTE_ETHER_TYPE_VLAN)) {
		*tagged(p) = true;
	} else if (admits_tag(value->hdr.ether_type, mask->hdr.ether_type)) {
		return refuse_value(p,
				    "the only TPID that verbs can match in eth.hdr.ether_type is "
				    "0x8100, with a full mask");
	} else {
		h->eth.ether_type = value->hdr.ether_type;
		h->eth_mask.ether_type = mask->hdr.ether_type;
	}
	return follow_gre(p, RTE_ETHER_TYPE_TEB);
}

static int
take_vlan(struct parser *p)
{
	const struct rte_flow_item_vlan *value = &p->value.vlan, *mask = &p->mask.vlan;
	struct hca_headers *h = p->layer;

	if (h->eth_mask.ether_type != 0)
		return contradiction(
			p, "eth.hdr.ether_type excludes a tag; give 0x8100, or unmask it");
	if (mask->has_more_vlan)
		return refuse_mask(p, CANNOT_MATCH("vlan.has_more_vlan"));
	/*
	 * The adapter reads the type behind the last tag, so it would match double-tagged frames
	 * too.
	 */
	if (mask->hdr.eth_proto != 0)
		return refuse_mask(
			p, CANNOT_MATCH("the type behind the first tag (vlan.hdr.eth_proto)"));
	*tagged(p) = true;
	h->eth.vlan_tag = value->hdr.vlan_tci;
	h->eth_mask.vlan_tag = mask->hdr.vlan_tci;
	return 0;
}

static int
begin_ip(struct parser *p, uint8_t version, uint16_t type)
{
	struct hca_headers *h = p->layer;

	if (!admits(h->eth.ether_type, h->eth_mask.ether_type, type))
		return contradiction(p,
				     "eth.hdr.ether_type excludes this item; change or unmask it");
	h->eth.ether_type = h->eth_mask.ether_type = 0;
	h->ip_version = version;
	return follow_gre(p, type);
}

static int
require_protocol(struct parser *p, uint8_t protocol)
{
	struct hca_headers *h = p->layer;
	uint8_t *value = h->ip_version == 4 ? &h->ipv4.proto : &h->ipv6.next_hdr;
	uint8_t *mask = h->ip_version == 4 ? &h->ipv4_mask.proto : &h->ipv6_mask.next_hdr;

	if ((h->l4 != 0 && h->l4 != protocol) || (*mask != 0 && *value != protocol))
		return contradiction(p, "ipv4.hdr.next_proto_id or ipv6.hdr.proto excludes this "
					"item; change or unmask it");
	if (protocol == IPPROTO_TCP || protocol == IPPROTO_UDP) {
		h->l4 = protocol;
	} else {
		*value = protocol;
		*mask = UINT8_MAX;
	}
	return 0;
}

static int
take_ipv4(struct parser *p)
{
	const struct rte_ipv4_hdr *value = &p->value.ipv4.hdr, *mask = &p->mask.ipv4.hdr;
	struct hca_headers *h = p->layer;
	int ret = begin_ip(p, 4, RTE_ETHER_TYPE_IPV4);

	h->ipv4.src_ip = value->src_addr;
	h->ipv4_mask.src_ip = mask->src_addr;
	h->ipv4.dst_ip = value->dst_addr;
	h->ipv4_mask.dst_ip = mask->dst_addr;
	h->ipv4.tos = value->type_of_service;
	h->ipv4_mask.tos = mask->type_of_service;
	if (ret != 0 || mask->next_proto_id == 0)
		return ret;
	if (mask->next_proto_id != UINT8_MAX)
		return refuse_mask(p, "ipv4.hdr.next_proto_id needs a full mask or none");
	return require_protocol(p, value->next_proto_id);
}

static void
copy_ipv6(struct hca_ipv6_match *filter, const struct rte_ipv6_hdr *header)
{
	uint32_t word = rte_be_to_cpu_32(header->vtc_flow);

	memcpy(filter->src_ip, &header->src_addr, sizeof(filter->src_ip));
	memcpy(filter->dst_ip, &header->dst_addr, sizeof(filter->dst_ip));
	filter->flow_label = rte_cpu_to_be_32(word & RTE_IPV6_HDR_FL_MASK);
	filter->traffic_class = (uint8_t)(word >> RTE_IPV6_HDR_TC_SHIFT);
}

static int
take_ipv6(struct parser *p)
{
	const struct rte_ipv6_hdr *value = &p->value.ipv6.hdr, *mask = &p->mask.ipv6.hdr;
	const struct rte_flow_item_ipv6 *flags = &p->mask.ipv6;
	int ret = begin_ip(p, 6, RTE_ETHER_TYPE_IPV6);

	if (ret != 0)
		return ret;
	if (flags->has_frag_ext)
		return refuse_mask(p, CANNOT_MATCH("ipv6.has_frag_ext"));
	if (flags->has_hop_ext || flags->has_route_ext || flags->has_auth_ext ||
	    flags->has_esp_ext || flags->has_dest_ext || flags->has_mobil_ext ||
	    flags->has_hip_ext || flags->has_shim6_ext)
		return refuse_mask(p, CANNOT_MATCH("ipv6.has_*_ext"));
	if ((value->vtc_flow ^ RTE_BE32(6u << 28)) & mask->vtc_flow & RTE_BE32(IPV6_VERSION_MASK))
		return contradiction(
			p, "the version in ipv6.hdr.vtc_flow is not 6; change or unmask it");
	copy_ipv6(&p->layer->ipv6, value);
	copy_ipv6(&p->layer->ipv6_mask, mask);
	if (mask->proto == 0)
		return 0;
	if (mask->proto != UINT8_MAX)
		return refuse_mask(p, "ipv6.hdr.proto needs a full mask or none");
	/* The adapter skips these extension headers, and compares the protocol behind them. */
	if (value->proto == IPPROTO_HOPOPTS || value->proto == IPPROTO_ROUTING ||
	    value->proto == IPPROTO_FRAGMENT || value->proto == IPPROTO_AH ||
	    value->proto == IPPROTO_DSTOPTS)
		return refuse_value(p, CANNOT_MATCH("an extension header in ipv6.hdr.proto"));
	return require_protocol(p, value->proto);
}

/* Both headers start with the ports. */
static int
take_ports(struct parser *p)
{
	p->layer->ports.src_port = p->value.udp.hdr.src_port;
	p->layer->ports_mask.src_port = p->mask.udp.hdr.src_port;
	p->layer->ports.dst_port = p->value.udp.hdr.dst_port;
	p->layer->ports_mask.dst_port = p->mask.udp.hdr.dst_port;
	return require_protocol(p, p->item->type == RTE_FLOW_ITEM_TYPE_TCP ? IPPROTO_TCP
									   : IPPROTO_UDP);
}

static int
enter_tunnel(struct parser *p, uint32_t tunnel)
{
	if (p->layer == &p->match->inner)
		return refuse(p, ENOTSUP, RTE_FLOW_ERROR_TYPE_ITEM,
			      "the adapter parses one tunnel; leave the second out");
	if ((p->tunnels & tunnel) == 0)
		return refuse(p, ENOTSUP, RTE_FLOW_ERROR_TYPE_ITEM,
			      "the adapter does not parse this tunnel; match the outer headers");
	p->layer = &p->match->inner;
	return 0;
}

/* A VNI alone would also match packets that have none, so the port is always matched. */
static int
take_vxlan(struct parser *p)
{
	struct hca_headers *outer = &p->match->outer;

	if (!admits(outer->ports.dst_port, outer->ports_mask.dst_port, RTE_VXLAN_DEFAULT_PORT))
		return refuse_value(p,
				    "the adapter parses VXLAN only where udp.hdr.dst_port is 4789");
	outer->ports.dst_port = RTE_BE16(RTE_VXLAN_DEFAULT_PORT);
	outer->ports_mask.dst_port = UINT16_MAX;
	p->match->vxlan.tunnel_id =
		rte_cpu_to_be_32(rte_be_to_cpu_32(p->value.vxlan.hdr.vx_vni) >> 8);
	p->match->vxlan_mask.tunnel_id =
		rte_cpu_to_be_32(rte_be_to_cpu_32(p->mask.vxlan.hdr.vx_vni) >> 8);
	return enter_tunnel(p, HCA_TUNNEL_VXLAN);
}

static int
take_gre(struct parser *p)
{
	int ret = require_protocol(p, IPPROTO_GRE);

	p->match->gre.protocol = p->value.gre.protocol;
	p->match->gre_mask.protocol = p->mask.gre.protocol;
	return ret != 0 ? ret : enter_tunnel(p, HCA_TUNNEL_GRE);
}

struct item_kind {
	enum rte_flow_item_type type;
	enum stage stage;
	unsigned int follows;
	const char *misplaced;
	const void *default_mask;
	size_t size;
	const struct field *fields;
	int (*take)(struct parser *p);
};

#define KIND(type, item, take, stage, follows, place)                                      \
	{                                                                                  \
		RTE_FLOW_ITEM_TYPE_##type, stage, follows, #type " must " place,           \
			&rte_flow_item_##item##_mask, sizeof(struct rte_flow_item_##item), \
			item##_fields, take                                                \
	}
#define BEFORE_IP (AT_START | AT_ETH | AT_VLAN | AT_GRE)

static const struct item_kind kinds[] = {
	KIND(ETH, eth, take_eth, AT_ETH, AT_START | AT_VXLAN | AT_GRE,
	     "come first, or follow VXLAN or GRE"),
	KIND(VLAN, vlan, take_vlan, AT_VLAN, AT_START | AT_ETH, "follow ETH; verbs match one tag"),
	KIND(IPV4, ipv4, take_ipv4, AT_IP, BEFORE_IP, "follow ETH, VLAN or GRE"),
	KIND(IPV6, ipv6, take_ipv6, AT_IP, BEFORE_IP, "follow ETH, VLAN or GRE"),
	KIND(TCP, tcp, take_ports, AT_TCP, AT_IP, "follow IPV4 or IPV6"),
	KIND(UDP, udp, take_ports, AT_UDP, AT_IP, "follow IPV4 or IPV6"),
	KIND(VXLAN, vxlan, take_vxlan, AT_VXLAN, AT_UDP, "follow UDP"),
	KIND(GRE, gre, take_gre, AT_GRE, AT_IP, "follow IPV4 or IPV6"),
};

/* A field of last that is 0, or equal to the value, asks for no range. */
static int
check_field(const struct parser *p, const struct field *field)
{
	const uint8_t *value = (const uint8_t *)&p->value, *mask = (const uint8_t *)&p->mask;
	const uint8_t *last = p->item->last != NULL ? p->item->last : value;
	bool masked = false, has_last = false, differs = false;

	for (size_t i = field->offset; i < field->offset + field->size; i++) {
		masked |= mask[i] != 0;
		has_last |= last[i] != 0;
		differs |= (last[i] & mask[i]) != value[i];
	}
	if (masked && field->refusal != NULL)
		return refuse_mask(p, field->refusal);
	if (has_last && differs)
		return refuse(p, ENOTSUP, RTE_FLOW_ERROR_TYPE_ITEM_LAST, field->no_range);
	return 0;
}

static int
read_item(struct parser *p, const struct item_kind *kind)
{
	const struct rte_flow_item *item = p->item;
	uint8_t *value = (uint8_t *)&p->value, *mask = (uint8_t *)&p->mask;
	int ret = 0;

	memset(value, 0, sizeof(p->value));
	memset(mask, 0, sizeof(p->mask));
	if (item->spec == NULL && (item->mask != NULL || item->last != NULL))
		return refuse(p, EINVAL, RTE_FLOW_ERROR_TYPE_ITEM_SPEC,
			      "the item has a mask or last, but no spec; give one");
	if (item->spec == NULL)
		return 0;
	memcpy(mask, item->mask != NULL ? item->mask : kind->default_mask, kind->size);
	for (size_t i = 0; i < kind->size; i++)
		value[i] = ((const uint8_t *)item->spec)[i] & mask[i];
	for (const struct field *field = kind->fields; field->size != 0 && ret == 0; field++)
		ret = check_field(p, field);
	return ret;
}

static int
take_item(struct parser *p)
{
	const struct item_kind *kind = kinds;
	int ret;

	while (kind->type != p->item->type)
		if (++kind == kinds + RTE_DIM(kinds))
			return refuse(p, ENOTSUP, RTE_FLOW_ERROR_TYPE_ITEM,
				      "the item's type is not offered; use ETH, VLAN, IPV4, IPV6, "
				      "TCP, UDP, VXLAN and GRE");
	if ((kind->follows & p->stage) == 0)
		return refuse(p, ENOTSUP, RTE_FLOW_ERROR_TYPE_ITEM, kind->misplaced);
	ret = read_item(p, kind);
	if (ret == 0)
		ret = kind->take(p);
	p->stage = kind->stage;
	return ret;
}

/* Verbs ask for a tag only by matching some bit of it, so "any tag" is both values of one bit. */
static void
require_tag(struct hca_pattern *pattern, bool inner)
{
	const unsigned int count = pattern->count;

	for (unsigned int i = 0; i < count; i++) {
		struct hca_match *clear = &pattern->matches[i], *set = clear + count;

		(inner ? &clear->inner : &clear->outer)->eth_mask.vlan_tag = VLAN_DEI;
		memcpy(set, clear, sizeof(*set));
		(inner ? &set->inner : &set->outer)->eth.vlan_tag = VLAN_DEI;
	}
	pattern->count *= 2;
}

int
hca_pattern_parse(const struct rte_flow_item *items, uint32_t tunnels, struct hca_pattern *pattern,
		  struct rte_flow_error *error)
{
	struct hca_match *match = &pattern->matches[0];
	struct parser p = {
		.match = match,
		.layer = &match->outer,
		.stage = AT_START,
		.tunnels = tunnels,
		.error = error,
	};

	memset(pattern, 0, sizeof(*pattern));
	if (items == NULL)
		return refuse(&p, EINVAL, RTE_FLOW_ERROR_TYPE_ITEM_NUM,
			      "the pattern is NULL; give at least END");
	for (p.item = items; p.item->type != RTE_FLOW_ITEM_TYPE_END; p.item++) {
		int ret = p.item->type != RTE_FLOW_ITEM_TYPE_VOID ? take_item(&p) : 0;

		if (ret != 0)
			return ret;
	}
	pattern->tunnel = p.layer == &match->inner;
	pattern->count = 1;
	if (p.outer_tagged && match->outer.eth_mask.vlan_tag == 0)
		require_tag(pattern, false);
	if (p.inner_tagged && match->inner.eth_mask.vlan_tag == 0)
		require_tag(pattern, true);
	return 0;
}
