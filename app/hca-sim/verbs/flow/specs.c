/* SPDX-License-Identifier: BSD-3-Clause */

/* The commands for verbs' flows: from their specifications to a mask and a value, as in Linux. */

#include <net/ethernet.h>
#include <netinet/in.h>

#include <infiniband/verbs.h>

#include "device/packet/bytes.h"
#include "verbs/flow/flow.h"
#include "verbs/uverbs/command.h"

#define GROUP_BIT 1
#define MAX_SPECIFICATIONS 10
#define MAX_FLOW_LABEL 0xfffff
#define MAX_VXLAN_ID 0xffffff
#define FILTER_ALIGNMENT 4

union filter {
	struct ib_uverbs_flow_eth_filter eth;
	struct ib_uverbs_flow_ipv4_filter ipv4;
	struct ib_uverbs_flow_ipv6_filter ipv6;
	struct ib_uverbs_flow_tcp_udp_filter ports;
	struct ib_uverbs_flow_tunnel_filter vxlan;
	struct ib_uverbs_flow_gre_filter gre;
	struct ib_uverbs_flow_mpls_filter mpls;
	struct ib_uverbs_flow_spec_esp_filter esp;
};

struct specification {
	uint32_t type; /* without IBV_FLOW_SPEC_INNER */
	bool inner;
	union filter value, mask;
	uint32_t argument; /* an action's tag or handle */
};

struct specification_header {
	uint32_t type;
	uint16_t size;
	uint16_t reserved;
};

static size_t
filter_size(uint32_t type)
{
	const union filter *filter = NULL;

	switch (type) {
	case IBV_FLOW_SPEC_ETH:
		return sizeof(filter->eth);
	case IBV_FLOW_SPEC_IPV4:
		return sizeof(filter->ipv4);
	case IBV_FLOW_SPEC_IPV6:
		return sizeof(filter->ipv6);
	case IBV_FLOW_SPEC_TCP:
	case IBV_FLOW_SPEC_UDP:
		return sizeof(filter->ports);
	case IBV_FLOW_SPEC_VXLAN_TUNNEL:
		return sizeof(filter->vxlan);
	case IBV_FLOW_SPEC_GRE:
		return sizeof(filter->gre);
	case IBV_FLOW_SPEC_MPLS:
		return sizeof(filter->mpls);
	case IBV_FLOW_SPEC_ESP:
		return sizeof(filter->esp);
	default:
		return 0;
	}
}

/*
 * A filter's body is half value and half mask. The halves may be shorter than our structures: a
 * plain IPv4 specification has only addresses. They may be longer if the mask ignores the rest.
 */
static int
read_filter(struct specification *spec, const uint8_t *body, size_t half)
{
	const size_t size = MIN(half, filter_size(spec->type));

	if (size == 0 || half % FILTER_ALIGNMENT != 0)
		return -EINVAL;
	for (size_t i = size; i < half; i++)
		if (body[half + i] != 0)
			return -EINVAL;
	memcpy(&spec->value, body, size);
	memcpy(&spec->mask, body + half, size);
	if (spec->type == IBV_FLOW_SPEC_IPV6 &&
	    be32toh(spec->value.ipv6.flow_label | spec->mask.ipv6.flow_label) > MAX_FLOW_LABEL)
		return -EINVAL;
	if (spec->type == IBV_FLOW_SPEC_VXLAN_TUNNEL &&
	    (spec->inner ||
	     be32toh(spec->value.vxlan.tunnel_id | spec->mask.vxlan.tunnel_id) > MAX_VXLAN_ID))
		return -EINVAL;
	return 0;
}

static int
read_specification(const struct specification_header *header, const uint8_t *body,
		   struct specification *spec)
{
	*spec = (struct specification){.type = header->type & ~IBV_FLOW_SPEC_INNER,
				       .inner = header->type & IBV_FLOW_SPEC_INNER};
	switch (header->type) {
	case IBV_FLOW_SPEC_ACTION_DROP:
		return header->size == sizeof(*header) ? 0 : -EINVAL;
	case IBV_FLOW_SPEC_ACTION_TAG:
	case IBV_FLOW_SPEC_ACTION_COUNT:
		if (header->size != sizeof(struct ib_uverbs_flow_spec_action_tag))
			return -EINVAL;
		memcpy(&spec->argument, body, sizeof(spec->argument));
		return 0;
	default:
		return read_filter(spec, body, (header->size - sizeof(*header)) / 2);
	}
}

