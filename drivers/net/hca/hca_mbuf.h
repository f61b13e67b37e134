/* SPDX-License-Identifier: BSD-3-Clause */

/* Freeing packets whose mbufs the application may have left untidy. */

#ifndef HCA_MBUF_H
#define HCA_MBUF_H

#include <rte_mbuf.h>

/*
 * If nb_segs segments make up pkt_len, the packet ends there. An application that cut the tail off
 * may have left next pointing at it, and rte_pktmbuf_free() would then free the tail again.
 */
static inline void
hca_cut_stale_tail(struct rte_mbuf *m)
{
	struct rte_mbuf *last = m;
	uint32_t len = m->data_len;

	if (likely(m->next == NULL))
		return;
	for (unsigned int i = 1; i < m->nb_segs && last->next != NULL; i++) {
		last = last->next;
		len += last->data_len;
	}
	if (len == m->pkt_len && last->next != NULL)
		last->next = NULL;
}

static inline void
hca_free_packet(struct rte_mbuf *m)
{
	hca_cut_stale_tail(m);
	rte_pktmbuf_free(m);
}

#endif /* HCA_MBUF_H */
