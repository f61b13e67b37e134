/* SPDX-License-Identifier: BSD-3-Clause */

#include <netinet/in.h>

#include "verbs/hca_device.h"
#include "verbs/hca_fte.h"
#include "verbs/hca_verbs.h"

/* One QP hashes one set of fields, so a fanout makes them as flows ask. */
struct hash_qp {
	struct hash_qp *next;
	uint64_t fields;
	struct ibv_qp *qp;
};

struct hca_fanout {
	struct hca_device *device;
	unsigned int refs;
	uint8_t key[HCA_RSS_KEY_SIZE];
	struct hash_qp *qps;
	struct ibv_rwq_ind_table *table;
	struct ibv_rwq_ind_table *first_only; /* A QP that hashes nothing needs one entry. */
	unsigned int count;
	struct hca_rq_handle *queues[];
};

struct flow_request {
	struct ibv_flow_attr attr;
	uint8_t specs[10 * sizeof(struct ibv_flow_spec)];
};

struct hca_fanout *
hca_fanout_create(struct hca_device *device, struct hca_rq_handle *const *queues,
		  unsigned int count, const uint8_t key[HCA_RSS_KEY_SIZE])
{
	struct hca_fanout *fanout = calloc(1, sizeof(*fanout) + count * sizeof(void *));

	if (fanout == NULL)
		return NULL;
	fanout->device = device;
	fanout->refs = 1;
	fanout->count = count;
	memcpy(fanout->key, key, sizeof(fanout->key));
	for (unsigned int i = 0; i < count; i++) {
		fanout->queues[i] = queues[i];
		queues[i]->refs++;
	}
	return fanout;
}

struct hca_fanout *
hca_fanout_get(struct hca_fanout *fanout)
{
	fanout->refs++;
	return fanout;
}

void
hca_fanout_put(struct hca_fanout *fanout)
{
	if (fanout == NULL || --fanout->refs != 0)
		return;
	while (fanout->qps != NULL) {
		struct hash_qp *entry = fanout->qps;

		fanout->qps = entry->next;
		HCA_DESTROY(ibv_destroy_qp, entry->qp);
		free(entry);
	}
	HCA_DESTROY(ibv_destroy_rwq_ind_table, fanout->table);
	HCA_DESTROY(ibv_destroy_rwq_ind_table, fanout->first_only);
	for (unsigned int i = 0; i < fanout->count; i++)
		hca_rq_handle_put(fanout->queues[i]);
	free(fanout);
}

static int
create_table(const struct hca_fanout *fanout, unsigned int count, struct ibv_rwq_ind_table **table)
{
	struct ibv_rwq_ind_table_init_attr attr = {
		.log_ind_tbl_size = rte_log2_u32(count),
		.ind_tbl = calloc(count, sizeof(void *)),
	};
	int ret = 0;

	if (attr.ind_tbl == NULL)
		return -ENOMEM;
	for (unsigned int i = 0; i < count; i++)
		attr.ind_tbl[i] = fanout->queues[i]->wq;
	*table = ibv_create_rwq_ind_table(fanout->device->context, &attr);
	if (*table == NULL)
		ret = hca_verbs_error("create an RSS table");
	free(attr.ind_tbl);
	return ret;
}

static int
create_qp(struct hca_fanout *fanout, uint64_t fields, struct ibv_qp **qp)
{
	struct ibv_rwq_ind_table **table = fields != 0 ? &fanout->table : &fanout->first_only;
	struct ibv_qp_init_attr_ex attr = {
		.qp_type = IBV_QPT_RAW_PACKET,
		.comp_mask =
			IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_IND_TABLE | IBV_QP_INIT_ATTR_RX_HASH,
		.pd = fanout->device->pd,
		.rx_hash_conf.rx_hash_function = IBV_RX_HASH_FUNC_TOEPLITZ,
		.rx_hash_conf.rx_hash_key_len = sizeof(fanout->key),
		.rx_hash_conf.rx_hash_key = fanout->key,
		.rx_hash_conf.rx_hash_fields_mask = fields,
	};
	struct mlx5dv_qp_init_attr dv_attr = {0};

	if (*table == NULL) {
		int ret = create_table(fanout, fields != 0 ? fanout->count : 1, table);

		if (ret != 0)
			return ret;
	}
	attr.rwq_ind_tbl = *table;
	/* Without this the adapter neither checks nor hashes inner headers. */
	if (fanout->device->caps.tunnels != 0) {
		dv_attr.comp_mask = MLX5DV_QP_INIT_ATTR_MASK_QP_CREATE_FLAGS;
		dv_attr.create_flags = MLX5DV_QP_CREATE_TUNNEL_OFFLOADS;
	}
	*qp = mlx5dv_create_qp(fanout->device->context, &attr, &dv_attr);
	return *qp != NULL ? 0 : hca_verbs_error("create an RSS queue pair");
}

static int
find_qp(struct hca_fanout *fanout, uint64_t fields, struct ibv_qp **qp)
{
	struct hash_qp *entry = fanout->qps;

	while (entry != NULL && entry->fields != fields)
		entry = entry->next;
	if (entry == NULL) {
		int ret;

		entry = calloc(1, sizeof(*entry));
		if (entry == NULL)
			return -ENOMEM;
		ret = create_qp(fanout, fields, &entry->qp);
		if (ret != 0) {
			free(entry);
			return ret;
		}
		entry->fields = fields;
		entry->next = fanout->qps;
		fanout->qps = entry;
	}
	*qp = entry->qp;
	return 0;
}

