/* SPDX-License-Identifier: BSD-3-Clause */

/* Commands about the addresses of datagrams, and about those whose headers software builds. */

#include <rte_ethdev.h>

#include "rdma.h"

#define ADDRESS_FORMAT(string) \
	"{s" string " s" string " s" string " s" string " sI si si si si si si si}"

void
address_parse(struct rte_pmd_hca_address *address, json_t *fields)
{
	int source_port, traffic_class, hop_limit, gid_index, vlan_tci;
	const char *gid, *mac, *source_gid, *source_mac;
	json_int_t qkey;

	unpack(fields, ADDRESS_FORMAT("s"), "gid", &gid, "mac", &mac, "source_gid", &source_gid,
	       "source_mac", &source_mac, "qkey", &qkey, "qpn", &address->qpn, "flow_label",
	       &address->flow_label, "source_port", &source_port, "traffic_class", &traffic_class,
	       "hop_limit", &hop_limit, "gid_index", &gid_index, "vlan_tci", &vlan_tci);
	bytes_into(gid, address->gid, RTE_PMD_HCA_GID_SIZE);
	bytes_into(mac, &address->mac, RTE_ETHER_ADDR_LEN);
	bytes_into(source_gid, address->source_gid, RTE_PMD_HCA_GID_SIZE);
	bytes_into(source_mac, &address->source_mac, RTE_ETHER_ADDR_LEN);
	address->qkey = qkey;
	address->source_port = source_port;
	address->traffic_class = traffic_class;
	address->hop_limit = hop_limit;
	address->gid_index = gid_index;
	address->vlan_tci = vlan_tci;
}

static json_t *
address_describe(const struct rte_pmd_hca_address *address)
{
	return json_pack(ADDRESS_FORMAT("o"), "gid",
			 bytes_to_hex(address->gid, RTE_PMD_HCA_GID_SIZE), "mac",
			 bytes_to_hex(address->mac.addr_bytes, RTE_ETHER_ADDR_LEN), "source_gid",
			 bytes_to_hex(address->source_gid, RTE_PMD_HCA_GID_SIZE), "source_mac",
			 bytes_to_hex(address->source_mac.addr_bytes, RTE_ETHER_ADDR_LEN), "qkey",
			 (json_int_t)address->qkey, "qpn", address->qpn, "flow_label",
			 address->flow_label, "source_port", address->source_port, "traffic_class",
			 address->traffic_class, "hop_limit", address->hop_limit, "gid_index",
			 address->gid_index, "vlan_tci", address->vlan_tci);
}

static int
cmd_resolve(json_t *args, json_t *reply)
{
	struct rte_pmd_hca_address address;
	struct rte_pmd_hca_endpoint peer;
	const char *record;
	int port, ret;

	unpack(args, "{si ss}", "port", &port, "record", &record);
	bytes_into(record, &peer, sizeof(peer));
	ret = rte_pmd_hca_resolve(port, NULL, &peer, &address);
	if (ret == 0)
		answer(reply, "{so}", "address", address_describe(&address));
	return ret;
}

static struct rte_pmd_hca_software_qp
unpack_software_qp(json_t *args)
{
	json_int_t qpn, qkey, psn;

	unpack(args, "{sI sI sI}", "qpn", &qpn, "qkey", &qkey, "psn", &psn);
	return (struct rte_pmd_hca_software_qp){qpn, qkey, psn};
}

/* Answers with the mbuf as the call left it, even after an error. With a port, also sends it. */
static int
cmd_datagram_build(json_t *args, json_t *reply)
{
	struct rte_pmd_hca_software_qp qp;
	struct rte_pmd_hca_request request;
	json_t *qp_fields, *request_fields;
	struct request_parts parts;
	int port = -1, ret;

	unpack(args, "{so so s?i}", "qp", &qp_fields, "request", &request_fields, "port", &port);
	qp = unpack_software_qp(qp_fields);
	request_parse(&request, &parts, request_fields);
	ret = rte_pmd_hca_datagram_build(&qp, &request);
	answer(reply, "{si si}", "error", -ret, "psn", qp.psn);
	if (request.mbuf != NULL)
		answer(reply, "{so}", "mbuf", packet_describe(request.mbuf));
	if (ret == 0 && port >= 0 && rte_eth_tx_burst(port, 0, &request.mbuf, 1) == 1)
		return 0;
	rte_pktmbuf_free(request.mbuf);
	return port >= 0 ? -EIO : 0;
}

/* Parses the given packet, or else the port's next one, if there is one. */
static int
cmd_datagram_parse(json_t *args, json_t *reply)
{
	struct rte_pmd_hca_software_qp qp;
	struct rte_pmd_hca_message message;
	struct rte_pmd_hca_address sender;
	json_t *qp_fields, *packet = NULL;
	struct rte_mbuf *mbuf;
	int port = -1, ret;

	unpack(args, "{so s?o s?i}", "qp", &qp_fields, "packet", &packet, "port", &port);
	qp = unpack_software_qp(qp_fields);
	if (packet != NULL)
		mbuf = packet_from_json(packet);
	else if (rte_eth_rx_burst(port, 0, &mbuf, 1) == 0)
		return 0;
	ret = rte_pmd_hca_datagram_parse(&qp, mbuf, &message, &sender);
	answer(reply, "{si}", "error", -ret);
	if (ret == 0) {
		answer(reply, "{so so}", "message", message_describe(&message), "reply_to",
		       address_describe(&sender));
	} else {
		answer(reply, "{so}", "mbuf", packet_describe(mbuf));
		rte_pktmbuf_free(mbuf);
	}
	return 0;
}

static const struct command datagram_commands[] = {
	{"resolve", cmd_resolve},
	{"datagram_build", cmd_datagram_build},
	{"datagram_parse", cmd_datagram_parse},
};

AGENT_REGISTER(datagram_commands)
