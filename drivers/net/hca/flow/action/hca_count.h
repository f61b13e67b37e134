/* SPDX-License-Identifier: BSD-3-Clause */

/* The COUNT action, in a rule or shared. */

#ifndef HCA_COUNT_H
#define HCA_COUNT_H

#include <ethdev_driver.h>
#include <rte_flow.h>

#include "flow/hca_flow_handle.h"

/* Returns -ENOTSUP if the kernel lacks ioctl verbs, and so flow counters and matchers. */
int hca_probe_ioctl(struct rte_eth_dev *dev);
/* Refuses if the kernel has no flow counters. */
int hca_count_check(struct rte_eth_dev *dev, struct rte_flow_error *error);
int hca_count_query(struct hca_tally *tally, struct rte_flow_query_count *query,
		    struct rte_flow_error *error);

#endif /* HCA_COUNT_H */
