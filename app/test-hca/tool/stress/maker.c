/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <string.h>

#include "tool/commands.h"
#include "maker.h"
#include "reference.h"

/* Many segments end within this many bytes, because cuts in the headers are the hard case. */
#define NEAR_THE_START 24u

static struct rte_mbuf *
clone_of(struct pools *pools, struct rte_mbuf *direct)
{
	struct rte_mbuf *clone = rte_pktmbuf_clone(direct, pools->pool[POOL_PLAIN]);

	rte_pktmbuf_free(direct);
	return clone;
}

static void
keep(struct packet_maker *maker, struct rte_mbuf *seg)
{
	struct rte_mbuf **slot = &maker->kept[maker->next_kept++ % PACKET_KEPT];

	if (*slot != NULL)
		rte_pktmbuf_free_seg(*slot);
	*slot = seg;
	if (seg != NULL)
		rte_mbuf_refcnt_update(seg, 1);
}

int
packet_maker_release(struct packet_maker *maker)
{
	for (int i = 0; i < PACKET_KEPT; i++)
		keep(maker, NULL);
	return maker->freed_early ? fail(EIO, "an mbuf was freed while we held a reference") : 0;
}

static struct rte_mbuf *
make_segment(struct packet_maker *maker, const struct shape *shape, struct dice *dice,
	     const uint8_t *bytes, uint16_t len)
{
	static const enum pool_kind kinds[STORAGES] = {
		[SMALL] = POOL_SMALL, [PINNED] = POOL_PINNED, [CLONED] = POOL_SMALL};
	enum storage storage = shape->storage == MIXED ? dice_below(dice, MIXED) : shape->storage;
	struct rte_mbuf *seg = rte_pktmbuf_alloc(maker->pools->pool[kinds[storage]]);
	bool registered = shape->defect != UNREGISTERED;

	if (seg == NULL)
		return NULL;
	maker->freed_early |= rte_mbuf_refcnt_read(seg) != 1;
	seg->data_off -= dice_below(dice, 4);
	if (storage == EXTERNAL || len > rte_pktmbuf_tailroom(seg) || !registered) {
		rte_pktmbuf_free(seg);
		seg = rte_pktmbuf_alloc(maker->pools->pool[POOL_PLAIN]);
		if (seg == NULL || !pools_attach_external(maker->pools, seg, len, registered)) {
			rte_pktmbuf_free(seg);
			return NULL;
		}
	}
	memcpy(rte_pktmbuf_append(seg, len), bytes, len);
	if (storage == CLONED)
		return clone_of(maker->pools, seg);
	if (storage == SHARED)
		keep(maker, seg);
	return seg;
}

static struct rte_mbuf *
make_chain(struct packet_maker *maker, const struct shape *shape, uint32_t len)
{
	struct dice dice = {shape->layout_seed};
	uint32_t least = shape->empty_segs ? 0 : 1;
	uint32_t segs = shape->defect == TOO_MANY_SEGS ? SHAPE_MAX_SEGS + 1 : shape->segs;
	struct rte_mbuf *head = NULL, **link = &head;
	uint32_t done = 0;

	segs = RTE_MIN(segs, len);
	if (segs == 0)
		segs = 1;
	for (uint32_t left = segs; left != 0; left--) {
		uint32_t part = len - done - least * (left - 1);

		if (left > 1 && dice_one_in(&dice, 2))
			part = RTE_MIN(part, NEAR_THE_START);
		if (left > 1)
			part = dice_one_in(&dice, 4) ? least : dice_between(&dice, least, part);
		*link = make_segment(maker, shape, &dice, maker->bytes + done, part);
		if (*link == NULL) {
			rte_pktmbuf_free(head);
			return NULL;
		}
		link = &(*link)->next;
		done += part;
	}
	head->nb_segs = segs;
	head->pkt_len = len;
	return head;
}

static uint64_t
tunnel_flags(const struct packet_maker *maker, const struct shape *shape)
{
	static const uint64_t kinds[TUNNELS] = {
		[VXLAN] = RTE_MBUF_F_TX_TUNNEL_VXLAN,
		[GENEVE] = RTE_MBUF_F_TX_TUNNEL_GENEVE,
		[GRE] = RTE_MBUF_F_TX_TUNNEL_GRE,
		[VXLAN_ON_ODD_PORT] = RTE_MBUF_F_TX_TUNNEL_VXLAN,
		[IP_IN_IP] = RTE_MBUF_F_TX_TUNNEL_IP,
	};
	bool generic =
		shape->tunnel == VXLAN_ON_ODD_PORT && (maker->for_mlx5 || shape->id % 8 == 0);

	return (generic ? RTE_MBUF_F_TX_TUNNEL_UDP : kinds[shape->tunnel]) |
	       (shape->outer_network == IPV4 ? RTE_MBUF_F_TX_OUTER_IPV4
					     : RTE_MBUF_F_TX_OUTER_IPV6) |
	       (shape->outer_sum == SUM_OFFLOADED ? RTE_MBUF_F_TX_OUTER_IP_CKSUM : 0);
}

