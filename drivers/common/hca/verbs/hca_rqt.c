/* SPDX-License-Identifier: BSD-3-Clause */

#include "verbs/hca_device.h"
#include "verbs/hca_leftover.h"
#include "verbs/hca_rq.h"
#include "verbs/hca_rqt.h"
#include "verbs/hca_verbs.h"

static_assert((uint64_t)HCA_HASH_SRC_IPV4 == IBV_RX_HASH_SRC_IPV4 &&
		      (uint64_t)HCA_HASH_DST_UDP == IBV_RX_HASH_DST_PORT_UDP &&
		      HCA_HASH_INNER == (uint32_t)IBV_RX_HASH_INNER,
	      "the hash fields go to verbs as they are");

/* One TIR hashes one set of fields, so an RQT gets more of them as FTEs ask. */
struct tir {
	struct tir *next;
	uint64_t fields;
	struct ibv_qp *qp;
};

struct hca_rqt {
	struct hca_device *device;
	unsigned int refs;
	uint8_t rss_key[HCA_RSS_KEY_SIZE];
	struct tir *tirs;
	struct ibv_rwq_ind_table *table;
	/* Verbs wants a table of one entry for a TIR that hashes nothing. */
	struct ibv_rwq_ind_table *first_only;
	unsigned int count;
	struct hca_rq_handle *queues[];
};

struct hca_rqt *
hca_rqt_create(struct hca_device *device, struct hca_rq_handle *const *queues, unsigned int count,
	       const uint8_t rss_key[HCA_RSS_KEY_SIZE])
{
	struct hca_rqt *rqt = calloc(1, sizeof(*rqt) + count * sizeof(void *));

	if (rqt == NULL)
		return NULL;
	rqt->device = device;
	rqt->refs = 1;
	rqt->count = count;
	memcpy(rqt->rss_key, rss_key, sizeof(rqt->rss_key));
	for (unsigned int i = 0; i < count; i++) {
		rqt->queues[i] = queues[i];
		queues[i]->refs++;
	}
	return rqt;
}

struct hca_rqt *
hca_rqt_get(struct hca_rqt *rqt)
{
	rqt->refs++;
	return rqt;
}

static int
destroy_rqt(void *object, bool force)
{
	struct hca_rqt *rqt = object;
	int ret;

	while (rqt->tirs != NULL) {
		struct tir *entry = rqt->tirs;

		ret = HCA_DESTROY_OR_KEEP(ibv_destroy_qp, entry->qp, force);
		if (ret != 0)
			return ret;
		rqt->tirs = entry->next;
		free(entry);
	}
	ret = HCA_DESTROY_OR_KEEP(ibv_destroy_rwq_ind_table, rqt->table, force);
	if (ret == 0)
		ret = HCA_DESTROY_OR_KEEP(ibv_destroy_rwq_ind_table, rqt->first_only, force);
	if (ret != 0)
		return ret;
	for (unsigned int i = 0; i < rqt->count; i++)
		hca_rq_handle_put(rqt->queues[i]);
	free(rqt);
	return 0;
}

void
hca_rqt_put(struct hca_rqt *rqt)
{
	if (rqt != NULL && --rqt->refs == 0)
		hca_leftover_destroy(rqt->device, destroy_rqt, rqt);
}

static int
create_table(const struct hca_rqt *rqt, unsigned int count, struct ibv_rwq_ind_table **table)
{
	struct ibv_rwq_ind_table_init_attr attr = {
		.log_ind_tbl_size = rte_log2_u32(count),
		.ind_tbl = calloc(count, sizeof(void *)),
	};
	int ret = 0;

	if (attr.ind_tbl == NULL)
		return -ENOMEM;
	for (unsigned int i = 0; i < count; i++)
		attr.ind_tbl[i] = rqt->queues[i]->wq;
	*table = ibv_create_rwq_ind_table(rqt->device->context, &attr);
	if (*table == NULL)
		ret = hca_verbs_error("create an RSS table");
	free(attr.ind_tbl);
	return ret;
}

static int
create_tir(struct hca_rqt *rqt, uint64_t fields, struct ibv_qp **qp)
{
	struct ibv_rwq_ind_table **table = fields != 0 ? &rqt->table : &rqt->first_only;
	struct ibv_qp_init_attr_ex attr = {
		.qp_type = IBV_QPT_RAW_PACKET,
		.comp_mask =
			IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_IND_TABLE | IBV_QP_INIT_ATTR_RX_HASH,
		.pd = rqt->device->pd,
		.rx_hash_conf.rx_hash_function = IBV_RX_HASH_FUNC_TOEPLITZ,
		.rx_hash_conf.rx_hash_key_len = sizeof(rqt->rss_key),
		.rx_hash_conf.rx_hash_key = rqt->rss_key,
		.rx_hash_conf.rx_hash_fields_mask = fields,
	};
	struct mlx5dv_qp_init_attr dv_attr = {0};

	if (*table == NULL) {
		int ret = create_table(rqt, fields != 0 ? rqt->count : 1, table);

		if (ret != 0)
			return ret;
	}
	attr.rwq_ind_tbl = *table;
	/* Without this the adapter neither checks nor hashes inner headers. */
	if (rqt->device->caps.tunnels != 0) {
		dv_attr.comp_mask = MLX5DV_QP_INIT_ATTR_MASK_QP_CREATE_FLAGS;
		dv_attr.create_flags = MLX5DV_QP_CREATE_TUNNEL_OFFLOADS;
	}
	*qp = mlx5dv_create_qp(rqt->device->context, &attr, &dv_attr);
	return *qp != NULL ? 0 : hca_verbs_error("create an RSS queue pair");
}

int
hca_rqt_find_tir(struct hca_rqt *rqt, uint64_t fields, struct ibv_qp **qp)
{
	struct tir *entry = rqt->tirs;

	while (entry != NULL && entry->fields != fields)
		entry = entry->next;
	if (entry == NULL) {
		int ret;

		entry = calloc(1, sizeof(*entry));
		if (entry == NULL)
			return -ENOMEM;
		ret = create_tir(rqt, fields, &entry->qp);
		if (ret != 0) {
			free(entry);
			return ret;
		}
		entry->fields = fields;
		entry->next = rqt->tirs;
		rqt->tirs = entry;
	}
	*qp = entry->qp;
	return 0;
}
