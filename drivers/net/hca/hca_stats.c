/* SPDX-License-Identifier: BSD-3-Clause */

#include <rte_string_fns.h>

#include "hca_atomic.h"
#include "hca_compat.h"
#include "hca_port.h"
#include "hca_queue.h"
#include "hca_stats.h"
#include "linux/hca_ethtool.h"
#include "linux/hca_sysfs.h"
#include "rx/hca_rxq.h"
#include "tx/hca_txq.h"

static_assert(HCA_RX_COUNTERS <= HCA_MAX_COUNTERS && HCA_TX_COUNTERS <= HCA_MAX_COUNTERS,
	      "reset_at has a place for each counter");

/* Open vSwitch shows names that end in _errors or _dropped. */
static const char *const rx_names[HCA_RX_COUNTERS] = {
	[HCA_RX_OVERSIZE] = "rx_oversize_errors",
	[HCA_RX_COMPLETION_ERRORS] = "rx_completion_errors",
	[HCA_RX_STOPPED] = "rx_stopped_dropped",
	[HCA_RX_RECOVERIES] = "rx_queue_recoveries",
};

static const char *const tx_names[HCA_TX_COUNTERS] = {
	[HCA_TX_INVALID] = "tx_invalid_errors",
	[HCA_TX_UNREGISTERED] = "tx_unregistered_errors",
	[HCA_TX_COMPLETION_ERRORS] = "tx_completion_errors",
	[HCA_TX_STOPPED] = "tx_stopped_dropped",
	[HCA_TX_REMOVED] = "tx_removed_dropped",
	[HCA_TX_RECOVERIES] = "tx_queue_recoveries",
};

enum netdev_counter {
	PORT_DISCARDS,
	PORT_OVERSIZE,
	PORT_CRC,
	BUFFER_OVERSIZE,
};

/* These count for all who use the port, the kernel included. */
static const struct {
	const char *ours, *kernel;
} netdev_names[] = {
	[PORT_DISCARDS] = {"rx_port_discard_dropped", "rx_discards_phy"},
	[PORT_OVERSIZE] = {"rx_port_oversize_errors", "rx_oversize_pkts_phy"},
	[PORT_CRC] = {"rx_crc_errors", "rx_crc_errors_phy"},
	[BUFFER_OVERSIZE] = {"rx_port_buffer_oversize_errors", "rx_oversize_pkts_buffer"},
	{"tx_port_discard_dropped", "tx_discards_phy"},
	{"tx_port_errors", "tx_errors_phy"},
	{"rx_phy_packets", "rx_packets_phy"},
	{"rx_phy_bytes", "rx_bytes_phy"},
	{"tx_phy_packets", "tx_packets_phy"},
	{"tx_phy_bytes", "tx_bytes_phy"},
	{"rx_unicast_packets", "rx_vport_unicast_packets"},
	{"rx_multicast_packets", "rx_vport_multicast_packets"},
	{"rx_broadcast_packets", "rx_vport_broadcast_packets"},
	{"tx_unicast_packets", "tx_vport_unicast_packets"},
	{"tx_multicast_packets", "tx_vport_multicast_packets"},
	{"tx_broadcast_packets", "tx_vport_broadcast_packets"},
	{"rx_size_64_packets", "rx_64_bytes_phy"},
	{"rx_size_65_to_127_packets", "rx_65_to_127_bytes_phy"},
	{"rx_size_128_to_255_packets", "rx_128_to_255_bytes_phy"},
	{"rx_size_256_to_511_packets", "rx_256_to_511_bytes_phy"},
	{"rx_size_512_to_1023_packets", "rx_512_to_1023_bytes_phy"},
	{"rx_size_1024_to_1522_packets", "rx_1024_to_1518_bytes_phy"},
	{"rx_pause_packets", "rx_pause_ctrl_phy"},
	{"tx_pause_packets", "tx_pause_ctrl_phy"},
};

#define NETDEV_COUNTERS RTE_DIM(netdev_names)
static_assert(NETDEV_COUNTERS <= HCA_MAX_NETDEV_COUNTERS, "each counter has a place");

/* A queue's counters, whichever its direction. */
struct view {
	const uint64_t *counters; /* NULL if the queue is not set up */
	uint64_t *reset_at;
	unsigned int count;
};

struct totals {
	uint64_t rx[HCA_RX_COUNTERS];
	uint64_t tx[HCA_TX_COUNTERS];
	uint64_t netdev[NETDEV_COUNTERS];
	uint64_t missed;
};

static struct view
rx_view(const struct rte_eth_dev *dev, unsigned int queue)
{
	struct hca_rxq *rxq = dev->data->rx_queues[queue];

	return rxq != NULL ? (struct view){rxq->counters, rxq->info.reset_at, HCA_RX_COUNTERS}
			   : (struct view){0};
}

static struct view
tx_view(const struct rte_eth_dev *dev, unsigned int queue)
{
	struct hca_txq *txq = dev->data->tx_queues[queue];

	return txq != NULL ? (struct view){txq->counters, txq->info.reset_at, HCA_TX_COUNTERS}
			   : (struct view){0};
}

