/* SPDX-License-Identifier: BSD-3-Clause */

/* Commands that watch a port as a monitor would, or with output that nobody reads. */

#include <err.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <rte_ethdev.h>
#include <rte_log.h>

#include "agent.h"

#define RETA_SIZE 512
#define MAX_XSTATS 256

/* Any of these may fail while the port changes. */
static void
look(uint16_t port, FILE *sink)
{
	struct rte_eth_rss_reta_entry64 reta[RETA_SIZE / RTE_ETH_RETA_GROUP_SIZE] = {{.mask = 1}};
	struct rte_eth_xstat xstats[MAX_XSTATS];
	struct rte_eth_rss_conf rss = {0};
	struct rte_eth_burst_mode mode;
	struct rte_eth_rxq_info rxq;
	struct rte_eth_txq_info txq;
	struct rte_eth_fc_conf pause;
	struct rte_eth_stats stats;

	rte_eth_stats_get(port, &stats);
	rte_eth_xstats_get(port, xstats, RTE_DIM(xstats));
	rte_eth_dev_flow_ctrl_get(port, &pause);
	rte_eth_dev_rss_hash_conf_get(port, &rss);
	rte_eth_dev_rss_reta_query(port, reta, RETA_SIZE);
	rte_eth_rx_queue_info_get(port, 0, &rxq);
	rte_eth_tx_queue_info_get(port, 0, &txq);
	rte_eth_rx_burst_mode_get(port, 0, &mode);
	rte_eth_tx_burst_mode_get(port, 0, &mode);
	rte_eth_dev_priv_dump(port, sink);
	rte_eth_rx_descriptor_dump(port, 0, 0, UINT16_MAX, sink);
	rte_eth_tx_descriptor_dump(port, 0, 0, UINT16_MAX, sink);
}

/* Makes the read-only calls over and over, until the next request comes. */
static int
cmd_watch(json_t *args, json_t *reply)
{
	struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
	const uint16_t port = unpack_port(args);
	FILE *sink = fopen("/dev/null", "w");
	int rounds = 0;

	if (sink == NULL)
		err(EXIT_FAILURE, "/dev/null");
	fprintf(stderr, "watching\n");
	for (; poll(&input, 1, 0) == 0; rounds++)
		look(port, sink);
	fclose(sink);
	answer(reply, "{si}", "rounds", rounds);
	return 0;
}

/* A thread whose first write to its stream blocks until the test lets it go on. */
static struct {
	pthread_t thread;
	sem_t writing, go_on;
	bool blocked, logs;
	uint16_t port;
} writer;

static ssize_t
write_slowly(void *cookie __rte_unused, const char *text __rte_unused, size_t size)
{
	if (!writer.blocked) {
		writer.blocked = true;
		sem_post(&writer.writing);
		sem_wait(&writer.go_on);
	}
	return (ssize_t)size;
}

static void *
run_writer(void *arg __rte_unused)
{
	FILE *stream = fopencookie(NULL, "w", (cookie_io_functions_t){.write = write_slowly});

	if (stream == NULL)
		err(EXIT_FAILURE, "fopencookie");
	setvbuf(stream, NULL, _IONBF, 0);
	if (writer.logs) {
		/* The driver refuses a rate for a queue that is not set up, and says why. */
		rte_openlog_stream(stream);
		rte_eth_set_queue_rate_limit(writer.port, 1, 1);
	} else {
		rte_eth_rx_descriptor_dump(writer.port, 0, 0, UINT16_MAX, stream);
	}
	fclose(stream);
	return NULL;
}

static int
cmd_block_writer(json_t *args, json_t *reply __rte_unused)
{
	int port, logs;

	unpack(args, "{si sb}", "port", &port, "logs", &logs);
	writer.port = (uint16_t)port;
	writer.logs = logs;
	writer.blocked = false;
	sem_init(&writer.writing, 0, 0);
	sem_init(&writer.go_on, 0, 0);
	if (pthread_create(&writer.thread, NULL, run_writer, NULL) != 0)
		errx(EXIT_FAILURE, "cannot start the writer");
	sem_wait(&writer.writing);
	rte_openlog_stream(NULL);
	return 0;
}

static int
cmd_unblock_writer(json_t *args, json_t *reply __rte_unused)
{
	unpack(args, "{}");
	sem_post(&writer.go_on);
	return -pthread_join(writer.thread, NULL);
}

static const struct command watch_commands[] = {
	{"watch", cmd_watch},
	{"block_writer", cmd_block_writer},
	{"unblock_writer", cmd_unblock_writer},
};

AGENT_REGISTER(watch_commands)
