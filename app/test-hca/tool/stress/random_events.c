/* SPDX-License-Identifier: BSD-3-Clause */

/* The control calls and the faults that the random test puts among its packets. */

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#include <rte_dev.h>
#include <rte_flow.h>

#include "random.h"

int
inject(const char *format, ...)
{
	char spec[128];
	va_list args;

	va_start(args, format);
	vsnprintf(spec, sizeof(spec), format, args);
	va_end(args);
	return hca_sim_fault(spec) == 0 ? 0 : fail(EINVAL, "hca-sim refused the fault '%s'", spec);
}

static int
do_nothing(struct trial *trial __rte_unused)
{
	return 0;
}

static void
remember_steering(struct trial *trial)
{
	trial->round.former = trial->steering;
	trial->round.steered_from = trial->round.sent;
}

static int
change_hash(struct trial *trial)
{
	struct rte_eth_rss_conf conf;

	remember_steering(trial);
	steering_choose_hash(trial, &conf);
	MUST(rte_eth_dev_rss_hash_update(trial->pair.receiver, &conf));
	return 0;
}

static int
change_table(struct trial *trial)
{
	struct rte_eth_rss_reta_entry64 groups[TABLE_SIZE / RTE_ETH_RETA_GROUP_SIZE];
	uint32_t queues = dice_between(&trial->pace, 1, trial->settings.rx_queues);
	uint16_t size = TABLE_SIZE >> DICE_PICK(&trial->pace, 0, 0, 1, 2, 5, 9);

	remember_steering(trial);
	for (unsigned int i = 0; i < size; i++) {
		struct rte_eth_rss_reta_entry64 *group = &groups[i / RTE_ETH_RETA_GROUP_SIZE];

		trial->steering.table[i] = dice_below(&trial->pace, queues);
		group->mask = UINT64_MAX;
		group->reta[i % RTE_ETH_RETA_GROUP_SIZE] = trial->steering.table[i];
	}
	for (unsigned int i = size; i < TABLE_SIZE; i++)
		trial->steering.table[i] = trial->steering.table[i - size];
	MUST(rte_eth_dev_rss_reta_update(trial->pair.receiver, groups, size));
	return 0;
}

static int
change_stripping(struct trial *trial)
{
	uint16_t queue = dice_below(&trial->pace, trial->settings.rx_queues);

	remember_steering(trial);
	trial->steering.strips[queue] = !trial->steering.strips[queue];
	MUST(rte_eth_dev_set_vlan_strip_on_queue(trial->pair.receiver, queue,
						 trial->steering.strips[queue]));
	return 0;
}

static int
change_filter(struct trial *trial)
{
	return pair_change_filter(&trial->pair, dice_roll(&trial->pace));
}

static int
restart_port(uint16_t port)
{
	MUST(rte_eth_dev_stop(port));
	MUST(rte_eth_dev_start(port));
	return 0;
}

static int
restart_sender(struct trial *trial)
{
	TRY(restart_port(trial->pair.sender));
	return traffic_settle(trial);
}

static int
restart_receiver(struct trial *trial)
{
	return restart_port(trial->pair.receiver);
}

static int
restart_idle_ports(struct trial *trial)
{
	TRY(traffic_settle(trial));
	TRY(restart_sender(trial));
	return restart_receiver(trial);
}

static int
restart_tx_queue(struct trial *trial)
{
	struct dice *dice = &trial->pace;
	uint16_t port = trial->pair.sender, queue = dice_below(dice, trial->settings.tx_queues);

	MUST(rte_eth_dev_tx_queue_stop(port, queue));
	if (dice_one_in(dice, 2))
		MUST(rte_eth_tx_queue_setup(port, queue, DICE_PICK(dice, 64, 128, 1024),
					    SOCKET_ID_ANY, NULL));
	MUST(rte_eth_dev_tx_queue_start(port, queue));
	return traffic_settle(trial);
}

static int
stop_rx_queue(struct trial *trial)
{
	const struct settings *settings = &trial->settings;
	uint16_t queue = dice_below(&trial->pace, settings->rx_queues);

	MUST(rte_eth_dev_rx_queue_stop(trial->pair.receiver, queue));
	trial->stopped_queue = queue;
	if (dice_one_in(&trial->pace, 2))
		TRY(rx_queue_set_up(trial, queue, RTE_MAX(settings->rx_descs, 512)));
	return 0;
}

