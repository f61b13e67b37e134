/* SPDX-License-Identifier: BSD-3-Clause */

/* What the device says of itself, and its memory regions and CQs. */

#include "calls.h"

static void
query_device(struct ibv_context *context)
{
	struct ibv_device_attr_ex ex = {0};
	struct ibv_device_attr device;

	say_status("query", ibv_query_device_ex(context, NULL, &ex));
	device = ex.orig_attr;
	SAY_FIELD(device, vendor_id);
	SAY_FIELD(device, vendor_part_id);
	SAY_FIELD(device, max_mr_size);
	SAY_FIELD(device, page_size_cap);
	SAY_FIELD(device, device_cap_flags);
	SAY_FIELD(device, max_qp);
	SAY_FIELD(device, max_qp_wr);
	SAY_FIELD(device, max_sge);
	SAY_FIELD(device, max_sge_rd);
	SAY_FIELD(device, max_cq);
	SAY_FIELD(device, max_cqe);
	SAY_FIELD(device, max_mr);
	SAY_FIELD(device, max_pd);
	SAY_FIELD(device, max_qp_rd_atom);
	SAY_FIELD(device, max_res_rd_atom);
	SAY_FIELD(device, max_qp_init_rd_atom);
	SAY_FIELD(device, atomic_cap);
	SAY_FIELD(device, max_mw);
	SAY_FIELD(device, max_ah);
	SAY_FIELD(device, max_srq);
	SAY_FIELD(device, max_srq_wr);
	SAY_FIELD(device, max_srq_sge);
	SAY_FIELD(device, max_pkeys);
	SAY_FIELD(device, local_ca_ack_delay);
	SAY_FIELD(device, phys_port_cnt);
	SAY_FIELD(ex, device_cap_flags_ex);
	SAY_FIELD(ex, completion_timestamp_mask);
	SAY_FIELD(ex, hca_core_clock);
	SAY_FIELD(ex, tso_caps.max_tso);
	SAY_FIELD(ex, rss_caps.max_rwq_indirection_tables);
	SAY_FIELD(ex, rss_caps.max_rwq_indirection_table_size);
	SAY_FIELD(ex, rss_caps.rx_hash_fields_mask);
	SAY_FIELD(ex, max_wq_type_rq);
	SAY_FIELD(ex, packet_pacing_caps.qp_rate_limit_min);
	SAY_FIELD(ex, packet_pacing_caps.qp_rate_limit_max);
	SAY_FIELD(ex, raw_packet_caps);
}

static void
query_direct_verbs(struct ibv_context *context)
{
	struct mlx5dv_context dv = {
		.comp_mask = MLX5DV_CONTEXT_MASK_CQE_COMPRESION | MLX5DV_CONTEXT_MASK_SWP |
			     MLX5DV_CONTEXT_MASK_STRIDING_RQ | MLX5DV_CONTEXT_MASK_TUNNEL_OFFLOADS};

	say_status("direct query", mlx5dv_query_device(context, &dv));
	SAY_FIELD(dv, flags);
	SAY_FIELD(dv, cqe_comp_caps.max_num);
	SAY_FIELD(dv, cqe_comp_caps.supported_format);
	SAY_FIELD(dv, sw_parsing_caps.sw_parsing_offloads);
	SAY_FIELD(dv, striding_rq_caps.min_single_stride_log_num_of_bytes);
	SAY_FIELD(dv, striding_rq_caps.max_single_stride_log_num_of_bytes);
	SAY_FIELD(dv, striding_rq_caps.min_single_wqe_log_num_of_strides);
	SAY_FIELD(dv, striding_rq_caps.max_single_wqe_log_num_of_strides);
	SAY_FIELD(dv, tunnel_offloads_caps);
}

static void
query_port(struct ibv_context *context)
{
	struct ibv_port_attr port = {0};
	struct ibv_gid_entry gid;
	__be16 pkey = 0;

	say_status("port 0", ibv_query_port(context, 0, &port));
	say_status("port 2", ibv_query_port(context, 2, &port));
	say_status("port 1", ibv_query_port(context, 1, &port));
	SAY_FIELD(port, state);
	SAY_FIELD(port, phys_state);
	SAY_FIELD(port, max_mtu);
	SAY_FIELD(port, active_mtu);
	SAY_FIELD(port, gid_tbl_len);
	SAY_FIELD(port, port_cap_flags);
	SAY_FIELD(port, max_msg_sz);
	SAY_FIELD(port, pkey_tbl_len);
	SAY_FIELD(port, active_width);
	SAY_FIELD(port, active_speed);
	SAY_FIELD(port, link_layer);
	SAY_FIELD(port, flags);
	say_status("pkey 0", ibv_query_pkey(context, 1, 0, &pkey));
	say_value("its value", pkey);
	say_status("first GID", ibv_query_gid_ex(context, 1, 0, &gid, 0));
	SAY_FIELD(gid, gid_type);
	say_status("empty GID", ibv_query_gid_ex(context, 1, port.gid_tbl_len - 1, &gid, 0));
	say_status("GID beyond the table", ibv_query_gid_ex(context, 1, port.gid_tbl_len, &gid, 0));
	say_status("GID of port 2", ibv_query_gid_ex(context, 2, 0, &gid, 0));
}

