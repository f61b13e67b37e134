/* SPDX-License-Identifier: BSD-3-Clause */

/* RDMA QPs, address handles and shared receive queues. */

#include <fcntl.h>
#include <netinet/in.h>
#include <unistd.h>

#include "calls.h"
#include "support/connection.h"

#define SEARCHED_GIDS 4

static struct ibv_qp *
make_qp(const struct base *base, enum ibv_qp_type type, struct ibv_qp_cap sizes,
	struct ibv_srq *srq)
{
	struct ibv_qp_init_attr attributes = {.qp_type = type,
					      .send_cq = base->cq,
					      .recv_cq = base->cq,
					      .srq = srq,
					      .cap = sizes};

	return ibv_create_qp(base->pd, &attributes);
}

static const struct ibv_qp_cap small = {10, 10, 1, 1, 0};

/* The port's IPv4 address leads back to it without a neighbour. Linux adds its GID a little later.
 */
static struct ibv_ah_attr
own_address(struct ibv_context *context)
{
	struct ibv_ah_attr address = {.is_global = 1, .port_num = 1, .grh.hop_limit = 1};

	for (int tries = 0; tries < 1000; tries++) {
		address.grh.sgid_index = tries % SEARCHED_GIDS;
		if (ibv_query_gid(context, 1, address.grh.sgid_index, &address.grh.dgid) == 0 &&
		    IN6_IS_ADDR_V4MAPPED((struct in6_addr *)address.grh.dgid.raw))
			return address;
		usleep(10000);
	}
	errno = EADDRNOTAVAIL;
	need("an address: give hca0 an IPv4 one", NULL);
	return address;
}

static void
move(const char *name, struct ibv_qp *qp, struct ibv_qp_attr attributes, enum ibv_qp_state state,
     int toggled)
{
	const int mask = IBV_QP_STATE | connection_required(qp->qp_type, state);

	attributes.qp_state = state;
	say_status(name, ibv_modify_qp(qp, &attributes, mask ^ toggled));
}

/* Tries the move with one attribute changed. */
#define MOVE_WITH(name, state, field, value)       \
	do {                                       \
		struct ibv_qp_attr changed = good; \
		changed.field = (value);           \
		move(name, qp, changed, state, 0); \
	} while (0)

static void
query(struct ibv_qp *qp)
{
	struct ibv_qp_init_attr created = {0};
	struct ibv_qp_attr ready = {0};

	say_status("query", ibv_query_qp(qp, &ready, IBV_QP_STATE | IBV_QP_CAP, &created));
	SAY_FIELD(ready, qp_state);
	SAY_FIELD(ready, path_mtu);
	SAY_FIELD(ready, path_mig_state);
	SAY_FIELD(ready, rq_psn);
	SAY_FIELD(ready, sq_psn);
	SAY_FIELD(ready, qp_access_flags);
	SAY_FIELD(ready, max_rd_atomic);
	SAY_FIELD(ready, max_dest_rd_atomic);
	SAY_FIELD(ready, min_rnr_timer);
	SAY_FIELD(ready, timeout);
	SAY_FIELD(ready, retry_cnt);
	SAY_FIELD(ready, rnr_retry);
	SAY_FIELD(ready, port_num);
	SAY_FIELD(ready, cap.max_recv_wr);
	SAY_FIELD(ready, cap.max_recv_sge);
}

static void
connect_to_itself(const struct base *base, struct ibv_qp *qp)
{
	const struct ibv_qp_attr good = {
		.port_num = 1,
		.qp_access_flags = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ,
		.path_mtu = IBV_MTU_1024,
		.dest_qp_num = qp->qp_num,
		.rq_psn = 0x123,
		.sq_psn = 0x456,
		.ah_attr = own_address(base->context),
		.max_rd_atomic = 3,
		.max_dest_rd_atomic = 3,
		.min_rnr_timer = 12,
		.timeout = 14,
		.retry_cnt = 6,
		.rnr_retry = 5,
	};

	move("RESET to RTR", qp, good, IBV_QPS_RTR, 0);
	move("INIT without rights", qp, good, IBV_QPS_INIT, IBV_QP_ACCESS_FLAGS);
	move("INIT with a qkey", qp, good, IBV_QPS_INIT, IBV_QP_QKEY);
	MOVE_WITH("INIT on port 2", IBV_QPS_INIT, port_num, 2);
	MOVE_WITH("INIT with pkey 1000", IBV_QPS_INIT, pkey_index, 1000);
	move("INIT", qp, good, IBV_QPS_INIT, 0);
	move("RTR without a path", qp, good, IBV_QPS_RTR, IBV_QP_AV);
	MOVE_WITH("RTR with MTU 0", IBV_QPS_RTR, path_mtu, 0);
	MOVE_WITH("RTR without a GRH", IBV_QPS_RTR, ah_attr.is_global, 0);
	MOVE_WITH("RTR from an empty GID", IBV_QPS_RTR, ah_attr.grh.sgid_index, 15);
	MOVE_WITH("RTR with too many reads", IBV_QPS_RTR, max_dest_rd_atomic, 255);
	move("RTR", qp, good, IBV_QPS_RTR, 0);
	MOVE_WITH("RTS with too many reads", IBV_QPS_RTS, max_rd_atomic, 255);
	move("RTS", qp, good, IBV_QPS_RTS, 0);
	query(qp);
	move("RTS to INIT", qp, good, IBV_QPS_INIT, 0);
	move("ERR", qp, good, IBV_QPS_ERR, 0);
	move("ERR to RTS", qp, good, IBV_QPS_RTS, 0);
	move("RESET", qp, good, IBV_QPS_RESET, 0);
}