static int
restart_idle_rx_queue(struct trial *trial)
{
	TRY(traffic_settle(trial));
	TRY(stop_rx_queue(trial));
	return event_end(trial);
}

/* Whichever command fails, trying again must work. */
static int
fail_a_restart(struct trial *trial)
{
	uint16_t port = dice_one_in(&trial->pace, 2) ? trial->pair.sender : trial->pair.receiver;
	bool failed;

	TRY(traffic_settle(trial));
	MUST(rte_eth_dev_stop(port));
	TRY(inject("command,after=%u", dice_below(&trial->pace, 12)));
	failed = rte_eth_dev_start(port) != 0;
	TRY(event_end(trial));
	if (failed)
		MUST(rte_eth_dev_start(port));
	return 0;
}

/* A rule that drops all IPv4 must be gone once its destruction has succeeded. */
static int
refuse_a_destroy(struct trial *trial)
{
	const struct rte_flow_item pattern[] = {{.type = RTE_FLOW_ITEM_TYPE_IPV4}, {0}};
	const struct rte_flow_action actions[] = {{.type = RTE_FLOW_ACTION_TYPE_DROP}, {0}};
	uint16_t port = trial->pair.receiver;
	struct rte_flow *flow;
	bool failed;

	TRY(traffic_settle(trial));
	flow = rte_flow_create(port, &(struct rte_flow_attr){.ingress = 1}, pattern, actions, NULL);
	if (flow == NULL)
		return fail(EIO, "cannot create a rule that drops");
	TRY(inject("command,destroy=1,count=%u", dice_below(&trial->pace, 4)));
	failed = rte_flow_destroy(port, flow, NULL) != 0;
	TRY(event_end(trial));
	if (failed)
		MUST(rte_flow_destroy(port, flow, NULL));
	return 0;
}

static int
change_map(const struct trial *trial, uint16_t port, const struct pools *pools,
	   int (*change)(struct rte_device *, void *, uint64_t, size_t))
{
	struct rte_eth_dev_info info;

	MUST(rte_eth_dev_info_get(port, &info));
	MUST(change(info.device, pools->pinned_memory, RTE_BAD_IOVA, trial->mapped));
	return 0;
}

/* Maps all or part of the pinned pools' memory, or ends that map, whose lkey queues may use. */
static int
toggle_maps(struct trial *trial)
{
	const bool had = trial->mapped != 0;

	if (!had)
		trial->mapped = PINNED_BYTES / DICE_PICK(&trial->pace, 1, 1, 2);
	TRY(change_map(trial, trial->pair.sender, &trial->tx_pools,
		       had ? rte_dev_dma_unmap : rte_dev_dma_map));
	TRY(change_map(trial, trial->pair.receiver, &trial->rx_pools,
		       had ? rte_dev_dma_unmap : rte_dev_dma_map));
	if (had)
		trial->mapped = 0;
	return 0;
}

static int
poll_rarely(struct trial *trial)
{
	trial->round.poll_one_in = 50;
	return 0;
}

/* Takes every free mbuf from the Rx pool. From now on, received mbufs are held back too. */
static int
empty_the_pool(struct trial *trial)
{
	struct rte_mempool *pool = trial->rx_pools.pool[trial->settings.rx_pool];
	uint32_t spared = dice_below(&trial->pace, 70);

	trial->hoarding = true;
	while ((trial->hoard[trial->hoarded] = rte_pktmbuf_alloc(pool)) != NULL)
		trial->hoarded++;
	for (; spared != 0 && trial->hoarded != 0; spared--)
		rte_pktmbuf_free(trial->hoard[--trial->hoarded]);
	return 0;
}

static int
fail_a_queue(struct trial *trial, const char *kind, uint32_t syndrome, uint32_t run)
{
	uint32_t after = dice_below(&trial->pace, 20);

	trial->round.queue_will_fail = true;
	trial->round.faults_before = hca_sim_count("faults");
	if (run > 1)
		return inject("%s,syndrome=%u,after=%u,run=%u", kind, syndrome, after, run);
	return inject("%s,syndrome=%u,after=%u", kind, syndrome, after);
}

static int
fail_tx_queue(struct trial *trial)
{
	return fail_a_queue(trial, "tx-error", DICE_PICK(&trial->pace, 1, 2, 4, 5, 0x10, 0x22), 1);
}

