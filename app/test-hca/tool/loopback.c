/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Each port sends frames of every length. They must all arrive, intact and in order, on the
 * same port or on the one it is cabled to.
 */

#include <errno.h>
#include <stdio.h>

#include <rte_cycles.h>

#include "commands.h"
#include "support/frame.h"
#include "all_ports.h"
#include "hca_sim.h"

#define BURST 32
/* Ethernet drops what finds no buffer, so stay well within the receiver's ring. */
#define MAX_IN_FLIGHT (PORT_DESCRIPTORS / 4)
#define IDLE_SLEEP_US 100

static uint32_t packets = 10000;
static uint32_t timeout_s = 10;

/* The frames of one sender. */
struct stream {
	const struct port *sender;
	const struct port *receiver;
	uint32_t sent;
	uint32_t received;
};

static uint16_t
length_of(uint32_t sequence)
{
	return FRAME_MIN_LEN + sequence % (FRAME_MAX_LEN - FRAME_MIN_LEN + 1);
}

static void
stream_send(struct stream *stream)
{
	uint32_t room = MAX_IN_FLIGHT - (stream->sent - stream->received);
	uint32_t left = packets - stream->sent;
	uint32_t wanted = RTE_MIN(room, left);
	struct rte_mbuf *burst[BURST];
	uint16_t count, taken;

	for (count = 0; count < BURST && count < wanted; count++) {
		struct frame_label label = {stream->sender->id, stream->sent + count};

		burst[count] = frame_alloc(stream->sender->pool, label, length_of(label.sequence));
		if (burst[count] == NULL)
			break;
	}
	taken = rte_eth_tx_burst(stream->sender->id, 0, burst, count);
	rte_pktmbuf_free_bulk(burst + taken, count - taken);
	stream->sent += taken;
}

static int
stream_accept(struct stream *stream, const struct port *receiver, const struct rte_mbuf *mbuf,
	      struct frame_label label)
{
	if (label.sequence != stream->received)
		return fail(EIO, "%s: frame %u from %s arrived where frame %u was due",
			    receiver->name, label.sequence, stream->sender->name, stream->received);
	if (!frame_matches(mbuf, label, length_of(label.sequence)))
		return fail(EIO, "%s: frame %u from %s arrived damaged", receiver->name,
			    label.sequence, stream->sender->name);
	stream->receiver = receiver;
	stream->received++;
	return 0;
}

/* Returns the number of frames accepted. Other hosts' frames are normal on a real link. */
static int
port_receive(const struct port *port, struct stream *streams)
{
	struct rte_mbuf *burst[BURST];
	uint16_t count = rte_eth_rx_burst(port->id, 0, burst, BURST);
	int accepted = 0, ret = 0;

	for (uint16_t i = 0; i < count && ret == 0; i++) {
		struct frame_label label;

		if (!frame_read_label(burst[i], &label) || label.sender >= RTE_MAX_ETHPORTS ||
		    streams[label.sender].sender == NULL)
			continue;
		ret = stream_accept(&streams[label.sender], port, burst[i], label);
		accepted++;
	}
	rte_pktmbuf_free_bulk(burst, count);
	return ret < 0 ? ret : accepted;
}

/* Runs until every frame has arrived, or none has for timeout_s. */
static int
exchange(const struct ports *ports, struct stream *streams)
{
	uint64_t missing = (uint64_t)packets * ports->count;
	uint64_t patience = timeout_s * rte_get_timer_hz();
	uint64_t last_arrival = rte_get_timer_cycles();

	while (missing > 0) {
		uint64_t missing_before = missing;

		for (unsigned int i = 0; i < ports->count; i++) {
			int ret;

			stream_send(&streams[ports->port[i].id]);
			hca_sim_step();
			ret = port_receive(&ports->port[i], streams);
			if (ret < 0)
				return ret;
			missing -= ret;
		}
		if (missing != missing_before)
			last_arrival = rte_get_timer_cycles();
		else if (rte_get_timer_cycles() - last_arrival > patience)
			break;
		else
			rte_delay_us_sleep(IDLE_SLEEP_US);
	}
	return 0;
}

static int
stream_report(const struct stream *stream)
{
	if (stream->received != packets)
		return fail(ETIMEDOUT,
			    "%s: %u frames were sent and %u arrived. The cable must lead back to "
			    "this port, or to another one named here",
			    stream->sender->name, stream->sent, stream->received);
	printf("%s -> %s: %u frames arrived intact and in order\n", stream->sender->name,
	       stream->receiver->name, stream->received);
	return 0;
}

static int
loopback_check(const struct ports *ports)
{
	struct stream streams[RTE_MAX_ETHPORTS] = {0};
	int ret;

	for (unsigned int i = 0; i < ports->count; i++) {
		streams[ports->port[i].id].sender = &ports->port[i];
		ret = port_wait_for_link(ports->port[i].id, timeout_s);
		if (ret < 0)
			return ret;
	}
	ret = exchange(ports, streams);
	if (ret < 0)
		return ret;
	for (unsigned int i = 0; i < ports->count; i++)
		if (stream_report(&streams[ports->port[i].id]) < 0)
			ret = -ETIMEDOUT;
	return ret;
}

static int
loopback_run(void)
{
	struct ports ports;
	int ret, closed;

	ret = ports_start(&ports, &PORT_DEFAULTS);
	if (ret == 0)
		ret = loopback_check(&ports);
	closed = ports_close(&ports);
	return ret < 0 ? ret : closed;
}

static const struct command_option loopback_options[] = {
	{"packets", "frames that each port sends", .number = &packets, .min = 1, .max = INT32_MAX},
	{"timeout", "seconds to wait for the link, or for the next frame", .number = &timeout_s,
	 .min = 1, .max = 3600},
	{0},
};

const struct command loopback_command = {
	.name = "loopback",
	.summary = "check that frames of every length cross the cable intact and in order",
	.options = loopback_options,
	.run = loopback_run,
};
