/* SPDX-License-Identifier: BSD-3-Clause */

/* The DevX commands for RQTs and TIRs, which can say more than verbs: a symmetric hash, and LRO. */

#ifndef HCA_TIR_H
#define HCA_TIR_H

#include <stdint.h>

struct hca_device;
struct hca_rq_handle;
struct mlx5dv_devx_obj;

struct hca_tir_conf {
	uint64_t fields; /* HCA_HASH_* */
	uint32_t target; /* the number of an RQT, or with no fields that of an RQ */
	const uint8_t *rss_key;
	unsigned int lro_size; /* the longest merged packet; 0 without LRO */
};

/* Finds what TIRs need to know of a device that has DevX, and whether it offers LRO. */
int hca_tir_probe(struct hca_device *device);
int hca_tir_create_rqt(const struct hca_device *device, struct hca_rq_handle *const *queues,
		       unsigned int count, struct mlx5dv_devx_obj **object, uint32_t *number);
int hca_tir_create(const struct hca_device *device, const struct hca_tir_conf *conf,
		   struct mlx5dv_devx_obj **object, uint32_t *number);

#endif /* HCA_TIR_H */