static int
read_specifications(const struct ib_uverbs_flow_attr *attributes, struct specification *specs)
{
	const uint8_t *next = (const uint8_t *)attributes + sizeof(*attributes);
	size_t left = attributes->size;

	for (unsigned int i = 0; i < attributes->num_of_specs; i++) {
		struct specification_header header;

		if (left < sizeof(header))
			return -EINVAL;
		memcpy(&header, next, sizeof(header));
		if (header.size < sizeof(header) || header.size > left || header.reserved != 0 ||
		    read_specification(&header, next + sizeof(header), &specs[i]) < 0)
			return -EINVAL;
		next += header.size;
		left -= header.size;
	}
	return left == 0 ? 0 : -EINVAL;
}

static void
take_eth(union flow_match *match, bool inner, const struct ib_uverbs_flow_eth_filter *eth,
	 bool tagged)
{
	const uint16_t tci = be16toh(eth->vlan_tag);

	match_set(match, MATCH_DMAC_47_16, inner, load_be32(eth->dst_mac));
	match_set(match, MATCH_DMAC_15_0, inner, load_be16(eth->dst_mac + 4));
	match_set(match, MATCH_SMAC_47_16, inner, load_be32(eth->src_mac));
	match_set(match, MATCH_SMAC_15_0, inner, load_be16(eth->src_mac + 4));
	match_set(match, MATCH_ETHERTYPE, inner, be16toh(eth->ether_type));
	if (!tagged)
		return;
	match_set(match, MATCH_CVLAN_TAG, inner, 1);
	match_set(match, MATCH_FIRST_PRIO, inner, tci >> 13);
	match_set(match, MATCH_FIRST_CFI, inner, tci >> 12);
	match_set(match, MATCH_FIRST_VID, inner, tci);
}

static void
take_traffic_class(union flow_match *match, bool inner, uint8_t traffic_class)
{
	match_set(match, MATCH_IP_DSCP, inner, traffic_class >> 2);
	match_set(match, MATCH_IP_ECN, inner, traffic_class);
}

static void
take_ipv6(union flow_match *match, bool inner, const struct ib_uverbs_flow_ipv6_filter *ip)
{
	for (size_t i = 0; i < sizeof(ip->src_ip) / sizeof(uint32_t); i++) {
		match_set(match, MATCH_SRC_IP_127_96 + i, inner, load_be32(ip->src_ip + 4 * i));
		match_set(match, MATCH_DST_IP_127_96 + i, inner, load_be32(ip->dst_ip + 4 * i));
	}
	match_set(match, inner ? MATCH_INNER_IPV6_FLOW_LABEL : MATCH_OUTER_IPV6_FLOW_LABEL, inner,
		  be32toh(ip->flow_label));
	take_traffic_class(match, inner, ip->traffic_class);
}

/* What is the same for the value and for the mask. */
static void
take_filter(union flow_match *match, const struct specification *spec, const union filter *filter)
{
	const bool inner = spec->inner;

	switch (spec->type) {
	case IBV_FLOW_SPEC_ETH:
		take_eth(match, inner, &filter->eth, spec->mask.eth.vlan_tag != 0);
		break;
	case IBV_FLOW_SPEC_IPV4:
		match_set(match, MATCH_SRC_IP_31_0, inner, be32toh(filter->ipv4.src_ip));
		match_set(match, MATCH_DST_IP_31_0, inner, be32toh(filter->ipv4.dst_ip));
		take_traffic_class(match, inner, filter->ipv4.tos);
		break;
	case IBV_FLOW_SPEC_IPV6:
		take_ipv6(match, inner, &filter->ipv6);
		break;
	case IBV_FLOW_SPEC_TCP:
		match_set(match, MATCH_TCP_SPORT, inner, be16toh(filter->ports.src_port));
		match_set(match, MATCH_TCP_DPORT, inner, be16toh(filter->ports.dst_port));
		break;
	case IBV_FLOW_SPEC_UDP:
		match_set(match, MATCH_UDP_SPORT, inner, be16toh(filter->ports.src_port));
		match_set(match, MATCH_UDP_DPORT, inner, be16toh(filter->ports.dst_port));
		break;
	case IBV_FLOW_SPEC_VXLAN_TUNNEL:
		match_set(match, MATCH_VXLAN_VNI, inner, be32toh(filter->vxlan.tunnel_id));
		break;
	case IBV_FLOW_SPEC_GRE:
		match_set(match, MATCH_GRE_PROTOCOL, inner, be16toh(filter->gre.protocol));
		match_set(match, MATCH_GRE_KEY, inner, be32toh(filter->gre.key));
		break;
	default:
		break;
	}
}

