/* SPDX-License-Identifier: BSD-3-Clause */

/* A TIR (transport interface receive) is where a flow rule sends frames. */

#ifndef HCA_SIM_STEERING_TIR_H
#define HCA_SIM_STEERING_TIR_H

#include "device/queues/lro.h"

/* A TIR has one RQ, or an RQT: a table of RQs that the frame's hash indexes. */
struct tir {
	struct rq **rqt;
	uint32_t rqt_mask;     /* the table's size less 1 */
	const struct rss *rss; /* NULL for no hash */
	bool hash_inner;
	bool tunnel_offloads;
	struct lro lro;
};

/* The number of entries of an RQT, or -EINVAL if the adapter has none so large. */
int rqt_size(uint32_t log_size);

/* Returns 0 if the adapter offers a TIR that hashes in this way, or else a negative errno. */
int tir_check_hash(uint64_t fields, bool inner, bool tunnel_offloads, uint32_t rqt_entries);

/* Hash the frame, and hand it to the RQ that the hash selects. */
void tir_receive(const struct tir *tir, struct arrival *arrival);

#endif /* HCA_SIM_STEERING_TIR_H */
