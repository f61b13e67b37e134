/* SPDX-License-Identifier: BSD-3-Clause */

/* The port's RSS settings. */

#ifndef HCA_RSS_H
#define HCA_RSS_H

#include <ethdev_driver.h>

#include "hca_port.h"
#include "verbs/hca_rqt.h"

/* Open vSwitch and net_bonding have room for 512 entries, so a table is larger only at need. */
#define HCA_RETA_SIZE 512u
#define HCA_MAX_RETA_SIZE 2048u

struct hca_port;

struct hca_rss {
	uint64_t types;
	uint8_t key[HCA_RSS_KEY_SIZE];
	uint16_t reta[HCA_MAX_RETA_SIZE];
	uint16_t max_reta_size;
	uint16_t reta_size;
	uint16_t queues; /* that the table was made for */
	bool symmetric;
};

/* Whether the types leave out one end of a layer, which a symmetric hash cannot. */
static inline bool
hca_rss_is_one_sided(uint64_t types)
{
	return !(types & RTE_ETH_RSS_L3_SRC_ONLY) != !(types & RTE_ETH_RSS_L3_DST_ONLY) ||
	       !(types & RTE_ETH_RSS_L4_SRC_ONLY) != !(types & RTE_ETH_RSS_L4_DST_ONLY);
}

void hca_rss_init(struct hca_port *port);
int hca_rss_configure(struct rte_eth_dev *dev);
void hca_rss_info(const struct hca_port *port, struct rte_eth_dev_info *info);
int hca_rss_hash_update(struct rte_eth_dev *dev, struct rte_eth_rss_conf *conf);
int hca_rss_hash_conf_get(struct rte_eth_dev *dev, struct rte_eth_rss_conf *conf);
int hca_reta_update(struct rte_eth_dev *dev, struct rte_eth_rss_reta_entry64 *conf, uint16_t size);
int hca_reta_query(struct rte_eth_dev *dev, struct rte_eth_rss_reta_entry64 *conf, uint16_t size);

#endif /* HCA_RSS_H */
