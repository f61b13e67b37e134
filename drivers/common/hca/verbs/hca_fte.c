/* SPDX-License-Identifier: BSD-3-Clause */

#include <netinet/in.h>

#include "verbs/hca_counter.h"
#include "verbs/hca_fte.h"
#include "verbs/hca_match.h"
#include "verbs/hca_rqt.h"
#include "verbs/hca_verbs.h"

struct flow_request {
	struct ibv_flow_attr attr;
	uint8_t specs[10 * sizeof(struct ibv_flow_spec)];
};

static void
append(struct flow_request *request, const void *spec, size_t size)
{
	memcpy((uint8_t *)request + request->attr.size, spec, size);
	request->attr.size += size;
	request->attr.num_of_specs++;
}

#define APPEND(request, kind, spec_type, ...)                                                    \
	append(request,                                                                          \
	       &(struct ibv_flow_spec_##kind){(enum ibv_flow_spec_type)(spec_type),              \
					      sizeof(struct ibv_flow_spec_##kind), __VA_ARGS__}, \
	       sizeof(struct ibv_flow_spec_##kind))

static struct ibv_flow_eth_filter
eth_filter(const struct hca_eth_match *eth)
{
	struct ibv_flow_eth_filter filter = {.ether_type = eth->ether_type,
					     .vlan_tag = eth->vlan_tag};

	memcpy(filter.dst_mac, eth->dst_mac, sizeof(filter.dst_mac));
	memcpy(filter.src_mac, eth->src_mac, sizeof(filter.src_mac));
	return filter;
}

static struct ibv_flow_ipv4_ext_filter
ipv4_filter(const struct hca_ipv4_match *ip)
{
	return (struct ibv_flow_ipv4_ext_filter){
		.src_ip = ip->src_ip, .dst_ip = ip->dst_ip, .proto = ip->proto, .tos = ip->tos};
}

/* The kernel refuses a filter whose padding is not zero. */
static void
fill_ipv6_filter(struct ibv_flow_ipv6_filter *filter, const struct hca_ipv6_match *ip)
{
	memset(filter, 0, sizeof(*filter));
	memcpy(filter->src_ip, ip->src_ip, sizeof(filter->src_ip));
	memcpy(filter->dst_ip, ip->dst_ip, sizeof(filter->dst_ip));
	filter->flow_label = ip->flow_label;
	filter->next_hdr = ip->next_hdr;
	filter->traffic_class = ip->traffic_class;
}

static void
append_headers(struct flow_request *request, const struct hca_headers *h, unsigned int layer)
{
	APPEND(request, eth, IBV_FLOW_SPEC_ETH | layer, eth_filter(&h->eth),
	       eth_filter(&h->eth_mask));
	if (h->ip_version == 4)
		APPEND(request, ipv4_ext, IBV_FLOW_SPEC_IPV4_EXT | layer, ipv4_filter(&h->ipv4),
		       ipv4_filter(&h->ipv4_mask));
	if (h->ip_version == 6) {
		struct ibv_flow_spec_ipv6 spec = {.type = IBV_FLOW_SPEC_IPV6 | layer,
						  .size = sizeof(spec)};

		fill_ipv6_filter(&spec.val, &h->ipv6);
		fill_ipv6_filter(&spec.mask, &h->ipv6_mask);
		append(request, &spec, sizeof(spec));
	}
	if (h->l4 != 0)
		APPEND(request, tcp_udp,
		       (h->l4 == IPPROTO_TCP ? IBV_FLOW_SPEC_TCP : IBV_FLOW_SPEC_UDP) | layer,
		       {h->ports.dst_port, h->ports.src_port},
		       {h->ports_mask.dst_port, h->ports_mask.src_port});
}

static void
append_match(struct flow_request *request, const struct hca_match *match)
{
	static const struct hca_eth_match any;

	append_headers(request, &match->outer, 0);
	if (match->vxlan_mask.tunnel_id != 0)
		APPEND(request, tunnel, IBV_FLOW_SPEC_VXLAN_TUNNEL, {match->vxlan.tunnel_id},
		       {match->vxlan_mask.tunnel_id});
	if (match->gre_mask.protocol != 0)
		APPEND(request, gre, IBV_FLOW_SPEC_GRE, {.protocol = match->gre.protocol},
		       {.protocol = match->gre_mask.protocol});
	if (match->inner.ip_version != 0 || memcmp(&match->inner.eth_mask, &any, sizeof(any)) != 0)
		append_headers(request, &match->inner, IBV_FLOW_SPEC_INNER);
}

static int
create_flow(struct hca_fte *fte, const struct hca_match *match, const struct hca_action *action,
	    unsigned int priority)
{
	struct flow_request request = {
		.attr.type = IBV_FLOW_ATTR_NORMAL,
		.attr.size = sizeof(request.attr),
		.attr.priority = (uint16_t)priority,
		.attr.port = HCA_VERBS_PORT,
	};
	struct hca_counter *counter = action->counter;
	struct ibv_qp *qp;
	int ret = hca_rqt_find_tir(fte->rqt, action->hash_fields, &qp);

	if (ret == 0 && counter != NULL && counter->ftes == 0)
		ret = hca_counter_open(counter);
	if (ret != 0) {
		hca_counter_close_if_unused(counter);
		return ret;
	}
	/*
	 * The first specification is always an action, if only flow tag 0, which means none. The
	 * kernel ignores the priority of a flow whose first specification matches multicast.
	 */
	if (action->drop)
		APPEND(&request, action_drop, IBV_FLOW_SPEC_ACTION_DROP, );
	else
		APPEND(&request, action_tag, IBV_FLOW_SPEC_ACTION_TAG, action->tag);
	append_match(&request, match);
	if (counter != NULL)
		APPEND(&request, counter_action, IBV_FLOW_SPEC_ACTION_COUNT, counter->handle);
	fte->flow = ibv_create_flow(qp, &request.attr);
	if (fte->flow == NULL)
		ret = hca_verbs_error("create a flow");
	else if (counter != NULL)
		counter->ftes++;
	hca_counter_close_if_unused(counter);
	return ret;
}

int
hca_fte_create(struct hca_rqt *rqt, const struct hca_match *match, const struct hca_action *action,
	       unsigned int priority, struct hca_fte **created)
{
	struct hca_fte *fte = malloc(sizeof(*fte));
	int ret;

	if (fte == NULL)
		return -ENOMEM;
	*fte = (struct hca_fte){.rqt = rqt, .counter = action->counter};
	ret = create_flow(fte, match, action, priority);
	if (ret != 0) {
		free(fte);
		return ret;
	}
	hca_rqt_get(rqt);
	*created = fte;
	return 0;
}

int
hca_fte_destroy(struct hca_fte *fte, bool force)
{
	int ret;

	if (fte == NULL)
		return 0;
	hca_counter_save(fte->counter);
	ret = HCA_DESTROY_OR_KEEP(ibv_destroy_flow, fte->flow, force);
	if (ret != 0)
		return ret;
	if (fte->counter != NULL)
		fte->counter->ftes--;
	hca_counter_close_if_unused(fte->counter);
	hca_rqt_put(fte->rqt);
	free(fte);
	return 0;
}
