/* SPDX-License-Identifier: BSD-3-Clause */

/* The commands for steering rules: from verbs specifications to a value and a mask. */

#include <net/ethernet.h>
#include <netinet/in.h>

#include <infiniband/verbs.h>

#include "verbs/uverbs/command.h"

#define GROUP_BIT 1
#define MAX_SPECIFICATIONS 10
#define MAX_FLOW_LABEL 0xfffff
#define MAX_VXLAN_ID 0xffffff
#define MAX_FLOW_TAG 0xffffff

/* The outer or the inner headers of a rule. */
struct layer_match {
	struct flow_layer *value;
	struct flow_layer *mask;
};

struct rule {
	struct flow flow;
	bool drop;
	bool counted;
	uint32_t counters_handle;
};

struct flow_object {
	struct object object;
	struct flow flow;
};

/* A specification is a header, a value and a mask, or an action. */
union specification {
	struct ib_uverbs_flow_spec_eth eth;
	struct ib_uverbs_flow_spec_ipv4 ipv4;
	struct ib_uverbs_flow_spec_ipv6 ipv6;
	struct ib_uverbs_flow_spec_tcp_udp ports;
	struct ib_uverbs_flow_spec_action_tag tag;
	struct ib_uverbs_flow_spec_action_count count;
	struct ib_uverbs_flow_spec_tunnel vxlan;
	struct ib_uverbs_flow_spec_gre gre;
};

struct specification_header {
	uint32_t type;
	uint16_t size;
	uint16_t reserved;
};

static void
take_eth(struct flow_layer *fields, const struct ib_uverbs_flow_eth_filter *filter)
{
	memcpy(fields->destination_mac, filter->dst_mac, sizeof(filter->dst_mac));
	memcpy(fields->source_mac, filter->src_mac, sizeof(filter->src_mac));
	fields->ethertype = filter->ether_type;
	fields->vlan_tci = filter->vlan_tag;
}

static void
take_ipv4(struct flow_layer *fields, const struct ib_uverbs_flow_ipv4_filter *filter)
{
	memcpy(fields->source_ip, &filter->src_ip, sizeof(filter->src_ip));
	memcpy(fields->destination_ip, &filter->dst_ip, sizeof(filter->dst_ip));
	fields->traffic_class = filter->tos;
}

static void
take_ipv6(struct flow_layer *fields, const struct ib_uverbs_flow_ipv6_filter *filter)
{
	memcpy(fields->source_ip, filter->src_ip, sizeof(filter->src_ip));
	memcpy(fields->destination_ip, filter->dst_ip, sizeof(filter->dst_ip));
	fields->flow_label = filter->flow_label;
	fields->traffic_class = filter->traffic_class;
}

static int
match_protocol(struct layer_match match, uint8_t value, uint8_t mask)
{
	if (mask == 0)
		return 0;
	if (mask != UINT8_MAX || (match.mask->protocol != 0 && match.value->protocol != value))
		return -EINVAL;
	match.value->protocol = value;
	match.mask->protocol = mask;
	return 0;
}

static void
match_ip_version(struct layer_match match, uint8_t version)
{
	match.value->ip_version = version;
	match.mask->ip_version = UINT8_MAX;
}

static int
match_eth(struct layer_match match, const struct ib_uverbs_flow_spec_eth *eth)
{
	take_eth(match.value, &eth->val);
	take_eth(match.mask, &eth->mask);
	match.value->tagged = match.mask->tagged = eth->mask.vlan_tag != 0;
	return 0;
}

/* Like the kernel's driver, this and match_ipv6() refuse the fields after the traffic class. */
static int
match_ipv4(struct layer_match match, const struct ib_uverbs_flow_spec_ipv4 *ip)
{
	if (ip->mask.ttl != 0 || ip->mask.flags != 0)
		return -EOPNOTSUPP;
	match_ip_version(match, 4);
	take_ipv4(match.value, &ip->val);
	take_ipv4(match.mask, &ip->mask);
	return match_protocol(match, ip->val.proto, ip->mask.proto);
}

