/* SPDX-License-Identifier: BSD-3-Clause */

#include <rte_vect.h>

#include <roce_frame.h>

#include "hca_mbuf.h"
#include "rte_pmd_hca.h"
#include "hw/hca_wqe.h"
#include "hw/hca_wqe_rdma.h"
#include "memory/hca_lkey_cache.h"
#include "rdma/hca_rdma.h"
#include "rdma/hca_rdma_wqe.h"
#include "verbs/hca_qp.h"
#include "verbs/hca_rkey.h"

#define OP(name) (1u << RTE_PMD_HCA_##name)
#define OPS_UD (OP(SEND) | OP(SEND_IMMEDIATE))
#define OPS_WRITES (OP(WRITE) | OP(WRITE_IMMEDIATE))
#define OPS_UMR (OP(BIND) | OP(INVALIDATE))
#define OPS_UC (OPS_UD | OPS_WRITES | OPS_UMR)
#define OPS_READS (OP(READ) | OP(READ_INVALIDATE))
#define OPS_ATOMICS (OP(COMPARE_SWAP) | OP(FETCH_ADD))
#define OPS_MASKED (OP(MASKED_COMPARE_SWAP) | OP(MASKED_FETCH_ADD))
#define OPS_SENDS (OPS_UD | OP(SEND_INVALIDATE))

static const uint8_t opcodes[] = {
	[RTE_PMD_HCA_SEND] = HCA_OP_SEND,
	[RTE_PMD_HCA_SEND_IMMEDIATE] = HCA_OP_SEND_IMMEDIATE,
	[RTE_PMD_HCA_SEND_INVALIDATE] = HCA_OP_SEND_INVALIDATE,
	[RTE_PMD_HCA_WRITE] = HCA_OP_WRITE,
	[RTE_PMD_HCA_WRITE_IMMEDIATE] = HCA_OP_WRITE_IMMEDIATE,
	[RTE_PMD_HCA_READ] = HCA_OP_READ,
	[RTE_PMD_HCA_READ_INVALIDATE] = HCA_OP_READ,
	[RTE_PMD_HCA_COMPARE_SWAP] = HCA_OP_COMPARE_SWAP,
	[RTE_PMD_HCA_FETCH_ADD] = HCA_OP_FETCH_ADD,
	[RTE_PMD_HCA_MASKED_COMPARE_SWAP] = HCA_OP_MASKED_COMPARE_SWAP,
	[RTE_PMD_HCA_MASKED_FETCH_ADD] = HCA_OP_MASKED_FETCH_ADD,
	[RTE_PMD_HCA_BIND] = HCA_OP_UMR,
	[RTE_PMD_HCA_INVALIDATE] = HCA_OP_UMR,
};

/* Where the pointers of a WQE go, and what they add up to. */
struct pointers {
	union hca_wqe_seg *next, *end;
	uint64_t length;
};

void
hca_rdma_choose_ops(struct rte_pmd_hca_qp *qp, bool peer_serves_reads)
{
	const enum hca_transport transport = qp->verbs.transport;

	qp->ops = transport == HCA_UD ? OPS_UD : OPS_UC;
	if (transport == HCA_RC || transport == HCA_XRC)
		qp->ops |= OP(SEND_INVALIDATE) | (peer_serves_reads ? OPS_READS : 0);
	if ((qp->ops & OPS_READS) != 0 && qp->port->device.caps.atomics)
		qp->ops |= OPS_ATOMICS | (qp->conf.masked_atomics ? OPS_MASKED : 0);
	/* The other transports put a segment of their own in each WQE. */
	qp->run_ops = 0;
	if ((transport == HCA_RC || transport == HCA_UC) &&
	    rte_vect_get_max_simd_bitwidth() >= RTE_VECT_SIMD_128)
		qp->run_ops = qp->ops & (OPS_UD | OPS_WRITES | OP(READ));
}

static __rte_cold int
refuse(struct rte_pmd_hca_qp *qp, int error, const char *reason)
{
	qp->refusal = reason;
	return -error;
}

