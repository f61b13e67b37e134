/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * What a packet costs each port's driver. The ports take turns in short blocks, so that the
 * two halves of a ratio meet the same clock speed and the same neighbours.
 */

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <rte_cycles.h>
#include <rte_eal.h>

#include "block.h"
#include "rate.h"
#include "stepper.h"
#include "support/callgrind.h"
#include "tool/commands.h"
#include "support/frame.h"
#include "hca_sim.h"

#define MAX_ROUNDS 10001
#define DEFAULT_SECONDS 5
#define WARM_UP_LAPS 2

static struct bench_traffic traffic = {
	.size = 64, .burst = 32, .queues = 1, .tso_frames = BENCH_MAX_TSO_FRAMES};
static uint32_t descriptors = PORT_DESCRIPTORS;
static uint32_t block_bursts = 128;
static uint32_t rounds = 301;
static uint32_t seconds;
static bool fast_free, empty_polls, reference_hash, other_core;
static const char *reference_name;

struct contender {
	struct bench_loop loop;
	struct bench_tally blocks[MAX_ROUNDS];
	uint64_t to_device, to_host; /* bytes across PCIe, in all blocks */
	unsigned int most_mbufs;     /* that the driver held after a block */
};

struct quartiles {
	double lower, median, upper;
};

static int
compare_doubles(const void *left, const void *right)
{
	double a = *(const double *)left, b = *(const double *)right;

	return (a > b) - (a < b);
}

/* Sorts the values, of which there is one for each round. */
static struct quartiles
quartiles_of(double *values)
{
	qsort(values, rounds, sizeof(*values), compare_doubles);
	return (struct quartiles){
		.lower = values[rounds / 4],
		.median = (values[(rounds - 1) / 2] + values[rounds / 2]) / 2,
		.upper = values[rounds - 1 - rounds / 4],
	};
}

/* Prints the quartiles of the rounds' ratios, for the cycles of Rx, of Tx or of both. */
static void
print_ratio(const char *key, const struct contender *contender, const struct contender *reference,
	    bool rx, bool tx)
{
	static double ratios[MAX_ROUNDS];
	struct quartiles ratio;

	for (uint32_t i = 0; i < rounds; i++) {
		const struct bench_tally *own = &contender->blocks[i];
		const struct bench_tally *other = &reference->blocks[i];

		ratios[i] = (double)(rx * own->rx_cycles + tx * own->tx_cycles) /
			    (rx * other->rx_cycles + tx * other->tx_cycles);
	}
	ratio = quartiles_of(ratios);
	printf(", \"%s\": [%.4f, %.4f, %.4f]", key, ratio.lower, ratio.median, ratio.upper);
}

/* Prints one line of JSON. */
static void
contender_report(const struct contender *contender, const struct contender *reference)
{
	static double rx[MAX_ROUNDS], tx[MAX_ROUNDS];
	const struct port *port = contender->loop.port;
	const struct rte_mempool *pool = port->pool;
	struct rte_eth_burst_mode rx_mode = {0}, tx_mode = {0};
	uint64_t packets = 0;

	for (uint32_t i = 0; i < rounds; i++) {
		const struct bench_tally *own = &contender->blocks[i];

		packets += own->packets;
		rx[i] = (double)own->rx_cycles / own->packets;
		tx[i] = (double)own->tx_cycles / own->packets;
	}
	/* A driver that does not name its burst functions leaves the text empty. */
	rte_eth_rx_burst_mode_get(port->id, 0, &rx_mode);
	rte_eth_tx_burst_mode_get(port->id, 0, &tx_mode);

	printf("{\"port\": \"%s\", \"driver\": \"%s\", \"rx_mode\": \"%s\", \"tx_mode\": \"%s\", ",
	       port->name, port->driver, rx_mode.info, tx_mode.info);
	printf("\"hugepages\": %s, \"tsc_hz\": %" PRIu64 ", \"packets\": %" PRIu64 ", ",
	       rte_eal_has_hugepages() ? "true" : "false", rte_get_tsc_hz(), packets);
	printf("\"pcie_to_device\": %.2f, \"pcie_to_host\": %.2f, ",
	       (double)contender->to_device / packets, (double)contender->to_host / packets);
	printf("\"heap_bytes\": %zu, \"mbufs_held\": %u, \"mbuf_bytes\": %u, ", port->heap_bytes,
	       contender->most_mbufs, pool->header_size + pool->elt_size + pool->trailer_size);
	printf("\"rx_cycles\": %.2f, \"tx_cycles\": %.2f", quartiles_of(rx).median,
	       quartiles_of(tx).median);
	print_ratio("cycle_ratio", contender, reference, true, true);
	print_ratio("rx_cycle_ratio", contender, reference, true, false);
	if (!empty_polls)
		print_ratio("tx_cycle_ratio", contender, reference, false, true);
	puts("}");
}

