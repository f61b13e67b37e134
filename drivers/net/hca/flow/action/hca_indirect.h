/* SPDX-License-Identifier: BSD-3-Clause */

/* Indirect actions: a counter or an RSS action that several rules share. */

#ifndef HCA_INDIRECT_H
#define HCA_INDIRECT_H

#include <ethdev_driver.h>
#include <rte_flow.h>

struct rte_flow_action_handle *hca_indirect_create(struct rte_eth_dev *dev,
						   const struct rte_flow_indir_action_conf *conf,
						   const struct rte_flow_action *action,
						   struct rte_flow_error *error);
int hca_indirect_destroy(struct rte_eth_dev *dev, struct rte_flow_action_handle *handle,
			 struct rte_flow_error *error);
int hca_indirect_update(struct rte_eth_dev *dev, struct rte_flow_action_handle *handle,
			const void *update, struct rte_flow_error *error);
int hca_indirect_query(struct rte_eth_dev *dev, const struct rte_flow_action_handle *handle,
		       void *data, struct rte_flow_error *error);

/* Returns NULL, with the error set, unless the tree has the handle. */
struct rte_flow_action_handle *hca_indirect_find(void *const *tree, const void *handle,
						 struct rte_flow_error *error);
/* Call it when no rule is left. */
void hca_indirects_fini(struct rte_eth_dev *dev);

#endif /* HCA_INDIRECT_H */