static __rte_cold int
refuse_op(struct rte_pmd_hca_qp *qp, const struct rte_pmd_hca_request *request)
{
	if (request->op >= RTE_DIM(opcodes) || (request->flags & ~HCA_REQUEST_FLAGS) != 0)
		return refuse(qp, EINVAL,
			      "unknown op or flags; clear the request before filling it");
	if (qp->verbs.transport == HCA_UD || qp->verbs.transport == HCA_UC)
		return refuse(qp, ENOTSUP, "this transport lacks the operation; use RC");
	if ((1u << request->op & OPS_MASKED) != 0 && !qp->conf.masked_atomics)
		return refuse(qp, ENOTSUP,
			      "masked atomics are off; create an RC queue with masked_atomics");
	if (!(qp->ops & OP(READ)))
		return refuse(qp, ENOTSUP,
			      "the peer serves no reads or atomics; raise its max_reads");
	return refuse(qp, ENOTSUP,
		      "this adapter has no atomics in host byte order; update its firmware");
}

static __rte_always_inline int
point(struct rte_pmd_hca_qp *qp, struct pointers *pointers, uintptr_t addr, uint32_t len,
      uint32_t key)
{
	/* The adapter would take length 0 for 2 GiB. */
	if (unlikely(len == 0))
		return 0;
	if (unlikely(pointers->next == pointers->end))
		return refuse(qp, E2BIG, "too many buffers; join some, or put less inline");
	if (key == 0 && !hca_lkey_cache_find(&qp->lkeys, addr, len))
		return refuse(qp, EFAULT,
			      "a buffer is not in registered memory; use DPDK's, give it to "
			      "rte_dev_dma_map() in one piece, or send it inline");
	hca_point(&pointers->next++->data, addr, len,
		  key != 0 ? rte_cpu_to_be_32(key) : qp->lkeys.recent.lkey);
	pointers->length += len;
	return 0;
}

static __rte_always_inline int
point_at_buffers(struct rte_pmd_hca_qp *qp, struct pointers *pointers,
		 const struct rte_pmd_hca_request *request)
{
	int ret = 0;

	if (unlikely(request->buffers == NULL && request->buffer_count != 0))
		return refuse(qp, EINVAL, "buffers is NULL; give them, or clear buffer_count");
	for (unsigned int i = 0; i < request->buffer_count && ret == 0; i++) {
		const struct rte_pmd_hca_buffer *buffer = &request->buffers[i];

		ret = point(qp, pointers, (uintptr_t)buffer->addr, buffer->length, buffer->key);
	}
	return ret;
}

static __rte_always_inline int
point_at_mbuf(struct rte_pmd_hca_qp *qp, struct pointers *pointers, struct rte_mbuf *m)
{
	int ret = 0;

	if (m != NULL)
		hca_cut_stale_tail(m);
	for (; m != NULL && ret == 0; m = m->next) {
		uintptr_t addr = rte_pktmbuf_mtod(m, uintptr_t);

		if (m->data_len != 0 &&
		    unlikely(!hca_lkey_cache_find(&qp->lkeys, addr, m->data_len)))
			(void)hca_lkey_cache_load_pool(&qp->lkeys, m, addr);
		ret = point(qp, pointers, addr, m->data_len, 0);
	}
	return ret;
}

static union hca_wqe_seg *
write_address(union hca_wqe_seg *at, const struct rte_pmd_hca_address *to)
{
	struct hca_address_seg *seg = (struct hca_address_seg *)at;

	*seg = (struct hca_address_seg){
		.qkey = rte_cpu_to_be_32(to->qkey),
		.qpn = rte_cpu_to_be_32(to->qpn | HCA_ADDRESS_WHOLE),
		.source_port = rte_cpu_to_be_16(to->source_port | ROCE_MIN_SOURCE_PORT),
		.traffic_class = to->traffic_class,
		.hop_limit = to->hop_limit != 0 ? to->hop_limit : HCA_DEFAULT_HOP_LIMIT,
		.gid_index_flow_label = rte_cpu_to_be_32(
			(uint32_t)to->gid_index << HCA_FLOW_LABEL_BITS |
			(to->flow_label & RTE_LEN2MASK(HCA_FLOW_LABEL_BITS, uint32_t))),
	};
	memcpy(seg->mac, &to->mac, sizeof(seg->mac));
	memcpy(seg->gid, to->gid, sizeof(seg->gid));
	return at + HCA_DS_OF(*seg);
}

