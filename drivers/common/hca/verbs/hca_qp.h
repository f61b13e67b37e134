/* SPDX-License-Identifier: BSD-3-Clause */

/* Setting RDMA up through verbs, in the primary process. Failures are logged. */

#ifndef HCA_QP_H
#define HCA_QP_H

#include "verbs/hca_device.h"
#include "hw/hca_wqe_rdma.h"
#include "hw/hca_ring.h"

#define HCA_GID_SIZE 16

struct ibv_async_event;

enum hca_transport {
	HCA_RC,
	HCA_UC,
	HCA_UD,
	HCA_XRC,
};

/* In the order of a key's context. */
enum hca_right {
	HCA_LOCAL_WRITE = 1 << 0,
	HCA_REMOTE_READ = 1 << 1,
	HCA_REMOTE_WRITE = 1 << 2,
	HCA_REMOTE_ATOMIC = 1 << 3,
	HCA_ALL_RIGHTS = (1 << 4) - 1,
};

/* One of the port's addresses, and what its link carries. */
struct hca_source {
	uint8_t gid[HCA_GID_SIZE];
	uint8_t index;
	uint32_t mtu;
	uint32_t max_message;
};

/* A queue pair's own receive ring, which is cyclic, or a shared one, whose WQEs are linked. */
struct hca_receive_ring {
	struct hca_cq cq;
	union hca_unit *units; /* NULL if there is none */
	volatile rte_be32_t *record;
	uint32_t wqe_units;
	uint32_t slots; /* a power of two */
	uint32_t number;
	struct ibv_srq *srq;
	struct ibv_cq *verbs_cq;
};

struct hca_qp {
	struct hca_sq sq;
	/* A syndrome, or 0. Bursts and the event thread both set it. */
	uint32_t failure;
	enum hca_transport transport;
	uint32_t number;       /* where the peer's requests go */
	struct ibv_qp *target; /* XRC receives through a queue pair of its own */
};

struct hca_qp_conf {
	enum hca_transport transport;
	uint32_t blocks;
	uint32_t receives; /* of its own */
	uint32_t pointers; /* in each of them */
	const struct hca_receive_ring *shared;
};

/* What a connection needs, in host order. Of these UD has only its PSN. */
struct hca_connection {
	uint8_t peer_gid[HCA_GID_SIZE];
	uint32_t peer_qpn, peer_sender_qpn;
	uint32_t peer_psn, psn;
	uint32_t mtu;
	uint32_t ack_timeout_us;
	uint8_t gid_index;
	uint8_t traffic_class;
	uint8_t retries, rnr_retries;
	uint8_t max_reads;
};

/* A true cause replaces a flush, which may be seen first. Returns whether it is new. */
static inline bool
hca_qp_note_failure(struct hca_qp *qp, uint32_t syndrome)
{
	uint32_t known = __atomic_load_n(&qp->failure, __ATOMIC_RELAXED);

	while (known != syndrome && (known == 0 || known == HCA_SYNDROME_FLUSHED))
		if (__atomic_compare_exchange_n(&qp->failure, &known, syndrome, false,
						__ATOMIC_RELEASE, __ATOMIC_RELAXED))
			return true;
	return false;
}

static inline uint32_t
hca_qp_failure(const struct hca_qp *qp)
{
	return __atomic_load_n(&qp->failure, __ATOMIC_ACQUIRE);
}

/* hca_rdma_path.c. With gid NULL it chooses: one of the peer's kind, if that is not NULL either. */
int hca_source_find(const struct hca_device *device, const uint8_t *gid, const uint8_t *peer_gid,
		    struct hca_source *source);
int hca_resolve_mac(const struct hca_device *device, const struct hca_source *source,
		    const uint8_t *gid, uint8_t *mac);

/* hca_rdma_queue.c. Each leaves nothing behind if it fails. A queue pair must stay in place. */
int hca_qp_create(struct hca_device *device, struct hca_qp *qp, struct hca_receive_ring *receives,
		  const struct hca_qp_conf *conf);
void hca_qp_destroy(struct hca_qp *qp, struct hca_receive_ring *receives);
/* From any state: the adapter lets go of both rings, which restart at 0. The CQs go on. */
int hca_qp_reset(const struct hca_qp *qp);
/* From there to where receives may be posted. */
int hca_qp_prepare(const struct hca_device *device, const struct hca_qp *qp, uint32_t qkey);
int hca_qp_connect(const struct hca_device *device, const struct hca_qp *qp,
		   const struct hca_connection *connection);
/* Makes the adapter flush all that is posted, and will be. Not after a reset. */
int hca_qp_flush(const struct hca_qp *qp);
/* Notes the failure, and logs a new cause. It calls no verb. */
void hca_qp_fail(struct hca_qp *qp, uint8_t syndrome);
void hca_qp_take_event(const struct ibv_async_event *event);

/* Its WQEs are linked in order from 0. */
int hca_srq_create(struct hca_device *device, struct hca_receive_ring *ring, uint32_t receives,
		   uint32_t pointers, bool xrc);
void hca_srq_destroy(struct hca_receive_ring *ring);
/* The first XRC queue has opened it. */
void hca_xrc_domain_close(struct hca_device *device);

/* hca_rdma_memory.c. A key that peers may use: a registration of its own, or a window. */
struct hca_remote_key {
	uint32_t key;
	struct ibv_mr *mr;
	struct ibv_mw *mw;
};

int hca_remote_key_expose(const struct hca_device *device, struct hca_remote_key *key, void *addr,
			  size_t len, uint32_t rights);
int hca_remote_key_window(const struct hca_device *device, struct hca_remote_key *key,
			  bool peer_may_invalidate);
int hca_remote_key_destroy(const struct hca_remote_key *key);
/* For when nobody can act on a failure. Closing the device takes away what is left. */
void hca_remote_key_drop(struct hca_remote_key *key);

#endif /* HCA_QP_H */