/* The sum over the adapter's ports, of which only one is at work at a time. */
static uint64_t
pcie_bytes(const char *direction)
{
	uint64_t sum = 0;

	for (unsigned int port = 0;; port++) {
		char name[32];
		long bytes;

		snprintf(name, sizeof(name), "pcie_to_%s.%u", direction, port);
		bytes = hca_sim_count(name);
		if (bytes < 0)
			break;
		sum += bytes;
	}
	return sum;
}

static int
contender_take_turn(struct contender *contender, uint32_t round)
{
	uint64_t to_device = pcie_bytes("device"), to_host = pcie_bytes("host");
	struct bench_loop *loop = &contender->loop;
	int ret = bench_block(loop, block_bursts, empty_polls, &contender->blocks[round]);

	contender->to_device += pcie_bytes("device") - to_device;
	contender->to_host += pcie_bytes("host") - to_host;
	contender->most_mbufs = RTE_MAX(contender->most_mbufs, bench_loop_driver_mbufs(loop));
	return ret;
}

static int
contenders_measure(struct contender *contenders, unsigned int count)
{
	uint32_t warm_up = WARM_UP_LAPS * traffic.queues * descriptors / traffic.burst;
	struct bench_tally ignored;
	int ret = 0;

	/* One block each brings rings and caches to a steady state. */
	if (traffic.tso)
		warm_up = warm_up / traffic.tso_frames + 1;
	for (unsigned int i = 0; i < count && ret == 0; i++)
		ret = bench_block(&contenders[i].loop, warm_up, false, &ignored);

	callgrind_follow(true);
	for (uint32_t round = 0; round < rounds && ret == 0; round++)
		for (unsigned int i = 0; i < count && ret == 0; i++)
			ret = contender_take_turn(&contenders[i], round);
	callgrind_follow(false);
	return ret;
}

/* Returns the index of the port that the others are compared with. */
static int
reference_find(const struct ports *ports)
{
	for (unsigned int i = 0; i < ports->count; i++)
		if (reference_name == NULL || strcmp(ports->port[i].name, reference_name) == 0)
			return i;
	return fail(ENODEV, "--reference: no port is called '%s'; the first one is '%s'",
		    reference_name, ports->port[0].name);
}

static int
bench_ports(const struct ports *ports)
{
	int reference = reference_find(ports);
	struct contender *contenders;
	int ret;

	if (reference < 0)
		return reference;
	if (reference_hash)
		traffic.hashing_port = &ports->port[reference];
	contenders = calloc(ports->count, sizeof(*contenders));
	if (contenders == NULL)
		return fail(ENOMEM, "out of memory");
	for (unsigned int i = 0; i < ports->count; i++)
		contenders[i].loop = (struct bench_loop){
			.port = &ports->port[i],
			.traffic = &traffic,
		};

	ret = contenders_measure(contenders, ports->count);
	for (unsigned int i = 0; i < ports->count; i++) {
		if (ret == 0)
			contender_report(&contenders[i], &contenders[reference]);
		bench_loop_release(&contenders[i].loop);
	}
	free(contenders);
	return ret;
}

