/* SPDX-License-Identifier: BSD-3-Clause */

/* Posts requests and receives, and polls for their completions. */

#include <endian.h>
#include <err.h>
#include <errno.h>
#include <stdlib.h>

#include "peer.h"

/* Returns how many there are. */
static int
unpack_segments(json_t *list, struct ibv_sge *segments)
{
	if (json_array_size(list) > MAX_SEGMENTS)
		errx(EXIT_FAILURE, "too many segments");
	for (size_t i = 0; i < json_array_size(list); i++) {
		json_int_t address, length, lkey;

		unpack(json_array_get(list, i), "[III]", &address, &length, &lkey);
		segments[i] = (struct ibv_sge){address, length, lkey};
	}
	return (int)json_array_size(list);
}

static void
unpack_bind(json_t *args, struct ibv_send_wr *request)
{
	struct ibv_mw_bind_info *info = &request->bind_mw.bind_info;
	json_int_t address, length;
	int window, buffer;
	struct ibv_mw *mw;

	unpack(args, "{si si sI sI si}", "window", &window, "buffer", &buffer, "address", &address,
	       "length", &length, "access", &info->mw_access_flags);
	info->mr = find(KIND_MR, buffer);
	info->addr = address;
	info->length = length;
	mw = request->bind_mw.mw = find(KIND_MW, window);
	request->bind_mw.rkey = ibv_inc_rkey(mw->rkey);
}

static void
unpack_request(json_t *args, struct ibv_send_wr *request)
{
	json_int_t id, immediate = 0, invalidate = 0, address = 0, rkey = 0, operands[2] = {0};
	json_t *segments, *to = NULL, *bind = NULL;
	int ah;

	unpack(args, "{sI si si so s?I s?I s?[II] s?[II] s?i s?o s?o}", "id", &id, "opcode",
	       &request->opcode, "flags", &request->send_flags, "segments", &segments, "immediate",
	       &immediate, "invalidate", &invalidate, "remote", &address, &rkey, "operands",
	       &operands[0], &operands[1], "srqn", &request->qp_type.xrc.remote_srqn, "to", &to,
	       "bind", &bind);
	request->wr_id = id;
	request->num_sge = unpack_segments(segments, request->sg_list);
	if (invalidate != 0)
		request->invalidate_rkey = invalidate;
	else
		request->imm_data = htobe32(immediate);
	if (bind != NULL) {
		unpack_bind(bind, request);
	} else if (to != NULL) {
		unpack(to, "[iii]", &ah, &request->wr.ud.remote_qpn, &request->wr.ud.remote_qkey);
		request->wr.ud.ah = find(KIND_AH, ah);
	} else if (request->opcode == IBV_WR_ATOMIC_CMP_AND_SWP ||
		   request->opcode == IBV_WR_ATOMIC_FETCH_AND_ADD) {
		request->wr.atomic.remote_addr = address;
		request->wr.atomic.rkey = rkey;
		request->wr.atomic.compare_add = operands[0];
		request->wr.atomic.swap = operands[1];
	} else {
		request->wr.rdma.remote_addr = address;
		request->wr.rdma.rkey = rkey;
	}
}

/* Verbs binds a window of type 1 through a call of its own, so that request must stand alone. */
static int
post_requests(struct ibv_qp *qp, struct ibv_send_wr *first)
{
	struct ibv_mw_bind bind = {first->wr_id, first->send_flags, first->bind_mw.bind_info};
	struct ibv_send_wr *refused;
	int error;

	if (first->opcode == IBV_WR_BIND_MW && first->next == NULL &&
	    first->bind_mw.mw->type == IBV_MW_TYPE_1)
		return ibv_bind_mw(qp, first->bind_mw.mw, &bind);
	error = ibv_post_send(qp, first, &refused);
	for (struct ibv_send_wr *done = first; error == 0 && done != NULL; done = done->next)
		if (done->opcode == IBV_WR_BIND_MW)
			done->bind_mw.mw->rkey = done->bind_mw.rkey;
	return error;
}

