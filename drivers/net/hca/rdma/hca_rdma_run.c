/* SPDX-License-Identifier: BSD-3-Clause */

#include <rte_memcpy.h>
#include <rte_vect.h>

#include "rte_pmd_hca.h"
#include "hw/hca_ring.h"
#include "hw/hca_wqe.h"
#include "rdma/hca_rdma.h"
#include "rdma/hca_rdma_run.h"

#if defined(RTE_ARCH_X86_64) || defined(RTE_ARCH_ARM64)

/* In a request's first word. */
#define ONE_BUFFER (UINT64_C(1) << 16)
#define INLINE_LENGTH_SHIFT 32
#define ANY_FLAGS ((uint64_t)HCA_REQUEST_FLAGS << 8)

/* A segment is 16 bytes of a request or a buffer, in another order. Z gives a zero. */
typedef uint8_t bytes __attribute__((vector_size(HCA_DS_SIZE), aligned(1)));
typedef uint64_t halves __attribute__((vector_size(HCA_DS_SIZE)));
#define Z 0x80

static_assert(offsetof(struct rte_pmd_hca_request, immediate) == 8 &&
		      offsetof(struct rte_pmd_hca_request, key) ==
			      offsetof(struct rte_pmd_hca_request, remote_address) + 8 &&
		      offsetof(struct rte_pmd_hca_buffer, length) == 8,
	      "the orders below");

#define FLAGS_ORDER(...)                                        \
	{                                                       \
		Z, Z, Z, Z, Z, Z, Z, Z, Z, Z, Z, 1, __VA_ARGS__ \
	}
#define PLAIN FLAGS_ORDER(Z, Z, Z, Z)
#define WITH_IMMEDIATE FLAGS_ORDER(11, 10, 9, 8)

static const bytes word_order = {7, 6, 5, 4, 3, 2, 1, 0, Z, Z, Z, Z, Z, Z, Z, Z};
static const bytes remote_order = {7, 6, 5, 4, 3, 2, 1, 0, 11, 10, 9, 8, Z, Z, Z, Z};
static const bytes pointer_order = {11, 10, 9, 8, Z, Z, Z, Z, 7, 6, 5, 4, 3, 2, 1, 0};

static const struct shape {
	bytes flags_order;
	uint64_t word; /* the opcode and the DS before the data, in their places */
	size_t data_offset;
} shapes[] = {
#define SHAPE(order, opcode, ds)                                         \
	{                                                                \
		order, (uint64_t)(opcode) << 32 | (ds), (ds)*HCA_DS_SIZE \
	}
	[RTE_PMD_HCA_SEND] = SHAPE(PLAIN, HCA_OP_SEND, 1),
	[RTE_PMD_HCA_SEND_IMMEDIATE] = SHAPE(WITH_IMMEDIATE, HCA_OP_SEND_IMMEDIATE, 1),
	[RTE_PMD_HCA_WRITE] = SHAPE(PLAIN, HCA_OP_WRITE, 2),
	[RTE_PMD_HCA_WRITE_IMMEDIATE] = SHAPE(WITH_IMMEDIATE, HCA_OP_WRITE_IMMEDIATE, 2),
	[RTE_PMD_HCA_READ] = SHAPE(PLAIN, HCA_OP_READ, 2),
};

enum data_kind {
	BY_BUFFER,
	BY_MBUF,
	INLINED,
};

static __rte_always_inline bytes
reorder(bytes from, bytes order)
{
#ifdef RTE_ARCH_X86_64
	return (bytes)_mm_shuffle_epi8((__m128i)from, (__m128i)order);
#else
	return (bytes)vqtbl1q_u8((uint8x16_t)from, (uint8x16_t)order);
#endif
}

static __rte_always_inline uint64_t
load_word(const void *fields)
{
	uint64_t word;

	memcpy(&word, fields, sizeof(word));
	return word;
}

/* The addresses and lengths that the cached lkey allows. */
struct limits {
	uintptr_t start, size;
	uint64_t max_length;
	bytes lkey; /* in its place */
};

static __rte_always_inline bool
allows(const struct limits *limits, uintptr_t addr, uint64_t length)
{
	return length - 1 < limits->max_length && addr - limits->start <= limits->size - length;
}

static __rte_always_inline bool
write_data(const enum data_kind kind, const struct limits *limits, bytes *data,
	   const struct rte_pmd_hca_request *request, uint32_t inline_length)
{
	const struct rte_pmd_hca_buffer *buffer = request->buffers;
	const struct rte_mbuf *m = request->mbuf;

	if (kind == BY_BUFFER) {
		/*
		 * The length and the key are read as one word, so a buffer with a key of its own
		 * looks too long, and ends the run.
		 */
		if (unlikely(m != NULL || buffer == NULL ||
			     !allows(limits, (uintptr_t)buffer->addr, load_word(&buffer->length))))
			return false;
		*data = reorder(*(const bytes *)buffer, pointer_order) | limits->lkey;
	} else if (kind == BY_MBUF) {
		if (unlikely(m == NULL || m->nb_segs != 1 ||
			     !allows(limits, rte_pktmbuf_mtod(m, uintptr_t), m->data_len)))
			return false;
		*data = reorder((bytes)(halves){rte_pktmbuf_mtod(m, uintptr_t), m->data_len},
				pointer_order) |
			limits->lkey;
	} else {
		if (unlikely(m != NULL || request->inline_data == NULL))
			return false;
		*(rte_be32_t *)data = rte_cpu_to_be_32(inline_length | HCA_INLINE_DATA);
		rte_memcpy((rte_be32_t *)data + 1, request->inline_data, inline_length);
	}
	return true;
}

