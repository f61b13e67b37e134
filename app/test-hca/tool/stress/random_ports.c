/* SPDX-License-Identifier: BSD-3-Clause */

/* The random test's configurations. */

#include <string.h>

#include <rte_flow.h>

#include "random.h"
#include "support/port.h"

static void
choose_settings(struct trial *trial)
{
	struct settings *settings = &trial->settings;
	struct dice *dice = &trial->plan;
	uint32_t room, segs;

	*settings = (struct settings){.rx_offloads = RTE_ETH_RX_OFFLOAD_RSS_HASH};
	/*
	 * Below MTU 1280 the kernel turns IPv6 off, and sends frames of its own when it comes back
	 * on.
	 */
	settings->mtu = DICE_PICK(dice, 1280, 1500, 1500, 1500, 2030, 2031, 9000);
	settings->tx_queues = DICE_PICK(dice, 1, 1, 2, 3, MAX_QUEUES);
	settings->rx_queues = DICE_PICK(dice, 1, 1, 2, 3, MAX_QUEUES);
	settings->tx_descs = DICE_PICK(dice, 64, 64, 100, 256, 1024, POOL_DESCRIPTORS);
	settings->rx_descs = DICE_PICK(dice, 64, 128, 200, 512, 1024, 1024, POOL_DESCRIPTORS);
	if (settings->tx_descs == POOL_DESCRIPTORS)
		settings->tx_queues = 1;
	if (settings->rx_descs == POOL_DESCRIPTORS)
		settings->rx_queues = 1;
	settings->rx_pool = DICE_PICK(dice, POOL_PLAIN, POOL_PLAIN, POOL_SMALL, POOL_PINNED);
	settings->split = dice_one_in(dice, 8) ? DICE_PICK(dice, 14, 64, 128) : 0;
	settings->hostile = dice_one_in(dice, 3) && !trial->lossless;

	room = rte_pktmbuf_data_room_size(trial->rx_pools.pool[settings->rx_pool]) -
	       RTE_PKTMBUF_HEADROOM;
	trial->source.max_len = settings->mtu + RTE_ETHER_HDR_LEN + RTE_VLAN_HLEN;
	segs = rte_align32pow2((trial->source.max_len - 1) / room + 1 + (settings->split != 0));
	if (dice_one_in(dice, 4) || segs > 1)
		settings->rx_offloads |= RTE_ETH_RX_OFFLOAD_SCATTER;
	if (!dice_one_in(dice, 4))
		settings->rx_offloads |= RTE_ETH_RX_OFFLOAD_CHECKSUM;
	if (dice_one_in(dice, 2))
		settings->rx_offloads |= RTE_ETH_RX_OFFLOAD_VLAN_STRIP;
	if (dice_one_in(dice, 10))
		settings->rx_offloads |= RTE_ETH_RX_OFFLOAD_TIMESTAMP;
	/* A driver may put off its refill, but not until the ring is three quarters empty. */
	settings->window = RTE_MAX(settings->rx_descs / segs / 4, 1u);
	trial->source.max_frames = settings->window;

	if (settings->split != 0)
		settings->rx_offloads |= RTE_ETH_RX_OFFLOAD_BUFFER_SPLIT;
}

void
steering_choose_hash(struct trial *trial, struct rte_eth_rss_conf *conf)
{
	struct steering *steering = &trial->steering;

	for (size_t i = 0; i < RTE_DIM(steering->key); i++)
		steering->key[i] = dice_roll(&trial->pace);
	steering->types = RTE_ETH_RSS_IP;
	if (!dice_one_in(&trial->pace, 4))
		steering->types |= RTE_ETH_RSS_TCP | RTE_ETH_RSS_UDP;
	memset(steering->known_hashes, 0, sizeof(steering->known_hashes));
	*conf = (struct rte_eth_rss_conf){.rss_key = (uint8_t *)steering->key,
					  .rss_key_len = REFERENCE_KEY_LEN,
					  .rss_hf = steering->types};
	/* Both levels, as dev_info has them, choose neither. */
	if (!trial->mlx5 && dice_one_in(&trial->pace, 4))
		conf->rss_hf |= RTE_ETH_RSS_LEVEL_MASK;
}

