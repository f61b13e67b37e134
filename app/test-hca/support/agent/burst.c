/* SPDX-License-Identifier: BSD-3-Clause */

/* Commands that send and receive. */

#include <err.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include <rte_ethdev.h>

#include "packet.h"

#define BURST_MAX 1024
/* Slots after an Rx burst's array that the driver must leave alone. */
#define GUARD_SLOTS 16
/* A driver may spend a call on housekeeping, so one empty burst does not prove a queue idle. */
#define IDLE_CALLS 4

/* Takes the packets that arrive: describes them, or compares them with a cycle of frames. */
struct receiver {
	int port;
	json_t *bursts;
	size_t calls;
	int keep;
	struct bytes *expected;
	size_t expected_count;
	size_t received;
	size_t wrong;
	/* Every packet, or in a comparison the first wrong one. */
	json_t *packets;
};

/* Packets to which the agent keeps a reference, to see what the driver does to them. */
static struct rte_mbuf *kept[BURST_MAX];
static size_t kept_count;

/* These two are global and never inlined, so that callgrind can single the bursts out. */
uint16_t agent_rx_burst(uint16_t port, uint16_t queue, struct rte_mbuf **packets, uint16_t count);
uint16_t agent_tx_burst(uint16_t port, uint16_t queue, struct rte_mbuf **packets, uint16_t count);

__rte_noinline uint16_t
agent_rx_burst(uint16_t port, uint16_t queue, struct rte_mbuf **packets, uint16_t count)
{
	return rte_eth_rx_burst(port, queue, packets, count);
}

__rte_noinline uint16_t
agent_tx_burst(uint16_t port, uint16_t queue, struct rte_mbuf **packets, uint16_t count)
{
	return rte_eth_tx_burst(port, queue, packets, count);
}

static uint16_t
checked_burst(size_t size)
{
	if (size > BURST_MAX)
		errx(EXIT_FAILURE, "a burst has at most %d packets", BURST_MAX);
	return size;
}

/* Returns the size of the nth burst. The list of sizes repeats. */
static uint16_t
burst_size(json_t *sizes, size_t nth)
{
	int size;

	if (json_array_size(sizes) == 0)
		errx(EXIT_FAILURE, "no burst sizes");
	unpack(json_array_get(sizes, nth % json_array_size(sizes)), "i", &size);
	return checked_burst(size);
}

static void
accept_packet(struct receiver *receiver, uint16_t queue, struct rte_mbuf *packet)
{
	size_t index = receiver->received++;
	bool report = true;

	if (receiver->expected_count > 0)
		report = !packet_equals(packet,
					&receiver->expected[index % receiver->expected_count]) &&
			 receiver->wrong++ == 0;
	if (report) {
		json_t *description = packet_describe(packet);

		answer(description, "{si sI}", "queue", queue, "index", (json_int_t)index);
		json_array_append_new(receiver->packets, description);
	}
	if (!receiver->keep)
		packet_spoil_and_free(packet);
	else if (kept_count < RTE_DIM(kept))
		kept[kept_count++] = packet;
	else
		errx(EXIT_FAILURE, "the agent keeps at most %zu packets", RTE_DIM(kept));
}

static uint16_t
receive_burst(struct receiver *receiver, uint16_t queue, uint16_t size)
{
	static struct rte_mbuf *const guard[GUARD_SLOTS];
	struct rte_mbuf *packets[BURST_MAX + GUARD_SLOTS];
	uint16_t count;

	memcpy(&packets[size], guard, sizeof(guard));
	count = agent_rx_burst(receiver->port, queue, packets, size);
	if (count > size || memcmp(&packets[size], guard, sizeof(guard)) != 0)
		errx(EXIT_FAILURE, "the driver overran a burst of %u", size);
	for (uint16_t i = 0; i < count; i++)
		accept_packet(receiver, queue, packets[i]);
	return count;
}

static void
drain(struct receiver *receiver, int queues)
{
	for (int queue = 0; queue < queues; queue++) {
		for (int idle = 0; idle < IDLE_CALLS;) {
			uint16_t size = burst_size(receiver->bursts, receiver->calls++);

			idle = receive_burst(receiver, queue, size) == 0 ? idle + 1 : 0;
		}
	}
}

static struct packet_recipe *
parse_recipes(json_t *packets)
{
	struct packet_recipe *recipes = allocate(json_array_size(packets), sizeof(*recipes));

	for (size_t i = 0; i < json_array_size(packets); i++)
		packet_recipe_parse(&recipes[i], json_array_get(packets, i));
	return recipes;
}

static void
free_recipes(struct packet_recipe *recipes, size_t count)
{
	for (size_t i = 0; i < count; i++)
		packet_recipe_free(&recipes[i]);
	free(recipes);
}

/* One Rx burst. */
static int
cmd_rx(json_t *args, json_t *reply)
{
	struct receiver receiver = {.packets = json_array()};
	int queue, size;

	unpack(args, "{si si si s?b}", "port", &receiver.port, "queue", &queue, "burst", &size,
	       "keep", &receiver.keep);
	receive_burst(&receiver, queue, checked_burst(size));
	answer(reply, "{so}", "packets", receiver.packets);
	return 0;
}

