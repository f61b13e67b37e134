/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Usage: counters-reader DEVICE GID_INDEX [ADDRESS]
 * Prints the counters of counters-server. It is a plain verbs program, and needs no DPDK.
 */

#include <arpa/inet.h>
#include <endian.h>
#include <err.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include <infiniband/verbs.h>

#include "protocol.h"

#define PORT 1

/* The layout of struct rte_pmd_hca_endpoint. */
struct endpoint {
	uint8_t gid[16];
	uint32_t qpn, sender_qpn, psn, qkey;
	uint16_t mtu;
	uint8_t max_reads, transport;
};

static void
check(int error, const char *what)
{
	if (error != 0)
		errx(EXIT_FAILURE, "cannot %s: %s", what, strerror(error));
}

static void *
need(void *object, const char *what)
{
	if (object == NULL)
		err(EXIT_FAILURE, "cannot %s", what);
	return object;
}

static struct ibv_context *
open_device(const char *name)
{
	struct ibv_device **devices = need(ibv_get_device_list(NULL), "list the devices");
	struct ibv_context *context;
	size_t i = 0;

	while (devices[i] != NULL && strcmp(ibv_get_device_name(devices[i]), name) != 0)
		i++;
	if (devices[i] == NULL)
		errx(EXIT_FAILURE, "there is no device '%s'; ibv_devices lists them", name);
	context = need(ibv_open_device(devices[i]), "open the device");
	ibv_free_device_list(devices);
	return context;
}

static struct endpoint
describe(const struct ibv_qp *qp, uint8_t gid_index)
{
	struct endpoint own = {.qpn = htobe32(qp->qp_num),
			       .sender_qpn = htobe32(qp->qp_num),
			       .psn = htobe32((uint32_t)getpid() & 0xffffff),
			       .max_reads = 1,
			       .transport = 0 /* RC */};
	struct ibv_gid_entry entry;
	struct ibv_port_attr port;

	check(ibv_query_port(qp->context, PORT, &port), "query the port");
	if (ibv_query_gid_ex(qp->context, PORT, gid_index, &entry, 0) != 0 ||
	    entry.gid_type != IBV_GID_TYPE_ROCE_V2)
		errx(EXIT_FAILURE, "GID %u is no RoCEv2 address; see ibv_devinfo -v", gid_index);
	memcpy(own.gid, entry.gid.raw, sizeof(own.gid));
	own.mtu = htobe16(128 << port.active_mtu);
	return own;
}

static void
connect_queue(struct ibv_qp *qp, uint8_t gid_index, const struct endpoint *own,
	      const struct endpoint *peer)
{
	struct ibv_qp_attr attr = {
		.port_num = PORT,
		.ah_attr = {.is_global = 1,
			    .port_num = PORT,
			    .grh = {.sgid_index = gid_index, .hop_limit = 64}},
		.path_mtu = ffs(MIN(be16toh(own->mtu), be16toh(peer->mtu)) / 256),
		.dest_qp_num = be32toh(peer->qpn),
		.rq_psn = be32toh(peer->psn),
		.sq_psn = be32toh(own->psn),
		.max_dest_rd_atomic = own->max_reads,
		.max_rd_atomic = MIN(own->max_reads, peer->max_reads),
		.min_rnr_timer = 12,
		.timeout = 18,
		.retry_cnt = 7,
		.rnr_retry = 7,
	};
	const int masks[] = {
		[IBV_QPS_INIT] = IBV_QP_PORT | IBV_QP_PKEY_INDEX | IBV_QP_ACCESS_FLAGS,
		[IBV_QPS_RTR] = IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
				IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER,
		[IBV_QPS_RTS] = IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC | IBV_QP_TIMEOUT |
				IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY,
	};

	memcpy(attr.ah_attr.grh.dgid.raw, peer->gid, sizeof(peer->gid));
	for (attr.qp_state = IBV_QPS_INIT; attr.qp_state <= IBV_QPS_RTS; attr.qp_state++)
		check(ibv_modify_qp(qp, &attr, IBV_QP_STATE | masks[attr.qp_state]), "connect");
}

