/* SPDX-License-Identifier: BSD-3-Clause */

/* A queue pair's life: created, connected, failed, connected again, destroyed. */

#include <rte_malloc.h>
#include <rte_random.h>

#include <roce_frame.h>

#include "hca_atomic.h"
#include "hca_log.h"
#include "hca_port.h"
#include "rte_pmd_hca.h"
#include "hw/hca_ring.h"
#include "hw/hca_wqe_rdma.h"
#include "rdma/hca_rdma.h"
#include "rdma/hca_rdma_complete.h"
#include "rdma/hca_rdma_port.h"
#include "rdma/hca_rdma_receive.h"
#include "rdma/hca_rdma_wqe.h"
#include "verbs/hca_device.h"
#include "verbs/hca_path.h"
#include "verbs/hca_qp.h"

/* The largest request must fit beside what waits for a CQE to be asked for. */
#define MIN_WQEBBS 32u
#define MAX_SIGNAL_WQEBBS 64u
#define DEFAULT_ACK_TIMEOUT_US 268000u
/* As the number of RNR retries, this value means no limit. */
#define MAX_RETRIES 7u

static int
check_conf(const struct hca_port *port, const struct rte_pmd_hca_qp_conf *conf)
{
	const struct rte_pmd_hca_srq *srq = conf->srq;

	if ((unsigned int)conf->transport > RTE_PMD_HCA_XRC)
		return hca_rdma_invalid("%d is no transport; use RC, UC, UD or XRC",
					conf->transport);
	if (conf->depth > port->device.caps.max_ring)
		return hca_rdma_invalid("a send ring of %u blocks is too large; ask for at most %u",
					conf->depth, port->device.caps.max_ring);
	if (conf->retries > MAX_RETRIES || conf->rnr_retries >= MAX_RETRIES)
		return hca_rdma_invalid(
			"too many retries; give retries up to 7, and rnr_retries up to 6 "
			"or 0 for no limit");
	if (conf->masked_atomics && conf->transport != RTE_PMD_HCA_RC)
		return hca_rdma_invalid("masked atomics need RC");
	if (conf->transport == RTE_PMD_HCA_XRC && (srq != NULL || conf->receive.pool != NULL))
		return hca_rdma_invalid(
			"XRC has no receive queue of its own; create shared ones for XRC");
	if (conf->receive.pool == NULL && (conf->receive.depth | conf->receive.max_length) != 0)
		return hca_rdma_invalid("a receive queue needs a pool");
	if (srq != NULL && (conf->receive.pool != NULL || srq->port != port || srq->xrc))
		return hca_rdma_invalid(
			"give either a pool, or a shared receive queue of this port that "
			"is not for XRC");
	return 0;
}

static void
fill_defaults(struct rte_pmd_hca_qp_conf *conf)
{
	if (conf->depth == 0)
		conf->depth = HCA_RDMA_DEFAULT_DEPTH;
	conf->depth = rte_align32pow2(RTE_MAX(conf->depth, MIN_WQEBBS));
	if (conf->ack_timeout_us == 0)
		conf->ack_timeout_us = DEFAULT_ACK_TIMEOUT_US;
	if (conf->retries == 0)
		conf->retries = MAX_RETRIES;
	if (conf->rnr_retries == 0)
		conf->rnr_retries = MAX_RETRIES;
}

static uint32_t
random_psn(void)
{
	return (uint32_t)rte_rand() & HCA_24_BITS;
}

/* The per-WQEBB arrays follow the structure. */
static struct rte_pmd_hca_qp *
allocate(struct hca_port *port, struct rte_pmd_hca_qp_conf conf)
{
	struct rte_pmd_hca_qp *qp;

	fill_defaults(&conf);
	qp = hca_rdma_alloc(port,
			    sizeof(*qp) + conf.depth * (sizeof(uint64_t) + sizeof(void *) + 1));
	if (qp == NULL)
		return NULL;
	qp->ids = (uint64_t *)(qp + 1);
	qp->mbufs = (struct rte_mbuf **)(qp->ids + conf.depth);
	qp->notes = (uint8_t *)(qp->mbufs + conf.depth);
	qp->signal_wqebbs = RTE_MIN(conf.depth / 4, MAX_SIGNAL_WQEBBS);
	qp->lkeys.memory = &port->device.rdma_memory;
	qp->refusal = "nothing was refused";
	qp->receives.owner = &qp->verbs;
	qp->port = port;
	qp->conf = conf;
	qp->psn = random_psn();
	return qp;
}

