/* SPDX-License-Identifier: BSD-3-Clause */

/* Commands that fetch a driver's dumps. */

#include <err.h>
#include <stdio.h>
#include <stdlib.h>

#include <rte_eal.h>
#include <rte_ethdev.h>

#include "agent.h"

struct capture {
	FILE *file;
	char *text;
	size_t size;
};

static void
capture_start(struct capture *capture)
{
	capture->file = open_memstream(&capture->text, &capture->size);
	if (capture->file == NULL)
		err(EXIT_FAILURE, "open_memstream");
}

static void
capture_answer(struct capture *capture, json_t *reply)
{
	if (fclose(capture->file) != 0)
		err(EXIT_FAILURE, "cannot keep the dump");
	answer(reply, "{ss}", "text", capture->text);
	free(capture->text);
}

static int
dump_descriptors(json_t *args, json_t *reply,
		 int (*dump)(uint16_t, uint16_t, uint16_t, uint16_t, FILE *))
{
	int port, queue, offset, count, ret;
	struct capture capture;

	unpack(args, "{si si si si}", "port", &port, "queue", &queue, "offset", &offset, "count",
	       &count);
	capture_start(&capture);
	ret = dump(port, queue, offset, count, capture.file);
	capture_answer(&capture, reply);
	return ret;
}

static int
cmd_rx_dump(json_t *args, json_t *reply)
{
	return dump_descriptors(args, reply, rte_eth_rx_descriptor_dump);
}

static int
cmd_tx_dump(json_t *args, json_t *reply)
{
	return dump_descriptors(args, reply, rte_eth_tx_descriptor_dump);
}

static int
cmd_private_dump(json_t *args, json_t *reply)
{
	struct capture capture;
	int ret;

	capture_start(&capture);
	ret = rte_eth_dev_priv_dump(unpack_port(args), capture.file);
	capture_answer(&capture, reply);
	return ret;
}

/* The folder that holds the telemetry socket. */
static int
cmd_runtime_folder(json_t *args, json_t *reply)
{
	unpack(args, "{}");
	answer(reply, "{ss}", "path", rte_eal_get_runtime_dir());
	return 0;
}

static const struct command dump_commands[] = {
	{"rx_dump", cmd_rx_dump},
	{"tx_dump", cmd_tx_dump},
	{"private_dump", cmd_private_dump},
	{"runtime_folder", cmd_runtime_folder},
};

AGENT_REGISTER(dump_commands)
