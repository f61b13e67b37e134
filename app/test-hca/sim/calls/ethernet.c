/* SPDX-License-Identifier: BSD-3-Clause */

/* Raw packet QPs, WQs, RSS and flow rules. */

#include <string.h>

#include "calls.h"

#define KEY_SIZE 40
#define HASH_IPV4 (IBV_RX_HASH_SRC_IPV4 | IBV_RX_HASH_DST_IPV4)

static struct ibv_qp *
make_raw(const struct base *base, uint32_t sends, uint32_t receives, uint32_t flags)
{
	struct ibv_qp_init_attr_ex attributes = {
		.qp_type = IBV_QPT_RAW_PACKET,
		.send_cq = base->cq,
		.recv_cq = base->cq,
		.cap = {sends, receives, 1, 1, 0},
		.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_CREATE_FLAGS,
		.pd = base->pd,
		.create_flags = flags,
	};

	return ibv_create_qp_ex(base->context, &attributes);
}

static void
move(const char *name, struct ibv_qp *qp, enum ibv_qp_state state, int mask)
{
	struct ibv_qp_attr attributes = {.qp_state = state, .port_num = 1};

	say_status(name, ibv_modify_qp(qp, &attributes, IBV_QP_STATE | mask));
}

static void
limit(const char *name, struct ibv_qp *qp, uint32_t rate)
{
	say_status(name, ibv_modify_qp_rate_limit(
				 qp, &(struct ibv_qp_rate_limit_attr){.rate_limit = rate}));
}

static void
query(struct ibv_qp *qp)
{
	struct ibv_qp_init_attr created = {0};
	struct ibv_qp_attr ready = {0};

	say_status("query", ibv_query_qp(qp, &ready, IBV_QP_STATE | IBV_QP_CAP, &created));
	SAY_FIELD(ready, qp_state);
	SAY_FIELD(ready, port_num);
	SAY_FIELD(ready, cap.max_recv_wr);
	SAY_FIELD(ready, cap.max_recv_sge);
}

void
call_raw_qps(const struct base *base)
{
	struct ibv_qp *qp = need("a QP", make_raw(base, 16, 10, 0));
	struct ibv_qp_attr port_2 = {.qp_state = IBV_QPS_INIT, .port_num = 2};

	say_status("destroy its CQ", ibv_destroy_cq(base->cq));
	move("RESET to RTS", qp, IBV_QPS_RTS, 0);
	move("RESET to ERR", qp, IBV_QPS_ERR, 0);
	move("INIT without a port", qp, IBV_QPS_INIT, 0);
	move("INIT with a qkey", qp, IBV_QPS_INIT, IBV_QP_PORT | IBV_QP_QKEY);
	say_status("INIT on port 2", ibv_modify_qp(qp, &port_2, IBV_QP_STATE | IBV_QP_PORT));
	move("INIT", qp, IBV_QPS_INIT, IBV_QP_PORT);
	limit("a rate in INIT", qp, 1000);
	move("RTR", qp, IBV_QPS_RTR, 0);
	move("RTS", qp, IBV_QPS_RTS, 0);
	move("RTS again", qp, IBV_QPS_RTS, 0);
	query(qp);
	limit("a rate", qp, 1000);
	limit("too high a rate", qp, UINT32_MAX);
	limit("no rate", qp, 0);
	move("RTS to INIT", qp, IBV_QPS_INIT, IBV_QP_PORT);
	move("ERR", qp, IBV_QPS_ERR, 0);
	move("ERR to RTS", qp, IBV_QPS_RTS, 0);
	move("RESET", qp, IBV_QPS_RESET, 0);
	say_status("destroy", ibv_destroy_qp(qp));
	say_made("no receives", make_raw(base, 16, 0, 0));
	say_made("no sends", make_raw(base, 0, 16, 0));
	say_made("too many sends", make_raw(base, 1 << 16, 0, 0));
	say_made("too many receives", make_raw(base, 0, 1 << 16, 0));
	say_made("VLAN stripping", make_raw(base, 16, 16, IBV_QP_CREATE_CVLAN_STRIPPING));
	say_made("keeping the FCS", make_raw(base, 16, 16, IBV_QP_CREATE_SCATTER_FCS));
	say_made("padding", make_raw(base, 16, 16, IBV_QP_CREATE_PCI_WRITE_END_PADDING));
	allow_raw_packets(false);
	say_made("without CAP_NET_RAW", make_raw(base, 16, 16, 0));
	allow_raw_packets(true);
}