static int
open_qp(struct rte_pmd_hca_qp *qp)
{
	static const uint8_t any_gid[HCA_GID_SIZE];
	struct rte_pmd_hca_qp_conf *conf = &qp->conf;
	struct hca_device *device = &qp->port->device;
	bool receives = conf->receive.pool != NULL;
	struct hca_qp_conf rings = {.transport = (enum hca_transport)conf->transport,
				    .wqebbs = conf->depth};
	int ret =
		hca_source_find(device, memcmp(conf->gid, any_gid, HCA_GID_SIZE) ? conf->gid : NULL,
				NULL, &qp->source);

	if (ret == 0 && receives)
		ret = hca_receives_plan(qp->port, &conf->receive,
					conf->transport == RTE_PMD_HCA_UD ? qp->source.mtu : 0,
					&qp->receives);
	if (ret != 0)
		return ret;
	rings.receives = conf->receive.depth;
	rings.pointers = qp->receives.pointers;
	rings.shared = conf->srq != NULL ? &conf->srq->receives.ring : NULL;
	qp->mtu = qp->source.mtu;
	ret = hca_qp_create(device, &qp->verbs, &qp->receives.ring, &rings);
	if (ret == 0 && receives)
		ret = hca_receives_init(qp->port, &qp->receives);
	return ret == 0 && conf->transport == RTE_PMD_HCA_UD ? rte_pmd_hca_qp_connect(qp, NULL)
							     : ret;
}

HCA_EXPORT int
rte_pmd_hca_qp_create(uint16_t port_id, const struct rte_pmd_hca_qp_conf *conf,
		      struct rte_pmd_hca_qp **created)
{
	struct rte_pmd_hca_qp *qp;
	struct hca_port *port;
	int ret = hca_rdma_find_port(port_id, &port);

	if (ret != 0)
		return ret;
	if (conf == NULL || created == NULL)
		return hca_rdma_invalid("a queue pair needs its settings, and a place for it");
	HCA_LOCK(&port->lock);
	ret = check_conf(port, conf);
	if (ret == 0)
		ret = hca_rdma_enter(port);
	if (ret != 0)
		return ret;
	qp = allocate(port, *conf);
	if (qp == NULL) {
		hca_rdma_leave(port);
		return -ENOMEM;
	}
	qp->port_id = port_id;
	LIST_INSERT_HEAD(&port->rdma.qps, qp, next);
	ret = open_qp(qp);
	if (ret != 0)
		rte_pmd_hca_qp_destroy(qp);
	else
		*created = qp;
	return ret;
}

HCA_EXPORT void
rte_pmd_hca_qp_destroy(struct rte_pmd_hca_qp *qp)
{
	bool halted;

	if (qp == NULL)
		return;
	HCA_LOCK(&qp->port->lock);
	/* The flush gives back a shared receive that the queue pair has begun. */
	halted = !qp->connected || qp->port->removed || hca_qp_flush(&qp->verbs) == 0;
	if (hca_qp_destroy(&qp->verbs, &qp->receives.ring) || halted) {
		hca_rdma_free_mbufs(qp, qp->verbs.sq.ci, qp->verbs.sq.pi);
		hca_receives_free_posted(&qp->receives);
	} else {
		HCA_LOG(ERR,
			"the adapter will not let go of queue pair 0x%x, so its mbufs stay in use; "
			"reset the port to end it",
			qp->verbs.number);
	}
	hca_receives_fini(&qp->receives);
	LIST_REMOVE(qp, next);
	hca_rdma_leave(qp->port);
	rte_free(qp);
}

