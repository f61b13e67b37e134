/* SPDX-License-Identifier: BSD-3-Clause */

/* Statistics. Only a queue's burst writes its counters, so readers never disturb it. */

#ifndef HCA_STATS_H
#define HCA_STATS_H

#include <pthread.h>

#include <ethdev_driver.h>

#include "hca_compat.h"
#include "hca_queue.h"
#include "linux/hca_ethtool.h"
#include "linux/hca_sysfs.h"

/* A reset never writes a queue's counters, but remembers where they stood. */
struct hca_stats {
	pthread_mutex_t lock;
	struct hca_netdev_counters netdev;
	uint64_t netdev_counts[HCA_MAX_NETDEV_COUNTERS];
	uint64_t missed;
	uint32_t missed_raw;
	bool has_missed;
	/* The counts of released queues, since the last reset. */
	uint64_t rx_retired[HCA_RX_COUNTERS];
	uint64_t tx_retired[HCA_TX_COUNTERS];
};

/* Gives the port this identity, whose counters may have started again. */
void hca_stats_follow(struct rte_eth_dev *dev, const struct hca_identity *id);
/* Takes a queue out of the port, and keeps its counts in the totals. */
void hca_stats_retire_rxq(struct rte_eth_dev *dev, uint16_t queue);
void hca_stats_retire_txq(struct rte_eth_dev *dev, uint16_t queue);
int hca_stats_get(struct rte_eth_dev *dev, HCA_STATS_PARAMETERS);
int hca_stats_reset(struct rte_eth_dev *dev);
int hca_xstats_get(struct rte_eth_dev *dev, struct rte_eth_xstat *xstats, unsigned int size);
int hca_xstats_get_names(struct rte_eth_dev *dev, struct rte_eth_xstat_name *names,
			 unsigned int size);

#endif /* HCA_STATS_H */
