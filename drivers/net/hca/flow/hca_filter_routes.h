/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The routes of the port's filters. Each address has one in the kernel's tables, so that other
 * frames go on to the kernel. With DevX tables they all lead to one table, which filters VLANs and
 * hashes. Without them, each address does both for itself.
 */

#ifndef HCA_FILTER_ROUTES_H
#define HCA_FILTER_ROUTES_H

#include <ethdev_driver.h>

/* The application's unicast or multicast address at this index, or NULL for an empty place. */
const struct rte_ether_addr *hca_listed_address(const struct rte_eth_dev *dev, unsigned int index);
unsigned int hca_address_places(const struct rte_eth_dev *dev);

/* Takes the levels that the filters need. Returns -EBUSY if a flow rule has one of them. */
int hca_filter_routes_reserve(struct rte_eth_dev *dev);
/* After a failure of either, put the state back and derive again. */
int hca_filter_routes_derive(struct rte_eth_dev *dev);
/* For routes that were up to date until this VLAN id changed sides. */
int hca_filter_routes_follow_vlan(struct rte_eth_dev *dev, uint16_t id);
void hca_filter_routes_fini(struct rte_eth_dev *dev);

#endif /* HCA_FILTER_ROUTES_H */