/* Two specifications may both name the protocol, if they agree. */
static int
take_protocol(struct rule_request *request, bool inner, uint8_t value, uint8_t mask)
{
	const uint32_t old_mask = match_get(&request->mask, MATCH_IP_PROTOCOL, inner);

	if (mask == 0)
		return 0;
	if (old_mask != 0 &&
	    (old_mask != mask || match_get(&request->value, MATCH_IP_PROTOCOL, inner) != value))
		return -EINVAL;
	match_set(&request->value, MATCH_IP_PROTOCOL, inner, value);
	match_set(&request->mask, MATCH_IP_PROTOCOL, inner, mask);
	return 0;
}

static int
take_ip(struct rule_request *request, bool inner, uint8_t version, uint8_t protocol, uint8_t mask)
{
	match_set(&request->value, MATCH_IP_VERSION, inner, version);
	match_set(&request->mask, MATCH_IP_VERSION, inner, UINT32_MAX);
	return take_protocol(request, inner, protocol, mask);
}

/* Linux refuses the fields of IP after the traffic class, whatever the adapter can match. */
static int
apply(struct rule_request *request, const struct specification *spec)
{
	const union filter *value = &spec->value, *mask = &spec->mask;

	take_filter(&request->value, spec, value);
	take_filter(&request->mask, spec, mask);
	switch (spec->type) {
	case IBV_FLOW_SPEC_IPV4:
		if (mask->ipv4.ttl != 0 || mask->ipv4.flags != 0)
			return -EOPNOTSUPP;
		return take_ip(request, spec->inner, 4, value->ipv4.proto, mask->ipv4.proto);
	case IBV_FLOW_SPEC_IPV6:
		if (mask->ipv6.hop_limit != 0)
			return -EOPNOTSUPP;
		return take_ip(request, spec->inner, 6, value->ipv6.next_hdr, mask->ipv6.next_hdr);
	case IBV_FLOW_SPEC_TCP:
		return take_protocol(request, spec->inner, IPPROTO_TCP, UINT8_MAX);
	case IBV_FLOW_SPEC_UDP:
		return take_protocol(request, spec->inner, IPPROTO_UDP, UINT8_MAX);
	case IBV_FLOW_SPEC_GRE:
		if (mask->gre.c_ks_res0_ver != 0)
			return -EOPNOTSUPP;
		return take_protocol(request, spec->inner, IPPROTO_GRE, UINT8_MAX);
	case IBV_FLOW_SPEC_MPLS:
		if (mask->mpls.label != 0)
			return -EOPNOTSUPP;
		return value->mpls.label != 0 ? -EINVAL : 0;
	case IBV_FLOW_SPEC_ESP:
		return -EOPNOTSUPP;
	case IBV_FLOW_SPEC_ACTION_TAG:
		request->has_tag = true;
		request->tag = spec->argument;
		return 0;
	case IBV_FLOW_SPEC_ACTION_DROP:
		request->drop = true;
		return 0;
	default:
		return 0;
	}
}

/* Beside an IP specification, Linux takes only the whole EtherType of that version or of MPLS. */
static bool
ethertype_agrees(const struct rule_request *request, bool inner)
{
	const uint32_t version = match_get(&request->value, MATCH_IP_VERSION, inner);
	const uint32_t type = match_get(&request->value, MATCH_ETHERTYPE, inner);
	const uint32_t mask = match_get(&request->mask, MATCH_ETHERTYPE, inner);

	if (mask == 0 || version == 0)
		return true;
	return mask == UINT16_MAX && (type == (version == 4 ? ETH_P_IP : ETH_P_IPV6) ||
				      type == ETH_P_MPLS_UC || type == ETH_P_MPLS_MC);
}

/* Linux looks at a rule's first specification only. */
static bool
is_multicast(const struct specification *first)
{
	if (first->inner)
		return false;
	if (first->type == IBV_FLOW_SPEC_IPV4)
		return IN_MULTICAST(be32toh(first->value.ipv4.dst_ip));
	return first->type == IBV_FLOW_SPEC_ETH &&
	       (first->value.eth.dst_mac[0] & first->mask.eth.dst_mac[0] & GROUP_BIT);
}

static int
bind_counters(const struct command *command, uint32_t handle, struct rule *rule,
	      struct flow_parents *parents)
{
	struct object *counters = object_find(command->context, OBJECT_COUNTERS, handle);