static void
keep_packet(struct rte_mbuf *packet)
{
	rte_pktmbuf_refcnt_update(packet, 1);
	kept[kept_count++] = packet;
}

/* One Tx burst. What the driver does not take is freed. */
static int
cmd_tx(json_t *args, json_t *reply)
{
	struct rte_mbuf *burst[BURST_MAX];
	struct packet_recipe *recipes;
	int port, queue, keep = 0, late = 0;
	uint16_t count, sent;
	json_t *packets;

	unpack(args, "{si si so s?b s?b}", "port", &port, "queue", &queue, "packets", &packets,
	       "keep", &keep, "late", &late);
	count = checked_burst(json_array_size(packets));
	if (keep && kept_count + count > RTE_DIM(kept))
		return -ENOSPC;
	recipes = parse_recipes(packets);
	for (uint16_t i = 0; i < count; i++) {
		burst[i] = packet_build(&recipes[i]);
		if (keep && !late)
			keep_packet(burst[i]);
	}
	free_recipes(recipes, count);
	sent = agent_tx_burst(port, queue, burst, count);
	for (uint16_t i = 0; keep && late && i < sent; i++)
		keep_packet(burst[i]);
	rte_pktmbuf_free_bulk(&burst[sent], count - sent);
	answer(reply, "{si}", "sent", sent);
	return 0;
}

/* Describes the kept packets, and gives up the agent's references. */
static int
cmd_release(json_t *args, json_t *reply)
{
	json_t *packets = json_array();

	unpack(args, "{}");
	for (size_t i = 0; i < kept_count; i++)
		json_array_append_new(packets, packet_describe(kept[i]));
	rte_pktmbuf_free_bulk(kept, kept_count);
	kept_count = 0;
	answer(reply, "{so}", "packets", packets);
	return 0;
}

static void
expect_frames(struct receiver *receiver, json_t *frames)
{
	receiver->expected_count = json_array_size(frames);
	receiver->expected = allocate(receiver->expected_count, sizeof(*receiver->expected));
	for (size_t i = 0; i < receiver->expected_count; i++) {
		const char *hex;

		unpack(json_array_get(frames, i), "s", &hex);
		receiver->expected[i] = bytes_from_hex(hex);
	}
}

static void
forget_frames(struct receiver *receiver)
{
	for (size_t i = 0; i < receiver->expected_count; i++)
		free(receiver->expected[i].data);
	free(receiver->expected);
}

/* Offers a burst until the driver has taken all of it or is stuck. Returns how many it took. */
static uint16_t
deliver(uint16_t port, uint16_t queue, struct rte_mbuf **burst, uint16_t count,
	struct receiver *receiver, int rx_queues)
{
	uint16_t sent = 0;

	for (int idle = 0; sent < count && idle < IDLE_CALLS;) {
		uint16_t taken = agent_tx_burst(port, queue, &burst[sent], count - sent);

		idle = taken == 0 ? idle + 1 : 0;
		sent += taken;
		step_adapter();
		drain(receiver, rx_queues);
	}
	rte_pktmbuf_free_bulk(&burst[sent], count - sent);
	return sent;
}

/*
 * Sends `packets`, `rounds` times over, and receives on port `to` after every burst. With `expect`
 * the packets that arrive are compared here, so that a long run needs no long reply.
 */
static int
cmd_transfer(json_t *args, json_t *reply)
{
	struct receiver receiver = {.packets = json_array()};
	json_t *packets, *tx_bursts, *expect = NULL;
	int port, queue, rx_queues, rounds;
	struct packet_recipe *recipes;
	size_t cycle, total, sent = 0;

	unpack(args, "{si si so si so si si so s?o}", "port", &port, "queue", &queue, "packets",
	       &packets, "rounds", &rounds, "tx_bursts", &tx_bursts, "to", &receiver.port,
	       "rx_queues", &rx_queues, "rx_bursts", &receiver.bursts, "expect", &expect);
	expect_frames(&receiver, expect);
	recipes = parse_recipes(packets);
	cycle = json_array_size(packets);
	total = cycle * rounds;
	for (size_t nth = 0; cycle > 0 && sent < total; nth++) {
		uint16_t count = RTE_MIN((size_t)burst_size(tx_bursts, nth), total - sent), taken;
		struct rte_mbuf *burst[BURST_MAX];

		for (uint16_t i = 0; i < count; i++)
			burst[i] = packet_build(&recipes[(sent + i) % cycle]);
		taken = deliver(port, queue, burst, count, &receiver, rx_queues);
		sent += taken;
		if (taken < count)
			break;
	}
	free_recipes(recipes, cycle);
	forget_frames(&receiver);
	answer(reply, "{sI sI sI so}", "sent", (json_int_t)sent, "received",
	       (json_int_t)receiver.received, "wrong", (json_int_t)receiver.wrong, "packets",
	       receiver.packets);
	return 0;
}

static const struct command burst_commands[] = {
	{"rx", cmd_rx},
	{"tx", cmd_tx},
	{"release", cmd_release},
	{"transfer", cmd_transfer},
};

AGENT_REGISTER(burst_commands)