static int
match_ipv6(struct layer_match match, const struct ib_uverbs_flow_spec_ipv6 *ip)
{
	if (be32toh(ip->val.flow_label | ip->mask.flow_label) > MAX_FLOW_LABEL)
		return -EINVAL;
	if (ip->mask.hop_limit != 0)
		return -EOPNOTSUPP;
	match_ip_version(match, 6);
	take_ipv6(match.value, &ip->val);
	take_ipv6(match.mask, &ip->mask);
	return match_protocol(match, ip->val.next_hdr, ip->mask.next_hdr);
}

static int
match_ports(struct layer_match match, const struct ib_uverbs_flow_spec_tcp_udp *ports,
	    uint8_t protocol)
{
	match.value->source_port = ports->val.src_port;
	match.mask->source_port = ports->mask.src_port;
	match.value->destination_port = ports->val.dst_port;
	match.mask->destination_port = ports->mask.dst_port;
	match.value->has_ports = match.mask->has_ports =
		(ports->mask.src_port | ports->mask.dst_port) != 0;
	return match_protocol(match, protocol, UINT8_MAX);
}

static int
match_vxlan(struct flow *flow, const struct ib_uverbs_flow_spec_tunnel *vxlan)
{
	flow->value.vxlan_id = vxlan->val.tunnel_id;
	flow->mask.vxlan_id = vxlan->mask.tunnel_id;
	return be32toh(vxlan->val.tunnel_id | vxlan->mask.tunnel_id) > MAX_VXLAN_ID ? -EINVAL : 0;
}

static int
match_gre(struct flow *flow, struct layer_match match, const struct ib_uverbs_flow_spec_gre *gre)
{
	if (gre->mask.c_ks_res0_ver != 0)
		return -EOPNOTSUPP;
	flow->value.gre_protocol = gre->val.protocol;
	flow->mask.gre_protocol = gre->mask.protocol;
	flow->value.gre_key = gre->val.key;
	flow->mask.gre_key = gre->mask.key;
	return match_protocol(match, IPPROTO_GRE, UINT8_MAX);
}

/*
 * A specification's body is half value and half mask. The halves may be shorter than our
 * structures: a plain IPv4 specification has only addresses.
 */
static int
read_filter(void *value, void *mask, size_t size, const uint8_t *body, size_t length)
{
	if (length % 2 != 0 || length / 2 > size)
		return -EINVAL;
	memcpy(value, body, length / 2);
	memcpy(mask, body + length / 2, length / 2);
	return 0;
}

static int
read_specification(const uint8_t *bytes, const struct specification_header *header,
		   union specification *spec)
{
	const uint8_t *body = bytes + sizeof(*header);
	size_t length = header->size - sizeof(*header);

	memset(spec, 0, sizeof(*spec));
	switch (header->type & ~IBV_FLOW_SPEC_INNER) {
	case IBV_FLOW_SPEC_ETH:
		return read_filter(&spec->eth.val, &spec->eth.mask, sizeof(spec->eth.val), body,
				   length);
	case IBV_FLOW_SPEC_IPV4:
		return read_filter(&spec->ipv4.val, &spec->ipv4.mask, sizeof(spec->ipv4.val), body,
				   length);
	case IBV_FLOW_SPEC_IPV6:
		return read_filter(&spec->ipv6.val, &spec->ipv6.mask, sizeof(spec->ipv6.val), body,
				   length);
	case IBV_FLOW_SPEC_TCP:
	case IBV_FLOW_SPEC_UDP:
		return read_filter(&spec->ports.val, &spec->ports.mask, sizeof(spec->ports.val),
				   body, length);
	case IBV_FLOW_SPEC_VXLAN_TUNNEL:
		return read_filter(&spec->vxlan.val, &spec->vxlan.mask, sizeof(spec->vxlan.val),
				   body, length);
	case IBV_FLOW_SPEC_GRE:
		return read_filter(&spec->gre.val, &spec->gre.mask, sizeof(spec->gre.val), body,
				   length);
	default:
		memcpy(spec, bytes, MIN(header->size, sizeof(*spec)));
		return 0;
	}
}

