/* SPDX-License-Identifier: BSD-3-Clause */

/* Which frames a port takes, and where they go: RSS, filters and rte_flow. */

#ifndef HCA_FILTER_H
#define HCA_FILTER_H

#include <ethdev_driver.h>

#include "flow/hca_rules.h"

#define HCA_MAX_MACS 128u
#define HCA_MAX_MULTICAST 128u
#define HCA_RETA_SIZE 512u

#define HCA_RSS_IPV4 (RTE_ETH_RSS_IPV4 | RTE_ETH_RSS_FRAG_IPV4 | RTE_ETH_RSS_NONFRAG_IPV4_OTHER)
#define HCA_RSS_IPV6                                                                 \
	(RTE_ETH_RSS_IPV6 | RTE_ETH_RSS_FRAG_IPV6 | RTE_ETH_RSS_NONFRAG_IPV6_OTHER | \
	 RTE_ETH_RSS_IPV6_EX)
#define HCA_RSS_TYPES (HCA_RSS_IPV4 | HCA_RSS_IPV6 | RTE_ETH_RSS_TCP | RTE_ETH_RSS_UDP)
#define HCA_RSS_MODIFIERS                                                              \
	(RTE_ETH_RSS_L3_SRC_ONLY | RTE_ETH_RSS_L3_DST_ONLY | RTE_ETH_RSS_L4_SRC_ONLY | \
	 RTE_ETH_RSS_L4_DST_ONLY | RTE_ETH_RSS_LEVEL_MASK)
/* TCP, UDP and the rest, over IPv4 and IPv6, and frames that are not IP. */
#define HCA_RSS_KINDS 7

struct hca_port;

struct hca_rss {
	uint64_t types;
	uint8_t key[HCA_RSS_KEY_SIZE];
	uint16_t reta[HCA_RETA_SIZE];
	uint16_t reta_size;
	uint16_t queues; /* that the table was made for */
};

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
};

/* Starts zeroed. */
struct hca_flows {
	void *tree;	/* tsearch(), to tell our handles from others */
	bool can_count; /* known to */
	bool isolated;
};

/* hca_rss.c */
void hca_rss_init(struct hca_port *port);
int hca_rss_configure(struct rte_eth_dev *dev);
void hca_rss_info(const struct hca_port *port, struct rte_eth_dev_info *info);
int hca_rss_hash_update(struct rte_eth_dev *dev, struct rte_eth_rss_conf *conf);
int hca_rss_hash_conf_get(struct rte_eth_dev *dev, struct rte_eth_rss_conf *conf);
int hca_reta_update(struct rte_eth_dev *dev, struct rte_eth_rss_reta_entry64 *conf, uint16_t size);
int hca_reta_query(struct rte_eth_dev *dev, struct rte_eth_rss_reta_entry64 *conf, uint16_t size);
/* Types that name no protocol mean addresses and ports. */
uint64_t hca_rss_or_default(uint64_t types);
/*
 * Splits a rule into one for each kind of packet that these types hash in its own way, in the
 * outer or the inner headers. Each lies at the rule's level plus its depth, the narrowest first
 * and the rule's own match last. Returns how many.
 */
unsigned int hca_rss_split(const struct hca_rule *rule, uint64_t types, bool inner,
			   struct hca_rule parts[HCA_RSS_KINDS]);

/* hca_filter.c. Makes the default rules match the port's filters and RSS. */
int hca_filter_apply(struct rte_eth_dev *dev);
/* The default rules have this level and those after it. */
unsigned int hca_filter_first_level(const struct rte_eth_dev *dev);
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
#define HCA_FILTER_CHANGE(dev, state, value)         \
	__extension__({                              \
		__typeof__(value) before = (state);  \
		int result;                          \
                                                     \
		(state) = (value);                   \
		result = hca_filter_apply(dev);      \
		if (result != 0) {                   \
			(state) = before;            \
			(void)hca_filter_apply(dev); \
		}                                    \
		result;                              \
	})

/* hca_flow.c */
int hca_flow_ops_get(struct rte_eth_dev *dev, const struct rte_flow_ops **ops);
int hca_rx_metadata_negotiate(struct rte_eth_dev *dev, uint64_t *features);
/* Call it before hca_rules_fini(). */
void hca_flows_fini(struct rte_eth_dev *dev);

#endif /* HCA_FILTER_H */