/* Answers with the new key of the last window that it bound. */
static int
cmd_post(json_t *args, json_t *reply)
{
	struct ibv_send_wr *requests;
	struct ibv_sge *segments;
	int qp, error;
	json_t *list;
	size_t count;

	unpack(args, "{si so}", "qp", &qp, "requests", &list);
	count = json_array_size(list);
	requests = allocate(count, sizeof(*requests));
	segments = allocate(count * MAX_SEGMENTS, sizeof(*segments));
	for (size_t i = 0; i < count; i++) {
		requests[i].next = i + 1 < count ? &requests[i + 1] : NULL;
		requests[i].sg_list = &segments[i * MAX_SEGMENTS];
		unpack_request(json_array_get(list, i), &requests[i]);
	}
	error = count > 0 ? post_requests(find(KIND_QP, qp), requests) : 0;
	for (size_t i = 0; i < count; i++)
		if (requests[i].opcode == IBV_WR_BIND_MW)
			answer(reply, "{sI}", "rkey", (json_int_t)requests[i].bind_mw.mw->rkey);
	free(segments);
	free(requests);
	return -abs(error);
}

static int
cmd_post_receives(json_t *args, json_t *reply UNUSED)
{
	int qp = 0, srq = 0, error = 0;
	json_t *list;

	unpack(args, "{s?i s?i so}", "qp", &qp, "srq", &srq, "receives", &list);
	for (size_t i = 0; error == 0 && i < json_array_size(list); i++) {
		struct ibv_sge segments[MAX_SEGMENTS];
		struct ibv_recv_wr receive = {.sg_list = segments}, *refused;
		json_t *segment_list;
		json_int_t id;

		unpack(json_array_get(list, i), "[Io]", &id, &segment_list);
		receive.wr_id = id;
		receive.num_sge = unpack_segments(segment_list, segments);
		error = srq != 0 ? ibv_post_srq_recv(find(KIND_SRQ, srq), &receive, &refused)
				 : ibv_post_recv(find(KIND_QP, qp), &receive, &refused);
	}
	return -abs(error);
}

static json_t *
pack_completion(const struct ibv_wc *wc)
{
	json_t *packed = json_object();

	answer(packed, "{sI si}", "id", (json_int_t)wc->wr_id, "status", wc->status);
	if (wc->status != IBV_WC_SUCCESS)
		return packed;
	answer(packed, "{si si si}", "opcode", wc->opcode, "length", wc->byte_len, "source_qpn",
	       wc->src_qp);
	if (wc->wc_flags & IBV_WC_WITH_IMM)
		answer(packed, "{sI}", "immediate", (json_int_t)be32toh(wc->imm_data));
	if (wc->wc_flags & IBV_WC_WITH_INV)
		answer(packed, "{sI}", "invalidated", (json_int_t)wc->invalidated_rkey);
	return packed;
}

/* Answers with fewer than `count` if the wait ends first. */
static int
cmd_poll(json_t *args, json_t *reply)
{
	json_t *completions = json_array();
	int cq, count, wait_ms, found;
	uint64_t deadline;
	struct ibv_wc wc;

	unpack(args, "{si si si}", "cq", &cq, "count", &count, "wait_ms", &wait_ms);
	answer(reply, "{so}", "completions", completions);
	deadline = deadline_in(wait_ms);
	while ((int)json_array_size(completions) < count) {
		wc = (struct ibv_wc){0};
		found = ibv_poll_cq(find(KIND_CQ, cq), 1, &wc);
		if (found < 0)
			return -EIO;
		if (found > 0)
			json_array_append_new(completions, pack_completion(&wc));
		else if (!wait_more(deadline))
			break;
	}
	return 0;
}

static int
cmd_arm(json_t *args, json_t *reply UNUSED)
{
	int cq, solicited_only;

	unpack(args, "{si sb}", "cq", &cq, "solicited_only", &solicited_only);
	return -ibv_req_notify_cq(find(KIND_CQ, cq), solicited_only);
}

static int
cmd_woken(json_t *args, json_t *reply)
{
	struct ibv_cq *cq;
	uint64_t deadline;
	void *cq_context;
	int wait_ms;
	bool woken;

	unpack(args, "{si}", "wait_ms", &wait_ms);
	deadline = deadline_in(wait_ms);
	do
		woken = ibv_get_cq_event(channel, &cq, &cq_context) == 0;
	while (!woken && wait_more(deadline));
	if (woken)
		ibv_ack_cq_events(cq, 1);
	answer(reply, "{sb}", "woken", woken);
	return 0;
}

static const struct command work_commands[] = {
	{"post", cmd_post},   {"post_receives", cmd_post_receives},
	{"poll", cmd_poll},   {"arm", cmd_arm},
	{"woken", cmd_woken},
};

AGENT_REGISTER(work_commands)