static void
call_addresses(const struct base *base)
{
	struct ibv_ah_attr address = own_address(base->context);

	say_made("an address", ibv_create_ah(base->pd, &address));
	address.grh.sgid_index = 15;
	say_made("an address from an empty GID", ibv_create_ah(base->pd, &address));
	address.grh.sgid_index = 255;
	say_made("an address from beyond the table", ibv_create_ah(base->pd, &address));
	address = own_address(base->context);
	address.grh.dgid = (union ibv_gid){0};
	say_made("an address of zeros", ibv_create_ah(base->pd, &address));
}

void
call_rdma_qps(const struct base *base)
{
	connect_to_itself(base, need("a QP", make_qp(base, IBV_QPT_RC, small, NULL)));
	say_made("UC", make_qp(base, IBV_QPT_UC, small, NULL));
	say_made("UD", make_qp(base, IBV_QPT_UD, small, NULL));
	say_made("no rings", make_qp(base, IBV_QPT_RC, (struct ibv_qp_cap){0}, NULL));
	say_made("too many pointers",
		 make_qp(base, IBV_QPT_RC, (struct ibv_qp_cap){1, 1, 1, 33, 0}, NULL));
	say_made("too much inline",
		 make_qp(base, IBV_QPT_RC, (struct ibv_qp_cap){1, 1, 1, 1, 1024}, NULL));
	call_addresses(base);
}

static struct ibv_srq *
make_srq(const struct base *base, uint32_t receives, uint32_t pointers)
{
	return ibv_create_srq(base->pd,
			      &(struct ibv_srq_init_attr){.attr = {receives, pointers, 0}});
}

static void
call_xrc(const struct base *base)
{
	struct ibv_xrcd_init_attr anonymous = {IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS,
					       -1, O_CREAT};
	struct ibv_srq_init_attr_ex attributes = {
		.attr = {10, 1, 0},
		.comp_mask = IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD |
			     IBV_SRQ_INIT_ATTR_XRCD | IBV_SRQ_INIT_ATTR_CQ,
		.srq_type = IBV_SRQT_XRC,
		.pd = base->pd,
		.xrcd = need("an XRC domain", ibv_open_xrcd(base->context, &anonymous)),
		.cq = base->cq,
	};

	say_made("XRC", ibv_create_srq_ex(base->context, &attributes));
	say_status("close its domain", ibv_close_xrcd(attributes.xrcd));
}

void
call_srqs(const struct base *base)
{
	struct ibv_srq *srq = need("an SRQ", make_srq(base, 10, 2));
	struct ibv_srq_attr shared = {.max_wr = 100, .srq_limit = 1000};

	say_status("resize", ibv_modify_srq(srq, &shared, IBV_SRQ_MAX_WR));
	say_status("too high a limit", ibv_modify_srq(srq, &shared, IBV_SRQ_LIMIT));
	say_status("query", ibv_query_srq(srq, &shared));
	SAY_FIELD(shared, max_wr);
	SAY_FIELD(shared, max_sge);
	SAY_FIELD(shared, srq_limit);
	say_made("RC on it", make_qp(base, IBV_QPT_RC, small, srq));
	say_status("destroy it in use", ibv_destroy_srq(srq));
	say_made("too many receives", make_srq(base, 1 << 16, 1));
	say_made("too many pointers", make_srq(base, 10, 33));
	call_xrc(base);
}