static struct ibv_wq *
make_wq(const struct base *base, uint32_t flags, uint32_t log_stride_size, uint32_t log_strides)
{
	struct ibv_wq_init_attr attributes = {.wq_type = IBV_WQT_RQ,
					      .max_wr = 16,
					      .max_sge = 1,
					      .pd = base->pd,
					      .cq = base->cq,
					      .comp_mask = IBV_WQ_INIT_ATTR_FLAGS,
					      .create_flags = flags};
	struct mlx5dv_wq_init_attr dv = {
		.comp_mask = log_strides != 0 ? MLX5DV_WQ_INIT_ATTR_MASK_STRIDING_RQ : 0,
		.striding_rq_attrs = {log_stride_size, log_strides, 0}};

	return mlx5dv_create_wq(base->context, &attributes, &dv);
}

static void
move_wq(const char *name, struct ibv_wq *wq, enum ibv_wq_state state)
{
	struct ibv_wq_attr attributes = {.attr_mask = IBV_WQ_ATTR_STATE, .wq_state = state};

	say_status(name, ibv_modify_wq(wq, &attributes));
}

static void
set_wq_flag(const char *name, struct ibv_wq *wq, uint32_t flag)
{
	struct ibv_wq_attr attributes = {.attr_mask = IBV_WQ_ATTR_FLAGS | IBV_WQ_ATTR_STATE,
					 .wq_state = IBV_WQS_RDY,
					 .flags = flag,
					 .flags_mask = flag};

	say_status(name, ibv_modify_wq(wq, &attributes));
}

static struct ibv_qp *
make_rss(const struct base *base, struct ibv_rwq_ind_table *table, uint64_t fields,
	 uint8_t key_size)
{
	uint8_t key[KEY_SIZE] = {1};
	struct ibv_qp_init_attr_ex attributes = {
		.qp_type = IBV_QPT_RAW_PACKET,
		.comp_mask =
			IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_IND_TABLE | IBV_QP_INIT_ATTR_RX_HASH,
		.pd = base->pd,
		.rwq_ind_tbl = table,
		.rx_hash_conf = {IBV_RX_HASH_FUNC_TOEPLITZ, key_size, key, fields},
	};

	return ibv_create_qp_ex(base->context, &attributes);
}

static void
call_rss(const struct base *base, struct ibv_wq *wq)
{
	struct ibv_rwq_ind_table_init_attr entries = {1, (struct ibv_wq *[]){wq, wq}, 0};
	struct ibv_rwq_ind_table *table =
		need("a table", ibv_create_rwq_ind_table(base->context, &entries));
	struct ibv_qp *qp = need("an RSS QP", make_rss(base, table, HASH_IPV4, KEY_SIZE));

	move("move an RSS QP", qp, IBV_QPS_INIT, IBV_QP_PORT);
	say_status("destroy a WQ in use", ibv_destroy_wq(wq));
	say_status("destroy a table in use", ibv_destroy_rwq_ind_table(table));
	say_made("hash nothing", make_rss(base, table, 0, KEY_SIZE));
	say_made("a short key", make_rss(base, table, HASH_IPV4, KEY_SIZE - 1));
	say_made("hash IPv4 and IPv6",
		 make_rss(base, table, HASH_IPV4 | IBV_RX_HASH_SRC_IPV6, KEY_SIZE));
	say_made("hash TCP and UDP",
		 make_rss(base, table, IBV_RX_HASH_SRC_PORT_TCP | IBV_RX_HASH_SRC_PORT_UDP,
			  KEY_SIZE));
	say_made("hash inside, without tunnel offloads",
		 make_rss(base, table, HASH_IPV4 | IBV_RX_HASH_INNER, KEY_SIZE));
}