static uint64_t
since_reset(struct view view, unsigned int counter)
{
	uint64_t count;

	if (view.counters == NULL)
		return 0;
	count = HCA_READ_ONCE(uint64_t, view.counters[counter]);
	/* A packet that turns out lost leaves the count of sent ones, maybe after a reset. */
	if (count < view.reset_at[counter])
		view.reset_at[counter] = count;
	return count - view.reset_at[counter];
}

static void
add_to(uint64_t *sums, struct view view)
{
	for (unsigned int i = 0; i < view.count; i++)
		sums[i] += since_reset(view, i);
}

static void
reset(struct view view)
{
	for (unsigned int i = 0; i < view.count; i++)
		view.reset_at[i] = HCA_READ_ONCE(uint64_t, view.counters[i]);
}

/*
 * Reads the adapter's counters, and adds their rise if counting. One that cannot be read stands
 * still.
 */
static void
read_adapter(struct hca_port *port, bool counting)
{
	struct hca_stats *stats = &port->stats;
	const struct hca_netdev_counters before = stats->netdev;
	const char *names[NETDEV_COUNTERS + 1] = {0};
	uint32_t raw;

	for (unsigned int i = 0; i < NETDEV_COUNTERS; i++)
		names[i] = netdev_names[i].kernel;
	(void)hca_netdev_read_counters(port->device.id.ifindex, names, &stats->netdev);
	for (unsigned int i = 0; counting && before.total != 0 && i < NETDEV_COUNTERS; i++)
		if ((int64_t)(stats->netdev.values[i] - before.values[i]) > 0)
			stats->netdev_counts[i] += stats->netdev.values[i] - before.values[i];
	if (hca_sysfs_read_missed(&port->device.id, &raw) != 0)
		return;
	/* The count wraps at 32 bits, but also starts again when a failed device comes back. */
	if (counting && stats->has_missed && (!port->removed || raw > stats->missed_raw))
		stats->missed += raw - stats->missed_raw;
	stats->missed_raw = raw;
	stats->has_missed = true;
}

void
hca_stats_follow(struct rte_eth_dev *dev, const struct hca_identity *id)
{
	struct hca_port *port = hca_port(dev);

	HCA_LOCK(&port->stats.lock);
	read_adapter(port, true);
	port->device.id = *id;
	read_adapter(port, false);
}

static struct totals
sum_up(const struct rte_eth_dev *dev)
{
	const struct hca_stats *stats = &hca_port(dev)->stats;
	struct totals totals = {.missed = stats->missed};

	memcpy(totals.netdev, stats->netdev_counts, sizeof(totals.netdev));
	memcpy(totals.rx, stats->rx_retired, sizeof(totals.rx));
	memcpy(totals.tx, stats->tx_retired, sizeof(totals.tx));
	for (unsigned int i = 0; i < dev->data->nb_rx_queues; i++)
		add_to(totals.rx, rx_view(dev, i));
	for (unsigned int i = 0; i < dev->data->nb_tx_queues; i++)
		add_to(totals.tx, tx_view(dev, i));
	return totals;
}

void
hca_stats_retire_rxq(struct rte_eth_dev *dev, uint16_t queue)
{
	struct hca_stats *stats = &hca_port(dev)->stats;

	HCA_LOCK(&stats->lock);
	add_to(stats->rx_retired, rx_view(dev, queue));
	dev->data->rx_queues[queue] = NULL;
	hca_port(dev)->rxqs[queue] = NULL;
}

void
hca_stats_retire_txq(struct rte_eth_dev *dev, uint16_t queue)
{
	struct hca_stats *stats = &hca_port(dev)->stats;

	HCA_LOCK(&stats->lock);
	add_to(stats->tx_retired, tx_view(dev, queue));
	dev->data->tx_queues[queue] = NULL;
	hca_port(dev)->txqs[queue] = NULL;
}

static void
get_queue_stats(struct rte_eth_dev *dev, hca_queue_stats_t *stats)
{
	for (unsigned int i = 0; stats != NULL && i < RTE_ETHDEV_QUEUE_STAT_CNTRS; i++) {
		struct view rx = i < dev->data->nb_rx_queues ? rx_view(dev, i) : (struct view){0};
		struct view tx = i < dev->data->nb_tx_queues ? tx_view(dev, i) : (struct view){0};

		stats->q_ipackets[i] = since_reset(rx, HCA_RX_PACKETS);
		stats->q_ibytes[i] = since_reset(rx, HCA_RX_BYTES);
		stats->q_errors[i] = since_reset(rx, HCA_RX_OVERSIZE) +
				     since_reset(rx, HCA_RX_COMPLETION_ERRORS);
		stats->q_opackets[i] = since_reset(tx, HCA_TX_PACKETS);
		stats->q_obytes[i] = since_reset(tx, HCA_TX_BYTES);
	}
}