int
hca_counter_probe(struct hca_device *device)
{
	struct ibv_counters_init_attr attr = {0};
	struct ibv_counters *handle = ibv_create_counters(device->context, &attr);

	/* A kernel without ioctl verbs answers with any of these. */
	if (handle == NULL &&
	    (errno == EOPNOTSUPP || errno == EPROTONOSUPPORT || errno == ENOTTY || errno == ENOSYS))
		return -ENOTSUP;
	if (handle == NULL)
		return hca_verbs_error("create a flow counter");
	HCA_DESTROY(ibv_destroy_counters, handle);
	return 0;
}

int
hca_counter_read(struct hca_counter *counter, struct hca_counts *counts)
{
	uint64_t values[2] = {0};
	int ret = 0;

	if (counter->flows != 0)
		ret = hca_verbs_check(
			ibv_read_counters(counter->handle, values, RTE_DIM(values), 0),
			"read a flow counter");
	if (ret == 0)
		counter->latest = (struct hca_counts){counter->earlier.packets + values[0],
						      counter->earlier.bytes + values[1]};
	*counts = counter->latest;
	return ret;
}

static int
open_counter(struct hca_device *device, struct hca_counter *counter)
{
	struct ibv_counters_init_attr attr = {0};
	struct ibv_counter_attach_attr points[] = {
		{.counter_desc = IBV_COUNTER_PACKETS, .index = 0},
		{.counter_desc = IBV_COUNTER_BYTES, .index = 1},
	};
	int ret = 0;

	counter->handle = ibv_create_counters(device->context, &attr);
	if (counter->handle == NULL)
		return hca_verbs_error("create a flow counter");
	for (size_t i = 0; i < RTE_DIM(points) && ret == 0; i++)
		ret = ibv_attach_counters_point_flow(counter->handle, &points[i], NULL);
	return hca_verbs_check(ret, "set a flow counter up");
}

static void
close_counter_if_unused(struct hca_counter *counter)
{
	if (counter != NULL && counter->flows == 0)
		HCA_DESTROY(ibv_destroy_counters, counter->handle);
}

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

static void
append_headers(struct flow_request *request, const struct hca_headers *h, unsigned int layer)
{
	APPEND(request, eth, IBV_FLOW_SPEC_ETH | layer, h->eth, h->eth_mask);
	if (h->ip_version == 4)
		APPEND(request, ipv4_ext, IBV_FLOW_SPEC_IPV4_EXT | layer, h->ipv4, h->ipv4_mask);
	if (h->ip_version == 6)
		APPEND(request, ipv6, IBV_FLOW_SPEC_IPV6 | layer, h->ipv6, h->ipv6_mask);
	if (h->l4 != 0)
		APPEND(request, tcp_udp,
		       (h->l4 == IPPROTO_TCP ? IBV_FLOW_SPEC_TCP : IBV_FLOW_SPEC_UDP) | layer,
		       h->ports, h->ports_mask);
}

static void
append_match(struct flow_request *request, const struct hca_match *match)
{
	static const struct ibv_flow_eth_filter any;

	append_headers(request, &match->outer, 0);
	if (match->vxlan_mask.tunnel_id != 0)
		APPEND(request, tunnel, IBV_FLOW_SPEC_VXLAN_TUNNEL, match->vxlan,
		       match->vxlan_mask);
	if (match->gre_mask.protocol != 0)
		APPEND(request, gre, IBV_FLOW_SPEC_GRE, match->gre, match->gre_mask);
	if (match->inner.ip_version != 0 || memcmp(&match->inner.eth_mask, &any, sizeof(any)) != 0)
		append_headers(request, &match->inner, IBV_FLOW_SPEC_INNER);
}

int
hca_flow_create(struct hca_fanout *fanout, const struct hca_match *match,
		const struct hca_action *action, unsigned int priority, struct ibv_flow **flow)
{
	struct flow_request request = {
		.attr.type = IBV_FLOW_ATTR_NORMAL,
		.attr.size = sizeof(request.attr),
		.attr.priority = (uint16_t)priority,
		.attr.port = HCA_VERBS_PORT,
	};
	struct hca_counter *counter = action->counter;
	struct ibv_qp *qp;
	int ret = find_qp(fanout, action->hash_fields, &qp);

	if (ret == 0 && counter != NULL && counter->flows == 0)
		ret = open_counter(fanout->device, counter);
	if (ret != 0) {
		close_counter_if_unused(counter);
		return ret;
	}
	/*
	 * An action always leads, if only tag 0, which means none: the kernel
	 * ignores the priority of a flow whose first spec matches multicast.
	 */
	if (action->drop)
		APPEND(&request, action_drop, IBV_FLOW_SPEC_ACTION_DROP, );
	else
		APPEND(&request, action_tag, IBV_FLOW_SPEC_ACTION_TAG, action->tag);
	append_match(&request, match);
	if (counter != NULL)
		APPEND(&request, counter_action, IBV_FLOW_SPEC_ACTION_COUNT, counter->handle);
	*flow = ibv_create_flow(qp, &request.attr);
	if (*flow == NULL)
		ret = hca_verbs_error("create a flow");
	else if (counter != NULL)
		counter->flows++;
	close_counter_if_unused(counter);
	return ret;
}

void
hca_flow_destroy(struct ibv_flow *flow, struct hca_counter *counter)
{
	if (flow == NULL)
		return;
	if (counter != NULL) {
		if (counter->flows == 1)
			(void)hca_counter_read(counter, &counter->earlier);
		counter->flows--;
	}
	HCA_DESTROY(ibv_destroy_flow, flow);
	close_counter_if_unused(counter);
}