void
call_wqs(const struct base *base)
{
	struct ibv_wq *wq = need("a WQ", make_wq(base, 0, 0, 0));

	move_wq("RESET to ERR", wq, IBV_WQS_ERR);
	move_wq("RESET to RESET", wq, IBV_WQS_RESET);
	move_wq("RDY", wq, IBV_WQS_RDY);
	move_wq("RDY again", wq, IBV_WQS_RDY);
	set_wq_flag("strip VLANs", wq, IBV_WQ_FLAGS_CVLAN_STRIPPING);
	set_wq_flag("pad", wq, IBV_WQ_FLAGS_PCI_WRITE_END_PADDING);
	say_status("change nothing", ibv_modify_wq(wq, &(struct ibv_wq_attr){0}));
	move_wq("ERR", wq, IBV_WQS_ERR);
	move_wq("ERR to RDY", wq, IBV_WQS_RDY);
	move_wq("RESET", wq, IBV_WQS_RESET);
	/* An unknown state is not tried: Linux refuses it, and then never releases the WQ. */
	call_rss(base, wq);
	say_made("keeping the FCS", make_wq(base, IBV_WQ_FLAGS_SCATTER_FCS, 0, 0));
	say_made("delayed drops", make_wq(base, IBV_WQ_FLAGS_DELAY_DROP, 0, 0));
	say_made("strides", make_wq(base, 0, 6, 9));
	say_made("few strides", make_wq(base, 0, 11, 3));
	say_made("too few strides", make_wq(base, 0, 11, 2));
	say_made("too long strides", make_wq(base, 0, 14, 9));
	allow_raw_packets(false);
	say_made("without CAP_NET_RAW", make_wq(base, 0, 0, 0));
	allow_raw_packets(true);
}

