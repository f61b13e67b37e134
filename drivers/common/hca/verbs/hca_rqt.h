/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * An RQT (receive queue table) lists the queues that a hash chooses from. A TIR (transport
 * interface receive) says which fields are hashed, and feeds one RQT. Verbs calls them an
 * indirection table and an RSS queue pair.
 */

#ifndef HCA_RQT_H
#define HCA_RQT_H

#include <stdint.h>

#define HCA_RSS_KEY_SIZE 40

/* The fields that a TIR can hash. */
#define HCA_HASH_SRC_IPV4 0x01u
#define HCA_HASH_DST_IPV4 0x02u
#define HCA_HASH_SRC_IPV6 0x04u
#define HCA_HASH_DST_IPV6 0x08u
#define HCA_HASH_SRC_TCP 0x10u
#define HCA_HASH_DST_TCP 0x20u
#define HCA_HASH_SRC_UDP 0x40u
#define HCA_HASH_DST_UDP 0x80u
#define HCA_HASH_SYMMETRIC 0x40000000u /* Both directions hash alike. It needs a DevX TIR. */
#define HCA_HASH_INNER 0x80000000u     /* They are taken from the tunnelled packet. */

struct hca_device;
struct hca_rq_handle;
struct hca_rqt;
struct ibv_qp;
struct mlx5dv_devx_obj;

/* count is a power of two. The RQT holds a reference to each queue. */
struct hca_rqt *hca_rqt_create(struct hca_device *device, struct hca_rq_handle *const *queues,
			       unsigned int count, const uint8_t rss_key[HCA_RSS_KEY_SIZE]);
struct hca_rqt *hca_rqt_get(struct hca_rqt *rqt);
void hca_rqt_put(struct hca_rqt *rqt);
/* Finds the TIR that hashes these fields, or makes it. It lasts as long as the RQT. */
int hca_rqt_find_tir(struct hca_rqt *rqt, uint64_t fields, struct ibv_qp **qp);
/*
 * The same with DevX: matchers take the object, and DevX entries the number. This TIR also merges
 * TCP segments, if every queue that it feeds has LRO.
 */
int hca_rqt_find_devx_tir(struct hca_rqt *rqt, uint64_t fields, struct mlx5dv_devx_obj **object,
			  uint32_t *number);

#endif /* HCA_RQT_H */
