/* SPDX-License-Identifier: BSD-3-Clause */

#include "recovery.h"

struct rte_pmd_hca_qp_info
info_of(const struct rte_pmd_hca_qp *qp)
{
	struct rte_pmd_hca_qp_info info;

	rte_pmd_hca_qp_info(qp, &info);
	return info;
}

bool
is_dry(const struct rte_pmd_hca_qp *qp)
{
	const struct rte_pmd_hca_qp_info info = info_of(qp);

	return info.free_blocks == info.depth;
}

void
await_failure(const struct rte_pmd_hca_qp *qp, enum rte_pmd_hca_status failure)
{
	const time_t since = time(NULL);

	while (info_of(qp).failure != failure)
		rig_keep_waiting(since, rte_pmd_hca_status_name(failure));
	assert_false(info_of(qp).connected);
}

unsigned int
discard_far_messages(const struct rig_pair *pair)
{
	struct rte_pmd_hca_message message;
	unsigned int count = 0;

	for (; rte_pmd_hca_qp_receive(pair->far.qp, &message, 1) != 0 ||
	       (pair->srq != NULL && rte_pmd_hca_srq_receive(pair->srq, &message, 1) != 0);
	     count++)
		rte_pktmbuf_free(message.mbuf);
	return count;
}

void
reconnect(const struct rig_pair *pair)
{
	assert_int_equal(rte_pmd_hca_qp_abort(pair->near.qp, 0), 0);
	assert_int_equal(rte_pmd_hca_qp_abort(pair->far.qp, 0), 0);
	rig_settle();
	discard_far_messages(pair);
	if (pair->to.qpn == 0) {
		rig_connect(pair->near.qp, pair->far.qp);
		return;
	}
	assert_int_equal(rte_pmd_hca_qp_connect(pair->near.qp, NULL), 0);
	assert_int_equal(rte_pmd_hca_qp_connect(pair->far.qp, NULL), 0);
}

void
expect_working(const struct rig_pair *pair)
{
	struct rte_pmd_hca_request request = {.flags = RTE_PMD_HCA_COMPLETE, .id = UINT64_MAX};
	struct rte_pmd_hca_message message;
	uint8_t bytes[100];

	rig_noise(bytes, sizeof(bytes));
	request.mbuf = rig_mbuf(rig.pool, bytes, sizeof(bytes), sizeof(bytes));
	rig_post(pair->near.qp, rig_addressed(pair, request));
	rig_expect_completion(pair->near.qp, request.id, RTE_PMD_HCA_SUCCESS);
	message = rig_far_message(pair);
	rig_expect_bytes(message.mbuf, bytes, sizeof(bytes));
	rte_pktmbuf_free(message.mbuf);
	assert_true(info_of(pair->near.qp).connected && info_of(pair->far.qp).connected);
}
