/* SPDX-License-Identifier: BSD-3-Clause */

/* Which frames the port takes. Its routes are all derived from this one state. */

#ifndef HCA_FILTER_H
#define HCA_FILTER_H

#include <ethdev_driver.h>

#define HCA_MAX_MACS 128u
#define HCA_MAX_MULTICAST 128u

struct hca_multicast {
	struct rte_ether_addr addresses[HCA_MAX_MULTICAST];
	unsigned int count;
};

/* Starts zeroed. The rest of the filters' state is ethdev's, in rte_eth_dev_data. */
struct hca_filter {
	struct hca_multicast multicast;
	/* What the kernel has been asked for on a VF. New addresses come before old ones go. */
	struct {
		struct rte_ether_addr addresses[2 * (HCA_MAX_MACS + HCA_MAX_MULTICAST)];
		unsigned int count;
		bool promiscuous, all_multicast;
	} asked;
	LIST_HEAD(, hca_filter_route) routes;
	struct hca_counter *vlan_drops; /* NULL until it is needed, and if the kernel has none */
	bool cannot_count;
	bool behind; /* The rules could not follow the state, and must still catch up. */
};

/* Makes the routes match the port's filters and RSS. */
int hca_filter_apply(struct rte_eth_dev *dev);
/* The same, where nobody can be told of a failure: the interrupt thread then keeps trying. */
void hca_filter_insist(struct rte_eth_dev *dev);
/* The interrupt thread's try. Returns false if another is needed. */
bool hca_filter_catch_up(struct rte_eth_dev *dev);
/* Gives back what the kernel was asked for. */
void hca_filter_fini(struct rte_eth_dev *dev);
int hca_promiscuous_enable(struct rte_eth_dev *dev);
int hca_promiscuous_disable(struct rte_eth_dev *dev);
int hca_allmulticast_enable(struct rte_eth_dev *dev);
int hca_allmulticast_disable(struct rte_eth_dev *dev);
int hca_mac_addr_add(struct rte_eth_dev *dev, struct rte_ether_addr *mac, uint32_t index,
		     uint32_t pool);
void hca_mac_addr_remove(struct rte_eth_dev *dev, uint32_t index);
int hca_mac_addr_set(struct rte_eth_dev *dev, struct rte_ether_addr *mac);
int hca_set_mc_addr_list(struct rte_eth_dev *dev, struct rte_ether_addr *list, uint32_t count);
int hca_vlan_filter_set(struct rte_eth_dev *dev, uint16_t id, int on);
/* Follows a change of RTE_ETH_RX_OFFLOAD_VLAN_FILTER in the port's configuration. */
int hca_vlan_filter_offload(struct rte_eth_dev *dev);

/* Changes a part of the state, and puts it back if the rules cannot follow. */
#define HCA_FILTER_CHANGE(dev, state, value)        \
	__extension__({                             \
		__typeof__(value) before = (state); \
		int result;                         \
                                                    \
		(state) = (value);                  \
		result = hca_filter_apply(dev);     \
		if (result != 0) {                  \
			(state) = before;           \
			hca_filter_insist(dev);     \
		}                                   \
		result;                             \
	})

#endif /* HCA_FILTER_H */
