/* SPDX-License-Identifier: BSD-3-Clause */

#include "verbs/hca_device.h"
#include "verbs/hca_devx.h"
#include "verbs/hca_rq.h"
#include "verbs/hca_rqt.h"
#include "verbs/hca_sq.h"
#include "verbs/flow/hca_tir.h"
#include "verbs/hca_verbs.h"

#define CREATE_TIR 0x900
#define CREATE_RQT 0x916

/* In bytes. Both commands have a head and a context, and an RQT's entries follow. */
#define CONTEXT_START 32
#define COMMAND_SIZE 272

#define RQTC_RQT_MAX_SIZE HCA_IFC(0xb0, 0x10)
#define RQTC_RQT_ACTUAL_SIZE HCA_IFC(0xd0, 0x10)
#define RQTC_RQ_NUM(index) HCA_IFC(0x788 + 0x20 * (index), 0x18)

#define TIRC_DISP_TYPE HCA_IFC(0x20, 0x4)
#define TIRC_LRO_TIMEOUT_PERIOD_USECS HCA_IFC(0x84, 0x10)
#define TIRC_PACKET_MERGE_MASK HCA_IFC(0x94, 0x4)
#define TIRC_LRO_MAX_IP_PAYLOAD_SIZE HCA_IFC(0x98, 0x8)
#define TIRC_INLINE_RQN HCA_IFC(0xe8, 0x18)
#define TIRC_RX_HASH_SYMMETRIC HCA_IFC(0x100, 0x1)
#define TIRC_TUNNELED_OFFLOAD_EN HCA_IFC(0x102, 0x1)
#define TIRC_INDIRECT_TABLE HCA_IFC(0x108, 0x18)
#define TIRC_RX_HASH_FN HCA_IFC(0x120, 0x4)
#define TIRC_TRANSPORT_DOMAIN HCA_IFC(0x128, 0x18)
#define TIRC_RX_HASH_TOEPLITZ_KEY_START 40 /* in bytes */
#define TIRC_RX_HASH_FIELD_SELECTOR_OUTER HCA_IFC(0x280, 0x20)
#define TIRC_RX_HASH_FIELD_SELECTOR_INNER HCA_IFC(0x2a0, 0x20)

#define DISP_TYPE_INDIRECT 1
#define RX_HASH_FN_TOEPLITZ 2
#define PACKET_MERGE_IPV4_AND_IPV6 0x3

#define SELECT_SRC_IP 0x1u
#define SELECT_DST_IP 0x2u
#define SELECT_L4_SPORT 0x4u
#define SELECT_L4_DPORT 0x8u
#define SELECT_UDP 0x40000000u
#define SELECT_IPV6 0x80000000u

#define ETH_LRO_CAP HCA_IFC(0x2, 0x1)
#define ETH_TUNNEL_LRO_GRE HCA_IFC(0x1c, 0x1)
#define ETH_TUNNEL_LRO_VXLAN HCA_IFC(0x1d, 0x1)
#define ETH_SHORTEST_LRO_TIMER_PERIOD HCA_IFC(0x180, 0x20)

int
hca_tir_probe(struct hca_device *device)
{
	uint8_t page[HCA_CAP_PAGE_SIZE];
	int ret = hca_devx_query_caps(device, HCA_CAP_ETHERNET, page);

	if (ret != 0)
		return ret;
	/* Like Linux, we cannot correct the headers of a merged packet inside a tunnel. */
	if (hca_ifc_get(page, ETH_LRO_CAP) && !hca_ifc_get(page, ETH_TUNNEL_LRO_GRE) &&
	    !hca_ifc_get(page, ETH_TUNNEL_LRO_VXLAN))
		device->caps.lro_timeout_us = hca_ifc_get(page, ETH_SHORTEST_LRO_TIMER_PERIOD);
	return hca_sq_probe_transport_domain(device, &device->transport_domain);
}