HCA_EXPORT void
rte_pmd_hca_qp_endpoint(struct rte_pmd_hca_qp *qp, struct rte_pmd_hca_endpoint *endpoint)
{
	HCA_LOCK(&qp->port->lock);
	/* Frames of the last connection may still be on their way. */
	if (qp->psn_used && hca_qp_failure(&qp->verbs) != 0) {
		qp->psn = random_psn();
		qp->psn_used = false;
	}
	*endpoint = (struct rte_pmd_hca_endpoint){
		.qpn = rte_cpu_to_be_32(qp->verbs.number),
		.sender_qpn = rte_cpu_to_be_32(qp->verbs.sq.qpn >> 8),
		.psn = rte_cpu_to_be_32(qp->psn),
		.qkey = rte_cpu_to_be_32(qp->conf.qkey),
		.mtu = rte_cpu_to_be_16((uint16_t)qp->source.mtu),
		.max_reads = qp->port->device.caps.max_reads,
		.transport = qp->conf.transport,
	};
	memcpy(endpoint->gid, qp->source.gid, HCA_GID_SIZE);
}

static int
take_peer(const struct rte_pmd_hca_qp *qp, const struct rte_pmd_hca_endpoint *peer,
	  struct hca_connection *connection)
{
	uint32_t mtu = rte_be_to_cpu_16(peer->mtu);

	connection->peer_qpn = rte_be_to_cpu_32(peer->qpn);
	connection->peer_sender_qpn = rte_be_to_cpu_32(peer->sender_qpn);
	connection->peer_psn = rte_be_to_cpu_32(peer->psn);
	connection->mtu = RTE_MIN(mtu, qp->source.mtu);
	connection->max_reads = RTE_MIN(peer->max_reads, qp->port->device.caps.max_reads);
	memcpy(connection->peer_gid, peer->gid, HCA_GID_SIZE);
	if (peer->transport != qp->conf.transport)
		return hca_rdma_invalid(
			"the peer has transport %u and we have %u; make them the same",
			peer->transport, qp->conf.transport);
	if (mtu < ROCE_MIN_MTU || mtu > ROCE_MAX_MTU || !rte_is_power_of_2(mtu) ||
	    (connection->peer_qpn | connection->peer_sender_qpn | connection->peer_psn) >
		    HCA_24_BITS)
		return hca_rdma_invalid(
			"the peer's record is wrong; its numbers are big-endian, with an "
			"MTU of 256 to 4096 bytes and 24 bits in the others");
	if (roce_gid_is_ipv4(peer->gid) != roce_gid_is_ipv4(qp->source.gid))
		return hca_rdma_invalid(
			"the peer's address is of another IP version than ours; choose "
			"ours with conf.gid");
	return 0;
}

/* A queue pair that has failed in one direction only must still flush the other. */
static int
check_drained(struct rte_pmd_hca_qp *qp)
{
	struct rte_pmd_hca_completion none;
	int ret;

	rte_pmd_hca_qp_poll(qp, &none, 0);
	ret = hca_qp_flush(&qp->verbs);
	if (ret != 0)
		return ret;
	rte_pmd_hca_qp_poll(qp, &none, 0);
	if (qp->verbs.sq.ci == qp->verbs.sq.pi && !hca_receives_hold_message(&qp->receives))
		return 0;
	HCA_LOG(ERR,
		"queue pair 0x%x still has completions or messages; take them, then connect it",
		qp->verbs.number);
	return -EBUSY;
}

/* The source address may have moved in the GID table or left it, and the MTU may have changed. */
static int
check_source(struct rte_pmd_hca_qp *qp, struct hca_connection *connection)
{
	struct hca_source now;
	int ret = hca_source_find(&qp->port->device, qp->source.gid, NULL, &now);

	if (ret != 0)
		return ret;
	connection->gid_index = now.index;
	if (qp->conf.transport == RTE_PMD_HCA_UD) {
		connection->mtu = qp->source.mtu = now.mtu;
	} else if (now.mtu < connection->mtu) {
		qp->source.mtu = now.mtu;
		HCA_LOG(ERR, "the port now carries only %u bytes a packet; exchange new records",
			now.mtu);
		return -EMSGSIZE;
	}
	return 0;
}

