/* SPDX-License-Identifier: BSD-3-Clause */

/* Commands that create, connect and query RDMA objects. */

#include "rdma.h"

static int
answer_handle(json_t *reply, const void *object)
{
	answer(reply, "{sI}", "handle", (json_int_t)(uintptr_t)object);
	return 0;
}

static void *
unpack_handle(json_t *args, const char *kind)
{
	json_int_t handle;

	unpack(args, "{sI}", kind, &handle);
	return from_handle(handle);
}

static struct rte_pmd_hca_receive_conf
unpack_receives(json_t *args)
{
	struct rte_pmd_hca_receive_conf conf = {0};
	const char *pool;

	if (args == NULL)
		return conf;
	unpack(args, "{ss si si}", "pool", &pool, "depth", &conf.depth, "max_length",
	       &conf.max_length);
	conf.pool = pool_by_name(pool);
	return conf;
}

static int
cmd_qp_create(json_t *args, json_t *reply)
{
	struct rte_pmd_hca_qp_conf conf = {0};
	struct rte_pmd_hca_endpoint record;
	int port, retries, rnr_retries, ret;
	struct rte_pmd_hca_qp *qp;
	json_t *receives = NULL;
	json_int_t srq = 0;
	const char *gid;

	unpack(args, "{si si si ss si si si si s?o s?I}", "port", &port, "transport",
	       &conf.transport, "depth", &conf.depth, "gid", &gid, "qkey", &conf.qkey,
	       "ack_timeout_us", &conf.ack_timeout_us, "retries", &retries, "rnr_retries",
	       &rnr_retries, "receives", &receives, "srq", &srq);
	bytes_into(gid, conf.gid, sizeof(conf.gid));
	conf.retries = retries;
	conf.rnr_retries = rnr_retries;
	conf.receive = unpack_receives(receives);
	conf.srq = from_handle(srq);
	ret = rte_pmd_hca_qp_create(port, &conf, &qp);
	if (ret != 0)
		return ret;
	rte_pmd_hca_qp_endpoint(qp, &record);
	answer(reply, "{so}", "record", bytes_to_hex((uint8_t *)&record, sizeof(record)));
	return answer_handle(reply, qp);
}

static int
cmd_qp_connect(json_t *args, json_t *reply __rte_unused)
{
	struct rte_pmd_hca_endpoint peer;
	const char *record;
	json_int_t qp;

	unpack(args, "{sI ss}", "qp", &qp, "record", &record);
	bytes_into(record, &peer, sizeof(peer));
	return rte_pmd_hca_qp_connect(from_handle(qp), &peer);
}

static int
cmd_qp_destroy(json_t *args, json_t *reply __rte_unused)
{
	rte_pmd_hca_qp_destroy(unpack_handle(args, "qp"));
	return 0;
}

static void
answer_receives(json_t *reply, const struct rte_pmd_hca_receive_info *info)
{
	answer(reply, "{si sI}", "posted", info->posted, "no_mbuf", (json_int_t)info->no_mbuf);
}

static int
cmd_qp_info(json_t *args, json_t *reply)
{
	struct rte_pmd_hca_qp_info info;

	rte_pmd_hca_qp_info(unpack_handle(args, "qp"), &info);
	answer(reply, "{si}", "failure", info.failure);
	answer_receives(reply, &info.receive);
	return 0;
}

static int
cmd_srq_create(json_t *args, json_t *reply)
{
	struct rte_pmd_hca_receive_conf conf;
	struct rte_pmd_hca_srq *srq;
	int port, xrc, ret;
	json_t *receives;

	unpack(args, "{si so sb}", "port", &port, "receives", &receives, "xrc", &xrc);
	conf = unpack_receives(receives);
	ret = rte_pmd_hca_srq_create(port, &conf, xrc, &srq);
	if (ret != 0)
		return ret;
	answer(reply, "{si}", "number", rte_pmd_hca_srq_number(srq));
	return answer_handle(reply, srq);
}

static int
cmd_srq_info(json_t *args, json_t *reply)
{
	struct rte_pmd_hca_receive_info info;

	rte_pmd_hca_srq_info(unpack_handle(args, "srq"), &info);
	answer_receives(reply, &info);
	return 0;
}

static int
cmd_expose(json_t *args, json_t *reply)
{
	struct rte_pmd_hca_region *region;
	json_int_t address, size;
	int port, rights, ret;

	unpack(args, "{si sI sI si}", "port", &port, "address", &address, "size", &size, "rights",
	       &rights);
	ret = rte_pmd_hca_expose(port, from_handle(address), size, rights, &region);
	return ret != 0 ? ret : answer_handle(reply, region);
}

static int
cmd_window_create(json_t *args, json_t *reply)
{
	struct rte_pmd_hca_region *window;
	int port, type, ret;

	unpack(args, "{si si}", "port", &port, "type", &type);
	ret = rte_pmd_hca_window_create(port, type, &window);
	return ret != 0 ? ret : answer_handle(reply, window);
}

static int
cmd_region_key(json_t *args, json_t *reply)
{
	answer(reply, "{sI}", "key",
	       (json_int_t)rte_pmd_hca_region_key(unpack_handle(args, "region")));
	return 0;
}

static const struct command setup_commands[] = {
	{"qp_create", cmd_qp_create},	{"qp_connect", cmd_qp_connect},
	{"qp_destroy", cmd_qp_destroy}, {"qp_info", cmd_qp_info},
	{"srq_create", cmd_srq_create}, {"srq_info", cmd_srq_info},
	{"expose", cmd_expose},		{"window_create", cmd_window_create},
	{"region_key", cmd_region_key},
};

AGENT_REGISTER(setup_commands)
