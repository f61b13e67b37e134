/* SPDX-License-Identifier: BSD-3-Clause */

/* What RDMA adds to the formats of the rings. */

#ifndef HCA_WQE_RDMA_H
#define HCA_WQE_RDMA_H

#include "hw/hca_wqe.h"

#define HCA_24_BITS 0xffffffu

/* hca_ctrl_seg.flags, beside HCA_COMPLETE_ALWAYS. */
#define HCA_SOLICITED 0x02
#define HCA_SMALL_FENCE 0x20 /* waits for a change of a key */
#define HCA_FENCE 0x80

/* The opcode's modifier in a masked atomic. */
#define HCA_MODIFIER_32_BITS 0x08u
#define HCA_MODIFIER_64_BITS 0x09u

struct hca_remote_seg {
	rte_be64_t addr;
	rte_be32_t rkey;
	rte_be32_t reserved;
};

struct hca_xrc_seg {
	rte_be32_t srqn;
	uint8_t reserved[12];
};

/* In the QP number: the address has all its 48 bytes. */
#define HCA_ADDRESS_WHOLE 0x80000000u
#define HCA_FLOW_LABEL_BITS 20
#define HCA_DEFAULT_HOP_LIMIT 64

struct hca_address_seg {
	rte_be32_t qkey;
	uint8_t reserved4[4];
	rte_be32_t qpn;
	uint8_t rate_priority;
	uint8_t reserved13;
	rte_be16_t source_port;
	uint8_t reserved16[4];
	uint8_t mac[6];
	uint8_t traffic_class;
	uint8_t hop_limit;
	rte_be32_t gid_index_flow_label;
	uint8_t gid[16];
};

/* hca_key_seg.flags */
#define HCA_KEY_CHECK_QPN 0x08
#define HCA_KEY_OFFSET_VALID 0x10
#define HCA_KEY_CHECK_FREE 0x20
#define HCA_KEY_INLINE 0x80

/* hca_key_seg.mask: the fields that change. */
#define HCA_KEY_SET_LENGTH 0x00000001u
#define HCA_KEY_SET_START 0x00000040u
#define HCA_KEY_SET_TAG 0x00002000u
#define HCA_KEY_SET_QPN 0x00004000u
#define HCA_KEY_SET_RIGHTS 0x003c0000u
#define HCA_KEY_SET_FREE 0x20000000u

#define HCA_KEY_FREE 0x40
/* From this bit on: local write, remote read, remote write and atomic. */
#define HCA_KEY_RIGHTS_SHIFT 3
#define HCA_KEY_TAG 0xffu
#define HCA_KEY_ANY_QPN (HCA_24_BITS << 8)
#define HCA_KEY_MAX_ENTRY 0x80000000u

/* The UMR control segment and the key's context. Entries follow, as pointers, in whole blocks. */
struct hca_key_seg {
	uint8_t flags;
	uint8_t reserved1[3];
	rte_be16_t entries;
	rte_be16_t offset;
	rte_be64_t mask;
	uint8_t reserved16[32];

	uint8_t free;
	uint8_t reserved49;
	uint8_t rights;
	uint8_t reserved51;
	rte_be32_t qpn_tag;
	uint8_t reserved56[8];
	rte_be64_t start;
	rte_be64_t length;
	uint8_t reserved80[32];
};

/* It opens each WQE of a shared receive queue. */
struct hca_link_seg {
	uint8_t reserved0[2];
	rte_be16_t next;
	uint8_t reserved4[12];
};

/* With length 0, it ends a receive WQE that has room for more. */
#define HCA_END_OF_LIST_KEY 0x100u

/* Beside HCA_CQE_SENT and HCA_CQE_RECEIVED. */
#define HCA_CQE_WRITTEN_IMMEDIATE 0x10
#define HCA_CQE_RECEIVED_IMMEDIATE 0x30
#define HCA_CQE_RECEIVED_INVALIDATE 0x40
#define HCA_CQE_SEND_ERROR 0xd0
#define HCA_CQE_RECEIVE_ERROR 0xe0

/* In hca_cqe.source_qpn: the buffer begins with the network header. */
#define HCA_CQE_NETWORK_HEADER 0x30000000u

#define HCA_SYNDROME_QUEUE 0x02
#define HCA_SYNDROME_ACCESS 0x11
#define HCA_SYNDROME_INVALID_REQUEST 0x12

#define HCA_UNITS_OF(type) ((unsigned int)(sizeof(type) / HCA_UNIT_SIZE))

static_assert(sizeof(struct hca_address_seg) == 48, "address layout");
static_assert(offsetof(struct hca_key_seg, free) == 48 && sizeof(struct hca_key_seg) == 112,
	      "key layout");
static_assert(offsetof(struct hca_cqe, source_qpn) == 24 &&
		      offsetof(struct hca_cqe, immediate) == 36,
	      "CQE layout");

#endif /* HCA_WQE_RDMA_H */