/* Makes the queue pair as good as new. Its send ring must be empty. */
static int
disconnect(struct rte_pmd_hca_qp *qp)
{
	int ret;

	qp->connected = false;
	qp->receives.depth = 0;
	ret = hca_qp_reset(&qp->verbs);
	if (ret != 0)
		return ret;
	qp->verbs.sq.pi = qp->verbs.sq.ci = qp->signalled = HCA_WQE_ORIGIN;
	qp->next_fence = 0;
	hca_receives_clear(&qp->receives);
	rte_atomic_store_explicit(&qp->verbs.failure, 0, rte_memory_order_release);
	return 0;
}

static int
start(struct rte_pmd_hca_qp *qp, const struct hca_connection *connection)
{
	struct hca_device *device = &qp->port->device;
	int ret = disconnect(qp);

	if (ret == 0)
		ret = hca_qp_prepare(device, &qp->verbs, qp->conf.qkey);
	if (ret != 0)
		return ret;
	/* The peer may be sending already. */
	qp->receives.depth = qp->conf.receive.depth;
	hca_receives_refill(&qp->receives);
	ret = hca_qp_connect(device, &qp->verbs, connection);
	/* A queue pair that is left half connected would serve the peer's requests. */
	if (ret != 0)
		(void)disconnect(qp);
	return ret;
}

HCA_EXPORT int
rte_pmd_hca_qp_connect(struct rte_pmd_hca_qp *qp, const struct rte_pmd_hca_endpoint *peer)
{
	const bool datagrams = qp->conf.transport == RTE_PMD_HCA_UD;
	struct hca_connection connection = {
		.psn = qp->psn,
		.mtu = qp->source.mtu,
		.ack_timeout_us = qp->conf.ack_timeout_us,
		.traffic_class = qp->conf.traffic_class,
		.retries = qp->conf.retries,
		.rnr_retries = qp->conf.rnr_retries,
	};
	int ret;

	HCA_LOCK(&qp->port->lock);
	if (datagrams != (peer == NULL))
		return hca_rdma_invalid("give the peer's record to connect, or for UD give NULL");
	if (qp->connected && hca_qp_failure(&qp->verbs) == 0) {
		HCA_LOG(ERR, "queue pair 0x%x is connected; abort it first", qp->verbs.number);
		return -EISCONN;
	}
	ret = hca_check_present(&rte_eth_devices[qp->port_id]);
	if (ret == 0 && !datagrams)
		ret = take_peer(qp, peer, &connection);
	if (ret == 0 && qp->connected)
		ret = check_drained(qp);
	if (ret == 0)
		ret = check_source(qp, &connection);
	if (ret == 0)
		ret = start(qp, &connection);
	if (ret != 0)
		return ret;
	qp->mtu = connection.mtu;
	qp->max_message = datagrams ? connection.mtu : qp->source.max_message;
	hca_rdma_choose_ops(qp, connection.max_reads != 0);
	qp->psn_used = true;
	qp->connected = true;
	return 0;
}

HCA_EXPORT int
rte_pmd_hca_qp_abort(struct rte_pmd_hca_qp *qp, uint32_t cause)
{
	HCA_LOCK(&qp->port->lock);
	if (!qp->connected) {
		HCA_LOG(ERR, "queue pair 0x%x is not connected, so there is nothing to abort",
			qp->verbs.number);
		return -ENOTCONN;
	}
	if (hca_qp_failure(&qp->verbs) == 0) {
		qp->abort_cause = cause;
		hca_qp_note_failure(&qp->verbs, RTE_PMD_HCA_ABORTED);
	}
	return qp->port->removed ? 0 : hca_qp_flush(&qp->verbs);
}

HCA_EXPORT void
rte_pmd_hca_qp_info(const struct rte_pmd_hca_qp *qp, struct rte_pmd_hca_qp_info *info)
{
	const struct hca_sq *sq = &qp->verbs.sq;
	uint32_t failure = hca_qp_failure(&qp->verbs);

	*info = (struct rte_pmd_hca_qp_info){
		.connected = qp->connected && failure == 0,
		.failure = (enum rte_pmd_hca_status)failure,
		/* A burst may have found another failure while the abort was under way. */
		.abort_cause = failure == RTE_PMD_HCA_ABORTED ? qp->abort_cause : 0,
		.mtu = qp->mtu,
		.depth = sq->mask + 1,
		.free_blocks = hca_sq_free_wqebbs(sq),
	};
	hca_receives_info(&qp->receives, &info->receive);
}
