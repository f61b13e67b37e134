/* SPDX-License-Identifier: BSD-3-Clause */

/* Creates and resets Ethernet's receive queues (RQs), in the primary process. */

#ifndef HCA_RQ_H
#define HCA_RQ_H

#include "hw/hca_ring.h"
#include "verbs/hca_cq.h"
#include "verbs/hca_verbs.h"

/* A TIR's limit on a merged packet has 8 bits, and counts in these units. */
#define HCA_LRO_UNIT 256u
#define HCA_LRO_MAX_SIZE (UINT8_MAX * HCA_LRO_UNIT)
/* What may precede the TCP header of a merged packet: Ethernet, two tags and IPv6. */
#define HCA_LRO_MAX_L2_L3 62u

struct hca_device;

struct hca_rq_conf {
	unsigned int wqes;
	unsigned int segs_per_wqe;
	unsigned int log_strides; /* per WQE; 0 for a WQE per packet */
	unsigned int lro_size;	  /* the longest merged packet; 0 without LRO */
	int socket;
	struct hca_channel *channel; /* for interrupts, or NULL */
	bool compress;
	bool strip_vlan;
};

/* Sizes are powers of two. A new queue is ready and empty. */
int hca_rq_create(struct hca_device *device, struct hca_rq *rq, const struct hca_rq_conf *conf);
/* The last reference destroys the queue. */
void hca_rq_handle_put(struct hca_rq_handle *handle);
/*
 * The adapter lets go of all WQEs and restarts at index 0, while the CQ's index goes on.
 * The queue ends ready and empty, so frames that arrive count as missed.
 */
int hca_rq_reset(const struct hca_rq *rq);
/* Whether an RQT still names the queue, so that frames can reach it. */
bool hca_rq_is_reachable(const struct hca_rq *rq);
int hca_rq_strip_vlan(const struct hca_rq *rq, bool on);

/* Asks for one event on the queue's channel, which comes at once if a CQE waits. */
void hca_rq_arm(const struct hca_rq *rq);
void hca_rq_take_events(const struct hca_rq *rq);
/* Finds out whether Rx timestamps are ticks of the clock that we can read. */
int hca_rq_probe_timestamps(const struct hca_device *device, bool *free_running);

#endif /* HCA_RQ_H */