/* Writes an atomic's operands, and returns the place after them. */
static union hca_wqe_seg *
write_operands(union hca_wqe_seg *at, const struct rte_pmd_hca_request *request, bool narrow)
{
	const bool masked_add = request->op == RTE_PMD_HCA_MASKED_FETCH_ADD;
	const bool masked_swap = request->op == RTE_PMD_HCA_MASKED_COMPARE_SWAP;
	const uint64_t operands[] = {
		request->atomic.value,
		masked_add			       ? request->atomic.mask
		: request->op == RTE_PMD_HCA_FETCH_ADD ? 0
						       : request->atomic.compare,
		masked_swap ? request->atomic.mask : 0,
		masked_swap ? request->atomic.compare_mask : 0,
	};

	for (unsigned int i = 0; i < RTE_DIM(operands); i++) {
		if (narrow)
			((rte_be32_t *)at)[i] = rte_cpu_to_be_32((uint32_t)operands[i]);
		else
			((rte_be64_t *)at)[i] = rte_cpu_to_be_64(operands[i]);
	}
	return at + (masked_swap && !narrow ? 2 : 1);
}

static int
write_atomic(struct rte_pmd_hca_qp *qp, const struct rte_pmd_hca_request *request,
	     union hca_wqe_seg **at, struct hca_wqe_plan *plan)
{
	const bool masked = (1u << request->op & OPS_MASKED) != 0;
	uint32_t size = request->buffer_count == 1 && request->buffers != NULL
				? request->buffers->length
				: 0;

	if (size != sizeof(uint64_t) && (!masked || size != sizeof(uint32_t)))
		return refuse(qp, EINVAL,
			      "an atomic needs one buffer of 8 bytes, or if masked of 4 or 8");
	if (request->remote_address % size != 0)
		return refuse(qp, EINVAL,
			      "an atomic's remote address must be a multiple of its size");
	if (masked)
		plan->opcode |=
			(size == sizeof(uint32_t) ? HCA_MODIFIER_32_BITS : HCA_MODIFIER_64_BITS)
			<< 24;
	*at = write_operands(*at, request, size == sizeof(uint32_t));
	return 0;
}

void
hca_rdma_build_invalidation(uint32_t key, union hca_wqe_seg *wqe, struct hca_wqe_plan *plan)
{
	*(struct hca_umr_seg *)(wqe + 1) = (struct hca_umr_seg){
		.flags = HCA_UMR_INLINE | HCA_UMR_OFFSET_VALID | HCA_UMR_CHECK_QPN,
		.mask = RTE_BE64(HCA_UMR_SET_FREE | HCA_UMR_SET_TAG | HCA_UMR_SET_QPN),
		.free = HCA_MKEY_FREE,
		.qpn_tag = RTE_BE32(HCA_MKEY_ANY_QPN),
	};
	*plan = (struct hca_wqe_plan){HCA_OP_UMR, key, 1 + HCA_DS_OF(struct hca_umr_seg)};
}

