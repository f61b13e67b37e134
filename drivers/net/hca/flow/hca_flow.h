/* SPDX-License-Identifier: BSD-3-Clause */

/* The operations of rte_flow. */

#ifndef HCA_FLOW_H
#define HCA_FLOW_H

#include <ethdev_driver.h>

/* Starts zeroed. */
struct hca_flows {
	void *tree; /* tsearch(), to tell our handles from others */
	LIST_HEAD(, rte_flow) list;
	bool can_count; /* The kernel is known to have flow counters. */
	bool isolated;
};

int hca_flow_ops_get(struct rte_eth_dev *dev, const struct rte_flow_ops **ops);
int hca_rx_metadata_negotiate(struct rte_eth_dev *dev, uint64_t *features);
/* Call it before hca_rules_fini(). */
void hca_flows_fini(struct rte_eth_dev *dev);

#endif /* HCA_FLOW_H */
