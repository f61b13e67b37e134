/* SPDX-License-Identifier: BSD-3-Clause */

/* Vectors of HCA_LANES words, and what their loops assume of an mbuf's first cache line. */

#ifndef HCA_VECTOR_H
#define HCA_VECTOR_H

#include <assert.h>
#include <stddef.h>

#include <rte_mbuf.h>

#define HCA_MBUF_FIELD_AT(field, offset) \
	static_assert(offsetof(struct rte_mbuf, field) == (offset), "mbuf layout: " #field)

HCA_MBUF_FIELD_AT(buf_addr, 0);
HCA_MBUF_FIELD_AT(data_off, 16);
HCA_MBUF_FIELD_AT(refcnt, 18);
HCA_MBUF_FIELD_AT(nb_segs, 20);
HCA_MBUF_FIELD_AT(ol_flags, 24);
HCA_MBUF_FIELD_AT(packet_type, 32);
HCA_MBUF_FIELD_AT(pkt_len, 36);
HCA_MBUF_FIELD_AT(data_len, 40);
HCA_MBUF_FIELD_AT(vlan_tci, 42);
HCA_MBUF_FIELD_AT(hash.rss, 44);
HCA_MBUF_FIELD_AT(pool, 56);

/* Fields of the rearm word. */
#define HCA_REARM_REFCNT UINT64_C(0x00000000ffff0000)
#define HCA_REARM_NB_SEGS UINT64_C(0x0000ffff00000000)
#define HCA_REARM_ONE_OF_EACH UINT64_C(0x0000000100010000)

/* C's operators work on these. */
typedef uint64_t words __attribute__((vector_size(HCA_LANES * sizeof(uint64_t))));
typedef int64_t signed_words __attribute__((vector_size(sizeof(words))));
typedef words unaligned_words __attribute__((aligned(1)));

/* One mbuf in each lane. */
struct mbuf_fields {
	words buf_addr, rearm, ol_flags, pkt_len, data_len, pool;
};

static __rte_always_inline words
load(const void *from)
{
	return *(const unaligned_words *)from;
}

static __rte_always_inline void
store(void *to, words value)
{
	*(unaligned_words *)to = value;
}

static __rte_always_inline words
each(uint64_t value)
{
	return (words){0} + value;
}

#endif /* HCA_VECTOR_H */
