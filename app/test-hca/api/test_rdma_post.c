/* SPDX-License-Identifier: BSD-3-Clause */

#include "rig.h"

static void
test_each_transport_sends(void **state __rte_unused)
{
	for (int transport = RTE_PMD_HCA_RC; transport <= RTE_PMD_HCA_UD; transport++) {
		const struct rig_pair pair =
			rig_pair_open((struct rte_pmd_hca_qp_conf){.transport = transport});
		struct rte_pmd_hca_request request = {.flags = RTE_PMD_HCA_COMPLETE, .id = 7};
		struct rte_pmd_hca_message message;
		uint8_t bytes[300];

		rig_noise(bytes, sizeof(bytes));
		request.mbuf = rig_mbuf(rig.pool, bytes, sizeof(bytes), 128);
		rig_post(pair.near.qp, rig_addressed(&pair, request));
		rig_expect_completion(pair.near.qp, 7, RTE_PMD_HCA_SUCCESS);
		message = rig_far_message(&pair);
		rig_expect_bytes(message.mbuf, bytes, sizeof(bytes));
		rte_pktmbuf_free(message.mbuf);
		rig_expect_quiet(&pair);
		rig_pair_close(&pair);
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(test_each_transport_sends),
	};

	return RIG_RUN(tests);
}