static void
describe_bind(const struct rte_pmd_hca_qp *qp, const struct rte_pmd_hca_request *request,
	      uint64_t length, struct hca_umr_seg *seg)
{
	const enum rte_pmd_hca_window_type type = request->window->window_type;
	const struct hca_data_seg *entry = (const struct hca_data_seg *)(seg + 1);
	uint64_t mask = HCA_UMR_SET_FREE | HCA_UMR_SET_TAG;
	uint32_t qpn = HCA_MKEY_ANY_QPN;

	*seg = (struct hca_umr_seg){.flags = HCA_UMR_INLINE, .free = HCA_MKEY_FREE};
	if (length != 0) {
		mask |= HCA_UMR_SET_LENGTH | HCA_UMR_SET_RIGHTS;
		seg->entries = RTE_BE16(RTE_PMD_HCA_MAX_LIST);
		seg->free = 0;
		seg->rights = (request->rights & HCA_ALL_RIGHTS) << HCA_MKEY_RIGHTS_SHIFT;
		seg->length = rte_cpu_to_be_64(length);
	}
	if (type != RTE_PMD_HCA_WINDOW_LIST) {
		seg->flags |= HCA_UMR_OFFSET_VALID;
		mask |= length != 0 ? HCA_UMR_SET_START : 0;
		seg->start = request->rights & RTE_PMD_HCA_ZERO_BASED ? 0 : entry->addr;
	}
	if (type == RTE_PMD_HCA_WINDOW_2) {
		seg->flags |= HCA_UMR_CHECK_FREE;
		mask |= HCA_UMR_SET_QPN;
		qpn = qp->verbs.sq.qpn;
	}
	seg->mask = rte_cpu_to_be_64(mask);
	seg->qpn_tag =
		rte_cpu_to_be_32(qpn | (hca_next_mkey(request->window->rkey.value) & HCA_MKEY_TAG));
}

static int
build_bind(struct rte_pmd_hca_qp *qp, const struct rte_pmd_hca_request *request,
	   union hca_wqe_seg *wqe, struct hca_wqe_plan *plan)
{
	const struct rte_pmd_hca_region *window = request->window;
	union hca_wqe_seg *entries = wqe + 1 + HCA_DS_OF(struct hca_umr_seg);
	struct pointers pointers = {entries, entries + 1, 0};
	int ret;

	if (window == NULL || window->window_type == 0 || window->port != qp->port)
		return refuse(qp, EINVAL, "a bind needs a window of this port");
	if ((request->rights & ~(uint32_t)(HCA_ALL_RIGHTS | RTE_PMD_HCA_ZERO_BASED)) != 0 ||
	    (window->window_type == RTE_PMD_HCA_WINDOW_1 &&
	     (request->rights & RTE_PMD_HCA_ZERO_BASED)))
		return refuse(qp, EINVAL,
			      "unknown rights, or a zero-based window of type 1; use type 2");
	/*
	 * A window of type 2 is tied to the queue pair that binds it, but XRC's peers reach only
	 * the target queue pair.
	 */
	if (window->window_type == RTE_PMD_HCA_WINDOW_2 && qp->verbs.transport == HCA_XRC)
		return refuse(qp, ENOTSUP, "XRC has no windows of type 2; use a list");
	if (window->window_type == RTE_PMD_HCA_WINDOW_LIST)
		pointers.end = entries + RTE_PMD_HCA_MAX_LIST;
	memset(entries, 0, RTE_PMD_HCA_MAX_LIST * sizeof(*entries));
	ret = point_at_buffers(qp, &pointers, request);
	if (ret == -E2BIG)
		return refuse(qp, E2BIG,
			      "too many buffers; a list takes four, and another window one");
	if (ret != 0)
		return ret;
	if (pointers.length > HCA_KLM_MAX_LENGTH)
		return refuse(qp, EMSGSIZE, "a window has at most 2 GiB; expose the range instead");
	if (pointers.length == 0 && window->window_type != RTE_PMD_HCA_WINDOW_1)
		return refuse(qp, EINVAL,
			      "a bind needs a buffer; to end this window, invalidate it");
	describe_bind(qp, request, pointers.length, (struct hca_umr_seg *)(wqe + 1));
	plan->immediate = window->rkey.value;
	plan->ds = (uint32_t)(entries - wqe) + (pointers.length != 0 ? RTE_PMD_HCA_MAX_LIST : 0);
	return 0;
}

/* The segments between the control segment and the data. Moves *at past them. */
static __rte_always_inline int
write_headers(struct rte_pmd_hca_qp *qp, const struct rte_pmd_hca_request *request,
	      union hca_wqe_seg **at, struct hca_wqe_plan *plan)
{
	const uint32_t op = 1u << request->op;

