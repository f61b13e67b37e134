/* SPDX-License-Identifier: BSD-3-Clause */

/* The operations of rte_flow. */

#ifndef HCA_FLOW_H
#define HCA_FLOW_H

#include <ethdev_driver.h>

#include "flow/action/hca_age.h"

struct hca_flows {
	void *tree, *indirects; /* tsearch(), to tell our handles from others */
	TAILQ_HEAD(hca_flow_list, rte_flow) list;
	struct hca_ages ages;
	bool probed, has_ioctl; /* whether the kernel has ioctl verbs */
	bool isolated;
};

int hca_flow_ops_get(struct rte_eth_dev *dev, const struct rte_flow_ops **ops);
int hca_rx_metadata_negotiate(struct rte_eth_dev *dev, uint64_t *features);
void hca_flows_init(struct hca_flows *flows);
/* Call it before hca_rules_fini(). */
void hca_flows_fini(struct rte_eth_dev *dev);

#endif /* HCA_FLOW_H */