static int
call_server(const char *text, const struct endpoint *own, struct endpoint *peer,
	    struct place *place)
{
	struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons(TCP_PORT)};
	int fd = socket(AF_INET, SOCK_STREAM, 0);

	if (inet_pton(AF_INET, text, &address.sin_addr) != 1)
		errx(EXIT_FAILURE, "'%s' is no IPv4 address", text);
	if (fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof(address)) != 0)
		err(EXIT_FAILURE, "cannot reach counters-server at %s", text);
	if (send(fd, own, sizeof(*own), MSG_NOSIGNAL) != sizeof(*own) ||
	    recv(fd, peer, sizeof(*peer), MSG_WAITALL) != sizeof(*peer) ||
	    recv(fd, place, sizeof(*place), MSG_WAITALL) != sizeof(*place))
		errx(EXIT_FAILURE, "the server refused; its log says why");
	return fd;
}

static void
read_into(struct ibv_qp *qp, const struct ibv_mr *mr, const struct place *place)
{
	struct ibv_sge buffer = {(uintptr_t)mr->addr, (uint32_t)mr->length, mr->lkey};
	struct ibv_send_wr *refused;
	struct ibv_send_wr request = {.opcode = IBV_WR_RDMA_READ,
				      .send_flags = IBV_SEND_SIGNALED,
				      .sg_list = &buffer,
				      .num_sge = 1,
				      .wr.rdma = {be64toh(place->address), be32toh(place->key)}};
	struct ibv_wc done;
	int count;

	check(ibv_post_send(qp, &request, &refused), "post the read");
	while ((count = ibv_poll_cq(qp->send_cq, 1, &done)) == 0)
		;
	if (count < 0 || done.status != IBV_WC_SUCCESS)
		errx(EXIT_FAILURE, "the read failed: %s",
		     ibv_wc_status_str(count < 0 ? IBV_WC_GENERAL_ERR : done.status));
}

int
main(int argc, char **argv)
{
	struct ibv_qp_init_attr attr = {.qp_type = IBV_QPT_RC,
					.cap = {.max_send_wr = 1, .max_send_sge = 1}};
	char *end = NULL;
	unsigned long gid_index = argc == 3 || argc == 4 ? strtoul(argv[2], &end, 10) : 0;
	struct counters counters = {0};
	struct endpoint own, peer;
	struct ibv_context *context;
	struct place place;
	struct ibv_pd *pd;
	struct ibv_mr *mr;
	struct ibv_qp *qp;
	int server;

	if (end == NULL || end == argv[2] || *end != '\0' || gid_index > UINT8_MAX)
		errx(EXIT_FAILURE, "give DEVICE GID_INDEX [ADDRESS], as in: mlx5_1 0");
	context = open_device(argv[1]);
	pd = need(ibv_alloc_pd(context), "create a protection domain");
	mr = need(ibv_reg_mr(pd, &counters, sizeof(counters), IBV_ACCESS_LOCAL_WRITE), "register");
	attr.send_cq = attr.recv_cq = need(ibv_create_cq(context, 1, NULL, NULL, 0), "create a CQ");
	qp = need(ibv_create_qp(pd, &attr), "create a queue pair");

	own = describe(qp, gid_index);
	server = call_server(argc == 4 ? argv[3] : DEFAULT_ADDRESS, &own, &peer, &place);
	connect_queue(qp, gid_index, &own, &peer);
	read_into(qp, mr, &place);
	printf("received %" PRIu64 ", forwarded %" PRIu64 "\n", be64toh(counters.received),
	       be64toh(counters.forwarded));

	return close(server) || ibv_destroy_qp(qp) || ibv_destroy_cq(attr.send_cq) ||
	       ibv_dereg_mr(mr) || ibv_dealloc_pd(pd) || ibv_close_device(context);
}
