/* SPDX-License-Identifier: BSD-3-Clause */

/* Commands for the calls before and after a Tx burst. */

#include <stdlib.h>

#include <rte_errno.h>
#include <rte_ethdev.h>

#include "packet.h"

/* Describes the packets as rte_eth_tx_prepare() leaves them. Sends none. */
static int
cmd_tx_prepare(json_t *args, json_t *reply)
{
	json_t *packets, *after = json_array();
	uint16_t count, accepted;
	struct rte_mbuf **burst;
	int port, queue, error;

	unpack(args, "{si si so}", "port", &port, "queue", &queue, "packets", &packets);
	count = json_array_size(packets);
	burst = allocate(count, sizeof(struct rte_mbuf *));
	for (uint16_t i = 0; i < count; i++)
		burst[i] = packet_from_json(json_array_get(packets, i));
	rte_errno = 0;
	accepted = rte_eth_tx_prepare(port, queue, burst, count);
	error = rte_errno;
	for (uint16_t i = 0; i < count; i++)
		json_array_append_new(after, packet_describe(burst[i]));
	rte_pktmbuf_free_bulk(burst, count);
	free(burst);
	answer(reply, "{si si so}", "accepted", accepted, "errno", error, "packets", after);
	return 0;
}

static int
cmd_tx_done_cleanup(json_t *args, json_t *reply)
{
	int port, queue = 0, limit = 0, ret;

	unpack(args, "{si s?i s?i}", "port", &port, "queue", &queue, "limit", &limit);
	ret = rte_eth_tx_done_cleanup(port, queue, limit);
	answer(reply, "{si}", "freed", ret);
	return RTE_MIN(ret, 0);
}

static const struct command tx_care_commands[] = {
	{"tx_prepare", cmd_tx_prepare},
	{"tx_done_cleanup", cmd_tx_done_cleanup},
};

AGENT_REGISTER(tx_care_commands)