static int
bench_run(void)
{
	struct port_settings settings = bench_traffic_needs(&traffic);
	struct ports ports;
	int ret, closed;

	ret = bench_traffic_validate(&traffic, descriptors, fast_free);
	if (ret < 0)
		return ret;

	settings.descriptors = descriptors;
	if (fast_free)
		settings.tx_offloads |= RTE_ETH_TX_OFFLOAD_MBUF_FAST_FREE;
	if (other_core && (!hca_sim_present() || seconds != 0))
		return fail(EINVAL,
			    "--other-core needs hca-sim --lockstep --wire loop, and no --seconds");
	if (!hca_sim_present() || seconds != 0)
		return bench_rate(&traffic, &settings, seconds != 0 ? seconds : DEFAULT_SECONDS);
	ret = ports_start(&ports, &settings);
	if (ret == 0)
		ret = bench_traffic_start(&traffic);
	if (ret == 0 && other_core)
		ret = stepper_start();
	if (ret == 0)
		ret = bench_ports(&ports);
	stepper_stop();
	closed = ports_close(&ports);
	if (bench_traffic_stop(&traffic) < 0)
		closed = -EIO;
	return ret < 0 ? ret : closed;
}

static const struct command_option bench_options[] = {
	{"seconds", "measure the rate for so long; 5 on a card", .number = &seconds, .min = 1,
	 .max = 3600},
	{"size", "bytes in a packet", .number = &traffic.size, .min = FRAME_MIN_LEN,
	 .max = BENCH_MAX_SIZE},
	{"imix", "sizes of 64, 594 and 1518 bytes, as 7:4:1", .flag = &traffic.imix},
	{"burst", "packets in a burst", .number = &traffic.burst, .min = 1, .max = BENCH_MAX_BURST},
	{"mixed-bursts", "bursts of every size up to --burst", .flag = &traffic.mixed_bursts},
	{"queues", "pairs of queues, used in turn", .number = &traffic.queues, .min = 1,
	 .max = BENCH_MAX_QUEUES},
	{"descriptors", "in each queue", .number = &descriptors, .min = 64, .max = 8192},
	{"checksum", "offload the IPv4 and UDP checksums, both ways", .flag = &traffic.checksum},
	{"vlan", "insert a tag, and strip it", .flag = &traffic.vlan},
	{"chain", "send headers and payload in separate mbufs", .flag = &traffic.chain},
	{"scatter", "keep to 2 KB buffers, whatever the size", .flag = &traffic.scatter},
	{"two-pools", "send every other packet from a second pool", .flag = &traffic.two_pools},
	{"tso", "send up to 64 KB of TCP in each packet", .flag = &traffic.tso},
	{"external", "with --tso: the payload is an external buffer", .flag = &traffic.external},
	{"tso-frames", "with --tso: frames that a packet makes", .number = &traffic.tso_frames,
	 .min = 2, .max = BENCH_MAX_TSO_FRAMES},
	{"one-mbuf", "with --tso: each packet is one large mbuf", .flag = &traffic.one_mbuf},
	{"ipv6", "with --tso: send TCP over IPv6", .flag = &traffic.ipv6},
	{"lro", "merge TCP into packets of up to so many bytes", .number = &traffic.lro,
	 .min = FRAME_MAX_LEN, .max = BENCH_MAX_LRO},
	{"vxlan", "send inside VXLAN, which --size includes", .flag = &traffic.vxlan},
	{"swap", "swap each packet's MAC addresses, as part of Rx", .flag = &traffic.swap},
	{"other-core", "step the adapter on a second lcore", .flag = &other_core},
	{"empty", "measure polls that find nothing", .flag = &empty_polls},
	{"block", "bursts in one port's turn", .number = &block_bursts, .min = 1, .max = 1 << 20},
	{"rounds", "turns that each port gets", .number = &rounds, .min = 1, .max = MAX_ROUNDS},
	{"fast-free", "turn the Tx offload MBUF_FAST_FREE on", .flag = &fast_free},
	{"reference", "the port that ratios refer to (the first)", .text = &reference_name},
	{"reference-hash", "check RSS hashes on that port only", .flag = &reference_hash},
	{0},
};

const struct command bench_command = {
	.name = "bench",
	.summary = "measure packets per second on two cabled ports.\n  Under hca-sim without "
		   "--seconds, compare cycles per packet in lock-step",
	.options = bench_options,
	.run = bench_run,
};
