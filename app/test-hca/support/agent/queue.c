/* SPDX-License-Identifier: BSD-3-Clause */

/* Commands about one queue. */

#include <err.h>
#include <errno.h>
#include <stdlib.h>

#include <rte_ethdev.h>
#include <rte_interrupts.h>
#include <rte_power_intrinsics.h>

#include "agent.h"

#define SPLIT_MAX 64
#define EVENTS_MAX 16

struct queue_id {
	int port, queue;
};

static struct queue_id
unpack_queue(json_t *args)
{
	struct queue_id id;

	unpack(args, "{si si}", "port", &id.port, "queue", &id.queue);
	return id;
}

/* Defines a command for a function that takes nothing but the port and the queue. */
#define QUEUE_COMMAND(command, function)                             \
	static int command(json_t *args, json_t *reply __rte_unused) \
	{                                                            \
		struct queue_id id = unpack_queue(args);             \
                                                                     \
		return function(id.port, id.queue);                  \
	}

QUEUE_COMMAND(cmd_rx_start, rte_eth_dev_rx_queue_start)
QUEUE_COMMAND(cmd_rx_stop, rte_eth_dev_rx_queue_stop)
QUEUE_COMMAND(cmd_tx_start, rte_eth_dev_tx_queue_start)
QUEUE_COMMAND(cmd_tx_stop, rte_eth_dev_tx_queue_stop)
QUEUE_COMMAND(cmd_rx_interrupt_enable, rte_eth_dev_rx_intr_enable)
QUEUE_COMMAND(cmd_rx_interrupt_disable, rte_eth_dev_rx_intr_disable)

static uint16_t
parse_split(union rte_eth_rxseg *segments, json_t *split)
{
	if (json_array_size(split) > SPLIT_MAX)
		errx(EXIT_FAILURE, "a split has at most %d parts", SPLIT_MAX);
	for (size_t i = 0; i < json_array_size(split); i++) {
		int length, offset = 0;
		const char *pool;

		unpack(json_array_get(split, i), "{ss si s?i}", "pool", &pool, "length", &length,
		       "offset", &offset);
		segments[i].split = (struct rte_eth_rxseg_split){
			.mp = pool_by_name(pool), .length = length, .offset = offset};
	}
	return json_array_size(split);
}

/* Takes `pool`, or `split` with a pool, a length and an offset for each part of a frame. */
static int
cmd_rx_setup(json_t *args, json_t *reply __rte_unused)
{
	int port, queue, descs, socket = SOCKET_ID_ANY, deferred = 0;
	json_t *offloads = NULL, *split = NULL;
	union rte_eth_rxseg segments[SPLIT_MAX];
	struct rte_eth_rxconf conf = {0};
	const char *pool = NULL;

	unpack(args, "{si si si s?s s?i s?b s?o s?o}", "port", &port, "queue", &queue, "descs",
	       &descs, "pool", &pool, "socket", &socket, "deferred", &deferred, "offloads",
	       &offloads, "split", &split);
	conf.rx_deferred_start = deferred;
	conf.offloads = flags_from_names(offloads, rte_eth_dev_rx_offload_name);
	conf.rx_nseg = parse_split(segments, split);
	conf.rx_seg = split != NULL ? segments : NULL;
	return rte_eth_rx_queue_setup(port, queue, descs, socket,
				      deferred || offloads != NULL || split != NULL ? &conf : NULL,
				      pool != NULL ? pool_by_name(pool) : NULL);
}

static int
cmd_tx_setup(json_t *args, json_t *reply __rte_unused)
{
	int port, queue, descs, socket = SOCKET_ID_ANY, deferred = 0;
	struct rte_eth_txconf conf = {0};
	json_t *offloads = NULL;

	unpack(args, "{si si si s?i s?b s?o}", "port", &port, "queue", &queue, "descs", &descs,
	       "socket", &socket, "deferred", &deferred, "offloads", &offloads);
	conf.tx_deferred_start = deferred;
	conf.offloads = flags_from_names(offloads, rte_eth_dev_tx_offload_name);
	return rte_eth_tx_queue_setup(port, queue, descs, socket,
				      deferred || offloads != NULL ? &conf : NULL);
}

static int
cmd_rx_info(json_t *args, json_t *reply)
{
	struct queue_id id = unpack_queue(args);
	struct rte_eth_rxq_info info;
	int ret = rte_eth_rx_queue_info_get(id.port, id.queue, &info);

	if (ret == 0)
		answer(reply, "{ss? si sb sb sb si so}", "pool",
		       info.mp != NULL ? info.mp->name : NULL, "descs", info.nb_desc, "scattered",
		       info.scattered_rx, "deferred", info.conf.rx_deferred_start, "started",
		       info.queue_state == RTE_ETH_QUEUE_STATE_STARTED, "buffer", info.rx_buf_size,
		       "offloads", flags_to_names(info.conf.offloads, rte_eth_dev_rx_offload_name));
	return ret;
}

static int
cmd_tx_info(json_t *args, json_t *reply)
{
	struct queue_id id = unpack_queue(args);
	struct rte_eth_txq_info info;
	int ret = rte_eth_tx_queue_info_get(id.port, id.queue, &info);

	if (ret == 0)
		answer(reply, "{si sb sb so}", "descs", info.nb_desc, "deferred",
		       info.conf.tx_deferred_start, "started",
		       info.queue_state == RTE_ETH_QUEUE_STATE_STARTED, "offloads",
		       flags_to_names(info.conf.offloads, rte_eth_dev_tx_offload_name));
	return ret;
}