static struct port_rx_queue
rx_queue_plan(const struct trial *trial, uint16_t descs)
{
	return (struct port_rx_queue){.descriptors = descs,
				      .pool = trial->rx_pools.pool[trial->settings.rx_pool],
				      .split = trial->settings.split,
				      .split_pool = trial->rx_pools.pool[POOL_SMALL]};
}

/* A new queue strips VLAN tags as the port was configured to, whatever the old one did. */
static void
reset_stripping(struct trial *trial, uint16_t queue)
{
	trial->steering.strips[queue] = trial->settings.rx_offloads & RTE_ETH_RX_OFFLOAD_VLAN_STRIP;
}

int
rx_queue_set_up(struct trial *trial, uint16_t queue, uint16_t descs)
{
	reset_stripping(trial, queue);
	return port_set_up_rx_queue(trial->pair.receiver, queue, SOCKET_ID_ANY,
				    rx_queue_plan(trial, descs));
}

static int
start_sender(struct trial *trial)
{
	struct port_plan plan = {
		.conf.rxmode.mtu = trial->settings.mtu,
		.set_mtu = true,
		.tx_queues = trial->settings.tx_queues,
		.tx_descriptors = trial->settings.tx_descs,
	};
	struct rte_eth_dev_info info;

	MUST(rte_eth_dev_info_get(trial->pair.sender, &info));
	plan.conf.txmode.offloads = PACKET_TX_OFFLOADS & info.tx_offload_capa;
	return port_start(trial->pair.sender, &plan);
}

static int
read_table(struct trial *trial)
{
	struct rte_eth_rss_reta_entry64 groups[TABLE_SIZE / RTE_ETH_RETA_GROUP_SIZE];

	for (size_t i = 0; i < RTE_DIM(groups); i++)
		groups[i].mask = UINT64_MAX;
	MUST(rte_eth_dev_rss_reta_query(trial->pair.receiver, groups, TABLE_SIZE));
	for (size_t i = 0; i < RTE_DIM(groups); i++)
		memcpy(&trial->steering.table[i * RTE_ETH_RETA_GROUP_SIZE], groups[i].reta,
		       sizeof(groups[i].reta));
	return 0;
}

static int
start_receiver(struct trial *trial)
{
	const struct settings *settings = &trial->settings;
	struct port_plan plan = {
		.conf.rxmode.mq_mode = RTE_ETH_MQ_RX_RSS,
		.conf.rxmode.mtu = settings->mtu,
		.conf.rxmode.offloads = settings->rx_offloads,
		.set_mtu = true,
		.rx_queues = settings->rx_queues,
		.rx = rx_queue_plan(trial, settings->rx_descs),
	};
	uint16_t port = trial->pair.receiver;

	steering_choose_hash(trial, &plan.conf.rx_adv_conf.rss_conf);
	for (uint16_t i = 0; i < settings->rx_queues; i++)
		reset_stripping(trial, i);
	TRY(port_start(port, &plan));
	for (int i = TO_RSS; i <= TO_RULE; i++) {
		struct rte_ether_addr address = reference_address(i);

		MUST(rte_eth_dev_mac_addr_add(port, &address, 0));
	}
	if (trial->mlx5)
		return 0;
	TRY(read_table(trial));
	return pair_steer(&trial->pair, TO_RULE, settings->rx_queues - 1, &trial->rule);
}

int
episode_begin(struct trial *trial)
{
	trial->totals.episodes++;
	choose_settings(trial);
	TRY(event_end(trial));
	TRY(start_sender(trial));
	return start_receiver(trial);
}

int
episode_end(struct trial *trial)
{
	if (trial->rule != NULL)
		MUST(rte_flow_destroy(trial->pair.receiver, trial->rule, NULL));
	trial->rule = NULL;
	MUST(rte_eth_dev_stop(trial->pair.sender));
	MUST(rte_eth_dev_stop(trial->pair.receiver));
	TRY(packet_maker_release(&trial->maker));
	TRY(pools_check_full(&trial->tx_pools));
	return pools_check_full(&trial->rx_pools);
}
