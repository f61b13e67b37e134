/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Usage: counters-server EAL_OPTION... [-- ADDRESS]
 * Sends UDP frames back where they came from, and on the same port lets RDMA clients read its
 * counters. Whoever reaches ADDRESS by TCP may be a client, one at a time.
 */

#include <arpa/inet.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include <rte_ethdev.h>
#include <rte_flow.h>
#include <rte_pmd_hca.h>

#include "protocol.h"

#define PORT 0
#define BURST 32
#define RING 512
#define POLL_MS 100

static atomic_bool stopping;
static struct counters counters;

static void
check(int ret, const char *what)
{
	if (ret < 0)
		rte_exit(EXIT_FAILURE, "cannot %s: %s\n", what, rte_strerror(-ret));
}

static void
start_port(void)
{
	struct rte_mempool *pool = rte_pktmbuf_pool_create(
		"frames", 4 * RING, BURST, 0, RTE_MBUF_DEFAULT_BUF_SIZE, SOCKET_ID_ANY);
	struct rte_flow_item_eth to_us = {0}, by_destination = {0};
	const struct rte_flow_item udp[] = {
		{.type = RTE_FLOW_ITEM_TYPE_ETH, .spec = &to_us, .mask = &by_destination},
		{.type = RTE_FLOW_ITEM_TYPE_IPV4},
		{.type = RTE_FLOW_ITEM_TYPE_UDP},
		{.type = RTE_FLOW_ITEM_TYPE_END}};
	const struct rte_flow_action to_queue[] = {
		{RTE_FLOW_ACTION_TYPE_QUEUE, &(struct rte_flow_action_queue){0}},
		{RTE_FLOW_ACTION_TYPE_END, NULL}};

	check(pool == NULL ? -rte_errno : 0, "create a mempool");
	check(rte_eth_dev_configure(PORT, 1, 1, &(struct rte_eth_conf){0}), "configure port 0");
	check(rte_eth_rx_queue_setup(PORT, 0, RING, SOCKET_ID_ANY, NULL, pool), "set Rx up");
	check(rte_eth_tx_queue_setup(PORT, 0, RING, SOCKET_ID_ANY, NULL), "set Tx up");
	/* RDMA finds its peers through the kernel, which must go on seeing ARP. */
	check(rte_flow_isolate(PORT, 1, NULL), "leave other frames to the kernel");
	check(rte_eth_macaddr_get(PORT, &to_us.hdr.dst_addr), "read the MAC address");
	memset(&by_destination.hdr.dst_addr, 0xff, RTE_ETHER_ADDR_LEN);
	if (!rte_flow_create(PORT, &(struct rte_flow_attr){.ingress = 1}, udp, to_queue, NULL))
		check(-rte_errno, "take UDP frames");
	check(rte_eth_dev_start(PORT), "start the port");
}

static int
forward(void *unused __rte_unused)
{
	uint64_t received = 0, forwarded = 0;

	while (!stopping) {
		struct rte_mbuf *frames[BURST];
		uint16_t count = rte_eth_rx_burst(PORT, 0, frames, BURST), sent;

		for (uint16_t i = 0; i < count; i++) {
			struct rte_ether_hdr *ether = rte_pktmbuf_mtod(frames[i], void *);

			*ether = (struct rte_ether_hdr){ether->src_addr, ether->dst_addr,
							ether->ether_type};
		}
		sent = rte_eth_tx_burst(PORT, 0, frames, count);
		rte_pktmbuf_free_bulk(frames + sent, count - sent);
		counters.received = rte_cpu_to_be_64(received += count);
		counters.forwarded = rte_cpu_to_be_64(forwarded += sent);
	}
	return 0;
}

static bool
await_input(int fd)
{
	while (!stopping)
		if (poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, POLL_MS) > 0)
			return true;
	return false;
}

static bool
receive(int fd, void *data, size_t size)
{
	for (size_t i = 0; i < size; i++)
		if (!await_input(fd) || read(fd, (char *)data + i, 1) != 1)
			return false;
	return true;
}

/* The adapter answers the reads by itself, so there is nothing to poll. */
static void
serve(int client, const struct rte_pmd_hca_region *region)
{
	const struct rte_pmd_hca_qp_conf conf = {.transport = RTE_PMD_HCA_RC};
	const struct place place = {rte_cpu_to_be_64((uintptr_t)&counters),
				    rte_cpu_to_be_32(rte_pmd_hca_region_key(region)),
				    rte_cpu_to_be_32(sizeof(counters))};
	struct rte_pmd_hca_endpoint own, peer;
	struct rte_pmd_hca_qp *qp;

	if (!receive(client, &peer, sizeof(peer)) || rte_pmd_hca_qp_create(PORT, &conf, &qp) != 0)
		return;
	rte_pmd_hca_qp_endpoint(qp, &own);
	if (rte_pmd_hca_qp_connect(qp, &peer) == 0 &&
	    write(client, &own, sizeof(own)) == sizeof(own) &&
	    write(client, &place, sizeof(place)) == sizeof(place))
		await_input(client);
	rte_pmd_hca_qp_destroy(qp);
}

static int
listen_at(const char *text)
{
	struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons(TCP_PORT)};
	int fd = socket(AF_INET, SOCK_STREAM, 0);

	if (inet_pton(AF_INET, text, &address.sin_addr) != 1)
		rte_exit(EXIT_FAILURE, "'%s' is no IPv4 address\n", text);
	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) != 0 ||
	    bind(fd, (struct sockaddr *)&address, sizeof(address)) != 0 || listen(fd, 8) != 0)
		check(-errno, "listen");
	printf("listening on %s:%d\n", text, TCP_PORT);
	fflush(stdout);
	return fd;
}

static void
stop(int signal __rte_unused)
{
	stopping = true;
}

int
main(int argc, char **argv)
{
	int taken = rte_eal_init(argc, argv), listener;
	struct rte_pmd_hca_region *region;

	check(taken < 0 ? -rte_errno : 0, "start EAL");
	if (rte_lcore_count() != 2 || argc - taken > 2)
		rte_exit(EXIT_FAILURE, "give two lcores, as in -l 0,1, and at most one address\n");
	signal(SIGINT, stop);
	signal(SIGTERM, stop);
	signal(SIGPIPE, SIG_IGN);

	check(rte_pmd_hca_expose(PORT, &counters, sizeof(counters), RTE_PMD_HCA_REMOTE_READ,
				 &region),
	      "expose the counters");
	start_port();
	listener = listen_at(argc - taken == 2 ? argv[argc - 1] : DEFAULT_ADDRESS);
	check(rte_eal_mp_remote_launch(forward, NULL, SKIP_MAIN), "start forwarding");
	while (await_input(listener)) {
		int client = accept(listener, NULL, NULL);

		if (client >= 0) {
			serve(client, region);
			close(client);
		}
	}

	rte_eal_mp_wait_lcore();
	check(rte_eth_dev_stop(PORT), "stop the port");
	check(rte_eth_dev_close(PORT), "close the port");
	return rte_eal_cleanup();
}