/* A rule is its attributes, and these specifications in turn. */
#define RULE(attributes, ...) make_rule(qp, attributes, (const void *const[]){__VA_ARGS__, NULL})
#define SPEC(kind, name, ...)                                                        \
	(&(struct ibv_flow_spec_##kind){.type = IBV_FLOW_SPEC_##name,                \
					.size = sizeof(struct ibv_flow_spec_##kind), \
					__VA_ARGS__})

static struct ibv_flow *
make_rule(struct ibv_qp *qp, struct ibv_flow_attr attributes, const void *const *specs)
{
	union {
		struct ibv_flow_attr attributes;
		uint8_t bytes[512];
	} rule = {.attributes = attributes};

	rule.attributes.size = sizeof(attributes);
	for (; *specs != NULL; specs++) {
		uint16_t size;

		memcpy(&size, (const uint8_t *)*specs + offsetof(struct ibv_flow_spec, hdr.size),
		       sizeof(size));
		memcpy(rule.bytes + rule.attributes.size, *specs, size);
		rule.attributes.size += size;
		rule.attributes.num_of_specs++;
	}
	return ibv_create_flow(qp, &rule.attributes);
}

static void
call_matches(struct ibv_qp *qp)
{
	const struct ibv_flow_attr plain = {.port = 1};
	const void *udp = SPEC(tcp_udp, UDP, .val.dst_port = 7, .mask.dst_port = UINT16_MAX);
	const void *ipv4 = SPEC(ipv4_ext, IPV4_EXT, .val.dst_ip = 1, .mask.dst_ip = UINT32_MAX);

	say_made("UDP", RULE(plain, ipv4, udp));
	say_made("the same again", RULE(plain, ipv4, udp));
	say_made("the same with a tag",
		 RULE(plain, ipv4, udp, SPEC(action_tag, ACTION_TAG, .tag_id = 1)));
	say_made("too large a tag",
		 RULE(plain, ipv4, SPEC(action_tag, ACTION_TAG, .tag_id = 1 << 24)));
	say_made("drop", RULE(plain, udp, SPEC(action_drop, ACTION_DROP)));
	say_made("TTL", RULE(plain, SPEC(ipv4_ext, IPV4_EXT, .mask.ttl = 0xff)));
	say_made("a part of the protocol", RULE(plain, SPEC(ipv4_ext, IPV4_EXT, .mask.proto = 1)));
	say_made("UDP in protocol 6",
		 RULE(plain, SPEC(ipv4_ext, IPV4_EXT, .val.proto = 6, .mask.proto = 0xff), udp));
	say_made("IPv4 under another type",
		 RULE(plain, SPEC(eth, ETH, .val.ether_type = 1, .mask.ether_type = UINT16_MAX),
		      ipv4));
	say_made("hop limit", RULE(plain, SPEC(ipv6, IPV6, .mask.hop_limit = 0xff)));
	say_made("too long a label", RULE(plain, SPEC(ipv6, IPV6, .mask.flow_label = UINT32_MAX)));
	say_made("VXLAN",
		 RULE(plain, udp, SPEC(tunnel, VXLAN_TUNNEL, .mask.tunnel_id = htobe32(0xffffff))));
	say_made("too long a VNI",
		 RULE(plain, udp, SPEC(tunnel, VXLAN_TUNNEL, .mask.tunnel_id = UINT32_MAX)));
	say_made("GRE", RULE(plain, ipv4, SPEC(gre, GRE, .mask.key = UINT32_MAX)));
	say_made("MPLS", RULE(plain, SPEC(mpls, MPLS, .mask.label = UINT32_MAX)));
	say_made("ESP", RULE(plain, SPEC(esp, ESP, .mask.spi = UINT32_MAX)));
}

static void
call_counters(struct ibv_qp *qp)
{
	struct ibv_counter_attach_attr packets = {.counter_desc = IBV_COUNTER_PACKETS};
	struct ibv_counters *counters = need(
		"counters", ibv_create_counters(qp->context, &(struct ibv_counters_init_attr){0}));
	uint64_t value;

	say_status("attach a counter", ibv_attach_counters_point_flow(counters, &packets, NULL));
	say_status("read it unused", ibv_read_counters(counters, &value, 1, 0));
	say_made("count", RULE(((struct ibv_flow_attr){.port = 1, .priority = 5}),
			       SPEC(eth, ETH, .val.ether_type = 1, .mask.ether_type = UINT16_MAX),
			       SPEC(counter_action, ACTION_COUNT, .counters = counters)));
	say_status("read it", ibv_read_counters(counters, &value, 1, 0));
	say_status("destroy it in use", ibv_destroy_counters(counters));
}

void
call_flows(const struct base *base)
{
	static const struct {
		const char *name;
		struct ibv_flow_attr attributes;
	} kinds[] = {
		{"priority 15", {.port = 1, .priority = 15}},
		{"priority 16", {.port = 1, .priority = 16}},
		{"port 2", {.port = 2}},
		{"all that is left", {.port = 1, .type = IBV_FLOW_ATTR_ALL_DEFAULT}},
		{"multicast that is left", {.port = 1, .type = IBV_FLOW_ATTR_MC_DEFAULT}},
		{"an unknown type", {.port = 1, .type = IBV_FLOW_ATTR_SNIFFER + 1}},
		{"an unknown flag", {.port = 1, .flags = 1 << 5}},
	};
	struct ibv_qp *qp = need("a QP", make_raw(base, 16, 16, 0));

	move("INIT", qp, IBV_QPS_INIT, IBV_QP_PORT);
	for (size_t i = 0; i < sizeof(kinds) / sizeof(kinds[0]); i++)
		say_made(kinds[i].name, RULE(kinds[i].attributes, NULL));
	call_matches(qp);
	call_counters(qp);
	say_status("destroy their QP", ibv_destroy_qp(qp));
	allow_raw_packets(false);
	say_made("without CAP_NET_RAW", RULE((struct ibv_flow_attr){.port = 1}, NULL));
	allow_raw_packets(true);
}