static void
request_offloads(const struct packet_maker *maker, const struct shape *shape, struct rte_mbuf *mbuf)
{
	struct offsets at = shape_offsets(shape, false);
	uint64_t flags = shape->mss != 0 ? RTE_MBUF_F_TX_TCP_SEG : 0;

	if (shape->network_sum == SUM_OFFLOADED)
		flags |= RTE_MBUF_F_TX_IP_CKSUM;
	if (shape->transport_sum == SUM_OFFLOADED)
		flags |=
			shape->transport == TCP ? RTE_MBUF_F_TX_TCP_CKSUM : RTE_MBUF_F_TX_UDP_CKSUM;
	if (flags != 0 || shape->outer_sum == SUM_OFFLOADED) {
		flags |= shape->network == IPV4 ? RTE_MBUF_F_TX_IPV4 : RTE_MBUF_F_TX_IPV6;
		flags |= shape->tunnel != NO_TUNNEL ? tunnel_flags(maker, shape) : 0;
		mbuf->tx_offload =
			rte_mbuf_tx_offload(at.l3 - at.outer_l4, at.l4 - at.l3, at.payload - at.l4,
					    shape->mss, at.outer_l4 - at.outer_l3, at.outer_l3, 0);
	}
	mbuf->ol_flags |= flags | (shape->insert_tag ? RTE_MBUF_F_TX_VLAN : 0);
	/* net_mlx5 reads the tag from the segment in which the addresses end. */
	for (; mbuf != NULL; mbuf = maker->for_mlx5 ? mbuf->next : NULL)
		mbuf->vlan_tci = shape->tci;
}

/* Now and then, asks for the same in another of the ways that applications have. */
static void
vary_lengths(const struct shape *shape, struct rte_mbuf *mbuf)
{
	const uint64_t outer_flags = RTE_MBUF_F_TX_TUNNEL_MASK | RTE_MBUF_F_TX_OUTER_IPV4 |
				     RTE_MBUF_F_TX_OUTER_IPV6 | RTE_MBUF_F_TX_OUTER_IP_CKSUM;
	const unsigned int way = shape->id % 8;

	if (way == 1 && shape->mss == 0) {
		mbuf->tx_offload = 0;
	} else if (way == 2 && (mbuf->ol_flags & outer_flags) != 0 &&
		   (shape->mss != 0 || shape->outer_sum != SUM_OFFLOADED)) {
		/* Only l2_len tells of the tunnel. */
		mbuf->l2_len += mbuf->outer_l2_len + mbuf->outer_l3_len;
		mbuf->outer_l2_len = 0;
		mbuf->outer_l3_len = 0;
		mbuf->ol_flags &= ~outer_flags;
	}
}

struct rte_mbuf *
packet_make(struct packet_maker *maker, const struct shape *shape)
{
	uint32_t len = reference_packet(shape, maker->bytes);
	struct rte_mbuf *mbuf;

	if (shape->defect == NO_DATA || shape->defect == RUNT)
		len = shape->defect == RUNT ? RTE_ETHER_HDR_LEN - 1 : 0;
	if (shape->defect == TSO_OF_FRAGMENT)
		maker->bytes[shape_offsets(shape, false).l3 +
			     offsetof(struct rte_ipv4_hdr, fragment_offset)] |=
			RTE_IPV4_HDR_MF_FLAG >> 8;
	mbuf = make_chain(maker, shape, len);
	if (mbuf == NULL)
		return NULL;
	request_offloads(maker, shape, mbuf);
	if (!maker->for_mlx5 && shape->defect == SOUND)
		vary_lengths(shape, mbuf);
	if (shape->defect == MISSING_SEG)
		mbuf->nb_segs++;
	else if (shape->defect == MSS_ZERO)
		mbuf->tso_segsz = 0;
	else if (shape->defect == L3_LEN_LIES)
		mbuf->l3_len += 4;
	else if (shape->defect == L4_LEN_LIES)
		mbuf->l4_len += 4;
	else if (shape->defect == UNOFFERED_OFFLOAD)
		mbuf->ol_flags |= RTE_MBUF_F_TX_QINQ;
	return mbuf;
}
