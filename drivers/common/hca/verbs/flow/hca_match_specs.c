/* SPDX-License-Identifier: BSD-3-Clause */

#include <limits.h>
#include <netinet/in.h>

#include <rte_byteorder.h>

#include "verbs/flow/hca_match_specs.h"
#include "verbs/hca_verbs.h"

/* Each field leaves the rest as a specification takes it, so what remains cannot be said. */
struct emitter {
	struct hca_match rest;
	struct hca_match_specs *specs;
};

static void
take_bytes(struct emitter *e, enum hca_field field, void *value, void *mask)
{
	const unsigned int start = hca_field_offset(field) / CHAR_BIT;
	const unsigned int size = hca_field_width(field) / CHAR_BIT;

	memcpy(value, &e->rest.value[start], size);
	memcpy(mask, &e->rest.mask[start], size);
	memset(&e->rest.mask[start], 0, size);
}

static void
take_number(struct emitter *e, enum hca_field field, rte_be32_t *value, rte_be32_t *mask)
{
	*value = rte_cpu_to_be_32(hca_match_value(&e->rest, field));
	*mask = rte_cpu_to_be_32(hca_match_mask(&e->rest, field));
	hca_match_set(&e->rest, field, 0, 0);
}

static bool
take_if(struct emitter *e, enum hca_field field, uint32_t value)
{
	if (!hca_match_is(&e->rest, field, value))
		return false;
	hca_match_set(&e->rest, field, 0, 0);
	return true;
}

static void
append(struct emitter *e, const void *spec, uint16_t size)
{
	memcpy(&e->specs->bytes[e->specs->size], spec, size);
	e->specs->size += size;
	e->specs->count++;
}

/* The kernel refuses a specification whose padding is not zero. */
#define SPEC(kind, spec_type, inner)                                                              \
	struct ibv_flow_spec_##kind spec;                                                         \
	memset(&spec, 0, sizeof(spec));                                                           \
	spec.type = (enum ibv_flow_spec_type)((spec_type) | ((inner) ? IBV_FLOW_SPEC_INNER : 0)); \
	spec.size = sizeof(spec)
#define TAKE(field, member) take_bytes(e, field, &spec.val.member, &spec.mask.member)

/* The kernel asks for an 802.1Q tag exactly when the TCI has a mask. */
static void
emit_eth(struct emitter *e, bool inner)
{
	static const struct ibv_flow_eth_filter any;
	SPEC(eth, IBV_FLOW_SPEC_ETH, inner);

	TAKE(HCA_FIELD(DMAC, inner), dst_mac);
	TAKE(HCA_FIELD(SMAC, inner), src_mac);
	TAKE(HCA_FIELD(ETHERTYPE, inner), ether_type);
	if (hca_match_mask(&e->rest, HCA_FIELD(FIRST_TCI, inner)) != 0 &&
	    take_if(e, HCA_FIELD(CVLAN_TAG, inner), 1))
		TAKE(HCA_FIELD(FIRST_TCI, inner), vlan_tag);
	if (!inner || hca_match_mask(&e->rest, HCA_FIELD_INNER_IP_VERSION) != 0 ||
	    memcmp(&spec.mask, &any, sizeof(any)) != 0)
		append(e, &spec, sizeof(spec));
}

/* The kernel takes only a whole protocol. TCP and UDP have specifications of their own. */
static bool
is_other_protocol(const struct emitter *e, bool inner)
{
	const enum hca_field field = HCA_FIELD(IP_PROTOCOL, inner);
	const uint32_t protocol = hca_match_value(&e->rest, field);

	return hca_match_is(&e->rest, field, protocol) && protocol != IPPROTO_TCP &&
	       protocol != IPPROTO_UDP;
}

static void
emit_ipv4(struct emitter *e, bool inner)
{
	SPEC(ipv4_ext, IBV_FLOW_SPEC_IPV4_EXT, inner);

	TAKE(HCA_FIELD(SRC_IPV4, inner), src_ip);
	TAKE(HCA_FIELD(DST_IPV4, inner), dst_ip);
	TAKE(HCA_FIELD(IP_TOS, inner), tos);
	if (is_other_protocol(e, inner))
		TAKE(HCA_FIELD(IP_PROTOCOL, inner), proto);
	append(e, &spec, sizeof(spec));
}

static void
emit_ipv6(struct emitter *e, bool inner)
{
	SPEC(ipv6, IBV_FLOW_SPEC_IPV6, inner);

	TAKE(HCA_FIELD(SRC_IPV6, inner), src_ip);
	TAKE(HCA_FIELD(DST_IPV6, inner), dst_ip);
	TAKE(HCA_FIELD(IP_TOS, inner), traffic_class);
	take_number(e, HCA_FIELD(IPV6_FLOW_LABEL, inner), &spec.val.flow_label,
		    &spec.mask.flow_label);
	if (is_other_protocol(e, inner))
		TAKE(HCA_FIELD(IP_PROTOCOL, inner), next_hdr);
	append(e, &spec, sizeof(spec));
}

static void
emit_ports(struct emitter *e, bool tcp, bool inner)
{
	SPEC(tcp_udp, tcp ? IBV_FLOW_SPEC_TCP : IBV_FLOW_SPEC_UDP, inner);

	TAKE(tcp ? HCA_FIELD(TCP_SPORT, inner) : HCA_FIELD(UDP_SPORT, inner), src_port);
	TAKE(tcp ? HCA_FIELD(TCP_DPORT, inner) : HCA_FIELD(UDP_DPORT, inner), dst_port);
	append(e, &spec, sizeof(spec));
}

static void
emit_headers(struct emitter *e, bool inner)
{
	emit_eth(e, inner);
	if (take_if(e, HCA_FIELD(IP_VERSION, inner), 4))
		emit_ipv4(e, inner);
	else if (take_if(e, HCA_FIELD(IP_VERSION, inner), 6))
		emit_ipv6(e, inner);
	if (take_if(e, HCA_FIELD(IP_PROTOCOL, inner), IPPROTO_TCP))
		emit_ports(e, true, inner);
	else if (take_if(e, HCA_FIELD(IP_PROTOCOL, inner), IPPROTO_UDP))
		emit_ports(e, false, inner);
}

static void
emit_vxlan(struct emitter *e)
{
	SPEC(tunnel, IBV_FLOW_SPEC_VXLAN_TUNNEL, false);

	take_number(e, HCA_FIELD_VXLAN_VNI, &spec.val.tunnel_id, &spec.mask.tunnel_id);
	append(e, &spec, sizeof(spec));
}

static void
emit_gre(struct emitter *e)
{
	SPEC(gre, IBV_FLOW_SPEC_GRE, false);

	TAKE(HCA_FIELD_GRE_PROTOCOL, protocol);
	append(e, &spec, sizeof(spec));
}

bool
hca_match_to_specs(const struct hca_match *match, struct hca_match_specs *specs)
{
	struct emitter e = {.rest = *match, .specs = specs};

	specs->size = specs->count = 0;
	emit_headers(&e, false);
	if (hca_match_mask(match, HCA_FIELD_VXLAN_VNI) != 0)
		emit_vxlan(&e);
	if (hca_match_mask(match, HCA_FIELD_GRE_PROTOCOL) != 0)
		emit_gre(&e);
	emit_headers(&e, true);
	return hca_match_criteria(&e.rest) == 0;
}