static int
apply_match(struct flow *flow, uint32_t type, const union specification *spec)
{
	bool inner = type & IBV_FLOW_SPEC_INNER;
	struct layer_match match = {inner ? &flow->value.inner : &flow->value.outer,
				    inner ? &flow->mask.inner : &flow->mask.outer};

	switch (type & ~IBV_FLOW_SPEC_INNER) {
	case IBV_FLOW_SPEC_ETH:
		return match_eth(match, &spec->eth);
	case IBV_FLOW_SPEC_IPV4:
		return match_ipv4(match, &spec->ipv4);
	case IBV_FLOW_SPEC_IPV6:
		return match_ipv6(match, &spec->ipv6);
	case IBV_FLOW_SPEC_TCP:
		return match_ports(match, &spec->ports, IPPROTO_TCP);
	case IBV_FLOW_SPEC_UDP:
		return match_ports(match, &spec->ports, IPPROTO_UDP);
	case IBV_FLOW_SPEC_VXLAN_TUNNEL:
		return inner ? -EINVAL : match_vxlan(flow, &spec->vxlan);
	case IBV_FLOW_SPEC_GRE:
		return match_gre(flow, match, &spec->gre);
	default:
		return -EOPNOTSUPP;
	}
}

static int
apply(struct rule *rule, const struct specification_header *header, const union specification *spec)
{
	switch (header->type) {
	case IBV_FLOW_SPEC_ACTION_TAG:
		rule->flow.tag = spec->tag.tag_id;
		return header->size == sizeof(spec->tag) && rule->flow.tag <= MAX_FLOW_TAG
			       ? 0
			       : -EINVAL;
	case IBV_FLOW_SPEC_ACTION_DROP:
		rule->drop = true;
		return 0;
	case IBV_FLOW_SPEC_ACTION_COUNT:
		if (rule->counted || header->size != sizeof(spec->count))
			return -EINVAL;
		rule->counted = true;
		rule->counters_handle = spec->count.handle;
		return 0;
	default:
		return apply_match(&rule->flow, header->type, spec);
	}
}

/* Beside an IP specification, the kernel takes only that version's whole EtherType, or none. */
static bool
ethertype_agrees(const struct flow_layer *value, const struct flow_layer *mask)
{
	return mask->ethertype == 0 || mask->ip_version == 0 ||
	       (mask->ethertype == UINT16_MAX &&
		be16toh(value->ethertype) == (value->ip_version == 4 ? ETH_P_IP : ETH_P_IPV6));
}

/* The kernel looks at a rule's first specification only. */
static bool
is_multicast(const struct specification_header *header, const union specification *spec)
{
	if (header->type == IBV_FLOW_SPEC_IPV4)
		return IN_MULTICAST(be32toh(spec->ipv4.val.dst_ip));
	return header->type == IBV_FLOW_SPEC_ETH &&
	       (spec->eth.val.dst_mac[0] & spec->eth.mask.dst_mac[0] & GROUP_BIT);
}

static int
parse_specifications(const struct ib_uverbs_flow_attr *attributes, struct rule *rule)
{
	struct flow *flow = &rule->flow;
	const uint8_t *next = (const uint8_t *)attributes + sizeof(*attributes);
	size_t left = attributes->size;

	for (unsigned int i = 0; i < attributes->num_of_specs; i++) {
		struct specification_header header;
		union specification spec;
		int ret;

		if (left < sizeof(header))
			return -EINVAL;
		memcpy(&header, next, sizeof(header));
		if (header.size < sizeof(header) || header.size > left)
			return -EINVAL;
		ret = read_specification(next, &header, &spec);
		if (ret == 0)
			ret = apply(rule, &header, &spec);
		if (ret < 0)
			return ret;
		if (i == 0 && is_multicast(&header, &spec))
			flow->level = STEERING_LEVEL_MULTICAST;
		next += header.size;
		left -= header.size;
	}
	if (!ethertype_agrees(&flow->value.outer, &flow->mask.outer) ||
	    !ethertype_agrees(&flow->value.inner, &flow->mask.inner))
		return -EINVAL;
	return left == 0 ? 0 : -EINVAL;
}