static int
fail_rx_queue(struct trial *trial)
{
	uint32_t run = DICE_PICK(&trial->pace, 1, 1, 2, 9);

	return fail_a_queue(trial, "rx-error", DICE_PICK(&trial->pace, 2, 4, 0x11, 0x22), run);
}

static int
send_oversize(struct trial *trial)
{
	uint32_t kind = dice_below(&trial->pace, 3);

	if (kind < 2)
		return inject("oversize,count=20,rate=8,silent=%u", kind);
	return inject("rx-error,syndrome=1,count=5,rate=8,run=%u",
		      dice_between(&trial->pace, 2, 20));
}

static int
stall_tx(struct trial *trial)
{
	return inject("stall,dir=tx,rounds=%u", dice_between(&trial->pace, 1, 40));
}

static int
stall_rx(struct trial *trial)
{
	return inject("stall,dir=rx,rounds=%u", dice_between(&trial->pace, 1, 40));
}

static int
complete_late(struct trial *trial)
{
	return inject("late,rounds=%u", dice_between(&trial->pace, 1, 8));
}

static int
drop_the_link(struct trial *trial __rte_unused)
{
	return inject("link-down");
}

/*
 * A lossless run has only those before the first loss.
 * A stop with packets posted takes 10 ms, so those are rare.
 */
const struct event events[] = {
	{"none", do_nothing, NO_LOSS, 20, false},
	{"rss-hash", change_hash, NO_LOSS, 3, false},
	{"rss-table", change_table, NO_LOSS, 3, true},
	{"vlan-strip", change_stripping, NO_LOSS, 3, true},
	{"filter", change_filter, NO_LOSS, 4, false},
	{"dma-map", toggle_maps, NO_LOSS, 4, true},
	{"idle-restart", restart_idle_ports, NO_LOSS, 1, false},
	{"idle-rx-queue-restart", restart_idle_rx_queue, NO_LOSS, 2, true},
	{"sender-restart", restart_sender, SENDER_LOSS, 1, true},
	{"tx-queue-restart", restart_tx_queue, SENDER_LOSS, 1, true},
	{"receiver-restart", restart_receiver, RECEIVER_LOSS, 2, true},
	{"rx-queue-stop", stop_rx_queue, RECEIVER_LOSS, 2, true},
	{"overrun", poll_rarely, RECEIVER_LOSS, 4, true},
	{"empty-pool", empty_the_pool, RECEIVER_LOSS, 4, true},

	{"failed-command", fail_a_restart, NO_LOSS, 1, true},
	{"refused-destroy", refuse_a_destroy, NO_LOSS, 1, true},
	{"tx-stall", stall_tx, NO_LOSS, 2, true},
	{"late", complete_late, NO_LOSS, 2, true},
	{"tx-error", fail_tx_queue, SENDER_LOSS, 4, true},
	{"rx-error", fail_rx_queue, RECEIVER_LOSS, 4, true},
	{"oversize", send_oversize, RECEIVER_LOSS, 3, true},
	{"rx-stall", stall_rx, RECEIVER_LOSS, 1, true},
	{"link-down", drop_the_link, RECEIVER_LOSS, 1, true},
};

const unsigned int event_count = RTE_DIM(events);

const struct event *
event_choose(struct trial *trial)
{
	unsigned int count = 0, total = 0, choice;
	const struct event *event = events;

	while (count < event_count && (!trial->lossless || events[count].loss == NO_LOSS))
		total += events[count++].weight;
	for (choice = dice_below(&trial->plan, total); choice >= event->weight; event++)
		choice -= event->weight;
	return event->hca_only && trial->mlx5 ? events : event;
}

int
event_end(struct trial *trial)
{
	rte_pktmbuf_free_bulk(trial->hoard, trial->hoarded);
	trial->hoarded = 0;
	trial->hoarding = false;
	if (trial->stopped_queue >= 0)
		MUST(rte_eth_dev_rx_queue_start(trial->pair.receiver, trial->stopped_queue));
	trial->stopped_queue = -1;
	if (trial->lossless)
		return 0;
	trial->round.queue_will_fail = false;
	TRY(inject("clear"));
	return inject(trial->settings.hostile ? "hostile" : "hostile,on=0");
}
