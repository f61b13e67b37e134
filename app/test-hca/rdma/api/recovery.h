/* SPDX-License-Identifier: BSD-3-Clause */

/* What the tests of failures add to the rig: watching a queue fail, and bringing it back. */

#ifndef TEST_API_RECOVERY_H
#define TEST_API_RECOVERY_H

#include "rig.h"

#define EACH_TRANSPORT(transport)                                   \
	for (enum rte_pmd_hca_transport transport = RTE_PMD_HCA_RC; \
	     (transport) <= RTE_PMD_HCA_XRC; (transport)++)

static inline bool
is_reliable(enum rte_pmd_hca_transport transport)
{
	return transport == RTE_PMD_HCA_RC || transport == RTE_PMD_HCA_XRC;
}

struct rte_pmd_hca_qp_info info_of(const struct rte_pmd_hca_qp *qp);
/* Whether no request is under way, as of the last poll. */
bool is_dry(const struct rte_pmd_hca_qp *qp);
/*
 * Waits for the queue pair to fail. It calls no burst, so the driver must learn of it by an event.
 */
void await_failure(const struct rte_pmd_hca_qp *qp, enum rte_pmd_hca_status failure);
/* Frees the messages that wait at the far end, and returns how many there were. */
unsigned int discard_far_messages(const struct rig_pair *pair);
/* Aborts both ends, whose completions must have been taken, and connects them again. */
void reconnect(const struct rig_pair *pair);
/* Checks that a message from the near end arrives whole, and completes. */
void expect_working(const struct rig_pair *pair);

#endif /* TEST_API_RECOVERY_H */