int
hca_tir_create_rqt(const struct hca_device *device, struct hca_rq_handle *const *queues,
		   unsigned int count, struct mlx5dv_devx_obj **object, uint32_t *number)
{
	const size_t size = COMMAND_SIZE + count * sizeof(uint32_t);
	uint8_t *in = calloc(1, size);
	int ret;

	if (in == NULL)
		return -ENOMEM;
	hca_ifc_set(in, HCA_IFC_OPCODE, CREATE_RQT);
	hca_ifc_set(in + CONTEXT_START, RQTC_RQT_MAX_SIZE, count);
	hca_ifc_set(in + CONTEXT_START, RQTC_RQT_ACTUAL_SIZE, count);
	for (unsigned int i = 0; i < count; i++)
		hca_ifc_set(in + CONTEXT_START, RQTC_RQ_NUM(i), queues[i]->wq->wq_num);
	ret = hca_devx_create(device, in, size, object, number, "create an RSS table");
	free(in);
	return ret;
}

static uint32_t
field_selector(uint64_t fields)
{
	return (fields & (HCA_HASH_SRC_IPV4 | HCA_HASH_SRC_IPV6) ? SELECT_SRC_IP : 0) |
	       (fields & (HCA_HASH_DST_IPV4 | HCA_HASH_DST_IPV6) ? SELECT_DST_IP : 0) |
	       (fields & (HCA_HASH_SRC_TCP | HCA_HASH_SRC_UDP) ? SELECT_L4_SPORT : 0) |
	       (fields & (HCA_HASH_DST_TCP | HCA_HASH_DST_UDP) ? SELECT_L4_DPORT : 0) |
	       (fields & (HCA_HASH_SRC_IPV6 | HCA_HASH_DST_IPV6) ? SELECT_IPV6 : 0) |
	       (fields & (HCA_HASH_SRC_UDP | HCA_HASH_DST_UDP) ? SELECT_UDP : 0);
}

static void
ask_for_hash(uint8_t *context, const struct hca_tir_conf *conf)
{
	hca_ifc_set(context, TIRC_DISP_TYPE, DISP_TYPE_INDIRECT);
	hca_ifc_set(context, TIRC_INDIRECT_TABLE, conf->target);
	hca_ifc_set(context, TIRC_RX_HASH_FN, RX_HASH_FN_TOEPLITZ);
	hca_ifc_set(context, TIRC_RX_HASH_SYMMETRIC, (conf->fields & HCA_HASH_SYMMETRIC) != 0);
	memcpy(context + TIRC_RX_HASH_TOEPLITZ_KEY_START, conf->rss_key, HCA_RSS_KEY_SIZE);
	hca_ifc_set(context,
		    conf->fields & HCA_HASH_INNER ? TIRC_RX_HASH_FIELD_SELECTOR_INNER
						  : TIRC_RX_HASH_FIELD_SELECTOR_OUTER,
		    field_selector(conf->fields));
}

/* Some firmware counts the limit from the TCP header, so it leaves room for what comes before. */
static void
ask_for_lro(const struct hca_device *device, uint8_t *context, unsigned int size)
{
	if (size < HCA_LRO_MAX_L2_L3 + HCA_LRO_UNIT)
		return;
	hca_ifc_set(context, TIRC_PACKET_MERGE_MASK, PACKET_MERGE_IPV4_AND_IPV6);
	hca_ifc_set(context, TIRC_LRO_TIMEOUT_PERIOD_USECS, device->caps.lro_timeout_us);
	hca_ifc_set(context, TIRC_LRO_MAX_IP_PAYLOAD_SIZE,
		    (size - HCA_LRO_MAX_L2_L3) / HCA_LRO_UNIT);
}

int
hca_tir_create(const struct hca_device *device, const struct hca_tir_conf *conf,
	       struct mlx5dv_devx_obj **object, uint32_t *number)
{
	uint8_t in[COMMAND_SIZE] = {0}, *context = in + CONTEXT_START;

	hca_ifc_set(in, HCA_IFC_OPCODE, CREATE_TIR);
	hca_ifc_set(context, TIRC_TRANSPORT_DOMAIN, device->transport_domain);
	/* Without this the adapter neither checks nor hashes inner headers. */
	hca_ifc_set(context, TIRC_TUNNELED_OFFLOAD_EN, device->caps.tunnels != 0);
	if (conf->fields != 0)
		ask_for_hash(context, conf);
	else
		hca_ifc_set(context, TIRC_INLINE_RQN, conf->target);
	ask_for_lro(device, context, conf->lro_size);
	return hca_devx_create(device, in, sizeof(in), object, number, "create a TIR");
}
