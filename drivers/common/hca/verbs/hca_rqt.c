/* SPDX-License-Identifier: BSD-3-Clause */

#include "verbs/hca_device.h"
#include "verbs/hca_leftover.h"
#include "verbs/hca_rq.h"
#include "verbs/hca_rqt.h"
#include "verbs/flow/hca_tir.h"
#include "verbs/hca_verbs.h"

static_assert((uint64_t)HCA_HASH_SRC_IPV4 == IBV_RX_HASH_SRC_IPV4 &&
		      (uint64_t)HCA_HASH_DST_UDP == IBV_RX_HASH_DST_PORT_UDP &&
		      HCA_HASH_INNER == (uint32_t)IBV_RX_HASH_INNER,
	      "the hash fields go to verbs as they are");

/* One TIR hashes one set of fields, so an RQT gets more of them as FTEs ask. */
struct tir {
	struct tir *next;
	uint64_t fields;
	struct ibv_qp *qp; /* It has either this, or the next two. */
	struct mlx5dv_devx_obj *object;
	uint32_t number;
};

struct hca_rqt {
	struct hca_device *device;
	unsigned int refs;
	uint8_t rss_key[HCA_RSS_KEY_SIZE];
	struct tir *tirs;
	struct ibv_rwq_ind_table *table;
	/* Verbs wants a table of one entry for a TIR that hashes nothing. */
	struct ibv_rwq_ind_table *first_only;
	struct mlx5dv_devx_obj *object; /* the table of the DevX TIRs */
	uint32_t number;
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
		if (ret == 0)
			ret = HCA_DESTROY_OR_KEEP(mlx5dv_devx_obj_destroy, entry->object, force);
		if (ret != 0)
			return ret;
		rqt->tirs = entry->next;
		free(entry);
	}
	ret = HCA_DESTROY_OR_KEEP(ibv_destroy_rwq_ind_table, rqt->table, force);
	if (ret == 0)
		ret = HCA_DESTROY_OR_KEEP(ibv_destroy_rwq_ind_table, rqt->first_only, force);
	if (ret == 0)
		ret = HCA_DESTROY_OR_KEEP(mlx5dv_devx_obj_destroy, rqt->object, force);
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

/* A TIR merges for all its queues alike, so the one that takes least decides. */
static unsigned int
common_lro_size(const struct hca_rqt *rqt)
{
	unsigned int size = rqt->queues[0]->lro_size;

	for (unsigned int i = 1; i < rqt->count; i++)
		size = RTE_MIN(size, rqt->queues[i]->lro_size);
	return size;
}

static int
create_devx_tir(struct hca_rqt *rqt, struct tir *tir)
{
	struct hca_tir_conf conf = {
		.target = rqt->queues[0]->wq->wq_num,
		.lro_size = rqt->queues[0]->lro_size,
	};

	/* A TIR that hashes nothing feeds the first queue directly. */
	if ((tir->fields & ~(uint64_t)(HCA_HASH_INNER | HCA_HASH_SYMMETRIC)) != 0) {
		int ret = rqt->object != NULL
				  ? 0
				  : hca_tir_create_rqt(rqt->device, rqt->queues, rqt->count,
						       &rqt->object, &rqt->number);

		if (ret != 0)
			return ret;
		conf = (struct hca_tir_conf){
			.fields = tir->fields,
			.target = rqt->number,
			.rss_key = rqt->rss_key,
			.lro_size = common_lro_size(rqt),
		};
	}
	return hca_tir_create(rqt->device, &conf, &tir->object, &tir->number);
}

static int
find_tir(struct hca_rqt *rqt, uint64_t fields, bool devx, const struct tir **found)
{
	struct tir *entry = rqt->tirs;

	while (entry != NULL && (entry->fields != fields || (entry->object != NULL) != devx))
		entry = entry->next;
	if (entry == NULL) {
		int ret;

		entry = calloc(1, sizeof(*entry));
		if (entry == NULL)
			return -ENOMEM;
		entry->fields = fields;
		ret = devx ? create_devx_tir(rqt, entry) : create_tir(rqt, fields, &entry->qp);
		if (ret != 0) {
			free(entry);
			return ret;
		}
		entry->next = rqt->tirs;
		rqt->tirs = entry;
	}
	*found = entry;
	return 0;
}

int
hca_rqt_find_tir(struct hca_rqt *rqt, uint64_t fields, struct ibv_qp **qp)
{
	const struct tir *tir;
	int ret = find_tir(rqt, fields, false, &tir);

	if (ret == 0)
		*qp = tir->qp;
	return ret;
}

int
hca_rqt_find_devx_tir(struct hca_rqt *rqt, uint64_t fields, struct mlx5dv_devx_obj **object,
		      uint32_t *number)
{
	const struct tir *tir;
	int ret = find_tir(rqt, fields, true, &tir);

	if (ret != 0)
		return ret;
	*object = tir->object;
	*number = tir->number;
	return 0;
}