static int
parse_rule(const struct ib_uverbs_flow_attr *attributes, struct rule *rule)
{
	struct flow *flow = &rule->flow;

	if (attributes->num_of_specs > MAX_SPECIFICATIONS)
		return -EINVAL;
	if (attributes->flags != 0)
		return -EOPNOTSUPP;
	/* Drivers find the number of priorities by trying them, and Linux fails with ENOMEM. */
	if (attributes->priority >= STEERING_PRIORITIES)
		return -ENOMEM;
	switch (attributes->type) {
	case IBV_FLOW_ATTR_NORMAL:
		flow->level = attributes->priority;
		return parse_specifications(attributes, rule);
	case IBV_FLOW_ATTR_MC_DEFAULT:
		flow->level = STEERING_LEVEL_MULTICAST_DEFAULT;
		flow->value.outer.destination_mac[0] = flow->mask.outer.destination_mac[0] =
			GROUP_BIT;
		return 0;
	case IBV_FLOW_ATTR_ALL_DEFAULT:
		flow->level = STEERING_LEVEL_DEFAULT;
		return 0;
	default:
		return -EOPNOTSUPP;
	}
}

static void
release_flow(struct object *object)
{
	steering_remove(&object->context->port->steering, &((struct flow_object *)object)->flow);
}

int
command_create_flow(const struct command *command)
{
	const struct ib_uverbs_create_flow *request = command->in;
	struct object *qp = object_find(command->context, OBJECT_QP, request->qp_handle);
	struct ib_uverbs_create_flow_resp *response = command->out;
	struct flow_object *created;
	struct object *counters = NULL;
	struct rule rule = {0};
	int ret;

	if (!command_may_use_raw_packets())
		return -EPERM;
	if (qp == NULL || request->flow_attr.size > command->in_length - sizeof(*request) ||
	    request->flow_attr.port > 1)
		return -EINVAL;
	ret = parse_rule(&request->flow_attr, &rule);
	if (ret < 0)
		return ret;
	rule.flow.tir = rule.drop ? NULL : qp_tir(qp);
	if (!rule.drop && rule.flow.tir == NULL)
		return -EINVAL;
	if (rule.counted) {
		counters = object_find(command->context, OBJECT_COUNTERS, rule.counters_handle);
		rule.flow.counter = counters != NULL ? counters_bind(counters, command) : NULL;
		if (rule.flow.counter == NULL)
			return -EINVAL;
	}
	created = object_create(command->context, OBJECT_FLOW, sizeof(*created), 2);
	if (created == NULL)
		return -ENOMEM;
	created->flow = rule.flow;
	ret = steering_add(&command->context->port->steering, &created->flow);
	if (ret < 0) {
		object_free(&created->object);
		return ret;
	}
	created->object.release = release_flow;
	object_use(&created->object, qp);
	if (counters != NULL)
		object_use(&created->object, counters);
	TRACE("flow %u: level=%u ip_version=%u protocol=%u tag=%u drop=%d qp=%#x",
	      created->object.handle, rule.flow.level, rule.flow.value.outer.ip_version,
	      rule.flow.value.outer.protocol, rule.flow.tag, rule.drop, object_number(qp));
	response->flow_handle = created->object.handle;
	return 0;
}

int
command_destroy_flow(const struct command *command)
{
	const struct ib_uverbs_destroy_flow *request = command->in;

	return object_destroy(command->context, OBJECT_FLOW, request->flow_handle);
}