static __rte_always_inline const struct rte_pmd_hca_request *
post_run(struct rte_pmd_hca_qp *qp, const struct rte_pmd_hca_request *request,
	 const struct rte_pmd_hca_request *end, uint64_t form, const enum data_kind kind)
{
	struct hca_sq *sq = &qp->verbs.sq;
	const struct shape shape = shapes[(uint8_t)form];
	const uint32_t inline_length = kind == INLINED ? form >> INLINE_LENGTH_SHIFT : 0;
	const uint32_t data_ds = kind == INLINED ? hca_inline_ds(inline_length) : 1;
	const size_t wqebbs = kind == INLINED ? hca_wqebbs((uint8_t)shape.word + data_ds) : 1;
	const uintptr_t size = qp->lkeys.recent.end - qp->lkeys.recent.start;
	const struct limits limits = {qp->lkeys.recent.start, size,
				      RTE_MIN(size, (uintptr_t)qp->max_message),
				      (bytes)(halves){(uint64_t)qp->lkeys.recent.lkey << 32}};
	const size_t first = sq->pi & sq->mask;
	halves word = {hca_sq_ctrl_word(sq, 0, data_ds) + shape.word};
	bytes *wqe = (bytes *)sq->wqes + first * HCA_WQEBB_DS;
	struct rte_mbuf **held = &qp->mbufs[first];
	uint64_t *ids = &qp->ids[first];
	size_t posted = 0;

	end = RTE_MIN(end, request + hca_sq_contiguous_wqebbs(sq) / (uint32_t)wqebbs);
	for (; request != end; request++) {
		if (unlikely((load_word(request) | ANY_FLAGS) != form))
			break;
		/*
		 * A send has no remote segment, and its data overwrites this. That costs less than
		 * a branch.
		 */
		wqe[1] = reorder(*(const bytes *)&request->remote_address, remote_order);
		if (!write_data(kind, &limits, RTE_PTR_ADD(wqe, shape.data_offset), request,
				inline_length))
			break;
		wqe[0] = reorder((bytes)word, word_order) |
			 reorder(*(const bytes *)request, shape.flags_order);
		ids[posted] = request->id;
		if (kind == BY_MBUF)
			held[posted] = request->mbuf;
		word += (halves){wqebbs * HCA_CTRL_NEXT_WQEBB};
		wqe += wqebbs * HCA_WQEBB_DS;
		posted += wqebbs;
	}
	if (likely(posted != 0))
		qp->last = (struct hca_ctrl_seg *)(wqe - wqebbs * HCA_WQEBB_DS);
	sq->pi += posted;
	if (kind == BY_MBUF)
		qp->held += posted;
	return request;
}

#define RUN(name, kind)                                                               \
	static __rte_noinline const struct rte_pmd_hca_request *name(                 \
		struct rte_pmd_hca_qp *qp, const struct rte_pmd_hca_request *request, \
		const struct rte_pmd_hca_request *end, uint64_t form)                 \
	{                                                                             \
		return post_run(qp, request, end, form, kind);                        \
	}

RUN(post_buffers, BY_BUFFER)
RUN(post_mbufs, BY_MBUF)
RUN(post_inlined, INLINED)

const struct rte_pmd_hca_request *
hca_rdma_post_run(struct rte_pmd_hca_qp *qp, const struct rte_pmd_hca_request *request,
		  const struct rte_pmd_hca_request *end)
{
	const uint64_t data = load_word(request) & ~(uint64_t)UINT16_MAX;
	const uint8_t op = request->op;
	const uint64_t form = data | ANY_FLAGS | op;

	if (op >= RTE_DIM(shapes) || !(qp->run_ops >> op & 1) || qp->next_fence != 0)
		return request;
	if (data == ONE_BUFFER)
		return post_buffers(qp, request, end, form);
	if (op == RTE_PMD_HCA_READ || request->buffer_count != 0 ||
	    request->inline_length > RTE_PMD_HCA_MAX_INLINE)
		return request;
	return data == 0 ? post_mbufs(qp, request, end, form)
			 : post_inlined(qp, request, end, form);
}

#else

const struct rte_pmd_hca_request *
hca_rdma_post_run(struct rte_pmd_hca_qp *qp __rte_unused, const struct rte_pmd_hca_request *request,
		  const struct rte_pmd_hca_request *end __rte_unused)
{
	return request;
}

#endif