void
call_device(const struct base *base)
{
	struct ibv_values_ex values = {.comp_mask = IBV_VALUES_MASK_RAW_CLOCK};

	query_device(base->context);
	query_direct_verbs(base->context);
	query_port(base->context);
	say_status("clock", ibv_query_rt_values_ex(base->context, &values));
	/* Thread domains are not tried: they need write combining, which a guest lacks. */
}

void
call_memory(const struct base *base)
{
	const unsigned int write = IBV_ACCESS_LOCAL_WRITE;
	struct ibv_pd *pd = need("a PD", ibv_alloc_pd(base->context));
	struct ibv_mr *mr = need("an MR", ibv_reg_mr(pd, base->memory, PAGE, write));

	say_value("lkey is rkey", mr->lkey == mr->rkey);
	say_status("free a PD in use", ibv_dealloc_pd(pd));
	say_status("deregister", ibv_dereg_mr(mr));
	say_status("free the PD", ibv_dealloc_pd(pd));
	pd = base->pd;
	say_made("one odd byte", ibv_reg_mr(pd, base->memory + 1, 1, write));
	say_made("no bytes", ibv_reg_mr(pd, base->memory, 0, write));
	say_made("to the end of memory", ibv_reg_mr(pd, base->memory, SIZE_MAX, write));
	say_made("address 0", ibv_reg_mr(pd, NULL, PAGE, write));
	say_made("read-only", ibv_reg_mr(pd, base->read_only, PAGE, IBV_ACCESS_REMOTE_READ));
	say_made("read-only, to write", ibv_reg_mr(pd, base->read_only, PAGE, write));
	say_made("read-only, to bind", ibv_reg_mr(pd, base->read_only, PAGE, IBV_ACCESS_MW_BIND));
	say_made("remote write alone", ibv_reg_mr(pd, base->memory, PAGE, IBV_ACCESS_REMOTE_WRITE));
	say_made("atomics alone", ibv_reg_mr(pd, base->memory, PAGE, IBV_ACCESS_REMOTE_ATOMIC));
	say_made("relaxed", ibv_reg_mr(pd, base->memory, PAGE, IBV_ACCESS_RELAXED_ORDERING));
	say_made("zero-based", ibv_reg_mr(pd, base->memory, PAGE, IBV_ACCESS_ZERO_BASED));
	say_made("on demand", ibv_reg_mr(pd, base->memory, PAGE, IBV_ACCESS_ON_DEMAND));
	say_made("unknown right", ibv_reg_mr(pd, base->memory, PAGE, 1 << 15));
	say_made("another address", ibv_reg_mr_iova(pd, base->memory, PAGE, 7 * PAGE, write));
	say_made("another offset", ibv_reg_mr_iova(pd, base->memory, PAGE, 7, write));
	say_made("window of type 1", ibv_alloc_mw(pd, IBV_MW_TYPE_1));
	say_made("window of type 2", ibv_alloc_mw(pd, IBV_MW_TYPE_2));
	say_made("window of type 3", ibv_alloc_mw(pd, IBV_MW_TYPE_2 + 1));
}

static void
make_compressed(const char *name, struct ibv_context *context, uint8_t format)
{
	struct mlx5dv_cq_init_attr dv = {.comp_mask = MLX5DV_CQ_INIT_ATTR_MASK_COMPRESSED_CQE,
					 .cqe_comp_res_format = format};

	say_made(name, mlx5dv_create_cq(context, &(struct ibv_cq_init_attr_ex){.cqe = 63}, &dv));
}

void
call_cqs(const struct base *base)
{
	struct ibv_context *context = base->context;
	struct ibv_comp_channel *channel = need("a channel", ibv_create_comp_channel(context));
	struct ibv_cq *cq = need("a CQ", ibv_create_cq(context, 100, NULL, channel, 0));
	struct ibv_comp_channel no_channel = {.context = context, .fd = 0};
	struct ibv_cq_init_attr_ex stamped = {.cqe = 1,
					      .wc_flags = IBV_WC_EX_WITH_COMPLETION_TIMESTAMP};
	struct mlx5dv_cq_init_attr wide = {.comp_mask = MLX5DV_CQ_INIT_ATTR_MASK_CQE_SIZE,
					   .cqe_size = 128};

	say_value("entries", cq->cqe);
	say_status("arm", ibv_req_notify_cq(cq, 0));
	say_status("destroy its channel", ibv_destroy_comp_channel(channel));
	say_status("destroy", ibv_destroy_cq(cq));
	say_made("no entries", ibv_create_cq(context, 0, NULL, NULL, 0));
	say_made("a vector too high", ibv_create_cq(context, 1, NULL, NULL, 1000));
	say_made("a file for a channel", ibv_create_cq(context, 1, NULL, &no_channel, 0));
	say_made("timestamps", ibv_create_cq_ex(context, &stamped));
	say_made("wide CQEs",
		 mlx5dv_create_cq(context, &(struct ibv_cq_init_attr_ex){.cqe = 1}, &wide));
	make_compressed("mini CQEs with hashes", context, MLX5DV_CQE_RES_FORMAT_HASH);
	make_compressed("mini CQEs with strides", context, MLX5DV_CQE_RES_FORMAT_CSUM_STRIDX);
	make_compressed("two formats", context,
			MLX5DV_CQE_RES_FORMAT_HASH | MLX5DV_CQE_RES_FORMAT_CSUM);
}
