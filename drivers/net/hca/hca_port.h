/* SPDX-License-Identifier: BSD-3-Clause */

/* A port, and the functions of its control path, file by file. */

#ifndef HCA_PORT_H
#define HCA_PORT_H

#include <ethdev_driver.h>

#include "hca_compat.h"
#include "bus/hca_devargs.h"
#include "verbs/hca_device.h"
#include "hca_log.h"
#include "linux/hca_netdev.h"
#include "hca_queue.h"
#include "flow/hca_filter.h"
#include "rte_pmd_hca.h"

#define HCA_MAX_QUEUES RTE_MIN(1024, RTE_MAX_QUEUES_PER_PORT)
/* What a frame has beyond the MTU in a buffer: the header and one tag, and no FCS. */
#define HCA_L2_OVERHEAD (RTE_ETHER_HDR_LEN + RTE_VLAN_HLEN)

#define HCA_EXPORT __attribute__((visibility("default")))

#define HCA_PORT_LOG(level, dev, format, ...) \
	HCA_LOG(level, "port %u: " format, (dev)->data->port_id, ##__VA_ARGS__)

/* Counters only ever run on. A reset remembers where they stood. */
struct hca_stats {
	pthread_mutex_t lock;
	struct hca_netdev_counters netdev;
	uint64_t netdev_counts[HCA_MAX_NETDEV_COUNTERS];
	uint64_t missed;
	uint32_t missed_raw;
	bool has_missed;
	/* Of queues that are gone, less what a reset discounted. */
	uint64_t rx_retired[HCA_RX_COUNTERS];
	uint64_t tx_retired[HCA_TX_COUNTERS];
};

/* What the application has made on a port. */
struct hca_rdma_objects {
	LIST_HEAD(, rte_pmd_hca_qp) qps;
	LIST_HEAD(, rte_pmd_hca_srq) srqs;
	LIST_HEAD(, rte_pmd_hca_region) regions;
};

/* Shared among processes. */
struct hca_port {
	struct hca_devargs args;
	/* Keeps the event thread and the application's control calls apart. */
	pthread_mutex_t lock;
	struct hca_netdev_state netdev;
	uint32_t speeds;  /* RTE_ETH_LINK_SPEED_* */
	uint32_t opening; /* counts the times that the device was opened */
	bool started;
	bool removed;
	struct hca_rss rss;
	struct hca_filter filter;
	struct hca_flows flows;
	struct hca_rules rules;
	struct hca_stats stats;
	struct hca_events *events;
	struct hca_rdma_objects rdma;
	struct ibv_comp_channel *channels[RTE_MAX_RXTX_INTR_VEC_ID];
	/* For secondary processes, which ethdev does not tell when it replaces its own arrays. */
	void *rxqs[RTE_MAX_QUEUES_PER_PORT], *txqs[RTE_MAX_QUEUES_PER_PORT];
	struct hca_device device;
};

static inline struct hca_port *
hca_port(const struct rte_eth_dev *dev)
{
	return dev->data->dev_private;
}

/*
 * With this many queues, and so cores, small packets fill the bus before they
 * fill the CPU, and copying them pays. net_mlx5 starts to copy there too.
 */
#define HCA_SAVE_BUS_QUEUES 8u

static inline bool
hca_saves_bus(const struct hca_port *port, unsigned int queues, bool suitable)
{
	return port->args.save_bus >= 0 ? port->args.save_bus != 0
					: suitable && queues >= HCA_SAVE_BUS_QUEUES;
}

typedef pthread_mutex_t *hca_held_lock;

static inline hca_held_lock
hca_lock_scope(pthread_mutex_t *lock)
{
	/* Secondary processes only read, so one that died holding it has spoiled nothing. */
	if (pthread_mutex_lock(lock) == EOWNERDEAD)
		pthread_mutex_consistent(lock);
	return lock;
}

static inline void
hca_unlock_scope(const hca_held_lock *lock)
{
	pthread_mutex_unlock(*lock);
}

/* Holds a lock to the end of the scope. The port's locks are recursive. */
#define HCA_LOCK(lock) \
	hca_held_lock held __attribute__((cleanup(hca_unlock_scope), unused)) = hca_lock_scope(lock)
#define HCA_LOCK_PORT(dev) HCA_LOCK(&hca_port(dev)->lock)

/* hca_ethdev.c */
/* Returns -EIO, with a message, if the device has failed or is gone. */
int hca_check_present(const struct rte_eth_dev *dev);
int hca_no_queue_memory(const struct rte_eth_dev *dev, unsigned int socket);
extern const struct eth_dev_ops hca_dev_ops, hca_secondary_ops;
int hca_dev_stop(struct rte_eth_dev *dev);

/* hca_probe.c */
bool hca_is_our_port(uint16_t port_id);
int hca_dev_reset(struct rte_eth_dev *dev);
int hca_dev_close(struct rte_eth_dev *dev);

/* hca_secondary.c */
void hca_secondary_serve(void);
int hca_secondary_attach(struct rte_eth_dev *dev);
int hca_secondary_detach(struct rte_eth_dev *dev);
void hca_secondary_request_repair(const struct rte_eth_dev *dev);

/* hca_dump.c */
int hca_priv_dump(struct rte_eth_dev *dev, FILE *file);
int hca_rx_descriptor_dump(const struct rte_eth_dev *dev, uint16_t queue, uint16_t offset,
			   uint16_t count, FILE *file);
int hca_tx_descriptor_dump(const struct rte_eth_dev *dev, uint16_t queue, uint16_t offset,
			   uint16_t count, FILE *file);

/* hca_info.c */
int hca_dev_infos_get(struct rte_eth_dev *dev, struct rte_eth_dev_info *info);
const uint32_t *hca_supported_ptypes_get(HCA_PTYPES_PARAMETERS);
int hca_fw_version_get(struct rte_eth_dev *dev, char *text, size_t size);
int hca_read_clock(struct rte_eth_dev *dev, uint64_t *ticks);
int hca_is_removed(struct rte_eth_dev *dev);
void hca_rxq_info_get(struct rte_eth_dev *dev, uint16_t queue, struct rte_eth_rxq_info *info);
void hca_txq_info_get(struct rte_eth_dev *dev, uint16_t queue, struct rte_eth_txq_info *info);
int hca_rx_burst_mode_get(struct rte_eth_dev *dev, uint16_t queue, struct rte_eth_burst_mode *mode);
int hca_tx_burst_mode_get(struct rte_eth_dev *dev, uint16_t queue, struct rte_eth_burst_mode *mode);

/* hca_rxq.c */
int hca_rx_queue_setup(struct rte_eth_dev *dev, uint16_t queue, uint16_t nb_desc,
		       unsigned int socket, const struct rte_eth_rxconf *conf,
		       struct rte_mempool *pool);
void hca_rx_queue_release(struct rte_eth_dev *dev, uint16_t queue);
int hca_rx_queue_start(struct rte_eth_dev *dev, uint16_t queue);
int hca_rx_queue_stop(struct rte_eth_dev *dev, uint16_t queue);
int hca_rx_queues_start(struct rte_eth_dev *dev);
void hca_rx_queues_stop(struct rte_eth_dev *dev);
void hca_vlan_strip_queue_set(struct rte_eth_dev *dev, uint16_t queue, int on);
int hca_vlan_strip_all(struct rte_eth_dev *dev, bool on);

/* hca_rx_status.c */
hca_queue_count_t hca_rx_queue_count(void *queue);
int hca_rx_descriptor_status(void *queue, uint16_t offset);
int hca_get_monitor_addr(void *queue, struct rte_power_monitor_cond *cond);
int hca_rx_intr_configure(struct rte_eth_dev *dev);
void hca_rx_intr_release(struct rte_eth_dev *dev);
int hca_rx_queue_intr_enable(struct rte_eth_dev *dev, uint16_t queue);
int hca_rx_queue_intr_disable(struct rte_eth_dev *dev, uint16_t queue);

/* hca_txq.c */
int hca_tx_queue_setup(struct rte_eth_dev *dev, uint16_t queue, uint16_t nb_desc,
		       unsigned int socket, const struct rte_eth_txconf *conf);
void hca_tx_queue_release(struct rte_eth_dev *dev, uint16_t queue);
int hca_tx_queue_start(struct rte_eth_dev *dev, uint16_t queue);
int hca_tx_queue_stop(struct rte_eth_dev *dev, uint16_t queue);
int hca_set_queue_rate_limit(struct rte_eth_dev *dev, uint16_t queue, uint32_t mbps);
int hca_tx_queues_start(struct rte_eth_dev *dev);
void hca_tx_queues_stop(struct rte_eth_dev *dev);

/* hca_link.c. Reads the netdev into the port. */
int hca_netdev_refresh(struct rte_eth_dev *dev);
int hca_netdev_error(const struct rte_eth_dev *dev, int error, const char *what);
int hca_link_update(struct rte_eth_dev *dev, int wait);
int hca_link_configure(struct rte_eth_dev *dev);
int hca_set_link_up(struct rte_eth_dev *dev);
int hca_set_link_down(struct rte_eth_dev *dev);
int hca_flow_ctrl_get(struct rte_eth_dev *dev, struct rte_eth_fc_conf *conf);
int hca_flow_ctrl_set(struct rte_eth_dev *dev, struct rte_eth_fc_conf *conf);
int hca_get_module_info(struct rte_eth_dev *dev, struct rte_eth_dev_module_info *info);
int hca_get_module_eeprom(struct rte_eth_dev *dev, struct rte_dev_eeprom_info *info);
int hca_mtu_set(struct rte_eth_dev *dev, uint16_t mtu);

/* hca_event.c. Stopping waits for the event thread, so do it without the port's lock. */
int hca_events_start(struct rte_eth_dev *dev);
void hca_events_stop(struct rte_eth_dev *dev);
int hca_events_repair_fd(const struct hca_events *events);

/* hca_rdma_port.c */
void hca_rdma_note_removal(struct hca_port *port);
void hca_rdma_close(struct hca_port *port);

/* hca_stats.c */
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

#endif /* HCA_PORT_H */