	if (qp->verbs.transport == HCA_UD) {
		if (unlikely(request->to == NULL || request->to->qpn > HCA_24_BITS))
			return refuse(qp, EINVAL,
				      "a datagram needs an address from rte_pmd_hca_resolve()");
		*at = write_address(*at, request->to);
	} else if (qp->verbs.transport == HCA_XRC) {
		if (unlikely(request->srq_number > HCA_24_BITS))
			return refuse(qp, EINVAL,
				      "srq_number has more than 24 bits; give it in host order");
		*(struct hca_xrc_seg *)(*at)++ =
			(struct hca_xrc_seg){.srqn = rte_cpu_to_be_32(request->srq_number)};
	}
	if (op & (OP(SEND_IMMEDIATE) | OP(WRITE_IMMEDIATE)))
		plan->immediate = request->immediate;
	else if (op & OP(SEND_INVALIDATE))
		plan->immediate = request->key;
	if (op & OPS_SENDS)
		return 0;
	*(struct hca_remote_seg *)(*at)++ =
		(struct hca_remote_seg){.addr = rte_cpu_to_be_64(request->remote_address),
					.rkey = rte_cpu_to_be_32(request->key)};
	if (unlikely(op & OP(READ_INVALIDATE)) &&
	    (request->buffer_count != 1 || request->buffers == NULL || request->buffers->key == 0))
		return refuse(qp, EINVAL,
			      "a read with invalidate needs one buffer, with its window's key");
	return op & (OPS_ATOMICS | OPS_MASKED) ? write_atomic(qp, request, at, plan) : 0;
}

static __rte_always_inline int
write_data(struct rte_pmd_hca_qp *qp, const struct rte_pmd_hca_request *request,
	   union hca_wqe_seg *wqe, union hca_wqe_seg *at, struct hca_wqe_plan *plan)
{
	const uint32_t inlined = request->inline_length;
	struct pointers pointers;
	int ret;

	if (inlined != 0) {
		if (unlikely(inlined > RTE_PMD_HCA_MAX_INLINE))
			return refuse(qp, EMSGSIZE, "too much inline data; put it in a buffer");
		if (unlikely(request->inline_data == NULL))
			return refuse(qp, EINVAL,
				      "inline_data is NULL; give it, or clear inline_length");
		at->data.len = rte_cpu_to_be_32(inlined | HCA_INLINE_DATA);
		memcpy((uint8_t *)at + sizeof(rte_be32_t), request->inline_data, inlined);
		at += hca_inline_ds(inlined);
	}
	pointers = (struct pointers){
		at, RTE_MIN(at + RTE_PMD_HCA_MAX_BUFFERS, wqe + HCA_WQE_MAX_DS), inlined};
	ret = point_at_mbuf(qp, &pointers, request->mbuf);
	if (ret == 0)
		ret = point_at_buffers(qp, &pointers, request);
	if (ret == 0 && unlikely(pointers.length > qp->max_message))
		return refuse(qp, EMSGSIZE,
			      "the message is too long; a datagram holds one MTU, and "
			      "others the adapter's max_msg_sz");
	plan->ds = (uint32_t)(pointers.next - wqe);
	return ret;
}

int
hca_rdma_build(struct rte_pmd_hca_qp *qp, const struct rte_pmd_hca_request *request,
	       union hca_wqe_seg *wqe, struct hca_wqe_plan *plan)
{
	union hca_wqe_seg *at = wqe + 1;
	int ret;

	if (unlikely(request->op >= RTE_DIM(opcodes) || !(qp->ops >> request->op & 1) ||
		     (request->flags & ~HCA_REQUEST_FLAGS) != 0))
		return refuse_op(qp, request);
	*plan = (struct hca_wqe_plan){.opcode = opcodes[request->op]};
	if (!(1u << request->op & (OPS_SENDS | OPS_WRITES))) {
		if (unlikely(request->inline_length != 0 || request->mbuf != NULL))
			return refuse(
				qp, EINVAL,
				"only sends and writes take inline data or an mbuf; give buffers");
		if (request->op == RTE_PMD_HCA_BIND)
			return build_bind(qp, request, wqe, plan);
		if (request->op == RTE_PMD_HCA_INVALIDATE) {
			hca_rdma_build_invalidation(request->key, wqe, plan);
			return 0;
		}
	}
	ret = write_headers(qp, request, &at, plan);
	return ret != 0 ? ret : write_data(qp, request, wqe, at, plan);
}