	if (counters == NULL || rule->counter != NULL)
		return -EINVAL;
	parents->objects[1] = counters;
	rule->counter = counters_bind(counters, command);
	return rule->counter != NULL ? 0 : -EINVAL;
}

static int
create_normal_flow(const struct command *command, const struct ib_uverbs_flow_attr *attributes,
		   const struct specification *specs, struct object *qp)
{
	const bool traps = !(attributes->flags & IBV_FLOW_ATTR_FLAGS_DONT_TRAP);
	struct rule_request request = {.table = BYPASS_TABLE(attributes->priority, traps)};
	struct flow_parents parents = {.objects = {qp}};

	if (attributes->flags & IBV_FLOW_ATTR_FLAGS_EGRESS)
		return -EOPNOTSUPP;
	if (attributes->num_of_specs != 0 && traps && is_multicast(&specs[0]))
		request.table = BYPASS_MULTICAST;
	for (unsigned int i = 0; i < attributes->num_of_specs; i++) {
		int ret =
			specs[i].type == IBV_FLOW_SPEC_ACTION_COUNT
				? bind_counters(command, specs[i].argument, &request.rule, &parents)
				: apply(&request, &specs[i]);

		if (ret < 0)
			return ret;
	}
	if (!ethertype_agrees(&request, false) || !ethertype_agrees(&request, true))
		return -EINVAL;
	if (!request.drop) {
		request.rule.tir = qp_tir(qp);
		request.sequel = traps ? RULE_ENDS : RULE_GOES_TO_NEXT_TABLE;
		if (request.rule.tir == NULL)
			return -EINVAL;
	}
	return flow_create(command->context, &request, 1, &parents);
}

/* Its specifications are ignored. Its first rule is for multicast, and its second for unicast. */
static int
create_default_flow(struct context *context, unsigned int rules, struct object *qp)
{
	const struct flow_parents parents = {.objects = {qp}};
	struct rule_request requests[FLOW_MAX_RULES];

	for (unsigned int i = 0; i < rules; i++) {
		requests[i] =
			(struct rule_request){.table = BYPASS_LEFTOVERS, .rule.tir = qp_tir(qp)};
		match_set(&requests[i].mask, MATCH_DMAC_47_16, false, GROUP_BIT << 24);
	}
	requests[0].value = requests[0].mask;
	return flow_create(context, requests, rules, &parents);
}

/* Returns the flow's handle, or a negative errno. */
static int
create_flow(const struct command *command, const struct ib_uverbs_flow_attr *attributes,
	    struct object *qp)
{
	struct specification specs[MAX_SPECIFICATIONS];

	if (attributes->num_of_specs > MAX_SPECIFICATIONS || attributes->port != 1 ||
	    (attributes->flags & ~(IBV_FLOW_ATTR_FLAGS_DONT_TRAP | IBV_FLOW_ATTR_FLAGS_EGRESS)) ||
	    read_specifications(attributes, specs) < 0)
		return -EINVAL;
	/* Drivers find the number of priorities by trying them, and Linux fails with ENOMEM. */
	if (attributes->priority >= BYPASS_PRIORITIES)
		return -ENOMEM;
	switch (attributes->type) {
	case IBV_FLOW_ATTR_NORMAL:
		return create_normal_flow(command, attributes, specs, qp);
	case IBV_FLOW_ATTR_MC_DEFAULT:
		return attributes->flags == 0 ? create_default_flow(command->context, 1, qp)
					      : -EINVAL;
	case IBV_FLOW_ATTR_ALL_DEFAULT:
		return attributes->flags == 0 ? create_default_flow(command->context, 2, qp)
					      : -EINVAL;
	default:
		return -EOPNOTSUPP;
	}
}

int
command_create_flow(const struct command *command)
{
	const struct ib_uverbs_create_flow *request = command->in;
	struct object *qp = object_find(command->context, OBJECT_QP, request->qp_handle);
	struct ib_uverbs_create_flow_resp *response = command->out;
	int handle;

	if (!command_may_use_raw_packets())
		return -EPERM;
	if (qp == NULL || request->flow_attr.size > command->in_length - sizeof(*request))
		return -EINVAL;
	handle = create_flow(command, &request->flow_attr, qp);
	if (handle < 0)
		return handle;
	response->flow_handle = (uint32_t)handle;
	return 0;
}

int
command_destroy_flow(const struct command *command)
{
	const struct ib_uverbs_destroy_flow *request = command->in;

	return object_destroy(command->context, OBJECT_FLOW, request->flow_handle);
}