int
hca_stats_get(struct rte_eth_dev *dev, HCA_STATS_PARAMETERS)
{
	struct hca_port *port = hca_port(dev);
	struct totals totals;

	HCA_LOCK(&port->stats.lock);
	read_adapter(port, true);
	totals = sum_up(dev);
	stats->ipackets = totals.rx[HCA_RX_PACKETS];
	stats->ibytes = totals.rx[HCA_RX_BYTES];
	stats->imissed = totals.missed + totals.netdev[PORT_DISCARDS] + totals.rx[HCA_RX_STOPPED];
	stats->ierrors = totals.netdev[PORT_OVERSIZE] + totals.netdev[PORT_CRC] +
			 totals.netdev[BUFFER_OVERSIZE] + totals.rx[HCA_RX_OVERSIZE] +
			 totals.rx[HCA_RX_COMPLETION_ERRORS];
	stats->rx_nombuf = totals.rx[HCA_RX_NO_MBUF];
	stats->opackets = totals.tx[HCA_TX_PACKETS];
	stats->obytes = totals.tx[HCA_TX_BYTES];
	stats->oerrors = totals.tx[HCA_TX_INVALID] + totals.tx[HCA_TX_UNREGISTERED] +
			 totals.tx[HCA_TX_COMPLETION_ERRORS] + totals.tx[HCA_TX_STOPPED] +
			 totals.tx[HCA_TX_REMOVED];
	get_queue_stats(dev, HCA_QUEUE_STATS);
	return 0;
}

int
hca_stats_reset(struct rte_eth_dev *dev)
{
	struct hca_stats *stats = &hca_port(dev)->stats;

	HCA_LOCK(&stats->lock);
	read_adapter(hca_port(dev), false);
	memset(stats->netdev_counts, 0, sizeof(stats->netdev_counts));
	stats->missed = 0;
	memset(stats->rx_retired, 0, sizeof(stats->rx_retired));
	memset(stats->tx_retired, 0, sizeof(stats->tx_retired));
	for (unsigned int i = 0; i < dev->data->nb_rx_queues; i++)
		reset(rx_view(dev, i));
	for (unsigned int i = 0; i < dev->data->nb_tx_queues; i++)
		reset(tx_view(dev, i));
	return 0;
}

/* Names and values come from one walk, so they cannot fall out of step. */
struct listing {
	struct rte_eth_xstat *values;
	struct rte_eth_xstat_name *names;
	unsigned int size, count;
};

static void
list(struct listing *out, const char *name, uint64_t value)
{
	if (name == NULL)
		return;
	if (out->count < out->size && out->values != NULL)
		out->values[out->count] = (struct rte_eth_xstat){.id = out->count, .value = value};
	if (out->count < out->size && out->names != NULL)
		rte_strlcpy(out->names[out->count].name, name, RTE_ETH_XSTATS_NAME_SIZE);
	out->count++;
}

static void
list_queue(struct listing *out, const char *direction, unsigned int queue, const char *what,
	   uint64_t value)
{
	char name[RTE_ETH_XSTATS_NAME_SIZE] = "";

	if (out->names != NULL)
		snprintf(name, sizeof(name), "%s_q%u_%s", direction, queue, what);
	list(out, name, value);
}

static int
list_xstats(struct rte_eth_dev *dev, struct listing *out)
{
	struct hca_port *port = hca_port(dev);
	struct totals totals;

	HCA_LOCK(&port->stats.lock);
	if (out->values != NULL)
		read_adapter(port, true);
	totals = sum_up(dev);
	list(out, "rx_out_of_buffer_dropped", totals.missed);
	for (unsigned int i = 0; i < HCA_RX_COUNTERS; i++)
		list(out, rx_names[i], totals.rx[i]);
	for (unsigned int i = 0; i < HCA_TX_COUNTERS; i++)
		list(out, tx_names[i], totals.tx[i]);
	for (unsigned int i = 0; i < NETDEV_COUNTERS; i++)
		if (port->stats.netdev.places[i] != 0)
			list(out, netdev_names[i].ours, totals.netdev[i]);
	for (unsigned int i = 0; i < dev->data->nb_rx_queues; i++) {
		struct view rx = rx_view(dev, i);

		list_queue(out, "rx", i, "packets", since_reset(rx, HCA_RX_PACKETS));
		list_queue(out, "rx", i, "bytes", since_reset(rx, HCA_RX_BYTES));
		list_queue(out, "rx", i, "errors",
			   since_reset(rx, HCA_RX_OVERSIZE) +
				   since_reset(rx, HCA_RX_COMPLETION_ERRORS));
	}
	for (unsigned int i = 0; i < dev->data->nb_tx_queues; i++) {
		list_queue(out, "tx", i, "packets", since_reset(tx_view(dev, i), HCA_TX_PACKETS));
		list_queue(out, "tx", i, "bytes", since_reset(tx_view(dev, i), HCA_TX_BYTES));
	}
	return (int)out->count;
}

int
hca_xstats_get(struct rte_eth_dev *dev, struct rte_eth_xstat *xstats, unsigned int size)
{
	return list_xstats(dev, &(struct listing){.values = xstats, .size = size});
}

int
hca_xstats_get_names(struct rte_eth_dev *dev, struct rte_eth_xstat_name *names, unsigned int size)
{
	return list_xstats(dev, &(struct listing){.names = names, .size = size});
}
