/* SPDX-License-Identifier: BSD-3-Clause */

/* Creates queues and address handles, and connects queue pairs. */

#include <fcntl.h>

#include "peer.h"
#include "support/connection.h"

#define MAX_INLINE 128
#define MAX_READS 16
#define HOP_LIMIT 64

static int
cmd_cq(json_t *args, json_t *reply)
{
	int depth;

	unpack(args, "{si}", "depth", &depth);
	return keep(KIND_CQ, ibv_create_cq(context, depth, NULL, channel, 0), reply);
}

static int
cmd_xrcd(json_t *args, json_t *reply)
{
	struct ibv_xrcd_init_attr init = {
		.comp_mask = IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS,
		.fd = -1,
		.oflags = O_CREAT,
	};

	unpack(args, "{}");
	return keep(KIND_XRCD, ibv_open_xrcd(context, &init), reply);
}

static int
cmd_srq(json_t *args, json_t *reply)
{
	struct ibv_srq_init_attr_ex init = {
		.attr.max_sge = MAX_SEGMENTS,
		.comp_mask = IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD,
		.srq_type = IBV_SRQT_BASIC,
		.pd = domain,
	};
	struct ibv_srq *srq;
	uint32_t number;
	int xrcd, cq;

	unpack(args, "{si si si}", "depth", &init.attr.max_wr, "xrcd", &xrcd, "cq", &cq);
	if (xrcd != 0) {
		init.comp_mask |= IBV_SRQ_INIT_ATTR_XRCD | IBV_SRQ_INIT_ATTR_CQ;
		init.srq_type = IBV_SRQT_XRC;
		init.xrcd = find(KIND_XRCD, xrcd);
		init.cq = find(KIND_CQ, cq);
	}
	srq = ibv_create_srq_ex(context, &init);
	if (srq != NULL && xrcd != 0 && ibv_get_srq_num(srq, &number) == 0)
		answer(reply, "{si}", "number", number);
	return keep(KIND_SRQ, srq, reply);
}

/* Leaves the queue pair in INIT. */
static int
cmd_qp(json_t *args, json_t *reply)
{
	struct ibv_qp_attr attr = {.port_num = PORT};
	struct ibv_qp_init_attr_ex init = {.comp_mask = IBV_QP_INIT_ATTR_PD, .pd = domain};
	int depth, send_cq = 0, receive_cq = 0, srq = 0, xrcd = 0;
	struct ibv_qp *qp;
	int ret;

	unpack(args, "{si si si si s?i s?i s?i s?i}", "type", &init.qp_type, "depth", &depth,
	       "access", &attr.qp_access_flags, "qkey", &attr.qkey, "send_cq", &send_cq,
	       "receive_cq", &receive_cq, "srq", &srq, "xrcd", &xrcd);
	init.send_cq = find(KIND_CQ, send_cq);
	init.recv_cq = find(KIND_CQ, receive_cq);
	init.srq = find(KIND_SRQ, srq);
	init.xrcd = find(KIND_XRCD, xrcd);
	if (xrcd != 0)
		init.comp_mask = IBV_QP_INIT_ATTR_XRCD;
	else
		init.cap = (struct ibv_qp_cap){.max_send_wr = depth,
					       .max_send_sge = MAX_SEGMENTS,
					       .max_inline_data = MAX_INLINE};
	if (receive_cq != 0 && srq == 0) {
		init.cap.max_recv_wr = depth;
		init.cap.max_recv_sge = MAX_SEGMENTS;
	}
	qp = ibv_create_qp_ex(context, &init);
	ret = keep(KIND_QP, qp, reply);
	if (qp == NULL)
		return ret;
	answer(reply, "{si}", "qpn", qp->qp_num);
	return connection_bring_up(qp, attr, IBV_QPS_INIT, IBV_QPS_INIT);
}

static struct ibv_ah_attr
unpack_path(json_t *args)
{
	struct ibv_ah_attr path = {.is_global = 1, .port_num = PORT, .grh.hop_limit = HOP_LIMIT};
	const char *hex;
	int gid_index;

	unpack(args, "{si ss}", "gid_index", &gid_index, "gid", &hex);
	bytes_into(hex, &path.grh.dgid, sizeof(path.grh.dgid));
	path.grh.sgid_index = gid_index;
	return path;
}

static int
cmd_ah(json_t *args, json_t *reply)
{
	struct ibv_ah_attr path = unpack_path(args);

	return keep(KIND_AH, ibv_create_ah(domain, &path), reply);
}

/* Goes through RTR to RTS, with the attributes that the type takes. */
static int
cmd_connect(json_t *args, json_t *reply UNUSED)
{
	struct ibv_qp_attr attr = {.max_dest_rd_atomic = MAX_READS, .max_rd_atomic = MAX_READS};
	int handle, timeout, retries, rnr_retry, rnr_timer;
	struct ibv_qp *qp;
	json_t *path;

	unpack(args, "{si so si si si si si si si si}", "qp", &handle, "path", &path, "peer_qpn",
	       &attr.dest_qp_num, "peer_psn", &attr.rq_psn, "psn", &attr.sq_psn, "mtu",
	       &attr.path_mtu, "timeout", &timeout, "retries", &retries, "rnr_retry", &rnr_retry,
	       "rnr_timer", &rnr_timer);
	qp = find(KIND_QP, handle);
	attr.ah_attr = unpack_path(path);
	attr.timeout = timeout;
	attr.retry_cnt = retries;
	attr.rnr_retry = rnr_retry;
	attr.min_rnr_timer = rnr_timer;
	return connection_bring_up(qp, attr, IBV_QPS_RTR, IBV_QPS_RTS);
}

static const struct command queue_commands[] = {
	{"cq", cmd_cq}, {"xrcd", cmd_xrcd}, {"srq", cmd_srq},
	{"qp", cmd_qp}, {"ah", cmd_ah},	    {"connect", cmd_connect},
};

AGENT_REGISTER(queue_commands)
