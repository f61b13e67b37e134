/* SPDX-License-Identifier: BSD-3-Clause */

/* Commands that post requests, and take completions and messages. */

#include <err.h>
#include <stdlib.h>
#include <string.h>

#include <rte_errno.h>

#include "rdma.h"

static uint16_t
parse_buffers(struct rte_pmd_hca_buffer *buffers, json_t *list)
{
	if (json_array_size(list) > RTE_PMD_HCA_MAX_BUFFERS)
		errx(EXIT_FAILURE, "too many buffers");
	for (size_t i = 0; i < json_array_size(list); i++) {
		json_int_t address, length, key;

		unpack(json_array_get(list, i), "[III]", &address, &length, &key);
		buffers[i] = (struct rte_pmd_hca_buffer){from_handle(address), length, key};
	}
	return json_array_size(list);
}

void
request_parse(struct rte_pmd_hca_request *request, struct request_parts *parts, json_t *fields)
{
	json_int_t id = 0, immediate = 0, address = 0, key = 0, window = 0, value = 0, compare = 0;
	json_t *buffers = NULL, *mbuf = NULL, *to = NULL;
	int op, flags = 0, srq_number = 0, rights = 0;
	const char *inline_hex = "";

	unpack(fields, "{si s?I s?i s?I s?I s?I s?i s?i s?I s?I s?I s?s s?o s?o s?o}", "op", &op,
	       "id", &id, "flags", &flags, "immediate", &immediate, "remote_address", &address,
	       "key", &key, "srq_number", &srq_number, "rights", &rights, "window", &window,
	       "value", &value, "compare", &compare, "inline", &inline_hex, "buffers", &buffers,
	       "mbuf", &mbuf, "to", &to);
	*request = (struct rte_pmd_hca_request){
		.op = op,
		.flags = flags,
		.buffer_count = parse_buffers(parts->buffers, buffers),
		.inline_length = RTE_MIN(strlen(inline_hex) / 2, sizeof(parts->inline_data)),
		.immediate = immediate,
		.srq_number = srq_number,
		.remote_address = address,
		.key = key,
		.rights = rights,
		.id = id,
		.inline_data = parts->inline_data,
		.mbuf = mbuf != NULL ? packet_from_json(mbuf) : NULL,
		.buffers = parts->buffers,
		.atomic = {.value = value, .compare = compare},
	};
	bytes_into(inline_hex, parts->inline_data, request->inline_length);
	if (window != 0)
		request->window = from_handle(window);
	if (to != NULL) {
		address_parse(&parts->to, to);
		request->to = &parts->to;
	}
}

/* One burst, which must take them all. */
static int
cmd_qp_post(json_t *args, json_t *reply __rte_unused)
{
	struct rte_pmd_hca_request *requests;
	struct request_parts *parts;
	uint16_t count, taken;
	json_int_t qp;
	json_t *list;
	int ret = 0;

	unpack(args, "{sI so}", "qp", &qp, "requests", &list);
	count = json_array_size(list);
	requests = allocate(count, sizeof(*requests));
	parts = allocate(count, sizeof(*parts));
	for (uint16_t i = 0; i < count; i++)
		request_parse(&requests[i], &parts[i], json_array_get(list, i));
	taken = rte_pmd_hca_qp_post(from_handle(qp), requests, count);
	if (taken < count) {
		ret = -rte_errno;
		warnx("request %u: %s", taken, rte_pmd_hca_qp_refusal(from_handle(qp)));
	}
	for (; taken < count; taken++)
		rte_pktmbuf_free(requests[taken].mbuf);
	/* The driver must have copied what the requests point to, so wiping it does no harm. */
	explicit_bzero(parts, count * sizeof(*parts));
	free(parts);
	free(requests);
	return ret;
}

static int
cmd_qp_poll(json_t *args, json_t *reply)
{
	struct rte_pmd_hca_completion *completions;
	json_t *list = json_array();
	json_int_t qp;
	int count;

	unpack(args, "{sI si}", "qp", &qp, "count", &count);
	completions = allocate(count, sizeof(*completions));
	count = rte_pmd_hca_qp_poll(from_handle(qp), completions, count);
	for (int i = 0; i < count; i++)
		json_array_append_new(list, json_pack("[Ii]", (json_int_t)completions[i].id,
						      completions[i].status));
	free(completions);
	answer(reply, "{so}", "completions", list);
	return 0;
}

json_t *
message_describe(const struct rte_pmd_hca_message *message)
{
	json_t *description = json_object();

	answer(description, "{si si sI sI si si sb}", "status", message->status, "op", message->op,
	       "length", (json_int_t)message->length, "immediate", (json_int_t)message->immediate,
	       "qpn", message->qpn, "source_qpn", message->source_qpn, "solicited",
	       message->solicited);
	if (message->mbuf != NULL) {
		answer(description, "{so}", "mbuf", packet_describe(message->mbuf));
		packet_spoil_and_free(message->mbuf);
	}
	return description;
}

static json_t *
describe_with_sender(const struct rte_pmd_hca_message *message)
{
	json_t *description = json_object();
	struct rte_pmd_hca_endpoint sender;

	rte_pmd_hca_message_sender(message, &sender);
	answer(description, "{so}", "sender", bytes_to_hex((uint8_t *)&sender, sizeof(sender)));
	if (message->source_qpn != 0)
		answer(description, "{so}", "header",
		       bytes_to_hex(rte_pktmbuf_mtod(message->mbuf, uint8_t *) -
					    RTE_PMD_HCA_NETWORK_HEADER,
				    RTE_PMD_HCA_NETWORK_HEADER));
	json_object_update_new(description, message_describe(message));
	return description;
}

/* One burst, on a queue pair or a shared receive queue. */
static int
cmd_receive(json_t *args, json_t *reply)
{
	struct rte_pmd_hca_message *messages;
	json_t *list = json_array();
	json_int_t qp = 0, srq = 0;
	int count, discard = 0;

	unpack(args, "{s?I s?I si s?b}", "qp", &qp, "srq", &srq, "count", &count, "discard",
	       &discard);
	messages = allocate(count, sizeof(*messages));
	count = srq != 0 ? rte_pmd_hca_srq_receive(from_handle(srq), messages, count)
			 : rte_pmd_hca_qp_receive(from_handle(qp), messages, count);
	for (int i = 0; i < count; i++) {
		if (discard)
			rte_pktmbuf_free(messages[i].mbuf);
		else
			json_array_append_new(list, describe_with_sender(&messages[i]));
	}
	free(messages);
	answer(reply, "{si so}", "count", count, "messages", list);
	return 0;
}

static const struct command rdma_burst_commands[] = {
	{"qp_post", cmd_qp_post},
	{"qp_poll", cmd_qp_poll},
	{"receive", cmd_receive},
};

AGENT_REGISTER(rdma_burst_commands)