/* Answers with the status, or the negative errno, at each offset below `count`. */
static int
list_statuses(json_t *args, json_t *reply, int (*status)(uint16_t, uint16_t, uint16_t))
{
	json_t *statuses = json_array();
	int port, queue, count;

	unpack(args, "{si si si}", "port", &port, "queue", &queue, "count", &count);
	for (int offset = 0; offset < count; offset++)
		json_array_append_new(statuses, json_integer(status(port, queue, offset)));
	answer(reply, "{so}", "statuses", statuses);
	return 0;
}

static int
cmd_rx_statuses(json_t *args, json_t *reply)
{
	return list_statuses(args, reply, rte_eth_rx_descriptor_status);
}

static int
cmd_tx_statuses(json_t *args, json_t *reply)
{
	return list_statuses(args, reply, rte_eth_tx_descriptor_status);
}

static int
cmd_rx_count(json_t *args, json_t *reply)
{
	struct queue_id id = unpack_queue(args);
	int count = rte_eth_rx_queue_count(id.port, id.queue);

	answer(reply, "{si}", "count", count);
	return count;
}

/* Adds the queue to the thread's epoll set, or takes it out. */
static int
cmd_rx_interrupt_watch(json_t *args, json_t *reply __rte_unused)
{
	int port, queue, on;

	unpack(args, "{si si sb}", "port", &port, "queue", &queue, "on", &on);
	return rte_eth_dev_rx_intr_ctl_q(port, queue, RTE_EPOLL_PER_THREAD,
					 on ? RTE_INTR_EVENT_ADD : RTE_INTR_EVENT_DEL,
					 /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
					 (void *)(uintptr_t)queue);
}

/* The watched queues that have interrupted. It does not wait. */
static int
cmd_rx_interrupts(json_t *args, json_t *reply)
{
	struct rte_epoll_event events[EVENTS_MAX];
	json_t *queues = json_array();
	int count;

	unpack(args, "{}");
	count = rte_epoll_wait(RTE_EPOLL_PER_THREAD, events, RTE_DIM(events), 0);
	for (int i = 0; i < count; i++)
		json_array_append_new(queues,
				      json_integer((json_int_t)(uintptr_t)events[i].epdata.data));
	answer(reply, "{so}", "queues", queues);
	return count;
}

static struct rte_power_monitor_cond monitor;

static int
cmd_monitor_set(json_t *args, json_t *reply __rte_unused)
{
	struct queue_id id = unpack_queue(args);

	return rte_eth_get_monitor_addr(id.port, id.queue, &monitor);
}

/* Does what rte_power_monitor() does before it sleeps, which few CPUs can. */
static int
cmd_monitor_check(json_t *args, json_t *reply)
{
	uint64_t value = 0;

	unpack(args, "{}");
	if (monitor.fn == NULL || monitor.size > sizeof(value))
		return -EINVAL;
	for (unsigned int i = 0; i < monitor.size; i++)
		value |= (uint64_t)((const volatile uint8_t *)monitor.addr)[i] << (8 * i);
	answer(reply, "{sb}", "sleep", monitor.fn(value, monitor.opaque) == 0);
	return 0;
}

static int
cmd_vlan_strip_queue(json_t *args, json_t *reply __rte_unused)
{
	int port, queue, on;

	unpack(args, "{si si sb}", "port", &port, "queue", &queue, "on", &on);
	return rte_eth_dev_set_vlan_strip_on_queue(port, queue, on);
}

static int
cmd_rate_limit(json_t *args, json_t *reply __rte_unused)
{
	int port, queue, mbps;

	unpack(args, "{si si si}", "port", &port, "queue", &queue, "mbps", &mbps);
	return rte_eth_set_queue_rate_limit(port, queue, mbps);
}

static int
cmd_read_clock(json_t *args, json_t *reply)
{
	uint64_t clock = 0;
	int ret = rte_eth_read_clock(unpack_port(args), &clock);

	answer(reply, "{sI}", "clock", (json_int_t)clock);
	return ret;
}

static const struct command queue_commands[] = {
	{"rx_setup", cmd_rx_setup},
	{"tx_setup", cmd_tx_setup},
	{"rx_start", cmd_rx_start},
	{"rx_stop", cmd_rx_stop},
	{"tx_start", cmd_tx_start},
	{"tx_stop", cmd_tx_stop},
	{"rx_info", cmd_rx_info},
	{"tx_info", cmd_tx_info},
	{"rx_statuses", cmd_rx_statuses},
	{"tx_statuses", cmd_tx_statuses},
	{"rx_count", cmd_rx_count},
	{"rx_interrupt_enable", cmd_rx_interrupt_enable},
	{"rx_interrupt_disable", cmd_rx_interrupt_disable},
	{"rx_interrupt_watch", cmd_rx_interrupt_watch},
	{"rx_interrupts", cmd_rx_interrupts},
	{"monitor_set", cmd_monitor_set},
	{"monitor_check", cmd_monitor_check},
	{"vlan_strip_queue", cmd_vlan_strip_queue},
	{"rate_limit", cmd_rate_limit},
	{"read_clock", cmd_read_clock},
};

AGENT_REGISTER(queue_commands)
