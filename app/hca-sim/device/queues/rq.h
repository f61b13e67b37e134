/* SPDX-License-Identifier: BSD-3-Clause */

/* Cyclic receive queues, with one frame or many strides for each WQE. */

#ifndef HCA_SIM_RQ_H
#define HCA_SIM_RQ_H

#include "device/packet/tunnel.h"
#include "device/queues/queue.h"
#include "device/steering/rss.h"

/* What precedes the pointers of a striding WQE. */
#define STRIDING_HEADER_SIZE 16

struct strides {
	uint32_t size;
	uint32_t per_wqe;			 /* 0 if the queue is not striding */
	uint32_t next;				 /* in the oldest WQE */
	uint8_t wqe[MODEL_MAX_RECEIVE_WQE_SIZE]; /* that WQE, as its first frame found it */
};

struct rq {
	struct queue queue;
	bool strip_vlan;
	uint64_t *out_of_buffer; /* a queue counter, or NULL */
	struct strides strides;
	uint16_t fetched;	 /* the WQEs before this have crossed the bus */
	uint32_t frames_to_lose; /* in this round, to an injected error */
	uint8_t syndrome;	 /* of that error */
	LIST_ENTRY(rq) link;
};

/* What the CQE says of an LRO session. The window and the acknowledgment are the last ones. */
struct merge {
	uint8_t segments;
	uint8_t min_ttl;
	bool push;
	uint16_t window;
	uint32_t acknowledgment;
};

/* A frame from the wire, and what steering found out about it. */
struct arrival {
	const uint8_t *frame;
	uint32_t length;
	struct layers layers;
	bool tunnel_offloads; /* the completion describes the inner headers */
	struct rss_result rss;
	uint32_t flow_tag;
	const struct merge *merge; /* NULL outside an LRO session */
};

/* Returns 0 if the adapter offers a striding RQ of this shape, or else a negative errno. */
int rq_check_strides(const struct model *model, uint32_t log_size, uint32_t log_per_wqe,
		     uint32_t wqe_size);

/* Make the RQ a striding one. Call this before the queue is ready. */
void rq_use_strides(struct rq *rq, uint32_t size, uint32_t per_wqe);

/* Entering the error state flushes the posted WQEs at once. */
void rq_set_state(struct rq *rq, enum queue_state state);

bool rq_has_wqe(const struct rq *rq);
void rq_receive(struct rq *rq, const struct arrival *arrival);

/* Write the completions that were held back in case more frames came. */
void rq_end_round(struct rq *rq);

/* In the error state, complete the posted WQEs as flushed. Returns how many. */
unsigned int rq_flush(struct rq *rq);

#endif /* HCA_SIM_RQ_H */
